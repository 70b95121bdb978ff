#include "libsym/packed/unpack.h"

#include "libparse/recording.h"
#include "libsym/packed/source.h"

/* Frames and stacks are made when a sample first needs them, so that those which a filter leaves out never exist. The
 * arrays are indexed by row. */
struct unpacker {
    struct arena arena;
    const Packed *packed;
    struct stacks *stacks;
    struct binary **binaries;
    const struct pf_frame **made_frames;
    const struct pf_stack **made_stacks;
    uint32_t *context_stacks;
    ARRAY(uint32_t) unmade_stacks;

    struct interner lookups;  /* a view and an address, to the frame's row */
    struct interner mappings; /* a pid and a start, to the first unused row */
    uint32_t *next_mappings;
};

static struct interned *slot_of(struct interner *interner, uint64_t first, uint64_t second)
{
    return intern(interner, (uint64_t[]){first, second}, 2 * sizeof first);
}

static uint64_t row_of(const struct interner *interner, uint64_t first, uint64_t second)
{
    const struct interned *found = interner_find(interner, (uint64_t[]){first, second}, 2 * sizeof first);
    return found ? found->value.number : 0;
}

static void restore_facts(struct pf_recording *recording, const PackedFacts *stored)
{
    struct pf_facts *facts = &recording->facts;
    facts->packed_from = stored->dialect;
    facts->original_damage = stored->original_damage;
    facts->hardware_trace = stored->hardware_trace;
    facts->samples_lost_in_recorder = stored->samples_lost_in_recorder;
    facts->callers_are_call_sites = stored->callers_are_call_sites;
    facts->counters_are_samples = stored->counters_are_samples;
    facts->stacks_may_be_merged = stored->stacks_may_be_merged;
    facts->is_off_cpu = stored->is_off_cpu;
    facts->is_from_other_system = stored->is_from_other_system;
    for (size_t i = 0; i < stored->n_added_counters; i++)
        if (stored->added_counters[i] < recording->events.count)
            recording->events.items[stored->added_counters[i]]->is_added_counter = true;
    for (size_t i = 0; i < stored->n_formatless_events; i++)
        if (stored->formatless_events[i] < recording->events.count)
            recording->events.items[stored->formatless_events[i]]->tracepoint = nullptr;
}

static void build_indexes(struct unpacker *unpacker)
{
    const Packed *packed = unpacker->packed;
    struct arena *arena = &unpacker->arena;
    unpacker->made_frames = arena_array(arena, const struct pf_frame *, packed->frames->n_binary + 1);
    unpacker->made_stacks = arena_array(arena, const struct pf_stack *, packed->stacks->n_frame + 1);

    uint32_t *stacks = unpacker->context_stacks = arena_array(arena, uint32_t, packed->contexts->n_stack_step + 1);
    for (size_t i = 0; i < packed->contexts->n_stack_step; i++)
        stacks[i + 1] = stacks[i] + (uint32_t)packed->contexts->stack_step[i];

    const PackedLookups *lookups = packed->lookups;
    for (size_t i = 0; i < lookups->n_view; i++)
        slot_of(&unpacker->lookups, lookups->view[i], lookups->address[i])->value.number = lookups->frame[i];

    const PackedMappings *mappings = packed->mappings;
    unpacker->next_mappings = arena_array(arena, uint32_t, mappings->n_pid + 1);
    for (size_t row = mappings->n_pid; row; row--) {
        struct interned *first = slot_of(&unpacker->mappings, mappings->pid[row - 1], mappings->record_start[row - 1]);
        unpacker->next_mappings[row] = (uint32_t)first->value.number;
        first->value.number = row;
    }
}

struct unpacker *unpacker_open(struct pf_recording *recording, struct binaries *binaries, struct stacks *stacks)
{
    const struct pf_feature *feature = pf_recording_feature_with_id(recording, PF_FEATURE_PACKED);
    if (!feature)
        return nullptr;
    /* The binaries point into the message, and may outlive the unpacker. */
    const char *why;
    const Packed *packed = packed_decode(feature->bytes, &recording->arena, &why);
    if (!packed) {
        pf_recording_add_problem(recording, feature->offset,
                                 "feature %d (packed) at %#llx %s; the names and stacks that it carries were not used",
                                 PF_FEATURE_PACKED, (unsigned long long)feature->offset, why);
        return nullptr;
    }
    struct unpacker *unpacker = allocate(1, sizeof *unpacker);
    *unpacker = (struct unpacker){.packed = packed, .stacks = stacks};
    unpacker->binaries = arena_array(&recording->arena, struct binary *, packed->n_binaries + 1);
    for (size_t i = 0; i < packed->n_binaries; i++)
        unpacker->binaries[i + 1] = packed_binary_add(binaries, packed->binaries[i], unpacker->binaries);
    restore_facts(recording, packed->facts);
    build_indexes(unpacker);
    return unpacker;
}

