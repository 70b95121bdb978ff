#include "libparse/container/input.h"

#include "support/error.h"
#include "support/file.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <unistd.h>

constexpr int SMALLEST_READ = 64 * KIB;

static bool map_descriptor(struct input *input, int descriptor)
{
    struct stat status;
    if (fstat(descriptor, &status) != 0)
        return false;
    size_t size = (size_t)status.st_size;
    void *data = size ? mmap(nullptr, size, PROT_READ, MAP_PRIVATE, descriptor, 0) : nullptr;
    if (data == MAP_FAILED)
        return false;
    input->bytes = *array_push(&input->mappings, (struct pf_bytes){data, size});
    input->is_mapped = true;
    return true;
}

static void close_descriptor(struct input *input)
{
    if (input->descriptor >= 0)
        close(input->descriptor);
    input->descriptor = -1;
}

bool spool_failed(struct pf_error *error)
{
    return fail(error, "cannot write a temporary file in %s: %m. Set TMPDIR to a folder with room", temporary_folder());
}

bool spool_write(int spool, struct pf_bytes bytes, struct pf_error *error)
{
    while (bytes.size) {
        ssize_t written = write(spool, bytes.data, bytes.size);
        if (written < 0 && errno != EINTR)
            return spool_failed(error);
        if (written > 0)
            bytes = (struct pf_bytes){bytes.data + written, bytes.size - (size_t)written};
    }
    return true;
}

bool spool_finish(int spool, struct input *input, struct pf_error *error)
{
    bool is_mapped = map_descriptor(input, spool) || fail(error, "cannot map its temporary copy: %m");
    close(spool);
    return is_mapped;
}

bool input_fill(struct input *input, size_t size, struct pf_error *error)
{
    struct feed *stream = &input->stream;
    while (input->descriptor >= 0 && feed_bytes(stream).size < size) {
        if (!feed_make_room(stream, &input->pool, SMALLEST_READ))
            return spool_failed(error);
        ssize_t got = read(input->descriptor, stream->end, feed_room(stream));
        if (got > 0)
            stream->end += got;
        else if (got == 0)
            close_descriptor(input);
        else if (errno == EAGAIN)
            poll(&(struct pollfd){.fd = input->descriptor, .events = POLLIN}, 1, -1);
        else if (errno != EINTR)
            return fail(error, "cannot read: %m");
    }
    return true;
}

static bool spool_stream(struct input *input, struct pf_error *error)
{
    int spool = open_temporary_file();
    if (spool < 0)
        return spool_failed(error);
    while (feed_bytes(&input->stream).size) {
        struct pf_bytes arrived = feed_bytes(&input->stream);
        input->stream.next = input->stream.end;
        if (!spool_write(spool, arrived, error) || !input_fill(input, 1, error)) {
            close(spool);
            return false;
        }
    }
    feed_clear(&input->stream);
    return spool_finish(spool, input, error);
}

static bool open_stream(struct input *input, struct pf_error *error)
{
    if (isatty(input->descriptor))
        return fail(error, "it is a terminal. Name a recording, or pipe one in");
    /* A larger pipe means fewer turns between the recorder and the reader. It does no harm if this is refused. */
    fcntl(input->descriptor, F_SETPIPE_SZ, MIB);
    if (!input_fill(input, PIPE_HEADER_SIZE, error))
        return false;
    bool swapped;
    input->bytes = feed_bytes(&input->stream);
    input->is_stream = signature_of(input->bytes) == SIGNATURE_PERF &&
                       signature_header_size(input->bytes, &swapped) == PIPE_HEADER_SIZE;
    if (input->is_stream)
        return true;
    if (!input_fill(input, SIGNATURE_SIZE, error))
        return false;
    if (signature_of(feed_bytes(&input->stream)) == SIGNATURE_NONE)
        return refuse_look_alike(feed_bytes(&input->stream), error);
    return spool_stream(input, error);
}

static bool open_directory(struct input *input, struct pf_header *header, const char *path, struct pf_error *error)
{
    AUTO_FREE char *data = allocate_format("%s/data", path);
    close_descriptor(input);
    input->descriptor = open_regular_file(data, &header->status);
    header->container = "directory";
    if (input->descriptor >= 0)
        return true;
    if (errno == ENOENT || errno == EINVAL)
        return fail(error, "it is a directory, but not one from perf record --threads: it has no file named data");
    return fail(error, "cannot open its file named data: %m");
}

bool input_open(struct input *input, struct pf_recording *recording, const char *path, struct pf_error *error)
{
    struct pf_header *header = &recording->header;
    input->descriptor =
        strcmp(path, "-") == 0 ? fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0) : open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (input->descriptor < 0 || fstat(input->descriptor, &header->status) != 0)
        return fail(error, "%m");
    if (S_ISDIR(header->status.st_mode) && !open_directory(input, header, path, error))
        return false;

    header->is_streamed = !S_ISREG(header->status.st_mode) || lseek(input->descriptor, 0, SEEK_CUR) != 0;
    if (header->is_streamed)
        return open_stream(input, error) && input_unwrap(input, recording, error);
    if (!map_descriptor(input, input->descriptor))
        return fail(error, "cannot map it: %m");
    close_descriptor(input);
    return input_unwrap(input, recording, error);
}

void input_free(struct input *input)
{
    close_descriptor(input);
    array_each (mapping, &input->mappings)
        unmap_file(mapping);
    array_free(&input->mappings);
    array_free(&input->sources);
    chunk_pool_free(&input->pool);
}
