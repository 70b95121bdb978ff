/* The features that describe the machine: its processors, memory and counters. */
#include "libparse/features/types.h"
#include "support/buffer.h"

FEATURE_DESCRIBER(describe_cpu_count)
{
    show_unsigned(out, "available", cursor_u32(in));
    show_unsigned(out, "online", cursor_u32(in));
}

static void learn_cpu_count(struct pf_recording *recording, struct cursor *in)
{
    recording->facts.cpu_count = cursor_u32(in);
}

FEATURE_DESCRIBER(describe_total_memory)
{
    show_unsigned(out, "kib", cursor_u64(in));
}

/* Later releases appended a table of cores, then one of dies. Fewer than 8 bytes are a pipe's padding. */
FEATURE_DESCRIBER(describe_cpu_topology)
{
    show_strs(out, "package_siblings", in);
    show_strs(out, "thread_siblings", in);
    uint64_t count = recording->facts.cpu_count;
    if (cursor_left(in) < 8 || !count)
        return;
    struct cursor cores = cursor_part(in, count * 8);
    struct cursor dies = cursor_part(in, 0);
    if (cursor_left(in) >= 8) {
        show_strs(out, "die_siblings", in);
        dies = cursor_part(in, count * 4);
    }
    show_list(out, "cpus");
    for (uint64_t cpu = 0; cursor_left(&cores); cpu++) {
        show_object(out, nullptr);
        show_unsigned(out, "cpu", cpu);
        show_signed(out, "core", cursor_i32(&cores));
        show_signed(out, "socket", cursor_i32(&cores));
        if (cursor_left(&dies))
            show_signed(out, "die", cursor_i32(&dies));
        show_end(out);
    }
    show_end(out);
}

static void describe_numa_node(struct cursor *in, struct pf_visitor *out)
{
    show_unsigned(out, "node", cursor_u32(in));
    show_unsigned(out, "total_kib", cursor_u64(in));
    show_unsigned(out, "free_kib", cursor_u64(in));
    show_text(out, "cpus", read_str(in));
}

FEATURE_DESCRIBER(describe_numa_topology)
{
    show_objects(out, "nodes", in, cursor_u32(in), describe_numa_node);
}

static void describe_cache(struct cursor *in, struct pf_visitor *out)
{
    show_unsigned(out, "level", cursor_u32(in));
    show_unsigned(out, "line_size", cursor_u32(in));
    show_unsigned(out, "sets", cursor_u32(in));
    show_unsigned(out, "ways", cursor_u32(in));
    show_text(out, "type", read_str(in));
    show_text(out, "size", read_str(in));
    show_text(out, "cpus", read_str(in));
}

FEATURE_DESCRIBER(describe_caches)
{
    if (show_unsigned(out, "version", cursor_u32(in)) == 1)
        show_objects(out, "caches", in, cursor_u32(in), describe_cache);
}

/* As sysfs lists CPUs: 0-3,8. */
static void show_ranges(struct pf_visitor *out, const char *name, struct pf_words bitmap)
{
    AUTO_BUFFER struct buffer text = {};
    uint64_t bits = 64 * (uint64_t)bitmap.count;
    for (uint64_t first = 0, end; first < bits; first = end + 1) {
        for (end = first; end < bits && pf_word(bitmap, end / 64) >> end % 64 & 1;)
            end++;
        if (end == first)
            continue;
        if (text.size)
            put_char(&text, ',');
        put_unsigned(&text, first);
        if (end - 1 > first) {
            put_char(&text, '-');
            put_unsigned(&text, end - 1);
        }
    }
    show_string(out, name, buffer_string(&text));
}

static void describe_memory_node(struct cursor *in, struct pf_visitor *out)
{
    show_unsigned(out, "node", cursor_u64(in));
    show_unsigned(out, "size", cursor_u64(in));
    uint64_t bits = cursor_u64(in);
    struct pf_words blocks = cursor_words(in, bits / 64 + (bits % 64 != 0));
    if (out)
        show_ranges(out, "blocks", blocks);
}

FEATURE_DESCRIBER(describe_memory_topology)
{
    if (show_unsigned(out, "version", cursor_u64(in)) != 1)
        return;
    show_unsigned(out, "block_size", cursor_u64(in));
    show_objects(out, "nodes", in, cursor_u64(in), describe_memory_node);
}

static void describe_capability(struct cursor *in, struct pf_visitor *out)
{
    show_text(out, "name", read_str(in));
    show_text(out, "value", read_str(in));
}

