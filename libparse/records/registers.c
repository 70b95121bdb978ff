#include "libparse/records/registers.h"

#include "support/memory.h"

static const char *const x86[] = {
    "ax", "bx", "cx", "dx", "si", "di", "bp",  "sp",  "ip",  "flags", "cs",  "ss",
    "ds", "es", "fs", "gs", "r8", "r9", "r10", "r11", "r12", "r13",   "r14", "r15",
};
static const char *const arm[] = {
    "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9", "r10", "fp", "ip", "sp", "lr", "pc",
};
static const char *const arm64[] = {
    "x0",  "x1",  "x2",  "x3",  "x4",  "x5",  "x6",  "x7",  "x8",  "x9",        "x10", "x11",
    "x12", "x13", "x14", "x15", "x16", "x17", "x18", "x19", "x20", "x21",       "x22", "x23",
    "x24", "x25", "x26", "x27", "x28", "x29", "lr",  "sp",  "pc",  [46] = "vg",
};
static const char *const riscv[] = {
    "pc", "ra", "sp", "gp", "tp", "t0", "t1", "t2", "s0", "s1", "a0",  "a1",  "a2", "a3", "a4", "a5",
    "a6", "a7", "s2", "s3", "s4", "s5", "s6", "s7", "s8", "s9", "s10", "s11", "t3", "t4", "t5", "t6",
};
static const char *const powerpc[] = {
    "r0",    "r1",    "r2",    "r3",    "r4",   "r5",   "r6",    "r7",   "r8",    "r9",    "r10",     "r11",
    "r12",   "r13",   "r14",   "r15",   "r16",  "r17",  "r18",   "r19",  "r20",   "r21",   "r22",     "r23",
    "r24",   "r25",   "r26",   "r27",   "r28",  "r29",  "r30",   "r31",  "nip",   "msr",   "orig_r3", "ctr",
    "link",  "xer",   "ccr",   "softe", "trap", "dar",  "dsisr", "sier", "mmcra", "mmcr0", "mmcr1",   "mmcr2",
    "mmcr3", "sier2", "sier3", "pmc1",  "pmc2", "pmc3", "pmc4",  "pmc5", "pmc6",  "sdar",  "siar",
};
static const char *const s390[] = {
    "r0", "r1", "r2", "r3", "r4", "r5", "r6", "r7", "r8", "r9",  "r10", "r11", "r12", "r13", "r14", "r15",  "f0",
    "f1", "f2", "f3", "f4", "f5", "f6", "f7", "f8", "f9", "f10", "f11", "f12", "f13", "f14", "f15", "mask", "pc",
};

struct names register_names(const char *arch)
{
    const struct {
        const char *prefix;
        struct names names;
    } architectures[] = {
        {"x86", NAMES(x86)},     {"i386", NAMES(x86)},      {"i486", NAMES(x86)},    {"i586", NAMES(x86)},
        {"i686", NAMES(x86)},    {"aarch64", NAMES(arm64)}, {"arm64", NAMES(arm64)}, {"arm", NAMES(arm)},
        {"riscv", NAMES(riscv)}, {"ppc", NAMES(powerpc)},   {"s390", NAMES(s390)},
    };
    for (size_t i = 0; arch && i < COUNT_OF(architectures); i++)
        if (strncmp(arch, architectures[i].prefix, strlen(architectures[i].prefix)) == 0)
            return architectures[i].names;
    return (struct names){};
}
