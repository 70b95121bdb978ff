/*
 * The file is laid out as: header, ids, attributes, preamble, records, feature table, features.
 *
 * The preamble holds the first features in the form that pipes use. Until the end it counts as the start of the data,
 * so a file that is never finished still has its names and formats. Finishing moves the data's offset past it.
 */
#include "libparse/writer/metadata.h"
#include "libparse/writer/records.h"
#include "support/error.h"
#include "support/worker.h"

#include <errno.h>
#include <pftools/writer.h>
#include <sys/param.h>
#include <unistd.h>
#include <zstd.h>

enum {
    HEADER_SIZE = 104,
    CHUNK_SIZE = 512 << 10,
    CHUNK_COUNT = 4,
    /* So few bytes fit one record even if they do not compress. perf fails on a piece that yields nothing, as half of
     * a larger block would, and drops what a piece yields beyond the size in the feature. */
    BYTES_PER_PIECE = 63 << 10,
    PIECE_ROOM = UINT16_MAX - sizeof(struct perf_event_header),
    COMPRESSION_ZSTD = 1,
};

static_assert(ZSTD_COMPRESSBOUND(BYTES_PER_PIECE) <= PIECE_ROOM, "a piece must fit a record");

struct pf_writer {
    int descriptor;
    struct pf_writer_options options;
    struct metadata metadata;
    bool has_started, events_have_changed;
    struct pf_section attrs;
    uint64_t data_offset;

    struct encoder chunks[CHUNK_COUNT];
    struct encoder *chunk; /* the one being filled */
    struct worker *worker;

    /* The worker's, while it has work. */
    uint64_t size;
    ZSTD_CCtx *compressor;
    struct encoder pieces;
    _Atomic int error_number;
};

static void write_at(struct pf_writer *writer, uint64_t offset, struct pf_bytes bytes)
{
    for (size_t done = 0; done < bytes.size && !writer->error_number;) {
        ssize_t written = pwrite(writer->descriptor, bytes.data + done, bytes.size - done, (off_t)(offset + done));
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            writer->error_number = errno;
    }
}

static void append(struct pf_writer *writer, const struct encoder *content)
{
    write_at(writer, writer->size, encoder_bytes(content));
    writer->size += content->buffer.size;
}

/* All pieces belong to one frame that is never closed, as perf's do. */
static void compress_chunk(struct pf_writer *writer, struct pf_bytes chunk)
{
    struct encoder *out = &writer->pieces;
    out->buffer.size = 0;
    for (size_t done = 0; done < chunk.size; done += BYTES_PER_PIECE) {
        size_t start = record_begin(out, PF_RECORD_COMPRESSED, 0);
        ZSTD_inBuffer input = {chunk.data + done, MIN(chunk.size - done, BYTES_PER_PIECE), 0};
        ZSTD_outBuffer output = {buffer_reserve(&out->buffer, PIECE_ROOM), PIECE_ROOM, 0};
        if (ZSTD_compressStream2(writer->compressor, &output, &input, ZSTD_e_flush) != 0)
            pf_out_of_memory();
        out->buffer.size += output.pos;
        record_end(out, start);
    }
}

static void write_chunk(void *context, void *chunk)
{
    struct pf_writer *writer = context;
    if (writer->compressor)
        compress_chunk(writer, encoder_bytes(chunk));
    append(writer, writer->compressor ? &writer->pieces : chunk);
}

static void start_compression(struct pf_writer *writer)
{
    writer->compressor = ZSTD_createCCtx();
    if (!writer->compressor)
        pf_out_of_memory();
    ZSTD_CCtx_setParameter(writer->compressor, ZSTD_c_compressionLevel, writer->options.compression_level);
    struct encoder *out = metadata_set_feature(&writer->metadata, FEATURE_COMPRESSED);
    encode_u32(out, 0); /* version */
    encode_u32(out, COMPRESSION_ZSTD);
    encode_u32(out, (uint32_t)writer->options.compression_level);
    encode_u32(out, 0); /* ratio: not known */
    encode_u32(out, 2 * BYTES_PER_PIECE);
}

