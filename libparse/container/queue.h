/*
 * Records that wait for their turn in time order. They are stored in runs that are sorted already, one for each
 * buffer that the recorder emptied, so the queue merges runs and keeps nothing for each record.
 */
#pragma once

#include "libparse/container/chunk.h"
#include "libparse/container/framing.h"

/* Kernel records, back to back. The fields other than `size` are those of the first. */
struct run {
    const uint8_t *next;
    struct chunk *chunk;
    uint64_t index, offset;
    const struct pf_event *event;
    uint32_t size;
    uint8_t type;
    uint16_t misc, first_size;
};

/* When a run's first record is due. */
struct turn {
    uint64_t time;
    struct run *run;
};

/* A zeroed queue is empty. */
struct queue {
    ARRAY(struct turn) heap;
    struct run *growing; /* the one that was added to last, or NULL */
    uint64_t growing_last_time, growing_next_index;
    uint64_t latest; /* of all that was ever added */
    ARRAY(struct run *) unused;
    struct arena arena;
};

void queue_add(struct queue *queue, const struct pf_record *record, struct chunk *chunk);
/* Adds the records that follow the last one added, up to but not including `next_index`. */
void queue_extend(struct queue *queue, size_t size, uint64_t last_time, uint64_t next_index);

static inline bool queue_has_due(const struct queue *queue, uint64_t limit)
{
    return queue->heap.count && queue->heap.items[0].time <= limit;
}

/*
 * Sets `record` up to `time` from the earliest record, and gives its chunk. If that ends a run, the hold on the chunk
 * passes to `*spent`, for the caller to drop once it is done with the record.
 */
struct chunk *queue_take(struct queue *queue, struct pf_recording *recording, struct pf_record *record,
                         struct chunk **spent);

void queue_free(struct queue *queue);
