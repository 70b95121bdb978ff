/* The description of a recording's header. */
#include "libparse/fields.h"
#include "libparse/recording.h"

static void describe_section(struct pf_visitor *out, const char *name, struct pf_section section)
{
    show_object(out, name);
    show_unsigned(out, "offset", section.offset);
    show_unsigned(out, "size", section.size);
    show_end(out);
}

static void describe_bitmap(const struct pf_recording *recording, struct pf_visitor *out)
{
    uint64_t bitmap[4] = {};
    array_each (feature, &recording->features)
        if ((*feature)->id < 64 * COUNT_OF(bitmap))
            bitmap[(*feature)->id / 64] |= (uint64_t)1 << (*feature)->id % 64;
    show_addresses(out, "feature_bitmap", (struct pf_words){(const uint8_t *)bitmap, COUNT_OF(bitmap), false});
}

void pf_header_describe(const struct pf_recording *recording, struct pf_visitor *out)
{
    const struct pf_header *header = &recording->header;
    show_string(out, "dialect", header->dialect);
    show_string(out, "container", header->container);
    if (header->wrapper)
        show_string(out, "wrapper", header->wrapper);
    show_string(out, "byte_order", header->is_big_endian ? "big-endian" : "little-endian");
    show_unsigned(out, "header_size", header->size);
    if (strcmp(header->container, "pipe") != 0) {
        show_unsigned(out, "attr_stride", header->attr_stride);
        describe_section(out, "attrs", header->attrs);
        describe_section(out, "data", header->data);
        describe_section(out, "event_types", header->event_types);
        describe_bitmap(recording, out);
    }
    show_list(out, "features");
    array_each (feature, &recording->features)
        show_string(out, nullptr, (*feature)->name);
    show_end(out);
}
