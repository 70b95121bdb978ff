/* The call tree, from callers down or from callees up. */
#include "tools/pfreport/rows.h"
#include "tools/pfreport/symbol.h"

static const double DEFAULT_PERCENT_LIMIT = 0.5;

/* A node of the top-down tree of paths, and the weight that reaches the branch being shown through it. */
struct trail {
    uint32_t path;
    uint32_t function_id;
    struct pf_weight weight;
};

typedef ARRAY(struct trail) trail_list;

/* The trails that continue into one function. */
struct branch {
    const struct pf_function *function;
    const struct trail *trails;
    size_t count;
    struct pf_weight total, self;
};

struct links {
    uint32_t first_callee, next_sibling; /* 0 for none, since path 0 is a root */
};

struct tree {
    struct report *report;
    struct reading *reading;
    const struct series *series;
    struct pf_sums *paths;
    struct links *links;
    double percent_limit;
    struct buffer guides; /* the lines that pass in front of a row */
    uint32_t row_count;
};

static void add_trail(const struct tree *tree, trail_list *trails, uint32_t path, struct pf_weight weight)
{
    array_push(trails, (struct trail){path, pf_function_id(tree->paths->items[path].function), weight});
}

static void continue_trails(const struct tree *tree, const struct branch *branch, trail_list *next)
{
    const struct pf_sum *paths = tree->paths->items;
    for (const struct trail *trail = branch->trails; trail < branch->trails + branch->count; trail++) {
        if (!tree->report->is_bottom_up)
            for (uint32_t path = tree->links[trail->path].first_callee; path; path = tree->links[path].next_sibling)
                add_trail(tree, next, path, paths[path].total);
        else if (paths[trail->path].parent != PF_NO_PARENT)
            add_trail(tree, next, paths[trail->path].parent, trail->weight);
    }
}

static int compare_trails(const void *a, const void *b)
{
    return COMPARE(((const struct trail *)a)->function_id, ((const struct trail *)b)->function_id);
}

static int compare_branches(const void *first, const void *second)
{
    const struct branch *a = first, *b = second;
    return COMPARE(b->total.period, a->total.period) ?: compare_trails(a->trails, b->trails);
}

typedef ARRAY(struct branch) branch_list;

/* Heaviest first, and only those that reach the limit. */
static void make_branches(const struct tree *tree, trail_list *trails, branch_list *branches)
{
    array_sort(trails, compare_trails);
    struct branch *branch = nullptr;
    array_each (trail, trails) {
        const struct pf_sum *path = &tree->paths->items[trail->path];
        if (!branch || branch->function != path->function)
            branch = array_push(branches, (struct branch){.function = path->function, .trails = trail});
        branch->count++;
        pf_weight_add(&branch->total, trail->weight);
        pf_weight_add(&branch->self, path->self);
    }
    array_sort(branches, compare_branches);
    uint64_t whole = pf_totals_weight(tree->series->totals).period;
    while (branches->count &&
           percent_of(branches->items[branches->count - 1].total.period, whole) < tree->percent_limit)
        branches->count--;
}

struct position {
    int64_t parent; /* the id of its row, or -1 */
    uint32_t depth;
};

static void put_row(struct tree *tree, const struct branch *branch, struct position position)
{
    struct report *report = tree->report;
    struct sheet *sheet = report->sheet;
    uint64_t whole = pf_totals_weight(tree->series->totals).period;
    sheet_row(sheet);
    sheet_cell(sheet, "event", nullptr, as_word(tree->series->name));
    sheet_cell(sheet, "id", nullptr, as_id(tree->row_count++));
    sheet_cell(sheet, "parent_id", nullptr, as_id(position.parent));
    sheet_cell(sheet, "depth", nullptr, as_id(position.depth));
    sheet_cell(sheet, nullptr, report->is_bottom_up ? "Share" : "Total", as_heat(branch->total.period, whole));
    weight_cells(sheet, "total", branch->total);
    if (!report->is_bottom_up) {
        sheet_cell(sheet, nullptr, "Self", only_if(branch->self.samples, as_percent(branch->self.period, whole)));
        weight_cells(sheet, "self", branch->self);
    }
    sheet_cell(sheet, "dso", nullptr, as_name(branch->function->binary->path));
    identity_cells(report, branch->function);
    struct cell label = as_function(report, &tree->reading->names, branch->function);
    if (!branch->function->name)
        label = as_name(unnamed_label(&tree->reading->names, branch->function->binary));
    if (!position.depth)
        label.style = BOLD;
    label.prefix = buffer_string(&tree->guides);
    sheet_cell(sheet, nullptr, report->is_bottom_up ? "Function, then its callers" : "Function, then its callees",
               label);
}

