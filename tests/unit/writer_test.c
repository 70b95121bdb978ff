/* Random records of random events go through the writer and the reader, and must come back the same. */
#include "support/memory.h"

#include <endian.h>
#include <fcntl.h>
#include <pftools/tracepoint.h>
#include <pftools/writer.h>
#include <setjmp.h>
#include <stdarg.h>
#include <unistd.h>

#include <cmocka.h>

#define PATH "written.data"

enum {
    EVENT_COUNT = 3,
    POOL_SIZE = 8192,
    FIXED_FIELDS = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_TID | PERF_SAMPLE_TIME,
};

/* The same seed gives the same records again, so none has to be kept. */
struct generator {
    uint64_t state;
    struct pf_event events[EVENT_COUNT];
    uint64_t ids[EVENT_COUNT];
    uint8_t pool[POOL_SIZE];
    char text[64];
};

static uint64_t next(struct generator *generator)
{
    generator->state = generator->state * 6364136223846793005 + 1442695040888963407;
    return generator->state ^ generator->state >> 29;
}

static uint32_t below(struct generator *generator, uint32_t limit)
{
    return (uint32_t)(next(generator) >> 32) % limit;
}

static void start(struct generator *generator, uint64_t seed)
{
    static const char *const names[] = {"first", "second:u", "third"};
    *generator = (struct generator){.state = seed};
    for (size_t i = 0; i < POOL_SIZE; i++)
        generator->pool[i] = (uint8_t)below(generator, 256);
    for (uint32_t i = 0; i < EVENT_COUNT; i++) {
        generator->ids[i] = 100 + i;
        struct pf_event *event = &generator->events[i];
        *event = (struct pf_event){.index = i, .name = names[i], .ids = &generator->ids[i], .id_count = 1};
        struct pf_attr *attr = &event->attr;
        attr->type = PERF_TYPE_SOFTWARE;
        attr->config = i;
        attr->period = 1 + below(generator, 1000);
        attr->sample_type = (next(generator) & (PERF_SAMPLE_WEIGHT_STRUCT - 1) & ~PERF_SAMPLE_READ) | FIXED_FIELDS;
        attr->flags = (next(generator) & 0x1ffff) | 1 << PF_ATTR_SAMPLE_ID_ALL;
        attr->branch_sample_type = PERF_SAMPLE_BRANCH_ANY | (below(generator, 2) ? PERF_SAMPLE_BRANCH_HW_INDEX : 0);
        attr->sample_regs_user = next(generator) & 0xffff;
        attr->sample_regs_intr = next(generator) & 0xffff;
        attr->sample_max_stack = (uint16_t)next(generator);
    }
}

static struct pf_bytes some_bytes(struct generator *generator, size_t size)
{
    return (struct pf_bytes){generator->pool + below(generator, POOL_SIZE / 2), size};
}

static struct pf_words some_words(struct generator *generator, uint32_t count)
{
    return (struct pf_words){some_bytes(generator, 0).data, count, false};
}

static const char *some_text(struct generator *generator)
{
    size_t length = 1 + below(generator, sizeof generator->text - 1);
    for (size_t i = 0; i < length; i++)
        generator->text[i] = (char)(1 + below(generator, 255));
    generator->text[length] = '\0';
    return generator->text;
}

static struct pf_registers some_registers(struct generator *generator, uint64_t mask)
{
    uint64_t abi = below(generator, 3);
    return (struct pf_registers){abi, some_words(generator, abi ? (uint32_t)__builtin_popcountll(mask) : 0)};
}

