/* How each function's weight changed between two recordings, and whether sampling alone could explain it. */
#include "tools/pfreport/matching.h"
#include "tools/pfreport/rows.h"

/* Three standard deviations: a table has many rows, and at two, one in twenty would stand out by chance. */
static const double NOISE_DEVIATIONS = 3;
static const double SMALLEST_FAILING_PERCENT = 1;

struct side {
    struct reading *reading;
    ARRAY(double) squared_periods; /* by series */
    const struct series *series;   /* the one being compared */
};

struct diff {
    struct report *report;
    struct side sides[2];
};

static double *squares_of(struct side *side, const struct series *series)
{
    return array_at(&side->squared_periods, series->index);
}

static void read_side(struct report *report, struct side *side, const char *path)
{
    side->reading = reading_open(report, path);
    reading_by_function(side->reading, false);
    for (const struct pf_sample *sample; (sample = reading_next(side->reading));)
        *squares_of(side, series_of(side->reading, sample->event)) += (double)sample->period * (double)sample->period;
    reading_finish(side->reading, false);
}

/*
 * Samples arrive as a Poisson process, so the variance of their sum is the sum of their squared periods. Those are
 * estimated from the function's mean period or from the event's, whichever gives more; one sample is added, so that a
 * function that was never caught is not taken to be certainly absent.
 */
static double variance(const struct side *side, struct pf_weight weight)
{
    double whole = (double)pf_totals_weight(side->series->totals).period;
    bool has_periods = whole > 0 && side->squared_periods.items;
    double period = has_periods ? side->squared_periods.items[side->series->index] / whole : 0;
    if (weight.samples)
        period = fmax(period, (double)weight.period / (double)weight.samples);
    return ((double)weight.period + period) * period;
}

static double change_of(const struct match *match)
{
    return (double)match->weights[AFTER].period - (double)match->weights[BEFORE].period;
}

static double growth_of(const struct match *match)
{
    return 100 * change_of(match) / (double)match->weights[BEFORE].period;
}

static double noise_of(const struct diff *diff, const struct match *match)
{
    return NOISE_DEVIATIONS * sqrt(variance(&diff->sides[BEFORE], match->weights[BEFORE]) +
                                   variance(&diff->sides[AFTER], match->weights[AFTER]));
}

static double share_of(const struct diff *diff, const struct match *match, int side)
{
    return percent_of(match->weights[side].period, pf_totals_weight(diff->sides[side].series->totals).period);
}

static bool is_regression(const struct diff *diff, const struct match *match)
{
    const struct report *report = diff->report;
    double smallest = report->percent_limit < 0 ? SMALLEST_FAILING_PERCENT : report->percent_limit;
    return report->fail_above >= 0 && change_of(match) > noise_of(diff, match) &&
           growth_of(match) > report->fail_above && share_of(diff, match, AFTER) >= smallest;
}

static const char *label_of(const struct diff *diff, const struct match *match)
{
    return match_label(&diff->sides[match->side].reading->names, match);
}

static void put_row(const struct diff *diff, const struct match *match)
{
    struct sheet *sheet = diff->report->sheet;
    const struct series *series = diff->sides[AFTER].series;
    double change = change_of(match), noise = noise_of(diff, match);
    bool is_real = fabs(change) > noise;
    enum style style = !is_real ? FAINT : change > 0 ? RED : GREEN;
    struct cell noise_cell = styled(FAINT, as_amount((uint64_t)fmin(noise, 0x1p63), series->is_time));
    noise_cell.prefix = diff->report->terminal.has_unicode ? "±" : "+-";
    bool has_name = !match->is_whole_binary && !match->function->is_invented;

    sheet_row(sheet);
    sheet_cell(sheet, "event", nullptr, as_word(series->name));
    sheet_cell(sheet, "change", "Change", styled(style, as_change(change, series->is_time)));
    sheet_cell(sheet, "noise", "Noise", noise_cell);
    sheet_cell(sheet, nullptr, "", styled(style, as_word(is_real ? "*" : nullptr)));
    sheet_cell(sheet, "growth_percent", "Growth", styled(style, as_number(CELL_GROWTH, growth_of(match))));
    sheet_cell(sheet, "before_period", "Before", as_amount(match->weights[BEFORE].period, series->is_time));
    sheet_cell(sheet, "after_period", "After", as_amount(match->weights[AFTER].period, series->is_time));
    sheet_cell(sheet, "before_samples", nullptr, as_count(match->weights[BEFORE].samples));
    sheet_cell(sheet, "after_samples", nullptr, as_count(match->weights[AFTER].samples));
    sheet_cell(sheet, nullptr, "Samples",
               as_word(sheet_format(sheet, "%llu/%llu", (unsigned long long)match->weights[BEFORE].samples,
                                    (unsigned long long)match->weights[AFTER].samples)));
    sheet_cell(sheet, "beyond_noise", nullptr, as_flag(is_real));
    sheet_cell(sheet, "regressed", nullptr, as_flag(is_regression(diff, match)));
    binary_cells(sheet, match->function->binary);
    sheet_cell(sheet, "symbol", nullptr, only_if(has_name, as_name(match->function->name)));
    sheet_cell(sheet, "label", "Function", as_name(label_of(diff, match)));
}