struct guide {
    const char *at_row, *below;
};

/* An only child is not indented, or deep stacks would leave the screen. */
static struct guide guide_for(const struct tree *tree, struct position position, size_t index, size_t count)
{
    static const struct guide guides[2][3] = {{{"+ ", "| "}, {"` ", "  "}, {"", ""}},
                                              {{"├ ", "│ "}, {"└ ", "  "}, {"", ""}}};
    bool is_flush = !position.depth || (count == 1 && position.depth > 1);
    return guides[tree->report->terminal.has_unicode][is_flush ? 2 : index == count - 1];
}

static void show_branches_of(struct tree *tree, trail_list *trails, struct position position)
{
    AUTO_ARRAY branch_list branches = {};
    make_branches(tree, trails, &branches);
    size_t outer_guides = tree->guides.size;
    for (size_t i = 0; i < branches.count; i++) {
        struct guide guide = guide_for(tree, position, i, branches.count);
        struct position below = {tree->row_count, position.depth + 1};
        put_string(&tree->guides, guide.at_row);
        put_row(tree, &branches.items[i], position);
        tree->guides.size = outer_guides;

        put_string(&tree->guides, guide.below);
        AUTO_ARRAY trail_list next = {};
        continue_trails(tree, &branches.items[i], &next);
        show_branches_of(tree, &next, below);
        tree->guides.size = outer_guides;
    }
}

/* With a selection, its outermost calls, so that recursion counts once. */
static void find_roots(const struct tree *tree, const struct selection *selection, trail_list *roots)
{
    AUTO_FREE bool *is_inside = allocate(tree->paths->count, sizeof *is_inside);
    for (uint32_t i = 0; i < tree->paths->count; i++) {
        const struct pf_sum *path = &tree->paths->items[i];
        bool has_parent = path->parent != PF_NO_PARENT;
        if (selection->members.count) {
            bool is_nested = has_parent && is_inside[path->parent];
            is_inside[i] = is_nested || selection_has(selection, path->function);
            if (is_inside[i] && !is_nested)
                add_trail(tree, roots, i, path->total);
        } else if (tree->report->is_bottom_up ? path->self.samples : !has_parent) {
            add_trail(tree, roots, i, tree->report->is_bottom_up ? path->self : path->total);
        }
    }
}

static double default_limit(const struct tree *tree, const trail_list *roots)
{
    uint64_t shown = 0, whole = pf_totals_weight(tree->series->totals).period;
    array_each (root, roots)
        shown += root->weight.period;
    return DEFAULT_PERCENT_LIMIT * percent_of(shown, whole) / 100;
}

static void show_series(struct tree *tree, const struct selection *selection)
{
    struct report *report = tree->report;
    PF_AUTO(pf_sums) *paths = pf_totals_sum(tree->series->totals, PF_BY_PATH, shared.profile.symbols.inlines);
    AUTO_FREE struct links *links = allocate(paths->count, sizeof *links);
    for (uint32_t i = 0; i < paths->count; i++)
        if (paths->items[i].parent != PF_NO_PARENT) {
            links[i].next_sibling = links[paths->items[i].parent].first_callee;
            links[paths->items[i].parent].first_callee = i;
        }
    tree->paths = paths;
    tree->links = links;

    AUTO_ARRAY trail_list roots = {};
    find_roots(tree, selection, &roots);
    if (!roots.count)
        return;
    tree->percent_limit = report->percent_limit < 0 ? default_limit(tree, &roots) : report->percent_limit;
    sheet_heading(report->sheet, "%s", series_summary(report->sheet, tree->series));
    show_branches_of(tree, &roots, (struct position){.parent = -1});
    if (tree->percent_limit > 0)
        sheet_note(report->sheet, "Branches below %.2g%% are left out; --percent-limit changes that.",
                   tree->percent_limit);
}

void show_tree(struct report *report)
{
    struct tree tree = {.report = report, .reading = reading_open(report, report->files[0])};
    reading_by_function(tree.reading, shared.profile.symbols.inlines);
    reading_finish(tree.reading, shared.profile.symbols.inlines);
    AUTO_SELECTION struct selection selection = select_symbol(&tree.reading->names, report->symbol);
    sheet_list(report->sheet, "rows");
    array_each (series, &tree.reading->series) {
        tree.series = *series;
        show_series(&tree, &selection);
    }
    note_faulty_stacks(report, tree.reading);
    describe_events(report, tree.reading);
    buffer_free(&tree.guides);
}
