/* What makes the tools behave alike: their shared options, their messages and their exit statuses. */
#pragma once

#include <argp.h>
#include <pftools/trust.h>

enum {
    EXIT_FAILED = 1,
    EXIT_USAGE = 2,
    EXIT_DAMAGED = 3,
    EXIT_REGRESSED = 4,
};

struct shared_options {
    struct pf_profile_options profile;
    bool quiet, force;
};

/* One per process, filled in by tool_start(). */
extern struct shared_options shared;

/* For the `children` of a tool's argp: symbols, filters, --jobs, --quiet and --force. */
extern const struct argp_child shared_option_groups[];

/* Sets up signals and parses the command line. `input` goes to the tool's parser. */
void tool_start(const struct argp *argp, int argc, char **argv, void *input);

bool tool_has_filter(void);

/* Messages go to standard error after the tool's name, with control characters escaped. */
[[noreturn, gnu::format(printf, 1, 2)]] void die(const char *format, ...);
[[gnu::format(printf, 1, 2)]] void complain(const char *format, ...);
/* Not with --quiet. */
[[gnu::format(printf, 1, 2)]] void note(const char *format, ...);

/* Opens a recording with the shared options, or dies. */
struct pf_profile *tool_open(const char *path);
/* For a profile that is open until the end. Exiting frees it faster, unless a sanitizer is to look for leaks. */
void tool_abandon(struct pf_profile *profile);

/* Call these after reading and before committing an output. They die if the reading failed, report damage, and give
 * the exit status. The second also prints the summary of missing symbols and lost samples. */
int tool_check_recording(const struct pf_recording *recording);
int tool_check_profile(struct pf_profile *profile);
/* The second, for a tool that has assessed the profile itself. */
int tool_check_trust(const struct pf_recording *recording, const struct pf_trust *trust);
