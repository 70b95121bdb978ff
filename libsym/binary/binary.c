#include "libsym/binary/binary.h"

#include "libsym/binary/demangle.h"
#include "libsym/java/java.h"
#include "libsym/unwind/tables.h"
#include "support/table.h"
#include "support/worker.h"

#include <inttypes.h>

struct function {
    struct pf_function public;
    struct pf_source without_line; /* stands for all its addresses that have none */
    const char *signature;
    uint32_t id_plus_one;
};

struct binary_names {
    const struct pf_symbol_options *options;
    struct function_count *count;
    bool is_open;
    struct pf_origin origin;
    struct function unknown;
    struct table functions;  /* by their address */
    struct table sources;    /* by the address that was asked for, if it has a line */
    struct interner inlined; /* functions by linkage name */
    struct interner files;
};

static const struct symbol_source no_source;

void binary_init(struct binary *binary, const struct pf_symbol_options *options, struct function_count *count)
{
    pthread_mutex_init(&binary->lock, nullptr);
    binary->names = arena_new(&binary->arena, struct binary_names);
    *binary->names = (struct binary_names){
        .options = options,
        .count = count,
        .origin.status = PF_BINARY_MISSING,
        .unknown.public.binary = &binary->public,
        .unknown.without_line.function = &binary->names->unknown.public,
    };
    if (!binary->source)
        binary->source = &no_source;
}

void binary_free(struct binary *binary)
{
    unwind_tables_free(binary->unwind_tables);
    if (binary->source->free)
        binary->source->free(binary);
    table_free(&binary->names->functions);
    table_free(&binary->names->sources);
    interner_free(&binary->names->inlined);
    interner_free(&binary->names->files);
    arena_free(&binary->arena);
    pthread_mutex_destroy(&binary->lock);
}

/* The caller holds the lock. */
static const struct symbol_source *opened_source(struct binary *binary)
{
    if (binary->is_sealed)
        return &no_source;
    if (!binary->names->is_open && binary->source->open)
        binary->names->origin = binary->source->open(binary);
    binary->names->is_open = true;
    return binary->source;
}

struct pf_origin pf_binary_origin(const struct pf_binary *public)
{
    struct binary *binary = binary_of(public);
    HOLD_LOCK(&binary->lock);
    opened_source(binary);
    return binary->names->origin;
}

struct pf_origin pf_binary_debug_origin(const struct pf_binary *public)
{
    struct binary *binary = binary_of(public);
    HOLD_LOCK(&binary->lock);
    const struct symbol_source *source = opened_source(binary);
    return source->debug_origin ? source->debug_origin(binary) : (struct pf_origin){.status = PF_BINARY_MISSING};
}

const char *pf_binary_status_name(enum pf_binary_status status)
{
    static const char *const names[] = {
        [PF_BINARY_VERIFIED] = "verified",
        [PF_BINARY_UNVERIFIED] = "unverified",
        [PF_BINARY_MISMATCHED] = "mismatched",
        [PF_BINARY_MISSING] = "missing",
    };
    return names[status];
}

bool binary_address_of(struct binary *binary, uint64_t offset, uint64_t *address)
{
    HOLD_LOCK(&binary->lock);
    const struct symbol_source *source = opened_source(binary);
    if (source->address_of)
        return source->address_of(binary, offset, address);
    *address = offset;
    return source->find_symbol != nullptr;
}

const struct pf_function *binary_unknown_function(struct binary *binary)
{
    return &binary->names->unknown.public;
}

struct elf_files *binary_elf_files(struct binary *binary)
{
    HOLD_LOCK(&binary->lock);
    return !binary->is_sealed && binary->source->elf_files ? binary->source->elf_files(binary) : nullptr;
}

static const char *shown_name(struct binary *binary, const char *stored)
{
    if (binary->proguard) {
        const char *original = proguard_rename(binary->proguard, &binary->public, stored, &binary->arena);
        if (original)
            return original;
    }
    return binary->names->options->keep_mangled ? stored : demangle(stored, false, &binary->arena);
}

static const char *const *shown_aliases(struct binary *binary, const char *const *stored, const char *name)
{
    size_t count = 0;
    while (stored && stored[count])
        count++;
    const char **shown = count ? arena_array(&binary->arena, const char *, count + 1) : nullptr;
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
        /* The variants of a C++ constructor are one function to a reader. */
        const char *alias = shown_name(binary, stored[i]);
        if (strcmp(alias, name) != 0 && (!kept || strcmp(alias, shown[kept - 1]) != 0))
            shown[kept++] = alias;
    }
    return kept ? shown : nullptr;
}

