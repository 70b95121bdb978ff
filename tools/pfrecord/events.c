#include "tools/pfrecord/events.h"

#include "tools/common/tool.h"
#include "tools/pfrecord/kernel.h"
#include "tools/pfrecord/system.h"
#include "tools/pfrecord/tracefs.h"

#include <sys/param.h>

enum {
    DEFAULT_FREQUENCY = 4000,
    SHORTEST_CLOCK_PERIOD = 10000, /* in nanoseconds */
};

static struct pf_event *add_event(struct events *events, const char *name, struct pf_attr attr)
{
    if (!(attr.flags & (FLAG(EXCLUDE_HOST) | FLAG(EXCLUDE_GUEST))) && !strchr(strrchr(name, ':') ?: "", 'G'))
        attr.flags |= FLAG(EXCLUDE_GUEST);
    return array_push(&events->list, (struct pf_event){.index = events->list.count, .name = name, .attr = attr});
}

/* `text` is SYSTEM:NAME[:MODIFIERS], with wildcards. */
static void add_tracepoints(struct events *events, const char *text)
{
    const char *modifiers = strchrnul(strchr(text, ':') + 1, ':');
    const char *pattern = arena_copy(&events->arena, text, (size_t)(modifiers - text));
    struct pf_attr attr = {.type = PERF_TYPE_TRACEPOINT};
    struct pf_error error;
    AUTO_ARRAY name_list names = {};
    if (!tracefs_find(&events->arena, pattern, &names, &error) ||
        (*modifiers && !pf_attr_parse_modifiers(modifiers + 1, &attr, &error)))
        die("%s: %s", text, error.message);
    if (!names.count)
        die("no event or tracepoint is called '%s'; `pfrecord --list` shows the names", pattern);
    array_each (name, &names) {
        const struct pf_tracepoint *tracepoint = tracefs_load(&events->arena, *name);
        attr.config = tracepoint->id;
        add_event(events, arena_format(&events->arena, "%s%s", *name, modifiers), attr)->tracepoint = tracepoint;
    }
}

static void add_named(struct events *events, const char *text)
{
    struct pf_attr attr = {};
    struct pf_error error;
    size_t length = strcspn(text, ":");
    if (text[length] && !pf_attr_parse(arena_copy(&events->arena, text, length), &attr, &error))
        add_tracepoints(events, text);
    else if (pf_attr_parse(text, &attr, &error))
        add_event(events, text, attr);
    else
        die("%s; `pfrecord --list` shows the names", error.message);
}

/* A hybrid processor has the plain event on only one kind of core. */
static bool all_cpus_have_cycles(void)
{
    AUTO_ARRAY number_list cpus = {};
    add_online_cpus(&cpus);
    struct pf_attr cycles = {.type = PERF_TYPE_HARDWARE,
                             .config = PERF_COUNT_HW_CPU_CYCLES,
                             .period = request.only_counts ? 0 : INT32_MAX,
                             .flags = FLAG(DISABLED) | FLAG(EXCLUDE_GUEST)};
    array_each (cpu, &cpus)
        if (!kernel_negotiate(&cycles, *cpu, false) && kernel_lacks_event())
            return false;
    return true;
}

static void add_defaults(struct events *events)
{
    bool has_cycles = all_cpus_have_cycles();
    if (!has_cycles)
        note("no hardware counter of cycles covers this machine's CPUs, so the event is cpu-clock");
    add_named(events, has_cycles ? "cycles" : "cpu-clock");
}

static uint64_t choose_frequency(void)
{
    uint64_t most = (uint64_t)perf_setting("max_sample_rate", INT_MAX);
    if (request.frequency == HIGHEST_FREQUENCY)
        return most;
    if (request.frequency > most)
        die("-F %ju is above kernel.perf_event_max_sample_rate, which is %ju; ask for less, or for -F max",
            (uintmax_t)request.frequency, (uintmax_t)most);
    if (!request.frequency && most < DEFAULT_FREQUENCY)
        note("taking %ju samples a second, the most that kernel.perf_event_max_sample_rate allows", (uintmax_t)most);
    return request.frequency ?: MIN(most, DEFAULT_FREQUENCY);
}

static uint64_t shared_layout(const struct events *events)
{
    uint64_t fields = request.sampling.sample_type;
    fields |= PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_CPU;
    /* With this field, the kernel samples each occurrence of a software event, whatever its fixed period. */
    if (request.period <= 1)
        fields |= PERF_SAMPLE_PERIOD;
    if (request.sampling.sample_stack_user)
        fields |= PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER;
    if (events->list.count > 1)
        fields |= PERF_SAMPLE_IDENTIFIER;
    array_each (event, &events->list)
        fields |= event->tracepoint ? PERF_SAMPLE_RAW : 0;
    return fields;
}

static void set_rate(struct pf_event *event, uint64_t frequency)
{
    struct pf_attr *attr = &event->attr;
    bool is_clock = attr->type == PERF_TYPE_SOFTWARE && attr->config <= PERF_COUNT_SW_TASK_CLOCK;
    /* The kernel would sample less often without saying so, and every weight would be too small. */
    if (is_clock && request.period && request.period < SHORTEST_CLOCK_PERIOD)
        die("the period of %s is in nanoseconds, and at least %d; raise -c, or use -F", event->name,
            SHORTEST_CLOCK_PERIOD);
    attr->period = request.period ?: event->tracepoint ? 1 : frequency;
    attr->flags |= request.period || event->tracepoint ? 0 : FLAG(FREQ);
}