void unpacker_free(struct unpacker *unpacker)
{
    if (!unpacker)
        return;
    interner_free(&unpacker->lookups);
    interner_free(&unpacker->mappings);
    array_free(&unpacker->unmade_stacks);
    arena_free(&unpacker->arena);
    free(unpacker);
}

bool unpacker_map(struct unpacker *unpacker, const struct pf_record *record, struct pf_mapping *mapping,
                  bool *in_kernel_space)
{
    if (record->type == PERF_RECORD_KSYMBOL && record->ksymbol.is_removal)
        return false;
    struct interned *first = slot_of(&unpacker->mappings, mapped_pid(record), mapped_start(record));
    size_t row = first->value.number;
    if (!row)
        return false;
    first->value.number = unpacker->next_mappings[row];

    const PackedMappings *stored = unpacker->packed->mappings;
    size_t i = row - 1;
    uint64_t start = stored->record_start[i] + stored->start_step[i];
    *mapping = (struct pf_mapping){.start = start,
                                   .end = start + stored->size[i],
                                   .bias = stored->offset[i] - start,
                                   .binary = &unpacker->binaries[stored->binary[i]]->public};
    enum pf_code_kind kind = mapping->binary->kind;
    *in_kernel_space = kind == PF_CODE_KERNEL || kind == PF_CODE_MODULE || kind == PF_CODE_GENERATED;
    return true;
}

static const struct pf_frame *frame_in_row(struct unpacker *unpacker, size_t row)
{
    const PackedFrames *stored = unpacker->packed->frames;
    if (unlikely(!unpacker->made_frames[row])) {
        const struct pf_binary *binary = &unpacker->binaries[stored->binary[row - 1]]->public;
        unpacker->made_frames[row] = frames_intern(
            unpacker->stacks->frames, frames_key_in(unpacker->stacks->frames, binary, stored->offset[row - 1],
                                                    stored->is_return_address[row - 1]));
    }
    return unpacker->made_frames[row];
}

static const struct pf_stack *stack_in_row(struct unpacker *unpacker, uint32_t row)
{
    const PackedStacks *stored = unpacker->packed->stacks;
    while (row && !unpacker->made_stacks[row]) {
        array_push(&unpacker->unmade_stacks, row);
        row = stored->caller_distance[row - 1] ? row - stored->caller_distance[row - 1] : 0;
    }
    const struct pf_stack *stack = unpacker->made_stacks[row];
    while (unpacker->unmade_stacks.count) {
        row = unpacker->unmade_stacks.items[--unpacker->unmade_stacks.count];
        stack = stacks_push(unpacker->stacks, stack, frame_in_row(unpacker, stored->frame[row - 1]));
        unpacker->made_stacks[row] = stack;
    }
    return stack;
}

/* 0 if the sample names no row that exists. */
static size_t context_of(const struct unpacker *unpacker, const struct pf_record *record)
{
    return record->sample.stack_id <= unpacker->packed->contexts->n_stack_step ? record->sample.stack_id : 0;
}

bool unpacker_resolve(struct unpacker *unpacker, struct pf_sample *sample)
{
    const PackedContexts *stored = unpacker->packed->contexts;
    size_t row = context_of(unpacker, sample->record);
    if (!row)
        return false;
    sample->stack = stack_in_row(unpacker, unpacker->context_stacks[row]);
    sample->frame = stored->frame[row - 1] ? frame_in_row(unpacker, stored->frame[row - 1]) : sample->stack->frame;
    sample->stack_end = (uint8_t)stored->end[row - 1];
    sample->leaf_is_added = stored->leaf_is_added[row - 1];
    return true;
}

const struct pf_frame *unpacker_frame_at(struct unpacker *unpacker, const struct pf_record *record, uint64_t address)
{
    size_t context = context_of(unpacker, record);
    size_t row = context ? row_of(&unpacker->lookups, unpacker->packed->contexts->view[context - 1], address) : 0;
    return row ? frame_in_row(unpacker, row) : nullptr;
}
