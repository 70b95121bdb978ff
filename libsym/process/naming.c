#include "libsym/process/naming.h"

#include "support/array.h"
#include "support/bisect.h"
#include "support/worker.h"

#include <stdatomic.h>

constexpr int LOOKAHEAD = 8;

/* A return address may belong to the next function when the call was the last instruction. */
static bool address_to_look_up(const struct pf_frame *frame, uint64_t *address)
{
    return frame->offset >= frame->is_return_address &&
           binary_address_of(binary_of(frame->binary), frame->offset - frame->is_return_address, address);
}

uint64_t pf_frame_address(const struct pf_frame *frame)
{
    uint64_t address;
    return address_to_look_up(frame, &address) ? address + frame->is_return_address : frame->offset;
}

const struct pf_function *pf_frame_function(const struct pf_frame *frame)
{
    struct frame *memo = (struct frame *)frame;
    const struct pf_function *function = atomic_load_explicit(&memo->function, memory_order_acquire);
    if (likely(function))
        return function;
    uint64_t address;
    function = address_to_look_up(frame, &address) ? pf_binary_function_at(frame->binary, address)
                                                   : binary_unknown_function(binary_of(frame->binary));
    atomic_store_explicit(&memo->function, function, memory_order_release);
    return function;
}

const struct pf_source *pf_frame_source(const struct pf_frame *frame)
{
    struct frame *memo = (struct frame *)frame;
    const struct pf_source *source = atomic_load_explicit(&memo->source, memory_order_acquire);
    if (likely(source))
        return source;
    const uint64_t nowhere = UINT64_MAX;
    uint64_t address;
    source = pf_binary_source_at(frame->binary, address_to_look_up(frame, &address) ? address : nowhere);
    const struct pf_source *rival = nullptr;
    return atomic_compare_exchange_strong(&memo->source, &rival, source) ? source : rival;
}

static void look_up(const struct frame *frame, bool sources)
{
    pf_frame_function(&frame->public);
    if (sources)
        pf_frame_source(&frame->public);
}

typedef ARRAY(uint32_t) id_list;

struct round {
    const struct frames *frames;
    bool sources;
    ARRAY(id_list) groups; /* frames, a list for each binary */
};

static void name_group(void *context, size_t index)
{
    const struct round *round = context;
    const uint32_t *ids = round->groups.items[index].items;
    for (size_t i = 0, count = round->groups.items[index].count; i < count; i++) {
        if (i + LOOKAHEAD < count)
            __builtin_prefetch(frames_at(round->frames, ids[i + LOOKAHEAD]));
        look_up(frames_at(round->frames, ids[i]), round->sources);
    }
}

static int most_frames_first(const void *a, const void *b)
{
    return COMPARE(((const id_list *)b)->count, ((const id_list *)a)->count);
}

void namer_catch_up(struct namer *namer, bool sources, unsigned jobs)
{
    struct round round = {.frames = namer->frames, .sources = sources};
    for (uint32_t *id = &namer->caught_up[sources]; *id < frames_count(namer->frames); ++*id) {
        const struct frame *frame = frames_at(namer->frames, *id);
        if (!atomic_load_explicit(&frame->function, memory_order_relaxed) ||
            (sources && !atomic_load_explicit(&frame->source, memory_order_relaxed)))
            array_push(array_at(&round.groups, frame->public.binary->id), *id);
    }
    array_sort(&round.groups, most_frames_first);
    size_t count = partition_point(round.groups.count, i, round.groups.items[i].count);
    parallel_for(count, jobs, name_group, &round);
    array_each (group, &round.groups)
        array_free(group);
    array_free(&round.groups);
}

static void name_share(void *context, void *)
{
    const struct namer *namer = context;
    for (uint32_t id = namer->share_start; id < namer->handed_over && !namer->is_stopping; id++)
        look_up(frames_at(namer->frames, id), namer->sources);
}

void namer_start(struct namer *namer, bool sources, unsigned jobs)
{
    if (jobs > 1 && !namer->worker) {
        namer->sources = sources;
        namer->worker = worker_start(jobs, 1, name_share, namer);
    }
}

void namer_hand_over(struct namer *namer)
{
    if (worker_load(namer->worker))
        return;
    namer->share_start = namer->handed_over;
    namer->handed_over = frames_count(namer->frames);
    worker_submit(namer->worker, nullptr);
}

void namer_stop(struct namer *namer)
{
    namer->is_stopping = true;
    worker_finish(namer->worker);
    namer->worker = nullptr;
}
