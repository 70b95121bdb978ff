#include "libsym/binary/elf_symbols.h"

#include "libsym/binary/address_index.h"
#include "libsym/binary/archive.h"
#include "libsym/binary/demangle.h"
#include "libsym/binary/dynamic_symbols.h"
#include "libsym/binary/string_table.h"
#include "support/table.h"

#include <sys/param.h>

enum {
    /* How many symbols before an address are searched for one that encloses it, past labels and nested symbols. */
    LOOK_BACK = 32,
    MOST_ALIASES = 256,
    MANY_SYMBOLS = 20000, /* of which a profile names so few that their pages are best given back */
};

struct symbol_section {
    const struct elf_file *file;
    Elf_Data *symbols;
    struct string_table names;
};

struct elf_symbols {
    const struct elf_file *main;
    struct elf_file *mini_debug_info;
    ARRAY(struct symbol_section) sections;
    address_index index;            /* the value is a section and a symbol's number in it */
    struct table choices;           /* struct choice, by the position of the first symbol of an address */
    struct elf_section descriptors; /* .opd, where the function symbols of 64-bit PowerPC ELFv1 point */
    const char *fault;
    struct arena arena;
};

struct stored_symbol {
    GElf_Sym fields;
    const char *name;
    const struct elf_file *file;
};

/* What stands for all the symbols of one address. */
struct choice {
    struct symbol symbol;
    bool is_sized;
    uint64_t gap_start; /* from here to the next symbol, a search has shown that none encloses an address; or 0 */
};

static bool is_function(const GElf_Sym *symbol)
{
    return GELF_ST_TYPE(symbol->st_info) == STT_FUNC || GELF_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC;
}

static bool is_wanted(const struct symbol_section *section, const GElf_Sym *symbol)
{
    if (symbol->st_shndx == SHN_UNDEF || (symbol->st_shndx >= SHN_LORESERVE && symbol->st_shndx != SHN_XINDEX) ||
        !symbol->st_name || symbol->st_name >= section->names.bytes.size)
        return false;
    if (GELF_ST_TYPE(symbol->st_info) != STT_NOTYPE)
        return is_function(symbol) || GELF_ST_TYPE(symbol->st_info) == STT_OBJECT;
    /* Labels name assembly code. Arm and RISC-V also use them to mark code and data, and annobin to mark ranges. */
    char initial = (char)section->names.bytes.data[symbol->st_name];
    return initial != '$' && initial != '.' && GELF_ST_VISIBILITY(symbol->st_other) != STV_HIDDEN &&
           (elf_file_section_at(section->file, symbol->st_shndx).header.sh_flags & SHF_EXECINSTR);
}

static bool is_descriptor(const struct elf_symbols *symbols, const GElf_Sym *symbol)
{
    return symbol->st_value - symbols->descriptors.header.sh_addr < symbols->descriptors.header.sh_size;
}

static uint64_t start_of(const struct elf_symbols *symbols, const GElf_Sym *symbol)
{
    if (symbols->main->header.e_machine == EM_ARM && is_function(symbol))
        return symbol->st_value & ~(uint64_t)1; /* the Thumb bit */
    if (!is_descriptor(symbols, symbol))
        return symbol->st_value;
    struct cursor descriptor = elf_file_memory_at(symbols->main, symbol->st_value);
    uint64_t entry = cursor_u64(&descriptor);
    return entry ? entry : symbol->st_value;
}

static void index_section(struct elf_symbols *symbols, const struct elf_file *file, Elf_Data *data,
                          struct pf_bytes names)
{
    if (!data || data->d_type != ELF_T_SYM || !names.size || names.data[names.size - 1]) {
        symbols->fault = arena_format(&symbols->arena, "%s has a damaged symbol table", file->path);
        return;
    }
    uint32_t number = (uint32_t)symbols->sections.count;
    struct symbol_section section = {file, data, string_table_open(file, names)};
    array_push(&symbols->sections, section);

