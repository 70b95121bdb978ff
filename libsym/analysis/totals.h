/* The stacks of a struct pf_totals, and their callers, laid out for a linear scan. */
#pragma once

#include "support/array.h"

#include <pftools/totals.h>

/* How many items ahead a loop prefetches. */
constexpr int LOOKAHEAD = 8;

struct outline_node {
    uint32_t frame;    /* an index into the outline's frames */
    uint32_t depth;    /* 0 for the outermost frame */
    uint32_t weighted; /* its position among the outline's stacks, counting from 1; 0 if it has no weight */
};

struct outline {
    ARRAY(struct outline_node) nodes; /* depth first: each is followed by its callees */
    ARRAY(const struct pf_frame *) frames;
    const struct pf_weighted_stack *stacks;
};

/* It is made once, and is good until the next addition. */
const struct outline *totals_outline(struct pf_totals *totals);
