/* The record types that hiperf lays out or means differently from Linux. */
#include "libparse/dialects/hiperf/hiperf.h"
#include "libparse/records/types.h"

constexpr int AUXTRACE_PID_OFFSET = 44;

/* Linux leaves unused the word in which hiperf keeps the pid. */
DESCRIBER(describe_auxtrace)
{
    auxtrace_record.describe(recording, record, in, out);
    struct cursor pid = cursor_at(recording_cursor(recording, record->bytes), AUXTRACE_PID_OFFSET, 4);
    show_signed(out, "pid", cursor_i32(&pid));
}

DECODER(decode_auxtrace)
{
    auxtrace_record.decode(recording, in, record);
}

static uint64_t auxtrace_size(struct cursor *in)
{
    return auxtrace_record.payload_size(in);
}

/* Early releases write no AUXTRACE_INFO to say so. */
LEARNER(learn_auxtrace)
{
    recording->facts.hardware_trace = "Arm SPE";
}

/* The values are placeholders, so nothing is learned from them. */
DESCRIBER(describe_time_conversion)
{
    linux_record_type(PF_RECORD_TIME_CONV)->describe(recording, record, in, out);
    show_bool(out, "is_placeholder", true);
}

DESCRIBER(describe_merged_libraries)
{
    uint64_t fragment = show_unsigned(out, "fragment", cursor_u16(in));
    uint64_t count = show_unsigned(out, "fragment_count", cursor_u16(in));
    show_bulk(out, "data", cursor_rest(in));
    if (out && fragment + 1 == count)
        merged_libraries_describe(&hiperf_of(recording)->merged, out);
}

const struct record_type *hiperf_record_type(uint32_t type)
{
    static const struct record_type auxtrace = {"AUXTRACE", decode_auxtrace, describe_auxtrace, learn_auxtrace,
                                                auxtrace_size};
    static const struct record_type time_conversion = {"TIME_CONV", .describe = describe_time_conversion};
    static const struct record_type merged_libraries = {"HIPERF_SMO", .describe = describe_merged_libraries};
    switch (type) {
    case PF_RECORD_AUXTRACE:
        return &auxtrace;
    case PF_RECORD_TIME_CONV:
        return &time_conversion;
    case HIPERF_MERGED_LIBRARIES:
        return &merged_libraries;
    default:
        return nullptr;
    }
}
