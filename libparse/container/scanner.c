#include "libparse/container/scanner.h"

#include "libparse/container/limits.h"
#include "libparse/events.h"
#include "support/error.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    LONGEST_PASS = 2 * MIB,
    LARGEST_SWITCH = 64
};

[[gnu::format(printf, 3, 0)]] static void format_message(const struct scanner *scanner, struct pf_error *out,
                                                         const char *format, va_list arguments)
{
    unsigned part = scanner->source ? scanner->source->chunk.part : 0;
    size_t used = part ? (size_t)snprintf(out->message, sizeof out->message, "data.%u: ", part - 1) : 0;
    vsnprintf(out->message + used, sizeof out->message - used, format, arguments);
}

void scanner_report(struct scanner *scanner, uint64_t offset, const char *format, ...)
{
    struct pf_error problem;
    va_list arguments;
    va_start(arguments, format);
    format_message(scanner, &problem, format, arguments);
    va_end(arguments);
    if (!scanner->has_failed)
        pf_recording_add_problem(scanner->recording, offset, "%s", problem.message);
}

bool scanner_fail(struct scanner *scanner, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    if (!scanner->has_failed)
        format_message(scanner, &scanner->failure, format, arguments);
    va_end(arguments);
    scanner->has_failed = true;
    return false;
}

struct chunk *scanner_derive(struct scanner *scanner, struct chunk *chunk)
{
    chunk->part = scanner->source->chunk.part;
    chunk->is_derived = true;
    return chunk;
}

bool scanner_settle_events(struct scanner *scanner)
{
    if (scanner->events_may_have_changed && !scanner->has_failed)
        scanner->has_failed = !events_settle(scanner->recording, &scanner->failure);
    scanner->events_may_have_changed = false;
    return !scanner->has_failed;
}

const char *scanner_check(struct scanner *scanner)
{
    if (scanner->events_may_have_changed && scanner->record.type < FIRST_USER_TYPE && !scanner_settle_events(scanner))
        return "its event is not known";
    return record_check(scanner->recording, &scanner->record);
}

void scanner_fill(struct scanner *scanner, size_t size)
{
    if (!scanner->has_failed)
        scanner->has_failed = !input_fill(scanner->input, size, &scanner->failure);
}

static bool start_source(struct scanner *scanner)
{
    struct input *input = scanner->input;
    if (scanner->source_index == input->sources.count)
        return false;
    struct source *source = scanner->source = &input->sources.items[scanner->source_index];
    scanner->offset = source->offset;
    scanner->cut_offset = UINT64_MAX;
    if (input->is_stream) {
        scanner->stored = &input->stream;
        input->stream.next += source->offset;
    } else {
        scanner->mapped = (struct feed){&source->chunk, source->chunk.data, source->chunk.data + source->chunk.size};
        scanner->stored = &scanner->mapped;
    }
    return true;
}

static void finish_source(struct scanner *scanner)
{
    bool is_loss_reported = scanner->source->why_unfinished || scanner->cut_offset != UINT64_MAX;
    recovery_report_end(scanner);
    compressed_finish(scanner, is_loss_reported);
    split_abandon(scanner, is_loss_reported);
    scanner->bytes_before_source += scanner->source->chunk.size;
    scanner->source = nullptr;
    scanner->source_index++;
}

static enum framing frame_stored_record(struct scanner *scanner)
{
    for (;;) {
        enum framing framing = frame_record(scanner->recording, feed_bytes(scanner->stored), &scanner->record);
        if (likely(framing != FRAMING_SHORT) || scanner_is_at_final_bytes(scanner) || scanner->has_failed)
            return framing;
        if (framed_size(&scanner->record) > LARGEST_RECORD)
            return FRAMING_JUNK;
        scanner_fill(scanner, framed_size(&scanner->record));
    }
}

static const char *find_fault(struct scanner *scanner, enum framing framing)
{
    if (framing != FRAMING_WHOLE)
        return framing == FRAMING_SHORT ? "its size reaches past the end of the data"
                                        : "its type or size is impossible";
    const char *fault = scanner_check(scanner);
    if (fault)
        return fault;
    const struct pf_record *record = &scanner->record;
    struct pf_bytes stored = feed_bytes(scanner->stored), following = bytes_after(stored, framed_size(record));
    if (starts_with_junk(scanner->recording, following))
        return recovery_suspect(scanner, following);
    if (record->type == PERF_RECORD_SAMPLE)
        return recovery_suspect_sample(scanner, following);
    bool is_side_band = record->type < FIRST_USER_TYPE && record->event;
    return is_side_band && resync_swallows_sample(scanner->recording, stored, record->bytes.size)
               ? recovery_suspect(scanner, following)
               : nullptr;
}

