/*
 * Checking and decoding samples: the hottest code of the library. The fixed fields are loaded from known places. The
 * tail is walked, except for the usual one that is only a callchain.
 */
#include "libparse/records/sample.h"

#include "libparse/dialects/dialect.h"
#include "libparse/features/state.h"

constexpr int REGISTERS_HAVE_VECTORS = 4;

static const char too_short[] = "the sample's fields need more bytes than it has";

/* Two parts of a branch stack are not announced reliably, so only the record's size shows that they are there. */
enum branch_guess {
    AS_ANNOUNCED,
    EMPTY_WITHOUT_INDEX, /* the kernel omits the hardware index when it has no branch data at all */
    OTHER_COUNTERS,      /* counters depend on the event's group, which the file may not describe */
};

struct pf_reading reading_decode(struct cursor *in, uint64_t format)
{
    struct pf_reading reading = {.format = format, .count = 1};
    uint64_t time_words = !!(format & PERF_FORMAT_TOTAL_TIME_ENABLED) + !!(format & PERF_FORMAT_TOTAL_TIME_RUNNING);
    uint64_t value_words = 1 + !!(format & PERF_FORMAT_ID) + !!(format & PERF_FORMAT_LOST);

    /* The times follow the first word, which is a group's size or the only value. */
    struct cursor times = cursor_at(*in, 8, 8 * time_words);
    reading.time_enabled = format & PERF_FORMAT_TOTAL_TIME_ENABLED ? cursor_u64(&times) : 0;
    reading.time_running = format & PERF_FORMAT_TOTAL_TIME_RUNNING ? cursor_u64(&times) : 0;
    if (format & PERF_FORMAT_GROUP) {
        reading.count = (uint32_t)cursor_count(in, cursor_u64(in), 8 * value_words);
        cursor_skip(in, 8 * time_words);
        reading.words = cursor_words(in, reading.count * value_words);
    } else {
        reading.words = cursor_words(in, value_words + time_words);
    }
    if (!cursor_ok(in))
        reading.count = 0;
    return reading;
}

struct pf_counter_value pf_reading_value(const struct pf_reading *reading, size_t index)
{
    size_t stride = reading->words.count / reading->count, end = (index + 1) * stride;
    struct pf_counter_value counter = {.value = pf_word(reading->words, index * stride)};
    if (reading->format & PERF_FORMAT_LOST)
        counter.lost = pf_word(reading->words, --end);
    if (reading->format & PERF_FORMAT_ID)
        counter.id = pf_word(reading->words, --end);
    return counter;
}

static struct pf_branches decode_branches(struct cursor *in, const struct pf_event *event, enum branch_guess guess)
{
    struct pf_branches branches = {.count = (uint32_t)cursor_count(in, cursor_u64(in), 24)};
    if (event->attr.branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX &&
        (branches.count || guess != EMPTY_WITHOUT_INDEX))
        branches.hardware_index = cursor_u64(in);
    branches.words = cursor_words(in, branches.count * 3);
    if (event_layout(event)->has_branch_counters != (guess == OTHER_COUNTERS))
        branches.counters = cursor_words(in, branches.count);
    return cursor_ok(in) ? branches : (struct pf_branches){};
}

static void skip_vector_registers(struct cursor *in)
{
    uint64_t sizes[4]; /* the number and words of vectors, then of predicates */
    for (size_t i = 0; i < COUNT_OF(sizes); i++)
        sizes[i] = (uint16_t)cursor_u64(in);
    cursor_words(in, sizes[0] * sizes[1] + sizes[2] * sizes[3]);
}

static inline struct pf_registers decode_registers(struct cursor *in, unsigned count)
{
    uint64_t abi = cursor_u64(in);
    struct pf_registers registers = {abi & ~(uint64_t)REGISTERS_HAVE_VECTORS, cursor_words(in, abi ? count : 0)};
    if (unlikely(abi & REGISTERS_HAVE_VECTORS))
        skip_vector_registers(in);
    return registers;
}

static void decode_user_stack(struct cursor *in, const struct dialect *dialect, struct pf_sample_record *sample)
{
    sample->user_stack_capacity = cursor_u64(in);
    sample->user_stack = cursor_bytes(in, sample->user_stack_capacity);
    if (!sample->user_stack_capacity)
        return;
    uint64_t valid = cursor_u64(in);
    if (valid > sample->user_stack.size)
        cursor_fail(in);
    else if (valid || !dialect->stack_size_0_is_whole)
        sample->user_stack.size = valid;
}

