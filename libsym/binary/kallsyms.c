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
    PART_SIZE = 16 << 10,
    OVERLAP = 4 << 10, /* with the part before, which may have aliases of this one's first symbol */
};

struct sorted_part {
    uint64_t end; /* it serves the addresses from the previous part's end up to this */
    struct kallsyms_part lines;
};

struct kallsyms {
    struct pf_bytes mapping;
    struct buffer copy; /* /proc has no size, so it cannot be mapped */
    struct pf_bytes text;
    ARRAY(struct sorted_part) sorted;
    struct kallsyms_part rest; /* with all modules; always indexed */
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

/* Leaves all in `rest` if the lines at the cuts are not in order. */
static void cut_into_parts(struct kallsyms *kallsyms)
{
    struct pf_bytes rest = kallsyms->text;
    uint64_t previous = 0, address;
    for (size_t cut = PART_SIZE; cut + PART_SIZE < kallsyms->text.size; cut += PART_SIZE) {
        struct pf_bytes after = lines_after(kallsyms->text, cut), line;
        if (!take_line(&after, &line) || memchr(line.data, '[', line.size))
            break;
        if (!take_hex(&line, &address) || address <= previous) {
            kallsyms->sorted.count = 0;
            return;
        }
        array_push(&kallsyms->sorted, (struct sorted_part){address, {.text = {rest.data, after.data - rest.data}}});
        rest = lines_after(kallsyms->text, cut - OVERLAP);
        previous = address;
    }
    kallsyms->rest.text = rest;
}

struct kallsyms *kallsyms_read(const char *path, bool is_by_kernel, const char **fault)
{
    struct kallsyms *kallsyms = allocate(1, sizeof *kallsyms);
    if (read_text(kallsyms, path)) {
        kallsyms->rest.text = kallsyms->text;
        if (is_by_kernel)
            cut_into_parts(kallsyms);
        part_index(&kallsyms->rest);
        *fault = kallsyms->rest.index.count ? NULL
                 : kallsyms->rest.has_hidden_addresses
                     ? "has only zeros for addresses, as when it is read without privilege"
                     : "has no line of the form ADDRESS TYPE NAME";
    } else {
        *fault = errno == ENOENT || errno == ENOTDIR ? NULL : "cannot be read";
    }
    if (kallsyms->rest.index.count)
        return kallsyms;
    kallsyms_free(kallsyms);
    return NULL;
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
    free(kallsyms);
}

uint64_t kallsyms_address_of(struct kallsyms *kallsyms, const char *name)
{
    array_each (part, &kallsyms->sorted) {
        part_index(&part->lines);
        uint64_t address = part_address_of(&part->lines, name);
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

bool kallsyms_find(struct kallsyms *kallsyms, uint64_t address, bool with_modules, struct symbol *symbol,
                   struct arena *arena)
{
    const struct kallsyms_part *part = &kallsyms->rest;
    size_t index = partition_point(kallsyms->sorted.count, i, kallsyms->sorted.items[i].end <= address);
    if (index < kallsyms->sorted.count) {
        struct kallsyms_part *sorted = &kallsyms->sorted.items[index].lines;
        part_index(sorted);
        if (part_floor(sorted, address) >= part_floor(part, address)) /* modules may lie below the kernel */
            part = sorted;
    }
    return part_find(part, address, with_modules ? NULL : "", symbol, arena);
}
