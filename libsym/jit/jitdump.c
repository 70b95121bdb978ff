/* jit-PID.dump as a source of symbols, lines and code, which enter the address space as the samples reach their time.
 */
#include "libsym/jit/dump_file.h"
#include "libsym/jit/jit.h"
#include "libsym/jit/ranges.h"
#include "libsym/jit/search.h"

#include <elf.h>
#include <fnmatch.h>
#include <time.h>

struct jitdump {
    struct jit_search search;
    struct dump_file file;
    /* For the thread that reads the recording. */
    bool is_open;
    size_t arrived;
};

static uint64_t time_of_cycles(const struct pf_time_conversion *conversion, uint64_t cycles)
{
    unsigned shift = conversion->shift & 63;
    if (conversion->is_short)
        cycles = conversion->cycles + ((cycles - conversion->cycles) & conversion->mask);
    uint64_t fraction = cycles & ((1ULL << shift) - 1);
    return conversion->zero + (cycles >> shift) * conversion->multiplier + (fraction * conversion->multiplier >> shift);
}

/* No machine has been up for thirty years, so a later time is a Unix time. */
static bool is_unix_time(uint64_t time)
{
    return time > 1000000000ULL * 1'000'000'000;
}

/* Puts the arrivals on the samples' clock. If that cannot be done, gives the advice for next time. */
static const char *convert_times(struct jitdump *dump)
{
    const struct pf_facts *facts = pf_recording_facts(dump->search.recording);
    const struct pf_event *event = pf_recording_event(dump->search.recording, 0);
    if (!event || !(event->attr.sample_type & PERF_SAMPLE_TIME))
        return "Record with times, and with -k mono.";
    bool has_clock = pf_attr_has(&event->attr, PF_ATTR_USE_CLOCKID);

    if (dump->file.counts_cycles) {
        if (has_clock || !facts->time_conversion.is_known)
            return "Record without -k, or unset JITDUMP_USE_ARCH_TIMESTAMP and record with -k mono.";
        array_each (arrival, &dump->file.arrivals)
            arrival->time = time_of_cycles(&facts->time_conversion, arrival->time);
        return nullptr;
    }
    if (dump->file.arrivals.count && is_unix_time(dump->file.arrivals.items[0].time))
        return has_clock && event->attr.clockid == CLOCK_REALTIME ? nullptr : "Record with -k realtime.";
    return has_clock && event->attr.clockid == CLOCK_MONOTONIC ? nullptr : "Record with -k mono.";
}

static int compare_arrivals(const void *left, const void *right)
{
    const struct code_arrival *a = left, *b = right;
    return COMPARE(a->time, b->time) ?: COMPARE(a->position, b->position);
}

/* Without a common clock a dump is no better than a map: all arrives at once, and what overlaps is ambiguous. */
static void forget_times(struct binary *binary, struct dump_file *file)
{
    struct code_ranges ranges = {};
    array_each (arrival, &file->arrivals) {
        const struct dumped_code *code = &file->code.items[arrival->code];
        arrival->time = 0;
        array_push(&ranges, (struct code_range){arrival->address, arrival->address + code->size,
                                                pf_bytes_of(code->name), arrival->position, nullptr});
    }
    code_ranges_flatten(&ranges, &binary->arena);
    array_each (range, &ranges)
        if (range->aliases)
            file->code.items[file->arrivals.items[range->position].code].aliases = range->aliases;
    array_free(&ranges);
}

/* A runtime maps its dump when it creates it, so code that is all older than the mapping is from an earlier run. */
static bool is_from_earlier_run(const struct jitdump *dump)
{
    size_t count = dump->file.arrivals.count;
    return count && dump->file.arrivals.items[count - 1].time < dump->search.first_mapped;
}

static void settle_times(struct binary *binary, struct pf_origin *origin)
{
    struct jitdump *dump = binary->state;
    if ((origin->advice = convert_times(dump))) {
        origin->reason = "its clock is not the samples', so code that replaced other code is ambiguous";
        forget_times(binary, &dump->file);
        return;
    }
    array_sort(&dump->file.arrivals, compare_arrivals);
    origin->status = PF_BINARY_VERIFIED;
    if (is_from_earlier_run(dump)) {
        origin->status = PF_BINARY_MISMATCHED;
        origin->reason = "all its code is older than the process's mapping of it, so it is from another run";
        dump_file_free(&dump->file);
    }
}

