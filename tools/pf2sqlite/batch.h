/*
 * A batch is rows on their way from the reading thread to SQLite's. SQLite sees it as the virtual table pftools_batch,
 * with columns c0, c1..., because INSERT ... SELECT from there measures a tenth faster than binding many rows at once.
 */
#pragma once

#include "support/text.h"

#include <sqlite3.h>

constexpr int MOST_COLUMNS = 256;

struct cell {
    int type; /* SQLITE_INTEGER... */
    union {
        uint64_t number;
        double real;
        struct pf_bytes bytes;
    };
};

#define NULL_CELL ((struct cell){.type = SQLITE_NULL})

static inline struct cell integer_if(bool is_known, uint64_t number)
{
    return (struct cell){.type = is_known ? SQLITE_INTEGER : SQLITE_NULL, .number = number};
}

static inline struct cell integer(uint64_t number)
{
    return integer_if(true, number);
}

static inline struct cell unless_zero(uint64_t number)
{
    return integer_if(number != 0, number);
}

/* For a pid, a tid or a CPU. */
static inline struct cell unless_negative(int32_t number)
{
    return integer_if(number >= 0, (uint64_t)number);
}

static inline struct cell real(double value)
{
    return (struct cell){.type = SQLITE_FLOAT, .real = value};
}

static inline struct cell blob(struct pf_bytes bytes)
{
    return (struct cell){.type = SQLITE_BLOB, .bytes = bytes};
}

/* Any bytes: they are made valid UTF-8. */
static inline struct cell text_of(struct pf_bytes bytes)
{
    return (struct cell){.type = SQLITE_TEXT, .bytes = bytes};
}

static inline struct cell text(const char *string)
{
    return string ? text_of(pf_bytes_of(string)) : NULL_CELL;
}

static inline struct cell text_in(const struct buffer *buffer)
{
    return text_of((struct pf_bytes){(const uint8_t *)buffer->data, buffer->size});
}

struct __attribute__((packed)) stored_cell {
    uint8_t type;
    union __attribute__((packed)) {
        uint64_t number;
        double real;
        struct __attribute__((packed)) {
            uint32_t start, size; /* in the batch's `bytes` */
        };
    };
};

struct batch {
    size_t column_count;
    struct buffer cells, bytes;
};

struct stored_cell batch_store_bytes(struct batch *batch, struct cell cell);

/* Inlined and unrolled, a row of integers becomes a few stores. */
[[gnu::always_inline]] static inline void batch_add(struct batch *batch, const struct cell *row, size_t count)
{
    struct stored_cell *stored = (struct stored_cell *)buffer_reserve(&batch->cells, count * sizeof *stored);
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        bool has_bytes = row[i].type == SQLITE_TEXT || row[i].type == SQLITE_BLOB;
        stored[i] = has_bytes ? batch_store_bytes(batch, row[i])
                              : (struct stored_cell){.type = (uint8_t)row[i].type, .number = row[i].number};
    }
    batch->cells.size += count * sizeof *stored;
    batch->column_count = count;
}

/* The virtual table then shows whatever is in `*shown`. Gives SQLite's status. */
int batch_register(sqlite3 *connection, const struct batch *shown);
