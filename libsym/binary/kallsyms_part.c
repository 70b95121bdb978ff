#include "libsym/binary/kallsyms_part.h"

#include "support/lines.h"

#include <endian.h>
#include <sys/param.h>

enum {
    PAGE = 4096,
    MOST_ALIASES = 64,
    USUAL_LINE_LENGTH = 32, /* less than the average, so that the index seldom grows */
};

struct line {
    char type;
    struct pf_bytes name, module; /* the module without its brackets */
};

/* Eight hex digits at once. */
static inline bool parse_eight_digits(const uint8_t *text, uint64_t *value)
{
    const uint64_t ones = 0x0101010101010101, high_bits = ones * 0x80;
    uint64_t lanes;
    memcpy(&lanes, text, sizeof lanes);
    lanes = be64toh(lanes);
    uint64_t digits = (lanes + ones * (0x80 - '0')) & ~(lanes + ones * (0x7f - '9'));
    uint64_t letters = (lanes + ones * (0x80 - 'a')) & ~(lanes + ones * (0x7f - 'f'));
    if (((digits | letters) & ~lanes & high_bits) != high_bits)
        return false;
    lanes = (lanes & ones * 15) + (letters >> 7 & ones) * 9;
    lanes = (lanes | lanes >> 4) & 0x00ff00ff00ff00ff;
    lanes = (lanes | lanes >> 8) & 0x0000ffff0000ffff;
    *value = (uint32_t)(lanes | lanes >> 16);
    return true;
}

/* A shortcut for a line as a 64-bit kernel writes it, since there are over 100,000. `rest` starts with its type. */
static bool take_plain_line(struct pf_bytes *text, uint64_t *address, struct pf_bytes *rest)
{
    uint64_t high, low;
    const uint8_t *line = text->data, *end = text->size > 20 ? memchr(line, '\n', text->size) : nullptr;
    if (!end || end - line < 20 || line[16] != ' ' || line[17] <= ' ' || !parse_eight_digits(line, &high) ||
        !parse_eight_digits(line + 8, &low))
        return false;
    *address = high << 32 | low;
    *rest = (struct pf_bytes){line + 17, (size_t)(end - line) - 17};
    *text = (struct pf_bytes){end + 1, text->size - (size_t)(end + 1 - line)};
    return true;
}

void part_index(struct kallsyms_part *part)
{
    struct pf_bytes text = part->text, line;
    bool is_plain = text.size && !memchr(text.data, '\r', text.size);
    array_reserve(&part->index, text.size / USUAL_LINE_LENGTH);
    while (text.size) {
        uint64_t address;
        if (!(is_plain && take_plain_line(&text, &address, &line)) &&
            !(take_line(&text, &line) && take_hex(&line, &address)))
            continue;
        if (line.size < 3 || (line.data[1] != ' ' && line.data[1] != '\t'))
            continue;
        part->has_hidden_addresses |= !address;
        /* Absolute symbols are not places, and Arm's $x and $d only mark code and data. */
        if (address && (line.data[0] | 0x20) != 'a' && line.data[2] != '$')
            array_push(&part->index, (struct address_entry){address, (uint64_t)(line.data - part->text.data)});
    }
    part->was_sorted = address_index_sort(&part->index);
}

uint64_t part_floor(const struct kallsyms_part *part, uint64_t address)
{
    size_t rank = address_index_rank(&part->index, address);
    return rank ? part->index.items[rank - 1].address : 0;
}

static struct line line_at(const struct kallsyms_part *part, size_t position)
{
    uint64_t start = part->index.items[position].value;
    struct pf_bytes text = {part->text.data + start, part->text.size - start}, words;
    take_line(&text, &words);
    struct line line = {.type = (char)take_word(&words).data[0]};
    line.name = take_word(&words);
    struct pf_bytes module = take_word(&words);
    if (module.size > 2 && module.data[0] == '[')
        line.module = (struct pf_bytes){module.data + 1, module.size - 2};
    return line;
}

static bool equals(struct pf_bytes text, const char *wanted)
{
    return text.size == strlen(wanted) && (!text.size || memcmp(text.data, wanted, text.size) == 0);
}

uint64_t part_address_of(const struct kallsyms_part *part, const char *name)
{
    size_t length = strlen(name);
    for (size_t i = 0; i < part->index.count; i++) {
        /* The name follows the type and a space, unless someone has padded the columns. */
        const uint8_t *start = part->text.data + part->index.items[i].value + 2;
        size_t left = (size_t)(part->text.data + part->text.size - start);
        if (*start > ' ' && (left < length || memcmp(start, name, length) != 0))
            continue;
        struct line line = line_at(part, i);
        if (equals(line.name, name) && !line.module.size)
            return part->index.items[i].address;
    }
    return 0;
}

bool part_has_module_at(const struct kallsyms_part *part, const char *module, uint64_t start)
{
    size_t first = start ? address_index_rank(&part->index, start - 1) : 0;
    if (first == part->index.count || part->index.items[first].address - start >= PAGE)
        return false;
    /* If more of its code lies just below, it was loaded elsewhere when this list was made. */
    struct line before = first ? line_at(part, first - 1) : (struct line){};
    return equals(line_at(part, first).module, module) &&
           !(equals(before.module, module) && (before.type | 0x20) == 't');
}

/* A symbol reaches the next. The last of the kernel or of a module has no such bound, and gets a page or two. */
static uint64_t size_of(const struct kallsyms_part *part, size_t position, const struct line *line)
{
    uint64_t start = part->index.items[position].address, guess = PAGE + -start % PAGE;
    if (position + 1 == part->index.count)
        return guess;
    uint64_t gap = part->index.items[position + 1].address - start;
    struct pf_bytes next = line_at(part, position + 1).module;
    bool is_last =
        next.size != line->module.size || (next.size && memcmp(next.data, line->module.data, next.size) != 0);
    return is_last ? MIN(gap, guess) : gap;
}

bool part_find(const struct kallsyms_part *part, uint64_t address, const char *module, struct symbol *symbol,
               struct arena *arena)
{
    size_t rank = address_index_rank(&part->index, address);
    if (!rank)
        return false;
    /* Of several names for one address perf shows the last. */
    size_t last = rank - 1, first = address_index_first_equal(&part->index, last);
    struct line line = line_at(part, last);
    uint64_t start = part->index.items[last].address, size = size_of(part, last, &line);
    if (address - start >= size || !line.name.size || (module && !equals(line.module, module)))
        return false;
    size_t alias_count = MIN(last - first, MOST_ALIASES);
    const char **aliases = alias_count ? arena_array(arena, const char *, alias_count + 1) : nullptr;
    for (size_t i = 0; i < alias_count; i++) {
        struct pf_bytes name = line_at(part, first + i).name;
        aliases[i] = arena_copy(arena, name.data, name.size);
    }
    *symbol = (struct symbol){
        .address = start, .size = size, .name = arena_copy(arena, line.name.data, line.name.size), .aliases = aliases};
    return true;
}
