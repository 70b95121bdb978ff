#include <pftools/offcpu.h>

#include "support/array.h"
#include "support/table.h"

#include <pftools/tracepoint.h>

enum role {
    NOT_YET_KNOWN,
    OTHER,
    LEAVING,        /* a sample is taken as a thread leaves the CPU */
    WAKING,         /* in the waker's context */
    WOKEN,          /* later, and perhaps on the woken thread's CPU */
    MEASURED_WAITS, /* perf's offcpu-time, whose period is the wait */
};

struct event_role {
    enum role role;
    const struct pf_tracepoint_field *own_tid, *flags, *state, *other_tid; /* each may be NULL */
};

struct waiter {
    struct pf_offcpu_interval wait;
    bool is_waiting, is_selected;
    bool expects_switch_out; /* the wait began with a sample, and the record of the same switch is still to come */
    bool has_history, has_exited;
    uint64_t first_arrival; /* the end of a wait that began before the recording, until it is noted */
};

struct pf_offcpu {
    const struct pf_recording *recording;
    pf_offcpu_sink *sink;
    void *context;

    ARRAY(struct event_role) roles; /* by event */
    bool has_switch_records, has_leavings, has_waking, has_measured_waits, marks_preemption;
    bool follows_recorder; /* the rule of simpleperf and hiperf: a thread's next sample ends its wait */

    /* Tracepoint fields hold the kernel's own tids, which differ from the records' inside a pid namespace. */
    struct table by_tid, by_kernel_tid;
    bool is_in_namespace;
    ARRAY(struct waiter *) waiters;
    struct arena arena;

    ARRAY(struct pf_offcpu_interval) open_at_start;
    uint64_t first_time, last_time;
    uint64_t returns_seen, returns_missed, delivered, delivered_with_stack;
};

const char *pf_offcpu_state_name(enum pf_offcpu_state state)
{
    return state == PF_OFFCPU_BLOCKED ? "blocked" : state == PF_OFFCPU_PREEMPTED ? "preempted" : "unknown";
}

/* Modifiers and terms may follow the name. */
static bool is_named(const struct pf_event *event, const char *name)
{
    size_t length = strlen(name);
    return !strncmp(event->name, name, length) && strchr(":/", event->name[length]);
}

static bool is_tracepoint(const struct pf_event *event, const char *name)
{
    const struct pf_tracepoint *format = event->tracepoint;
    return format ? !strcmp(format->system, "sched") && !strcmp(format->name, name + strlen("sched:"))
                  : is_named(event, name);
}

static bool samples_every_switch(const struct pf_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == PERF_COUNT_SW_CONTEXT_SWITCHES && attr->period == 1 &&
           !pf_attr_has(attr, PF_ATTR_FREQ);
}

static struct event_role classify(const struct pf_event *event)
{
    struct event_role role = {.role = OTHER};
    if (is_tracepoint(event, "sched:sched_switch") || samples_every_switch(&event->attr))
        role.role = LEAVING;
    else if (is_tracepoint(event, "sched:sched_waking"))
        role.role = WAKING;
    else if (is_tracepoint(event, "sched:sched_wakeup"))
        role.role = WOKEN;
    else if (is_named(event, "offcpu-time"))
        role.role = MEASURED_WAITS;
    if (event->tracepoint) {
        role.own_tid = pf_tracepoint_field(event->tracepoint, "prev_pid");
        role.other_tid = pf_tracepoint_field(event->tracepoint, role.role == LEAVING ? "next_pid" : "pid");
        role.flags = pf_tracepoint_field(event->tracepoint, "common_flags");
        role.state = pf_tracepoint_field(event->tracepoint, "prev_state");
    }
    return role;
}

static const struct event_role *role_of(struct pf_offcpu *offcpu, const struct pf_event *event)
{
    struct event_role *role = array_at(&offcpu->roles, event->index);
    if (unlikely(role->role == NOT_YET_KNOWN)) {
        *role = classify(event);
        offcpu->has_switch_records |= pf_attr_has(&event->attr, PF_ATTR_CONTEXT_SWITCH);
        offcpu->has_waking |= role->role == WAKING;
        offcpu->has_measured_waits |= role->role == MEASURED_WAITS;
    }
    return role;
}

/* Switch records have said whether a thread was preempted since Linux 4.17. */
static bool release_marks_preemption(const char *release)
{
    if (!release)
        return true;
    char *rest;
    long major = strtol(release, &rest, 10);
    return *rest != '.' || major > 4 || (major == 4 && strtol(rest + 1, nullptr, 10) >= 17);
}

