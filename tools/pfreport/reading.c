#include "reading.h"

#include "tools/common/progress.h"

struct reading *reading_open(struct report *report, const char *path)
{
    struct reading *reading = allocate(1, sizeof *reading);
    *reading = (struct reading){.path = path, .merges_events = report->merges_events};
    array_push(&report->readings, reading);
    reading->profile = tool_open(path);
    pf_profile_merge_strays(reading->profile); /* no view shows their addresses */
    return reading;
}

void reading_free(struct reading *reading)
{
    pf_adder_free(reading->adder);
    array_each (series, &reading->series) {
        pf_totals_free((*series)->totals);
        free((*series)->name);
        free(*series);
    }
    array_free(&reading->series);
    array_free(&reading->by_event);
    names_free(&reading->names);
    pf_trust_free(reading->trust);
    tool_abandon(reading->profile);
    free(reading);
}

/* "cpu_atom/cycles/u" gives "cycles:u". Other events keep their names. */
static char *name_on_any_core(const char *name)
{
    const char *first = strchr(name, '/'), *last = strrchr(name, '/');
    if (first == last || (strncmp(name, "cpu_", 4) != 0 && strncmp(name, "armv", 4) != 0))
        return allocate_format("%s", name);
    return allocate_format("%.*s%s%s", (int)(last - first - 1), first + 1, last[1] ? ":" : "", last + 1);
}

[[gnu::noinline]] static struct series *find_series(struct reading *reading, const struct pf_event *event)
{
    char *name = reading->merges_events ? name_on_any_core(event->name) : allocate_format("%s", event->name);
    array_each (known, &reading->series)
        if (reading->merges_events && strcmp((*known)->name, name) == 0) {
            free(name);
            return *known;
        }
    struct series *series = allocate(1, sizeof *series);
    *series = (struct series){.index = (uint32_t)reading->series.count,
                              .event = event,
                              .name = name,
                              .is_time = counts_time(event),
                              .totals = pf_totals_new()};
    return *array_push(&reading->series, series);
}

void reading_by_function(struct reading *reading, bool inlines)
{
    reading->adder = pf_adder_new(reading->profile, inlines, shared.profile.jobs);
}

const struct pf_sample *reading_next(struct reading *reading)
{
    const struct pf_sample *sample = pf_profile_next_sample(reading->profile);
    if (!sample)
        return nullptr;
    struct series **series = array_at(&reading->by_event, sample->event->index);
    if (unlikely(!*series))
        *series = find_series(reading, sample->event);
    if (reading->adder)
        pf_adder_add(reading->adder, (*series)->totals, sample->period);
    else
        pf_totals_add((*series)->totals, sample->stack, sample->period);
    progress_update(pf_profile_recording(reading->profile));
    return sample;
}

static int compare_series(const void *first, const void *second)
{
    const struct series *const *a = first, *const *b = second;
    return COMPARE((*a)->event->index, (*b)->event->index);
}

[[gnu::flatten]] static void read_the_rest(struct reading *reading)
{
    while (reading_next(reading))
        continue;
}

void reading_finish(struct reading *reading, bool needs_sources)
{
    if (!reading->adder)
        pf_profile_anticipate(reading->profile, needs_sources);
    read_the_rest(reading);
    if (reading->adder)
        pf_adder_finish(reading->adder);
    const struct pf_recording *recording = pf_profile_recording(reading->profile);
    if (pf_recording_failure(recording))
        tool_check_recording(recording);
    array_sort(&reading->series, compare_series);
    pf_profile_prefetch(reading->profile, needs_sources);
    names_collect(&reading->names, reading->profile, needs_sources);
    progress_clear();
}

static bool counts_switches(const struct series *series)
{
    return strcmp(series->name, "sched:sched_switch") == 0;
}

const char *series_summary(struct sheet *sheet, const struct series *series)
{
    struct pf_weight weight = pf_totals_weight(series->totals);
    const char *unit = counts_switches(series) ? "switches, not weighted by time" : pf_event_unit(series->event);
    return sheet_format(sheet, "%s: %s sample%s, %s%s%s", series->name, sheet_spell(sheet, as_count(weight.samples)),
                        weight.samples == 1 ? "" : "s", sheet_spell(sheet, as_amount(weight.period, series->is_time)),
                        series->is_time ? "" : " ", series->is_time ? "" : unit);
}

const char *skid_remark(struct sheet *sheet, const struct series *series)
{
    const struct pf_attr *attr = &series->event->attr;
    bool is_timer = attr->type == PERF_TYPE_SOFTWARE && series->is_time;
    if (!is_timer && (attr->type == PERF_TYPE_SOFTWARE || attr->type == PERF_TYPE_TRACEPOINT))
        return nullptr; /* these are taken by the very instruction */
    if (pf_attr_precision(attr) && !is_timer)
        return sheet_format(sheet, "%s is precise, at level %u of 3. Samples are shown where they were recorded.",
                            series->name, pf_attr_precision(attr));
    return sheet_format(
        sheet,
        "%s is not precise: a sample usually skids to an instruction after the slow one, and is shown where "
        "it was recorded. An event such as cycles:pp avoids that, where the CPU has it.",
        series->name);
}

