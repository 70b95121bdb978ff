#include "libsym/binary/unwind_ranges.h"

#include "libsym/binary/address_index.h"
#include "support/table.h"

#include <dwarf.h>
#include <elfutils/libdw.h>

enum {
    FORMAT_MASK = 0x0f,
    EXIDX_CANNOT_UNWIND = 1,
};

struct unwind_ranges {
    address_index index; /* the value is the size */
};

/* Compilers use only the fixed-size formats for the pointers that are read here. */
static uint64_t take_pointer(struct cursor *in, uint8_t encoding, const struct elf_file *file)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_absptr:
        return elf_file_is_64_bit(file) ? cursor_u64(in) : cursor_u32(in);
    case DW_EH_PE_udata4:
        return cursor_u32(in);
    case DW_EH_PE_sdata4:
        return (uint64_t)cursor_i32(in);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(in);
    default:
        cursor_fail(in);
        return 0;
    }
}

static uint8_t pointer_encoding(const Dwarf_CIE *cie, const struct elf_file *file)
{
    struct cursor in = cursor_over((struct pf_bytes){cie->augmentation_data, cie->augmentation_data_size}, false);
    for (const char *letter = cie->augmentation; *letter; letter++) {
        if (*letter == 'R')
            return cursor_left(&in) ? cursor_u8(&in) : DW_EH_PE_omit;
        if (*letter == 'P')
            take_pointer(&in, cursor_u8(&in), file);
        else if (*letter == 'L')
            cursor_skip(&in, 1);
    }
    return DW_EH_PE_absptr;
}

/* Without section headers, the loader's header leads to it. It ends with a mark of its own. */
static struct cursor find_eh_frame(const struct elf_file *file, uint64_t *address)
{
    struct elf_section section = elf_file_section(file, ".eh_frame");
    *address = section.header.sh_addr;
    if (section.handle || !file->eh_frame_header.p_filesz)
        return elf_file_content(file, &section);
    struct cursor in = elf_file_memory_at(file, file->eh_frame_header.p_vaddr);
    uint8_t version = cursor_u8(&in), encoding = cursor_u8(&in);
    bool is_usual = version == 1 && encoding == (DW_EH_PE_pcrel | DW_EH_PE_sdata4);
    cursor_skip(&in, 2); /* the encodings of its own table */
    *address = file->eh_frame_header.p_vaddr + 4 + (uint64_t)cursor_i32(&in);
    return is_usual ? elf_file_memory_at(file, *address) : elf_file_content(file, &section);
}

static void read_eh_frame(struct unwind_ranges *ranges, const struct elf_file *file)
{
    uint64_t address;
    struct cursor content = find_eh_frame(file, &address);
    Elf_Data data = {.d_buf = (void *)content.next, .d_size = cursor_left(&content)};
    struct table encodings = {}; /* plus one, by the offset of their CIE */
    Dwarf_CFI_Entry entry;
    for (Dwarf_Off offset = 0, next = 0;
         offset < data.d_size && dwarf_next_cfi(file->header.e_ident, &data, true, offset, &next, &entry) == 0;
         offset = next) {
        if (dwarf_cfi_cie_p(&entry)) {
            table_slot(&encodings, offset)->number = pointer_encoding(&entry.cie, file) + 1U;
            continue;
        }
        uint8_t encoding = (uint8_t)(table_get(&encodings, entry.fde.CIE_pointer).number - 1);
        uint64_t place = (uint64_t)(entry.fde.start - content.next);
        struct cursor in = cursor_at(content, place, (uint64_t)(entry.fde.end - entry.fde.start));
        uint64_t start = take_pointer(&in, encoding, file), size = take_pointer(&in, encoding, file);
        if ((encoding & ~FORMAT_MASK) == DW_EH_PE_pcrel)
            start += address + place;
        if (cursor_ok(&in) && start && size)
            array_push(&ranges->index, (struct address_entry){start, size});
    }
    table_free(&encodings);
}

/* An entry reaches to the next. Linkers merge neighbours with equal rules, so one may hold several functions. */
static void read_exidx(struct unwind_ranges *ranges, const struct elf_file *file)
{
    struct elf_section section = elf_file_section(file, ".ARM.exidx");
    struct cursor in = elf_file_content(file, &section);
    uint32_t previous = 0;
    for (uint32_t place = (uint32_t)section.header.sh_addr; cursor_left(&in) >= 8; place += 8) {
        uint32_t start = (place + (uint32_t)((int32_t)(cursor_u32(&in) << 1) >> 1)) & ~1U;
        if (previous && previous < start)
            array_push(&ranges->index, (struct address_entry){previous, start - previous});
        previous = cursor_u32(&in) == EXIDX_CANNOT_UNWIND ? 0 : start;
    }
}

struct unwind_ranges *unwind_ranges_read(const struct elf_file *file)
{
    struct unwind_ranges *ranges = allocate(1, sizeof *ranges);
    /* In a module the tables are not yet relocated. */
    if (file->header.e_type != ET_REL) {
        read_eh_frame(ranges, file);
        read_exidx(ranges, file);
    }
    elf_release_pages(file->elf);
    address_index_sort(&ranges->index);
    return ranges;
}

void unwind_ranges_free(struct unwind_ranges *ranges)
{
    if (ranges)
        array_free(&ranges->index);
    free(ranges);
}

bool unwind_ranges_find(const struct unwind_ranges *ranges, uint64_t address, struct symbol *symbol)
{
    size_t rank = address_index_rank(&ranges->index, address);
    const struct address_entry *range = rank ? &ranges->index.items[rank - 1] : nullptr;
    if (!range || address - range->address >= range->value)
        return false;
    *symbol = (struct symbol){.address = range->address, .size = range->value};
    return true;
}
