/* Stacks weighted by the time that threads spent off the CPU there. */
#include "tools/common/progress.h"
#include "tools/pfreport/rows.h"
#include "tools/pfreport/templates.h"

#include <fnmatch.h>
#include <pftools/offcpu.h>

enum {
    STATE_COUNT = PF_OFFCPU_PREEMPTED + 1,
    STACK_INDENT = 9,
    FRAMES_ON_A_SCREEN = 12,
};

/* Waits that agree in thread, state, stack and waker. */
struct waits {
    struct pf_offcpu_interval first;
    uint64_t count, duration, longest, open_count;
    uint64_t runnable; /* the part of the duration between a wake-up and running again */
};

/* Waits that agree in thread name, state and the functions of their stacks. */
struct row {
    struct waits all;
    const char *waker; /* the thread name that ended the most waiting, or NULL */
    const struct pf_stack *waker_stack;
    uint64_t waker_duration;
    uint32_t id;
};

typedef ARRAY(const struct pf_function *) function_list;

struct offcpu {
    struct report *report;
    struct reading *reading;
    struct interner wait_keys;
    ARRAY(struct waits) waits;
    ARRAY(struct row) rows;
    struct waits states[STATE_COUNT], all;
};

static void add_waits(struct waits *sum, const struct waits *more)
{
    if (!sum->count)
        sum->first = more->first;
    sum->count += more->count;
    sum->duration += more->duration;
    sum->open_count += more->open_count;
    sum->runnable += more->runnable;
    if (more->longest > sum->longest)
        sum->longest = more->longest;
}

static void take_interval(void *context, const struct pf_offcpu_interval *interval)
{
    struct offcpu *view = context;
    uintptr_t key[] = {(uintptr_t)interval->thread, (uintptr_t)interval->stack, (uintptr_t)interval->waker,
                       (uintptr_t)interval->waker_stack, interval->state};
    uint64_t end = interval->start + interval->duration;
    bool was_woken = interval->wake_time >= interval->start && interval->wake_time && interval->wake_time <= end;
    add_waits(array_at(&view->waits, intern(&view->wait_keys, key, sizeof key)->id),
              &(struct waits){.first = *interval,
                              .count = 1,
                              .duration = interval->duration,
                              .longest = interval->duration,
                              .open_count = interval->is_open_at_start || interval->is_open_at_end,
                              .runnable = was_woken ? end - interval->wake_time : 0});
}

static void add_function(function_list *functions, const struct pf_function *function)
{
    if (!functions->count || functions->items[functions->count - 1] != function)
        array_push(functions, function);
}

/* Innermost first. A function that calls itself appears once, or each depth would get a row of its own. */
static void list_functions(const struct pf_stack *stack, function_list *functions)
{
    functions->count = 0;
    for (; stack; stack = stack->caller) {
        const struct pf_source *source = shared.profile.symbols.inlines ? pf_frame_source(stack->frame) : nullptr;
        for (; source && source->caller; source = source->caller)
            add_function(functions, source->function);
        add_function(functions, pf_frame_function(stack->frame));
    }
}

static void make_rows(struct offcpu *view)
{
    struct interner keys = {}, wakers = {};
    AUTO_BUFFER struct buffer key = {};
    AUTO_ARRAY function_list functions = {};
    array_each (waits, &view->waits) {
        const struct pf_offcpu_interval *first = &waits->first;
        list_functions(first->stack, &functions);
        key.size = 0;
        put_char(&key, (char)first->state);
        put_bytes(&key, first->thread->name, strlen(first->thread->name) + 1);
        put_bytes(&key, functions.items, functions.count * sizeof *functions.items);
        uint32_t id = intern(&keys, key.data, key.size)->id;
        struct row *row = array_at(&view->rows, id);
        row->id = id;
        add_waits(&row->all, waits);
        add_waits(&view->states[first->state], waits);
        add_waits(&view->all, waits);
        if (!first->waker)
            continue;

        key.size = 0;
        put_bytes(&key, &id, sizeof id);
        put_string(&key, first->waker->name);
        uint64_t duration = intern(&wakers, key.data, key.size)->value.number += waits->duration;
        if (duration < row->waker_duration)
            continue;
        if (!row->waker || strcmp(row->waker, first->waker->name) != 0 || waits->duration * 2 > duration)
            row->waker_stack = first->waker_stack;
        row->waker = first->waker->name;
        row->waker_duration = duration;
    }
    interner_free(&keys);
    interner_free(&wakers);
}

/* What every wait or wake-up passes through, and so says nothing about this one. */
static bool is_plumbing(const struct pf_function *function)
{
    static const char pattern[] =
        "@(perf_trace_*|__traceiter_*|?(__)schedule|entry_SYSCALL*|do_syscall_64|x64_sys_call|"
        "el0*|do_el0_svc*|invoke_syscall*|__libc_start_*|_start|start_thread|?(__)clone?(3))";
    return function->name && fnmatch(pattern, function->name, FNM_EXTMATCH) == 0;
}

