/* All that the ELF files of one binary tell: addresses, names, lines and code. Each part is read when first asked for.
 */
#pragma once

#include "libsym/binary/binary.h"
#include "libsym/binary/finder.h"
#include "libsym/binary/go_functions.h"

struct image {
    struct elf_files *files;
    struct elf_symbols *symbols;
    struct plt *plt;
    struct go_functions go_functions;
    struct unwind_ranges *ranges;
    struct debug_info *debug;
};

/*
 * The first takes the files over, and the second reads their symbols, which all but image_free() need. Only these four
 * functions take an image whose search failed.
 */
struct image *image_new(struct elf_files *files);
struct image *image_open(struct image *image);
void image_free(struct image *image);
struct pf_origin image_origin(const struct image *image);

static inline bool image_is_found(const struct image *image)
{
    return image && image->files->main;
}

/* False if it was stripped, and no debug file was found. */
bool image_has_all_symbols(const struct image *image);

bool image_find_symbol(struct image *image, uint64_t address, struct symbol *symbol);
uint64_t image_find_lines(struct image *image, uint64_t address, line_receiver *receive, void *context);
struct pf_origin image_debug_origin(struct image *image);
bool image_find_code(struct image *image, const struct pf_function *function, struct pf_code *code);

/* The code of a function in any ELF file. */
bool find_code_in(const struct elf_file *file, const struct pf_function *function, struct pf_code *code);
