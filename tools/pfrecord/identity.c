#include "tools/pfrecord/identity.h"

#include "support/cursor.h"
#include "support/file.h"
#include "tools/pfrecord/system.h"

#include <elfutils/libdwelf.h>
#include <link.h>
#include <linux/fs.h>
#include <sys/auxv.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

static struct pf_build_id id_from(const void *bytes, ssize_t size)
{
    struct pf_build_id id = {};
    if (size > 0 && size <= (ssize_t)sizeof id.bytes)
        memcpy(id.bytes, bytes, id.size = (uint8_t)size);
    return id;
}

/* Closes it too. */
static struct pf_build_id id_of_elf(Elf *elf)
{
    const void *bytes = nullptr;
    ssize_t size = elf ? dwelf_elf_gnu_build_id(elf, &bytes) : 0;
    struct pf_build_id id = id_from(bytes, size);
    elf_end(elf);
    return id;
}

/* The first way also reaches a deleted file, but takes privileges. By the second, the file may have been replaced. */
static int open_mapped_file(const struct pf_mmap *mmap)
{
    struct stat status;
    AUTO_FREE char *link = allocate_format("/proc/%d/map_files/%jx-%jx", mmap->pid, (uintmax_t)mmap->start,
                                           (uintmax_t)(mmap->start + mmap->size));
    int descriptor = open_regular_file(link, &status);
    if (descriptor >= 0)
        return descriptor;
    AUTO_FREE char *path = allocate_format("/proc/%d/root%s", mmap->pid, mmap->path);
    return stat(path, &status) == 0 && status.st_ino == mmap->inode ? open_regular_file(path, &status) : -1;
}

void identify_mapping(struct pf_mmap *mmap, bool by_build_id)
{
    int descriptor = mmap->inode ? open_mapped_file(mmap) : -1;
    if (descriptor < 0)
        return;
    elf_version(EV_CURRENT);
    if (by_build_id)
        mmap->build_id = id_of_elf(elf_begin(descriptor, ELF_C_READ, nullptr));
    unsigned generation[2] = {}; /* the request is declared with a long, but file systems store an int */
    if (!mmap->build_id.size && ioctl(descriptor, FS_IOC_GETVERSION, generation) == 0)
        mmap->inode_generation = generation[0];
    close(descriptor);
}

struct pf_build_id build_id_of_own_vdso(void)
{
    ElfW(Ehdr) *header = (void *)getauxval(AT_SYSINFO_EHDR);
    if (!header)
        return (struct pf_build_id){};
    /* The section headers come last. libelf may write to the image that it is given. */
    AUTO_BUFFER struct buffer image = {};
    put_bytes(&image, header, header->e_shoff + (size_t)header->e_shnum * header->e_shentsize);
    elf_version(EV_CURRENT);
    return id_of_elf(elf_memory(image.data, image.size));
}

struct pf_build_id build_id_in_notes_file(const char *path)
{
    AUTO_BUFFER struct buffer content = {};
    if (!read_file(&content, "%s", path))
        return (struct pf_build_id){};
    struct cursor in = cursor_over((struct pf_bytes){(const uint8_t *)content.data, content.size}, false);
    while (cursor_left(&in)) {
        size_t name_size = cursor_u32(&in), size = cursor_u32(&in), type = cursor_u32(&in);
        struct pf_bytes name = cursor_bytes(&in, roundup(name_size, 4)), id = cursor_bytes(&in, roundup(size, 4));
        if (cursor_ok(&in) && type == NT_GNU_BUILD_ID && name_size == 4 && !memcmp(name.data, "GNU", 4))
            return id_from(id.data, (ssize_t)size);
    }
    return (struct pf_build_id){};
}
