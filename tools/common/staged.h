/*
 * A file that is written out of sight and then put in its place at once. It has no name until then, where the file
 * system allows that, so that even SIGKILL leaves nothing behind. Every failure dies.
 */
#pragma once

#include <sys/stat.h>

struct staged_file {
    int descriptor;
    const char *name; /* as the user gave it */
    char *target;     /* with symbolic links followed */
    char *temporary;  /* NULL while it has no name */
    bool replaces;
    int original; /* the locked file that it extends, or -1 */
    struct stat original_status;
};

/* Only its owner can read it. With `replaces` false, a file that appears at `path` meanwhile is left alone. */
struct staged_file *staged_create(const char *path, bool replaces);
/* Starts it as a copy of the file at its path, and makes other runs that extend that file wait. */
void staged_copy_original(struct staged_file *file);
/* Frees it too. */
void staged_commit(struct staged_file *file);

static inline bool is_same_file(const struct stat *a, const struct stat *b)
{
    return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}
