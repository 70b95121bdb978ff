#include "libparse/container/resync.h"

#include <sys/param.h>

enum {
    RECORDS_THAT_PROVE = 3,
    UNUSED_MISC_BITS = 0x0ff8
};

struct walk {
    size_t records, telling_records;
    size_t end;
    bool is_proof;
};

/* The most bytes of any kind that one sample can hold. */
static size_t largest_opaque_field(const struct pf_recording *recording)
{
    size_t largest = 0;
    array_each (event, &recording->events) {
        const struct pf_attr *attr = &(*event)->attr;
        if (attr->sample_type & (PERF_SAMPLE_RAW | PERF_SAMPLE_AUX))
            return LARGEST_PLAIN_RECORD;
        if (attr->sample_type & PERF_SAMPLE_STACK_USER)
            largest = MAX(largest, MIN(attr->sample_stack_user, LARGEST_PLAIN_RECORD));
    }
    return largest;
}

static bool is_known(const struct pf_recording *recording, uint32_t type)
{
    return record_type_of(recording, type) != nullptr;
}

/* Eight bytes of small numbers, as a header alone is, turn up by chance. */
static bool is_telling(const struct pf_record *record)
{
    return record->type < FIRST_USER_TYPE || record->type == PF_RECORD_AUXTRACE || is_compressed_piece(record->type);
}

static bool starts_with_sample(struct pf_recording *recording, struct pf_bytes bytes)
{
    struct cursor in = recording_cursor(recording, bytes);
    if (cursor_u32(&in) != PERF_RECORD_SAMPLE)
        return false;
    struct pf_record record = {};
    return frame_record(recording, bytes, &record) == FRAMING_WHOLE && !record_check(recording, &record);
}

bool resync_swallows_sample(struct pf_recording *recording, struct pf_bytes window, size_t size)
{
    size_t low_byte = recording->header.is_big_endian ? 3 : 0;
    const uint8_t *end = window.data + size;
    for (const uint8_t *at = window.data + low_byte; (at = memchr(at + 1, PERF_RECORD_SAMPLE, (size_t)(end - at - 1)));)
        if (starts_with_sample(recording, bytes_after(window, (size_t)(at - window.data) - low_byte)))
            return true;
    return false;
}

/* Only a sample must fill its record exactly. Junk passes for many other types, so more is asked of those. */
static bool is_credible(struct pf_recording *recording, struct pf_bytes window, struct pf_record *record)
{
    if (!is_known(recording, record->type) || record_check(recording, record))
        return false;
    if (record->type == PERF_RECORD_SAMPLE)
        return true;
    if (record->type >= FIRST_USER_TYPE)
        return !record->misc &&
               (is_compressed_piece(record->type) || !resync_swallows_sample(recording, window, record->bytes.size));
    /* hiperf does not pad the names that it writes. */
    bool is_padded = record->bytes.size % 8 == 0 || !record->bytes.data[record->bytes.size - 1];
    return is_padded && !(record->misc & UNUSED_MISC_BITS) &&
           !resync_swallows_sample(recording, window, record->bytes.size);
}

static struct walk walk_valid_records(struct pf_recording *recording, struct window window, size_t start, size_t opaque)
{
    struct walk walk = {.end = start};
    struct pf_record record = {};
    for (;;) {
        struct pf_bytes rest = bytes_after(window.bytes, walk.end);
        enum framing framing = frame_record(recording, rest, &record);
        if (framing != FRAMING_WHOLE || !is_credible(recording, rest, &record)) {
            bool is_long = walk.records >= RECORDS_THAT_PROVE;
            bool ends_well = !rest.size || (is_long && framing == FRAMING_SHORT && window.may_be_cut) ||
                             (is_long && count_leading_zeros(rest) == rest.size);
            walk.is_proof =
                window.is_final && ends_well && (walk.telling_records || (walk.records && !window.may_be_cut));
            return walk;
        }
        walk.records++;
        walk.telling_records += is_telling(&record);
        walk.end += framed_size(&record);
        walk.is_proof = walk.records >= RECORDS_THAT_PROVE && walk.telling_records && walk.end - start > opaque;
        if (walk.is_proof)
            return walk;
    }
}

/* Nearly all junk fails this, which makes the search quick. */
static bool could_start_run(struct pf_recording *recording, struct pf_bytes bytes)
{
    struct pf_record record;
    return frame_record(recording, bytes, &record) == FRAMING_WHOLE && is_known(recording, record.type);
}

