/* --extract-aux: hardware traces as plain files, for a decoder. */
#include "support/table.h"
#include "support/text.h"
#include "tools/pfdump/selection.h"

#include <errno.h>
#include <inttypes.h>

struct trace_file {
    char *path;
    struct output *output;
    uint64_t size;
};

struct traces {
    const struct request *request;
    struct table by_stream; /* positions in `files`, plus one */
    ARRAY(struct trace_file) files;
};

/* Each piece of trace that a sample carries stands alone, but a file for each would be too many. */
static const uint64_t stream_of_samples = UINT64_MAX;

static struct trace_file trace_file_open(const struct request *request, uint64_t stream)
{
    const char *folder = request->trace_folder;
    if (mkdir(folder, 0777) != 0 && errno != EEXIST)
        die("cannot create %s: %m", folder);
    char *path = stream == stream_of_samples ? allocate_format("%s/samples.aux", folder)
                                             : allocate_format("%s/stream-%" PRIu64 ".aux", folder, stream);
    return (struct trace_file){path, output_open(path, (const char *[]){request->path, nullptr}), 0};
}

static void add_trace(struct traces *traces, uint64_t stream, struct pf_bytes bytes)
{
    union table_value *slot = table_slot(&traces->by_stream, stream);
    if (!slot->number) {
        array_push(&traces->files, trace_file_open(traces->request, stream));
        slot->number = traces->files.count;
    }
    struct trace_file *file = &traces->files.items[slot->number - 1];
    put_bytes(&file->output->buffer, bytes.data, bytes.size);
    file->size += bytes.size;
}

int extract_traces(const struct request *request, struct buffer *out)
{
    struct stored_records records = stored_records_open(request);
    struct traces traces = {.request = request};
    for (const struct pf_record *record; (record = stored_records_next(&records));) {
        if (record->type == PF_RECORD_AUXTRACE)
            add_trace(&traces, record->auxtrace.stream, record->payload);
        else if (record->type == PERF_RECORD_SAMPLE && record->sample.aux.size)
            add_trace(&traces, stream_of_samples, record->sample.aux);
    }
    int status = stored_records_close(&records);
    if (!traces.files.count)
        die("%s holds no hardware trace", request->path);

    array_each (file, &traces.files)
        buffer_flush(&file->output->buffer);
    array_each (file, &traces.files) {
        output_commit(file->output);
        put_text(out, file->path);
        put_format(out, ": %" PRIu64 " bytes\n", file->size);
        free(file->path);
    }
    table_free(&traces.by_stream);
    array_free(&traces.files);
    return status;
}
