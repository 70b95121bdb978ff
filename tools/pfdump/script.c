/* --format=script: this thread reads samples and gathers them in batches, which another one writes. */
#include "support/arena.h"
#include "support/relay.h"
#include "support/text.h"
#include "tools/common/progress.h"
#include "tools/pfdump/script_lines.h"
#include "tools/pfdump/selection.h"
#include "tools/pfdump/trace_text.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    /* A batch ends with whichever comes first. */
    BATCH_LINES = 2000,
    BATCH_FRAMES = 30000,
    BATCH_EXTRAS = 256 << 10,
};

struct script {
    struct pf_profile *profile;
    const struct pf_recording *recording;
    struct relay *writer;
    struct batch batch;
    ARRAY(struct line_style *) styles; /* by event */
    struct arena arena;
    bool has_stacks, has_addresses; /* in any style so far */
};

static struct line_style *style_new(struct script *script, const struct pf_event *event)
{
    size_t width = 0;
    const struct pf_event *other, *first_of_type = nullptr;
    for (size_t i = 0; (other = pf_recording_event(script->recording, i)); i++) {
        width = MAX(width, strlen(other->name));
        if (!first_of_type && other->attr.type == event->attr.type)
            first_of_type = other;
    }
    AUTO_BUFFER struct buffer name = {};
    put_text(&name, event->name);

    uint64_t fields = event->sample_fields;
    bool is_tracepoint = event->attr.type == PERF_TYPE_TRACEPOINT;
    bool has_stack =
        fields & PERF_SAMPLE_CALLCHAIN || (fields & PERF_SAMPLE_STACK_USER && fields & PERF_SAMPLE_REGS_USER);
    struct line_style style = {
        .name = pf_bytes_of(arena_format(&script->arena, "%*s: ", (int)MIN(width, UINT8_MAX), buffer_string(&name))),
        .tracepoint = event->tracepoint,
        .has_thread = fields & PERF_SAMPLE_TID,
        .has_cpu = fields & (first_of_type ?: event)->attr.sample_type & PERF_SAMPLE_CPU,
        .has_time = fields & PERF_SAMPLE_TIME,
        .has_period = !is_tracepoint,
        .has_stack = has_stack,
        .has_address = !has_stack && !is_tracepoint && fields & PERF_SAMPLE_IP,
        .has_symbols = event->tracepoint && tracepoint_prints_symbols(event->tracepoint),
    };
    script->has_stacks |= style.has_stack;
    script->has_addresses |= style.has_address;
    return arena_copy(&script->arena, &style, sizeof style);
}

static const struct line_style *style_of(struct script *script, const struct pf_event *event)
{
    struct line_style **style = array_at(&script->styles, event->index);
    return *style ?: (*style = style_new(script, event));
}

static void look_up_names(const struct script *script)
{
    pf_profile_prefetch(script->profile, script->has_stacks && shared.profile.symbols.inlines);
}

static void submit(struct script *script, bool is_urgent)
{
    script->batch.has_stacks = script->has_stacks;
    script->batch.has_addresses = script->has_addresses;
    script->batch.is_urgent = is_urgent;
    /* A writer that lags is mostly loading symbols, which this thread can help with. */
    if (relay_pass(script->writer, &script->batch))
        look_up_names(script);
}

/* perf shows these for raw events only. */
static void put_memory_columns(struct buffer *out, const struct pf_sample_record *sample, uint64_t fields)
{
    if (fields & PERF_SAMPLE_ADDR)
        put_format(out, "%16" PRIx64, sample->address);
    if (fields & PERF_SAMPLE_DATA_SRC) {
        struct pf_data_source source;
        pf_data_source_spell(sample->data_src, &source);
        put_format(out, "%16" PRIx64 " |OP %s|LVL %s|SNP %s|TLB %s|LCK %s|BLK %s", sample->data_src, source.operation,
                   source.level, source.snoop, source.tlb, source.lock, source.blocked);
    }
    if (fields & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT))
        put_format(out, "%16" PRIu64, sample->weight);
    if (fields & PERF_SAMPLE_WEIGHT_STRUCT)
        put_format(out, "%16u", sample->weight2);
}

