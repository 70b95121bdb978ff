#include "libsym/debug/debug_info.h"

#include "libsym/debug/line_table.h"
#include "libsym/debug/relocation.h"
#include "libsym/debug/scopes.h"

#include <dwarf.h>
#include <elfutils/version.h>
#include <gelf.h>
#include <libgen.h>
#include <sys/stat.h>

/* A unit that has been hit. */
struct unit {
    struct line_table lines;
    struct scopes scopes;
};

struct listed_unit {
    Dwarf_Die entry;
    struct unit *unit;
};

struct debug_info {
    const char *path;
    struct dwarf_file file, alternate;
    ARRAY(struct listed_unit) units;
    span_list spans; /* of units. The value is the index inverted, so that the first to claim an address has it */
    struct pf_origin origin;
    const char *missing_split_file;
    struct arena arena;
};

static void note_corruption(struct debug_info *debug, const char *cause)
{
    if (debug->origin.is_corrupt)
        return;
    debug->origin.is_corrupt = true;
    debug->origin.reason = arena_format(&debug->arena, "its DWARF is corrupt (%s)", cause);
    debug->origin.advice = nullptr;
}

static void note_damaged_unit(struct debug_info *debug)
{
    note_corruption(debug, "a compilation unit cannot be read");
}

static void open_alternate(struct debug_info *debug, struct elf_files *files)
{
    struct cursor link = dwarf_file_cursor(&debug->file, SECTION_ALTLINK, 0);
    const char *path = cursor_string(&link);
    if (!cursor_ok(&link))
        return;
    struct pf_bytes id = cursor_rest(&link);
    dwarf_file_open(&debug->alternate, elf_files_begin_alternate(files, path, id.data, id.size), DWARF_FOR_LINES);
    if (debug->alternate.dwarf) {
        dwarf_setalt(debug->file.dwarf, debug->alternate.dwarf);
    } else if (debug->alternate.problem) {
        note_corruption(debug, arena_format(&debug->arena, "in %s, %s", path, debug->alternate.problem));
    } else {
        debug->origin.reason = arena_format(&debug->arena, "the shared debug file %s is missing", path);
        debug->origin.advice = "Pass --symbol-dir with that file to see all inlined functions.";
    }
}

/* By each unit's own ranges, since .debug_aranges may be absent or partial. */
static void list_units(struct debug_info *debug)
{
    Dwarf_CU *unit = nullptr;
    Dwarf_Die entry;
    uint8_t type;
    int status;
    while ((status = dwarf_get_units(debug->file.dwarf, unit, &unit, nullptr, &type, &entry, nullptr)) == 0) {
        if (dwarf_tag(&entry) == DW_TAG_invalid)
            note_damaged_unit(debug);
        if (type != DW_UT_compile && type != DW_UT_skeleton)
            continue;
        if (!spans_add_entry(&debug->spans, &debug->file, &entry, ~debug->units.count))
            note_damaged_unit(debug);
        array_push(&debug->units, (struct listed_unit){.entry = entry});
    }
    if (status < 0)
        note_damaged_unit(debug);
    spans_sort(&debug->spans);
}

static bool is_unreadable_module(Elf *elf)
{
    GElf_Ehdr header;
    return gelf_getehdr(elf, &header) && header.e_type == ET_REL && !can_relocate(header.e_machine);
}

struct debug_info *debug_info_open(struct elf_files *files)
{
    struct debug_info *debug = allocate(1, sizeof *debug);
    Elf *elf = elf_files_begin_debug(files, &debug->path);
    debug->origin = (struct pf_origin){.status = PF_BINARY_MISSING, .file = elf ? debug->path : nullptr};
    if (is_unreadable_module(elf)) {
        debug->origin.reason = "the DWARF of kernel modules is not read for its architecture";
        elf_end(elf);
        return debug;
    }
    dwarf_file_open(&debug->file, elf, DWARF_FOR_LINES);
    if (debug->file.problem) {
        note_corruption(debug, debug->file.problem);
    } else if (!debug->file.dwarf) {
        debug->origin.reason = "it has no debug information";
        debug->origin.advice = "Build it with -g, install its debug package, or pass --symbol-dir with its debug file.";
    } else {
        debug->origin.status = PF_BINARY_VERIFIED;
        open_alternate(debug, files);
        list_units(debug);
    }
    return debug;
}

