#include "libparse/container/inflater.h"

#include "libparse/container/limits.h"

void inflater_start_piece(struct inflater *inflater, struct pf_bytes piece, struct pf_bytes following)
{
    inflater->piece = piece;
    inflater->following = following;
    inflater->is_piece_new = inflater->has_more = true;
}

static enum inflate_result account_for(struct inflater *inflater, struct decoded decoded)
{
    inflater->output.end += decoded.produced;
    inflater->consumed += decoded.consumed;
    inflater->produced += decoded.produced;
    inflater->damage = decoded.damage;
    inflater->has_more = !decoded.ends_piece && !decoded.damage;
    inflater->is_piece_new = false;
    bool is_past_limit = inflater->produced > EXPANSION_ALLOWANCE + ZSTD_EXPANSION_RATIO * inflater->consumed;
    return is_past_limit ? INFLATE_PAST_LIMIT : INFLATE_OK;
}

/* The output moves to the span if it can, so that only a straddling record's start is copied. */
static enum inflate_result adopt(struct inflater *inflater, struct chunk_pool *pool, const struct span *span)
{
    struct feed *output = &inflater->output;
    struct pf_bytes carried = feed_bytes(output);
    bool is_adjacent = output->chunk == span->chunk && output->end == span->start;
    bool has_headroom = output->chunk != span->chunk && span->start == span->chunk->data + SPAN_HEADROOM;
    if (!is_adjacent && carried.size <= (has_headroom ? SPAN_HEADROOM : 0)) {
        if (carried.size)
            memcpy(span->start - carried.size, carried.data, carried.size);
        chunk_drop(output->chunk);
        *output = (struct feed){chunk_hold(span->chunk), span->start - carried.size, span->start};
    } else if (!is_adjacent) {
        if (!feed_make_room(output, pool, span->decoded.produced))
            return INFLATE_NO_ROOM;
        memcpy(output->end, span->start, span->decoded.produced);
    }
    return account_for(inflater, span->decoded);
}

enum inflate_result inflater_read(struct inflater *inflater, struct chunk_pool *pool)
{
    for (;;) {
        if (readahead_is_running(inflater->ahead)) {
            const struct span *span = readahead_next(inflater->ahead, pool);
            if (span)
                return adopt(inflater, pool, span);
            if (readahead_is_running(inflater->ahead))
                return INFLATE_NO_ROOM;
        }
        if (inflater->is_piece_new)
            inflater->decoder.piece = inflater->piece;
        if (!inflater->is_piece_new || !inflater->following.size)
            break;
        readahead_start(inflater->ahead, inflater->following);
    }
    if (!feed_make_room(&inflater->output, pool, ZSTD_BLOCKSIZE_MAX))
        return INFLATE_NO_ROOM;
    return account_for(inflater, decoder_run(&inflater->decoder, inflater->output.end, feed_room(&inflater->output)));
}

void inflater_reset(struct inflater *inflater)
{
    readahead_stop(inflater->ahead);
    decoder_reset(&inflater->decoder);
    feed_clear(&inflater->output);
    inflater->has_more = false;
    inflater->damage = nullptr;
}

void inflater_free(struct inflater *inflater)
{
    readahead_free(inflater->ahead);
    decoder_free(&inflater->decoder);
}
