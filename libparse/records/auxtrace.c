/* Hardware traces: their metadata, their pieces and their decoders' errors. The packets are not decoded. */
#include "libparse/features/state.h"
#include "libparse/records/types.h"

enum trace_kind {
    INTEL_PT = 1,
    INTEL_BTS,
    CORESIGHT,
    ARM_SPE,
    S390_CPUMSF,
    HISILICON_PTT,
    POWERPC_DTL,
};

static const char *const trace_names[] = {
    nullptr, "Intel PT", "Intel BTS", "CoreSight", "Arm SPE", "s390 CPUMSF", "HiSilicon PTT", "powerpc VPA DTL",
};

/* Each release appends to the metadata, so any list of words may end early. */
static void describe_words(struct cursor *in, enum pf_field_kind kind, struct names names, struct pf_visitor *out)
{
    for (size_t i = 0; i < names.count && cursor_left(in) >= 8; i++)
        show_number(out, names.items[i], kind, cursor_u64(in));
}

#define WORDS(in, kind, out, ...) describe_words(in, PF_FIELD_##kind, NAMES(((const char *const[]){__VA_ARGS__})), out)

static void describe_intel_start(struct cursor *in, struct pf_visitor *out)
{
    WORDS(in, UNSIGNED, out, "pmu_type", "time_shift", "time_mult", "time_zero", "cap_user_time_zero");
}

static void describe_intel_pt(struct cursor *in, struct pf_visitor *out)
{
    describe_intel_start(in, out);
    WORDS(in, HEX, out, "tsc_bit", "noretcomp_bit");
    WORDS(in, UNSIGNED, out, "have_sched_switch", "snapshot_mode", "per_cpu_mmaps");
    WORDS(in, HEX, out, "mtc_bit", "mtc_freq_bits");
    WORDS(in, UNSIGNED, out, "tsc_ctc_numerator", "tsc_ctc_denominator");
    WORDS(in, HEX, out, "cyc_bit");
    WORDS(in, UNSIGNED, out, "max_non_turbo_ratio");
    uint64_t filter_length = cursor_left(in) >= 8 ? cursor_u64(in) : 0;
    if (filter_length)
        show_text(out, "filter", cursor_text(in, (cursor_count(in, filter_length, 1) + 8) & ~(size_t)7));
    WORDS(in, UNSIGNED, out, "cap_event_trace");
}

static struct cursor parameters_of_cpu(struct cursor *in)
{
    return cursor_part(in, 8 * cursor_count(in, cursor_u64(in), 8));
}

static void describe_coresight_cpu(struct cursor *in, uint64_t version, struct pf_visitor *out)
{
    uint64_t magic = show_hex(out, "magic", cursor_u64(in));
    bool is_etm3 = magic == 0x3030303030303030, is_ete = magic == 0x5050505050505050;
    bool is_known = is_etm3 || is_ete || magic == 0x4040404040404040;
    show_unsigned(out, "cpu", cursor_u64(in));
    struct cursor registers = version ? parameters_of_cpu(in) : cursor_part(in, is_etm3 ? 4 * 8 : 7 * 8);
    if (is_known)
        show_string(out, "unit", is_etm3 ? "ETMv3" : is_ete ? "ETE" : "ETMv4");
    if (is_etm3) {
        WORDS(&registers, HEX, out, "etmcr", "etmtraceidr", "etmccer", "etmidr");
    } else if (is_known) {
        WORDS(&registers, HEX, out, "trcconfigr", "trctraceidr", "trcidr0", "trcidr1", "trcidr2", "trcidr8",
              "trcauthstatus");
        if (is_ete)
            WORDS(&registers, HEX, out, "trcdevarch");
        WORDS(&registers, SIGNED, out, "timestamp_source");
    }
    show_surplus(out, cursor_rest(&registers));
}

static void describe_coresight(struct cursor *in, struct pf_visitor *out)
{
    uint64_t version = show_unsigned(out, "version", cursor_u64(in));
    uint64_t pmu_and_cpus = cursor_u64(in);
    show_unsigned(out, "pmu_type", pmu_and_cpus >> 32);
    show_unsigned(out, "snapshot_mode", cursor_u64(in));
    show_list(out, "cpus");
    for (uint32_t left = (uint32_t)pmu_and_cpus; left && cursor_left(in); left--) {
        show_object(out, nullptr);
        describe_coresight_cpu(in, version, out);
        show_end(out);
    }
    show_end(out);
}

