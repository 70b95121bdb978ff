/* The debug records of a jitdump. */
#include "libsym/jit/dump_file.h"

enum {
    FIXED_SIZE = 16, /* of an entry: address, line and column */
    /* V8 adds the size of the ELF header that perf inject would put before the code. */
    V8_ADDRESS_SHIFT = 0x40,
};

struct entries {
    struct cursor in;
    size_t left;
    uint64_t base;           /* the address that stands for the code's first byte */
    size_t name_size;        /* of every file name, without its NUL; 0 if a NUL ends each */
    struct dumped_line line; /* the one read last */
    uint64_t offset;         /* where in the code that begins */
};

static bool next_entry(struct entries *entries)
{
    if (!entries->left)
        return false;
    entries->left--;
    struct cursor *in = &entries->in;
    entries->offset = cursor_u64(in) - entries->base;
    entries->line.number = cursor_u32(in);
    cursor_skip(in, 4);
    struct pf_bytes file =
        entries->name_size ? cursor_bytes(in, entries->name_size + 1) : pf_bytes_of(cursor_string(in));
    if (file.size != 1 || file.data[0] != 0xff) /* which means "as before" */
        entries->line.file = file;
    return cursor_ok(in);
}

/* Whether all entries lie in the code and fill their record. Names of a fixed size must also be equal. */
static bool are_plausible(struct entries entries, const struct dumped_code *code)
{
    for (const uint8_t *first = nullptr; next_entry(&entries);) {
        first = first ?: entries.line.file.data;
        if (entries.offset > code->size ||
            (entries.name_size && memcmp(first, entries.line.file.data, entries.name_size) != 0))
            return false;
    }
    return cursor_ok(&entries.in) && cursor_left(&entries.in) < 8;
}

/* The last `size` bytes of SCRIPT in a name of V8's form, `FUNCTION SCRIPT:LINE:COLUMN`, if that is all of it. */
static struct pf_bytes script_in_name(const char *name, size_t size)
{
    const char *column = strrchr(name, ':');
    const char *end = column ? memrchr(name, ':', (size_t)(column - name)) : nullptr;
    if (!end || (size_t)(end - name) <= size || *(end - size - 1) != ' ')
        return (struct pf_bytes){};
    return (struct pf_bytes){(const uint8_t *)end - size, size};
}

/* Node 20 frees the name of a user's script before it writes it, which leaves junk of the right length, NULs included.
 * The length follows from the record's size, and the script from the function's name. Empty if this is not the case. */
static struct pf_bytes recover_script(struct entries *entries, const struct dumped_code *code)
{
    size_t size = cursor_left(&entries->in), count = entries->left;
    for (size_t stride = size / count; stride > FIXED_SIZE + 1 && size - stride * count < 8; stride--) {
        struct entries trial = *entries;
        trial.name_size = stride - FIXED_SIZE - 1;
        struct pf_bytes script = script_in_name(code->name, trial.name_size);
        if (script.size && are_plausible(trial, code)) {
            *entries = trial;
            return script;
        }
    }
    return (struct pf_bytes){};
}

bool dump_file_line_at(const struct dump_file *dump, const struct dumped_code *code, uint64_t offset,
                       struct dumped_line *line)
{
    struct entries entries = {.in = code->lines, .base = code->first_address + (dump->is_v8 ? V8_ADDRESS_SHIFT : 0)};
    entries.left = cursor_count(&entries.in, cursor_u64(&entries.in), FIXED_SIZE + 1);
    struct pf_bytes script = {};
    if (dump->is_v8 && entries.left && !are_plausible(entries, code) && !(script = recover_script(&entries, code)).size)
        return false;

    *line = (struct dumped_line){};
    uint64_t wanted = offset - code->offset, start = 0, end = code->size;
    while (next_entry(&entries)) {
        if (entries.offset > wanted && entries.offset < end) {
            end = entries.offset;
        } else if (entries.offset <= wanted && entries.offset >= start) {
            start = entries.offset;
            *line = entries.line;
        }
    }
    line->end = code->offset + end;
    if (script.size && line->file.size)
        line->file = script;
    return line->file.size;
}