    bool is_module = file->header.e_type == ET_REL;
    size_t text = is_module ? elf_ndxscn(elf_file_section(file, ".text").handle) : 0;
    size_t count = MIN(data->d_size / gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT), INT32_MAX);
    array_reserve(&symbols->index, symbols->index.count + count);
    GElf_Sym symbol;
    for (uint32_t i = 1; i < count && gelf_getsym(data, (int)i, &symbol); i++)
        if (is_wanted(&section, &symbol) && (!is_module || symbol.st_shndx == text))
            array_push(&symbols->index, (struct address_entry){start_of(symbols, &symbol), key_of_pair(number, i)});
    if (count > MANY_SYMBOLS)
        elf_release_pages(file->elf);
}

static void read_section(struct elf_symbols *symbols, const struct elf_file *file, const struct elf_section *table)
{
    struct elf_section strings = elf_file_section_at(file, table->header.sh_link);
    struct cursor names = elf_file_content(file, &strings);
    Elf_Data *data = strings.header.sh_type == SHT_STRTAB ? elf_getdata(table->handle, nullptr) : nullptr;
    index_section(symbols, file, data, cursor_rest(&names));
}

static void read_dynamic_segment(struct elf_symbols *symbols)
{
    struct pf_bytes names = {};
    Elf_Data *data = dynamic_symbols_of(symbols->main, &names);
    if (data)
        index_section(symbols, symbols->main, data, names);
}

static void read_sections(struct elf_symbols *symbols, const struct elf_file *file, GElf_Word type)
{
    struct elf_section section = {};
    while (file && elf_file_next_section(file, &section)) {
        if (section.header.sh_type == type) {
            read_section(symbols, file, &section);
            return;
        }
    }
}

static void read_mini_debug_info(struct elf_symbols *symbols)
{
    struct elf_section section = elf_file_section(symbols->main, ".gnu_debugdata");
    if (!section.handle)
        return;
    struct cursor in = elf_file_content(symbols->main, &section);
    AUTO_BUFFER struct buffer room = {};
    const char *fault;
    symbols->mini_debug_info = elf_file_from_bytes(symbols->main->path, decompress(cursor_rest(&in), &room), &fault);
    if (fault)
        symbols->fault = arena_format(&symbols->arena, "%s has damaged MiniDebugInfo", symbols->main->path);
    else
        elf_file_close_copy(symbols->mini_debug_info);
    read_sections(symbols, symbols->mini_debug_info, SHT_SYMTAB);
}

/* Then .dynsym only repeats part of it. */
static bool has_whole_symtab(const struct elf_file *file)
{
    return file->has_symtab &&
           elf_file_section(file, ".symtab").header.sh_size > elf_file_section(file, ".dynsym").header.sh_size;
}

struct elf_symbols *elf_symbols_read(const struct elf_file *main, const struct elf_file *debug)
{
    struct elf_symbols *symbols = allocate(1, sizeof *symbols);
    symbols->main = main;
    if (main->header.e_machine == EM_PPC64)
        symbols->descriptors = elf_file_section(main, ".opd");
    read_sections(symbols, debug && debug->has_symtab ? debug : main, SHT_SYMTAB);
    if (!symbols->index.count)
        read_mini_debug_info(symbols);
    if (!main->header.e_shoff)
        read_dynamic_segment(symbols);
    else if (symbols->fault || !has_whole_symtab(main))
        read_sections(symbols, main, SHT_DYNSYM);
    address_index_sort(&symbols->index);
    return symbols;
}

void elf_symbols_free(struct elf_symbols *symbols)
{
    if (!symbols)
        return;
    elf_file_free(symbols->mini_debug_info);
    array_each (section, &symbols->sections)
        string_table_close(&section->names);
    array_free(&symbols->sections);
    array_free(&symbols->index);
    table_free(&symbols->choices);
    arena_free(&symbols->arena);
    free(symbols);
}

const char *elf_symbols_fault(const struct elf_symbols *symbols)
{
    return symbols->fault;
}

