#include "libsym/unwind/architecture.h"

#include "support/memory.h"

#include <gelf.h>
#include <sys/param.h>

#define EIGHT_FROM(n) (n), (n) + 1, (n) + 2, (n) + 3, (n) + 4, (n) + 5, (n) + 6, (n) + 7
#define SIXTEEN_FROM(n) EIGHT_FROM(n), EIGHT_FROM((n) + 8)
#define THIRTY_TWO_FROM(n) SIXTEEN_FROM(n), SIXTEEN_FROM((n) + 16)
#define CODE(bytes) .code = (bytes), .code_size = sizeof(bytes) - 1

static const struct architecture x86 = {
    .names = {"i386", "i586", "i686", "x86"},
    .machine = EM_386,
    .word_size = 4,
    .register_count = 8,
    .sp = 4,
    .fp = 5,
    .link = NO_REGISTER,
    .pc = 8,
    .perf_pc = 8,
    .perf_numbers = {0, 2, 3, 1, 7, 6, 4, 5},
    .perf_last = {15, 15},
    .frame = {.cfa = {.base = 5, .offset = 8}, .return_address = -4, .frame_pointer = -8},
    /* pop %eax; mov $119, %eax; int $0x80, and mov $173, %eax; int $0x80 */
    .trampolines = {{CODE("\x58\xb8\x77\0\0\0\xcd\x80"), .registers_at = 4, .pc = 14, .count = 8,
                     .words = {11, 10, 9, 8, 7, 6, 5, 4}},
                    {CODE("\xb8\xad\0\0\0\xcd\x80"), .registers_at = 160, .pc = 14, .count = 8,
                     .words = {11, 10, 9, 8, 7, 6, 5, 4}}},
};

/* A function that keeps one saves %rbp before it takes any other stack, and soon sets it. */
static bool x86_64_omits_frame_pointer(struct cursor prologue)
{
    uint8_t bytes[48] = {};
    cursor_copy(&prologue, bytes, MIN(sizeof bytes, cursor_left(&prologue)));
    const uint8_t *first = bytes + (memcmp(bytes, "\xf3\x0f\x1e\xfa", 4) ? 0 : 4); /* endbr64 */
    if (first[0] == 0x55) /* push %rbp; mov %rsp, %rbp in its two encodings */
        return !memmem(bytes, sizeof bytes, "\x48\x89\xe5", 3) && !memmem(bytes, sizeof bytes, "\x48\x8b\xec", 3);
    /* push %rbx; push %r12 to %r15; sub $N, %rsp */
    return first[0] == 0x53 || (first[0] == 0x41 && (first[1] & 0xfc) == 0x54) ||
           (first[0] == 0x48 && (first[1] & 0xfd) == 0x81 && first[2] == 0xec);
}

static const struct architecture x86_64 = {
    .names = {"x86_64", "amd64"},
    .machine = EM_X86_64,
    .word_size = 8,
    .narrow = &x86,
    .register_count = 16,
    .sp = 7,
    .fp = 6,
    .link = NO_REGISTER,
    .pc = 16,
    .perf_pc = 8,
    .perf_numbers = {0, 3, 2, 1, 4, 5, 6, 7, EIGHT_FROM(16)},
    .perf_last = {23, 23},
    .has_frames_in_vdso = true,
    .omits_frame_pointer = x86_64_omits_frame_pointer,
    .frame = {.cfa = {.base = 6, .offset = 16}, .return_address = -8, .frame_pointer = -16},
    /* mov $15, %rax; syscall */
    .trampolines = {{CODE("\x48\xc7\xc0\x0f\0\0\0\x0f\x05"), .registers_at = 40, .pc = 16, .count = 16,
                     .words = {13, 12, 14, 11, 9, 8, 10, 15, EIGHT_FROM(0)}}},
};

static const struct architecture arm = {
    .names = {"arm"},
    .machine = EM_ARM,
    .word_size = 4,
    .register_count = 16,
    .sp = 13,
    .fp = 11,
    .link = 14,
    .pc = 15,
    .perf_pc = 15,
    .perf_numbers = {SIXTEEN_FROM(0)},
    .perf_last = {15, 15},
    .mode_bits = 1,
    .frame = {.cfa = {.base = 11, .offset = 8}, .return_address = -4, .frame_pointer = -8, .floats = true},
};

