/*
 * A relay carries batches of work to another thread, and brings them back to be filled again. The batch being filled is
 * the caller's own struct, so the threads share no cache line while they work. A zeroed batch is an empty one.
 */
#pragma once

#include <stddef.h>

struct relay_job {
    size_t batch_size;
    void (*work)(void *context, void *batch); /* leaves the batch empty */
    void (*free)(void *batch);
    void *context;
};

struct relay *relay_start(unsigned jobs, struct relay_job job);
/* How many items the next batch should have. The first are small, so that the other thread starts early. */
size_t relay_quota(const struct relay *relay, size_t most);
/* Exchanges a batch for an empty one. True if the other thread lags so far that the next pass may have to wait. */
bool relay_pass(struct relay *relay, void *batch);
/* Waits until all that was passed is done. */
void relay_wait(struct relay *relay);
/* Waits, then frees the relay and all batches. */
void relay_finish(struct relay *relay, void *own_batch);