static void prepare_sampling(struct pf_attr *attr, uint64_t layout)
{
    attr->sample_type = layout;
    attr->read_format = PERF_FORMAT_ID | PERF_FORMAT_LOST;
    attr->branch_sample_type = request.sampling.branch_sample_type;
    attr->sample_regs_user = request.sampling.sample_regs_user;
    attr->sample_stack_user = request.sampling.sample_stack_user;
    attr->sample_max_stack = request.sampling.sample_max_stack;
    /* JIT runtimes date their code by this clock. */
    attr->clockid = CLOCK_MONOTONIC;
    attr->flags |= FLAG(SAMPLE_ID_ALL) | FLAG(USE_CLOCKID);
    attr->flags |= attr->sample_stack_user ? FLAG(EXCLUDE_CALLCHAIN_USER) : 0;
}

static void prepare_tracker(struct events *events)
{
    struct pf_event *tracker = &events->list.items[events->has_dummy ? events->list.count - 1 : 0];
    struct pf_attr *attr = &tracker->attr;
    attr->flags |= FLAG(MMAP) | FLAG(MMAP2) | FLAG(COMM) | FLAG(COMM_EXEC) | FLAG(TASK) | FLAG(KSYMBOL);
    /* Some kernels then mark the same mappings as having build ids in what other recorders get, where they have none.
     * That is not to be done to the whole machine. */
    attr->flags |= request.is_cpu_wide ? 0 : FLAG(BUILD_ID);
    /* perf's unwinder finds where a file was loaded from its first mapping, which holds no code. */
    attr->flags |= attr->sample_stack_user ? FLAG(MMAP_DATA) : 0;
    if (events->has_dummy) {
        /* A software event cannot have branches. */
        attr->sample_type &= ~(uint64_t)PERF_SAMPLE_BRANCH_STACK;
        attr->branch_sample_type = 0;
    }
    events->tracker = tracker;
}

static void prepare_recording(struct events *events)
{
    uint64_t frequency = request.period ? 0 : choose_frequency();
    events->list.items[0].attr.flags |= request.records_switches ? FLAG(CONTEXT_SWITCH) : 0;
    events->has_dummy = request_attaches();
    if (events->has_dummy)
        add_named(events, "dummy:u");
    uint64_t layout = shared_layout(events);
    array_each (event, &events->list) {
        set_rate(event, frequency);
        prepare_sampling(&event->attr, layout);
    }
    prepare_tracker(events);
}

static void negotiate(struct events *events, struct pf_event *event)
{
    const char *modifiers = event->tracepoint ? nullptr : strchr(event->name, ':');
    bool wanted_kernel = !pf_attr_has(&event->attr, PF_ATTR_EXCLUDE_KERNEL);
    if (!kernel_negotiate(&event->attr, ANY, modifiers && strchr(modifiers, 'P')))
        kernel_explain_refusal(event, THIS_THREAD, ANY);
    if (wanted_kernel && pf_attr_has(&event->attr, PF_ATTR_EXCLUDE_KERNEL)) {
        event->name = arena_format(&events->arena, "%s%s", event->name, modifiers ? "u" : ":u");
        note("kernel.perf_event_paranoid keeps the kernel from this user, so the event is %s", event->name);
    }
}

void events_choose(struct events *events)
{
    array_each (name, &request.events)
        add_named(events, *name);
    if (!request.events.count)
        add_defaults(events);
    if (!request.only_counts)
        prepare_recording(events);
    array_each (event, &events->list) {
        event->attr.flags |= FLAG(DISABLED) | (request_attaches() ? 0 : FLAG(ENABLE_ON_EXEC));
        event->attr.flags |= request.no_inherit || request.is_cpu_wide ? 0 : FLAG(INHERIT);
        if (request.only_counts)
            event->attr.read_format = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING;
        negotiate(events, event);
    }
}

void events_release(struct events *events)
{
    array_free(&events->list);
    arena_free(&events->arena);
}

/* Closing a tracepoint takes the kernel tens of milliseconds, so one is tried for all. */
static void print_tracepoints(void)
{
    struct arena arena = {};
    struct pf_error error;
    AUTO_ARRAY name_list names = {};
    if (!tracefs_find(&arena, "*", &names, &error))
        note("%s", error.message);
    if (names.count) {
        struct pf_attr attr = {.type = PERF_TYPE_TRACEPOINT, .config = tracefs_load(&arena, *names.items)->id};
        if (kernel_negotiate(&attr, ANY, false))
            array_each (name, &names)
                puts(*name);
    }
    arena_free(&arena);
}

void events_print_available(void)
{
    struct pf_attr attr;
    size_t count = 0;
    for (size_t i = 0; pf_attr_builtin(i, &attr); i++) {
        char name[64];
        attr.flags = FLAG(DISABLED) | FLAG(EXCLUDE_GUEST);
        if (!kernel_negotiate(&attr, ANY, false))
            continue;
        pf_attr_spell(&attr, name, sizeof name);
        puts(name);
        count++;
    }
    if (!count)
        kernel_explain_refusal(&(struct pf_event){.name = "any event", .attr = attr}, THIS_THREAD, ANY);
    print_tracepoints();
}
