/* The search for a binary's separate debug files, and handles for those who read them. */
#include "libsym/binary/finder.h"

#include "libsym/binary/debuginfod.h"
#include "support/worker.h"

#include <libdeflate.h>
#include <libgen.h>
#include <sys/param.h>
#include <unistd.h>

static char *directory_of(const char *path, struct arena *arena)
{
    AUTO_FREE char *resolved = realpath(path, nullptr);
    return dirname(arena_string(arena, resolved ? resolved : path));
}

static int richness(const struct elf_file *file)
{
    return 4 * file->has_dwarf + 2 * file->has_symtab + file->has_debug_frame;
}

static bool is_done(const struct elf_files *files)
{
    return files->debug && files->debug->has_dwarf;
}

static const char *why_not_its_debug_file(struct elf_files *files, const struct elf_file *file)
{
    if (files->main->build_id.size)
        return identity_check_build_id(&files->main->build_id, file, &files->arena);
    if (files->debuglink && libdeflate_crc32(0, file->bytes.data, file->bytes.size) == files->debuglink_checksum)
        return nullptr;
    return arena_format(&files->arena, "%s does not have the checksum that the debug link asks for", file->path);
}

static void try_debug_file(struct elf_files *files, const char *path)
{
    const char *fault;
    struct elf_file *file = elf_file_open(path, &fault);
    if (fault && !files->debug_is_corrupt) {
        files->debug_fault = arena_format(&files->arena, "%s %s", path, fault);
        files->debug_is_corrupt = true;
    }
    if (file && richness(file) > richness(files->debug ? files->debug : files->main)) {
        const char *refusal = why_not_its_debug_file(files, file);
        if (!refusal) {
            elf_file_free(files->debug);
            files->debug = file;
            return;
        }
        if (!files->debug_fault)
            files->debug_fault = refusal;
    }
    elf_file_free(file);
}

/* Tries the candidates, and leaves the list empty for the next place. */
static bool try_place(struct elf_files *files, struct candidates *candidates)
{
    for (size_t i = 0; i < candidates->paths.count && !is_done(files); i++)
        try_debug_file(files, candidates->paths.items[i]);
    candidates->paths.count = 0;
    return is_done(files);
}

/* Where gdb looks. A debug file's own link is never followed, so links cannot loop. */
static void search_debuglink(struct elf_files *files, struct candidates *found)
{
    const char *link = files->debuglink, *symfs = files->search->options.symfs;
    const char *recorded = dirname(arena_string(&found->arena, files->identity.path));
    const char *directories[] = {directory_of(files->main->path, &found->arena), recorded};
    search_dirs_by_name(files->search, link, found);
    for (size_t i = 0; i < COUNT_OF(directories); i++) {
        candidates_add(found, "%s/%s", directories[i], link);
        candidates_add(found, "%s/.debug/%s", directories[i], link);
        candidates_add(found, "/usr/lib/debug%s/%s", directories[i], link);
    }
    if (symfs) {
        candidates_add(found, "%s%s/%s", symfs, recorded, link);
        candidates_add(found, "%s%s/.debug/%s", symfs, recorded, link);
        candidates_add(found, "%s/usr/lib/debug%s/%s", symfs, recorded, link);
    }
}

static void search_by_path(const struct elf_files *files, struct candidates *found)
{
    const char *roots[] = {files->search->options.symfs, ""}, *path = files->identity.path;
    for (size_t i = 0; i < COUNT_OF(roots); i++) {
        if (!roots[i] || path[0] != '/')
            continue;
        candidates_add(found, "%s/usr/lib/debug%s.debug", roots[i], path);
        candidates_add(found, "%s/usr/lib/debug%s", roots[i], path);
    }
}

/* The copy that was found first may be a stripped one, with the whole file in a later place. */
static void search_other_copies(const struct elf_files *files, struct candidates *found)
{
    const char *path = files->identity.path;
    if (files->search->options.symfs)
        candidates_add(found, "%s%s", files->search->options.symfs, path);
    if (path[0] == '/' && strcmp(path, files->main->path) != 0)
        candidates_add(found, "%s", path);
}

static void find_debug_file(struct elf_files *files)
{
    struct search *search = files->search;
    const struct pf_build_id *id = &files->main->build_id;
    AUTO_CANDIDATES struct candidates found = {};
    search_caches(search, id, "debug", &found);
    if (try_place(files, &found))
        return;
    search_dirs_by_id(search, id, &found);
    if (files->debuglink)
        search_debuglink(files, &found);
    search_debug_dirs(search, id, &found);
    if (id->size)
        search_by_path(files, &found);
    if (try_place(files, &found))
        return;

    const char *fault = files->debug_fault;
    bool is_corrupt = files->debug_is_corrupt;
    if (id->size)
        search_other_copies(files, &found);
    if (!try_place(files, &found) && search->options.debuginfod)
        debuginfod_fetch(id, DEBUGINFOD_DEBUG_FILE, &found);
    try_place(files, &found);
    /* That the recorded path now holds something else is no fault of the debug information. */
    files->debug_fault = fault;
    files->debug_is_corrupt = is_corrupt;
}

