/* pprof's profile.proto. Its fields may come in any order, so each string, function and location is written when it is
 * first needed. */
#include "support/table.h"
#include "support/text.h"
#include "tools/common/tool.h"
#include "tools/pfconvert/protobuf.h"
#include "tools/pfconvert/weights.h"

#include <sys/param.h>

/* Field numbers. */
enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE,
    PROFILE_MAPPING,
    PROFILE_LOCATION,
    PROFILE_FUNCTION,
    PROFILE_STRING,
    PROFILE_TIME = 9,
    PROFILE_DURATION,
    PROFILE_PERIOD_TYPE,
    PROFILE_PERIOD,
    PROFILE_COMMENT,
    PROFILE_DEFAULT_SAMPLE_TYPE,

    VALUE_TYPE = 1,
    VALUE_UNIT,

    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES,
    SAMPLE_LABEL,

    LABEL_KEY = 1,
    LABEL_TEXT,
    LABEL_NUMBER,

    MAPPING_ID = 1,
    MAPPING_START,
    MAPPING_LIMIT,
    MAPPING_FILE_OFFSET,
    MAPPING_FILE,
    MAPPING_BUILD_ID,
    MAPPING_HAS_FUNCTIONS,
    MAPPING_HAS_FILES,
    MAPPING_HAS_LINES,
    MAPPING_HAS_INLINES,

    LOCATION_ID = 1,
    LOCATION_MAPPING,
    LOCATION_ADDRESS,
    LOCATION_LINE,

    LINE_FUNCTION = 1,
    LINE_NUMBER,

    FUNCTION_ID = 1,
    FUNCTION_NAME,
    FUNCTION_SYSTEM_NAME,
    FUNCTION_FILE,
};

constexpr int PAGE_MASK = 0xfff;

/* The offsets that a binary's frames cover. */
struct extent {
    uint64_t first, last;
    uint64_t base; /* added to an offset, it gives pprof's address */
    bool is_used;
};

/* The stack tree again, dense, since every sample walks it to the root. */
struct link {
    uint32_t location, caller; /* the caller's id plus 1 */
};

struct pprof {
    struct conversion *conversion;
    struct buffer *out;
    struct buffer message, part, function, text; /* scratch, one for each thing that can be unfinished at once */
    struct interner strings, functions;
    ARRAY(struct extent) extents;  /* by binary id */
    ARRAY(struct link) links;      /* by stack id */
    ARRAY(struct pf_bytes) labels; /* by thread id, encoded */
    ARRAY(uint32_t) columns;       /* by event: the position of its pair of values */
    uint32_t column_count;
    const struct pf_binary *program;
};

static uint32_t string_id(struct pprof *pprof, const char *text)
{
    text = text ?: "";
    struct interned *string = intern_string(&pprof->strings, text);
    if (!string->value.number++) {
        put_utf8(&pprof->text, pf_bytes_of(text));
        put_field(pprof->out, PROFILE_STRING, &pprof->text);
    }
    return string->id;
}

static void put_value_type(struct pprof *pprof, unsigned field, const char *type, const char *unit)
{
    put_number_field(&pprof->message, VALUE_TYPE, string_id(pprof, type));
    put_number_field(&pprof->message, VALUE_UNIT, string_id(pprof, unit));
    put_field(pprof->out, field, &pprof->message);
}

static const char *unit_of(const struct pf_event *event)
{
    return !event || strcmp(pf_event_unit(event), "nanoseconds") == 0 ? "nanoseconds" : "count";
}

/* `event` is NULL for time off the CPU. */
static void put_sample_types(struct pprof *pprof, const struct pf_event *event, bool is_main)
{
    struct conversion *conversion = pprof->conversion;
    const char *name = event ? event_label(conversion, event) : "offcpu";
    const char *count = arena_format(&conversion->arena, "%s_samples", name);
    put_value_type(pprof, PROFILE_SAMPLE_TYPE, count, "count");
    put_value_type(pprof, PROFILE_SAMPLE_TYPE, name, unit_of(event));
    *array_at(&pprof->columns, event ? event->index : 0) = pprof->column_count++;
    if (!is_main)
        return;
    put_number_field(pprof->out, PROFILE_DEFAULT_SAMPLE_TYPE,
                     string_id(pprof, conversion->weight == WEIGHT_SAMPLES ? count : name));
    put_value_type(pprof, PROFILE_PERIOD_TYPE, name, unit_of(event));
    if (event && !pf_attr_has(&event->attr, PF_ATTR_FREQ))
        put_number_field(pprof->out, PROFILE_PERIOD, event->attr.period);
}

