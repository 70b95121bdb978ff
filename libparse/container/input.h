/* The input is the recording's bytes, wherever they come from and whatever they are wrapped in. */
#pragma once

#include "libparse/container/chunk.h"
#include "libparse/recording.h"

enum {
    PIPE_HEADER_SIZE = 16,
    OLD_HEADER_SIZE = 72,
    FILE_HEADER_SIZE = 104
};

/* A stretch of records: the data section, a file of a directory, or the feature that holds initial records. */
struct source {
    struct chunk chunk;         /* empty for a stream */
    uint64_t offset;            /* of its first byte, in its file */
    size_t released;            /* the pages before this position have been given back */
    size_t populated;           /* those before this one have been asked for */
    bool is_mapped;             /* its pages may be given back */
    bool may_be_cut;            /* nothing vouches for its end */
    const char *why_unfinished; /* what is already known to be wrong with its end, or NULL */
};

struct input {
    struct pf_bytes bytes; /* the unwrapped file; of a stream, only its first bytes */
    bool is_mapped, was_inflated;
    ARRAY(struct pf_bytes) mappings;
    ARRAY(struct source) sources;
    struct chunk_pool pool;

    int descriptor; /* of a stream that has not ended; else -1 */
    bool is_stream; /* pipe mode, read as it arrives */
    struct feed stream;
};

/* These leave `bytes` at something that starts like a recording. Messages lack the path. */
bool input_open(struct input *input, struct pf_recording *recording, const char *path, struct pf_error *error);
bool input_unwrap(struct input *input, struct pf_recording *recording, struct pf_error *error);
void input_free(struct input *input);

/* Waits until the stream has `size` unconsumed bytes, or has ended. */
bool input_fill(struct input *input, size_t size, struct pf_error *error);

/* pages.c: gives back the mapped pages before `position`. */
void input_release_behind(struct source *source, const uint8_t *position);

/* An unlinked copy of input that cannot be mapped as it is. Finishing makes it the input's bytes, and closes it. */
bool spool_write(int spool, struct pf_bytes bytes, struct pf_error *error);
bool spool_finish(int spool, struct input *input, struct pf_error *error);
bool spool_failed(struct pf_error *error);

/* signature.c: what the first bytes say. */
enum signature {
    SIGNATURE_NONE,
    SIGNATURE_PERF,
    SIGNATURE_HEADERLESS,
    SIGNATURE_GZIP,
    SIGNATURE_HTRACE
};
constexpr int SIGNATURE_SIZE = 4 * KIB;

enum signature signature_of(struct pf_bytes start);
/* The size that a header states, and whether its byte order is not this machine's. */
uint64_t signature_header_size(struct pf_bytes start, bool *swapped);
/* Says what a file without a signature seems to be. Returns false. */
bool refuse_look_alike(struct pf_bytes start, struct pf_error *error);

/* directory.c: adds the files data.0, data.1... as sources. */
bool directory_add_parts(struct input *input, struct pf_recording *recording, struct pf_error *error);
