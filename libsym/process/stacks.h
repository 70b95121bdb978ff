/*
 * The tree of stacks. A node is found by a hash of its whole path, which takes no other node to compute. So a sample
 * costs one visit to memory, whatever its depth, and that visit can be started early. The hash has 64 bits and is
 * trusted: among a million stacks, the chance that two share one is about 1 in 30 million.
 */
#pragma once

#include "libsym/process/frames.h"
#include "support/array.h"

struct __attribute__((packed)) stack_slot {
    uint64_t key;
    uint32_t number; /* the id plus one; 0 if the slot is free */
};

/* Zeroed, but for its frames, a tree is empty. */
struct stacks {
    struct frames *frames;
    /* Open addressing. It is the largest thing in memory, so it is narrower than support/table.h. */
    struct stack_slot *slots;
    size_t capacity;
    ARRAY(uint64_t) keys; /* by id */
    ARRAY(uint64_t) path_keys;
    struct pile nodes;
};

/*
 * A path is frame ids, innermost first, and is not empty. Taking its key starts to fetch what stacks_intern() will
 * need, so do that for several paths first.
 */
uint64_t stacks_key(const struct stacks *stacks, struct pf_frame_ids path);
const struct pf_stack *stacks_intern(struct stacks *stacks, struct pf_frame_ids path, uint64_t key);
/* `caller` may be NULL. */
const struct pf_stack *stacks_push(struct stacks *stacks, const struct pf_stack *caller, const struct pf_frame *frame);

/* NULL past the last. */
const struct pf_stack *stacks_at(const struct stacks *stacks, size_t id);
/* Frees the index. Nothing can be found or added afterwards. */
void stacks_seal(struct stacks *stacks);
void stacks_free(struct stacks *stacks);
