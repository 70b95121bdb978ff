/* The record types that the recorder writes itself: a pipe's header, and facts about the session. */
#include "libparse/events.h"
#include "libparse/features/build_ids.h"
#include "libparse/features/features.h"
#include "libparse/records/types.h"

enum event_update {
    UPDATE_UNIT,
    UPDATE_SCALE,
    UPDATE_NAME,
    UPDATE_CPUS,
};

enum cpu_map_form {
    CPU_LIST,
    CPU_MASK,
    CPU_RANGE,
};

static struct pf_bytes rest_as_text(struct cursor *in)
{
    return cursor_text(in, cursor_left(in));
}

DESCRIBER(describe_attr)
{
    struct pf_attr attr;
    attr_decode(in, cursor_left(in), &attr);
    show_object(out, "attr");
    attr_describe(&attr, out);
    show_end(out);
    show_numbers(out, "ids", cursor_words(in, cursor_left(in) / 8));
}

LEARNER(learn_attr)
{
    struct pf_attr attr;
    attr_decode(in, cursor_left(in), &attr);
    events_add(recording, &attr, cursor_words(in, cursor_left(in) / 8));
}

DESCRIBER(describe_event_type)
{
    show_hex(out, "config", cursor_u64(in));
    show_text(out, "event", rest_as_text(in));
}

LEARNER(learn_event_type)
{
    uint64_t config = cursor_u64(in);
    events_name_by_config(recording, config, rest_as_text(in));
}

static uint64_t tracing_data_size(struct cursor *in)
{
    return cursor_u32(in);
}

/* Damage within the data costs only the formats, so it is reported on learning and the record stays valid. */
static bool is_tracing_data_valid(const struct pf_recording *recording, struct cursor data)
{
    tracing_data_describe(recording, &data, nullptr);
    return cursor_ok(&data);
}

DESCRIBER(describe_tracing_data)
{
    show_unsigned(out, "data_size", tracing_data_size(in));
    cursor_rest(in);
    struct cursor data = recording_cursor(recording, record->payload);
    if (out && is_tracing_data_valid(recording, data))
        tracing_data_describe(recording, &data, out);
}

LEARNER(learn_tracing_data)
{
    struct cursor data = recording_cursor(recording, record->payload);
    if (is_tracing_data_valid(recording, data))
        tracing_data_learn(recording, &data);
    else if (record->payload.size)
        pf_recording_add_problem(recording, record->offset,
                                 "the tracing data at 0x%llx is malformed; tracepoints have no fields",
                                 (unsigned long long)record->offset);
}

DESCRIBER(describe_build_id)
{
    struct pf_listed_build_id entry = build_id_decode(in, record->misc, true);
    build_id_describe(&entry, out);
}

LEARNER(learn_build_id)
{
    build_id_learn(recording, build_id_decode(in, record->misc, true));
}

DESCRIBER(describe_id_index)
{
    size_t count = cursor_count(in, cursor_u64(in), 32);
    struct cursor entries = cursor_part(in, count * 32);
    struct cursor guests = cursor_part(in, cursor_left(in) >= count * 16 ? count * 16 : 0);
    show_list(out, "entries");
    for (size_t i = 0; out && i < count; i++) {
        show_object(out, nullptr);
        show_unsigned(out, "id", cursor_u64(&entries));
        show_signed(out, "index", (int64_t)cursor_u64(&entries));
        show_signed(out, "cpu", (int64_t)cursor_u64(&entries));
        show_signed(out, "tid", (int64_t)cursor_u64(&entries));
        if (cursor_left(&guests)) {
            show_signed(out, "machine_pid", (int64_t)cursor_u64(&guests));
            show_signed(out, "vcpu", (int64_t)cursor_u64(&guests));
        }
        show_end(out);
    }
    show_end(out);
}

DESCRIBER(describe_thread_map)
{
    size_t count = cursor_count(in, cursor_u64(in), 24);
    show_list(out, "threads");
    for (size_t i = 0; i < count; i++) {
        show_object(out, nullptr);
        show_signed(out, "pid", (int64_t)cursor_u64(in));
        show_text(out, "comm", cursor_text(in, 16));
        show_end(out);
    }
    show_end(out);
}