static void fill_sample(struct generator *generator, const struct pf_attr *attr, struct pf_sample_record *sample)
{
    uint64_t *numbers[] = {&sample->ip,
                           &sample->address,
                           &sample->period,
                           &sample->weight,
                           &sample->data_src,
                           &sample->transaction,
                           &sample->cgroup,
                           &sample->physical_address,
                           &sample->data_page_size,
                           &sample->code_page_size};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        *numbers[i] = next(generator);
    sample->callchain = some_words(generator, below(generator, 300));
    sample->raw = some_bytes(generator, 4 + 8 * below(generator, 20));
    sample->branches.count = below(generator, 33);
    sample->branches.words = some_words(generator, 3 * sample->branches.count);
    sample->user_registers = some_registers(generator, attr->sample_regs_user);
    sample->interrupt_registers = some_registers(generator, attr->sample_regs_intr);
    sample->user_stack_capacity = 8 * below(generator, 400);
    sample->user_stack = some_bytes(generator, below(generator, (uint32_t)sample->user_stack_capacity + 1));
    sample->aux = some_bytes(generator, 8 * below(generator, 9));
}

static struct pf_record some_record(struct generator *generator, uint64_t time)
{
    static const uint32_t types[] = {PERF_RECORD_SAMPLE, PERF_RECORD_SAMPLE, PERF_RECORD_SAMPLE, PERF_RECORD_MMAP2,
                                     PERF_RECORD_COMM,   PERF_RECORD_FORK,   PERF_RECORD_LOST,   PERF_RECORD_KSYMBOL};
    struct pf_record record = {.misc = PERF_RECORD_MISC_USER, .time = time};
    record.type = types[below(generator, COUNT_OF(types))];
    record.event = &generator->events[below(generator, EVENT_COUNT)];
    record.id = record.event->ids[0];
    record.pid = (int32_t)below(generator, 1 << 22);
    record.tid = (int32_t)below(generator, 1 << 22);
    record.cpu = (int32_t)below(generator, 512);
    uint64_t number = next(generator) >> 2;
    const char *text = some_text(generator);
    if (record.type == PERF_RECORD_SAMPLE)
        fill_sample(generator, &record.event->attr, &record.sample);
    else if (record.type == PERF_RECORD_MMAP2)
        record.mmap = (struct pf_mmap){.start = number, .size = 4096, .path = text, .inode = ~number, .flags = 2};
    else if (record.type == PERF_RECORD_COMM)
        record.comm = (struct pf_comm){record.pid, record.tid, text, false};
    else if (record.type == PERF_RECORD_FORK)
        record.task = (struct pf_task){1, 2, 3, 4, number, false};
    else if (record.type == PERF_RECORD_LOST)
        record.lost = (struct pf_lost){record.id, number};
    else
        record.ksymbol = (struct pf_ksymbol){number, 64, 1, number & 1, text};
    return record;
}

