/* Java on Android: the original names of obfuscated methods, and stacks without the interpreter's own frames. */
#pragma once

#include "libsym/process/stacks.h"

struct proguard *proguard_open(const char *path, struct pf_error *error);
void proguard_free(struct proguard *proguard);
/* The original of a symbol in this binary, made in `arena`; NULL if the mapping does not rename it. Any thread. */
const char *proguard_rename(const struct proguard *proguard, const struct pf_binary *binary, const char *name,
                            struct arena *arena);

/* NULL if the recording is not from Android. */
struct java_stacks *java_stacks_new(struct stacks *stacks, struct binaries *binaries, struct pf_recording *recording);
void java_stacks_free(struct java_stacks *java);
/* Never NULL. Cheap for a stack that it has seen, and for one without Java frames. */
const struct pf_stack *java_stacks_tidy(struct java_stacks *java, const struct pf_stack *stack);
/* For a frame in JIT-compiled Java: sets the binary and offset of its bytecode. `java` needs no frames for this. */
bool java_find_bytecode(struct java_stacks *java, const struct pf_frame *compiled, struct pf_frame *bytecode);
