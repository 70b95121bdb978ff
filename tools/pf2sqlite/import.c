#include "tools/pf2sqlite/import.h"

#include "tools/common/progress.h"
#include "tools/common/tool.h"

#include <pftools/offcpu.h>

static uint64_t last_id(struct database *database, const char *table)
{
    return (uint64_t)database_query(database, "SELECT max(id) FROM %s", table);
}

void destination_open(struct destination *destination, const char *path, const char *const *inputs, bool append)
{
    struct database *database = destination->database = database_open(path, inputs, append);
    destination->last = (struct last_ids){
        .recording = last_id(database, "recordings"),
        .event = last_id(database, "events"),
        .thread = last_id(database, "threads"),
        .binary = last_id(database, "binaries"),
        .symbol = last_id(database, "symbols"),
        .file = last_id(database, "files"),
        .frame = last_id(database, "frames"),
        .stack = last_id(database, "stacks"),
        .context = last_id(database, "contexts"),
        .sample = last_id(database, "samples"),
        .memory_source = last_id(database, "memory_sources"),
        .instruction = last_id(database, "instructions"),
    };
}

void destination_commit(struct destination *destination)
{
    database_commit(destination->database);
    interner_free(&destination->tracepoint_tables);
}

static void add_interval(void *context, const struct pf_offcpu_interval *interval)
{
    struct import *import = context;
    INSERT(import->database,
           "offcpu (thread_id, stack_id, start, duration, cpu, state, open_at_start, open_at_end, wake_time, waker_id,"
           "waker_stack_id)",
           thread_id(import, interval->thread), stack_id(import, interval->stack), unless_zero(interval->start),
           integer(interval->duration), unless_negative(interval->cpu), text(pf_offcpu_state_name(interval->state)),
           integer(interval->is_open_at_start), integer(interval->is_open_at_end), unless_zero(interval->wake_time),
           thread_id(import, interval->waker), stack_id(import, interval->waker_stack));
}

static void add_entries(struct import *import)
{
    PF_AUTO(pf_offcpu) *offcpu = pf_offcpu_new(import->profile, add_interval, import);
    for (const struct pf_entry *entry; (entry = pf_profile_next(import->profile));) {
        if (entry->sample)
            add_sample(import, entry->sample);
        else if (entry->record->type != PERF_RECORD_SAMPLE)
            add_record(import, entry);
        pf_offcpu_add(offcpu, entry);
        progress_update(import->recording);
    }
    flush_samples(import);
    pf_offcpu_finish(offcpu);
}

static void import_free(struct import *import)
{
    array_each (event, &import->events)
        pf_totals_free(event->totals);
    array_free(&import->events);
    interner_free(&import->contexts);
    interner_free(&import->file_paths);
    table_free(&import->cgroups);
    table_free(&import->memory_sources);
    table_free(&import->symbols);
    table_free(&import->files);
    buffer_free(&import->scratch);
    arena_free(&import->arena);
    pf_profile_free(import->profile);
}

int import_recording(struct destination *destination, const char *path)
{
    [[gnu::cleanup(import_free)]] struct import import = {.destination = destination,
                                                          .database = destination->database,
                                                          .profile = tool_open(path),
                                                          .before = destination->last};
    import.recording = pf_profile_recording(import.profile);
    import.id = ++destination->last.recording;
    pf_profile_anticipate(import.profile, true);
    add_entries(&import);
    if (pf_recording_failure(import.recording))
        return tool_check_recording(import.recording);

    /* What needs no names comes first, so that SQLite has work while they are looked up. */
    add_stacks(&import);
    pf_profile_prefetch(import.profile, true);
    add_frames(&import);
    add_totals(&import);
    if (destination->disassemble)
        add_instructions(&import);
    PF_AUTO(pf_trust) *trust = pf_trust_assess(import.profile, PF_TRUST_EVERYTHING);
    add_binaries(&import, trust);
    add_recording(&import, trust);
    return tool_check_trust(import.recording, trust);
}
