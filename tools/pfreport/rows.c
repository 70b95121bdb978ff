#include "rows.h"

struct pf_weight ordering_weight(const struct report *report, const struct pf_sum *sum)
{
    return report->order == ORDER_TOTAL ? sum->total : report->order == ORDER_INNERMOST ? sum->innermost : sum->self;
}

static const char *name_of(const struct pf_sum *sum)
{
    return sum->function && sum->function->name ? sum->function->name : "";
}

int compare_sums(const struct report *report, const struct pf_sum *a, const struct pf_sum *b)
{
    int order = COMPARE(ordering_weight(report, b).period, ordering_weight(report, a).period);
    order = order ?: COMPARE(b->total.period, a->total.period);
    order = order ?: strcmp(name_of(a), name_of(b));
    order = order ?: COMPARE(a->binary->id, b->binary->id);
    order = order ?: a->function ? COMPARE(a->function->address, b->function->address) : 0;
    order = order ?: strcmp(a->file ?: "", b->file ?: "");
    return order ?: COMPARE(a->line, b->line);
}

int compare_places(const struct pf_frame *a, const struct pf_frame *b)
{
    return COMPARE(a->binary->id, b->binary->id) ?: COMPARE(a->offset, b->offset);
}

static int compare_for_sorting(const void *a, const void *b, void *report)
{
    return compare_sums(report, a, b);
}

void sort_sums(const struct report *report, struct pf_sums *sums)
{
    if (sums->count)
        qsort_r(sums->items, sums->count, sizeof *sums->items, compare_for_sorting, (void *)report);
}

bool ends_table(struct report *report, size_t index, size_t count, double percent)
{
    struct sheet *sheet = report->sheet;
    if (index >= count)
        return true;
    if (index < report->limit && percent >= report->percent_limit)
        return false;
    const char *reason = percent >= report->percent_limit ? "; -n 0 shows all"
                                                          : sheet_format(sheet, " below %g%%", report->percent_limit);
    sheet_line(sheet, FAINT, 0,
               sheet_format(sheet, "(%s more%s)", sheet_spell(sheet, as_count(count - index)), reason));
    return true;
}

void binary_cells(struct sheet *sheet, const struct pf_binary *binary)
{
    sheet_cell(sheet, "dso", nullptr, as_name(binary->path));
    sheet_cell(sheet, nullptr, "Binary", styled(FAINT, as_name(binary_label(binary))));
}

void identity_cells(struct report *report, const struct pf_function *function)
{
    if (!report->is_json)
        return;
    struct sheet *sheet = report->sheet;
    sheet_cell(sheet, "symbol", nullptr, as_name(function->name));
    sheet_cell(sheet, "linkage_name", nullptr, as_name(function->linkage_name));
    sheet_cell(sheet, "function_address", nullptr,
               only_if(function->name && !function->is_inlined, as_address(function->address)));
    sheet_cell(sheet, "inlined", nullptr, as_flag(function->is_inlined));
}

struct cell as_function(struct report *report, struct names *names, const struct pf_function *function)
{
    if (report->is_json)
        return as_name(function->name);
    enum pf_code_kind kind = function->binary->kind;
    bool is_kernel = kind == PF_CODE_KERNEL || kind == PF_CODE_MODULE || kind == PF_CODE_GENERATED;
    return styled(is_kernel ? CYAN : PLAIN, as_name(function_label(names, function)));
}

void function_cells(struct report *report, struct names *names, const struct pf_function *function)
{
    binary_cells(report->sheet, function->binary);
    identity_cells(report, function);
    sheet_cell(report->sheet, nullptr, "Function", as_function(report, names, function));
}

const char *line_label(struct sheet *sheet, const char *file, uint32_t line)
{
    return file && line ? sheet_format(sheet, "%s:%u", base_name(file), line) : base_name(file);
}
