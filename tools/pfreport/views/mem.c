/* Sampled memory accesses: by the level that served them, by latency, by the code that made them, and by address. */
#include "tools/pfreport/rows.h"

enum aspect {
    BY_LEVEL,
    BY_LATENCY,
    BY_FUNCTION,
    BY_ADDRESS,
    ASPECT_COUNT,
};

struct bin {
    uint64_t key;
    const struct pf_frame *code, *data; /* of the first access */
    int32_t pid;
    const char *level;
    struct pf_weight weight;
    uint64_t timed, latency, worst_latency;
};

struct bins {
    struct table positions; /* counting from 1 */
    ARRAY(struct bin) list;
};

struct accesses {
    struct bins bins[ASPECT_COUNT];
    struct bin all;
};

struct mem {
    struct report *report;
    struct reading *reading;
    ARRAY(struct accesses) by_series;
    struct table level_by_source; /* each is interned in `levels` */
    struct interner levels;
    struct interner places; /* a process and an address */
};

static void add_bin(struct bin *sum, const struct bin *more)
{
    pf_weight_add(&sum->weight, more->weight);
    sum->timed += more->timed;
    sum->latency += more->latency;
    if (more->worst_latency > sum->worst_latency)
        sum->worst_latency = more->worst_latency;
}

static void add_to(struct bins *bins, uint64_t key, const struct bin *access)
{
    union table_value *position = table_slot(&bins->positions, key);
    if (position->number) {
        add_bin(&bins->list.items[position->number - 1], access);
    } else {
        array_push(&bins->list, *access);
        position->number = bins->list.count;
    }
}

/* NULL if the sample does not say, as with events that are not accesses. */
static const struct interned *level_of(struct mem *view, uint64_t data_src)
{
    union table_value *slot = table_slot(&view->level_by_source, data_src);
    if (!slot->pointer) {
        struct pf_data_source source;
        pf_data_source_spell(data_src, &source);
        AUTO_FREE char *words = allocate_format("%s%s%s", source.operation, *source.operation ? ", " : "",
                                                *source.level ? source.level : "level not reported");
        slot->pointer = intern_string(&view->levels, *source.operation || *source.level ? words : "");
    }
    const struct interned *level = slot->pointer;
    return level->size ? level : nullptr;
}

static void add_sample(struct mem *view, const struct pf_sample *sample)
{
    const struct pf_sample_record *fields = &sample->record->sample;
    const struct interned *level = level_of(view, fields->data_src);
    if (!fields->address && !level && !fields->weight)
        return;
    struct accesses *accesses = array_at(&view->by_series, series_of(view->reading, sample->event)->index);
    struct bin access = {.code = sample->frame,
                         .pid = sample->thread->pid,
                         .weight = {1, sample->period},
                         .timed = fields->weight != 0,
                         .latency = fields->weight,
                         .worst_latency = fields->weight};
    add_bin(&accesses->all, &access);
    add_to(&accesses->bins[BY_FUNCTION], sample->frame->id, &access);
    if (level) {
        access.level = level->bytes;
        add_to(&accesses->bins[BY_LEVEL], level->id, &access);
    }
    if (fields->weight) {
        access.key = 1ULL << (63 - __builtin_clzll(fields->weight));
        add_to(&accesses->bins[BY_LATENCY], access.key, &access);
    }
    if (fields->address) {
        uint64_t place[] = {sample->thread->process, fields->address, (uintptr_t)access.level};
        access.key = fields->address;
        access.data = pf_profile_frame_at(view->reading->profile, fields->address);
        add_to(&accesses->bins[BY_ADDRESS], intern(&view->places, place, sizeof place)->id, &access);
    }
}

static void free_bins(struct bins *bins)
{
    table_free(&bins->positions);
    array_free(&bins->list);
}

/* Samples were binned by frame, so that no name was looked up while reading. */
static void merge_frames_into_functions(struct bins *bins)
{
    struct bins functions = {};
    array_each (bin, &bins->list)
        add_to(&functions, (uintptr_t)pf_frame_function(bin->code), bin);
    free_bins(bins);
    *bins = functions;
}

static int compare_keys(const void *a, const void *b)
{
    return COMPARE(((const struct bin *)a)->key, ((const struct bin *)b)->key);
}

