/* A rule says how to get from one frame to its caller. Every kind of unwind table is reduced to this form. */
#pragma once

#include <elfutils/libdw.h>

/* Registers have their DWARF numbers, except for a link register whose number lies beyond the general ones. */
enum {
    REGISTER_FAR_LINK = 32,
    REGISTER_COUNT,
    /* What else a location may be based on. */
    BASE_CFA = REGISTER_COUNT,
    BASE_EXPRESSION,
    BASE_UNDEFINED,
};

/* A value: base plus offset, or the word stored there. Rules are compared as bytes, so they have no padding. */
struct location {
    uint8_t base;
    bool is_stored;
    uint16_t target; /* the register that it restores, among a rule's `saved` */
    int32_t offset;  /* for an expression, the number of operations */
    const Dwarf_Op *operations;
};

enum rule_kind {
    RULE_CALL,
    RULE_SIGNAL,        /* the caller was interrupted, and made no call */
    RULE_FRAME_POINTER, /* no table covers the code, so the convention is assumed */
    RULE_OUTERMOST,
    RULE_BINARY_MISSING,
    RULE_NONE,
};

enum rule_excuse {
    EXCUSE_NONE,
    EXCUSE_ENTRY_POINT, /* a program starts here */
    EXCUSE_BINARY_MISSING,
};

struct unwind_rule {
    uint8_t kind;
    bool is_unmapped; /* there is no code here, so no call returns here */
    uint8_t excuse;   /* for finding no caller */
    uint8_t saved_count;
    int32_t cfa_above_sp; /* the caller's stack pointer is this far below the CFA, unless it is among `saved` */
    uint64_t saved_mask;
    struct location cfa; /* the canonical frame address */
    struct location return_address;
    struct location saved[REGISTER_COUNT]; /* other registers keep their values. A stored rule ends after the last */
};

static inline struct location value_of(unsigned base, int32_t offset)
{
    return (struct location){.base = base, .offset = offset};
}

static inline struct location stored_at(unsigned base, int32_t offset)
{
    return (struct location){.base = base, .offset = offset, .is_stored = true};
}

/* NULL if the register keeps its value. */
static inline const struct location *rule_saved(const struct unwind_rule *rule, unsigned target)
{
    if (!(rule->saved_mask >> target & 1))
        return nullptr;
    const struct location *location = rule->saved;
    while (location->target != target)
        location++;
    return location;
}

static inline void rule_save(struct unwind_rule *rule, unsigned target, struct location location)
{
    const struct location *earlier = rule_saved(rule, target);
    location.target = target;
    rule->saved[earlier ? earlier - rule->saved : rule->saved_count++] = location;
    rule->saved_mask |= 1ULL << target;
}
