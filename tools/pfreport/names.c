#include "names.h"

#include "templates.h"

constexpr int LONGEST_BRIEF_LABEL = 60;

const char *binary_label(const struct pf_binary *binary)
{
    return base_name(binary->path) ?: "[unmapped]";
}

const char *unnamed_label(struct names *names, const struct pf_binary *binary)
{
    return binary->path ? arena_format(&names->arena, "[unnamed in %s]", binary_label(binary)) : binary_label(binary);
}

const char *function_file(const struct pf_function *function)
{
    if (!function->name || function->is_inlined)
        return nullptr;
    const struct pf_source *source = pf_binary_source_at(function->binary, function->address);
    while (source->caller)
        source = source->caller;
    return source->function == function ? source->file : nullptr;
}

static void add_function(struct names *names, const struct pf_function *function, const struct pf_function *host,
                         uint64_t samples)
{
    if (!function->name)
        return;
    union table_value *slot = table_slot(&names->by_function, (uintptr_t)function);
    if (!slot->pointer) {
        struct named_function *named = slot->pointer = arena_new(&names->arena, struct named_function);
        *named = (struct named_function){.function = function, .host = host, .next_namesake = named};
        array_push(&names->functions, named);
    }
    ((struct named_function *)slot->pointer)->samples += samples;
}

/* Functions whose hashes collide merely get longer labels than they need. */
static void link_namesakes(struct names *names)
{
    struct table first_by_name = {};
    array_each (item, &names->functions) {
        const struct pf_function *function = (*item)->function;
        uint64_t key = hash_bytes(function->name, strlen(function->name)) +
                       key_of_pair(function->binary->id, function->is_inlined);
        union table_value *slot = table_slot(&first_by_name, key);
        struct named_function *first = slot->pointer = slot->pointer ?: *item;
        (*item)->next_namesake = first->next_namesake;
        first->next_namesake = *item;
    }
    table_free(&first_by_name);
}

void names_collect(struct names *names, const struct pf_profile *profile, bool has_sources)
{
    names_free(names);
    *names = (struct names){.has_sources = has_sources};
    const struct pf_frame *frame;
    for (size_t i = 0; (frame = pf_profile_frame(profile, i)); i++) {
        const struct pf_function *physical = pf_frame_function(frame);
        uint64_t samples = pf_profile_frame_samples(profile, frame);
        add_function(names, physical, nullptr, samples);
        for (const struct pf_source *source = has_sources ? pf_frame_source(frame) : nullptr; source && source->caller;
             source = source->caller)
            add_function(names, source->function, physical, samples);
    }
    link_namesakes(names);
}

void names_free(struct names *names)
{
    array_free(&names->functions);
    table_free(&names->by_function);
    arena_free(&names->arena);
}

static const char *file_label(const struct pf_function *function)
{
    return base_name(function_file(function)) ?: "";
}

static bool is_told_apart_by(const struct named_function *named, const char *(*trait)(const struct pf_function *))
{
    const char *own = trait(named->function);
    for (const struct named_function *other = named->next_namesake; other != named; other = other->next_namesake)
        if (strcmp(own, trait(other->function)) == 0)
            return false;
    return *own;
}

static const char *unique_name(struct names *names, const struct named_function *named)
{
    const struct pf_function *function = named->function;
    if (named->next_namesake == named)
        return function->name;
    if (function->is_inlined || is_told_apart_by(named, pf_function_signature))
        return pf_function_signature(function);
    if (names->has_sources && is_told_apart_by(named, file_label))
        return arena_format(&names->arena, "%s@%s", function->name, file_label(function));
    return arena_format(&names->arena, "%s@0x%llx", function->name, (unsigned long long)function->address);
}

static const char *stem_of(const char *name)
{
    name += strncmp(name, "__GI_", 5) == 0 ? 5 : 0;
    return name + strspn(name, "_");
}

/* Another function that was folded into this one; not a mere spelling of it, as __libc_malloc is of malloc. */
static const char *distinct_alias(const struct pf_function *function)
{
    const char *stem = stem_of(function->name);
    for (const char *const *alias = function->aliases; alias && *alias; alias++) {
        const char *other = stem_of(*alias);
        size_t length = strcspn(stem, "@");
        if (length == strcspn(other, "@") && strncmp(stem, other, length) == 0)
            continue; /* another version of the symbol */
        bool is_decorated = stem != function->name || other != *alias || strchr(stem, '.') || strchr(other, '.');
        if (!is_decorated || (!strstr(other, stem) && !strstr(stem, other)))
            return *alias;
    }
    return nullptr;
}

static const char *with_remark(struct names *names, const char *name, const struct pf_function *function)
{
    if (function->is_inlined)
        return arena_format(&names->arena, "%s (inlined)", name);
    if (function->is_ambiguous)
        return arena_format(&names->arena, "%s (or other code at its address)", name);
    const char *alias = distinct_alias(function);
    return alias ? arena_format(&names->arena, "%s (alias %s)", name, alias) : name;
}

const char *function_label(struct names *names, const struct pf_function *function)
{
    struct named_function *named = table_get(&names->by_function, (uintptr_t)function).pointer;
    if (!named)
        return function->name ?: "[unnamed]";
    if (!named->label)
        named->label = with_remark(names, unique_name(names, named), function);
    return named->label;
}

const char *brief_label(struct names *names, const struct pf_function *function)
{
    const char *label = function_label(names, function);
    if (strlen(label) <= LONGEST_BRIEF_LABEL)
        return label;
    AUTO_BUFFER struct buffer brief = {};
    put_without_templates(&brief, pf_bytes_of(label), 0, nullptr);
    return arena_string(&names->arena, buffer_string(&brief));
}
