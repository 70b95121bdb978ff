#include "libparse/dialects/event_names.h"
#include "libparse/dialects/scan.h"
#include "libparse/dialects/simpleperf/symbol_files.h"
#include "support/match.h"

#include <pftools/tracepoint.h>

constexpr uint64_t ADDED_COUNTER_PERIOD = 1ULL << 62;

static void start(struct pf_recording *recording)
{
    struct simpleperf *simpleperf = recording->dialect_state = arena_new(&recording->arena, struct simpleperf);
    symbol_tables_init(&simpleperf->tables);
    simpleperf->kernel = symbol_table_new(&simpleperf->tables);
    recording->facts.is_from_other_system = true;
}

static bool was_given(const struct pf_recording *recording, const char *option)
{
    return recording->facts.command_line && strstr(recording->facts.command_line, option);
}

/* Since late 2017 it stores call sites and joins stacks. It began to date its files at the same time. */
static bool is_modern(const struct pf_recording *recording)
{
    bool was_killed = !recording->features.count;
    return was_killed || simpleperf_of(recording)->is_dated ||
           listed_feature(recording, SIMPLEPERF_DEBUG_UNWIND, SIMPLEPERF_INIT_MAP);
}

static void prepare(struct pf_recording *recording, struct pf_bytes data)
{
    struct pf_facts *facts = &recording->facts;
    facts->callers_are_call_sites = is_modern(recording);
    facts->stacks_may_be_merged =
        is_modern(recording) && (was_given(recording, " -g") || was_given(recording, " dwarf")) &&
        !was_given(recording, "--no-unwind") && !was_given(recording, "--no-callchain-joiner");
    /* It also runs on desktops. */
    if (facts->arch && starts_with(facts->arch, "x86") && !simpleperf_of(recording)->is_android)
        facts->is_from_other_system = false;
    if (!listed_feature(recording, SIMPLEPERF_FILE, SIMPLEPERF_INIT_MAP))
        gather_symbol_records(recording, recording_cursor(recording, data));
}

static void free_state(struct pf_recording *recording)
{
    struct simpleperf *simpleperf = simpleperf_of(recording);
    if (!simpleperf)
        return;
    symbol_tables_free(&simpleperf->tables);
    interner_free(&simpleperf->files);
    table_free(&simpleperf->symbol_maps);
    array_free(&simpleperf->dex_files);
    interner_free(&simpleperf->dex_methods);
    buffer_free(&simpleperf->kallsyms);
}

static void put_plain_name(struct buffer *name, const struct simpleperf *simpleperf, const struct pf_event *event)
{
    const struct pf_attr *attr = &event->attr;
    struct pf_bytes listed = simpleperf_listed_event_name(simpleperf, attr);
    if (listed.size) {
        put_bytes(name, listed.data, listed.size);
    } else if (generic_event_name(attr)) {
        put_string(name, generic_event_name(attr));
    } else if (event->tracepoint) {
        put_format(name, "%s:%s", event->tracepoint->system, event->tracepoint->name);
    } else if (attr->type == PERF_TYPE_HW_CACHE) {
        char spelled[128];
        pf_attr_spell(attr, spelled, sizeof spelled);
        put_bytes(name, spelled, strcspn(spelled, ":"));
    } else {
        put_string(name, "unknown");
    }
}

static const char *event_name(struct pf_recording *recording, struct pf_event *event)
{
    const struct pf_attr *attr = &event->attr;
    event->is_added_counter = !pf_attr_has(attr, PF_ATTR_FREQ) && attr->period == ADDED_COUNTER_PERIOD;

    AUTO_BUFFER struct buffer name = {};
    put_plain_name(&name, simpleperf_of(recording), event);
    if (pf_attr_has(attr, PF_ATTR_EXCLUDE_KERNEL) != pf_attr_has(attr, PF_ATTR_EXCLUDE_USER))
        put_string(&name, pf_attr_has(attr, PF_ATTR_EXCLUDE_KERNEL) ? ":u" : ":k");
    if (event->name && strcmp(event->name, buffer_string(&name)) == 0)
        return event->name;
    return arena_copy(&recording->arena, name.data, name.size);
}

const struct dialect simpleperf_dialect = {
    .name = "simpleperf",
    .is_stored_in_order = true,
    .first_wide_type = SIMPLEPERF_KERNEL_SYMBOL,
    .split_type = SIMPLEPERF_SPLIT,
    .split_end_type = SIMPLEPERF_SPLIT_END,
    .initial_records_feature = SIMPLEPERF_INIT_MAP,
    .compresses_auxtrace = true,
    .tolerates_unknown_ids = true,
    .stack_size_0_is_whole = true,
    .start = start,
    .prepare = prepare,
    .free = free_state,
    .record_type = simpleperf_record_type,
    .feature_type = simpleperf_feature_type,
    .event_name = event_name,
    .place = simpleperf_place,
    .unmapped_symbols = simpleperf_unmapped_symbols,
    .dex_method = simpleperf_dex_method,
};
