/* Walking a user stack from a sample's registers and stack copy. For the thread that reads the recording. */
#pragma once

#include "libsym/process/frames.h"
#include "support/array.h"

typedef ARRAY(uint64_t) address_list;

struct unwinder *unwinder_new(const struct pf_recording *recording, struct frames *frames);
void unwinder_free(struct unwinder *unwinder);

/*
 * Appends the run-time addresses of the sample's user frames, innermost first. A caller is given as its return address
 * minus one, unless a signal interrupted it or it is the signal trampoline, so none needs adjusting later.
 */
enum pf_stack_end unwind(struct unwinder *unwinder, const struct pf_record *record, struct space *space,
                         address_list *addresses);

/*
 * For a frame-pointer callchain whose sample also has user registers: the return address that the chain lacks because
 * the innermost user function has set up no frame. 0 if none is lacking, or it cannot be known.
 */
uint64_t unwind_hidden_caller(struct unwinder *unwinder, const struct pf_record *record, struct space *space);
