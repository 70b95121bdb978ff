/* Which feature is which, and those that serve simpleperf's own debugging. */
#include "libparse/dialects/scan.h"
#include "libparse/dialects/simpleperf/messages.pb-c.h"
#include "libparse/dialects/simpleperf/symbol_files.h"
#include "libparse/features/types.h"

constexpr int FEATURE_AUXTRACE = 18;

static void *allocate_in_arena(void *arena, size_t size)
{
    return arena_allocate(arena, size);
}

static void leave_to_arena(void *, void *)
{
}

void *unpack_message(const ProtobufCMessageDescriptor *descriptor, struct cursor *in, struct arena *arena)
{
    ProtobufCAllocator allocator = {allocate_in_arena, leave_to_arena, arena};
    struct pf_bytes bytes = cursor_rest(in);
    ProtobufCMessage *message = protobuf_c_message_unpack(descriptor, &allocator, bytes.size, bytes.data);
    if (!message)
        cursor_fail(in);
    return message;
}

/* `contents` is feature 131, or NULL to give only the sizes. */
static void show_unwind_files(struct cursor *list, struct cursor *contents, struct pf_visitor *out)
{
    struct arena arena = {};
    const Simpleperf__UnwindFiles *files = unpack_message(&simpleperf__unwind_files__descriptor, list, &arena);
    show_list(out, "files");
    for (size_t i = 0; files && i < files->n_files; i++) {
        show_object(out, nullptr);
        show_string(out, "path", files->files[i]->path);
        show_unsigned(out, "size", files->files[i]->size);
        if (contents)
            show_bulk(out, "content", cursor_bytes(contents, files->files[i]->size));
        show_end(out);
    }
    show_end(out);
    arena_free(&arena);
}

FEATURE_DESCRIBER(describe_unwind_list)
{
    show_unwind_files(in, nullptr, out);
}

FEATURE_DESCRIBER(describe_unwind_contents)
{
    const struct pf_feature *feature = pf_recording_feature_with_id(recording, SIMPLEPERF_DEBUG_UNWIND);
    struct cursor list = recording_cursor(recording, feature ? feature->bytes : (struct pf_bytes){});
    struct cursor contents = cursor_part(in, cursor_left(in));
    show_unwind_files(&list, &contents, out);
    show_surplus(out, cursor_rest(&contents));
    if (!cursor_ok(&contents))
        cursor_fail(in);
}

/* The records themselves are delivered before those of the data section. */
FEATURE_DESCRIBER(describe_init_map)
{
    size_t count = 0;
    bool is_compressed = false;
    for (struct scanned_record record; cursor_left(in) && scan_record(in, &record); count++)
        is_compressed |= record.type == PF_RECORD_COMPRESSED;
    show_bool(out, "is_compressed", is_compressed);
    show_unsigned(out, is_compressed ? "pieces" : "records", count);
}

const struct feature_type *simpleperf_feature_type(const struct pf_recording *, const struct pf_feature *feature)
{
    static const struct feature_type unwind_list = {"debug_unwind", describe_unwind_list, nullptr};
    static const struct feature_type unwind_contents = {"debug_unwind_file", describe_unwind_contents, nullptr};
    static const struct feature_type init_map = {"init_map", describe_init_map, nullptr};
    switch (feature->id) {
    case FEATURE_AUXTRACE:
        return &simpleperf_auxtrace_feature;
    case SIMPLEPERF_FILE:
        return &simpleperf_file_feature;
    case SIMPLEPERF_META_INFO:
        return &simpleperf_meta_info_feature;
    case SIMPLEPERF_DEBUG_UNWIND:
        return &unwind_list;
    case SIMPLEPERF_DEBUG_UNWIND_FILE:
        return &unwind_contents;
    case SIMPLEPERF_FILE2:
        return &simpleperf_file2_feature;
    case SIMPLEPERF_ETM_BRANCH_LIST:
        return &simpleperf_branch_list_feature;
    case SIMPLEPERF_INIT_MAP:
        return &init_map;
    default:
        return nullptr;
    }
}
