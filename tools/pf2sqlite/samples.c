/* A sample's row, which is kept narrow because every column costs a sixth more time, and its rows in side tables. */
#include "tools/pf2sqlite/import.h"

enum {
    MEMORY_FIELDS = PERF_SAMPLE_ADDR | PERF_SAMPLE_PHYS_ADDR | PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_DATA_SRC |
                    PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT,
    RARE_FIELDS = PERF_SAMPLE_REGS_INTR | PERF_SAMPLE_TRANSACTION | PERF_SAMPLE_AUX | PERF_SAMPLE_CODE_PAGE_SIZE,
};

/* It has no padding, so it can be hashed and compared as bytes. */
struct context_key {
    uint64_t bias, cgroup;
    uint32_t event, thread;
    int32_t cpu;
    uint16_t cpumode, stack_end;
};

struct memory_source {
    uint64_t id; /* 0 if the processor reported nothing */
};

/* Registers that come with a stack copy are there for unwinding, which has been done. */
static bool has_rare_fields(const struct pf_event *event)
{
    uint64_t fields = event->attr.sample_type;
    return fields & RARE_FIELDS || (fields & PERF_SAMPLE_RAW && !event->tracepoint) ||
           (fields & PERF_SAMPLE_REGS_USER && !(fields & PERF_SAMPLE_STACK_USER));
}

static void start_event(struct import *import, struct event_state *state, const struct pf_event *event)
{
    state->totals = pf_totals_new();
    if (event->tracepoint && event->attr.sample_type & PERF_SAMPLE_RAW)
        open_tracepoint_table(import, state, event->tracepoint);
    state->has_extras = state->table || has_rare_fields(event) ||
                        event->attr.sample_type & (MEMORY_FIELDS | PERF_SAMPLE_READ | PERF_SAMPLE_BRANCH_STACK);
}

static const char *cgroup_name(struct import *import, uint64_t id)
{
    const char *path = table_get(&import->cgroups, id).pointer;
    return path || !id ? path : arena_format(&import->arena, "%ju", (uintmax_t)id);
}

static uint64_t add_context(struct import *import, const struct pf_sample *sample, const struct context_key *key)
{
    uint64_t id = ++import->destination->last.context;
    bool in_guest = key->cpumode == PERF_RECORD_MISC_GUEST_KERNEL || key->cpumode == PERF_RECORD_MISC_GUEST_USER;
    INSERT(import->database,
           "contexts (id, recording_id, event_id, thread_id, cpu, in_kernel, in_guest, bias, stack_end, cgroup)",
           integer(id), integer(import->id), event_id(import, sample->event), thread_id(import, sample->thread),
           unless_negative(sample->cpu), integer(pf_sample_in_kernel(sample)), integer(in_guest),
           integer_if(sample->event->attr.sample_type & PERF_SAMPLE_IP, key->bias),
           text(pf_stack_end_name(sample->stack_end)), text(cgroup_name(import, key->cgroup)));
    return id;
}

static uint64_t context_id(struct import *import, const struct pf_sample *sample, uint64_t cgroup)
{
    const struct context_key key = {.bias = sample->ip - sample->frame->offset,
                                    .cgroup = cgroup,
                                    .event = sample->event->index,
                                    .thread = sample->thread->id,
                                    .cpu = sample->cpu,
                                    .cpumode = sample->cpumode,
                                    .stack_end = sample->stack_end};
    uint64_t likeness = key.bias + key.thread * 64ULL + key.cpu * 4096ULL + key.event;
    const struct interned **recent =
        &import->recent_contexts[hash_number(likeness) % COUNT_OF(import->recent_contexts)];
    if (!*recent || memcmp((*recent)->bytes, &key, sizeof key) != 0) {
        struct interned *context = intern(&import->contexts, &key, sizeof key);
        if (!context->value.number)
            context->value.number = add_context(import, sample, &key);
        *recent = context;
    }
    return (*recent)->value.number;
}

static void add_branches(struct import *import, uint64_t sample_id, const struct pf_branches *branches)
{
    for (uint32_t i = 0; i < branches->count; i++) {
        struct pf_branch branch = pf_branch_at(branches, i);
        const struct pf_frame *from = pf_profile_frame_at(import->profile, branch.from);
        const struct pf_frame *to = pf_profile_frame_at(import->profile, branch.to);
        bool is_judged = branch.mispredicted || branch.predicted;
        INSERT(import->database,
               "branches (sample_id, position, from_address, to_address, from_frame_id, to_frame_id, mispredicted,"
               "in_transaction, aborted, cycles, type, new_type, speculation, privilege, counters)",
               integer(sample_id), integer(i), integer(branch.from), integer(branch.to), frame_id(import, from),
               frame_id(import, to), integer_if(is_judged, branch.mispredicted), integer(branch.in_transaction),
               integer(branch.aborted), unless_zero(branch.cycles), unless_zero(branch.type),
               integer_if(branch.type == PERF_BR_EXTEND_ABI, branch.new_type), unless_zero(branch.speculation),
               unless_zero(branch.privilege),
               i < branches->counters.count ? integer(pf_word(branches->counters, i)) : NULL_CELL);
    }
}

