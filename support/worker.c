#include "support/worker.h"

#include "support/memory.h"

#include <stdatomic.h>
#include <sys/param.h>

struct loop {
    atomic_size_t next;
    size_t count;
    void (*work)(void *context, size_t index);
    void *context;
};

static void *run_loop(void *argument)
{
    struct loop *loop = argument;
    for (size_t index; (index = atomic_fetch_add(&loop->next, 1)) < loop->count;)
        loop->work(loop->context, index);
    return nullptr;
}

void parallel_for(size_t count, unsigned jobs, void (*work)(void *context, size_t index), void *context)
{
    struct loop loop = {.count = count, .work = work, .context = context};
    size_t wanted = MIN(count, jobs), started = 0;
    AUTO_FREE pthread_t *threads = allocate(wanted, sizeof *threads);
    while (started + 1 < wanted && pthread_create(&threads[started], nullptr, run_loop, &loop) == 0)
        started++;
    run_loop(&loop);
    while (started)
        pthread_join(threads[--started], nullptr);
}

struct worker {
    void (*work)(void *context, void *item);
    void *context;
    bool has_thread, stopping;
    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t submitted, finished, backlog;
    void *items[];
};

static void *run_worker(void *argument)
{
    struct worker *worker = argument;
    HOLD_LOCK(&worker->lock);
    while (!worker->stopping) {
        if (worker->finished == worker->submitted) {
            pthread_cond_wait(&worker->changed, &worker->lock);
            continue;
        }
        void *item = worker->items[worker->finished % worker->backlog];
        pthread_mutex_unlock(&worker->lock);
        worker->work(worker->context, item);
        pthread_mutex_lock(&worker->lock);
        worker->finished++;
        pthread_cond_broadcast(&worker->changed);
    }
    return nullptr;
}

struct worker *worker_start(unsigned jobs, size_t backlog, void (*work)(void *context, void *item), void *context)
{
    struct worker *worker = allocate(1, sizeof *worker + backlog * sizeof *worker->items);
    *worker = (struct worker){.work = work,
                              .context = context,
                              .lock = PTHREAD_MUTEX_INITIALIZER,
                              .changed = PTHREAD_COND_INITIALIZER,
                              .backlog = backlog};
    worker->has_thread = jobs > 1 && pthread_create(&worker->thread, nullptr, run_worker, worker) == 0;
    return worker;
}

static void wait_for_backlog(struct worker *worker, size_t most)
{
    while (worker->submitted - worker->finished > most)
        pthread_cond_wait(&worker->changed, &worker->lock);
}

void worker_submit(struct worker *worker, void *item)
{
    if (!worker->has_thread) {
        worker->work(worker->context, item);
        return;
    }
    HOLD_LOCK(&worker->lock);
    wait_for_backlog(worker, worker->backlog - 1);
    worker->items[worker->submitted++ % worker->backlog] = item;
    pthread_cond_broadcast(&worker->changed);
}

size_t worker_load(struct worker *worker)
{
    HOLD_LOCK(&worker->lock);
    return worker->submitted - worker->finished;
}

void worker_wait(struct worker *worker)
{
    HOLD_LOCK(&worker->lock);
    wait_for_backlog(worker, 0);
}

void worker_finish(struct worker *worker)
{
    if (worker && worker->has_thread) {
        pthread_mutex_lock(&worker->lock);
        wait_for_backlog(worker, 0);
        worker->stopping = true;
        pthread_cond_broadcast(&worker->changed);
        pthread_mutex_unlock(&worker->lock);
        pthread_join(worker->thread, nullptr);
    }
    free(worker);
}
