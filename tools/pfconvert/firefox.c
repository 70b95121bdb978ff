/* The Firefox Profiler's processed format. Version 60 is the first in which all threads share one table of stacks, and
 * the viewer upgrades any older version than its own. */
#include "support/array.h"
#include "support/digits.h"
#include "support/table.h"
#include "support/text.h"
#include "tools/common/tool.h"
#include "tools/pfconvert/firefox_tables.h"

#include <pftools/tracepoint.h>

constexpr int NS_PER_MS = 1'000'000;
constexpr int64_t LARGEST_EXACT_NUMBER = (1LL << 53) - 1;
/* perf's offcpu-time samples have made-up times from here on. */
constexpr uint64_t FIRST_INVENTED_TIME = 0xffffffff00000000;

struct timed_stack {
    uint64_t time, period;
    uint32_t stack;
} __attribute__((packed, aligned(4)));

/* The samples of one event in one task. */
struct series {
    ARRAY(struct timed_stack) samples;
};

struct marker {
    struct timed_stack cause;
    uint32_t event;
    size_t fields_end; /* in the task's `marker_fields` */
};

struct task {
    const struct pf_thread *thread; /* under the last name that it was sampled with */
    ARRAY(struct series) series;    /* by event */
    ARRAY(struct marker) markers;
    struct buffer marker_fields;
};

struct firefox {
    struct conversion *conversion;
    struct buffer *out;
    struct firefox_tables *tables;
    ARRAY(struct task) tasks;
    ARRAY(uint64_t) samples, markers; /* by event */
    uint64_t first_time, last_time;

    const struct pf_event *main_event;
    bool has_several_events;
    ARRAY(uint32_t) process_numbers;   /* by process: which holder of its pid it is */
    ARRAY(const char *) process_names; /* by process */
    struct table pid_uses, tid_uses;
};

static void put_field_value(struct buffer *out, const struct pf_field *value)
{
    if (value->kind == PF_FIELD_TEXT) {
        put_json_bytes(out, value->bytes);
        return;
    }
    bool is_decimal = value->kind == PF_FIELD_SIGNED || value->kind == PF_FIELD_UNSIGNED;
    uint64_t magnitude = value->kind == PF_FIELD_SIGNED && (int64_t)value->number < 0 ? -value->number : value->number;
    const char *quote = is_decimal && magnitude <= LARGEST_EXACT_NUMBER ? "" : "\"";
    put_string(out, quote);
    if (value->kind == PF_FIELD_SIGNED)
        put_signed(out, (int64_t)value->number);
    else if (value->kind == PF_FIELD_UNSIGNED)
        put_unsigned(out, value->number);
    else if (value->kind == PF_FIELD_HEX)
        put_hex(out, value->number);
    else
        put_hex_bytes(out, value->bytes.data, value->bytes.size);
    put_string(out, quote);
}

/* Fields go by number, since the viewer has a meaning of its own for names such as `type`. */
static void add_marker(struct task *task, const struct pf_sample *sample, struct timed_stack cause)
{
    const struct pf_tracepoint *tracepoint = sample->event->tracepoint;
    struct buffer *out = &task->marker_fields;
    for (size_t i = 0; tracepoint && i < tracepoint->field_count; i++) {
        struct pf_field value;
        if (tracepoint->fields[i].is_common ||
            !pf_tracepoint_read(tracepoint, &tracepoint->fields[i], sample->record->sample.raw, &value))
            continue;
        put_string(out, ",\"f");
        put_unsigned(out, i);
        put_string(out, "\":");
        put_field_value(out, &value);
    }
    array_push(&task->markers, (struct marker){cause, sample->event->index, out->size});
}

/* The viewer needs times that never go back, also where none were recorded. */
static uint64_t time_of(struct firefox *firefox, const struct pf_sample *sample)
{
    if (!(sample->event->attr.sample_type & PERF_SAMPLE_TIME))
        firefox->last_time += NS_PER_MS;
    else if (sample->time > firefox->last_time && sample->time < FIRST_INVENTED_TIME)
        firefox->last_time = sample->time;
    if (!firefox->first_time)
        firefox->first_time = firefox->last_time;
    return firefox->last_time - firefox->first_time;
}

static void add_sample(struct firefox *firefox, const struct pf_sample *sample)
{
    struct task *task = array_at(&firefox->tasks, sample->thread->task);
    struct timed_stack point = {time_of(firefox, sample), sample->period, sample->stack->id};
    task->thread = sample->thread;
    if (sample->event->attr.type == PERF_TYPE_TRACEPOINT) {
        ++*array_at(&firefox->markers, sample->event->index);
        add_marker(task, sample, point);
        return;
    }
    ++*array_at(&firefox->samples, sample->event->index);
    struct series *series = array_at(&task->series, sample->event->index);
    array_push(&series->samples, point);
}

