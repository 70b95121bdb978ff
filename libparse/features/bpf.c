/* The BPF programs that were loaded during the recording, and their type information. */
#include "libparse/features/types.h"

/* Bits of a program's mask: the arrays that were saved with it. */
enum {
    HAS_JITED_CODE = 1 << 0,
    HAS_TRANSLATED_CODE = 1 << 1,
    HAS_MAP_IDS = 1 << 2,
    HAS_FUNCTION_ADDRESSES = 1 << 3,
    HAS_FUNCTION_LENGTHS = 1 << 4,
};

struct program {
    struct cursor info;   /* a struct bpf_prog_info of any age, so its later fields may read as 0 */
    struct cursor arrays; /* the info's pointers are offsets into these */
    uint64_t saved;
};

/* Empty unless it was saved. */
static struct cursor array_of(const struct program *program, uint64_t bit, uint64_t offset, uint64_t size)
{
    return cursor_at(program->arrays, offset, program->saved & bit ? size : 0);
}

static void show_u32s(struct pf_visitor *out, const char *name, struct cursor values)
{
    show_list(out, name);
    while (cursor_left(&values))
        show_unsigned(out, nullptr, cursor_u32(&values));
    show_end(out);
}

static void describe_code(struct program *program, struct pf_visitor *out)
{
    struct cursor *in = &program->info;
    uint64_t jited_size = show_unsigned(out, "jited_size", cursor_u32(in));
    uint64_t translated_size = show_unsigned(out, "translated_size", cursor_u32(in));
    struct cursor jited = array_of(program, HAS_JITED_CODE, cursor_u64(in), jited_size);
    struct cursor translated = array_of(program, HAS_TRANSLATED_CODE, cursor_u64(in), translated_size);
    show_bulk(out, "jited_code", cursor_rest(&jited));
    show_bulk(out, "translated_code", cursor_rest(&translated));
}

static void describe_functions(struct program *program, struct pf_visitor *out)
{
    struct cursor *in = &program->info;
    uint64_t address_count = cursor_u32(in);
    uint64_t length_count = cursor_u32(in);
    struct cursor addresses = array_of(program, HAS_FUNCTION_ADDRESSES, cursor_u64(in), address_count * 8);
    show_addresses(out, "function_addresses", cursor_words(&addresses, cursor_left(&addresses) / 8));
    show_u32s(out, "function_lengths", array_of(program, HAS_FUNCTION_LENGTHS, cursor_u64(in), length_count * 4));
}

static void describe_info(struct program *program, struct pf_visitor *out)
{
    struct cursor *in = &program->info;
    show_unsigned(out, "type", cursor_u32(in));
    show_unsigned(out, "id", cursor_u32(in));
    show_bytes(out, "tag", cursor_bytes(in, 8));
    describe_code(program, out);
    show_unsigned(out, "load_time", cursor_u64(in));
    show_unsigned(out, "uid", cursor_u32(in));
    uint64_t map_count = cursor_u32(in);
    show_u32s(out, "map_ids", array_of(program, HAS_MAP_IDS, cursor_u64(in), map_count * 4));
    show_text(out, "name", cursor_text(in, 16));
    show_unsigned(out, "ifindex", cursor_u32(in));
    show_bool(out, "gpl_compatible", cursor_u32(in));
    show_unsigned(out, "netns_device", cursor_u64(in));
    show_unsigned(out, "netns_inode", cursor_u64(in));
    describe_functions(program, out);
    show_unsigned(out, "btf_id", cursor_u32(in));
}

static void describe_program(struct cursor *in, struct pf_visitor *out)
{
    uint32_t info_size = cursor_u32(in);
    uint32_t arrays_size = cursor_u32(in);
    struct program program = {.saved = cursor_u64(in)};
    program.info = cursor_part(in, info_size);
    program.arrays = cursor_part(in, arrays_size);
    if (out)
        describe_info(&program, out);
}

FEATURE_DESCRIBER(describe_programs)
{
    show_objects(out, "programs", in, cursor_u32(in), describe_program);
}

static void describe_type_table(struct cursor *in, struct pf_visitor *out)
{
    show_unsigned(out, "id", cursor_u32(in));
    show_bulk(out, "data", cursor_bytes(in, cursor_u32(in)));
}

FEATURE_DESCRIBER(describe_type_tables)
{
    show_objects(out, "tables", in, cursor_u32(in), describe_type_table);
}

const struct feature_type bpf_programs_feature = {"bpf_prog_info", describe_programs, nullptr};
const struct feature_type bpf_types_feature = {"bpf_btf", describe_type_tables, nullptr};
