/* The weight of each function, or of whatever --sort names. */
#include "tools/pfreport/rows.h"

enum {
    THREAD_KEYS = SORT_COMM | SORT_PID | SORT_TID | SORT_CPU,
    CODE_KEYS = SORT_DSO | SORT_SYMBOL | SORT_FILE,
};

/* The samples of a series that agree in the thread keys. There may be thousands, so each is kept sparse. */
struct group {
    const struct series *series;
    const struct pf_thread *thread;
    int32_t cpu;
    ARRAY(struct pf_weighted_stack) stacks;
    ARRAY(ARRAY(uint64_t)) deltas; /* by event, then like `stacks` */
};

struct row {
    const struct group *group; /* NULL if samples were not grouped */
    struct pf_sum sum;
    size_t position; /* before sorting, which is also its place in each column of counters */
};

struct counter_column {
    const struct pf_event *event;
    ARRAY(uint64_t) self;
};

struct top {
    struct report *report;
    struct reading *reading;
    bool inlines;
    ARRAY(struct group) groups;
    struct interner group_keys;
    struct table group_by_thread; /* a shortcut to the above */
    struct table stack_positions; /* by group and stack; counting from 1 */

    /* Of the series being shown. */
    ARRAY(struct row) rows;
    ARRAY(struct counter_column) counters; /* by event */
    bool has_callers, has_inlined;
};

/* Counts from 1. */
static uint32_t find_group(struct top *top, const struct series *series, const struct pf_sample *sample)
{
    unsigned sort = top->report->sort;
    const struct pf_thread *thread = sample->thread;
    AUTO_FREE char *key = allocate_format("%u %d %d %d %s", series->index, sort & SORT_PID ? thread->pid : 0,
                                          sort & SORT_TID ? thread->tid : 0, sort & SORT_CPU ? sample->cpu : 0,
                                          sort & SORT_COMM ? thread->name : "");
    struct interned *known = intern_string(&top->group_keys, key);
    if (known->id == top->groups.count)
        array_push(&top->groups, (struct group){.series = series, .thread = thread, .cpu = sample->cpu});
    return known->id + 1;
}

static void add_to_group(struct top *top, const struct pf_sample *sample)
{
    const struct series *series = series_of(top->reading, sample->event);
    int32_t cpu = top->report->sort & SORT_CPU ? sample->cpu : 0;
    union table_value *id =
        table_slot(&top->group_by_thread, key_of_pair(sample->thread->id, series->index << 16 | (uint16_t)cpu));
    if (!id->number)
        id->number = find_group(top, series, sample);
    struct group *group = &top->groups.items[id->number - 1];

    bool needs_stack = top->report->sort & CODE_KEYS;
    union table_value *slot =
        table_slot(&top->stack_positions, key_of_pair((uint32_t)id->number, needs_stack ? sample->stack->id : 0));
    if (!slot->number) {
        array_push(&group->stacks, (struct pf_weighted_stack){.stack = sample->stack});
        slot->number = group->stacks.count;
    }
    pf_weight_add(&group->stacks.items[slot->number - 1].weight, (struct pf_weight){1, sample->period});
    for (uint32_t i = 0; i < sample->counter_count; i++) {
        auto deltas = array_at(&group->deltas, sample->counters[i].event->index);
        *array_at(deltas, slot->number - 1) += sample->counters[i].delta;
    }
}

/* Without code keys a group has one stack, which stands for all, so any key gives the one sum that has self weight. */
static struct pf_sums *sum_by_sort_keys(const struct top *top, struct pf_totals *totals)
{
    unsigned sort = top->report->sort;
    if (sort & SORT_SYMBOL)
        return pf_totals_sum(totals, PF_BY_FUNCTION, top->inlines);
    return pf_totals_sum(totals, sort & SORT_FILE ? PF_BY_FILE : PF_BY_BINARY, false);
}

