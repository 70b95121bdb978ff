#include "reading.h"

enum {
    OPTION_LIMIT = 'n',
    OPTION_OUTPUT = 'o',
    OPTION_SORT = 's',
    OPTION_FORMAT = 0x1000,
    OPTION_ORDER,
    OPTION_PERCENT_LIMIT,
    OPTION_BOTTOM_UP,
    OPTION_MERGE_EVENTS,
    OPTION_SHOW_INTERPRETER,
    OPTION_SOURCE_DIR,
    OPTION_FAIL_ABOVE,
};

constexpr int ROWS_ON_A_SCREEN = 30;

struct view {
    const char *name;
    void (*show)(struct report *report);
    const char *operands; /* for people */
    unsigned fewest_operands, most_operands;
    bool takes_symbol;   /* as its second operand, which otherwise is a recording */
    const char *options; /* those that it heeds, each between spaces; for --order, the values too */
    const char *summary;
};

#define TABLE " format limit percent-limit merge-events "

static const struct view views[] = {
    {"top", show_top, "FILE", 1, 1, false, TABLE "sort order self total innermost ", "the hottest functions"},
    {"tree", show_tree, "FILE [SYMBOL]", 1, 2, true, " format percent-limit merge-events bottom-up ", "the call tree"},
    {"callers", show_callers, "FILE SYMBOL", 2, 2, true, TABLE, "a function's callers and callees"},
    {"lines", show_lines, "FILE [SYMBOL]", 1, 2, true, TABLE "source-dir order self total ",
     "the hottest source lines"},
    {"annotate", show_annotate, "FILE SYMBOL", 2, 2, true, " format percent-limit merge-events source-dir ",
     "a function's instructions and source"},
    {"diff", show_diff, "BEFORE AFTER", 2, 2, false, TABLE "fail-above order self total ",
     "what changed, and whether it is noise"},
    {"offcpu", show_offcpu, "FILE", 1, 1, false, " format limit percent-limit ", "where threads waited"},
    {"branches", show_branches, "FILE", 1, 1, false, TABLE "order count mispredicted ",
     "hot and mispredicted branches"},
    {"mem", show_mem, "FILE", 1, 1, false, TABLE, "memory accesses by level, latency and address"},
    {"doctor", show_doctor, "FILE", 1, 1, false, " format limit ", "how far the recording can be trusted"},
    {"html", show_html, "FILE [AFTER]", 1, 2, false, " merge-events source-dir ",
     "one page with flame graph and timeline"},
};

static const struct argp_option options[] = {
    {"format", OPTION_FORMAT, "FORMAT", 0, "text (the default) or json", 0},
    {"output", OPTION_OUTPUT, "FILE", 0, "Write to FILE", 0},
    {"limit", OPTION_LIMIT, "ROWS", 0, "At most ROWS in a table; 0 for all. The default is 30 on a terminal", 0},
    {"percent-limit", OPTION_PERCENT_LIMIT, "PERCENT", 0, "Leave out what has a smaller share", 0},
    {"sort", OPTION_SORT, "KEY,...", 0, "top: one row for each comm, pid, tid, cpu, dso, symbol or file", 0},
    {"order", OPTION_ORDER, "COLUMN", 0, "top, lines, diff: self or total; top: innermost; branches: mispredicted", 0},
    {"bottom-up", OPTION_BOTTOM_UP, nullptr, 0, "tree: from callees to their callers", 0},
    {"source-dir", OPTION_SOURCE_DIR, "DIR", 0, "Look for source files in DIR first; may be repeated", 0},
    {"fail-above", OPTION_FAIL_ABOVE, "PERCENT", 0, "diff: exit with 4 if a function grew by more, and beyond noise",
     0},
    {"merge-events", OPTION_MERGE_EVENTS, nullptr, 0, "Add up an event over the kinds of core in a hybrid CPU", 0},
    {"show-interpreter", OPTION_SHOW_INTERPRETER, nullptr, 0, "Keep the frames of Android's interpreter", 0},
    {},
};

static const char *const format_names[] = {"text", "json", nullptr};
static const char *const sort_names[] = {"comm", "pid", "tid", "cpu", "dso", "symbol", "file", nullptr};
static const char *const order_names[] = {"self", "total", "innermost", "count", "mispredicted", nullptr};

struct command {
    const struct view *view;
    struct report report;
    const char *output_path, *order;
    bool shows_interpreter;
    bool is_given[COUNT_OF(options)];
};

