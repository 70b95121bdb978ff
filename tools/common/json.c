#include "tools/common/json.h"

#include "support/digits.h"
#include "support/text.h"

#include <math.h>

static char *format_address(char *out, uint64_t address)
{
    out = format_hex(mempcpy(out, "\"0x", 3), address);
    *out = '"';
    return out + 1;
}

static void put_addresses(struct buffer *out, struct pf_words words)
{
    char *next = buffer_reserve(out, (words.count + 1) * (size_t)NUMBER_ROOM);
    *next++ = '[';
    for (size_t i = 0; i < words.count; i++) {
        next = format_address(next, pf_word(words, i));
        *next++ = ',';
    }
    next -= words.count > 0;
    *next++ = ']';
    buffer_commit(out, next);
}

static void put_quoted_hex(struct buffer *out, struct pf_bytes bytes)
{
    put_char(out, '"');
    put_hex_bytes(out, bytes.data, bytes.size);
    put_char(out, '"');
}

/* All but integers. */
[[gnu::noinline]] static void put_value(struct json_renderer *json, const struct pf_field *field)
{
    struct buffer *out = json->out;
    switch (field->kind) {
    case PF_FIELD_BOOL:
        return put_string(out, field->number ? "true" : "false");
    case PF_FIELD_REAL:
        return isfinite(field->real) ? put_format(out, "%.17g", field->real) : put_string(out, "null");
    case PF_FIELD_TEXT:
        return put_json_bytes(out, field->bytes);
    case PF_FIELD_BYTES:
        return put_quoted_hex(out, field->bytes);
    case PF_FIELD_BULK:
        if (json->with_bulk)
            return put_quoted_hex(out, field->bytes);
        put_string(out, "{\"bytes\":");
        put_unsigned(out, field->bytes.size);
        return put_char(out, '}');
    case PF_FIELD_ADDRESSES:
        return put_addresses(out, field->words);
    case PF_FIELD_OBJECT:
    case PF_FIELD_LIST:
        json->lists = json->lists << 1 | (field->kind == PF_FIELD_LIST);
        json->needs_comma = false;
        return put_char(out, json->lists & 1 ? '[' : '{');
    default:
        put_char(out, json->lists & 1 ? ']' : '}');
        json->lists >>= 1;
    }
}

static void visit(struct pf_visitor *visitor, const struct pf_field *field)
{
    struct json_renderer *json = (struct json_renderer *)visitor;
    char *next = buffer_reserve(json->out, NAME_ROOM + 2 * NUMBER_ROOM);
    *next = ',';
    next += json->needs_comma && field->kind != PF_FIELD_END;
    json->needs_comma = true;
    if (unlikely(field->name_is_recorded)) {
        buffer_commit(json->out, next);
        put_json_string(json->out, field->name);
        next = stpcpy(buffer_reserve(json->out, 2 * NUMBER_ROOM), ":");
    } else if (field->name) {
        next = stpcpy(format_name(stpcpy(next, "\""), field->name), "\":");
    }

    if (field->kind == PF_FIELD_UNSIGNED)
        return buffer_commit(json->out, format_unsigned(next, field->number));
    if (field->kind == PF_FIELD_SIGNED)
        return buffer_commit(json->out, format_signed(next, (int64_t)field->number));
    if (field->kind == PF_FIELD_HEX)
        return buffer_commit(json->out, format_address(next, field->number));
    buffer_commit(json->out, next);
    put_value(json, field);
}

struct json_renderer json_renderer(struct buffer *out)
{
    return (struct json_renderer){.visitor = {visit}, .out = out};
}
