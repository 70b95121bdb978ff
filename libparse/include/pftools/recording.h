/*
 * A recording is one perf.data, in any container and any dialect, read once from start to end. Damage does not stop the
 * reading: what is intact is delivered, and the rest is listed as problems. Everything returned here belongs to the
 * recording and lives as long as it does, except records.
 */
#pragma once

#include <pftools/record.h>
#include <sys/stat.h>

enum pf_order {
    /* The order in which things happened. Compressed and split pieces give way to the records inside them. */
    PF_TIME_ORDER,
    /* The file as stored. A piece is listed, and then the records that it completes. */
    PF_STORED_ORDER,
};

struct pf_recording_options {
    enum pf_order order;
    unsigned jobs; /* CPUs it may keep busy; with 0 or 1 it starts no thread */
};

struct pf_section {
    uint64_t offset, size;
};

struct pf_header {
    const char *path;      /* as given; "-" is standard input */
    struct stat status;    /* of the file, the directory's `data`, or standard input */
    const char *dialect;   /* "linux", "simpleperf" or "hiperf" */
    const char *container; /* "file", "pipe" or "directory" */
    const char *wrapper;   /* "gzip", "htrace" or NULL */
    bool is_big_endian;
    bool is_streamed; /* it arrives through a pipe: it may pause, and cannot be opened again */
    uint64_t size, attr_stride;
    struct pf_section attrs, data, event_types;
};

struct pf_feature {
    uint32_t id;      /* as numbered in the file */
    const char *name; /* lower case, such as "event_desc"; "unknown" for an id that is newer than this library */
    uint64_t offset;
    struct pf_bytes bytes;
    bool is_damaged; /* its content was not used */
};

/* Ids that analysis asks for. */
enum {
    PF_FEATURE_TRACING_DATA = 1,
    PF_FEATURE_PACKED = 250,
};

struct pf_listed_build_id {
    const char *path;
    struct pf_build_id id;
    int32_t pid;
    unsigned cpumode;
};

/* How sample times follow from cycle counts. */
struct pf_time_conversion {
    uint64_t shift, multiplier, zero, cycles, mask;
    bool is_known, is_short;
};

/* What the features and header records say, the same in every dialect. What is unknown is NULL or 0. */
struct pf_facts {
    const char *hostname, *os_release, *arch, *cpu_description, *recorder_version;
    const char *command_line; /* joined by spaces */
    uint32_t cpu_count;
    uint64_t wall_clock_ns, wall_clock_sample_time; /* one instant on both clocks */
    struct pf_time_conversion time_conversion;
    const struct pf_listed_build_id *build_ids;
    size_t build_id_count;
    uint64_t pointer_authentication_mask;
    uint64_t samples_lost_in_recorder; /* beyond what LOST records report */
    const char *hardware_trace;        /* "Intel PT", "Arm SPE"... if the file holds such packets */
    int32_t kernel_server_pids[2];     /* HongMeng: processes that are part of the kernel */

    /* The recorder's habits. */
    bool callers_are_call_sites; /* callchains hold no return addresses, so nothing is to be subtracted */
    bool counters_are_samples;   /* its own tools show each value of a group reading as a sample */
    bool stacks_may_be_merged;   /* outer frames may have been guessed from earlier samples */
    bool is_off_cpu;             /* simpleperf's --trace-offcpu or hiperf's --offcpu */
    bool is_from_other_system;   /* a phone's paths and kernel are never this machine's */
    const char *packed_from;     /* in a packed recording, the dialect of the original */
    const char *original_damage; /* likewise, the first problem of the original */
};

/* Damage: something that was lost, or that is not what the format allows. */
struct pf_problem {
    uint64_t offset;
    const char *message; /* the place, the cause and what was lost, without the recording's path */
};

struct pf_recording;

/* `path` is a file, a directory, or "-". Fails only if nothing can be read. */
PF_API struct pf_recording *pf_recording_open(const char *path, const struct pf_recording_options *options,
                                              struct pf_error *error);
/* The bytes must outlive the recording. */
PF_API struct pf_recording *pf_recording_open_bytes(struct pf_bytes bytes, const struct pf_recording_options *options,
                                                    struct pf_error *error);
PF_API void pf_recording_free(struct pf_recording *recording);
PF_DEFINE_AUTO(pf_recording)

/* The next record, validated and decoded; NULL at the end. */
PF_API const struct pf_record *pf_recording_next(struct pf_recording *recording);
/*
 * The same, but a sample may come with the samples that directly follow it, so that the caller can prefetch for them.
 * Gives their number, which is 0 at the end. All are good until the next call of either function.
 */
#define PF_BATCH_SIZE 16
PF_API size_t pf_recording_next_batch(struct pf_recording *recording, const struct pf_record **records);
/* Why the reading stopped early, if not for damage: a failed read, or input past a limit. Else NULL. */
PF_API const struct pf_error *pf_recording_failure(const struct pf_recording *recording);
/* From 0 to 1; negative if the size is not known. */
PF_API double pf_recording_progress(const struct pf_recording *recording);

/* A pipe's leading header records are read on opening, so these are complete then, unless more come later. */
PF_API const struct pf_header *pf_recording_header(const struct pf_recording *recording);
PF_API const struct pf_facts *pf_recording_facts(const struct pf_recording *recording);

/* The dialect of whoever took the samples, which a packed recording remembers. */
PF_API const char *pf_recording_recorder(const struct pf_recording *recording);

/* These lists give NULL past their end. */
PF_API const struct pf_event *pf_recording_event(const struct pf_recording *recording, size_t index);
PF_API const struct pf_feature *pf_recording_feature(const struct pf_recording *recording, size_t index);
PF_API const struct pf_problem *pf_recording_problem(const struct pf_recording *recording, size_t index);

PF_API const struct pf_event *pf_recording_event_with_id(const struct pf_recording *recording, uint64_t id);
/* NULL if it is absent or damaged. */
PF_API const struct pf_feature *pf_recording_feature_with_id(const struct pf_recording *recording, uint32_t id);
/* For a reader of a feature's content that finds it damaged. */
PF_API __attribute__((format(printf, 3, 4))) void pf_recording_add_problem(struct pf_recording *recording,
                                                                           uint64_t offset, const char *format, ...);
