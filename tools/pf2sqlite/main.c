/* pf2sqlite: recordings as a SQLite database. */
#include "tools/common/tool.h"
#include "tools/pf2sqlite/import.h"

enum {
    OPTION_APPEND = 0x100,
    OPTION_DISASSEMBLE,
};

struct request {
    char **paths; /* the recordings, then the database */
    int path_count;
    bool append, disassemble;
};

static error_t parse_option(int key, char *, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case OPTION_APPEND:
        request->append = true;
        return 0;
    case OPTION_DISASSEMBLE:
        request->disassemble = true;
        return 0;
    case ARGP_KEY_ARGS:
        request->paths = state->argv + state->next;
        request->path_count = state->argc - state->next;
        return 0;
    case ARGP_KEY_END:
        if (request->path_count < 2)
            argp_error(state, "name at least one recording, and then the database");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp_option options[] = {
    {"append", OPTION_APPEND, nullptr, 0, "Add to DB if it exists, wholly or not at all", 0},
    {"disassemble", OPTION_DISASSEMBLE, nullptr, 0, "Store the instructions of each sampled function", 0},
    {},
};

static const struct argp command_line = {
    .options = options,
    .parser = parse_option,
    .args_doc = "FILE... DB",
    .doc = "Convert recordings into a SQLite database, with stacks, source lines and inline frames.\v"
           "FILE is a recording of perf, simpleperf or hiperf, a directory made by perf record --threads, or - for "
           "standard input. The database explains itself under .schema.\n\n"
           "Examples:\n"
           "  pf2sqlite perf.data perf.db\n"
           "  sqlite3 perf.db 'SELECT * FROM top_functions LIMIT 10'\n"
           "  pf2sqlite --append after.data perf.db",
    .children = shared_option_groups,
};

int main(int argc, char **argv)
{
    struct request request = {};
    tool_start(&command_line, argc, argv, &request);
    int input_count = request.path_count - 1;
    const char *path = request.paths[input_count];
    request.paths[input_count] = nullptr;

    struct destination destination = {.disassemble = request.disassemble};
    destination_open(&destination, path, (const char *const *)request.paths, request.append);
    const struct last_ids before = destination.last;
    int status = EXIT_SUCCESS;
    for (int i = 0; i < input_count; i++)
        if (import_recording(&destination, request.paths[i]) == EXIT_DAMAGED)
            status = EXIT_DAMAGED;
    destination_commit(&destination);
    uint64_t samples = destination.last.sample - before.sample;
    note("%s %ju sample%s from %d recording%s to %s", before.recording ? "added" : "wrote", (uintmax_t)samples,
         samples == 1 ? "" : "s", input_count, input_count == 1 ? "" : "s", path);
    return status;
}