static void put_stack_text(struct offcpu *view, const char *lead, const function_list *functions, enum style style)
{
    struct report *report = view->report;
    size_t most = report->limit == SIZE_MAX ? SIZE_MAX : FRAMES_ON_A_SCREEN, shown = 0;
    AUTO_BUFFER struct buffer text = {};

    array_each (item, functions) {
        const struct pf_function *function = *item;
        if (is_plumbing(function))
            continue;
        put_string(&text, !shown ? lead : report->terminal.has_unicode ? " ← " : " <- ");
        if (shown++ == most) {
            put_string(&text, "...");
            break;
        }
        if (function->name)
            put_without_templates(&text, pf_bytes_of(function->name), 0, nullptr);
        else
            put_string(&text, unnamed_label(&view->reading->names, function->binary));
    }
    sheet_paragraph(report->sheet, style, STACK_INDENT, buffer_string(&text));
}

static void put_stack(struct offcpu *view, const char *key, const char *lead, const struct pf_stack *stack)
{
    AUTO_ARRAY function_list functions = {};
    list_functions(stack, &functions);
    if (!view->report->is_json) {
        put_stack_text(view, lead, &functions, *lead ? FAINT : CYAN);
        return;
    }
    AUTO_ARRAY ARRAY(const char *) names = {};
    array_each (function, &functions)
        array_push(&names, (*function)->name);
    sheet_cell(view->report->sheet, key, nullptr, as_list(names.items, names.count));
}

static void start_row(const struct offcpu *view, const struct waits *waits)
{
    struct sheet *sheet = view->report->sheet;
    sheet_row(sheet);
    sheet_cell(sheet, nullptr, "Share", as_heat(waits->duration, view->all.duration));
    sheet_cell(sheet, "duration", "Time", as_amount(waits->duration, true));
    sheet_cell(sheet, "waits", "Waits", as_count(waits->count));
    sheet_cell(sheet, "longest", "Longest", as_amount(waits->longest, true));
    sheet_cell(sheet, "runnable", "Runnable", only_if(waits->runnable, as_amount(waits->runnable, true)));
    sheet_cell(sheet, "open_waits", nullptr, as_count(waits->open_count));
    sheet_cell(sheet, "state", "State", as_word(pf_offcpu_state_name(waits->first.state)));
}

static int compare_rows(const void *first, const void *second)
{
    const struct row *a = first, *b = second;
    return COMPARE(b->all.duration, a->all.duration) ?: COMPARE(a->id, b->id);
}

static void show_states(const struct offcpu *view)
{
    struct sheet *sheet = view->report->sheet;
    sheet_list(sheet, "states");
    sheet_heading(sheet, "Off the CPU: %s in %s waits, added up over threads",
                  sheet_spell(sheet, as_amount(view->all.duration, true)),
                  sheet_spell(sheet, as_count(view->all.count)));
    for (size_t state = 0; state < STATE_COUNT; state++)
        if (view->states[state].count)
            start_row(view, &view->states[state]);
    if (view->all.runnable && !view->report->is_json)
        sheet_note(sheet, "Runnable is the part of the time between a wake-up and getting a CPU.");
    if (view->all.open_count)
        sheet_note(sheet, "Waits cut off by the start or end of the recording: %s. Their recorded part counts.",
                   sheet_spell(sheet, as_count(view->all.open_count)));
}

static void show_stacks(struct offcpu *view)
{
    struct sheet *sheet = view->report->sheet;
    array_sort(&view->rows, compare_rows);
    sheet_list(sheet, "rows");
    sheet_heading(sheet, "By thread name and stack, innermost function first");
    for (size_t i = 0; i < view->rows.count; i++) {
        const struct row *row = &view->rows.items[i];
        if (ends_table(view->report, i, view->rows.count, percent_of(row->all.duration, view->all.duration)))
            break;
        start_row(view, &row->all);
        sheet_cell(sheet, "comm", "Thread", styled(BOLD, as_name(row->all.first.thread->name)));
        sheet_cell(sheet, "waker", "Mostly woken by", as_name(row->waker));
        sheet_cell(sheet, "waker_duration", nullptr, only_if(row->waker, as_amount(row->waker_duration, true)));
        put_stack(view, "stack", "", row->all.first.stack);
        put_stack(view, "waker_stack", "woken in ", row->waker_stack);
    }
}

void show_offcpu(struct report *report)
{
    struct offcpu view = {.report = report, .reading = reading_open(report, report->files[0])};
    struct pf_profile *profile = view.reading->profile;
    pf_profile_anticipate(profile, shared.profile.symbols.inlines);
    PF_AUTO(pf_offcpu) *intervals = pf_offcpu_new(profile, take_interval, &view);
    for (const struct pf_entry *entry; (entry = pf_profile_next(profile));) {
        pf_offcpu_add(intervals, entry);
        progress_update(pf_profile_recording(profile));
    }
    pf_offcpu_finish(intervals);
    reading_finish(view.reading, shared.profile.symbols.inlines);
    const char *advice = pf_offcpu_advice(intervals);
    if (!view.waits.count)
        die("%s: no time off the CPU to show. %s", view.reading->path, advice ?: "");

    make_rows(&view);
    show_states(&view);
    show_stacks(&view);
    if (advice)
        sheet_note(report->sheet, "%s", advice);
    note_lost_samples(report, view.reading);
    interner_free(&view.wait_keys);
    array_free(&view.waits);
    array_free(&view.rows);
}
