#include "libparse/tracepoint.h"

#include "libparse/attr/attr.h"
#include "support/array.h"
#include "support/match.h"
#include "support/table.h"

#include <ctype.h>

static char *trim(char *text)
{
    text += strspn(text, " \t");
    for (size_t length = strlen(text); length && strchr(" \t\r", text[length - 1]);)
        text[--length] = '\0';
    return text;
}

/* The number after a key such as "size:". */
static bool find_number(const char *line, const char *key, uint64_t *number)
{
    const char *place = strstr(line, key);
    if (!place)
        return false;
    char *end;
    *number = strtoull(place + strlen(key), &end, 10);
    return end != place + strlen(key);
}

/* `element` is the declared type without its brackets. Arrays of `unsigned char` and `u8` hold addresses and the like.
 */
static enum pf_field_kind kind_of(const char *element, bool is_array, uint64_t size, bool is_signed)
{
    if (is_array)
        return strcmp(element, "char") == 0 || strcmp(element, "const char") == 0 ? PF_FIELD_TEXT : PF_FIELD_BYTES;
    if (size != 1 && size != 2 && size != 4 && size != 8)
        return PF_FIELD_BYTES;
    return strchr(element, '*') ? PF_FIELD_HEX : is_signed ? PF_FIELD_SIGNED : PF_FIELD_UNSIGNED;
}

/* A fixed array's bounds give the size of an element. For a dynamic one there is only the name of its type. */
static uint8_t element_size_of(const char *element, const char *bounds, uint32_t size)
{
    uint64_t count, bits;
    if (find_number(bounds, "[", &count) && count && bounds[1 + strspn(bounds + 1, "0123456789")] == ']' &&
        size % count == 0)
        bits = 8 * (size / count);
    else if (!find_number(element, element[strspn(element, "_")] == 's' ? "s" : "u", &bits))
        return 0;
    bool is_integer = !starts_with(element, "struct ") && (bits == 16 || bits == 32 || bits == 64);
    return is_integer ? bits / 8 : 0;
}

/* Such as `char comm[16]` or `__data_loc char[] path`. It is cut up in place. */
static bool parse_declaration(char *text, struct pf_tracepoint_field *field, struct arena *arena)
{
    char *bounds = text + strlen(text);
    if (bounds > text && bounds[-1] == ']' && strchr(text, '['))
        bounds = strchr(text, '[');
    char *name = bounds;
    while (name > text && (isalnum((unsigned char)name[-1]) || name[-1] == '_'))
        name--;
    if (name == bounds)
        return false;
    field->name = arena_copy(arena, name, (size_t)(bounds - name));
    *name = '\0';
    char *element = trim(text);
    field->type = arena_format(arena, "%s%s", element, bounds);

    field->is_relative = starts_with(element, "__rel_loc ");
    field->is_dynamic = field->is_relative || starts_with(element, "__data_loc ");
    if (field->is_dynamic)
        element = strchr(element, ' ');
    element[strcspn(element, "[")] = '\0';
    element = trim(element);
    bool is_array = *bounds || field->is_dynamic || !field->size;
    field->kind = kind_of(element, is_array, field->size, field->is_signed);
    if (is_array && field->kind == PF_FIELD_BYTES)
        field->element_size = element_size_of(element, bounds, field->size);
    field->is_common = starts_with(field->name, "common_");
    return !field->is_dynamic || field->size == 4;
}

static bool parse_field(char *line, struct pf_tracepoint_field *field, struct arena *arena)
{
    char *declaration = strchr(line, ':'), *numbers = strchr(line, ';');
    uint64_t offset, size, is_signed = 0;
    if (!declaration || !numbers || numbers < declaration || !find_number(numbers, "offset:", &offset) ||
        !find_number(numbers, "size:", &size) || offset > UINT32_MAX || size > UINT32_MAX)
        return false;
    find_number(numbers, "signed:", &is_signed);
    *numbers = '\0';
    *field = (struct pf_tracepoint_field){.offset = (uint32_t)offset, .size = (uint32_t)size, .is_signed = is_signed};
    return parse_declaration(trim(declaration + 1), field, arena);
}

/* Names become keys and columns, so a repeated one is numbered. Some system calls have two fields called `nr`. */
static void make_name_unique(struct pf_tracepoint_field *field, struct interner *taken, struct arena *arena)
{
    const char *declared = field->name;
    struct interned *first = intern_string(taken, declared);
    for (struct interned *name = first; name->value.number++;) {
        field->name = arena_format(arena, "%s_%llu", declared, (unsigned long long)first->value.number);
        name = intern_string(taken, field->name);
        first->value.number += name->value.number != 0;
    }
}

/* The kernel declares many addresses as unsigned long, and only casts them to pointers for printing. */
static void mark_addresses(const char *print_format, const struct interner *names, struct pf_tracepoint_field *fields)
{
    static const char cast[] = "(void *)REC->";
    for (const char *name = print_format; (name = strstr(name, cast));) {
        name += strlen(cast);
        size_t length = 0;
        while (isalnum((unsigned char)name[length]) || name[length] == '_')
            length++;
        const struct interned *known = interner_find(names, name, length);
        if (known && fields[known->id].kind == PF_FIELD_UNSIGNED)
            fields[known->id].kind = PF_FIELD_HEX;
    }
}

