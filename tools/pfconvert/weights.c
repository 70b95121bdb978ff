#include "tools/pfconvert/weights.h"

#include "support/table.h"
#include "tools/common/tool.h"

#include <pftools/offcpu.h>

constexpr int BATCH_SIZE = 256;

typedef ARRAY(struct table) tables_by_event;

struct summer {
    struct weights weights;
    ARRAY(tables_by_event) rows; /* by thread id. Each table leads from a stack to its row plus 1 */
    struct weighted_row batch[BATCH_SIZE];
    size_t batched;
};

static union table_value *slot_of(struct summer *summer, const struct weighted_row *row)
{
    tables_by_event *of_thread = array_at(&summer->rows, row->thread->id);
    return table_slot(array_at(of_thread, row->event), (uintptr_t)row->stack);
}

/* Both steps miss the cache. In short loops of their own, the processor waits for many misses at once. */
static void sum_batch(struct summer *summer)
{
    auto rows = &summer->weights.rows;
    size_t numbers[BATCH_SIZE];
    for (size_t i = 0; i < summer->batched; i++) {
        const struct weighted_row *more = &summer->batch[i];
        union table_value *slot = slot_of(summer, more);
        if (!slot->number) {
            array_push(rows, (struct weighted_row){more->thread, more->stack, more->event, {}});
            slot->number = rows->count;
        }
        numbers[i] = slot->number;
    }
    for (size_t i = 0; i < summer->batched; i++)
        pf_weight_add(&rows->items[numbers[i] - 1].weight, summer->batch[i].weight);
    summer->batched = 0;
}

static inline void add(struct summer *summer, struct weighted_row more)
{
    ++*array_at(&summer->weights.samples, more.event);
    summer->batch[summer->batched++] = more;
    if (summer->batched == BATCH_SIZE)
        sum_batch(summer);
}

static void add_sample(struct summer *summer, const struct pf_sample *sample)
{
    const struct pf_filter *filter = &shared.profile.filter;
    if (!sample->counter_count || pf_filter_takes_event(filter, sample->event))
        add(summer, (struct weighted_row){sample->thread, sample->stack, sample->event->index, {1, sample->period}});
    for (size_t i = 0; i < sample->counter_count; i++) {
        const struct pf_counter *counter = &sample->counters[i];
        if (counter->event != sample->event && counter->delta && pf_filter_takes_event(filter, counter->event))
            add(summer,
                (struct weighted_row){sample->thread, sample->stack, counter->event->index, {1, counter->delta}});
    }
}

static void add_wait(void *summer, const struct pf_offcpu_interval *wait)
{
    add(summer, (struct weighted_row){wait->thread, wait->stack, 0, {1, wait->duration}});
}

static void read_waits(struct conversion *conversion, struct summer *summer)
{
    PF_AUTO(pf_offcpu) *offcpu = pf_offcpu_new(conversion->profile, add_wait, summer);
    for (const struct pf_entry *entry; (entry = conversion_next(conversion));)
        pf_offcpu_add(offcpu, entry);
    pf_offcpu_finish(offcpu);
    const char *advice = pf_offcpu_advice(offcpu);
    if (advice)
        (summer->weights.samples.count ? note : die)("%s", advice);
}

struct weights weights_read(struct conversion *conversion)
{
    struct summer summer = {};
    if (conversion->weight == WEIGHT_OFFCPU)
        read_waits(conversion, &summer);
    else
        for (const struct pf_entry *entry; (entry = conversion_next(conversion));)
            if (entry->sample)
                add_sample(&summer, entry->sample);
    sum_batch(&summer);
    array_each (of_thread, &summer.rows) {
        array_each (table, of_thread)
            table_free(table);
        array_free(of_thread);
    }
    array_free(&summer.rows);
    return summer.weights;
}

void weights_free(struct weights *weights)
{
    array_free(&weights->rows);
    array_free(&weights->samples);
}
