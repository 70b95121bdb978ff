/* The search for the binary itself. */
#include "libsym/binary/finder.h"

#include "libsym/binary/debuginfod.h"

/* How far the place where a file lies speaks for it, when there is no build id. */
enum standing {
    NEEDS_BUILD_ID,
    NAMED_BY_USER,
    AT_RECORDED_PATH,
};

static const char *const record_with_ids = "Record with --buildid-mmap to have it verified.";

/* The first thing that went wrong is the one to tell, except that a refusal says more than an absence. */
static void note_failure(struct elf_files *files, struct pf_origin failure)
{
    if (!files->origin.reason || failure.status < files->origin.status)
        files->origin = failure;
}

static const char *why_another(struct elf_files *files, const struct elf_file *file, enum standing standing)
{
    const struct identity *identity = &files->identity;
    if (identity->build_id.size)
        return identity_check_build_id(&identity->build_id, file, &files->arena);
    struct identity mapping = *identity;
    if (standing == AT_RECORDED_PATH) {
        const struct provenance *provenance = &files->search->provenance;
        const char *reason = identity_check_inode(identity, provenance, file, &files->arena);
        /* An unchanged inode outweighs a mapping of unusual shape. */
        if (reason || identity->code_extent == EXTENT_PART)
            return reason;
        /* Every machine has a /bin/sh, so there the shape is all the evidence, and must be exact. */
        if (provenance->is_from_other_machine)
            mapping.code_extent = EXTENT_WHOLE;
    }
    return file->has_code ? identity_check_fit(&mapping, file, &files->arena) : nullptr;
}

static void accept(struct elf_files *files, struct elf_file *file)
{
    elf_file_free(files->main);
    files->main = file;
    bool is_verified = files->identity.build_id.size != 0;
    files->origin = (struct pf_origin){
        .status = is_verified ? PF_BINARY_VERIFIED : PF_BINARY_UNVERIFIED,
        .file = file->path,
        .reason = is_verified ? nullptr : "the recording has no build id for it",
        .advice = is_verified           ? nullptr
                  : file->build_id.size ? record_with_ids
                                        : "Link it with --build-id to have it verified.",
        .modified = file->status.st_mtime,
    };
}

static bool is_done(const struct elf_files *files)
{
    return files->main && files->main->has_code;
}

static void try_path(struct elf_files *files, const char *path, enum standing standing)
{
    if (is_done(files) || (standing == NEEDS_BUILD_ID && !files->identity.build_id.size))
        return;
    const char *fault;
    struct elf_file *file = elf_file_open(path, &fault);
    const char *refusal = file ? why_another(files, file, standing) : nullptr;
    if (file && !refusal && (!files->main || file->has_code)) {
        accept(files, file);
        return;
    }
    elf_file_free(file);
    if (files->main)
        return;
    if (refusal && (standing != NEEDS_BUILD_ID || !files->identity.is_foreign))
        note_failure(files, (struct pf_origin){.status = PF_BINARY_MISMATCHED, .reason = refusal});
    else if (fault)
        note_failure(files, (struct pf_origin){.status = PF_BINARY_MISSING,
                                               .reason = arena_format(&files->arena, "%s %s", path, fault),
                                               .is_corrupt = files->identity.code_size || standing == NAMED_BY_USER});
}

static void try_paths(struct elf_files *files, const struct candidates *candidates, enum standing standing)
{
    for (size_t i = 0; candidates && i < candidates->paths.count; i++)
        try_path(files, candidates->paths.items[i], standing);
}

/* Tries the candidates, and leaves the list empty for the next place. */
static void try_place(struct elf_files *files, struct candidates *candidates, enum standing standing)
{
    try_paths(files, candidates, standing);
    candidates->paths.count = 0;
}

static bool names_a_file(const char *path)
{
    return path[0] != '[';
}

/* A library that an app runs from its package is also found in that package, wherever it lies. */
static void search_archives(struct search *search, const char *path, struct candidates *found)
{
    const char *mark = strrchr(path, '!');
    if (!mark)
        return;
    AUTO_FREE char *archive = allocate_format("%.*s", (int)(mark - path), path);
    AUTO_CANDIDATES struct candidates archives = {};
    search_dirs_by_name(search, archive, &archives);
    array_each (candidate, &archives.paths)
        candidates_add(found, "%s%s", *candidate, mark);
}

/* The id may be that of a file which took the path during the recording, or which has it outside a chroot. */
static enum id_trust judge_build_id(struct elf_files *files)
{
    const struct identity *identity = &files->identity;
    const struct provenance *provenance = &files->search->provenance;
    if (!identity->build_id.size || !identity->id_is_by_path || !provenance->has_this_hostname ||
        !identity->code_size || identity->is_foreign || !names_a_file(identity->path))
        return ID_IS_SOUND;
    const char *fault;
    struct elf_file *file = elf_file_open(identity->path, &fault);
    enum id_trust trust = file ? identity_judge_id(identity, provenance, file, &files->arena) : ID_IS_SOUND;
    elf_file_free(file);
    return trust;
}

