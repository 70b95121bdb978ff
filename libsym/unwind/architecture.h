/* All that unwinding needs to know about a processor. Adding one is one more table in architecture.c. */
#pragma once

#include "libsym/unwind/rule.h"
#include "support/cursor.h"

constexpr int NO_REGISTER = 0xff;

/* The code through which a signal handler returns, for where it has no unwind table. */
struct trampoline {
    const char *code;
    uint8_t code_size;
    uint16_t registers_at;         /* where the kernel saved them, above the stack pointer */
    uint8_t pc;                    /* these count words from there */
    uint8_t count;                 /* of `words` */
    uint8_t words[REGISTER_COUNT]; /* by register */
};

/* How code that keeps a chain of frames lays one out. */
struct frame_layout {
    struct location cfa;
    int8_t return_address, frame_pointer; /* from the CFA */
    bool is_back_chain;                   /* the stack pointer points to the caller's; there is no frame pointer */
    bool floats;                          /* it may lie anywhere in the frame, so it does not give the caller's sp */
};

struct architecture {
    const char *names[4]; /* how `uname -m` may begin */
    uint16_t machine;     /* ELF's e_machine */
    uint8_t word_size;
    const struct architecture *narrow; /* of 32-bit tasks under this kernel */

    uint8_t register_count;
    uint8_t sp, fp, link, pc; /* NO_REGISTER if there is none, or it has no number */
    uint8_t far_link_column;  /* the DWARF number of REGISTER_FAR_LINK */
    uint8_t perf_pc;
    uint8_t perf_numbers[REGISTER_COUNT];
    uint8_t perf_last[2]; /* the range of the highest register that perf records by default */

    uint8_t cfa_above_sp;
    uint8_t mode_bits; /* the bits of a return address that select an instruction set */
    bool signs_return_addresses;
    bool has_frames_in_vdso; /* the kernel builds it with frame pointers */
    struct frame_layout frame;
    struct trampoline trampolines[2];
    /* Whether a function's first instructions show that it keeps no frame pointer. May be NULL. */
    bool (*omits_frame_pointer)(struct cursor prologue);
};

/* Each gives NULL if there is none. */
const struct architecture *architecture_at(size_t index);
const struct architecture *architecture_named(const char *name);
const struct architecture *architecture_of_elf(Elf *elf);
