/*
 * From what a sample holds (an ip, a callchain, branches, registers and a stack copy) to its frames. This waits for
 * memory more than for anything else, so it has stages: each starts to fetch what the next needs, and the caller takes
 * a whole batch of samples through one before the next.
 */
#pragma once

#include "libsym/process/frames.h"
#include "libsym/process/tasks.h"

/* Where one sample's frames lie among those of its batch, innermost first. */
struct trail {
    uint32_t first, count;
    uint32_t first_stray, stray_count;
};

struct callchains *callchains_new(const struct pf_recording *recording, struct tasks *tasks, struct frames *frames);
void callchains_free(struct callchains *callchains);
/* See pf_profile_merge_strays(). */
void callchains_merge_strays(struct callchains *callchains);

/* The stages. The first ends the trails of the batch before. */
void callchains_begin(struct callchains *callchains, const struct pf_record *records, size_t count);
/* Sets the sample's `stack_end` and `leaf_is_added`. The trail is not empty. */
struct trail callchains_trace(struct callchains *callchains, const struct task *task, struct pf_sample *sample);
void callchains_find_frames(struct callchains *callchains);

struct pf_frame_ids callchains_frame_ids(const struct callchains *callchains, struct trail trail);
/* Whether there is no caller, or the direct one lies in no mapping. */
bool callchains_is_lone(const struct callchains *callchains, struct trail trail);
struct pf_strays callchains_strays(const struct callchains *callchains, struct trail trail);
/* The run-time addresses, with markers. Good until the next such call, or the next batch. */
struct pf_words callchains_addresses(struct callchains *callchains, struct trail trail);
