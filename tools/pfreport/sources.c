#include "sources.h"

#include "support/file.h"

/* Tries ever shorter tails of the name, so that DIR/src/a.c is preferred to DIR/a.c. */
static bool map_under(const char *directory, const char *name, struct pf_bytes *content, struct stat *status)
{
    for (const char *tail = name; tail; tail = *tail ? strchr(tail + 1, '/') : nullptr) {
        AUTO_FREE char *path = allocate_format("%s/%s", directory, tail);
        if (map_file(path, content, status))
            return true;
    }
    return false;
}

static bool map_source(const struct report *report, const char *name, struct pf_bytes *content, struct stat *status)
{
    array_each (directory, &report->source_dirs)
        if (map_under(*directory, name, content, status))
            return true;
    return map_file(name, content, status);
}

static bool is_newer_than_binary(const struct stat *source, const struct pf_binary *binary)
{
    struct pf_origin origin = pf_binary_origin(binary);
    if (!origin.modified || source->st_mtim.tv_sec != origin.modified)
        return origin.modified && source->st_mtim.tv_sec > origin.modified;
    struct stat built;
    return origin.file && stat(origin.file, &built) == 0 && source->st_mtim.tv_nsec > built.st_mtim.tv_nsec;
}

/* As compilers count lines: blank ones too, and ending in LF, CRLF or CR. */
static void split_lines(struct source_file *file)
{
    const uint8_t *next = file->content.data, *end = next + file->content.size;
    if (file->content.size >= 3 && memcmp(next, "\xef\xbb\xbf", 3) == 0)
        next += 3;
    while (next < end) {
        const uint8_t *start = next;
        while (next < end && *next != '\n' && *next != '\r')
            next++;
        array_push(&file->lines, (struct pf_bytes){start, (size_t)(next - start)});
        next += next < end && *next == '\r';
        next += next < end && *next == '\n';
    }
}

static void load(struct report *report, struct source_file *file, const struct pf_binary *binary, const char *name)
{
    struct stat status;
    if (!map_source(report, name, &file->content, &status)) {
        sheet_note(report->sheet, "Some source files were not found. --source-dir DIR says where to look.");
        return;
    }
    if (file->content.size)
        split_lines(file);
    file->is_newer = is_newer_than_binary(&status, binary);
    if (file->is_newer) {
        note("%s is newer than %s, so its lines may not be the ones compiled", name, binary->path);
        sheet_note(report->sheet, "Source marked (?) is newer than its binary, and may have changed since.");
    }
}

const struct source_file *source_file(struct sources *sources, const struct pf_binary *binary, const char *name)
{
    union table_value *slot = table_slot(&sources->files, (uintptr_t)name);
    if (!slot->pointer) {
        slot->pointer = allocate(1, sizeof(struct source_file));
        if (name)
            load(sources->report, slot->pointer, binary, name);
    }
    return slot->pointer;
}

const char *source_line(struct sources *sources, const struct source_file *file, uint32_t line)
{
    if (!line || line > file->lines.count)
        return nullptr;
    struct pf_bytes bytes = file->lines.items[line - 1];
    AUTO_BUFFER struct buffer text = {};
    for (size_t i = 0; i < bytes.size; i++) {
        bool is_space = bytes.data[i] == ' ' || bytes.data[i] == '\t';
        if (text.size || !is_space)
            put_char(&text, is_space ? ' ' : (char)bytes.data[i]);
    }
    while (text.size && text.data[text.size - 1] == ' ')
        text.size--;
    bool is_marked = file->is_newer && !sources->report->is_json;
    return sheet_format(sources->report->sheet, "%s%s", is_marked ? "(?) " : "", buffer_string(&text));
}

void sources_free(struct sources *sources)
{
    table_each (entry, &sources->files) {
        struct source_file *file = entry->value.pointer;
        array_free(&file->lines);
        unmap_file(&file->content);
        free(file);
    }
    table_free(&sources->files);
}
