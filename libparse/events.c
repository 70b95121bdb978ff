#include "libparse/events.h"

#include "libparse/dialects/dialect.h"
#include "libparse/records/registers.h"
#include "support/error.h"

#include <pftools/tracepoint.h>

/* Far more than any recorder causes. It keeps a pipe that alternates news and samples from taking quadratic time. */
constexpr int MOST_REVISITS = 1 << 20;

struct event_description {
    uint32_t position;
    const char *name;
    struct pf_words ids;
};

struct event_group {
    uint32_t leader, size;
};

/* Events of different types can share a config, so each name in a config's queue is used once, in order. */
struct name_queue {
    struct queued_name {
        const char *name;
        struct queued_name *next;
    } *first, *last;
};

static struct event_index *index_of(struct pf_recording *recording)
{
    if (!recording->event_index)
        recording->event_index = arena_new(&recording->arena, struct event_index);
    return recording->event_index;
}

static struct event_index *index_with_news(struct pf_recording *recording)
{
    index_of(recording)->has_news = true;
    return recording->event_index;
}

static struct event *event_at(const struct pf_recording *recording, size_t position)
{
    return position < recording->events.count ? (struct event *)recording->events.items[position] : nullptr;
}

static const char *keep(struct pf_recording *recording, struct pf_bytes text)
{
    return arena_copy(&recording->arena, text.data, text.size);
}

const struct pf_event *pf_recording_event_with_id(const struct pf_recording *recording, uint64_t id)
{
    return recording->event_index ? table_get(&recording->event_index->by_id, id).pointer : nullptr;
}

void events_bind_id(struct pf_recording *recording, struct pf_event *base, uint64_t id)
{
    union table_value *owner = table_slot(&index_of(recording)->by_id, id);
    if (owner->pointer == base)
        return;
    owner->pointer = base;
    struct event *event = (struct event *)base;
    array_push(&event->ids, id);
    base->ids = event->ids.items;
    base->id_count = event->ids.count;
}

static void bind_ids(struct pf_recording *recording, struct event *event, struct pf_words ids)
{
    for (size_t i = 0; i < ids.count; i++)
        events_bind_id(recording, &event->base, pf_word(ids, i));
}

static void offer_name(struct event *event, const char *name, enum name_source source)
{
    if (name && *name && source >= event->name_source) {
        event->base.name = name;
        event->name_source = source;
    }
}

static void put_spelling(struct buffer *out, const struct event_index *index, const struct pf_event *event)
{
    if (event->tracepoint)
        put_format(out, "%s:%s", event->tracepoint->system, event->tracepoint->name);
    else
        attr_put_name(out, &event->attr, table_get(&index->pmu_names, attr_pmu_type(&event->attr)).pointer);
}

static void derive_name(struct pf_recording *recording, struct event *event)
{
    AUTO_BUFFER struct buffer name = {};
    put_spelling(&name, recording->event_index, &event->base);
    if (!event->base.name || strcmp(event->base.name, buffer_string(&name)) != 0)
        event->base.name = arena_string(&recording->arena, buffer_string(&name));
}

static void choose_name(struct pf_recording *recording, struct event *event)
{
    struct name_queue *queue = table_get(&recording->event_index->names_by_config, event->base.attr.config).pointer;
    if (event->name_source == NAME_DERIVED && queue && queue->first) {
        offer_name(event, queue->first->name, NAME_BY_CONFIG);
        queue->first = queue->first->next;
    }
    const struct dialect *dialect = recording->dialect;
    const char *proposed = dialect->event_name ? dialect->event_name(recording, &event->base) : nullptr;
    if (event->name_source != NAME_DERIVED)
        return;
    if (proposed)
        event->base.name = proposed;
    else
        derive_name(recording, event);
}

static bool is_off_cpu(const struct pf_event *event)
{
    return event->attr.type == PERF_TYPE_SOFTWARE && event->attr.config == PERF_COUNT_SW_BPF_OUTPUT &&
           strcmp(event->name, "offcpu-time") == 0;
}

