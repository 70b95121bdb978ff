/* The default output: everything in the file, for reading. */
#include "support/digits.h"
#include "support/text.h"
#include "tools/common/progress.h"
#include "tools/pfdump/census.h"
#include "tools/pfdump/dump_stacks.h"
#include "tools/pfdump/outline.h"
#include "tools/pfdump/selection.h"

#include <inttypes.h>

/* What follows a record's offset, up to its size. */
struct title {
    uint64_t kind; /* the type and misc that it is for */
    size_t size;
    char text[NAME_ROOM + 2 * NUMBER_ROOM];
};

struct dump {
    struct pf_profile *profile;
    const struct pf_recording *recording;
    struct buffer *out;
    struct outline outline;
    struct dump_stacks *stacks;
    struct title titles[16];
    ARRAY(struct pf_bytes) comms; /* by thread */
    struct arena arena;
};

static void put_header(struct dump *dump)
{
    put_string(dump->out, "HEADER");
    pf_header_describe(dump->recording, outline_start(&dump->outline, true));
    put_string(dump->out, "\n\n");

    const struct pf_event *event;
    for (size_t i = 0; (event = pf_recording_event(dump->recording, i)); i++) {
        put_format(dump->out, "EVENT %zu ", i);
        put_text(dump->out, event->name);
        pf_event_describe(dump->recording, event, outline_start(&dump->outline, true));
        put_string(dump->out, "\n\n");
    }
}

static void put_features(struct dump *dump)
{
    const struct pf_feature *feature;
    for (size_t i = 0; (feature = pf_recording_feature(dump->recording, i)); i++) {
        put_format(dump->out, "FEATURE %u %s, %zu bytes at 0x%" PRIx64 "%s", feature->id, feature->name,
                   feature->bytes.size, feature->offset, feature->is_damaged ? ", damaged" : "");
        pf_feature_describe(dump->recording, feature, outline_start(&dump->outline, true));
        put_string(dump->out, "\n\n");
    }
}

static void put_counters(struct buffer *out, const struct pf_sample *sample)
{
    for (size_t i = 0; i < sample->counter_count; i++) {
        put_string(out, "  counter ");
        put_text(out, sample->counters[i].event->name);
        put_string(out, " +");
        put_unsigned(out, sample->counters[i].delta);
        put_char(out, '\n');
    }
}

static const struct title *title_of(struct dump *dump, const struct pf_record *record)
{
    uint64_t kind = key_of_pair(record->type, record->misc);
    struct title *title = &dump->titles[(record->type * 3 + record->misc) % COUNT_OF(dump->titles)];
    if (unlikely(title->kind != kind || !title->size)) {
        char *next = format_name(stpcpy(title->text, " "), pf_record_type_name(dump->recording, record->type));
        next = format_unsigned(stpcpy(next, " type="), record->type);
        next = format_hex(stpcpy(next, " misc=0x"), record->misc);
        title->size = stpcpy(next, " size=") - title->text;
        title->kind = kind;
    }
    return title;
}

static void put_title(struct dump *dump, const struct pf_record *record)
{
    const struct title *title = title_of(dump, record);
    char *next = buffer_reserve(dump->out, sizeof title->text + 3 * NUMBER_ROOM);
    if (record->part) {
        next = format_unsigned(stpcpy(next, "data."), record->part - 1);
        *next++ = ':';
    }
    next = format_hex(stpcpy(next, "0x"), record->offset);
    memcpy(next, title->text, sizeof title->text);
    buffer_commit(dump->out, format_unsigned(next + title->size, record->bytes.size));
}

static void put_comm(struct dump *dump, const struct pf_thread *thread)
{
    struct pf_bytes *text = array_at(&dump->comms, thread->id);
    if (unlikely(!text->data)) {
        AUTO_BUFFER struct buffer name = {};
        put_escaped(&name, pf_bytes_of(thread->name), "\"");
        *text = pf_bytes_of(arena_format(&dump->arena, " comm=\"%s\"", buffer_string(&name)));
    }
    put_bytes(dump->out, text->data, text->size);
}

static void put_fields(struct dump *dump, const struct pf_record *record)
{
    pf_record_describe(dump->recording, record, outline_start(&dump->outline, false));
    put_char(dump->out, '\n');
}

static void put_record(struct dump *dump, const struct pf_entry *entry)
{
    put_title(dump, entry->record);
    put_fields(dump, entry->record);
}

static void put_sample(struct dump *dump, const struct pf_entry *entry)
{
    const struct pf_sample *sample = entry->sample;
    struct buffer *out = dump->out;
    put_title(dump, entry->record);
    put_comm(dump, sample->thread);
    put_fields(dump, entry->record);
    put_counters(out, sample);
    dump_stacks_add(dump->stacks, pf_profile_frame_ids(dump->profile));
    if (sample->stack_end > PF_STACK_AS_RECORDED) {
        put_string(out, "    (end: ");
        put_string(out, pf_stack_end_name(sample->stack_end));
        put_string(out, ")\n");
    }
}

static void put_records(struct dump *dump, const struct request *request)
{
    struct type_set types = type_set_of(request, dump->recording);
    struct census census = {};
    for (const struct pf_entry *entry; (entry = pf_profile_next(dump->profile));) {
        progress_update(dump->recording);
        if (entry->is_selected && type_set_has(&types, entry->record->type)) {
            census_add(&census, entry->record);
            (entry->sample ? put_sample : put_record)(dump, entry);
        }
        if (may_pause_after(dump->recording, entry->record))
            dump_stacks_flush(dump->stacks);
    }
    if (request->parts & PART_COUNTS) {
        put_string(dump->out, "\nCOUNTS");
        census_describe(&census, dump->recording, outline_start(&dump->outline, true));
        put_char(dump->out, '\n');
    }
    census_free(&census);
    array_free(&types.types);
}

static void put_metadata(struct dump *dump, unsigned parts)
{
    if (parts & PART_HEADER)
        put_header(dump);
    if (parts & PART_FEATURES)
        put_features(dump);
    buffer_flush(dump->out);
}

/* Without records to show, nothing needs ordering or a name. */
static int dump_summary(const struct request *request, struct dump *dump)
{
    struct stored_records records = stored_records_open(request);
    dump->recording = records.recording;
    put_metadata(dump, request->parts);
    if (request->parts & PART_COUNTS) {
        struct census census = {};
        for (const struct pf_record *record; (record = stored_records_next(&records));)
            census_add(&census, record);
        put_string(dump->out, "COUNTS");
        census_describe(&census, dump->recording, outline_start(&dump->outline, true));
        put_char(dump->out, '\n');
        census_free(&census);
    }
    buffer_flush(dump->out);
    return stored_records_close(&records);
}

int dump_text(const struct request *request, struct buffer *out)
{
    struct dump dump = {.out = out, .outline = outline_new(out, request->with_bulk)};
    if (!(request->parts & PART_RECORDS))
        return dump_summary(request, &dump);

    struct pf_profile *profile = dump.profile = tool_open(request->path);
    dump.recording = pf_profile_recording(profile);
    put_metadata(&dump, request->parts);
    pf_profile_skip_stacks(profile);
    pf_profile_merge_strays(profile);
    dump.stacks = dump_stacks_new(profile, out);
    dump.out = dump.outline.out = dump_stacks_text(dump.stacks);
    put_records(&dump, request);
    dump_stacks_finish(dump.stacks);
    array_free(&dump.comms);
    arena_free(&dump.arena);
    int status = tool_check_profile(profile);
    tool_abandon(profile);
    return status;
}
