#include "libsym/binary/demangle.h"

#include "support/buffer.h"
#include "support/match.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

enum {
    /* By default libiberty refuses C++ names of over 1,024 bytes, which templates reach easily. Without that limit its
     * stack grows with the name, so there is still one, which fits a thread's stack. */
    LONGEST_MANGLED = 8 << 10,
    /* Back-references let a short name grow exponentially. */
    LONGEST_DEMANGLED = 256 << 10,
};

struct output {
    struct buffer *text;
    jmp_buf too_long;
};

static void append(const char *piece, size_t size, void *context)
{
    struct output *out = context;
    if (out->text->size + size > LONGEST_DEMANGLED)
        longjmp(out->too_long, 1); /* the callback interfaces keep their state on the stack */
    put_bytes(out->text, piece, size);
}

static bool put_demangled(struct buffer *text, const char *name, int options)
{
    struct output out = {.text = text};
    size_t start = text->size;
    if (setjmp(out.too_long))
        return false;
    /* Rust comes first, because its older names are valid C++ names too. */
    if (rust_demangle_callback(name, options, append, &out))
        return true;
    text->size = start;
    return cplus_demangle_v3_callback(name, options | DMGL_NO_RECURSE_LIMIT, append, &out);
}

static bool is_mangled(const char *name)
{
    return starts_with_any(name, "_Z", "_R");
}

const char *demangle(const char *name, bool with_parameters, struct arena *arena)
{
    /* Android's dynamic linker has its own copy of libc, whose symbols have this prefix. */
    const char *linker_prefix = "__dl_";
    if (starts_with(name, linker_prefix)) {
        const char *rest = name + strlen(linker_prefix);
        return arena_format(arena, "[linker]%s", is_mangled(rest) ? demangle(rest, with_parameters, arena) : rest);
    }
    if (!is_mangled(name))
        return name;
    size_t length = strcspn(name, "@");
    if (length > LONGEST_MANGLED)
        return name;

    AUTO_FREE char *mangled = allocate_format("%.*s", (int)length, name);
    AUTO_BUFFER struct buffer text = {};
    if (!put_demangled(&text, mangled, with_parameters ? DMGL_PARAMS | DMGL_ANSI : DMGL_NO_OPTS))
        return name;
    if (with_parameters || strcmp(name + length, "@plt") == 0)
        put_string(&text, name + length);
    return arena_copy(arena, text.data, text.size);
}