static void refresh_event(struct pf_recording *recording, struct event *event)
{
    struct pf_event *base = &event->base;
    if (base->attr.type == PERF_TYPE_TRACEPOINT)
        base->tracepoint = table_get(&recording->event_index->tracepoints, base->attr.config).pointer;
    choose_name(recording, event);

    bool has_branch_counters = event->layout.has_branch_counters;
    event->layout = layout_of(&base->attr, recording->dialect->server_pids_bit);
    event->layout.has_branch_counters |= has_branch_counters;
    event->layout.is_off_cpu = is_off_cpu(base) && base->attr.sample_type & PERF_SAMPLE_RAW;
    base->sample_fields = base->attr.sample_type;
    if (event->layout.is_off_cpu)
        base->sample_fields |=
            PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_PERIOD | PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_CGROUP;
}

/* A record's id has to be read before its event is known, so all events must keep it in the same place. */
static void compare_with_others(struct pf_recording *recording, const struct event *event)
{
    struct event_index *index = recording->event_index;
    if (event->layout.sample.id != event_at(recording, 0)->layout.sample.id)
        index->conflict = "the events disagree on where a sample has its id";
    if (!pf_attr_has(&event->base.attr, PF_ATTR_SAMPLE_ID_ALL))
        return;
    if (!index->first_with_trailer)
        index->first_with_trailer = event;
    const struct places *first = &index->first_with_trailer->layout.trailer;
    if (event->layout.trailer.id != first->id)
        index->conflict = "the events disagree on where a record has its id";
    index->trailers_differ |= memcmp(&event->layout.trailer, first, sizeof *first) != 0;
}

struct pf_event *events_add(struct pf_recording *recording, const struct pf_attr *attr, struct pf_words ids)
{
    struct event_index *index = index_of(recording);
    struct event *event = arena_new(&recording->arena, struct event);
    event->base = (struct pf_event){
        .index = (uint32_t)recording->events.count, .attr = *attr, .sample_fields = attr->sample_type};
    event->layout = layout_of(attr, 0);
    array_push(&recording->events, &event->base);
    bind_ids(recording, event, ids);
    compare_with_others(recording, event);
    index->sampling_count += attr->period != 0;
    index->has_branch_counters |= event->layout.has_branch_counters;
    derive_name(recording, event);
    return &event->base;
}

void events_name_by_config(struct pf_recording *recording, uint64_t config, struct pf_bytes name)
{
    union table_value *slot = table_slot(&index_with_news(recording)->names_by_config, config);
    if (!slot->pointer)
        slot->pointer = arena_new(&recording->arena, struct name_queue);
    struct name_queue *queue = slot->pointer;
    struct queued_name *entry = arena_new(&recording->arena, struct queued_name);
    entry->name = keep(recording, (struct pf_bytes){name.data, strnlen((const char *)name.data, name.size)});
    *(queue->first ? &queue->last->next : &queue->first) = entry;
    queue->last = entry;
}

void events_name_by_id(struct pf_recording *recording, uint64_t id, struct pf_bytes name)
{
    struct event *event = table_get(&index_with_news(recording)->by_id, id).pointer;
    if (event)
        offer_name(event, keep(recording, name), NAME_UPDATED);
}

void events_add_description(struct pf_recording *recording, uint32_t position, struct pf_bytes name,
                            struct pf_words ids)
{
    ids.data = arena_copy(&recording->arena, ids.data, ids.count * sizeof(uint64_t));
    array_push(&index_with_news(recording)->descriptions,
               (struct event_description){position, keep(recording, name), ids});
}

void events_add_group(struct pf_recording *recording, uint32_t leader, uint32_t size)
{
    array_push(&index_of(recording)->groups, (struct event_group){leader, size});
}

void events_add_pmu(struct pf_recording *recording, uint32_t type, struct pf_bytes name)
{
    table_slot(&index_with_news(recording)->pmu_names, type)->pointer = (void *)keep(recording, name);
}

void events_add_tracepoint(struct pf_recording *recording, const struct pf_tracepoint *tracepoint)
{
    table_slot(&index_with_news(recording)->tracepoints, tracepoint->id)->pointer = (void *)tracepoint;
}

static void apply_description(struct pf_recording *recording, const struct event_description *description)
{
    struct event *event = nullptr;
    if (description->ids.count)
        event = table_get(&recording->event_index->by_id, pf_word(description->ids, 0)).pointer;
    if (!event)
        event = event_at(recording, description->position);
    if (!event)
        return;
    offer_name(event, description->name, NAME_DESCRIBED);
    if (!event->ids.count)
        bind_ids(recording, event, description->ids);
}

