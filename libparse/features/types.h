/* Linux's feature types, and what their readers share. */
#pragma once

#include "libparse/features/features.h"
#include "libparse/features/state.h"
#include "libparse/fields.h"

/* session.c */
extern const struct feature_type hostname_feature, os_release_feature, version_feature, arch_feature,
    cpu_description_feature, cpuid_feature, command_line_feature, event_description_feature, pmu_mappings_feature,
    groups_feature, auxtrace_feature, sample_time_feature, clock_resolution_feature, directory_feature,
    compressed_feature, clock_data_feature, packed_feature;
/* machine.c */
extern const struct feature_type cpu_count_feature, total_memory_feature, cpu_topology_feature, numa_topology_feature,
    cache_feature, memory_topology_feature, cpu_pmu_caps_feature, hybrid_topology_feature, pmu_caps_feature,
    cpu_domains_feature, elf_machine_feature, cache_line_feature;
/* bpf.c, build_ids.c */
extern const struct feature_type bpf_programs_feature, bpf_types_feature, build_id_feature;

/* The functions of a feature type share their parameters, and few need the recording. */
#define FEATURE_DESCRIBER(name) \
    static void name([[maybe_unused]] const struct pf_recording *recording, struct cursor *in, struct pf_visitor *out)

/* A length, then that many bytes of text and padding. */
static inline struct pf_bytes read_str(struct cursor *in)
{
    return cursor_text(in, cursor_u32(in));
}

static inline size_t read_count(struct cursor *in, size_t smallest_item)
{
    return cursor_count(in, cursor_u32(in), smallest_item);
}

static inline void show_strs(struct pf_visitor *out, const char *name, struct cursor *in)
{
    show_list(out, name);
    for (size_t left = read_count(in, 4); left; left--)
        show_text(out, nullptr, read_str(in));
    show_end(out);
}

/* A list of `count` objects, each read by `describe`. */
static inline void show_objects(struct pf_visitor *out, const char *name, struct cursor *in, uint64_t count,
                                void (*describe)(struct cursor *in, struct pf_visitor *out))
{
    show_list(out, name);
    for (; count && cursor_ok(in); count--) {
        show_object(out, nullptr);
        describe(in, out);
        show_end(out);
    }
    show_end(out);
}