static void describe_cpu_mask(struct cursor *in, struct pf_visitor *out)
{
    uint16_t count = cursor_u16(in);
    uint16_t word_size = cursor_u16(in);
    if (word_size == 8)
        cursor_skip(in, 4);
    else if (word_size != 4)
        cursor_fail(in);
    for (size_t i = 0; i < count && cursor_ok(in); i++)
        for (uint64_t word = word_size == 8 ? cursor_u64(in) : cursor_u32(in); word; word &= word - 1)
            show_signed(out, nullptr, (int64_t)(i * word_size * 8) + __builtin_ctzll(word));
}

static void describe_cpu_range(struct cursor *in, struct pf_visitor *out)
{
    if (cursor_u8(in))
        show_signed(out, nullptr, -1);
    cursor_skip(in, 1);
    int first = (int16_t)cursor_u16(in);
    int last = (int16_t)cursor_u16(in);
    for (int cpu = first; out && cpu <= last; cpu++)
        show_signed(out, nullptr, cpu);
}

/* CPU -1 stands for any. */
DESCRIBER(describe_cpu_map)
{
    uint16_t form = cursor_u16(in);
    if (form > CPU_RANGE) {
        show_unsigned(out, "form", form);
        return;
    }
    show_list(out, "cpus");
    if (form == CPU_MASK)
        describe_cpu_mask(in, out);
    else if (form == CPU_RANGE)
        describe_cpu_range(in, out);
    else
        for (size_t left = cursor_count(in, cursor_u16(in), 2); left; left--)
            show_signed(out, nullptr, (int16_t)cursor_u16(in));
    show_end(out);
    cursor_rest(in);
}

DESCRIBER(describe_stat_config)
{
    static const char *const terms[] = {"aggregation_mode", "interval", "scale", "aggregation_level"};
    size_t count = cursor_count(in, cursor_u64(in), 16);
    show_list(out, "terms");
    for (size_t i = 0; i < count; i++) {
        show_object(out, nullptr);
        show_enum(out, "term", cursor_u64(in), NAMES(terms));
        show_unsigned(out, "value", cursor_u64(in));
        show_end(out);
    }
    show_end(out);
}

DESCRIBER(describe_stat)
{
    show_event_id(recording, out, cursor_u64(in));
    show_signed(out, "cpu", cursor_i32(in));
    show_signed(out, "thread", cursor_i32(in));
    show_unsigned(out, "value", cursor_u64(in));
    show_unsigned(out, "time_enabled", cursor_u64(in));
    show_unsigned(out, "time_running", cursor_u64(in));
}

DESCRIBER(describe_stat_round)
{
    static const char *const rounds[] = {"interval", "final"};
    show_enum(out, "round", cursor_u64(in), NAMES(rounds));
    show_unsigned(out, "time", cursor_u64(in));
}

DESCRIBER(describe_event_update)
{
    static const char *const updates[] = {"unit", "scale", "name", "cpus"};
    uint64_t update = show_enum(out, "update", cursor_u64(in), NAMES(updates));
    show_unsigned(out, "id", cursor_u64(in));
    if (update == UPDATE_UNIT || update == UPDATE_NAME) {
        show_text(out, update == UPDATE_UNIT ? "unit" : "event", rest_as_text(in));
    } else if (update == UPDATE_SCALE) {
        struct pf_field scale = {.number = cursor_u64(in)};
        show_real(out, "scale", scale.real);
    } else if (update == UPDATE_CPUS) {
        describe_cpu_map(recording, record, in, out);
    }
}

LEARNER(learn_event_update)
{
    if (cursor_u64(in) == UPDATE_NAME) {
        uint64_t id = cursor_u64(in);
        events_name_by_id(recording, id, rest_as_text(in));
    }
}

static struct pf_time_conversion read_time_conversion(struct cursor *in, struct pf_visitor *out)
{
    struct pf_time_conversion conversion = {.is_known = true};
    conversion.shift = show_unsigned(out, "time_shift", cursor_u64(in));
    conversion.multiplier = show_unsigned(out, "time_mult", cursor_u64(in));
    conversion.zero = show_unsigned(out, "time_zero", cursor_u64(in));
    if (cursor_left(in)) {
        conversion.cycles = show_unsigned(out, "time_cycles", cursor_u64(in));
        conversion.mask = show_hex(out, "time_mask", cursor_u64(in));
        conversion.is_known = show_bool(out, "cap_user_time_zero", cursor_u8(in));
        conversion.is_short = show_bool(out, "cap_user_time_short", cursor_u8(in));
    }
    conversion.is_known &= conversion.shift < 64;
    return conversion;
}

