#include "tools/pfdump/frame_texts.h"

#include "support/text.h"

/* Texts are aligned, and copied in whole steps, which spares a call and its branches. */
constexpr int TEXT_STEP = 64;

void frame_texts_extend(struct frame_texts *texts)
{
    while (!texts->by_frame.count || pf_profile_frame(texts->profile, texts->by_frame.count))
        array_push(&texts->by_frame, (struct pf_bytes){});
}

[[gnu::noinline]] static struct pf_bytes make_text(struct frame_texts *texts, uint32_t id)
{
    struct buffer *draft = &texts->draft;
    draft->size = 0;
    texts->format(draft, pf_profile_frame(texts->profile, id));
    if (texts->arena.left <= draft->size + 4 * TEXT_STEP)
        arena_grow(&texts->arena, draft->size + 4 * TEXT_STEP);
    arena_allocate(&texts->arena, -(uintptr_t)texts->arena.next % TEXT_STEP);
    void *text = memcpy(arena_allocate(&texts->arena, draft->size), draft->data, draft->size);
    return texts->by_frame.items[id] = (struct pf_bytes){text, draft->size};
}

void put_frame_texts(struct buffer *out, struct frame_texts *texts, struct pf_frame_ids ids, struct pf_strays *strays)
{
    const struct pf_bytes *known = texts->by_frame.items;
    uint32_t stray_id = strays->count ? strays->frame_id : UINT32_MAX;
    char *next = buffer_reserve(out, 0), *end = out->data + out->capacity;
    for (const uint32_t *id = ids.items; id < ids.items + ids.count; id++) {
        /* A text is two visits to memory away. */
        __builtin_prefetch(&known[id[FRAMES_AHEAD]]);
        uintptr_t coming = (uintptr_t)known[id[FRAMES_AHEAD / 2]].data;
        __builtin_prefetch((const void *)coming);
        __builtin_prefetch((const void *)(coming + TEXT_STEP));

        struct pf_bytes text = likely(known[*id].data) ? known[*id] : make_text(texts, *id);
        if (unlikely(text.size + 2 * TEXT_STEP >= (size_t)(end - next))) {
            buffer_commit(out, next);
            next = buffer_reserve(out, text.size + 2 * TEXT_STEP);
            end = out->data + out->capacity;
        }
        memcpy(next, text.data, 2 * TEXT_STEP);
        if (unlikely(text.size > 2 * TEXT_STEP))
            memcpy(next, text.data, text.size);
        if (*id == stray_id) {
            format_address(next + 1, *strays->addresses++);
            memcpy(next + 17, text.data + 17, 16); /* which that has scribbled on */
        }
        next += text.size;
    }
    buffer_commit(out, next);
}

void frame_texts_free(struct frame_texts *texts)
{
    array_free(&texts->by_frame);
    arena_free(&texts->arena);
    buffer_free(&texts->draft);
}

void put_symbol(struct buffer *out, const struct pf_frame *frame, const struct pf_function *function)
{
    const struct pf_function *physical = pf_frame_function(frame);
    put_text(out, function->name ?: "[unknown]");
    if (function->name && physical->name) {
        put_char(out, '+');
        put_hex(out, pf_frame_address(frame) - physical->address);
    }
}

void put_binary(struct buffer *out, const struct pf_frame *frame)
{
    const char *library = pf_frame_function(frame)->library;
    put_char(out, '(');
    put_text(out, frame->binary->path ?: "[unknown]");
    if (library) {
        put_char(out, ':');
        put_text(out, library);
    }
    put_char(out, ')');
}
