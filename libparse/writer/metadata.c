#include "libparse/writer/metadata.h"

#include <endian.h>
#include <unistd.h>

enum {
    NAME_ALIGNMENT = 64,
    MISC_BUILD_ID_SIZE = 0x8000,
};

void metadata_free(struct metadata *metadata)
{
    for (size_t id = 0; id < FEATURE_COUNT; id++)
        encoder_free(&metadata->features[id].content);
    array_free(&metadata->events);
    arena_free(&metadata->arena);
}

static struct pf_bytes keep(struct metadata *metadata, struct pf_bytes bytes)
{
    return bytes.size ? (struct pf_bytes){arena_copy(&metadata->arena, bytes.data, bytes.size), bytes.size} : bytes;
}

static bool has_same_entry(const struct written_event *written, const struct pf_event *event)
{
    uint8_t before[PF_ATTR_ENCODED_SIZE], after[PF_ATTR_ENCODED_SIZE];
    pf_attr_encode(&written->attr, before);
    pf_attr_encode(&event->attr, after);
    return written->name && memcmp(before, after, sizeof before) == 0 && written->ids.count == event->id_count &&
           (!event->id_count || memcmp(written->ids.data, event->ids, event->id_count * sizeof *event->ids) == 0);
}

bool metadata_set_event(struct metadata *metadata, const struct pf_event *event)
{
    struct pf_bytes ids = keep(metadata, (struct pf_bytes){(const uint8_t *)event->ids, event->id_count * 8});
    struct written_event *written = array_at(&metadata->events, event->index);
    bool has_changed = !has_same_entry(written, event);
    *written = (struct written_event){.attr = event->attr,
                                      .name = arena_string(&metadata->arena, event->name),
                                      .ids = {ids.data, (uint32_t)event->id_count, false},
                                      .leader = event->leader ? event->leader->index + 1 : 0};
    const struct pf_tracepoint *tracepoint = event->tracepoint;
    if (tracepoint)
        written->tracepoint = (struct pf_tracepoint){.system = arena_string(&metadata->arena, tracepoint->system),
                                                     .format = keep(metadata, tracepoint->format),
                                                     .long_size = tracepoint->long_size,
                                                     .printk_formats = keep(metadata, tracepoint->printk_formats)};
    return has_changed;
}

static struct encoder *restart_feature(struct metadata *metadata, uint8_t id)
{
    struct written_feature *feature = &metadata->features[id];
    feature->is_present = true;
    feature->content.swapped = metadata->swapped;
    feature->content.buffer.size = 0;
    return &feature->content;
}

struct encoder *metadata_set_feature(struct metadata *metadata, uint8_t id)
{
    metadata->features[id].is_given = true;
    return restart_feature(metadata, id);
}

static void encode_string(struct encoder *out, const char *text)
{
    encode_u32(out, (uint32_t)round_up(strlen(text) + 1, NAME_ALIGNMENT));
    encode_text(out, text, NAME_ALIGNMENT);
}

static void set_text_feature(struct metadata *metadata, uint8_t id, const char *text)
{
    if (text)
        encode_string(metadata_set_feature(metadata, id), text);
}

void metadata_set_facts(struct metadata *metadata, const struct pf_facts *facts)
{
    set_text_feature(metadata, FEATURE_HOSTNAME, facts->hostname);
    set_text_feature(metadata, FEATURE_OS_RELEASE, facts->os_release);
    set_text_feature(metadata, FEATURE_VERSION, facts->recorder_version);
    set_text_feature(metadata, FEATURE_ARCH, facts->arch);
    set_text_feature(metadata, FEATURE_CPU_DESCRIPTION, facts->cpu_description);
    if (facts->cpu_count) {
        struct encoder *out = metadata_set_feature(metadata, FEATURE_CPU_COUNT);
        encode_u32(out, facts->cpu_count);
        encode_u32(out, facts->cpu_count);
    }
    if (facts->command_line) {
        struct encoder *out = metadata_set_feature(metadata, FEATURE_COMMAND_LINE);
        encode_u32(out, 1);
        encode_string(out, facts->command_line);
    }
    if (facts->wall_clock_ns) {
        struct encoder *out = metadata_set_feature(metadata, FEATURE_CLOCK_DATA);
        encode_u32(out, 1);
        encode_u32(out, metadata->events.count ? (uint32_t)metadata->events.items[0].attr.clockid : 0);
        encode_u64(out, facts->wall_clock_ns);
        encode_u64(out, facts->wall_clock_sample_time);
    }
}

void metadata_add_build_id(struct metadata *metadata, const struct pf_listed_build_id *entry)
{
    struct written_feature *feature = &metadata->features[FEATURE_BUILD_ID];
    struct encoder *out = feature->is_present ? &feature->content : restart_feature(metadata, FEATURE_BUILD_ID);
    size_t start = record_begin(out, 0, (uint16_t)(entry->cpumode | MISC_BUILD_ID_SIZE));
    encode_u32(out, (uint32_t)entry->pid);
    encode_padded(out, (struct pf_bytes){entry->id.bytes, entry->id.size}, sizeof entry->id.bytes);
    encode_padded(out, (struct pf_bytes){&entry->id.size, 1}, 4);
    encode_text(out, entry->path, NAME_ALIGNMENT);
    record_end(out, start);
}

static uint8_t reversed(uint8_t byte)
{
    uint8_t result = 0;
    for (unsigned bit = 0; bit < 8; bit++)
        result |= (byte >> bit & 1) << (7 - bit);
    return result;
}

