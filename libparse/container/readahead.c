#include "libparse/container/readahead.h"

#include "libparse/container/framing.h"
#include "support/worker.h"

#include <stdatomic.h>

enum {
    BACKLOG = 12,
    RING_SIZE = BACKLOG + 1
};

/* One chunk's worth of output. */
struct batch {
    struct chunk *chunk;
    ARRAY(struct span) spans;
    bool is_last;
};

struct readahead {
    struct worker *worker;
    struct batch ring[RING_SIZE];
    size_t submitted, taken;
    struct batch *current;
    size_t spans_taken;
    bool is_running;

    /* The worker's, while it runs. */
    const struct pf_recording *recording;
    struct decoder *decoder;
    struct pf_bytes following;
    atomic_bool is_done;
};

static bool find_next_piece(struct readahead *ahead)
{
    struct pf_record record;
    while (frame_record(ahead->recording, ahead->following, &record) == FRAMING_WHOLE) {
        ahead->following = bytes_after(ahead->following, framed_size(&record));
        if (starts_with_junk(ahead->recording, ahead->following))
            return false;
        if (is_compressed_piece(record.type)) {
            ahead->decoder->piece = compressed_content(record.type, record.bytes, ahead->recording->swapped);
            return true;
        }
        if (record.type != PF_RECORD_FINISHED_ROUND || record.bytes.size != RECORD_HEADER_SIZE)
            return false;
    }
    return false;
}

static void fill_batch(void *context, void *item)
{
    struct readahead *ahead = context;
    struct batch *batch = item;
    uint8_t *next = batch->chunk->data + SPAN_HEADROOM, *end = batch->chunk->data + batch->chunk->size;
    while (end - next >= ZSTD_BLOCKSIZE_MAX && !ahead->is_done && batch->spans.count < KIB) {
        struct decoded decoded = decoder_run(ahead->decoder, next, (size_t)(end - next));
        array_push(&batch->spans, (struct span){batch->chunk, next, decoded});
        next += decoded.produced;
        if (decoded.damage || (decoded.ends_piece && !find_next_piece(ahead)))
            ahead->is_done = true;
    }
    batch->is_last = ahead->is_done;
}

struct readahead *readahead_new(const struct pf_recording *recording, struct decoder *decoder)
{
    struct readahead *ahead = allocate(1, sizeof *ahead);
    ahead->recording = recording;
    ahead->decoder = decoder;
    ahead->worker = worker_start(2, BACKLOG, fill_batch, ahead);
    return ahead;
}

void readahead_start(struct readahead *ahead, struct pf_bytes following)
{
    ahead->following = following;
    ahead->is_done = false;
    ahead->is_running = true;
}

bool readahead_is_running(const struct readahead *ahead)
{
    return ahead && ahead->is_running;
}

void readahead_stop(struct readahead *ahead)
{
    if (!readahead_is_running(ahead))
        return;
    ahead->is_done = true;
    worker_wait(ahead->worker);
    for (struct batch *batch = ahead->ring; batch < ahead->ring + RING_SIZE; batch++) {
        chunk_drop(batch->chunk);
        batch->chunk = nullptr;
    }
    ahead->submitted = ahead->taken = 0;
    ahead->current = nullptr;
    ahead->is_running = false;
}

/* Once the ring is full, the worker has finished its oldest batch. */
static bool take_batch(struct readahead *ahead, struct chunk_pool *pool)
{
    for (; ahead->submitted - ahead->taken < RING_SIZE; ahead->submitted++) {
        struct batch *batch = &ahead->ring[ahead->submitted % RING_SIZE];
        chunk_drop(batch->chunk);
        batch->chunk = chunk_new(pool, SPAN_HEADROOM + ZSTD_BLOCKSIZE_MAX);
        if (!batch->chunk)
            return false;
        batch->spans.count = 0;
        worker_submit(ahead->worker, batch);
    }
    ahead->current = &ahead->ring[ahead->taken++ % RING_SIZE];
    ahead->spans_taken = 0;
    return true;
}

const struct span *readahead_next(struct readahead *ahead, struct chunk_pool *pool)
{
    while (!ahead->current || ahead->spans_taken == ahead->current->spans.count) {
        if (ahead->current && ahead->current->is_last) {
            readahead_stop(ahead);
            return nullptr;
        }
        if (!take_batch(ahead, pool))
            return nullptr;
    }
    return &ahead->current->spans.items[ahead->spans_taken++];
}

void readahead_free(struct readahead *ahead)
{
    if (!ahead)
        return;
    readahead_stop(ahead);
    worker_finish(ahead->worker);
    for (struct batch *batch = ahead->ring; batch < ahead->ring + RING_SIZE; batch++)
        array_free(&batch->spans);
    free(ahead);
}