static void decode_last_fields(struct cursor *in, const struct layout *layout, struct pf_sample_record *sample)
{
    uint64_t tail = layout->tail;
    if (tail & PERF_SAMPLE_WEIGHT_STRUCT) {
        uint64_t weights = cursor_u64(in);
        sample->weight = (uint32_t)weights;
        sample->weight2 = (uint16_t)(weights >> 32);
        sample->weight3 = (uint16_t)(weights >> 48);
    } else if (tail & PERF_SAMPLE_WEIGHT) {
        sample->weight = cursor_u64(in);
    }
    if (tail & PERF_SAMPLE_DATA_SRC)
        sample->data_src = cursor_u64(in);
    if (tail & PERF_SAMPLE_TRANSACTION)
        sample->transaction = cursor_u64(in);
    if (tail & PERF_SAMPLE_REGS_INTR)
        sample->interrupt_registers = decode_registers(in, layout->interrupt_register_count);
    if (tail & PERF_SAMPLE_PHYS_ADDR)
        sample->physical_address = cursor_u64(in);
    if (tail & PERF_SAMPLE_CGROUP)
        sample->cgroup = cursor_u64(in);
    if (tail & PERF_SAMPLE_DATA_PAGE_SIZE)
        sample->data_page_size = cursor_u64(in);
    if (tail & PERF_SAMPLE_CODE_PAGE_SIZE)
        sample->code_page_size = cursor_u64(in);
    if (tail & PERF_SAMPLE_AUX)
        sample->aux = cursor_bytes(in, cursor_u64(in));
}

/* Gives a cursor over what is left of the record. */
[[gnu::flatten]] static struct cursor walk_tail(const struct pf_recording *recording, struct pf_record *record,
                                                enum branch_guess guess)
{
    const struct layout *layout = event_layout(record->event);
    struct pf_sample_record *sample = &record->sample;
    struct cursor in = recording_cursor(recording, record->bytes);
    cursor_skip(&in, layout->fixed_size);

    uint64_t tail = layout->tail;
    if (tail & PERF_SAMPLE_READ)
        sample->reading = reading_decode(&in, record->event->attr.read_format);
    if (tail & PERF_SAMPLE_CALLCHAIN)
        sample->callchain = cursor_words(&in, cursor_u64(&in));
    if (tail & PERF_SAMPLE_RAW)
        sample->raw = cursor_bytes(&in, cursor_u32(&in));
    if (tail & PERF_SAMPLE_BRANCH_STACK)
        sample->branches = decode_branches(&in, record->event, guess);
    if (tail & PERF_SAMPLE_REGS_USER)
        sample->user_registers = decode_registers(&in, layout->user_register_count);
    if (layout->server_pids)
        sample->server_pids = cursor_words(&in, cursor_u64(&in));
    if (tail & PERF_SAMPLE_STACK_USER)
        decode_user_stack(&in, recording->dialect, sample);
    if (tail >= PERF_SAMPLE_WEIGHT)
        decode_last_fields(&in, layout, sample);
    return in;
}

struct pf_bytes sample_surplus(const struct pf_recording *recording, const struct pf_record *record)
{
    struct pf_record copy = *record;
    struct cursor rest = walk_tail(recording, &copy, AS_ANNOUNCED);
    return cursor_rest(&rest);
}

static bool allows_stack_id(const struct pf_recording *recording, const struct pf_record *record)
{
    if (recording->dialect->allows_stack_id)
        return recording->dialect->allows_stack_id(recording, record);
    return recording->loaded && recording->loaded->is_packed;
}

static const char *decode_tail_as(const struct pf_recording *recording, struct pf_record *record,
                                  enum branch_guess guess)
{
    struct cursor rest = walk_tail(recording, record, guess);
    if (unlikely(!cursor_ok(&rest)))
        return too_short;
    if (likely(!cursor_left(&rest)))
        return nullptr;
    if (cursor_left(&rest) == sizeof(uint64_t) && allows_stack_id(recording, record)) {
        record->fields_in_use = UINT64_MAX;
        record->sample.stack_id = cursor_u64(&rest);
        return nullptr;
    }
    return event_layout(record->event)->has_unknown_fields ? nullptr : "the sample is longer than its fields";
}

static const char *decode_tail(const struct pf_recording *recording, struct pf_record *record)
{
    const char *fault = decode_tail_as(recording, record, AS_ANNOUNCED);
    if (likely(!fault) || !(record->event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK))
        return fault;
    bool fits = !decode_tail_as(recording, record, EMPTY_WITHOUT_INDEX) ||
                (recording->event_index->has_branch_counters && !decode_tail_as(recording, record, OTHER_COUNTERS));
    return fits ? nullptr : fault;
}