struct pf_offcpu *pf_offcpu_new(struct pf_profile *profile, pf_offcpu_sink *sink, void *context)
{
    struct pf_offcpu *offcpu = allocate(1, sizeof *offcpu);
    *offcpu = (struct pf_offcpu){.recording = pf_profile_recording(profile), .sink = sink, .context = context};
    const struct pf_facts *facts = pf_recording_facts(offcpu->recording);
    offcpu->follows_recorder = facts->is_off_cpu;
    offcpu->marks_preemption = release_marks_preemption(facts->os_release);
    const struct pf_event *event;
    for (size_t i = 0; (event = pf_recording_event(offcpu->recording, i)); i++)
        role_of(offcpu, event);
    return offcpu;
}

void pf_offcpu_free(struct pf_offcpu *offcpu)
{
    if (!offcpu)
        return;
    array_free(&offcpu->roles);
    array_free(&offcpu->waiters);
    array_free(&offcpu->open_at_start);
    table_free(&offcpu->by_tid);
    table_free(&offcpu->by_kernel_tid);
    arena_free(&offcpu->arena);
    free(offcpu);
}

static struct waiter *waiter_of(struct pf_offcpu *offcpu, int32_t tid)
{
    union table_value *slot = table_slot(&offcpu->by_tid, (uint32_t)tid);
    if (!slot->pointer)
        slot->pointer = *array_push(&offcpu->waiters, arena_new(&offcpu->arena, struct waiter));
    return slot->pointer;
}

/* NULL for the idle thread, and for one that cannot be told. */
static struct waiter *waiter_of_kernel_tid(struct pf_offcpu *offcpu, int64_t tid)
{
    if (tid <= 0)
        return nullptr;
    return offcpu->is_in_namespace ? table_get(&offcpu->by_kernel_tid, (uint64_t)tid).pointer
                                   : waiter_of(offcpu, (int32_t)tid);
}

/* -1 if the sample lacks it. */
static int64_t read_number(const struct pf_record *record, const struct pf_tracepoint_field *field)
{
    struct pf_field value;
    bool is_number = field && pf_tracepoint_read(record->event->tracepoint, field, record->sample.raw, &value) &&
                     (value.kind == PF_FIELD_SIGNED || value.kind == PF_FIELD_UNSIGNED);
    return is_number ? (int64_t)value.number : -1;
}

static void deliver(struct pf_offcpu *offcpu, const struct pf_offcpu_interval *interval)
{
    offcpu->delivered++;
    offcpu->delivered_with_stack += interval->stack != nullptr;
    offcpu->sink(offcpu->context, interval);
}

static void end_wait(struct pf_offcpu *offcpu, struct waiter *waiter, uint64_t time)
{
    waiter->is_waiting = waiter->expects_switch_out = false;
    waiter->wait.duration = time > waiter->wait.start ? time - waiter->wait.start : offcpu->follows_recorder;
    if (waiter->is_selected)
        deliver(offcpu, &waiter->wait);
}

static void arrive(struct pf_offcpu *offcpu, struct waiter *waiter, uint64_t time)
{
    if (waiter->is_waiting) {
        offcpu->returns_seen++;
        end_wait(offcpu, waiter, time);
    } else if (!waiter->has_history) {
        waiter->first_arrival = time;
    }
    waiter->has_history = true;
}

/* The thread is running, though its return was not recorded. To count the time until now would call work a wait. */
static void find_running(struct pf_offcpu *offcpu, struct waiter *waiter)
{
    if (!waiter->is_waiting)
        return;
    offcpu->returns_missed++;
    if (waiter->wait.wake_time)
        end_wait(offcpu, waiter, waiter->wait.wake_time);
    waiter->is_waiting = waiter->expects_switch_out = false;
}

static void begin_wait(struct pf_offcpu *offcpu, struct waiter *waiter, const struct pf_entry *entry)
{
    find_running(offcpu, waiter);
    waiter->wait = (struct pf_offcpu_interval){.thread = entry->thread,
                                               .stack = entry->sample ? entry->sample->stack : nullptr,
                                               .start = entry->record->time,
                                               .cpu = entry->record->cpu};
    waiter->is_waiting = !waiter->has_exited;
    waiter->is_selected = entry->is_selected && entry->thread;
    waiter->has_history = true;
}

