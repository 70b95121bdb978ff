/* The places where a binary's files may be. These functions only propose paths; they work from any thread. */
#pragma once

#include "libsym/binary/identity.h"
#include "support/array.h"

struct search {
    struct pf_symbol_options options;
    struct provenance provenance;
    const char *kcore_dir;      /* NULL unless the recording is a directory */
    ARRAY(const char *) caches; /* directories laid out like ~/.debug */
    struct symbol_dirs *symbol_dirs;
    struct arena arena;
};

/* Paths to try, in order. */
struct candidates {
    ARRAY(const char *) paths;
    struct arena arena;
};

#define AUTO_CANDIDATES [[gnu::cleanup(candidates_free)]]

void candidates_free(struct candidates *candidates);
[[gnu::format(printf, 2, 3)]] void candidates_add(struct candidates *candidates, const char *format, ...);

/* Fails if an option names a file or directory that cannot be read. */
bool search_init(struct search *search, const struct pf_recording *recording, const struct pf_symbol_options *options,
                 struct pf_error *error);
void search_free(struct search *search);

/* Each adds to `found`. `leaf` is the file's name in a cache entry: "elf", "debug", "vdso" or "kallsyms". */
void search_caches(const struct search *search, const struct pf_build_id *id, const char *leaf,
                   struct candidates *found);
/* Files under --symbol-dir with a recorded path's last name, those that share most of the path first. */
void search_dirs_by_name(struct search *search, const char *path, struct candidates *found);
/* Files under --symbol-dir with this id. The first call reads them all, so try other places before. */
void search_dirs_by_id(struct search *search, const struct pf_build_id *id, struct candidates *found);
/* ROOT/usr/lib/debug/.build-id/XX/REST.debug, under --symfs and /. */
void search_debug_dirs(const struct search *search, const struct pf_build_id *id, struct candidates *found);

/* What follows the last slash, or the `!` before an archive's member. */
const char *last_name(const char *path);
