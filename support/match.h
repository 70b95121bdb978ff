/* Simple questions about a string. */
#pragma once

#include <string.h>

static inline bool starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

static inline bool ends_with(const char *text, const char *suffix)
{
    size_t size = strlen(text), suffix_size = strlen(suffix);
    return size >= suffix_size && memcmp(text + size - suffix_size, suffix, suffix_size) == 0;
}

static inline bool matches_any(bool (*test)(const char *, const char *), const char *text, const char *const *parts)
{
    while (*parts && !test(text, *parts))
        parts++;
    return *parts;
}

#define starts_with_any(text, ...) matches_any(starts_with, text, (const char *const[]){__VA_ARGS__, nullptr})
#define ends_with_any(text, ...) matches_any(ends_with, text, (const char *const[]){__VA_ARGS__, nullptr})