static void add_rows(struct top *top, const struct group *group, struct pf_totals *totals)
{
    PF_AUTO(pf_sums) *sums = sum_by_sort_keys(top, totals);
    bool has_code = top->report->sort & CODE_KEYS;
    array_each (sum, sums) {
        size_t position = top->rows.count;
        array_push(&top->rows, (struct row){group, *sum, position});
        top->has_callers |= has_code && sum->total.samples != sum->self.samples;
        top->has_inlined |= sum->function && sum->function->is_inlined;
    }
}

/* The same stacks in the same order give the same sums, so a counter's sums line up with the rows from `first` on. */
static void add_counter(struct top *top, struct group *group, uint32_t event, struct pf_totals *scratch, size_t first)
{
    pf_totals_clear(scratch);
    for (size_t i = 0; i < group->stacks.count; i++)
        pf_totals_add(scratch, group->stacks.items[i].stack, *array_at(&group->deltas.items[event], i));
    PF_AUTO(pf_sums) *sums = sum_by_sort_keys(top, scratch);
    struct counter_column *column = array_at(&top->counters, event);
    column->event = pf_recording_event(pf_profile_recording(top->reading->profile), event);
    for (size_t i = 0; i < sums->count; i++)
        *array_at(&column->self, first + i) = sums->items[i].self.period;
}

static void add_grouped_rows(struct top *top, const struct series *series)
{
    PF_AUTO(pf_totals) *scratch = pf_totals_new();
    array_each (group, &top->groups) {
        if (group->series != series)
            continue;
        pf_totals_clear(scratch);
        array_each (weighted, &group->stacks)
            pf_totals_add_weight(scratch, weighted->stack, weighted->weight);
        size_t first = top->rows.count;
        add_rows(top, group, scratch);
        for (uint32_t event = 0; event < group->deltas.count; event++)
            if (group->deltas.items[event].count)
                add_counter(top, group, event, scratch, first);
    }
}

static void drop_rows_without_self(struct top *top)
{
    size_t kept = 0;
    array_each (row, &top->rows)
        if (row->sum.self.samples)
            top->rows.items[kept++] = *row;
    top->rows.count = kept;
}

static int compare_rows(const void *first, const void *second, void *report)
{
    const struct row *a = first, *b = second;
    return compare_sums(report, &a->sum, &b->sum) ?: COMPARE(a->position, b->position);
}

static void put_key_cells(struct top *top, const struct row *row)
{
    struct sheet *sheet = top->report->sheet;
    unsigned sort = top->report->sort;
    if (sort & SORT_CPU)
        sheet_cell(sheet, "cpu", "CPU", as_id(row->group->cpu));
    if (sort & SORT_PID)
        sheet_cell(sheet, "pid", "PID", as_id(row->group->thread->pid));
    if (sort & SORT_TID)
        sheet_cell(sheet, "tid", "TID", as_id(row->group->thread->tid));
    if (sort & SORT_COMM)
        sheet_cell(sheet, "comm", "Command", as_name(row->group->thread->name));
    if (sort & SORT_FILE) {
        const char *file = sort & SORT_SYMBOL ? function_file(row->sum.function) : row->sum.file;
        sheet_cell(sheet, "file", sort & SORT_SYMBOL ? "File" : nullptr, as_name(file));
    }
    if (sort & SORT_SYMBOL)
        function_cells(top->report, &top->reading->names, row->sum.function);
    else if (sort & CODE_KEYS)
        binary_cells(sheet, row->sum.binary);
    if ((sort & SORT_FILE) && !(sort & SORT_SYMBOL))
        sheet_cell(sheet, nullptr, "File", as_name(row->sum.file ?: "[unknown]"));
}

static void put_counter_cells(struct top *top, const struct row *row)
{
    struct sheet *sheet = top->report->sheet;
    array_each (column, &top->counters) {
        if (!column->event)
            continue;
        const char *key = top->report->is_json ? sheet_format(sheet, "counter:%s", column->event->name) : nullptr;
        sheet_cell(sheet, key, column->event->name,
                   as_amount(*array_at(&column->self, row->position), counts_time(column->event)));
    }
}

