#include "tools/pfconvert/firefox_tables.h"

#include "support/array.h"
#include "support/digits.h"
#include "support/table.h"
#include "support/text.h"
#include "tools/common/tool.h"

/* Rows are structs of such cells, and are written out column by column. */
typedef int32_t cell;

enum {
    NULL_CELL = INT32_MIN,
    NO_INDEX = -1,
};

struct resource_row {
    cell lib, name;
};

struct function_row {
    cell name, resource, source;
};

struct symbol_row {
    cell lib, address, name, size;
};

struct frame_row {
    cell address, inline_depth, category, function, symbol, line;
};

struct stack_row {
    cell frame, prefix;
};

/* What has been made of each object of the profile. Rows are stored plus 1. */
struct made_function {
    uint32_t row, symbol_row;
    const char *file;
};

struct made_frame {
    uint32_t first_row, row_count; /* the physical function's, then one for each inlined in it */
};

struct firefox_tables {
    struct conversion *conversion;
    struct interner strings, sources;
    ARRAY(const char *) string_list;
    ARRAY(cell) source_names;
    ARRAY(const struct pf_binary *) libs;
    ARRAY(struct resource_row) resources;
    ARRAY(struct function_row) functions;
    ARRAY(struct symbol_row) symbols;
    ARRAY(struct frame_row) frames;
    ARRAY(struct stack_row) stacks;

    ARRAY(uint32_t) made_binaries;
    ARRAY(struct made_function) made_functions;
    ARRAY(struct made_frame) made_frames;
    ARRAY(uint32_t) stack_rows;
};

uint32_t firefox_string(struct firefox_tables *tables, const char *text)
{
    struct interned *string = intern_string(&tables->strings, text);
    if (string->id == tables->string_list.count)
        array_push(&tables->string_list, string->bytes);
    return string->id;
}

static cell source_of(struct firefox_tables *tables, const char *file)
{
    if (!file)
        return NULL_CELL;
    struct interned *source = intern_string(&tables->sources, file);
    if (source->id == tables->source_names.count)
        array_push(&tables->source_names, (cell)firefox_string(tables, file));
    return (cell)source->id;
}

/* Libraries and resources have the same positions. */
static cell resource_of(struct firefox_tables *tables, const struct pf_binary *binary)
{
    if (!binary->path)
        return NO_INDEX;
    uint32_t *made = array_at(&tables->made_binaries, binary->id);
    if (!*made) {
        cell name = (cell)firefox_string(tables, binary_label(binary));
        array_push(&tables->resources, (struct resource_row){(cell)tables->libs.count, name});
        array_push(&tables->libs, binary);
        *made = (uint32_t)tables->libs.count;
    }
    return (cell)*made - 1;
}

static struct made_function *make_function(struct firefox_tables *tables, const struct pf_source *source)
{
    const struct pf_function *function = source->function;
    struct made_function *made = array_at(&tables->made_functions, pf_function_id(function));
    if (!made->row) {
        cell name = (cell)firefox_string(tables, function_label(tables->conversion, function));
        cell resource = resource_of(tables, function->binary);
        array_push(&tables->functions, (struct function_row){name, resource, NULL_CELL});
        made->row = (uint32_t)tables->functions.count;
    }
    if (!made->file && source->file && function->name) {
        made->file = source->file;
        tables->functions.items[made->row - 1].source = source_of(tables, source->file);
    }
    return made;
}

/* The viewer counts from a file's first segment. That is at 0, or at a round address in a program that cannot move. */
static cell relative_address(const struct pf_frame *frame, uint64_t address)
{
    uint64_t relative = address - ((pf_frame_address(frame) - frame->offset) & ~(uint64_t)0xfffff);
    return frame->binary->kind == PF_CODE_NATIVE && relative <= INT32_MAX ? (cell)relative : NO_INDEX;
}

static cell symbol_of(struct firefox_tables *tables, const struct pf_frame *frame, struct made_function *made)
{
    const struct pf_function *function = pf_frame_function(frame);
    cell address = relative_address(frame, function->address);
    if (!function->name || address == NO_INDEX)
        return NULL_CELL;
    if (!made->symbol_row) {
        const struct function_row *row = &tables->functions.items[made->row - 1];
        cell size = function->size && function->size <= INT32_MAX ? (cell)function->size : NULL_CELL;
        array_push(&tables->symbols, (struct symbol_row){row->resource, address, row->name, size});
        made->symbol_row = (uint32_t)tables->symbols.count;
    }
    return (cell)made->symbol_row - 1;
}

