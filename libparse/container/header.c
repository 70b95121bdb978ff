#include "libparse/container/header.h"

#include "libparse/container/limits.h"
#include "libparse/dialects/simpleperf/simpleperf.h"
#include "libparse/events.h"
#include "libparse/features/features.h"
#include "support/error.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    FEATURE_BITS = 256,
    FEATURE_HOSTNAME = 3,
    EVENT_TYPE_SIZE = 72
};

struct file {
    struct pf_recording *recording;
    struct pf_header *header;
    struct cursor all;
    uint64_t size;
    uint64_t used; /* the end of the last section */
    uint32_t features[FEATURE_BITS];
    size_t feature_count;
};

static bool is_inside(const struct file *file, struct pf_section section)
{
    return section.offset <= file->size && section.size <= file->size - section.offset;
}

static uint64_t end_of(struct pf_section section)
{
    return section.size > UINT64_MAX - section.offset ? UINT64_MAX : section.offset + section.size;
}

static bool overlap(struct pf_section a, struct pf_section b)
{
    return MAX(a.offset, b.offset) < MIN(end_of(a), end_of(b));
}

/* Why a section cannot be where it is said to be, or NULL. */
static const char *misplacement(const struct file *file, const struct pf_section *section)
{
    const struct pf_header *header = file->header;
    if (!section->size)
        return nullptr;
    if (!is_inside(file, *section))
        return "reaches past the end of the file";
    if (section->offset < header->size)
        return "overlaps the header";
    if (section != &header->attrs && overlap(*section, header->attrs))
        return "overlaps the attribute section";
    /* A data section that runs off the file has a size that cannot be trusted. */
    if (overlap(*section, header->data) && (is_inside(file, header->data) || section->offset <= header->data.offset))
        return "overlaps the data section";
    return nullptr;
}

static struct cursor use_section(struct file *file, struct pf_section section)
{
    file->used = MAX(file->used, section.size ? end_of(section) : 0);
    return cursor_at(file->all, section.size ? section.offset : 0, section.size);
}

static void list_feature_bits(struct file *file, struct cursor in, unsigned word_bits)
{
    file->feature_count = 0;
    for (uint32_t first = 0; first < FEATURE_BITS; first += word_bits)
        for (uint64_t word = word_bits == 64 ? cursor_u64(&in) : cursor_u32(&in); word; word &= word - 1)
            file->features[file->feature_count++] = first + (uint32_t)__builtin_ctzll(word);
}

static bool announces(const struct file *file, uint32_t id)
{
    for (size_t i = 0; i < file->feature_count; i++)
        if (file->features[i] == id)
            return true;
    return false;
}

static void read_bitmap(struct file *file, struct cursor bitmap)
{
    list_feature_bits(file, bitmap, 64);
    /* perf always writes the host's name. A 32-bit big-endian writer's words are half as wide. */
    if (file->header->is_big_endian && !announces(file, FEATURE_HOSTNAME) && announces(file, FEATURE_HOSTNAME + 32))
        list_feature_bits(file, bitmap, 32);
}

static bool read_fields(struct file *file, struct pf_error *error)
{
    struct pf_header *header = file->header;
    if (file->size >= PIPE_HEADER_SIZE && header->size != OLD_HEADER_SIZE && header->size != FILE_HEADER_SIZE)
        return fail(error, "the header size at 0x8 is %" PRIu64 ", not 16, 72 or 104", header->size);
    if (file->size < MAX(header->size, PIPE_HEADER_SIZE))
        return fail(error, "the file ends at %#" PRIx64 ", inside its header", file->size);
    struct cursor in = cursor_at(file->all, PIPE_HEADER_SIZE, header->size - PIPE_HEADER_SIZE);
    header->attr_stride = cursor_u64(&in);
    header->attrs = cursor_section(&in);
    header->data = cursor_section(&in);
    header->event_types = cursor_section(&in);
    read_bitmap(file, in);
    if (header->data.offset < header->size)
        return fail(error, "the data section at %#" PRIx64 " overlaps the header", header->data.offset);
    return true;
}

static bool read_attr(struct file *file, uint64_t offset, uint64_t *id_bytes, struct pf_error *error)
{
    uint64_t room = file->header->attr_stride - SECTION_SIZE;
    struct cursor in = cursor_at(file->all, offset, room), tail = cursor_at(file->all, offset + room, SECTION_SIZE);
    struct pf_attr attr;
    if (!attr_decode(&in, room, &attr))
        return fail(error,
                    "the attribute at %#" PRIx64 " states a size that does not fit its entry of %" PRIu64 " bytes",
                    offset, room);

    struct pf_section ids = cursor_section(&tail);
    const char *fault = ids.size % 8 ? "is not a whole number of ids" : misplacement(file, &ids);
    if (!fault && (*id_bytes += ids.size) > file->size)
        fault = "overlaps those of other attributes";
    if (fault && file->header->attrs.size > file->header->attr_stride)
        return fail(error, "the id section of the attribute at %#" PRIx64 " (%" PRIu64 " bytes at %#" PRIx64 ") %s",
                    offset, ids.size, ids.offset, fault);
    if (fault) {
        pf_recording_add_problem(file->recording, offset + room,
                                 "the id section of the attribute at %#" PRIx64 " %s; a lone event needs no ids",
                                 offset, fault);
        ids.size = 0;
    }
    in = use_section(file, ids);
    events_add(file->recording, &attr, cursor_words(&in, ids.size / 8));
    return true;
}

