#include "support/relay.h"

#include "support/memory.h"
#include "support/worker.h"

#include <string.h>

enum {
    BACKLOG = 15,
    PLACES = BACKLOG + 1
};

struct relay {
    struct relay_job job;
    struct worker *worker;
    size_t passed;
    char *batches; /* one for each place, and a spare */
};

static void *batch_at(const struct relay *relay, size_t place)
{
    return relay->batches + place * relay->job.batch_size;
}

struct relay *relay_start(unsigned jobs, struct relay_job job)
{
    struct relay *relay = allocate(1, sizeof *relay);
    *relay = (struct relay){job, worker_start(jobs, BACKLOG, job.work, job.context), 0,
                            allocate(PLACES + 1, job.batch_size)};
    return relay;
}

size_t relay_quota(const struct relay *relay, size_t most)
{
    return relay->passed < 3 ? most >> (7 - 2 * relay->passed) : most;
}

static void swap(const struct relay *relay, void *a, void *b)
{
    void *spare = batch_at(relay, PLACES);
    memcpy(spare, a, relay->job.batch_size);
    memmove(a, b, relay->job.batch_size);
    memcpy(b, spare, relay->job.batch_size);
}

bool relay_pass(struct relay *relay, void *batch)
{
    /* Of the empty batches, the one finished last is likeliest to be in the processor's cache. */
    size_t load = worker_load(relay->worker);
    void *place = batch_at(relay, relay->passed % PLACES);
    swap(relay, place, batch_at(relay, (relay->passed - load - 1) % PLACES));
    swap(relay, place, batch);
    relay->passed++;
    worker_submit(relay->worker, place);
    return load >= BACKLOG - 1;
}

void relay_wait(struct relay *relay)
{
    worker_wait(relay->worker);
}

void relay_finish(struct relay *relay, void *own_batch)
{
    worker_finish(relay->worker);
    relay->job.free(own_batch);
    for (size_t place = 0; place < PLACES; place++)
        relay->job.free(batch_at(relay, place));
    free(relay->batches);
    free(relay);
}
