/*
 * The one copy of each frame, and the way from a run-time address to it. That way has two halves: locating an address
 * in its binary, and finding the frame of that location. The second waits for memory, so the first prefetches for it.
 */
#pragma once

#include "libsym/binary/binary.h"
#include "libsym/process/space.h"
#include "support/pile.h"

struct frame {
    struct pf_frame public;
    _Atomic(const struct pf_function *) function;
    _Atomic(const struct pf_source *) source;
};

/* What makes a frame. */
struct frame_key {
    uint64_t offset;
    uint32_t code; /* see key_code(); never 0 */
    uint32_t home; /* where to look first in the index. It is harmless if that has grown since, but not after sealing */
};

struct frame_slot {
    uint64_t offset;
    uint32_t code; /* 0 if the slot is free */
    uint32_t id;
};

/* A stretch of an address space that has one meaning. */
struct known_stretch {
    uint64_t start, size, bias;
    uint32_t version; /* of the space; never 0 */
    uint32_t code;
};

enum {
    STRETCH_CACHE_SIZE = 4096,
    STRETCH_GRAIN = 256 << 10,
};

struct frames {
    struct binaries *binaries;
    struct frame_slot *slots; /* open addressing. Hot frames come early, and so are found at the first try */
    size_t capacity;          /* a power of two */
    unsigned shift;           /* 64 less its logarithm */
    uint32_t unmapped_code;   /* of the binary that stands for all gaps; 0 until one has been met */
    struct known_stretch stretches[STRETCH_CACHE_SIZE];
    struct pile all;
};

struct frames *frames_new(struct binaries *binaries);
void frames_free(struct frames *frames);
/* Frees most of the index, which is made again if it is needed. */
void frames_seal(struct frames *frames);

/* profile.c */
struct frames *frames_of(const struct pf_profile *profile);

static inline uint32_t frames_count(const struct frames *frames)
{
    return pile_count(&frames->all);
}

/* Any thread, for an id that it has been given. */
static inline struct frame *frames_at(const struct frames *frames, uint32_t id)
{
    return pile_at(&frames->all, id, sizeof(struct frame));
}

void frames_learn_stretch(struct frames *frames, struct known_stretch *stretch, const struct space *space,
                          uint64_t address);

static inline bool stretch_holds(const struct known_stretch *stretch, uint64_t address)
{
    return address - stretch->start < stretch->size;
}

/* Good until the next call. */
static inline const struct known_stretch *frames_stretch(struct frames *frames, const struct space *space,
                                                         uint64_t address)
{
    struct known_stretch *stretch =
        &frames->stretches[(address / STRETCH_GRAIN + space->version * 73) % STRETCH_CACHE_SIZE];
    if (unlikely(stretch->version != space->version || !stretch_holds(stretch, address)))
        frames_learn_stretch(frames, stretch, space, address);
    return stretch;
}

/* One more stands for a return address. */
static inline uint32_t key_code(const struct pf_binary *binary)
{
    return (binary->id + 1) * 2;
}

static inline struct frame_key frames_key(const struct frames *frames, uint32_t code, uint64_t offset)
{
    uint32_t home = (offset + ((uint64_t)code << 32)) * 0x9e3779b97f4a7c15 >> frames->shift;
    __builtin_prefetch(&frames->slots[home]);
    return (struct frame_key){offset, code, home};
}

static inline struct frame_key frames_key_in(const struct frames *frames, const struct pf_binary *binary,
                                             uint64_t offset, bool is_return_address)
{
    return frames_key(frames, key_code(binary) + is_return_address, offset);
}

/* For an address that is no return address. */
static inline struct frame_key frames_locate(struct frames *frames, const struct space *space, uint64_t address)
{
    const struct known_stretch *stretch = frames_stretch(frames, space, address);
    return frames_key(frames, stretch->code, address + stretch->bias);
}

uint32_t frames_find_or_add(struct frames *frames, uint32_t code, uint64_t offset);

static inline uint32_t frames_id(struct frames *frames, struct frame_key key)
{
    const struct frame_slot *slot = &frames->slots[key.home];
    return likely(slot->offset == key.offset && slot->code == key.code)
               ? slot->id
               : frames_find_or_add(frames, key.code, key.offset);
}

static inline const struct pf_frame *frames_intern(struct frames *frames, struct frame_key key)
{
    return &frames_at(frames, frames_id(frames, key))->public;
}