/* With a comma after it. */
static inline void put_milliseconds(struct buffer *out, uint64_t nanoseconds)
{
    char *next = format_unsigned(buffer_reserve(out, 2 * NUMBER_ROOM), nanoseconds / NS_PER_MS);
    *next++ = '.';
    next = format_digits(next, nanoseconds % NS_PER_MS, 6);
    *next++ = ',';
    buffer_commit(out, next);
}

static inline void put_item(struct buffer *out, uint64_t value)
{
    char *next = format_unsigned(buffer_reserve(out, NUMBER_ROOM + 1), value);
    *next++ = ',';
    buffer_commit(out, next);
}

static void put_text_member(struct buffer *out, const char *name, const char *text)
{
    put_format(out, "\"%s\":", name);
    put_json_string(out, text);
    put_char(out, ',');
}

static bool counts(const struct pf_event *event, const char *unit)
{
    return event && strcmp(pf_event_unit(event), unit) == 0;
}

static void put_periods(struct buffer *out, const char *name, const struct series *series, bool in_thousands)
{
    put_format(out, "\"%s\":[", name);
    array_each (sample, &series->samples)
        put_item(out, in_thousands ? sample->period / 1000 : sample->period);
    put_end(out, "],");
}

static void put_samples(struct firefox *firefox, const struct series *series, const struct pf_event *event)
{
    struct buffer *out = firefox->out;
    const uint32_t *stack_rows = firefox_stack_rows(firefox->tables);
    put_format(out, "\"samples\":{\"length\":%zu,\"weightType\":\"samples\",\"stack\":[", series->samples.count);
    array_each (sample, &series->samples)
        put_item(out, stack_rows[sample->stack]);
    put_end(out, "],\"timeDeltas\":[");
    uint64_t previous = 0;
    array_each (sample, &series->samples) {
        put_milliseconds(out, sample->time - previous);
        previous = sample->time;
    }
    put_end(out, "],");
    if (firefox->conversion->weight == WEIGHT_PERIOD)
        put_periods(out, "weight", series, false);
    else
        put_string(out, "\"weight\":null,");
    /* Without these, the viewer draws a thread as busy all the way from one sample to the next. */
    bool in_cycles = counts(firefox->main_event, "cycles");
    if (counts(event, in_cycles ? "cycles" : "nanoseconds"))
        put_periods(out, "threadCPUDelta", series, !in_cycles);
    put_end(out, "},");
}

static void put_marker_data(struct firefox *firefox, const struct task *task)
{
    struct buffer *out = firefox->out;
    size_t start = 0;
    put_string(out, "\"data\":[");
    array_each (marker, &task->markers) {
        put_string(out, "{\"type\":\"t");
        put_unsigned(out, marker->event);
        put_string(out, "\",\"cause\":{\"stack\":");
        put_unsigned(out, firefox_stack_rows(firefox->tables)[marker->cause.stack]);
        put_char(out, '}');
        if (marker->fields_end > start)
            put_bytes(out, task->marker_fields.data + start, marker->fields_end - start);
        put_string(out, "},");
        start = marker->fields_end;
    }
    put_end(out, "],");
}

static void put_markers(struct firefox *firefox, const struct task *task)
{
    struct buffer *out = firefox->out;
    AUTO_ARRAY ARRAY(uint32_t) names = {}; /* by event, plus 1 */
    put_format(out, "\"markers\":{\"length\":%zu,\"name\":[", task->markers.count);
    array_each (marker, &task->markers) {
        uint32_t *name = array_at(&names, marker->event);
        if (!*name)
            *name = 1 + firefox_string(firefox->tables,
                                       pf_recording_event(firefox->conversion->recording, marker->event)->name);
        put_item(out, *name - 1);
    }
    put_end(out, "],\"startTime\":[");
    array_each (marker, &task->markers)
        put_milliseconds(out, marker->cause.time);
    put_end(out, "],");
    put_marker_data(firefox, task);
    put_constant_column(out, "endTime", "null", task->markers.count);
    put_constant_column(out, "phase", "0", task->markers.count); /* an instant */
    put_constant_column(out, "category", (char[]){'0' + CATEGORY_TRACEPOINT, '\0'}, task->markers.count);
    put_end(out, "},");
}

