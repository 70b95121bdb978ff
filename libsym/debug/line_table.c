#include "libsym/debug/line_table.h"

#include "libsym/debug/encoding.h"

#include <dwarf.h>

struct decoder {
    struct line_table *table;
    const struct dwarf_file *file;
    size_t offset_size;
    uint8_t instruction_size, line_range, opcode_base;
    int8_t line_base;
    struct pf_bytes operand_counts; /* of the standard opcodes, from 1 */
};

static const char *read_string_offset(const struct decoder *decoder, struct cursor *in, enum dwarf_section section)
{
    struct cursor strings = dwarf_file_cursor(decoder->file, section, read_address(in, decoder->offset_size));
    const char *text = cursor_string(&strings);
    if (!cursor_ok(&strings))
        cursor_fail(in);
    return text;
}

/* Gives a number, or sets `text`. */
static uint64_t read_field(const struct decoder *decoder, struct cursor *in, uint64_t form, const char **text)
{
    switch (form) {
    case DW_FORM_string:
        *text = cursor_string(in);
        return 0;
    case DW_FORM_strp:
    case DW_FORM_line_strp:
        *text = read_string_offset(decoder, in, form == DW_FORM_strp ? SECTION_STR : SECTION_LINE_STR);
        return 0;
    case DW_FORM_udata:
        return read_leb128(in, false);
    case DW_FORM_data1:
        return cursor_u8(in);
    case DW_FORM_data2:
        return cursor_u16(in);
    case DW_FORM_data4:
        return cursor_u32(in);
    case DW_FORM_data8:
        return cursor_u64(in);
    case DW_FORM_data16:
    case DW_FORM_block:
        cursor_skip(in, form == DW_FORM_block ? read_leb128(in, false) : 16);
        return 0;
    default:
        cursor_fail(in);
        return 0;
    }
}

/* DWARF 5 lists the fields of an entry, and then the entries. */
static void read_paths(const struct decoder *decoder, struct cursor *in, line_path_list *paths)
{
    unsigned field_count = cursor_u8(in);
    const struct cursor first_field = *in;
    for (unsigned i = 0; i < 2 * field_count; i++)
        read_leb128(in, false);
    uint64_t stated_count = read_leb128(in, false);
    for (size_t count = cursor_count(in, stated_count, 1); count && cursor_ok(in); count--) {
        struct line_path *path = array_push(paths, (struct line_path){.name = ""});
        struct cursor fields = first_field;
        for (unsigned i = 0; i < field_count; i++) {
            uint64_t content = read_leb128(&fields, false);
            const char *text = "";
            uint64_t number = read_field(decoder, in, read_leb128(&fields, false), &text);
            if (content == DW_LNCT_path)
                path->name = text;
            else if (content == DW_LNCT_directory_index)
                path->directory = number;
        }
    }
}

/* Before DWARF 5, both lists count from 1 and end with an empty name. */
static void read_old_paths(struct cursor *in, line_path_list *paths, bool are_files)
{
    array_push(paths, (struct line_path){.name = ""});
    for (const char *name; *(name = cursor_string(in));) {
        struct line_path *path = array_push(paths, (struct line_path){.name = name});
        if (are_files) {
            path->directory = read_leb128(in, false);
            read_leb128(in, false); /* time */
            read_leb128(in, false); /* size */
        }
    }
}

static bool read_header(struct decoder *decoder, struct cursor *program)
{
    unsigned version = cursor_u16(program);
    if (version >= 5)
        cursor_skip(program, 2); /* the sizes of addresses and segment selectors */
    struct cursor in = cursor_part(program, read_address(program, decoder->offset_size));
    decoder->instruction_size = cursor_u8(&in);
    cursor_skip(&in, version >= 4 ? 2 : 1); /* operations per instruction, default_is_stmt */
    decoder->line_base = (int8_t)cursor_u8(&in);
    decoder->line_range = cursor_u8(&in);
    decoder->opcode_base = cursor_u8(&in);
    decoder->operand_counts = cursor_bytes(&in, decoder->opcode_base - 1U);
    if (version >= 5) {
        read_paths(decoder, &in, &decoder->table->directories);
        read_paths(decoder, &in, &decoder->table->files);
    } else {
        read_old_paths(&in, &decoder->table->directories, false);
        read_old_paths(&in, &decoder->table->files, true);
    }
    return cursor_ok(&in) && version >= 2 && version <= 5 && decoder->line_range;
}

/* Of several rows at one address, only the last covers any code. */
static inline void add_row(struct line_table *table, size_t first_row, struct line_row row)
{
    if (table->rows.count > first_row && table->rows.items[table->rows.count - 1].address == row.address)
        table->rows.count--;
    array_push(&table->rows, row);
}

