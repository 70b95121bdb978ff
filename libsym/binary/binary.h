/*
 * The set of binaries, and the one interface to every source of symbols: ELF files, tables in the recording, kallsyms,
 * JIT maps and dumps. A source only finds things. binary.c does the locking, the demangling and the interning.
 */
#pragma once

#include "support/arena.h"

#include <pftools/profile.h>
#include <pthread.h>

struct symbol {
    uint64_t address, size; /* the address identifies the function within its binary */
    const char *name;       /* as stored; NULL for a function that only its unwind range shows */
    const char *library;
    const char *const *aliases;
    bool is_ambiguous;
};

/* One link of an inline chain, innermost first. */
struct source_line {
    const char *inlined_name; /* the linkage name if there is one; NULL in the last link, the physical function's */
    const char *file;
    uint32_t line;
};

typedef void line_receiver(void *context, const struct source_line *line);

struct binary;

/* How many ids pf_function_id() has given out, over all binaries of a set. */
struct function_count {
    uint32_t ids;
};

/* Each function is called with the binary's lock held, and may be NULL. Strings must live until `free`, except those
 * given to a line_receiver. */
struct symbol_source {
    /* Called once, before any other but `elf_files` and `free`, which come even if nothing was opened. It sets `state`
     * if it needs one, and may replace the binary's `source`. */
    struct pf_origin (*open)(struct binary *binary);
    void (*free)(struct binary *binary);
    /* False if the offset has no address. Without this function, the two are equal. */
    bool (*address_of)(struct binary *binary, uint64_t offset, uint64_t *address);
    bool (*find_symbol)(struct binary *binary, uint64_t address, struct symbol *symbol);
    /* Gives the address before which all that follow have the same chain; 0 if that is not known. */
    uint64_t (*find_lines)(struct binary *binary, uint64_t address, line_receiver *receive, void *context);
    struct pf_origin (*debug_origin)(struct binary *binary);
    bool (*find_code)(struct binary *binary, const struct pf_function *function, struct pf_code *code);
    /* NULL if it has no ELF file. Unwinding need not wait for its symbols. */
    struct elf_files *(*elf_files)(struct binary *binary);
};

struct binary {
    struct pf_binary public;
    struct binaries *set;
    const struct symbol_source *source;
    void *state;        /* the source's */
    struct arena arena; /* for whoever holds the lock */
    pthread_mutex_t lock;
    struct binary_names *names; /* binary.c */
    const struct proguard *proguard;
    _Atomic(struct unwind_tables *) unwind_tables; /* libsym/unwind */
    bool is_jitdump, has_frames;
    bool is_sealed; /* its source is never asked: a packed recording carries its names elsewhere */
};

static inline struct binary *binary_of(const struct pf_binary *binary)
{
    return (struct binary *)binary;
}

/* For binaries.c. */
void binary_init(struct binary *binary, const struct pf_symbol_options *options, struct function_count *count);
void binary_free(struct binary *binary);

/* Any thread. False if the binary is missing or the offset lies outside it. */
bool binary_address_of(struct binary *binary, uint64_t offset, uint64_t *address);
/* Any thread. The one function that stands for all that has no name. */
const struct pf_function *binary_unknown_function(struct binary *binary);
/* Any thread. NULL if the binary has no ELF file. */
struct elf_files *binary_elf_files(struct binary *binary);

/* The rest is for the thread that reads the recording, and opens no file unless it says so. */

/* Fails if an option names a file or directory that cannot be read. */
struct binaries *binaries_new(struct pf_recording *recording, const struct pf_symbol_options *options, unsigned jobs,
                              struct pf_error *error);
/* Waits for the one that opens the kernel ahead. */
void binaries_stop_thread(struct binaries *set);
void binaries_free(struct binaries *set);
struct binary *binaries_at(const struct binaries *set, size_t id);
struct binary *binaries_add(struct binaries *set, struct pf_binary identity, const struct symbol_source *source,
                            void *state);

/* What an MMAP, MMAP2 or KSYMBOL record maps. `covered` is what lay at its start before, or NULL. False if the record
 * is to be ignored. A KSYMBOL that removes code gives a mapping with no binary. */
bool binaries_map(struct binaries *set, const struct pf_record *record, const struct pf_mapping *covered,
                  struct pf_mapping *mapping, bool *in_kernel_space);
/* The binary with this id, which is about to get a frame. */
struct binary *binaries_use(struct binaries *set, uint32_t id);
/* The binary for a run-time address that no mapping holds, in which the offset is that address. Never NULL. */
struct binary *binaries_unmapped(struct binaries *set, unsigned cpumode, int32_t pid, uint64_t address);
/* Whether that may differ from one address to the next. */
bool binaries_may_name_gaps(const struct binaries *set);
