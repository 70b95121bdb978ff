#include "libsym/process/stacks.h"
#include "support/relay.h"
#include "support/table.h"

#include <pftools/adder.h>
#include <sys/param.h>

enum {
    BATCH_SAMPLES = 4000,
    FRAMES_AHEAD = 24,
    SAMPLES_AHEAD = 8,
};

struct addition {
    struct pf_totals *totals;
    uint64_t period;
    size_t depth;
    uint64_t stack_key;
};

struct batch {
    ARRAY(struct addition) additions;
    ARRAY(uint32_t) frame_ids; /* of each addition in turn */
};

/* The spare thread's own. A function's delegate is the first of its frames. */
struct merger {
    bool inlines;
    ARRAY(uint32_t) delegates;    /* by frame: an id plus one, or 0 if it is not known yet */
    struct interner by_functions; /* the same, by a frame's chain of functions */
    ARRAY(const struct pf_function *) functions;
    struct stacks stacks;
};

struct pf_adder {
    struct merger *merger;
    struct pf_profile *profile;
    struct relay *relay;
    struct batch batch;
};

[[gnu::noinline]] static uint32_t choose_delegate(struct merger *merger, uint32_t id)
{
    const struct pf_frame *frame = &frames_at(merger->stacks.frames, id)->public;
    merger->functions.count = 0;
    array_push(&merger->functions, pf_frame_function(frame));
    for (const struct pf_source *source = merger->inlines ? pf_frame_source(frame) : nullptr; source;
         source = source->caller)
        array_push(&merger->functions, source->function);
    struct interned *chain =
        intern(&merger->by_functions, merger->functions.items, merger->functions.count * sizeof(void *));
    if (!chain->value.number)
        chain->value.number = id + 1;
    return merger->delegates.items[id] = chain->value.number;
}

static void replace_by_delegates(struct merger *merger, uint32_t *ids, size_t count)
{
    array_at(&merger->delegates, frames_count(merger->stacks.frames));
    const uint32_t *delegates = merger->delegates.items;
    for (size_t i = 0; i < count; i++) {
        if (i + FRAMES_AHEAD < count)
            __builtin_prefetch(&delegates[ids[i + FRAMES_AHEAD]]);
        ids[i] = (delegates[ids[i]] ?: choose_delegate(merger, ids[i])) - 1;
    }
}

static void add_batch(void *context, void *item)
{
    struct merger *merger = context;
    struct batch *batch = item;
    replace_by_delegates(merger, batch->frame_ids.items, batch->frame_ids.count);

    struct addition *additions = batch->additions.items;
    const uint32_t *ids = batch->frame_ids.items, *ids_ahead = ids;
    for (size_t i = 0, ahead = 0; i < batch->additions.count; ids += additions[i++].depth) {
        for (; ahead < MIN(batch->additions.count, i + SAMPLES_AHEAD); ids_ahead += additions[ahead++].depth)
            additions[ahead].stack_key =
                stacks_key(&merger->stacks, (struct pf_frame_ids){ids_ahead, additions[ahead].depth});
        const struct pf_stack *stack =
            stacks_intern(&merger->stacks, (struct pf_frame_ids){ids, additions[i].depth}, additions[i].stack_key);
        pf_totals_add(additions[i].totals, stack, additions[i].period);
    }
    batch->additions.count = batch->frame_ids.count = 0;
}

static void free_batch(void *item)
{
    struct batch *batch = item;
    array_free(&batch->additions);
    array_free(&batch->frame_ids);
}

struct pf_adder *pf_adder_new(struct pf_profile *profile, bool inlines, unsigned jobs)
{
    pf_profile_skip_stacks(profile);
    struct pf_adder *adder = allocate(1, sizeof *adder);
    adder->merger = allocate(1, sizeof *adder->merger);
    *adder->merger = (struct merger){.inlines = inlines, .stacks.frames = frames_of(profile)};
    adder->profile = profile;
    adder->relay = relay_start(jobs, (struct relay_job){sizeof(struct batch), add_batch, free_batch, adder->merger});
    return adder;
}

[[gnu::noinline]] static void submit(struct pf_adder *adder, bool is_last)
{
    /* A worker that lags is mostly loading symbols, which this thread can help with. */
    if (relay_pass(adder->relay, &adder->batch) || is_last)
        pf_profile_prefetch(adder->profile, adder->merger->inlines);
}

void pf_adder_add(struct pf_adder *adder, struct pf_totals *totals, uint64_t period)
{
    struct batch *batch = &adder->batch;
    struct pf_frame_ids ids = pf_profile_frame_ids(adder->profile);
    array_push(&batch->additions, (struct addition){totals, period, ids.count, 0});
    array_append(&batch->frame_ids, ids.items, ids.count);
    if (batch->additions.count == relay_quota(adder->relay, BATCH_SAMPLES))
        submit(adder, false);
}

void pf_adder_finish(struct pf_adder *adder)
{
    submit(adder, true);
    relay_wait(adder->relay);
}

void pf_adder_free(struct pf_adder *adder)
{
    if (!adder)
        return;
    relay_finish(adder->relay, &adder->batch);
    struct merger *merger = adder->merger;
    array_free(&merger->delegates);
    interner_free(&merger->by_functions);
    array_free(&merger->functions);
    stacks_free(&merger->stacks);
    free(merger);
    free(adder);
}
