#include "tools/pfdump/census.h"

void census_add(struct census *census, const struct pf_record *record)
{
    table_slot(&census->records, record->type)->number++;
    if (record->type == PERF_RECORD_SAMPLE) {
        struct event_count *count = array_at(&census->events, record->event->index);
        count->samples++;
        count->period += record->sample.period;
    }
}

static void visit_all(struct pf_visitor *out, const struct pf_field *fields, size_t count)
{
    for (size_t i = 0; i < count; i++)
        out->visit(out, &fields[i]);
}

#define VISIT(out, ...) visit_all(out, (struct pf_field[]){__VA_ARGS__}, COUNT_OF(((struct pf_field[]){__VA_ARGS__})))

static int by_key(const void *a, const void *b)
{
    return COMPARE(((const struct table_entry *)a)->key, ((const struct table_entry *)b)->key);
}

void census_describe(struct census *census, const struct pf_recording *recording, struct pf_visitor *out)
{
    const struct pf_field object = {.kind = PF_FIELD_OBJECT}, end = {.kind = PF_FIELD_END};
    AUTO_ARRAY ARRAY(struct table_entry) types = {};
    uint64_t total = 0;
    table_each (entry, &census->records)
        total += array_push(&types, *entry)->value.number;
    array_sort(&types, by_key);

    VISIT(out, {"records", .number = total}, {"types", .kind = PF_FIELD_LIST});
    array_each (type, &types)
        VISIT(out, object, {"type", .number = type->key},
              {"name", PF_FIELD_TEXT, .bytes = pf_bytes_of(pf_record_type_name(recording, type->key))},
              {"count", .number = type->value.number}, end);
    VISIT(out, end, {"events", .kind = PF_FIELD_LIST});
    const struct pf_event *event;
    for (size_t i = 0; (event = pf_recording_event(recording, i)); i++) {
        struct event_count count = *array_at(&census->events, i);
        VISIT(out, object, {"name", PF_FIELD_TEXT, .bytes = pf_bytes_of(event->name)},
              {"samples", .number = count.samples}, {"period", .number = count.period}, end);
    }
    VISIT(out, end);
}

void census_free(struct census *census)
{
    table_free(&census->records);
    array_free(&census->events);
}
