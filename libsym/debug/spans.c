#include "libsym/debug/spans.h"

#include "support/bisect.h"

void spans_add(span_list *spans, const struct dwarf_file *file, uint64_t start, uint64_t end, size_t value)
{
    if (start < end && dwarf_file_has_code_at(file, start))
        array_push(spans, (struct span){.start = start, .end = end, .value = value});
}

bool spans_add_entry(span_list *spans, const struct dwarf_file *file, Dwarf_Die *entry, size_t value)
{
    Dwarf_Addr base, start, end;
    ptrdiff_t position = 0;
    while ((position = dwarf_ranges(entry, position, &base, &start, &end)) > 0)
        spans_add(spans, file, start, end, value);
    return position == 0;
}

static int compare_starts(const void *a, const void *b)
{
    return COMPARE(((const struct span *)a)->start, ((const struct span *)b)->start);
}

void spans_sort(span_list *spans)
{
    array_sort(spans, compare_starts);
    uint64_t reach = 0;
    array_each (span, spans)
        span->reach = reach = span->end > reach ? span->end : reach;
}

const struct span *spans_find(const span_list *spans, struct lookup *lookup)
{
    uint64_t address = lookup->address;
    size_t low = partition_point(spans->count, i, spans->items[i].start <= address);
    if (low < spans->count)
        lookup_limit(lookup, spans->items[low].start);
    const struct span *best = nullptr;
    while (low-- && spans->items[low].reach > address) {
        const struct span *span = &spans->items[low];
        if (span->end > address && (!best || span->value > best->value))
            best = span;
    }
    if (best)
        lookup_limit(lookup, best->end);
    return best;
}
