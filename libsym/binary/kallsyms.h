/*
 * The kernel's list of symbols, as /proc/kallsyms or System.map has it: `ADDRESS TYPE NAME [MODULE]`. The functions
 * that take it as const may be called from any thread, the others from one at a time.
 */
#pragma once

#include "libsym/binary/binary.h"

/*
 * `is_by_kernel` says that nobody has edited it. On failure `fault` says what is wrong with the file, as a predicate;
 * it is NULL if there is no such file.
 */
struct kallsyms *kallsyms_read(const char *path, bool is_by_kernel, const char **fault);
void kallsyms_free(struct kallsyms *kallsyms);

/* The address of one of the kernel's own symbols; 0 if there is none. */
uint64_t kallsyms_address_of(struct kallsyms *kallsyms, const char *name);

/* Whether the first function at or after `start` is this module's, and lies within a page of it. */
bool kallsyms_has_module_at(const struct kallsyms *kallsyms, const char *module, uint64_t start);

/* Names are made in `arena`. */
bool kallsyms_find(struct kallsyms *kallsyms, uint64_t address, bool with_modules, struct symbol *symbol,
                   struct arena *arena);
bool kallsyms_find_in_module(const struct kallsyms *kallsyms, uint64_t address, const char *module,
                             struct symbol *symbol, struct arena *arena);