static uint16_t add_targets(struct script *script, const struct pf_tracepoint *tracepoint, struct pf_bytes payload)
{
    uint16_t count = 0;
    for (size_t i = 0; i < tracepoint->field_count && count < UINT16_MAX; i++) {
        const struct pf_tracepoint_field *field = &tracepoint->fields[i];
        struct pf_field value;
        if (field->is_common || field->size != tracepoint->long_size || field->kind == PF_FIELD_TEXT ||
            field->kind == PF_FIELD_BYTES || !pf_tracepoint_read(tracepoint, field, payload, &value))
            continue;
        const struct pf_frame *frame = pf_profile_frame_at(script->profile, value.number);
        if (frame->binary->kind == PF_CODE_KERNEL || frame->binary->kind == PF_CODE_MODULE) {
            array_push(&script->batch.targets, (struct target){value.number, frame});
            count++;
        }
    }
    return count;
}

static void add_extra(struct script *script, struct line *line, const struct pf_sample *sample)
{
    const struct pf_sample_record *fields = &sample->record->sample;
    struct buffer *extras = &script->batch.extras;
    size_t before = extras->size;
    if (!line->style->tracepoint)
        put_memory_columns(extras, fields, sample->event->attr.sample_type);
    else if (line->style->tracepoint == sample->event->tracepoint)
        put_bytes(extras, fields->raw.data, MIN(fields->raw.size, UINT16_MAX));
    line->extra_size = extras->size - before;
    if (line->style->has_symbols && line->extra_size)
        line->target_count = add_targets(script, line->style->tracepoint, fields->raw);
}

static uint32_t add_frames(struct script *script, const struct pf_sample *sample, const struct line_style *style)
{
    struct pf_frame_ids ids = pf_profile_frame_ids(script->profile);
    /* perf prints a callchain as it is, while the other recorders' tools start every stack at the ip. */
    size_t skipped =
        style->has_stack && sample->leaf_is_added && pf_recording_facts(script->recording)->counters_are_samples;
    size_t count = style->has_stack ? ids.count - skipped : style->has_address;
    array_append(&script->batch.frame_ids, ids.items + skipped, count);
    struct pf_strays strays = style->has_stack ? pf_profile_strays(script->profile) : (struct pf_strays){};
    if (strays.count) {
        array_append(&script->batch.strays, strays.addresses, strays.count);
        script->batch.stray_id = strays.frame_id;
    }
    return count;
}

static inline void add_line(struct script *script, const struct pf_sample *sample, const struct pf_event *event,
                            uint64_t period)
{
    const struct line_style *style = style_of(script, event);
    uint32_t frame_count = add_frames(script, sample, style);
    struct line *line =
        array_push(&script->batch.lines, (struct line){style, sample->thread, sample->time, period, sample->ip,
                                                       sample->cpu, .frame_count = frame_count});
    if (style->tracepoint || event->attr.type == PERF_TYPE_RAW)
        add_extra(script, line, sample);
    if (script->batch.lines.count == relay_quota(script->writer, BATCH_LINES) ||
        script->batch.frame_ids.count > BATCH_FRAMES || script->batch.extras.size > BATCH_EXTRAS)
        submit(script, false);
}

static void add_sample(struct script *script, const struct pf_sample *sample)
{
    if (likely(!sample->counter_count) || !pf_recording_facts(script->recording)->counters_are_samples) {
        add_line(script, sample, sample->event, sample->period);
        return;
    }
    for (const struct pf_counter *counter = sample->counters; counter < sample->counters + sample->counter_count;
         counter++)
        if (counter->delta && pf_filter_takes_event(&shared.profile.filter, counter->event))
            add_line(script, sample, counter->event, counter->delta);
}

int dump_script(const struct request *request, struct buffer *out)
{
    struct pf_profile *profile = tool_open(request->path);
    pf_profile_skip_stacks(profile);
    pf_profile_merge_strays(profile);
    struct script_lines *lines = script_lines_new(profile, out, request->nanoseconds);
    struct relay_job job = {sizeof(struct batch), script_lines_write, batch_free, lines};
    struct script script = {.profile = profile,
                            .recording = pf_profile_recording(profile),
                            .writer = relay_start(shared.profile.jobs, job)};
    for (const struct pf_entry *entry; (entry = pf_profile_next(profile));) {
        progress_update(script.recording);
        if (entry->sample)
            add_sample(&script, entry->sample);
        else if (may_pause_after(script.recording, entry->record))
            submit(&script, true);
    }
    submit(&script, true);
    look_up_names(&script);
    relay_finish(script.writer, &script.batch);
    array_free(&script.styles);
    arena_free(&script.arena);
    script_lines_free(lines);
    int status = tool_check_profile(profile);
    tool_abandon(profile);
    return status;
}
