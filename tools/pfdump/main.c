#include "tools/pfdump/request.h"

enum {
    OPTION_FORMAT = 1,
    OPTION_HEADER,
    OPTION_FEATURES,
    OPTION_RECORDS,
    OPTION_STATS,
    OPTION_CHECK,
    OPTION_TYPE,
    OPTION_BYTES,
    OPTION_NS,
    OPTION_EXTRACT,
};

static const struct argp_option options[] = {
    {"format", OPTION_FORMAT, "FORMAT", 0,
     "text (the default); script, the layout of perf script; or jsonl, one JSON object a line, in file order", 0},
    {"output", 'o', "FILE", 0, "Write to FILE", 0},
    {"bytes", OPTION_BYTES, nullptr, 0, "Print stack copies and other bulk data in hex, not just their sizes", 0},
    {"ns", OPTION_NS, nullptr, 0, "Print script times in nanoseconds", 0},
    {nullptr, 0, nullptr, 0, "Parts, which can be combined (the default is all):", 1},
    {"header", OPTION_HEADER, nullptr, 0, "The header and the events", 1},
    {"features", OPTION_FEATURES, nullptr, 0, "The feature sections", 1},
    {"records", OPTION_RECORDS, nullptr, 0, "The records", 1},
    {"stats", OPTION_STATS, nullptr, 0, "Counts of records and samples", 1},
    {"type", OPTION_TYPE, "LIST", 0, "Only records of these types, by name or number, such as MMAP2,COMM", 1},
    {nullptr, 0, nullptr, 0, "Instead of a dump:", 2},
    {"check", OPTION_CHECK, nullptr, 0, "Validate the file, and list every problem with its offset", 2},
    {"extract-aux", OPTION_EXTRACT, "DIR", 0, "Write each hardware trace stream to a file in DIR", 2},
    {},
};

typedef int action(const struct request *request, struct buffer *out);

static const struct {
    const char *name;
    action *dump;
} formats[] = {{"text", dump_text}, {"script", dump_script}, {"jsonl", dump_jsonl}};

struct command {
    struct request request;
    action *run;
    const char *output;
};

static action *format_named(const char *name, struct argp_state *state)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcmp(name, formats[i].name) == 0)
            return formats[i].dump;
    argp_error(state, "--format takes text, script or jsonl");
    return nullptr;
}

static void choose(struct command *command, action *run, struct argp_state *state)
{
    if (command->run && command->run != run)
        argp_error(state, "choose one of --format, --check and --extract-aux");
    command->run = run;
}

static void settle(struct command *command, struct argp_state *state)
{
    struct request *request = &command->request;
    command->run = command->run ?: dump_text;
    bool has_parts = command->run == dump_text || command->run == dump_jsonl;
    if (!request->path)
        argp_error(state, "name a recording");
    if (!has_parts && (request->parts & ~PART_RECORDS || request->types.count))
        argp_error(state, "--header, --features, --stats and --type need the format text or jsonl");
    if (!request->parts)
        request->parts = request->types.count ? PART_RECORDS : command->run == dump_text ? ~0U : ~(unsigned)PART_COUNTS;
}

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct command *command = state->input;
    struct request *request = &command->request;
    switch (key) {
    case OPTION_FORMAT:
        choose(command, format_named(value, state), state);
        return 0;
    case OPTION_CHECK:
        choose(command, check_recording, state);
        return 0;
    case OPTION_EXTRACT:
        choose(command, extract_traces, state);
        request->trace_folder = value;
        return 0;
    case OPTION_HEADER:
    case OPTION_FEATURES:
    case OPTION_RECORDS:
    case OPTION_STATS:
        request->parts |= PART_HEADER << (key - OPTION_HEADER);
        return 0;
    case OPTION_TYPE:
        while (value)
            array_push(&request->types, strsep(&value, ", "));
        return 0;
    case OPTION_BYTES:
        request->with_bulk = true;
        return 0;
    case OPTION_NS:
        request->nanoseconds = true;
        return 0;
    case 'o':
        command->output = value;
        return 0;
    case ARGP_KEY_ARG:
        if (request->path)
            argp_error(state, "name only one recording");
        request->path = value;
        return 0;
    case ARGP_KEY_END:
        settle(command, state);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .args_doc = "FILE",
    .doc = "Prints a recording of Linux perf, simpleperf or hiperf as text, with symbolized stacks."
           "\vFILE is a perf.data, a directory from perf record --threads, or - for standard input.\n\n"
           "Examples:\n"
           "  pfdump perf.data | less            everything, in time order\n"
           "  pfdump --format=script perf.data   in place of perf script\n"
           "  pfdump --type=COMM,EXIT perf.data  only these records\n"
           "  pfdump --check perf.data           is the file whole?",
    .children = shared_option_groups,
};

int main(int argc, char **argv)
{
    static struct command command;
    tool_start(&argp, argc, argv, &command);
    struct output *output = output_open(command.output, (const char *[]){command.request.path, nullptr});
    int status = command.run(&command.request, &output->buffer);
    output_commit(output);
    return status;
}