static void apply_group(struct pf_recording *recording, const struct event_group *group)
{
    bool has_branch_counters = false;
    size_t end = group->leader;
    for (struct event *member; end - group->leader < group->size && (member = event_at(recording, end)); end++) {
        if (member->base.leader)
            break;
        member->base.leader = &event_at(recording, group->leader)->base;
        has_branch_counters |= member->layout.has_branch_counters;
    }
    for (size_t i = group->leader; i < end; i++)
        event_at(recording, i)->layout.has_branch_counters = has_branch_counters;
}

static void apply_descriptions_and_groups(struct pf_recording *recording)
{
    struct event_index *index = recording->event_index;
    array_each (description, &index->descriptions)
        apply_description(recording, description);
    array_each (group, &index->groups)
        apply_group(recording, group);
    index->descriptions.count = index->groups.count = 0;
}

/* Events that were settled before are looked at again only if there is news about them. */
static void refresh_events(struct pf_recording *recording)
{
    struct event_index *index = recording->event_index;
    size_t first = index->settled_count;
    if (index->has_news && index->revisits < MOST_REVISITS) {
        index->revisits += first;
        first = 0;
    }
    for (size_t i = first; i < recording->events.count; i++)
        refresh_event(recording, event_at(recording, i));
    index->settled_count = recording->events.count;
    index->has_news = false;
}

bool events_settle(struct pf_recording *recording, struct pf_error *error)
{
    if (!recording->events.count)
        return true;
    struct event_index *index = recording->event_index;
    index->registers = register_names(recording->facts.arch);
    apply_descriptions_and_groups(recording);
    refresh_events(recording);

    size_t sampling = index->sampling_count;
    if (sampling && index->conflict)
        return fail(error, "%s, so their records cannot be told apart", index->conflict);
    if (sampling > 1 && !event_at(recording, 0)->layout.sample.id && !recording->dialect->tolerates_unknown_ids)
        return fail(error, "%zu events take samples without an id, so their records cannot be told apart", sampling);
    return true;
}

void events_free(struct pf_recording *recording)
{
    for (size_t i = 0; i < recording->events.count; i++)
        array_free(&event_at(recording, i)->ids);

    struct event_index *index = recording->event_index;
    if (!index)
        return;
    table_free(&index->by_id);
    table_free(&index->names_by_config);
    table_free(&index->pmu_names);
    table_free(&index->tracepoints);
    array_free(&index->descriptions);
    array_free(&index->groups);
}

const char *pf_event_unit(const struct pf_event *event)
{
    static const char *const hardware[] = {
        "cycles", "instructions", "references", "misses", "branches", "misses", "cycles", "cycles", "cycles", "cycles",
    };
    static const char *const software[] = {
        "nanoseconds", "nanoseconds", "faults", "switches", "migrations", "faults",
        "faults",      "faults",      "faults", nullptr,    nullptr,      "switches",
    };
    const struct pf_attr *attr = &event->attr;
    if (attr->type == PERF_TYPE_HARDWARE)
        return name_of(NAMES(hardware), (uint32_t)attr->config) ?: "events";
    if (attr->type == PERF_TYPE_SOFTWARE)
        return is_off_cpu(event) ? "nanoseconds" : name_of(NAMES(software), attr->config) ?: "events";
    return "events";
}

void pf_event_describe(const struct pf_recording *recording, const struct pf_event *event, struct pf_visitor *out)
{
    AUTO_BUFFER struct buffer text = {};
    put_string(&text, "-e ");
    put_spelling(&text, recording->event_index, event);
    show_string(out, "spelling", buffer_string(&text) + strlen("-e "));
    attr_put_options(&text, &event->attr);
    show_string(out, "options", buffer_string(&text));
    show_string(out, "unit", pf_event_unit(event));

    const char *pmu = table_get(&recording->event_index->pmu_names, attr_pmu_type(&event->attr)).pointer;
    if (pmu)
        show_string(out, "pmu", pmu);
    if (event->leader)
        show_unsigned(out, "group_leader", event->leader->index);
    if (event->is_added_counter)
        show_bool(out, "added_counter", true);
    show_object(out, "attr");
    attr_describe(&event->attr, out);
    show_end(out);
    show_numbers(out, "ids", (struct pf_words){(const uint8_t *)event->ids, (uint32_t)event->id_count, false});
}
