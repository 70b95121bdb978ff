/*
 * What the bytes of one record mean. The container finds records and orders them; it checks each in stored order,
 * keeps only a small key, and decodes it when its turn comes.
 */
#pragma once

#include "libparse/recording.h"

#include <pftools/describe.h>

/* One record type. In each function, `in` covers the body: after the header, and before the trailer if there is one. */
struct record_type {
    const char *name;
    /* Fills the record's union. Only for types that analysis needs. Fails through the cursor. */
    void (*decode)(struct pf_recording *recording, struct cursor *in, struct pf_record *record);
    /* A type without `decode` is validated by calling this with no visitor. Fails through the cursor. */
    void (*describe)(const struct pf_recording *recording, const struct pf_record *record, struct cursor *in,
                     struct pf_visitor *out);
    /* Adds what a valid record says to the recording: an event, a name, a feature, symbols. It copies what it keeps. */
    void (*learn)(struct pf_recording *recording, const struct pf_record *record, struct cursor *in);
    /* The number of bytes that follow the record without being counted in its size. */
    uint64_t (*payload_size)(struct cursor *in);
};

/* In the recording's dialect. NULL if unknown. */
const struct record_type *record_type_of(const struct pf_recording *recording, uint32_t type);

/* As Linux has it, for a dialect that changes only a part. NULL if unknown. */
const struct record_type *linux_record_type(uint32_t type);

/*
 * In these functions, the container has set the record's fields up to `payload`.
 *
 * record_check() sets `event` and `time`, and returns NULL if the record is valid, or else why it is not. A sample must
 * fill its record exactly. It may fill in more of the record, but changes nothing in the recording, so it also serves
 * to test guesses after damage.
 */
const char *record_check(struct pf_recording *recording, struct pf_record *record);
/* Once for each valid record other than a sample, in stored order. */
void record_learn(struct pf_recording *recording, const struct pf_record *record);
/* Fills in the rest of a valid record whose `event` is set. The container always passes the same struct, zeroed at
 * first, so that fields which no sample has need not be cleared again and again. */
void record_decode(struct pf_recording *recording, struct pf_record *record);

struct identified {
    const struct pf_event *event;
    uint64_t time;
};

/* For a kernel record that has passed the check. */
struct identified record_identify(const struct pf_recording *recording, uint32_t type, struct pf_bytes bytes);
