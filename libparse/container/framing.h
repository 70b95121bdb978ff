/* Where one record ends and the next begins. */
#pragma once

#include "libparse/dialects/dialect.h"

enum {
    RECORD_HEADER_SIZE = 8,
    FIRST_USER_TYPE = 64,
    LARGEST_PLAIN_RECORD = UINT16_MAX
};

enum framing {
    FRAMING_WHOLE,
    FRAMING_SHORT, /* more bytes are needed */
    FRAMING_JUNK,  /* this is no record's header */
};

/*
 * Sets `type`, `misc`, `bytes` and `payload` from the start of `window`. When it is short, the sizes say how much is
 * needed, as far as that is known, and reach past the window.
 */
enum framing frame_record(const struct pf_recording *recording, struct pf_bytes window, struct pf_record *record);

static inline struct perf_event_header read_header(const uint8_t *start, bool swapped)
{
    struct perf_event_header header;
    memcpy(&header, start, sizeof header);
    if (unlikely(swapped))
        return (struct perf_event_header){__builtin_bswap32(header.type), __builtin_bswap16(header.misc),
                                          __builtin_bswap16(header.size)};
    return header;
}

/* As frame_record(), for a kernel type, of which `start` holds at least the header. */
static inline void frame_plain_record(const uint8_t *start, bool swapped, struct pf_record *record)
{
    struct perf_event_header header = read_header(start, swapped);
    record->type = header.type;
    record->misc = header.misc;
    record->bytes = (struct pf_bytes){start, header.size};
    record->payload = (struct pf_bytes){};
}

/* Stack copies are too far apart for the processor to see a pattern, but they tend to be of one size. */
static inline void prefetch_records(const uint8_t *next, size_t size)
{
    if (likely(size < 1024)) {
        __builtin_prefetch(next + 2048);
        return;
    }
    for (int line = -1; line < 5; line++)
        __builtin_prefetch(next + 4 * size + 64 * line);
}

static inline size_t framed_size(const struct pf_record *record)
{
    return record->bytes.size + record->payload.size;
}

static inline struct pf_bytes bytes_after(struct pf_bytes bytes, size_t size)
{
    return (struct pf_bytes){bytes.data + size, bytes.size - size};
}

static inline bool is_compressed_piece(uint32_t type)
{
    return type == PF_RECORD_COMPRESSED || type == PF_RECORD_COMPRESSED2;
}

/* Whether the window starts with something that cannot be a header. */
bool starts_with_junk(const struct pf_recording *recording, struct pf_bytes window);

bool is_ascii_text(struct pf_bytes bytes);
size_t count_leading_zeros(struct pf_bytes bytes);
/* How often `value` repeats at the end. */
size_t count_trailing(struct pf_bytes bytes, uint8_t value);

/* The zstd bytes of a piece, which may be cut. The padding of the second form must not reach the decoder. */
struct pf_bytes compressed_content(uint32_t type, struct pf_bytes piece, bool swapped);

/* Whether the record only carries others. */
static inline bool is_piece(const struct pf_recording *recording, uint32_t type)
{
    return is_compressed_piece(type) || type == recording->dialect->split_type ||
           type == recording->dialect->split_end_type;
}
