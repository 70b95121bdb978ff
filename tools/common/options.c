/* The options that mean the same in every tool. What they collect lives as long as the process. */
#include "support/arena.h"
#include "support/array.h"
#include "tools/common/tool.h"

#include <ctype.h>

enum {
    OPTION_NO_INLINE = 0x1000,
    OPTION_NO_DEMANGLE,
    OPTION_SYMBOL_DIR,
    OPTION_SYMFS,
    OPTION_KALLSYMS,
    OPTION_VMLINUX,
    OPTION_DEBUGINFOD,
    OPTION_PROGUARD_MAPPING,
    OPTION_EVENT,
    OPTION_PID,
    OPTION_TID,
    OPTION_COMM,
    OPTION_CPU,
    OPTION_TIME,
    OPTION_JOBS,
    OPTION_QUIET,
    OPTION_FORCE,
};

enum {
    MOST_JOBS = 1024,
    NANOSECONDS = 1'000'000'000,
};

typedef ARRAY(const char *) name_list;
typedef ARRAY(struct pf_range) range_list;

static struct {
    struct arena arena;
    name_list symbol_dirs, events, comms;
    range_list pids, tids, cpus, times;
} collected;

/* Gives the list so far, ending with NULL. */
static const char *const *add_name(name_list *list, const char *name, size_t length)
{
    array_push(list, arena_copy(&collected.arena, name, length));
    array_push(list, nullptr);
    list->count--;
    return list->items;
}

/* With `has_terms`, commas between slashes belong to the name, as in cpu/event=0x3c,umask=0/. */
static const char *const *add_names(struct argp_state *state, name_list *list, const char *text, bool has_terms)
{
    bool in_terms = false;
    for (const char *start = text, *next = text;; next++) {
        in_terms ^= has_terms && *next == '/';
        if (*next && (*next != ',' || in_terms))
            continue;
        if (next == start)
            argp_error(state, "'%s' has an empty name", text);
        const char *const *names = add_name(list, start, (size_t)(next - start));
        if (!*next)
            return names;
        start = next + 1;
    }
}

static bool take_char(const char **text, char wanted)
{
    bool found = **text == wanted;
    *text += found;
    return found;
}

static bool take_number(const char **text, int64_t most, int64_t *value)
{
    if (!isdigit((unsigned char)**text))
        return false;
    char *end;
    *value = strtoll(*text, &end, 10);
    *text = end;
    return *value <= most;
}

static struct pf_ranges add_ranges(struct argp_state *state, range_list *list, const char *option, const char *text)
{
    const char *next = text;
    bool ok;
    do {
        struct pf_range range = {};
        ok = take_number(&next, INT32_MAX, &range.first);
        range.last = range.first;
        if (ok && take_char(&next, '-'))
            ok = take_number(&next, INT32_MAX, &range.last) && range.first <= range.last;
        array_push(list, range);
    } while (ok && take_char(&next, ','));
    if (!ok || *next)
        argp_error(state, "%s takes numbers and ranges, such as 1,4-7, not '%s'", option, text);
    return (struct pf_ranges){list->items, list->count};
}

/* Leaves `time` alone if the side is empty. A double would lose the nanoseconds of a wall-clock time. */
static bool take_seconds(const char **text, int64_t *time)
{
    if (!**text || **text == ',')
        return true;
    if (!take_number(text, INT64_MAX / NANOSECONDS - 1, time))
        return false;
    *time *= NANOSECONDS;
    if (take_char(text, '.'))
        for (int64_t unit = NANOSECONDS / 10; unit && isdigit((unsigned char)**text); unit /= 10)
            *time += (*(*text)++ - '0') * unit;
    return true;
}

static struct pf_ranges add_times(struct argp_state *state, range_list *list, const char *text)
{
    struct pf_range range = {0, INT64_MAX};
    const char *next = text;
    if (!take_seconds(&next, &range.first) || !take_char(&next, ',') || !take_seconds(&next, &range.last) || *next)
        argp_error(state, "--time takes START,END in seconds, such as 1234.5,1240 or 1234.5, and not '%s'", text);
    if (range.first > range.last)
        argp_error(state, "--time %s ends before it starts", text);
    array_push(list, range);
    return (struct pf_ranges){list->items, list->count};
}

