#include "libparse/dialects/hiperf/hiperf.h"

#include "libparse/dialects/event_names.h"

constexpr uint64_t SAMPLE_SERVER_PIDS = 1ULL << 31;

constexpr int SYSMGR_PID = 2;

static void start(struct pf_recording *recording)
{
    struct hiperf *hiperf = recording->dialect_state = arena_new(&recording->arena, struct hiperf);
    symbol_tables_init(&hiperf->tables);
    recording->facts.is_from_other_system = true;
    /* It stores only the symbols that it found at the very addresses of a chain. The one before may not be there. */
    recording->facts.callers_are_call_sites = true;
}

static bool was_given(const struct pf_recording *recording, const char *option)
{
    return recording->facts.command_line && strstr(recording->facts.command_line, option);
}

static void prepare(struct pf_recording *recording, struct pf_bytes data)
{
    struct pf_facts *facts = &recording->facts;
    uint64_t fields = 0;
    array_each (event, &recording->events)
        fields |= (*event)->attr.sample_type;
    if (fields & SAMPLE_SERVER_PIDS || (facts->os_release && strstr(facts->os_release, "HongMeng")))
        facts->kernel_server_pids[0] = SYSMGR_PID;
    facts->stacks_may_be_merged = fields & PERF_SAMPLE_STACK_USER && !was_given(recording, "--disable-unwind") &&
                                  !was_given(recording, "--disable-callstack-expand");

    if (!merged_libraries_read(&hiperf_of(recording)->merged, recording_cursor(recording, data)))
        pf_recording_add_problem(recording, recording->header.data.offset,
                                 "the records of type 82 are incomplete or damaged; code in merged libraries may lack "
                                 "the name of its original library");
}

static void free_state(struct pf_recording *recording)
{
    struct hiperf *hiperf = hiperf_of(recording);
    if (!hiperf)
        return;
    stack_tables_free(&hiperf->stacks);
    symbol_tables_free(&hiperf->tables);
    interner_free(&hiperf->files);
    merged_libraries_free(&hiperf->merged);
    table_free(&hiperf->merged_bases);
}

static const char *event_name(struct pf_recording *recording, struct pf_event *event)
{
    const struct pf_attr *attr = &event->attr;
    event->is_added_counter = !pf_attr_has(attr, PF_ATTR_FREQ) && attr->period == UINT64_MAX;
    if (attr->type >= PERF_TYPE_MAX && pf_attr_has(attr, PF_ATTR_SAMPLE_ID_ALL))
        return "arm_spe_0";
    const char *name = generic_event_name(attr);
    return name ? arena_format(&recording->arena, "%s-%s", attr->type == PERF_TYPE_HARDWARE ? "hw" : "sw", name)
                : nullptr;
}

static bool has_trailer(uint32_t type)
{
    return type == PERF_RECORD_AUX;
}

/* Also when the table is damaged or was never written: such a sample loses its stack, and keeps the rest. */
static bool allows_stack_id(const struct pf_recording *, const struct pf_record *record)
{
    return !record->sample.callchain.count;
}

static void expand_stack_id(struct pf_recording *recording, struct pf_record *record)
{
    record->sample.callchain = stack_tables_expand(&hiperf_of(recording)->stacks, record->pid, record->sample.stack_id);
}

const struct dialect hiperf_dialect = {
    .name = "hiperf",
    .is_stored_in_order = true,
    .tolerates_unknown_ids = true,
    .start = start,
    .prepare = prepare,
    .free = free_state,
    .record_type = hiperf_record_type,
    .feature_type = hiperf_feature_type,
    .event_name = event_name,
    .has_trailer = has_trailer,
    .server_pids_bit = SAMPLE_SERVER_PIDS,
    .allows_stack_id = allows_stack_id,
    .expand_stack_id = expand_stack_id,
    .place = hiperf_place,
    .unmapped_symbols = hiperf_unmapped_symbols,
};
