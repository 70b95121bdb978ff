#include "libparse/features/features.h"

#include "libparse/dialects/dialect.h"
#include "libparse/features/types.h"

#include <inttypes.h>

static const struct feature_type tracing_data_feature = {"tracing_data", tracing_data_describe, tracing_data_learn};
static const struct feature_type branch_stack_feature = {.name = "branch_stack"};
static const struct feature_type stat_feature = {.name = "stat"};

static const struct feature_type *const types[] = {
    [1] = &tracing_data_feature,
    [2] = &build_id_feature,
    [3] = &hostname_feature,
    [4] = &os_release_feature,
    [5] = &version_feature,
    [6] = &arch_feature,
    [7] = &cpu_count_feature,
    [8] = &cpu_description_feature,
    [9] = &cpuid_feature,
    [10] = &total_memory_feature,
    [11] = &command_line_feature,
    [12] = &event_description_feature,
    [13] = &cpu_topology_feature,
    [14] = &numa_topology_feature,
    [15] = &branch_stack_feature,
    [16] = &pmu_mappings_feature,
    [17] = &groups_feature,
    [18] = &auxtrace_feature,
    [19] = &stat_feature,
    [20] = &cache_feature,
    [21] = &sample_time_feature,
    [22] = &memory_topology_feature,
    [23] = &clock_resolution_feature,
    [24] = &directory_feature,
    [25] = &bpf_programs_feature,
    [26] = &bpf_types_feature,
    [27] = &compressed_feature,
    [28] = &cpu_pmu_caps_feature,
    [29] = &clock_data_feature,
    [30] = &hybrid_topology_feature,
    [31] = &pmu_caps_feature,
    [32] = &cpu_domains_feature,
    [33] = &elf_machine_feature,
    [34] = &cache_line_feature,
};

const struct feature_type *linux_feature_type(uint32_t id)
{
    return id == PF_FEATURE_PACKED ? &packed_feature : id < COUNT_OF(types) ? types[id] : nullptr;
}

static const struct feature_type *type_of(const struct pf_recording *recording, const struct pf_feature *feature)
{
    const struct dialect *dialect = recording->dialect;
    const struct feature_type *own = dialect->feature_type ? dialect->feature_type(recording, feature) : nullptr;
    return own ?: linux_feature_type(feature->id);
}

struct pf_feature *features_add(struct pf_recording *recording, uint32_t id, uint64_t offset, struct pf_bytes bytes)
{
    struct pf_feature *feature = arena_new(&recording->arena, struct pf_feature);
    *feature = (struct pf_feature){.id = id, .name = "unknown", .offset = offset, .bytes = bytes};
    array_push(&recording->features, feature);
    /* Samples have their stack ids even if the table is damaged. */
    feature_state(recording)->is_packed |= id == PF_FEATURE_PACKED;
    return feature;
}

void features_load(struct pf_recording *recording, struct pf_feature *feature)
{
    const struct feature_type *type = type_of(recording, feature);
    if (!type)
        return;
    feature->name = type->name;
    if (feature->is_damaged)
        return;

    struct cursor in = recording_cursor(recording, feature->bytes), trial = in;
    if (type->describe)
        type->describe(recording, &trial, nullptr);
    if (cursor_ok(&trial)) {
        if (type->learn)
            type->learn(recording, &in);
    } else if (feature->bytes.size) { /* perf sets the bit even when it has nothing to write */
        feature->is_damaged = true;
        pf_recording_add_problem(recording, feature->offset,
                                 "feature %" PRIu32 " (%s) at 0x%" PRIx64
                                 " does not fit its %zu bytes, and was ignored",
                                 feature->id, feature->name, feature->offset, feature->bytes.size);
    }
}

void features_receive(struct pf_recording *recording, uint32_t id, uint64_t offset, struct pf_bytes bytes)
{
    struct feature_state *state = feature_state(recording);
    if (state->has_pending && id > state->pending_id)
        features_load(recording, features_add(recording, state->pending_id, state->pending_offset, pf_bytes_of("")));

    const struct feature_type *type = linux_feature_type(id);
    state->has_pending = !bytes.size && (!type || type->describe);
    state->pending_id = id;
    state->pending_offset = offset;
    if (state->has_pending)
        return;
    bytes.data = arena_copy(&recording->arena, bytes.data, bytes.size);
    features_load(recording, features_add(recording, id, offset, bytes));
}

void pf_feature_describe(const struct pf_recording *recording, const struct pf_feature *feature, struct pf_visitor *out)
{
    const struct feature_type *type = type_of(recording, feature);
    struct cursor in = recording_cursor(recording, feature->bytes);
    if (!feature->bytes.size)
        return;
    if (!type || feature->is_damaged) {
        show_bulk(out, "unknown_bytes", feature->bytes);
        return;
    }
    if (type->describe)
        type->describe(recording, &in, out);
    /* A pipe pads a feature with whatever its buffer held. */
    if (type == linux_feature_type(feature->id) && cursor_left(&in) >= 8)
        show_surplus(out, cursor_rest(&in));
}

void features_free(struct pf_recording *recording)
{
    if (recording->loaded)
        array_free(&recording->loaded->build_ids);
}
