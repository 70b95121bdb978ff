#include "libsym/binary/elf_file.h"

#include "libsym/binary/archive.h"
#include "support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

static struct cursor whole_file(const struct elf_file *file)
{
    return cursor_over(file->bytes, elf_is_swapped(&file->header));
}

static struct elf_section describe_section(const struct elf_file *file, Elf_Scn *handle)
{
    struct elf_section section = {.handle = handle};
    size_t names;
    if (!handle || !gelf_getshdr(handle, &section.header))
        return (struct elf_section){.name = ""};
    if (elf_getshdrstrndx(file->elf, &names) == 0)
        section.name = elf_strptr(file->elf, names, section.header.sh_name);
    if (!section.name)
        section.name = "";
    return section;
}

bool elf_file_next_section(const struct elf_file *file, struct elf_section *section)
{
    *section = describe_section(file, elf_nextscn(file->elf, section->handle));
    return section->handle != nullptr;
}

struct elf_section elf_file_section_at(const struct elf_file *file, size_t index)
{
    return describe_section(file, elf_getscn(file->elf, index));
}

struct elf_section elf_file_section(const struct elf_file *file, const char *name)
{
    struct elf_section section = {};
    while (elf_file_next_section(file, &section) && strcmp(section.name, name) != 0)
        continue;
    return section;
}

struct cursor elf_file_content(const struct elf_file *file, const struct elf_section *section)
{
    uint64_t size = section->header.sh_type == SHT_NOBITS ? 0 : section->header.sh_size;
    return cursor_at(whole_file(file), size ? section->header.sh_offset : 0, size);
}

struct cursor elf_file_memory_at(const struct elf_file *file, uint64_t address)
{
    for (size_t i = 0; i < file->load_count && file->has_code; i++) {
        uint64_t into = address - file->loads[i].p_vaddr;
        if (into < file->loads[i].p_filesz)
            return cursor_at(whole_file(file), file->loads[i].p_offset + into, file->loads[i].p_filesz - into);
    }
    return cursor_at(whole_file(file), 0, 0);
}

static void read_notes(struct elf_file *file, uint64_t offset, uint64_t size)
{
    if (!file->build_id.size)
        file->build_id = build_id_in_notes(cursor_at(whole_file(file), offset, size));
}

static const char *read_sections(struct elf_file *file)
{
    size_t count;
    if (elf_getshdrnum(file->elf, &count) != 0 || (file->header.e_shoff && !count))
        return "is cut short, or its section headers are damaged";
    bool has_real_code = false, has_hollow_code = false;
    for (struct elf_section section = {}; elf_file_next_section(file, &section);) {
        const GElf_Shdr *header = &section.header;
        bool is_hollow = header->sh_type == SHT_NOBITS;
        if (header->sh_flags & SHF_EXECINSTR)
            *(is_hollow ? &has_hollow_code : &has_real_code) = true;
        if (is_hollow || !header->sh_size)
            continue;
        if (header->sh_type == SHT_NOTE)
            read_notes(file, header->sh_offset, header->sh_size);
        file->has_symtab |= header->sh_type == SHT_SYMTAB;
        file->has_dwarf |= strcmp(section.name, ".debug_info") == 0 || strcmp(section.name, ".zdebug_info") == 0;
        file->has_debug_frame |= strcmp(section.name, ".debug_frame") == 0;
    }
    file->has_code = has_real_code || !has_hollow_code;
    return nullptr;
}

static const char *read_segments(struct elf_file *file)
{
    const char *damaged = "has damaged program headers";
    size_t count; /* libelf checks it against the file's size */
    if (elf_getphdrnum(file->elf, &count) != 0)
        return damaged;
    file->loads = allocate(count + 1, sizeof *file->loads);
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr segment;
        if (!gelf_getphdr(file->elf, (int)i, &segment))
            return damaged;
        if (segment.p_type == PT_LOAD)
            file->loads[file->load_count++] = segment;
        else if (segment.p_type == PT_DYNAMIC)
            file->dynamic = segment;
        else if (segment.p_type == PT_GNU_EH_FRAME)
            file->eh_frame_header = segment;
        else if (segment.p_type == PT_NOTE)
            read_notes(file, segment.p_offset, segment.p_filesz);
    }
    return nullptr;
}

static const char *read_headers(struct elf_file *file, int descriptor)
{
    file->elf = elf_begin(descriptor, ELF_C_READ_MMAP, nullptr);
    if (!file->elf || elf_kind(file->elf) != ELF_K_ELF || !gelf_getehdr(file->elf, &file->header))
        return "has a damaged ELF header";
    file->bytes.data = (const uint8_t *)elf_rawfile(file->elf, &file->bytes.size);
    if (!file->bytes.data)
        return "cannot be read";
    elf_cntl(file->elf, ELF_C_FDDONE);
    const char *fault = read_sections(file);
    return fault ? fault : read_segments(file);
}

