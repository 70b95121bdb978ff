#include "libsym/binary/plt.h"

#include "libsym/binary/plt_stubs.h"
#include "support/array.h"
#include "support/match.h"
#include "support/table.h"

#include <inttypes.h>
#include <sys/param.h>

/* What a slot is filled with: a symbol, or what the resolver of an indirect function returns. */
struct target {
    const char *name;
    uint64_t resolver;
    const char *stub_name;
};

struct plt {
    const struct elf_file *file;
    struct elf_symbols *symbols;
    const struct stub_format *format;
    ARRAY(GElf_Shdr) sections;
    uint64_t got;
    bool has_targets;
    struct table by_slot, by_number; /* struct target */
    struct arena arena;
};

/* Where the register for global data points. On i386, mold's differs from the others', and so does its PLT's start. */
static uint64_t got_address(const struct elf_file *file)
{
    const uint64_t toc_bias = 0x8000;
    uint64_t got = elf_file_section(file, ".got").header.sh_addr;
    if (file->header.e_machine == EM_PPC64)
        return got + toc_bias;
    const char mold_start[] = "\xf3\x0f\x1e\xfb\x51"; /* endbr32; push %ecx */
    struct elf_section stubs = elf_file_section(file, ".plt"), lazy = elf_file_section(file, ".got.plt");
    struct cursor in = elf_file_content(file, &stubs);
    bool is_mold = cursor_left(&in) >= strlen(mold_start) && memcmp(in.next, mold_start, strlen(mold_start)) == 0;
    return lazy.handle && !is_mold ? lazy.header.sh_addr : got;
}

struct plt *plt_new(const struct elf_file *file, struct elf_symbols *symbols)
{
    struct plt *plt = allocate(1, sizeof *plt);
    *plt = (struct plt){.file = file, .symbols = symbols, .format = stub_format_of(file->header.e_machine)};
    if (!plt->format || file->header.e_type == ET_REL)
        return plt;
    for (struct elf_section section = {}; elf_file_next_section(file, &section);)
        if ((section.header.sh_flags & SHF_EXECINSTR) &&
            (plt->format->is_in_text || starts_with_any(section.name, ".plt", ".iplt")))
            array_push(&plt->sections, section.header);
    if (plt->sections.count)
        plt->got = got_address(file);
    return plt;
}

void plt_free(struct plt *plt)
{
    if (!plt)
        return;
    array_free(&plt->sections);
    table_free(&plt->by_slot);
    table_free(&plt->by_number);
    arena_free(&plt->arena);
    free(plt);
}

static bool read_relocation(const struct plt *plt, Elf_Data *data, int index, GElf_Rela *relocation)
{
    GElf_Rel plain;
    if (data->d_type == ELF_T_RELA)
        return gelf_getrela(data, index, relocation) != nullptr;
    if (!gelf_getrel(data, index, &plain))
        return false;
    struct cursor slot = elf_file_memory_at(plt->file, plain.r_offset);
    *relocation = (GElf_Rela){plain.r_offset, plain.r_info, cursor_u32(&slot)};
    return true;
}

static void read_relocations(struct plt *plt, const struct elf_section *section)
{
    struct elf_section table = elf_file_section_at(plt->file, section->header.sh_link);
    Elf_Data *relocations = elf_getdata(section->handle, nullptr), *symbols = elf_getdata(table.handle, nullptr);
    bool is_lazy = strstr(section->name, ".plt") != nullptr;
    GElf_Shdr got = elf_file_section(plt->file, ".got").header;
    GElf_Rela relocation;
    for (int i = 0; relocations && read_relocation(plt, relocations, i, &relocation); i++) {
        /* Most relocations of a C++ library fill tables of virtual functions, which no stub uses. */
        bool fills_slot = is_lazy || relocation.r_offset - got.sh_addr < got.sh_size;
        struct target target = {};
        GElf_Sym symbol;
        if (fills_slot && GELF_R_SYM(relocation.r_info) &&
            gelf_getsym(symbols, (int)GELF_R_SYM(relocation.r_info), &symbol))
            target.name = elf_strptr(plt->file->elf, table.header.sh_link, symbol.st_name);
        else if (GELF_R_TYPE(relocation.r_info) == plt->format->indirect_relocation)
            target.resolver = (uint64_t)relocation.r_addend;
        if (!(target.name && *target.name) && !target.resolver)
            continue;
        void *kept = arena_copy(&plt->arena, &target, sizeof target);
        table_slot(&plt->by_slot, relocation.r_offset)->pointer = kept;
        if (is_lazy)
            table_slot(&plt->by_number, (uint64_t)i * (section->header.sh_type == SHT_REL ? sizeof(Elf32_Rel) : 1))
                ->pointer = kept;
    }
}

static struct target *target_of(struct plt *plt, const struct stub *stub)
{
    for (struct elf_section section = {}; !plt->has_targets && elf_file_next_section(plt->file, &section);)
        if ((section.header.sh_type == SHT_RELA || section.header.sh_type == SHT_REL) &&
            (section.header.sh_flags & SHF_ALLOC))
            read_relocations(plt, &section);
    plt->has_targets = true;
    return table_get(stub->is_numbered ? &plt->by_number : &plt->by_slot, stub->slot).pointer;
}

static struct target *stub_at(struct plt *plt, uint64_t address, struct stub *stub)
{
    struct stub_site site = {elf_file_memory_at(plt->file, address), address, plt->got,
                             plt->file->header.e_machine != EM_386};
    return plt->format->decode(site, stub) ? target_of(plt, stub) : nullptr;
}

/* The resolver has the function's name too, as an alias of the type that says so. */
static const char *stub_name(struct plt *plt, struct target *target)
{
    if (target->stub_name)
        return target->stub_name;
    const char *name = target->name ? target->name : elf_symbols_indirect_name(plt->symbols, target->resolver);
    return target->stub_name = name ? arena_format(&plt->arena, "%.*s@plt", (int)strcspn(name, "@"), name)
                                    : arena_format(&plt->arena, "sub_%" PRIx64 "@plt", target->resolver);
}

static bool find_in_section(struct plt *plt, const GElf_Shdr *section, uint64_t address, struct symbol *symbol)
{
    uint64_t step = plt->format->alignment, into = address - section->sh_addr;
    uint64_t base = section->sh_addr, start = into / step * step;
    struct stub stub, other;
    struct target *target;
    while (!(target = stub_at(plt, base + start, &stub))) {
        if (!start || into - start >= LONGEST_STUB)
            return false;
        start -= step;
    }
    /* A stub's first instructions may be optional, so that it also reads as a stub from a later one. */
    uint64_t end = start + step;
    while (start && stub_at(plt, base + start - step, &other) == target) {
        start -= step;
        stub = other;
    }
    for (struct target *next; end < MIN(start + stub.size, section->sh_size); end += step)
        if ((next = stub_at(plt, base + end, &other)) && next != target)
            break;
    if (into >= end)
        return false;
    *symbol = (struct symbol){.address = base + start, .size = end - start, .name = stub_name(plt, target)};
    return true;
}

bool plt_find(struct plt *plt, uint64_t address, struct symbol *symbol)
{
    array_each (section, &plt->sections)
        if (address - section->sh_addr < section->sh_size)
            return find_in_section(plt, section, address, symbol);
    return false;
}
