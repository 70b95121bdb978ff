#include "libparse/container/deferred.h"

#include "libparse/records/records.h"

/* A thread can sleep in the kernel for ever. Past this many records, its sample gives up its place, and comes late. */
constexpr int MOST_WAITING = 200000;

struct waiting {
    struct held_record record;
    struct waiting *next;
    struct waiting *next_of_thread;
    struct waiting_thread *thread; /* NULL once nothing more is awaited */
    struct pf_words user_frames;
    struct chunk *user_chunk; /* NULL if there are no user frames */
};

/* The samples of one stay in the kernel share a cookie. */
struct waiting_thread {
    uint64_t cookie;
    struct waiting *samples;
};

static void append(struct deferral *deferral, struct waiting *waiting)
{
    waiting->next = nullptr;
    *(deferral->first ? &deferral->last->next : &deferral->first) = waiting;
    deferral->last = waiting;
}

static void resolve(struct deferral *deferral, struct waiting_thread *thread, struct pf_words frames,
                    struct chunk *chunk)
{
    for (struct waiting *sample = thread->samples; sample; sample = sample->next_of_thread) {
        sample->thread = nullptr;
        sample->user_frames = frames;
        sample->user_chunk = chunk ? chunk_hold(chunk) : nullptr;
        deferral->unresolved_count--;
    }
    thread->samples = nullptr;
}

static void give_up(struct deferral *deferral, struct waiting_thread *thread)
{
    resolve(deferral, thread, (struct pf_words){}, nullptr);
}

static void await(struct deferral *deferral, struct waiting *sample, const struct pf_record *record)
{
    union table_value *slot = table_slot(&deferral->threads, (uint32_t)record->tid);
    if (!slot->pointer)
        slot->pointer = arena_new(&deferral->arena, struct waiting_thread);
    struct waiting_thread *thread = slot->pointer;
    uint64_t cookie = pf_word(record->sample.callchain, record->sample.callchain.count - 1);
    if (cookie != thread->cookie)
        give_up(deferral, thread);
    sample->thread = thread;
    sample->next_of_thread = thread->samples;
    *thread = (struct waiting_thread){cookie, sample};
    deferral->unresolved_count++;
}

[[gnu::noinline]] void deferral_add(struct deferral *deferral, const struct pf_record *record, struct chunk *chunk)
{
    struct waiting *waiting = deferral->unused ? deferral->unused : arena_new(&deferral->arena, struct waiting);
    deferral->unused = waiting->next;
    *waiting = (struct waiting){.record = hold_record(record, chunk)};
    append(deferral, waiting);
    deferral->count++;

    if (awaits_user_frames(record)) {
        await(deferral, waiting, record);
    } else if (record->type == PF_RECORD_CALLCHAIN_DEFERRED) {
        struct waiting_thread *thread = table_get(&deferral->threads, (uint32_t)record->tid).pointer;
        if (thread)
            resolve(deferral, thread, record->deferred.addresses,
                    thread->cookie == record->deferred.cookie ? chunk : nullptr);
    }
}

bool deferral_is_ready(struct deferral *deferral)
{
    while (deferral->first && deferral->first->thread && deferral->count > MOST_WAITING) {
        struct waiting *sample = deferral->first;
        if (deferral->unresolved_count > MOST_WAITING / 2) {
            give_up(deferral, sample->thread);
        } else {
            deferral->first = sample->next;
            append(deferral, sample);
        }
    }
    return deferral->first && !deferral->first->thread;
}

static void join(struct deferral *deferral, const struct waiting *sample, struct pf_words *chain)
{
    chain->count--; /* the cookie is no address */
    if (!sample->user_chunk)
        return;
    deferral->joined.count = 0;
    for (size_t i = 0; i + 1 < chain->count; i++)
        array_push(&deferral->joined, pf_word(*chain, i));
    array_push(&deferral->joined, (uint64_t)PERF_CONTEXT_USER);
    for (size_t i = 0; i < sample->user_frames.count; i++)
        array_push(&deferral->joined, pf_word(sample->user_frames, i));
    *chain = (struct pf_words){(const uint8_t *)deferral->joined.items, (uint32_t)deferral->joined.count, false};
}

struct chunk *deferral_take(struct deferral *deferral, struct pf_recording *recording, struct pf_record *record)
{
    struct waiting *waiting = deferral->first;
    if (waiting->thread)
        give_up(deferral, waiting->thread);
    deferral->first = waiting->next;
    deferral->count--;
    waiting->next = deferral->unused;
    deferral->unused = waiting;

    struct chunk *chunk = restore_record(&waiting->record, record);
    record_decode(recording, record);
    if (awaits_user_frames(record))
        join(deferral, waiting, &record->sample.callchain);
    chunk_drop(waiting->user_chunk);
    return chunk;
}

void deferral_free(struct deferral *deferral)
{
    table_free(&deferral->threads);
    arena_free(&deferral->arena);
    array_free(&deferral->joined);
}
