/* What describes a recording as a whole. It is written last, since a pipe may bring events and features late. */
#include "tools/common/tool.h"
#include "tools/pf2sqlite/import.h"

static void add_problems(struct import *import)
{
    const struct pf_problem *problem;
    for (size_t i = 0; (problem = pf_recording_problem(import->recording, i)); i++)
        INSERT(import->database, "problems (recording_id, file_offset, message)", integer(import->id),
               integer(problem->offset), text(problem->message));
}

static void add_findings(struct import *import, const struct pf_trust *trust)
{
    for (size_t i = 0; i < trust->finding_count; i++) {
        const struct pf_finding *finding = &trust->findings[i];
        INSERT(import->database, "findings (recording_id, kind, serious, binary_id, samples, message, advice)",
               integer(import->id), text(pf_finding_kind_name(finding->kind)), integer(finding->is_serious),
               binary_id(import, finding->binary), unless_zero(finding->samples), text(finding->message),
               text(finding->advice));
    }
}

static void add_features(struct import *import)
{
    const struct pf_feature *feature;
    for (size_t i = 0; (feature = pf_recording_feature(import->recording, i)); i++) {
        pf_feature_describe(import->recording, feature, fields_begin(import));
        INSERT(import->database, "features (recording_id, number, name, size, damaged, fields)", integer(import->id),
               integer(feature->id), text(feature->name), integer(feature->bytes.size), integer(feature->is_damaged),
               fields_end(import));
    }
}

static void add_events(struct import *import)
{
    const struct pf_event *event;
    for (size_t i = 0; (event = pf_recording_event(import->recording, i)); i++) {
        const struct event_state *state = array_at(&import->events, i);
        struct pf_weight weight = state->totals ? pf_totals_weight(state->totals) : (struct pf_weight){};
        pf_event_describe(import->recording, event, fields_begin(import));
        INSERT(import->database,
               "events (id, recording_id, name, unit, leader_id, samples, period, table_name, fields)",
               event_id(import, event), integer(import->id), text(event->name), text(pf_event_unit(event)),
               event_id(import, event->leader), integer(weight.samples), integer(weight.period),
               text(state->table_name), fields_end(import));
        import->destination->last.event++;
    }
}

static void add_threads(struct import *import)
{
    const struct pf_thread *thread;
    for (size_t id = 0; (thread = pf_profile_thread(import->profile, id)); id++) {
        INSERT(import->database, "threads (id, recording_id, pid, tid, comm, task, process)", thread_id(import, thread),
               integer(import->id), unless_negative(thread->pid), unless_negative(thread->tid), text(thread->name),
               integer(thread->task), integer(thread->process));
        import->destination->last.thread++;
    }
}

void add_recording(struct import *import, const struct pf_trust *trust)
{
    add_features(import);
    add_events(import);
    add_threads(import);
    add_problems(import);
    add_findings(import, trust);

    const struct pf_header *header = pf_recording_header(import->recording);
    const struct pf_facts *facts = pf_recording_facts(import->recording);
    const struct pf_tally *tally = &trust->tally;
    pf_header_describe(import->recording, fields_begin(import));
    INSERT(
        import->database,
        "recordings (id, path, dialect, hostname, os_release, arch, cpu_description, cpu_count, recorder_version,"
        "command_line, first_time, last_time, wall_clock_offset, samples, named_samples, lost_samples, throttles,"
        "damaged, filtered, header)",
        integer(import->id), text(header->path), text(header->dialect), text(facts->hostname), text(facts->os_release),
        text(facts->arch), text(facts->cpu_description), unless_zero(facts->cpu_count), text(facts->recorder_version),
        text(facts->command_line), unless_zero(tally->first_time), unless_zero(tally->last_time),
        integer_if(facts->wall_clock_ns, facts->wall_clock_ns - facts->wall_clock_sample_time), integer(tally->samples),
        integer(trust->named_samples), integer(tally->lost_samples), integer(tally->throttles),
        integer(pf_recording_problem(import->recording, 0) != nullptr), integer(tool_has_filter()), fields_end(import));
}
