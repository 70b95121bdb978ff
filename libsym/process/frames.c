#include "libsym/process/frames.h"

enum {
    LOOKAHEAD = 16,
    SMALLEST_INDEX = 1024,
};

static void make_empty_index(struct frames *frames, size_t capacity)
{
    free(frames->slots);
    frames->slots = allocate_resident(capacity, sizeof *frames->slots);
    frames->capacity = capacity;
    frames->shift = 64 - (unsigned)__builtin_ctzll(capacity);
}

struct frames *frames_new(struct binaries *binaries)
{
    struct frames *frames = allocate(1, sizeof *frames);
    frames->binaries = binaries;
    make_empty_index(frames, SMALLEST_INDEX);
    return frames;
}

static bool is_crowded(size_t count, size_t capacity)
{
    return count >= capacity / 8 * 5;
}

void frames_seal(struct frames *frames)
{
    if (is_crowded(frames_count(frames), SMALLEST_INDEX))
        make_empty_index(frames, SMALLEST_INDEX);
}

void frames_free(struct frames *frames)
{
    if (!frames)
        return;
    free(frames->slots);
    pile_free(&frames->all);
    free(frames);
}

[[gnu::noinline]] void frames_learn_stretch(struct frames *frames, struct known_stretch *stretch,
                                            const struct space *space, uint64_t address)
{
    struct stretch around;
    const struct pf_mapping *mapping = space_survey(space, address, &around);
    const struct pf_binary *binary =
        mapping ? mapping->binary : &binaries_unmapped(frames->binaries, space->cpumode, space->pid, address)->public;
    if (!mapping && binaries_may_name_gaps(frames->binaries))
        around = (struct stretch){address, address + 1};
    *stretch = (struct known_stretch){.start = around.start,
                                      .size = around.end - around.start,
                                      .bias = mapping ? mapping->bias : 0,
                                      .version = space->version,
                                      .code = key_code(binary)};
    if (binary->kind == PF_CODE_UNMAPPED)
        frames->unmapped_code = stretch->code;
}

static struct frame_slot *probe(const struct frames *frames, struct frame_key key)
{
    for (size_t i = key.home;; i++) {
        struct frame_slot *slot = &frames->slots[i & (frames->capacity - 1)];
        if (!slot->code || (slot->offset == key.offset && slot->code == key.code))
            return slot;
    }
}

static struct frame_key key_of(const struct frames *frames, uint32_t id)
{
    const struct pf_frame *frame = &frames_at(frames, id)->public;
    return frames_key_in(frames, frame->binary, frame->offset, frame->is_return_address);
}

static void rebuild_index(struct frames *frames)
{
    uint32_t count = frames_count(frames);
    size_t capacity = frames->capacity;
    while (is_crowded(count, capacity))
        capacity *= 2;
    make_empty_index(frames, capacity);
    struct frame_key keys[LOOKAHEAD];
    for (uint32_t id = 0; id < count + LOOKAHEAD; id++) {
        struct frame_key *key = &keys[id % LOOKAHEAD];
        if (id >= LOOKAHEAD)
            *probe(frames, *key) = (struct frame_slot){key->offset, key->code, id - LOOKAHEAD};
        if (id < count)
            *key = key_of(frames, id);
    }
}

[[gnu::noinline]] uint32_t frames_find_or_add(struct frames *frames, uint32_t code, uint64_t offset)
{
    uint32_t id = frames_count(frames);
    if (unlikely(is_crowded(id, frames->capacity)))
        rebuild_index(frames);
    struct frame_slot *slot = probe(frames, frames_key(frames, code, offset));
    if (slot->code)
        return slot->id;
    struct binary *binary = binaries_use(frames->binaries, code / 2 - 1);
    struct frame *frame = pile_add(&frames->all, sizeof *frame);
    frame->public = (struct pf_frame){&binary->public, offset, id, code % 2};
    *slot = (struct frame_slot){offset, code, id};
    return id;
}
