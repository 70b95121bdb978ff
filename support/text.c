#include "support/text.h"

static const uint64_t ONES = 0x0101010101010101;

/* A character, or one stray byte if `length` is 0. */
struct character {
    uint32_t code;
    size_t length;
};

static struct character decode_utf8(const uint8_t *next, const uint8_t *end)
{
    static const uint32_t smallest[] = {[2] = 0x80, [3] = 0x800, [4] = 0x10000};
    const struct character stray = {*next, 0};
    if (*next < 0x80)
        return (struct character){*next, 1};
    size_t length = *next >= 0xf0 ? 4 : *next >= 0xe0 ? 3 : 2;
    if (*next < 0xc0 || *next > 0xf7 || length > (size_t)(end - next))
        return stray;
    uint32_t code = *next & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((next[i] & 0xc0) != 0x80)
            return stray;
        code = code << 6 | (next[i] & 0x3f);
    }
    bool is_surrogate = code >= 0xd800 && code <= 0xdfff;
    return code < smallest[length] || code > 0x10ffff || is_surrogate ? stray : (struct character){code, length};
}

/* Also line separators and the marks that reverse the direction of text, which could disguise a name. */
static bool is_control(uint32_t code)
{
    if (likely(code < 0x7f))
        return code < 0x20;
    return code < 0xa0 || (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

static void put_byte_escapes(struct buffer *out, const uint8_t *bytes, size_t count, const char *prefix)
{
    for (size_t i = 0; i < count; i++) {
        put_string(out, prefix);
        put_hex_bytes(out, &bytes[i], 1);
    }
}

enum style {
    LINE,
    UTF8,
    JSON
};

static inline bool needs_escape(uint32_t code, enum style style, const char *reserved)
{
    if (style == UTF8)
        return code == 0;
    if (style == JSON)
        return is_control(code) || code == '"' || code == '\\' || code == '<';
    for (; *reserved; reserved++)
        if (code == (uint8_t)*reserved)
            return true;
    return is_control(code);
}

static void put_escape(struct buffer *out, const uint8_t *bytes, struct character character, enum style style)
{
    if (style != JSON || !character.length) {
        put_byte_escapes(out, bytes, character.length ? character.length : 1, style == JSON ? "\\\\x" : "\\x");
    } else {
        put_string(out, "\\u");
        put_hex_bytes(out, (uint8_t[]){(uint8_t)(character.code >> 8), (uint8_t)character.code}, 2);
    }
}

/* Sets the top bit of each byte that equals `byte`, and perhaps of later ones. */
static inline uint64_t lanes_equal(uint64_t lanes, uint8_t byte)
{
    return ((lanes ^ ONES * byte) - ONES) & ~lanes;
}

/* Whether eight bytes are printable ASCII that needs no escape. */
static inline bool are_plain(const uint8_t *bytes, enum style style, const char *reserved)
{
    uint64_t lanes;
    memcpy(&lanes, bytes, sizeof lanes);
    uint64_t odd = lanes | (lanes + ONES) | (lanes - ONES * ' ');
    for (const char *next = style == JSON ? "\"\\<" : reserved; *next; next++)
        odd |= lanes_equal(lanes, (uint8_t)*next);
    return !(odd & ONES * 0x80);
}

/* Passes over most of what needs no escape. */
static inline const uint8_t *skip_plain(const uint8_t *next, const uint8_t *end, enum style style, const char *reserved)
{
    if (end - next < 8)
        return next;
    for (; end - next > 8; next += 8)
        if (!are_plain(next, style, reserved))
            return next;
    return are_plain(end - 8, style, reserved) ? end : next;
}

[[gnu::always_inline]] static inline void put_styled(struct buffer *out, struct pf_bytes text, enum style style,
                                                     const char *reserved)
{
    if (!text.size)
        return;
    const uint8_t *plain = text.data, *end = text.data + text.size;
    for (const uint8_t *next = skip_plain(plain, end, style, reserved); next < end;) {
        struct character character = likely(*next < 0x80) ? (struct character){*next, 1} : decode_utf8(next, end);
        if (likely(character.length && !needs_escape(character.code, style, reserved))) {
            next += character.length;
            continue;
        }
        put_bytes(out, plain, (size_t)(next - plain));
        put_escape(out, next, character, style);
        next += character.length ? character.length : 1;
        plain = next;
    }
    put_bytes(out, plain, (size_t)(end - plain));
}

void put_escaped(struct buffer *out, struct pf_bytes text, const char *reserved)
{
    put_styled(out, text, LINE, reserved);
}

void put_utf8(struct buffer *out, struct pf_bytes text)
{
    put_styled(out, text, UTF8, "");
}

void put_json_bytes(struct buffer *out, struct pf_bytes text)
{
    put_char(out, '"');
    put_styled(out, text, JSON, "");
    put_char(out, '"');
}
