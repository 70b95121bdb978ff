/* Builds the stack that its argument names, and samples it in `leaf`. */
#include "snapshot.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

#ifdef __clang__
#define FRAME __attribute__((noinline))
#else
#define FRAME __attribute__((noipa))
#endif

/* Writing to this after a call keeps it from being a tail call. */
volatile int sink;

FRAME void use(char *memory)
{
    __asm__ volatile("" : : "r"(memory) : "memory");
}

FRAME void realigned(int size)
{
    _Alignas(256) char aligned[64];
    char variable[size];
    use(aligned);
    use(variable);
    leaf();
    sink++;
}

FRAME void variable_frame(int size)
{
    char variable[size];
    use(variable);
    realigned(size);
    sink++;
}

FRAME void calls(void)
{
    double kept = sink * 1.5; /* takes a floating-point register that must be saved */
    use((char *)(long)kept);
    variable_frame(sink + 40);
    sink = kept * sink;
}

FRAME void recurse(int depth)
{
    depth > 1 ? recurse(depth - 1) : leaf();
    sink++;
}

FRAME void large_frame(void)
{
    char array[20000];
    use(array);
    recurse(1);
    sink++;
}

FRAME void tail_caller(void)
{
    sink++;
    recurse(1);
}

FRAME int compare(const void *a, const void *b)
{
    leaf();
    return *(const char *)a - *(const char *)b;
}

FRAME void handler(int signal)
{
    snapshot_on_fault();
    snapshot_code(__builtin_return_address(0), 16);
    leaf();
    sink += signal;
}

FRAME void interrupted(int flags)
{
    sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handler, .sa_flags = SA_NODEFER | flags}, NULL);
    leaf();
    sink++;
}

/* Calls its argument through code that has a frame pointer and no file. */
FRAME void generated(void)
{
#if defined __x86_64__
    /* push %rbp; mov %rsp, %rbp; sub $64, %rsp; call *%rdi */
    static const unsigned char code[] = {0x55, 0x48, 0x89, 0xe5, 0x48, 0x83, 0xec, 0x40, 0xff, 0xd7};
#else
    /* arm64: stp x29, x30, [sp, #-64]!; mov x29, sp; blr x0 */
    static const unsigned code[] = {0xa9bc7bfd, 0x910003fd, 0xd63f0000};
#endif
    /* NOLINTNEXTLINE(clang-analyzer-security.MmapWriteExec): as a JIT compiler does. */
    char *memory = mmap(NULL, 4096, PROT_READ | PROT_WRITE | PROT_EXEC, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    memcpy(memory, code, sizeof code);
    __builtin___clear_cache(memory, memory + sizeof code);
    snapshot_maps();
    ((void (*)(void (*)(void)))memory)(leaf);
    sink++;
}

#ifdef __x86_64__
/* Its CFA, the stack pointer plus 32, is given by a roundabout DWARF expression. */
void computed(void);
__asm__(".pushsection .text; .globl computed; .type computed, @function; computed: .cfi_startproc\n"
        "sub $24, %rsp\n"
        ".cfi_escape 0x0f, 25\n"
        ".cfi_escape 0x77, 0, 0x34\n"          /* rsp, and a count of 4 */
        ".cfi_escape 0x16, 0x23, 5, 0x16\n"    /* add 5 to the former */
        ".cfi_escape 0x31, 0x1c\n"             /* count down */
        ".cfi_escape 0x12, 0x28, 0xf6, 0xff\n" /* again, unless it is 0 */
        ".cfi_escape 0x13, 0x09, 0xe8, 0x32\n" /* drop it; -24, 2 */
        ".cfi_escape 0x1b, 0x19, 0x22\n"       /* add the absolute value of their quotient */
        ".cfi_escape 0x2f, 1, 0, 0x1f, 0x96\n" /* skip a negation */
        "call leaf; .cfi_endproc; .size computed, . - computed; .popsection");
#endif

FRAME void stepped(void)
{
    struct timespec now;
    calls();
    clock_gettime(CLOCK_MONOTONIC, &now);
    sink++;
}

/* Samples every instruction. */
FRAME void step(void)
{
#if defined __x86_64__ || defined __i386__
    enum {
        TRAP_FLAG = 0x100
    };
    target = &sink;
#ifdef __x86_64__
    __builtin_ia32_writeeflags_u64(__builtin_ia32_readeflags_u64() | TRAP_FLAG);
#else
    __builtin_ia32_writeeflags_u32(__builtin_ia32_readeflags_u32() | TRAP_FLAG);
#endif
    stepped();
    target = NULL;
    leaf();
    sink++;
#endif
}

int main(int count, char **arguments)
{
    const char *shape = arguments[count - 1];
    snapshot_begin(arguments);
    if (!strcmp(shape, "calls"))
        calls();
    if (!strcmp(shape, "deep"))
        recurse(300);
    if (!strcmp(shape, "large"))
        large_frame();
    if (!strcmp(shape, "tail"))
        tail_caller();
    if (!strcmp(shape, "callback"))
        qsort((char[]){2, 1}, 2, 1, compare);
    if (!strcmp(shape, "signal"))
        interrupted(0);
    if (!strcmp(shape, "siginfo"))
        interrupted(SA_SIGINFO);
    if (!strcmp(shape, "altstack"))
        interrupted(SA_ONSTACK);
    if (!strcmp(shape, "generated"))
        generated();
    if (!strcmp(shape, "step"))
        step();
#ifdef __x86_64__
    if (!strcmp(shape, "computed"))
        computed();
#endif
    return 1;
}
