/* What surrounds an ETM instruction trace. */
#include "libparse/dialects/simpleperf/messages.pb-c.h"
#include "libparse/dialects/simpleperf/simpleperf.h"
#include "libparse/features/types.h"

static void describe_place(struct cursor *in, struct pf_visitor *out)
{
    show_unsigned(out, "offset", cursor_u64(in));
    show_unsigned(out, "size", cursor_u64(in));
}

/* Linux's has a count first. */
FEATURE_DESCRIBER(describe_index)
{
    show_objects(out, "records", in, cursor_left(in) / 16, describe_place);
}

static void describe_start(const Simpleperf__BranchList__Start *start, struct pf_visitor *out)
{
    show_object(out, nullptr);
    show_hex(out, "address", start->address);
    show_list(out, "branches");
    for (size_t i = 0; i < start->n_runs; i++) {
        show_object(out, nullptr);
        show_bytes(out, "taken", (struct pf_bytes){start->runs[i]->taken.data, start->runs[i]->taken.len});
        show_unsigned(out, "bits", start->runs[i]->length);
        show_unsigned(out, "count", start->runs[i]->count);
        show_end(out);
    }
    show_end(out);
    show_end(out);
}

static void describe_binary(const Simpleperf__BranchList__Binary *binary, struct pf_visitor *out)
{
    static const char *const kinds[] = {"elf", "kernel", "module"};
    show_object(out, nullptr);
    show_string(out, "path", binary->path);
    show_string(out, "build_id", binary->build_id);
    show_string(out, "file_type", binary->kind < COUNT_OF(kinds) ? kinds[binary->kind] : "unknown");
    if (binary->kernel)
        show_hex(out, "kernel_start", binary->kernel->start);
    show_list(out, "addresses");
    for (size_t i = 0; i < binary->n_starts; i++)
        describe_start(binary->starts[i], out);
    show_end(out);
    show_end(out);
}

FEATURE_DESCRIBER(describe_branch_list)
{
    struct arena arena = {};
    const Simpleperf__BranchList *list = unpack_message(&simpleperf__branch_list__descriptor, in, &arena);
    if (list && out) {
        show_string(out, "magic", list->magic);
        show_list(out, "binaries");
        for (size_t i = 0; i < list->n_binaries; i++)
            describe_binary(list->binaries[i], out);
        show_end(out);
    }
    arena_free(&arena);
}

const struct feature_type simpleperf_auxtrace_feature = {"auxtrace", describe_index, nullptr};
const struct feature_type simpleperf_branch_list_feature = {"etm_branch_list", describe_branch_list, nullptr};