static error_t parse_symbol_option(int key, char *argument, struct argp_state *)
{
    struct pf_symbol_options *symbols = &shared.profile.symbols;
    if (key == OPTION_NO_INLINE)
        symbols->inlines = false;
    else if (key == OPTION_NO_DEMANGLE)
        symbols->keep_mangled = true;
    else if (key == OPTION_SYMBOL_DIR)
        symbols->symbol_dirs = add_name(&collected.symbol_dirs, argument, strlen(argument));
    else if (key == OPTION_SYMFS)
        symbols->symfs = argument;
    else if (key == OPTION_KALLSYMS)
        symbols->kallsyms = argument;
    else if (key == OPTION_VMLINUX)
        symbols->vmlinux = argument;
    else if (key == OPTION_PROGUARD_MAPPING)
        symbols->proguard_mapping = argument;
    else if (key == OPTION_DEBUGINFOD)
        symbols->debuginfod = true;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const char *const *add_comms(struct argp_state *state, const char *text)
{
    /* A thread's name may itself hold commas. */
    if (strchr(text, ','))
        add_name(&collected.comms, text, strlen(text));
    return add_names(state, &collected.comms, text, false);
}

static error_t parse_filter_option(int key, char *argument, struct argp_state *state)
{
    struct pf_filter *filter = &shared.profile.filter;
    if (key == OPTION_EVENT)
        filter->events = add_names(state, &collected.events, argument, true);
    else if (key == OPTION_COMM)
        filter->comms = add_comms(state, argument);
    else if (key == OPTION_PID)
        filter->pids = add_ranges(state, &collected.pids, "--pid", argument);
    else if (key == OPTION_TID)
        filter->tids = add_ranges(state, &collected.tids, "--tid", argument);
    else if (key == OPTION_CPU)
        filter->cpus = add_ranges(state, &collected.cpus, "--cpu", argument);
    else if (key == OPTION_TIME)
        filter->times = add_times(state, &collected.times, argument);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

bool tool_has_filter(void)
{
    const struct pf_filter *filter = &shared.profile.filter;
    return filter->events || filter->comms || filter->pids.count || filter->tids.count || filter->cpus.count ||
           filter->times.count;
}

static unsigned parse_jobs(struct argp_state *state, const char *text)
{
    const char *next = text;
    int64_t jobs = 0;
    if (!take_number(&next, MOST_JOBS, &jobs) || *next || !jobs)
        argp_error(state, "--jobs takes a number from 1 to %d, not '%s'", MOST_JOBS, text);
    return (unsigned)jobs;
}

static error_t parse_general_option(int key, char *argument, struct argp_state *state)
{
    if (key == OPTION_JOBS)
        shared.profile.jobs = parse_jobs(state, argument);
    else if (key == OPTION_QUIET)
        shared.quiet = true;
    else if (key == OPTION_FORCE)
        shared.force = true;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static const struct argp_option symbol_options[] = {
    {"no-inline", OPTION_NO_INLINE, nullptr, 0, "Leave out inline frames", 0},
    {"no-demangle", OPTION_NO_DEMANGLE, nullptr, 0, "Show names as they are stored", 0},
    {"symbol-dir", OPTION_SYMBOL_DIR, "DIR", 0, "Search DIR by build id, then by name; may be repeated", 0},
    {"symfs", OPTION_SYMFS, "DIR", 0, "Look for the recorded paths under DIR", 0},
    {"kallsyms", OPTION_KALLSYMS, "FILE", 0, "The recorded kernel's /proc/kallsyms", 0},
    {"vmlinux", OPTION_VMLINUX, "FILE", 0, "The recorded kernel's image", 0},
    {"debuginfod", OPTION_DEBUGINFOD, nullptr, 0, "Download missing files from the servers in DEBUGINFOD_URLS", 0},
    {"proguard-mapping", OPTION_PROGUARD_MAPPING, "FILE", 0, "Restore Java names that ProGuard or R8 changed", 0},
    {},
};

static const struct argp_option filter_options[] = {
    {"event", OPTION_EVENT, "NAMES", 0, "Only these events", 0},
    {"comm", OPTION_COMM, "NAMES", 0, "Only threads with these names", 0},
    {"pid", OPTION_PID, "LIST", 0, "Only these processes", 0},
    {"tid", OPTION_TID, "LIST", 0, "Only these threads", 0},
    {"cpu", OPTION_CPU, "LIST", 0, "Only these CPUs", 0},
    {"time", OPTION_TIME, "START,END", 0, "Only this span, in seconds as samples show them; either may be left out", 0},
    {},
};

static const struct argp_option general_options[] = {
    {"jobs", OPTION_JOBS, "N", 0, "Use up to N threads (default: one for each usable CPU)", 0},
    {"quiet", OPTION_QUIET, nullptr, 0, "No progress bar or summary; errors and damage are still reported", 0},
    {"force", OPTION_FORCE, nullptr, 0, "Replace an existing output file", 0},
    {},
};

const struct argp_child shared_option_groups[] = {
    {&(const struct argp){.options = symbol_options, .parser = parse_symbol_option}, 0, "Symbols:", 101},
    {&(const struct argp){.options = filter_options, .parser = parse_filter_option}, 0,
     "Filters (lists have commas, and numbers may be ranges: 1,4-7):", 102},
    {&(const struct argp){.options = general_options, .parser = parse_general_option}, 0, "General:", 103},
    {},
};