void debug_info_free(struct debug_info *debug)
{
    if (!debug)
        return;
    array_each (listed, &debug->units) {
        if (listed->unit) {
            line_table_free(&listed->unit->lines);
            scopes_free(&listed->unit->scopes);
        }
    }
    array_free(&debug->units);
    array_free(&debug->spans);
    dwarf_file_close(&debug->file);
    dwarf_file_close(&debug->alternate);
    arena_free(&debug->arena);
    free(debug);
}

struct pf_origin debug_info_origin(const struct debug_info *debug)
{
    return debug->origin;
}

static const char *string_attribute(Dwarf_Die *entry, unsigned name)
{
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(entry, name, &attribute));
}

static void note_missing_split_file(struct debug_info *debug, const char *name)
{
    /* The first by name is reported, so that the order of lookups does not matter. */
    if (debug->origin.is_corrupt || (debug->missing_split_file && strcmp(debug->missing_split_file, name) < 0))
        return;
    debug->missing_split_file = name;
    debug->origin.reason =
        arena_format(&debug->arena, "the split debug file %s is missing or from another build", name);
    debug->origin.advice =
        _ELFUTILS_PREREQ(0, 191)
            ? "Put the .dwo files back, or a .dwp file beside the binary, to see inlined functions."
            : "Put the .dwo files back to see inlined functions; reading a .dwp file takes libdw 0.191.";
}

/* libdw opens a split file wherever it looks for one, and would wait for ever on a FIFO. */
static bool leads_to_special_file(const struct debug_info *debug, const char *directory, const char *name)
{
    AUTO_FREE char *own_path = debug->path ? realpath(debug->path, nullptr) : nullptr;
    AUTO_FREE char *inner = join_path(directory, name);
    AUTO_FREE char *path = join_path(own_path ? dirname(own_path) : nullptr, inner);
    struct stat status;
    return stat(path, &status) == 0 && !S_ISREG(status.st_mode);
}

/* The entry that has a unit's functions. With split DWARF it is in another file. */
static Dwarf_Die unit_content(struct debug_info *debug, Dwarf_Die *entry)
{
    const char *name = string_attribute(entry, DW_AT_dwo_name) ?: string_attribute(entry, DW_AT_GNU_dwo_name);
    if (!name)
        return *entry;
    Dwarf_Die split;
    if (!leads_to_special_file(debug, nullptr, name) &&
        !leads_to_special_file(debug, string_attribute(entry, DW_AT_comp_dir), name) &&
        dwarf_cu_info(entry->cu, nullptr, nullptr, nullptr, &split, nullptr, nullptr, nullptr) == 0 && split.addr)
        return split;
    note_missing_split_file(debug, name);
    return *entry;
}

static struct unit *find_unit(struct debug_info *debug, struct lookup *lookup)
{
    const struct span *span = spans_find(&debug->spans, lookup);
    if (!span)
        return nullptr;
    struct listed_unit *listed = &debug->units.items[~span->value];
    if (!listed->unit) {
        listed->unit = arena_new(&debug->arena, struct unit);
        listed->unit->scopes = (struct scopes){.file = &debug->file, .unit = unit_content(debug, &listed->entry)};
        if (!line_table_read(&listed->unit->lines, &debug->file, &listed->entry))
            note_damaged_unit(debug);
    }
    return listed->unit;
}

static void find_chain(struct debug_info *debug, struct lookup *lookup, line_receiver *receive, void *context)
{
    struct unit *unit = find_unit(debug, lookup);
    if (!unit)
        return;
    struct function_scope *function = scopes_find_function(&unit->scopes, lookup);
    if (unit->scopes.is_corrupt)
        note_damaged_unit(debug);
    const struct inlined_call *call = function ? function_scope_find_call(function, lookup) : nullptr;
    const struct line_row *row = line_table_find(&unit->lines, lookup);
    if (!row && !call)
        return;

    struct source_line line = {};
    if (row)
        line = (struct source_line){.file = line_table_path(&unit->lines, row->file), .line = row->line};
    for (; call; call = function_scope_outer_call(function, call)) {
        line.inlined_name = call->name;
        if (call->name)
            receive(context, &line);
        line = (struct source_line){.file = line_table_path(&unit->lines, call->file), .line = call->line};
    }
    receive(context, &line);
}

uint64_t debug_info_find(struct debug_info *debug, uint64_t address, line_receiver *receive, void *context)
{
    struct lookup lookup = {address, UINT64_MAX};
    find_chain(debug, &lookup, receive, context);
    return lookup.limit;
}
