/*
 * What all records have in common: a type, an event and perhaps a trailer. A pipe can add events while a checked record
 * waits for its turn, and so change whose it seems to be. No function here relies on the check for staying in bounds.
 */
#include "libparse/records/records.h"

#include "libparse/dialects/dialect.h"
#include "libparse/records/sample.h"
#include "libparse/records/types.h"

constexpr int HEADER_SIZE = sizeof(struct perf_event_header);

const struct record_type *linux_record_type(uint32_t type)
{
    return type < PF_RECORD_HEADER_ATTR ? kernel_record_type(type) : user_record_type(type);
}

const struct record_type *record_type_of(const struct pf_recording *recording, uint32_t type)
{
    const struct dialect *dialect = recording->dialect;
    const struct record_type *own = dialect && dialect->record_type ? dialect->record_type(type) : nullptr;
    return own ?: linux_record_type(type);
}

const char *pf_record_type_name(const struct pf_recording *recording, uint32_t type)
{
    const struct record_type *known = record_type_of(recording, type);
    return known ? known->name : "UNKNOWN";
}

/* NULL if no event has the id. The recorder gives id 0 to the records that it makes itself. */
static inline const struct pf_event *owner_of(const struct pf_recording *recording, uint64_t id,
                                              const struct pf_event *first)
{
    const struct pf_event *event = table_get(&recording->event_index->by_id, id).pointer;
    return likely(event) ? event : id == 0 || recording->dialect->tolerates_unknown_ids ? first : nullptr;
}

static inline const char *find_sample_event(const struct pf_recording *recording, struct pf_bytes bytes,
                                            const struct pf_event **event)
{
    if (unlikely(!recording->events.count))
        return "the sample comes before any event";
    *event = recording->events.items[0];
    size_t place = recording->events.count == 1 ? 0 : event_layout(*event)->sample.id;
    if (!place)
        return nullptr;
    if (unlikely(recording->event_index->conflict))
        return recording->event_index->conflict;
    if (unlikely(bytes.size < place + 8))
        return "the sample is too short for its id";
    const struct pf_event *owner = owner_of(recording, load_u64(bytes.data + place, recording->swapped), *event);
    if (unlikely(!owner))
        return "no event has the sample's id";
    *event = owner;
    return nullptr;
}

static bool may_have_trailer(const struct pf_recording *recording, uint32_t type)
{
    return !recording->dialect->has_trailer || recording->dialect->has_trailer(type);
}

static const char *find_event(const struct pf_recording *recording, struct pf_record *record)
{
    record->event = nullptr;
    if (!recording->events.count || !kernel_record_type(record->type))
        return nullptr;
    const struct event_index *index = recording->event_index;
    const struct event *first = index->first_with_trailer;
    if (!first || !may_have_trailer(recording, record->type)) {
        record->event = recording->events.items[0];
        return nullptr;
    }
    record->event = &first->base;
    size_t place = first->layout.trailer.id;
    if (recording->events.count == 1 || !place)
        return nullptr;
    if (record->bytes.size < HEADER_SIZE + place)
        return "the record is too short for its id";
    const uint8_t *id = record->bytes.data + record->bytes.size - place;
    const struct pf_event *owner = owner_of(recording, load_u64(id, recording->swapped), record->event);
    /* A mapping or a name is good whichever event reported it, as long as its end can be found. */
    if (!owner && index->trailers_differ)
        return "no event has the record's id";
    record->event = owner ?: record->event;
    return nullptr;
}

static const struct layout no_trailer;

static const struct layout *trailer_layout(const struct pf_recording *recording, const struct pf_record *record)
{
    bool has_one = record->event && record->type < PF_RECORD_HEADER_ATTR && may_have_trailer(recording, record->type);
    return has_one ? event_layout(record->event) : &no_trailer;
}

/* A failed cursor if the record is too short for its trailer. */
static struct cursor body_of(const struct pf_recording *recording, const struct pf_record *record)
{
    uint64_t size = (uint64_t)record->bytes.size - HEADER_SIZE - trailer_layout(recording, record)->trailer_size;
    return cursor_at(recording_cursor(recording, record->bytes), HEADER_SIZE, size);
}

