/* The layout of perf script. It needs nothing of the recording but what a batch holds, so it can run on any thread. */
#pragma once

#include "tools/pfdump/frame_texts.h"

/* Which parts the lines of one event have. */
struct line_style {
    struct pf_bytes name; /* padded, with its colon and space */
    const struct pf_tracepoint *tracepoint;
    bool has_thread, has_cpu, has_time, has_period, has_stack, has_address, has_symbols;
};

struct line {
    const struct line_style *style;
    const struct pf_thread *thread;
    uint64_t time, period, ip;
    int32_t cpu;
    uint32_t frame_count;
    uint16_t extra_size;   /* a tracepoint's payload, or further columns as text */
    uint16_t target_count; /* the fields of that payload that point into the kernel */
};

struct target {
    uint64_t address;
    const struct pf_frame *frame;
};

/* The lines' frames, extras and targets follow each other in the order of the lines. */
struct batch {
    ARRAY(struct line) lines;
    ARRAY(uint32_t) frame_ids;
    ARRAY(uint64_t) strays; /* an address for each use of `stray_id` in a stack */
    uint32_t stray_id;
    struct buffer extras;
    ARRAY(struct target) targets;
    bool has_stacks, has_addresses; /* whether any line so far has had them */
    bool is_urgent;                 /* flush after it */
};

void batch_free(void *batch);

struct script_lines *script_lines_new(const struct pf_profile *profile, struct buffer *out, bool nanoseconds);
void script_lines_free(struct script_lines *script);

/* Writes a struct batch, and empties it. */
void script_lines_write(void *script, void *batch);