static void try_local_places(struct elf_files *files)
{
    struct search *search = files->search;
    const struct identity *identity = &files->identity;
    bool is_file = names_a_file(identity->path);
    AUTO_CANDIDATES struct candidates found = {};

    search_caches(search, &identity->build_id, strcmp(identity->path, "[vdso]") == 0 ? "vdso" : "elf", &found);
    try_place(files, &found, NEEDS_BUILD_ID);
    if (is_done(files))
        return;
    search_dirs_by_name(search, identity->path, &found);
    search_archives(search, identity->path, &found);
    try_place(files, &found, NAMED_BY_USER);
    if (is_done(files))
        return;
    search_dirs_by_id(search, &identity->build_id, &found);
    try_place(files, &found, NEEDS_BUILD_ID);
    if (is_file && search->options.symfs)
        candidates_add(&found, "%s/%s", search->options.symfs, identity->path + (identity->path[0] == '/'));
    try_place(files, &found, NAMED_BY_USER);
    if (is_file)
        try_path(files, identity->path, identity->is_foreign ? NEEDS_BUILD_ID : AT_RECORDED_PATH);
}

/* A debug file alone gives names and lines, though no code and no unwind rules. */
static const char *try_last_resorts(struct elf_files *files)
{
    const struct pf_build_id *id = &files->identity.build_id;
    AUTO_CANDIDATES struct candidates found = {};
    const char *unasked = nullptr;
    if (is_done(files) || !id->size)
        return nullptr;
    search_caches(files->search, id, "debug", &found);
    search_debug_dirs(files->search, id, &found);
    try_place(files, &found, NEEDS_BUILD_ID);
    if (files->search->options.debuginfod) {
        unasked = debuginfod_fetch(id, DEBUGINFOD_EXECUTABLE, &found);
        if (!found.paths.count && !files->main)
            debuginfod_fetch(id, DEBUGINFOD_DEBUG_FILE, &found);
    }
    try_place(files, &found, NEEDS_BUILD_ID);
    return unasked;
}

static void read_debuglink(struct elf_files *files)
{
    struct elf_section section = elf_file_section(files->main, ".gnu_debuglink");
    struct cursor in = elf_file_content(files->main, &section);
    const char *name = cursor_string(&in);
    cursor_skip(&in, -(strlen(name) + 1) % 4);
    files->debuglink_checksum = cursor_u32(&in);
    if (cursor_ok(&in) && *name)
        files->debuglink = arena_string(&files->arena, name);
}

static void explain_failure(struct elf_files *files, const char *unasked)
{
    struct pf_origin *origin = &files->origin;
    if (!origin->reason)
        origin->reason = files->identity.is_deleted ? "it had been deleted while it ran" : "it was not found";
    if (unasked)
        origin->reason = arena_format(&files->arena, "%s, and %s", origin->reason, unasked);
    if (origin->status == PF_BINARY_MISMATCHED && !files->identity.build_id.size)
        origin->advice = "Pass --symbol-dir or --symfs with the original, or record with --buildid-mmap.";
    else if (origin->status == PF_BINARY_MISMATCHED || origin->is_corrupt)
        origin->advice = "Pass --symbol-dir with the original.";
    else
        origin->advice = "Pass --symbol-dir with a folder that holds it.";
}

struct elf_files *elf_files_find(struct search *search, const struct identity *identity, const struct candidates *named,
                                 const struct candidates *usual)
{
    struct elf_files *files = allocate(1, sizeof *files);
    *files = (struct elf_files){
        .search = search, .identity = *identity, .origin.status = PF_BINARY_MISSING, .lock = PTHREAD_MUTEX_INITIALIZER};
    enum id_trust trust = judge_build_id(files);
    if (trust == ID_IS_FALSE)
        files->identity.build_id.size = 0;
    try_paths(files, named, NAMED_BY_USER);
    try_local_places(files);
    try_paths(files, usual, NEEDS_BUILD_ID);
    const char *unasked = try_last_resorts(files);
    if (files->main)
        read_debuglink(files);
    else
        explain_failure(files, unasked);
    if (files->main && trust == ID_IS_DOUBTFUL) {
        files->origin.status = PF_BINARY_UNVERIFIED;
        files->origin.reason = "it was written while the recording ran, and its build id was read only at the end";
        files->origin.advice = record_with_ids;
    }
    return files;
}

void elf_files_adopt(struct elf_files *files, struct elf_file *file, struct pf_origin origin)
{
    elf_file_free(files->main);
    files->main = file;
    files->origin = origin;
    files->origin.file = file->path;
}

void elf_files_free(struct elf_files *files)
{
    if (!files)
        return;
    elf_file_free(files->main);
    elf_file_free(files->debug);
    elf_files_close_descriptors(files);
    array_free(&files->descriptors);
    arena_free(&files->arena);
    free(files);
}
