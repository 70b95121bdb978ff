#include "libsym/packed/tables.h"

#include "libsym/java/java.h"
#include "libsym/packed/columns.h"
#include "libsym/packed/names.h"
#include "support/table.h"
#include "support/worker.h"

struct context {
    uint32_t stack, frame, end, leaf_is_added, view;
};

struct frame_entry {
    uint32_t row;
    bool is_on_stack;
};

struct stack_entry {
    uint32_t row;
    uint32_t context; /* the last one with this stack, which is nearly always the next one too */
};

struct binary_job {
    const struct pf_binary *binary;
    used_frames frames;
    struct arena arena;
    PackedBinary *packed;
};

struct pack_tables {
    struct pf_profile *profile;
    struct arena arena;
    Packed *packed;

    ARRAY(struct frame_entry) frames; /* by id */
    ARRAY(struct stack_entry) stacks; /* by id */
    ARRAY(const struct pf_stack *) unlisted_stacks;
    ARRAY(struct context) contexts;
    struct interner context_rows;

    ARRAY(uint32_t) views; /* by process */
    uint32_t view_count;
    struct interner lookups; /* a view and an address, to the frame's row */
    ARRAY(struct binary_job) binaries;
};

struct pack_tables *pack_tables_new(struct pf_profile *profile)
{
    struct pack_tables *tables = allocate(1, sizeof *tables);
    struct arena *arena = &tables->arena;
    tables->profile = profile;
    tables->packed = message_new(arena, packed);
    tables->packed->frames = message_new(arena, packed_frames);
    tables->packed->stacks = message_new(arena, packed_stacks);
    tables->packed->contexts = message_new(arena, packed_contexts);
    tables->packed->lookups = message_new(arena, packed_lookups);
    tables->packed->mappings = message_new(arena, packed_mappings);
    return tables;
}

void pack_tables_free(struct pack_tables *tables)
{
    array_each (job, &tables->binaries) {
        array_free(&job->frames);
        arena_free(&job->arena);
    }
    array_free(&tables->binaries);
    array_free(&tables->frames);
    array_free(&tables->stacks);
    array_free(&tables->unlisted_stacks);
    array_free(&tables->contexts);
    array_free(&tables->views);
    interner_free(&tables->context_rows);
    interner_free(&tables->lookups);
    arena_free(&tables->arena);
    free(tables);
}

static uint32_t frame_row(struct pack_tables *tables, const struct pf_frame *frame, bool is_on_stack)
{
    PackedFrames *frames = tables->packed->frames;
    struct frame_entry *entry = array_at(&tables->frames, frame->id);
    entry->is_on_stack |= is_on_stack;
    if (!entry->row) {
        column_push(&tables->arena, frames, binary, frame->binary->id + 1);
        column_push(&tables->arena, frames, offset, frame->offset);
        entry->row = (uint32_t)column_push(&tables->arena, frames, is_return_address, frame->is_return_address);
    }
    return entry->row;
}

static struct stack_entry *list_stack(struct pack_tables *tables, const struct pf_stack *stack)
{
    PackedStacks *stacks = tables->packed->stacks;
    struct stack_entry *entry = array_at(&tables->stacks, stack->id);
    for (; stack && !tables->stacks.items[stack->id].row; stack = stack->caller)
        array_push(&tables->unlisted_stacks, stack);
    while (tables->unlisted_stacks.count) {
        stack = tables->unlisted_stacks.items[--tables->unlisted_stacks.count];
        uint32_t row = (uint32_t)column_push(&tables->arena, stacks, frame, frame_row(tables, stack->frame, true));
        column_push(&tables->arena, stacks, caller_distance,
                    stack->caller ? row - tables->stacks.items[stack->caller->id].row : 0);
        tables->stacks.items[stack->id].row = row;
    }
    return entry;
}

