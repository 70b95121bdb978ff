/* The instructions of the hot functions, and the source lines around those that they came from. */
#include "extract.h"
#include "support/text.h"
#include "tools/pfreport/sources.h"

#include <pftools/instructions.h>

enum {
    MOST_LISTINGS = 100,
    MOST_ATTEMPTS = 300,
    MOST_CODE_BYTES = 256 * 1024,
    CONTEXT_LINES = 3,
    LONGEST_LINE = 400,
    CALLER_DISCOUNT = 20, /* a caller competes with this fraction of its total weight */
};

struct candidate {
    const struct pf_function *function;
    double heat;
};

struct quoted_file {
    const char *name;
    const struct source_file *source;
    ARRAY(bool) is_quoted; /* by line, counting from 0 */
};

struct lister {
    struct extract *extract;
    struct sources sources;
    ARRAY(struct quoted_file) files;
    struct table file_numbers; /* counting from 1 */
    struct interner place_keys;
    struct buffer places;
};

typedef ARRAY(struct candidate) candidate_list;

static int compare_candidates(const void *first, const void *second)
{
    const struct candidate *a = first, *b = second;
    return COMPARE(b->heat, a->heat) ?: COMPARE(pf_function_id(a->function), pf_function_id(b->function));
}

/* A function appears once for each event, hottest first. */
static candidate_list find_candidates(const struct reading *reading)
{
    candidate_list candidates = {};
    array_each (series, &reading->series) {
        PF_AUTO(pf_sums) *sums = pf_totals_sum((*series)->totals, PF_BY_FUNCTION, false);
        uint64_t whole = pf_totals_weight((*series)->totals).period;
        array_each (sum, sums) {
            double heat = percent_of(sum->self.period, whole) + percent_of(sum->total.period, whole) / CALLER_DISCOUNT;
            if (sum->function->name)
                array_push(&candidates, (struct candidate){sum->function, heat});
        }
    }
    array_sort(&candidates, compare_candidates);
    return candidates;
}

static uint32_t quote_line(struct lister *lister, const struct pf_source *source)
{
    union table_value *number = table_slot(&lister->file_numbers, (uintptr_t)source->file);
    if (!number->number) {
        const struct source_file *text = source_file(&lister->sources, source->function->binary, source->file);
        array_push(&lister->files, (struct quoted_file){.name = source->file, .source = text});
        number->number = lister->files.count;
    }
    struct quoted_file *file = &lister->files.items[number->number - 1];
    size_t line = source->line, first = line > CONTEXT_LINES ? line - 1 - CONTEXT_LINES : 0;
    for (size_t i = first; line && i < line + CONTEXT_LINES && i < file->source->lines.count; i++)
        *array_at(&file->is_quoted, i) = true;
    return (uint32_t)number->number - 1;
}

/* A place is one link of an inline chain, with all its callers. */
static int32_t place_number(struct lister *lister, const struct pf_source *source)
{
    if (!source)
        return -1;
    int32_t caller = place_number(lister, source->caller);
    uint64_t key[] = {(uintptr_t)source->function, (uintptr_t)source->file,
                      key_of_pair((uint32_t)caller, source->line)};
    struct interned *place = intern(&lister->place_keys, key, sizeof key);
    if (!place->value.number++)
        put_format(&lister->places, "%s[%u,%u,%u,%d]", place->id ? "," : "", quote_line(lister, source), source->line,
                   function_number(lister->extract, source->function), caller);
    return (int32_t)place->id;
}

static void put_instruction(struct lister *lister, const struct pf_function *function,
                            const struct pf_instruction *instruction)
{
    struct buffer *json = &lister->extract->json;
    uint64_t target = instruction->target - function->address;
    bool is_local_jump = instruction->flow == PF_FLOW_JUMP && instruction->has_target && target < function->size;
    put_separator(json);
    put_char(json, '[');
    put_unsigned(json, instruction->address - function->address);
    put_char(json, ',');
    put_json_string(json, instruction->mnemonic);
    put_char(json, ',');
    put_json_string(json, instruction->operands);
    put_char(json, ',');
    put_signed(json, place_number(lister, instruction->source));
    put_char(json, ',');
    put_signed(json, is_local_jump ? (int64_t)target : -1);
    put_char(json, ',');
    put_signed(json, instruction->callee ? (int64_t)function_number(lister->extract, instruction->callee) : -1);
    put_char(json, ']');
}

/* False, with the reason in place of the instructions, if the code is not at hand. */
static bool put_listing(struct lister *lister, const struct pf_function *function)
{
    struct buffer *json = &lister->extract->json;
    struct pf_error error;
    PF_AUTO(pf_listing) *listing = pf_disassemble(function, &error);
    put_separator(json);
    put_format(json, "{\"function\":%u,\"address\":\"0x%llx\",\"failure\":", function_number(lister->extract, function),
               (unsigned long long)function->address);
    put_json_string(json, listing ? nullptr : error.message);
    put_string(json, ",\"instructions\":[");
    for (size_t i = 0; listing && i < listing->count; i++)
        put_instruction(lister, function, &listing->items[i]);
    put_string(json, "]}");
    return listing != nullptr;
}

static void put_listings(struct lister *lister)
{
    struct extract *extract = lister->extract;
    AUTO_ARRAY candidate_list candidates = find_candidates(extract->reading);
    struct table tried = {};
    size_t attempts = 0, count = 0, room = MOST_CODE_BYTES;
    array_each (candidate, &candidates) {
        const struct pf_function *function = candidate->function;
        if (count == MOST_LISTINGS || attempts == MOST_ATTEMPTS)
            break;
        if (function->size > room || table_slot(&tried, (uintptr_t)function)->number++)
            continue;
        attempts++;
        if (!put_listing(lister, function))
            continue;
        table_slot(&extract->listed, (uintptr_t)function)->number = true;
        room -= function->size;
        count++;
    }
    table_free(&tried);
}

static void put_file(struct buffer *json, const struct quoted_file *file)
{
    put_separator(json);
    put_string(json, "{\"name\":");
    put_json_string(json, file->name);
    put_format(json, ",\"isNewer\":%s,\"lines\":{", file->source->is_newer ? "true" : "false");
    for (size_t i = 0; i < file->is_quoted.count; i++) {
        if (!file->is_quoted.items[i])
            continue;
        struct pf_bytes line = file->source->lines.items[i];
        put_separator(json);
        put_format(json, "\"%zu\":", i + 1);
        put_json_bytes(json, (struct pf_bytes){line.data, line.size < LONGEST_LINE ? line.size : LONGEST_LINE});
    }
    put_string(json, "}}");
}

void extract_listings(struct extract *extract)
{
    struct lister lister = {.extract = extract, .sources.report = extract->report};
    struct buffer *json = &extract->json;
    put_string(json, ",\"listings\":[");
    put_listings(&lister);
    put_string(json, "],\"places\":[");
    put_bytes(json, lister.places.data, lister.places.size);
    put_string(json, "],\"files\":[");
    array_each (file, &lister.files) {
        put_file(json, file);
        array_free(&file->is_quoted);
    }
    put_char(json, ']');

    sources_free(&lister.sources);
    array_free(&lister.files);
    table_free(&lister.file_numbers);
    interner_free(&lister.place_keys);
    buffer_free(&lister.places);
}
