/* The symbols that simpleperf stores, in its three forms, and its arithmetic from an address to them. */
#pragma once

#include "libparse/dialects/simpleperf/simpleperf.h"

enum file_type {
    FILE_KERNEL,
    FILE_MODULE,
    FILE_ELF,
    FILE_DEX,
    FILE_SYMBOL_MAP,
    FILE_UNKNOWN,
};

constexpr uint64_t UNKNOWN_OFFSET = UINT64_MAX;

struct symbol_file {
    const char *path;
    uint32_t type;
    uint64_t min_vaddr;
    uint64_t offset; /* of min_vaddr: in the file for ELF, in memory for a module */
    struct pf_embedded_table *table;
};

/* Gives the file its table, or finds the one listed earlier under that path. The path is copied. */
const struct symbol_file *symbol_files_add(struct pf_recording *recording, struct symbol_file file);
/* The name is copied. */
void symbol_file_add_symbol(const struct symbol_file *file, struct pf_embedded_symbol symbol);

void simpleperf_place(struct pf_recording *recording, const struct pf_record *record, struct pf_placement *placement);
const struct pf_embedded_table *simpleperf_unmapped_symbols(struct pf_recording *recording, int32_t pid,
                                                            const char **path);
const struct pf_embedded_symbol *simpleperf_dex_method(struct pf_recording *recording, struct pf_bytes name,
                                                       const char **path);

/* file_features.c: since late 2016. */
extern const struct feature_type simpleperf_file_feature, simpleperf_file2_feature;
void describe_file_head(const struct symbol_file *file, struct pf_visitor *out);

/* symbol_records.c: the kernel's at any time, and all others in mid-2016. */
extern const struct record_type simpleperf_kernel_symbol_record, simpleperf_dso_record, simpleperf_symbol_record;
/* They come after the mappings that need them, so they are gathered beforehand. */
void gather_symbol_records(struct pf_recording *recording, struct cursor data);
