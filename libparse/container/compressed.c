/*
 * The records inside compressed pieces. Each zstd block refers back to earlier ones, so after damage nothing can be
 * trusted until a new frame starts: what the decoder made of it would look like records, with the wrong content.
 */
#include "libparse/container/limits.h"
#include "libparse/container/scanner.h"

#include <inttypes.h>

constexpr int WORTH_A_THREAD = 64 * KIB;

static const char impossible_record[] = "it holds a record whose type or size is impossible";

static void report_lost_pieces(struct scanner *scanner)
{
    struct compressed_layer *layer = &scanner->compressed;
    if (layer->lost_pieces)
        scanner_report(scanner, layer->lost_offset,
                       "%" PRIu64 " compressed records from %#" PRIx64 " on (%" PRIu64
                       " bytes) are lost, because they build on damaged data",
                       layer->lost_pieces, layer->lost_offset, layer->lost_bytes);
    layer->lost_pieces = layer->lost_bytes = 0;
    layer->is_broken = false;
}

void compressed_note_gap(struct scanner *scanner)
{
    inflater_reset(&scanner->compressed.inflater);
    scanner->compressed.is_broken = true;
}

static bool break_stream(struct scanner *scanner, const char *cause)
{
    uint64_t offset = scanner->compressed.piece_offset;
    scanner_report(scanner, offset,
                   "the compressed record at %#" PRIx64
                   " is damaged (%s): the rest of it is lost, and the samples just before may be wrong",
                   offset, cause);
    compressed_note_gap(scanner);
    split_abandon(scanner, true);
    return false;
}

static struct pf_bytes bytes_to_read_ahead(struct scanner *scanner)
{
    struct inflater *inflater = &scanner->compressed.inflater;
    struct pf_bytes following = feed_bytes(scanner->stored);
    if (scanner->jobs < 2 || scanner->input->is_stream || following.size < WORTH_A_THREAD)
        return (struct pf_bytes){};
    if (!inflater->ahead)
        inflater->ahead = readahead_new(scanner->recording, &inflater->decoder);
    return following;
}

void compressed_add_piece(struct scanner *scanner, uint32_t type, struct pf_bytes piece, uint64_t offset)
{
    struct compressed_layer *layer = &scanner->compressed;
    struct pf_bytes content = compressed_content(type, piece, scanner->recording->swapped);
    layer->is_used = true;
    layer->piece_offset = offset;
    if (layer->is_broken && !starts_zstd_frame(content)) {
        if (!layer->lost_pieces++)
            layer->lost_offset = offset;
        layer->lost_bytes += piece.size;
        return;
    }
    report_lost_pieces(scanner);
    inflater_start_piece(&layer->inflater, content, bytes_to_read_ahead(scanner));
}

static bool refuse(struct scanner *scanner, enum inflate_result result, uint64_t offset)
{
    struct pf_error cause;
    if (result == INFLATE_NO_ROOM)
        return spool_failed(&cause) || scanner_fail(scanner, "%s", cause.message);
    return scanner_fail(
        scanner, "the compressed data at %#" PRIx64 " expands past the limit for a recording of its size", offset);
}

static bool is_impossible(enum framing framing, const struct pf_record *record)
{
    return framing == FRAMING_JUNK || is_compressed_piece(record->type) || framed_size(record) > LARGEST_RECORD;
}

/* A damaged block may still decode. If that shows in one of its headers, the records before are no more to be trusted.
 */
static bool has_sound_headers(const struct pf_recording *recording, struct pf_bytes block)
{
    for (struct pf_record record;; block = bytes_after(block, framed_size(&record))) {
        if (likely(block.size >= RECORD_HEADER_SIZE)) {
            frame_plain_record(block.data, recording->swapped, &record);
            prefetch_records(block.data, record.bytes.size);
            if (likely(record.type == PERF_RECORD_SAMPLE && record.bytes.size >= RECORD_HEADER_SIZE &&
                       record.bytes.size <= block.size))
                continue;
        }
        enum framing framing = frame_record(recording, block, &record);
        if (framing != FRAMING_WHOLE || is_impossible(framing, &record))
            return !is_impossible(framing, &record);
    }
}

