#include "block.h"

#include "tools/common/tool.h"

#include <libdeflate.h>

constexpr int FASTEST_LEVEL = 1;

static void put_base64(struct buffer *out, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    for (size_t i = 0; i < size; i += 3) {
        size_t left = size - i;
        unsigned group = bytes[i] << 16 | (left > 1 ? bytes[i + 1] << 8 : 0) | (left > 2 ? bytes[i + 2] : 0);
        char text[4] = {digits[group >> 18], digits[group >> 12 & 63], left > 1 ? digits[group >> 6 & 63] : '=',
                        left > 2 ? digits[group & 63] : '='};
        put_bytes(out, text, sizeof text);
    }
}

void put_block(struct buffer *out, const char *id, const struct buffer *content)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(FASTEST_LEVEL);
    if (!compressor)
        die("out of memory");
    size_t room = libdeflate_zlib_compress_bound(compressor, content->size);
    AUTO_FREE uint8_t *packed = allocate(room, 1);
    size_t size = libdeflate_zlib_compress(compressor, content->data, content->size, packed, room);
    libdeflate_free_compressor(compressor);

    put_format(out, "<script type=\"application/octet-stream\" id=\"%s\">", id);
    put_base64(out, packed, size);
    put_string(out, "</script>\n");
}

void move_column(struct buffer *columns, struct buffer *column)
{
    put_varint(columns, column->size);
    put_bytes(columns, column->data, column->size);
    buffer_free(column);
    *column = (struct buffer){};
}
