#include "libsym/binary/archive.h"

#include "support/cursor.h"

#include <endian.h>
#include <lzma.h>
#include <sys/param.h>
#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

enum {
    STEP = 256 << 10,
    LARGEST_CONTENT = 1 << 30, /* so that a small file cannot ask for all memory */
    GZIP_WINDOW = MAX_WBITS + 16,
    RAW_WINDOW = -MAX_WBITS,
    ZIP_END_SIZE = 22,
    ZIP_DIRECTORY_ENTRY = 0x02014b50,
    ZIP_STORED = 0,
    ZIP_DEFLATED = 8,
};

static bool unpack_xz(struct pf_bytes in, struct buffer *out)
{
    lzma_stream stream = {.next_in = in.data, .avail_in = in.size};
    lzma_ret result = lzma_stream_decoder(&stream, LARGEST_CONTENT, 0);
    while (result == LZMA_OK && out->size < LARGEST_CONTENT) {
        stream.next_out = (uint8_t *)buffer_reserve(out, STEP);
        stream.avail_out = STEP;
        result = lzma_code(&stream, LZMA_FINISH);
        buffer_commit(out, (char *)stream.next_out);
    }
    lzma_end(&stream);
    return result == LZMA_STREAM_END;
}

static bool unpack_deflate(struct pf_bytes in, int window, struct buffer *out)
{
    z_stream stream = {.next_in = in.data, .avail_in = (uInt)MIN(in.size, UINT32_MAX)};
    int result = inflateInit2(&stream, window);
    while (result == Z_OK && out->size < LARGEST_CONTENT) {
        stream.next_out = (uint8_t *)buffer_reserve(out, STEP);
        stream.avail_out = STEP;
        result = inflate(&stream, Z_NO_FLUSH);
        buffer_commit(out, (char *)stream.next_out);
    }
    inflateEnd(&stream);
    return result == Z_STREAM_END;
}

static bool unpack_zstd(struct pf_bytes in, struct buffer *out)
{
    ZSTD_DStream *stream = ZSTD_createDStream();
    ZSTD_inBuffer input = {in.data, in.size, 0};
    size_t result = 1;
    for (bool has_more = stream != nullptr; has_more && out->size < LARGEST_CONTENT;) {
        ZSTD_outBuffer output = {buffer_reserve(out, STEP), STEP, 0};
        result = ZSTD_decompressStream(stream, &output, &input);
        out->size += output.pos;
        has_more = result && !ZSTD_isError(result) && (input.pos < input.size || output.pos == STEP);
    }
    ZSTD_freeDStream(stream);
    return result == 0;
}

static struct pf_bytes content_if(bool is_whole, const struct buffer *room)
{
    return (struct pf_bytes){(const uint8_t *)room->data, is_whole ? room->size : 0};
}

struct pf_bytes decompress(struct pf_bytes compressed, struct buffer *room)
{
    switch (compressed.size ? compressed.data[0] : 0) {
    case 0xfd:
        return content_if(unpack_xz(compressed, room), room);
    case 0x1f:
        return content_if(unpack_deflate(compressed, GZIP_WINDOW, room), room);
    case 0x28:
        return content_if(unpack_zstd(compressed, room), room);
    default:
        return (struct pf_bytes){};
    }
}

/* The directory is read here, because libzip loads libcrypto, which takes longer than a whole small run. */
static struct cursor zip_directory(struct cursor archive)
{
    /* A comment of up to 64 KB may follow the last record. */
    size_t size = cursor_left(&archive);
    for (size_t back = ZIP_END_SIZE; back <= MIN(size, ZIP_END_SIZE + UINT16_MAX); back++) {
        if (memcmp(archive.end - back, "PK\5\6", 4) != 0)
            continue;
        struct cursor end = cursor_at(archive, size - back + 12, 8);
        uint32_t directory_size = cursor_u32(&end), directory_offset = cursor_u32(&end);
        return cursor_at(archive, directory_offset, directory_size);
    }
    return cursor_at(archive, 0, 0);
}

static struct pf_bytes zip_data(struct cursor archive, uint32_t header_offset, uint32_t size)
{
    cursor_skip(&archive, (uint64_t)header_offset + 26);
    uint32_t name_size = cursor_u16(&archive), extra_size = cursor_u16(&archive);
    cursor_skip(&archive, name_size + extra_size);
    return cursor_bytes(&archive, size);
}

/* hiperf leaves out the member's folder. */
static bool is_named(struct pf_bytes stored, const char *name)
{
    size_t length = strlen(name);
    if (stored.size < length || memcmp(stored.data + stored.size - length, name, length) != 0)
        return false;
    return stored.size == length || (!strchr(name, '/') && stored.data[stored.size - length - 1] == '/');
}

struct pf_bytes archive_member(struct pf_bytes bytes, const char *name, struct buffer *room)
{
    struct cursor archive = cursor_over(bytes, BYTE_ORDER == BIG_ENDIAN), in = zip_directory(archive);
    while (cursor_u32(&in) == ZIP_DIRECTORY_ENTRY) {
        cursor_skip(&in, 6); /* versions, flags */
        uint16_t method = cursor_u16(&in);
        cursor_skip(&in, 8); /* time, checksum */
        uint32_t stored_size = cursor_u32(&in);
        cursor_skip(&in, 4); /* size */
        uint32_t name_size = cursor_u16(&in), extra_size = cursor_u16(&in), comment_size = cursor_u16(&in);
        cursor_skip(&in, 8); /* disk, attributes */
        uint32_t header_offset = cursor_u32(&in);
        struct pf_bytes stored_name = cursor_bytes(&in, name_size);
        cursor_skip(&in, extra_size + comment_size);
        if (!cursor_ok(&in) || !is_named(stored_name, name))
            continue;
        struct pf_bytes data = zip_data(archive, header_offset, stored_size);
        if (method == ZIP_STORED)
            return data;
        return content_if(method == ZIP_DEFLATED && unpack_deflate(data, RAW_WINDOW, room), room);
    }
    return (struct pf_bytes){};
}
