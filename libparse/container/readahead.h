/*
 * Decompressing on a second thread. It takes over the decoder and runs on through the pieces that follow, until it
 * meets anything but pieces and the ends of rounds. So it never has to judge damage, and never changes the result.
 */
#pragma once

#include "libparse/container/chunk.h"
#include "libparse/container/decoder.h"
#include "libparse/recording.h"

/* Bytes out of one piece. If they are the first in their chunk, the room before them is free. */
struct span {
    struct chunk *chunk;
    uint8_t *start;
    struct decoded decoded;
};

/* Room for the start of a record that the chunk before ended in. */
constexpr int SPAN_HEADROOM = 64 * KIB;

struct readahead *readahead_new(const struct pf_recording *recording, struct decoder *decoder);
void readahead_free(struct readahead *ahead);

/* The decoder has its piece, and `following` is what is stored after that. */
void readahead_start(struct readahead *ahead, struct pf_bytes following);
/* These accept NULL. Stopping drops what was decoded and not taken. */
bool readahead_is_running(const struct readahead *ahead);
void readahead_stop(struct readahead *ahead);

/* Good until the next call. NULL once it has stopped, at the end of a piece; or if it runs, because chunk_new() failed.
 */
const struct span *readahead_next(struct readahead *ahead, struct chunk_pool *pool);
