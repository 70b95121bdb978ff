#include "libsym/jit/search.h"

#include "libsym/jit/jit.h"
#include "support/file.h"
#include "support/worker.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/utsname.h>
#include <unistd.h>

static const int64_t second = 1'000'000'000;

struct binary *jit_binary_add(struct binaries *set, const struct pf_recording *recording,
                              const struct pf_symbol_options *options, const char *path,
                              const struct symbol_source *source, size_t state_size)
{
    struct binary *binary = binaries_add(set, (struct pf_binary){.kind = PF_CODE_JIT, .path = path}, source, nullptr);
    struct jit_search *search = binary->state = arena_allocate(&binary->arena, state_size);
    search->recording = recording;
    search->options = options;
    return binary;
}

void jit_note_mapping(struct binary *binary, const struct pf_record *record)
{
    HOLD_LOCK(&binary->lock);
    struct jit_search *search = binary->state;
    if (!search->mapped.count)
        search->first_mapped = record->time;
    array_push(&search->mapped, (struct address_span){record->mmap.start, record->mmap.start + record->mmap.size});
}

void jit_search_free(struct jit_search *search)
{
    array_free(&search->mapped);
    unmap_file(&search->content);
}

/* Unix times in nanoseconds. */
struct file_times {
    double created; /* 0 if the file system does not say */
    double modified;
};

static double nanoseconds(struct statx_timestamp time)
{
    return (double)time.tv_sec * (double)second + time.tv_nsec;
}

static struct file_times times_of(const char *path)
{
    struct statx status;
    if (statx(AT_FDCWD, path, 0, STATX_BTIME | STATX_MTIME, &status) != 0)
        return (struct file_times){};
    return (struct file_times){status.stx_mask & STATX_BTIME ? nanoseconds(status.stx_btime) : 0,
                               nanoseconds(status.stx_mtime)};
}

/* A Unix time before which the process had no generated code; 0 if none is known. */
static double earliest_code_time(const struct jit_search *search)
{
    const struct pf_facts *facts = pf_recording_facts(search->recording);
    const struct pf_header *header = pf_recording_header(search->recording);
    if (!search->first_mapped)
        return 0;
    if (facts->wall_clock_ns)
        return (double)facts->wall_clock_ns + (double)search->first_mapped - (double)facts->wall_clock_sample_time;

    /* The file's creation is the start of the recording unless it is a copy, which is written much faster. */
    struct file_times file = times_of(header->path);
    double slowest_copy = 0.1 * (double)second + 50.0 * (double)header->status.st_size;
    return file.modified - file.created > slowest_copy ? file.created : 0;
}

/* Why the file at the recorded path is not the recorded process's, or NULL. Pids are reused, and /tmp is shared. */
static const char *why_stale(struct binary *binary, const struct stat *status)
{
    const struct jit_search *search = binary->state;
    const struct pf_facts *facts = pf_recording_facts(search->recording);
    const struct stat *recording = &pf_recording_header(search->recording)->status;
    struct utsname machine;
    if (facts->hostname && uname(&machine) == 0 && strcmp(facts->hostname, machine.nodename) != 0)
        return arena_format(&binary->arena, "the recording is from another machine, %s", facts->hostname);
    if (status->st_uid && recording->st_uid && status->st_uid != recording->st_uid && status->st_uid != geteuid())
        return "the file of that name belongs to another user";

    struct file_times file = times_of(binary->public.path);
    if (file.modified + (double)second < earliest_code_time(search))
        return "the file of that name was last written before the process generated any code";
    /* Some runtimes write their map on request, which is usually made just after recording. */
    if (S_ISREG(recording->st_mode) && file.created > ((double)recording->st_mtime + 600) * (double)second)
        return "the file of that name was created long after the recording";
    return nullptr;
}

struct pf_origin jit_search_open_file(struct binary *binary, const char *path)
{
    struct jit_search *search = binary->state;
    struct stat status;
    unmap_file(&search->content);
    if (map_file(path, &search->content, &status))
        return (struct pf_origin){PF_BINARY_UNVERIFIED, arena_string(&binary->arena, path),
                                  .modified = status.st_mtime};
    if (errno == ENOENT || errno == ENOTDIR)
        return (struct pf_origin){.status = PF_BINARY_MISSING};
    return (struct pf_origin){PF_BINARY_MISSING, .reason = arena_format(&binary->arena, "%s cannot be read: %m", path)};
}

static struct pf_origin open_recorded_path(struct binary *binary)
{
    struct stat status;
    const char *reason = stat(binary->public.path, &status) == 0 ? why_stale(binary, &status) : nullptr;
    if (!reason)
        return jit_search_open_file(binary, binary->public.path);
    return (struct pf_origin){PF_BINARY_MISMATCHED, .reason = reason,
                              .advice = "Put the right file beside the recording, or pass --symbol-dir."};
}

/* Goes on with a search that has come to `origin`, keeping the first reason for failure. */
static void try_folder(struct binary *binary, struct pf_origin *origin, const char *folder, const char *name)
{
    if (origin->file)
        return;
    AUTO_FREE char *path = allocate_format("%s/%s", folder, name + (name[0] == '/'));
    struct pf_origin found = jit_search_open_file(binary, path);
    if (found.file || !origin->reason)
        *origin = found;
}

/* Whether two paths lead to one file. */
static bool is_same_file(const char *one, const char *other)
{
    struct stat a, b;
    return stat(one, &a) == 0 && stat(other, &b) == 0 && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static void try_beside_recording(struct binary *binary, struct pf_origin *origin, const char *name)
{
    const struct jit_search *search = binary->state;
    const struct pf_header *header = pf_recording_header(search->recording);
    if (!header->path || strcmp(header->path, "-") == 0)
        return;
    const char *base = basename(header->path);
    AUTO_FREE char *folder = base == header->path
                                 ? allocate_format(".")
                                 : allocate_format("%.*s", (int)(base - header->path - 1), header->path);
    AUTO_FREE char *path = allocate_format("%s/%s", folder, name);
    /* That a recording lies in /tmp says nothing about the maps there. */
    if (!is_same_file(folder, "/tmp") || !is_same_file(path, binary->public.path))
        try_folder(binary, origin, folder, name);
    if (strcmp(header->container, "directory") == 0)
        try_folder(binary, origin, header->path, name);
}

struct pf_origin jit_search_open(struct binary *binary)
{
    const struct jit_search *search = binary->state;
    const struct pf_symbol_options *options = search->options;
    const char *path = binary->public.path, *name = basename(path);
    struct pf_origin origin = {.status = PF_BINARY_MISSING};
    for (const char *const *folder = options->symbol_dirs; folder && *folder; folder++) {
        try_folder(binary, &origin, *folder, name);
        try_folder(binary, &origin, *folder, path);
    }
    if (options->symfs) {
        try_folder(binary, &origin, options->symfs, path);
        try_folder(binary, &origin, options->symfs, name);
    }
    try_beside_recording(binary, &origin, name);
    if (origin.file || pf_recording_facts(search->recording)->is_from_other_system)
        return origin;
    struct pf_origin recorded = open_recorded_path(binary);
    return recorded.file || !origin.reason ? recorded : origin;
}