static bool read_attrs(struct file *file, struct pf_error *error)
{
    const struct pf_header *header = file->header;
    uint64_t stride = header->attr_stride, id_bytes = 0;
    if (stride < SMALLEST_ATTR + SECTION_SIZE)
        return fail(error, "the attribute size at 0x10 is %" PRIu64 ", less than the smallest there is", stride);
    const char *fault = !header->attrs.size           ? "is empty"
                        : header->attrs.size % stride ? "is not a whole number of attributes"
                                                      : misplacement(file, &header->attrs);
    if (fault)
        return fail(error, "the attribute section (%" PRIu64 " bytes at %#" PRIx64 ") %s, so no record can be decoded",
                    header->attrs.size, header->attrs.offset, fault);
    if (header->attrs.size / stride > MOST_EVENTS)
        return fail(error, "the attribute section at %#" PRIx64 " is past the limit of %d events", header->attrs.offset,
                    MOST_EVENTS);
    use_section(file, header->attrs);
    for (uint64_t offset = header->attrs.offset; offset < end_of(header->attrs); offset += stride)
        if (!read_attr(file, offset, &id_bytes, error))
            return false;
    return true;
}

static void read_event_types(struct file *file)
{
    const struct pf_section *types = &file->header->event_types;
    const char *fault = types->size % EVENT_TYPE_SIZE ? "is not a whole number of entries" : misplacement(file, types);
    if (fault) {
        pf_recording_add_problem(file->recording, types->offset,
                                 "the event types section at %#" PRIx64 " %s: its names are lost", types->offset,
                                 fault);
        return;
    }
    for (struct cursor in = use_section(file, *types); cursor_left(&in);) {
        uint64_t config = cursor_u64(&in);
        events_name_by_config(file->recording, config, cursor_text(&in, EVENT_TYPE_SIZE - sizeof config));
    }
}

static struct pf_section feature_table(const struct file *file)
{
    return (struct pf_section){end_of(file->header->data), file->feature_count * SECTION_SIZE};
}

static const char *locate_feature(const struct file *file, size_t index, struct pf_section *section)
{
    struct pf_section table = feature_table(file);
    struct cursor in = file->all;
    cursor_skip(&in, table.offset);
    cursor_skip(&in, index * SECTION_SIZE);
    *section = cursor_section(&in);
    if (!cursor_ok(&in))
        return "reaches past the end of the file";
    if (!section->offset && !section->size)
        return "has a blank entry in the feature table";
    return overlap(*section, table) ? "overlaps the feature table" : misplacement(file, section);
}

/* Whether the data seems to end where the header says: at the end of the file, or at a table that locates features. */
static bool is_data_end_confirmed(const struct file *file)
{
    uint64_t table_end = end_of(feature_table(file));
    if (!file->feature_count)
        return table_end == file->size || file->used > table_end;
    size_t located = 0;
    bool has_neighbour = false;
    struct pf_section section;
    for (size_t i = file->feature_count; i--;) {
        located += !locate_feature(file, i, &section) && section.offset >= table_end && is_inside(file, section);
        /* Even in a file that is cut, one feature follows the table, or the slots that simpleperf leaves unused. */
        has_neighbour |= section.offset - table_end < FEATURE_BITS * SECTION_SIZE;
    }
    /* Records hold many small numbers. But where the first offset would be, they have a header, which reads as huge. */
    if (section.offset - table_end <= UINT32_MAX)
        return has_neighbour || located;
    return file->header->data.size && 2 * located >= file->feature_count;
}

/* Features that are lost are listed too, because their ids tell the dialect. Neighbours share one message. */
static bool list_features(struct file *file, bool reports_losses)
{
    bool is_whole = true;
    size_t alike = 0;
    for (size_t i = 0; i < file->feature_count; i++) {
        struct pf_section section, following;
        const char *fault = locate_feature(file, i, &section);
        struct cursor in = use_section(file, fault ? (struct pf_section){} : section);
        features_add(file->recording, file->features[i], section.offset, cursor_rest(&in))->is_damaged =
            fault != nullptr;
        is_whole &= !fault;
        if (!fault || !reports_losses)
            continue;
        if (i + 1 < file->feature_count && locate_feature(file, i + 1, &following) == fault) {
            alike++;
            continue;
        }
        uint64_t entry = feature_table(file).offset + (i - alike) * SECTION_SIZE;
        const char *others = alike ? arena_format(&file->recording->arena, ", as are the %zu after it", alike) : "";
        pf_recording_add_problem(file->recording, entry,
                                 "feature %" PRIu32 ", listed at %#" PRIx64 ", %s: it is lost%s",
                                 file->features[i - alike], entry, fault, others);
        alike = 0;
    }
    return is_whole;
}

