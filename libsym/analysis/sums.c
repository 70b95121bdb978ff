/*
 * Sums are made in one scan of the outline. Entering a node opens the sums that its frame belongs to, and leaving it
 * closes them. Only the outermost opening of a sum adds the weight seen meanwhile, which is how recursion counts once.
 */
#include "libsym/analysis/totals.h"
#include "support/table.h"

/* One function of a frame's inline chain. */
struct link {
    const struct pf_function *function;
    const struct pf_source *source; /* NULL unless lines are in use */
    uint32_t function_id;
    uint32_t sum; /* counting from 1, once it is known and if it is the same for every caller; else 0 */
};

struct tally {
    struct pf_weight total, innermost;
    uint32_t openings;
    uint32_t function_id;
};

struct walk {
    enum pf_sum_key key;
    const struct outline *outline;
    ARRAY(struct link) links;    /* of each frame in turn, outermost first */
    ARRAY(uint32_t) first_links; /* by frame, with one more for the end */

    ARRAY(uint32_t) path;        /* the open sums, outermost first */
    ARRAY(uint32_t) path_starts; /* by depth */
    struct pf_weight seen;       /* of all nodes so far */

    ARRAY(struct pf_sum) sums;
    ARRAY(struct tally) tallies; /* the part of each sum that every node touches */
    struct table sum_positions;  /* counting from 1 */
    struct table ids;            /* for the parts of a key that does not fit in 64 bits */
    uint32_t id_count;
};

static bool is_by_source(enum pf_sum_key key)
{
    return key == PF_BY_FILE || key == PF_BY_LINE;
}

static void add_link(struct walk *walk, const struct pf_function *function, const struct pf_source *source)
{
    if (source && source->caller)
        add_link(walk, source->caller->function, source->caller);
    array_push(&walk->links, (struct link){function, source, function ? pf_function_id(function) : 0, 0});
}

static void link_frames(struct walk *walk, bool inlines)
{
    bool by_binary = walk->key == PF_BY_BINARY;
    bool needs_sources = is_by_source(walk->key) || (inlines && !by_binary && walk->key != PF_BY_FRAME);
    array_push(&walk->first_links, 0);
    array_each (frame, &walk->outline->frames) {
        const struct pf_source *source = needs_sources ? pf_frame_source(*frame) : nullptr;
        add_link(walk, source ? source->function : by_binary ? nullptr : pf_frame_function(*frame), source);
        array_push(&walk->first_links, (uint32_t)walk->links.count);
    }
}

static uint32_t id_of(struct walk *walk, uint64_t key)
{
    union table_value *slot = table_slot(&walk->ids, key);
    if (!slot->number)
        slot->number = ++walk->id_count;
    return (uint32_t)slot->number;
}

/* The top bit keeps such pairs apart from the pointers in the same table. */
static uint32_t id_of_file(struct walk *walk, uint32_t owner, const char *file)
{
    return id_of(walk, key_of_pair(owner | 1U << 31, id_of(walk, (uintptr_t)file)));
}

static uint32_t innermost_open(const struct walk *walk)
{
    return walk->path.count ? walk->path.items[walk->path.count - 1] : PF_NO_PARENT;
}

static uint64_t key_of(struct walk *walk, const struct pf_frame *frame, const struct link *link)
{
    switch (walk->key) {
    case PF_BY_BINARY:
        return frame->binary->id;
    case PF_BY_FUNCTION:
        return link->function_id;
    case PF_BY_FILE:
        return id_of_file(walk, frame->binary->id, link->source->file);
    case PF_BY_LINE:
        return key_of_pair(id_of_file(walk, link->function_id, link->source->file), link->source->line);
    case PF_BY_CALL:
        return key_of_pair(walk->path.count ? walk->tallies.items[innermost_open(walk)].function_id : PF_NO_PARENT,
                           link->function_id);
    case PF_BY_PATH:
        return key_of_pair(innermost_open(walk), link->function_id);
    default:
        return frame->id;
    }
}

static struct pf_sum new_sum(const struct walk *walk, const struct pf_frame *frame, const struct link *link)
{
    enum pf_sum_key key = walk->key;
    bool has_caller = (key == PF_BY_CALL || key == PF_BY_PATH) && walk->path.count;
    return (struct pf_sum){
        .binary = frame->binary,
        .function = key == PF_BY_FILE ? nullptr : link->function,
        .caller = has_caller ? walk->sums.items[innermost_open(walk)].function : nullptr,
        .frame = key == PF_BY_FRAME ? frame : nullptr,
        .file = is_by_source(key) ? link->source->file : nullptr,
        .line = key == PF_BY_LINE ? link->source->line : 0,
        .parent = key == PF_BY_PATH ? innermost_open(walk) : PF_NO_PARENT,
    };
}

