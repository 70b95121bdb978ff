/* perf_event_open: what this kernel accepts, and what to tell the user when it refuses. */
#pragma once

#include <pftools/event.h>

enum {
    THIS_THREAD = 0,
    ANY = -1, /* thread or CPU */
};

/* A descriptor, or -1 with errno set. */
int kernel_open(const struct pf_attr *attr, int tid, int cpu);

/*
 * Tries an event on this thread, and gives up what is optional until it opens: features that an old kernel lacks,
 * kernel code if no modifier asks for it, and precision if it `wants_best_precision`. Fails with errno set.
 */
bool kernel_negotiate(struct pf_attr *attr, int cpu, bool wants_best_precision);

/* Whether errno says that the machine has no such event. */
bool kernel_lacks_event(void);
/* Dies with the cause that errno gives, and the way out. */
[[noreturn]] void kernel_explain_refusal(const struct pf_event *event, int tid, int cpu);
