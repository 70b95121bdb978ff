/* The reader delivers what the scanner finds, in the order that was asked for. */
#pragma once

#include "libparse/container/deferred.h"
#include "libparse/container/queue.h"
#include "libparse/container/scanner.h"

struct reader {
    union {
        struct pf_record record; /* the one that was delivered */
        struct pf_record batch[PF_BATCH_SIZE];
    };
    struct chunk *chunk; /* which it lies in */
    struct chunk *spent; /* a hold to drop when the next is asked for */

    struct pf_recording_options options;
    struct input input;
    struct scanner scanner;

    /* The leading records, which are read on opening for what they say of the events. */
    ARRAY(struct held_record) prelude;
    size_t prelude_delivered;

    bool sorts, has_rounds;
    struct queue queue;
    uint64_t due_time;            /* queued records up to this time are delivered before more is scanned */
    uint64_t next_due_time;       /* the same, for when the current round ends */
    struct held_record round_end; /* delivered after what it releases; its chunk is NULL if there is none */
    bool postpones_learning;      /* from `round_end`, until it is delivered */
    bool is_scanned;

    struct deferral deferral;

    uint64_t bytes_delivered, bytes_scanned;
    uint64_t next_release, last_full_release; /* in the sum of those two */
    struct pager *pager;
    struct pf_error failure;
    uint64_t unlisted_problems;
    char unlisted_summary[96];
};

/* Follows the opening of the input. Messages lack the path. */
bool reader_start(struct pf_recording *recording, struct pf_error *error);
void reader_free(struct reader *reader);

/* pages.c: keeps the part of the input that is in memory small. */
void release_pages(struct reader *reader);
void release_all_pages(struct reader *reader);
void pager_free(struct pager *pager);

static inline void release_pages_when_due(struct reader *reader)
{
    if (unlikely(reader->bytes_delivered + reader->bytes_scanned >= reader->next_release))
        release_pages(reader);
}
