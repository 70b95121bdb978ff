#include "libsym/jit/ranges.h"

#include "support/bisect.h"

/* Bounds the work at one address, which a runtime may reuse without end. */
constexpr int MOST_RIVALS = 32;

struct sweep {
    const struct code_range *open[MOST_RIVALS]; /* the ranges that hold the current address */
    size_t open_count;
    struct pf_bytes rivals[MOST_RIVALS]; /* the other names of the last range in `result` */
    size_t rival_count;
    struct code_ranges result;
    struct arena *arena;
};

static int compare_ranges(const void *left, const void *right)
{
    const struct code_range *a = left, *b = right;
    return COMPARE(a->start, b->start) ?: COMPARE(a->position, b->position);
}

static bool same_name(struct pf_bytes a, struct pf_bytes b)
{
    return a.size == b.size && memcmp(a.data, b.data, a.size) == 0;
}

/* Keeps `open` in file order, dropping the oldest when it is full. */
static void open_range(struct sweep *sweep, const struct code_range *range)
{
    if (sweep->open_count == MOST_RIVALS)
        memmove(sweep->open, sweep->open + 1, --sweep->open_count * sizeof *sweep->open);
    size_t place = sweep->open_count++;
    for (; place && sweep->open[place - 1]->position > range->position; place--)
        sweep->open[place] = sweep->open[place - 1];
    sweep->open[place] = range;
}

static void close_ranges(struct sweep *sweep, uint64_t address)
{
    size_t kept = 0;
    for (size_t i = 0; i < sweep->open_count; i++)
        if (sweep->open[i]->end > address)
            sweep->open[kept++] = sweep->open[i];
    sweep->open_count = kept;
}

static void note_rival(struct sweep *sweep, struct pf_bytes name)
{
    for (size_t i = 0; i < sweep->rival_count; i++)
        if (same_name(sweep->rivals[i], name))
            return;
    if (sweep->rival_count < MOST_RIVALS)
        sweep->rivals[sweep->rival_count++] = name;
}

static void store_rivals(struct sweep *sweep)
{
    if (!sweep->rival_count)
        return;
    const char **aliases = arena_array(sweep->arena, const char *, sweep->rival_count + 1);
    for (size_t i = 0; i < sweep->rival_count; i++)
        aliases[i] = arena_copy(sweep->arena, sweep->rivals[i].data, sweep->rivals[i].size);
    sweep->result.items[sweep->result.count - 1].aliases = aliases;
    sweep->rival_count = 0;
}

static void emit(struct sweep *sweep, uint64_t start, uint64_t end)
{
    const struct code_range *newest = sweep->open[sweep->open_count - 1];
    struct code_range *last = sweep->result.count ? &sweep->result.items[sweep->result.count - 1] : nullptr;
    if (last && last->position == newest->position && last->end == start) {
        last->end = end;
    } else {
        store_rivals(sweep);
        array_push(&sweep->result, (struct code_range){start, end, newest->name, newest->position, nullptr});
    }
    for (size_t i = 0; i + 1 < sweep->open_count; i++)
        if (!same_name(sweep->open[i]->name, newest->name))
            note_rival(sweep, sweep->open[i]->name);
}

void code_ranges_flatten(struct code_ranges *ranges, struct arena *arena)
{
    array_sort(ranges, compare_ranges);
    struct sweep sweep = {.arena = arena};
    uint64_t address = 0;
    for (size_t next = 0; next < ranges->count || sweep.open_count;) {
        if (!sweep.open_count)
            address = ranges->items[next].start;
        while (next < ranges->count && ranges->items[next].start == address)
            open_range(&sweep, &ranges->items[next++]);
        uint64_t end = next < ranges->count ? ranges->items[next].start : UINT64_MAX;
        for (size_t i = 0; i < sweep.open_count; i++)
            if (sweep.open[i]->end < end)
                end = sweep.open[i]->end;
        if (sweep.open_count)
            emit(&sweep, address, end);
        close_ranges(&sweep, address = end);
    }
    store_rivals(&sweep);
    array_free(ranges);
    *ranges = sweep.result;
}

const struct code_range *code_ranges_find(const struct code_ranges *ranges, uint64_t address)
{
    size_t above = partition_point(ranges->count, i, ranges->items[i].start <= address);
    return above && address < ranges->items[above - 1].end ? &ranges->items[above - 1] : nullptr;
}
