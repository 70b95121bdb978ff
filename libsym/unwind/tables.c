#include "libsym/unwind/tables.h"

#include "libsym/binary/elf_files.h"
#include "libsym/debug/dwarf_file.h"
#include "libsym/packed/unpack.h"
#include "libsym/unwind/sources.h"

#include <gelf.h>
#include <stdatomic.h>

/* How much of the code at a program's entry point is taken to be its first function. */
constexpr int ENTRY_CODE_SIZE = 128;

struct code_section {
    struct loaded_section loaded;
    bool is_plt;
};

/* The .debug_frame of one file. */
struct debug_frames {
    bool is_opened;
    struct dwarf_file file;
};

struct unwind_tables {
    pthread_mutex_t lock;
    struct elf_files *files;
    Elf *elf;
    const struct architecture *architecture; /* NULL if there is no file, or it is for an unknown one */
    uint64_t entry_point;
    bool is_vdso, is_go;
    Dwarf_CFI *eh_frame;
    struct debug_frames own_frames, separate_frames;
    struct loaded_section exidx, extab;
    ARRAY(struct code_section) code;
};

static void note_section(struct unwind_tables *tables, Elf_Scn *section, const GElf_Shdr *header, const char *name,
                         bool swapped)
{
    bool is_code = header->sh_flags & SHF_EXECINSTR;
    bool is_exidx = !strcmp(name, ".ARM.exidx"), is_extab = !strcmp(name, ".ARM.extab");
    tables->is_go |= !strcmp(name, ".go.buildinfo");
    const Elf_Data *data = is_code || is_exidx || is_extab ? elf_rawdata(section, nullptr) : nullptr;
    if (!data || !data->d_buf)
        return;
    struct loaded_section loaded = {header->sh_addr,
                                    cursor_over((struct pf_bytes){data->d_buf, data->d_size}, swapped)};
    if (is_code)
        array_push(&tables->code, (struct code_section){loaded, !strncmp(name, ".plt", 4) || !strcmp(name, ".iplt")});
    else
        *(is_exidx ? &tables->exidx : &tables->extab) = loaded;
}

/*
 * libdw uses the search table only if its section comes before .eh_frame, and otherwise parses every entry. gold and
 * BOLT put it after, so the two change places in this handle's own copy of the section headers.
 */
static void put_search_table_first(Elf_Scn *search_table, Elf_Scn *eh_frame)
{
    GElf_Shdr table_header, frame_header;
    if (elf_ndxscn(search_table) > elf_ndxscn(eh_frame) && gelf_getshdr(search_table, &table_header) &&
        gelf_getshdr(eh_frame, &frame_header) && gelf_update_shdr(eh_frame, &table_header))
        gelf_update_shdr(search_table, &frame_header);
}

static void read_headers(struct unwind_tables *tables)
{
    GElf_Ehdr file_header;
    size_t names;
    if (!gelf_getehdr(tables->elf, &file_header) || elf_getshdrstrndx(tables->elf, &names))
        return;
    tables->entry_point = file_header.e_entry;
    Elf_Scn *search_table = nullptr, *eh_frame = nullptr;
    for (Elf_Scn *section = nullptr; (section = elf_nextscn(tables->elf, section));) {
        GElf_Shdr header;
        const char *name = gelf_getshdr(section, &header) ? elf_strptr(tables->elf, names, header.sh_name) : nullptr;
        if (!name)
            continue;
        if (!strcmp(name, ".eh_frame_hdr"))
            search_table = section;
        else if (!strcmp(name, ".eh_frame"))
            eh_frame = eh_frame ?: section;
        else
            note_section(tables, section, &header, name, elf_is_swapped(&file_header));
    }
    put_search_table_first(search_table, eh_frame);
}

static struct unwind_tables *open_tables(struct binary *binary)
{
    struct unwind_tables *tables = allocate(1, sizeof *tables);
    pthread_mutex_init(&tables->lock, nullptr);
    tables->files = binary_elf_files(binary);
    tables->elf = tables->files ? elf_files_begin_code(tables->files) : nullptr;
    tables->architecture = architecture_of_elf(tables->elf);
    tables->is_vdso = binary->public.path && !strncmp(binary->public.path, "[vdso", 5);
    if (tables->architecture) {
        read_headers(tables);
        tables->eh_frame = dwarf_getcfi_elf(tables->elf);
    }
    return tables;
}

void unwind_tables_free(struct unwind_tables *tables)
{
    if (!tables)
        return;
    dwarf_file_close(&tables->own_frames.file);
    dwarf_file_close(&tables->separate_frames.file);
    dwarf_cfi_end(tables->eh_frame);
    elf_end(tables->elf);
    array_free(&tables->code);
    pthread_mutex_destroy(&tables->lock);
    free(tables);
}

static struct unwind_tables *tables_of(struct binary *binary)
{
    struct unwind_tables *tables = atomic_load(&binary->unwind_tables);
    if (tables)
        return tables;
    struct unwind_tables *opened = open_tables(binary);
    if (atomic_compare_exchange_strong(&binary->unwind_tables, &tables, opened))
        return opened;
    unwind_tables_free(opened);
    return tables;
}

