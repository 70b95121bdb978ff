/* What the command line asks for. It lives as long as the process. */
#pragma once

#include "support/array.h"

#include <pftools/event.h>

#define FLAG(name) ((uint64_t)1 << PF_ATTR_##name)
constexpr uint64_t HIGHEST_FREQUENCY = UINT64_MAX;

typedef ARRAY(int) number_list;

struct request {
    ARRAY(const char *) events;
    uint64_t frequency, period; /* 0 if not given */
    struct pf_attr sampling;    /* the fields that call graphs and branches add to every event */
    uint64_t ring_size;         /* in bytes; 0 if not given */
    bool records_switches, no_inherit;

    char **command; /* or NULL */
    number_list pids, tids, cpus;
    bool is_cpu_wide;
    double duration; /* in seconds; 0 if not given */

    const char *output;
    bool stays_raw, only_counts, only_lists;
    const char *command_line;
};

extern struct request request;

void request_read(int argc, char **argv);

/* Otherwise the command is what is measured. */
static inline bool request_attaches(void)
{
    return request.is_cpu_wide || request.pids.count || request.tids.count;
}