static void put_row(struct top *top, const struct series *series, const struct row *row)
{
    struct sheet *sheet = top->report->sheet;
    const struct pf_sum *sum = &row->sum;
    uint64_t whole = pf_totals_weight(series->totals).period;
    sheet_row(sheet);
    sheet_cell(sheet, "recording_id", nullptr, as_id(1));
    sheet_cell(sheet, "event", nullptr, as_word(series->name));
    sheet_cell(sheet, nullptr, "Self", as_heat(sum->self.period, whole));
    sheet_cell(sheet, nullptr, "Total", only_if(top->has_callers, as_percent(sum->total.period, whole)));
    sheet_cell(sheet, nullptr, "Innermost", only_if(top->has_inlined, as_percent(sum->innermost.period, whole)));
    sheet_cell(sheet, nullptr, "Samples", only_if(sum->self.samples, as_count(sum->self.samples)));
    sheet_cell(sheet, nullptr, amount_title(series), as_amount(sum->self.period, series->is_time));
    put_counter_cells(top, row);
    put_key_cells(top, row);
    weight_cells(sheet, "self", sum->self);
    weight_cells(sheet, "total", sum->total);
    weight_cells(sheet, "innermost", sum->innermost);
}

static void show_series(struct top *top, const struct series *series)
{
    struct report *report = top->report;
    top->has_callers = top->has_inlined = false;
    if (top->groups.count)
        add_grouped_rows(top, series);
    else
        add_rows(top, nullptr, series->totals);
    if (!(report->sort & CODE_KEYS))
        drop_rows_without_self(top);
    if (top->rows.count)
        qsort_r(top->rows.items, top->rows.count, sizeof *top->rows.items, compare_rows, report);

    sheet_heading(report->sheet, "%s", series_summary(report->sheet, series));
    uint64_t whole = pf_totals_weight(series->totals).period;
    for (size_t i = 0; i < top->rows.count; i++) {
        const struct row *row = &top->rows.items[i];
        if (ends_table(report, i, top->rows.count, percent_of(ordering_weight(report, &row->sum).period, whole)))
            break;
        put_row(top, series, row);
    }
    if (top->has_inlined && report->order == ORDER_SELF && !report->is_json)
        sheet_note(report->sheet, "Self includes the code inlined in a function; Innermost leaves it out. "
                                  "--order=innermost ranks inlined functions too.");

    array_free(&top->rows);
    array_each (column, &top->counters)
        array_free(&column->self);
    array_free(&top->counters);
}

static bool has_counters(const struct pf_recording *recording)
{
    const struct pf_event *event;
    for (size_t i = 0; (event = pf_recording_event(recording, i)); i++)
        if (event->attr.sample_type & PERF_SAMPLE_READ)
            return true;
    return false;
}

static void free_groups(struct top *top)
{
    array_each (group, &top->groups) {
        array_each (deltas, &group->deltas)
            array_free(deltas);
        array_free(&group->deltas);
        array_free(&group->stacks);
    }
    array_free(&top->groups);
    interner_free(&top->group_keys);
    table_free(&top->group_by_thread);
    table_free(&top->stack_positions);
}

void show_top(struct report *report)
{
    report->sort = report->sort ?: SORT_SYMBOL;
    struct top top = {.report = report, .reading = reading_open(report, report->files[0])};
    top.inlines = shared.profile.symbols.inlines && (report->sort & SORT_SYMBOL);
    bool needs_sources = top.inlines || (report->sort & SORT_FILE);
    if ((report->sort & THREAD_KEYS) || has_counters(pf_profile_recording(top.reading->profile))) {
        pf_profile_anticipate(top.reading->profile, needs_sources);
        for (const struct pf_sample *sample; (sample = reading_next(top.reading));)
            add_to_group(&top, sample);
    } else if (!(report->sort & SORT_FILE)) {
        reading_by_function(top.reading, top.inlines);
    }
    reading_finish(top.reading, needs_sources);

    sheet_list(report->sheet, "rows");
    array_each (series, &top.reading->series) {
        show_series(&top, *series);
        if ((report->sort & SORT_CPU) && !((*series)->event->attr.sample_type & PERF_SAMPLE_CPU))
            sheet_note(report->sheet, "Samples have no CPU number. Record with `perf record --sample-cpu`.");
    }
    describe_events(report, top.reading);
    free_groups(&top);
}
