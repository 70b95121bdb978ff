#include "tools/pfrecord/request.h"

#include "support/buffer.h"
#include "tools/common/tool.h"
#include "tools/pfrecord/system.h"

#include <ctype.h>
#include <sys/param.h>
#include <unistd.h>

/* The general registers, as <asm/perf_regs.h> numbers them. */
#if defined __x86_64__
#define UNWINDING_REGISTERS 0xff0fff
#elif defined __i386__
#define UNWINDING_REGISTERS 0xfff
#elif defined __aarch64__
#define UNWINDING_REGISTERS 0x1ffffffff
#elif defined __arm__
#define UNWINDING_REGISTERS 0xffff
#elif defined __riscv
#define UNWINDING_REGISTERS 0xffffffff
#elif defined __powerpc__
#define UNWINDING_REGISTERS 0x7ffffffffff
#elif defined __s390__
#define UNWINDING_REGISTERS 0x3ffffffff
#else
#define UNWINDING_REGISTERS 0
#endif

enum {
    OPTION_CALL_GRAPH = 0x100,
    OPTION_SWITCH_EVENTS,
    OPTION_DURATION,
    OPTION_RAW,
    OPTION_COUNT,
    OPTION_LIST,
};

enum {
    DEFAULT_STACK_SIZE = 8192,
    LARGEST_STACK_SIZE = 65528,
    LARGEST_RING = 1 << 30,
    GENERAL_OPTIONS = 2, /* in shared_option_groups, where they come last */
};

struct request request;

static const struct argp_option options[] = {
    {nullptr, 0, nullptr, 0, "Events:", 1},
    {"event", 'e', "NAMES", 0, "Such as cycles:u,sched:sched_switch (default: cycles, or else cpu-clock)", 0},
    {"freq", 'F', "HZ", 0, "Samples a second, or 'max' (default: 4000)", 0},
    {"period", 'c', "N", 0, "One sample for every N events", 0},
    {nullptr, 'g', nullptr, 0, "Record call graphs, by frame pointers unless --call-graph says otherwise", 0},
    {"call-graph", OPTION_CALL_GRAPH, "HOW", 0, "fp[,DEPTH], or dwarf[,BYTES] of stack (default: 8192)", 0},
    {"branch-any", 'b', nullptr, 0, "Sample taken branches", 0},
    {"branch-filter", 'j', "FILTER", 0, "Sample these branches, such as any_call,u", 0},
    {"switch-events", OPTION_SWITCH_EVENTS, nullptr, 0, "Record when threads leave and regain the CPU", 0},
    {"list", OPTION_LIST, nullptr, 0, "List the events that you can open here", 0},
    {nullptr, 0, nullptr, 0, "Targets (with one of these, COMMAND only sets how long to record):", 2},
    {"pid", 'p', "LIST", 0, "Running processes", 0},
    {"tid", 't', "LIST", 0, "Running threads", 0},
    {"cpu", 'C', "LIST", 0, "All that runs on these CPUs, such as 0,4-7", 0},
    {"all-cpus", 'a', nullptr, 0, "The whole machine", 0},
    {nullptr, 0, nullptr, 0, "Recording:", 3},
    {"duration", OPTION_DURATION, "SECONDS", 0, "Stop after this long, and end COMMAND", 0},
    {"no-inherit", 'i', nullptr, 0, "Leave out new threads and child processes", 0},
    {"mmap-pages", 'm', "SIZE", 0, "Each CPU's buffer, in pages or with K or M", 0},
    {"output", 'o', "FILE", 0, "Where to record (default: perf.data)", 0},
    {"raw", OPTION_RAW, nullptr, 0, "Do not pack the recording: keep registers and stack copies", 0},
    {"count", OPTION_COUNT, nullptr, 0, "Print the events' totals, and record nothing", 0},
    {},
};

static uint64_t parse_number(struct argp_state *state, const char *option, const char *text, uint64_t most)
{
    char *end;
    uint64_t value = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)*text) || *end || !value || value > most)
        argp_error(state, "%s takes a number from 1 to %ju, not '%s'", option, (uintmax_t)most, text);
    return value;
}

static void parse_list(struct argp_state *state, int key, const char *text, number_list *list)
{
    if (!add_numbers(list, text))
        argp_error(state, "-%c takes numbers and ranges, such as 1,4-7, not '%s'", key, text);
}

static void parse_events(struct argp_state *state, char *text)
{
    if (strpbrk(text, "{/"))
        argp_error(state, "'%s': groups and PMU terms are not supported; give names, or raw codes such as r1a8", text);
    while (text)
        array_push(&request.events, strsep(&text, ","));
}

static void parse_call_graph(struct argp_state *state, char *size)
{
    const char *method = strsep(&size, ",");
    struct pf_attr *attr = &request.sampling;
    attr->sample_type |= PERF_SAMPLE_CALLCHAIN;
    attr->sample_regs_user = attr->sample_stack_user = attr->sample_max_stack = 0;
    if (!strcmp(method, "fp")) {
        attr->sample_max_stack = size ? parse_number(state, "--call-graph fp", size, UINT16_MAX) : 0;
    } else if (!strcmp(method, "dwarf")) {
        uint64_t bytes =
            size ? parse_number(state, "--call-graph dwarf", size, LARGEST_STACK_SIZE) : DEFAULT_STACK_SIZE;
        attr->sample_stack_user = roundup(bytes, 8);
        attr->sample_regs_user = UNWINDING_REGISTERS;
        if (!attr->sample_regs_user)
            argp_error(state, "--call-graph dwarf is not supported on this architecture");
    } else {
        argp_error(state, "--call-graph takes fp or dwarf, not '%s'", method);
    }
}

