/* Filling in a struct pf_error. */
#pragma once

#include <pftools/base.h>

/* Always returns false, so that a caller can write `return fail(error, ...)`. `%m` gives errno's text. */
[[gnu::format(printf, 2, 3)]] bool fail(struct pf_error *error, const char *format, ...);
