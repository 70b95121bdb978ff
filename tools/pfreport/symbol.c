#include "symbol.h"

#include "templates.h"
#include "tools/common/ending.h"
#include "tools/common/tool.h"

#include <ctype.h>

enum {
    MOST_SUGGESTIONS = 10,
    LONGEST_COMPARED = 128,
};

struct candidate {
    const struct named_function *named;
    size_t distance;
};

typedef ARRAY(struct candidate) candidate_list;
typedef bool name_test(const struct pf_function *function, const char *name);

static bool is_named(const struct pf_function *function, const char *name)
{
    if (strcmp(function->name, name) == 0 || (function->linkage_name && strcmp(function->linkage_name, name) == 0))
        return true;
    for (const char *const *alias = function->aliases; alias && *alias; alias++)
        if (strcmp(*alias, name) == 0)
            return true;
    return strchr(name, '(') && strcmp(pf_function_signature(function), name) == 0;
}

static bool has_last_part(const char *whole, const char *part, const char *separators)
{
    size_t length = strlen(whole), part_length = strlen(part);
    return length >= part_length && strcmp(whole + length - part_length, part) == 0 &&
           (length == part_length || strchr(separators, whole[length - part_length - 1]));
}

static bool has_name_ending(const struct pf_function *function, const char *name)
{
    if (has_last_part(function->name, name, ":."))
        return true;
    if (!strchr(function->name, '<'))
        return false;
    AUTO_BUFFER struct buffer plain = {};
    put_without_templates(&plain, pf_bytes_of(function->name), 0, nullptr);
    return has_last_part(buffer_string(&plain), name, ":.");
}

static bool is_at(const struct pf_function *function, const char *place)
{
    if (strncmp(place, "0x", 2) == 0)
        return !function->is_inlined && function->address == strtoull(place, nullptr, 16);
    return has_last_part(function->binary->path ?: "", place, "/") ||
           has_last_part(function_file(function) ?: "", place, "/");
}

static void gather(const struct names *names, name_test *test, const char *name, const char *place,
                   candidate_list *found)
{
    array_each (named, &names->functions)
        if (test((*named)->function, name) && (!place || is_at((*named)->function, place)))
            array_push(found, (struct candidate){*named, 0});
}

/* The strictest reading that finds anything wins. A name may itself hold an @, as in puts@plt. */
static void find_candidates(const struct names *names, const char *symbol, candidate_list *found)
{
    const char *at = strrchr(symbol, '@');
    AUTO_FREE char *name = at ? allocate_format("%.*s", (int)(at - symbol), symbol) : nullptr;
    name_test *const tests[] = {is_named, has_name_ending};
    for (size_t i = 0; i < COUNT_OF(tests) && !found->count; i++) {
        gather(names, tests[i], symbol, nullptr, found);
        if (at && !found->count)
            gather(names, tests[i], name, at + 1, found);
    }
}

/* The fewest edits that make `wanted` appear somewhere in `name`, whatever their case. */
static size_t distance_within(const char *wanted, const char *name)
{
    size_t length = strnlen(wanted, LONGEST_COMPARED), best = length;
    size_t edits[LONGEST_COMPARED + 1];
    for (size_t i = 0; i <= length; i++)
        edits[i] = i;
    for (; *name; name++) {
        size_t diagonal = 0;
        for (size_t i = 1; i <= length; i++) {
            size_t replacing = diagonal + (tolower((uint8_t)wanted[i - 1]) != tolower((uint8_t)*name));
            size_t skipping = (edits[i] < edits[i - 1] ? edits[i] : edits[i - 1]) + 1;
            diagonal = edits[i];
            edits[i] = replacing < skipping ? replacing : skipping;
        }
        best = edits[length] < best ? edits[length] : best;
    }
    return best;
}

static int compare_candidates(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;
    return COMPARE(a->distance, b->distance)
               ?: COMPARE(b->named->samples, a->named->samples)
                      ?: strcmp(a->named->function->name, b->named->function->name);
}

[[noreturn]] static void list_and_die(struct names *names, candidate_list *candidates)
{
    array_sort(candidates, compare_candidates);
    for (size_t i = 0; i < candidates->count && i < MOST_SUGGESTIONS; i++) {
        const struct named_function *named = candidates->items[i].named;
        const struct pf_function *function = named->function;
        AUTO_FREE char *address = allocate_format(" @0x%llx", (unsigned long long)function->address);
        complain("  %s  in %s%s, %llu samples", brief_label(names, function), binary_label(function->binary),
                 function->is_inlined ? "" : address, (unsigned long long)named->samples);
    }
    if (candidates->count > MOST_SUGGESTIONS)
        complain("  and %zu more", candidates->count - MOST_SUGGESTIONS);
    end_in_failure();
}

[[noreturn]] static void die_with_nearest(struct names *names, const char *symbol)
{
    if (!names->functions.count)
        die("no function called '%s' was sampled: no sample has a name. `pfreport doctor` says why", symbol);
    candidate_list nearest = {};
    size_t best = SIZE_MAX;
    array_each (named, &names->functions) {
        size_t distance = distance_within(symbol, (*named)->function->name);
        array_push(&nearest, (struct candidate){*named, distance});
        best = distance < best ? distance : best;
    }
    array_sort(&nearest, compare_candidates);
    while (nearest.count && nearest.items[nearest.count - 1].distance > best + (best != 0))
        nearest.count--;
    complain("no function called '%s' was sampled. The nearest are:", symbol);
    list_and_die(names, &nearest);
}

/* The debug information may lack the parameters of an inlined copy, so only its name is compared. */
static bool is_one_function(const candidate_list *candidates)
{
    const struct pf_function *first = candidates->items[0].named->function;
    size_t physical = 0;
    array_each (candidate, candidates) {
        const struct pf_function *function = candidate->named->function;
        physical += !function->is_inlined;
        if (strcmp(function->name, first->name) != 0)
            return false;
    }
    return physical <= 1;
}

struct selection select_symbol(struct names *names, const char *symbol)
{
    if (!symbol)
        return (struct selection){};
    AUTO_ARRAY candidate_list candidates = {};
    find_candidates(names, symbol, &candidates);
    if (!candidates.count)
        die_with_nearest(names, symbol);
    if (!is_one_function(&candidates)) {
        complain("'%s' could be several functions. Give one as listed, or as NAME@BINARY or NAME@0xADDRESS:", symbol);
        list_and_die(names, &candidates);
    }
    struct selection selection = {};
    array_each (candidate, &candidates) {
        array_push(&selection.members, candidate->named);
        if (!candidate->named->function->is_inlined)
            selection.physical = candidate->named->function;
    }
    return selection;
}

bool has_symbol(const struct names *names, const char *symbol)
{
    AUTO_ARRAY candidate_list candidates = {};
    find_candidates(names, symbol, &candidates);
    return candidates.count != 0;
}

bool selection_has(const struct selection *selection, const struct pf_function *function)
{
    array_each (member, &selection->members)
        if ((*member)->function == function)
            return true;
    return false;
}
