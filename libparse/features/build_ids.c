#include "libparse/features/build_ids.h"

#include "libparse/features/types.h"

constexpr int MISC_HAS_LENGTH = 1 << 15;

struct pf_listed_build_id build_id_decode(struct cursor *in, uint16_t misc, bool has_pid)
{
    struct pf_listed_build_id entry = {.cpumode = misc & PERF_RECORD_MISC_CPUMODE_MASK};
    entry.pid = has_pid ? cursor_i32(in) : -1;
    cursor_copy(in, entry.id.bytes, sizeof entry.id.bytes);
    uint8_t length = cursor_u8(in);
    if (misc & MISC_HAS_LENGTH && length > sizeof entry.id.bytes)
        cursor_fail(in);
    else
        entry.id.size = misc & MISC_HAS_LENGTH ? length : sizeof entry.id.bytes;
    cursor_skip(in, 3);
    entry.path = cursor_string(in);
    cursor_rest(in);
    return entry;
}

void build_id_describe(const struct pf_listed_build_id *entry, struct pf_visitor *out)
{
    static const char *const cpumodes[] = {"unknown", "kernel", "user", "hypervisor", "guest_kernel", "guest_user"};
    show_bytes(out, "build_id", (struct pf_bytes){entry->id.bytes, entry->id.size});
    show_signed(out, "pid", entry->pid);
    show_enum(out, "space", entry->cpumode, NAMES(cpumodes));
    show_string(out, "path", entry->path);
}

void build_id_learn(struct pf_recording *recording, struct pf_listed_build_id entry)
{
    struct feature_state *state = feature_state(recording);
    entry.path = arena_string(&recording->arena, entry.path);
    array_push(&state->build_ids, entry);
    recording->facts.build_ids = state->build_ids.items;
    recording->facts.build_id_count = state->build_ids.count;
}

static struct pf_listed_build_id next_entry(struct cursor *in, bool has_pid)
{
    cursor_skip(in, 4);
    uint16_t misc = cursor_u16(in);
    struct cursor body = cursor_part(in, (uint64_t)cursor_u16(in) - sizeof(struct perf_event_header));
    struct pf_listed_build_id entry = build_id_decode(&body, misc, has_pid);
    if (!cursor_ok(&body))
        cursor_fail(in);
    return entry;
}

/* Before perf 3.0 the pid could be missing, which cuts four letters off the kernel's name. */
static bool entries_have_pid(struct cursor in)
{
    return strcmp(next_entry(&in, true).path, "nel.kallsyms]") != 0;
}

FEATURE_DESCRIBER(describe_build_ids)
{
    show_list(out, "build_ids");
    for (bool has_pid = entries_have_pid(*in); cursor_left(in) >= sizeof(struct perf_event_header);) {
        struct pf_listed_build_id entry = next_entry(in, has_pid);
        show_object(out, nullptr);
        build_id_describe(&entry, out);
        show_end(out);
    }
    show_end(out);
}

static void learn_build_ids(struct pf_recording *recording, struct cursor *in)
{
    for (bool has_pid = entries_have_pid(*in); cursor_left(in) >= sizeof(struct perf_event_header);)
        build_id_learn(recording, next_entry(in, has_pid));
}

const struct feature_type build_id_feature = {"build_id", describe_build_ids, learn_build_ids};