static struct cell unless_empty(const char *word)
{
    return text(*word ? word : nullptr);
}

static uint64_t add_memory_source(struct import *import, uint64_t data_src)
{
    struct pf_data_source words;
    pf_data_source_spell(data_src, &words);
    if (!*words.operation && !*words.level && !*words.snoop && !*words.tlb && !*words.lock && !*words.blocked)
        return 0;
    uint64_t id = ++import->destination->last.memory_source;
    INSERT(import->database, "memory_sources (id, data_src, operation, level, snoop, tlb, locked, blocked)",
           integer(id), integer(data_src), unless_empty(words.operation), unless_empty(words.level),
           unless_empty(words.snoop), unless_empty(words.tlb), unless_empty(words.lock), unless_empty(words.blocked));
    return id;
}

static uint64_t memory_source_id(struct import *import, uint64_t data_src)
{
    union table_value *slot = table_slot(&import->memory_sources, data_src);
    if (!slot->pointer)
        slot->pointer = arena_copy(&import->arena, &(struct memory_source){add_memory_source(import, data_src)},
                                   sizeof(struct memory_source));
    return ((const struct memory_source *)slot->pointer)->id;
}

static void add_memory_access(struct import *import, uint64_t sample_id, const struct pf_sample_record *sample)
{
    /* perf asks for these fields with every DWARF call graph, and they then say nothing. */
    uint64_t source = memory_source_id(import, sample->data_src);
    if (!source && !sample->address && !sample->physical_address && !sample->data_page_size && !sample->weight &&
        !sample->weight2 && !sample->weight3)
        return;
    const struct pf_frame *place = sample->address ? pf_profile_frame_at(import->profile, sample->address) : nullptr;
    INSERT(import->database,
           "memory_accesses (sample_id, address, frame_id, physical_address, page_size, weight, weight2, weight3,"
           "source_id)",
           integer(sample_id), unless_zero(sample->address), frame_id(import, place),
           unless_zero(sample->physical_address), unless_zero(sample->data_page_size), unless_zero(sample->weight),
           unless_zero(sample->weight2), unless_zero(sample->weight3), unless_zero(source));
}

static void add_extras(struct import *import, const struct event_state *event, uint64_t id,
                       const struct pf_sample *sample)
{
    for (uint32_t i = 0; i < sample->counter_count; i++)
        INSERT(import->database, "counters (sample_id, event_id, delta)", integer(id),
               event_id(import, sample->counters[i].event), integer(sample->counters[i].delta));
    add_branches(import, id, &sample->record->sample.branches);
    if (sample->event->attr.sample_type & MEMORY_FIELDS)
        add_memory_access(import, id, &sample->record->sample);
    if (event->table)
        add_tracepoint_row(import, event->table, id, sample->record);
    if (has_rare_fields(sample->event))
        INSERT(import->database, "sample_fields (sample_id, fields)", integer(id),
               record_fields(import, sample->record));
}

/* Samples wait a little, so that their frames and stacks have reached the processor's cache when they are needed. */
void flush_samples(struct import *import)
{
    for (size_t i = 0; i < import->pending_count; i++) {
        const struct pf_sample *sample = &import->pending[i].sample;
        pf_totals_add(import->events.items[sample->event->index].totals, sample->stack, sample->period);
        /* SQLite numbers the rows as add_sample() does, and faster than it checks a given id. */
        INSERT(import->database, "samples (time, period, stack_id, context_id)",
               integer_if(sample->event->attr.sample_type & PERF_SAMPLE_TIME, sample->time), integer(sample->period),
               stack_id(import, sample->stack), integer(context_id(import, sample, import->pending[i].cgroup)));
    }
    import->pending_count = 0;
}

void add_sample(struct import *import, const struct pf_sample *sample)
{
    struct event_state *event = array_at(&import->events, sample->event->index);
    if (unlikely(!event->totals))
        start_event(import, event, sample->event);
    uint64_t id = ++import->destination->last.sample;
    __builtin_prefetch(&sample->stack->id);
    __builtin_prefetch(&sample->frame->offset);
    import->pending[import->pending_count++] = (struct pending_sample){*sample, sample->record->sample.cgroup};
    if (import->pending_count == COUNT_OF(import->pending))
        flush_samples(import);
    if (unlikely(event->has_extras))
        add_extras(import, event, id, sample);
}