static void describe_arm_spe(struct cursor *in, struct pf_visitor *out)
{
    /* The first version has two words and no number. */
    if (cursor_left(in) <= 2 * sizeof(uint64_t)) {
        WORDS(in, UNSIGNED, out, "pmu_type", "per_cpu_mmaps");
        return;
    }
    show_unsigned(out, "version", cursor_u64(in));
    struct cursor header = cursor_part(in, 8 * cursor_count(in, cursor_u64(in), 8));
    WORDS(&header, UNSIGNED, out, "pmu_type", "cpu_count");
    show_list(out, "cpus");
    while (cursor_left(in) >= 3 * sizeof(uint64_t)) {
        show_object(out, nullptr);
        show_hex(out, "magic", cursor_u64(in));
        show_unsigned(out, "cpu", cursor_u64(in));
        struct cursor parameters = parameters_of_cpu(in);
        WORDS(&parameters, HEX, out, "midr");
        WORDS(&parameters, SIGNED, out, "pmu_type", "min_interval");
        WORDS(&parameters, HEX, out, "event_filter");
        show_surplus(out, cursor_rest(&parameters));
        show_end(out);
    }
    show_end(out);
}

static void describe_metadata(struct cursor *in, uint32_t kind, struct pf_visitor *out)
{
    if (kind == INTEL_PT) {
        describe_intel_pt(in, out);
    } else if (kind == INTEL_BTS) {
        describe_intel_start(in, out);
        WORDS(in, UNSIGNED, out, "snapshot_mode");
    } else if (kind == CORESIGHT) {
        describe_coresight(in, out);
    } else if (kind == ARM_SPE) {
        describe_arm_spe(in, out);
    } else if (kind == HISILICON_PTT || kind == POWERPC_DTL) {
        WORDS(in, UNSIGNED, out, "pmu_type");
    }
}

DESCRIBER(describe_info)
{
    uint32_t kind = (uint32_t)show_enum(out, "trace", cursor_u32(in), NAMES(trace_names));
    cursor_skip(in, 4);
    /* Metadata in an unknown layout is not damage: it is left to be shown as bytes. */
    struct cursor trial = *in;
    describe_metadata(&trial, kind, nullptr);
    if (cursor_ok(&trial))
        describe_metadata(in, kind, out);
}

LEARNER(learn_info)
{
    feature_state(recording)->trace_name = name_of(NAMES(trace_names), cursor_u32(in));
    array_each (event, &recording->events)
        if ((*event)->attr.sample_type & PERF_SAMPLE_AUX)
            recording->facts.hardware_trace = recording->loaded->trace_name;
}

static uint64_t trace_size(struct cursor *in)
{
    return cursor_u64(in);
}

DECODER(decode_trace)
{
    struct pf_auxtrace *trace = &record->auxtrace;
    trace_size(in);
    trace->stream_offset = cursor_u64(in);
    trace->reference = cursor_u64(in);
    trace->stream = cursor_u32(in);
    trace->tid = cursor_i32(in);
    trace->cpu = cursor_i32(in);
}

DESCRIBER(describe_trace)
{
    show_unsigned(out, "data_size", trace_size(in));
    show_hex(out, "stream_offset", record->auxtrace.stream_offset);
    show_hex(out, "reference", record->auxtrace.reference);
    show_unsigned(out, "stream", record->auxtrace.stream);
    show_signed(out, "tid", record->auxtrace.tid);
    show_signed(out, "cpu", record->auxtrace.cpu);
    show_bulk(out, "data", record->payload);
}

LEARNER(learn_trace)
{
    recording->facts.hardware_trace = feature_state(recording)->trace_name ?: "hardware trace";
}

DESCRIBER(describe_error)
{
    show_unsigned(out, "error_type", cursor_u32(in));
    show_unsigned(out, "code", cursor_u32(in));
    show_signed(out, "cpu", cursor_i32(in));
    show_signed(out, "pid", cursor_i32(in));
    show_signed(out, "tid", cursor_i32(in));
    uint32_t format = cursor_u32(in);
    show_hex(out, "ip", cursor_u64(in));
    if (format >= 1)
        show_unsigned(out, "time", cursor_u64(in));
    show_text(out, "message", cursor_text(in, format >= 2 ? 64 : cursor_left(in)));
    if (format >= 2) {
        show_signed(out, "machine_pid", cursor_i32(in));
        show_signed(out, "vcpu", cursor_i32(in));
    }
}

const struct record_type auxtrace_info_record = {"AUXTRACE_INFO", .describe = describe_info, .learn = learn_info};
const struct record_type auxtrace_record = {"AUXTRACE", decode_trace, describe_trace, learn_trace, trace_size};
const struct record_type auxtrace_error_record = {"AUXTRACE_ERROR", .describe = describe_error};