static bool has_elf_magic(int descriptor)
{
    char magic[SELFMAG];
    return pread(descriptor, magic, sizeof magic, 0) == sizeof magic && memcmp(magic, ELFMAG, sizeof magic) == 0;
}

/* Takes the descriptor over. */
static struct elf_file *open_descriptor(const char *path, int descriptor, bool is_copy, const char **fault)
{
    struct elf_file *file = allocate(1, sizeof *file);
    *file = (struct elf_file){.path = allocate_format("%s", path), .copy = is_copy ? descriptor : -1};
    *fault = has_elf_magic(descriptor) ? read_headers(file, descriptor) : "is not an ELF file";
    if (!is_copy)
        close(descriptor);
    if (!*fault)
        return file;
    elf_file_free(file);
    return nullptr;
}

/* libelf writes to an image that it is given in memory, so handles cannot share one. They can share a file. */
struct elf_file *elf_file_from_bytes(const char *name, struct pf_bytes bytes, const char **fault)
{
    int copy = memfd_create("elf", MFD_CLOEXEC);
    if (copy >= 0 && write(copy, bytes.data, bytes.size) == (ssize_t)bytes.size)
        return open_descriptor(name, copy, true, fault);
    if (copy >= 0)
        close(copy);
    *fault = "could not be copied to memory";
    return nullptr;
}

static const char *fault_of_errno(void)
{
    if (errno == ENOENT || errno == ENOTDIR || errno == ENAMETOOLONG)
        return nullptr;
    return errno == EINVAL ? "is not a regular file" : errno == EACCES ? "may not be read" : "cannot be opened";
}

/* `member` is NULL for a file that is compressed as a whole. */
static struct elf_file *open_packaged(const char *path, const char *container, const char *member, const char **fault)
{
    struct pf_bytes content;
    struct stat status;
    if (!map_file(container, &content, &status)) {
        *fault = fault_of_errno();
        return nullptr;
    }
    AUTO_BUFFER struct buffer room = {};
    struct pf_bytes bytes = member ? archive_member(content, member, &room) : decompress(content, &room);
    *fault = member ? "is not in its archive, or the archive is damaged" : "cannot be decompressed";
    struct elf_file *file = bytes.size ? elf_file_from_bytes(path, bytes, fault) : nullptr;
    if (file)
        file->status = status;
    unmap_file(&content);
    return file;
}

struct elf_file *elf_file_open(const char *path, const char **fault)
{
    struct stat status;
    int descriptor = open_regular_file(path, &status);
    if (descriptor < 0) {
        *fault = fault_of_errno();
        const char *mark = strrchr(path, '!');
        if (*fault || !mark)
            return nullptr;
        AUTO_FREE char *archive = allocate_format("%.*s", (int)(mark - path), path);
        return open_packaged(path, archive, mark + 1 + (mark[1] == '/'), fault);
    }
    /* The build-id cache keeps a compressed module under the name "elf". */
    if (!has_elf_magic(descriptor) && (strstr(path, ".ko.") || strstr(path, "/.build-id/"))) {
        close(descriptor);
        return open_packaged(path, path, nullptr, fault);
    }
    struct elf_file *file = open_descriptor(path, descriptor, false, fault);
    if (file)
        file->status = status;
    return file;
}

int elf_file_reopen(const struct elf_file *file)
{
    if (file->copy >= 0)
        return fcntl(file->copy, F_DUPFD_CLOEXEC, 0);
    struct stat status;
    int descriptor = open_regular_file(file->path, &status);
    if (descriptor < 0 || (status.st_ino == file->status.st_ino && status.st_mtime == file->status.st_mtime))
        return descriptor;
    close(descriptor);
    return -1;
}

void elf_release_pages(Elf *elf)
{
    size_t size;
    char *bytes = elf_rawfile(elf, &size);
    /* Where libelf could not map the file it has read it into the heap, and then not to the start of a page. */
    if (bytes && (uintptr_t)bytes % (uintptr_t)getpagesize() == 0)
        madvise(bytes, size, MADV_DONTNEED);
}

void elf_file_close_copy(struct elf_file *file)
{
    if (file->copy >= 0)
        close(file->copy);
    file->copy = -1;
}

void elf_file_free(struct elf_file *file)
{
    if (!file)
        return;
    elf_end(file->elf);
    elf_file_close_copy(file);
    free(file->loads);
    free(file->path);
    free(file);
}
