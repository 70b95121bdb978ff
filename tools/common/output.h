/*
 * Where results go. A file appears whole or not at all, is never one of the inputs, and is no more readable than they
 * are. Every failure to write dies, and leaves what was there before.
 */
#pragma once

#include "support/buffer.h"

struct output {
    struct buffer buffer; /* drains to `descriptor` */
    int descriptor;
    const char *name;           /* for messages */
    struct staged_file *staged; /* NULL for standard output, a pipe or a device */
    int stream;                 /* the pipe or device that a seekable output is copied to; else -1 */
    bool may_be_watched;        /* on a terminal, perhaps through a pager */
};

/* A NULL `path`, or "-", is standard output. `inputs` holds the recordings' paths, and ends with NULL. An existing
 * file is refused without --force. Call this before the slow work. */
struct output *output_open(const char *path, const char *const *inputs);

/* To be combined with |. */
enum {
    OUTPUT_BINARY = 1,      /* it is not written to a terminal */
    OUTPUT_SEEKABLE = 2,    /* `descriptor` is a regular file, open for reading too, even if the target is a pipe */
    OUTPUT_RECORDING = 4,   /* with --force it may replace a packed recording, unless an input is packed too */
    OUTPUT_EXTENDED = 8,    /* it starts as a copy of the existing file, if there is one, and needs no --force */
    OUTPUT_EXTENSIBLE = 16, /* the tool has --append, which a refusal then mentions */
};

struct output *output_open_as(const char *path, const char *const *inputs, unsigned flags);
/* Flushes, puts a file in its place, and frees the output. */
void output_commit(struct output *output);
