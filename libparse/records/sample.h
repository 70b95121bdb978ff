/* SAMPLE records, and the fields that other records share with them. */
#pragma once

#include "libparse/events.h"

/* As record_check() and record_decode(), once the record's event is known. */
const char *sample_check(struct pf_recording *recording, struct pf_record *record);
void sample_decode(struct pf_recording *recording, struct pf_record *record);
void sample_describe(const struct pf_recording *recording, const struct pf_record *record, struct pf_visitor *out);
/* The bytes after the fields that this library knows. */
struct pf_bytes sample_surplus(const struct pf_recording *recording, const struct pf_record *record);

struct pf_reading reading_decode(struct cursor *in, uint64_t format);
void reading_describe(const struct pf_recording *recording, const struct pf_reading *reading, struct pf_visitor *out);

/* Those of pid, tid, time, id, stream id and cpu that are present. */
void origin_describe(const struct pf_record *record, uint64_t sample_type, struct pf_visitor *out);

/* For places that a layout gives, once the record is known to be long enough. */
static inline uint64_t load_u64(const uint8_t *bytes, bool swapped)
{
    return pf_word((struct pf_words){bytes, 1, swapped}, 0);
}

static inline int32_t load_i32(const uint8_t *bytes, bool swapped)
{
    uint32_t value;
    memcpy(&value, bytes, sizeof value);
    return (int32_t)(swapped ? __builtin_bswap32(value) : value);
}

/* `direction` is 1 for places that count from the start of a record, and -1 for those that count from its end. */
[[gnu::always_inline]] static inline void origin_decode(struct pf_record *record, const uint8_t *edge, int direction,
                                                        const struct places *at, bool swapped)
{
    record->pid = at->tid ? load_i32(edge + direction * at->tid, swapped) : -1;
    record->tid = at->tid ? load_i32(edge + direction * at->tid + 4, swapped) : -1;
    record->cpu = at->cpu ? load_i32(edge + direction * at->cpu, swapped) : -1;
    record->time = at->time ? load_u64(edge + direction * at->time, swapped) : 0;
    record->id = at->id ? load_u64(edge + direction * at->id, swapped) : 0;
    record->stream_id = at->stream_id ? load_u64(edge + direction * at->stream_id, swapped) : 0;
}