/* Only a thread's own record says who it is, and whether the filter takes it. */
static void note_first_wait(struct pf_offcpu *offcpu, struct waiter *waiter, const struct pf_entry *entry)
{
    if (waiter->first_arrival > offcpu->first_time && entry->is_selected && entry->thread)
        array_push(&offcpu->open_at_start,
                   (struct pf_offcpu_interval){.thread = entry->thread,
                                               .start = offcpu->first_time,
                                               .duration = waiter->first_arrival - offcpu->first_time,
                                               .cpu = -1,
                                               .is_open_at_start = true});
    waiter->first_arrival = 0;
}

static void take_switch(struct pf_offcpu *offcpu, const struct pf_entry *entry)
{
    const struct pf_record *record = entry->record;
    offcpu->has_switch_records = true;
    offcpu->marks_preemption |= record->context_switch.is_preempted;
    if (record->tid <= 0)
        return;
    struct waiter *waiter = waiter_of(offcpu, record->tid);
    if (!record->context_switch.is_out) {
        arrive(offcpu, waiter, record->time);
        note_first_wait(offcpu, waiter, entry);
        return;
    }
    if (!waiter->expects_switch_out && !offcpu->follows_recorder)
        begin_wait(offcpu, waiter, entry);
    waiter->expects_switch_out = false;
    if (waiter->wait.state == PF_OFFCPU_UNKNOWN && offcpu->marks_preemption)
        waiter->wait.state = record->context_switch.is_preempted ? PF_OFFCPU_PREEMPTED : PF_OFFCPU_BLOCKED;
}

static void take_leaving(struct pf_offcpu *offcpu, struct waiter *waiter, const struct event_role *role,
                         const struct pf_entry *entry)
{
    enum {
        SLEEP_STATES = 0xff, /* the bit above them, whose place varies, marks preemption */
        DEAD_STATES = 0x30,
    };
    /* With both sched_switch and context-switches, one switch gives two samples. */
    if (!waiter->expects_switch_out || !offcpu->has_switch_records)
        begin_wait(offcpu, waiter, entry);
    waiter->expects_switch_out = waiter->is_waiting;
    int64_t state = read_number(entry->record, role->state);
    if (state >= 0)
        waiter->wait.state = state & SLEEP_STATES ? PF_OFFCPU_BLOCKED : PF_OFFCPU_PREEMPTED;
    if (state >= 0 && state & DEAD_STATES) {
        waiter->is_waiting = waiter->expects_switch_out = false;
        waiter->has_exited = true;
    }
}

static void take_wakeup(struct pf_offcpu *offcpu, const struct event_role *role, const struct pf_entry *entry)
{
    enum {
        IN_INTERRUPT = 0x08 | 0x10 | 0x40 /* hard, soft, non-maskable */
    };
    struct waiter *woken = waiter_of_kernel_tid(offcpu, read_number(entry->record, role->other_tid));
    if (!woken || !woken->is_waiting || woken->wait.wake_time || woken->wait.state == PF_OFFCPU_PREEMPTED)
        return;
    woken->wait.wake_time = entry->record->time;
    woken->wait.waker_stack = entry->sample ? entry->sample->stack : nullptr;
    /* The thread that an interrupt happened to stop woke nobody. */
    int64_t flags = read_number(entry->record, role->flags);
    if (entry->record->tid > 0 && (flags < 0 || !(flags & IN_INTERRUPT)))
        woken->wait.waker = entry->thread;
}

static void take_measured_wait(struct pf_offcpu *offcpu, const struct pf_sample *sample)
{
    const uint64_t first_invented_time = 0xffffffff00000000;
    bool has_time = sample->time < first_invented_time && sample->time > sample->period;
    deliver(offcpu, &(struct pf_offcpu_interval){.thread = sample->thread,
                                                 .stack = sample->stack,
                                                 .start = has_time ? sample->time - sample->period : 0,
                                                 .duration = sample->period,
                                                 .cpu = -1,
                                                 .state = PF_OFFCPU_BLOCKED}); /* perf measures no other waits */
}

static void take_own_sample(struct pf_offcpu *offcpu, const struct event_role *role, const struct pf_entry *entry)
{
    const struct pf_record *record = entry->record;
    struct waiter *waiter = waiter_of(offcpu, record->tid);
    int64_t kernel_tid = role->role == LEAVING ? read_number(record, role->own_tid) : -1;
    if (kernel_tid > 0 && kernel_tid != record->tid) {
        offcpu->is_in_namespace = true;
        table_slot(&offcpu->by_kernel_tid, (uint64_t)kernel_tid)->pointer = waiter;
    }
    note_first_wait(offcpu, waiter, entry);
    waiter->has_history = true;
    if (offcpu->follows_recorder)
        arrive(offcpu, waiter, record->time);
    else if (!offcpu->has_switch_records && role->role != WOKEN)
        find_running(offcpu, waiter);
    if (role->role == LEAVING)
        take_leaving(offcpu, waiter, role, entry);
}

