/* Replacing the raw recording with a packed one, unless something would be lost by that. */
#pragma once

#include <sys/stat.h>

/* False, after a message, if the raw one stays. `raw` is the file that was recorded to `path`. */
bool pack_in_place(const char *path, const struct stat *raw);