/* False if the address already means another frame in this view. */
static bool add_lookup(struct pack_tables *tables, uint32_t view, uint64_t address)
{
    PackedLookups *lookups = tables->packed->lookups;
    uint32_t frame = frame_row(tables, pf_profile_frame_at(tables->profile, address), false);
    struct interned *known = intern(&tables->lookups, (uint64_t[]){view, address}, 2 * sizeof address);
    if (!known->value.number) {
        known->value.number = frame;
        column_push(&tables->arena, lookups, view, view);
        column_push(&tables->arena, lookups, address, address);
        column_push(&tables->arena, lookups, frame, frame);
    }
    return known->value.number == frame;
}

static bool add_lookups(struct pack_tables *tables, uint32_t view, const struct pf_sample_record *sample)
{
    for (size_t i = 0; i < sample->branches.count; i++) {
        struct pf_branch branch = pf_branch_at(&sample->branches, i);
        if (!add_lookup(tables, view, branch.from) || !add_lookup(tables, view, branch.to))
            return false;
    }
    return !sample->address || add_lookup(tables, view, sample->address);
}

static uint32_t view_for(struct pack_tables *tables, const struct pf_sample *sample)
{
    const struct pf_sample_record *fields = &sample->record->sample;
    if (!fields->branches.count && !fields->address)
        return 0;
    uint32_t *view = array_at(&tables->views, sample->thread->process);
    if (!*view || !add_lookups(tables, *view, fields)) {
        *view = ++tables->view_count;
        add_lookups(tables, *view, fields);
    }
    return *view;
}

/* Not memcmp(), whose wide loads would wait for the narrow stores that have just made one of them. */
static inline bool is_same_context(const struct context *a, const struct context *b)
{
    return a->stack == b->stack && a->frame == b->frame && a->end == b->end && a->leaf_is_added == b->leaf_is_added &&
           a->view == b->view;
}

uint64_t pack_tables_add_sample(struct pack_tables *tables, const struct pf_sample *sample)
{
    struct stack_entry *stack = list_stack(tables, sample->stack);
    struct context context = {.stack = stack->row, .end = sample->stack_end, .leaf_is_added = sample->leaf_is_added};
    context.frame = sample->frame == sample->stack->frame ? 0 : frame_row(tables, sample->frame, true);
    context.view = view_for(tables, sample);
    if (stack->context && is_same_context(&tables->contexts.items[stack->context - 1], &context))
        return stack->context;

    /* Most stacks have one context, so only those with more pay for hashing. */
    if (stack->context) {
        intern(&tables->context_rows, &tables->contexts.items[stack->context - 1], sizeof context)->value.number =
            stack->context;
        const struct interned *known = interner_find(&tables->context_rows, &context, sizeof context);
        if (known)
            return stack->context = (uint32_t)known->value.number;
    }
    array_push(&tables->contexts, context);
    return stack->context = (uint32_t)tables->contexts.count;
}

void pack_tables_add_mapping(struct pack_tables *tables, const struct pf_record *record,
                             const struct pf_mapping *mapping)
{
    PackedMappings *mappings = tables->packed->mappings;
    column_push(&tables->arena, mappings, pid, mapped_pid(record));
    column_push(&tables->arena, mappings, record_start, mapped_start(record));
    column_push(&tables->arena, mappings, start_step, mapping->start - mapped_start(record));
    column_push(&tables->arena, mappings, size, mapping->end - mapping->start);
    column_push(&tables->arena, mappings, offset, mapping->start + mapping->bias);
    column_push(&tables->arena, mappings, binary, mapping->binary->id + 1);
}

static void pack_contexts(struct pack_tables *tables)
{
    PackedContexts *contexts = tables->packed->contexts;
    uint32_t last_stack = 0;
    array_each (context, &tables->contexts) {
        column_push(&tables->arena, contexts, stack_step, (int32_t)(context->stack - last_stack));
        column_push(&tables->arena, contexts, frame, context->frame);
        column_push(&tables->arena, contexts, end, context->end);
        column_push(&tables->arena, contexts, leaf_is_added, context->leaf_is_added);
        column_push(&tables->arena, contexts, view, context->view);
        last_stack = context->stack;
    }
}

