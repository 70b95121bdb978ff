/* perf-PID.map: lines of START SIZE NAME, with no times and nothing that says whose they are. */
#include "libsym/jit/jit.h"
#include "libsym/jit/ranges.h"
#include "libsym/jit/search.h"
#include "support/bisect.h"
#include "support/lines.h"

#include <dirent.h>
#include <fnmatch.h>

struct perf_map {
    struct jit_search search;
    struct code_ranges ranges;
    size_t bad_lines;
};

static void parse(struct binary *binary)
{
    struct perf_map *map = binary->state;
    map->ranges.count = map->bad_lines = 0;
    struct pf_bytes text = map->search.content, line;
    while (take_line(&text, &line)) {
        uint64_t start, size;
        if (!take_hex(&line, &start) || !take_hex(&line, &size) || start + size < start)
            map->bad_lines++;
        else if (size && line.size)
            array_push(&map->ranges, (struct code_range){start, start + size, line, map->ranges.count, nullptr});
    }
    code_ranges_flatten(&map->ranges, &binary->arena);
}

static bool describes_mapped_memory(const struct perf_map *map)
{
    array_each (span, &map->search.mapped) {
        size_t before = partition_point(map->ranges.count, i, map->ranges.items[i].start < span->start);
        if (before < map->ranges.count && map->ranges.items[before].end <= span->end)
            return true;
    }
    return false;
}

struct fitting_maps {
    size_t count;
    const char *last;
};

static void find_fitting_maps(struct binary *binary, const char *folder, struct fitting_maps *fitting)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        if (fnmatch("perf-*.map", entry->d_name, 0) != 0)
            continue;
        AUTO_FREE char *path = allocate_format("%s/%s", folder, entry->d_name);
        const char *file = jit_search_open_file(binary, path).file;
        parse(binary);
        if (describes_mapped_memory(binary->state))
            *fitting = (struct fitting_maps){fitting->count + 1, file};
    }
    closedir(listing);
}

/* In a container, a process names its map after a pid that the recording does not have. It is taken to be the only one
 * of the user's maps that has code inside this process's memory. NULL if there is no such map. */
static const char *find_container_map(struct binary *binary)
{
    const struct pf_symbol_options *options = ((struct jit_search *)binary->state)->options;
    struct fitting_maps fitting = {};
    if (options->symfs) {
        AUTO_FREE char *folder = allocate_format("%s/tmp", options->symfs);
        find_fitting_maps(binary, folder, &fitting);
    }
    for (const char *const *folder = options->symbol_dirs; folder && *folder && !fitting.count; folder++)
        find_fitting_maps(binary, *folder, &fitting);
    return fitting.count == 1 ? fitting.last : nullptr;
}

static struct pf_origin open_map(struct binary *binary)
{
    struct perf_map *map = binary->state;
    struct pf_origin origin = jit_search_open(binary);
    const char *renamed = origin.file ? nullptr : find_container_map(binary);
    if (renamed)
        origin = jit_search_open_file(binary, renamed);
    if (!origin.file) {
        map->ranges.count = 0;
        origin.advice = origin.advice
                            ?: "Have the runtime write its map, as node does with --perf-basic-prof, and keep "
                               "that beside the recording.";
        return origin;
    }

    parse(binary);
    origin.is_corrupt = map->bad_lines;
    if (map->bad_lines)
        origin.reason =
            arena_format(&binary->arena, "%zu of its lines cannot be read as START SIZE NAME", map->bad_lines);
    else if (!map->ranges.count)
        origin.reason = "it is empty";
    else if (renamed)
        origin.reason = "it is named after another pid, as in a container, and was chosen because its addresses fit";
    else
        origin.reason = "a JIT map does not say which process wrote it, or when";
    if (!map->ranges.count)
        origin.status = PF_BINARY_MISSING;
    return origin;
}

static void free_map(struct binary *binary)
{
    struct perf_map *map = binary->state;
    array_free(&map->ranges);
    jit_search_free(&map->search);
}

static bool find_symbol(struct binary *binary, uint64_t address, struct symbol *symbol)
{
    const struct perf_map *map = binary->state;
    const struct code_range *range = code_ranges_find(&map->ranges, address);
    if (!range)
        return false;
    *symbol = (struct symbol){
        .address = range->start,
        .size = range->end - range->start,
        .name = arena_copy(&binary->arena, range->name.data, range->name.size),
        .aliases = range->aliases,
        .is_ambiguous = range->aliases,
    };
    return true;
}

struct binary *jit_map_add(struct binaries *set, const struct pf_recording *recording,
                           const struct pf_symbol_options *options, int32_t pid)
{
    static const struct symbol_source source = {.open = open_map, .free = free_map, .find_symbol = find_symbol};
    AUTO_FREE char *path = allocate_format("/tmp/perf-%d.map", pid);
    return jit_binary_add(set, recording, options, path, &source, sizeof(struct perf_map));
}
