/* The records that are not samples. */
#include "tools/pf2sqlite/import.h"

static void add_switch(struct import *import, const struct pf_entry *entry)
{
    const struct pf_record *record = entry->record;
    const struct pf_switch *change = &record->context_switch;
    INSERT(import->database, "switches (time, thread_id, cpu, is_out, preempted, other_pid, other_tid)",
           unless_zero(record->time), thread_id(import, entry->thread), unless_negative(record->cpu),
           integer(change->is_out), integer(change->is_preempted), unless_negative(change->other_pid),
           unless_negative(change->other_tid));
}

static void add_map(struct import *import, const struct pf_entry *entry)
{
    const struct pf_mmap *map = &entry->record->mmap;
    INSERT(import->database, "maps (recording_id, time, pid, start, size, file_offset, executable, path, binary_id)",
           integer(import->id), unless_zero(entry->record->time), unless_negative(map->pid), integer(map->start),
           integer(map->size), integer(map->file_offset), integer(map->is_executable), text(map->path),
           binary_id(import, entry->mapping ? entry->mapping->binary : nullptr));
}

static void add_loss(struct import *import, const struct pf_record *record)
{
    const struct pf_event *event = pf_recording_event_with_id(import->recording, record->lost.id);
    INSERT(import->database, "losses (recording_id, time, cpu, kind, event_id, count)", integer(import->id),
           unless_zero(record->time), unless_negative(record->cpu),
           text(pf_record_type_name(import->recording, record->type)), event_id(import, event ? event : record->event),
           integer(record->lost.count));
}

void add_record(struct import *import, const struct pf_entry *entry)
{
    const struct pf_record *record = entry->record;
    uint32_t type = record->type;
    if (type == PERF_RECORD_SWITCH || type == PERF_RECORD_SWITCH_CPU_WIDE) {
        if (entry->is_selected)
            add_switch(import, entry);
        return;
    }
    /* These bear on the chosen samples wherever and whenever they happened, so filters pass them by. */
    if (type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2)
        add_map(import, entry);
    else if (type == PERF_RECORD_LOST || type == PERF_RECORD_LOST_SAMPLES)
        add_loss(import, record);
    else if (type == PERF_RECORD_CGROUP)
        table_slot(&import->cgroups, record->cgroup.id)->pointer = arena_string(&import->arena, record->cgroup.path);

    if (entry->is_selected)
        INSERT(import->database, "records (recording_id, file_offset, type, name, misc, time, pid, tid, cpu, fields)",
               integer(import->id), integer(record->offset), integer(type),
               text(pf_record_type_name(import->recording, type)), integer(record->misc), unless_zero(record->time),
               unless_negative(record->pid), unless_negative(record->tid), unless_negative(record->cpu),
               record_fields(import, record));
}
