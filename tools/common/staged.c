#include "tools/common/staged.h"

#include "support/memory.h"
#include "tools/common/ending.h"
#include "tools/common/tool.h"

#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/sendfile.h>
#include <unistd.h>

static char *directory_of(const char *path)
{
    AUTO_FREE char *copy = allocate_format("%s", path);
    return allocate_format("%s", dirname(copy));
}

static void choose_temporary_name(struct staged_file *file)
{
    uint64_t unique;
    if (getrandom(&unique, sizeof unique, 0) < 0)
        die("cannot create %s: %m", file->name);
    AUTO_FREE char *directory = directory_of(file->target);
    file->temporary = allocate_format("%s/.pftools-%jx", directory, (uintmax_t)unique);
    ending_set_litter(file->temporary);
}

struct staged_file *staged_create(const char *path, bool replaces)
{
    struct staged_file *file = allocate(1, sizeof *file);
    *file = (struct staged_file){.name = path, .target = realpath(path, nullptr), .replaces = replaces, .original = -1};
    if (!file->target)
        file->target = allocate_format("%s", path);

    /* An unnamed file gets its name through /proc. NFS and FAT have no such files. */
    AUTO_FREE char *directory = directory_of(file->target);
    file->descriptor = access("/proc/self/fd", X_OK) ? -1 : open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, 0600);
    if (file->descriptor < 0) {
        choose_temporary_name(file);
        file->descriptor = open(file->temporary, O_CREAT | O_EXCL | O_RDWR | O_CLOEXEC, 0600);
    }
    if (file->descriptor < 0)
        die("cannot create %s: %m", path);
    return file;
}

static bool original_is_current(const struct staged_file *file)
{
    const struct stat *then = &file->original_status;
    struct stat now;
    return stat(file->target, &now) == 0 && is_same_file(&now, then) && now.st_size == then->st_size &&
           now.st_mtim.tv_sec == then->st_mtim.tv_sec && now.st_mtim.tv_nsec == then->st_mtim.tv_nsec;
}

void staged_copy_original(struct staged_file *file)
{
    /* The run that held the lock has put another file at the path. */
    do {
        if (file->original >= 0)
            close(file->original);
        file->original = open(file->target, O_RDWR | O_CLOEXEC);
        if (file->original < 0 || flock(file->original, LOCK_EX) || fstat(file->original, &file->original_status))
            die("cannot add to %s: %m", file->name);
    } while (!original_is_current(file));

    for (ssize_t copied; (copied = sendfile(file->descriptor, file->original, nullptr, 1 << 30));)
        if (copied < 0)
            die("cannot write to %s: %m", file->name);
}

static bool link_to(const struct staged_file *file, const char *path)
{
    AUTO_FREE char *source = allocate_format("/proc/self/fd/%d", file->descriptor);
    return linkat(AT_FDCWD, source, AT_FDCWD, path, AT_SYMLINK_FOLLOW) == 0;
}

static bool put_in_place(struct staged_file *file)
{
    if (!file->temporary) {
        if (!file->replaces)
            return link_to(file, file->target);
        choose_temporary_name(file);
        if (!link_to(file, file->temporary))
            return false;
    } else if (!file->replaces && access(file->target, F_OK) == 0) {
        errno = EEXIST;
        return false;
    }
    return rename(file->temporary, file->target) == 0;
}

void staged_commit(struct staged_file *file)
{
    /* A network file system reports a full disk only on closing. What is extended cannot be made again, so it must
     * also survive a power cut. */
    if (close(dup(file->descriptor)) || (file->original >= 0 && fsync(file->descriptor)))
        die("cannot write to %s: %m", file->name);
    if (file->original >= 0 && !original_is_current(file))
        die("%s was changed by another program meanwhile, so nothing was added", file->name);
    if (!put_in_place(file))
        die("cannot create %s: %m", file->name);
    ending_set_litter(nullptr);
    close(file->descriptor);
    if (file->original >= 0)
        close(file->original);
    free(file->temporary);
    free(file->target);
    free(file);
}
