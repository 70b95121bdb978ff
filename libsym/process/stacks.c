#include "libsym/process/stacks.h"

#include <sys/param.h>

constexpr int LOOKAHEAD = 8;

static struct pf_stack *node_at(const struct stacks *stacks, uint32_t id)
{
    return pile_at(&stacks->nodes, id, sizeof(struct pf_stack));
}

/* `caller_key` is 0 for the outermost frame. For a given frame this loses no bits, however deep the recursion. */
static inline uint64_t callee_key(uint64_t caller_key, uint32_t frame_id)
{
    uint64_t key = (caller_key + frame_id + 1) * 0xbf58476d1ce4e5b9;
    return key ^ key >> 32;
}

static inline struct stack_slot *home_of(const struct stacks *stacks, uint64_t key)
{
    return &stacks->slots[(key >> 32) * stacks->capacity >> 32];
}

static inline struct stack_slot *probe(const struct stacks *stacks, uint64_t key)
{
    struct stack_slot *slot = home_of(stacks, key);
    while (slot->key != key && slot->number)
        slot = slot + 1 == stacks->slots + stacks->capacity ? stacks->slots : slot + 1;
    return slot;
}

/* The keys are kept apart, so the old index can go before the new one comes. */
[[gnu::noinline]] static void rebuild_index(struct stacks *stacks)
{
    uint32_t count = pile_count(&stacks->nodes);
    free(stacks->slots);
    stacks->capacity = MIN((size_t)count * 5 / 2 + 1024, UINT32_MAX);
    stacks->slots = allocate_resident(stacks->capacity, sizeof *stacks->slots);
    for (uint32_t id = 0; id < count; id++) {
        if (id + 2 * LOOKAHEAD < count)
            __builtin_prefetch(home_of(stacks, stacks->keys.items[id + 2 * LOOKAHEAD]));
        uint64_t key = stacks->keys.items[id];
        *probe(stacks, key) = (struct stack_slot){key, id + 1};
    }
}

static inline const struct pf_stack *find(struct stacks *stacks, uint64_t key)
{
    if (unlikely(!stacks->capacity))
        rebuild_index(stacks);
    uint32_t number = probe(stacks, key)->number;
    return number ? node_at(stacks, number - 1) : nullptr;
}

static const struct pf_stack *add(struct stacks *stacks, const struct pf_stack *caller, uint32_t frame_id, uint64_t key,
                                  size_t depth)
{
    uint32_t id = pile_count(&stacks->nodes);
    if (id >= stacks->capacity / 4 * 3)
        rebuild_index(stacks);
    struct pf_stack *node = pile_add(&stacks->nodes, sizeof *node);
    *node = (struct pf_stack){caller, &frames_at(stacks->frames, frame_id)->public, id, depth};
    array_push(&stacks->keys, key);
    *probe(stacks, key) = (struct stack_slot){key, id + 1};
    return node;
}

[[gnu::noinline]] static const struct pf_stack *add_path(struct stacks *stacks, struct pf_frame_ids path)
{
    array_reserve(&stacks->path_keys, path.count + 1);
    uint64_t *keys = stacks->path_keys.items;
    keys[path.count] = 0;
    for (size_t i = path.count; i--;)
        keys[i] = callee_key(keys[i + 1], path.items[i]);

    const struct pf_stack *stack = nullptr;
    size_t known = 1;
    for (size_t ahead = 1; known < path.count; known++) {
        for (; ahead < path.count && ahead < known + LOOKAHEAD; ahead++)
            __builtin_prefetch(home_of(stacks, keys[ahead]));
        if ((stack = find(stacks, keys[known])))
            break;
    }
    while (known--)
        stack = add(stacks, stack, path.items[known], keys[known], path.count - known);
    return stack;
}

uint64_t stacks_key(const struct stacks *stacks, struct pf_frame_ids path)
{
    uint64_t key = 0;
    for (size_t i = path.count; i--;)
        key = callee_key(key, path.items[i]);
    if (stacks->capacity)
        __builtin_prefetch(home_of(stacks, key));
    return key;
}

const struct pf_stack *stacks_intern(struct stacks *stacks, struct pf_frame_ids path, uint64_t key)
{
    return find(stacks, key) ?: add_path(stacks, path);
}

const struct pf_stack *stacks_push(struct stacks *stacks, const struct pf_stack *caller, const struct pf_frame *frame)
{
    uint64_t key = callee_key(caller ? stacks->keys.items[caller->id] : 0, frame->id);
    return find(stacks, key) ?: add(stacks, caller, frame->id, key, caller ? caller->depth + 1 : 1);
}

const struct pf_stack *stacks_at(const struct stacks *stacks, size_t id)
{
    return id < pile_count(&stacks->nodes) ? node_at(stacks, id) : nullptr;
}

void stacks_seal(struct stacks *stacks)
{
    free(stacks->slots);
    stacks->slots = nullptr;
    array_free(&stacks->keys);
    array_free(&stacks->path_keys);
}

void stacks_free(struct stacks *stacks)
{
    stacks_seal(stacks);
    pile_free(&stacks->nodes);
}

const char *pf_stack_end_name(enum pf_stack_end end)
{
    static const char *const names[PF_STACK_END_COUNT] = {
        [PF_STACK_NOT_RECORDED] = "not recorded",
        [PF_STACK_AS_RECORDED] = "as recorded",
        [PF_STACK_DEPTH_LIMIT] = "depth limit",
        [PF_STACK_COMPLETE] = "complete",
        [PF_STACK_COPY_EXHAUSTED] = "stack copy exhausted",
        [PF_STACK_SWITCHED] = "on another stack",
        [PF_STACK_BINARY_MISSING] = "binary missing",
        [PF_STACK_NO_RULE] = "no rule",
    };
    return names[end];
}
