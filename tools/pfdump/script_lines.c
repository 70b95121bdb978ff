#include "tools/pfdump/script_lines.h"

#include "support/digits.h"
#include "support/text.h"
#include "tools/common/tool.h"
#include "tools/pfdump/trace_text.h"

#include <sys/param.h>

enum {
    NANOSECONDS = 1'000'000'000,
    COMM_WIDTH = 16,
    NUMBERS_ROOM = 8 * NUMBER_ROOM, /* for all the numbers of a line */
};

/* `comm tid `, with the padding that lines without stacks have before it. */
struct thread_text {
    struct pf_bytes text;
    size_t padding;
};

/* A number that often stays the same from line to line. */
struct column {
    uint64_t value;
    size_t size;
    char text[2 * NUMBER_ROOM];
};

struct script_lines {
    struct buffer *out;
    bool nanoseconds;
    struct column seconds, period;
    struct frame_texts stack_frames, lone_frames;
    struct trace_texts *traces;
    ARRAY(const struct pf_bytes *) trace_texts; /* of the batch's tracepoint lines */
    ARRAY(struct thread_text) threads;
    struct arena arena;
};

/* Right-aligned, in at least `width` columns. */
static inline char *format_column(char *out, struct column *last, uint64_t value, size_t width)
{
    if (unlikely(value != last->value || !last->size)) {
        char digits[NUMBER_ROOM];
        size_t length = format_unsigned(digits, value) - digits;
        last->value = value;
        last->size = MAX(length, width);
        memset(last->text, ' ', NUMBER_ROOM);
        memcpy(last->text + last->size - length, digits, NUMBER_ROOM);
    }
    memcpy(out, last->text, NUMBER_ROOM);
    return out + last->size;
}

static void format_lone_frame(struct buffer *out, const struct pf_frame *frame)
{
    put_char(out, ' ');
    put_symbol(out, frame, pf_frame_function(frame));
    put_char(out, ' ');
    put_binary(out, frame);
    put_char(out, '\n');
}

static void put_frame_address(struct buffer *out, const struct pf_frame *frame)
{
    char *next = buffer_reserve(out, NUMBERS_ROOM);
    *next = '\t';
    buffer_commit(out, format_address(next + 1, frame->binary->load_address + frame->offset));
}

static void format_stack_frame(struct buffer *out, const struct pf_frame *frame)
{
    const struct pf_source *source = shared.profile.symbols.inlines ? pf_frame_source(frame) : nullptr;
    for (; source && source->caller; source = source->caller) {
        put_frame_address(out, frame);
        put_char(out, ' ');
        put_symbol(out, frame, source->function);
        put_string(out, " (inlined)\n");
    }
    put_frame_address(out, frame);
    format_lone_frame(out, frame);
}

void batch_free(void *item)
{
    struct batch *batch = item;
    array_free(&batch->lines);
    array_free(&batch->frame_ids);
    array_free(&batch->strays);
    array_free(&batch->targets);
    buffer_free(&batch->extras);
}

struct script_lines *script_lines_new(const struct pf_profile *profile, struct buffer *out, bool nanoseconds)
{
    struct script_lines *script = allocate(1, sizeof *script);
    *script = (struct script_lines){.out = out,
                                    .nanoseconds = nanoseconds,
                                    .stack_frames = {.format = format_stack_frame, .profile = profile},
                                    .lone_frames = {.format = format_lone_frame, .profile = profile},
                                    .traces = trace_texts_new()};
    return script;
}

void script_lines_free(struct script_lines *script)
{
    frame_texts_free(&script->stack_frames);
    frame_texts_free(&script->lone_frames);
    trace_texts_free(script->traces);
    array_free(&script->trace_texts);
    array_free(&script->threads);
    arena_free(&script->arena);
    free(script);
}

[[gnu::noinline]] static struct thread_text format_thread(struct arena *arena, const struct pf_thread *thread)
{
    AUTO_BUFFER struct buffer name = {};
    put_text(&name, thread->name);
    const char *text = arena_format(arena, "%*s %5d ", COMM_WIDTH, buffer_string(&name), thread->tid);
    return (struct thread_text){pf_bytes_of(text), name.size < COMM_WIDTH ? COMM_WIDTH - name.size : 0};
}

static struct pf_bytes thread_text(struct script_lines *script, const struct line *line)
{
    struct thread_text *known = array_at(&script->threads, line->thread->id);
    if (unlikely(!known->text.data))
        *known = format_thread(&script->arena, line->thread);
    size_t skipped = line->style->has_stack ? known->padding : 0;
    return (struct pf_bytes){known->text.data + skipped, line->style->has_thread ? known->text.size - skipped : 0};
}

