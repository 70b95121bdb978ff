/* Programs, libraries and the vDSO: names from their ELF files, and from the recording where it has some. */
#include "libsym/binary/mapped.h"

#include "libsym/binary/image.h"
#include "support/match.h"

#include <link.h>
#include <sys/auxv.h>
#include <sys/param.h>

constexpr int HUGE_PAGE = 2 << 20;

/*
 * Some servers copy their code to huge pages and map those over the original. Unmapping is never recorded, so a JIT
 * that reuses a closed library's addresses looks much the same; hence the new memory must be huge or an exact cover.
 */
bool is_moved_text(const struct pf_mmap *mmap, const struct pf_mapping *covered)
{
    if (!covered || !covered->binary || binary_of(covered->binary)->source != &native_source)
        return false;
    const struct identity *file = &((const struct mapped *)binary_of(covered->binary)->state)->identity;
    uint64_t end = mmap->start + mmap->size;
    if (mmap->start + covered->bias - file->code_offset >= file->code_size)
        return false;
    if (starts_with(mmap->path, "/anon_hugepage"))
        return end <= roundup(covered->end, HUGE_PAGE);
    if ((mmap->start | end) % HUGE_PAGE == 0)
        return end <= covered->end;
    return mmap->start == covered->start && end == covered->end;
}

static struct elf_file *own_vdso(void)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return nullptr;
    /* The section headers come last. */
    struct pf_bytes image = {(const uint8_t *)header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize};
    const char *fault;
    return elf_file_from_bytes("[vdso]", image, &fault);
}

/* The vDSO is part of the kernel, so this process has the recorded one if it runs on the recorded kernel. */
static void try_own_vdso(const struct mapped *mapped, struct elf_files *files)
{
    const struct provenance *provenance = &mapped->search->provenance;
    const struct pf_build_id *id = &mapped->identity.build_id;
    struct elf_file *vdso = own_vdso();
    if (vdso && build_ids_equal(id, &vdso->build_id)) {
        elf_files_adopt(files, vdso, (struct pf_origin){.status = PF_BINARY_VERIFIED});
    } else if (vdso && !id->size && !mapped->identity.is_foreign && provenance->has_this_release &&
               provenance->has_this_hostname && mapped->is_compat_vdso != elf_file_is_64_bit(vdso)) {
        elf_files_adopt(
            files, vdso,
            (struct pf_origin){.status = PF_BINARY_UNVERIFIED,
                               .reason = "the recording has no build id for it, only this kernel's release"});
    } else {
        elf_file_free(vdso);
        files->origin.reason = "it belongs to a kernel that is not shown to be the running one";
        files->origin.advice = "Run `perf archive` where the recording was made, and unpack the result beside it.";
    }
}

static struct image *find_image(struct mapped *mapped)
{
    if (!mapped->image) {
        struct elf_files *files = elf_files_find(mapped->search, &mapped->identity, nullptr, nullptr);
        if (!files->main && strcmp(mapped->identity.path, "[vdso]") == 0)
            try_own_vdso(mapped, files);
        mapped->image = image_new(files);
    }
    return mapped->image;
}

static struct pf_origin open_native(struct binary *binary)
{
    struct mapped *mapped = binary->state;
    const struct elf_files *files = image_open(find_image(mapped))->files;
    struct pf_origin origin = image_origin(mapped->image);
    if (!files->main && mapped->placement.table) {
        /* The names are safe, but a file that was offered and refused is still worth a word. */
        bool was_offered = origin.is_corrupt || origin.status == PF_BINARY_MISMATCHED;
        origin.status = PF_BINARY_VERIFIED;
        return was_offered ? origin : embedded_origin;
    }
    if (files->main && mapped->is_inferred) {
        origin.status = PF_BINARY_UNVERIFIED;
        origin.reason = "anonymous memory replaced its code, and is inferred to be a copy on huge pages";
        origin.advice = nullptr;
    }
    return origin;
}

static bool native_address_of(struct binary *binary, uint64_t offset, uint64_t *address)
{
    const struct mapped *mapped = binary->state;
    if (image_is_found(mapped->image) && elf_files_address_of(mapped->image->files, offset, address))
        return true;
    return embedded_source.address_of(binary, offset, address);
}

static bool find_native_symbol(struct binary *binary, uint64_t address, struct symbol *symbol)
{
    const struct mapped *mapped = binary->state;
    struct image *image = mapped->image;
    bool is_in_file = image_is_found(image) && image_find_symbol(image, address, symbol);
    /* The recorder saw the right file, but perhaps a stripped one. */
    if (is_in_file && symbol->name && image_has_all_symbols(image) && image->files->origin.status == PF_BINARY_VERIFIED)
        return true;
    return embedded_source.find_symbol(binary, address, symbol) || is_in_file;
}

static struct elf_files *native_files(struct binary *binary)
{
    const struct image *image = find_image(binary->state);
    return image_is_found(image) ? image->files : nullptr;
}

const struct symbol_source native_source = {
    .open = open_native,
    .free = mapped_free,
    .address_of = native_address_of,
    .find_symbol = find_native_symbol,
    .find_lines = mapped_find_lines,
    .debug_origin = mapped_debug_origin,
    .find_code = mapped_find_code,
    .elf_files = native_files,
};
