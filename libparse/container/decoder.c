#include "libparse/container/decoder.h"

#include "libparse/container/framing.h"

#include <sys/param.h>

constexpr int BLOCK_HEADER_SIZE = 3;

/* A call that fails does not say what it wrote before. So each gets one block at most, and nothing intact is lost. */
static size_t next_input_size(const struct decoder *decoder)
{
    size_t step = decoder->hint > BLOCK_HEADER_SIZE ? decoder->hint - BLOCK_HEADER_SIZE : BLOCK_HEADER_SIZE;
    return MIN(step, decoder->piece.size);
}

struct decoded decoder_run(struct decoder *decoder, uint8_t *output, size_t room)
{
    if (!decoder->stream)
        decoder->stream = ZSTD_createDStream();
    if (!decoder->stream)
        pf_out_of_memory();
    struct decoded done = {};
    while (!done.produced && decoder->piece.size) {
        ZSTD_inBuffer in = {decoder->piece.data, next_input_size(decoder), 0};
        ZSTD_outBuffer out = {output, room, 0};
        size_t result = ZSTD_decompressStream(decoder->stream, &out, &in);
        if (ZSTD_isError(result)) {
            done.damage = ZSTD_getErrorName(result);
            return done;
        }
        decoder->hint = result;
        decoder->piece = bytes_after(decoder->piece, in.pos);
        done.consumed += in.pos;
        done.produced = out.pos;
    }
    done.ends_piece = !decoder->piece.size;
    return done;
}

void decoder_reset(struct decoder *decoder)
{
    if (decoder->stream)
        ZSTD_DCtx_reset(decoder->stream, ZSTD_reset_session_only);
    *decoder = (struct decoder){.stream = decoder->stream};
}

void decoder_free(struct decoder *decoder)
{
    ZSTD_freeDStream(decoder->stream);
}

bool starts_zstd_frame(struct pf_bytes bytes)
{
    return bytes.size >= 4 && memcmp(bytes.data, "\x28\xb5\x2f\xfd", 4) == 0;
}