size_t resync_find_run(struct pf_recording *recording, struct window window, size_t from, size_t to)
{
    size_t opaque = SIZE_MAX;
    for (size_t position = from; position < to; position++) {
        /* A type has at most three leading zero bytes. */
        size_t zeros = window.bytes.data[position]
                           ? 0
                           : count_leading_zeros((struct pf_bytes){window.bytes.data + position, to - position});
        position += zeros > 3 ? zeros - 3 : 0;
        if (!could_start_run(recording, bytes_after(window.bytes, position)))
            continue;
        if (opaque == SIZE_MAX)
            opaque = largest_opaque_field(recording);
        struct walk walk = walk_valid_records(recording, window, position, opaque);
        if (walk.is_proof)
            return position;
        /* Its later records would fail in the same place. */
        if (walk.records >= RECORDS_THAT_PROVE)
            position = walk.end - 1;
    }
    return to;
}

static bool starts_chain_of_headers(const struct pf_recording *recording, struct window window, size_t position)
{
    struct pf_record record;
    for (int count = 0; count < RECORDS_THAT_PROVE && position < window.bytes.size; count++) {
        enum framing framing = frame_record(recording, bytes_after(window.bytes, position), &record);
        if (framing != FRAMING_WHOLE || !is_known(recording, record.type))
            return framing == FRAMING_SHORT && count && window.may_be_cut;
        position += framed_size(&record);
    }
    return true;
}

static bool size_leads_on(const struct pf_recording *recording, struct window window)
{
    struct pf_record record;
    frame_plain_record(window.bytes.data, recording->swapped, &record);
    size_t size = record.bytes.size;
    return size >= RECORD_HEADER_SIZE && size <= window.bytes.size && starts_chain_of_headers(recording, window, size);
}

bool resync_starts_with_damage(struct pf_recording *recording, struct window window)
{
    struct pf_record record;
    enum framing framing = frame_record(recording, window.bytes, &record);
    if (framing == FRAMING_JUNK || record.type == PERF_RECORD_SAMPLE || window.bytes.size < RECORD_HEADER_SIZE)
        return framing == FRAMING_JUNK;
    if (framing == FRAMING_SHORT)
        return window.is_final && !resync_is_cut_record(recording, window);
    if (!is_known(recording, record.type))
        return !size_leads_on(recording, window);
    struct pf_record checked = {
        .type = record.type, .misc = record.misc, .bytes = record.bytes, .payload = record.payload};
    return record_check(recording, &checked) != nullptr;
}

/* A sample must fill its record exactly, so its fields tell the size if only that was hit. 0 if none fits. */
static size_t size_of_fields(struct pf_recording *recording, struct window window, struct pf_record sample, size_t most)
{
    for (sample.bytes.size = RECORD_HEADER_SIZE; sample.bytes.size <= most; sample.bytes.size += 4)
        if (starts_chain_of_headers(recording, window, sample.bytes.size) && !record_check(recording, &sample))
            return sample.bytes.size;
    return 0;
}

bool resync_is_one_record(struct pf_recording *recording, struct window window)
{
    struct pf_record sample = {.type = PERF_RECORD_SAMPLE, .bytes = window.bytes};
    return size_leads_on(recording, window) ||
           size_of_fields(recording, window, sample, MIN(LARGEST_PLAIN_RECORD, window.bytes.size));
}

size_t resync_measure_bad_record(struct pf_recording *recording, struct window window)
{
    struct pf_record record = {};
    bool is_whole = frame_record(recording, window.bytes, &record) == FRAMING_WHOLE;
    if (record.type >= FIRST_USER_TYPE || !is_known(recording, record.type))
        return 0;
    size_t stated = is_whole && starts_chain_of_headers(recording, window, record.bytes.size) ? record.bytes.size : 0;
    size_t most = MIN(stated ? stated : LARGEST_PLAIN_RECORD, window.bytes.size);
    most = resync_find_run(recording, window, RECORD_HEADER_SIZE, most);
    size_t size = record.type == PERF_RECORD_SAMPLE ? size_of_fields(recording, window, record, most) : 0;
    return size ? size : most == stated ? stated : 0;
}

bool resync_is_cut_record(struct pf_recording *recording, struct window window)
{
    struct pf_record record;
    return window.is_final && window.may_be_cut && frame_record(recording, window.bytes, &record) == FRAMING_SHORT &&
           (window.bytes.size < RECORD_HEADER_SIZE || is_known(recording, record.type));
}