static void put_all_sample_types(struct pprof *pprof, const struct weights *weights)
{
    struct conversion *conversion = pprof->conversion;
    if (conversion->weight == WEIGHT_OFFCPU) {
        put_sample_types(pprof, nullptr, true);
        return;
    }
    const struct pf_event *first = main_event(conversion, weights->samples.items, weights->samples.count);
    if (!first) {
        put_sample_types(pprof, pf_recording_event(conversion->recording, 0), true);
        return;
    }
    for (size_t i = 0; i < weights->samples.count; i++)
        if (weights->samples.items[i])
            put_sample_types(pprof, pf_recording_event(conversion->recording, i), i == first->index);
}

/* pprof gives a function one file, so one with lines in several is listed once for each. */
static uint32_t function_id(struct pprof *pprof, const struct pf_source *source)
{
    struct interned *known =
        intern(&pprof->functions, (const void *[]){source->function, source->file}, 2 * sizeof(void *));
    if (!known->value.number++) {
        const char *label = function_label(pprof->conversion, source->function);
        put_number_field(&pprof->function, FUNCTION_ID, known->id + 1);
        put_number_field(&pprof->function, FUNCTION_NAME, string_id(pprof, label));
        put_number_field(&pprof->function, FUNCTION_SYSTEM_NAME, string_id(pprof, source->function->linkage_name));
        put_number_field(&pprof->function, FUNCTION_FILE, string_id(pprof, source->file));
        put_field(pprof->out, PROFILE_FUNCTION, &pprof->function);
    }
    return known->id + 1;
}

/* The most sampled file that is not a library, or NULL. */
static const struct pf_binary *main_program(struct conversion *conversion)
{
    const struct pf_trust *trust = conversion_trust(conversion);
    for (size_t i = 0; i < trust->binary_count; i++) {
        const struct pf_binary *binary = trust->binaries[i].binary;
        if (binary->kind == PF_CODE_NATIVE && *binary_label(binary) != '[' && !strstr(binary_label(binary), ".so"))
            return binary;
    }
    return nullptr;
}

/* A file may have run at many addresses, so each is given a range of its own. The program lies where it was linked,
 * since go's disassembler does not relocate. */
static uint64_t base_for(const struct pprof *pprof, const struct pf_frame *frame)
{
    if (frame->binary == pprof->program)
        return pf_frame_address(frame) - frame->offset;
    return frame->binary->kind == PF_CODE_NATIVE ? (uint64_t)(frame->binary->id + 1) << 36 : 0;
}

static void put_location(struct pprof *pprof, const struct pf_frame *frame)
{
    uint64_t offset = frame->offset - frame->is_return_address;
    struct extent *extent = array_at(&pprof->extents, frame->binary->id);
    if (!extent->is_used)
        *extent = (struct extent){offset, offset, base_for(pprof, frame), true};
    extent->first = MIN(extent->first, offset);
    extent->last = MAX(extent->last, offset);

    put_number_field(&pprof->message, LOCATION_ID, frame->id + 1);
    put_number_field(&pprof->message, LOCATION_MAPPING, frame->binary->id + 1);
    put_number_field(&pprof->message, LOCATION_ADDRESS, extent->base + offset);
    for (const struct pf_source *source = pf_frame_source(frame); source; source = source->caller) {
        put_number_field(&pprof->part, LINE_FUNCTION, function_id(pprof, source));
        put_number_field(&pprof->part, LINE_NUMBER, source->line);
        put_field(&pprof->message, LOCATION_LINE, &pprof->part);
    }
    put_field(pprof->out, PROFILE_LOCATION, &pprof->message);
}

static void put_locations(struct pprof *pprof)
{
    AUTO_ARRAY ARRAY(bool) is_written = {};
    const struct pf_stack *stack;
    for (size_t id = 0; (stack = pf_profile_stack(pprof->conversion->profile, id)); id++) {
        array_push(&pprof->links, (struct link){stack->frame->id + 1, stack->caller ? stack->caller->id + 1 : 0});
        if (!*array_at(&is_written, stack->frame->id))
            put_location(pprof, stack->frame);
        is_written.items[stack->frame->id] = true;
    }
}

static void put_mapping(struct pprof *pprof, const struct pf_binary *binary)
{
    struct extent *extent = array_at(&pprof->extents, binary->id);
    if (!extent->is_used)
        return;
    extent->is_used = false;
    uint64_t first = extent->first & ~(uint64_t)PAGE_MASK, last = extent->base + (extent->last | PAGE_MASK);
    struct buffer *message = &pprof->message;
    put_number_field(message, MAPPING_ID, binary->id + 1);
    put_number_field(message, MAPPING_START, extent->base + first);
    put_number_field(message, MAPPING_LIMIT, last + (last < UINT64_MAX));
    put_number_field(message, MAPPING_FILE_OFFSET, first);
    put_number_field(message, MAPPING_FILE, string_id(pprof, binary->path ?: "[unknown]"));
    put_number_field(message, MAPPING_BUILD_ID, string_id(pprof, build_id_text(pprof->conversion, binary)));
    /* Otherwise pprof would take names from whatever file has that path now. */
    for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINES; field++)
        put_number_field(message, field, true);
    put_field(pprof->out, PROFILE_MAPPING, message);
}

