/* What both phone recorders call the kernel's generic events, which is not always what perf calls them. */
#pragma once

#include "support/memory.h"

#include <pftools/event.h>

/* NULL for any other event. */
static inline const char *generic_event_name(const struct pf_attr *attr)
{
    static const char *const hardware[] = {
        "cpu-cycles",    "instructions", "cache-references",        "cache-misses",           "branch-instructions",
        "branch-misses", "bus-cycles",   "stalled-cycles-frontend", "stalled-cycles-backend", "ref-cpu-cycles",
    };
    static const char *const software[] = {
        "cpu-clock",    "task-clock",   "page-faults",      "context-switches", "cpu-migrations",
        "minor-faults", "major-faults", "alignment-faults", "emulation-faults", "dummy",
    };
    if (attr->type == PERF_TYPE_HARDWARE && attr->config < COUNT_OF(hardware))
        return hardware[attr->config];
    if (attr->type == PERF_TYPE_SOFTWARE && attr->config < COUNT_OF(software))
        return software[attr->config];
    return nullptr;
}
