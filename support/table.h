/*
 * Hash tables: `struct table` is keyed by a 64-bit number, `struct interner` by a string of bytes. Both are empty when
 * zeroed, and neither removes keys. A value of 0 or NULL means "absent", so a lookup that inserts reads:
 *
 *     union table_value *slot = table_slot(&threads, tid);
 *     if (!slot->pointer)
 *         slot->pointer = thread_new(tid);
 */
#pragma once

#include "support/arena.h"
#include "support/memory.h"

#include <stdint.h>

union table_value {
    void *pointer;
    uint64_t number;
};

struct table_entry {
    uint64_t key;
    union table_value value;
};

struct table {
    struct table_entry *entries;
    size_t capacity; /* a power of two */
    size_t room;     /* insertions left before it grows */
};

void table_grow(struct table *table);
void table_free(struct table *table);

static inline uint64_t hash_number(uint64_t number)
{
    __uint128_t product = (__uint128_t)number * 0x9e3779b97f4a7c15;
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}

uint64_t hash_bytes(const void *bytes, size_t size);

static inline uint64_t key_of_pair(uint32_t high, uint32_t low)
{
    return (uint64_t)high << 32 | low;
}

static inline struct table_entry *table_probe(const struct table *table, uint64_t key)
{
    for (size_t i = hash_number(key);; i++) {
        struct table_entry *entry = &table->entries[i & (table->capacity - 1)];
        if (entry->key == key || !entry->value.number)
            return entry;
    }
}

static inline union table_value table_get(const struct table *table, uint64_t key)
{
    return table->capacity ? table_probe(table, key)->value : (union table_value){};
}

/* The slot is good until the next call on this table. Once set, it must not go back to 0. */
static inline union table_value *table_slot(struct table *table, uint64_t key)
{
    if (unlikely(!table->room))
        table_grow(table);
    struct table_entry *entry = table_probe(table, key);
    if (!entry->value.number) {
        entry->key = key;
        table->room--;
    }
    return &entry->value;
}

/* `entry` points to each struct table_entry in use, in no useful order. */
#define table_each(entry, table)                                                                               \
    for (struct table_entry *entry = (table)->entries; entry && entry != (table)->entries + (table)->capacity; \
         entry++)                                                                                              \
        if (entry->value.number)

struct interned {
    union table_value value; /* the caller's; starts as 0 */
    struct interned *same_hash;
    uint32_t id; /* counts from 0, in order of arrival */
    uint32_t size;
    char bytes[]; /* followed by a NUL */
};

struct interner {
    struct table by_hash;
    struct arena arena;
    uint32_t count;
};

/* The one copy of these bytes. It never moves. */
struct interned *intern(struct interner *interner, const void *bytes, size_t size);
struct interned *intern_string(struct interner *interner, const char *text);
/* NULL if these bytes have not been interned. */
struct interned *interner_find(const struct interner *interner, const void *bytes, size_t size);
void interner_free(struct interner *interner);