/* pprof takes the first mapping for the program's own. */
static void put_mappings(struct pprof *pprof)
{
    if (pprof->program)
        put_mapping(pprof, pprof->program);
    for (size_t id = 0; id < pprof->extents.count; id++)
        put_mapping(pprof, pf_profile_binary(pprof->conversion->profile, id));
}

static void put_label(struct pprof *pprof, const char *key, unsigned field, uint64_t value)
{
    put_number_field(&pprof->part, LABEL_KEY, string_id(pprof, key));
    put_number_field(&pprof->part, field, value);
    put_field(&pprof->message, SAMPLE_LABEL, &pprof->part);
}

static struct pf_bytes labels_of(struct pprof *pprof, const struct pf_thread *thread)
{
    struct pf_bytes *labels = array_at(&pprof->labels, thread->id);
    if (!labels->size) {
        put_label(pprof, "thread", LABEL_TEXT, string_id(pprof, thread->name));
        put_label(pprof, "pid", LABEL_NUMBER, (uint64_t)thread->pid);
        put_label(pprof, "tid", LABEL_NUMBER, (uint64_t)thread->tid);
        *labels = (struct pf_bytes){arena_copy(&pprof->conversion->arena, pprof->message.data, pprof->message.size),
                                    pprof->message.size};
        pprof->message.size = 0;
    }
    return *labels;
}

static void put_sample(struct pprof *pprof, const struct weighted_row *row)
{
    struct pf_bytes labels = labels_of(pprof, row->thread);
    if (row->stack) {
        char *next = buffer_reserve(&pprof->part, (size_t)row->stack->depth * VARINT_ROOM);
        for (uint32_t link = row->stack->id + 1; link; link = pprof->links.items[link - 1].caller)
            next = format_varint(next, pprof->links.items[link - 1].location);
        buffer_commit(&pprof->part, next);
        put_field(&pprof->message, SAMPLE_LOCATIONS, &pprof->part);
    }
    for (uint32_t column = 0; column < pprof->column_count; column++) {
        bool is_own = column == pprof->columns.items[row->event];
        put_varint(&pprof->part, is_own ? row->weight.samples : 0);
        put_varint(&pprof->part, is_own ? row->weight.period : 0);
    }
    put_field(&pprof->message, SAMPLE_VALUES, &pprof->part);
    put_bytes(&pprof->message, labels.data, labels.size);
    put_field(pprof->out, PROFILE_SAMPLE, &pprof->message);
}

static void put_summary(struct pprof *pprof)
{
    const struct pf_trust *trust = conversion_trust(pprof->conversion);
    put_number_field(pprof->out, PROFILE_TIME, wall_clock_at(pprof->conversion, trust->tally.first_time));
    put_number_field(pprof->out, PROFILE_DURATION, trust->tally.last_time - trust->tally.first_time);
    for (size_t i = 0; i < trust->finding_count; i++)
        if (is_worth_exporting(&trust->findings[i]))
            put_number_field(pprof->out, PROFILE_COMMENT, string_id(pprof, trust->findings[i].message));
}

static void pprof_free(struct pprof *pprof)
{
    buffer_free(&pprof->message);
    buffer_free(&pprof->part);
    buffer_free(&pprof->function);
    buffer_free(&pprof->text);
    interner_free(&pprof->strings);
    interner_free(&pprof->functions);
    array_free(&pprof->extents);
    array_free(&pprof->links);
    array_free(&pprof->labels);
    array_free(&pprof->columns);
}

static void write_pprof(struct conversion *conversion)
{
    pf_profile_anticipate(conversion->profile, true);
    struct weights weights = weights_read(conversion);
    pf_profile_prefetch(conversion->profile, true);

    struct pprof pprof = {.conversion = conversion, .out = conversion->out, .program = main_program(conversion)};
    string_id(&pprof, "");
    put_all_sample_types(&pprof, &weights);
    put_locations(&pprof);
    put_mappings(&pprof);
    array_each (row, &weights.rows)
        put_sample(&pprof, row);
    put_summary(&pprof);
    pprof_free(&pprof);
    weights_free(&weights);
}

const struct format pprof_format = {
    .name = "pprof",
    .write = write_pprof,
    .endings = {".pb", ".pprof"},
    .output_flags = OUTPUT_BINARY,
    .weights = ALL_WEIGHTS,
    .default_weight = WEIGHT_PERIOD,
    .is_always_gzipped = true,
};
