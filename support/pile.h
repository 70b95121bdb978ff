/*
 * An array whose items never move, because it grows by blocks, each twice as large as the last. One thread adds to it,
 * while any other may use the items that it has been told of. A zeroed pile is empty. `size` is that of an item.
 */
#pragma once

#include "support/memory.h"

#include <stdatomic.h>
#include <stdint.h>

constexpr int PILE_FIRST_BLOCK = 256;

struct pile {
    char *blocks[33]; /* by the logarithm of their length */
    _Atomic uint32_t count;
};

static inline uint32_t pile_count(const struct pile *pile)
{
    return atomic_load_explicit(&pile->count, memory_order_acquire);
}

static inline void *pile_at(const struct pile *pile, uint32_t index, size_t size)
{
    uint64_t position = (uint64_t)index + PILE_FIRST_BLOCK;
    unsigned block = 63 - (unsigned)__builtin_clzll(position);
    return pile->blocks[block] + (position ^ 1ULL << block) * size;
}

/* Gives a zeroed item. */
static inline void *pile_add(struct pile *pile, size_t size)
{
    uint32_t index = pile_count(pile);
    uint64_t position = (uint64_t)index + PILE_FIRST_BLOCK;
    if (unlikely(!(position & (position - 1))))
        pile->blocks[__builtin_ctzll(position)] = allocate(position, size);
    atomic_store_explicit(&pile->count, index + 1, memory_order_release);
    return pile_at(pile, index, size);
}

static inline void pile_free(struct pile *pile)
{
    for (size_t i = 0; i < COUNT_OF(pile->blocks); i++)
        free(pile->blocks[i]);
    *pile = (struct pile){};
}
