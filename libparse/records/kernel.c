/* The record types that the kernel writes, other than samples. */
#include "libparse/records/sample.h"
#include "libparse/records/types.h"

constexpr int MISC_LOST_TO_BPF_FILTER = 1 << 15;

static void show_thread(struct pf_visitor *out, int32_t pid, int32_t tid)
{
    show_signed(out, "pid", pid);
    show_signed(out, "tid", tid);
}

static void describe_thread(struct cursor *in, struct pf_visitor *out)
{
    int32_t pid = cursor_i32(in);
    show_thread(out, pid, cursor_i32(in));
}

static void decode_file_identity(struct cursor *in, uint16_t misc, struct pf_mmap *mmap)
{
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        mmap->build_id.size = cursor_u8(in);
        cursor_skip(in, 3);
        cursor_copy(in, mmap->build_id.bytes, sizeof mmap->build_id.bytes);
        if (mmap->build_id.size > sizeof mmap->build_id.bytes)
            cursor_fail(in);
    } else {
        mmap->device_major = cursor_u32(in);
        mmap->device_minor = cursor_u32(in);
        mmap->inode = cursor_u64(in);
        mmap->inode_generation = cursor_u64(in);
    }
}

DECODER(decode_mmap)
{
    struct pf_mmap *mmap = &record->mmap;
    *mmap = (struct pf_mmap){.is_executable = !(record->misc & PERF_RECORD_MISC_MMAP_DATA)};
    mmap->pid = cursor_i32(in);
    mmap->tid = cursor_i32(in);
    mmap->start = cursor_u64(in);
    mmap->size = cursor_u64(in);
    mmap->file_offset = cursor_u64(in);
    if (record->type == PERF_RECORD_MMAP2) {
        decode_file_identity(in, record->misc, mmap);
        mmap->protection = cursor_u32(in);
        mmap->flags = cursor_u32(in);
    }
    mmap->path = cursor_string(in);
}

static void describe_mmap2_fields(const struct pf_record *record, struct pf_visitor *out)
{
    static const char *const protections[] = {"---", "r--", "-w-", "rw-", "--x", "r-x", "-wx", "rwx"};
    const struct pf_mmap *mmap = &record->mmap;
    if (record->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        show_bytes(out, "build_id", (struct pf_bytes){mmap->build_id.bytes, mmap->build_id.size});
    } else {
        show_unsigned(out, "major", mmap->device_major);
        show_unsigned(out, "minor", mmap->device_minor);
        show_unsigned(out, "inode", mmap->inode);
        show_unsigned(out, "inode_generation", mmap->inode_generation);
    }
    show_hex(out, "prot", mmap->protection);
    show_string(out, "permissions", protections[mmap->protection & 7]);
    show_hex(out, "flags", mmap->flags);
}

DESCRIBER(describe_mmap)
{
    const struct pf_mmap *mmap = &record->mmap;
    show_thread(out, mmap->pid, mmap->tid);
    show_hex(out, "start", mmap->start);
    show_hex(out, "length", mmap->size);
    show_hex(out, "pgoff", mmap->file_offset);
    if (record->type == PERF_RECORD_MMAP2)
        describe_mmap2_fields(record, out);
    show_bool(out, "executable", mmap->is_executable);
    if (record->misc & PERF_RECORD_MISC_PROC_MAP_PARSE_TIMEOUT)
        show_bool(out, "listing_timed_out", true);
    show_string(out, "path", mmap->path);
}

DECODER(decode_lost)
{
    record->lost.id = record->type == PERF_RECORD_LOST ? cursor_u64(in) : record->id;
    record->lost.count = cursor_u64(in);
}

DESCRIBER(describe_lost)
{
    if (record->type == PERF_RECORD_LOST)
        show_event_id(recording, out, record->lost.id);
    else if (record->misc & MISC_LOST_TO_BPF_FILTER)
        show_bool(out, "dropped_by_filter", true);
    show_unsigned(out, "lost", record->lost.count);
}

DECODER(decode_comm)
{
    record->comm.pid = cursor_i32(in);
    record->comm.tid = cursor_i32(in);
    record->comm.name = cursor_string(in);
    record->comm.is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
}

