/*
 * The one way to read binary data: bounds-checked, in the file's byte order, with no alignment assumed. A read past the
 * end yields zero and is remembered, so a decoder reads all its fields and then asks cursor_ok() once.
 */
#pragma once

#include "support/memory.h"

#include <pftools/base.h>

struct cursor {
    const uint8_t *next;
    const uint8_t *end;
    bool swapped; /* the data's byte order is not this machine's */
    bool failed;
};

static inline struct cursor cursor_over(struct pf_bytes bytes, bool swapped)
{
    const uint8_t *data = bytes.data ? bytes.data : (const uint8_t *)"";
    return (struct cursor){.next = data, .end = data + bytes.size, .swapped = swapped};
}

static inline bool cursor_ok(const struct cursor *in)
{
    return !in->failed;
}

static inline size_t cursor_left(const struct cursor *in)
{
    return (size_t)(in->end - in->next);
}

/* Also leaves nothing to read, which ends loops. */
static inline void cursor_fail(struct cursor *in)
{
    in->failed = true;
    in->next = in->end;
}

/* Empty if they are not all there. */
static inline struct pf_bytes cursor_bytes(struct cursor *in, uint64_t size)
{
    if (unlikely(size > cursor_left(in))) {
        cursor_fail(in);
        size = 0;
    }
    in->next += size;
    return (struct pf_bytes){in->next - size, size};
}

static inline void cursor_skip(struct cursor *in, uint64_t size)
{
    cursor_bytes(in, size);
}

static inline struct pf_bytes cursor_rest(struct cursor *in)
{
    return cursor_bytes(in, cursor_left(in));
}

/* A cursor over the next `size` bytes. */
static inline struct cursor cursor_part(struct cursor *in, uint64_t size)
{
    struct pf_bytes bytes = cursor_bytes(in, size);
    return (struct cursor){bytes.data, bytes.data + bytes.size, in->swapped, in->failed};
}

/* A cursor over `size` bytes at `offset` from the position of `in`, which stays where it is. */
static inline struct cursor cursor_at(struct cursor in, uint64_t offset, uint64_t size)
{
    cursor_skip(&in, offset);
    return cursor_part(&in, size);
}

/* Out of line, the size would not be a constant, and a load would become a loop. */
[[gnu::always_inline]] static inline void cursor_copy(struct cursor *in, void *value, size_t size)
{
    if (likely(size <= cursor_left(in))) {
        memcpy(value, in->next, size);
        in->next += size;
    } else {
        memset(value, 0, size);
        cursor_fail(in);
    }
}

static inline uint8_t cursor_u8(struct cursor *in)
{
    uint8_t value;
    cursor_copy(in, &value, sizeof value);
    return value;
}

static inline uint16_t cursor_u16(struct cursor *in)
{
    uint16_t value;
    cursor_copy(in, &value, sizeof value);
    return unlikely(in->swapped) ? __builtin_bswap16(value) : value;
}

static inline uint32_t cursor_u32(struct cursor *in)
{
    uint32_t value;
    cursor_copy(in, &value, sizeof value);
    return unlikely(in->swapped) ? __builtin_bswap32(value) : value;
}

static inline int32_t cursor_i32(struct cursor *in)
{
    return (int32_t)cursor_u32(in);
}

static inline uint64_t cursor_u64(struct cursor *in)
{
    uint64_t value;
    cursor_copy(in, &value, sizeof value);
    return unlikely(in->swapped) ? __builtin_bswap64(value) : value;
}

/* Passes on a count from the file if that many items of at least `item_size` bytes can follow; else fails with 0. */
static inline size_t cursor_count(struct cursor *in, uint64_t count, size_t item_size)
{
    if (likely(count <= cursor_left(in) / item_size))
        return count;
    cursor_fail(in);
    return 0;
}

static inline struct pf_words cursor_words(struct cursor *in, uint64_t count)
{
    count = cursor_count(in, count, 8);
    return (struct pf_words){cursor_bytes(in, count * 8).data, (uint32_t)count, in->swapped};
}

/* A string and its NUL. Gives "" on failure. */
static inline const char *cursor_string(struct cursor *in)
{
    const uint8_t *nul = memchr(in->next, 0, cursor_left(in));
    if (nul)
        return (const char *)cursor_bytes(in, (size_t)(nul - in->next) + 1).data;
    cursor_fail(in);
    return "";
}

/* The text in a field of `size` bytes, up to a NUL if there is one. */
static inline struct pf_bytes cursor_text(struct cursor *in, uint64_t size)
{
    struct pf_bytes field = cursor_bytes(in, size);
    return (struct pf_bytes){field.data, strnlen((const char *)field.data, field.size)};
}
