#include "sheet.h"

#include "grid.h"
#include "support/table.h"
#include "support/text.h"

struct sheet {
    struct buffer *out;
    const struct terminal *terminal;
    bool is_json;
    struct arena texts;
    ARRAY(const char *) notes;

    struct grid grid;
    bool has_text;

    size_t lists, rows, cells; /* so far in the JSON object, list and row that are open */
};

#define FORMAT_ARGUMENTS(sheet, format)                                      \
    ({                                                                       \
        va_list arguments;                                                   \
        va_start(arguments, format);                                         \
        char *formatted = arena_vformat(&(sheet)->texts, format, arguments); \
        va_end(arguments);                                                   \
        formatted;                                                           \
    })

struct sheet *sheet_new(struct buffer *out, const struct terminal *terminal, bool is_json)
{
    struct sheet *sheet = allocate(1, sizeof *sheet);
    *sheet = (struct sheet){.out = out, .terminal = terminal, .is_json = is_json};
    return sheet;
}

static void end_table(struct sheet *sheet)
{
    sheet->has_text |= sheet->grid.entries.count != 0;
    grid_flush(&sheet->grid, sheet->out, sheet->terminal);
}

/* Starts a block of text, set off from the one before. */
static void start_block(struct sheet *sheet)
{
    end_table(sheet);
    if (sheet->has_text)
        put_char(sheet->out, '\n');
}

static void put_key(struct buffer *out, const char *key)
{
    put_json_string(out, key);
    put_string(out, ": ");
}

static void put_json_member(struct sheet *sheet, const char *key)
{
    put_string(sheet->out, !sheet->lists++ ? "{" : sheet->rows ? "}\n],\n" : "],\n");
    put_key(sheet->out, key);
    sheet->rows = 0;
}

void sheet_list(struct sheet *sheet, const char *key)
{
    if (!sheet->is_json) {
        end_table(sheet);
        return;
    }
    put_json_member(sheet, key);
    put_char(sheet->out, '[');
}

void sheet_row(struct sheet *sheet)
{
    if (sheet->is_json)
        put_string(sheet->out, sheet->rows++ ? "},\n{" : "\n{");
    else
        grid_add_row(&sheet->grid);
    sheet->cells = 0;
}

void sheet_cell(struct sheet *sheet, const char *key, const char *title, struct cell cell)
{
    if (sheet->is_json && key) {
        put_string(sheet->out, sheet->cells++ ? ", " : "");
        put_key(sheet->out, key);
        put_cell_json(sheet->out, cell);
    } else if (!sheet->is_json && title) {
        grid_add_cell(&sheet->grid, title, cell);
    }
}

void sheet_note(struct sheet *sheet, const char *format, ...)
{
    const char *text = FORMAT_ARGUMENTS(sheet, format);
    array_each (note, &sheet->notes)
        if (strcmp(*note, text) == 0)
            return;
    array_push(&sheet->notes, text);
}

void sheet_heading(struct sheet *sheet, const char *format, ...)
{
    if (sheet->is_json)
        return;
    start_block(sheet);
    sheet_paragraph(sheet, BOLD, 0, FORMAT_ARGUMENTS(sheet, format));
    end_table(sheet);
}

void sheet_line(struct sheet *sheet, enum style style, size_t indent, const char *text)
{
    if (!sheet->is_json)
        grid_add_text(&sheet->grid, GRID_LINE, style, indent, text);
}

void sheet_paragraph(struct sheet *sheet, enum style style, size_t indent, const char *text)
{
    if (!sheet->is_json)
        grid_add_text(&sheet->grid, GRID_PARAGRAPH, style, indent, text);
}

const char *sheet_format(struct sheet *sheet, const char *format, ...)
{
    return FORMAT_ARGUMENTS(sheet, format);
}

const char *sheet_spell(struct sheet *sheet, struct cell cell)
{
    AUTO_BUFFER struct buffer text = {};
    put_cell_text(&text, cell);
    return arena_string(&sheet->texts, buffer_string(&text));
}

void sheet_finish(struct sheet *sheet)
{
    if (sheet->lists) {
        put_json_member(sheet, "notes");
        put_cell_json(sheet->out, as_list(sheet->notes.items, sheet->notes.count));
        put_string(sheet->out, "}\n");
    } else if (sheet->notes.count) {
        start_block(sheet);
        array_each (note, &sheet->notes)
            sheet_paragraph(sheet, FAINT, 0, *note);
    }
    end_table(sheet);
    array_free(&sheet->notes);
    arena_free(&sheet->texts);
    free(sheet);
}
