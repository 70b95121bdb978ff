#include "libparse/dialects/hiperf/hiperf.h"
#include "libparse/dialects/scan.h"
#include "libparse/fields.h"
#include "support/bisect.h"
#include "support/buffer.h"

#include <limits.h>

enum {
    LIBRARY_SIZE = 20,
    RANGE_SIZE = 16,
};

/* False if a fragment is missing or out of turn. */
static bool join_fragments(struct cursor data, struct buffer *joined)
{
    size_t seen = 0, total = 0;
    for (struct scanned_record record; scan_record(&data, &record);) {
        if (record.type != HIPERF_MERGED_LIBRARIES || cursor_left(&record.body) < 4)
            continue;
        if (cursor_u16(&record.body) != seen++)
            return false;
        total = cursor_u16(&record.body);
        struct pf_bytes fragment = cursor_rest(&record.body);
        put_bytes(joined, fragment.data, fragment.size);
    }
    return seen == total;
}

/* The writer may leave out a NUL, so the end of the table ends a string too. */
static struct pf_bytes text_at(struct cursor table, uint32_t offset)
{
    cursor_skip(&table, offset);
    return cursor_text(&table, cursor_left(&table) < PATH_MAX ? cursor_left(&table) : PATH_MAX);
}

static int compare_ranges(const void *left, const void *right)
{
    const struct merged_range *a = left, *b = right;
    return COMPARE(a->begin, b->begin) ?: COMPARE(a->end, b->end);
}

/* `room` is how many more ranges the whole could hold, so that libraries cannot multiply them by sharing a table. */
static bool read_library(struct merged_libraries *merged, struct cursor whole, struct cursor *in, size_t *room)
{
    uint32_t offset = cursor_u32(in);
    struct cursor ranges = cursor_at(whole, offset, cursor_u32(in));
    offset = cursor_u32(in);
    struct cursor names = cursor_at(whole, offset, cursor_u32(in));
    struct merged_library library = {.path = text_at(whole, cursor_u32(in)), .arena = &merged->arena};
    library.range_count = cursor_left(&ranges) / RANGE_SIZE;
    if (!cursor_ok(&ranges) || !cursor_ok(&names) || library.range_count > *room)
        return false;
    *room -= library.range_count;

    library.ranges = arena_array(&merged->arena, struct merged_range, library.range_count);
    for (struct merged_range *range = library.ranges; range < library.ranges + library.range_count; range++) {
        range->begin = cursor_u32(&ranges);
        range->end = cursor_u32(&ranges);
        range->original = cursor_u32(&ranges);
        range->name = text_at(names, cursor_u32(&ranges));
    }
    qsort(library.ranges, library.range_count, sizeof *library.ranges, compare_ranges);
    array_push(&merged->libraries, library);
    return true;
}

/* With several libraries, the writer runs their paths together, while its offsets still count a NUL after each. */
static void separate_paths(struct merged_libraries *merged)
{
    if (merged->libraries.count < 2)
        return;
    struct merged_library *libraries = merged->libraries.items;
    struct pf_bytes rest = libraries[0].path;
    if (libraries[1].path.data <= rest.data || libraries[1].path.data > rest.data + rest.size)
        return;
    for (size_t i = 0; i < merged->libraries.count; i++) {
        size_t size = i + 1 < merged->libraries.count
                          ? (size_t)(libraries[i + 1].path.data - libraries[i].path.data) - 1
                          : rest.size;
        libraries[i].path = (struct pf_bytes){rest.data, size < rest.size ? size : rest.size};
        rest = (struct pf_bytes){rest.data + libraries[i].path.size, rest.size - libraries[i].path.size};
    }
}

bool merged_libraries_read(struct merged_libraries *merged, struct cursor data)
{
    AUTO_BUFFER struct buffer joined = {};
    if (!join_fragments(data, &joined))
        return false;
    if (!joined.size)
        return true;

    struct pf_bytes kept = {arena_copy(&merged->arena, joined.data, joined.size), joined.size};
    struct cursor whole = cursor_over(kept, data.swapped), in = whole;
    size_t room = kept.size / RANGE_SIZE;
    merged->version = cursor_u32(&in);
    for (size_t left = cursor_count(&in, cursor_u32(&in), LIBRARY_SIZE); left; left--)
        if (!read_library(merged, whole, &in, &room))
            return false;
    separate_paths(merged);
    return cursor_ok(&in);
}

void merged_libraries_describe(const struct merged_libraries *merged, struct pf_visitor *out)
{
    show_unsigned(out, "version", merged->version);
    show_list(out, "libraries");
    array_each (library, &merged->libraries) {
        show_object(out, nullptr);
        show_text(out, "path", library->path);
        show_list(out, "ranges");
        for (size_t i = 0; i < library->range_count; i++) {
            show_object(out, nullptr);
            show_hex(out, "begin", library->ranges[i].begin);
            show_hex(out, "end", library->ranges[i].end);
            show_unsigned(out, "original", library->ranges[i].original);
            show_text(out, "name", library->ranges[i].name);
            show_end(out);
        }
        show_end(out);
        show_end(out);
    }
    show_end(out);
}

void merged_libraries_free(struct merged_libraries *merged)
{
    array_free(&merged->libraries);
    arena_free(&merged->arena);
}

struct merged_library *merged_library_at(const struct merged_libraries *merged, const char *path)
{
    size_t size = strlen(path);
    array_each (library, &merged->libraries)
        if (library->path.size == size && memcmp(library->path.data, path, size) == 0)
            return library;
    return nullptr;
}

void merged_library_amend(void *context, struct pf_embedded_symbol *symbol)
{
    struct merged_library *library = context;
    size_t above = partition_point(library->range_count, i, library->ranges[i].begin <= symbol->address);
    if (!above || symbol->address >= library->ranges[above - 1].end)
        return;
    struct merged_range *range = &library->ranges[above - 1];
    if (!range->name_copy)
        range->name_copy = arena_copy(library->arena, range->name.data, range->name.size);
    symbol->library = range->name_copy;
}
