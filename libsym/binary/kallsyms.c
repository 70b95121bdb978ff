/*
 * Indexing over 100,000 lines takes longer than all else for a small recording. But the kernel lists its own symbols
 * first and in order, so in a list that it wrote, those are cut into parts, each indexed when an address falls in it.
 */
#include "libsym/binary/kallsyms.h"

#include "libsym/binary/kallsyms_part.h"
#include "support/bisect.h"
#include "support/buffer.h"
#include "support/file.h"
#include "support/lines.h"

#include <errno.h>
#include <unistd.h>

enum {
    PART_SIZE = 4 << 10,
    OVERLAP = 2 << 10, /* with the part before, which may have aliases of this one's first symbol */
    ORDER_CHECKS = 16,
};

/* It serves the addresses from the previous part's last line up to its own. */
struct sorted_part {
    uint64_t last_address; /* 0 until it is read; NOT_SORTED if the line is a module's, or junk */
    struct kallsyms_part lines;
};

static const uint64_t NOT_SORTED = UINT64_MAX;

struct kallsyms {
    struct pf_bytes mapping;
    struct buffer copy; /* /proc has no size, so it cannot be mapped */
    struct pf_bytes text;
    ARRAY(struct sorted_part) sorted;
    struct kallsyms_part rest;  /* with all modules; always indexed */
    struct kallsyms_part whole; /* indexed once a part turns out to be damaged */
};

static bool read_text(struct kallsyms *kallsyms, const char *path)
{
    struct stat status;
    if (!map_file(path, &kallsyms->mapping, &status))
        return false;
    kallsyms->text = kallsyms->mapping;
    int descriptor = kallsyms->text.size ? -1 : open_regular_file(path, &status);
    if (descriptor < 0)
        return true;
    const size_t step = 1 << 20;
    for (ssize_t size; (size = read(descriptor, buffer_reserve(&kallsyms->copy, step), step)) > 0;)
        kallsyms->copy.size += (size_t)size;
    close(descriptor);
    kallsyms->text = (struct pf_bytes){(const uint8_t *)kallsyms->copy.data, kallsyms->copy.size};
    return true;
}

/* From the start of the line after `offset` to the end of the text. */
static struct pf_bytes lines_after(struct pf_bytes text, size_t offset)
{
    const uint8_t *end = text.data + text.size, *start = memchr(text.data + offset, '\n', text.size - offset);
    return start ? (struct pf_bytes){start + 1, end - start - 1} : (struct pf_bytes){end, 0};
}

static struct pf_bytes lines_from_part(const struct kallsyms *kallsyms, size_t index)
{
    return index ? lines_after(kallsyms->text, index * PART_SIZE - OVERLAP) : kallsyms->text;
}

static uint64_t last_address_of(struct kallsyms *kallsyms, size_t index)
{
    struct sorted_part *part = &kallsyms->sorted.items[index];
    if (!part->last_address) {
        struct pf_bytes after = lines_after(kallsyms->text, (index + 1) * PART_SIZE), line;
        if (!take_line(&after, &line) || memchr(line.data, '[', line.size) || !take_hex(&line, &part->last_address))
            part->last_address = NOT_SORTED;
    }
    return part->last_address;
}

static const struct kallsyms_part *indexed_part(struct kallsyms *kallsyms, size_t index)
{
    struct kallsyms_part *part = &kallsyms->sorted.items[index].lines;
    if (!part->text.data) {
        const uint8_t *end = lines_after(kallsyms->text, (index + 1) * PART_SIZE).data;
        const uint8_t *start = lines_from_part(kallsyms, index).data;
        part->text = (struct pf_bytes){start, lines_after(kallsyms->text, end - kallsyms->text.data).data - start};
        part_index(part);
    }
    return part;
}