struct pf_writer *pf_writer_new(int descriptor, const struct pf_writer_options *options)
{
    struct pf_writer *writer = allocate(1, sizeof *writer);
    writer->descriptor = descriptor;
    writer->options = *options;
    writer->metadata.swapped = writer->pieces.swapped = options->is_swapped;
    for (size_t i = 0; i < CHUNK_COUNT; i++)
        writer->chunks[i].swapped = options->is_swapped;
    writer->chunk = writer->chunks;
    writer->worker = worker_start(options->jobs, CHUNK_COUNT - 1, write_chunk, writer);
    if (options->compression_level)
        start_compression(writer);
    return writer;
}

void pf_writer_free(struct pf_writer *writer)
{
    if (!writer)
        return;
    worker_finish(writer->worker);
    for (size_t i = 0; i < CHUNK_COUNT; i++)
        encoder_free(&writer->chunks[i]);
    encoder_free(&writer->pieces);
    ZSTD_freeCCtx(writer->compressor);
    metadata_free(&writer->metadata);
    free(writer);
}

void pf_writer_set_event(struct pf_writer *writer, const struct pf_event *event)
{
    writer->events_have_changed |= metadata_set_event(&writer->metadata, event);
}

void pf_writer_set_feature(struct pf_writer *writer, uint8_t id, struct pf_bytes content)
{
    encode_bytes(metadata_set_feature(&writer->metadata, id), content);
}

void pf_writer_set_facts(struct pf_writer *writer, const struct pf_facts *facts)
{
    metadata_set_facts(&writer->metadata, facts);
}

void pf_writer_set_sample_times(struct pf_writer *writer, uint64_t first, uint64_t last)
{
    struct encoder *out = metadata_set_feature(&writer->metadata, FEATURE_SAMPLE_TIME);
    encode_u64(out, first);
    encode_u64(out, last);
}

void pf_writer_add_build_id(struct pf_writer *writer, const struct pf_listed_build_id *entry)
{
    metadata_add_build_id(&writer->metadata, entry);
}

/* A data size of 0 marks an unfinished file, which has no feature table. */
static void write_header(struct pf_writer *writer, struct pf_section data)
{
    AUTO_ENCODER struct encoder out = {.swapped = writer->options.is_swapped};
    encode_u64(&out, 0x32454c4946524550); /* "PERFILE2" if little-endian */
    encode_u64(&out, HEADER_SIZE);
    encode_u64(&out, ATTR_STRIDE);
    const struct pf_section sections[] = {writer->attrs, data, {}};
    for (size_t i = 0; i < COUNT_OF(sections); i++) {
        encode_u64(&out, sections[i].offset);
        encode_u64(&out, sections[i].size);
    }
    for (size_t first = 0; first < FEATURE_COUNT; first += 64) {
        uint64_t word = 0;
        for (size_t bit = 0; data.size && bit < 64; bit++)
            word |= (uint64_t)writer->metadata.features[first + bit].is_present << bit;
        encode_u64(&out, word);
    }
    write_at(writer, 0, encoder_bytes(&out));
}

static void write_events(struct pf_writer *writer)
{
    AUTO_ENCODER struct encoder out = {.swapped = writer->options.is_swapped};
    writer->attrs = metadata_encode_events(&writer->metadata, &out, writer->size);
    writer->events_have_changed = false;
    append(writer, &out);
}

/* A feature that is too large for a record is left out, except for tracing data, which has a form of its own. */
static void encode_piped_feature(struct encoder *out, size_t id, struct pf_bytes content)
{
    size_t size = round_up(content.size, 8);
    if (id == PF_FEATURE_TRACING_DATA) {
        size_t start = record_begin(out, PF_RECORD_HEADER_TRACING_DATA, 0);
        encode_u32(out, (uint32_t)size);
        encode_u32(out, 0);
        record_end(out, start);
        encode_padded(out, content, size);
    } else {
        size_t start = record_begin(out, PF_RECORD_HEADER_FEATURE, 0);
        encode_u64(out, id);
        encode_padded(out, content, size);
        record_end(out, start);
    }
}

