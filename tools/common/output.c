#include "tools/common/output.h"

#include "support/file.h"
#include "tools/common/ending.h"
#include "tools/common/progress.h"
#include "tools/common/staged.h"
#include "tools/common/tool.h"

#include <fcntl.h>
#include <fnmatch.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <unistd.h>

static bool is_dash(const char *path)
{
    return !path || !strcmp(path, "-");
}

static bool stat_input(const char *path, struct stat *status)
{
    return (is_dash(path) ? fstat(STDIN_FILENO, status) : stat(path, status)) == 0;
}

static void refuse_input(const char *name, const struct stat *target, const char *path)
{
    struct stat input;
    if (path && S_ISREG(target->st_mode) && stat_input(path, &input) && is_same_file(&input, target))
        die("%s is also an input, so it is not written to", name);
}

static void refuse_inputs(const char *name, const struct stat *target, const char *const *inputs)
{
    for (; inputs && *inputs; inputs++)
        refuse_input(name, target, *inputs);
    refuse_input(name, target, shared.profile.symbols.kallsyms);
    refuse_input(name, target, shared.profile.symbols.vmlinux);
    refuse_input(name, target, shared.profile.symbols.proguard_mapping);
}

/* Also true of one that is too damaged to open. */
static bool has_recording_magic(const char *path)
{
    struct stat status;
    char magic[9] = "";
    int descriptor = open_regular_file(path, &status);
    if (descriptor < 0)
        return false;
    bool is_read = read(descriptor, magic, 8) == 8;
    close(descriptor);
    return is_read && (!strcmp(magic, "PERFILE2") || !strcmp(magic, "2ELIFREP") || !strcmp(magic, "PERFFILE"));
}

/* The files data.N of a directory have no header of their own. */
static bool is_part_of_recording(const char *path)
{
    AUTO_FREE char *real = realpath(path, nullptr);
    if (!real || fnmatch("data.[0-9]*", basename(real), 0))
        return false;
    basename(real)[strlen("data")] = '\0';
    return has_recording_magic(real);
}

enum content {
    NO_RECORDING,
    RAW_RECORDING,
    PACKED_RECORDING,
};

static enum content content_of(const char *path)
{
    struct pf_error error;
    PF_AUTO(pf_recording) *recording = pf_recording_open(path, &(struct pf_recording_options){}, &error);
    if (recording)
        return pf_recording_feature_with_id(recording, PF_FEATURE_PACKED) ? PACKED_RECORDING : RAW_RECORDING;
    return has_recording_magic(path) || is_part_of_recording(path) ? RAW_RECORDING : NO_RECORDING;
}

/* Pipes are not looked into, which would use them up. */
static bool has_packed_input(const char *const *inputs)
{
    struct stat input;
    for (; inputs && *inputs; inputs++)
        if (!is_dash(*inputs) && stat_input(*inputs, &input) && S_ISREG(input.st_mode) &&
            content_of(*inputs) == PACKED_RECORDING)
            return true;
    return false;
}

/* Swapped arguments and globs put a recording where the output belongs. Of two packed ones, either may be the
 * original. */
static void refuse_recording(const char *path, const char *const *inputs, unsigned flags)
{
    if (access(path, R_OK))
        die("%s is not replaced, since it may be a recording: %m", path);
    enum content content = content_of(path);
    if (content == NO_RECORDING ||
        (content == PACKED_RECORDING && flags & OUTPUT_RECORDING && !has_packed_input(inputs)))
        return;
    die("%s is a recording, so it is not replaced; check the order of the arguments, or remove it first", path);
}

/* The permissions that give nobody access to `file` who lacks it to `source`. */
static mode_t mode_allowed_by(const struct stat *source, const struct stat *file)
{
    if (!S_ISREG(source->st_mode) && !S_ISDIR(source->st_mode))
        return 0600;
    mode_t group = source->st_mode >> 3 & 7, others = source->st_mode & 7;
    if (source->st_gid != file->st_gid)
        group = others = group & others;
    return 0600 | group << 3 | others;
}

static void set_permissions(const struct output *output, const char *const *inputs, const struct stat *replaced)
{
    mode_t mask = umask(0);
    umask(mask);
    struct stat file, input;
    if (fstat(output->descriptor, &file))
        die("cannot create %s: %m", output->name);
    mode_t mode = inputs && *inputs ? 0666 & ~mask : 0600;
    if (replaced)
        mode &= mode_allowed_by(replaced, &file);
    for (; inputs && *inputs; inputs++) {
        mode &= stat_input(*inputs, &input) ? mode_allowed_by(&input, &file) : 0600;
        AUTO_FREE char *header = allocate_format("%s/data", *inputs);
        if (stat(header, &input) == 0)
            mode &= mode_allowed_by(&input, &file);
    }
    /* Where this fails, as on FAT, the file stays as private as it can be. */
    fchmod(output->descriptor, mode);
}