/* Runs the program to the end of a sequence, and gives the address that follows its code; 0 if it has no end. */
static uint64_t read_rows(const struct decoder *decoder, struct cursor *in)
{
    struct line_table *table = decoder->table;
    size_t first_row = table->rows.count;
    struct line_row row = {.file = 1, .line = 1};
    while (cursor_left(in)) {
        unsigned opcode = cursor_u8(in);
        if (opcode >= decoder->opcode_base) {
            unsigned special = opcode - decoder->opcode_base;
            row.address += special / decoder->line_range * decoder->instruction_size;
            row.line += decoder->line_base + special % decoder->line_range;
            add_row(table, first_row, row);
            continue;
        }
        switch (opcode) {
        case 0: {
            struct cursor extended = cursor_part(in, read_leb128(in, false));
            opcode = cursor_u8(&extended);
            if (opcode == DW_LNE_end_sequence)
                return row.address;
            if (opcode == DW_LNE_set_address)
                row.address = read_address(&extended, cursor_left(&extended));
            break;
        }
        case DW_LNS_copy:
            add_row(table, first_row, row);
            break;
        case DW_LNS_advance_pc:
            row.address += read_leb128(in, false) * decoder->instruction_size;
            break;
        case DW_LNS_advance_line:
            row.line += read_leb128(in, true);
            break;
        case DW_LNS_set_file:
            row.file = read_leb128(in, false);
            break;
        case DW_LNS_const_add_pc:
            row.address += (255U - decoder->opcode_base) / decoder->line_range * decoder->instruction_size;
            break;
        case DW_LNS_fixed_advance_pc:
            row.address += cursor_u16(in);
            break;
        default:
            for (unsigned count = decoder->operand_counts.data[opcode - 1]; count; count--)
                read_leb128(in, false);
        }
    }
    return 0;
}

static void read_sequence(const struct decoder *decoder, struct cursor *in)
{
    struct line_table *table = decoder->table;
    size_t first_row = table->rows.count;
    uint64_t end = read_rows(decoder, in);
    if (table->rows.count == first_row)
        return;
    spans_add(&table->spans, decoder->file, table->rows.items[first_row].address, end, table->sequences.count);
    array_push(&table->sequences, (struct line_sequence){first_row, table->rows.count});
}

bool line_table_read(struct line_table *table, const struct dwarf_file *file, Dwarf_Die *unit)
{
    Dwarf_Attribute attribute;
    Dwarf_Word offset;
    if (dwarf_formudata(dwarf_attr(unit, DW_AT_stmt_list, &attribute), &offset))
        return !dwarf_hasattr(unit, DW_AT_stmt_list);
    table->compilation_directory = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));

    struct decoder decoder = {.table = table, .file = file};
    struct cursor section = dwarf_file_cursor(file, SECTION_LINE, offset);
    struct cursor in = read_table(&section, &decoder.offset_size);
    if (!read_header(&decoder, &in))
        cursor_fail(&in);
    while (cursor_left(&in))
        read_sequence(&decoder, &in);
    if (!cursor_ok(&in))
        line_table_free(table);
    spans_sort(&table->spans);
    return cursor_ok(&in);
}

void line_table_free(struct line_table *table)
{
    array_each (path, &table->files)
        free(path->joined);
    array_free(&table->directories);
    array_free(&table->files);
    array_free(&table->rows);
    array_free(&table->sequences);
    array_free(&table->spans);
}

const struct line_row *line_table_find(const struct line_table *table, struct lookup *lookup)
{
    const struct span *span = spans_find(&table->spans, lookup);
    if (!span)
        return nullptr;
    struct line_sequence sequence = table->sequences.items[span->value];
    const struct line_row *row = &table->rows.items[sequence.first_row];
    for (size_t count = sequence.end_row - sequence.first_row; count > 1; count -= count / 2)
        if (row[count / 2].address <= lookup->address)
            row += count / 2;
    if (row + 1 < table->rows.items + sequence.end_row)
        lookup_limit(lookup, row[1].address);
    return row;
}

char *join_path(const char *directory, const char *name)
{
    if (name[0] == '/' || !directory || !directory[0])
        return allocate_format("%s", name);
    return allocate_format("%s%s%s", directory, directory[strlen(directory) - 1] == '/' ? "" : "/", name);
}

const char *line_table_path(struct line_table *table, uint64_t file)
{
    if (file >= table->files.count || !table->files.items[file].name[0])
        return nullptr;
    struct line_path *path = &table->files.items[file];
    if (!path->joined) {
        /* Directory 0 is the compilation directory itself, which must not be doubled when it is relative. */
        bool is_listed = path->directory < table->directories.count;
        const char *directory = is_listed ? table->directories.items[path->directory].name : "";
        AUTO_FREE char *inner = join_path(directory, path->name);
        path->joined = join_path(path->directory || !directory[0] ? table->compilation_directory : nullptr, inner);
    }
    return path->joined;
}
