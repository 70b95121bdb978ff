#pragma once

#include <string.h>

/* What follows the last slash, or the whole path if nothing does. NULL gives NULL. */
static inline const char *base_name(const char *path)
{
    const char *slash = path ? strrchr(path, '/') : nullptr;
    return slash && slash[1] ? slash + 1 : path;
}