/* NOLINTBEGIN(clang-analyzer-core.NullDereference): the analyzer cannot see that every frame has a link. */
static uint32_t find_sum(struct walk *walk, uint32_t frame_index, struct link *link, bool is_outermost)
{
    if (link->sum)
        return link->sum - 1;
    const struct pf_frame *frame = walk->outline->frames.items[frame_index];
    union table_value *slot = table_slot(&walk->sum_positions, key_of(walk, frame, link));
    if (!slot->number) {
        struct pf_sum sum = new_sum(walk, frame, link);
        array_push(&walk->sums, sum);
        array_push(&walk->tallies, (struct tally){.function_id = link->function_id});
        slot->number = walk->sums.count;
    }
    bool depends_on_caller = walk->key == PF_BY_PATH || (walk->key == PF_BY_CALL && is_outermost);
    link->sum = depends_on_caller ? 0 : (uint32_t)slot->number;
    return (uint32_t)slot->number - 1;
}

/* A total has what was seen before its opening taken off, and what was seen by its closing added. */
static void enter(struct walk *walk, const struct outline_node *node)
{
    uint32_t start = (uint32_t)walk->path.count, first = walk->first_links.items[node->frame];
    array_push(&walk->path_starts, start);
    for (uint32_t i = first; i < walk->first_links.items[node->frame + 1]; i++) {
        uint32_t index = find_sum(walk, node->frame, &walk->links.items[i], i == first);
        struct tally *tally = &walk->tallies.items[index];
        if (!tally->openings++)
            pf_weight_add(&tally->total, (struct pf_weight){-walk->seen.samples, -walk->seen.period});
        array_push(&walk->path, index);
    }
    if (!node->weighted)
        return;
    struct pf_weight weight = walk->outline->stacks[node->weighted - 1].weight;
    pf_weight_add(&walk->seen, weight);
    pf_weight_add(&array_at(&walk->tallies, innermost_open(walk))->innermost, weight);
    if (walk->key == PF_BY_FUNCTION)
        pf_weight_add(&array_at(&walk->sums, walk->path.items[start])->self, weight);
}

static void leave_to(struct walk *walk, uint32_t depth)
{
    if (depth >= walk->path_starts.count)
        return;
    while (walk->path.count > walk->path_starts.items[depth]) {
        struct tally *tally = &walk->tallies.items[walk->path.items[--walk->path.count]];
        if (!--tally->openings)
            pf_weight_add(&tally->total, walk->seen);
    }
    walk->path_starts.count = depth;
}

/* NOLINTEND(clang-analyzer-core.NullDereference) */

static int compare_frames(const void *first, const void *second)
{
    const struct pf_sum *a = first, *b = second;
    return COMPARE(pf_function_id(a->function), pf_function_id(b->function)) ?: COMPARE(a->frame->id, b->frame->id);
}

static struct pf_sums *finish(struct walk *walk)
{
    for (size_t i = 0; i < walk->sums.count; i++) {
        struct pf_sum *sum = &walk->sums.items[i];
        sum->total = walk->tallies.items[i].total;
        sum->innermost = walk->tallies.items[i].innermost;
        if (walk->key != PF_BY_FUNCTION)
            sum->self = sum->innermost;
    }
    if (walk->key == PF_BY_FRAME)
        array_sort(&walk->sums, compare_frames);
    array_free(&walk->links);
    array_free(&walk->first_links);
    array_free(&walk->path);
    array_free(&walk->path_starts);
    array_free(&walk->tallies);
    table_free(&walk->sum_positions);
    table_free(&walk->ids);
    struct pf_sums *sums = allocate(1, sizeof *sums);
    *sums = (struct pf_sums){walk->sums.items, walk->sums.count};
    return sums;
}

struct pf_sums *pf_totals_sum(struct pf_totals *totals, enum pf_sum_key key, bool inlines)
{
    struct walk walk = {.key = key, .outline = totals_outline(totals)};
    link_frames(&walk, inlines);
    array_each (node, &walk.outline->nodes) {
        if (walk.outline->nodes.items + walk.outline->nodes.count - node > LOOKAHEAD) {
            __builtin_prefetch(&walk.links.items[walk.first_links.items[node[LOOKAHEAD].frame]]);
            __builtin_prefetch(&walk.outline->stacks[(node[LOOKAHEAD].weighted ?: 1) - 1].weight);
        }
        leave_to(&walk, node->depth);
        enter(&walk, node);
    }
    leave_to(&walk, 0);
    return finish(&walk);
}

void pf_sums_free(struct pf_sums *sums)
{
    if (sums)
        free(sums->items);
    free(sums);
}