static struct function *function_new(struct binary *binary, const struct symbol *symbol)
{
    const char *name =
        symbol->name ? shown_name(binary, symbol->name) : arena_format(&binary->arena, "sub_%" PRIx64, symbol->address);
    struct function *function = arena_new(&binary->arena, struct function);
    function->public = (struct pf_function){
        .binary = &binary->public,
        .name = name,
        .linkage_name = symbol->name,
        .library = symbol->library,
        .address = symbol->address,
        .size = symbol->size,
        .aliases = shown_aliases(binary, symbol->aliases, name),
        .is_invented = !symbol->name,
        .is_ambiguous = symbol->is_ambiguous,
    };
    function->without_line.function = &function->public;
    return function;
}

static const struct pf_function *function_at(struct binary *binary, uint64_t address)
{
    const struct symbol_source *source = opened_source(binary);
    struct symbol symbol = {};
    if (!source->find_symbol || !source->find_symbol(binary, address, &symbol))
        return binary_unknown_function(binary);
    union table_value *slot = table_slot(&binary->names->functions, symbol.address);
    if (!slot->pointer)
        slot->pointer = function_new(binary, &symbol);
    return slot->pointer;
}

const struct pf_function *pf_binary_function_at(const struct pf_binary *public, uint64_t address)
{
    struct binary *binary = binary_of(public);
    HOLD_LOCK(&binary->lock);
    return function_at(binary, address);
}

uint32_t pf_function_id(const struct pf_function *public)
{
    struct function *function = (struct function *)public;
    if (unlikely(!function->id_plus_one))
        function->id_plus_one = ++binary_of(public->binary)->names->count->ids;
    return function->id_plus_one - 1;
}

const char *pf_function_signature(const struct pf_function *public)
{
    struct function *function = (struct function *)public;
    struct binary *binary = binary_of(public->binary);
    HOLD_LOCK(&binary->lock);
    if (!function->signature && public->linkage_name) {
        const char *signature = demangle(public->linkage_name, true, &binary->arena);
        function->signature = signature == public->linkage_name ? public->name : signature;
    }
    return function->signature ? function->signature : public->name;
}

bool pf_function_code(const struct pf_function *function, struct pf_code *code)
{
    struct binary *binary = binary_of(function->binary);
    HOLD_LOCK(&binary->lock);
    const struct symbol_source *source = opened_source(binary);
    *code = (struct pf_code){};
    return function->name && !function->is_inlined && source->find_code && source->find_code(binary, function, code);
}

static const struct pf_function *inlined_function(struct binary *binary, const char *linkage_name)
{
    struct interned *name = intern_string(&binary->names->inlined, linkage_name);
    if (!name->value.pointer) {
        struct function *function = function_new(binary, &(struct symbol){.name = name->bytes});
        function->public.is_inlined = true;
        name->value.pointer = function;
    }
    return name->value.pointer;
}

struct chain {
    struct binary *binary;
    const struct pf_function *physical;
    const struct pf_source **end;
    bool is_complete;
};

static void add_link(void *context, const struct source_line *line)
{
    struct chain *chain = context;
    struct binary *binary = chain->binary;
    if (chain->is_complete)
        return;
    chain->is_complete = !line->inlined_name || !binary->names->options->inlines;
    struct pf_source *link = arena_new(&binary->arena, struct pf_source);
    *link = (struct pf_source){
        .function = chain->is_complete ? chain->physical : inlined_function(binary, line->inlined_name),
        .file = line->file ? intern_string(&binary->names->files, line->file)->bytes : nullptr,
        .line = line->line,
    };
    *chain->end = link;
    chain->end = &link->caller;
}

const struct pf_source *pf_binary_source_at(const struct pf_binary *public, uint64_t address)
{
    struct binary *binary = binary_of(public);
    HOLD_LOCK(&binary->lock);
    const struct pf_source *first = table_get(&binary->names->sources, address).pointer;
    if (first)
        return first;
    struct chain chain = {.binary = binary, .physical = function_at(binary, address), .end = &first};
    const struct symbol_source *source = opened_source(binary);
    if (source->find_lines)
        source->find_lines(binary, address, add_link, &chain);
    if (!first)
        return &((const struct function *)chain.physical)->without_line;
    add_link(&chain, &(struct source_line){});
    table_slot(&binary->names->sources, address)->pointer = (void *)first;
    return first;
}
