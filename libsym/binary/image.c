#include "libsym/binary/image.h"

#include "libsym/binary/plt.h"
#include "libsym/binary/unwind_ranges.h"
#include "libsym/debug/debug_info.h"

#include <sys/param.h>

struct image *image_new(struct elf_files *files)
{
    struct image *image = allocate(1, sizeof *image);
    image->files = files;
    return image;
}

struct image *image_open(struct image *image)
{
    struct elf_files *files = image->files;
    if (files->main) {
        image->symbols = elf_symbols_read(files->main, files->main->has_symtab ? nullptr : elf_files_debug(files));
        image->plt = plt_new(files->main, image->symbols);
        if (!image_has_all_symbols(image))
            image->go_functions = go_functions_of(files->main);
    }
    return image;
}

void image_free(struct image *image)
{
    if (!image)
        return;
    debug_info_free(image->debug);
    unwind_ranges_free(image->ranges);
    plt_free(image->plt);
    elf_symbols_free(image->symbols);
    elf_files_free(image->files);
    free(image);
}

bool image_has_all_symbols(const struct image *image)
{
    const struct elf_files *files = image->files;
    return files->main->has_symtab || (files->debug && files->debug->has_symtab);
}

struct pf_origin image_origin(const struct image *image)
{
    const struct elf_files *files = image->files;
    struct pf_origin origin = files->origin;
    if (!files->main)
        return origin;
    const char *fault = elf_symbols_fault(image->symbols);
    if (fault || (!image_has_all_symbols(image) && files->debug_fault)) {
        origin.reason = fault ? fault : files->debug_fault;
        origin.is_corrupt = fault || files->debug_is_corrupt;
        origin.advice = fault ? "Pass --symbol-dir with an intact copy." : "Pass --symbol-dir with its debug file.";
    } else if (!origin.reason && !files->main->has_code) {
        origin.reason = "only its debug file was found, which has no code and no unwind tables";
        origin.advice = "Pass --symbol-dir with the binary itself.";
    }
    return origin;
}

/* A signal handler returns to the very start of one, so as a caller it is looked up at the byte before. */
static bool find_trampoline_after(struct image *image, uint64_t address, struct symbol *symbol)
{
    static const char *const names[] = {
        "__restore_rt",          "__restore",          "__default_rt_sa_restorer", "__default_sa_restorer",
        "__kernel_rt_sigreturn", "__kernel_sigreturn", "__vdso_rt_sigreturn"};
    struct symbol next;
    if (!elf_symbols_find_start(image->symbols, address + 1, &next))
        return false;
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        if (strcmp(next.name, names[i]) == 0) {
            *symbol = next;
            return true;
        }
    }
    return false;
}

bool image_find_symbol(struct image *image, uint64_t address, struct symbol *symbol)
{
    if (plt_find(image->plt, address, symbol))
        return true;
    bool is_sized = false, is_named = elf_symbols_find(image->symbols, address, symbol, &is_sized);
    if (is_sized || go_functions_find(&image->go_functions, address, symbol) ||
        find_trampoline_after(image, address, symbol))
        return true;
    if (!image->ranges)
        image->ranges = unwind_ranges_read(image->files->main);
    /* A symbol without a size must not swallow the stripped functions after it. */
    struct symbol range;
    if (!unwind_ranges_find(image->ranges, address, &range) || (is_named && range.address <= symbol->address))
        return is_named;
    /* One range may hold several functions, and those that have symbols are not part of this one. */
    uint64_t start = MAX(range.address, elf_symbols_end_before(image->symbols, address));
    *symbol = (struct symbol){.address = start, .size = range.address + range.size - start};
    return true;
}

static struct debug_info *debug_info_of(struct image *image)
{
    if (!image->debug) {
        image->debug = debug_info_open(image->files);
        elf_files_close_descriptors(image->files);
    }
    return image->debug;
}

uint64_t image_find_lines(struct image *image, uint64_t address, line_receiver *receive, void *context)
{
    return debug_info_find(debug_info_of(image), address, receive, context);
}

struct pf_origin image_debug_origin(struct image *image)
{
    struct elf_files *files = image->files;
    struct pf_origin origin = debug_info_origin(debug_info_of(image));
    if (origin.status == PF_BINARY_VERIFIED)
        origin.status = files->origin.status;
    if (!files->main->has_dwarf && !elf_files_debug(files) && files->debug_fault) {
        origin.status = files->debug_is_corrupt ? PF_BINARY_MISSING : PF_BINARY_MISMATCHED;
        origin.reason = files->debug_fault;
        origin.is_corrupt = files->debug_is_corrupt;
    }
    return origin;
}

bool find_code_in(const struct elf_file *file, const struct pf_function *function, struct pf_code *code)
{
    struct cursor in = elf_file_memory_at(file, function->address);
    if (file->header.e_type == ET_REL) {
        struct elf_section text = elf_file_section(file, ".text");
        in = elf_file_content(file, &text);
        cursor_skip(&in, function->address);
    }
    *code = (struct pf_code){
        .bytes = cursor_bytes(&in, MIN(function->size, cursor_left(&in))),
        .machine = file->header.e_machine,
        .is_64_bit = elf_file_is_64_bit(file),
        .is_big_endian = file->header.e_ident[EI_DATA] == ELFDATA2MSB,
    };
    return code->bytes.size != 0;
}

bool image_find_code(struct image *image, const struct pf_function *function, struct pf_code *code)
{
    if (!find_code_in(image->files->main, function, code))
        return false;
    code->is_thumb = code->machine == EM_ARM && !plt_find(image->plt, function->address, &(struct symbol){}) &&
                     elf_symbols_is_thumb(image->symbols, function->address);
    return true;
}
