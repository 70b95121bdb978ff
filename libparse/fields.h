/* Writing a description. The visitor may be NULL, so that one function both validates and describes. */
#pragma once

#include <pftools/describe.h>

static inline void show(struct pf_visitor *out, struct pf_field field)
{
    if (out)
        out->visit(out, &field);
}

/* Builds the field where the visitor will read it. Passing it by value would copy it, which costs more than the call.
 */
#define SHOW(out, ...) ((out) ? (out)->visit(out, &(struct pf_field){__VA_ARGS__}) : (void)0)

/* Numbers are passed through, so that `count = show_unsigned(out, "count", cursor_u32(in))` reads like the layout. */
static inline uint64_t show_number(struct pf_visitor *out, const char *name, enum pf_field_kind kind, uint64_t value)
{
    SHOW(out, .name = name, .kind = kind, .number = value);
    return value;
}

static inline uint64_t show_unsigned(struct pf_visitor *out, const char *name, uint64_t value)
{
    return show_number(out, name, PF_FIELD_UNSIGNED, value);
}

static inline int64_t show_signed(struct pf_visitor *out, const char *name, int64_t value)
{
    return (int64_t)show_number(out, name, PF_FIELD_SIGNED, (uint64_t)value);
}

static inline uint64_t show_hex(struct pf_visitor *out, const char *name, uint64_t value)
{
    return show_number(out, name, PF_FIELD_HEX, value);
}

static inline bool show_bool(struct pf_visitor *out, const char *name, bool value)
{
    return show_number(out, name, PF_FIELD_BOOL, value);
}

static inline void show_real(struct pf_visitor *out, const char *name, double value)
{
    SHOW(out, .name = name, .kind = PF_FIELD_REAL, .real = value);
}

static inline void show_text(struct pf_visitor *out, const char *name, struct pf_bytes text)
{
    SHOW(out, .name = name, .kind = PF_FIELD_TEXT, .bytes = text);
}

static inline void show_string(struct pf_visitor *out, const char *name, const char *text)
{
    show_text(out, name, pf_bytes_of(text));
}

static inline void show_bytes(struct pf_visitor *out, const char *name, struct pf_bytes bytes)
{
    SHOW(out, .name = name, .kind = PF_FIELD_BYTES, .bytes = bytes);
}

static inline void show_bulk(struct pf_visitor *out, const char *name, struct pf_bytes bytes)
{
    SHOW(out, .name = name, .kind = PF_FIELD_BULK, .bytes = bytes);
}

static inline void show_addresses(struct pf_visitor *out, const char *name, struct pf_words words)
{
    SHOW(out, .name = name, .kind = PF_FIELD_ADDRESSES, .words = words);
}

static inline void show_object(struct pf_visitor *out, const char *name)
{
    SHOW(out, .name = name, .kind = PF_FIELD_OBJECT);
}

static inline void show_list(struct pf_visitor *out, const char *name)
{
    SHOW(out, .name = name, .kind = PF_FIELD_LIST);
}

static inline void show_end(struct pf_visitor *out)
{
    SHOW(out, .kind = PF_FIELD_END);
}

/* The names of an enumeration's values, or of a mask's bits. There may be gaps. */
struct names {
    const char *const *items;
    size_t count;
};

#define NAMES(array) ((struct names){array, sizeof(array) / sizeof(*(array))})

static inline const char *name_of(struct names names, uint64_t value)
{
    return value < names.count ? names.items[value] : nullptr;
}

/* The value's name, or its number if it has none. */
static inline uint64_t show_enum(struct pf_visitor *out, const char *name, uint64_t value, struct names names)
{
    const char *text = name_of(names, value);
    if (text)
        show_string(out, name, text);
    else
        show_unsigned(out, name, value);
    return value;
}

/* A list of the names of the bits that are set. A bit without a name is shown as its mask. */
static inline void show_flags(struct pf_visitor *out, const char *name, uint64_t mask, struct names names)
{
    show_list(out, name);
    for (; mask; mask &= mask - 1) {
        const char *text = name_of(names, (unsigned)__builtin_ctzll(mask));
        if (text)
            show_string(out, nullptr, text);
        else
            show_hex(out, nullptr, mask & -mask);
    }
    show_end(out);
}

static inline void show_numbers(struct pf_visitor *out, const char *name, struct pf_words words)
{
    show_list(out, name);
    for (size_t i = 0; out && i < words.count; i++)
        show_unsigned(out, nullptr, pf_word(words, i));
    show_end(out);
}

/* What a newer writer has appended to an item. Zeros are padding. */
static inline void show_surplus(struct pf_visitor *out, struct pf_bytes bytes)
{
    for (size_t i = 0; out && i < bytes.size; i++) {
        if (bytes.data[i]) {
            show_bulk(out, "unknown_bytes", bytes);
            return;
        }
    }
}