DESCRIBER(describe_time_conv)
{
    read_time_conversion(in, out);
}

LEARNER(learn_time_conv)
{
    recording->facts.time_conversion = read_time_conversion(in, nullptr);
}

/* The content is described with the recording's other features. */
DESCRIBER(describe_feature)
{
    uint64_t id = show_unsigned(out, "feature_id", cursor_u64(in));
    if (id > UINT32_MAX)
        cursor_fail(in);
    const struct feature_type *type = linux_feature_type((uint32_t)id);
    if (type && cursor_left(in))
        show_string(out, "feature", type->name);
    show_unsigned(out, "data_size", cursor_rest(in).size);
}

LEARNER(learn_feature)
{
    uint32_t id = (uint32_t)cursor_u64(in);
    features_receive(recording, id, record->offset + (uint64_t)(in->next - record->bytes.data), cursor_rest(in));
}

DESCRIBER(describe_compressed)
{
    show_bulk(out, "data", record->type == PF_RECORD_COMPRESSED2 ? cursor_bytes(in, cursor_u64(in)) : cursor_rest(in));
    cursor_rest(in);
}

DESCRIBER(describe_bpf_metadata)
{
    show_text(out, "program", cursor_text(in, 512));
    size_t count = cursor_count(in, cursor_u64(in), 64 + 256);
    show_list(out, "entries");
    for (size_t i = 0; i < count; i++) {
        show_object(out, nullptr);
        show_text(out, "key", cursor_text(in, 64));
        show_text(out, "value", cursor_text(in, 256));
        show_end(out);
    }
    show_end(out);
    cursor_rest(in); /* perf appends a trailer to this one user type */
}

#define TYPE(type, ...)                                                      \
    [PF_RECORD_##type - PF_RECORD_HEADER_ATTR] = &(const struct record_type) \
    {                                                                        \
        .name = #type, __VA_ARGS__                                           \
    }

static const struct record_type *const types[] = {
    TYPE(HEADER_ATTR, .describe = describe_attr, .learn = learn_attr),
    TYPE(HEADER_EVENT_TYPE, .describe = describe_event_type, .learn = learn_event_type),
    TYPE(HEADER_TRACING_DATA, .describe = describe_tracing_data, .learn = learn_tracing_data,
         .payload_size = tracing_data_size),
    TYPE(HEADER_BUILD_ID, .describe = describe_build_id, .learn = learn_build_id),
    TYPE(FINISHED_ROUND),
    TYPE(ID_INDEX, .describe = describe_id_index),
    &auxtrace_info_record,
    &auxtrace_record,
    &auxtrace_error_record,
    TYPE(THREAD_MAP, .describe = describe_thread_map),
    TYPE(CPU_MAP, .describe = describe_cpu_map),
    TYPE(STAT_CONFIG, .describe = describe_stat_config),
    TYPE(STAT, .describe = describe_stat),
    TYPE(STAT_ROUND, .describe = describe_stat_round),
    TYPE(EVENT_UPDATE, .describe = describe_event_update, .learn = learn_event_update),
    TYPE(TIME_CONV, .describe = describe_time_conv, .learn = learn_time_conv),
    TYPE(HEADER_FEATURE, .describe = describe_feature, .learn = learn_feature),
    TYPE(COMPRESSED, .describe = describe_compressed),
    TYPE(FINISHED_INIT),
    TYPE(COMPRESSED2, .describe = describe_compressed),
    TYPE(BPF_METADATA, .describe = describe_bpf_metadata),
    &schedstat_cpu_record,
    &schedstat_domain_record,
};

const struct record_type *user_record_type(uint32_t type)
{
    return type - PF_RECORD_HEADER_ATTR < COUNT_OF(types) ? types[type - PF_RECORD_HEADER_ATTR] : nullptr;
}
