#include "grid.h"

#include "support/text.h"
#include "templates.h"

enum {
    GAP = 2,
    NARROWEST_TEXT = 8,
};

static struct pf_bytes text_of(const struct grid *grid, const struct grid_entry *entry)
{
    return entry->size ? (struct pf_bytes){(const uint8_t *)grid->text.data + entry->start, entry->size}
                       : pf_bytes_of("");
}

static struct grid_entry *add_entry(struct grid *grid, struct grid_entry entry)
{
    entry.size = grid->text.size - entry.start;
    return array_push(&grid->entries, entry);
}

void grid_add_row(struct grid *grid)
{
    add_entry(grid, (struct grid_entry){.kind = GRID_ROW, .start = grid->text.size});
    grid->next_column = 0;
}

void grid_add_cell(struct grid *grid, const char *title, struct cell cell)
{
    struct grid_entry entry = {.kind = GRID_CELL, .style = cell.style, .start = grid->text.size};
    put_string(&grid->text, cell.prefix ?: "");
    entry.prefix_size = (uint32_t)(grid->text.size - entry.start);
    put_cell_text(&grid->text, cell);
    size_t width = display_width(text_of(grid, add_entry(grid, entry)));

    struct grid_column *column = array_at(&grid->columns, grid->next_column++);
    column->title = title;
    column->kind = column->kind ?: cell.kind;
    if (width > column->width)
        column->width = width;
}

void grid_add_text(struct grid *grid, enum grid_entry_kind kind, enum style style, size_t indent, const char *text)
{
    size_t start = grid->text.size;
    put_text(&grid->text, text);
    add_entry(grid, (struct grid_entry){.kind = kind, .style = style, .indent = (uint32_t)indent, .start = start});
}

static bool is_elastic(const struct grid_column *column)
{
    return column->kind == CELL_NAME || column->kind == CELL_PROSE;
}

/* A last column of names says what a row is about, so it keeps three times the room of the others. */
static struct grid_column *column_to_narrow(struct grid *grid)
{
    struct grid_column *chosen = nullptr;
    size_t widest = 0;
    array_each (column, &grid->columns) {
        bool is_subject = column == &grid->columns.items[grid->columns.count - 1] && column->kind == CELL_NAME;
        size_t width = is_subject ? column->width : column->width * 3;
        if (is_elastic(column) && column->width > NARROWEST_TEXT && width > widest) {
            chosen = column;
            widest = width;
        }
    }
    return chosen;
}

static void fit_columns(struct grid *grid, size_t limit)
{
    size_t total = 0;
    array_each (column, &grid->columns) {
        if (!column->width)
            continue;
        size_t title = display_width(pf_bytes_of(column->title));
        if (column->width < title)
            column->width = title;
        if (column->width > limit)
            column->width = limit;
        total += (total ? GAP : 0) + column->width;
    }
    for (struct grid_column *column; total > limit && (column = column_to_narrow(grid)); total--)
        column->width--;
}

/* A line being written. Spaces wait until text follows them, so that no line ends in any. */
struct pen {
    struct buffer *out;
    const struct terminal *terminal;
    size_t written;      /* columns so far */
    size_t column_start; /* of the next cell */
};

static void put_piece(struct pen *pen, size_t position, struct pf_bytes text, size_t width, size_t tail,
                      enum style style)
{
    if (!text.size || position >= pen->terminal->width)
        return;
    if (width > pen->terminal->width - position)
        width = pen->terminal->width - position;
    put_repeated(pen->out, ' ', position - pen->written);
    start_style(pen->out, pen->terminal, style);
    pen->written = position + put_shortened(pen->out, pen->terminal, text, width, tail);
    end_style(pen->out, pen->terminal, style);
}

/* A name gives up its template arguments, innermost first, and then its parameters, before anything else. */
static void put_name(struct pen *pen, size_t position, struct pf_bytes name, size_t width, enum style style)
{
    const char *mark = pen->terminal->has_unicode ? "…" : "..";
    AUTO_BUFFER struct buffer shorter = {};
    struct pf_bytes shown = name;
    for (unsigned kept = 2; kept-- && display_width(shown) > width;) {
        shorter.size = 0;
        put_without_templates(&shorter, name, kept, mark);
        shown = pf_bytes_of(buffer_string(&shorter));
    }
    size_t whole = display_width(shown), tail = width * 2 / 3;
    const uint8_t *parameters = whole > width ? memrchr(shown.data, '(', shown.size) : nullptr;
    if (parameters && memchr(parameters, ',', shown.size - (size_t)(parameters - shown.data)) &&
        (size_t)(parameters - shown.data) < width)
        tail = 0;
    put_piece(pen, position, shown, width, tail, style);
}

static void put_cell(struct pen *pen, const struct grid_column *column, struct pf_bytes text, size_t prefix_size,
                     enum style style)
{
    if (!column->width)
        return;
    size_t position = pen->column_start, end = position + column->width;
    pen->column_start = end + GAP;
    if (column->kind >= CELL_ADDRESS)
        position = end - display_width(text);

    struct pf_bytes prefix = {text.data, prefix_size};
    struct pf_bytes value = {text.data + prefix_size, text.size - prefix_size};
    if (prefix_size) {
        size_t room = display_width(text) <= column->width ? column->width : column->width * 2 / 3;
        put_piece(pen, position, prefix, room, room, FAINT);
        position = pen->written > position ? pen->written : position;
    }
    if (column->kind == CELL_NAME)
        put_name(pen, position, value, end - position, style);
    else
        put_piece(pen, position, value, end - position, 0, style);
}

static void put_titles(const struct grid *grid, struct pen pen)
{
    array_each (column, &grid->columns)
        put_cell(&pen, column, pf_bytes_of(column->title), 0, FAINT);
    if (pen.written)
        put_char(pen.out, '\n');
}

/* Gives the last entry of the row. */
static const struct grid_entry *put_row(const struct grid *grid, const struct grid_entry *entry, struct pen pen)
{
    const struct grid_entry *last = &grid->entries.items[grid->entries.count - 1];
    for (size_t i = 0; entry != last && entry[1].kind == GRID_CELL; i++) {
        entry++;
        put_cell(&pen, &grid->columns.items[i], text_of(grid, entry), entry->prefix_size, entry->style);
    }
    put_char(pen.out, '\n');
    return entry;
}

void grid_flush(struct grid *grid, struct buffer *out, const struct terminal *terminal)
{
    fit_columns(grid, terminal->width);
    const struct pen fresh = {.out = out, .terminal = terminal};
    put_titles(grid, fresh);
    for (size_t i = 0; i < grid->entries.count; i++) {
        const struct grid_entry *entry = &grid->entries.items[i];
        size_t indent = entry->indent < terminal->width / 2 ? entry->indent : terminal->width / 2;
        if (entry->kind == GRID_ROW) {
            i += (size_t)(put_row(grid, entry, fresh) - entry);
        } else if (entry->kind == GRID_PARAGRAPH) {
            put_wrapped(out, terminal, text_of(grid, entry), indent, entry->style);
        } else {
            struct pen pen = fresh;
            put_piece(&pen, indent, text_of(grid, entry), SIZE_MAX, 0, entry->style);
            put_char(out, '\n');
        }
    }
    array_free(&grid->columns);
    array_free(&grid->entries);
    buffer_free(&grid->text);
    *grid = (struct grid){};
}
