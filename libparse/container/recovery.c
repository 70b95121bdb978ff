/* What the scanner does about damage among the stored records, and what it says. */
#include "libparse/container/header.h"
#include "libparse/container/scanner.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    SEARCH_STEP = 256 * KIB,
    MOST_ZEROS_IN_A_FRAME_END = 2,
    TEXT_BEYOND_CHANCE = 8,
    LARGEST_PID = 1 << 22,
    LARGEST_FEATURE_TABLE = 257 * SECTION_SIZE /* perf leaves a spare entry */
};

static const char torn[] = "its end seems to be overwritten";

static struct window window_from(const struct scanner *scanner, struct pf_bytes rest)
{
    return (struct window){rest, scanner_is_at_final_bytes(scanner), scanner->source->may_be_cut};
}

static struct window stored_window(const struct scanner *scanner)
{
    return window_from(scanner, feed_bytes(scanner->stored));
}

static struct window filled_window(struct scanner *scanner)
{
    scanner_fill(scanner, SEARCH_STEP + RESYNC_LOOKAHEAD);
    return stored_window(scanner);
}

/* A small number, such as an id or the length of a callchain, reads as a type too, with nothing else in its word. */
static bool starts_with_type(const struct pf_recording *recording, struct pf_bytes junk)
{
    struct cursor in = recording_cursor(recording, junk);
    uint32_t type = cursor_u32(&in), misc_and_size = cursor_u32(&in);
    uint32_t pid = cursor_u32(&in), tid = cursor_u32(&in);
    bool names_task = pid && tid && MAX(pid, tid) <= LARGEST_PID;
    return record_type_of(recording, type) && (misc_and_size || type >= FIRST_USER_TYPE || names_task);
}

/* Where the header is wrong about the size of the data, the records run into the table. It points just past itself. */
static bool starts_with_feature_table(const struct scanner *scanner, struct pf_bytes junk)
{
    struct cursor in = recording_cursor(scanner->recording, junk);
    uint64_t distance = cursor_u64(&in) - (scanner->offset + framed_size(&scanner->record));
    return distance && distance <= LARGEST_FEATURE_TABLE && scanner->recording->header.size != PIPE_HEADER_SIZE;
}

/* Nearly any byte can end a piece, and one wrong byte would spread to many samples. */
static bool is_piece_torn(struct pf_bytes content, struct pf_bytes junk)
{
    struct pf_bytes start = {junk.data, MIN(junk.size, 2 * RECORD_HEADER_SIZE)};
    if (count_leading_zeros(start) == start.size)
        return count_trailing(content, 0) > MOST_ZEROS_IN_A_FRAME_END;
    return !is_ascii_text(start) || (content.size >= TEXT_BEYOND_CHANCE &&
                                     is_ascii_text(bytes_after(content, content.size - TEXT_BEYOND_CHANCE)));
}

static bool is_torn(const struct scanner *scanner, struct pf_bytes junk)
{
    struct pf_recording *recording = scanner->recording;
    const struct pf_record *record = &scanner->record;
    if (starts_with_type(recording, junk) || starts_with_feature_table(scanner, junk))
        return false; /* any damage starts later */
    if (record->type == PERF_RECORD_SAMPLE)
        return endings_show_tear(&scanner->endings, record->bytes, junk,
                                 resync_is_one_record(recording, window_from(scanner, junk)));
    return is_compressed_piece(record->type) &&
           is_piece_torn(compressed_content(record->type, record->bytes, recording->swapped), junk);
}

const char *recovery_suspect(struct scanner *scanner, struct pf_bytes junk)
{
    const struct pf_record *record = &scanner->record;
    if (!record_type_of(scanner->recording, record->type))
        return "its type is unknown, and no record follows it";
    if (starts_with_junk(scanner->recording, junk) && is_torn(scanner, junk))
        return torn;
    if (record->type == PERF_RECORD_SAMPLE)
        return nullptr;
    size_t size = record->bytes.size;
    if (resync_find_run(scanner->recording, stored_window(scanner), RECORD_HEADER_SIZE, size) < size)
        return "its size takes in the records after it";
    return nullptr;
}

const char *recovery_suspect_sample(struct scanner *scanner, struct pf_bytes following)
{
    /* What follows is checked when its turn comes, so the quick test of its type goes first. */
    if (following.size < RECORD_HEADER_SIZE || starts_with_type(scanner->recording, following))
        return nullptr;
    return resync_starts_with_damage(scanner->recording, window_from(scanner, following)) && is_torn(scanner, following)
               ? torn
               : nullptr;
}

