/* The edges in the samples' branch stacks: how often each was taken, and mispredicted. */
#include "tools/pfreport/rows.h"

struct edge {
    const struct pf_frame *from, *to;
    uint64_t count;
    uint64_t judged, mispredicted; /* `judged` came with a word on their prediction */
    uint64_t timed, cycles;
};

struct edges {
    struct table positions; /* by the frames' ids; counting from 1 */
    ARRAY(struct edge) list;
    struct edge all;
};

struct branches {
    struct report *report;
    struct reading *reading;
    ARRAY(struct edges) by_series;
};

static struct edges *edges_of(struct branches *view, const struct series *series)
{
    return array_at(&view->by_series, series->index);
}

static void count_branch(struct edge *edge, const struct pf_branch *branch)
{
    edge->count++;
    edge->judged += branch->mispredicted || branch->predicted;
    edge->mispredicted += branch->mispredicted;
    edge->timed += branch->cycles != 0;
    edge->cycles += branch->cycles;
}

static void add_branch(struct edges *edges, struct pf_profile *profile, const struct pf_branch *branch)
{
    if (!branch->from && !branch->to)
        return; /* an unused slot of the hardware's buffer */
    const struct pf_frame *from = pf_profile_frame_at(profile, branch->from);
    const struct pf_frame *to = pf_profile_frame_at(profile, branch->to);
    union table_value *position = table_slot(&edges->positions, key_of_pair(from->id, to->id));
    if (!position->number) {
        array_push(&edges->list, (struct edge){.from = from, .to = to});
        position->number = edges->list.count;
    }
    count_branch(&edges->list.items[position->number - 1], branch);
    count_branch(&edges->all, branch);
}

static int compare_counts(const void *first, const void *second)
{
    const struct edge *a = first, *b = second;
    return COMPARE(b->count, a->count) ?: compare_places(a->from, b->from) ?: compare_places(a->to, b->to);
}

static int compare_mispredictions(const void *first, const void *second)
{
    const struct edge *a = first, *b = second;
    return COMPARE(b->mispredicted, a->mispredicted) ?: compare_counts(a, b);
}

static void put_end(struct branches *view, const char *side, const char *title, const struct pf_frame *frame)
{
    struct sheet *sheet = view->report->sheet;
    const struct pf_function *function = pf_frame_function(frame);
    const struct pf_source *source = pf_frame_source(frame);
    unsigned long long address = pf_frame_address(frame);
    if (view->report->is_json) {
        static const char *const keys[] = {"dso", "symbol", "address", "file", "line"};
        struct cell cells[] = {as_name(frame->binary->path), as_name(function->name), as_address(address),
                               as_name(source->file), only_if(source->line, as_id(source->line))};
        for (size_t i = 0; i < COUNT_OF(keys); i++)
            sheet_cell(sheet, sheet_format(sheet, "%s_%s", side, keys[i]), nullptr, cells[i]);
        return;
    }
    if (!function->name && frame->binary->kind != PF_CODE_NATIVE) {
        sheet_cell(sheet, nullptr, title, as_name(sheet_format(sheet, "0x%llx", address)));
        return;
    }
    const char *line = line_label(sheet, source->file, source->line);
    const char *label = sheet_format(sheet, "%s+0x%llx%s%s", function->name ?: binary_label(frame->binary),
                                     address - function->address, line ? " " : "", line ?: "");
    sheet_cell(sheet, nullptr, title, as_name(label));
}

static void put_edges(struct branches *view, const struct series *series, struct edges *edges, bool by_mispredictions)
{
    struct sheet *sheet = view->report->sheet;
    array_sort(&edges->list, by_mispredictions ? compare_mispredictions : compare_counts);
    for (size_t i = 0; i < edges->list.count; i++) {
        const struct edge *edge = &edges->list.items[i];
        struct cell share = by_mispredictions ? as_heat(edge->mispredicted, edges->all.mispredicted)
                                              : as_heat(edge->count, edges->all.count);
        if (ends_table(view->report, i, edges->list.count, share.real))
            break;
        sheet_row(sheet);
        sheet_cell(sheet, "event", nullptr, as_word(series->name));
        sheet_cell(sheet, nullptr, "Share", share);
        sheet_cell(sheet, "count", "Taken", as_count(edge->count));
        sheet_cell(sheet, "mispredicted", "Missed", only_if(edge->judged, as_count(edge->mispredicted)));
        sheet_cell(sheet, nullptr, "Rate", only_if(edge->judged, as_percent(edge->mispredicted, edge->judged)));
        sheet_cell(sheet, "mean_cycles", "Cycles", as_number(CELL_REAL, (double)edge->cycles / (double)edge->timed));
        put_end(view, "from", "From", edge->from);
        put_end(view, "to", "To", edge->to);
    }
}

static void put_most_mispredicted(struct branches *view, const struct series *series, struct edges *edges)
{
    struct sheet *sheet = view->report->sheet;
    size_t kept = 0;
    array_each (edge, &edges->list)
        if (edge->mispredicted)
            edges->list.items[kept++] = *edge;
    edges->list.count = kept;
    sheet_heading(sheet, "%s: %s mispredicted branches, %.2f%% of those taken", series->name,
                  sheet_spell(sheet, as_count(edges->all.mispredicted)),
                  percent_of(edges->all.mispredicted, edges->all.judged));
    put_edges(view, series, edges, true);
}

static void show_series(struct branches *view, const struct series *series, struct edges *edges)
{
    struct report *report = view->report;
    if (report->order != ORDER_MISPREDICTED) {
        sheet_heading(report->sheet, "%s: %s branches recorded", series->name,
                      sheet_spell(report->sheet, as_count(edges->all.count)));
        put_edges(view, series, edges, false);
    }
    if (!edges->all.judged)
        sheet_note(report->sheet, "The CPU did not report which branches of %s were mispredicted.", series->name);
    else if (report->order == ORDER_MISPREDICTED || (!report->is_json && edges->all.mispredicted))
        put_most_mispredicted(view, series, edges);
    if (series->event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        sheet_note(report->sheet, "%s recorded call stacks, so these count calls under way, not calls made.",
                   series->name);
}

void show_branches(struct report *report)
{
    struct branches view = {.report = report, .reading = reading_open(report, report->files[0])};
    bool has_branches = false;
    for (const struct pf_sample *sample; (sample = reading_next(view.reading));) {
        struct edges *edges = edges_of(&view, series_of(view.reading, sample->event));
        const struct pf_branches *branches = &sample->record->sample.branches;
        for (size_t i = 0; i < branches->count; i++) {
            struct pf_branch branch = pf_branch_at(branches, i);
            add_branch(edges, view.reading->profile, &branch);
        }
        has_branches |= edges->all.count != 0;
    }
    reading_finish(view.reading, has_branches);
    if (!has_branches)
        die("%s has no branch stacks. Record with `perf record -b`, on a CPU that keeps them (Intel LBR, AMD LbrV2, "
            "Arm BRBE)",
            view.reading->path);

    sheet_list(report->sheet, "rows");
    array_each (series, &view.reading->series) {
        struct edges *edges = edges_of(&view, *series);
        if (edges->all.count)
            show_series(&view, *series, edges);
        table_free(&edges->positions);
        array_free(&edges->list);
    }
    describe_events(report, view.reading);
    array_free(&view.by_series);
}
