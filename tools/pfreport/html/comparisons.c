/* For each event that two recordings share, which functions are the same, just as `pfreport diff` decides it. */
#include "extract.h"
#include "tools/pfreport/matching.h"

/* What the page needs to estimate noise: the mean period, with each sample weighted by its own. */
static double typical_period(const struct extract *extract, const struct series *series)
{
    double squares = 0, whole = (double)pf_totals_weight(series->totals).period;
    array_each (sample, &extract->samples)
        if (extract->tracks.items[sample->track].series == series)
            squares += (double)sample->period * (double)sample->period;
    return whole > 0 ? squares / whole : 0;
}

static void put_side(struct buffer *json, const struct extract *extract, const struct series *series,
                     const struct table *match_numbers)
{
    put_separator(json);
    put_format(json, "{\"series\":%u,\"typicalPeriod\":%.0f,\"matches\":[", series->index,
               typical_period(extract, series));
    array_each (function, &extract->functions) {
        put_separator(json);
        put_signed(json, (int64_t)table_get(match_numbers, (uintptr_t)*function).number - 1);
    }
    put_string(json, "]}");
}

static void put_comparison(struct buffer *json, struct extract extracts[2], const struct series *const series[2])
{
    struct pf_totals *totals[2] = {series[BEFORE]->totals, series[AFTER]->totals};
    struct table match_numbers = {};
    AUTO_ARRAY match_list matches = match_functions(totals, false, &match_numbers);
    put_separator(json);
    put_string(json, "{\"functions\":[");
    array_each (match, &matches)
        put_function(json, match->function, match_label(&extracts[match->side].reading->names, match));
    put_string(json, "],\"sides\":[");
    for (int side = BEFORE; side <= AFTER; side++)
        put_side(json, &extracts[side], series[side], &match_numbers);
    put_string(json, "]}");
    table_free(&match_numbers);
}

void put_comparisons(struct buffer *json, struct extract extracts[2])
{
    const struct reading *before = extracts[BEFORE].reading, *after = extracts[AFTER].reading;
    check_comparable(before, after);
    put_char(json, '[');
    array_each (item, &after->series) {
        const struct series *series[2] = {counterpart(*item, after, before), *item};
        if (series[BEFORE])
            put_comparison(json, extracts, series);
    }
    put_char(json, ']');
}