static int compare_matches(const void *first, const void *second)
{
    const struct match *a = first, *b = second;
    return COMPARE(fabs(change_of(b)), fabs(change_of(a)))
               ?: COMPARE(b->weights[AFTER].period, a->weights[AFTER].period) ?: COMPARE(a->id, b->id);
}

static void put_heading(const struct diff *diff)
{
    struct sheet *sheet = diff->report->sheet;
    const struct series *before = diff->sides[BEFORE].series, *after = diff->sides[AFTER].series;
    struct match all = {.weights = {pf_totals_weight(before->totals), pf_totals_weight(after->totals)}};
    sheet_heading(sheet, "%s: %s before, %s after (%s, %s noise)", after->name,
                  sheet_spell(sheet, as_amount(all.weights[BEFORE].period, before->is_time)),
                  sheet_spell(sheet, as_amount(all.weights[AFTER].period, after->is_time)),
                  sheet_spell(sheet, as_number(CELL_GROWTH, growth_of(&all))),
                  fabs(change_of(&all)) > noise_of(diff, &all) ? "beyond" : "within");
    if (strcmp(before->name, after->name) != 0)
        sheet_note(sheet, "This compares different events: %s before, %s after.", before->name, after->name);
}

static void judge(struct diff *diff, const struct match *match)
{
    struct sheet *sheet = diff->report->sheet;
    if (match->is_whole_binary)
        sheet_note(sheet,
                   "%s has names in only one recording, so it is compared as a whole. Give both builds with "
                   "--symbol-dir.",
                   binary_label(match->function->binary));
    if (!is_regression(diff, match))
        return;
    diff->report->has_regressed = true;
    bool is_time = diff->sides[AFTER].series->is_time;
    complain("%s grew from %s to %s of %s, by more than %g%% and beyond noise", label_of(diff, match),
             sheet_spell(sheet, as_amount(match->weights[BEFORE].period, is_time)),
             sheet_spell(sheet, as_amount(match->weights[AFTER].period, is_time)), diff->sides[AFTER].series->name,
             diff->report->fail_above);
}

static void compare_series(struct diff *diff)
{
    struct report *report = diff->report;
    struct pf_totals *totals[2] = {diff->sides[BEFORE].series->totals, diff->sides[AFTER].series->totals};
    AUTO_ARRAY match_list matches = match_functions(totals, report->order == ORDER_TOTAL, nullptr);
    size_t kept = 0;
    array_each (match, &matches)
        if ((match->weights[BEFORE].samples || match->weights[AFTER].samples) &&
            fmax(share_of(diff, match, BEFORE), share_of(diff, match, AFTER)) >= report->percent_limit)
            matches.items[kept++] = *match;
    matches.count = kept;
    array_sort(&matches, compare_matches);

    array_each (match, &matches)
        judge(diff, match);
    put_heading(diff);
    for (size_t i = 0; !ends_table(report, i, matches.count, INFINITY); i++)
        put_row(diff, &matches.items[i]);
}

static void note_unpaired_events(struct report *report, const struct reading *own, const struct reading *other)
{
    array_each (series, &own->series)
        if (!counterpart(*series, own, other))
            sheet_note(report->sheet, "Only %s has samples of %s.", own->path, (*series)->name);
}

void show_diff(struct report *report)
{
    struct diff diff = {.report = report};
    read_side(report, &diff.sides[BEFORE], report->files[BEFORE]);
    read_side(report, &diff.sides[AFTER], report->files[AFTER]);
    const struct reading *before = diff.sides[BEFORE].reading, *after = diff.sides[AFTER].reading;
    check_comparable(before, after);
    note_unpaired_events(report, before, after);
    note_unpaired_events(report, after, before);

    sheet_list(report->sheet, "rows");
    array_each (series, &after->series) {
        diff.sides[AFTER].series = *series;
        diff.sides[BEFORE].series = counterpart(*series, after, before);
        if (diff.sides[BEFORE].series)
            compare_series(&diff);
    }
    if (!report->is_json)
        sheet_note(report->sheet, "* marks a change beyond sampling noise (3 standard deviations). A busy machine or "
                                  "a different amount of work changes weights too.");
    for (size_t side = 0; side < COUNT_OF(diff.sides); side++) {
        note_lost_samples(report, diff.sides[side].reading);
        array_free(&diff.sides[side].squared_periods);
    }
}
