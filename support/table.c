#include "support/table.h"

#include <string.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

void table_grow(struct table *table)
{
    struct table grown = {.capacity = table->capacity ? table->capacity * 2 : 16};
    grown.entries = allocate_resident(grown.capacity, sizeof *grown.entries);
    grown.room = grown.capacity / 8 * 5;
    table_each (entry, table) {
        *table_probe(&grown, entry->key) = *entry;
        grown.room--;
    }
    free(table->entries);
    *table = grown;
}

void table_free(struct table *table)
{
    free(table->entries);
    *table = (struct table){};
}

uint64_t hash_bytes(const void *bytes, size_t size)
{
    return XXH3_64bits(bytes, size);
}

static struct interned *find_among(struct interned *candidate, const void *bytes, size_t size)
{
    while (candidate && (candidate->size != size || (size && memcmp(candidate->bytes, bytes, size) != 0)))
        candidate = candidate->same_hash;
    return candidate;
}

struct interned *interner_find(const struct interner *interner, const void *bytes, size_t size)
{
    return find_among(table_get(&interner->by_hash, hash_bytes(bytes, size)).pointer, bytes, size);
}

struct interned *intern(struct interner *interner, const void *bytes, size_t size)
{
    union table_value *slot = table_slot(&interner->by_hash, hash_bytes(bytes, size));
    struct interned *found = find_among(slot->pointer, bytes, size);
    if (found)
        return found;

    struct interned *added = arena_allocate(&interner->arena, sizeof *added + size + 1);
    *added = (struct interned){.same_hash = slot->pointer, .id = interner->count++, .size = (uint32_t)size};
    if (size)
        memcpy(added->bytes, bytes, size);
    slot->pointer = added;
    return added;
}

struct interned *intern_string(struct interner *interner, const char *text)
{
    return intern(interner, text, strlen(text));
}

void interner_free(struct interner *interner)
{
    table_free(&interner->by_hash);
    arena_free(&interner->arena);
    interner->count = 0;
}
