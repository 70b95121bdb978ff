/* Looking up the names of frames before they are asked for, on other threads. */
#pragma once

#include "libsym/process/frames.h"

#include <sys/param.h>

/* Zeroed, but for its frames, it is idle. */
struct namer {
    const struct frames *frames;
    uint32_t caught_up[2]; /* how many frames have their functions, and their sources */

    struct worker *worker;
    bool sources;
    uint32_t share_start, handed_over; /* the ids of the worker's current share */
    _Atomic bool is_stopping;
};

/* Looks up all frames so far, several binaries at a time, and waits. */
void namer_catch_up(struct namer *namer, bool sources, unsigned jobs);

/* Starts a thread that follows the reading, and looks up each new frame. */
void namer_start(struct namer *namer, bool sources, unsigned jobs);
void namer_stop(struct namer *namer);
void namer_hand_over(struct namer *namer);

static inline void namer_follow(struct namer *namer)
{
    /* Waking a thread costs as much as naming hundreds of frames. The first few are worth it, since they open files. */
    if (namer->worker && frames_count(namer->frames) >
                             namer->handed_over + (namer->handed_over < 64 ? 0 : MIN(namer->handed_over / 4, 2048)))
        namer_hand_over(namer);
}
