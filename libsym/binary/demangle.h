/* From the name that a symbol table stores to the one that people know. */
#pragma once

#include "support/arena.h"

/* The C++ or Rust name, made in `arena`; or `name` itself if it is not mangled, or is too large once demangled. */
const char *demangle(const char *name, bool with_parameters, struct arena *arena);
