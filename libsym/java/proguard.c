/* The mapping.txt of ProGuard and R8. */
#include "libsym/java/java.h"
#include "libsym/java/methods.h"
#include "support/buffer.h"
#include "support/error.h"
#include "support/file.h"
#include "support/lines.h"
#include "support/table.h"

struct proguard {
    struct interner classes; /* from the short name to the original */
    struct interner methods; /* from the short `class.method` to the original, with its class only if that is another */
    struct arena arena;
};

struct parser {
    struct proguard *proguard;
    struct buffer key; /* the current class's short name and a dot, then a method's */
    size_t class_size;
    struct interned *last_method; /* of the line before, if that was a method */
    void *replaced;               /* its original until then */
};

/* Splits `original -> short`. */
static bool split_at_arrow(struct pf_bytes line, struct pf_bytes *original, struct pf_bytes *short_name)
{
    const uint8_t *arrow = memmem(line.data, line.size, "->", 2);
    if (!arrow)
        return false;
    *original = (struct pf_bytes){line.data, (size_t)(arrow - line.data)};
    struct pf_bytes rest = {arrow + 2, line.size - original->size - 2};
    *short_name = take_word(&rest);
    return short_name->size;
}

static void parse_class(struct parser *parser, struct pf_bytes original, struct pf_bytes short_name)
{
    struct proguard *proguard = parser->proguard;
    original = take_word(&original);
    intern(&proguard->classes, short_name.data, short_name.size)->value.pointer =
        arena_copy(&proguard->arena, original.data, original.size);
    parser->key.size = 0;
    put_bytes(&parser->key, short_name.data, short_name.size);
    put_char(&parser->key, '.');
    parser->class_size = parser->key.size;
}

static void parse_method(struct parser *parser, struct pf_bytes original, struct pf_bytes short_name)
{
    original = method_without_signature(original);
    parser->key.size = parser->class_size;
    put_bytes(&parser->key, short_name.data, short_name.size);
    parser->last_method = intern(&parser->proguard->methods, parser->key.data, parser->key.size);
    parser->replaced = parser->last_method->value.pointer;
    parser->last_method->value.pointer = arena_copy(&parser->proguard->arena, original.data, original.size);
}

/* A method that the compiler made up does not take a short name from one that the programmer wrote. */
static void parse_comment(struct parser *parser, struct pf_bytes line)
{
    static const char mark[] = "com.android.tools.r8.synthesized";
    if (parser->last_method && parser->replaced && memmem(line.data, line.size, mark, sizeof mark - 1))
        parser->last_method->value.pointer = parser->replaced;
}

/* False if the line has no place in a mapping. A class is known by its colon, since indentation gets lost. */
static bool parse_line(struct parser *parser, struct pf_bytes line)
{
    struct pf_bytes words = line, original, short_name;
    if (take_word(&words).data[0] == '#') {
        parse_comment(parser, line);
        return true;
    }
    parser->last_method = nullptr;
    if (!split_at_arrow(line, &original, &short_name))
        return false;
    if (short_name.data[short_name.size - 1] == ':')
        parse_class(parser, original, (struct pf_bytes){short_name.data, short_name.size - 1});
    else if (parser->class_size && memchr(original.data, '(', original.size))
        parse_method(parser, original, short_name);
    return parser->class_size;
}

static bool parse(struct proguard *proguard, const char *path, struct pf_bytes text, struct pf_error *error)
{
    struct parser parser = {.proguard = proguard};
    struct pf_bytes rest = text, line;
    if (!text.size)
        return fail(error, "%s: the ProGuard mapping is empty", path);
    bool is_valid = true;
    while (is_valid && take_line(&rest, &line))
        is_valid = parse_line(&parser, line);
    buffer_free(&parser.key);
    if (is_valid)
        return true;
    size_t number = 1;
    for (const uint8_t *c = text.data; c < line.data; c++)
        number += *c == '\n' || (*c == '\r' && c[1] != '\n');
    return fail(error,
                "%s: line %zu is not part of a ProGuard or R8 mapping, which has lines like `original -> short:`", path,
                number);
}

struct proguard *proguard_open(const char *path, struct pf_error *error)
{
    struct pf_bytes text;
    struct stat status;
    if (!map_file(path, &text, &status)) {
        fail(error, "%s: cannot read the ProGuard mapping: %m", path);
        return nullptr;
    }
    struct proguard *proguard = allocate(1, sizeof *proguard);
    bool is_valid = parse(proguard, path, text, error);
    unmap_file(&text);
    if (is_valid)
        return proguard;
    proguard_free(proguard);
    return nullptr;
}

void proguard_free(struct proguard *proguard)
{
    if (!proguard)
        return;
    interner_free(&proguard->classes);
    interner_free(&proguard->methods);
    arena_free(&proguard->arena);
    free(proguard);
}

const char *proguard_rename(const struct proguard *proguard, const struct pf_binary *binary, const char *name,
                            struct arena *arena)
{
    if (!is_java(binary) && !(binary->path && ends_with_any(binary->path, ".odex", ".oat", ".dex")))
        return nullptr;
    struct pf_bytes method = method_without_signature(pf_bytes_of(name));
    const uint8_t *dot = memrchr(method.data, '.', method.size);
    const struct interned *class =
        dot ? interner_find(&proguard->classes, method.data, (size_t)(dot - method.data)) : nullptr;
    if (!class)
        return nullptr;
    const char *class_name = class->value.pointer;
    const struct interned *known = interner_find(&proguard->methods, method.data, method.size);
    if (!known)
        return arena_format(arena, "%s%.*s", class_name, (int)(method.data + method.size - dot), (const char *)dot);
    const char *original = known->value.pointer;
    return strchr(original, '.') ? arena_string(arena, original) : arena_format(arena, "%s.%s", class_name, original);
}