/* A BPF program writes these samples when the thread runs again, so the kernel's own fields describe another thread. */
static const char *decode_off_cpu(const struct pf_recording *recording, struct pf_record *record)
{
    struct pf_sample_record *sample = &record->sample;
    struct cursor in = recording_cursor(recording, sample->raw);
    record->pid = cursor_i32(&in);
    record->tid = cursor_i32(&in);
    sample->period = cursor_u64(&in);
    sample->callchain = cursor_words(&in, cursor_u64(&in));
    sample->cgroup = cursor_u64(&in);
    sample->ip = sample->callchain.count > 1 ? pf_word(sample->callchain, 1) : 0; /* after the user marker */
    return cursor_ok(&in) ? nullptr : "the off-CPU sample's values need more bytes than its RAW data has";
}

[[gnu::always_inline]] static inline void decode_fixed_part(struct pf_record *record, bool swapped)
{
    const struct layout *layout = event_layout(record->event);
    const uint8_t *bytes = record->bytes.data;
    origin_decode(record, bytes, 1, &layout->sample, swapped);
    record->sample.ip = layout->sample.ip ? load_u64(bytes + layout->sample.ip, swapped) : 0;
    record->sample.address = layout->sample.address ? load_u64(bytes + layout->sample.address, swapped) : 0;
    record->sample.period =
        layout->sample.period ? load_u64(bytes + layout->sample.period, swapped) : layout->default_period;
}

/* Clears the sample only if an earlier record has left something in a field that this one will not set. */
static inline void prepare(struct pf_record *record)
{
    uint64_t fields = record->event->sample_fields;
    if (unlikely(record->fields_in_use & ~fields))
        record->sample = (struct pf_sample_record){};
    record->fields_in_use = fields;
}

[[gnu::noinline]] static const char *decode_any(const struct pf_recording *recording, struct pf_record *record)
{
    prepare(record);
    if (unlikely(record->bytes.size < event_layout(record->event)->fixed_size)) {
        record->sample = (struct pf_sample_record){};
        return too_short;
    }
    decode_fixed_part(record, recording->swapped);
    const char *fault = decode_tail(recording, record);
    return unlikely(event_layout(record->event)->is_off_cpu) && !fault ? decode_off_cpu(recording, record) : fault;
}

/* Whether the fixed part is followed by exactly what the event announces, and that is at most a callchain. */
static inline bool is_simple(const struct layout *layout, struct pf_bytes bytes, bool swapped)
{
    size_t tail_size = bytes.size - layout->fixed_size;
    if (!layout->tail)
        return tail_size == 0;
    return layout->tail == PERF_SAMPLE_CALLCHAIN && bytes.size > layout->fixed_size && tail_size % 8 == 0 &&
           load_u64(bytes.data + layout->fixed_size, swapped) == tail_size / 8 - 1;
}

const char *sample_check(struct pf_recording *recording, struct pf_record *record)
{
    const struct layout *layout = event_layout(record->event);
    if (!is_simple(layout, record->bytes, recording->swapped))
        return decode_any(recording, record);
    record->time = layout->sample.time ? load_u64(record->bytes.data + layout->sample.time, recording->swapped) : 0;
    return nullptr;
}

void sample_decode(struct pf_recording *recording, struct pf_record *record)
{
    const struct layout *layout = event_layout(record->event);
    if (recording->swapped || !is_simple(layout, record->bytes, false)) {
        decode_any(recording, record);
        if (unlikely(record->sample.stack_id) && recording->dialect->expand_stack_id)
            recording->dialect->expand_stack_id(recording, record);
        return;
    }
    prepare(record);
    decode_fixed_part(record, false);
    if (layout->tail) {
        size_t start = layout->fixed_size + 8;
        record->sample.callchain =
            (struct pf_words){record->bytes.data + start, (uint32_t)((record->bytes.size - start) / 8), false};
    }
}

struct pf_branch pf_branch_at(const struct pf_branches *branches, size_t index)
{
    uint64_t flags = pf_word(branches->words, 3 * index + 2);
    bool from_top = is_big_endian(branches->words.swapped);
#define BITS(first, count) (flags >> (from_top ? 64 - (first) - (count) : (first)) & ((1U << (count)) - 1))
    return (struct pf_branch){
        .from = pf_word(branches->words, 3 * index),
        .to = pf_word(branches->words, 3 * index + 1),
        .mispredicted = BITS(0, 1),
        .predicted = BITS(1, 1),
        .in_transaction = BITS(2, 1),
        .aborted = BITS(3, 1),
        .cycles = BITS(4, 16),
        .type = BITS(20, 4),
        .speculation = BITS(24, 2),
        .new_type = BITS(26, 4),
        .privilege = BITS(30, 3),
    };
#undef BITS
}