static int compare_costs(const void *first, const void *second)
{
    const struct bin *a = first, *b = second;
    int order = COMPARE(b->latency, a->latency) ?: COMPARE(b->weight.period, a->weight.period);
    return order ?: compare_keys(a, b) ?: compare_places(a->code, b->code);
}

static void put_key_cells(struct mem *view, enum aspect aspect, const struct bin *bin)
{
    struct sheet *sheet = view->report->sheet;
    if (aspect == BY_ADDRESS) {
        sheet_cell(sheet, "pid", "PID", as_id(bin->pid));
        sheet_cell(sheet, "address", "Address", as_address(bin->key));
        sheet_cell(sheet, "mapping", nullptr, as_name(bin->data->binary->path));
        sheet_cell(sheet, nullptr, "Mapping", as_name(base_name(bin->data->binary->path)));
    }
    if (aspect == BY_LEVEL || aspect == BY_ADDRESS)
        sheet_cell(sheet, "level", "Level", as_name(bin->level));
    if (aspect == BY_LATENCY) {
        sheet_cell(sheet, "lowest", "From", as_count(bin->key));
        sheet_cell(sheet, "highest", "To", as_count(bin->key * 2 - 1));
    }
    if (aspect == BY_FUNCTION)
        function_cells(view->report, &view->reading->names, pf_frame_function(bin->code));
}

static void show_aspect(struct mem *view, const struct series *series, struct accesses *accesses, enum aspect aspect)
{
    static const char *const titles[] = {"level", "latency", "function", "address"};
    struct sheet *sheet = view->report->sheet;
    struct bins *bins = &accesses->bins[aspect];
    const struct bin *all = &accesses->all;
    if (aspect == BY_FUNCTION)
        merge_frames_into_functions(bins);
    array_sort(&bins->list, aspect == BY_LATENCY ? compare_keys : compare_costs);
    if (bins->list.count)
        sheet_heading(sheet, "%s: %s accesses by %s", series->name, sheet_spell(sheet, as_count(all->weight.samples)),
                      titles[aspect]);
    for (size_t i = 0; i < bins->list.count; i++) {
        const struct bin *bin = &bins->list.items[i];
        struct cell share = as_heat(bin->weight.period, all->weight.period);
        struct cell cost = as_heat(bin->latency, all->latency);
        if (aspect != BY_LATENCY && ends_table(view->report, i, bins->list.count, all->timed ? cost.real : share.real))
            break;
        sheet_row(sheet);
        sheet_cell(sheet, "event", nullptr, as_word(series->name));
        sheet_cell(sheet, "latency", nullptr, only_if(bin->timed, as_count(bin->latency)));
        sheet_cell(sheet, nullptr, "Latency", only_if(all->timed, cost));
        sheet_cell(sheet, nullptr, "Share", share);
        sheet_cell(sheet, "samples", "Samples", as_count(bin->weight.samples));
        sheet_cell(sheet, "period", nullptr, as_count(bin->weight.period));
        sheet_cell(sheet, "mean_latency", "Mean", as_number(CELL_REAL, (double)bin->latency / (double)bin->timed));
        sheet_cell(sheet, "worst_latency", "Worst", only_if(bin->timed, as_count(bin->worst_latency)));
        put_key_cells(view, aspect, bin);
    }
    if (all->timed && !view->report->is_json)
        sheet_note(sheet,
                   "Latency is a row's part of all sampled latency, and Share its part of the accesses. Mean and "
                   "Worst are in the CPU's unit, usually cycles.");
    free_bins(bins);
}

void show_mem(struct report *report)
{
    static const char *const lists[] = {"levels", "latencies", "functions", "rows"};
    struct mem view = {.report = report, .reading = reading_open(report, report->files[0])};
    for (const struct pf_sample *sample; (sample = reading_next(view.reading));)
        add_sample(&view, sample);
    reading_finish(view.reading, false);
    if (!view.by_series.count)
        die("%s has no memory accesses. Record with `perf mem record`, or `perf record -d -e page-faults` for "
            "addresses alone",
            view.reading->path);

    for (enum aspect aspect = 0; aspect < ASPECT_COUNT; aspect++) {
        sheet_list(report->sheet, lists[aspect]);
        array_each (series, &view.reading->series)
            show_aspect(&view, *series, array_at(&view.by_series, (*series)->index), aspect);
    }
    describe_events(report, view.reading);
    array_free(&view.by_series);
    table_free(&view.level_by_source);
    interner_free(&view.levels);
    interner_free(&view.places);
}
