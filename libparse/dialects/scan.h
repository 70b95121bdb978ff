/* A quick pass over a data section, for what must be known before its records are delivered. */
#pragma once

#include "libparse/recording.h"

struct scanned_record {
    uint32_t type;
    uint16_t misc;
    struct cursor body;
};

/* False at the end, and at the first damage. Compressed and split records are not opened. */
static inline bool scan_record(struct cursor *data, struct scanned_record *record)
{
    record->type = cursor_u32(data);
    record->misc = cursor_u16(data);
    record->body = cursor_part(data, (uint64_t)cursor_u16(data) - 8);
    if (record->type == PF_RECORD_AUXTRACE) {
        struct cursor body = record->body;
        cursor_skip(data, cursor_u64(&body));
    }
    return cursor_ok(data);
}

/* The first feature with an id in this range, damaged or not; or NULL. */
static inline const struct pf_feature *listed_feature(const struct pf_recording *recording, uint32_t first,
                                                      uint32_t last)
{
    array_each (feature, &recording->features)
        if ((*feature)->id >= first && (*feature)->id <= last)
            return *feature;
    return nullptr;
}