/* Some writers pad the file to a whole word, and not with zeros. */
static bool is_padding(const struct file *file)
{
    return file->size % 8 == 0 && file->size - file->used < 8;
}

/* simpleperf may rewrite its features without shortening the file, which then still ends with the old meta_info. */
static bool is_left_from_rewriting(const struct file *file, struct pf_bytes rest)
{
    static const char key[] = "simpleperf_version";
    return announces(file, SIMPLEPERF_META_INFO) && !rest.data[rest.size - 1] &&
           memmem(rest.data, rest.size, key, sizeof key);
}

static void report_appended_bytes(struct file *file)
{
    struct cursor in = file->all;
    cursor_skip(&in, MAX(file->used, end_of(feature_table(file))));
    struct pf_bytes rest = cursor_rest(&in);
    uint64_t offset = file->size - rest.size;
    if (signature_of(rest) == SIGNATURE_PERF)
        pf_recording_add_problem(file->recording, offset,
                                 "a further recording starts at %#" PRIx64 ", and was not read", offset);
    else if (rest.size && !is_padding(file) && !is_left_from_rewriting(file, rest))
        pf_recording_add_problem(file->recording, offset,
                                 "%zu bytes of junk at %#" PRIx64 ", after the last feature, were ignored", rest.size,
                                 offset);
}

/* Lists the features. If the header is wrong about the end of the data, says why. */
static const char *read_features(struct file *file)
{
    const struct pf_header *header = file->header;
    bool is_confirmed = is_data_end_confirmed(file);
    if (!header->data.size && !is_confirmed)
        return "the recorder was killed or is still running (the data size at 0x30 is 0), so there are no features, "
               "such as build ids";
    if (!is_inside(file, header->data)) {
        list_features(file, false);
        return arena_format(
            &file->recording->arena,
            "the file is cut at %#" PRIx64 ": the last %" PRIu64 " bytes of the data section are lost%s", file->size,
            MIN(end_of(header->data) - file->size, header->data.size), file->feature_count ? ", and all features" : "");
    }
    if (!is_confirmed && is_inside(file, feature_table(file))) {
        list_features(file, false);
        return arena_format(
            &file->recording->arena, "the header says that the data ends at %#" PRIx64 ", but %s", end_of(header->data),
            file->feature_count ? "no feature table is there, so all features are lost" : "the file goes on");
    }
    if (list_features(file, true))
        report_appended_bytes(file);
    return nullptr;
}

static void add_data(struct input *input, struct pf_section data, const char *why_unfinished, bool may_be_cut)
{
    uint64_t offset = MIN(data.offset, input->bytes.size);
    struct chunk chunk = {.data = (uint8_t *)input->bytes.data + offset,
                          .size = may_be_cut ? input->bytes.size - offset : data.size};
    array_push(&input->sources, (struct source){.chunk = input->is_stream ? (struct chunk){} : chunk,
                                                .offset = offset,
                                                .is_mapped = input->is_mapped,
                                                .may_be_cut = may_be_cut,
                                                .why_unfinished = why_unfinished});
}

bool header_read(struct input *input, struct pf_recording *recording, struct pf_error *error)
{
    const bool is_big_endian_host = __BYTE_ORDER__ == __ORDER_BIG_ENDIAN__;
    struct pf_header *header = &recording->header;
    bool is_headerless = signature_of(input->bytes) == SIGNATURE_HEADERLESS;
    recording->swapped = is_big_endian_host;
    header->size = is_headerless ? FILE_HEADER_SIZE : signature_header_size(input->bytes, &recording->swapped);
    header->is_big_endian = recording->swapped != is_big_endian_host;
    if (!header->container)
        header->container = header->size == PIPE_HEADER_SIZE ? "pipe" : "file";
    if (header->size == PIPE_HEADER_SIZE) {
        add_data(input, (struct pf_section){.offset = PIPE_HEADER_SIZE}, nullptr, true);
        return true;
    }

    struct file file = {.recording = recording,
                        .header = header,
                        .all = recording_cursor(recording, input->bytes),
                        .size = input->bytes.size};
    if (is_headerless && !header_reconstruct(file.all, header))
        return fail(error, "the header at offset 0 is blank, and no attributes follow it: not a recording, or one that "
                           "was killed at its start");
    if ((!is_headerless && !read_fields(&file, error)) || !read_attrs(&file, error))
        return false;
    read_event_types(&file);
    const char *why_unfinished = is_headerless ? "the recorder was killed or is still running (the header at 0x0 is "
                                                 "blank), so there are no features, such as symbols"
                                               : read_features(&file);
    add_data(input, header->data, why_unfinished, why_unfinished != nullptr);
    return true;
}
