/*
 * Time order follows perf. A record without a time takes effect at once. The others wait: the recorder empties one
 * buffer after another, so only when a round ends is it sure that nothing older than the round before is still to come.
 */
#include "libparse/container/reader.h"

#include "libparse/container/limits.h"
#include "libparse/records/sample.h"
#include "support/error.h"

#include <inttypes.h>
#include <sys/param.h>

static bool has_time(const struct pf_record *record)
{
    return record->type < FIRST_USER_TYPE && record->event && record->time && record->time != UINT64_MAX;
}

/* Waiting records are read again when they are due, and must belong to the same events then. */
static bool may_change_events(uint32_t type)
{
    return type == PF_RECORD_HEADER_ATTR || type == PF_RECORD_HEADER_FEATURE;
}

static void deliver_held(struct reader *reader, const struct held_record *held)
{
    reader->chunk = reader->spent = restore_record(held, &reader->record);
}

static void drop_spent(struct reader *reader)
{
    chunk_drop(reader->spent);
    reader->spent = nullptr;
}

static bool find_stored(struct reader *reader)
{
    struct scanner *scanner = &reader->scanner;
    drop_spent(reader);
    if (unlikely(reader->prelude_delivered < reader->prelude.count)) {
        deliver_held(reader, &reader->prelude.items[reader->prelude_delivered++]);
        return true;
    }
    if (!scanner_next(scanner))
        return false;
    struct held_record found = hold_record(&scanner->record, scanner->chunk);
    deliver_held(reader, &found);
    reader->postpones_learning = may_change_events(found.type) && reader->queue.heap.count;
    if (!reader->postpones_learning)
        scanner_learn(scanner, &scanner->record);
    return true;
}

static void enqueue(struct reader *reader)
{
    struct scanner *scanner = &reader->scanner;
    const struct pf_record *record = &reader->record;
    queue_add(&reader->queue, record, reader->chunk);
    reader->bytes_scanned += record->bytes.size;
    if (record->index + 1 == scanner->count && scanner->source) {
        uint64_t time = record->time;
        size_t size = scanner_pass_sorted(scanner, &time);
        queue_extend(&reader->queue, size, time, scanner->count);
        reader->bytes_scanned += size;
    }
    if (reader->queue.heap.count >= MOST_WAITING_RUNS)
        scanner_fail(scanner,
                     "the record at %#" PRIx64 " is past the limit of %d that are out of time order in one round",
                     record->offset, MOST_WAITING_RUNS);
    release_pages_when_due(reader);
}

static void end_round(struct reader *reader, uint64_t due_time)
{
    reader->due_time = due_time;
    reader->next_due_time = reader->queue.latest;
    reader->round_end = hold_record(&reader->record, reader->chunk);
}

/* Scans until a record can be delivered as it is found, which gives true, or until some are due. */
static bool scan(struct reader *reader, struct pf_recording *recording)
{
    const struct pf_record *record = &reader->record;
    reader->due_time = 0;
    while (find_stored(reader)) {
        if (reader->options.order == PF_TIME_ORDER && is_piece(recording, record->type))
            continue;
        if (reader->sorts && has_time(record)) {
            enqueue(reader);
        } else if (reader->sorts && reader->has_rounds && record->type == PF_RECORD_FINISHED_ROUND) {
            end_round(reader, reader->next_due_time);
            return false;
        } else if (reader->postpones_learning) {
            end_round(reader, UINT64_MAX);
            return false;
        } else {
            return true;
        }
    }
    reader->is_scanned = true;
    reader->due_time = reader->scanner.has_failed ? 0 : UINT64_MAX;
    return false;
}

static inline bool find_in_order(struct reader *reader, struct pf_recording *recording)
{
    for (;;) {
        if (unlikely(reader->spent))
            drop_spent(reader);
        if (likely(queue_has_due(&reader->queue, reader->due_time))) {
            reader->chunk = queue_take(&reader->queue, recording, &reader->record, &reader->spent);
            return true;
        }
        if (reader->round_end.chunk) {
            deliver_held(reader, &reader->round_end);
            reader->round_end.chunk = nullptr;
            if (reader->postpones_learning)
                scanner_learn(&reader->scanner, &reader->record);
            return true;
        }
        if (reader->is_scanned)
            return false;
        if (scan(reader, recording))
            return true;
    }
}