/* The viewer tells tracks apart by these, and the kernel reuses them. */
static void put_id(struct buffer *out, const char *name, int32_t id, uint64_t use)
{
    put_format(out, "\"%s\":\"%d", name, id);
    if (use > 1)
        put_format(out, ".%u", (unsigned)(use - 1));
    put_string(out, "\",");
}

/* The task's first track is the one that gets its markers. */
static void put_track(struct firefox *firefox, struct task *task, size_t event, bool is_first)
{
    struct conversion *conversion = firefox->conversion;
    struct buffer *out = firefox->out;
    const struct pf_thread *thread = task->thread;
    const struct series *series = array_at(&task->series, event);
    const char *name = thread->name;
    if (firefox->has_several_events && series->samples.count)
        name = arena_format(&conversion->arena, "%s [%s]", name,
                            event_label(conversion, pf_recording_event(conversion->recording, event)));
    uint32_t *process_number = array_at(&firefox->process_numbers, thread->process);
    if (!*process_number)
        *process_number = (uint32_t)++table_slot(&firefox->pid_uses, (uint32_t)thread->pid)->number;

    put_char(out, '{');
    put_text_member(out, "name", name);
    put_text_member(out, "processName", firefox->process_names.items[thread->process]);
    put_id(out, "pid", thread->pid, *process_number);
    put_id(out, "tid", thread->tid, ++table_slot(&firefox->tid_uses, (uint32_t)thread->tid)->number);
    put_format(out, "\"isMainThread\":%s,", is_first && thread->pid == thread->tid ? "true" : "false");
    put_samples(firefox, series, pf_recording_event(conversion->recording, event));
    put_markers(firefox, is_first ? task : &(struct task){});
    put_string(out, "\"processType\":\"default\",\"processStartupTime\":0,\"processShutdownTime\":null,"
                    "\"registerTime\":0,\"unregisterTime\":null,\"pausedRanges\":[]},");
}

static void put_task(struct firefox *firefox, struct task *task)
{
    size_t first = firefox->main_event ? firefox->main_event->index : 0;
    bool has_track = array_at(&task->series, first)->samples.count || task->markers.count;
    if (has_track)
        put_track(firefox, task, first, true);
    for (size_t event = 0; event < task->series.count; event++)
        if (event != first && task->series.items[event].samples.count) {
            put_track(firefox, task, event, !has_track);
            has_track = true;
        }
}

static void put_threads(struct firefox *firefox)
{
    const struct pf_thread *thread;
    for (size_t id = 0; (thread = pf_profile_thread(firefox->conversion->profile, id)); id++) {
        const char **name = array_at(&firefox->process_names, thread->process);
        if (!*name || thread->pid == thread->tid)
            *name = thread->name;
    }
    put_string(firefox->out, "\"threads\":[");
    array_each (task, &firefox->tasks)
        if (task->thread)
            put_task(firefox, task);
    put_end(firefox->out, "],");
}

static void put_marker_schema(struct buffer *out, const struct pf_event *event)
{
    AUTO_BUFFER struct buffer label = {};
    put_format(out, "{\"name\":\"t%u\",\"display\":[\"marker-chart\",\"marker-table\"],\"fields\":[", event->index);
    for (size_t i = 0; event->tracepoint && i < event->tracepoint->field_count; i++) {
        const struct pf_tracepoint_field *field = &event->tracepoint->fields[i];
        if (field->is_common)
            continue;
        put_format(out, "{\"key\":\"f%zu\",", i);
        put_text_member(out, "label", field->name);
        put_string(out, "\"format\":\"string\"},");
        put_string(&label, label.size ? " " : "");
        put_escaped(&label, pf_bytes_of(field->name), "{}");
        put_format(&label, "={marker.data.f%zu}", i);
    }
    put_end(out, "],");
    put_text_member(out, "tableLabel", buffer_string(&label));
    put_end(out, "},");
}

static void put_info(struct buffer *out, const char *label, const char *value)
{
    if (!value)
        return;
    put_char(out, '{');
    put_text_member(out, "label", label);
    put_text_member(out, "value", value);
    put_string(out, "\"format\":\"string\"},");
}

static void put_extra_info(struct firefox *firefox)
{
    struct buffer *out = firefox->out;
    const struct pf_trust *trust = conversion_trust(firefox->conversion);
    put_string(out, "\"extra\":[{\"label\":\"Recording\",\"entries\":[");
    put_info(out, "Event", firefox->main_event ? firefox->main_event->name : nullptr);
    put_info(out, "Weight", firefox->conversion->weight == WEIGHT_PERIOD ? "period" : "samples");
    for (size_t i = 0; i < trust->finding_count; i++)
        if (is_worth_exporting(&trust->findings[i]))
            put_info(out, pf_finding_kind_name(trust->findings[i].kind), trust->findings[i].message);
    put_end(out, "]}],");
}

