/*
 * Reading the stubs through which code calls other libraries. Linkers lay them out in many ways, but each stub jumps
 * through a slot that has a relocation, so its instructions tell whose it is.
 */
#pragma once

#include "support/cursor.h"

struct stub_site {
    struct cursor code; /* from the stub's first byte */
    uint64_t address;
    uint64_t got; /* what the ABI's register for global data holds, where stubs use it */
    bool is_64_bit;
};

struct stub {
    uint64_t slot;
    uint64_t size;    /* at most; the next stub may come sooner */
    bool is_numbered; /* `slot` counts the entries of .rela.plt, or the bytes of .rel.plt */
};

struct stub_format {
    uint16_t machine;
    uint16_t indirect_relocation; /* the type that fills a slot with what a resolver returns */
    uint8_t alignment;
    bool is_in_text; /* stubs lie among the functions, in no section of their own */
    bool (*decode)(struct stub_site site, struct stub *stub);
};

constexpr int LONGEST_STUB = 32;

/* NULL for an architecture that is not supported. */
const struct stub_format *stub_format_of(uint16_t machine);