/* Leaves all in `rest` if a few lines show that the list is not in order. */
static void cut_into_parts(struct kallsyms *kallsyms)
{
    size_t most = kallsyms->text.size / PART_SIZE;
    if (most <= ORDER_CHECKS)
        return;
    array_at(&kallsyms->sorted, most - 2);
    size_t count = partition_point(most - 1, i, last_address_of(kallsyms, i) != NOT_SORTED);
    uint64_t previous = 0;
    for (size_t check = 0; count && check < ORDER_CHECKS; check++) {
        uint64_t address = last_address_of(kallsyms, count * check / ORDER_CHECKS);
        if (address <= previous || address == NOT_SORTED)
            count = 0;
        previous = address;
    }
    kallsyms->sorted.count = count;
    kallsyms->rest.text = lines_from_part(kallsyms, count);
}

struct kallsyms *kallsyms_read(const char *path, bool is_by_kernel, const char **fault)
{
    struct kallsyms *kallsyms = allocate(1, sizeof *kallsyms);
    if (read_text(kallsyms, path)) {
        kallsyms->rest.text = kallsyms->text;
        if (is_by_kernel)
            cut_into_parts(kallsyms);
        part_index(&kallsyms->rest);
        *fault = kallsyms->rest.index.count ? nullptr
                 : kallsyms->rest.has_hidden_addresses
                     ? "has only zeros for addresses, as when it is read without privilege"
                     : "has no line of the form ADDRESS TYPE NAME";
    } else {
        *fault = errno == ENOENT || errno == ENOTDIR ? nullptr : "cannot be read";
    }
    if (kallsyms->rest.index.count)
        return kallsyms;
    kallsyms_free(kallsyms);
    return nullptr;
}

void kallsyms_free(struct kallsyms *kallsyms)
{
    if (!kallsyms)
        return;
    unmap_file(&kallsyms->mapping);
    buffer_free(&kallsyms->copy);
    array_each (part, &kallsyms->sorted)
        array_free(&part->lines.index);
    array_free(&kallsyms->sorted);
    array_free(&kallsyms->rest.index);
    array_free(&kallsyms->whole.index);
    free(kallsyms);
}

uint64_t kallsyms_address_of(struct kallsyms *kallsyms, const char *name)
{
    for (size_t i = 0; i < kallsyms->sorted.count; i++) {
        uint64_t address = part_address_of(indexed_part(kallsyms, i), name);
        if (address)
            return address;
    }
    return part_address_of(&kallsyms->rest, name);
}

bool kallsyms_has_module_at(const struct kallsyms *kallsyms, const char *module, uint64_t start)
{
    return part_has_module_at(&kallsyms->rest, module, start);
}

bool kallsyms_find_in_module(const struct kallsyms *kallsyms, uint64_t address, const char *module,
                             struct symbol *symbol, struct arena *arena)
{
    return part_find(&kallsyms->rest, address, module, symbol, arena);
}

static const struct kallsyms_part *part_for(struct kallsyms *kallsyms, uint64_t address)
{
    if (kallsyms->whole.text.data)
        return &kallsyms->whole;
    size_t index = partition_point(kallsyms->sorted.count, i, last_address_of(kallsyms, i) <= address);
    if (index == kallsyms->sorted.count)
        return &kallsyms->rest;
    const struct kallsyms_part *part = indexed_part(kallsyms, index);
    uint64_t end = last_address_of(kallsyms, index);
    if (!part->was_sorted || end == NOT_SORTED ||
        (index + 1 < kallsyms->sorted.count && last_address_of(kallsyms, index + 1) < end)) {
        kallsyms->whole.text = kallsyms->text;
        part_index(&kallsyms->whole);
        return &kallsyms->whole;
    }
    /* Modules may lie below the kernel. */
    return part_floor(part, address) >= part_floor(&kallsyms->rest, address) ? part : &kallsyms->rest;
}

bool kallsyms_find(struct kallsyms *kallsyms, uint64_t address, bool with_modules, struct symbol *symbol,
                   struct arena *arena)
{
    return part_find(part_for(kallsyms, address), address, with_modules ? nullptr : "", symbol, arena);
}
