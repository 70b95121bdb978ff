#include "libsym/binary/go_functions.h"

#include "libsym/debug/encoding.h"
#include "support/bisect.h"

constexpr int ENTRY_SIZE = 8;

static const uint32_t magic_1_18 = 0xfffffff0, magic_1_20 = 0xfffffff1;

static struct cursor from(struct cursor in, uint64_t offset)
{
    cursor_skip(&in, offset);
    return in;
}

static uint32_t number_at(struct cursor in, uint64_t offset)
{
    cursor_skip(&in, offset);
    return cursor_u32(&in);
}

struct go_functions go_functions_of(const struct elf_file *file)
{
    struct elf_section section = elf_file_section(file, ".gopclntab");
    if (!section.handle)
        section = elf_file_section(file, ".data.rel.ro.gopclntab");
    struct cursor content = elf_file_content(file, &section), in = content;
    uint32_t magic = cursor_u32(&in);
    cursor_skip(&in, 3); /* padding, the size of instructions */
    size_t word = cursor_u8(&in);
    struct go_functions table = {.count = read_address(&in, word)};
    cursor_skip(&in, word); /* the number of files */
    table.text = read_address(&in, word);
    table.names = from(content, read_address(&in, word));
    cursor_skip(&in, 3 * word); /* the places of units, files and lines */
    table.functions = from(content, read_address(&in, word));
    /* Where the linker has left the start of the text to the loader, every name would be misplaced. */
    if (!cursor_ok(&in) || (magic != magic_1_18 && magic != magic_1_20) || !table.text ||
        table.count >= cursor_left(&table.functions) / ENTRY_SIZE)
        return (struct go_functions){};
    return table;
}

static uint64_t start_of(const struct go_functions *table, size_t index)
{
    return table->text + number_at(table->functions, index * ENTRY_SIZE);
}

bool go_functions_find(const struct go_functions *table, uint64_t address, struct symbol *symbol)
{
    size_t next = partition_point(table->count, i, start_of(table, i) <= address);
    if (!next || address >= start_of(table, next))
        return false;
    uint64_t start = start_of(table, next - 1), description = number_at(table->functions, next * ENTRY_SIZE - 4);
    struct cursor names = from(table->names, number_at(table->functions, description + 4));
    const char *name = cursor_string(&names);
    if (!cursor_ok(&names) || !*name || table->text + number_at(table->functions, description) != start)
        return false;
    *symbol = (struct symbol){.address = start, .size = start_of(table, next) - start, .name = name};
    return true;
}
