/* Symbols in the data section. */
#include "libparse/dialects/scan.h"
#include "libparse/dialects/simpleperf/symbol_files.h"
#include "libparse/records/types.h"
#include "support/lines.h"

struct kallsyms_line {
    uint64_t address;
    struct pf_bytes name, module;
};

static bool is_one_of(uint8_t letter, const char *letters)
{
    return letter && strchr(letters, letter);
}

/* Arm's $a, $d, $t and $x mark kinds of content, not functions. */
static bool is_mapping_symbol(struct pf_bytes name)
{
    return name.size >= 2 && name.data[0] == '$' && is_one_of(name.data[1], "adtx") &&
           (name.size == 2 || name.data[2] == '.');
}

/* False if it is not a function. */
static bool parse_kallsyms_line(struct pf_bytes text, struct kallsyms_line *line)
{
    if (!take_hex(&text, &line->address) || !line->address)
        return false;
    struct pf_bytes type = take_word(&text);
    line->name = take_word(&text);
    line->module = take_word(&text);
    return type.size == 1 && is_one_of(type.data[0], "TtWw") && line->name.size && !is_mapping_symbol(line->name);
}

static void read_kallsyms(struct pf_embedded_table *table, struct cursor *in)
{
    struct pf_bytes rest = cursor_rest(in), text;
    AUTO_BUFFER struct buffer name = {};
    table->unsized_reach = UINT64_MAX;
    for (struct kallsyms_line line; take_line(&rest, &text);) {
        if (!parse_kallsyms_line(text, &line))
            continue;
        name.size = 0;
        put_bytes(&name, line.name.data, line.name.size);
        if (line.module.size) {
            put_char(&name, ' ');
            put_bytes(&name, line.module.data, line.module.size);
        }
        symbol_table_add(table, line.address, 0, arena_copy(&table->set->arena, name.data, name.size));
    }
}

struct kallsyms_piece {
    bool is_last;
    struct pf_bytes text;
};

/* For a month the text came in pieces, each after a flag, which made the record's size a multiple of 8. */
static struct kallsyms_piece read_piece(struct cursor *in)
{
    struct kallsyms_piece piece = {.is_last = cursor_left(in) % 8 || cursor_u32(in)};
    piece.text = cursor_text(in, cursor_u32(in));
    return piece;
}

DESCRIBER(describe_kernel_symbol)
{
    struct kallsyms_piece piece = read_piece(in);
    show_bool(out, "is_last_piece", piece.is_last);
    show_bulk(out, "kallsyms", piece.text);
}

LEARNER(learn_kernel_symbol)
{
    struct simpleperf *simpleperf = simpleperf_of(recording);
    struct buffer *text = &simpleperf->kallsyms;
    struct kallsyms_piece piece = read_piece(in);
    put_bytes(text, piece.text.data, piece.text.size);
    if (!piece.is_last || !text->size)
        return;
    struct pf_bytes kept = {arena_copy(&recording->arena, text->data, text->size), text->size};
    symbol_table_defer(simpleperf->kernel, read_kallsyms, cursor_over(kept, false));
    text->size = 0;
}

/* min_vaddr was added later. It is aligned, so its first byte is not one with which a path begins. */
static struct symbol_file read_dso(struct cursor *in, uint64_t *id)
{
    struct symbol_file file = {.type = (uint32_t)cursor_u64(in), .offset = UNKNOWN_OFFSET};
    *id = cursor_u64(in);
    if (cursor_left(in) > 8 && *in->next != '/' && *in->next != '[')
        file.min_vaddr = cursor_u64(in);
    file.path = cursor_string(in);
    return file;
}

static struct pf_embedded_symbol read_symbol(struct cursor *in, uint64_t *dso)
{
    struct pf_embedded_symbol symbol = {.address = cursor_u64(in)};
    symbol.size = cursor_u64(in);
    *dso = cursor_u64(in);
    symbol.name = cursor_string(in);
    return symbol;
}

DESCRIBER(describe_dso)
{
    uint64_t id;
    struct symbol_file file = read_dso(in, &id);
    show_unsigned(out, "dso_id", id);
    describe_file_head(&file, out);
}

DESCRIBER(describe_symbol_record)
{
    uint64_t dso;
    struct pf_embedded_symbol symbol = read_symbol(in, &dso);
    show_hex(out, "address", symbol.address);
    show_unsigned(out, "length", symbol.size);
    show_unsigned(out, "dso_id", dso);
    show_string(out, "symbol", symbol.name);
}

void gather_symbol_records(struct pf_recording *recording, struct cursor data)
{
    struct table files = {};
    uint64_t id;
    for (struct scanned_record record; scan_record(&data, &record);) {
        if (record.type == SIMPLEPERF_DSO) {
            struct symbol_file file = read_dso(&record.body, &id);
            if (cursor_ok(&record.body))
                table_slot(&files, id)->pointer = (void *)symbol_files_add(recording, file);
        } else if (record.type == SIMPLEPERF_SYMBOL) {
            struct pf_embedded_symbol symbol = read_symbol(&record.body, &id);
            const struct symbol_file *file = table_get(&files, id).pointer;
            if (file && cursor_ok(&record.body))
                symbol_file_add_symbol(file, symbol);
        }
    }
    table_free(&files);
}

const struct record_type simpleperf_kernel_symbol_record = {
    "SIMPLEPERF_KERNEL_SYMBOL", .describe = describe_kernel_symbol, .learn = learn_kernel_symbol};
const struct record_type simpleperf_dso_record = {"SIMPLEPERF_DSO", .describe = describe_dso};
const struct record_type simpleperf_symbol_record = {"SIMPLEPERF_SYMBOL", .describe = describe_symbol_record};