static bool same_bytes(struct pf_bytes a, struct pf_bytes b)
{
    return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

static bool same_words(struct pf_words a, struct pf_words b)
{
    for (size_t i = 0; i < a.count && a.count == b.count; i++)
        if (pf_word(a, i) != pf_word(b, i))
            return false;
    return a.count == b.count;
}

static void assert_same_sample(const struct pf_attr *attr, const struct pf_sample_record *a,
                               const struct pf_sample_record *b)
{
#define ASSERT_IF_SAMPLED(field, condition) assert_true(!(attr->sample_type & PERF_SAMPLE_##field) || (condition))
    ASSERT_IF_SAMPLED(IP, a->ip == b->ip);
    ASSERT_IF_SAMPLED(ADDR, a->address == b->address);
    ASSERT_IF_SAMPLED(PERIOD, a->period == b->period);
    ASSERT_IF_SAMPLED(CALLCHAIN, same_words(a->callchain, b->callchain));
    ASSERT_IF_SAMPLED(RAW, same_bytes(a->raw, b->raw));
    ASSERT_IF_SAMPLED(BRANCH_STACK, same_words(a->branches.words, b->branches.words));
    ASSERT_IF_SAMPLED(REGS_USER, same_words(a->user_registers.values, b->user_registers.values));
    ASSERT_IF_SAMPLED(REGS_INTR, same_words(a->interrupt_registers.values, b->interrupt_registers.values));
    ASSERT_IF_SAMPLED(STACK_USER, same_bytes(a->user_stack, b->user_stack));
    ASSERT_IF_SAMPLED(WEIGHT, a->weight == b->weight);
    ASSERT_IF_SAMPLED(DATA_SRC, a->data_src == b->data_src);
    ASSERT_IF_SAMPLED(TRANSACTION, a->transaction == b->transaction);
    ASSERT_IF_SAMPLED(PHYS_ADDR, a->physical_address == b->physical_address);
    ASSERT_IF_SAMPLED(CGROUP, a->cgroup == b->cgroup);
    ASSERT_IF_SAMPLED(DATA_PAGE_SIZE, a->data_page_size == b->data_page_size);
    ASSERT_IF_SAMPLED(CODE_PAGE_SIZE, a->code_page_size == b->code_page_size);
    ASSERT_IF_SAMPLED(AUX, same_bytes(a->aux, b->aux));
}

static void assert_same_record(const struct pf_record *a, const struct pf_record *b)
{
    assert_true(a->type == b->type && a->misc == b->misc && a->event->index == b->event->index);
    assert_true(a->pid == b->pid && a->tid == b->tid && a->time == b->time);
    assert_int_equal(b->cpu, a->event->attr.sample_type & PERF_SAMPLE_CPU ? a->cpu : -1);
    if (a->type == PERF_RECORD_SAMPLE)
        assert_same_sample(&a->event->attr, &a->sample, &b->sample);
    else if (a->type == PERF_RECORD_MMAP2)
        assert_true(a->mmap.start == b->mmap.start && a->mmap.inode == b->mmap.inode &&
                    a->mmap.flags == b->mmap.flags && strcmp(a->mmap.path, b->mmap.path) == 0);
    else if (a->type == PERF_RECORD_COMM)
        assert_string_equal(a->comm.name, b->comm.name);
    else if (a->type == PERF_RECORD_FORK)
        assert_true(b->task.parent_pid == 2 && b->task.tid == 3 && a->task.time == b->task.time);
    else if (a->type == PERF_RECORD_LOST)
        assert_int_equal(a->lost.count, b->lost.count);
    else
        assert_true(a->ksymbol.address == b->ksymbol.address && a->ksymbol.is_removal == b->ksymbol.is_removal &&
                    strcmp(a->ksymbol.name, b->ksymbol.name) == 0);
}

static struct pf_recording *open_written(void)
{
    struct pf_error error;
    struct pf_recording *recording = pf_recording_open(PATH, &(struct pf_recording_options){}, &error);
    if (!recording)
        fail_msg("%s", error.message);
    return recording;
}

static void write_random_file(uint64_t seed, size_t count, bool finishes)
{
    struct generator generator;
    struct pf_error error;
    start(&generator, seed);
    int descriptor = open(PATH, O_RDWR | O_CREAT | O_TRUNC, 0600);
    struct pf_writer_options options = {.is_swapped = seed & 1, .compression_level = (int)(seed & 2), .jobs = seed & 4};
    struct pf_writer *writer = pf_writer_new(descriptor, &options);
    for (size_t i = 0; i < EVENT_COUNT; i++)
        pf_writer_set_event(writer, &generator.events[i]);
    pf_writer_set_facts(writer, &(struct pf_facts){.hostname = "box", .arch = "riscv64"});
    for (size_t i = 1; i <= count; i++) {
        struct pf_record record = some_record(&generator, i);
        assert_true(pf_writer_add_record(writer, &record));
        if (i % 300 == 0)
            pf_writer_finish_round(writer);
    }
    assert_true(finishes ? pf_writer_finish(writer, &error) : pf_writer_flush(writer, &error));
    pf_writer_free(writer);
    close(descriptor);
}

static void check_round_trip(uint64_t seed, size_t count, bool finishes)
{
    write_random_file(seed, count, finishes);
    struct generator generator;
    start(&generator, seed);
    PF_AUTO(pf_recording) *recording = open_written();
    size_t seen = 0;
    for (const struct pf_record *record; (record = pf_recording_next(recording));)
        if (record->type < PF_RECORD_HEADER_ATTR) {
            struct pf_record expected = some_record(&generator, ++seen);
            assert_same_record(&expected, record);
        }
    assert_int_equal(seen, count);
    assert_int_equal(pf_recording_problem(recording, 0) == nullptr, finishes);
    assert_int_equal(pf_recording_header(recording)->is_big_endian, (seed & 1) != (BYTE_ORDER == BIG_ENDIAN));
    assert_string_equal(pf_recording_facts(recording)->arch, "riscv64");
    for (size_t i = 0; i < EVENT_COUNT; i++) {
        const struct pf_event *written = &generator.events[i], *read = pf_recording_event(recording, i);
        assert_string_equal(read->name, written->name);
        assert_int_equal(read->attr.flags, written->attr.flags);
        assert_int_equal(read->attr.sample_max_stack, written->attr.sample_max_stack);
    }
}

static void random_records_come_back_the_same(void **)
{
    for (uint64_t seed = 0; seed < 64; seed++)
        check_round_trip(seed, seed < 8 ? 4000 : seed < 16 ? 0 : 100, true);
}

static void an_unfinished_file_keeps_its_records_and_names(void **)
{
    for (uint64_t seed = 100; seed < 108; seed++)
        check_round_trip(seed, 700, false);
}

static void a_late_event_keeps_its_format(void **)
{
    const char *format = "name: tick\nID: 7\nformat:\n\tfield:int count;\toffset:8;\tsize:4;\tsigned:1;\n";
    struct pf_tracepoint tracepoint = {.system = "clock", .format = pf_bytes_of(format), .long_size = 8};
    struct generator generator;
    struct pf_error error;
    start(&generator, 1);
    generator.events[1].attr.type = PERF_TYPE_TRACEPOINT;
    generator.events[1].attr.config = 7;
    generator.events[1].tracepoint = &tracepoint;

    int descriptor = open(PATH, O_RDWR | O_CREAT | O_TRUNC, 0600);
    PF_AUTO(pf_writer) *writer = pf_writer_new(descriptor, &(struct pf_writer_options){});
    pf_writer_set_event(writer, &generator.events[0]);
    assert_true(pf_writer_flush(writer, &error));
    pf_writer_set_event(writer, &generator.events[1]);
    assert_true(pf_writer_finish(writer, &error));
    close(descriptor);

    PF_AUTO(pf_recording) *recording = open_written();
    assert_null(pf_recording_problem(recording, 0));
    const struct pf_event *event = pf_recording_event_with_id(recording, generator.ids[1]);
    assert_true(event && event->tracepoint && pf_tracepoint_field(event->tracepoint, "count"));
}

static void an_oversized_record_and_a_failed_write_are_refused(void **)
{
    static const uint8_t zeros[1 << 16];
    struct pf_event event = {.name = "deep", .attr.sample_type = PERF_SAMPLE_CALLCHAIN};
    struct pf_record record = {.type = PERF_RECORD_SAMPLE, .event = &event, .sample.callchain = {zeros, 8190, false}};
    int descriptor = open(PATH, O_RDONLY | O_CREAT, 0600);
    PF_AUTO(pf_writer) *writer = pf_writer_new(descriptor, &(struct pf_writer_options){});
    pf_writer_set_event(writer, &event);
    assert_false(pf_writer_add_record(writer, &record));
    record.sample.callchain.count--;
    assert_true(pf_writer_add_record(writer, &record));

    struct pf_error error;
    assert_false(pf_writer_finish(writer, &error));
    assert_non_null(strstr(error.message, "cannot write"));
    close(descriptor);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(random_records_come_back_the_same),
        cmocka_unit_test(an_unfinished_file_keeps_its_records_and_names),
        cmocka_unit_test(a_late_event_keeps_its_format),
        cmocka_unit_test(an_oversized_record_and_a_failed_write_are_refused),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
