/* The description of a sample. */
#include "libparse/features/state.h"
#include "libparse/records/sample.h"
#include "libparse/tracepoint.h"
#include "support/digits.h"

constexpr int MEMORY_REGION_SHIFT = 46;

void origin_describe(const struct pf_record *record, uint64_t sample_type, struct pf_visitor *out)
{
    if (sample_type & PERF_SAMPLE_TID) {
        show_signed(out, "pid", record->pid);
        show_signed(out, "tid", record->tid);
    }
    if (sample_type & PERF_SAMPLE_TIME)
        show_unsigned(out, "time", record->time);
    if (sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_IDENTIFIER))
        show_unsigned(out, "id", record->id);
    if (sample_type & PERF_SAMPLE_STREAM_ID)
        show_unsigned(out, "stream_id", record->stream_id);
    if (sample_type & PERF_SAMPLE_CPU)
        show_signed(out, "cpu", record->cpu);
}

void reading_describe(const struct pf_recording *recording, const struct pf_reading *reading, struct pf_visitor *out)
{
    if (reading->format & PERF_FORMAT_TOTAL_TIME_ENABLED)
        show_unsigned(out, "time_enabled", reading->time_enabled);
    if (reading->format & PERF_FORMAT_TOTAL_TIME_RUNNING)
        show_unsigned(out, "time_running", reading->time_running);
    show_list(out, "values");
    for (size_t i = 0; i < reading->count; i++) {
        struct pf_counter_value counter = pf_reading_value(reading, i);
        show_object(out, nullptr);
        show_unsigned(out, "value", counter.value);
        if (reading->format & PERF_FORMAT_ID) {
            const struct pf_event *event = pf_recording_event_with_id(recording, show_unsigned(out, "id", counter.id));
            if (event)
                show_string(out, "event", event->name);
        }
        if (reading->format & PERF_FORMAT_LOST)
            show_unsigned(out, "lost", counter.lost);
        show_end(out);
    }
    show_end(out);
}

static void describe_raw(const struct pf_record *record, struct pf_visitor *out)
{
    const struct pf_tracepoint *tracepoint = record->event->tracepoint;
    if (!tracepoint) {
        show_bytes(out, "raw", record->sample.raw);
        return;
    }
    show_object(out, "fields");
    bool is_whole = tracepoint_describe_payload(tracepoint, record->sample.raw, out);
    show_end(out);
    (is_whole ? show_bulk : show_bytes)(out, "raw", record->sample.raw);
}

static void describe_branch(struct pf_branch branch, struct pf_visitor *out)
{
    static const char *const types[] = {
        "unknown",
        "conditional",
        "unconditional",
        "indirect",
        "call",
        "indirect_call",
        "return",
        "syscall",
        "sysret",
        "conditional_call",
        "conditional_return",
        "exception_return",
        "interrupt",
        "system_error",
        "not_in_transaction",
        "alignment_fault",
        "data_fault",
        "instruction_fault",
        "arch_1",
        "arch_2",
        "arch_3",
        "arch_4",
        "arch_5",
    };
    static const char *const speculations[] = {"unknown", "wrong_path", "not_speculative", "correct_path"};
    static const char *const privileges[] = {"unknown", "user", "kernel", "hypervisor"};

    show_hex(out, "from", branch.from);
    show_hex(out, "to", branch.to);
    if (branch.mispredicted || branch.predicted)
        show_bool(out, "mispredicted", branch.mispredicted);
    if (branch.in_transaction)
        show_bool(out, "in_transaction", true);
    if (branch.aborted)
        show_bool(out, "aborted", true);
    if (branch.cycles)
        show_unsigned(out, "cycles", branch.cycles);
    if (branch.type)
        show_enum(out, "type", branch.type + (branch.type == PERF_BR_EXTEND_ABI ? branch.new_type : 0), NAMES(types));
    if (branch.speculation)
        show_enum(out, "speculation", branch.speculation, NAMES(speculations));
    if (branch.privilege)
        show_enum(out, "privilege", branch.privilege, NAMES(privileges));
}

/* The PMU's capabilities say how the word divides. */
static void describe_branch_counters(const struct feature_state *loaded, uint64_t word, struct pf_visitor *out)
{
    show_hex(out, "counter_bits", word);
    uint64_t count = loaded ? loaded->branch_counter_count : 0, width = loaded ? loaded->branch_counter_width : 0;
    if (!count || !width || width >= 64 || count > 64 / width)
        return;
    show_list(out, "counters");
    for (uint64_t i = 0; i < count; i++)
        show_unsigned(out, nullptr, word >> i * width & (((uint64_t)1 << width) - 1));
    show_end(out);
}

static void describe_branches(const struct pf_recording *recording, const struct pf_record *record,
                              struct pf_visitor *out)
{
    const struct pf_branches *branches = &record->sample.branches;
    if (record->event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX)
        show_signed(out, "branch_hardware_index", (int64_t)branches->hardware_index);
    show_list(out, "branches");
    for (size_t i = 0; i < branches->count; i++) {
        show_object(out, nullptr);
        describe_branch(pf_branch_at(branches, i), out);
        if (branches->counters.count)
            describe_branch_counters(recording->loaded, pf_word(branches->counters, i), out);
        show_end(out);
    }
    show_end(out);
}

