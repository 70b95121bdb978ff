#include "libparse/container/framing.h"

/* Recorders number their types from the bottom up, so junk is far more likely than a type above this. */
constexpr int LAST_CREDIBLE_TYPE = UINT16_MAX;

enum framing frame_record(const struct pf_recording *recording, struct pf_bytes window, struct pf_record *record)
{
    if (window.size < RECORD_HEADER_SIZE) {
        record->type = 0;
        record->bytes = (struct pf_bytes){window.data, RECORD_HEADER_SIZE};
        record->payload = (struct pf_bytes){};
        return FRAMING_SHORT;
    }
    frame_plain_record(window.data, recording->swapped, record);
    if (!record->type || (record->type > LAST_CREDIBLE_TYPE && !record_type_of(recording, record->type)))
        return FRAMING_JUNK;
    uint32_t first_wide_type = recording->dialect->first_wide_type;
    if (first_wide_type && record->type >= first_wide_type) {
        record->bytes.size |= (size_t)record->misc << 16;
        record->misc = 0;
    }
    if (record->bytes.size < RECORD_HEADER_SIZE)
        return FRAMING_JUNK;
    if (record->bytes.size > window.size)
        return FRAMING_SHORT;

    const struct record_type *type =
        record->type >= FIRST_USER_TYPE ? record_type_of(recording, record->type) : nullptr;
    if (type && type->payload_size) {
        struct cursor body = recording_cursor(recording, bytes_after(record->bytes, RECORD_HEADER_SIZE));
        uint64_t size = type->payload_size(&body);
        if (size > SIZE_MAX / 2)
            return FRAMING_JUNK;
        record->payload = (struct pf_bytes){window.data + record->bytes.size, size};
    }
    return framed_size(record) > window.size ? FRAMING_SHORT : FRAMING_WHOLE;
}

bool starts_with_junk(const struct pf_recording *recording, struct pf_bytes window)
{
    struct pf_record record;
    return frame_record(recording, window, &record) == FRAMING_JUNK;
}

size_t count_leading_zeros(struct pf_bytes bytes)
{
    static const uint8_t zeros[256];
    size_t count = 0;
    while (bytes.size - count >= sizeof zeros && memcmp(bytes.data + count, zeros, sizeof zeros) == 0)
        count += sizeof zeros;
    while (count < bytes.size && !bytes.data[count])
        count++;
    return count;
}

size_t count_trailing(struct pf_bytes bytes, uint8_t value)
{
    size_t count = 0;
    while (count < bytes.size && bytes.data[bytes.size - 1 - count] == value)
        count++;
    return count;
}

struct pf_bytes compressed_content(uint32_t type, struct pf_bytes piece, bool swapped)
{
    struct cursor in = cursor_over(piece, swapped);
    cursor_skip(&in, RECORD_HEADER_SIZE);
    uint64_t size = type == PF_RECORD_COMPRESSED2 ? cursor_u64(&in) : UINT64_MAX;
    return cursor_bytes(&in, size < cursor_left(&in) ? size : cursor_left(&in));
}

bool is_ascii_text(struct pf_bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        if ((bytes.data[i] < ' ' || bytes.data[i] > '~') && bytes.data[i] != '\n' && bytes.data[i] != '\t')
            return false;
    return true;
}
