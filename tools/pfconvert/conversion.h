/* One run of the tool, and what its formats share. Each format is defined in a file of its name, and listed in main.c.
 */
#pragma once

#include "support/arena.h"
#include "support/buffer.h"
#include "tools/common/output.h"

#include <pftools/trust.h>

enum weight {
    WEIGHT_PERIOD,
    WEIGHT_SAMPLES,
    WEIGHT_OFFCPU,
};

struct conversion {
    struct pf_profile *profile;
    struct pf_recording *recording;
    enum weight weight;
    struct buffer *out;
    int descriptor;          /* for a format that must seek, in place of `out` */
    const char *output_name; /* for messages */
    struct arena arena;
    struct pf_trust *trust;
};

constexpr unsigned SAMPLE_WEIGHTS = 1 << WEIGHT_PERIOD | 1 << WEIGHT_SAMPLES;
constexpr unsigned ALL_WEIGHTS = SAMPLE_WEIGHTS | 1 << WEIGHT_OFFCPU;

struct format {
    const char *name;
    const char *endings[4]; /* of files that are meant to have it, before any .gz */
    void (*write)(struct conversion *conversion);
    unsigned output_flags;
    unsigned weights; /* a bit for each that it can use */
    enum weight default_weight;
    bool is_always_gzipped;
};

/* pf_profile_next(), with a progress bar. Dies if the reading fails. */
const struct pf_entry *conversion_next(struct conversion *conversion);
/* After reading. */
const struct pf_trust *conversion_trust(struct conversion *conversion);

/* Its name; for all that has none, its binary's in brackets. */
const char *function_label(struct conversion *conversion, const struct pf_function *function);
const char *binary_label(const struct pf_binary *binary);
/* In hex; empty if the recording has none. */
const char *build_id_text(struct conversion *conversion, const struct pf_binary *binary);
/* Its name, and a number if an earlier event has the same. */
const char *event_label(struct conversion *conversion, const struct pf_event *event);

/* Given each event's number of samples: the one that a viewer should show first. NULL if there are no samples. */
const struct pf_event *main_event(const struct conversion *conversion, const uint64_t *samples, size_t count);
/* Nanoseconds since 1970; 0 if the recording does not say. */
uint64_t wall_clock_at(const struct conversion *conversion, uint64_t sample_time);

/* Whether one who has only the converted file should know of it. */
static inline bool is_worth_exporting(const struct pf_finding *finding)
{
    return finding->is_serious || finding->kind == PF_FINDING_LOST_SAMPLES;
}