static void parse_branch_filter(struct argp_state *state, const char *text)
{
    struct pf_error error;
    if (!pf_attr_parse_branch_filter(text, &request.sampling, &error))
        argp_error(state, "%s", error.message);
}

/* The kernel takes a power of two of pages. */
static uint64_t parse_ring_size(struct argp_state *state, const char *text)
{
    char *end;
    uint64_t count = strtoull(text, &end, 10), size = getpagesize();
    uint64_t unit = !*end ? size : !strcasecmp(end, "K") ? 1 << 10 : !strcasecmp(end, "M") ? 1 << 20 : 0;
    if (!unit || !count || count > LARGEST_RING / unit)
        argp_error(state, "-m takes pages, or a size up to 1024M such as 512K, not '%s'", text);
    while (size < count * unit)
        size *= 2;
    return size;
}

static double parse_seconds(struct argp_state *state, const char *text)
{
    char *end;
    double seconds = strtod(text, &end);
    if (*end || !(seconds > 0 && seconds < 1e9))
        argp_error(state, "--duration takes seconds, such as 2.5, not '%s'", text);
    return seconds;
}

static void check_combination(struct argp_state *state)
{
    bool shapes_recording = request.frequency || request.period || request.sampling.sample_type || request.output ||
                            request.records_switches || request.ring_size || request.stays_raw;
    if (request.only_lists && (request.command || request_attaches()))
        argp_error(state, "--list takes no command or target");
    if (!request.only_lists && !request.command && !request_attaches())
        argp_error(state, "give a command to run, or one of -p, -t, -C and -a");
    if (request.is_cpu_wide && (request.pids.count || request.tids.count))
        argp_error(state, "-a and -C take all tasks, so they do not go with -p or -t");
    if (request.frequency && request.period)
        argp_error(state, "give -F or -c, not both");
    if (request.only_counts && shapes_recording)
        argp_error(state, "--count records nothing, so it takes no options for samples or files; a period is -c N");
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    switch (key) {
    case 'e':
        parse_events(state, argument);
        break;
    case 'F':
        request.frequency = strcmp(argument, "max") ? parse_number(state, "-F", argument, INT_MAX) : HIGHEST_FREQUENCY;
        break;
    case 'c':
        request.period = parse_number(state, "-c", argument, INT64_MAX);
        break;
    case 'g':
        request.sampling.sample_type |= PERF_SAMPLE_CALLCHAIN;
        break;
    case OPTION_CALL_GRAPH:
        parse_call_graph(state, argument);
        break;
    case 'b':
    case 'j':
        parse_branch_filter(state, argument ?: "any");
        break;
    case OPTION_SWITCH_EVENTS:
        request.records_switches = true;
        break;
    case OPTION_LIST:
        request.only_lists = true;
        break;
    case 'p':
    case 't':
        parse_list(state, key, argument, key == 'p' ? &request.pids : &request.tids);
        break;
    case 'C':
        parse_list(state, key, argument, &request.cpus);
        request.is_cpu_wide = true;
        break;
    case 'a':
        request.is_cpu_wide = true;
        break;
    case OPTION_DURATION:
        request.duration = parse_seconds(state, argument);
        break;
    case 'i':
        request.no_inherit = true;
        break;
    case 'm':
        request.ring_size = parse_ring_size(state, argument);
        break;
    case 'o':
        request.output = argument;
        break;
    case OPTION_RAW:
        request.stays_raw = true;
        break;
    case OPTION_COUNT:
        request.only_counts = true;
        break;
    case ARGP_KEY_ARG:
        request.command = &state->argv[state->next - 1];
        state->next = state->argc;
        break;
    case ARGP_KEY_END:
        check_combination(state);
        request.output = request.output ?: "perf.data";
        break;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

void request_read(int argc, char **argv)
{
    struct buffer line = {};
    for (int i = 0; i < argc; i++)
        put_format(&line, "%s%s", i ? " " : "", argv[i]);
    request.command_line = buffer_string(&line);

    const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .args_doc = "[--] COMMAND...\n-p PID | -t TID | -C CPUS | -a",
        .doc = "Records a profile, and packs it into a small perf.data that is already unwound and symbolized."
               "\vExamples:\n"
               "  pfrecord -g -- ./program              stacks by frame pointers\n"
               "  pfrecord --call-graph dwarf -p 1234   a running process, until Ctrl-C\n"
               "  pfrecord -a -g --duration 10          the whole machine\n"
               "  pfrecord --count -e faults -- make    totals, without sampling",
        .children = &shared_option_groups[GENERAL_OPTIONS],
    };
    /* This makes getopt stop at the command, whose options are its own. */
    bool was_set = getenv("POSIXLY_CORRECT");
    setenv("POSIXLY_CORRECT", "1", false);
    tool_start(&argp, argc, argv, nullptr);
    if (!was_set)
        unsetenv("POSIXLY_CORRECT");
}
