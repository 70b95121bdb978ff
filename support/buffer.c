#include "support/buffer.h"

#include "support/digits.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

/* Large enough to make system calls rare, and small enough to stay in the processor's cache. */
constexpr int DRAINED_CAPACITY = 64 << 10;

void buffer_flush(struct buffer *buffer)
{
    if (!buffer->drain || !buffer->size)
        return;
    buffer->drain(buffer);
    buffer->size = 0;
}

void buffer_make_room(struct buffer *buffer, size_t size)
{
    buffer_flush(buffer);
    if (size < buffer->capacity - buffer->size)
        return;
    buffer->capacity = MAX(2 * (buffer->size + size), buffer->drain ? DRAINED_CAPACITY : 256);
    buffer->data = reallocate(buffer->data, buffer->capacity, 1);
}

void buffer_free(struct buffer *buffer)
{
    free(buffer->data);
    *buffer = (struct buffer){.drain = buffer->drain};
}

void put_repeated(struct buffer *buffer, char c, size_t count)
{
    memset(buffer_reserve(buffer, count), c, count);
    buffer->size += count;
}

void put_unsigned(struct buffer *buffer, uint64_t value)
{
    buffer_commit(buffer, format_unsigned(buffer_reserve(buffer, NUMBER_ROOM), value));
}

void put_signed(struct buffer *buffer, int64_t value)
{
    buffer_commit(buffer, format_signed(buffer_reserve(buffer, NUMBER_ROOM), value));
}

void put_hex(struct buffer *buffer, uint64_t value)
{
    buffer_commit(buffer, format_hex(mempcpy(buffer_reserve(buffer, NUMBER_ROOM), "0x", 2), value));
}

void put_hex_bytes(struct buffer *buffer, const void *bytes, size_t size)
{
    for (const uint8_t *byte = bytes; size--; byte++)
        buffer_commit(buffer, format_hex_digits(buffer_reserve(buffer, NUMBER_ROOM), *byte, 2));
}

void put_format(struct buffer *buffer, const char *format, ...)
{
    for (size_t room = 128;;) {
        va_list arguments;
        va_start(arguments, format);
        size_t length = (size_t)vsnprintf(buffer_reserve(buffer, room), room, format, arguments);
        va_end(arguments);
        if (length < room) {
            buffer->size += length;
            return;
        }
        room = length + 1;
    }
}
