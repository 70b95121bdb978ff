/* One function's direct callers and callees. */
#include "tools/pfreport/rows.h"
#include "tools/pfreport/symbol.h"

struct callers {
    struct report *report;
    struct reading *reading;
    const struct series *series;
    const struct pf_sums *calls; /* heaviest first */
    const struct pf_sum *focus;
};

static void start_row(const struct callers *view, const char *role, const char *title, struct pf_weight weight)
{
    struct sheet *sheet = view->report->sheet;
    sheet_row(sheet);
    sheet_cell(sheet, "event", nullptr, as_word(view->series->name));
    sheet_cell(sheet, "role", nullptr, as_word(role));
    sheet_cell(sheet, nullptr, title, as_heat(weight.period, view->focus->total.period));
    sheet_cell(sheet, nullptr, "Of all", as_percent(weight.period, pf_totals_weight(view->series->totals).period));
    sheet_cell(sheet, nullptr, "Samples", as_count(weight.samples));
    sheet_cell(sheet, nullptr, amount_title(view->series), as_amount(weight.period, view->series->is_time));
    weight_cells(sheet, "total", weight);
}

static void show_neighbours(const struct callers *view, bool are_callers)
{
    struct report *report = view->report;
    AUTO_ARRAY ARRAY(const struct pf_sum *) calls = {};
    array_each (call, view->calls)
        if (call->caller && (are_callers ? call->function : call->caller) == view->focus->function)
            array_push(&calls, call);

    sheet_heading(report->sheet, "%s%s", are_callers ? "Called by" : "Calls", calls.count ? "" : ": nothing recorded");
    for (size_t i = 0; i < calls.count; i++) {
        const struct pf_sum *call = calls.items[i];
        if (ends_table(report, i, calls.count, percent_of(call->total.period, view->focus->total.period)))
            break;
        start_row(view, are_callers ? "caller" : "callee", "Share", call->total);
        function_cells(report, &view->reading->names, are_callers ? call->caller : call->function);
        if (call->caller == call->function)
            sheet_note(report->sheet, "A recursive stack counts once for each different call in it, so shares can "
                                      "add up to more than 100%%.");
    }
}

static void show_function(const struct callers *view)
{
    struct report *report = view->report;
    struct sheet *sheet = report->sheet;
    const struct pf_sum *focus = view->focus;
    uint64_t whole = pf_totals_weight(view->series->totals).period;
    sheet_heading(sheet, "%s in %s", brief_label(&view->reading->names, focus->function), binary_label(focus->binary));
    sheet_paragraph(sheet, PLAIN, 0,
                    sheet_format(sheet, "%.2f%% in total and %.2f%% outside its callees, of %s",
                                 percent_of(focus->total.period, whole), percent_of(focus->innermost.period, whole),
                                 series_summary(sheet, view->series)));
    if (report->is_json) {
        start_row(view, "function", nullptr, focus->total);
        function_cells(report, &view->reading->names, focus->function);
        weight_cells(sheet, "self", focus->self);
        weight_cells(sheet, "innermost", focus->innermost);
    }
    show_neighbours(view, true);
    show_neighbours(view, false);
}

void show_callers(struct report *report)
{
    bool inlines = shared.profile.symbols.inlines;
    struct reading *reading = reading_open(report, report->files[0]);
    reading_by_function(reading, inlines);
    reading_finish(reading, inlines);
    AUTO_SELECTION struct selection selection = select_symbol(&reading->names, report->symbol);
    report->order = ORDER_TOTAL;

    sheet_list(report->sheet, "rows");
    array_each (series, &reading->series) {
        PF_AUTO(pf_sums) *functions = pf_totals_sum((*series)->totals, PF_BY_FUNCTION, inlines);
        PF_AUTO(pf_sums) *calls = pf_totals_sum((*series)->totals, PF_BY_CALL, inlines);
        sort_sums(report, functions);
        sort_sums(report, calls);
        array_each (sum, functions)
            if (selection_has(&selection, sum->function))
                show_function(&(struct callers){report, reading, *series, calls, sum});
    }
    note_faulty_stacks(report, reading);
    describe_events(report, reading);
}
