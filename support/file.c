#include "support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

int open_regular_file(const char *path, struct stat *status)
{
    /* Look first, because merely opening a device can have effects. */
    if (stat(path, status) != 0)
        return -1;
    if (!S_ISREG(status->st_mode)) {
        errno = EINVAL;
        return -1;
    }
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

bool map_file(const char *path, struct pf_bytes *content, struct stat *status)
{
    *content = (struct pf_bytes){};
    int descriptor = open_regular_file(path, status);
    if (descriptor < 0)
        return false;
    size_t size = (size_t)status->st_size;
    void *data = size ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : nullptr;
    close(descriptor);
    if (data == MAP_FAILED)
        return false;
    *content = (struct pf_bytes){data, size};
    return true;
}

void unmap_file(struct pf_bytes *content)
{
    if (content->size)
        munmap((void *)content->data, content->size);
    *content = (struct pf_bytes){};
}
