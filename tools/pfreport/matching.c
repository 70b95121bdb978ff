#include "matching.h"

#include "support/buffer.h"

struct binary_pair {
    uint64_t samples[2], unnamed_samples[2];
    bool is_present[2];
};

struct matcher {
    struct pf_sums *functions[2];
    struct interner binary_names;
    ARRAY(struct binary_pair) binaries; /* by name's id; the first is for those that only one side has */
    struct interner signatures;         /* each with the number of functions that have it, in a half for each side */
    struct interner keys;
    struct buffer key;
    struct table *numbers;
};

/* A name made from an address means nothing in another build. */
static bool has_lasting_name(const struct pf_function *function)
{
    return function->name && !function->is_invented;
}

static struct binary_pair *binary_by_name(struct matcher *matcher, const struct pf_binary *binary)
{
    return array_at(&matcher->binaries, 1 + intern_string(&matcher->binary_names, binary_label(binary))->id);
}

static struct binary_pair *pair_of(struct matcher *matcher, const struct pf_binary *binary)
{
    struct binary_pair *pair = binary_by_name(matcher, binary);
    return pair->is_present[BEFORE] && pair->is_present[AFTER] ? pair : matcher->binaries.items;
}

static bool is_mostly_unnamed(const struct binary_pair *pair, int side)
{
    return pair->unnamed_samples[side] * 10 > pair->samples[side] * 9;
}

/* Otherwise every function on the side with names would seem new, or gone. */
static bool lacks_names_on_one_side(const struct binary_pair *pair)
{
    return pair->samples[BEFORE] && pair->samples[AFTER] &&
           is_mostly_unnamed(pair, BEFORE) != is_mostly_unnamed(pair, AFTER);
}

static void start_key(struct matcher *matcher, const struct pf_function *function)
{
    const struct binary_pair *pair = pair_of(matcher, function->binary);
    matcher->key.size = 0;
    put_unsigned(&matcher->key, (uint64_t)(pair - matcher->binaries.items));
    if (has_lasting_name(function) && !lacks_names_on_one_side(pair)) {
        put_char(&matcher->key, ' ');
        put_string(&matcher->key, pf_function_signature(function));
    }
}

static struct interned *signature_of(struct matcher *matcher, const struct pf_function *function)
{
    start_key(matcher, function);
    return intern(&matcher->signatures, matcher->key.data, matcher->key.size);
}

static void survey(struct matcher *matcher)
{
    for (int side = BEFORE; side <= AFTER; side++)
        array_each (sum, matcher->functions[side])
            binary_by_name(matcher, sum->binary)->is_present[side] = true;
    for (int side = BEFORE; side <= AFTER; side++)
        array_each (sum, matcher->functions[side]) {
            struct binary_pair *pair = pair_of(matcher, sum->binary);
            pair->samples[side] += sum->self.samples;
            pair->unnamed_samples[side] += has_lasting_name(sum->function) ? 0 : sum->self.samples;
        }
    for (int side = BEFORE; side <= AFTER; side++)
        array_each (sum, matcher->functions[side])
            signature_of(matcher, sum->function)->value.number += 1ULL << 32 * side;
}

static void add_to_match(struct matcher *matcher, match_list *matches, const struct pf_sum *sum, int side,
                         bool wants_totals)
{
    bool is_whole_binary = lacks_names_on_one_side(pair_of(matcher, sum->binary));
    uint64_t counts = signature_of(matcher, sum->function)->value.number;
    bool has_namesakes = !is_whole_binary && has_lasting_name(sum->function) && ((uint32_t)counts > 1 || counts >> 33);
    const char *file = has_namesakes ? function_file(sum->function) : nullptr;
    put_char(&matcher->key, '\0');
    put_string(&matcher->key, base_name(file) ?: "");

    uint32_t id = intern(&matcher->keys, matcher->key.data, matcher->key.size)->id;
    if (matcher->numbers)
        table_slot(matcher->numbers, (uintptr_t)sum->function)->number = id + 1;
    struct match *match = array_at(matches, id);
    match->is_merged |= match->function && match->side == side;
    match->id = id;
    match->function = sum->function;
    match->side = side;
    match->file = file;
    match->is_whole_binary = is_whole_binary;
    /* The totals of functions that call each other overlap, so the largest stands for them. */
    if (!wants_totals)
        pf_weight_add(&match->weights[side], sum->self);
    else if (sum->total.period >= match->weights[side].period)
        match->weights[side] = sum->total;
}

match_list match_functions(struct pf_totals *const totals[2], bool wants_totals, struct table *numbers)
{
    PF_AUTO(pf_sums) *before = pf_totals_sum(totals[BEFORE], PF_BY_FUNCTION, false);
    PF_AUTO(pf_sums) *after = pf_totals_sum(totals[AFTER], PF_BY_FUNCTION, false);
    struct matcher matcher = {.functions = {before, after}, .numbers = numbers};
    survey(&matcher);
    match_list matches = {};
    for (int side = BEFORE; side <= AFTER; side++)
        array_each (sum, matcher.functions[side])
            add_to_match(&matcher, &matches, sum, side, wants_totals);

    interner_free(&matcher.binary_names);
    array_free(&matcher.binaries);
    interner_free(&matcher.signatures);
    interner_free(&matcher.keys);
    buffer_free(&matcher.key);
    return matches;
}

const char *match_label(struct names *names, const struct match *match)
{
    if (match->is_whole_binary)
        return "[whole binary]";
    if (match->is_merged || !match->function->name || match->function->is_invented)
        return match->function->is_invented ? "[unnamed]" : match->function->name ?: "[unnamed]";
    if (match->file)
        return arena_format(&names->arena, "%s@%s", match->function->name, base_name(match->file));
    return function_label(names, match->function);
}

const struct series *counterpart(const struct series *series, const struct reading *own, const struct reading *other)
{
    array_each (candidate, &other->series)
        if (strcmp((*candidate)->name, series->name) == 0)
            return *candidate;
    if (own->series.count != 1 || other->series.count != 1)
        return nullptr;
    const struct pf_attr *a = &series->event->attr, *b = &other->series.items[0]->event->attr;
    bool are_clocks = series->is_time && other->series.items[0]->is_time;
    bool is_same_count = a->type == b->type && a->config == b->config && a->type != PERF_TYPE_TRACEPOINT;
    return are_clocks || is_same_count ? other->series.items[0] : nullptr;
}

void check_comparable(const struct reading *before, const struct reading *after)
{
    array_each (series, &after->series)
        if (counterpart(*series, after, before))
            return;
    if (!before->series.count || !after->series.count)
        die("%s has no samples to compare", (before->series.count ? after : before)->path);
    die("%s and %s have samples of no event in common. Record both with the same -e", before->path, after->path);
}
