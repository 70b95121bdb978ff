/*
 * The names of an ELF symbol table. Touching one maps the 64 KB around it, so a few thousand would make all of a huge
 * table resident. The names of such a table are therefore read from the file, while descriptors are plentiful.
 */
#pragma once

#include "libsym/binary/elf_file.h"
#include "support/table.h"

struct string_table {
    struct pf_bytes bytes; /* in the mapped file */
    uint64_t file_offset;
    int descriptor;      /* -1 where the mapping is used */
    struct table copies; /* by offset */
    struct arena arena;
};

/* `bytes` lie in `file`, and end with a NUL. */
struct string_table string_table_open(const struct elf_file *file, struct pf_bytes bytes);
void string_table_close(struct string_table *table);

/* `offset` is inside the table. The string lives until that is closed. */
const char *string_table_at(struct string_table *table, size_t offset);