static Dwarf_CFI *debug_frames(struct unwind_tables *tables, struct debug_frames *frames)
{
    if (!frames->is_opened) {
        const char *path;
        Elf *elf = frames == &tables->own_frames ? elf_files_begin_code(tables->files)
                                                 : elf_files_begin_debug(tables->files, &path);
        dwarf_file_open(&frames->file, elf, DWARF_FOR_UNWINDING);
        frames->is_opened = true;
    }
    return dwarf_getcfi(frames->file.dwarf);
}

/* Also finds the section that starts right after the address, for a trampoline at its very start. */
static const struct code_section *code_near(const struct unwind_tables *tables, uint64_t address)
{
    const struct code_section *next = nullptr;
    array_each (code, &tables->code) {
        if (address - code->loaded.address < cursor_left(&code->loaded.bytes))
            return code;
        if (address + 1 == code->loaded.address && !code->is_plt)
            next = code;
    }
    return next;
}

static bool search_tables(struct unwind_tables *tables, uint64_t address, struct unwind_rule *rule)
{
    const struct architecture *architecture = tables->architecture;
    const struct code_section *code = code_near(tables, address);
    /* Except on x86, kernels give their trampoline a table that does not describe the signal frame, or none. */
    bool distrusts_table = tables->is_vdso && architecture->link != NO_REGISTER;
    if (code && distrusts_table && rule_from_trampoline(rule, architecture, &code->loaded, address))
        return true;
    if (rule_from_cfi(rule, architecture, tables->eh_frame, address))
        return true;
    if (code && code->is_plt) {
        rule_from_plt(rule, architecture, &code->loaded, address);
        return true;
    }
    return (code && rule_from_trampoline(rule, architecture, &code->loaded, address)) ||
           rule_from_cfi(rule, architecture, debug_frames(tables, &tables->own_frames), address) ||
           rule_from_cfi(rule, architecture, debug_frames(tables, &tables->separate_frames), address) ||
           (architecture->machine == EM_ARM && rule_from_exidx(rule, &tables->exidx, &tables->extab, address));
}

static bool find_rule(struct unwind_tables *tables, uint64_t address, struct unwind_rule *rule)
{
    pthread_mutex_lock(&tables->lock);
    bool is_found = search_tables(tables, address, rule);
    pthread_mutex_unlock(&tables->lock);
    return is_found;
}

/* There the register holds a value of the function's own, or the frame of a caller further up. */
static bool omits_frame_pointer(const struct unwind_tables *tables, const struct binary *binary, uint64_t address)
{
    /* Go saves the register only after it has taken its stack. */
    if (!tables->architecture->omits_frame_pointer || tables->is_go)
        return false;
    const struct pf_function *function = pf_binary_function_at(&binary->public, address);
    const struct code_section *code = function->size ? code_near(tables, function->address) : nullptr;
    return code && tables->architecture->omits_frame_pointer(section_from(&code->loaded, function->address));
}

void unwind_tables_find(struct binary *binary, const struct architecture *architecture, uint64_t offset,
                        struct unwind_rule *rule)
{
    struct unwind_tables *tables = tables_of(binary);
    uint64_t address;
    if (!tables->elf && tables->is_vdso && architecture->has_frames_in_vdso) {
        rule_from_frame_pointer(rule, architecture);
        rule->excuse = EXCUSE_BINARY_MISSING;
    } else if (!tables->elf) {
        *rule = (struct unwind_rule){.kind = RULE_BINARY_MISSING};
    } else if (tables->architecture != architecture || !elf_files_address_of(tables->files, offset, &address)) {
        *rule = (struct unwind_rule){.kind = RULE_NONE};
    } else if (!find_rule(tables, address, rule)) {
        rule_from_frame_pointer(rule, architecture);
        if (omits_frame_pointer(tables, binary, address))
            rule->kind = RULE_NONE;
        else if (tables->entry_point && address - tables->entry_point < ENTRY_CODE_SIZE)
            rule->excuse = EXCUSE_ENTRY_POINT;
    }
}

bool pf_frame_hides_caller(const struct pf_frame *frame)
{
    if (packed_frame_hides_caller(frame))
        return true;
    if (frame->binary->kind != PF_CODE_NATIVE || frame->is_return_address)
        return false;
    struct binary *binary = binary_of(frame->binary);
    struct unwind_tables *tables = tables_of(binary);
    const struct architecture *architecture = tables->architecture;
    if (!architecture || architecture->frame.is_back_chain)
        return false;
    struct unwind_rule rule;
    unwind_tables_find(binary, architecture, frame->offset, &rule);
    if (rule.kind != RULE_CALL)
        return false;
    /* Go sets up a frame pointer in every function that has a frame, and leaves it out of its tables. */
    if (tables->is_go)
        return rule.cfa.offset <= architecture->word_size;
    if (architecture->link != NO_REGISTER)
        return !rule.return_address.is_stored || !rule_saved(&rule, architecture->fp);
    return rule.cfa.base == architecture->sp;
}