void note_lost_samples(struct report *report, const struct reading *reading)
{
    uint64_t lost = pf_profile_tally(reading->profile).lost_samples;
    bool is_on_screen_already = report->terminal.is_screen && !report->is_json && !shared.quiet;
    if (lost && !is_on_screen_already)
        sheet_note(report->sheet, "%s lost %s samples, which are in no row.", reading->path,
                   sheet_spell(report->sheet, as_count(lost)));
}

const struct pf_trust *reading_trust(struct reading *reading, unsigned checks)
{
    if (!reading->trust)
        reading->trust = pf_trust_assess(reading->profile, checks | (reading->names.has_sources ? PF_TRUST_LINES : 0));
    return reading->trust;
}

void note_faulty_stacks(struct report *report, struct reading *reading)
{
    const struct pf_trust *trust = reading_trust(reading, PF_TRUST_CALLERS);
    for (size_t i = 0; i < trust->finding_count; i++) {
        const struct pf_finding *finding = &trust->findings[i];
        enum pf_finding_kind kind = finding->kind;
        bool is_flaw =
            kind == PF_FINDING_CUT_STACKS || kind == PF_FINDING_LONE_FRAMES || kind == PF_FINDING_HIDDEN_CALLERS;
        if ((is_flaw && finding->is_serious) || kind == PF_FINDING_NO_STACKS || kind == PF_FINDING_MERGED_STACKS)
            sheet_note(report->sheet, "Take care: %s.%s%s", finding->message, finding->advice ? " " : "",
                       finding->advice ?: "");
    }
}

static void note_hybrid_twins(struct report *report, const struct reading *reading)
{
    struct interner names = {};
    array_each (series, &reading->series) {
        AUTO_FREE char *name = name_on_any_core((*series)->name);
        if (strcmp(name, (*series)->name) != 0 && intern_string(&names, name)->value.number++)
            sheet_note(report->sheet, "Each kind of core counts %s apart. --merge-events adds them up.", name);
    }
    interner_free(&names);
}

static void note_silent_events(struct report *report, const struct reading *reading)
{
    AUTO_BUFFER struct buffer silent = {};
    const struct pf_event *event;
    for (size_t i = 0; (event = pf_recording_event(pf_profile_recording(reading->profile), i)); i++) {
        bool is_dummy = event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_DUMMY;
        bool is_only_read = event->is_added_counter || (event->attr.sample_type & PERF_SAMPLE_READ);
        bool has_samples = i < reading->by_event.count && reading->by_event.items[i];
        if (!has_samples && !is_dummy && !is_only_read && pf_filter_takes_event(&shared.profile.filter, event))
            put_format(&silent, "%s%s", silent.size ? ", " : "", event->name);
    }
    if (!reading->series.count)
        sheet_note(report->sheet, "There are no samples to show.");
    else if (silent.size)
        sheet_note(report->sheet, "No samples of %s.", buffer_string(&silent));
}

static void note_hidden_interpreter(struct report *report, const struct reading *reading)
{
    const struct pf_recording *recording = pf_profile_recording(reading->profile);
    const char *recorder = pf_recording_recorder(recording);
    if (!shared.profile.hide_interpreter || strcmp(recorder, "simpleperf") != 0)
        return;
    const struct pf_frame *frame;
    for (size_t id = 0; (frame = pf_profile_frame(reading->profile, id)); id++)
        if (frame->binary->kind == PF_CODE_INTERPRETED || frame->binary->kind == PF_CODE_JIT)
            return sheet_note(report->sheet, "The weight of Android's interpreter goes to the Java methods that it "
                                             "runs. --show-interpreter keeps its frames, as the other tools do.");
}

void describe_events(struct report *report, const struct reading *reading)
{
    struct sheet *sheet = report->sheet;
    sheet_list(sheet, "events");
    array_each (item, &reading->series) {
        const struct series *series = *item;
        if (counts_switches(series))
            sheet_note(sheet, "sched:sched_switch counts switches, however long each wait was. `pfreport offcpu` "
                              "weighs them by time.");
        if (!report->is_json)
            continue;
        sheet_row(sheet);
        sheet_cell(sheet, "event", nullptr, as_word(series->name));
        sheet_cell(sheet, "unit", nullptr, as_word(pf_event_unit(series->event)));
        sheet_cell(sheet, "samples", nullptr, as_count(pf_totals_weight(series->totals).samples));
        sheet_cell(sheet, "period", nullptr, as_count(pf_totals_weight(series->totals).period));
    }
    note_hybrid_twins(report, reading);
    note_hidden_interpreter(report, reading);
    note_silent_events(report, reading);
    note_lost_samples(report, reading);
}
