/*
 * Things ordered by address. An entry holds only where to read the thing itself, so that a table of 100,000 symbols is
 * ready in a millisecond and only those that are asked for are ever looked at.
 */
#pragma once

#include "support/array.h"

#include <stdint.h>

struct address_entry {
    uint64_t address;
    uint64_t value; /* the owner's */
};

typedef ARRAY(struct address_entry) address_index;

/* Entries of one address keep their order. True if they were sorted already. */
bool address_index_sort(address_index *index);

/* How many entries lie at or below an address. */
size_t address_index_rank(const address_index *index, uint64_t address);
/* The first of the entries that have the same address as this one. */
size_t address_index_first_equal(const address_index *index, size_t position);
