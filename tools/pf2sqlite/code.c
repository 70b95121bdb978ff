/* The code that ran: binaries, symbols, source files, frames and stacks. */
#include "tools/pf2sqlite/import.h"

static struct cell aliases_of(struct import *import, const struct pf_function *function)
{
    if (!function->aliases || !*function->aliases)
        return NULL_CELL;
    import->scratch.size = 0;
    for (const char *const *alias = function->aliases; *alias; alias++) {
        put_char(&import->scratch, alias == function->aliases ? '[' : ',');
        put_json_string(&import->scratch, *alias);
    }
    put_char(&import->scratch, ']');
    return text_in(&import->scratch);
}

static uint64_t add_symbol(struct import *import, const struct pf_function *function)
{
    uint64_t id = ++import->destination->last.symbol;
    const char *signature = function->name ? pf_function_signature(function) : nullptr;
    INSERT(import->database,
           "symbols (id, binary_id, name, linkage_name, signature, address, size, inlined, invented, ambiguous,"
           "aliases, library)",
           integer(id), binary_id(import, function->binary), text(function->name), text(function->linkage_name),
           text(signature && strcmp(signature, function->name) != 0 ? signature : nullptr),
           integer_if(function->name && !function->is_inlined, function->address), unless_zero(function->size),
           integer(function->is_inlined), integer(function->is_invented), integer(function->is_ambiguous),
           aliases_of(import, function), text(function->library));
    return id;
}

struct cell symbol_id(struct import *import, const struct pf_function *function)
{
    if (!function)
        return NULL_CELL;
    union table_value *id = table_slot(&import->symbols, (uintptr_t)function);
    if (!id->number)
        id->number = add_symbol(import, function);
    return integer(id->number);
}

struct cell file_id(struct import *import, const char *path)
{
    if (!path)
        return NULL_CELL;
    union table_value *id = table_slot(&import->files, (uintptr_t)path);
    if (!id->number) {
        /* Binaries that share a header each have their own copy of its name. */
        struct interned *file = intern_string(&import->file_paths, path);
        if (!file->value.number) {
            file->value.number = ++import->destination->last.file;
            INSERT(import->database, "files (id, path)", integer(file->value.number), text(path));
        }
        *id = file->value;
    }
    return integer(id->number);
}

/* Here and for frames, SQLite's own numbering matches the profile's. */
void add_stacks(struct import *import)
{
    const struct pf_stack *stack;
    for (size_t id = 0; (stack = pf_profile_stack(import->profile, id)); id++) {
        INSERT(import->database, "stacks (parent_id, frame_id)", stack_id(import, stack->caller),
               frame_id(import, stack->frame));
        import->destination->last.stack++;
    }
}

static void add_inlines(struct import *import, const struct pf_frame *frame, const struct pf_source *source)
{
    for (uint64_t level = 0; source; source = source->caller, level++)
        INSERT(import->database, "inlines (frame_id, level, symbol_id, file_id, line)", frame_id(import, frame),
               integer(level), symbol_id(import, source->function), file_id(import, source->file),
               unless_zero(source->line));
}

void add_frames(struct import *import)
{
    const struct pf_frame *frame;
    for (size_t id = 0; (frame = pf_profile_frame(import->profile, id)); id++) {
        const struct pf_source *source = pf_frame_source(frame);
        struct cell symbol = symbol_id(import, pf_frame_function(frame));
        INSERT(import->database,
               "frames (binary_id, file_offset, address, is_return_address, symbol_id, file_id, line)",
               binary_id(import, frame->binary), integer(frame->offset), integer(pf_frame_address(frame)),
               integer(frame->is_return_address), symbol, file_id(import, source->file), unless_zero(source->line));
        if (source->caller)
            add_inlines(import, frame, source);
        import->destination->last.frame++;
    }
}

static const char *kind_name(enum pf_code_kind kind)
{
    static const char *const names[] = {
        [PF_CODE_UNMAPPED] = "unmapped", [PF_CODE_NATIVE] = "native",           [PF_CODE_KERNEL] = "kernel",
        [PF_CODE_MODULE] = "module",     [PF_CODE_GENERATED] = "generated",     [PF_CODE_ANONYMOUS] = "anonymous",
        [PF_CODE_JIT] = "jit",           [PF_CODE_INTERPRETED] = "interpreted",
    };
    return names[kind];
}

static void add_binary(struct import *import, const struct pf_binary *binary, const struct pf_binary_share *share,
                       uint64_t all_samples)
{
    import->scratch.size = 0;
    put_hex_bytes(&import->scratch, binary->build_id.bytes, binary->build_id.size);
    const struct pf_origin *origin = &share->origin;
    INSERT(import->database,
           "binaries (id, recording_id, path, kind, build_id, status, file, reason, advice, samples, unnamed_samples,"
           "share)",
           binary_id(import, binary), integer(import->id), text(binary->path), text(kind_name(binary->kind)),
           binary->build_id.size ? text_in(&import->scratch) : NULL_CELL,
           text(share->binary ? pf_binary_status_name(origin->status) : nullptr), text(origin->file),
           text(origin->reason), text(origin->advice), integer(share->samples), integer(share->unnamed_samples),
           real(all_samples ? (double)share->samples / (double)all_samples : 0));
}

void add_binaries(struct import *import, const struct pf_trust *trust)
{
    AUTO_ARRAY ARRAY(struct pf_binary_share) shares = {};
    for (size_t i = 0; i < trust->binary_count; i++)
        *array_at(&shares, trust->binaries[i].binary->id) = trust->binaries[i];
    const struct pf_binary *binary;
    for (size_t id = 0; (binary = pf_profile_binary(import->profile, id)); id++) {
        add_binary(import, binary, array_at(&shares, id), trust->tally.samples);
        import->destination->last.binary++;
    }
}
