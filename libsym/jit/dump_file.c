#include "libsym/jit/dump_file.h"

#include "support/bisect.h"
#include "support/table.h"

enum {
    MAGIC = 0x4A695444,
    HEADER_SIZE = 40,
    RECORD_HEADER_SIZE = 16,
    CODE_LOAD = 0,
    CODE_MOVE = 1,
    DEBUG_INFO = 2,
};

struct parser {
    struct dump_file *dump;
    const uint8_t *file;
    struct table code_by_index; /* to a place in `code`, plus 1 */
    /* Threads write at once, so other records may come between a debug record and its load. */
    struct table lines_by_address; /* to a place in `lines`, plus 1 */
    ARRAY(struct cursor) lines;
};

static void add_arrival(struct dump_file *dump, uint64_t time, uint64_t address, size_t code)
{
    if (address + dump->code.items[code].size > address)
        array_push(&dump->arrivals, (struct code_arrival){time, address, code, dump->arrivals.count});
}

static struct cursor take_lines(struct parser *parser, uint64_t address)
{
    size_t place = table_get(&parser->lines_by_address, address).number;
    if (!place)
        return cursor_over((struct pf_bytes){}, false);
    return cursor_part(&parser->lines.items[place - 1], cursor_left(&parser->lines.items[place - 1]));
}

static void parse_load(struct parser *parser, uint64_t time, struct cursor *in)
{
    cursor_skip(in, 16); /* pid, tid, vma */
    struct dumped_code code = {.first_address = cursor_u64(in)};
    code.size = cursor_u64(in);
    uint64_t index = cursor_u64(in);
    code.name = cursor_string(in);
    code.offset = (uint64_t)(cursor_bytes(in, code.size).data - parser->file);
    if (!cursor_ok(in))
        return;
    code.lines = take_lines(parser, code.first_address);
    array_push(&parser->dump->code, code);
    table_slot(&parser->code_by_index, index)->number = parser->dump->code.count;
    add_arrival(parser->dump, time, code.first_address, parser->dump->code.count - 1);
}

static void parse_move(struct parser *parser, uint64_t time, struct cursor *in)
{
    cursor_skip(in, 24); /* pid, tid, vma, old address */
    uint64_t address = cursor_u64(in);
    cursor_skip(in, 8); /* size */
    size_t place = table_get(&parser->code_by_index, cursor_u64(in)).number;
    if (cursor_ok(in) && place)
        add_arrival(parser->dump, time, address, place - 1);
}

static void parse_debug_info(struct parser *parser, struct cursor *in)
{
    uint64_t address = cursor_u64(in);
    array_push(&parser->lines, *in);
    table_slot(&parser->lines_by_address, address)->number = parser->lines.count;
}

static bool parse_record(struct parser *parser, struct cursor *in)
{
    uint32_t kind = cursor_u32(in);
    uint64_t size = cursor_u32(in);
    uint64_t time = cursor_u64(in);
    struct cursor body = cursor_part(in, size - RECORD_HEADER_SIZE);
    if (kind == CODE_LOAD)
        parse_load(parser, time, &body);
    else if (kind == CODE_MOVE)
        parse_move(parser, time, &body);
    else if (kind == DEBUG_INFO)
        parse_debug_info(parser, &body);
    return cursor_ok(&body);
}

static bool parse_header(struct dump_file *dump, struct cursor *in)
{
    uint32_t magic = cursor_u32(in);
    in->swapped = magic != MAGIC;
    dump->is_big_endian = in->swapped != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
    cursor_skip(in, 4); /* version */
    uint64_t size = cursor_u32(in);
    dump->machine = cursor_u32(in);
    dump->is_v8 = cursor_u32(in) == 0xdeadbeef; /* its padding */
    cursor_skip(in, 12);                        /* pid, time */
    dump->counts_cycles = cursor_u64(in) & 1;
    cursor_skip(in, size - HEADER_SIZE);
    return cursor_ok(in) && (magic == MAGIC || magic == __builtin_bswap32(MAGIC));
}

bool dump_file_parse(struct dump_file *dump, struct pf_bytes content)
{
    struct cursor in = cursor_over(content, false);
    if (!parse_header(dump, &in))
        return false;
    struct parser parser = {.dump = dump, .file = content.data};
    while (cursor_left(&in) && !dump->damage_offset) {
        uint64_t offset = content.size - cursor_left(&in);
        if (!parse_record(&parser, &in))
            dump->damage_offset = offset;
    }
    table_free(&parser.code_by_index);
    table_free(&parser.lines_by_address);
    array_free(&parser.lines);
    return true;
}

void dump_file_free(struct dump_file *dump)
{
    array_free(&dump->code);
    array_free(&dump->arrivals);
}

const struct dumped_code *dump_file_code_at(const struct dump_file *dump, uint64_t offset)
{
    size_t above = partition_point(dump->code.count, i, dump->code.items[i].offset <= offset);
    const struct dumped_code *code = above ? &dump->code.items[above - 1] : nullptr;
    return code && offset - code->offset < code->size ? code : nullptr;
}
