/*
 * Renders a description (pftools/describe.h) for reading. Fields follow each other as name=value, and each object in a
 * list gets an indented line of its own.
 */
#pragma once

#include "support/buffer.h"

#include <pftools/describe.h>

/* " name=", ready to be copied whole. */
struct label {
    const char *name;
    size_t size; /* 0 if it does not fit */
    char text[16];
};

struct outline {
    struct pf_visitor visitor;
    struct buffer *out;
    bool with_bulk;   /* bulk bytes appear in hex; otherwise by their size */
    bool is_spacious; /* each outermost field gets a line of its own, as `name: value` */

    unsigned depth, indent;
    uint8_t shapes[64]; /* of each open object or list */
    bool needs_line, needs_space;
    bool is_in_line;          /* the next field is named, and just follows a space */
    struct label labels[256]; /* by a hash of the name's address */
};

struct outline outline_new(struct buffer *out, bool with_bulk);

/* The visitor for the fields that follow a title, which the caller has written. The caller also ends the last line. */
struct pf_visitor *outline_start(struct outline *outline, bool is_spacious);