struct elf_file *elf_files_debug(struct elf_files *files)
{
    HOLD_LOCK(&files->lock);
    if (!files->has_sought_debug && !(files->main->has_dwarf && files->main->has_symtab))
        find_debug_file(files);
    files->has_sought_debug = true;
    return files->debug;
}

/* libdw finds .dwo files through the descriptor's path, so for DWARF it stays open a while. */
static Elf *begin(struct elf_files *files, const struct elf_file *file, bool keeps_descriptor)
{
    int descriptor = elf_file_reopen(file);
    if (descriptor < 0)
        return nullptr;
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, nullptr);
    if (elf_rawfile(elf, nullptr) && keeps_descriptor) {
        HOLD_LOCK(&files->lock);
        array_push(&files->descriptors, descriptor);
        return elf;
    }
    elf_cntl(elf, ELF_C_FDDONE);
    close(descriptor);
    return elf;
}

void elf_files_close_descriptors(struct elf_files *files)
{
    HOLD_LOCK(&files->lock);
    while (files->descriptors.count)
        close(files->descriptors.items[--files->descriptors.count]);
}

Elf *elf_files_begin_code(struct elf_files *files)
{
    return files->main->has_code ? begin(files, files->main, false) : nullptr;
}

Elf *elf_files_begin_debug(struct elf_files *files, const char **path)
{
    const struct elf_file *file = files->main->has_dwarf ? nullptr : elf_files_debug(files);
    if (!file || !(file->has_dwarf || file->has_debug_frame))
        file = files->main;
    if (!file->has_dwarf && !file->has_debug_frame)
        return nullptr;
    *path = file->path;
    return begin(files, file, true);
}

static Elf *begin_first_match(struct elf_files *files, struct candidates *candidates, const struct pf_build_id *id)
{
    Elf *elf = nullptr;
    for (size_t i = 0; i < candidates->paths.count && !elf; i++) {
        const char *fault;
        struct elf_file *file = elf_file_open(candidates->paths.items[i], &fault);
        if (file && build_ids_equal(id, &file->build_id))
            elf = begin(files, file, false);
        elf_file_free(file);
    }
    candidates->paths.count = 0;
    return elf;
}

Elf *elf_files_begin_alternate(struct elf_files *files, const char *path, const void *build_id, size_t build_id_size)
{
    struct search *search = files->search;
    struct pf_build_id id = build_id_of((struct pf_bytes){build_id, build_id_size});
    const struct elf_file *debug = files->main->has_dwarf ? nullptr : elf_files_debug(files);
    AUTO_CANDIDATES struct candidates found = {};
    const char *beside = directory_of((debug ? debug : files->main)->path, &found.arena);
    if (path[0] == '/') {
        if (search->options.symfs)
            candidates_add(&found, "%s%s", search->options.symfs, path);
        candidates_add(&found, "%s", path);
    } else {
        candidates_add(&found, "%s/%s", beside, path);
        candidates_add(&found, "%s/%s", directory_of(files->identity.path, &found.arena), path);
    }
    candidates_add(&found, "%s/%s", beside, last_name(path));
    search_debug_dirs(search, &id, &found);
    search_dirs_by_id(search, &id, &found);
    Elf *elf = begin_first_match(files, &found, &id);
    if (!elf && search->options.debuginfod)
        debuginfod_fetch(&id, DEBUGINFOD_DEBUG_FILE, &found);
    return elf ? elf : begin_first_match(files, &found, &id);
}

/* A debug file keeps its segments' addresses but not their offsets. A mapping of the same size supplies those. */
static bool address_without_code(const struct elf_files *files, uint64_t offset, uint64_t *address)
{
    const struct elf_file *file = files->main;
    uint64_t into = offset - files->identity.code_offset, mapped = files->identity.code_size;
    for (uint64_t page = 4 << 10; page <= 64 << 10 && into < mapped; page *= 4) {
        for (const GElf_Phdr *load = file->loads; load < file->loads + file->load_count; load++) {
            uint64_t start = load->p_vaddr / page * page;
            bool is_first = load == file->loads && !files->identity.code_offset;
            if ((load->p_flags & PF_X) &&
                (is_first || roundup(load->p_vaddr + load->p_memsz, page) - start == mapped)) {
                *address = start + into;
                return true;
            }
        }
    }
    return false;
}

bool elf_files_address_of(const struct elf_files *files, uint64_t offset, uint64_t *address)
{
    const struct elf_file *file = files->main;
    if (!file->has_code)
        return address_without_code(files, offset, address);
    /* Segments may share a page, so the offset itself chooses, not the start of its mapping. */
    for (const GElf_Phdr *load = file->loads; load < file->loads + file->load_count; load++) {
        if (offset - load->p_offset < load->p_filesz) {
            *address = offset - load->p_offset + load->p_vaddr;
            return true;
        }
    }
    return false;
}