static inline bool decode_next(struct reader *reader, struct pf_recording *recording)
{
    release_pages_when_due(reader);
    if (!find_in_order(reader, recording))
        return false;
    reader->bytes_delivered += framed_size(&reader->record);
    record_decode(recording, &reader->record);
    return true;
}

static const struct pf_record *next_after_deferral(struct reader *reader, struct pf_recording *recording)
{
    while (!deferral_is_ready(&reader->deferral) && decode_next(reader, recording))
        deferral_add(&reader->deferral, &reader->record, reader->chunk);
    drop_spent(reader);
    reader->spent = deferral_take(&reader->deferral, recording, &reader->record);
    return &reader->record;
}

const struct pf_record *pf_recording_next(struct pf_recording *recording)
{
    struct reader *reader = recording->reader;
    if (likely(!reader->deferral.count)) {
        if (!decode_next(reader, recording)) {
            if (reader->scanner.has_failed)
                fail(&reader->failure, "%s: %s", recording_name(recording), reader->scanner.failure.message);
            if (reader->bytes_delivered > MIB) /* the caller may need most of its memory only now */
                release_all_pages(reader);
            return nullptr;
        }
        if (likely(!awaits_user_frames(&reader->record)) || reader->options.order != PF_TIME_ORDER)
            return &reader->record;
        deferral_add(&reader->deferral, &reader->record, reader->chunk);
    }
    return next_after_deferral(reader, recording);
}

/* Only one chunk can be spent at a time, so the end of a run also ends a batch. */
static inline bool can_extend_batch(const struct reader *reader)
{
    return !reader->spent && queue_has_due(&reader->queue, reader->due_time) &&
           reader->queue.heap.items[0].run->type == PERF_RECORD_SAMPLE;
}

/* Nearly every record of a large recording is delivered here. */
[[gnu::flatten]] static size_t extend_batch(struct reader *reader, struct pf_recording *recording)
{
    struct pf_record *record = reader->batch + 1;
    uint64_t bytes = 0;
    for (; record < reader->batch + PF_BATCH_SIZE && can_extend_batch(reader); record++) {
        struct chunk *chunk = queue_take(&reader->queue, recording, record, &reader->spent);
        bytes += record->bytes.size;
        sample_decode(recording, record);
        if (unlikely(awaits_user_frames(record))) {
            deferral_add(&reader->deferral, record, chunk);
            break;
        }
    }
    reader->bytes_delivered += bytes;
    return record - reader->batch;
}

size_t pf_recording_next_batch(struct pf_recording *recording, const struct pf_record **records)
{
    struct reader *reader = recording->reader;
    *records = pf_recording_next(recording);
    if (!*records)
        return 0;
    if (reader->record.type != PERF_RECORD_SAMPLE || reader->deferral.count || recording->dialect->expand_stack_id)
        return 1;
    return extend_batch(reader, recording);
}

const struct pf_error *pf_recording_failure(const struct pf_recording *recording)
{
    return recording->reader->failure.message[0] ? &recording->reader->failure : nullptr;
}

double pf_recording_progress(const struct pf_recording *recording)
{
    const struct reader *reader = recording->reader;
    const struct scanner *scanner = &reader->scanner;
    if (reader->input.is_stream)
        return -1;
    uint64_t total = 0,
             scanned = scanner->bytes_before_source + (scanner->source ? scanner->offset - scanner->source->offset : 0);
    array_each (source, &reader->input.sources)
        total += source->chunk.size;
    double delivered = reader->bytes_delivered < reader->bytes_scanned
                           ? (double)reader->bytes_delivered / (double)reader->bytes_scanned
                           : 1;
    return total ? delivered * (double)scanned / (double)total : 1;
}
