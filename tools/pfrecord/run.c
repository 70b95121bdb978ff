#include "tools/pfrecord/run.h"

#include "tools/common/tool.h"
#include "tools/pfrecord/system.h"

#include <poll.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* As in the shell. */
enum {
    EXIT_NOT_EXECUTABLE = 126,
    EXIT_NOT_FOUND = 127,
    EXIT_SIGNALED = 128,
};

enum {
    MILLISECOND = 1'000'000,
    PATIENCE_IN_MILLISECONDS = 1000,
};

/* The exec resets the signal handlers and closes the gate. If the recorder dies first, the command never runs. */
[[noreturn]] static void become_command(int gate)
{
    char go;
    if (read(gate, &go, 1) != 1)
        _exit(EXIT_FAILED);
    execvp(request.command[0], request.command);
    int cause = errno;
    send(gate, &cause, sizeof cause, MSG_NOSIGNAL);
    _exit(EXIT_FAILED);
}

void run_prepare(struct run *run)
{
    *run = (struct run){.deadline = UINT64_MAX};
    /* Where it is inherited as ignored, exit statuses are thrown away. */
    signal(SIGCHLD, SIG_DFL);
    if (!request.command)
        return;
    int ends[2];
    run->pid = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) ? -1 : fork();
    if (run->pid < 0)
        die("cannot start %s: %m", request.command[0]);
    close(ends[run->pid ? 1 : 0]);
    if (!run->pid)
        become_command(ends[1]);
    run->gate = ends[0];
}

static void catch_signals(struct run *run)
{
    sigset_t caught;
    sigemptyset(&caught);
    sigaddset(&caught, SIGCHLD);
    sigaddset(&caught, SIGINT);
    sigaddset(&caught, SIGTERM);
    struct sigaction hangup; /* nohup has it ignored */
    if (sigaction(SIGHUP, nullptr, &hangup) == 0 && hangup.sa_handler != SIG_IGN)
        sigaddset(&caught, SIGHUP);
    sigprocmask(SIG_BLOCK, &caught, &run->usual_mask);
    run->signals = signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK);
    if (run->signals < 0)
        die("cannot wait for signals: %m");
}

void run_start(struct run *run)
{
    catch_signals(run);
    int cause = 0;
    if (run->pid) {
        if (send(run->gate, "", 1, MSG_NOSIGNAL) < 0 || read(run->gate, &cause, sizeof cause) < 0)
            cause = errno;
        close(run->gate);
    }
    if (cause) {
        complain("cannot run %s: %s", request.command[0], strerror(cause));
        waitpid(run->pid, nullptr, 0);
        exit(cause == ENOENT ? EXIT_NOT_FOUND : EXIT_NOT_EXECUTABLE);
    }
    if (request.duration)
        run->deadline = nanoseconds_on(CLOCK_MONOTONIC) + (uint64_t)(request.duration * 1e9);
}

/* True if the command has ended. */
static bool reap(struct run *run, int options)
{
    int status;
    if (run->pid && waitpid(run->pid, &status, options) == run->pid) {
        run->status = WIFSIGNALED(status) ? EXIT_SIGNALED + WTERMSIG(status) : WEXITSTATUS(status);
        run->pid = 0;
    }
    return request.command && !run->pid;
}

static void take_signals(struct run *run)
{
    for (struct signalfd_siginfo info; read(run->signals, &info, sizeof info) > 0;) {
        if (info.ssi_signo == SIGCHLD)
            continue;
        run->interruption = (int)info.ssi_signo;
        run->came_from_terminal = info.ssi_signo == SIGINT && info.ssi_code == SI_KERNEL;
    }
}

bool run_is_over(struct run *run)
{
    take_signals(run);
    return reap(run, WNOHANG) || run->interruption || !run_milliseconds_left(run, 1);
}

int run_milliseconds_left(const struct run *run, int most)
{
    uint64_t now = nanoseconds_on(CLOCK_MONOTONIC);
    return now >= run->deadline ? 0 : (int)MIN((run->deadline - now) / MILLISECOND + 1, (uint64_t)most);
}

int run_finish(struct run *run)
{
    take_signals(run);
    bool is_cut_short = request.command && !reap(run, WNOHANG);
    if (is_cut_short) {
        if (!run->came_from_terminal)
            kill(run->pid, run->interruption ?: SIGTERM);
        if (!poll(&(struct pollfd){.fd = run->signals, .events = POLLIN}, 1, PATIENCE_IN_MILLISECONDS))
            note("waiting for %s (process %d) to end", request.command[0], run->pid);
    }
    close(run->signals);
    sigprocmask(SIG_SETMASK, &run->usual_mask, nullptr);
    reap(run, 0);
    bool was_ended_as_planned = is_cut_short && !run->interruption && run->status == EXIT_SIGNALED + SIGTERM;
    return was_ended_as_planned ? EXIT_SUCCESS : run->status;
}
