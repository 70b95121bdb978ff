#include "tools/common/ending.h"

#include "support/memory.h"
#include "tools/common/tool.h"

#include <fcntl.h>
#include <inttypes.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <unistd.h>

static const char *_Atomic litter;
static pid_t main_process; /* a forked child inherits the handlers, but does not own the file */

void ending_set_litter(const char *path)
{
    litter = path;
}

static void remove_litter(void)
{
    const char *path = litter;
    if (path && getpid() == main_process)
        unlink(path);
}

/* Not exit(), whose handlers would run while other threads are at work. */
void end_in_failure(void)
{
    remove_litter();
    _exit(EXIT_FAILED);
}

void end_by_signal(int number)
{
    remove_litter();
    signal(number, SIG_DFL);
    sigset_t only;
    sigemptyset(&only);
    sigaddset(&only, number);
    pthread_sigmask(SIG_UNBLOCK, &only, nullptr);
    raise(number);
    _exit(128 + number);
}

void pf_out_of_memory(void)
{
    fprintf(stderr, "%s: out of memory\n", program_invocation_short_name);
    end_in_failure();
}

static const char *file_mapped_at(uintptr_t address, char *line, int room)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    const char *path = nullptr;
    while (maps && !path && fgets(line, room, maps)) {
        char *rest;
        if (address >= strtoumax(line, &rest, 16) && address < strtoumax(rest + 1, nullptr, 16)) {
            *strchrnul(line, '\n') = '\0';
            path = strchr(line, '/');
        }
    }
    if (maps)
        fclose(maps);
    return path ? path : "an input file";
}

/* The fault comes from reading a mapped file, never from inside malloc or stdio, so the handler may use them. */
static void on_bus_error(int number, siginfo_t *info, void *)
{
    if (info->si_code != BUS_ADRERR)
        end_by_signal(number);
    char line[4096];
    die("%s: the file shrank or became unreadable while it was being read",
        file_mapped_at((uintptr_t)info->si_addr, line, sizeof line));
}

/* The write then fails with EFBIG. Unlike SIG_IGN, a handler is not passed on to other programs. */
static void on_size_limit(int)
{
}

/* What goes through stdio, such as --help, would otherwise fail unnoticed. */
static void check_standard_output(void)
{
    remove_litter();
    if (fflush(stdout) || ferror(stdout))
        die("cannot write to standard output: %m");
}

/* A closed one would be given to the next file opened, and messages would then land in an output. Opened the wrong way
 * round, each still fails when used. */
static void occupy_standard_descriptors(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0 && open("/dev/null", descriptor == STDIN_FILENO ? O_WRONLY : O_RDONLY) < 0)
            die("/dev/null: %m");
}

void ending_prepare(void)
{
    main_process = getpid();
    occupy_standard_descriptors();
    static const int fatal[] = {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGPIPE, SIGXCPU};
    for (size_t i = 0; i < COUNT_OF(fatal); i++) {
        struct sigaction inherited;
        if (sigaction(fatal[i], nullptr, &inherited) == 0 && inherited.sa_handler != SIG_IGN)
            sigaction(fatal[i], &(struct sigaction){.sa_handler = end_by_signal}, nullptr);
    }
    sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = on_size_limit}, nullptr);
    sigaction(SIGBUS, &(struct sigaction){.sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO}, nullptr);
    atexit(check_standard_output);
}
