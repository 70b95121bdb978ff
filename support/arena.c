#include "support/arena.h"

#include "support/memory.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum {
    SMALLEST_BLOCK = 1 << 10,
    LARGEST_BLOCK = 1 << 22
};

struct arena_block {
    struct arena_block *previous;
    char bytes[];
};

void arena_grow(struct arena *arena, size_t size)
{
    /* Blocks double, because there is an arena for each of thousands of binaries and most stay tiny. */
    size_t capacity = size + MIN(arena->total + SMALLEST_BLOCK, LARGEST_BLOCK);
    struct arena_block *block = allocate(1, sizeof *block + capacity);
    block->previous = arena->blocks;
    *arena = (struct arena){.blocks = block, .next = block->bytes, .left = capacity, .total = arena->total + capacity};
}

void arena_free(struct arena *arena)
{
    for (struct arena_block *block = arena->blocks, *previous; block; block = previous) {
        previous = block->previous;
        free(block);
    }
    *arena = (struct arena){};
}

void *arena_copy(struct arena *arena, const void *bytes, size_t size)
{
    void *copy = arena_allocate(arena, size + 1);
    return size ? memcpy(copy, bytes, size) : copy;
}

char *arena_string(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text));
}

char *arena_vformat(struct arena *arena, const char *format, va_list arguments)
{
    va_list again;
    va_copy(again, arguments);
    size_t size = (size_t)vsnprintf(nullptr, 0, format, again) + 1;
    va_end(again);
    char *text = arena_allocate(arena, size);
    vsnprintf(text, size, format, arguments);
    return text;
}

char *arena_format(struct arena *arena, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = arena_vformat(arena, format, arguments);
    va_end(arguments);
    return text;
}
