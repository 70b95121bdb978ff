/* The default output's second half, on a thread of its own: it names the frames, and puts them between the records. */
#pragma once

#include "support/buffer.h"

#include <pftools/profile.h>

struct dump_stacks *dump_stacks_new(struct pf_profile *profile, struct buffer *out);
/* Waits until all has reached `out`, and frees. */
void dump_stacks_finish(struct dump_stacks *stacks);

/* All else is written here, and not to `out`. */
struct buffer *dump_stacks_text(struct dump_stacks *stacks);
/* Adds the current sample's stack after the text so far. */
void dump_stacks_add(struct dump_stacks *stacks, struct pf_frame_ids ids);
/* Has all so far shown soon. */
void dump_stacks_flush(struct dump_stacks *stacks);
