#include "libsym/binary/build_id.h"

#include "support/file.h"

#include <elf.h>
#include <sys/param.h>
#include <unistd.h>

struct pf_build_id build_id_of(struct pf_bytes bytes)
{
    struct pf_build_id id = {.size = (uint8_t)MIN(bytes.size, sizeof id.bytes)};
    if (id.size)
        memcpy(id.bytes, bytes.data, id.size);
    return id;
}

static struct pf_bytes take_padded(struct cursor *in, uint32_t size)
{
    struct pf_bytes bytes = cursor_bytes(in, size);
    cursor_skip(in, MIN(-size % 4, cursor_left(in)));
    return bytes;
}

struct pf_build_id build_id_in_notes(struct cursor notes)
{
    while (cursor_left(&notes)) {
        uint32_t name_size = cursor_u32(&notes), content_size = cursor_u32(&notes), type = cursor_u32(&notes);
        struct pf_bytes name = take_padded(&notes, name_size), content = take_padded(&notes, content_size);
        if (type == NT_GNU_BUILD_ID && name.size == sizeof "GNU" && memcmp(name.data, "GNU", name.size) == 0)
            return build_id_of(content);
    }
    return (struct pf_build_id){};
}

struct pf_build_id build_id_of_running_kernel(void)
{
    struct stat status;
    uint8_t notes[4096];
    int descriptor = open_regular_file("/sys/kernel/notes", &status);
    if (descriptor < 0)
        return (struct pf_build_id){};
    ssize_t size = read(descriptor, notes, sizeof notes);
    close(descriptor);
    return build_id_in_notes(cursor_over((struct pf_bytes){notes, (size_t)MAX(size, 0)}, false));
}

struct pf_build_id build_id_trimmed(struct pf_build_id id)
{
    static const uint8_t zeros[sizeof id.bytes];
    static const uint8_t usual_sizes[] = {0, 8, 16};
    for (size_t i = 0; i < COUNT_OF(usual_sizes) && id.size == sizeof id.bytes; i++)
        if (memcmp(id.bytes + usual_sizes[i], zeros, sizeof id.bytes - usual_sizes[i]) == 0)
            id.size = usual_sizes[i];
    return id;
}

bool build_ids_equal(const struct pf_build_id *a, const struct pf_build_id *b)
{
    struct pf_build_id padded_a = build_id_of((struct pf_bytes){a->bytes, a->size});
    struct pf_build_id padded_b = build_id_of((struct pf_bytes){b->bytes, b->size});
    return a->size && b->size && memcmp(padded_a.bytes, padded_b.bytes, sizeof padded_a.bytes) == 0;
}

struct build_id_text build_id_spell(const struct pf_build_id *id)
{
    struct build_id_text text = {};
    for (size_t i = 0; i < id->size; i++) {
        text.hex[2 * i] = "0123456789abcdef"[id->bytes[i] >> 4];
        text.hex[2 * i + 1] = "0123456789abcdef"[id->bytes[i] & 15];
    }
    return text;
}
