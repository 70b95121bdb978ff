/* The reverse of a cursor: appending binary data in the file's byte order. */
#pragma once

#include "support/buffer.h"

#include <pftools/record.h>

struct encoder {
    struct buffer buffer;
    bool swapped;
};

#define AUTO_ENCODER [[gnu::cleanup(encoder_free)]]

static inline void encoder_free(struct encoder *out)
{
    buffer_free(&out->buffer);
}

static inline struct pf_bytes encoder_bytes(const struct encoder *out)
{
    return (struct pf_bytes){(const uint8_t *)out->buffer.data, out->buffer.size};
}

static inline void encode_bytes(struct encoder *out, struct pf_bytes bytes)
{
    put_bytes(&out->buffer, bytes.data, bytes.size);
}

static inline void encode_u8(struct encoder *out, uint8_t value)
{
    put_bytes(&out->buffer, &value, sizeof value);
}

static inline void encode_u16(struct encoder *out, uint16_t value)
{
    put_bytes(&out->buffer, &(uint16_t){out->swapped ? __builtin_bswap16(value) : value}, sizeof value);
}

static inline void encode_u32(struct encoder *out, uint32_t value)
{
    put_bytes(&out->buffer, &(uint32_t){out->swapped ? __builtin_bswap32(value) : value}, sizeof value);
}

static inline void encode_u64(struct encoder *out, uint64_t value)
{
    put_bytes(&out->buffer, &(uint64_t){out->swapped ? __builtin_bswap64(value) : value}, sizeof value);
}

static inline void encode_words(struct encoder *out, struct pf_words words)
{
    if (words.swapped == out->swapped)
        put_bytes(&out->buffer, words.data, words.count * sizeof(uint64_t));
    else
        for (size_t i = 0; i < words.count; i++)
            encode_u64(out, pf_word(words, i));
}

static inline size_t round_up(size_t size, size_t unit)
{
    return (size + unit - 1) / unit * unit;
}

/* The bytes, and zeros up to `size` in all. */
static inline void encode_padded(struct encoder *out, struct pf_bytes bytes, size_t size)
{
    encode_bytes(out, bytes);
    if (size > bytes.size)
        put_repeated(&out->buffer, 0, size - bytes.size);
}

/* A string and its NUL, padded to a multiple of `unit`. */
static inline void encode_text(struct encoder *out, const char *text, size_t unit)
{
    encode_padded(out, pf_bytes_of(text), round_up(strlen(text) + 1, unit));
}

/* Writes a record's header, and gives its position for record_end(). */
static inline size_t record_begin(struct encoder *out, uint32_t type, uint16_t misc)
{
    encode_u32(out, type);
    encode_u16(out, misc);
    encode_u16(out, 0);
    return out->buffer.size - sizeof(struct perf_event_header);
}

/* Fills in the record's size. If it is too large for that, takes the record back and fails. */
static inline bool record_end(struct encoder *out, size_t start)
{
    size_t size = out->buffer.size - start;
    if (size > UINT16_MAX) {
        out->buffer.size = start;
        return false;
    }
    uint16_t stored = out->swapped ? __builtin_bswap16((uint16_t)size) : (uint16_t)size;
    memcpy(out->buffer.data + start + offsetof(struct perf_event_header, size), &stored, sizeof stored);
    return true;
}
