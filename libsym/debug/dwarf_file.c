#include "libsym/debug/dwarf_file.h"

#include "libsym/debug/encoding.h"
#include "libsym/debug/relocation.h"

#include <gelf.h>
#include <libdeflate.h>
#include <zstd.h>

enum {
    COMPRESSION_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which older headers lack */
    MAX_EXPANSION = 1032, /* the most that deflate can achieve */
};

static const char *const section_names[SECTION_COUNT] = {
    [SECTION_INFO] = ".debug_info",         [SECTION_ABBREV] = ".debug_abbrev",
    [SECTION_STR] = ".debug_str",           [SECTION_STR_OFFSETS] = ".debug_str_offsets",
    [SECTION_ADDR] = ".debug_addr",         [SECTION_RANGES] = ".debug_ranges",
    [SECTION_RNGLISTS] = ".debug_rnglists", [SECTION_LINE] = ".debug_line",
    [SECTION_LINE_STR] = ".debug_line_str", [SECTION_ALTLINK] = ".gnu_debugaltlink",
    [SECTION_FRAME] = ".debug_frame",
};

/* SECTION_COUNT if it is not wanted. */
static enum dwarf_section section_named(const char *name, enum dwarf_purpose purpose)
{
    if (!name || name[0] != '.')
        return SECTION_COUNT;
    const char *stem = name + (name[1] == 'z' ? 2 : 1);
    for (enum dwarf_section section = 0; section < SECTION_COUNT; section++) {
        bool is_wanted = (section == SECTION_FRAME) == (purpose == DWARF_FOR_UNWINDING);
        if (is_wanted && !strcmp(stem, section_names[section] + 1))
            return section;
    }
    return SECTION_COUNT;
}

static bool inflate_zlib(struct pf_bytes packed, uint8_t *bytes, size_t size)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    if (!inflater)
        pf_out_of_memory();
    bool ok =
        libdeflate_zlib_decompress(inflater, packed.data, packed.size, bytes, size, nullptr) == LIBDEFLATE_SUCCESS;
    libdeflate_free_decompressor(inflater);
    return ok;
}

static bool inflate_section(struct dwarf_file *file, enum dwarf_section section, struct pf_bytes packed,
                            uint32_t method, uint64_t size)
{
    if (size / MAX_EXPANSION >= packed.size)
        return false;
    uint8_t *bytes = file->copies[section] = reallocate(nullptr, size + 1, 1);
    file->sections[section] = (struct pf_bytes){bytes, size};
    if (method == COMPRESSION_ZSTD)
        return ZSTD_decompress(bytes, size, packed.data, packed.size) == size;
    return method == ELFCOMPRESS_ZLIB && inflate_zlib(packed, bytes, size);
}

static size_t address_size(const struct dwarf_file *file)
{
    return gelf_getclass(file->elf) == ELFCLASS64 ? 8 : 4;
}

static bool load_section(struct dwarf_file *file, enum dwarf_section section, Elf_Scn *stored, bool is_compressed,
                         bool is_zdebug)
{
    const Elf_Data *data = elf_rawdata(stored, nullptr);
    if (!data)
        return false;
    struct cursor in = cursor_over((struct pf_bytes){data->d_buf, data->d_size}, file->swapped);
    if (is_compressed) {
        size_t word = address_size(file);
        uint32_t method = cursor_u32(&in);
        cursor_skip(&in, word - 4);
        uint64_t size = read_address(&in, word);
        cursor_skip(&in, word);
        return inflate_section(file, section, cursor_rest(&in), method, size);
    }
    if (is_zdebug) {
        in.swapped = BYTE_ORDER != BIG_ENDIAN;
        cursor_skip(&in, strlen("ZLIB"));
        uint64_t size = cursor_u64(&in);
        return inflate_section(file, section, cursor_rest(&in), ELFCOMPRESS_ZLIB, size);
    }
    file->sections[section] = cursor_rest(&in);
    return true;
}

static uint8_t *writable_content(struct dwarf_file *file, enum dwarf_section section)
{
    struct pf_bytes *content = &file->sections[section];
    if (!file->copies[section])
        content->data = file->copies[section] =
            memcpy(allocate(content->size + 1, 1), content->data ?: (const uint8_t *)"", content->size);
    return file->copies[section];
}

