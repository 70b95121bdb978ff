/* Some whole lines of a kallsyms, in any order, and an index of them. */
#pragma once

#include "libsym/binary/address_index.h"
#include "libsym/binary/binary.h"

struct kallsyms_part {
    struct pf_bytes text;
    address_index index; /* the value is where the line's type stands in the text */
    bool was_sorted, has_hidden_addresses;
};

/* The other functions need this done. */
void part_index(struct kallsyms_part *part);

/* The start of the last symbol at or before an address; 0 if there is none. */
uint64_t part_floor(const struct kallsyms_part *part, uint64_t address);

/* As in kallsyms.h. */
uint64_t part_address_of(const struct kallsyms_part *part, const char *name);
bool part_has_module_at(const struct kallsyms_part *part, const char *module, uint64_t start);
/* `module` is the one that the symbol must belong to: "" for the kernel itself, or NULL for any. */
bool part_find(const struct kallsyms_part *part, uint64_t address, const char *module, struct symbol *symbol,
               struct arena *arena);
