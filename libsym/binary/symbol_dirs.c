#include "libsym/binary/symbol_dirs.h"

#include "support/table.h"
#include "support/worker.h"

#include <fts.h>

struct listed_file {
    const char *path;
    struct listed_file *same_name, *same_id;
};

struct symbol_dirs {
    const char *const *directories;
    pthread_mutex_t lock;
    bool has_names, has_ids;
    ARRAY(struct listed_file) files;
    struct interner by_name, by_id;
    struct arena arena;
};

struct symbol_dirs *symbol_dirs_new(const char *const *directories)
{
    struct symbol_dirs *dirs = allocate(1, sizeof *dirs);
    *dirs = (struct symbol_dirs){.directories = directories, .lock = PTHREAD_MUTEX_INITIALIZER};
    return dirs;
}

void symbol_dirs_free(struct symbol_dirs *dirs)
{
    array_free(&dirs->files);
    interner_free(&dirs->by_name);
    interner_free(&dirs->by_id);
    arena_free(&dirs->arena);
    free(dirs);
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Links to files are listed, but links to directories are not followed: one may lead to the whole disk. */
static void list_directory(struct symbol_dirs *dirs, const char *directory)
{
    char *roots[] = {(char *)directory, nullptr};
    FTS *walk = fts_open(roots, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_entries);
    if (!walk)
        return;
    for (FTSENT *entry; (entry = fts_read(walk));)
        if (entry->fts_info == FTS_F || entry->fts_info == FTS_SL)
            array_push(&dirs->files, (struct listed_file){.path = arena_string(&dirs->arena, entry->fts_path)});
    fts_close(walk);
}

static void index_names(struct symbol_dirs *dirs)
{
    if (dirs->has_names)
        return;
    dirs->has_names = true;
    for (const char *const *directory = dirs->directories; directory && *directory; directory++)
        list_directory(dirs, *directory);
    for (size_t i = dirs->files.count; i--;) {
        struct listed_file *file = &dirs->files.items[i];
        union table_value *first = &intern_string(&dirs->by_name, last_name(file->path))->value;
        file->same_name = first->pointer;
        first->pointer = file;
    }
}

static union table_value *files_with_id(struct symbol_dirs *dirs, const struct pf_build_id *id)
{
    struct pf_build_id padded = build_id_of((struct pf_bytes){id->bytes, id->size});
    return &intern(&dirs->by_id, padded.bytes, sizeof padded.bytes)->value;
}

static void index_ids(struct symbol_dirs *dirs)
{
    if (dirs->has_ids)
        return;
    dirs->has_ids = true;
    index_names(dirs);
    for (size_t i = dirs->files.count; i--;) {
        struct listed_file *file = &dirs->files.items[i];
        const char *fault;
        struct elf_file *elf = elf_file_open(file->path, &fault);
        if (elf && elf->build_id.size) {
            union table_value *first = files_with_id(dirs, &elf->build_id);
            file->same_id = first->pointer;
            first->pointer = file;
        }
        elf_file_free(elf);
    }
}

static size_t common_ending(const char *a, const char *b)
{
    size_t length_a = strlen(a), length_b = strlen(b), names = 0;
    while (length_a && length_b && a[--length_a] == b[--length_b])
        names += a[length_a] == '/';
    return names;
}

void symbol_dirs_find_name(struct symbol_dirs *dirs, const char *path, struct candidates *found)
{
    HOLD_LOCK(&dirs->lock);
    index_names(dirs);
    size_t first = found->paths.count;
    const struct listed_file *file = intern_string(&dirs->by_name, last_name(path))->value.pointer;
    for (; file; file = file->same_name) {
        const char **slot = array_push(&found->paths, file->path);
        for (; slot > found->paths.items + first && common_ending(slot[-1], path) < common_ending(file->path, path);
             slot--)
            slot[0] = slot[-1];
        *slot = file->path;
    }
}

void symbol_dirs_find_id(struct symbol_dirs *dirs, const struct pf_build_id *id, struct candidates *found)
{
    HOLD_LOCK(&dirs->lock);
    index_ids(dirs);
    for (const struct listed_file *file = files_with_id(dirs, id)->pointer; file; file = file->same_id)
        array_push(&found->paths, file->path);
}
