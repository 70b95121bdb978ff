/*
 * An output buffer. A zeroed one grows in memory; one with a `drain` hands its bytes over whenever it fills. Hot loops
 * reserve room once, write with the format_* functions, and commit.
 */
#pragma once

#include "support/memory.h"

#include <stdint.h>
#include <string.h>

struct buffer {
    char *data;
    size_t size;
    size_t capacity;
    void (*drain)(struct buffer *buffer); /* consumes `size` bytes of `data` */
};

#define AUTO_BUFFER [[gnu::cleanup(buffer_free)]]

void buffer_make_room(struct buffer *buffer, size_t size);
void buffer_flush(struct buffer *buffer);
void buffer_free(struct buffer *buffer);

/* Where the next `size` bytes may be written. */
static inline char *buffer_reserve(struct buffer *buffer, size_t size)
{
    if (unlikely(size >= buffer->capacity - buffer->size))
        buffer_make_room(buffer, size);
    return buffer->data + buffer->size;
}

static inline void buffer_commit(struct buffer *buffer, const char *end)
{
    buffer->size = (size_t)(end - buffer->data);
}

static inline void put_bytes(struct buffer *buffer, const void *bytes, size_t size)
{
    if (size)
        buffer_commit(buffer, mempcpy(buffer_reserve(buffer, size), bytes, size));
}

/* For the program's own text. Text from a recording goes through support/text.h. */
static inline void put_string(struct buffer *buffer, const char *text)
{
    put_bytes(buffer, text, strlen(text));
}

static inline void put_char(struct buffer *buffer, char c)
{
    put_bytes(buffer, &c, 1);
}

void put_repeated(struct buffer *buffer, char c, size_t count);
void put_unsigned(struct buffer *buffer, uint64_t value);
void put_signed(struct buffer *buffer, int64_t value);
void put_hex(struct buffer *buffer, uint64_t value); /* with 0x */
void put_hex_bytes(struct buffer *buffer, const void *bytes, size_t size);
/* Too slow for anything done once a sample. */
[[gnu::format(printf, 2, 3)]] void put_format(struct buffer *buffer, const char *format, ...);

/* The content with a NUL after it, good until the next write. */
static inline const char *buffer_string(struct buffer *buffer)
{
    *buffer_reserve(buffer, 1) = '\0';
    return buffer->data;
}
