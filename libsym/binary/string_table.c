#include "libsym/binary/string_table.h"

#include <unistd.h>

enum {
    HUGE_TABLE = 4 << 20,
    LONGEST_COPY = 1024,
};

/* The lowest free number is given out, so refusing high ones leaves most descriptors for opening other files. */
static int spare_descriptor(const struct elf_file *file)
{
    int descriptor = elf_file_reopen(file);
    if (descriptor < getdtablesize() / 4)
        return descriptor;
    close(descriptor);
    return -1;
}

struct string_table string_table_open(const struct elf_file *file, struct pf_bytes bytes)
{
    return (struct string_table){.bytes = bytes,
                                 .file_offset = bytes.data - file->bytes.data,
                                 .descriptor = bytes.size >= HUGE_TABLE ? spare_descriptor(file) : -1};
}

void string_table_close(struct string_table *table)
{
    if (table->descriptor >= 0)
        close(table->descriptor);
    table_free(&table->copies);
    arena_free(&table->arena);
}

const char *string_table_at(struct string_table *table, size_t offset)
{
    char *mapped = (char *)table->bytes.data + offset;
    if (table->descriptor < 0)
        return mapped;
    union table_value *copy = table_slot(&table->copies, offset);
    if (!copy->pointer) {
        char text[LONGEST_COPY];
        ssize_t size = pread(table->descriptor, text, sizeof text, (off_t)(table->file_offset + offset));
        copy->pointer = size > 0 && memchr(text, '\0', size) ? arena_string(&table->arena, text) : mapped;
    }
    return copy->pointer;
}
