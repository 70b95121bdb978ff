/*
 * Mapped pages count as the process's memory until they are given back, which costs nothing but a fault if they are
 * touched again. So those behind the oldest waiting record go at once, and all go when too many lie ahead of it.
 * For stack copies, mapping and unmapping are half of all work, so a spare thread does both.
 */
#include "libparse/container/reader.h"

#include "support/worker.h"

#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    RELEASE_STEP = 4 * MIB,
    FULL_RELEASE_STEP = 24 * MIB,
    LARGEST_WINDOW = 56 * MIB,
    MOST_RUNS_TO_SEARCH = 4096,
    LEAD = 8 * MIB, /* how far ahead of the scanner pages are mapped */
    BACKLOG = 4,
};

struct page_range {
    const uint8_t *start, *end;
};

struct chore {
    struct page_range spent, coming;
};

struct pager {
    struct worker *worker;
    struct chore chores[BACKLOG + 1];
    size_t chore_count;
};

static void advise(struct page_range range, int advice)
{
    uintptr_t mask = (uintptr_t)getpagesize() - 1, first = (uintptr_t)range.start & ~mask,
              last = (uintptr_t)range.end & ~mask;
    if (first < last)
        madvise((void *)first, last - first, advice);
}

/* Moves a mark in the source forward to `position`, and gives what it has passed. */
static struct page_range advance(const struct source *source, size_t *mark, size_t position)
{
    size_t start = *mark;
    *mark = source->is_mapped ? MAX(start, MIN(position, source->chunk.size)) : 0;
    return (struct page_range){source->chunk.data + start, source->chunk.data + *mark};
}

void input_release_behind(struct source *source, const uint8_t *position)
{
    if (source->is_mapped)
        advise(advance(source, &source->released, position - source->chunk.data), MADV_DONTNEED);
}

static void do_chore(void *, void *item)
{
    const struct chore *chore = item;
    advise(chore->coming, MADV_POPULATE_READ);
    advise(chore->spent, MADV_DONTNEED);
}

static void turn_pages(struct reader *reader, const uint8_t *oldest)
{
    struct source *source = reader->scanner.source;
    if (reader->options.jobs < 2 || !source->is_mapped || source->chunk.size < LEAD)
        return input_release_behind(source, oldest);
    if (!reader->pager) {
        reader->pager = allocate(1, sizeof *reader->pager);
        reader->pager->worker = worker_start(reader->options.jobs, BACKLOG, do_chore, nullptr);
    }
    size_t scanned = reader->scanner.stored->next - source->chunk.data;
    advance(source, &source->populated, scanned);
    struct chore *chore = &reader->pager->chores[reader->pager->chore_count++ % (BACKLOG + 1)];
    *chore = (struct chore){advance(source, &source->released, oldest - source->chunk.data),
                            advance(source, &source->populated, scanned + LEAD)};
    worker_submit(reader->pager->worker, chore);
}

void pager_free(struct pager *pager)
{
    if (pager)
        worker_finish(pager->worker);
    free(pager);
}

/* NULL if that is not cheap to tell. */
static const uint8_t *oldest_needed_byte(const struct reader *reader)
{
    const struct queue *queue = &reader->queue;
    const struct source *source = reader->scanner.source;
    if (!source || reader->input.sources.count > 1 || reader->deferral.count || queue->heap.count > MOST_RUNS_TO_SEARCH)
        return nullptr;
    const uint8_t *oldest = reader->scanner.stored->next;
    array_each (turn, &queue->heap)
        if (turn->run->chunk == &source->chunk)
            oldest = MIN(oldest, turn->run->next);
    return oldest;
}

void release_all_pages(struct reader *reader)
{
    array_each (source, &reader->input.sources)
        if (source->is_mapped)
            advise((struct page_range){source->chunk.data, source->chunk.data + source->chunk.size}, MADV_DONTNEED);
    chunk_pool_release_pages(&reader->input.pool);
}

void release_pages(struct reader *reader)
{
    uint64_t touched = reader->bytes_delivered + reader->bytes_scanned;
    reader->next_release = touched + RELEASE_STEP;
    const uint8_t *oldest = oldest_needed_byte(reader);
    if (oldest && reader->scanner.stored->next - oldest <= LARGEST_WINDOW && !reader->input.pool.bytes_spilled) {
        turn_pages(reader, oldest);
    } else if (touched - reader->last_full_release >= FULL_RELEASE_STEP) {
        reader->last_full_release = touched;
        release_all_pages(reader);
    }
}
