/* The files of one native binary: the one that ran, and its separate debug file. These work from any thread. */
#pragma once

#include <libelf.h>

struct elf_files;

/* False if no segment holds the offset. */
bool elf_files_address_of(const struct elf_files *files, uint64_t offset, uint64_t *address);

/* Handles are not thread-safe, so each user gets one of its own, and ends it with elf_end(). */

/* The file that holds the code and .eh_frame. NULL if only a debug file was found. */
Elf *elf_files_begin_code(struct elf_files *files);
/* The file that holds DWARF, which may be the same one. NULL if there is none. `path` lives as long as the binary. */
Elf *elf_files_begin_debug(struct elf_files *files, const char **path);
/* The file that dwz moved shared DWARF to, as .gnu_debugaltlink names it. NULL if it is not found. */
Elf *elf_files_begin_alternate(struct elf_files *files, const char *path, const void *build_id, size_t build_id_size);
