#include "tools/common/tool.h"

#include "support/text.h"
#include "support/worker.h"
#include "tools/common/ending.h"
#include "tools/common/progress.h"

#include <malloc.h>
#include <sched.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

struct shared_options shared;

static unsigned usable_cpus(void)
{
    cpu_set_t cpus;
    /* This fails where there are more CPUs than the set holds. */
    return sched_getaffinity(0, sizeof cpus, &cpus) ? CPU_SETSIZE : (unsigned)CPU_COUNT(&cpus);
}

static void print_version(FILE *stream, struct argp_state *)
{
    fprintf(stream, "%s (pftools) " PF_VERSION "\n", program_invocation_short_name);
}

void tool_start(const struct argp *argp, int argc, char **argv, void *input)
{
    /* glibc would raise the threshold after the first large free, and outgrown arrays would then stay in memory. */
    mallopt(M_MMAP_THRESHOLD, 256 << 10);
    mallopt(M_TRIM_THRESHOLD, 4 << 20);
    ending_prepare();
    shared.profile.symbols.inlines = true;
    shared.profile.jobs = usable_cpus();
    argp_err_exit_status = EXIT_USAGE;
    argp_program_version_hook = print_version;
    argv[0] = program_invocation_short_name; /* getopt's messages start with it */
    errno = argp_parse(argp, argc, argv, 0, nullptr, input);
    if (errno)
        die("cannot read the command line: %m");
}

[[gnu::format(printf, 1, 0)]] static void print_message(const char *format, va_list arguments)
{
    AUTO_FREE char *message = nullptr;
    if (vasprintf(&message, format, arguments) < 0)
        pf_out_of_memory();
    AUTO_BUFFER struct buffer line = {};
    put_format(&line, "%s: ", program_invocation_short_name);
    put_text(&line, message);
    put_char(&line, '\n');
    progress_clear();
    fwrite(line.data, 1, line.size, stderr);
}

void die(const char *format, ...)
{
    /* Never released: where several threads fail, the first speaks for all. */
    static pthread_mutex_t dying = PTHREAD_RECURSIVE_MUTEX_INITIALIZER_NP;
    pthread_mutex_lock(&dying);
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
    end_in_failure();
}

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    print_message(format, arguments);
    va_end(arguments);
}

void note(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!shared.quiet)
        print_message(format, arguments);
    va_end(arguments);
}

struct pf_profile *tool_open(const char *path)
{
    if (!strcmp(path, "-") && isatty(STDIN_FILENO))
        die("standard input is a terminal; pipe a recording into it, or name a file");
    struct pf_error error;
    struct pf_profile *profile = pf_profile_open(path, &shared.profile, &error);
    if (!profile)
        die("%s", error.message);
    return profile;
}

void tool_abandon(struct pf_profile *profile)
{
    pf_profile_stop_threads(profile);
#ifdef PF_SANITIZED
    pf_profile_free(profile);
#endif
}
