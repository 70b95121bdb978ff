/*
 * Junk that covers a record's header has usually begun in the record before, which may still look valid. The last
 * bytes of that one tell, by resembling the junk and not the ends of other samples.
 */
#pragma once

#include <pftools/base.h>

/* How the first samples of a recording end. */
struct sample_endings {
    uint32_t count;
    uint64_t run_lengths[2]; /* bit n: a sample ends with 0x00, or with 0xff, exactly n times */
};

constexpr int ENDINGS_TO_LEARN = 1000;

void endings_learn(struct sample_endings *endings, struct pf_bytes sample);
/* `junk` follows the sample, and is at least as long as a header. `is_one_record`: only that header seems to be hit. */
bool endings_show_tear(const struct sample_endings *endings, struct pf_bytes sample, struct pf_bytes junk,
                       bool is_one_record);