DESCRIBER(describe_comm)
{
    show_thread(out, record->comm.pid, record->comm.tid);
    show_string(out, "comm", record->comm.name);
    show_bool(out, "exec", record->comm.is_exec);
}

DECODER(decode_task)
{
    struct pf_task *task = &record->task;
    task->pid = cursor_i32(in);
    task->parent_pid = cursor_i32(in);
    task->tid = cursor_i32(in);
    task->parent_tid = cursor_i32(in);
    task->time = cursor_u64(in);
    task->is_synthesized = record->type == PERF_RECORD_FORK && record->misc & PERF_RECORD_MISC_FORK_EXEC;
}

DESCRIBER(describe_task)
{
    show_thread(out, record->task.pid, record->task.tid);
    show_signed(out, "ppid", record->task.parent_pid);
    show_signed(out, "ptid", record->task.parent_tid);
    show_unsigned(out, "time", record->task.time);
    if (record->task.is_synthesized)
        show_bool(out, "synthesized", true);
}

DESCRIBER(describe_throttle)
{
    show_unsigned(out, "time", cursor_u64(in));
    show_event_id(recording, out, cursor_u64(in));
    show_unsigned(out, "stream_id", cursor_u64(in));
}

DESCRIBER(describe_read)
{
    describe_thread(in, out);
    struct pf_reading reading = reading_decode(in, record->event ? record->event->attr.read_format : 0);
    reading_describe(recording, &reading, out);
}

DESCRIBER(describe_aux)
{
    static const char *const flags[] = {"truncated", "overwrite", "partial", "collision"};
    show_hex(out, "aux_offset", cursor_u64(in));
    show_unsigned(out, "aux_size", cursor_u64(in));
    uint64_t mask = cursor_u64(in);
    show_flags(out, "flags", mask & ~(uint64_t)PERF_AUX_FLAG_PMU_FORMAT_TYPE_MASK, NAMES(flags));
    show_unsigned(out, "format", (mask & PERF_AUX_FLAG_PMU_FORMAT_TYPE_MASK) >> 8);
}

DESCRIBER(describe_itrace_start)
{
    describe_thread(in, out);
}

DECODER(decode_switch)
{
    bool is_cpu_wide = record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    struct pf_switch *change = &record->context_switch;
    change->is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
    change->is_preempted = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
    change->other_pid = is_cpu_wide ? cursor_i32(in) : -1;
    change->other_tid = is_cpu_wide ? cursor_i32(in) : -1;
}

DESCRIBER(describe_switch)
{
    const struct pf_switch *change = &record->context_switch;
    show_string(out, "direction", change->is_out ? "out" : "in");
    if (change->is_out)
        show_bool(out, "preempted", change->is_preempted);
    if (record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
        show_signed(out, change->is_out ? "next_pid" : "prev_pid", change->other_pid);
        show_signed(out, change->is_out ? "next_tid" : "prev_tid", change->other_tid);
    }
}

DESCRIBER(describe_namespaces)
{
    static const char *const kinds[] = {"net", "uts", "ipc", "pid", "user", "mnt", "cgroup"};
    describe_thread(in, out);
    size_t count = cursor_count(in, cursor_u64(in), 16);
    show_list(out, "namespaces");
    for (size_t i = 0; i < count; i++) {
        show_object(out, nullptr);
        show_enum(out, "namespace", i, NAMES(kinds));
        show_unsigned(out, "device", cursor_u64(in));
        show_unsigned(out, "inode", cursor_u64(in));
        show_end(out);
    }
    show_end(out);
}

DECODER(decode_ksymbol)
{
    struct pf_ksymbol *symbol = &record->ksymbol;
    symbol->address = cursor_u64(in);
    symbol->size = cursor_u32(in);
    symbol->kind = cursor_u16(in);
    symbol->is_removal = cursor_u16(in) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    symbol->name = cursor_string(in);
}

DESCRIBER(describe_ksymbol)
{
    static const char *const kinds[] = {"unknown", "bpf", "out_of_line"};
    show_hex(out, "address", record->ksymbol.address);
    show_unsigned(out, "length", record->ksymbol.size);
    show_enum(out, "symbol_type", record->ksymbol.kind, NAMES(kinds));
    show_bool(out, "unregister", record->ksymbol.is_removal);
    show_string(out, "symbol", record->ksymbol.name);
}

