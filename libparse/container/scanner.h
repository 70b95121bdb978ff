/*
 * The scanner finds the valid records in stored order. They come in three
 * layers: as they lie in a source (scanner.c), out of compressed pieces (compressed.c), and out of split ones
 * (split.c).
 */
#pragma once

#include "libparse/container/inflater.h"
#include "libparse/container/input.h"
#include "libparse/container/resync.h"
#include "libparse/container/tears.h"

struct compressed_layer {
    struct inflater inflater;
    struct inflater trace; /* for AUXTRACE payloads, which are frames of their own */
    bool is_used;
    bool follows_bad_record;
    uint64_t piece_offset;
    uint64_t records;
    bool is_broken; /* nothing can be decoded until a frame starts */
    uint64_t lost_offset, lost_pieces, lost_bytes;
};

struct split_layer {
    struct feed joined;
    uint64_t first_offset, last_offset;
    bool is_complete;
};

struct scanner {
    struct pf_recording *recording;
    struct input *input;
    unsigned jobs;

    struct pf_record record; /* the last one found, set up to `time` */
    struct chunk *chunk;     /* which it lies in, until the next one is found */
    uint64_t count;

    size_t source_index;
    struct source *source; /* NULL between two */
    struct feed *stored, mapped;
    uint64_t offset;     /* of the next stored byte */
    uint64_t cut_offset; /* of a record that the source ends in; else UINT64_MAX */
    uint64_t bytes_before_source;

    struct compressed_layer compressed;
    struct split_layer split;
    struct sample_endings endings;
    bool events_may_have_changed;

    bool has_failed;
    struct pf_error failure; /* without the path */
};

/* False at the end, or once it has failed. */
bool scanner_next(struct scanner *scanner);
/* Lets the recording learn from a record. To be called for each, before the next is looked for. */
void scanner_learn(struct scanner *scanner, const struct pf_record *record);

/*
 * Passes over the valid samples and switches that follow in the same chunk, for as long as their times do not go
 * back. Gives the bytes passed, and moves `time` on. This is the loop in which a large recording is read.
 */
size_t scanner_pass_sorted(struct scanner *scanner, uint64_t *time);

/* Brings the events up to date with the records found so far. */
bool scanner_settle_events(struct scanner *scanner);
void scanner_free(struct scanner *scanner);

/* For the layers. */

/* These add the name of a directory's file. Failing returns false. */
[[gnu::format(printf, 3, 4)]] void scanner_report(struct scanner *scanner, uint64_t offset, const char *format, ...);
[[gnu::format(printf, 2, 3)]] bool scanner_fail(struct scanner *scanner, const char *format, ...);
/* Why the framed record is not valid, or NULL. */
const char *scanner_check(struct scanner *scanner);
/* Marks a chunk as made from the pieces of the current source. */
struct chunk *scanner_derive(struct scanner *scanner, struct chunk *chunk);

/* `piece` may be the start of one, if the rest is lost. */
void compressed_add_piece(struct scanner *scanner, uint32_t type, struct pf_bytes piece, uint64_t offset);
bool compressed_next(struct scanner *scanner);
/* Replaces the record's payload with what it decompresses to. False if the record is lost. */
bool compressed_expand_payload(struct scanner *scanner);
/* Bytes were skipped that may have held a piece. */
void compressed_note_gap(struct scanner *scanner);
void compressed_finish(struct scanner *scanner, bool is_loss_reported);

/* Takes note of every record found, be it a piece or not. */
void split_note_record(struct scanner *scanner);
bool split_next(struct scanner *scanner);
void split_abandon(struct scanner *scanner, bool is_loss_reported);

/* recovery.c: consumes the bad record at the start of the stored bytes, and the junk after it. */
void recover(struct scanner *scanner, const char *fault);
/* Why a valid record that is followed by junk, or that seems to hold a sample, cannot be trusted, or NULL. */
const char *recovery_suspect(struct scanner *scanner, struct pf_bytes junk);
/* The same for a sample that is followed by what has the form of a header, which junk may have too. */
const char *recovery_suspect_sample(struct scanner *scanner, struct pf_bytes following);
void recovery_report_end(struct scanner *scanner);

static inline void scanner_consume(struct scanner *scanner, size_t size)
{
    scanner->stored->next += size;
    scanner->offset += size;
}

/* Makes `size` stored bytes available, if there are that many. */
void scanner_fill(struct scanner *scanner, size_t size);

static inline bool scanner_is_at_final_bytes(const struct scanner *scanner)
{
    return scanner->input->descriptor < 0;
}
