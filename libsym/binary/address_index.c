#include "libsym/binary/address_index.h"

#include "support/bisect.h"

enum {
    DIGIT_BITS = 11,
    DIGITS = 1 << DIGIT_BITS,
};

static void sort_by_digit(const struct address_entry *from, struct address_entry *to, size_t count, unsigned shift)
{
    size_t starts[DIGITS + 1] = {};
    for (size_t i = 0; i < count; i++)
        starts[(from[i].address >> shift) % DIGITS + 1]++;
    for (size_t digit = 1; digit < DIGITS; digit++)
        starts[digit] += starts[digit - 1];
    for (size_t i = 0; i < count; i++)
        to[starts[(from[i].address >> shift) % DIGITS]++] = from[i];
}

/* A radix sort, over only the bits in which the addresses differ. */
bool address_index_sort(address_index *index)
{
    uint64_t differing = 0;
    bool is_sorted = true;
    for (size_t i = 1; i < index->count; i++) {
        differing |= index->items[i].address ^ index->items[0].address;
        is_sorted &= index->items[i - 1].address <= index->items[i].address;
    }
    if (is_sorted)
        return true;
    struct address_entry *spare = reallocate(nullptr, index->count, sizeof *spare);
    while (differing) {
        unsigned shift = (unsigned)__builtin_ctzll(differing);
        differing &= ~((uint64_t)(DIGITS - 1) << shift);
        sort_by_digit(index->items, spare, index->count, shift);
        struct address_entry *sorted = spare;
        spare = index->items;
        index->items = sorted;
    }
    index->capacity = index->count;
    free(spare);
    return false;
}

size_t address_index_rank(const address_index *index, uint64_t address)
{
    return partition_point(index->count, i, index->items[i].address <= address);
}

size_t address_index_first_equal(const address_index *index, size_t position)
{
    uint64_t address = index->items[position].address;
    if (!position || index->items[position - 1].address != address)
        return position;
    return address ? address_index_rank(index, address - 1) : 0;
}