/* The other byte order also fills bit fields from the other end of each byte. */
static void swap_attr(uint8_t *bytes)
{
    for (const char *width = "448888f448888448422448"; *width; width++) {
        size_t size = *width == 'f' ? 8 : (size_t)(*width - '0');
        uint8_t field[8];
        memcpy(field, bytes, size);
        for (size_t i = 0; i < size; i++)
            bytes[i] = *width == 'f' ? reversed(field[i]) : field[size - 1 - i];
        bytes += size;
    }
}

static void encode_attr(struct encoder *out, struct pf_attr attr)
{
    /* The two bits of precise_ip are one number, so their order must survive the reversal. */
    if (out->swapped && (pf_attr_precision(&attr) == 1 || pf_attr_precision(&attr) == 2))
        attr.flags ^= (uint64_t)3 << PF_ATTR_PRECISE_IP;
    uint8_t bytes[PF_ATTR_ENCODED_SIZE];
    pf_attr_encode(&attr, bytes);
    if (out->swapped)
        swap_attr(bytes);
    put_bytes(&out->buffer, bytes, sizeof bytes);
}

struct pf_section metadata_encode_events(const struct metadata *metadata, struct encoder *out, uint64_t offset)
{
    array_each (event, &metadata->events)
        encode_words(out, event->ids);
    array_each (event, &metadata->events) {
        encode_attr(out, event->attr);
        encode_u64(out, offset);
        encode_u64(out, event->ids.count * sizeof(uint64_t));
        offset += event->ids.count * sizeof(uint64_t);
    }
    return (struct pf_section){offset, metadata->events.count * ATTR_STRIDE};
}

static void derive_event_desc(struct metadata *metadata)
{
    struct encoder *out = restart_feature(metadata, FEATURE_EVENT_DESC);
    encode_u32(out, (uint32_t)metadata->events.count);
    encode_u32(out, PF_ATTR_ENCODED_SIZE);
    array_each (event, &metadata->events) {
        encode_attr(out, event->attr);
        encode_u32(out, event->ids.count);
        encode_string(out, event->name ?: "");
        encode_words(out, event->ids);
    }
}

/* A group is a leader and the members that follow it at once. 0 if this event leads none. */
static uint32_t group_size(const struct metadata *metadata, size_t leader)
{
    size_t end = leader + 1;
    while (end < metadata->events.count && metadata->events.items[end].leader == leader + 1)
        end++;
    return end > leader + 1 ? (uint32_t)(end - leader) : 0;
}

static void derive_group_desc(struct metadata *metadata)
{
    uint32_t count = 0;
    for (size_t i = 0; i < metadata->events.count; i++)
        count += group_size(metadata, i) > 0;
    if (!count)
        return;
    struct encoder *out = restart_feature(metadata, FEATURE_GROUP_DESC);
    encode_u32(out, count);
    for (uint32_t i = 0; i < metadata->events.count; i++) {
        if (!group_size(metadata, i))
            continue;
        encode_string(out, "{anon_group}");
        encode_u32(out, i);
        encode_u32(out, group_size(metadata, i));
    }
}

static void derive_tracing_data(struct metadata *metadata)
{
    const struct pf_tracepoint *any = nullptr;
    uint32_t count = 0;
    array_each (event, &metadata->events)
        if (event->tracepoint.system) {
            any = &event->tracepoint;
            count++;
        }
    if (!any)
        return;
    struct encoder *out = restart_feature(metadata, PF_FEATURE_TRACING_DATA);
    encode_text(out, "\027\010Dtracing0.6", 1);
    encode_u8(out, out->swapped != (BYTE_ORDER == BIG_ENDIAN));
    encode_u8(out, any->long_size);
    encode_u32(out, (uint32_t)getpagesize());
    /* These two describe ftrace's own ring buffer, which no perf.data holds, but perf takes the size of long from it.
     */
    const char *page = arena_format(&metadata->arena,
                                    "\tfield: u64 timestamp;\toffset:0;\tsize:8;\tsigned:0;\n"
                                    "\tfield: local_t commit;\toffset:8;\tsize:%u;\tsigned:1;\n"
                                    "\tfield: int overwrite;\toffset:8;\tsize:1;\tsigned:1;\n"
                                    "\tfield: char data;\toffset:%u;\tsize:%u;\tsigned:0;\n",
                                    any->long_size, 8 + any->long_size, getpagesize() - 8 - any->long_size);
    encode_text(out, "header_page", 1);
    encode_u64(out, strlen(page));
    encode_bytes(out, pf_bytes_of(page));
    encode_text(out, "header_event", 1);
    encode_u64(out, 0);
    encode_u32(out, 0); /* ftrace's formats, which can also go as a system */
    encode_u32(out, count);
    array_each (event, &metadata->events) {
        if (!event->tracepoint.system)
            continue;
        encode_text(out, event->tracepoint.system, 1);
        encode_u32(out, 1);
        encode_u64(out, event->tracepoint.format.size);
        encode_bytes(out, event->tracepoint.format);
    }
    encode_u32(out, 0); /* kallsyms */
    encode_u32(out, (uint32_t)any->printk_formats.size);
    encode_bytes(out, any->printk_formats);
    encode_u64(out, 0); /* saved command lines */
}

void metadata_derive_features(struct metadata *metadata)
{
    if (!metadata->features[FEATURE_EVENT_DESC].is_given)
        derive_event_desc(metadata);
    if (!metadata->features[FEATURE_GROUP_DESC].is_given)
        derive_group_desc(metadata);
    if (!metadata->features[PF_FEATURE_TRACING_DATA].is_given)
        derive_tracing_data(metadata);
    /* perf tells the word size of a swapped feature bitmap by this bit, and without it ignores all features. */
    if (metadata->swapped && !metadata->features[FEATURE_HOSTNAME].is_present)
        set_text_feature(metadata, FEATURE_HOSTNAME, "");
}
