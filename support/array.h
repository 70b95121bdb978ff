/* Growable arrays of any type. A zeroed array is empty. Growing moves the items. */
#pragma once

#include "support/memory.h"

#include <stddef.h>
#include <string.h>

#define ARRAY(type)             \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }

/* Marks a local ARRAY that is freed when its scope ends. */
#define AUTO_ARRAY AUTO_FREE

/* Afterwards `items` is not NULL unless nothing was wanted, which the last line tells compiler and analyzer. */
#define array_reserve(array, wanted)                                                                         \
    ({                                                                                                       \
        if (unlikely((wanted) > (array)->capacity))                                                          \
            (array)->items = array_grow((array)->items, &(array)->capacity, wanted, sizeof *(array)->items); \
        if (!(array)->items && (wanted) > 0)                                                                 \
            unreachable();                                                                                   \
    })

/* Appends a value, and gives its address. */
#define array_push(array, ...)                                                                                      \
    ({                                                                                                              \
        auto array_pushed = (array);                                                                                \
        if (unlikely(array_pushed->count >= array_pushed->capacity))                                                \
            array_pushed->items = array_grow(array_pushed->items, &array_pushed->capacity, array_pushed->count + 1, \
                                             sizeof *array_pushed->items);                                          \
        if (!array_pushed->items)                                                                                   \
            unreachable();                                                                                          \
        array_pushed->items[array_pushed->count] = (__VA_ARGS__);                                                   \
        &array_pushed->items[array_pushed->count++];                                                                \
    })

/* Appends values from a C array. */
#define array_append(array, values, length)                                                            \
    ({                                                                                                 \
        auto array_extended = (array);                                                                 \
        size_t array_added = (length);                                                                 \
        array_reserve(array_extended, array_extended->count + array_added + 1);                        \
        if (!array_extended->items)                                                                    \
            unreachable();                                                                             \
        memcpy(array_extended->items + array_extended->count, values, array_added * sizeof *(values)); \
        array_extended->count += array_added;                                                          \
    })

/* The address of an item, which is zero until it is written. This makes a side table for objects with dense ids. */
#define array_at(array, index)                                                               \
    ({                                                                                       \
        auto array_indexed = (array);                                                        \
        size_t array_index = (index);                                                        \
        if (unlikely(array_index >= array_indexed->count)) {                                 \
            array_reserve(array_indexed, array_index + 1);                                   \
            if (!array_indexed->items)                                                       \
                unreachable();                                                               \
            memset(array_indexed->items + array_indexed->count, 0,                           \
                   (array_index + 1 - array_indexed->count) * sizeof *array_indexed->items); \
            array_indexed->count = array_index + 1;                                          \
        }                                                                                    \
        &array_indexed->items[array_index];                                                  \
    })

/* `item` points to each item in turn. */
#define array_each(item, array) \
    for (auto item = (array)->items; item && item != (array)->items + (array)->count; item++)

#define array_sort(array, compare) \
    ((array)->count > 1 ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare) : (void)0)

#define array_free(array) (free((array)->items), (array)->items = nullptr, (array)->count = (array)->capacity = 0)

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

static inline void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size)
{
    *capacity = wanted > *capacity * 2 + 8 ? wanted : *capacity * 2 + 8;
    return reallocate(items, *capacity, item_size);
}
