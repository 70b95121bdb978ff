/* The weight of each source line. */
#include "tools/pfreport/rows.h"
#include "tools/pfreport/sources.h"
#include "tools/pfreport/symbol.h"

typedef ARRAY(struct pf_sum) sum_list;

struct lines {
    struct report *report;
    struct reading *reading;
    struct selection selection;
    struct sources sources;
    bool has_any_line;
};

static void put_place(struct lines *view, const struct pf_sum *sum)
{
    struct report *report = view->report;
    struct sheet *sheet = report->sheet;
    const struct source_file *file = source_file(&view->sources, sum->binary, sum->file);
    sheet_cell(sheet, "dso", nullptr, as_name(sum->binary->path));
    identity_cells(report, sum->function);
    sheet_cell(sheet, nullptr, "Function",
               only_if(!report->symbol, as_function(report, &view->reading->names, sum->function)));
    sheet_cell(sheet, "file", nullptr, as_name(sum->file));
    sheet_cell(sheet, "line", nullptr, only_if(sum->line, as_id(sum->line)));
    const char *place = line_label(sheet, sum->file, sum->line);
    sheet_cell(sheet, nullptr, "Line", place ? as_name(place) : styled(FAINT, as_name(binary_label(sum->binary))));
    sheet_cell(sheet, "source", "Source", as_prose(source_line(&view->sources, file, sum->line)));
    sheet_cell(sheet, "source_is_newer", nullptr, as_flag(file->is_newer));
}

static void put_row(struct lines *view, const struct series *series, const struct pf_sum *sum, bool has_callers)
{
    struct sheet *sheet = view->report->sheet;
    uint64_t whole = pf_totals_weight(series->totals).period;
    sheet_row(sheet);
    sheet_cell(sheet, "event", nullptr, as_word(series->name));
    sheet_cell(sheet, nullptr, "Self", as_heat(sum->self.period, whole));
    sheet_cell(sheet, nullptr, "Total", only_if(has_callers, as_percent(sum->total.period, whole)));
    sheet_cell(sheet, nullptr, "Samples", as_count(sum->self.samples));
    put_place(view, sum);
    weight_cells(sheet, "self", sum->self);
    weight_cells(sheet, "total", sum->total);
}

static void show_series(struct lines *view, const struct series *series)
{
    struct report *report = view->report;
    PF_AUTO(pf_sums) *sums = pf_totals_sum(series->totals, PF_BY_LINE, true);
    size_t kept = 0;
    bool has_callers = false;
    array_each (sum, sums) {
        if (report->symbol && !selection_has(&view->selection, sum->function))
            continue;
        has_callers |= sum->total.samples != sum->self.samples;
        view->has_any_line |= sum->line != 0;
        sums->items[kept++] = *sum;
    }
    sums->count = kept;
    if (!kept)
        return;
    sort_sums(report, sums);

    sheet_heading(report->sheet, "%s", series_summary(report->sheet, series));
    uint64_t whole = pf_totals_weight(series->totals).period;
    for (size_t i = 0; i < kept; i++) {
        if (ends_table(report, i, kept, percent_of(ordering_weight(report, &sums->items[i]).period, whole)))
            break;
        put_row(view, series, &sums->items[i], has_callers);
    }
}

/* One sum for each line of a physical function at which sampled code was inlined. */
static void sum_inline_sites(const struct lines *view, const struct series *series, sum_list *sites)
{
    struct interner places = {};
    const struct pf_weighted_stack *weighted;
    for (size_t i = 0; (weighted = pf_totals_stack(series->totals, i)); i++) {
        const struct pf_frame *frame = weighted->stack->frame;
        const struct pf_source *site = pf_frame_source(frame);
        if (!site->caller)
            continue;
        while (site->caller)
            site = site->caller;
        if (view->report->symbol && !selection_has(&view->selection, site->function))
            continue;
        uintptr_t place[] = {(uintptr_t)site->function, (uintptr_t)site->file, site->line};
        uint32_t index = intern(&places, place, sizeof place)->id;
        struct pf_sum *sum = array_at(sites, index);
        if (!sum->binary)
            *sum = (struct pf_sum){
                .binary = frame->binary, .function = site->function, .file = site->file, .line = site->line};
        pf_weight_add(&sum->self, weighted->weight);
        pf_weight_add(&sum->total, weighted->weight);
    }
    interner_free(&places);
}

/* In C++ and Rust the hottest lines are mostly the standard library's, and these are the ones to change. */
static void show_inline_sites(struct lines *view, const struct series *series)
{
    struct report *report = view->report;
    struct sheet *sheet = report->sheet;
    AUTO_ARRAY sum_list sites = {};
    sum_inline_sites(view, series, &sites);
    if (!sites.count)
        return;
    sort_sums(report, &(struct pf_sums){sites.items, sites.count});

    sheet_heading(sheet, "%s: samples in inlined code, by the line that it was inlined at", series->name);
    uint64_t whole = pf_totals_weight(series->totals).period;
    for (size_t i = 0; i < sites.count; i++) {
        const struct pf_sum *site = &sites.items[i];
        if (ends_table(report, i, sites.count, percent_of(site->self.period, whole)))
            break;
        sheet_row(sheet);
        sheet_cell(sheet, "event", nullptr, as_word(series->name));
        sheet_cell(sheet, nullptr, "Share", as_heat(site->self.period, whole));
        sheet_cell(sheet, nullptr, "Samples", as_count(site->self.samples));
        put_place(view, site);
        weight_cells(sheet, "self", site->self);
    }
}

void show_lines(struct report *report)
{
    struct lines view = {.report = report, .reading = reading_open(report, report->files[0]), .sources.report = report};
    reading_finish(view.reading, true);
    view.selection = select_symbol(&view.reading->names, report->symbol);
    sheet_list(report->sheet, "rows");
    array_each (series, &view.reading->series)
        show_series(&view, *series);
    sheet_list(report->sheet, "inline_sites");
    array_each (series, &view.reading->series)
        show_inline_sites(&view, *series);
    if (!view.has_any_line && view.reading->series.count)
        sheet_note(report->sheet, "No sample has a line. Compile with -g, or give the debug files with --symbol-dir.");
    describe_events(report, view.reading);
    selection_free(&view.selection);
    sources_free(&view.sources);
}