/* In nanoseconds. The viewer draws each sample this wide. */
static uint64_t sampling_interval(const struct pf_event *event)
{
    if (!event || !event->attr.period)
        return NS_PER_MS;
    if (pf_attr_has(&event->attr, PF_ATTR_FREQ))
        return 1000 * NS_PER_MS / event->attr.period ?: 1;
    return counts(event, "nanoseconds") ? event->attr.period : NS_PER_MS;
}

static void put_meta(struct firefox *firefox)
{
    static const char *const categories[][2] = {
        [CATEGORY_OTHER] = {"Other", "grey"},
        [CATEGORY_USER] = {"User", "yellow"},
        [CATEGORY_KERNEL] = {"Kernel", "orange"},
        [CATEGORY_JIT] = {"JIT", "green"},
        [CATEGORY_INTERPRETED] = {"Interpreted", "blue"},
        [CATEGORY_TRACEPOINT] = {"Tracepoint", "purple"},
    };
    struct buffer *out = firefox->out;
    const struct pf_facts *facts = pf_recording_facts(firefox->conversion->recording);
    put_string(out, "\"meta\":{\"version\":32,\"preprocessedProfileVersion\":60,\"importedFrom\":\"pfconvert\","
                    "\"processType\":0,\"stackwalk\":1,\"symbolicated\":true,\"symbolicationNotSupported\":true,"
                    "\"usesOnlyOneStackType\":true,\"sourceCodeIsNotOnSearchfox\":true,\"interval\":");
    put_milliseconds(out, sampling_interval(firefox->main_event));
    put_string(out, "\"startTime\":");
    put_milliseconds(out, wall_clock_at(firefox->conversion, firefox->first_time));
    put_text_member(out, "product", facts->command_line ?: "perf.data");
    put_text_member(out, "oscpu", facts->os_release ?: "");
    put_text_member(out, "CPUName", facts->cpu_description ?: "");
    put_format(out, "\"sampleUnits\":{\"time\":\"ms\",\"eventDelay\":\"ms\",\"threadCPUDelta\":\"%s\"},",
               counts(firefox->main_event, "cycles") ? "variable CPU cycles" : "\\u00b5s");
    put_extra_info(firefox);
    put_string(out, "\"categories\":[");
    for (size_t i = 0; i < COUNT_OF(categories); i++)
        put_format(out, "{\"name\":\"%s\",\"color\":\"%s\",\"subcategories\":[\"Other\"]},", categories[i][0],
                   categories[i][1]);
    put_end(out, "],\"markerSchema\":[");
    for (size_t i = 0; i < firefox->markers.count; i++)
        if (firefox->markers.items[i])
            put_marker_schema(out, pf_recording_event(firefox->conversion->recording, i));
    put_end(out, "]},");
}

static void firefox_free(struct firefox *firefox)
{
    array_each (task, &firefox->tasks) {
        array_each (series, &task->series)
            array_free(&series->samples);
        array_free(&task->series);
        array_free(&task->markers);
        buffer_free(&task->marker_fields);
    }
    array_free(&firefox->tasks);
    array_free(&firefox->samples);
    array_free(&firefox->markers);
    array_free(&firefox->process_numbers);
    array_free(&firefox->process_names);
    table_free(&firefox->pid_uses);
    table_free(&firefox->tid_uses);
    firefox_tables_free(firefox->tables);
}

static void write_firefox(struct conversion *conversion)
{
    struct firefox firefox = {.conversion = conversion, .out = conversion->out};
    pf_profile_anticipate(conversion->profile, shared.profile.symbols.inlines);
    for (const struct pf_entry *entry; (entry = conversion_next(conversion));)
        if (entry->sample)
            add_sample(&firefox, entry->sample);
    firefox.tables = firefox_tables_new(conversion);
    firefox.main_event = main_event(conversion, firefox.samples.items, firefox.samples.count);
    for (size_t i = 0; i < firefox.samples.count; i++)
        firefox.has_several_events |= firefox.samples.items[i] && i != firefox.main_event->index;

    put_char(firefox.out, '{');
    put_meta(&firefox);
    put_threads(&firefox);
    put_firefox_tables(firefox.out, firefox.tables);
    put_string(firefox.out, "}\n");
    firefox_free(&firefox);
}

const struct format firefox_format = {
    .name = "firefox",
    .write = write_firefox,
    .endings = {".json"},
    .weights = SAMPLE_WEIGHTS,
    .default_weight = WEIGHT_SAMPLES,
};
