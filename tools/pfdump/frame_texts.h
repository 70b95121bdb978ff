/* Text output is mostly repeated frames, so each frame's text is made once and then copied. */
#pragma once

#include "support/arena.h"
#include "support/array.h"
#include "support/buffer.h"
#include "support/digits.h"

#include <pftools/profile.h>

/* Zeroed, but for its first two members, it is empty. */
struct frame_texts {
    void (*format)(struct buffer *out, const struct pf_frame *frame);
    const struct pf_profile *profile;
    ARRAY(struct pf_bytes) by_frame;
    struct arena arena;
    struct buffer draft;
};

/* To be called before new frames are used. */
void frame_texts_extend(struct frame_texts *texts);
void frame_texts_free(struct frame_texts *texts);

constexpr int FRAMES_AHEAD = 24;

/*
 * Writes the text of each frame. FRAMES_AHEAD more ids must follow, for prefetching; any that are valid will do. If
 * there are `strays`, their frame's text starts with a tab and format_address(), and takes the next of their addresses.
 */
void put_frame_texts(struct buffer *out, struct frame_texts *texts, struct pf_frame_ids ids, struct pf_strays *strays);

/* Right-aligned, in 16 columns. */
static inline char *format_address(char *out, uint64_t address)
{
    memset(out, ' ', 16);
    return format_hex(out + 16 - hex_length(address), address);
}

/* `name+0x1f` or `[unknown]`: `function` is the frame's own, or one inlined in it. */
void put_symbol(struct buffer *out, const struct pf_frame *frame, const struct pf_function *function);
/* `(path)`. */
void put_binary(struct buffer *out, const struct pf_frame *frame);
