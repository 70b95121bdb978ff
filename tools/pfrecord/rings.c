#include "tools/pfrecord/rings.h"

#include "tools/common/tool.h"
#include "tools/pfrecord/system.h"

#include <poll.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    USUAL_SIZE = 512 << 10, /* what every user may lock by default */
    SIZE_FOR_STACK_COPIES = 4 << 20,
    SMALLEST_SIZE = 128 << 10, /* for two records of any size */
};

static const struct ring *ring_of(const struct rings *rings, int cpu)
{
    array_each (ring, &rings->list)
        if (ring->watched->cpu == cpu)
            return ring;
    return nullptr;
}

void rings_unmap(struct rings *rings)
{
    array_each (ring, &rings->list)
        munmap(ring->control, getpagesize() + rings->size);
    array_free(&rings->list);
}

static bool map_all(struct rings *rings)
{
    array_each (counter, rings->counters) {
        if (ring_of(rings, counter->cpu))
            continue;
        void *start =
            mmap(nullptr, getpagesize() + rings->size, PROT_READ | PROT_WRITE, MAP_SHARED, counter->descriptor, 0);
        if (start == MAP_FAILED)
            return false;
        array_push(&rings->list, (struct ring){start, counter});
    }
    return true;
}

void rings_map(struct rings *rings, const counter_list *counters)
{
    rings->counters = counters;
    rings->size = request.ring_size ?: request.sampling.sample_stack_user ? SIZE_FOR_STACK_COPIES : USUAL_SIZE;
    if (rings->size < 2 * request.sampling.sample_stack_user)
        die("buffers of %zu KiB are too small for these stack copies; raise -m", rings->size >> 10);
    while (!map_all(rings)) {
        if (errno != EPERM && errno != ENOMEM)
            die("cannot map the kernel's buffers: %m");
        if (request.ring_size || rings->size <= SMALLEST_SIZE)
            die("cannot lock %zu KiB of memory for each CPU: %m. Lower -m, or raise `ulimit -l` or "
                "kernel.perf_event_mlock_kb (%ld), which all your recorders share",
                rings->size >> 10, perf_setting("mlock_kb", 0));
        rings_unmap(rings);
        rings->size /= 2;
    }
    array_each (counter, counters) {
        const struct counter *owner = ring_of(rings, counter->cpu)->watched;
        if (counter != owner && ioctl(counter->descriptor, PERF_EVENT_IOC_SET_OUTPUT, owner->descriptor))
            die("%s cannot share a buffer with %s: %m", counter->event->name, owner->event->name);
    }
}

static const struct counter *next_on_same_cpu(const counter_list *counters, const struct counter *counter)
{
    for (const struct counter *next = counter + 1; next < counters->items + counters->count; next++)
        if (next->cpu == counter->cpu)
            return next;
    return nullptr;
}

/* A ring wakes all its counters, so one is enough. It hangs up when its task and that task's heirs have ended. */
bool rings_wait(struct rings *rings, int other, int milliseconds)
{
    size_t count = rings->list.count;
    struct pollfd polled[count + 1];
    for (size_t i = 0; i < count; i++) {
        const struct counter *watched = rings->list.items[i].watched;
        polled[i] = (struct pollfd){.fd = watched ? watched->descriptor : -1, .events = POLLIN};
    }
    polled[count] = (struct pollfd){.fd = other, .events = POLLIN};
    poll(polled, count + 1, milliseconds);

    bool has_targets = false;
    for (size_t i = 0; i < count; i++) {
        struct ring *ring = &rings->list.items[i];
        if (ring->watched && polled[i].revents & (POLLHUP | POLLERR))
            ring->watched = next_on_same_cpu(rings->counters, ring->watched);
        has_targets |= ring->watched != nullptr;
    }
    return has_targets;
}

/* Records are multiples of 8 bytes, so a word never wraps around the ring's end. */
static void tally(struct rings *rings, const uint8_t *data, uint64_t position, uint64_t end)
{
    bool has_identifier = rings->counters->items->event->attr.sample_type & PERF_SAMPLE_IDENTIFIER;
    size_t mask = rings->size - 1, time_offset = has_identifier ? 32 : 24, lost_offset = 16;
    while (position < end) {
        const struct perf_event_header *header = (const void *)(data + (position & mask));
        if (header->type == PERF_RECORD_SAMPLE) {
            uint64_t time = *(const uint64_t *)(data + ((position + time_offset) & mask));
            rings->first_time = rings->samples++ ? MIN(rings->first_time, time) : time;
            rings->last_time = MAX(rings->last_time, time);
        } else if (header->type == PERF_RECORD_LOST) {
            rings->lost += *(const uint64_t *)(data + ((position + lost_offset) & mask));
        }
        position += header->size;
    }
}

bool rings_drain(struct rings *rings, struct pf_writer *writer)
{
    bool had_records = false;
    array_each (ring, &rings->list) {
        uint64_t head = __atomic_load_n(&ring->control->data_head, __ATOMIC_ACQUIRE), tail = ring->control->data_tail;
        if (head == tail)
            continue;
        const uint8_t *data = (const uint8_t *)ring->control + getpagesize();
        size_t start = tail & (rings->size - 1), size = head - tail, before_wrap = MIN(size, rings->size - start);
        tally(rings, data, tail, head);
        pf_writer_add_bytes(writer, (struct pf_bytes){data + start, before_wrap});
        pf_writer_add_bytes(writer, (struct pf_bytes){data, size - before_wrap});
        __atomic_store_n(&ring->control->data_tail, head, __ATOMIC_RELEASE);
        had_records = true;
    }
    return had_records;
}
