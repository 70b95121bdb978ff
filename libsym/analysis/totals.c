#include "libsym/analysis/totals.h"

/* Adding a sample takes three loads in a row that each miss the cache. In a batch, those of many samples overlap. */
constexpr int BATCH_SIZE = 128;

struct pf_totals {
    ARRAY(struct pf_weighted_stack) stacks;
    ARRAY(uint32_t) position_by_stack; /* in `stacks`, counting from 1 */
    struct pf_weight weight;
    struct pf_weighted_stack batch[BATCH_SIZE];
    size_t batch_count;

    struct outline outline; /* empty if out of date */
    /* By id, while the outline is made. They are kept, zeroed, so that a small one is cheap. */
    ARRAY(uint32_t) extent_by_stack, index_by_frame;
};

struct pf_totals *pf_totals_new(void)
{
    return allocate(1, sizeof(struct pf_totals));
}

void pf_totals_free(struct pf_totals *totals)
{
    if (!totals)
        return;
    array_free(&totals->stacks);
    array_free(&totals->position_by_stack);
    array_free(&totals->outline.nodes);
    array_free(&totals->outline.frames);
    array_free(&totals->extent_by_stack);
    array_free(&totals->index_by_frame);
    free(totals);
}

static void add_batch(struct pf_totals *totals)
{
    size_t count = totals->batch_count;
    if (!count)
        return;
    uint32_t ids[BATCH_SIZE], highest = 0;
    for (size_t i = 0; i < count; i++) {
        ids[i] = totals->batch[i].stack->id;
        highest = ids[i] > highest ? ids[i] : highest;
    }
    array_at(&totals->position_by_stack, highest);
    uint32_t *positions = totals->position_by_stack.items;
    for (size_t i = 0; i < count; i++)
        __builtin_prefetch(&positions[ids[i]]);
    for (size_t i = 0; i < count; i++) {
        if (!positions[ids[i]]) {
            array_push(&totals->stacks, (struct pf_weighted_stack){.stack = totals->batch[i].stack});
            positions[ids[i]] = (uint32_t)totals->stacks.count;
        }
        __builtin_prefetch(&totals->stacks.items[positions[ids[i]] - 1].weight);
    }
    for (size_t i = 0; i < count; i++)
        pf_weight_add(&totals->stacks.items[positions[ids[i]] - 1].weight, totals->batch[i].weight);
    totals->batch_count = totals->outline.nodes.count = 0;
}

void pf_totals_add_weight(struct pf_totals *totals, const struct pf_stack *stack, struct pf_weight weight)
{
    __builtin_prefetch(stack);
    pf_weight_add(&totals->weight, weight);
    totals->batch[totals->batch_count++] = (struct pf_weighted_stack){stack, weight};
    if (totals->batch_count == BATCH_SIZE)
        add_batch(totals);
}

void pf_totals_add(struct pf_totals *totals, const struct pf_stack *stack, uint64_t period)
{
    pf_totals_add_weight(totals, stack, (struct pf_weight){1, period});
}

void pf_totals_clear(struct pf_totals *totals)
{
    array_each (item, &totals->stacks)
        totals->position_by_stack.items[item->stack->id] = 0;
    totals->stacks.count = totals->batch_count = totals->outline.nodes.count = 0;
    totals->weight = (struct pf_weight){};
}

const struct pf_weighted_stack *pf_totals_stack(const struct pf_totals *totals, size_t index)
{
    add_batch((struct pf_totals *)totals); /* which changes nothing that a caller can see */
    return index < totals->stacks.count ? &totals->stacks.items[index] : nullptr;
}

struct pf_weight pf_totals_weight(const struct pf_totals *totals)
{
    return totals->weight;
}

typedef ARRAY(const struct pf_stack *) stack_list;

static uint32_t frame_index(struct pf_totals *totals, const struct pf_frame *frame)
{
    uint32_t *index = array_at(&totals->index_by_frame, frame->id);
    if (!*index) {
        array_push(&totals->outline.frames, frame);
        *index = (uint32_t)totals->outline.frames.count;
    }
    return *index - 1;
}

/* Lists the stacks and their callers, each after its caller, and sets their extents to 1. */
static void list_nodes(struct pf_totals *totals, stack_list *nodes)
{
    AUTO_ARRAY stack_list missing = {};
    uint32_t *extents = totals->extent_by_stack.items;
    for (size_t i = 0; i < totals->stacks.count; i++) {
        if (i + 2 * LOOKAHEAD < totals->stacks.count) {
            __builtin_prefetch(totals->stacks.items[i + 2 * LOOKAHEAD].stack);
            __builtin_prefetch(totals->stacks.items[i + LOOKAHEAD].stack->caller);
        }
        const struct pf_stack *stack = totals->stacks.items[i].stack;
        for (; stack && !extents[stack->id]; stack = stack->caller) {
            extents[stack->id] = 1;
            array_push(&missing, stack);
        }
        while (missing.count)
            array_push(nodes, missing.items[--missing.count]);
    }
}

/* A node's extent is first the size of its subtree, and then where in the outline its next callee goes. */
static void place_nodes(struct pf_totals *totals, const stack_list *nodes)
{
    uint32_t *extents = totals->extent_by_stack.items, next_root = 0;
    for (size_t i = nodes->count; i--;) {
        const struct pf_stack *stack = nodes->items[i];
        if (i >= LOOKAHEAD)
            __builtin_prefetch(nodes->items[i - LOOKAHEAD]->caller);
        if (stack->caller)
            extents[stack->caller->id] += extents[stack->id];
    }
    for (size_t i = 0; i < nodes->count; i++) {
        const struct pf_stack *stack = nodes->items[i];
        if (i + LOOKAHEAD < nodes->count) {
            __builtin_prefetch(nodes->items[i + LOOKAHEAD]->caller);
            __builtin_prefetch(nodes->items[i + LOOKAHEAD]->frame);
        }
        uint32_t *next = stack->caller ? &extents[stack->caller->id] : &next_root, place = *next;
        *next += extents[stack->id];
        extents[stack->id] = place + 1;
        totals->outline.nodes.items[place] = (struct outline_node){frame_index(totals, stack->frame), stack->depth - 1,
                                                                   totals->position_by_stack.items[stack->id]};
    }
}

const struct outline *totals_outline(struct pf_totals *totals)
{
    struct outline *outline = &totals->outline;
    add_batch(totals);
    if (outline->nodes.count)
        return outline;
    outline->frames.count = 0;
    outline->stacks = totals->stacks.items;
    array_at(&totals->extent_by_stack, totals->position_by_stack.count);
    AUTO_ARRAY stack_list nodes = {};
    list_nodes(totals, &nodes);
    array_reserve(&outline->nodes, nodes.count);
    outline->nodes.count = nodes.count;
    place_nodes(totals, &nodes);

    array_each (stack, &nodes)
        totals->extent_by_stack.items[(*stack)->id] = 0;
    array_each (frame, &outline->frames)
        totals->index_by_frame.items[(*frame)->id] = 0;
    return outline;
}
