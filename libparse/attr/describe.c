/* Every field and flag of an attribute, under the kernel's names. */
#include "libparse/attr/attr.h"

static const char *const types[] = {"hardware", "software", "tracepoint", "hw_cache", "raw", "breakpoint"};

static const char *const sample_fields[] = {
    "IP",
    "TID",
    "TIME",
    "ADDR",
    "READ",
    "CALLCHAIN",
    "ID",
    "CPU",
    "PERIOD",
    "STREAM_ID",
    "RAW",
    "BRANCH_STACK",
    "REGS_USER",
    "STACK_USER",
    "WEIGHT",
    "DATA_SRC",
    "IDENTIFIER",
    "TRANSACTION",
    "REGS_INTR",
    "PHYS_ADDR",
    "AUX",
    "CGROUP",
    "DATA_PAGE_SIZE",
    "CODE_PAGE_SIZE",
    "WEIGHT_STRUCT",
};

static const char *const read_formats[] = {"TOTAL_TIME_ENABLED", "TOTAL_TIME_RUNNING", "ID", "GROUP", "LOST"};

static const char *const flags[] = {
    "disabled",
    "inherit",
    "pinned",
    "exclusive",
    "exclude_user",
    "exclude_kernel",
    "exclude_hv",
    "exclude_idle",
    "mmap",
    "comm",
    "freq",
    "inherit_stat",
    "enable_on_exec",
    "task",
    "watermark",
    nullptr,
    nullptr,
    "mmap_data",
    "sample_id_all",
    "exclude_host",
    "exclude_guest",
    "exclude_callchain_kernel",
    "exclude_callchain_user",
    "mmap2",
    "comm_exec",
    "use_clockid",
    "context_switch",
    "write_backward",
    "namespaces",
    "ksymbol",
    "bpf_event",
    "aux_output",
    "cgroup",
    "text_poke",
    "build_id",
    "inherit_thread",
    "remove_on_exec",
    "sigtrap",
    "defer_callchain",
    "defer_output",
};
static_assert(COUNT_OF(flags) == PF_ATTR_DEFER_OUTPUT + 1, "a name for each flag");

static const char *const aux_actions[] = {"start_paused", "pause", "resume"};
static const char *const accesses[] = {"read", "write", "execute"};

static const char *const clocks[] = {
    "realtime",         "monotonic", "process_cputime", "thread_cputime", "monotonic_raw", "realtime_coarse",
    "monotonic_coarse", "boottime",  "realtime_alarm",  "boottime_alarm", nullptr,         "tai",
};

struct names attr_clocks(void)
{
    return NAMES(clocks);
}

static void show_if_set(struct pf_visitor *out, const char *name, enum pf_field_kind kind, uint64_t value)
{
    if (value)
        show_number(out, name, kind, value);
}

static void describe_target(const struct pf_attr *attr, struct pf_visitor *out)
{
    show_unsigned(out, "type", attr->type);
    show_string(out, "type_name", name_of(NAMES(types), attr->type) ?: "dynamic");
    show_unsigned(out, "size", attr->size);
    show_hex(out, "config", attr->config);
    if (attr->type == PERF_TYPE_BREAKPOINT) {
        show_flags(out, "bp_type", attr->bp_type, NAMES(accesses));
        show_hex(out, "bp_addr", attr->config1);
        show_unsigned(out, "bp_len", attr->config2);
    } else {
        show_if_set(out, "bp_type", PF_FIELD_HEX, attr->bp_type);
        show_if_set(out, "config1", PF_FIELD_HEX, attr->config1);
        show_if_set(out, "config2", PF_FIELD_HEX, attr->config2);
    }
    show_if_set(out, "config3", PF_FIELD_HEX, attr->config3);
    show_if_set(out, "config4", PF_FIELD_HEX, attr->config4);
}

void attr_describe(const struct pf_attr *attr, struct pf_visitor *out)
{
    describe_target(attr, out);
    show_unsigned(out, pf_attr_has(attr, PF_ATTR_FREQ) ? "sample_freq" : "sample_period", attr->period);
    show_hex(out, "sample_type", attr->sample_type);
    show_flags(out, "sample_fields", attr->sample_type, NAMES(sample_fields));
    show_hex(out, "read_format", attr->read_format);
    show_flags(out, "read_fields", attr->read_format, NAMES(read_formats));
    show_flags(out, "flags", attr->flags & ~((uint64_t)3 << PF_ATTR_PRECISE_IP), NAMES(flags));
    show_unsigned(out, "precise_ip", pf_attr_precision(attr));
    show_if_set(out, pf_attr_has(attr, PF_ATTR_WATERMARK) ? "wakeup_watermark" : "wakeup_events", PF_FIELD_UNSIGNED,
                attr->wakeup);
    if (attr->branch_sample_type)
        show_flags(out, "branch_sample_type", attr->branch_sample_type, attr_branch_filters());
    show_if_set(out, "sample_regs_user", PF_FIELD_HEX, attr->sample_regs_user);
    show_if_set(out, "sample_stack_user", PF_FIELD_UNSIGNED, attr->sample_stack_user);
    if (pf_attr_has(attr, PF_ATTR_USE_CLOCKID) || attr->clockid)
        show_enum(out, "clockid", (uint32_t)attr->clockid, NAMES(clocks));
    show_if_set(out, "sample_regs_intr", PF_FIELD_HEX, attr->sample_regs_intr);
    show_if_set(out, "aux_watermark", PF_FIELD_UNSIGNED, attr->aux_watermark);
    show_if_set(out, "sample_max_stack", PF_FIELD_UNSIGNED, attr->sample_max_stack);
    show_if_set(out, "aux_sample_size", PF_FIELD_UNSIGNED, attr->aux_sample_size);
    if (attr->aux_action)
        show_flags(out, "aux_action", attr->aux_action, NAMES(aux_actions));
    show_if_set(out, "sig_data", PF_FIELD_HEX, attr->sig_data);
}