static void take_sample(struct pf_offcpu *offcpu, const struct event_role *role, const struct pf_entry *entry)
{
    const struct pf_record *record = entry->record;
    if (record->tid > 0)
        take_own_sample(offcpu, role, entry);
    if (role->role == WAKING || (role->role == WOKEN && !offcpu->has_waking))
        take_wakeup(offcpu, role, entry);
    if (role->role == LEAVING && !offcpu->has_switch_records) {
        struct waiter *next = waiter_of_kernel_tid(offcpu, read_number(record, role->other_tid));
        if (next)
            arrive(offcpu, next, record->time);
    }
}

static void take_task(struct pf_offcpu *offcpu, const struct pf_record *record)
{
    if (record->type == PERF_RECORD_FORK && (record->task.is_synthesized || !record->time))
        return;
    struct waiter *waiter = waiter_of(offcpu, record->task.tid);
    if (!offcpu->follows_recorder)
        find_running(offcpu, waiter);
    *waiter = (struct waiter){.has_history = true, .has_exited = record->type == PERF_RECORD_EXIT};
}

/* Only samples and switches say when the recording ran, since recorders invent the times of other records. */
static bool note_time(struct pf_offcpu *offcpu, const struct pf_record *record)
{
    if (!offcpu->first_time)
        offcpu->first_time = record->time;
    if (record->time > offcpu->last_time)
        offcpu->last_time = record->time;
    return record->time != 0;
}

void pf_offcpu_add(struct pf_offcpu *offcpu, const struct pf_entry *entry)
{
    const struct pf_record *record = entry->record;
    const struct event_role *role = record->type == PERF_RECORD_SAMPLE ? role_of(offcpu, record->event) : nullptr;
    /* These are the same waits that switches would give. */
    if (offcpu->has_measured_waits) {
        if (entry->sample && role && role->role == MEASURED_WAITS)
            take_measured_wait(offcpu, entry->sample);
        return;
    }
    if (role) {
        offcpu->has_leavings |= role->role == LEAVING;
        if (note_time(offcpu, record) && (offcpu->has_leavings || offcpu->has_switch_records))
            take_sample(offcpu, role, entry);
    } else if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE) {
        if (note_time(offcpu, record))
            take_switch(offcpu, entry);
    } else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
        take_task(offcpu, record);
    } else if (record->type == PERF_RECORD_COMM && record->comm.is_exec) {
        /* A thread that calls exec takes over the tid of its leader, which has exited. */
        waiter_of(offcpu, record->comm.tid)->has_exited = false;
    }
}

/* sched_switch alone shows a thread's return only if the thread before it was recorded too. */
static bool sees_returns(const struct pf_offcpu *offcpu)
{
    return offcpu->has_switch_records || offcpu->returns_missed * 10 < offcpu->returns_seen;
}

void pf_offcpu_finish(struct pf_offcpu *offcpu)
{
    if (offcpu->follows_recorder || !sees_returns(offcpu))
        return;
    array_each (interval, &offcpu->open_at_start)
        deliver(offcpu, interval);
    offcpu->open_at_start.count = 0;
    array_each (waiter, &offcpu->waiters) {
        if (!(*waiter)->is_waiting || (*waiter)->wait.start >= offcpu->last_time)
            continue;
        (*waiter)->wait.is_open_at_end = true;
        end_wait(offcpu, *waiter, offcpu->last_time);
    }
}

const char *pf_offcpu_advice(const struct pf_offcpu *offcpu)
{
    const char *dialect = pf_recording_recorder(offcpu->recording);
    if (offcpu->has_leavings && !offcpu->follows_recorder && !sees_returns(offcpu))
        return "The recording shows when threads left the CPU, but seldom when they came back, so waits are missing. "
               "Add --switch-events to perf record.";
    if (offcpu->delivered_with_stack)
        return nullptr;
    if (!strcmp(dialect, "simpleperf"))
        return "No stacks of waiting threads were found. Record with simpleperf record --trace-offcpu -g.";
    if (!strcmp(dialect, "hiperf"))
        return "No stacks of waiting threads were found. Record with hiperf record --offcpu -s dwarf.";
    return "No stacks of waiting threads were found. Record with perf record -e sched:sched_switch "
           "-e sched:sched_waking --switch-events --call-graph dwarf.";
}
