/* One function's instructions with their weights, between the source lines that they came from. */
#include "tools/pfreport/rows.h"
#include "tools/pfreport/sources.h"
#include "tools/pfreport/symbol.h"

#include <pftools/instructions.h>

enum {
    CONTEXT = 3,            /* instructions shown on each side of a hot one, when the rest are folded */
    LONGEST_UNFOLDED = 120, /* on a terminal */
    SOURCE_INDENT = 8,
};

static const double FOLDING_PERCENT = 0.5;

struct annotation {
    struct report *report;
    struct reading *reading;
    struct sources sources;
    struct pf_listing *listing;

    /* Of the series being shown. */
    const struct series *series;
    struct pf_weight self, total; /* of the function */
};

static size_t inline_depth(const struct pf_source *source)
{
    return source->caller ? 1 + inline_depth(source->caller) : 0;
}

static bool is_same_place(const struct pf_source *a, const struct pf_source *b)
{
    if (!a || !b)
        return a == b;
    return a->function == b->function && a->file == b->file && a->line == b->line &&
           is_same_place(a->caller, b->caller);
}

static bool is_in_chain(const struct pf_source *place, const struct pf_source *chain)
{
    return chain && (is_same_place(place, chain) || is_in_chain(place, chain->caller));
}

/* A place, after those links of its inline chain that the instruction before did not have. */
static void put_places(struct annotation *view, const struct pf_source *source, const struct pf_source *previous)
{
    if (source->caller && !is_in_chain(source->caller, previous))
        put_places(view, source->caller, previous);
    if (!source->line)
        return;

    struct sheet *sheet = view->report->sheet;
    const struct source_file *file = source_file(&view->sources, source->function->binary, source->file);
    const char *text = source_line(&view->sources, file, source->line);
    const char *inlined =
        source->caller ? sheet_format(sheet, " in %s", brief_label(&view->reading->names, source->function)) : "";
    sheet_line(sheet, CYAN, SOURCE_INDENT + inline_depth(source),
               sheet_format(sheet, "%s%s%s%s", line_label(sheet, source->file, source->line) ?: "?", inlined,
                            text ? ":  " : "", text ?: ""));
}

static const char *flow_mark(const struct annotation *view, const struct pf_instruction *instruction)
{
    static const char *const marks[2][4] = {{"^", "v", ">", "<"}, {"↑", "↓", "→", "←"}};
    const char *const *mark = marks[view->report->terminal.has_unicode];
    if (instruction->flow == PF_FLOW_NONE)
        return nullptr;
    if (instruction->flow == PF_FLOW_RETURN)
        return mark[3];
    const struct pf_function *function = view->listing->function;
    if (instruction->flow == PF_FLOW_CALL || !instruction->has_target ||
        instruction->target - function->address >= function->size)
        return mark[2];
    return mark[instruction->target > instruction->address];
}

static void put_text_cells(struct annotation *view, const struct pf_instruction *instruction)
{
    struct sheet *sheet = view->report->sheet;
    uint64_t whole = view->self.period;
    sheet_cell(sheet, nullptr, "Self", only_if(instruction->self.samples, as_heat(instruction->self.period, whole)));
    sheet_cell(sheet, nullptr, "Samples", only_if(instruction->self.samples, as_count(instruction->self.samples)));
    sheet_cell(sheet, nullptr, "In calls",
               only_if(instruction->in_calls.samples, as_count(instruction->in_calls.samples)));
    struct cell address = styled(instruction->is_target ? BOLD : FAINT, as_address(instruction->address));
    address.prefix = instruction->is_target ? "> " : nullptr;
    sheet_cell(sheet, nullptr, "Address", address);
    sheet_cell(sheet, nullptr, "", as_word(flow_mark(view, instruction)));

    const char *text = instruction->mnemonic;
    if (*instruction->operands)
        text = sheet_format(sheet, "%-7s %s", text, instruction->operands);
    if (instruction->callee)
        text = sheet_format(sheet, "%s <%s>", text, brief_label(&view->reading->names, instruction->callee));
    sheet_cell(sheet, nullptr, "Instruction", styled(as_heat(instruction->self.period, whole).style, as_prose(text)));
}

static void put_json_cells(struct annotation *view, const struct pf_instruction *instruction)
{
    struct sheet *sheet = view->report->sheet;
    const struct pf_source *source = instruction->source;
    const struct source_file *file = source_file(&view->sources, source->function->binary, source->file);
    AUTO_BUFFER struct buffer bytes = {};
    put_hex_bytes(&bytes, instruction->bytes.data, instruction->bytes.size);
    AUTO_ARRAY ARRAY(const char *) inlined = {};
    for (const struct pf_source *link = source; link->caller; link = link->caller)
        array_push(&inlined, link->function->name);

    sheet_cell(sheet, "event", nullptr, as_word(view->series->name));
    sheet_cell(sheet, "symbol", nullptr, as_name(view->listing->function->name));
    sheet_cell(sheet, "address", nullptr, as_address(instruction->address));
    sheet_cell(sheet, "bytes", nullptr, as_word(buffer_string(&bytes)));
    sheet_cell(sheet, "mnemonic", nullptr, as_word(instruction->mnemonic));
    sheet_cell(sheet, "operands", nullptr, as_word(instruction->operands));
    sheet_cell(sheet, "target", nullptr, only_if(instruction->has_target, as_address(instruction->target)));
    sheet_cell(sheet, "callee", nullptr, as_name(instruction->callee ? instruction->callee->name : nullptr));
    weight_cells(sheet, "self", instruction->self);
    weight_cells(sheet, "call", instruction->in_calls);
    sheet_cell(sheet, "file", nullptr, as_name(source->file));
    sheet_cell(sheet, "line", nullptr, only_if(source->line, as_id(source->line)));
    sheet_cell(sheet, "inlined_functions", nullptr, as_list(inlined.items, inlined.count));
    sheet_cell(sheet, "source", nullptr, as_prose(source_line(&view->sources, file, source->line)));
    sheet_cell(sheet, "source_is_newer", nullptr, as_flag(file->is_newer));
}

