/* hiperf's small features, and the two of Linux's that it writes in its own way. */
#include "libparse/dialects/hiperf/hiperf.h"
#include "libparse/features/types.h"

enum {
    FEATURE_NRCPUS = 7,
    FEATURE_CMDLINE = 11,
};

FEATURE_DESCRIBER(describe_text)
{
    show_string(out, "value", hiperf_string(in));
}

static void learn_command_line(struct pf_recording *recording, struct cursor *in)
{
    recording->facts.command_line = hiperf_string(in);
}

FEATURE_DESCRIBER(describe_cpus)
{
    uint64_t offline = show_unsigned(out, "offline", cursor_u32(in));
    uint64_t online = show_unsigned(out, "online", cursor_u32(in));
    show_unsigned(out, "available", offline + online);
}

static void learn_cpus(struct pf_recording *recording, struct cursor *in)
{
    uint32_t offline = cursor_u32(in);
    recording->facts.cpu_count = offline + cursor_u32(in);
}

FEATURE_DESCRIBER(describe_cpu_off)
{
    if (cursor_left(in))
        show_unsigned(out, "value", cursor_u64(in));
}

static void learn_cpu_off(struct pf_recording *recording, struct cursor *)
{
    recording->facts.is_off_cpu = true;
}

static bool parse_pid(const char *text, int32_t *pid)
{
    char *end;
    *pid = (int32_t)strtol(text, &end, 10);
    return end != text && !*end;
}

FEATURE_DESCRIBER(describe_devhost)
{
    int32_t pid;
    parse_pid(hiperf_string(in), &pid);
    show_signed(out, "pid", pid);
}

static void learn_devhost(struct pf_recording *recording, struct cursor *in)
{
    int32_t pid;
    if (parse_pid(hiperf_string(in), &pid) && pid > 0)
        recording->facts.kernel_server_pids[1] = pid;
}

FEATURE_DESCRIBER(describe_added_counters)
{
    show_list(out, "events");
    for (const char *name = hiperf_string(in); *name; name += *name == ',') {
        size_t size = strcspn(name, ",");
        show_text(out, nullptr, (struct pf_bytes){(const uint8_t *)name, size});
        name += size;
    }
    show_end(out);
}

/* Three features have traded numbers, so they are known by their content. A table with a first word of `count` is
 * longer than a string with that length. */
static const struct feature_type *type_by_content(struct cursor in)
{
    static const struct feature_type devhost = {"hiperf_hm_devhost", describe_devhost, learn_devhost};
    static const struct feature_type added_counters = {"hiperf_add_counter", describe_added_counters, nullptr};
    struct cursor text = in;
    uint32_t count = cursor_u32(&in);
    if (!count || count != cursor_left(&in))
        return &hiperf_stack_table_feature;
    int32_t pid;
    return parse_pid(hiperf_string(&text), &pid) ? &devhost : &added_counters;
}

const struct feature_type *hiperf_feature_type(const struct pf_recording *recording, const struct pf_feature *feature)
{
    static const struct feature_type cpus = {"nrcpus", describe_cpus, learn_cpus};
    static const struct feature_type command_line = {"cmdline", describe_text, learn_command_line};
    static const struct feature_type workload = {"hiperf_workloader_cmd", describe_text, nullptr};
    static const struct feature_type record_time = {"hiperf_record_time", describe_text, nullptr};
    static const struct feature_type cpu_off = {"hiperf_cpu_off", describe_cpu_off, learn_cpu_off};
    switch (feature->id) {
    case FEATURE_NRCPUS:
        return &cpus;
    case FEATURE_CMDLINE:
        return &command_line;
    case HIPERF_SYMBOL_FILES:
        return &hiperf_symbol_files_feature;
    case HIPERF_WORKLOAD:
        return &workload;
    case HIPERF_RECORD_TIME:
        return &record_time;
    case HIPERF_CPU_OFF:
        return &cpu_off;
    case HIPERF_DEVHOST:
    case HIPERF_STACK_TABLE:
    case HIPERF_ADD_COUNTER:
        return type_by_content(recording_cursor(recording, feature->bytes));
    default:
        return nullptr;
    }
}