/* libdw would apply the rules of discarded functions to the live code that they cover, so they are made empty. */
static void empty_discarded_frames(struct dwarf_file *file)
{
    uint8_t *frames = writable_content(file, SECTION_FRAME);
    size_t word = address_size(file);
    for (struct cursor in = dwarf_file_cursor(file, SECTION_FRAME, 0); cursor_left(&in);) {
        size_t offset_size;
        struct cursor entry = read_table(&in, &offset_size);
        bool is_common_entry = (uint32_t)read_address(&entry, offset_size) == UINT32_MAX;
        uint64_t start = read_address(&entry, word);
        struct pf_bytes length = cursor_bytes(&entry, word);
        if (cursor_ok(&entry) && !is_common_entry && !dwarf_file_has_code_at(file, start))
            memset(frames + (length.data - frames), 0, length.size);
    }
}

/* Older versions of libdw ask for a section's data, and newer ones for its raw data. */
static bool replace_content(Elf_Scn *stored, struct pf_bytes content)
{
    Elf_Data *views[] = {elf_getdata(stored, nullptr), elf_rawdata(stored, nullptr)};
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        if (!views[i])
            return false;
        views[i]->d_buf = (void *)content.data;
        views[i]->d_size = content.size;
    }
    return true;
}

/* Loads a section, or hides it from libdw. */
static bool prepare_section(struct dwarf_file *file, Elf_Scn *stored, size_t names, enum dwarf_purpose purpose)
{
    GElf_Shdr header;
    if (!gelf_getshdr(stored, &header))
        return false;
    bool serves_relocation = file->is_module && (header.sh_type == SHT_RELA || header.sh_type == SHT_SYMTAB);
    if (header.sh_type == SHT_NOBITS || header.sh_type == SHT_STRTAB || serves_relocation)
        return true;
    const char *name = elf_strptr(file->elf, names, header.sh_name);
    enum dwarf_section section = section_named(name, purpose);
    bool is_wanted = section != SECTION_COUNT && !file->sections[section].data;
    bool is_compressed = header.sh_flags & SHF_COMPRESSED;
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    if (is_wanted) {
        if (!gelf_update_shdr(stored, &header) || !load_section(file, section, stored, is_compressed, name[1] == 'z'))
            return false;
        if (file->is_module &&
            !relocate_section(file->elf, stored, writable_content(file, section), file->sections[section].size))
            return false;
        if (section == SECTION_FRAME)
            empty_discarded_frames(file);
        if (section != SECTION_ALTLINK) /* libdw would follow it without checking what it finds */
            return replace_content(stored, file->sections[section]);
    }
    header.sh_type = SHT_NOBITS;
    return gelf_update_shdr(stored, &header);
}

static bool prepare_sections(struct dwarf_file *file, enum dwarf_purpose purpose)
{
    GElf_Shdr header;
    for (Elf_Scn *stored = nullptr; (stored = elf_nextscn(file->elf, stored));)
        if (gelf_getshdr(stored, &header) && header.sh_flags & SHF_EXECINSTR &&
            (!file->is_module || is_module_text(file->elf, &header)))
            array_push(&file->code, (struct address_range){header.sh_addr, header.sh_addr + header.sh_size});
    size_t names;
    bool ok = elf_getshdrstrndx(file->elf, &names) == 0;
    for (Elf_Scn *stored = nullptr; ok && (stored = elf_nextscn(file->elf, stored));)
        ok = prepare_section(file, stored, names, purpose);
    return ok;
}

void dwarf_file_open(struct dwarf_file *file, Elf *elf, enum dwarf_purpose purpose)
{
    *file = (struct dwarf_file){.elf = elf};
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header))
        return;
    file->swapped = elf_is_swapped(&header);
    file->is_module = header.e_type == ET_REL;
    if (!prepare_sections(file, purpose))
        file->problem = "a debug section is cut short or cannot be decompressed";
    else if (file->sections[purpose == DWARF_FOR_LINES ? SECTION_INFO : SECTION_FRAME].size &&
             !(file->dwarf = dwarf_begin_elf(elf, DWARF_C_READ, nullptr)))
        file->problem = dwarf_errmsg(-1);
    elf_release_pages(elf);
}

void dwarf_file_close(struct dwarf_file *file)
{
    dwarf_end(file->dwarf);
    elf_end(file->elf);
    for (enum dwarf_section section = 0; section < SECTION_COUNT; section++)
        free(file->copies[section]);
    array_free(&file->code);
}

bool dwarf_file_has_code_at(const struct dwarf_file *file, uint64_t address)
{
    array_each (range, &file->code)
        if (address >= range->start && address < range->end)
            return true;
    return false;
}