/* Gives a cursor over what is left of the body. */
static struct cursor decode_other(struct pf_recording *recording, const struct record_type *type,
                                  struct pf_record *record)
{
    struct cursor body = body_of(recording, record);
    const struct layout *layout = cursor_ok(&body) ? trailer_layout(recording, record) : &no_trailer;
    origin_decode(record, body.end + layout->trailer_size, -1, &layout->trailer, recording->swapped);
    if (type && type->decode) {
        record->fields_in_use = UINT64_MAX;
        type->decode(recording, &body, record);
    }
    return body;
}

[[gnu::noinline]] static const char *check_other(struct pf_recording *recording, struct pf_record *record)
{
    if (record->type == 0)
        return "no record has type 0";
    const char *fault = find_event(recording, record);
    if (fault)
        return fault;
    const struct record_type *type = record_type_of(recording, record->type);
    struct cursor body = decode_other(recording, type, record);
    if (cursor_ok(&body) && type && !type->decode && type->describe)
        type->describe(recording, record, &body, nullptr);
    return cursor_ok(&body) ? nullptr : "the record's fields do not fit its size";
}

const char *record_check(struct pf_recording *recording, struct pf_record *record)
{
    if (record->type != PERF_RECORD_SAMPLE)
        return check_other(recording, record);
    return find_sample_event(recording, record->bytes, &record->event) ?: sample_check(recording, record);
}

static inline uint64_t time_at(const struct pf_recording *recording, struct pf_bytes bytes, size_t place)
{
    return likely(place && place < bytes.size && bytes.size - place >= 8)
               ? load_u64(bytes.data + place, recording->swapped)
               : 0;
}

[[gnu::noinline]] static struct identified identify_other(const struct pf_recording *recording, uint32_t type,
                                                          struct pf_bytes bytes)
{
    struct pf_record record;
    record.type = type;
    record.bytes = bytes;
    find_event(recording, &record);
    size_t from_end = trailer_layout(recording, &record)->trailer.time;
    return (struct identified){record.event, time_at(recording, bytes, from_end ? bytes.size - from_end : 0)};
}

struct identified record_identify(const struct pf_recording *recording, uint32_t type, struct pf_bytes bytes)
{
    if (unlikely(type != PERF_RECORD_SAMPLE))
        return identify_other(recording, type, bytes);
    const struct pf_event *event = recording->events.items[0];
    find_sample_event(recording, bytes, &event);
    return (struct identified){event, time_at(recording, bytes, event_layout(event)->sample.time)};
}

void record_learn(struct pf_recording *recording, const struct pf_record *record)
{
    const struct record_type *type = record_type_of(recording, record->type);
    if (type && type->learn) {
        struct cursor body = body_of(recording, record);
        type->learn(recording, record, &body);
    }
}

void record_decode(struct pf_recording *recording, struct pf_record *record)
{
    if (record->type == PERF_RECORD_SAMPLE)
        sample_decode(recording, record);
    else
        decode_other(recording, record_type_of(recording, record->type), record);
}

static void describe_other(const struct pf_recording *recording, const struct pf_record *record, struct pf_visitor *out)
{
    const struct record_type *type = record_type_of(recording, record->type);
    struct cursor body = body_of(recording, record);
    if (!type) {
        show_bulk(out, "unknown_bytes", cursor_rest(&body));
        return;
    }
    if (type->describe)
        type->describe(recording, record, &body, out);
    if (!type->decode && type == linux_record_type(record->type))
        show_surplus(out, cursor_rest(&body));
    if (trailer_layout(recording, record)->trailer_size) {
        show_object(out, "sample_id");
        origin_describe(record, record->event->attr.sample_type, out);
        show_end(out);
    }
}

void pf_record_describe(const struct pf_recording *recording, const struct pf_record *record, struct pf_visitor *out)
{
    if (record->type == PERF_RECORD_SAMPLE)
        sample_describe(recording, record, out);
    else
        describe_other(recording, record, out);
}