/* Consumes up to the next run of valid records, or to the end. Says whether there was nothing but zeros. */
static bool skip_to_run(struct scanner *scanner)
{
    bool is_blank = true;
    for (size_t from = 1; !scanner->has_failed; from = 0) {
        struct window window = filled_window(scanner);
        size_t to = MIN(window.bytes.size, SEARCH_STEP);
        size_t found = resync_find_run(scanner->recording, window, from, to);
        is_blank = is_blank && count_leading_zeros((struct pf_bytes){window.bytes.data, found}) == found;
        scanner_consume(scanner, found);
        input_release_behind(scanner->source, scanner->stored->next);
        if (found < to || !to)
            break;
    }
    return is_blank;
}

/* The whole blocks in a piece that is cut, or that ends in zeros, still hold records. If so, it is consumed. */
static bool salvage_piece(struct scanner *scanner, struct window window)
{
    struct pf_record piece;
    struct pf_bytes written = {window.bytes.data, window.bytes.size};
    if (frame_record(scanner->recording, window.bytes, &piece) == FRAMING_JUNK || !is_compressed_piece(piece.type))
        return false;
    written.size = MIN(written.size, piece.bytes.size);
    struct pf_bytes rest = bytes_after(window.bytes, written.size);
    if (!window.is_final || count_leading_zeros(rest) != rest.size)
        return false;
    written.size -= rest.size ? count_trailing(written, 0) : 0;
    uint64_t offset = scanner->offset;
    scanner_consume(scanner, window.bytes.size);
    compressed_add_piece(scanner, piece.type, written, offset);
    return true;
}

static bool is_cut_record(struct scanner *scanner, struct window window)
{
    if (!resync_is_cut_record(scanner->recording, window))
        return false;
    /* Only samples and payloads can hold what looks like records. Elsewhere, those show that the size is wrong. */
    const struct pf_record *record = &scanner->record;
    return record->type == PERF_RECORD_SAMPLE || record->payload.size || is_compressed_piece(record->type) ||
           resync_find_run(scanner->recording, window, 1, window.bytes.size) == window.bytes.size;
}

void recover(struct scanner *scanner, const char *fault)
{
    uint64_t start = scanner->offset;
    uint32_t type = scanner->record.type;
    struct window window = filled_window(scanner);
    if (scanner->has_failed)
        return;
    size_t size = resync_measure_bad_record(scanner->recording, window);
    if (size) {
        scanner_report(scanner, start,
                       "the %s record at %#" PRIx64 " is bad (%s): its %zu bytes, up to %#" PRIx64 ", were skipped",
                       pf_record_type_name(scanner->recording, type), start, fault, size, start + size);
        scanner_consume(scanner, size);
        return;
    }
    if (is_cut_record(scanner, window)) {
        scanner->cut_offset = start;
        if (!salvage_piece(scanner, window))
            scanner_consume(scanner, window.bytes.size);
        return;
    }

    bool is_blank = false;
    if (!salvage_piece(scanner, window)) {
        is_blank = skip_to_run(scanner);
        compressed_note_gap(scanner);
    }
    split_abandon(scanner, true);
    uint64_t skipped = scanner->offset - start;
    bool is_at_end = !feed_bytes(scanner->stored).size;
    if (is_blank)
        scanner_report(scanner, start,
                       "the %" PRIu64 " bytes from %#" PRIx64 " to %#" PRIx64
                       " are zeros, as after a power loss: any records there are lost",
                       skipped, start, scanner->offset);
    else
        scanner_report(scanner, start,
                       "there is no valid record at %#" PRIx64 " (%s): %" PRIu64
                       " bytes were skipped, up to %s at %#" PRIx64,
                       start, fault, skipped, is_at_end ? "the end of the data" : "the next run of valid records",
                       scanner->offset);
}

void recovery_report_end(struct scanner *scanner)
{
    const char *why = scanner->source->why_unfinished;
    uint64_t cut = scanner->cut_offset;
    if (cut != UINT64_MAX)
        scanner_report(scanner, cut,
                       "%s; the record at %#" PRIx64 " ends after %" PRIu64 " bytes and is lost; the %" PRIu64
                       " records before it were read",
                       why ? why : "the recording is cut", cut, scanner->offset - cut, scanner->count);
    else if (why)
        scanner_report(scanner, scanner->offset, "%s; the %" PRIu64 " records up to %#" PRIx64 " were read", why,
                       scanner->count, scanner->offset);
}
