/* The private feature of a packed recording as bytes and as a message. packed.proto describes both. */
#pragma once

#include "libsym/packed/packed.pb-c.h"
#include "support/arena.h"
#include "support/buffer.h"

#include <pftools/profile.h>

/* These numbers are stored in files. */
static_assert(PF_CODE_JIT == 6 && PF_CODE_INTERPRETED == 7, "a new kind of code goes last");
static_assert(PF_BINARY_MISSING == 3, "a new status goes last");
static_assert(PF_STACK_NO_RULE == 7, "a new reason goes last");

void packed_encode(const Packed *packed, struct buffer *out);

/* The message, made in `arena`, with every column and reference checked. Else NULL, and `why` is set to a clause. */
const Packed *packed_decode(struct pf_bytes bytes, struct arena *arena, const char **why);

/* With its pid, this tells which row of PackedMappings a record takes. */
static inline uint64_t mapped_start(const struct pf_record *record)
{
    return record->type == PERF_RECORD_KSYMBOL ? record->ksymbol.address : record->mmap.start;
}

static inline int32_t mapped_pid(const struct pf_record *record)
{
    return record->type == PERF_RECORD_KSYMBOL ? -1 : record->mmap.pid;
}