static char *format_time(char *out, struct script_lines *script, uint64_t time)
{
    uint32_t fraction = time % NANOSECONDS;
    out = format_column(out, &script->seconds, time / NANOSECONDS, 5);
    *out++ = '.';
    out = format_digits(out, fraction / 1000, 6);
    if (script->nanoseconds)
        out = format_digits(out, fraction % 1000, 3);
    return mempcpy(out, ": ", 2);
}

static char *format_cpu(char *out, int32_t cpu)
{
    *out++ = '[';
    out = cpu >= 0 && cpu < 1000 ? format_digits(out, cpu, 3)
          : cpu == -1            ? mempcpy(out, "-01", 3)
                                 : format_signed(out, cpu);
    return mempcpy(out, "] ", 2);
}

static void write_line(struct script_lines *script, const struct line *line, const uint32_t *frame_ids,
                       struct pf_strays *strays, struct pf_bytes extra)
{
    const struct line_style *style = line->style;
    struct pf_bytes thread = thread_text(script, line);
    char *next = buffer_reserve(script->out, thread.size + style->name.size + extra.size + NUMBERS_ROOM);
    next = mempcpy(next, thread.data, thread.size);
    if (style->has_cpu)
        next = format_cpu(next, line->cpu);
    if (style->has_time)
        next = format_time(next, script, line->time);
    if (style->has_period) {
        next = format_column(next, &script->period, line->period, 10);
        *next++ = ' ';
    }
    next = mempcpy(next, style->name.data, style->name.size);
    if (extra.size)
        next = mempcpy(next, extra.data, extra.size);

    struct pf_frame_ids ids = {frame_ids, line->frame_count};
    if (style->has_address) {
        *next = ' ';
        buffer_commit(script->out, format_address(next + 1, line->ip));
        put_frame_texts(script->out, &script->lone_frames, ids, strays);
        return;
    }
    *next = '\n';
    buffer_commit(script->out, next + 1);
    if (style->has_stack) {
        put_frame_texts(script->out, &script->stack_frames, ids, strays);
        put_char(script->out, '\n');
    }
}

static void make_trace_texts(struct script_lines *script, struct batch *batch)
{
    AUTO_ARRAY ARRAY(struct trace_symbol) symbols = {};
    const uint8_t *extra = (const uint8_t *)batch->extras.data;
    size_t target_index = 0;
    script->trace_texts.count = 0;
    array_each (line, &batch->lines) {
        for (symbols.count = 0; symbols.count < line->target_count;) {
            const struct target *target = &batch->targets.items[target_index++];
            const struct pf_function *function = pf_frame_function(target->frame);
            uint64_t start = target->address - (pf_frame_address(target->frame) - function->address);
            array_push(&symbols, (struct trace_symbol){target->address, start, function->name});
        }
        struct pf_bytes payload = {extra, line->extra_size};
        if (line->style->tracepoint && payload.size)
            array_push(&script->trace_texts,
                       trace_texts_ask(script->traces, line->style->tracepoint, payload, symbols.items, symbols.count));
        extra += line->extra_size;
    }
    trace_texts_answer(script->traces);
}

static void write_lines(struct script_lines *script, struct batch *batch)
{
    array_at(&batch->frame_ids, batch->frame_ids.count + FRAMES_AHEAD);
    const uint32_t *frame_ids = batch->frame_ids.items;
    struct pf_strays strays = {batch->strays.items, batch->strays.count, batch->stray_id};
    const uint8_t *extra = (const uint8_t *)buffer_string(&batch->extras);
    size_t trace_index = 0;
    array_each (line, &batch->lines) {
        bool is_traced = line->extra_size && line->style->tracepoint;
        write_line(script, line, frame_ids, &strays,
                   is_traced ? *script->trace_texts.items[trace_index++] : (struct pf_bytes){extra, line->extra_size});
        frame_ids += line->frame_count;
        extra += line->extra_size;
    }
}

void script_lines_write(void *context, void *item)
{
    struct script_lines *script = context;
    struct batch *batch = item;
    if (batch->has_stacks)
        frame_texts_extend(&script->stack_frames);
    if (batch->has_addresses)
        frame_texts_extend(&script->lone_frames);
    if (batch->extras.size)
        make_trace_texts(script, batch);
    write_lines(script, batch);
    if (batch->is_urgent)
        buffer_flush(script->out);
    batch->lines.count = batch->frame_ids.count = batch->strays.count = batch->targets.count = batch->extras.size = 0;
}