DESCRIBER(describe_bpf_event)
{
    static const char *const actions[] = {"unknown", "load", "unload"};
    show_enum(out, "action", cursor_u16(in), NAMES(actions));
    show_hex(out, "flags", cursor_u16(in));
    show_unsigned(out, "program_id", cursor_u32(in));
    show_bytes(out, "tag", cursor_bytes(in, 8));
}

DECODER(decode_cgroup)
{
    record->cgroup.id = cursor_u64(in);
    record->cgroup.path = cursor_string(in);
}

DESCRIBER(describe_cgroup)
{
    show_unsigned(out, "cgroup", record->cgroup.id);
    show_string(out, "path", record->cgroup.path);
}

DESCRIBER(describe_text_poke)
{
    show_hex(out, "address", cursor_u64(in));
    uint16_t old_size = cursor_u16(in);
    uint16_t new_size = cursor_u16(in);
    show_bytes(out, "old_bytes", cursor_bytes(in, old_size));
    show_bytes(out, "new_bytes", cursor_bytes(in, new_size));
}

DESCRIBER(describe_hardware_id)
{
    show_hex(out, "hardware_id", cursor_u64(in));
}

DECODER(decode_deferred)
{
    record->deferred.cookie = cursor_u64(in);
    record->deferred.addresses = cursor_words(in, cursor_u64(in));
}

DESCRIBER(describe_deferred)
{
    show_hex(out, "cookie", record->deferred.cookie);
    show_addresses(out, "callchain", record->deferred.addresses);
}

const struct record_type *kernel_record_type(uint32_t type)
{
    static const struct record_type types[] = {
        [PERF_RECORD_MMAP] = {"MMAP", decode_mmap, .describe = describe_mmap},
        [PERF_RECORD_LOST] = {"LOST", decode_lost, .describe = describe_lost},
        [PERF_RECORD_COMM] = {"COMM", decode_comm, .describe = describe_comm},
        [PERF_RECORD_EXIT] = {"EXIT", decode_task, .describe = describe_task},
        [PERF_RECORD_THROTTLE] = {"THROTTLE", .describe = describe_throttle},
        [PERF_RECORD_UNTHROTTLE] = {"UNTHROTTLE", .describe = describe_throttle},
        [PERF_RECORD_FORK] = {"FORK", decode_task, .describe = describe_task},
        [PERF_RECORD_READ] = {"READ", .describe = describe_read},
        [PERF_RECORD_SAMPLE] = {.name = "SAMPLE"},
        [PERF_RECORD_MMAP2] = {"MMAP2", decode_mmap, .describe = describe_mmap},
        [PERF_RECORD_AUX] = {"AUX", .describe = describe_aux},
        [PERF_RECORD_ITRACE_START] = {"ITRACE_START", .describe = describe_itrace_start},
        [PERF_RECORD_LOST_SAMPLES] = {"LOST_SAMPLES", decode_lost, .describe = describe_lost},
        [PERF_RECORD_SWITCH] = {"SWITCH", decode_switch, .describe = describe_switch},
        [PERF_RECORD_SWITCH_CPU_WIDE] = {"SWITCH_CPU_WIDE", decode_switch, .describe = describe_switch},
        [PERF_RECORD_NAMESPACES] = {"NAMESPACES", .describe = describe_namespaces},
        [PERF_RECORD_KSYMBOL] = {"KSYMBOL", decode_ksymbol, .describe = describe_ksymbol},
        [PERF_RECORD_BPF_EVENT] = {"BPF_EVENT", .describe = describe_bpf_event},
        [PERF_RECORD_CGROUP] = {"CGROUP", decode_cgroup, .describe = describe_cgroup},
        [PERF_RECORD_TEXT_POKE] = {"TEXT_POKE", .describe = describe_text_poke},
        [PERF_RECORD_AUX_OUTPUT_HW_ID] = {"AUX_OUTPUT_HW_ID", .describe = describe_hardware_id},
        [PF_RECORD_CALLCHAIN_DEFERRED] = {"CALLCHAIN_DEFERRED", decode_deferred, .describe = describe_deferred},
    };
    return type && type < COUNT_OF(types) ? &types[type] : nullptr;
}
