/* OpenHarmony's hiperf: what its modules share. */
#pragma once

#include "libparse/dialects/dialect.h"
#include "libparse/dialects/hiperf/merged.h"
#include "libparse/dialects/hiperf/stack_table.h"
#include "libparse/dialects/symbols.h"

/* Features. The last three have had other numbers. */
enum {
    HIPERF_SYMBOL_FILES = 192,
    HIPERF_WORKLOAD,
    HIPERF_RECORD_TIME,
    HIPERF_CPU_OFF,
    HIPERF_DEVHOST,
    HIPERF_STACK_TABLE,
    HIPERF_ADD_COUNTER,
};

constexpr int HIPERF_MERGED_LIBRARIES = 82; /* a record */

struct hiperf {
    struct stack_tables stacks;
    struct symbol_tables tables;
    struct interner files; /* from a path to its struct symbol_file */
    struct merged_libraries merged;
    struct table merged_bases; /* from a pid to where its merged library starts, plus 1 */
};

extern const struct dialect hiperf_dialect;

static inline struct hiperf *hiperf_of(const struct pf_recording *recording)
{
    return recording->dialect_state;
}

/* A length, and that many bytes ending with a NUL. */
static inline const char *hiperf_string(struct cursor *in)
{
    struct cursor field = cursor_part(in, cursor_u32(in));
    const char *text = cursor_left(&field) ? cursor_string(&field) : "";
    if (!cursor_ok(&field))
        cursor_fail(in);
    return text;
}

/* features.c */
const struct feature_type *hiperf_feature_type(const struct pf_recording *recording, const struct pf_feature *feature);

/* records.c */
const struct record_type *hiperf_record_type(uint32_t type);

/* symbol_files.c */
extern const struct feature_type hiperf_symbol_files_feature;
void hiperf_place(struct pf_recording *recording, const struct pf_record *record, struct pf_placement *placement);
const struct pf_embedded_table *hiperf_unmapped_symbols(struct pf_recording *recording, int32_t pid, const char **path);
