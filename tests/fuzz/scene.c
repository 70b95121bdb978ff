#include "tests/fuzz/scene.h"

#include "libsym/binary/elf_file.h"
#include "libsym/unwind/architecture.h"
#include "support/lines.h"

#include <pftools/record.h>
#include <sys/param.h>
#include <time.h>

enum {
    PID = 1,
    FEATURE_ARCH = 6,
    REGISTERS = 34,
    STACK_WORDS = 64,
    SAMPLES = 48
};

static const uint64_t code_start = 0x10000000, stack_start = 0x70000000, kernel_start = 0xffffffff81000000;

#define put_words(out, ...) put_bytes(out, (uint64_t[]){__VA_ARGS__}, sizeof((uint64_t[]){__VA_ARGS__}))

static uint64_t both_halves(uint32_t value)
{
    return (uint64_t)value << 32 | value;
}

/* Gives what finish_record() needs. */
static size_t start_record(struct buffer *out, uint32_t type, uint16_t misc)
{
    struct perf_event_header header = {.type = type, .misc = misc};
    put_bytes(out, &header, sizeof header);
    return out->size - sizeof header;
}

static void finish_record(struct buffer *out, size_t start)
{
    put_repeated(out, 0, -out->size % 8);
    uint16_t size = (uint16_t)(out->size - start);
    memcpy(out->data + start + offsetof(struct perf_event_header, size), &size, sizeof size);
}

static void put_header(struct buffer *out, const char *arch, uint64_t more_fields)
{
    struct pf_attr attr = {
        .type = PERF_TYPE_SOFTWARE,
        .period = 1,
        .sample_type = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | more_fields,
        .flags = 1ULL << PF_ATTR_USE_CLOCKID,
        .clockid = CLOCK_MONOTONIC,
        .sample_regs_user = (1ULL << REGISTERS) - 1,
        .sample_stack_user = STACK_WORDS * 8,
    };
    uint8_t encoded[PF_ATTR_ENCODED_SIZE];
    pf_attr_encode(&attr, encoded);
    put_words(out, 0x32454c4946524550, 16);
    size_t start = start_record(out, PF_RECORD_HEADER_ATTR, 0);
    put_bytes(out, encoded, sizeof encoded);
    finish_record(out, start);

    uint32_t size = (uint32_t)strlen(arch) + 1;
    start = start_record(out, PF_RECORD_HEADER_FEATURE, 0);
    put_words(out, FEATURE_ARCH);
    put_bytes(out, &size, sizeof size);
    put_bytes(out, arch, size);
    finish_record(out, start);
}

static void put_mmap(struct buffer *out, uint16_t cpumode, uint64_t address, uint64_t size, uint64_t offset,
                     const char *path)
{
    size_t start = start_record(out, PERF_RECORD_MMAP, cpumode);
    put_words(out, both_halves(cpumode == PERF_RECORD_MISC_KERNEL ? UINT32_MAX : PID), address, size, offset);
    put_bytes(out, path, strlen(path) + 1);
    finish_record(out, start);
}

static size_t start_sample(struct buffer *out, uint64_t ip, uint64_t time)
{
    size_t start =
        start_record(out, PERF_RECORD_SAMPLE, ip >= kernel_start ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER);
    put_words(out, ip, both_halves(PID), time);
    return start;
}

void scene_for_names(struct buffer *out, struct pf_bytes names, bool in_kernel)
{
    const uint64_t late = INT64_MAX;
    put_header(out, "x86_64", 0);
    if (in_kernel)
        put_mmap(out, PERF_RECORD_MISC_KERNEL, kernel_start, 1 << 30, kernel_start, "[kernel.kallsyms]_text");
    else
        put_mmap(out, PERF_RECORD_MISC_USER, 0x1000, 1ULL << 47, 0, "//anon");
    finish_record(out, start_sample(out, in_kernel ? kernel_start : code_start, late));
    struct pf_bytes line;
    uint64_t address;
    for (int count = 0; count < SAMPLES && take_line(&names, &line); count++)
        if (take_hex(&line, &address) && (address + 1 >= kernel_start) == in_kernel)
            finish_record(out, start_sample(out, address + 1, late));
    if (in_kernel)
        return;
    put_mmap(out, PERF_RECORD_MISC_USER, 0x1000, 0x1000, 0, "/jit-1.dump");
    for (uint64_t i = 0; i < SAMPLES; i++)
        finish_record(out, start_sample(out, code_start + 16 * i, late));
}

static void put_unwindable_sample(struct buffer *out, const struct architecture *architecture, uint64_t first,
                                  uint64_t size, uint64_t number)
{
    uint64_t ip = first + (size * number / SAMPLES & ~3ULL);
    size_t start = start_sample(out, ip, number + 1);
    put_words(out, architecture->word_size == 8 ? PERF_SAMPLE_REGS_ABI_64 : PERF_SAMPLE_REGS_ABI_32);
    for (unsigned i = 0; i < REGISTERS; i++)
        put_words(out, i == architecture->perf_pc ? ip : stack_start);
    put_words(out, STACK_WORDS * 8);
    for (uint64_t i = 0; i < STACK_WORDS; i++) {
        uint64_t word = i % 4 ? first + (number * STACK_WORDS + i) * 52 % size : stack_start + 8 * i + 32;
        put_words(out, architecture->word_size == 8 ? word : both_halves((uint32_t)word));
    }
    put_words(out, STACK_WORDS * 8);
    finish_record(out, start);
}

void scene_for_elf(struct buffer *out, const char *path)
{
    const char *fault;
    struct elf_file *file = elf_file_open(path, &fault);
    const struct architecture *architecture = file ? architecture_of_elf(file->elf) : nullptr;
    uint64_t offset = 0, size = 0x1000;
    for (size_t i = 0; file && i < file->load_count; i++)
        if (file->loads[i].p_flags & PF_X && file->loads[i].p_filesz) {
            offset = file->loads[i].p_offset;
            size = MIN(file->loads[i].p_filesz, 1 << 24);
        }
    elf_file_free(file);
    architecture = architecture ? architecture : architecture_at(0);

    put_header(out, architecture->names[0], PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER);
    uint64_t slack = offset % 0x1000;
    put_mmap(out, PERF_RECORD_MISC_USER, code_start, roundup(slack + size, 0x1000), offset - slack, path);
    for (uint64_t i = 0; i < SAMPLES; i++)
        put_unwindable_sample(out, architecture, code_start + slack, size, i);
}
