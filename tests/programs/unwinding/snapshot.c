#define _GNU_SOURCE 1
#include "snapshot.h"

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <ucontext.h>
#include <unistd.h>

enum {
    MAX_STACK_COPY = 60000
};

static char handler_stack[1 << 17];
static const char *top;
volatile int *volatile target;

void leaf(void)
{
    *target = 1;
}

static void print_bytes(const void *bytes, size_t size)
{
    for (const unsigned char *byte = bytes; size; size--, byte++) {
        putchar_unlocked("0123456789abcdef"[*byte >> 4]);
        putchar_unlocked("0123456789abcdef"[*byte & 15]);
    }
}

/* Fills in registers by perf's numbers, and gives the number of the stack pointer. */
static int read_registers(const mcontext_t *context, unsigned long *registers)
{
#if defined __x86_64__
    static const int order[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_RIP};
    for (int i = 0; i < 9; i++)
        registers[i] = context->gregs[order[i]];
    for (int i = 0; i < 8; i++)
        registers[16 + i] = context->gregs[REG_R8 + i];
    return 7;
#elif defined __i386__
    static const int order[] = {REG_EAX, REG_EBX, REG_ECX, REG_EDX, REG_ESI, REG_EDI, REG_EBP, REG_ESP, REG_EIP};
    for (int i = 0; i < 9; i++)
        registers[i] = context->gregs[order[i]];
    return 7;
#elif defined __aarch64__
    for (int i = 0; i < 31; i++)
        registers[i] = context->regs[i];
    registers[31] = context->sp;
    registers[32] = context->pc;
    return 31;
#elif defined __arm__
    for (int i = 0; i < 16; i++)
        registers[i] = (&context->arm_r0)[i];
    return 13;
#elif defined __riscv
    for (int i = 0; i < 32; i++)
        registers[i] = context->__gregs[i];
    return 2;
#elif defined __powerpc64__
    for (int i = 0; i < 39; i++)
        registers[i] = context->gp_regs[i];
    return 1;
#elif defined __s390x__
    for (int i = 0; i < 16; i++) {
        registers[i] = context->gregs[i];
        __builtin_memcpy(&registers[16 + i], &context->fpregs.fprs[i], 8);
    }
    registers[33] = context->psw.addr;
    return 15;
#endif
}

static void print_sample(int signal, siginfo_t *info, void *context)
{
    (void)info;
    unsigned long registers[64] = {0};
    const char *sp = (const char *)registers[read_registers(&((ucontext_t *)context)->uc_mcontext, registers)];
    const char *handler_top = handler_stack + sizeof handler_stack;
    const char *end = sp > handler_stack && sp < handler_top ? handler_top : top;
    fputs("sample ", stdout);
    print_bytes(sp, end - sp < MAX_STACK_COPY ? end - sp : MAX_STACK_COPY);
    for (int i = 0; i < 64; i++)
        if (registers[i])
            printf(" %d=%lx", i, registers[i]);
    putchar('\n');
    if (signal == SIGSEGV) {
        fflush(stdout);
        _exit(0);
    }
}

static void sample_on(int signal)
{
    sigaction(signal, &(struct sigaction){.sa_sigaction = print_sample, .sa_flags = SA_SIGINFO | SA_ONSTACK}, NULL);
}

void snapshot_on_fault(void)
{
    sample_on(SIGSEGV);
}

void snapshot_begin(void *stack_top)
{
    top = stack_top;
    sigaltstack(&(stack_t){.ss_sp = handler_stack, .ss_size = sizeof handler_stack}, NULL);
    sample_on(SIGTRAP);
    snapshot_on_fault();
    snapshot_maps();
}

void snapshot_maps(void)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    if (!maps)
        abort();
    for (char line[4200]; fgets(line, sizeof line, maps);)
        printf("map %s", line);
    fclose(maps);
}

void snapshot_code(const void *code, size_t size)
{
    printf("code %lx ", (unsigned long)code);
    print_bytes(code, size);
    putchar('\n');
}
