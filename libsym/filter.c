#include "libsym/filter.h"

#include "support/buffer.h"
#include "support/error.h"

static bool is_given(const char *const *names)
{
    return names && *names;
}

bool pf_filter_is_empty(const struct pf_filter *filter)
{
    return !is_given(filter->events) && !is_given(filter->comms) && !filter->pids.count && !filter->tids.count &&
           !filter->cpus.count && !filter->times.count;
}

/* Whether `name` starts with `wanted`, and has nothing after it but modifiers or terms. */
static bool starts_with_event(const char *name, const char *wanted)
{
    size_t length = strlen(wanted);
    return strncmp(name, wanted, length) == 0 && strchr(":/,", name[length]);
}

bool pf_filter_takes_event(const struct pf_filter *filter, const struct pf_event *event)
{
    if (!is_given(filter->events))
        return true;
    /* What follows a PMU's name or a tracepoint's system is a name too. */
    const char *separator = strchr(event->name, event->attr.type == PERF_TYPE_TRACEPOINT ? ':' : '/');
    for (const char *const *wanted = filter->events; *wanted; wanted++)
        if (starts_with_event(event->name, *wanted) || (separator && starts_with_event(separator + 1, *wanted)))
            return true;
    return false;
}

static bool takes_number(struct pf_ranges ranges, int64_t number)
{
    for (size_t i = 0; i < ranges.count; i++)
        if (number >= ranges.items[i].first && number <= ranges.items[i].last)
            return true;
    return !ranges.count;
}

static bool takes_name(const char *const *names, const struct pf_thread *thread)
{
    if (!is_given(names))
        return true;
    for (; thread && *names; names++)
        if (strcmp(*names, thread->name) == 0)
            return true;
    return false;
}

/* A group's other members have no samples but their leader's. */
static bool takes_any_event(const struct pf_filter *filter, const struct pf_sample *sample)
{
    for (size_t i = 0; i < sample->counter_count; i++)
        if (pf_filter_takes_event(filter, sample->counters[i].event))
            return true;
    return pf_filter_takes_event(filter, sample->event);
}

bool filter_takes(const struct pf_filter *filter, const struct pf_record *record, const struct pf_thread *thread,
                  const struct pf_sample *sample)
{
    return takes_number(filter->pids, thread ? thread->pid : -1) &&
           takes_number(filter->tids, thread ? thread->tid : -1) && takes_number(filter->cpus, record->cpu) &&
           takes_number(filter->times, (int64_t)record->time) && takes_name(filter->comms, thread) &&
           (!sample || takes_any_event(filter, sample));
}

static bool check_event(const char *wanted, const struct pf_recording *recording, struct pf_error *error)
{
    const struct pf_filter only = {.events = (const char *[]){wanted, nullptr}};
    AUTO_BUFFER struct buffer names = {};
    const struct pf_event *event;
    for (size_t i = 0; (event = pf_recording_event(recording, i)); i++) {
        if (pf_filter_takes_event(&only, event))
            return true;
        put_format(&names, "%s%s", i ? ", " : "", event->name);
    }
    return fail(error, "%s: no event is named %s; it has %s", pf_recording_header(recording)->path, wanted,
                names.size ? buffer_string(&names) : "none");
}

bool pf_filter_check(const struct pf_filter *filter, const struct pf_recording *recording, struct pf_error *error)
{
    for (const char *const *wanted = filter->events; wanted && *wanted; wanted++)
        if (!check_event(*wanted, recording, error))
            return false;

    uint64_t fields = 0;
    const struct pf_event *event;
    for (size_t i = 0; (event = pf_recording_event(recording, i)); i++)
        if (pf_filter_takes_event(filter, event))
            fields |= event->attr.sample_type;
    const char *path = pf_recording_header(recording)->path;
    if (filter->cpus.count && !(fields & PERF_SAMPLE_CPU))
        return fail(error, "%s: its samples have no CPU to filter by; record with --sample-cpu", path);
    if (filter->times.count && !(fields & PERF_SAMPLE_TIME))
        return fail(error, "%s: its samples have no time to filter by; record with --timestamp", path);
    return true;
}