static void describe_registers(const struct pf_recording *recording, const char *name,
                               const struct pf_registers *registers, uint64_t mask, struct pf_visitor *out)
{
    static const char *const abis[] = {"none", "32-bit", "64-bit"};
    show_object(out, name);
    show_enum(out, "abi", registers->abi, NAMES(abis));
    for (size_t i = 0; i < registers->values.count; i++, mask &= mask - 1) {
        unsigned bit = (unsigned)__builtin_ctzll(mask);
        const char *known = name_of(recording->event_index->registers, bit);
        char numbered[3 + NUMBER_ROOM] = "reg";
        if (!known)
            *format_unsigned(numbered + 3, bit) = '\0';
        SHOW(out, .name = known ?: numbered, .name_is_recorded = !known, .kind = PF_FIELD_HEX,
             .number = pf_word(registers->values, i));
    }
    show_end(out);
}

static void show_if_reported(struct pf_visitor *out, const char *name, const char *text)
{
    if (*text)
        show_string(out, name, text);
}

static void describe_data_source(uint64_t data_src, struct pf_visitor *out)
{
    struct pf_data_source source;
    pf_data_source_spell(data_src, &source);
    show_object(out, "data_src");
    show_hex(out, "value", data_src);
    show_if_reported(out, "operation", source.operation);
    show_if_reported(out, "level", source.level);
    show_if_reported(out, "snoop", source.snoop);
    show_if_reported(out, "tlb", source.tlb);
    show_if_reported(out, "lock", source.lock);
    show_if_reported(out, "blocked", source.blocked);
    if (data_src >> MEMORY_REGION_SHIFT & 31)
        show_unsigned(out, "region", data_src >> MEMORY_REGION_SHIFT & 31);
    show_end(out);
}

static void describe_transaction(uint64_t transaction, struct pf_visitor *out)
{
    static const char *const flags[] = {
        "elision", "transaction", "sync", "async", "retry", "conflict", "capacity_write", "capacity_read",
    };
    show_object(out, "transaction");
    show_flags(out, "flags", (uint32_t)transaction, NAMES(flags));
    show_unsigned(out, "abort_code", transaction >> PERF_TXN_ABORT_SHIFT);
    show_end(out);
}

static void describe_last_fields(const struct pf_recording *recording, const struct pf_record *record,
                                 struct pf_visitor *out)
{
    const struct pf_sample_record *sample = &record->sample;
    uint64_t fields = record->event->sample_fields;
    if (fields & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT))
        show_unsigned(out, "weight", sample->weight);
    if (fields & PERF_SAMPLE_WEIGHT_STRUCT) {
        show_unsigned(out, "weight2", sample->weight2);
        show_unsigned(out, "weight3", sample->weight3);
    }
    if (fields & PERF_SAMPLE_DATA_SRC)
        describe_data_source(sample->data_src, out);
    if (fields & PERF_SAMPLE_TRANSACTION)
        describe_transaction(sample->transaction, out);
    if (fields & PERF_SAMPLE_REGS_INTR)
        describe_registers(recording, "interrupt_registers", &sample->interrupt_registers,
                           record->event->attr.sample_regs_intr, out);
    if (fields & PERF_SAMPLE_PHYS_ADDR)
        show_hex(out, "phys_addr", sample->physical_address);
    if (fields & PERF_SAMPLE_CGROUP)
        show_unsigned(out, "cgroup", sample->cgroup);
    if (fields & PERF_SAMPLE_DATA_PAGE_SIZE)
        show_unsigned(out, "data_page_size", sample->data_page_size);
    if (fields & PERF_SAMPLE_CODE_PAGE_SIZE)
        show_unsigned(out, "code_page_size", sample->code_page_size);
    if (fields & PERF_SAMPLE_AUX)
        show_bulk(out, "aux", sample->aux);
}

static void describe_tail(const struct pf_recording *recording, const struct pf_record *record, struct pf_visitor *out)
{
    const struct pf_sample_record *sample = &record->sample;
    uint64_t fields = record->event->sample_fields;
    if (fields & PERF_SAMPLE_READ) {
        show_object(out, "read");
        reading_describe(recording, &sample->reading, out);
        show_end(out);
    }
    if (fields & PERF_SAMPLE_RAW)
        describe_raw(record, out);
    if (fields & PERF_SAMPLE_BRANCH_STACK)
        describe_branches(recording, record, out);
    if (fields & PERF_SAMPLE_REGS_USER)
        describe_registers(recording, "user_registers", &sample->user_registers, record->event->attr.sample_regs_user,
                           out);
    if (event_layout(record->event)->server_pids)
        show_numbers(out, "server_pids", sample->server_pids);
    if (fields & PERF_SAMPLE_STACK_USER) {
        show_unsigned(out, "user_stack_capacity", sample->user_stack_capacity);
        show_bulk(out, "user_stack", sample->user_stack);
    }
    describe_last_fields(recording, record, out);
    if (event_layout(record->event)->has_unknown_fields)
        show_surplus(out, sample_surplus(recording, record));
}

void sample_describe(const struct pf_recording *recording, const struct pf_record *record, struct pf_visitor *out)
{
    const struct pf_sample_record *sample = &record->sample;
    uint64_t fields = record->event->sample_fields;
    show_string(out, "event", record->event->name);
    origin_describe(record, fields, out);
    if (fields & PERF_SAMPLE_IP)
        show_hex(out, "ip", sample->ip);
    if (record->misc & PERF_RECORD_MISC_EXACT_IP)
        show_bool(out, "exact_ip", true);
    if (fields & PERF_SAMPLE_ADDR)
        show_hex(out, "addr", sample->address);
    if (fields & PERF_SAMPLE_PERIOD)
        show_unsigned(out, "period", sample->period);
    if (event_layout(record->event)->tail & ~(uint64_t)PERF_SAMPLE_CALLCHAIN)
        describe_tail(recording, record, out);
    if (sample->stack_id)
        show_hex(out, "stack_id", sample->stack_id);
    if (fields & PERF_SAMPLE_CALLCHAIN || sample->callchain.count)
        show_addresses(out, "callchain", sample->callchain);
}
