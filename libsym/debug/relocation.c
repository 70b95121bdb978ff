#include "libsym/debug/relocation.h"

#include "support/memory.h"

#include <string.h>

static const uint64_t far_away = 1ULL << 30;

/* The relocations that store a symbol's value plus the addend, in four bytes and in eight. */
struct absolute_types {
    uint16_t machine, narrow, wide;
};

static const struct absolute_types *absolute_types_of(uint16_t machine)
{
    static const struct absolute_types types[] = {
        {EM_X86_64, R_X86_64_32, R_X86_64_64},
        {EM_AARCH64, R_AARCH64_ABS32, R_AARCH64_ABS64},
        {EM_PPC64, R_PPC64_ADDR32, R_PPC64_ADDR64},
        {EM_S390, R_390_32, R_390_64},
    };
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].machine == machine)
            return &types[i];
    return nullptr;
}

/* 0 for any other relocation. */
static size_t width_of(uint16_t machine, uint64_t type)
{
    const struct absolute_types *types = absolute_types_of(machine);
    return !types ? 0 : type == types->narrow ? 4 : type == types->wide ? 8 : 0;
}

bool is_module_text(Elf *elf, const GElf_Shdr *header)
{
    size_t names;
    const char *name = elf_getshdrstrndx(elf, &names) ? nullptr : elf_strptr(elf, names, header->sh_name);
    return name && strcmp(name, ".text") == 0;
}

static bool apply(Elf *elf, Elf_Data *symbols, const GElf_Rela *relocation, uint8_t *bytes, size_t size)
{
    GElf_Ehdr file;
    GElf_Sym symbol;
    GElf_Shdr home;
    if (!gelf_getehdr(elf, &file) || !gelf_getsym(symbols, (int)GELF_R_SYM(relocation->r_info), &symbol))
        return false;
    size_t width = width_of(file.e_machine, GELF_R_TYPE(relocation->r_info));
    if (!width || relocation->r_offset > size || width > size - relocation->r_offset)
        return false;
    uint64_t value = symbol.st_value + (uint64_t)relocation->r_addend;
    if (!gelf_getshdr(elf_getscn(elf, symbol.st_shndx), &home) ||
        (home.sh_flags & SHF_ALLOC && !is_module_text(elf, &home)))
        value += far_away;
    for (size_t i = 0; i < width; i++, value >>= 8)
        bytes[relocation->r_offset + (file.e_ident[EI_DATA] == ELFDATA2MSB ? width - 1 - i : i)] = (uint8_t)value;
    return true;
}

bool relocate_section(Elf *elf, Elf_Scn *section, uint8_t *bytes, size_t size)
{
    GElf_Shdr header;
    for (Elf_Scn *table = nullptr; (table = elf_nextscn(elf, table));) {
        if (!gelf_getshdr(table, &header) || header.sh_type != SHT_RELA || header.sh_info != elf_ndxscn(section))
            continue;
        Elf_Data *relocations = elf_getdata(table, nullptr),
                 *symbols = elf_getdata(elf_getscn(elf, header.sh_link), nullptr);
        GElf_Rela relocation;
        for (int i = 0; gelf_getrela(relocations, i, &relocation); i++)
            if (!apply(elf, symbols, &relocation, bytes, size))
                return false;
        return relocations != nullptr;
    }
    return true;
}

bool can_relocate(uint16_t machine)
{
    return absolute_types_of(machine) != nullptr;
}
