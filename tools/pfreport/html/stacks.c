/*
 * The page's stacks are a tree of sites. A site is a function with those inlined in it at some address. The address
 * itself is kept only in functions that have a listing, so that elsewhere many stacks become one.
 */
#include "extract.h"

struct node {
    uint32_t parent, site;
    uint32_t depth;
    uint32_t size;     /* of its subtree; later, the position of its next child */
    uint32_t position; /* in depth-first order */
};

struct stack_tree {
    struct extract *extract;
    struct interner sites; /* by their part of the column */
    struct buffer site_column, key;
    ARRAY(uint32_t) site_by_frame; /* counting from 1 */
    ARRAY(struct node) nodes;      /* the first is the root, and each comes after its parent */
    struct table children;
};

/* Outermost first. */
static void put_chain(struct stack_tree *tree, const struct pf_source *source)
{
    if (source->caller)
        put_chain(tree, source->caller);
    put_varint(&tree->key, 1 + function_number(tree->extract, source->function));
}

/* In the column: its offset in the function plus 1, or 0; the numbers of its functions plus 1; and 0. */
static uint32_t find_site(struct stack_tree *tree, const struct pf_frame *frame)
{
    const struct pf_function *function = pf_frame_function(frame);
    bool is_listed = table_get(&tree->extract->listed, (uintptr_t)function).number;
    tree->key.size = 0;
    put_varint(&tree->key, is_listed ? 1 + pf_frame_address(frame) - frame->is_return_address - function->address : 0);
    put_chain(tree,
              shared.profile.symbols.inlines ? pf_frame_source(frame) : &(struct pf_source){.function = function});
    put_varint(&tree->key, 0);

    struct interned *site = intern(&tree->sites, tree->key.data, tree->key.size);
    if (!site->value.number++)
        put_bytes(&tree->site_column, site->bytes, site->size);
    return site->id;
}

static uint32_t find_child(struct stack_tree *tree, uint32_t parent, const struct pf_frame *frame)
{
    uint32_t *site = array_at(&tree->site_by_frame, frame->id);
    if (!*site)
        *site = 1 + find_site(tree, frame);
    union table_value *child = table_slot(&tree->children, key_of_pair(parent, *site));
    if (!child->number) {
        child->number = tree->nodes.count;
        struct node node = {.parent = parent, .site = *site - 1, .depth = tree->nodes.items[parent].depth + 1};
        array_push(&tree->nodes, node);
    }
    return (uint32_t)child->number;
}

/* Gives the number of stacks. Those that no selected sample passes through get no node. */
static size_t add_stacks(struct stack_tree *tree)
{
    struct extract *extract = tree->extract;
    const struct pf_profile *profile = extract->reading->profile;
    size_t count = 0;
    while (pf_profile_stack(profile, count))
        count++;
    AUTO_FREE bool *is_used = allocate(count + 1, sizeof *is_used);
    array_each (sample, &extract->samples)
        is_used[sample->stack] = true;
    for (size_t id = count; id-- > 0;) {
        const struct pf_stack *caller = pf_profile_stack(profile, id)->caller;
        if (is_used[id] && caller)
            is_used[caller->id] = true;
    }

    uint32_t *nodes = extract->node_by_stack = allocate(count + 1, sizeof *nodes);
    for (size_t id = 0; id < count; id++) {
        const struct pf_stack *stack = pf_profile_stack(profile, id);
        if (is_used[id])
            nodes[id] = find_child(tree, stack->caller ? nodes[stack->caller->id] : 0, stack->frame);
    }
    return count;
}

static void number_depth_first(struct node *nodes, size_t count)
{
    for (size_t i = count - 1; i > 0; i--)
        nodes[nodes[i].parent].size += ++nodes[i].size;
    nodes[0].size = 1;
    for (size_t i = 1; i < count; i++) {
        struct node *parent = &nodes[nodes[i].parent];
        nodes[i].position = parent->size;
        parent->size += nodes[i].size;
        nodes[i].size = nodes[i].position + 1;
    }
}

/* In depth-first order a node's parent follows from how far to climb from the node before, which takes few bits. */
static void put_nodes(struct stack_tree *tree)
{
    AUTO_FREE struct {
        uint32_t site, depth;
    } *ordered = allocate(tree->nodes.count, sizeof *ordered);
    array_each (node, &tree->nodes) {
        ordered[node->position].site = node->site;
        ordered[node->position].depth = node->depth;
    }
    struct buffer climbs = {}, sites = {};
    for (size_t i = 1; i < tree->nodes.count; i++) {
        put_varint(&climbs, ordered[i - 1].depth + 1 - ordered[i].depth);
        put_varint(&sites, ordered[i].site);
    }
    move_column(&tree->extract->columns, &climbs);
    move_column(&tree->extract->columns, &sites);
}

void extract_stacks(struct extract *extract)
{
    struct stack_tree tree = {.extract = extract};
    array_push(&tree.nodes, (struct node){});
    size_t stack_count = add_stacks(&tree);
    number_depth_first(tree.nodes.items, tree.nodes.count);
    for (size_t id = 0; id < stack_count; id++)
        extract->node_by_stack[id] = tree.nodes.items[extract->node_by_stack[id]].position;
    move_column(&extract->columns, &tree.site_column);
    put_nodes(&tree);

    interner_free(&tree.sites);
    buffer_free(&tree.key);
    array_free(&tree.site_by_frame);
    array_free(&tree.nodes);
    table_free(&tree.children);
}
