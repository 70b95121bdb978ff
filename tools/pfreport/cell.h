/* A cell is one value of a report, with enough type to be written for people or as JSON. A zeroed cell is null. */
#pragma once

#include "terminal.h"

#include <math.h>

enum cell_kind {
    CELL_NULL,
    CELL_WORD,  /* text that is never shortened */
    CELL_NAME,  /* text that may lose its middle */
    CELL_PROSE, /* text that may lose its end */
    CELL_LIST,
    CELL_FLAG,
    CELL_ADDRESS, /* this and all below are aligned to the right */
    CELL_ID,
    CELL_COUNT,
    CELL_AMOUNT, /* a count, which people see scaled, as 1.25 M or 3.10 ms */
    CELL_CHANGE, /* a signed amount */
    CELL_REAL,
    CELL_PERCENT,
    CELL_GROWTH, /* a signed percentage */
};

struct cell {
    enum cell_kind kind;
    enum style style;
    bool is_time;       /* the amount is in nanoseconds */
    const char *prefix; /* the program's own text, shown faintly before the value; or NULL */
    union {
        const char *text;
        const char *const *list; /* `number` strings, each of which may be NULL */
        double real;
    };
    uint64_t number;
};

static inline struct cell as_text(enum cell_kind kind, const char *text)
{
    return (struct cell){.kind = text ? kind : CELL_NULL, .text = text};
}

static inline struct cell as_word(const char *text)
{
    return as_text(CELL_WORD, text);
}

static inline struct cell as_name(const char *text)
{
    return as_text(CELL_NAME, text);
}

static inline struct cell as_prose(const char *text)
{
    return as_text(CELL_PROSE, text);
}

static inline struct cell as_list(const char *const *list, size_t count)
{
    return (struct cell){.kind = CELL_LIST, .list = list, .number = count};
}

static inline struct cell as_flag(bool flag)
{
    return (struct cell){.kind = CELL_FLAG, .number = flag};
}

static inline struct cell as_address(uint64_t address)
{
    return (struct cell){.kind = CELL_ADDRESS, .number = address};
}

static inline struct cell as_count(uint64_t count)
{
    return (struct cell){.kind = CELL_COUNT, .number = count};
}

static inline struct cell as_amount(uint64_t amount, bool is_time)
{
    return (struct cell){.kind = CELL_AMOUNT, .number = amount, .is_time = is_time};
}

/* What is not a finite number, such as 0 / 0, is null. */
static inline struct cell as_number(enum cell_kind kind, double real)
{
    return (struct cell){.kind = isfinite(real) ? kind : CELL_NULL, .real = real};
}

static inline struct cell as_change(double change, bool is_time)
{
    return (struct cell){.kind = CELL_CHANGE, .real = change, .is_time = is_time};
}

static inline double percent_of(uint64_t part, uint64_t whole)
{
    return whole ? 100 * (double)part / (double)whole : 0;
}

static inline struct cell as_percent(uint64_t part, uint64_t whole)
{
    return as_number(CELL_PERCENT, percent_of(part, whole));
}

/* A percentage that is coloured by its size. */
static inline struct cell as_heat(uint64_t part, uint64_t whole)
{
    struct cell cell = as_percent(part, whole);
    cell.style = cell.real >= 10 ? RED : cell.real >= 2 ? YELLOW : part ? PLAIN : FAINT;
    return cell;
}

static inline struct cell styled(enum style style, struct cell cell)
{
    cell.style = style;
    return cell;
}

static inline struct cell only_if(bool is_known, struct cell cell)
{
    return is_known ? cell : (struct cell){};
}

/* A number that names something, such as a pid or a line. It is negative if unknown. */
static inline struct cell as_id(int64_t id)
{
    return only_if(id >= 0, (struct cell){.kind = CELL_ID, .number = (uint64_t)id});
}

void put_cell_text(struct buffer *out, struct cell cell);
void put_cell_json(struct buffer *out, struct cell cell);