static struct pf_origin open_dump(struct binary *binary)
{
    struct jitdump *dump = binary->state;
    struct pf_origin origin = jit_search_open(binary);
    if (!origin.file) {
        origin.advice = "Put it beside the recording, or pass --symbol-dir.";
        return origin;
    }
    if (!dump_file_parse(&dump->file, dump->search.content))
        return (struct pf_origin){PF_BINARY_MISSING, origin.file, "it has no jitdump header", .is_corrupt = true};

    settle_times(binary, &origin);
    if (dump->file.damage_offset && origin.status != PF_BINARY_MISMATCHED) {
        origin.is_corrupt = true;
        origin.status = PF_BINARY_UNVERIFIED;
        origin.reason =
            arena_format(&binary->arena, "its record at 0x%llx is damaged or cut short, so later code is unknown",
                         (unsigned long long)dump->file.damage_offset);
    }
    return origin;
}

static void free_dump(struct binary *binary)
{
    struct jitdump *dump = binary->state;
    dump_file_free(&dump->file);
    jit_search_free(&dump->search);
}

static bool find_symbol(struct binary *binary, uint64_t offset, struct symbol *symbol)
{
    const struct jitdump *dump = binary->state;
    const struct dumped_code *code = dump_file_code_at(&dump->file, offset);
    if (!code || !code->name[0])
        return false;
    *symbol =
        (struct symbol){code->offset, code->size, code->name, .aliases = code->aliases, .is_ambiguous = code->aliases};
    return true;
}

static uint64_t find_lines(struct binary *binary, uint64_t offset, line_receiver *receive, void *context)
{
    const struct jitdump *dump = binary->state;
    const struct dumped_code *code = dump_file_code_at(&dump->file, offset);
    struct dumped_line line;
    if (!code || !dump_file_line_at(&dump->file, code, offset, &line))
        return 0;
    AUTO_FREE char *file = allocate_format("%.*s", (int)line.file.size, (const char *)line.file.data);
    receive(context, &(struct source_line){.file = file, .line = line.number});
    return line.end;
}

static bool find_code(struct binary *binary, const struct pf_function *function, struct pf_code *result)
{
    const struct jitdump *dump = binary->state;
    const struct dumped_code *code = dump_file_code_at(&dump->file, function->address);
    if (!code)
        return false;
    uint32_t machine = dump->file.machine;
    *result = (struct pf_code){
        .bytes = {dump->search.content.data + code->offset, code->size},
        .machine = (uint16_t)machine,
        .is_64_bit = machine != EM_386 && machine != EM_ARM && machine != EM_PPC,
        .is_big_endian = dump->file.is_big_endian,
    };
    return true;
}

struct binary *jitdump_add(struct binaries *set, const struct pf_recording *recording,
                           const struct pf_symbol_options *options, const char *path)
{
    static const struct symbol_source source = {
        .open = open_dump,
        .free = free_dump,
        .find_symbol = find_symbol,
        .find_lines = find_lines,
        .find_code = find_code,
    };
    if (fnmatch("jit-[0-9]*.dump", basename(path), 0) != 0)
        return nullptr;
    struct binary *binary = jit_binary_add(set, recording, options, path, &source, sizeof(struct jitdump));
    binary->is_jitdump = true;
    return binary;
}

bool jitdump_next_mapping(struct binary *binary, uint64_t time, struct pf_mapping *mapping)
{
    struct jitdump *dump = binary->state;
    if (unlikely(!dump->is_open)) {
        pf_binary_origin(&binary->public);
        dump->is_open = true;
    }
    if (dump->arrived == dump->file.arrivals.count || dump->file.arrivals.items[dump->arrived].time > time)
        return false;
    const struct code_arrival *arrival = &dump->file.arrivals.items[dump->arrived++];
    const struct dumped_code *code = &dump->file.code.items[arrival->code];
    *mapping = (struct pf_mapping){arrival->address, arrival->address + code->size, code->offset - arrival->address,
                                   &binary->public};
    return true;
}