FEATURE_DESCRIBER(describe_cpu_capabilities)
{
    show_objects(out, "capabilities", in, cursor_u32(in), describe_capability);
}

static bool is_text(struct pf_bytes bytes, const char *text)
{
    return bytes.size == strlen(text) && memcmp(bytes.data, text, bytes.size) == 0;
}

static void learn_capabilities(struct pf_recording *recording, struct cursor *in)
{
    struct feature_state *state = feature_state(recording);
    for (uint32_t left = cursor_u32(in); left; left--) {
        struct pf_bytes name = read_str(in);
        struct pf_bytes value = read_str(in);
        uint64_t *number = is_text(name, "branch_counter_nr")      ? &state->branch_counter_count
                           : is_text(name, "branch_counter_width") ? &state->branch_counter_width
                                                                   : nullptr;
        if (number)
            *number = strtoull(arena_copy(&recording->arena, value.data, value.size), nullptr, 10);
    }
}

static void describe_pmu(struct cursor *in, struct pf_visitor *out)
{
    describe_cpu_capabilities(nullptr, in, out);
    show_text(out, "pmu", read_str(in));
}

FEATURE_DESCRIBER(describe_pmu_capabilities)
{
    show_objects(out, "pmus", in, cursor_u32(in), describe_pmu);
}

static void learn_pmu_capabilities(struct pf_recording *recording, struct cursor *in)
{
    for (uint32_t left = cursor_u32(in); left; left--) {
        learn_capabilities(recording, in);
        read_str(in);
    }
}

static void describe_hybrid_pmu(struct cursor *in, struct pf_visitor *out)
{
    show_text(out, "pmu", read_str(in));
    show_text(out, "cpus", read_str(in));
}

FEATURE_DESCRIBER(describe_hybrid_topology)
{
    show_objects(out, "pmus", in, cursor_u32(in), describe_hybrid_pmu);
}

static void describe_domain_cpus(struct cursor *in, struct pf_visitor *out)
{
    show_text(out, "mask", read_str(in));
    show_text(out, "cpus", read_str(in));
}

static void describe_unnamed_domain(struct cursor *in, struct pf_visitor *out)
{
    show_unsigned(out, "domain", cursor_u32(in));
    describe_domain_cpus(in, out);
}

static void describe_named_domain(struct cursor *in, struct pf_visitor *out)
{
    show_unsigned(out, "domain", cursor_u32(in));
    show_text(out, "name", read_str(in));
    describe_domain_cpus(in, out);
}

FEATURE_DESCRIBER(describe_cpu_domains)
{
    uint64_t version = show_unsigned(out, "schedstat_version", cursor_u32(in));
    show_unsigned(out, "max_domains", cursor_u32(in));
    show_list(out, "cpus");
    while (cursor_left(in) >= 8) {
        show_object(out, nullptr);
        show_unsigned(out, "cpu", cursor_u32(in));
        show_objects(out, "domains", in, cursor_u32(in),
                     version >= 17 ? describe_named_domain : describe_unnamed_domain);
        show_end(out);
    }
    show_end(out);
}

FEATURE_DESCRIBER(describe_elf_machine)
{
    show_unsigned(out, "e_machine", cursor_u32(in));
    show_hex(out, "e_flags", cursor_u32(in));
}

FEATURE_DESCRIBER(describe_cache_line)
{
    show_unsigned(out, "line_size", cursor_u32(in));
}

const struct feature_type cpu_count_feature = {"nrcpus", describe_cpu_count, learn_cpu_count};
const struct feature_type total_memory_feature = {"total_mem", describe_total_memory, nullptr};
const struct feature_type cpu_topology_feature = {"cpu_topology", describe_cpu_topology, nullptr};
const struct feature_type numa_topology_feature = {"numa_topology", describe_numa_topology, nullptr};
const struct feature_type cache_feature = {"cache", describe_caches, nullptr};
const struct feature_type memory_topology_feature = {"mem_topology", describe_memory_topology, nullptr};
const struct feature_type cpu_pmu_caps_feature = {"cpu_pmu_caps", describe_cpu_capabilities, learn_capabilities};
const struct feature_type hybrid_topology_feature = {"hybrid_topology", describe_hybrid_topology, nullptr};
const struct feature_type pmu_caps_feature = {"pmu_caps", describe_pmu_capabilities, learn_pmu_capabilities};
const struct feature_type cpu_domains_feature = {"cpu_domain_info", describe_cpu_domains, nullptr};
const struct feature_type elf_machine_feature = {"e_machine", describe_elf_machine, nullptr};
const struct feature_type cache_line_feature = {"cln_size", describe_cache_line, nullptr};
