#include "tools/pfrecord/counters.h"

#include "tools/common/tool.h"
#include "tools/pfrecord/kernel.h"
#include "tools/pfrecord/system.h"

#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

static void list_threads(number_list *tids, int command_pid)
{
    array_each (tid, &request.tids) {
        if (!process_of_thread(*tid))
            die("there is no thread %d", *tid);
        array_push(tids, *tid);
    }
    array_each (pid, &request.pids) {
        if (!process_of_thread(*pid))
            die("there is no process %d", *pid);
        add_threads_of(tids, *pid);
    }
    if (request.is_cpu_wide)
        array_push(tids, ANY);
    if (!request_attaches())
        array_push(tids, command_pid);
}

static void list_cpus(number_list *cpus)
{
    /* The kernel maps no buffer for an inherited event unless it is bound to a CPU. Totals need no buffer. */
    if (request.only_counts && !request.is_cpu_wide)
        array_push(cpus, ANY);
    else
        add_online_cpus(cpus);
    array_each (cpu, &request.cpus)
        if (!has_number(cpus, *cpu))
            die("there is no CPU %d, or it is offline", *cpu);
}

/* This process's own limit. The command has been forked already, and keeps the usual one. */
static void allow_many_descriptors(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static void open_counter(counter_list *counters, const struct pf_event *event, int tid, int cpu)
{
    int descriptor = kernel_open(&event->attr, tid, cpu);
    if (descriptor >= 0)
        array_push(counters, (struct counter){descriptor, cpu, event});
    else if (errno != ESRCH)
        kernel_explain_refusal(event, tid, cpu);
}

static void collect_ids(const counter_list *counters, struct events *events, struct pf_event *event)
{
    uint64_t *ids = arena_array(&events->arena, uint64_t, counters->count);
    array_each (counter, counters)
        if (counter->event == event && ioctl(counter->descriptor, PERF_EVENT_IOC_ID, &ids[event->id_count++]))
            die("cannot identify %s: %m", event->name);
    if (!event->id_count)
        die("the target has ended already");
    event->ids = ids;
}

void counters_open(counter_list *counters, struct events *events, int command_pid)
{
    AUTO_ARRAY number_list tids = {}, cpus = {};
    list_cpus(&cpus);
    list_threads(&tids, command_pid);
    allow_many_descriptors();
    array_each (tid, &tids)
        array_each (event, &events->list)
            array_each (cpu, &cpus)
                /* A task may map its code on one CPU and run it on another. */
                if (!request.cpus.count || has_number(&request.cpus, *cpu) || event == events->tracker)
                    open_counter(counters, event, *tid, *cpu);
    array_each (event, &events->list)
        collect_ids(counters, events, event);
}

void counters_close(counter_list *counters)
{
    array_each (counter, counters)
        close(counter->descriptor);
    array_free(counters);
}

void counters_start(const counter_list *counters, const struct pf_event *event)
{
    array_each (counter, counters)
        if ((!event || counter->event == event) && ioctl(counter->descriptor, PERF_EVENT_IOC_ENABLE, 0))
            die("cannot start %s: %m", counter->event->name);
}

void counters_stop(const counter_list *counters)
{
    array_each (counter, counters)
        ioctl(counter->descriptor, PERF_EVENT_IOC_DISABLE, 0);
}

uint64_t counters_lost(const counter_list *counters, const struct pf_event *event)
{
    uint64_t lost = 0;
    array_each (counter, counters) {
        struct {
            uint64_t value, id, lost;
        } reading;
        if (counter->event == event && read(counter->descriptor, &reading, sizeof reading) == sizeof reading)
            lost += reading.lost;
    }
    return lost;
}

/* When there are more events than hardware counters they take turns, and each is scaled up to the whole time. */
static void print_total(const counter_list *counters, const struct pf_event *event)
{
    uint64_t total = 0, enabled = 0, running = 0;
    array_each (counter, counters) {
        struct {
            uint64_t value, enabled, running;
        } reading;
        if (counter->event != event)
            continue;
        if (read(counter->descriptor, &reading, sizeof reading) != sizeof reading)
            die("cannot read %s: it lost its hardware counter; pin fewer events", event->name);
        bool took_turns = reading.running && reading.running < reading.enabled;
        total +=
            took_turns ? (uint64_t)((long double)reading.value * reading.enabled / reading.running) : reading.value;
        enabled += reading.enabled;
        running += reading.running;
    }
    if (enabled && !running)
        printf("%20s  %s\n", "not counted", event->name);
    else if (running < enabled)
        printf("%20ju  %s  (scaled from %s of the time)\n", (uintmax_t)total, event->name,
               pf_share_of(running, enabled).text);
    else
        printf("%20ju  %s\n", (uintmax_t)total, event->name);
}

void counters_print_totals(const counter_list *counters, const struct events *events)
{
    array_each (event, &events->list)
        print_total(counters, event);
}
