/* The features that say what was recorded, where and how. */
#include "libparse/events.h"
#include "libparse/features/types.h"

FEATURE_DESCRIBER(describe_text)
{
    show_text(out, "value", read_str(in));
}

/* NULL if it is empty. */
static const char *keep_str(struct pf_recording *recording, struct cursor *in)
{
    struct pf_bytes text = read_str(in);
    return text.size ? arena_copy(&recording->arena, text.data, text.size) : nullptr;
}

#define TEXT_FEATURE(feature, name, fact)                                       \
    static void learn_##fact(struct pf_recording *recording, struct cursor *in) \
    {                                                                           \
        recording->facts.fact = keep_str(recording, in);                        \
    }                                                                           \
    const struct feature_type feature = {name, describe_text, learn_##fact}

TEXT_FEATURE(hostname_feature, "hostname", hostname);
TEXT_FEATURE(os_release_feature, "osrelease", os_release);
TEXT_FEATURE(version_feature, "version", recorder_version);
TEXT_FEATURE(arch_feature, "arch", arch);
TEXT_FEATURE(cpu_description_feature, "cpudesc", cpu_description);

FEATURE_DESCRIBER(describe_command_line)
{
    show_strs(out, "arguments", in);
}

static void learn_command_line(struct pf_recording *recording, struct cursor *in)
{
    AUTO_BUFFER struct buffer line = {};
    for (size_t left = read_count(in, 4); left; left--) {
        struct pf_bytes word = read_str(in);
        put_bytes(&line, word.data, word.size);
        if (left > 1)
            put_char(&line, ' ');
    }
    recording->facts.command_line = arena_string(&recording->arena, buffer_string(&line));
}

struct described_event {
    struct cursor attr;
    struct pf_bytes name;
    struct pf_words ids;
};

static struct described_event read_described_event(struct cursor *in, uint32_t attr_size)
{
    struct described_event event = {.attr = cursor_part(in, attr_size)};
    uint32_t id_count = cursor_u32(in);
    event.name = read_str(in);
    event.ids = cursor_words(in, id_count);
    return event;
}

/* The attributes repeat those of the events, so only what identifies them is shown. */
FEATURE_DESCRIBER(describe_events)
{
    size_t count = read_count(in, 8);
    uint32_t attr_size = (uint32_t)show_unsigned(out, "attr_size", cursor_u32(in));
    show_list(out, "events");
    for (; count && cursor_ok(in); count--) {
        struct described_event event = read_described_event(in, attr_size);
        struct pf_attr attr;
        show_object(out, nullptr);
        show_text(out, "name", event.name);
        if (attr_decode(&event.attr, attr_size, &attr)) {
            show_unsigned(out, "type", attr.type);
            show_hex(out, "config", attr.config);
        }
        show_numbers(out, "ids", event.ids);
        show_end(out);
    }
    show_end(out);
}

static void learn_events(struct pf_recording *recording, struct cursor *in)
{
    uint32_t count = cursor_u32(in);
    uint32_t attr_size = cursor_u32(in);
    for (uint32_t i = 0; i < count; i++) {
        struct described_event event = read_described_event(in, attr_size);
        events_add_description(recording, i, event.name, event.ids);
    }
}

static void describe_pmu(struct cursor *in, struct pf_visitor *out)
{
    show_unsigned(out, "type", cursor_u32(in));
    show_text(out, "name", read_str(in));
}

FEATURE_DESCRIBER(describe_pmus)
{
    show_objects(out, "pmus", in, cursor_u32(in), describe_pmu);
}

static void learn_pmus(struct pf_recording *recording, struct cursor *in)
{
    for (uint32_t left = cursor_u32(in); left; left--) {
        uint32_t type = cursor_u32(in);
        events_add_pmu(recording, type, read_str(in));
    }
}

static void describe_group(struct cursor *in, struct pf_visitor *out)
{
    show_text(out, "name", read_str(in));
    show_unsigned(out, "leader", cursor_u32(in));
    show_unsigned(out, "members", cursor_u32(in));
}

FEATURE_DESCRIBER(describe_groups)
{
    show_objects(out, "groups", in, cursor_u32(in), describe_group);
}

static void learn_groups(struct pf_recording *recording, struct cursor *in)
{
    for (uint32_t left = cursor_u32(in); left; left--) {
        read_str(in);
        uint32_t leader = cursor_u32(in);
        events_add_group(recording, leader, cursor_u32(in));
    }
}

static void describe_trace_place(struct cursor *in, struct pf_visitor *out)
{
    show_unsigned(out, "offset", cursor_u64(in));
    show_unsigned(out, "size", cursor_u64(in));
}

FEATURE_DESCRIBER(describe_trace_index)
{
    show_objects(out, "records", in, cursor_u64(in), describe_trace_place);
}

FEATURE_DESCRIBER(describe_sample_time)
{
    show_unsigned(out, "first", cursor_u64(in));
    show_unsigned(out, "last", cursor_u64(in));
}

FEATURE_DESCRIBER(describe_clock_resolution)
{
    show_unsigned(out, "resolution_ns", cursor_u64(in));
}

FEATURE_DESCRIBER(describe_directory)
{
    show_unsigned(out, "version", cursor_u64(in));
}

FEATURE_DESCRIBER(describe_compression)
{
    static const char *const methods[] = {"none", "zstd"};
    show_unsigned(out, "version", cursor_u32(in));
    show_enum(out, "method", cursor_u32(in), NAMES(methods));
    show_unsigned(out, "level", cursor_u32(in));
    show_unsigned(out, "ratio", cursor_u32(in));
    show_unsigned(out, "buffer_size", cursor_u32(in));
}

FEATURE_DESCRIBER(describe_clock_data)
{
    if (show_unsigned(out, "version", cursor_u32(in)) != 1)
        return;
    show_enum(out, "clockid", cursor_u32(in), attr_clocks());
    show_unsigned(out, "wall_clock_ns", cursor_u64(in));
    show_unsigned(out, "sample_time_ns", cursor_u64(in));
}

static void learn_clock_data(struct pf_recording *recording, struct cursor *in)
{
    if (cursor_u32(in) != 1)
        return;
    cursor_skip(in, 4);
    recording->facts.wall_clock_ns = cursor_u64(in);
    recording->facts.wall_clock_sample_time = cursor_u64(in);
}

/* The content is libsym's to read and validate. It is little-endian in any file. */
FEATURE_DESCRIBER(describe_packed)
{
    struct cursor content = cursor_over(cursor_rest(in), is_big_endian(false));
    cursor_skip(&content, strlen("pfpacked"));
    show_unsigned(out, "version", cursor_u32(&content));
    show_unsigned(out, "compressed_size", cursor_left(&content));
}

const struct feature_type cpuid_feature = {"cpuid", describe_text, nullptr};
const struct feature_type command_line_feature = {"cmdline", describe_command_line, learn_command_line};
const struct feature_type event_description_feature = {"event_desc", describe_events, learn_events};
const struct feature_type pmu_mappings_feature = {"pmu_mappings", describe_pmus, learn_pmus};
const struct feature_type groups_feature = {"group_desc", describe_groups, learn_groups};
const struct feature_type auxtrace_feature = {"auxtrace", describe_trace_index, nullptr};
const struct feature_type sample_time_feature = {"sample_time", describe_sample_time, nullptr};
const struct feature_type clock_resolution_feature = {"clockid", describe_clock_resolution, nullptr};
const struct feature_type directory_feature = {"dir_format", describe_directory, nullptr};
const struct feature_type compressed_feature = {"compressed", describe_compression, nullptr};
const struct feature_type clock_data_feature = {"clock_data", describe_clock_data, learn_clock_data};
const struct feature_type packed_feature = {"packed", describe_packed, nullptr};
