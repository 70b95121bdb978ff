#include "libparse/container/queue.h"

#include <sys/param.h>

constexpr int LARGEST_RUN = GIB;

/* Ties keep the stored order. */
static inline bool is_before(const struct turn *a, const struct turn *b)
{
    return likely(a->time != b->time) ? a->time < b->time : a->run->index < b->run->index;
}

static inline void set_first_record(struct run *run, struct perf_event_header header, const struct pf_event *event)
{
    run->type = (uint8_t)header.type;
    run->misc = header.misc;
    run->first_size = header.size;
    run->event = event;
}

static void start_run(struct queue *queue, const struct pf_record *record, struct chunk *chunk)
{
    struct run *run =
        queue->unused.count ? queue->unused.items[--queue->unused.count] : arena_new(&queue->arena, struct run);
    *run = (struct run){
        .next = record->bytes.data, .chunk = chunk_hold(chunk), .index = record->index, .offset = record->offset};
    set_first_record(run, (struct perf_event_header){record->type, record->misc, record->bytes.size}, record->event);
    queue->growing = run;

    struct turn turn = {record->time, run};
    size_t place = queue->heap.count;
    array_push(&queue->heap, turn);
    for (; place && is_before(&turn, &queue->heap.items[(place - 1) / 2]); place = (place - 1) / 2)
        queue->heap.items[place] = queue->heap.items[(place - 1) / 2];
    queue->heap.items[place] = turn;
}

void queue_extend(struct queue *queue, size_t size, uint64_t last_time, uint64_t next_index)
{
    queue->growing->size += (uint32_t)size;
    queue->growing_last_time = last_time;
    queue->growing_next_index = next_index;
    queue->latest = MAX(queue->latest, last_time);
}

void queue_add(struct queue *queue, const struct pf_record *record, struct chunk *chunk)
{
    const struct run *run = queue->growing;
    bool continues = run && record->index == queue->growing_next_index && record->time >= queue->growing_last_time &&
                     chunk == run->chunk && record->bytes.data == run->next + run->size && run->size < LARGEST_RUN &&
                     (!chunk->is_derived || record->offset == run->offset);
    if (!continues)
        start_run(queue, record, chunk);
    queue_extend(queue, record->bytes.size, record->time, record->index + 1);
}

/* Puts `turn` in the place of the heap's top. */
static inline void sift_down(struct queue *queue, struct turn turn)
{
    struct turn *heap = queue->heap.items;
    size_t place = 0, count = queue->heap.count;
    for (size_t child = 1; child < count; child = 2 * place + 1) {
        child += child + 1 < count && is_before(&heap[child + 1], &heap[child]);
        if (!is_before(&heap[child], &turn))
            break;
        heap[place].time = heap[child].time;
        heap[place].run = heap[child].run;
        place = child;
    }
    heap[place].time = turn.time;
    heap[place].run = turn.run;
}

[[gnu::noinline]] static struct chunk *end_run(struct queue *queue, struct run *run)
{
    array_push(&queue->unused, run);
    if (run == queue->growing)
        queue->growing = nullptr;
    sift_down(queue, queue->heap.items[--queue->heap.count]);
    return run->chunk;
}

[[gnu::flatten]] struct chunk *queue_take(struct queue *queue, struct pf_recording *recording, struct pf_record *record,
                                          struct chunk **spent)
{
    struct run *run = queue->heap.items[0].run;
    struct chunk *chunk = run->chunk;
    size_t size = run->first_size;
    record->type = run->type;
    record->misc = run->misc;
    record->bytes = (struct pf_bytes){run->next, size};
    record->payload = (struct pf_bytes){};
    record->part = chunk->part;
    record->offset = run->offset;
    record->index = run->index++;
    record->time = queue->heap.items[0].time;
    record->event = run->event;

    run->next += size;
    run->size -= (uint32_t)size;
    run->offset += chunk->is_derived ? 0 : size;
    prefetch_records(run->next, size);
    /* A mapped file may have been rewritten since the record was checked, so its size is not taken on trust. */
    struct perf_event_header header =
        run->size >= RECORD_HEADER_SIZE ? read_header(run->next, recording->swapped) : (struct perf_event_header){};
    if (unlikely(header.size < RECORD_HEADER_SIZE || header.size > run->size)) {
        *spent = end_run(queue, run);
        return chunk;
    }
    struct identified following = record_identify(recording, header.type, (struct pf_bytes){run->next, header.size});
    set_first_record(run, header, following.event);
    sift_down(queue, (struct turn){following.time, run});
    return chunk;
}

void queue_free(struct queue *queue)
{
    array_free(&queue->heap);
    array_free(&queue->unused);
    arena_free(&queue->arena);
}