static bool stored_next(struct scanner *scanner)
{
    struct pf_record *record = &scanner->record;
    enum framing framing = frame_stored_record(scanner);
    if (!feed_bytes(scanner->stored).size) {
        finish_source(scanner);
        return false;
    }
    const char *fault = find_fault(scanner, framing);
    if (unlikely(fault)) {
        recover(scanner, fault);
        return false;
    }
    record->offset = scanner->offset;
    scanner->chunk = scanner->stored->chunk;
    scanner_consume(scanner, framed_size(record));
    if (is_compressed_piece(record->type))
        compressed_add_piece(scanner, record->type, record->bytes, record->offset);
    else if (record->type == PF_RECORD_AUXTRACE)
        return compressed_expand_payload(scanner);
    return true;
}

void scanner_learn(struct scanner *scanner, const struct pf_record *record)
{
    struct pf_recording *recording = scanner->recording;
    if (record->type == PERF_RECORD_SAMPLE) {
        if (scanner->endings.count < ENDINGS_TO_LEARN)
            endings_learn(&scanner->endings, record->bytes);
        return;
    }
    record_learn(recording, record);
    const struct record_type *type =
        record->type >= FIRST_USER_TYPE ? record_type_of(recording, record->type) : nullptr;
    scanner->events_may_have_changed |= type && type->learn;
    if (recording->events.count > MOST_EVENTS)
        scanner_fail(scanner, "the attribute at %#" PRIx64 " is past the limit of %d events", record->offset,
                     MOST_EVENTS);
}

bool scanner_next(struct scanner *scanner)
{
    while (!scanner->has_failed && (scanner->source || start_source(scanner))) {
        bool is_found = (scanner->split.is_complete && split_next(scanner)) ||
                        (scanner->compressed.is_used && compressed_next(scanner)) || stored_next(scanner);
        if (!is_found)
            continue;
        scanner->record.part = scanner->chunk->part;
        scanner->record.index = scanner->count++;
        if (scanner->recording->dialect->split_type)
            split_note_record(scanner);
        return !scanner->has_failed;
    }
    scanner_settle_events(scanner);
    return false;
}

/* These make up nearly all of any large recording, and have nothing to teach. A larger switch needs a closer look. */
static inline bool is_routine(const struct pf_record *record)
{
    bool is_switch = record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    return likely(record->type == PERF_RECORD_SAMPLE) || (is_switch && record->bytes.size <= LARGEST_SWITCH);
}

[[gnu::flatten]] size_t scanner_pass_sorted(struct scanner *scanner, uint64_t *time)
{
    bool is_stored = scanner->chunk == scanner->stored->chunk;
    struct feed *feed = is_stored ? scanner->stored : &scanner->compressed.inflater.output;
    if (feed->chunk != scanner->chunk || scanner->endings.count < ENDINGS_TO_LEARN)
        return 0;

    struct pf_recording *recording = scanner->recording;
    struct pf_record *record = &scanner->record;
    const bool swapped = recording->swapped;
    const uint8_t *next = feed->next, *end = next + MIN(feed_bytes(feed).size, LONGEST_PASS);
    /* A record counts as passed only once the next is valid too, so that one before junk gets a closer look. */
    const uint8_t *passed = next;
    uint64_t count = 0, last_time = *time, passed_time = *time;
    while (end - next >= RECORD_HEADER_SIZE) {

        frame_plain_record(next, swapped, record);
        size_t size = record->bytes.size;
        prefetch_records(next, size);
        if (!is_routine(record) || size < RECORD_HEADER_SIZE || size > (size_t)(end - next) ||
            record_check(recording, record) || record->time < last_time || record->time == UINT64_MAX)
            break;
        passed = next;
        passed_time = last_time;
        last_time = record->time;
        next += size;
        count++;
    }

    size_t size = (size_t)(passed - feed->next);
    count -= count > 0;
    feed->next += size;
    scanner->count += count;
    if (is_stored)
        scanner->offset += size;
    else
        scanner->compressed.records += count;
    *time = passed_time;
    return size;
}

void scanner_free(struct scanner *scanner)
{
    inflater_free(&scanner->compressed.inflater);
    inflater_free(&scanner->compressed.trace);
}
