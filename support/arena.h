/* An arena hands out zero-filled memory that never moves and is freed all at once. A zeroed arena is empty. */
#pragma once

#include <stdarg.h>
#include <stddef.h>

struct arena {
    struct arena_block *blocks;
    char *next;
    size_t left;
    size_t total;
};

void arena_grow(struct arena *arena, size_t size);
void arena_free(struct arena *arena);

[[gnu::returns_nonnull]] static inline void *arena_allocate(struct arena *arena, size_t size)
{
    size = (size + 7) & ~(size_t)7;
    if (size >= arena->left)
        arena_grow(arena, size);
    arena->next += size;
    arena->left -= size;
    return arena->next - size;
}

#define arena_new(arena, type) ((type *)arena_allocate(arena, sizeof(type)))
#define arena_array(arena, type, count) ((type *)arena_allocate(arena, sizeof(type) * (count)))

/* The copy is followed by a NUL, so this also makes strings. */
void *arena_copy(struct arena *arena, const void *bytes, size_t size);
char *arena_string(struct arena *arena, const char *text);
[[gnu::format(printf, 2, 3)]] char *arena_format(struct arena *arena, const char *format, ...);
[[gnu::format(printf, 2, 0)]] char *arena_vformat(struct arena *arena, const char *format, va_list arguments);
