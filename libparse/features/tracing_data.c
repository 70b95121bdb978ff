/* Tracing data: a copy of the parts of tracefs that are needed to read tracepoint samples. */
#include "libparse/events.h"
#include "libparse/features/types.h"
#include "libparse/tracepoint.h"

#include <limits.h>

struct stored_format {
    const char *system;
    struct pf_bytes text;
};

struct tracing_data {
    ARRAY(struct stored_format) formats;
    const char *version;
    bool is_big_endian;
    uint8_t long_size;
    uint32_t page_size;
    struct pf_bytes page_header, event_header, kallsyms, printk_formats, command_lines;
};

static void expect(struct cursor *in, const char *bytes, size_t size)
{
    struct pf_bytes found = cursor_bytes(in, size);
    if (memcmp(found.data, bytes, found.size) != 0)
        cursor_fail(in);
}

static struct pf_bytes read_header_file(struct cursor *in, const char *name)
{
    expect(in, name, strlen(name) + 1);
    return cursor_bytes(in, cursor_u64(in));
}

static void read_formats(struct cursor *in, const char *system, struct tracing_data *data)
{
    for (size_t left = read_count(in, 8); left && cursor_ok(in); left--)
        array_push(&data->formats, (struct stored_format){system, cursor_bytes(in, cursor_u64(in))});
}

/* The caller frees `formats`. */
static struct tracing_data read_tracing_data(struct cursor *in)
{
    static const char magic[] = "\x17\x08\x44tracing";
    struct tracing_data data = {};
    expect(in, magic, strlen(magic));
    data.version = cursor_string(in);
    data.is_big_endian = cursor_u8(in);

    bool was_swapped = in->swapped;
    in->swapped = data.is_big_endian != is_big_endian(false);
    data.long_size = cursor_u8(in);
    data.page_size = cursor_u32(in);
    data.page_header = read_header_file(in, "header_page");
    data.event_header = read_header_file(in, "header_event");
    read_formats(in, "ftrace", &data);
    for (size_t left = read_count(in, 5); left; left--)
        read_formats(in, cursor_string(in), &data);
    data.kallsyms = cursor_bytes(in, cursor_u32(in));
    data.printk_formats = cursor_bytes(in, cursor_u32(in));
    if (strcmp(data.version, "0.5") != 0)
        data.command_lines = cursor_bytes(in, cursor_u64(in));
    in->swapped = was_swapped;
    return data;
}

static struct pf_bytes keep(struct arena *arena, struct pf_bytes bytes)
{
    return (struct pf_bytes){arena_copy(arena, bytes.data, bytes.size), bytes.size};
}

/* NULL if the text is not a format. */
static struct pf_tracepoint *parse(const struct tracing_data *data, const struct stored_format *format,
                                   struct arena *arena)
{
    struct pf_tracepoint *tracepoint = arena_new(arena, struct pf_tracepoint);
    *tracepoint = (struct pf_tracepoint){
        .system = arena_copy(arena, format->system, strnlen(format->system, NAME_MAX)),
        .format = keep(arena, format->text),
        .is_big_endian = data->is_big_endian,
        .long_size = data->long_size,
        .printk_formats = data->printk_formats,
    };
    return tracepoint_parse(tracepoint, arena) ? tracepoint : nullptr;
}

void tracing_data_learn(struct pf_recording *recording, struct cursor *in)
{
    struct tracing_data data = read_tracing_data(in);
    data.printk_formats = keep(&recording->arena, data.printk_formats);
    array_each (format, &data.formats) {
        const struct pf_tracepoint *tracepoint = parse(&data, format, &recording->arena);
        if (tracepoint)
            events_add_tracepoint(recording, tracepoint);
    }
    array_free(&data.formats);
}

static void describe_formats(const struct tracing_data *data, struct pf_visitor *out)
{
    struct arena scratch = {};
    show_list(out, "formats");
    array_each (format, &data->formats) {
        const struct pf_tracepoint *tracepoint = parse(data, format, &scratch);
        show_object(out, nullptr);
        if (tracepoint)
            tracepoint_describe(tracepoint, out);
        else
            show_bulk(out, "unknown_bytes", format->text);
        show_end(out);
    }
    show_end(out);
    arena_free(&scratch);
}

void tracing_data_describe([[maybe_unused]] const struct pf_recording *recording, struct cursor *in,
                           struct pf_visitor *out)
{
    struct tracing_data data = read_tracing_data(in);
    if (out) {
        show_string(out, "version", data.version);
        show_bool(out, "big_endian", data.is_big_endian);
        show_unsigned(out, "long_size", data.long_size);
        show_unsigned(out, "page_size", data.page_size);
        show_bulk(out, "header_page", data.page_header);
        show_bulk(out, "header_event", data.event_header);
        describe_formats(&data, out);
        show_bulk(out, "kallsyms", data.kallsyms);
        show_bulk(out, "printk_formats", data.printk_formats);
        show_bulk(out, "saved_cmdlines", data.command_lines);
    }
    array_free(&data.formats);
}