static enum category category_of(const struct pf_binary *binary)
{
    switch (binary->kind) {
    case PF_CODE_NATIVE:
        return CATEGORY_USER;
    case PF_CODE_KERNEL:
    case PF_CODE_MODULE:
    case PF_CODE_GENERATED:
        return CATEGORY_KERNEL;
    case PF_CODE_ANONYMOUS:
    case PF_CODE_JIT:
        return CATEGORY_JIT;
    case PF_CODE_INTERPRETED:
        return CATEGORY_INTERPRETED;
    default:
        return CATEGORY_OTHER;
    }
}

/* Adds a row for each link of the chain, outermost first, and gives the last. */
static struct frame_row add_frame_rows(struct firefox_tables *tables, const struct pf_frame *frame,
                                       const struct pf_source *source)
{
    struct frame_row row = source->caller ? add_frame_rows(tables, frame, source->caller) : (struct frame_row){};
    struct made_function *function = make_function(tables, source);
    if (source->caller) {
        row.inline_depth++;
    } else {
        row.address = relative_address(frame, pf_frame_address(frame) - frame->is_return_address);
        row.category = category_of(frame->binary);
        row.symbol = symbol_of(tables, frame, function);
    }
    row.function = (cell)function->row - 1;
    /* The viewer gives a function one file, so a line in any other would point to the wrong text. */
    row.line = source->line && source->file && source->file == function->file ? (cell)source->line : NULL_CELL;
    return *array_push(&tables->frames, row);
}

static struct made_frame make_frame(struct firefox_tables *tables, const struct pf_frame *frame)
{
    struct made_frame *made = array_at(&tables->made_frames, frame->id);
    if (unlikely(!made->row_count)) {
        made->first_row = (uint32_t)tables->frames.count;
        add_frame_rows(tables, frame,
                       shared.profile.symbols.inlines ? pf_frame_source(frame)
                                                      : &(struct pf_source){.function = pf_frame_function(frame)});
        made->row_count = (uint32_t)tables->frames.count - made->first_row;
    }
    return *made;
}

struct firefox_tables *firefox_tables_new(struct conversion *conversion)
{
    struct firefox_tables *tables = allocate(1, sizeof *tables);
    tables->conversion = conversion;
    pf_profile_prefetch(conversion->profile, shared.profile.symbols.inlines);
    const struct pf_stack *stack;
    for (size_t id = 0; (stack = pf_profile_stack(conversion->profile, id)); id++) {
        struct made_frame frame = make_frame(tables, stack->frame);
        cell prefix = stack->caller ? (cell)tables->stack_rows.items[stack->caller->id] : NULL_CELL;
        for (uint32_t i = 0; i < frame.row_count; i++) {
            array_push(&tables->stacks, (struct stack_row){(cell)(frame.first_row + i), prefix});
            prefix = (cell)tables->stacks.count - 1;
        }
        array_push(&tables->stack_rows, (uint32_t)prefix);
    }
    return tables;
}

void firefox_tables_free(struct firefox_tables *tables)
{
    interner_free(&tables->strings);
    interner_free(&tables->sources);
    array_free(&tables->string_list);
    array_free(&tables->source_names);
    array_free(&tables->libs);
    array_free(&tables->resources);
    array_free(&tables->functions);
    array_free(&tables->symbols);
    array_free(&tables->frames);
    array_free(&tables->stacks);
    array_free(&tables->made_binaries);
    array_free(&tables->made_functions);
    array_free(&tables->made_frames);
    array_free(&tables->stack_rows);
    free(tables);
}

const uint32_t *firefox_stack_rows(const struct firefox_tables *tables)
{
    return tables->stack_rows.items;
}

void put_constant_column(struct buffer *out, const char *name, const char *value, size_t count)
{
    put_format(out, "\"%s\":[", name);
    for (size_t i = 0, length = strlen(value); i < count; i++) {
        put_bytes(out, value, length);
        put_char(out, ',');
    }
    put_end(out, "],");
}

static void put_cells(struct buffer *out, const char *name, const void *rows, size_t count, size_t stride,
                      size_t offset)
{
    put_format(out, "\"%s\":[", name);
    for (size_t i = 0; i < count; i++) {
        cell value = *(const cell *)((const char *)rows + i * stride + offset);
        char *next = buffer_reserve(out, NUMBER_ROOM + 1);
        next = value == NULL_CELL ? stpcpy(next, "null") : format_signed(next, value);
        *next++ = ',';
        buffer_commit(out, next);
    }
    put_end(out, "],");
}

#define put_column(out, name, table, member)                                     \
    put_cells(out, name, (table)->items, (table)->count, sizeof *(table)->items, \
              offsetof(typeof(*(table)->items), member))

