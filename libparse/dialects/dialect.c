/* Telling the recorders apart: by their private features if they got to write any, else by their habits. */
#include "libparse/dialects/dialect.h"

#include "libparse/dialects/hiperf/hiperf.h"
#include "libparse/dialects/scan.h"
#include "libparse/dialects/simpleperf/simpleperf.h"

enum {
    FEATURE_HOSTNAME = 3,
    FEATURE_CMDLINE = 11,
};

static void start_linux(struct pf_recording *recording)
{
    recording->facts.counters_are_samples = true;
}

static bool always_allows_stack_id(const struct pf_recording *, const struct pf_record *)
{
    return true;
}

static const struct dialect linux_dialect = {.name = "linux", .start = start_linux};

/* As Linux, but a sample ends with the id of a stack that libsym finds in the private feature. */
static const struct dialect packed_dialect = {
    .name = "linux",
    .start = start_linux,
    .allows_stack_id = always_allows_stack_id,
};

static bool is_simpleperf_command(const struct pf_recording *recording)
{
    const struct pf_feature *feature = listed_feature(recording, FEATURE_CMDLINE, FEATURE_CMDLINE);
    if (!feature)
        return false;
    struct cursor in = recording_cursor(recording, feature->bytes);
    cursor_skip(&in, 4);
    struct cursor program = cursor_part(&in, cursor_u32(&in)), command = cursor_part(&in, cursor_u32(&in));
    return strstr(basename(cursor_string(&program)), "simpleperf") && strcmp(cursor_string(&command), "record") == 0;
}

/* Both phone recorders always ask for these fields, and perf does only for some system-wide recordings. */
static bool has_phone_fields(const struct pf_attr *attr)
{
    const uint64_t fields = PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_CPU;
    const uint64_t totals = PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING | PERF_FORMAT_ID;
    return (attr->sample_type & fields) == fields && (attr->read_format & ~(uint64_t)PERF_FORMAT_GROUP) == totals;
}

static bool has_hiperf_habits(const struct pf_event *first)
{
    const uint64_t ids = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_STREAM_ID;
    return has_phone_fields(&first->attr) && (first->attr.sample_type & ids) == ids &&
           !pf_attr_has(&first->attr, PF_ATTR_SAMPLE_ID_ALL);
}

/* simpleperf compresses from the first record on, or starts with the tracing data that perf keeps in a feature, and
 * gives a real id to the records that it makes up. perf starts with plain records, whose id is 0. */
static bool has_simpleperf_habits(const struct pf_event *first, struct cursor data)
{
    struct scanned_record record;
    if (!has_phone_fields(&first->attr) || first->attr.sample_type & (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_STREAM_ID) ||
        !pf_attr_has(&first->attr, PF_ATTR_SAMPLE_ID_ALL) || !first->id_count || !scan_record(&data, &record))
        return false;
    if (record.type != PERF_RECORD_MMAP && record.type != PERF_RECORD_MMAP2 && record.type != PERF_RECORD_COMM)
        return record.type == PF_RECORD_COMPRESSED || record.type == PF_RECORD_HEADER_TRACING_DATA;
    struct cursor trailer = cursor_at(record.body, cursor_left(&record.body) - 32, 32);
    uint64_t pid_and_tid = cursor_u64(&trailer);
    cursor_skip(&trailer, 8);
    return cursor_u64(&trailer) == first->ids[0] && !pid_and_tid && cursor_ok(&trailer);
}

static bool has_simpleperf_record(struct cursor data)
{
    for (struct scanned_record record; scan_record(&data, &record);) {
        if (record.type >= SIMPLEPERF_KERNEL_SYMBOL && record.type <= SIMPLEPERF_DEBUG)
            return true;
        if (record.type == PF_RECORD_FINISHED_ROUND) /* only perf writes these, so a long file need not be read twice */
            break;
    }
    return false;
}

const struct dialect *dialect_detect(const struct pf_recording *recording, struct pf_bytes data)
{
    if (listed_feature(recording, PF_FEATURE_PACKED, PF_FEATURE_PACKED))
        return &packed_dialect;
    if (listed_feature(recording, HIPERF_SYMBOL_FILES, HIPERF_ADD_COUNTER))
        return &hiperf_dialect;
    if (listed_feature(recording, SIMPLEPERF_FILE, SIMPLEPERF_INIT_MAP) || is_simpleperf_command(recording))
        return &simpleperf_dialect;
    if (listed_feature(recording, FEATURE_HOSTNAME, FEATURE_HOSTNAME) || !recording->events.count)
        return &linux_dialect;

    const struct pf_event *first = recording->events.items[0];
    struct cursor records = recording_cursor(recording, data);
    if (!recording->features.count && data.size && has_hiperf_habits(first))
        return &hiperf_dialect;
    if (has_simpleperf_habits(first, records) || has_simpleperf_record(records))
        return &simpleperf_dialect;
    return &linux_dialect;
}