static const struct architecture arm64 = {
    .names = {"aarch64", "arm64"},
    .machine = EM_AARCH64,
    .word_size = 8,
    .narrow = &arm,
    .register_count = 32,
    .sp = 31,
    .fp = 29,
    .link = 30,
    .pc = NO_REGISTER,
    .perf_pc = 32,
    .perf_numbers = {THIRTY_TWO_FROM(0)},
    .perf_last = {32, 32},
    .signs_return_addresses = true,
    .has_frames_in_vdso = true,
    .frame = {.cfa = {.base = 29, .offset = 16}, .return_address = -8, .frame_pointer = -16, .floats = true},
    /* mov x8, #139; svc #0 */
    .trampolines = {{CODE("\x68\x11\x80\xd2\x01\0\0\xd4"), .registers_at = 312, .pc = 32, .count = 32,
                     .words = {THIRTY_TWO_FROM(0)}}},
};

static const struct architecture riscv64 = {
    .names = {"riscv"},
    .machine = EM_RISCV,
    .word_size = 8,
    .register_count = 32,
    .sp = 2,
    .fp = 8,
    .link = 1,
    .pc = NO_REGISTER,
    .perf_pc = 0,
    .perf_numbers = {THIRTY_TWO_FROM(0)},
    .perf_last = {31, 31},
    .frame = {.cfa = {.base = 8}, .return_address = -8, .frame_pointer = -16},
    /* li a7, 139; ecall */
    .trampolines = {{CODE("\x93\x08\xb0\x08\x73\0\0\0"), .registers_at = 304, .pc = 0, .count = 32,
                     .words = {THIRTY_TWO_FROM(0)}}},
};

static const struct architecture ppc64 = {
    .names = {"ppc64", "powerpc"},
    .machine = EM_PPC64,
    .word_size = 8,
    .register_count = 33,
    .sp = 1,
    .fp = 31,
    .link = REGISTER_FAR_LINK,
    .pc = NO_REGISTER,
    .far_link_column = 65,
    .perf_pc = 32,
    .perf_numbers = {THIRTY_TWO_FROM(0), 36},
    .perf_last = {42, 63},
    .frame = {.cfa = {.base = 1, .is_stored = true}, .return_address = 16, .is_back_chain = true},
};

static const struct architecture s390x = {
    .names = {"s390"},
    .machine = EM_S390,
    .word_size = 8,
    .register_count = 32, /* leaf functions save general registers in floating-point ones */
    .sp = 15,
    .fp = 11,
    .link = 14,
    .pc = NO_REGISTER,
    .perf_pc = 33,
    .perf_numbers = {SIXTEEN_FROM(0), 16, 18, 20, 22, 17, 19, 21, 23, 24, 26, 28, 30, 25, 27, 29, 31},
    .perf_last = {33, 33},
    .cfa_above_sp = 160,
    .frame = {.cfa = {.base = 15, .is_stored = true}, .return_address = 112, .is_back_chain = true},
    /* svc 173; svc 119 */
    .trampolines = {{CODE("\x0a\xad"), .registers_at = 336, .pc = 1, .count = 16, .words = {SIXTEEN_FROM(2)}},
                    {CODE("\x0a\x77"), .registers_at = 176, .pc = 1, .count = 16, .words = {SIXTEEN_FROM(2)}}},
};

/* One whose name begins with another's comes first. */
static const struct architecture *const architectures[] = {&x86_64, &x86, &arm64, &arm, &riscv64, &ppc64, &s390x};

const struct architecture *architecture_at(size_t index)
{
    return index < COUNT_OF(architectures) ? architectures[index] : nullptr;
}

const struct architecture *architecture_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++) {
        const char *const *names = architectures[i]->names;
        for (size_t j = 0; j < COUNT_OF(architectures[i]->names) && names[j]; j++)
            if (!strncmp(name, names[j], strlen(names[j])))
                return architectures[i];
    }
    return nullptr;
}

const struct architecture *architecture_of_elf(Elf *elf)
{
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header))
        return nullptr;
    unsigned word_size = header.e_ident[EI_CLASS] == ELFCLASS64 ? 8 : 4;
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        if (architectures[i]->machine == header.e_machine && architectures[i]->word_size == word_size)
            return architectures[i];
    return nullptr;
}