static void put_table_start(struct buffer *out, const char *name, size_t length)
{
    put_format(out, "\"%s\":{\"length\":%zu,", name, length);
}

/* The first 16 bytes of the build id, read as a little-endian GUID, and an age of 0. */
static void put_breakpad_id(struct buffer *out, const struct pf_build_id *id)
{
    static const uint8_t order[] = {3, 2, 1, 0, 5, 4, 7, 6, 8, 9, 10, 11, 12, 13, 14, 15};
    for (size_t i = 0; i < sizeof order; i++)
        put_format(out, "%02X", order[i] < id->size ? id->bytes[order[i]] : 0);
    put_char(out, '0');
}

static void put_lib(struct buffer *out, struct conversion *conversion, const struct pf_binary *binary)
{
    const char *members[][2] = {{"name", binary_label(binary)},
                                {"path", binary->path},
                                {"debugName", binary_label(binary)},
                                {"debugPath", binary->path},
                                {"arch", pf_recording_facts(conversion->recording)->arch ?: ""},
                                {"codeId", binary->build_id.size ? build_id_text(conversion, binary) : nullptr}};
    put_char(out, '{');
    for (size_t i = 0; i < COUNT_OF(members); i++) {
        put_format(out, "\"%s\":", members[i][0]);
        put_json_string(out, members[i][1]);
        put_char(out, ',');
    }
    put_string(out, "\"breakpadId\":\"");
    put_breakpad_id(out, &binary->build_id);
    put_string(out, "\"},");
}

static void put_function_tables(struct buffer *out, const struct firefox_tables *tables)
{
    put_table_start(out, "sources", tables->source_names.count);
    put_cells(out, "filename", tables->source_names.items, tables->source_names.count, sizeof(cell), 0);
    put_constant_column(out, "uuid", "null", tables->source_names.count);
    put_end(out, "},");

    put_table_start(out, "resourceTable", tables->resources.count);
    put_column(out, "lib", &tables->resources, lib);
    put_column(out, "name", &tables->resources, name);
    put_constant_column(out, "host", "null", tables->resources.count);
    put_constant_column(out, "type", "1", tables->resources.count); /* a library */
    put_end(out, "},");

    put_table_start(out, "nativeSymbols", tables->symbols.count);
    put_column(out, "libIndex", &tables->symbols, lib);
    put_column(out, "address", &tables->symbols, address);
    put_column(out, "name", &tables->symbols, name);
    put_column(out, "functionSize", &tables->symbols, size);
    put_end(out, "},");

    put_table_start(out, "funcTable", tables->functions.count);
    put_column(out, "name", &tables->functions, name);
    put_column(out, "resource", &tables->functions, resource);
    put_column(out, "source", &tables->functions, source);
    put_constant_column(out, "isJS", "false", tables->functions.count);
    put_constant_column(out, "relevantForJS", "false", tables->functions.count);
    put_constant_column(out, "lineNumber", "null", tables->functions.count);
    put_constant_column(out, "columnNumber", "null", tables->functions.count);
    put_end(out, "},");
}

static void put_stack_tables(struct buffer *out, const struct firefox_tables *tables)
{
    put_table_start(out, "frameTable", tables->frames.count);
    put_column(out, "address", &tables->frames, address);
    put_column(out, "inlineDepth", &tables->frames, inline_depth);
    put_column(out, "category", &tables->frames, category);
    put_column(out, "func", &tables->frames, function);
    put_column(out, "nativeSymbol", &tables->frames, symbol);
    put_column(out, "line", &tables->frames, line);
    put_constant_column(out, "subcategory", "0", tables->frames.count);
    put_constant_column(out, "innerWindowID", "0", tables->frames.count);
    put_constant_column(out, "column", "null", tables->frames.count);
    put_end(out, "},");

    put_table_start(out, "stackTable", tables->stacks.count);
    put_column(out, "frame", &tables->stacks, frame);
    put_column(out, "prefix", &tables->stacks, prefix);
    put_end(out, "},");
}

void put_firefox_tables(struct buffer *out, struct firefox_tables *tables)
{
    put_string(out, "\"libs\":[");
    array_each (binary, &tables->libs)
        put_lib(out, tables->conversion, *binary);
    put_end(out, "],\"shared\":{");
    put_function_tables(out, tables);
    put_stack_tables(out, tables);
    put_string(out, "\"stringArray\":[");
    array_each (text, &tables->string_list) {
        put_json_string(out, *text);
        put_char(out, ',');
    }
    put_end(out, "]}");
}
