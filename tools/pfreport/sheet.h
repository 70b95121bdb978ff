/*
 * A sheet turns a view's rows into aligned text or into JSON. A view writes each row once, cell by cell:
 *
 *     sheet_list(sheet, "rows");
 *     sheet_heading(sheet, "%s", event->name);
 *     sheet_row(sheet);
 *     sheet_cell(sheet, "self_samples", "Samples", as_count(samples));
 *
 * JSON is an object of lists, then "notes". Text is a series of tables, each ended by the next heading or list;
 * all rows of a table have the same cells, and a column of nulls is left out. All text given here gets escaped.
 */
#pragma once

#include "cell.h"

struct sheet;

/* Nothing is written until something is added. */
struct sheet *sheet_new(struct buffer *out, const struct terminal *terminal, bool is_json);
/* Completes the output and frees the sheet. */
void sheet_finish(struct sheet *sheet);

void sheet_list(struct sheet *sheet, const char *key);
void sheet_row(struct sheet *sheet);
/* Without a `key` it is only for text, and without a `title` only for JSON. A title must outlive its table. */
void sheet_cell(struct sheet *sheet, const char *key, const char *title, struct cell cell);
/* A remark for the end of the report. A repeated one appears once. */
[[gnu::format(printf, 2, 3)]] void sheet_note(struct sheet *sheet, const char *format, ...);

/* These are only for text. A line goes between rows and is cut to fit; a paragraph is wrapped. */
[[gnu::format(printf, 2, 3)]] void sheet_heading(struct sheet *sheet, const char *format, ...);
void sheet_line(struct sheet *sheet, enum style style, size_t indent, const char *text);
void sheet_paragraph(struct sheet *sheet, enum style style, size_t indent, const char *text);

/* Text that lasts as long as the sheet: formatted, or a cell as people would see it. */
[[gnu::format(printf, 2, 3)]] const char *sheet_format(struct sheet *sheet, const char *format, ...);
const char *sheet_spell(struct sheet *sheet, struct cell cell);
