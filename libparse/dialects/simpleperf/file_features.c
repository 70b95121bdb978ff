/* Features 128 and 132 say the same, so an entry of the first is read into the message of the second. */
#include "libparse/dialects/simpleperf/messages.pb-c.h"
#include "libparse/dialects/simpleperf/symbol_files.h"
#include "libparse/features/types.h"

/* NULL, and `in` has failed, if it is damaged. */
typedef const Simpleperf__File *entry_reader(struct cursor *in, struct arena *arena);

static const Simpleperf__File *read_message_entry(struct cursor *in, struct arena *arena)
{
    return unpack_message(&simpleperf__file__descriptor, in, arena);
}

static void read_fixed_symbols(struct cursor *in, Simpleperf__File *entry, struct arena *arena)
{
    entry->n_symbols = cursor_count(in, cursor_u32(in), 13);
    entry->symbols = arena_array(arena, Simpleperf__File__Symbol *, entry->n_symbols);
    for (size_t i = 0; i < entry->n_symbols; i++) {
        Simpleperf__File__Symbol *symbol = entry->symbols[i] = arena_new(arena, Simpleperf__File__Symbol);
        symbol->address = cursor_u64(in);
        symbol->size = cursor_u32(in);
        symbol->name = (char *)cursor_string(in);
    }
}

static const Simpleperf__File *read_fixed_entry(struct cursor *in, struct arena *arena)
{
    Simpleperf__File *entry = arena_new(arena, Simpleperf__File);
    entry->path = (char *)cursor_string(in);
    entry->type = cursor_u32(in);
    entry->min_vaddr = cursor_u64(in);
    read_fixed_symbols(in, entry, arena);
    if (entry->type == FILE_DEX) {
        entry->dex = arena_new(arena, Simpleperf__File__Dex);
        entry->dex->n_offsets = cursor_count(in, cursor_u32(in), 8);
        entry->dex->offsets = arena_array(arena, uint64_t, entry->dex->n_offsets);
        for (size_t i = 0; i < entry->dex->n_offsets; i++)
            entry->dex->offsets[i] = cursor_u64(in);
    } else if (cursor_left(in)) {
        entry->file_offset = entry->memory_offset = arena_new(arena, Simpleperf__File__Offset);
        entry->file_offset->value = cursor_u64(in);
    }
    return cursor_ok(in) ? entry : nullptr;
}

/* NULL at the end, and after damage. */
static const Simpleperf__File *next_entry(struct cursor *in, entry_reader *read, struct arena *arena)
{
    if (!cursor_left(in))
        return nullptr;
    struct cursor bytes = cursor_part(in, cursor_u32(in));
    const Simpleperf__File *entry = cursor_ok(&bytes) ? read(&bytes, arena) : nullptr;
    if (!entry)
        cursor_fail(in);
    return entry;
}

static struct symbol_file head_of(const Simpleperf__File *entry)
{
    const Simpleperf__File__Offset *offset = entry->type == FILE_MODULE ? entry->memory_offset : entry->file_offset;
    return (struct symbol_file){entry->path, entry->type, entry->min_vaddr, offset ? offset->value : UNKNOWN_OFFSET,
                                nullptr};
}

static struct pf_embedded_symbol symbol_of(const Simpleperf__File__Symbol *symbol)
{
    return (struct pf_embedded_symbol){symbol->address, symbol->size, symbol->name, nullptr};
}

void describe_file_head(const struct symbol_file *file, struct pf_visitor *out)
{
    static const char *const types[] = {"kernel", "module", "elf", "dex", "symbol_map", "unknown"};
    show_string(out, "path", file->path);
    show_string(out, "file_type", types[file->type < FILE_UNKNOWN ? file->type : FILE_UNKNOWN]);
    show_hex(out, "min_vaddr", file->min_vaddr);
    if (file->offset != UNKNOWN_OFFSET)
        show_hex(out, file->type == FILE_MODULE ? "memory_offset" : "file_offset", file->offset);
}

static void describe_entry(const Simpleperf__File *entry, struct pf_visitor *out)
{
    struct symbol_file head = head_of(entry);
    show_object(out, nullptr);
    describe_file_head(&head, out);
    if (entry->dex) {
        show_list(out, "dex_offsets");
        for (size_t i = 0; i < entry->dex->n_offsets; i++)
            show_hex(out, nullptr, entry->dex->offsets[i]);
        show_end(out);
    }
    show_list(out, "symbols");
    for (size_t i = 0; out && i < entry->n_symbols; i++)
        describe_symbol(symbol_of(entry->symbols[i]), out);
    show_end(out);
    show_end(out);
}

static void describe(struct cursor *in, entry_reader *read, struct pf_visitor *out)
{
    struct arena arena = {};
    show_list(out, "files");
    for (const Simpleperf__File *entry; (entry = next_entry(in, read, &arena));)
        describe_entry(entry, out);
    show_end(out);
    arena_free(&arena);
}

static void learn(struct pf_recording *recording, struct cursor *in, entry_reader *read)
{
    struct arena arena = {};
    for (const Simpleperf__File *entry; (entry = next_entry(in, read, &arena));) {
        const struct symbol_file *file = symbol_files_add(recording, head_of(entry));
        for (size_t i = 0; i < entry->n_symbols; i++)
            symbol_file_add_symbol(file, symbol_of(entry->symbols[i]));
    }
    arena_free(&arena);
}

FEATURE_DESCRIBER(describe_fixed)
{
    describe(in, read_fixed_entry, out);
}

static void learn_fixed(struct pf_recording *recording, struct cursor *in)
{
    learn(recording, in, read_fixed_entry);
}

FEATURE_DESCRIBER(describe_messages)
{
    describe(in, read_message_entry, out);
}

static void learn_messages(struct pf_recording *recording, struct cursor *in)
{
    if (!pf_recording_feature_with_id(recording, SIMPLEPERF_FILE))
        learn(recording, in, read_message_entry);
}

const struct feature_type simpleperf_file_feature = {"file", describe_fixed, learn_fixed};
const struct feature_type simpleperf_file2_feature = {"file2", describe_messages, learn_messages};
