/*
 * Allocation that does not fail. No count from a file reaches these functions before it has been checked against the
 * bytes there are, so running out is a fault of the machine, and goes to pf_out_of_memory().
 */
#pragma once

#include <stdlib.h>
#include <sys/mman.h>

/* Kernels before 5.14 refuse these, which costs only speed. */
#ifndef MADV_POPULATE_READ
#define MADV_POPULATE_READ 22
#define MADV_POPULATE_WRITE 23
#endif

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))
#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* Marks a local pointer that is freed when its scope ends. */
#define AUTO_FREE [[gnu::cleanup(free_pointer)]]

static inline void free_pointer(void *pointer)
{
    free(*(void **)pointer);
}

/* Zero-filled. */
[[gnu::returns_nonnull]] void *allocate(size_t count, size_t size);
/* The same, for memory that will be read all over before it is written, as a hash table is. */
[[gnu::returns_nonnull]] void *allocate_resident(size_t count, size_t size);
[[gnu::returns_nonnull]] void *reallocate(void *memory, size_t count, size_t size);
[[gnu::returns_nonnull, gnu::format(printf, 1, 2)]] char *allocate_format(const char *format, ...);
