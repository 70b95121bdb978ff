#include "tools/pfdump/outline.h"

#include "support/digits.h"
#include "support/table.h"
#include "support/text.h"

#include <stdio.h>

enum shape {
    SHAPE_TOP,
    SHAPE_BRACES,
    SHAPE_ROW,       /* an object on a line of its own */
    SHAPE_UNDECIDED, /* a list whose first item has not come */
    SHAPE_BRACKETS,
    SHAPE_TABLE, /* a list of rows */
};

static void start_line(struct outline *outline)
{
    put_char(outline->out, '\n');
    put_repeated(outline->out, ' ', 2 * outline->indent);
    outline->needs_line = outline->needs_space = false;
}

static void put_addresses(struct buffer *out, struct pf_words words)
{
    char *next = buffer_reserve(out, (words.count + 1) * (size_t)NUMBER_ROOM);
    *next++ = '[';
    for (size_t i = 0; i < words.count; i++) {
        next = format_hex(mempcpy(next, "0x", 2), pf_word(words, i));
        *next++ = ' ';
    }
    next -= words.count > 0;
    *next++ = ']';
    buffer_commit(out, next);
}

static void put_quoted(struct buffer *out, struct pf_bytes text)
{
    put_char(out, '"');
    put_escaped(out, text, "\"");
    put_char(out, '"');
}

static inline char *format_integer(char *out, const struct pf_field *field)
{
    if (field->kind == PF_FIELD_HEX)
        return format_hex(mempcpy(out, "0x", 2), field->number);
    return field->kind == PF_FIELD_SIGNED ? format_signed(out, (int64_t)field->number)
                                          : format_unsigned(out, field->number);
}

[[gnu::noinline]] static void put_value(const struct outline *outline, const struct pf_field *field, bool is_alone)
{
    struct buffer *out = outline->out;
    switch (field->kind) {
    case PF_FIELD_UNSIGNED:
    case PF_FIELD_SIGNED:
    case PF_FIELD_HEX:
        return buffer_commit(out, format_integer(buffer_reserve(out, NUMBER_ROOM), field));
    case PF_FIELD_BOOL:
        return put_string(out, field->number ? "yes" : "no");
    case PF_FIELD_REAL:
        return put_format(out, "%g", field->real);
    case PF_FIELD_TEXT:
        return is_alone ? put_escaped(out, field->bytes, "") : put_quoted(out, field->bytes);
    case PF_FIELD_ADDRESSES:
        return put_addresses(out, field->words);
    default:
        if (field->kind == PF_FIELD_BYTES || outline->with_bulk)
            return put_hex_bytes(out, field->bytes.data, field->bytes.size);
        put_char(out, '(');
        put_unsigned(out, field->bytes.size);
        put_string(out, " bytes)");
    }
}

static void open_level(struct outline *outline, enum shape shape)
{
    outline->shapes[++outline->depth] = shape;
}

static void close_level(struct outline *outline)
{
    enum shape shape = outline->shapes[outline->depth--];
    outline->needs_space = true;
    if (shape == SHAPE_TABLE) {
        outline->indent--;
        outline->needs_line = true;
    } else if (shape == SHAPE_UNDECIDED) {
        put_string(outline->out, outline->is_spacious && !outline->depth ? ": []" : "=[]");
    } else if (shape != SHAPE_ROW) {
        put_char(outline->out, shape == SHAPE_BRACES ? '}' : ']');
    }
}

static void decide_list(struct outline *outline, bool holds_objects)
{
    outline->shapes[outline->depth] = holds_objects ? SHAPE_TABLE : SHAPE_BRACKETS;
    outline->indent += holds_objects;
    outline->needs_space = false;
    put_string(outline->out, holds_objects ? ":" : outline->is_spacious && outline->depth == 1 ? ": [" : "=[");
}

static void lay_out_field(struct outline *outline, const struct pf_field *field)
{
    struct buffer *out = outline->out;
    if (field->kind == PF_FIELD_END)
        return close_level(outline);
    if (unlikely(outline->shapes[outline->depth] == SHAPE_UNDECIDED))
        decide_list(outline, field->kind == PF_FIELD_OBJECT);

    bool is_row = outline->shapes[outline->depth] == SHAPE_TABLE;
    bool is_alone = outline->is_spacious && !outline->depth;
    if (is_row || is_alone || outline->needs_line)
        start_line(outline);
    if (outline->needs_space)
        put_char(out, ' ');
    outline->needs_space = field->kind != PF_FIELD_OBJECT;

    if (field->name)
        (field->name_is_recorded ? put_text : put_string)(out, field->name);
    if (field->kind == PF_FIELD_LIST)
        return open_level(outline, SHAPE_UNDECIDED);
    if (is_alone)
        put_string(out, ": ");
    else if (field->name)
        put_char(out, '=');

    if (field->kind != PF_FIELD_OBJECT)
        return put_value(outline, field, is_alone);
    open_level(outline, is_row || is_alone ? SHAPE_ROW : SHAPE_BRACES);
    if (!is_row && !is_alone)
        put_char(out, '{');
}

static void note_position(struct outline *outline)
{
    outline->is_in_line = outline->needs_space && !outline->needs_line && !outline->is_spacious &&
                          outline->shapes[outline->depth] <= SHAPE_ROW;
}

[[gnu::noinline]] static void put_field(struct outline *outline, const struct pf_field *field)
{
    lay_out_field(outline, field);
    note_position(outline);
}

[[gnu::noinline]] static void make_label(struct label *label, const char *name)
{
    size_t size = snprintf(label->text, sizeof label->text, " %s=", name);
    label->name = name;
    label->size = size < sizeof label->text ? size : 0;
}

static void visit(struct pf_visitor *visitor, const struct pf_field *field)
{
    struct outline *outline = (struct outline *)visitor;
    /* Nearly all of a dump is values that follow each other on a record's line. */
    if (!outline->is_in_line || field->kind >= PF_FIELD_OBJECT || field->name_is_recorded)
        return put_field(outline, field);
    struct label *label = &outline->labels[hash_number((uintptr_t)field->name) % COUNT_OF(outline->labels)];
    if (unlikely(label->name != field->name))
        make_label(label, field->name);
    if (unlikely(!label->size))
        return put_field(outline, field);
    char *next = buffer_reserve(outline->out, 2 * NUMBER_ROOM);
    memcpy(next, label->text, sizeof label->text);
    next += label->size;
    if (likely(field->kind <= PF_FIELD_HEX))
        return buffer_commit(outline->out, format_integer(next, field));
    buffer_commit(outline->out, next);
    put_value(outline, field, false);
}

struct outline outline_new(struct buffer *out, bool with_bulk)
{
    return (struct outline){.visitor = {visit}, .out = out, .with_bulk = with_bulk};
}

struct pf_visitor *outline_start(struct outline *outline, bool is_spacious)
{
    outline->is_spacious = is_spacious;
    outline->indent = 1;
    outline->needs_line = false;
    outline->needs_space = true;
    note_position(outline);
    return &outline->visitor;
}