static struct stored_symbol symbol_at(const struct elf_symbols *symbols, size_t position)
{
    uint64_t place = symbols->index.items[position].value;
    struct symbol_section *section = &symbols->sections.items[place >> 32];
    struct stored_symbol symbol = {.file = section->file};
    gelf_getsym(section->symbols, (int)(uint32_t)place, &symbol.fields);
    symbol.name = string_table_at(&section->names, symbol.fields.st_name);
    return symbol;
}

/* The order of perf, so that both show the same name: sized, typed, not weak, global, plain, long. */
static uint64_t merit(const struct stored_symbol *symbol, struct arena *scratch)
{
    const char *name = demangle(symbol->name, false, scratch);
    unsigned binding = GELF_ST_BIND(symbol->fields.st_info);
    uint64_t merit = symbol->fields.st_size != 0;
    merit = merit << 1 | (GELF_ST_TYPE(symbol->fields.st_info) != STT_NOTYPE);
    merit = merit << 1 | (binding != STB_WEAK);
    merit = merit << 1 | (binding == STB_GLOBAL);
    merit = merit << 8 | (UINT8_MAX - MIN(strspn(name, "_"), UINT8_MAX));
    return merit << 32 | (uint32_t)strlen(name);
}

static struct stored_symbol best_of(const struct elf_symbols *symbols, size_t first, size_t end)
{
    struct stored_symbol best = symbol_at(symbols, first);
    struct arena scratch = {};
    uint64_t best_merit = 0;
    for (size_t i = first; i < end && end - first > 1; i++) {
        struct stored_symbol symbol = symbol_at(symbols, i);
        if (strcmp(symbol.name, best.name) == 0 && symbol.fields.st_size == best.fields.st_size)
            continue; /* most are in two tables */
        uint64_t its_merit = merit(&symbol, &scratch);
        best_merit = best_merit ? best_merit : merit(&best, &scratch);
        if (its_merit > best_merit) {
            best = symbol;
            best_merit = its_merit;
        }
    }
    arena_free(&scratch);
    return best;
}

static const char *const *aliases_of(struct elf_symbols *symbols, size_t first, size_t end, const char *chosen)
{
    const char *names[MOST_ALIASES + 1];
    size_t count = 0;
    for (size_t i = first; i < end && count < MOST_ALIASES; i++) {
        const char *name = symbol_at(symbols, i).name;
        bool is_new = strcmp(name, chosen) != 0;
        for (size_t j = 0; j < count && is_new; j++)
            is_new = strcmp(name, names[j]) != 0;
        if (is_new)
            names[count++] = name;
    }
    names[count] = nullptr;
    return count ? arena_copy(&symbols->arena, names, (count + 1) * sizeof *names) : nullptr;
}

/* To the next symbol, but never past its section: `_init` does not cover the PLT. */
static uint64_t implied_size(const struct elf_symbols *symbols, const struct stored_symbol *symbol, size_t next)
{
    uint64_t start = symbols->index.items[next - 1].address;
    GElf_Shdr section = is_descriptor(symbols, &symbol->fields)
                            ? elf_file_section(symbols->main, ".text").header
                            : elf_file_section_at(symbol->file, symbol->fields.st_shndx).header;
    if (start - section.sh_addr >= section.sh_size)
        return 0;
    uint64_t size = section.sh_size - (start - section.sh_addr);
    return next < symbols->index.count ? MIN(size, symbols->index.items[next].address - start) : size;
}

static struct choice *choose(struct elf_symbols *symbols, size_t first, size_t end)
{
    union table_value *slot = table_slot(&symbols->choices, first);
    if (slot->pointer)
        return slot->pointer;
    struct stored_symbol best = best_of(symbols, first, end);
    /* Older toolchains give a function the size of its descriptor. */
    bool is_sized = best.fields.st_size && !(is_descriptor(symbols, &best.fields) && best.fields.st_size == 24);
    struct choice choice = {
        .symbol = {.address = symbols->index.items[first].address,
                   .size = is_sized ? best.fields.st_size : implied_size(symbols, &best, end),
                   .name = best.name,
                   .aliases = aliases_of(symbols, first, end, best.name)},
        .is_sized = is_sized,
    };
    return slot->pointer = arena_copy(&symbols->arena, &choice, sizeof choice);
}