static unsigned parse_choice(const struct argp_state *state, const char *option, const char *word,
                             const char *const *choices)
{
    AUTO_BUFFER struct buffer list = {};
    for (unsigned i = 0; choices[i]; i++) {
        if (strcmp(word, choices[i]) == 0)
            return i;
        put_format(&list, "%s%s", !i ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    }
    argp_error(state, "%s takes %s, not '%s'", option, buffer_string(&list), word);
    return 0;
}

static double parse_percent(const struct argp_state *state, const char *option, const char *text)
{
    char *end;
    double percent = strtod(text, &end);
    if (end == text || (*end && strcmp(end, "%") != 0) || !isfinite(percent) || percent < 0)
        argp_error(state, "%s takes a percentage, not '%s'", option, text);
    return percent;
}

static size_t parse_limit(const struct argp_state *state, const char *text)
{
    char *end;
    long limit = strtol(text, &end, 10);
    if (end == text || *end || limit < 0)
        argp_error(state, "--limit takes a number of rows, not '%s'", text);
    return limit ? (size_t)limit : SIZE_MAX;
}

static void parse_operands(const struct argp_state *state, struct command *command, char **operands, unsigned count)
{
    const struct view *view = nullptr;
    for (size_t i = 0; count && i < COUNT_OF(views); i++)
        if (strcmp(operands[0], views[i].name) == 0)
            view = &views[i];
    if (!view && count > 1)
        argp_error(state, "there is no view called '%s'", operands[0]);
    operands += view != nullptr;
    count -= view != nullptr;
    command->view = view = view ?: &views[0];
    if (count < view->fewest_operands || count > view->most_operands)
        argp_error(state, "%s takes %s", view->name, view->operands);

    struct report *report = &command->report;
    report->files[0] = operands[0];
    if (count > 1)
        *(view->takes_symbol ? &report->symbol : &report->files[1]) = operands[1];
    if (report->files[1] && strcmp(report->files[0], "-") == 0 && strcmp(report->files[1], "-") == 0)
        argp_error(state, "only one recording can come from standard input");
}

static bool heeds(const struct view *view, const char *word)
{
    AUTO_FREE char *spaced = allocate_format(" %s ", word);
    return strstr(view->options, spaced) != nullptr;
}

/* An option that is silently ignored misleads, above all --fail-above in a script. */
static void check_options(const struct argp_state *state, const struct command *command)
{
    for (size_t i = 0; options[i].name; i++) {
        bool is_universal = options[i].key == OPTION_OUTPUT || options[i].key == OPTION_SHOW_INTERPRETER;
        if (command->is_given[i] && !is_universal && !heeds(command->view, options[i].name))
            argp_error(state, "--%s does not apply to %s", options[i].name, command->view->name);
    }
    if (command->order && !heeds(command->view, command->order))
        argp_error(state, "--order=%s does not apply to %s", command->order, command->view->name);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct command *command = state->input;
    struct report *report = &command->report;
    for (size_t i = 0; options[i].name; i++)
        command->is_given[i] |= options[i].key == key;
    switch (key) {
    case OPTION_FORMAT:
        report->is_json = parse_choice(state, "--format", argument, format_names);
        break;
    case OPTION_OUTPUT:
        command->output_path = argument;
        break;
    case OPTION_LIMIT:
        report->limit = parse_limit(state, argument);
        break;
    case OPTION_PERCENT_LIMIT:
        report->percent_limit = parse_percent(state, "--percent-limit", argument);
        break;
    case OPTION_SORT:
        while (argument)
            report->sort |= 1U << parse_choice(state, "--sort", strsep(&argument, ","), sort_names);
        break;
    case OPTION_ORDER:
        report->order = parse_choice(state, "--order", argument, order_names);
        command->order = argument;
        break;
    case OPTION_BOTTOM_UP:
        report->is_bottom_up = true;
        break;
    case OPTION_SOURCE_DIR:
        array_push(&report->source_dirs, argument);
        break;
    case OPTION_FAIL_ABOVE:
        report->fail_above = parse_percent(state, "--fail-above", argument);
        break;
    case OPTION_MERGE_EVENTS:
        report->merges_events = true;
        break;
    case OPTION_SHOW_INTERPRETER:
        command->shows_interpreter = true;
        break;
    case ARGP_KEY_ARGS:
    case ARGP_KEY_NO_ARGS:
        parse_operands(state, command, state->argv + state->next, (unsigned)(state->argc - state->next));
        check_options(state, command);
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static void parse_command_line(int argc, char **argv, struct command *command)
{
    AUTO_BUFFER struct buffer help = {};
    put_string(&help, "Answers questions about a perf.data recording. The views are:\n\n");
    for (size_t i = 0; i < COUNT_OF(views); i++)
        put_format(&help, "  %-9s %-14s %s\n", views[i].name, views[i].operands, views[i].summary);
    put_string(&help, "\vSYMBOL is a function's name, or its last part. Tell namesakes apart by signature, or as "
                      "NAME@BINARY, NAME@SOURCE or NAME@0xADDRESS.\n\n"
                      "Examples:\n"
                      "  pfreport perf.data                      what is hot\n"
                      "  pfreport lines perf.data                down to the line\n"
                      "  pfreport callers perf.data malloc       who calls it\n"
                      "  pfreport diff before.data after.data    did the fix help?\n"
                      "  pfreport html perf.data -o report.html  all of it, in one page");
    struct argp argp = {options, parse_option, "[top] FILE\nVIEW FILE...", buffer_string(&help),
                        .children = shared_option_groups};
    tool_start(&argp, argc, argv, command);
}

/* This comes after the report, where a long table does not scroll its messages away. */
static int check_and_free_readings(struct report *report)
{
    int status = 0;
    array_each (reading, &report->readings) {
        const struct pf_recording *recording = pf_profile_recording((*reading)->profile);
        status |= report->has_stated_trust || shared.quiet ? tool_check_recording(recording)
                                                           : tool_check_trust(recording, reading_trust(*reading, 0));
        reading_free(*reading);
    }
    array_free(&report->readings);
    return status;
}

int main(int argc, char **argv)
{
    struct command command = {.report = {.percent_limit = -1, .fail_above = -1}};
    struct report *report = &command.report;
    parse_command_line(argc, argv, &command);
    shared.profile.hide_interpreter = !command.shows_interpreter;

    report->output = output_open(command.output_path, report->files);
    report->terminal = terminal_detect(report->output->descriptor);
    if (!report->limit)
        report->limit = report->terminal.is_screen && !report->is_json ? ROWS_ON_A_SCREEN : SIZE_MAX;
    report->sheet = sheet_new(&report->output->buffer, &report->terminal, report->is_json);
    command.view->show(report);
    sheet_finish(report->sheet);
    output_commit(report->output);

    array_free(&report->source_dirs);
    int status = check_and_free_readings(report);
    return report->has_regressed ? EXIT_REGRESSED : status;
}