static double folding_limit(const struct annotation *view)
{
    const struct report *report = view->report;
    if (report->percent_limit >= 0)
        return report->percent_limit;
    return report->limit != SIZE_MAX && view->listing->count > LONGEST_UNFOLDED ? FOLDING_PERCENT : 0;
}

static bool is_near_heat(const struct annotation *view, size_t index)
{
    double limit = folding_limit(view);
    for (size_t i = index < CONTEXT ? 0 : index - CONTEXT; i <= index + CONTEXT && i < view->listing->count; i++)
        if (percent_of(view->listing->items[i].self.period, view->self.period) >= limit ||
            percent_of(view->listing->items[i].in_calls.period, view->total.period) >= limit)
            return true;
    return false;
}

static void put_instructions(struct annotation *view)
{
    struct sheet *sheet = view->report->sheet;
    const struct pf_source *previous = nullptr;
    for (size_t i = 0; i < view->listing->count;) {
        size_t cold = 0;
        while (i + cold < view->listing->count && !is_near_heat(view, i + cold))
            cold++;
        if (cold > 1) {
            i += cold;
            sheet_line(sheet, FAINT, SOURCE_INDENT, sheet_format(sheet, "(%zu colder instructions)", cold));
            sheet_note(sheet, "--percent-limit=0 shows every instruction.");
            previous = nullptr;
            continue;
        }
        const struct pf_instruction *instruction = &view->listing->items[i++];
        if (!view->report->is_json && !is_same_place(instruction->source, previous))
            put_places(view, instruction->source, previous);
        previous = instruction->source;
        sheet_row(sheet);
        (view->report->is_json ? put_json_cells : put_text_cells)(view, instruction);
        if (strcmp(instruction->mnemonic, ".byte") == 0)
            sheet_note(sheet, ".byte marks data, or an instruction that capstone does not know; on x86 the next few "
                              "may then be misread.");
    }
}

static void show_series(struct annotation *view, const struct series *series)
{
    struct sheet *sheet = view->report->sheet;
    PF_AUTO(pf_sums) *frames = pf_totals_sum(series->totals, PF_BY_FRAME, false);
    pf_listing_weigh(view->listing, frames);
    view->series = series;
    view->self = view->total = (struct pf_weight){};
    array_each (instruction, view->listing) {
        pf_weight_add(&view->self, instruction->self);
        pf_weight_add(&view->total, instruction->self);
        pf_weight_add(&view->total, instruction->in_calls);
    }
    if (!view->total.samples)
        return;

    const struct pf_function *function = view->listing->function;
    sheet_heading(sheet, "%s in %s: %s samples of its own, %.2f%% of %s", brief_label(&view->reading->names, function),
                  binary_label(function->binary), sheet_spell(sheet, as_count(view->self.samples)),
                  percent_of(view->self.period, pf_totals_weight(series->totals).period), series->name);
    put_instructions(view);
    const char *skid = skid_remark(sheet, series);
    if (skid)
        sheet_note(sheet, "%s", skid);
}

/* Lines are loaded for all binaries only to explain a name that no physical function has. */
static const struct pf_function *choose_function(struct reading *reading, const char *symbol)
{
    if (!has_symbol(&reading->names, symbol) && shared.profile.symbols.inlines) {
        pf_profile_prefetch(reading->profile, true);
        names_collect(&reading->names, reading->profile, true);
    }
    struct selection selection = select_symbol(&reading->names, symbol);
    const struct pf_function *physical = selection.physical, *host = selection.members.items[0]->host;
    selection_free(&selection);
    if (!physical)
        die("%s has no code of its own: it is inlined, for one in %s. Annotate that, or try `pfreport lines`", symbol,
            brief_label(&reading->names, host));
    return physical;
}

[[noreturn]] static void die_without_code(const struct pf_function *function, const struct pf_error *error)
{
    struct pf_code code;
    if (pf_function_code(function, &code))
        die("%s", error->message);
    enum pf_code_kind kind = function->binary->kind;
    if (kind == PF_CODE_JIT || kind == PF_CODE_ANONYMOUS)
        die("%s. Only a jitdump holds a JIT's code: record with `perf record -k mono`, and for node --perf-prof",
            error->message);
    die("%s. Give %s with %s", error->message, binary_label(function->binary),
        kind == PF_CODE_KERNEL ? "--vmlinux FILE" : "--symbol-dir DIR");
}

void show_annotate(struct report *report)
{
    struct reading *reading = reading_open(report, report->files[0]);
    reading_finish(reading, false);
    const struct pf_function *function = choose_function(reading, report->symbol);
    struct pf_error error;
    PF_AUTO(pf_listing) *listing = pf_disassemble(function, &error);
    if (!listing)
        die_without_code(function, &error);

    struct annotation view = {.report = report, .reading = reading, .sources.report = report, .listing = listing};
    sheet_list(report->sheet, "rows");
    array_each (series, &reading->series)
        show_series(&view, *series);
    describe_events(report, reading);
    sources_free(&view.sources);
}
