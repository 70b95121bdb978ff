#include "libsym/process/space.h"

#include "support/array.h"
#include "support/bisect.h"

#include <sys/param.h>

constexpr int GUESS_GRAIN = 128 << 10;

/* Sorted and disjoint. NULL is the empty layout. */
struct layout {
    size_t users;
    ARRAY(struct pf_mapping) mappings;
    /* The last search's result for each grain of addresses, so that many libraries cost no more than few. */
    uint16_t *guesses;
    size_t guess_count; /* a power of two */
};

static struct layout *layout_share(struct layout *layout)
{
    if (layout)
        layout->users++;
    return layout;
}

static void layout_release(struct layout **layout)
{
    if (*layout && !--(*layout)->users) {
        array_free(&(*layout)->mappings);
        free((*layout)->guesses);
        free(*layout);
    }
    *layout = nullptr;
}

/* Leaves the caller with a layout that it may change. */
static struct layout *layout_own(struct layout **layout)
{
    if (*layout && (*layout)->users == 1)
        return *layout;
    struct layout *copy = allocate(1, sizeof *copy);
    copy->users = 1;
    if (*layout)
        array_each (mapping, &(*layout)->mappings)
            array_push(&copy->mappings, *mapping);
    layout_release(layout);
    return *layout = copy;
}

static size_t first_ending_after(const struct layout *layout, uint64_t address)
{
    return partition_point(layout->mappings.count, i, layout->mappings.items[i].end <= address);
}

/* The same, but mostly without a search. */
static size_t guess_first_ending_after(struct layout *layout, uint64_t address)
{
    const struct pf_mapping *all = layout->mappings.items;
    size_t count = layout->mappings.count;
    if (unlikely(layout->guess_count <= 2 * count)) {
        free(layout->guesses);
        layout->guess_count = (size_t)4 << (63 - __builtin_clzll(count | 8));
        layout->guesses = allocate(layout->guess_count, sizeof *layout->guesses);
    }
    uint16_t *guess = &layout->guesses[address / GUESS_GRAIN & (layout->guess_count - 1)];
    if (*guess < count && all[*guess].end > address &&
        (all[*guess].start <= address || !*guess || all[*guess - 1].end <= address))
        return *guess;
    size_t index = first_ending_after(layout, address);
    *guess = (uint16_t)index;
    return index;
}

/* Narrows `stretch` to the mapping, or else to the gap. */
static const struct pf_mapping *layout_find(struct layout *layout, uint64_t address, struct stretch *stretch)
{
    if (!layout || !layout->mappings.items)
        return nullptr;
    size_t index = guess_first_ending_after(layout, address);
    const struct pf_mapping *all = layout->mappings.items,
                            *next = index < layout->mappings.count ? all + index : nullptr;
    bool is_mapped = next && next->start <= address;
    stretch->start = MAX(stretch->start, is_mapped ? next->start : index ? all[index - 1].end : 0);
    stretch->end = MIN(stretch->end, is_mapped ? next->end : next ? next->start : UINT64_MAX);
    return is_mapped ? next : nullptr;
}

static void layout_insert(struct layout *layout, const struct pf_mapping *added)
{
    auto all = &layout->mappings;
    size_t first = first_ending_after(layout, added->start), last = first;
    while (last < all->count && all->items[last].start < added->end)
        last++;

    struct pf_mapping pieces[3];
    size_t count = 0;
    if (first < last && all->items[first].start < added->start) {
        pieces[count] = all->items[first];
        pieces[count++].end = added->start;
    }
    if (added->binary)
        pieces[count++] = *added;
    if (first < last && all->items[last - 1].end > added->end) {
        pieces[count] = all->items[last - 1];
        pieces[count++].start = added->end;
    }

    array_reserve(all, all->count + COUNT_OF(pieces));
    memmove(all->items + first + count, all->items + last, (all->count - last) * sizeof *pieces);
    memcpy(all->items + first, pieces, count * sizeof *pieces);
    all->count += count - (last - first);
}

static void renew_version(struct space *space)
{
    space->version = ++*space->last_version;
}

static void map_into(struct space *space, struct layout **layout, const struct pf_mapping *mapping)
{
    /* JITs announce the same memory each time they change its protection. That must not empty the caches. */
    const struct pf_mapping *old = layout_find(*layout, mapping->start, &(struct stretch){});
    bool is_known = old && old->end >= mapping->end && old->binary == mapping->binary && old->bias == mapping->bias;
    if (is_known || mapping->start >= mapping->end)
        return;
    layout_insert(layout_own(layout), mapping);
    renew_version(space);
}

struct space space_new(uint32_t *last_version, unsigned cpumode, int32_t pid)
{
    return (struct space){.version = ++*last_version, .last_version = last_version, .pid = pid, .cpumode = cpumode};
}

void space_free(struct space *space)
{
    layout_release(&space->layout);
    layout_release(&space->former);
    layout_release(&space->compiled);
}

const struct pf_mapping *space_survey(const struct space *space, uint64_t address, struct stretch *stretch)
{
    *stretch = (struct stretch){0, UINT64_MAX};
    const struct pf_mapping *mapping = layout_find(space->layout, address, stretch);
    if (mapping &&
        (!space->compiled || (mapping->binary->kind != PF_CODE_ANONYMOUS && mapping->binary->kind != PF_CODE_JIT)))
        return mapping;
    return layout_find(space->compiled, address, stretch) ?: mapping ?: layout_find(space->former, address, stretch);
}

const struct pf_mapping *space_find(const struct space *space, uint64_t address)
{
    return space_survey(space, address, &(struct stretch){});
}

void space_map(struct space *space, const struct pf_mapping *mapping)
{
    map_into(space, &space->layout, mapping);
}

void space_map_compiled(struct space *space, const struct pf_mapping *mapping)
{
    map_into(space, &space->compiled, mapping);
}

void space_inherit(struct space *space, const struct space *parent)
{
    space->layout = layout_share(parent->layout);
    space->compiled = layout_share(parent->compiled);
    renew_version(space);
}

void space_exec(struct space *space)
{
    struct layout *replaced = layout_share(space->layout);
    space_free(space);
    space->former = replaced;
    space->jitdump = nullptr;
    renew_version(space);
}

void space_forget_former(struct space *space)
{
    layout_release(&space->former);
    renew_version(space);
}
