/* Linux's record types, by the part of the system that writes them. */
#pragma once

#include "libparse/fields.h"
#include "libparse/records/records.h"

/* NULL if unknown. */
const struct record_type *kernel_record_type(uint32_t type);
const struct record_type *user_record_type(uint32_t type);

extern const struct record_type auxtrace_info_record, auxtrace_record, auxtrace_error_record;
extern const struct record_type schedstat_cpu_record, schedstat_domain_record;

/* The functions of a record type share their parameters, and few need all of them. */
#define UNUSED [[maybe_unused]]
#define DECODER(name) \
    static void name(UNUSED struct pf_recording *recording, UNUSED struct cursor *in, struct pf_record *record)
#define DESCRIBER(name)                                                                                  \
    static void name(UNUSED const struct pf_recording *recording, UNUSED const struct pf_record *record, \
                     UNUSED struct cursor *in, struct pf_visitor *out)
#define LEARNER(name) \
    static void name(struct pf_recording *recording, UNUSED const struct pf_record *record, UNUSED struct cursor *in)

/* An event's id, and its name if it is known. */
static inline void show_event_id(const struct pf_recording *recording, struct pf_visitor *out, uint64_t id)
{
    const struct pf_event *event = pf_recording_event_with_id(recording, show_unsigned(out, "id", id));
    if (event)
        show_string(out, "event", event->name);
}