bool elf_symbols_find(struct elf_symbols *symbols, uint64_t address, struct symbol *symbol, bool *is_sized)
{
    const struct choice *found = nullptr;
    struct choice *nearest = nullptr;
    uint64_t reach = 1;
    size_t end = address_index_rank(&symbols->index, address);
    for (size_t step = 0; end && step < LOOK_BACK && !(found && found->is_sized); step++) {
        size_t first = address_index_first_equal(&symbols->index, end - 1);
        struct choice *choice = choose(symbols, first, end);
        nearest = nearest ?: choice;
        if (nearest->gap_start && address >= nearest->gap_start)
            return false;
        if (address - choice->symbol.address < choice->symbol.size)
            found = choice;
        reach = MAX(reach, choice->symbol.address + choice->symbol.size);
        end = first;
    }
    if (!found && nearest)
        nearest->gap_start = reach;
    if (found) {
        *symbol = found->symbol;
        *is_sized = found->is_sized;
    }
    return found != nullptr;
}

bool elf_symbols_find_start(struct elf_symbols *symbols, uint64_t address, struct symbol *symbol)
{
    size_t end = address_index_rank(&symbols->index, address);
    if (!end || symbols->index.items[end - 1].address != address)
        return false;
    *symbol = choose(symbols, address_index_first_equal(&symbols->index, end - 1), end)->symbol;
    return true;
}

uint64_t elf_symbols_end_before(struct elf_symbols *symbols, uint64_t address)
{
    size_t end = address_index_rank(&symbols->index, address);
    const struct choice *last =
        end ? choose(symbols, address_index_first_equal(&symbols->index, end - 1), end) : nullptr;
    return last && address - last->symbol.address >= last->symbol.size ? last->symbol.address + last->symbol.size : 0;
}

bool elf_symbols_address_of(const struct elf_symbols *symbols, const char *name, uint64_t *address)
{
    /* Linker scripts define the kernel's landmarks, often as symbols that the index leaves out. */
    array_each (section, &symbols->sections) {
        GElf_Sym symbol;
        for (int i = 1; gelf_getsym(section->symbols, i, &symbol); i++) {
            if (symbol.st_name < section->names.bytes.size && symbol.st_shndx != SHN_UNDEF &&
                strcmp((const char *)section->names.bytes.data + symbol.st_name, name) == 0) {
                *address = symbol.st_value;
                return true;
            }
        }
    }
    return false;
}

bool elf_symbols_is_thumb(const struct elf_symbols *symbols, uint64_t address)
{
    for (size_t position = address_index_rank(&symbols->index, address); position--;) {
        GElf_Sym symbol = symbol_at(symbols, position).fields;
        if (is_function(&symbol))
            return symbol.st_value & 1;
    }
    return symbols->main->header.e_entry & 1;
}

const char *elf_symbols_indirect_name(const struct elf_symbols *symbols, uint64_t address)
{
    const char *best = nullptr;
    address = start_of(symbols, &(GElf_Sym){.st_value = address, .st_info = STT_GNU_IFUNC});
    for (size_t i = address_index_rank(&symbols->index, address); i-- && symbols->index.items[i].address == address;) {
        struct stored_symbol symbol = symbol_at(symbols, i);
        if (GELF_ST_TYPE(symbol.fields.st_info) != STT_GNU_IFUNC)
            continue;
        /* Of memcmp, bcmp and __memcmp, the first is the one that people know. */
        if (!best || (symbol.name[0] != '_' && (best[0] == '_' || GELF_ST_BIND(symbol.fields.st_info) == STB_GLOBAL)))
            best = symbol.name;
    }
    return best;
}
