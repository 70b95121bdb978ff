/* Lines of `comm;outermost;...;leaf WEIGHT`. Stacks that read the same make one line, whatever their addresses. */
#include "support/table.h"
#include "support/text.h"
#include "tools/common/tool.h"
#include "tools/pfconvert/weights.h"

/* A node in the tree of stacks as text. Its number is its position plus 1, and 0 is the root. */
struct path {
    const struct interned *label;
    uint32_t parent;
    size_t text_size; /* of all labels from the root, each after a semicolon */
};

struct line {
    const struct interned *comm;
    uint32_t path;
    uint64_t weight;
};

struct folder {
    struct conversion *conversion;
    struct buffer scratch;
    struct interner labels;
    ARRAY(const struct interned *) function_labels, thread_labels; /* by id */

    ARRAY(struct path) paths;
    struct table children;       /* a path and a label, to the path below */
    ARRAY(uint32_t) stack_paths; /* by stack id */
    ARRAY(const struct pf_stack *) pending;

    ARRAY(struct line) lines;
    struct table line_numbers;
};

static const struct interned *label_of(struct folder *folder, const char *text)
{
    /* A number as the last word would be taken for the first weight of a differential line. */
    const char *space = strrchr(text, ' ');
    bool ends_in_number = space && !space[1 + strspn(space + 1, "0123456789.")];
    folder->scratch.size = 0;
    put_escaped(&folder->scratch, pf_bytes_of(text), ends_in_number ? "; " : ";");
    return intern_string(&folder->labels, buffer_string(&folder->scratch));
}

static uint32_t path_below(struct folder *folder, uint32_t parent, const struct interned *label)
{
    union table_value *child = table_slot(&folder->children, key_of_pair(parent, label->id));
    if (!child->number) {
        size_t above = parent ? folder->paths.items[parent - 1].text_size : 0;
        array_push(&folder->paths, (struct path){label, parent, above + 1 + label->size});
        child->number = folder->paths.count;
    }
    return (uint32_t)child->number;
}

static uint32_t path_to_function(struct folder *folder, uint32_t parent, const struct pf_function *function)
{
    const struct interned **label = array_at(&folder->function_labels, pf_function_id(function));
    if (!*label)
        *label = label_of(folder, function_label(folder->conversion, function));
    return path_below(folder, parent, *label);
}

static uint32_t path_to_source(struct folder *folder, uint32_t parent, const struct pf_source *source)
{
    return path_to_function(folder, source->caller ? path_to_source(folder, parent, source->caller) : parent,
                            source->function);
}

static uint32_t path_of(struct folder *folder, const struct pf_stack *stack)
{
    if (!stack)
        return path_below(folder, 0, label_of(folder, "[no stack]"));
    for (; stack && !*array_at(&folder->stack_paths, stack->id); stack = stack->caller)
        array_push(&folder->pending, stack);
    uint32_t path = stack ? folder->stack_paths.items[stack->id] : 0;
    while (folder->pending.count) {
        stack = folder->pending.items[--folder->pending.count];
        path = shared.profile.symbols.inlines ? path_to_source(folder, path, pf_frame_source(stack->frame))
                                              : path_to_function(folder, path, pf_frame_function(stack->frame));
        folder->stack_paths.items[stack->id] = path;
    }
    return path;
}

static void add_row(struct folder *folder, const struct weighted_row *row)
{
    const struct interned **comm = array_at(&folder->thread_labels, row->thread->id);
    if (!*comm)
        *comm = label_of(folder, row->thread->name);
    uint32_t path = path_of(folder, row->stack);
    union table_value *number = table_slot(&folder->line_numbers, key_of_pair(path, (*comm)->id));
    if (!number->number) {
        array_push(&folder->lines, (struct line){*comm, path, 0});
        number->number = folder->lines.count;
    }
    folder->lines.items[number->number - 1].weight +=
        folder->conversion->weight == WEIGHT_SAMPLES ? row->weight.samples : row->weight.period;
}

static void put_line(const struct folder *folder, struct buffer *out, const struct line *line)
{
    put_bytes(out, line->comm->bytes, line->comm->size);
    size_t size = folder->paths.items[line->path - 1].text_size;
    char *text = buffer_reserve(out, size);
    for (uint32_t number = line->path; number;) {
        const struct path *path = &folder->paths.items[number - 1];
        char *start = text + path->text_size - path->label->size;
        start[-1] = ';';
        memcpy(start, path->label->bytes, path->label->size);
        number = path->parent;
    }
    buffer_commit(out, text + size);
    put_char(out, ' ');
    put_unsigned(out, line->weight);
    put_char(out, '\n');
}

/* NULL to take all: one name given to --event may stand for several events, such as the cycles of a hybrid CPU. */
static const struct pf_event *choose_event(struct conversion *conversion, const struct weights *weights)
{
    const struct pf_event *chosen = main_event(conversion, weights->samples.items, weights->samples.count);
    const char *const *wanted = shared.profile.filter.events;
    bool takes_all = wanted && wanted[0] && !wanted[1];
    AUTO_BUFFER struct buffer others = {};
    for (size_t i = 0; i < weights->samples.count; i++)
        if (weights->samples.items[i] && i != chosen->index)
            put_format(&others, "%s%s", others.size ? ", " : "", pf_recording_event(conversion->recording, i)->name);
    if (others.size && takes_all)
        note("the weights are the sums of %s and %s", chosen->name, buffer_string(&others));
    else if (others.size)
        note("the stacks are those of %s; --event chooses another (%s)", chosen->name, buffer_string(&others));
    return takes_all ? nullptr : chosen;
}

static void folder_free(struct folder *folder)
{
    buffer_free(&folder->scratch);
    interner_free(&folder->labels);
    array_free(&folder->function_labels);
    array_free(&folder->thread_labels);
    array_free(&folder->paths);
    table_free(&folder->children);
    array_free(&folder->stack_paths);
    array_free(&folder->pending);
    array_free(&folder->lines);
    table_free(&folder->line_numbers);
}

static void write_folded(struct conversion *conversion)
{
    pf_profile_merge_strays(conversion->profile);
    pf_profile_anticipate(conversion->profile, shared.profile.symbols.inlines);
    struct weights weights = weights_read(conversion);
    const struct pf_event *event = conversion->weight == WEIGHT_OFFCPU ? nullptr : choose_event(conversion, &weights);
    pf_profile_prefetch(conversion->profile, shared.profile.symbols.inlines);

    struct folder folder = {.conversion = conversion};
    array_each (row, &weights.rows)
        if (!event || row->event == event->index)
            add_row(&folder, row);
    array_each (line, &folder.lines)
        put_line(&folder, conversion->out, line);
    folder_free(&folder);
    weights_free(&weights);
}

const struct format folded_format = {
    .name = "folded",
    .write = write_folded,
    .endings = {".folded", ".collapsed"},
    .weights = ALL_WEIGHTS,
    .default_weight = WEIGHT_PERIOD,
};
