/* The symbols that hiperf stores, and its arithmetic. That goes by path, since the file types have been renumbered. */
#include "libparse/dialects/hiperf/hiperf.h"
#include "libparse/features/types.h"
#include "support/lines.h"
#include "support/match.h"
#include "support/worker.h"

#include <sys/mman.h>

static const char kernel_path[] = "[kernel.kallsyms]";

/* hiperf stretches a symbol of no size to the next stored one, which in user code may be far away. */
constexpr int UNSIZED_USER_REACH = 32;

struct symbol_file {
    const char *path, *build_id;
    uint32_t type;
    uint64_t text_address, text_offset;
    uint32_t symbol_count;
    struct pf_embedded_table *table;
};

static bool is_script(const char *path)
{
    return ends_with_any(path, ".hap", ".hsp", ".hqf", ".abc") || starts_with(path, "[anon:ArkTS Code");
}

static bool is_compiled_script(const char *path)
{
    return starts_with_any(path, "[anon:JSVM_JIT", "[anon:v8", "[anon:JS_V8");
}

static bool is_kernel_service(const char *path)
{
    return strcmp(path, "sysmgr.elf") == 0 || strcmp(path, "/lib/libdh-linux.so") == 0 ||
           starts_with(path, "/liblinux/");
}

static bool is_merged_library(const char *path)
{
    return strstr(path, "libadlt") && ends_with(path, ".so");
}

static struct symbol_file read_file_head(struct cursor *in)
{
    struct symbol_file file = {.path = hiperf_string(in)};
    file.type = cursor_u32(in);
    file.text_address = cursor_u64(in);
    file.text_offset = cursor_u64(in);
    file.build_id = hiperf_string(in);
    file.symbol_count = (uint32_t)cursor_count(in, cursor_u32(in), 16);
    return file;
}

static struct pf_embedded_symbol read_symbol(struct cursor *in)
{
    struct pf_embedded_symbol symbol = {.address = cursor_u64(in)};
    symbol.size = cursor_u32(in);
    symbol.name = hiperf_string(in);
    return symbol;
}

FEATURE_DESCRIBER(describe)
{
    show_list(out, "files");
    for (size_t files = cursor_count(in, cursor_u32(in), 32); files; files--) {
        struct symbol_file file = read_file_head(in);
        show_object(out, nullptr);
        show_string(out, "path", file.path);
        show_unsigned(out, "type", file.type);
        show_hex(out, "text_address", file.text_address);
        show_hex(out, "text_offset", file.text_offset);
        show_string(out, "build_id", file.build_id);
        show_list(out, "symbols");
        for (size_t left = file.symbol_count; left; left--)
            describe_symbol(read_symbol(in), out);
        show_end(out);
        show_end(out);
    }
    show_end(out);
}

static void read_symbols(struct pf_embedded_table *table, struct cursor *in)
{
    while (cursor_left(in)) {
        struct pf_embedded_symbol symbol = read_symbol(in);
        symbol_table_add(table, symbol.address, symbol.size, symbol.name);
    }
}

/* A script has a symbol for each sampled address, whose length means something else. Equal names are one function. */
static void read_script_symbols(struct pf_embedded_table *table, struct cursor *in)
{
    struct interner names = {};
    while (cursor_left(in)) {
        struct pf_embedded_symbol symbol = read_symbol(in);
        struct ranked_symbol *added = symbol_table_add(table, symbol.address, 0, symbol.name);
        union table_value *first = &intern_string(&names, symbol.name)->value;
        added->same = first->pointer = first->pointer ?: &added->public;
    }
    interner_free(&names);
}

static struct pf_embedded_table *new_table(struct hiperf *hiperf, const char *path, struct cursor symbols)
{
    struct pf_embedded_table *table = symbol_table_new(&hiperf->tables);
    /* These come from a kallsyms, in which every symbol does run to the next. */
    bool is_unsized = strcmp(path, kernel_path) == 0 || is_kernel_service(path) || ends_with(path, ".ko");
    table->unsized_reach = is_unsized ? UINT64_MAX : UNSIZED_USER_REACH;
    symbol_table_defer(table, is_script(path) || is_compiled_script(path) ? read_script_symbols : read_symbols,
                       symbols);
    return table;
}