static PackedFacts *pack_facts(struct arena *arena, const struct pf_recording *recording)
{
    const struct pf_facts *facts = pf_recording_facts(recording);
    PackedFacts *packed = message_new(arena, packed_facts);
    packed->dialect = (char *)pf_recording_recorder(recording);
    const struct pf_problem *problem = pf_recording_problem(recording, 0);
    packed->original_damage = (char *)(problem ? problem->message : facts->original_damage);
    packed->hardware_trace = (char *)facts->hardware_trace;
    set_optional(packed, samples_lost_in_recorder, facts->samples_lost_in_recorder);
    set_optional(packed, callers_are_call_sites, facts->callers_are_call_sites);
    set_optional(packed, counters_are_samples, facts->counters_are_samples);
    set_optional(packed, stacks_may_be_merged, facts->stacks_may_be_merged);
    set_optional(packed, is_off_cpu, facts->is_off_cpu);
    set_optional(packed, is_from_other_system, facts->is_from_other_system);
    const struct pf_event *event;
    for (uint32_t i = 0; (event = pf_recording_event(recording, i)); i++) {
        if (event->is_added_counter)
            column_push(arena, packed, added_counters, i);
        if (event->attr.type == PERF_TYPE_TRACEPOINT && !event->tracepoint)
            column_push(arena, packed, formatless_events, i);
    }
    return packed;
}

static void run_binary_job(void *jobs, size_t index)
{
    struct binary_job *job = (struct binary_job *)jobs + index;
    job->packed = pack_binary(job->binary, &job->frames, &job->arena);
}

static void assign_frame(struct pack_tables *tables, struct used_frame used)
{
    array_push(&tables->binaries.items[used.frame->binary->id].frames, used);
}

/* Reports show a compiled Java method as its bytecode, which they find in tables that are not carried. */
static void assign_frames(struct pack_tables *tables)
{
    if (!tables->binaries.count)
        return;
    struct binaries *set = binary_of(tables->binaries.items[0].binary)->set;
    struct java_stacks *java = java_stacks_new(nullptr, set, pf_profile_recording(tables->profile));
    for (size_t id = 0; id < tables->frames.count; id++) {
        if (!tables->frames.items[id].row)
            continue;
        struct used_frame used = {pf_profile_frame(tables->profile, id), tables->frames.items[id].is_on_stack, nullptr};
        struct pf_frame bytecode = {};
        if (java && java_find_bytecode(java, used.frame, &bytecode)) {
            used.bytecode = arena_copy(&tables->arena, &bytecode, sizeof bytecode);
            assign_frame(tables, (struct used_frame){.frame = used.bytecode});
        }
        assign_frame(tables, used);
    }
    java_stacks_free(java);
}

static void pack_binaries(struct pack_tables *tables, unsigned jobs)
{
    const struct pf_binary *binary;
    for (size_t id = 0; (binary = pf_profile_binary(tables->profile, id)); id++)
        array_push(&tables->binaries, (struct binary_job){.binary = binary});
    assign_frames(tables);
    parallel_for(tables->binaries.count, jobs, run_binary_job, tables->binaries.items);
    array_each (job, &tables->binaries)
        column_push(&tables->arena, tables->packed, binaries, job->packed);
}

void pack_tables_encode(struct pack_tables *tables, unsigned jobs, struct buffer *out)
{
    tables->packed->facts = pack_facts(&tables->arena, pf_profile_recording(tables->profile));
    pack_contexts(tables);
    pack_binaries(tables, jobs);
    packed_encode(tables->packed, out);
}

bool pack_tables_use(const struct pack_tables *tables, const struct pf_binary *binary)
{
    return tables->binaries.items[binary->id].frames.count > 0;
}
