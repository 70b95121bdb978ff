/*
 * A profile is a recording read in time order, with each sample's thread and stack resolved. Every output stands on it,
 * so all show the same stacks and totals. Call the pf_profile_* functions from one thread; only
 * pf_profile_frame() may be called from others, which may use a frame once the first has told them of it.
 */
#pragma once

#include <pftools/filter.h>
#include <pftools/stack.h>

struct pf_profile_options {
    struct pf_symbol_options symbols;
    struct pf_filter filter;
    unsigned jobs;         /* CPUs it may keep busy; with 0 or 1 it starts no thread */
    bool hide_interpreter; /* leave Android's interpreter and trampolines out of stacks */
};

/* A thread under one name: renaming it makes a new object. It lives as long as the profile and never changes. */
struct pf_thread {
    uint32_t id;      /* counts from 0 */
    uint32_t task;    /* the same under all its names, and new when the kernel reuses a tid; counts from 0 */
    uint32_t process; /* likewise, for its pid */
    int32_t pid, tid;
    const char *name; /* ":TID" if the recording gives none */
};

/* How far a counter of the sample's group has advanced since it was last read. */
struct pf_counter {
    const struct pf_event *event;
    uint64_t delta;
};

/* A copy stays good as long as the profile, except for `record` and `counters`, which the next step replaces. */
struct pf_sample {
    const struct pf_event *event;
    const struct pf_thread *thread;
    const struct pf_frame *frame; /* of the ip */
    const struct pf_stack *stack; /* its leaf is `frame`, unless `hide_interpreter` took that out */
    uint64_t time, period, ip;
    int32_t cpu;        /* -1 if not recorded */
    uint8_t cpumode;    /* PERF_RECORD_MISC_KERNEL... */
    uint8_t stack_end;  /* enum pf_stack_end */
    bool leaf_is_added; /* the recorded callchain does not start with the ip */
    uint32_t counter_count;
    const struct pf_counter *counters;
    const struct pf_record *record;
};

static inline bool pf_sample_in_kernel(const struct pf_sample *sample)
{
    return sample->cpumode == PERF_RECORD_MISC_KERNEL || sample->cpumode == PERF_RECORD_MISC_GUEST_KERNEL;
}

struct pf_mapping {
    uint64_t start, end; /* run-time addresses; `end` is exclusive */
    uint64_t bias;       /* added to a run-time address, it gives the offset in the binary */
    const struct pf_binary *binary;
};

/* One record, and what the profile made of it. Good until the next step. */
struct pf_entry {
    const struct pf_record *record;
    const struct pf_thread *thread;   /* whose record it is, after any change that it makes; or NULL */
    const struct pf_sample *sample;   /* for a SAMPLE that is selected; else NULL */
    const struct pf_mapping *mapping; /* for an MMAP, MMAP2 or KSYMBOL that maps something; else NULL */
    bool is_selected;                 /* it passes the filter */
};

struct pf_frame_ids {
    const uint32_t *items;
    size_t count;
};

struct pf_strays {
    const uint64_t *addresses; /* one for each time that their frame is in the stack, innermost first */
    uint32_t count;
    uint32_t frame_id; /* if there are any */
};

struct pf_profile;

/* `path` is a file, a directory, or "-". The options are copied, but not what they point to. */
PF_API struct pf_profile *pf_profile_open(const char *path, const struct pf_profile_options *options,
                                          struct pf_error *error);
PF_API void pf_profile_free(struct pf_profile *profile);
PF_DEFINE_AUTO(pf_profile)
/* Ends the threads that look up names ahead. A program that exits without freeing the profile must do this first. */
PF_API void pf_profile_stop_threads(struct pf_profile *profile);

/* For its events, features, problems and failure. */
PF_API struct pf_recording *pf_profile_recording(const struct pf_profile *profile);

/* Each takes one step, and gives NULL at the end. The second passes over all but the selected samples. */
PF_API const struct pf_entry *pf_profile_next(struct pf_profile *profile);
PF_API const struct pf_sample *pf_profile_next_sample(struct pf_profile *profile);

/* The frame at a run-time address in the current sample's process or in the kernel: for branches and data. */
PF_API const struct pf_frame *pf_profile_frame_at(struct pf_profile *profile, uint64_t address);
/* The run-time addresses of the current sample's stack as a callchain, with markers. Good until the next step. */
PF_API struct pf_words pf_profile_callchain(struct pf_profile *profile);
/* The frames of that stack, innermost first, without the wait for memory that walking it takes. Good as long. */
PF_API struct pf_frame_ids pf_profile_frame_ids(struct pf_profile *profile);
/* For a caller that needs no more than those: samples may then have no `stack`, and the tree of stacks is not built. */
PF_API void pf_profile_skip_stacks(struct pf_profile *profile);
/*
 * A frame-pointer walk through code without frame pointers finds strays: callers in no mapping, which may outnumber all
 * real frames. Call the first of these before the first sample, and strays may share one frame, at offset 0. The second
 * gives those of the current sample, and is good until the next step.
 */
PF_API void pf_profile_merge_strays(struct pf_profile *profile);
PF_API struct pf_strays pf_profile_strays(struct pf_profile *profile);
/* The thread that has this tid now, or NULL. */
PF_API const struct pf_thread *pf_profile_thread_with_tid(const struct pf_profile *profile, int32_t tid);

/* What has been met so far, by id. These lists give NULL past their end. */
PF_API const struct pf_thread *pf_profile_thread(const struct pf_profile *profile, size_t id);
PF_API const struct pf_binary *pf_profile_binary(const struct pf_profile *profile, size_t id);
PF_API const struct pf_frame *pf_profile_frame(const struct pf_profile *profile, size_t id);
PF_API const struct pf_stack *pf_profile_stack(const struct pf_profile *profile, size_t id);

/* Looks up the functions, or also the sources, of all frames so far, several binaries at a time. Only for speed. */
PF_API void pf_profile_prefetch(struct pf_profile *profile, bool sources);
/* From now on, a spare thread does the same for each new frame while the reading goes on. Only for speed. */
PF_API void pf_profile_anticipate(struct pf_profile *profile, bool sources);

/* What has been read so far. Samples count only if they pass the filter. */
struct pf_tally {
    uint64_t samples;
    uint64_t stack_ends[PF_STACK_END_COUNT];
    uint64_t lone_user_frames; /* samples taken in user code whose recorded callchain names no caller in a binary */
    uint64_t lost_samples;     /* by the kernel and the recorder, each counted once */
    uint64_t throttles;
    uint64_t first_time, last_time; /* of samples */
};

PF_API struct pf_tally pf_profile_tally(const struct pf_profile *profile);
/* How many samples had their ip in this frame. */
PF_API uint64_t pf_profile_frame_samples(const struct pf_profile *profile, const struct pf_frame *frame);
