/*
 * The two ways in which work is spread over threads. Both do the work on the calling thread when `jobs` is 1 or no
 * thread can be started, so callers have one code path.
 */
#pragma once

#include <pthread.h>
#include <stddef.h>

/* Holds a mutex until the scope ends. */
#define HOLD_LOCK(mutex) [[gnu::cleanup(release_lock), maybe_unused]] pthread_mutex_t *held_lock = take_lock(mutex)

static inline pthread_mutex_t *take_lock(pthread_mutex_t *mutex)
{
    pthread_mutex_lock(mutex);
    return mutex;
}

static inline void release_lock(pthread_mutex_t **mutex)
{
    pthread_mutex_unlock(*mutex);
}

/* Calls `work` for each index below `count`, on up to `jobs` threads, and waits. Low indexes start first. */
void parallel_for(size_t count, unsigned jobs, void (*work)(void *context, size_t index), void *context);

/* A worker runs `work` on each submitted item, in order, on a thread of its own. */
struct worker;

/* `backlog` is the most items that may be submitted and unfinished, so a ring of backlog + 1 batches can be reused. */
struct worker *worker_start(unsigned jobs, size_t backlog, void (*work)(void *context, void *item), void *context);
void worker_submit(struct worker *worker, void *item);
/* How many items are submitted and unfinished. */
size_t worker_load(struct worker *worker);
/* Waits until everything submitted is done. */
void worker_wait(struct worker *worker);
/* Waits, then frees the worker, which may be NULL. */
void worker_finish(struct worker *worker);
