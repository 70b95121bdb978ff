/*
 * Numbers as text, several times as fast as printf. Each function returns the end of what it wrote, and may scribble
 * on up to NUMBER_ROOM bytes.
 */
#pragma once

#include <endian.h>
#include <stdint.h>
#include <string.h>

enum {
    NUMBER_ROOM = 32,
    NAME_ROOM = 64,
};

/* The eight decimal digits of a value below 10^8, one a byte, the first in the lowest. All lanes divide at once. */
static inline uint64_t spread_decimal(uint32_t value)
{
    uint64_t halves = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (halves * 10486 >> 20) & 0x0000007f0000007f;
    uint64_t pairs = hundreds | (halves - hundreds * 100) << 16;
    uint64_t tens = (pairs * 103 >> 10) & 0x000f000f000f000f;
    return tens | (pairs - tens * 10) << 8;
}

/* The last `count` of eight characters. */
static inline char *format_lanes(char *out, uint64_t characters, unsigned count)
{
    characters = htole64(characters >> (8 - count) * 8);
    memcpy(out, &characters, sizeof characters);
    return out + count;
}

/* Exactly `count` digits, from 1 to 8, with leading zeros. */
static inline char *format_digits(char *out, uint32_t value, unsigned count)
{
    return format_lanes(out, spread_decimal(value) + 0x3030303030303030, count);
}

static inline char *format_below_1e8(char *out, uint32_t value)
{
    uint64_t digits = spread_decimal(value);
    return format_lanes(out, digits + 0x3030303030303030, 8 - (unsigned)__builtin_ctzll(digits | 1ULL << 56) / 8);
}

static inline char *format_unsigned(char *out, uint64_t value)
{
    const uint64_t e8 = 100'000'000;
    if (value < e8)
        return format_below_1e8(out, (uint32_t)value);
    if (value < e8 * e8)
        out = format_below_1e8(out, (uint32_t)(value / e8));
    else
        out = format_digits(format_below_1e8(out, (uint32_t)(value / e8 / e8)), (uint32_t)(value / e8 % e8), 8);
    return format_digits(out, (uint32_t)(value % e8), 8);
}

static inline char *format_signed(char *out, int64_t value)
{
    *out = '-';
    return value < 0 ? format_unsigned(out + 1, -(uint64_t)value) : format_unsigned(out, (uint64_t)value);
}

static inline unsigned hex_length(uint64_t value)
{
    return 16 - (unsigned)__builtin_clzll(value | 1) / 4;
}

/* The last `length` digits, from 1 to 16, in lower case. All are made at once. */
static inline char *format_hex_digits(char *out, uint64_t value, unsigned length)
{
    typedef uint8_t eight_bytes __attribute__((vector_size(8)));
    typedef uint16_t eight_pairs __attribute__((vector_size(16)));
    typedef int8_t sixteen_digits __attribute__((vector_size(16)));
    eight_pairs bytes = __builtin_convertvector((eight_bytes)htobe64(value << (64 - 4 * length)), eight_pairs);
    sixteen_digits digits =
        (sixteen_digits)(BYTE_ORDER == LITTLE_ENDIAN ? bytes >> 4 | bytes << 8 : bytes << 4 | bytes) & 15;
    digits += '0' + ((digits > 9) & ('a' - '0' - 10));
    memcpy(out, &digits, sizeof digits);
    return out + length;
}

/* Without 0x. */
static inline char *format_hex(char *out, uint64_t value)
{
    return format_hex_digits(out, value, hex_length(value));
}

/* One of the program's own short names, at most NAME_ROOM bytes of it. A library call would cost more than the copy. */
static inline char *format_name(char *out, const char *name)
{
    for (const char *end = out + NAME_ROOM; *name && out < end;)
        *out++ = *name++;
    return out;
}
