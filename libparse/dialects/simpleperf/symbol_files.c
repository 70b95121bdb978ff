#include "libparse/dialects/simpleperf/symbol_files.h"

#include "support/match.h"
#include "support/worker.h"

constexpr int PROT_JIT = 0x4000; /* the recorder's mark on the mappings that it makes up for compiled methods */

struct dex_method {
    const struct pf_embedded_symbol *symbol;
    const char *path;
};

static void index_symbol_map(struct simpleperf *simpleperf, struct symbol_file *file)
{
    const char *name = basename(file->path);
    if (starts_with(name, "perf-"))
        table_slot(&simpleperf->symbol_maps, (uint32_t)strtoul(name + strlen("perf-"), nullptr, 10))->pointer = file;
}

const struct symbol_file *symbol_files_add(struct pf_recording *recording, struct symbol_file file)
{
    struct simpleperf *simpleperf = simpleperf_of(recording);
    struct interned *path = intern_string(&simpleperf->files, file.path);
    if (path->value.pointer)
        return path->value.pointer;

    file.path = path->bytes;
    file.table = file.type == FILE_KERNEL ? simpleperf->kernel : symbol_table_new(&simpleperf->tables);
    struct symbol_file *kept = path->value.pointer = arena_copy(&recording->arena, &file, sizeof file);
    if (file.type == FILE_DEX)
        array_push(&simpleperf->dex_files, kept);
    if (file.type == FILE_SYMBOL_MAP)
        index_symbol_map(simpleperf, kept);
    return kept;
}

void symbol_file_add_symbol(const struct symbol_file *file, struct pf_embedded_symbol symbol)
{
    struct symbol_tables *set = file->table->set;
    HOLD_LOCK(&set->lock);
    symbol_table_add(file->table, symbol.address, symbol.size, arena_string(&set->arena, symbol.name));
}

static const struct symbol_file *file_at(const struct simpleperf *simpleperf, const char *path)
{
    static const struct symbol_file none = {.type = FILE_UNKNOWN, .offset = UNKNOWN_OFFSET};
    const struct interned *known = interner_find(&simpleperf->files, path, strlen(path));
    return known ? known->value.pointer : &none;
}

static void place_in_kernel(const struct simpleperf *simpleperf, const struct pf_mmap *map,
                            struct pf_placement *placement)
{
    if (!map->size) { /* the recorder was not allowed to see the addresses */
        placement->kind = PF_CODE_UNMAPPED;
    } else if (starts_with(map->path, "[kernel.kallsyms]") || strcmp(map->path, "[bpf]") == 0) {
        placement->kind = PF_CODE_KERNEL;
        placement->is_absolute = true;
        placement->table = symbol_table_if_any(simpleperf->kernel);
    } else {
        const struct symbol_file *file = file_at(simpleperf, map->path);
        uint64_t offset = file->offset == UNKNOWN_OFFSET ? 0 : file->offset;
        place_module(placement, file->type == FILE_MODULE ? file->table : nullptr,
                     map->start + offset - file->min_vaddr, simpleperf->kernel);
    }
}

static bool is_jit_cache(const char *path)
{
    return strstr(path, "_jit_app_cache") || strstr(path, "_jit_zygote_cache") ||
           starts_with(basename(path), "TemporaryFile-");
}

static uint64_t bias_in_file(const struct symbol_file *file, const struct pf_mmap *map)
{
    if (file->type == FILE_DEX)
        return map->file_offset - map->start;
    if (file->offset == UNKNOWN_OFFSET)
        return file->min_vaddr - map->start;
    return map->file_offset - map->start - file->offset + file->min_vaddr;
}

void simpleperf_place(struct pf_recording *recording, const struct pf_record *record, struct pf_placement *placement)
{
    const struct simpleperf *simpleperf = simpleperf_of(recording);
    const struct pf_mmap *map = &record->mmap;
    if (placement->in_kernel_space) {
        place_in_kernel(simpleperf, map, placement);
        return;
    }

    const struct symbol_file *file = file_at(simpleperf, map->path);
    const struct pf_embedded_table *table = symbol_table_if_any(file->table);
    if (map->protection & PROT_JIT || file->type == FILE_SYMBOL_MAP) {
        *placement = (struct pf_placement){.kind = PF_CODE_JIT, .table = table, .is_absolute = true};
    } else if (table || file->type == FILE_DEX || placement->kind == PF_CODE_NATIVE) {
        *placement = (struct pf_placement){.kind = PF_CODE_NATIVE, .table = table, .bias = bias_in_file(file, map)};
        if (file->type == FILE_DEX)
            placement->kind = PF_CODE_INTERPRETED;
        else if (is_jit_cache(map->path))
            placement->kind = PF_CODE_JIT;
    } else if (map->is_executable && (file = table_get(&simpleperf->symbol_maps, (uint32_t)map->pid).pointer)) {
        *placement = (struct pf_placement){.kind = PF_CODE_JIT, .table = file->table, .is_absolute = true};
    }
}

const struct pf_embedded_table *simpleperf_unmapped_symbols(struct pf_recording *recording, int32_t pid,
                                                            const char **path)
{
    const struct simpleperf *simpleperf = simpleperf_of(recording);
    if (pid < 0) {
        *path = "[kernel.kallsyms]";
        return symbol_table_if_any(simpleperf->kernel);
    }
    const struct symbol_file *file = table_get(&simpleperf->symbol_maps, (uint32_t)pid).pointer;
    if (!file)
        return nullptr;
    *path = file->path;
    return file->table;
}

static void index_dex_methods(struct simpleperf *simpleperf)
{
    HOLD_LOCK(&simpleperf->tables.lock);
    array_each (file, &simpleperf->dex_files)
        array_each (symbol, &(*file)->table->symbols) {
            struct dex_method method = {&(*symbol)->public, (*file)->path};
            intern_string(&simpleperf->dex_methods, method.symbol->name)->value.pointer =
                arena_copy(&simpleperf->tables.arena, &method, sizeof method);
        }
    simpleperf->dex_files.count = 0;
}

const struct pf_embedded_symbol *simpleperf_dex_method(struct pf_recording *recording, struct pf_bytes name,
                                                       const char **path)
{
    struct simpleperf *simpleperf = simpleperf_of(recording);
    index_dex_methods(simpleperf);
    const struct interned *known = interner_find(&simpleperf->dex_methods, name.data, name.size);
    if (!known)
        return nullptr;
    const struct dex_method *method = known->value.pointer;
    *path = method->path;
    return method->symbol;
}