static void learn(struct pf_recording *recording, struct cursor *in)
{
    struct hiperf *hiperf = hiperf_of(recording);
    for (size_t files = cursor_u32(in); files; files--) {
        struct symbol_file file = read_file_head(in);
        struct cursor start = *in;
        for (size_t left = file.symbol_count; left; left--)
            read_symbol(in);
        struct cursor symbols = cursor_part(&start, cursor_left(&start) - cursor_left(in));

        /* A script that several processes ran is listed for each. */
        union table_value *slot = &intern_string(&hiperf->files, file.path)->value;
        struct symbol_file *known = slot->pointer;
        if (known && known->table) {
            symbol_table_defer(known->table, known->table->unread.items[0].read, symbols);
            continue;
        }
        file.table = file.symbol_count ? new_table(hiperf, file.path, symbols) : nullptr;
        slot->pointer = arena_copy(&recording->arena, &file, sizeof file);
    }
}

const struct feature_type hiperf_symbol_files_feature = {"hiperf_files_symbol", describe, learn};

static const struct symbol_file *file_at(const struct hiperf *hiperf, const char *path)
{
    static const struct symbol_file none = {.build_id = ""};
    const struct interned *known = interner_find(&hiperf->files, path, strlen(path));
    return known ? known->value.pointer : &none;
}

static struct pf_build_id parse_build_id(const char *text)
{
    struct pf_build_id id = {};
    for (uint64_t byte; text[0] && text[1] && id.size < sizeof id.bytes; text += 2) {
        if (!take_hex(&(struct pf_bytes){(const uint8_t *)text, 2}, &byte))
            return (struct pf_build_id){};
        id.bytes[id.size++] = (uint8_t)byte;
    }
    return id;
}

/* Addresses in a merged library count from the process's first mapping of its start that is not code. */
static void place_merged_library(struct hiperf *hiperf, const struct pf_mmap *map, struct pf_embedded_table *table,
                                 struct pf_placement *placement)
{
    if (!map->file_offset && !(map->protection & PROT_EXEC) &&
        !table_get(&hiperf->merged_bases, (uint32_t)map->pid).number)
        table_slot(&hiperf->merged_bases, (uint32_t)map->pid)->number = map->start + 1;
    uint64_t base = table_get(&hiperf->merged_bases, (uint32_t)map->pid).number;
    if (base)
        placement->bias = 1 - base;

    struct merged_library *library = merged_library_at(&hiperf->merged, map->path);
    if (table && library) {
        HOLD_LOCK(&hiperf->tables.lock);
        table->amend = merged_library_amend;
        table->context = library;
    }
}

static void place_in_kernel(const struct hiperf *hiperf, const struct pf_mmap *map, struct pf_placement *placement)
{
    struct pf_embedded_table *kernel = file_at(hiperf, kernel_path)->table;
    if (strcmp(map->path, kernel_path) != 0)
        place_module(placement, file_at(hiperf, map->path)->table, map->start, kernel);
    else if (map->start == UINT64_MAX || !map->size) /* the recorder ends with such a map, which means nothing */
        placement->kind = PF_CODE_UNMAPPED;
}

void hiperf_place(struct pf_recording *recording, const struct pf_record *record, struct pf_placement *placement)
{
    struct hiperf *hiperf = hiperf_of(recording);
    const struct pf_mmap *map = &record->mmap;
    const struct symbol_file *file = file_at(hiperf, map->path);

    /* HongMeng's services are marked as kernel code, but each has an address space of its own. */
    if (placement->in_kernel_space && map->pid > 0)
        *placement = (struct pf_placement){.kind = PF_CODE_NATIVE};
    placement->table = file->table;
    placement->build_id = parse_build_id(file->build_id);

    if (placement->in_kernel_space) {
        place_in_kernel(hiperf, map, placement);
    } else if (is_script(map->path) || is_compiled_script(map->path)) {
        placement->kind = is_script(map->path) ? PF_CODE_INTERPRETED : PF_CODE_JIT;
        placement->is_absolute = placement->is_exact = true;
    } else if (is_kernel_service(map->path)) {
        placement->is_absolute = true;
    } else if (ends_with(map->path, ".ko")) {
        placement->bias = -map->start;
    } else if (file->table || placement->kind == PF_CODE_NATIVE) {
        placement->kind = PF_CODE_NATIVE;
        placement->is_absolute = false;
        placement->bias = map->file_offset - map->start - file->text_offset + file->text_address;
        if (is_merged_library(map->path))
            place_merged_library(hiperf, map, file->table, placement);
    }
}

const struct pf_embedded_table *hiperf_unmapped_symbols(struct pf_recording *recording, int32_t pid, const char **path)
{
    *path = kernel_path;
    return pid < 0 ? file_at(hiperf_of(recording), kernel_path)->table : nullptr;
}
