/* Finding where the records go on after damage. The format has no checksums to help. */
#pragma once

#include "libparse/container/framing.h"

/* How far past a position the search may look. */
constexpr int RESYNC_LOOKAHEAD = 3 * (LARGEST_PLAIN_RECORD + 1);

struct window {
    struct pf_bytes bytes;
    bool is_final;   /* nothing comes after it */
    bool may_be_cut; /* its end need not be that of a record */
};

/*
 * The first position from `from` and below `to` at which a run of valid records provably starts; else `to`. A run is
 * proof if it is too long to be chance, and too long to lie inside the stack copy or raw data of a sample.
 */
size_t resync_find_run(struct pf_recording *recording, struct window window, size_t from, size_t to);

/* Whether a valid sample starts inside the record of `size` bytes at the start of the window. */
bool resync_swallows_sample(struct pf_recording *recording, struct pf_bytes window, size_t size);

/* The true size of the bad record at the start of the window, if its header or its content tells; else 0. */
size_t resync_measure_bad_record(struct pf_recording *recording, struct window window);

/* Whether the window starts with something other than a record, or the start of one. Samples are not checked. */
bool resync_starts_with_damage(struct pf_recording *recording, struct window window);

/* Whether a record lies behind the bad header at the start of the window: its size or a sample's fields lead on. */
bool resync_is_one_record(struct pf_recording *recording, struct window window);

/* Whether the record at the start of the window has its header, and a size that runs off the window. */
bool resync_is_cut_record(struct pf_recording *recording, struct window window);