static void start_file(struct pf_writer *writer)
{
    writer->size = HEADER_SIZE;
    write_events(writer);
    write_header(writer, (struct pf_section){writer->size, 0});

    AUTO_ENCODER struct encoder preamble = {.swapped = writer->options.is_swapped};
    metadata_derive_features(&writer->metadata);
    for (size_t id = 0; id < PF_FEATURE_PACKED; id++)
        if (writer->metadata.features[id].is_present)
            encode_piped_feature(&preamble, id, encoder_bytes(&writer->metadata.features[id].content));
    append(writer, &preamble);
    writer->data_offset = writer->size;
    writer->has_started = true;
}

static void submit_chunk(struct pf_writer *writer)
{
    if (!writer->has_started)
        start_file(writer);
    if (!writer->chunk->buffer.size)
        return;
    worker_submit(writer->worker, writer->chunk);
    writer->chunk = &writer->chunks[(writer->chunk - writer->chunks + 1) % CHUNK_COUNT];
    writer->chunk->buffer.size = 0;
}

static inline void submit_if_full(struct pf_writer *writer)
{
    if (unlikely(writer->chunk->buffer.size >= CHUNK_SIZE))
        submit_chunk(writer);
}

void pf_writer_add_bytes(struct pf_writer *writer, struct pf_bytes records)
{
    encode_bytes(writer->chunk, records);
    submit_if_full(writer);
}

bool pf_writer_add_record(struct pf_writer *writer, const struct pf_record *record)
{
    if (!record->event || record->event->index >= writer->metadata.events.count)
        return false;
    const struct pf_attr *attr = &writer->metadata.events.items[record->event->index].attr;
    bool is_added = encode_record(writer->chunk, attr, record, writer->options.has_stack_ids);
    submit_if_full(writer);
    return is_added;
}

void pf_writer_finish_round(struct pf_writer *writer)
{
    record_end(writer->chunk, record_begin(writer->chunk, PF_RECORD_FINISHED_ROUND, 0));
    submit_if_full(writer);
}

static bool check_writes(const struct pf_writer *writer, struct pf_error *error)
{
    return !writer->error_number || fail(error, "cannot write the recording: %s", strerror(writer->error_number));
}

bool pf_writer_flush(struct pf_writer *writer, struct pf_error *error)
{
    submit_chunk(writer);
    return check_writes(writer, error);
}

static void write_features(struct pf_writer *writer)
{
    metadata_derive_features(&writer->metadata);
    const struct written_feature *features = writer->metadata.features;
    uint64_t offset = writer->size;
    for (size_t id = 0; id < FEATURE_COUNT; id++)
        offset += features[id].is_present ? sizeof(struct pf_section) : 0;

    AUTO_ENCODER struct encoder table = {.swapped = writer->options.is_swapped};
    for (size_t id = 0; id < FEATURE_COUNT; id++) {
        if (!features[id].is_present)
            continue;
        encode_u64(&table, offset);
        encode_u64(&table, features[id].content.buffer.size);
        offset += features[id].content.buffer.size;
    }
    append(writer, &table);
    for (size_t id = 0; id < FEATURE_COUNT; id++)
        append(writer, &features[id].content);
}

bool pf_writer_finish(struct pf_writer *writer, struct pf_error *error)
{
    /* This also keeps a file without records from looking unfinished. */
    pf_writer_finish_round(writer);
    submit_chunk(writer);
    worker_wait(writer->worker);

    struct pf_section data = {writer->data_offset, writer->size - writer->data_offset};
    write_features(writer);
    if (writer->events_have_changed)
        write_events(writer);
    write_header(writer, data);
    return check_writes(writer, error);
}