bool tracepoint_parse(struct pf_tracepoint *tracepoint, struct arena *arena)
{
    AUTO_ARRAY ARRAY(struct pf_tracepoint_field) fields = {};
    struct interner taken = {}; /* each field adds one name, so its id is the field's index */
    bool has_id = false;
    char *rest = arena_string(arena, (const char *)tracepoint->format.data);
    char *line;
    while ((line = strsep(&rest, "\n")) && !starts_with(line, "print fmt:")) {
        struct pf_tracepoint_field field;
        line = trim(line);
        if (starts_with(line, "name:")) {
            tracepoint->name = trim(line + strlen("name:"));
        } else if (starts_with(line, "ID:")) {
            has_id = find_number(line, "ID:", &tracepoint->id);
        } else if (starts_with(line, "field") && parse_field(line, &field, arena)) {
            make_name_unique(&field, &taken, arena);
            array_push(&fields, field);
        }
    }
    if (line && fields.count)
        mark_addresses(line, &taken, fields.items);
    interner_free(&taken);
    if (fields.count)
        tracepoint->fields = arena_copy(arena, fields.items, fields.count * sizeof *fields.items);
    tracepoint->field_count = fields.count;
    return has_id && tracepoint->name;
}

const struct pf_tracepoint_field *pf_tracepoint_field(const struct pf_tracepoint *tracepoint, const char *name)
{
    for (size_t i = 0; i < tracepoint->field_count; i++)
        if (strcmp(tracepoint->fields[i].name, name) == 0)
            return &tracepoint->fields[i];
    return nullptr;
}

static struct cursor cursor_for(const struct pf_tracepoint *tracepoint, struct pf_bytes bytes)
{
    return cursor_over(bytes, tracepoint->is_big_endian != is_big_endian(false));
}

static uint64_t read_number(struct cursor *in, bool is_signed)
{
    switch (cursor_left(in)) {
    case 1:
        return is_signed ? (uint64_t)(int8_t)cursor_u8(in) : cursor_u8(in);
    case 2:
        return is_signed ? (uint64_t)(int16_t)cursor_u16(in) : cursor_u16(in);
    case 4:
        return is_signed ? (uint64_t)cursor_i32(in) : cursor_u32(in);
    default:
        return cursor_u64(in);
    }
}

bool pf_tracepoint_read(const struct pf_tracepoint *tracepoint, const struct pf_tracepoint_field *field,
                        struct pf_bytes payload, struct pf_field *value)
{
    struct cursor whole = cursor_for(tracepoint, payload);
    /* A field of size 0 is an array that runs to the end. */
    struct cursor in = cursor_at(whole, field->offset, field->size ?: (uint64_t)payload.size - field->offset);
    if (field->is_dynamic && cursor_ok(&in)) {
        uint32_t location = cursor_u32(&in);
        uint64_t base = field->is_relative ? (uint64_t)field->offset + field->size : 0;
        in = cursor_at(whole, base + (location & 0xffff), location >> 16);
    }

    *value = (struct pf_field){.name = field->name, .kind = field->kind, .name_is_recorded = true};
    if (field->kind == PF_FIELD_TEXT)
        value->bytes = cursor_text(&in, cursor_left(&in));
    else if (field->kind == PF_FIELD_BYTES)
        value->bytes = cursor_rest(&in);
    else
        value->number = read_number(&in, field->kind == PF_FIELD_SIGNED);
    return cursor_ok(&in);
}

static void describe_array(const struct pf_tracepoint_field *field, struct cursor in, struct pf_visitor *out)
{
    enum pf_field_kind kind = kind_of(field->type, false, field->element_size, field->is_signed);
    SHOW(out, .name = field->name, .name_is_recorded = true, .kind = PF_FIELD_LIST);
    while (cursor_left(&in) >= field->element_size) {
        struct cursor element = cursor_part(&in, field->element_size);
        show_number(out, nullptr, kind, read_number(&element, kind == PF_FIELD_SIGNED));
    }
    show_end(out);
}

bool tracepoint_describe_payload(const struct pf_tracepoint *tracepoint, struct pf_bytes payload,
                                 struct pf_visitor *out)
{
    bool is_whole = true;
    for (size_t i = 0; i < tracepoint->field_count; i++) {
        const struct pf_tracepoint_field *field = &tracepoint->fields[i];
        struct pf_field value;
        if (!pf_tracepoint_read(tracepoint, field, payload, &value))
            is_whole = false;
        else if (field->element_size)
            describe_array(field, cursor_for(tracepoint, value.bytes), out);
        else
            out->visit(out, &value);
    }
    return is_whole;
}

void tracepoint_describe(const struct pf_tracepoint *tracepoint, struct pf_visitor *out)
{
    show_string(out, "system", tracepoint->system);
    show_string(out, "name", tracepoint->name);
    show_unsigned(out, "id", tracepoint->id);
    show_list(out, "fields");
    for (size_t i = 0; i < tracepoint->field_count; i++) {
        const struct pf_tracepoint_field *field = &tracepoint->fields[i];
        show_object(out, nullptr);
        show_string(out, "name", field->name);
        show_string(out, "type", field->type);
        show_unsigned(out, "offset", field->offset);
        show_unsigned(out, "size", field->size);
        show_bool(out, "signed", field->is_signed);
        show_end(out);
    }
    show_end(out);

    static const char key[] = "\nprint fmt: ";
    const char *print = strstr((const char *)tracepoint->format.data, key);
    if (print) {
        struct pf_bytes text = pf_bytes_of(print + strlen(key));
        text.size -= text.size && text.data[text.size - 1] == '\n';
        show_text(out, "print_format", text);
    }
}
