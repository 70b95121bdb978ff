/* simpleperf's private records, other than those of symbols. */
#include "libparse/dialects/simpleperf/symbol_files.h"
#include "libparse/events.h"
#include "libparse/records/types.h"

constexpr int OLD_UNWINDING_RESULT_SIZE = 48; /* the most that its body had before February 2021 */

DESCRIBER(describe_split)
{
    if (cursor_left(in))
        show_bulk(out, "piece", cursor_rest(in));
}

DESCRIBER(describe_event_id)
{
    show_list(out, "ids");
    for (size_t left = cursor_count(in, cursor_u64(in), 16); left; left--) {
        show_object(out, nullptr);
        if (show_unsigned(out, "event_index", cursor_u64(in)) >= recording->events.count)
            cursor_fail(in);
        show_unsigned(out, "id", cursor_u64(in));
        show_end(out);
    }
    show_end(out);
}

LEARNER(learn_event_id)
{
    for (uint64_t left = cursor_u64(in); left; left--) {
        struct pf_event *event = recording->events.items[cursor_u64(in)];
        events_bind_id(recording, event, cursor_u64(in));
    }
}

static void describe_frames(struct cursor *in, struct pf_visitor *out)
{
    uint64_t count = cursor_u64(in);
    show_addresses(out, "ips", cursor_words(in, count));
    show_addresses(out, "sps", cursor_words(in, count));
}

DESCRIBER(describe_callchain)
{
    static const char *const kinds[] = {"unwound", "unwound remotely", "joined", "joined remotely"};
    show_signed(out, "pid", cursor_i32(in));
    show_signed(out, "tid", cursor_i32(in));
    show_enum(out, "chain_type", cursor_u64(in), NAMES(kinds));
    show_unsigned(out, "time", cursor_u64(in));
    describe_frames(in, out);
}

static void describe_unwinding_input(struct cursor *in, struct pf_visitor *out)
{
    show_unsigned(out, "register_abi", cursor_u64(in));
    uint64_t mask = show_hex(out, "register_mask", cursor_u64(in));
    show_addresses(out, "registers", cursor_words(in, (uint64_t)__builtin_popcountll(mask)));
    uint64_t size = cursor_u64(in);
    show_bulk(out, "stack", cursor_bytes(in, size));
    if (size)
        show_unsigned(out, "stack_valid_size", cursor_u64(in));
}

DESCRIBER(describe_unwinding_result)
{
    static const char *const errors[] = {
        "none",
        "unreadable memory",
        "unusable unwind info",
        "unsupported",
        "bad map",
        "too many frames",
        "repeated frame",
        "bad ELF",
        "no such thread",
        "thread timeout",
        "system call failed",
        "bad architecture",
        "maps unparsable",
        "bad parameter",
    };
    static const char *const addresses[] = {"error_address", "stack_start", "stack_end"};
    bool is_old = cursor_left(in) <= OLD_UNWINDING_RESULT_SIZE;
    show_unsigned(out, "time", cursor_u64(in));
    show_unsigned(out, "unwinding_ns", cursor_u64(in));
    uint64_t code = show_unsigned(out, "error_code", cursor_u64(in));
    if (!is_old && code < COUNT_OF(errors)) /* the old form has other numbers */
        show_string(out, "error", errors[code]);
    for (size_t i = 0; i < COUNT_OF(addresses) && cursor_left(in); i++)
        show_hex(out, addresses[i], cursor_u64(in));
    if (!is_old)
        describe_unwinding_input(in, out);
    if (cursor_left(in))
        describe_frames(in, out);
}

DESCRIBER(describe_tracing_data)
{
    struct cursor blob = cursor_part(in, cursor_u32(in));
    tracing_data_describe(recording, &blob, out);
    if (!cursor_ok(&blob))
        cursor_fail(in);
}

LEARNER(learn_tracing_data)
{
    struct cursor blob = cursor_part(in, cursor_u32(in));
    tracing_data_learn(recording, &blob);
}

DESCRIBER(describe_debug)
{
    show_unsigned(out, "time", cursor_u64(in));
    show_text(out, "text", cursor_text(in, cursor_left(in)));
}

const struct record_type *simpleperf_record_type(uint32_t type)
{
    static const struct record_type split = {"SIMPLEPERF_SPLIT", .describe = describe_split};
    static const struct record_type split_end = {"SIMPLEPERF_SPLIT_END", .describe = describe_split};
    static const struct record_type event_id = {"SIMPLEPERF_EVENT_ID", .describe = describe_event_id,
                                                .learn = learn_event_id};
    static const struct record_type callchain = {"SIMPLEPERF_CALLCHAIN", .describe = describe_callchain};
    static const struct record_type unwinding = {"SIMPLEPERF_UNWINDING_RESULT", .describe = describe_unwinding_result};
    static const struct record_type tracing_data = {"SIMPLEPERF_TRACING_DATA", .describe = describe_tracing_data,
                                                    .learn = learn_tracing_data};
    static const struct record_type debug = {"SIMPLEPERF_DEBUG", .describe = describe_debug};
    switch (type) {
    case SIMPLEPERF_KERNEL_SYMBOL:
        return &simpleperf_kernel_symbol_record;
    case SIMPLEPERF_DSO:
        return &simpleperf_dso_record;
    case SIMPLEPERF_SYMBOL:
        return &simpleperf_symbol_record;
    case SIMPLEPERF_SPLIT:
        return &split;
    case SIMPLEPERF_SPLIT_END:
        return &split_end;
    case SIMPLEPERF_EVENT_ID:
        return &event_id;
    case SIMPLEPERF_CALLCHAIN:
        return &callchain;
    case SIMPLEPERF_UNWINDING_RESULT:
        return &unwinding;
    case PF_RECORD_HEADER_TRACING_DATA: /* unlike in Linux, the record's size includes the data */
    case SIMPLEPERF_TRACING_DATA:
        return &tracing_data;
    case SIMPLEPERF_DEBUG:
        return &debug;
    default:
        return nullptr;
    }
}