static void open_file(struct output *output, const struct stat *existing, const char *const *inputs, unsigned flags)
{
    const char *path = output->name;
    struct stat link;
    bool extends = existing && flags & OUTPUT_EXTENDED, replaces = lstat(path, &link) == 0;
    if (!replaces && (errno != ENOENT || !*path || path[strlen(path) - 1] == '/'))
        die("cannot create %s: %m", path);
    if (existing)
        refuse_recording(path, inputs, flags);
    if (replaces && !extends && !shared.force)
        die("%s exists; pass --force to replace it%s", path, flags & OUTPUT_EXTENSIBLE ? ", or --append" : "");
    output->staged = staged_create(path, replaces || shared.force);
    output->descriptor = output->staged->descriptor;
    if (extends)
        staged_copy_original(output->staged);
    set_permissions(output, inputs, existing);
}

static void open_stream(struct output *output, int descriptor, unsigned flags)
{
    if (descriptor < 0)
        die("cannot write to %s: %m", output->name);
    if (flags & OUTPUT_BINARY && isatty(descriptor))
        die("binary output is not written to a terminal; name a file, or use a pipe");
    output->descriptor = descriptor;
    if (!(flags & OUTPUT_SEEKABLE))
        return;
    const char *directory = getenv("TMPDIR");
    AUTO_FREE char *spool = allocate_format("%s/pftools-XXXXXX", directory && *directory ? directory : P_tmpdir);
    output->stream = descriptor;
    output->descriptor = mkostemp(spool, O_CLOEXEC);
    if (output->descriptor < 0 || unlink(spool))
        die("cannot create %s: %m", spool);
}

static void write_all(int descriptor, const char *name, const char *bytes, size_t size)
{
    while (size) {
        ssize_t written = write(descriptor, bytes, size);
        if (written >= 0) {
            bytes += written;
            size -= (size_t)written;
        } else if (errno == EPIPE) {
            end_by_signal(SIGPIPE);
        } else if (errno == EAGAIN) {
            poll(&(struct pollfd){.fd = descriptor, .events = POLLOUT}, 1, -1);
        } else if (errno != EINTR) {
            die("cannot write to %s: %m", name);
        }
    }
}

static void drain(struct buffer *buffer)
{
    const struct output *output = (struct output *)buffer;
    if (output->may_be_watched)
        progress_stop();
    write_all(output->descriptor, output->name, buffer->data, buffer->size);
}

struct output *output_open_as(const char *path, const char *const *inputs, unsigned flags)
{
    struct output *output = allocate(1, sizeof *output);
    *output = (struct output){.buffer.drain = drain, .name = is_dash(path) ? "standard output" : path, .stream = -1};
    struct stat target = {}, standard = {};
    fstat(STDOUT_FILENO, &standard);
    bool exists = !is_dash(path) && stat(path, &target) == 0;
    /* Such as /dev/stdout, which leads to a regular file when the shell has redirected it. */
    bool is_standard = is_dash(path) || (exists && is_same_file(&target, &standard));
    if (is_standard)
        target = standard;
    refuse_inputs(output->name, &target, inputs);

    if (is_standard)
        open_stream(output, STDOUT_FILENO, flags);
    else if (!exists || S_ISREG(target.st_mode))
        open_file(output, exists ? &target : nullptr, inputs, flags);
    else if (S_ISCHR(target.st_mode) || S_ISFIFO(target.st_mode))
        open_stream(output, open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC), flags);
    else
        die("%s is %s", path, S_ISDIR(target.st_mode) ? "a directory" : "not a file, a pipe or a character device");
    if (S_ISFIFO(target.st_mode)) /* so that the reader and this tool need not take turns */
        fcntl(output->descriptor, F_SETPIPE_SZ, 1 << 20);
    output->may_be_watched = S_ISFIFO(target.st_mode) || isatty(output->descriptor);
    return output;
}

struct output *output_open(const char *path, const char *const *inputs)
{
    return output_open_as(path, inputs, 0);
}

static void copy_spool_to_stream(struct output *output)
{
    char chunk[1 << 16];
    ssize_t size;
    for (off_t offset = 0; (size = pread(output->descriptor, chunk, sizeof chunk, offset)) > 0; offset += size)
        write_all(output->stream, output->name, chunk, (size_t)size);
    if (size < 0)
        die("cannot read back the temporary file for %s: %m", output->name);
    close(output->descriptor);
    output->descriptor = output->stream;
}

void output_commit(struct output *output)
{
    buffer_flush(&output->buffer);
    if (output->stream >= 0)
        copy_spool_to_stream(output);
    /* Standard output stays open, but closing a copy still brings out a delayed error. */
    if (output->staged)
        staged_commit(output->staged);
    else if (close(output->descriptor == STDOUT_FILENO ? dup(STDOUT_FILENO) : output->descriptor))
        die("cannot write to %s: %m", output->name);
    buffer_free(&output->buffer);
    free(output);
}