static bool inflate_more(struct scanner *scanner)
{
    struct compressed_layer *layer = &scanner->compressed;
    if (layer->inflater.damage)
        return break_stream(scanner, layer->inflater.damage);
    if (!layer->inflater.has_more)
        return false;
    if (layer->records > RECORD_ALLOWANCE + RECORDS_PER_COMPRESSED_BYTE * layer->inflater.consumed)
        return refuse(scanner, INFLATE_PAST_LIMIT, layer->piece_offset);
    enum inflate_result result = inflater_read(&layer->inflater, &scanner->input->pool);
    if (result != INFLATE_OK)
        return refuse(scanner, result, layer->piece_offset);
    return has_sound_headers(scanner->recording, feed_bytes(&layer->inflater.output)) ||
           break_stream(scanner, impossible_record);
}

bool compressed_next(struct scanner *scanner)
{
    struct compressed_layer *layer = &scanner->compressed;
    struct feed *output = &layer->inflater.output;
    struct pf_record *record = &scanner->record;
    while (!scanner->has_failed) {
        enum framing framing = frame_record(scanner->recording, feed_bytes(output), record);
        if (is_impossible(framing, record))
            return break_stream(scanner, impossible_record);
        if (framing == FRAMING_SHORT) {
            if (!inflate_more(scanner))
                return false;
            continue;
        }
        const char *fault = scanner_check(scanner);
        /* An unlisted event or an odd record of another type can be the recorder's doing, but not a misshapen sample.
         */
        if (fault && (layer->follows_bad_record || (record->type == PERF_RECORD_SAMPLE && record->event)))
            return break_stream(scanner, fault);
        layer->follows_bad_record = fault != nullptr;
        layer->records++;
        output->next += framed_size(record);
        if (!fault) {
            record->offset = layer->piece_offset;
            scanner->chunk = scanner_derive(scanner, output->chunk);
            return true;
        }
        scanner_report(scanner, layer->piece_offset,
                       "a %s record in the compressed record at %#" PRIx64 " is bad (%s), and was skipped",
                       pf_record_type_name(scanner->recording, record->type), layer->piece_offset, fault);
    }
    return false;
}

bool compressed_expand_payload(struct scanner *scanner)
{
    struct pf_record *record = &scanner->record;
    struct inflater *trace = &scanner->compressed.trace;
    if (!scanner->recording->dialect->compresses_auxtrace || !scanner->compressed.is_used || !record->payload.size)
        return true;

    /* The record and its payload are to lie in one chunk. */
    inflater_reset(trace);
    if (!feed_make_room(&trace->output, &scanner->input->pool, record->bytes.size))
        return refuse(scanner, INFLATE_NO_ROOM, record->offset);
    trace->output.end = mempcpy(trace->output.end, record->bytes.data, record->bytes.size);
    for (inflater_start_piece(trace, record->payload, (struct pf_bytes){}); trace->has_more;) {
        enum inflate_result result = inflater_read(trace, &scanner->input->pool);
        if (trace->damage) {
            scanner_report(scanner, record->offset, "the compressed trace at %#" PRIx64 " is damaged (%s), and is lost",
                           record->offset, trace->damage);
            return false;
        }
        if (result != INFLATE_OK || feed_bytes(&trace->output).size > LARGEST_RECORD)
            return refuse(scanner, result, record->offset);
    }
    record->bytes.data = trace->output.next;
    record->payload = bytes_after(feed_bytes(&trace->output), record->bytes.size);
    scanner->chunk = scanner_derive(scanner, trace->output.chunk);
    return true;
}

void compressed_finish(struct scanner *scanner, bool is_loss_reported)
{
    struct compressed_layer *layer = &scanner->compressed;
    if (feed_bytes(&layer->inflater.output).size && !is_loss_reported)
        scanner_report(scanner, layer->piece_offset,
                       "the compressed data ends at %#" PRIx64 " inside a record, which is lost", layer->piece_offset);
    report_lost_pieces(scanner);
    inflater_reset(&layer->inflater);
    layer->follows_bad_record = false;
}
