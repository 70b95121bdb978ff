/* JSON Lines: the file as stored, one object a line. */
#include "support/digits.h"
#include "support/text.h"
#include "tools/common/json.h"
#include "tools/pfdump/census.h"
#include "tools/pfdump/selection.h"

struct lines {
    const struct request *request;
    const struct pf_recording *recording;
    struct buffer *out;
    struct json_renderer json;
    size_t events_written, features_written;
};

/* The visitor for the rest of a line whose first members are written. */
static struct pf_visitor *members(struct lines *lines)
{
    lines->json.needs_comma = true;
    return &lines->json.visitor;
}

/* A pipe can bring events and features at any point, so this is called again at its end. */
static void put_new_metadata(struct lines *lines)
{
    const struct pf_recording *recording = lines->recording;
    const struct pf_event *event;
    while (lines->request->parts & PART_HEADER && (event = pf_recording_event(recording, lines->events_written))) {
        lines->events_written++;
        put_format(lines->out, "{\"kind\":\"event\",\"index\":%u,\"name\":", event->index);
        put_json_string(lines->out, event->name);
        pf_event_describe(recording, event, members(lines));
        put_string(lines->out, "}\n");
    }

    const struct pf_feature *feature;
    while (lines->request->parts & PART_FEATURES &&
           (feature = pf_recording_feature(recording, lines->features_written))) {
        lines->features_written++;
        put_format(lines->out, "{\"kind\":\"feature\",\"id\":%u,\"name\":\"%s\",\"offset\":%llu,\"size\":%zu%s",
                   feature->id, feature->name, (unsigned long long)feature->offset, feature->bytes.size,
                   feature->is_damaged ? ",\"damaged\":true" : "");
        pf_feature_describe(recording, feature, members(lines));
        put_string(lines->out, "}\n");
    }
}

static void put_record(struct lines *lines, const struct pf_record *record)
{
    struct buffer *out = lines->out;
    char *next = buffer_reserve(out, NAME_ROOM + 8 * NUMBER_ROOM);
    next = format_unsigned(stpcpy(next, "{\"kind\":\"record\",\"type\":"), record->type);
    next = format_name(stpcpy(next, ",\"name\":\""), pf_record_type_name(lines->recording, record->type));
    next = format_unsigned(stpcpy(next, "\",\"offset\":"), record->offset);
    if (record->part)
        next = format_unsigned(stpcpy(next, ",\"part\":"), record->part - 1);
    next = format_unsigned(stpcpy(next, ",\"misc\":"), record->misc);
    buffer_commit(out, format_unsigned(stpcpy(next, ",\"size\":"), record->bytes.size));
    pf_record_describe(lines->recording, record, members(lines));
    put_string(out, "}\n");
}

int dump_jsonl(const struct request *request, struct buffer *out)
{
    struct stored_records records = stored_records_open(request);
    struct lines lines = {request, records.recording, out, .json = json_renderer(out)};
    lines.json.with_bulk = request->with_bulk;
    if (request->parts & PART_HEADER) {
        put_string(out, "{\"kind\":\"header\"");
        pf_header_describe(lines.recording, members(&lines));
        put_string(out, "}\n");
    }
    put_new_metadata(&lines);

    struct census census = {};
    const struct pf_record *record;
    while (request->parts & (PART_RECORDS | PART_COUNTS) && (record = stored_records_next(&records))) {
        if (request->parts & PART_COUNTS)
            census_add(&census, record);
        if (request->parts & PART_RECORDS)
            put_record(&lines, record);
        if (may_pause_after(lines.recording, record))
            buffer_flush(out);
    }
    put_new_metadata(&lines);

    if (request->parts & PART_COUNTS) {
        put_string(out, "{\"kind\":\"counts\"");
        census_describe(&census, lines.recording, members(&lines));
        put_string(out, "}\n");
    }
    census_free(&census);
    buffer_flush(out);
    return stored_records_close(&records);
}
