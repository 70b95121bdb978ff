#include "libparse/writer/metadata.h"
#include "libsym/packed/tables.h"
#include "support/table.h"

#include <endian.h>
#include <pftools/describe.h>
#include <pftools/pack.h>
#include <pftools/writer.h>

enum {
    COMPRESSION_LEVEL = 1,
    RECORDS_PER_ROUND = 4096,
    /* What perf 6.1 knows. It refuses a file that has more. */
    KNOWN_SAMPLE_FIELDS = (PERF_SAMPLE_WEIGHT_STRUCT << 1) - 1,
    KNOWN_BRANCH_TYPES = (1 << 19) - 1,
    REGISTERS_AND_STACK = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER | PERF_SAMPLE_REGS_INTR,
};

constexpr uint64_t KNOWN_FLAGS = (1ULL << PF_ATTR_DEFER_CALLCHAIN) - 1;

struct dropped_type {
    uint32_t type;
    uint64_t count;
};

struct pf_packer {
    struct pf_profile *profile;
    struct pf_recording *recording;
    struct pf_writer *writer;
    struct pack_tables *tables;
    unsigned jobs;
    bool is_linux;

    ARRAY(uint64_t) sample_types; /* of the events that the writer has, by index */
    uint64_t latest_time;         /* since the readers' queues were last emptied */
    uint32_t records_in_round;
    struct interner counter_totals;
    ARRAY(uint64_t) reading;

    struct arena arena;
    ARRAY(struct dropped_type) dropped;
    struct table dropped_positions;
    uint64_t cut_callchains;
    ARRAY(const char *) omissions;
};

static struct pf_attr carried_attr(struct pf_attr attr)
{
    if (attr.sample_type & PERF_SAMPLE_STACK_USER) {
        attr.sample_type |= PERF_SAMPLE_CALLCHAIN;
        attr.flags &= ~(1ULL << PF_ATTR_EXCLUDE_CALLCHAIN_USER);
    }
    /* The register mask and the stack size stay, to tell how the stacks were recorded. */
    attr.sample_type &= KNOWN_SAMPLE_FIELDS & ~REGISTERS_AND_STACK;
    attr.branch_sample_type &= KNOWN_BRANCH_TYPES;
    attr.flags &= KNOWN_FLAGS & ~(1ULL << PF_ATTR_WRITE_BACKWARD);
    attr.aux_action = 0;
    return attr;
}

/* perf refuses a file in which a tracepoint has no format, as in that of a killed recorder. */
static const struct pf_tracepoint *stand_in_format(struct arena *arena, const struct pf_event *event)
{
    const char *letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";
    size_t length = strspn(event->name, letters);
    const char *name = event->name[length] == ':' ? event->name + length + 1 : "";
    bool is_plain = length && *name && !name[strspn(name, letters)];
    struct pf_tracepoint *format = arena_new(arena, struct pf_tracepoint);
    format->system = is_plain ? arena_copy(arena, event->name, length) : "unknown";
    format->long_size = 8;
    format->format = pf_bytes_of(arena_format(arena,
                                              "name: %s\nID: %u\nformat:\n"
                                              "\tfield:unsigned short common_type;\toffset:0;\tsize:2;\tsigned:0;\n"
                                              "\n\nprint fmt: \"\"\n",
                                              is_plain ? name : "unknown", (unsigned)event->attr.config));
    return format;
}

/* A pipe may announce events, ids and names at any time. */
static void carry_events(struct pf_packer *packer)
{
    const struct pf_event *event;
    for (size_t i = 0; (event = pf_recording_event(packer->recording, i)); i++) {
        struct pf_event carried = *event;
        carried.attr = carried_attr(event->attr);
        if (event->attr.type == PERF_TYPE_TRACEPOINT && !event->tracepoint)
            carried.tracepoint = stand_in_format(&packer->arena, event);
        pf_writer_set_event(packer->writer, &carried);
        *array_at(&packer->sample_types, i) = carried.attr.sample_type;
    }
}

struct pf_packer *pf_packer_new(struct pf_profile *profile, int descriptor, unsigned jobs)
{
    struct pf_packer *packer = allocate(1, sizeof *packer);
    packer->profile = profile;
    packer->recording = pf_profile_recording(profile);
    packer->tables = pack_tables_new(profile);
    packer->jobs = jobs;
    const struct pf_header *header = pf_recording_header(packer->recording);
    packer->is_linux = strcmp(header->dialect, "linux") == 0;
    /* In the original's byte order, whatever is not decoded can be copied. */
    packer->writer = pf_writer_new(
        descriptor, &(struct pf_writer_options){.is_swapped = header->is_big_endian != (BYTE_ORDER == BIG_ENDIAN),
                                                .has_stack_ids = true,
                                                .compression_level = COMPRESSION_LEVEL,
                                                .jobs = jobs});
    carry_events(packer);
    return packer;
}

void pf_packer_free(struct pf_packer *packer)
{
    if (!packer)
        return;
    pf_writer_free(packer->writer);
    pack_tables_free(packer->tables);
    array_free(&packer->sample_types);
    interner_free(&packer->counter_totals);
    array_free(&packer->reading);
    array_free(&packer->dropped);
    table_free(&packer->dropped_positions);
    array_free(&packer->omissions);
    arena_free(&packer->arena);
    free(packer);
}

static void drop(struct pf_packer *packer, const struct pf_record *record)
{
    union table_value *position = table_slot(&packer->dropped_positions, record->type);
    if (!position->number) {
        array_push(&packer->dropped, (struct dropped_type){record->type, 0});
        position->number = packer->dropped.count;
    }
    packer->dropped.items[position->number - 1].count++;
}

/* Readers sort by time, and two rounds make them deliver all that they hold. So the order stays the profile's. */
static void keep_order(struct pf_packer *packer, const struct pf_record *record)
{
    if (unlikely(record->time < packer->latest_time)) {
        pf_writer_finish_round(packer->writer);
        pf_writer_finish_round(packer->writer);
    } else if (unlikely(++packer->records_in_round % RECORDS_PER_ROUND == 0)) {
        pf_writer_finish_round(packer->writer);
    }
    packer->latest_time = record->time;
}

/* Other recorders let an unlisted id mean the first event. */
static uint64_t listed_id(const struct pf_packer *packer, const struct pf_record *record)
{
    if (packer->is_linux || !record->event->id_count ||
        pf_recording_event_with_id(packer->recording, record->id) == record->event)
        return record->id;
    return record->event->ids[0];
}

/* Counters are running totals, so they are summed anew, without what the samples that a filter left out counted. */
static struct pf_words recount(struct pf_packer *packer, const struct pf_sample *sample)
{
    const struct pf_record *record = sample->record;
    const struct pf_reading *reading = &record->sample.reading;
    packer->reading.count = 0;
    for (size_t i = 0; i < reading->words.count; i++)
        array_push(&packer->reading, pf_word(reading->words, i));
    for (size_t i = 0; i < reading->count; i++) {
        uint64_t counter[] = {sample->counters[i].event->index,
                              pf_reading_value(reading, i).id ?: record->id ?: (uint64_t)record->cpu,
                              pf_attr_has(&record->event->attr, PF_ATTR_INHERIT) ? sample->thread->task : 0};
        uint64_t *total = &intern(&packer->counter_totals, counter, sizeof counter)->value.number;
        packer->reading.items[i * (reading->words.count / reading->count)] = *total += sample->counters[i].delta;
    }
    return (struct pf_words){(const uint8_t *)packer->reading.items, reading->words.count, false};
}

static void carry_sample(struct pf_packer *packer, const struct pf_sample *sample)
{
    struct pf_record record = *sample->record;
    record.id = listed_id(packer, &record);
    record.sample.stack_id = pack_tables_add_sample(packer->tables, sample);
    record.sample.branches.counters.count = 0;
    if (sample->counter_count && sample->counter_count == record.sample.reading.count)
        record.sample.reading.words = recount(packer, sample);
    if (packer->sample_types.items[sample->event->index] & PERF_SAMPLE_CALLCHAIN)
        record.sample.callchain = pf_profile_callchain(packer->profile);
    if (likely(pf_writer_add_record(packer->writer, &record)))
        return;

    while (record.sample.callchain.count) {
        record.sample.callchain.count /= 2;
        if (pf_writer_add_record(packer->writer, &record)) {
            packer->cut_callchains++;
            return;
        }
    }
    drop(packer, &record);
}

/* Records whose content the packed file has in another form, or that only serve the original's container. */
static bool is_superseded(uint32_t type)
{
    return type == PF_RECORD_CALLCHAIN_DEFERRED ||
           (type >= PF_RECORD_HEADER_ATTR && type <= PF_RECORD_FINISHED_ROUND) || type == PF_RECORD_HEADER_FEATURE ||
           type == PF_RECORD_COMPRESSED || type == PF_RECORD_COMPRESSED2;
}

static bool is_known_to_perf(uint32_t type)
{
    return (type >= PERF_RECORD_MMAP && type < PF_RECORD_CALLCHAIN_DEFERRED) || type == PF_RECORD_ID_INDEX ||
           (type >= PF_RECORD_THREAD_MAP && type <= PF_RECORD_TIME_CONV) || type == PF_RECORD_FINISHED_INIT;
}

static void carry_linux_record(struct pf_packer *packer, const struct pf_record *record)
{
    if (is_known_to_perf(record->type))
        pf_writer_add_bytes(packer->writer, record->bytes);
    else if (!is_superseded(record->type))
        drop(packer, record);
}

/* Other recorders leave out trailers, and have ids and types of their own. */
static void carry_foreign_record(struct pf_packer *packer, const struct pf_entry *entry)
{
    struct pf_record record = *entry->record;
    if ((record.type == PERF_RECORD_MMAP || record.type == PERF_RECORD_MMAP2) && !entry->mapping)
        return;
    if (record.event)
        record.id = listed_id(packer, &record);
    if (!pf_writer_add_record(packer->writer, &record))
        drop(packer, &record);
}

void pf_packer_add(struct pf_packer *packer, const struct pf_entry *entry)
{
    const struct pf_record *record = entry->record;
    bool is_switch = record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE;
    if ((is_switch || record->type == PERF_RECORD_SAMPLE) && !entry->is_selected)
        return;
    if (record->event && unlikely(record->event->index >= packer->sample_types.count))
        carry_events(packer);
    if (record->type < PF_RECORD_HEADER_ATTR)
        keep_order(packer, record);
    if (entry->mapping && entry->mapping->binary)
        pack_tables_add_mapping(packer->tables, record, entry->mapping);

    if (entry->sample)
        carry_sample(packer, entry->sample);
    else if (packer->is_linux)
        carry_linux_record(packer, record);
    else
        carry_foreign_record(packer, entry);
}

[[gnu::format(printf, 2, 3)]] static void omit(struct pf_packer *packer, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    array_push(&packer->omissions, arena_vformat(&packer->arena, format, arguments));
    va_end(arguments);
}

static void list_omitted_fields(struct pf_packer *packer, const struct pf_event *event)
{
    const struct pf_attr *attr = &event->attr;
    if (attr->sample_type & PERF_SAMPLE_REGS_INTR ||
        (attr->sample_type & (PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER)) == PERF_SAMPLE_REGS_USER)
        omit(packer, "the registers in the samples of %s", event->name);
    if (attr->sample_type & ~(uint64_t)KNOWN_SAMPLE_FIELDS)
        omit(packer, "the fields that only its recorder knows (%#llx) in the samples of %s",
             (unsigned long long)(attr->sample_type & ~(uint64_t)KNOWN_SAMPLE_FIELDS), event->name);
    if (attr->branch_sample_type & ~(uint64_t)KNOWN_BRANCH_TYPES)
        omit(packer, "the branch counters of %s", event->name);
    if (attr->config3 || attr->config4 || attr->aux_action)
        omit(packer, "config3, config4 and aux_action in the attribute of %s", event->name);
}

static void list_omitted_records(struct pf_packer *packer)
{
    AUTO_BUFFER struct buffer list = {};
    array_each (dropped, &packer->dropped)
        put_format(&list, "%s%llu %s (type %u)", list.size ? ", " : "", (unsigned long long)dropped->count,
                   pf_record_type_name(packer->recording, dropped->type), dropped->type);
    if (list.size)
        omit(packer, "these records: %s", buffer_string(&list));
    if (pf_recording_facts(packer->recording)->hardware_trace)
        omit(packer, "the hardware trace (%s)", pf_recording_facts(packer->recording)->hardware_trace);
    if (packer->cut_callchains)
        omit(packer, "for perf, the outer part of %llu callchains that do not fit a record; pftools has them whole",
             (unsigned long long)packer->cut_callchains);
}

/* The writer makes these anew, or they would describe what is no longer there. */
static bool is_rewritten(uint32_t feature)
{
    return feature == PF_FEATURE_TRACING_DATA || feature == FEATURE_BUILD_ID || feature == FEATURE_EVENT_DESC ||
           feature == FEATURE_AUXTRACE || feature == FEATURE_SAMPLE_TIME || feature == FEATURE_DIR_FORMAT ||
           feature == FEATURE_COMPRESSED || feature == PF_FEATURE_PACKED;
}

static bool is_among_facts(uint32_t feature)
{
    return (feature >= FEATURE_HOSTNAME && feature <= FEATURE_CPU_DESCRIPTION) || feature == FEATURE_COMMAND_LINE;
}

static void carry_features(struct pf_packer *packer)
{
    /* From 128 up, other recorders have features of their own, by which their files are recognized. */
    const uint32_t first_foreign = 128;
    AUTO_BUFFER struct buffer list = {};
    const struct pf_feature *feature;
    pf_writer_set_facts(packer->writer, pf_recording_facts(packer->recording));
    for (size_t i = 0; (feature = pf_recording_feature(packer->recording, i)); i++) {
        /* perf stops at a feature that lacks its content, and then misses the one that says how to decompress. */
        bool is_flag = feature->id == FEATURE_BRANCH_STACK || feature->id == FEATURE_STAT;
        if (is_rewritten(feature->id) || (!feature->bytes.size && !is_flag))
            continue;
        if (packer->is_linux && feature->id < first_foreign && !feature->is_damaged)
            pf_writer_set_feature(packer->writer, (uint8_t)feature->id, feature->bytes);
        else if (feature->is_damaged || !is_among_facts(feature->id))
            put_format(&list, "%s%s (%u)", list.size ? ", " : "", feature->name, feature->id);
    }
    if (list.size)
        omit(packer, "these features, beyond the names and stacks that came from them: %s", buffer_string(&list));
}

/* With these, perf finds the right files too. */
static void carry_build_ids(struct pf_packer *packer)
{
    const struct pf_facts *facts = pf_recording_facts(packer->recording);
    struct interner listed = {};
    for (size_t i = 0; i < facts->build_id_count; i++) {
        intern_string(&listed, facts->build_ids[i].path)->value.number = true;
        pf_writer_add_build_id(packer->writer, &facts->build_ids[i]);
    }
    const struct pf_binary *binary;
    for (size_t id = 0; !packer->is_linux && (binary = pf_profile_binary(packer->profile, id)); id++) {
        if (!binary->build_id.size || !pack_tables_use(packer->tables, binary) ||
            intern_string(&listed, binary->path)->value.number++)
            continue;
        bool in_kernel = binary->kind == PF_CODE_KERNEL || binary->kind == PF_CODE_MODULE;
        pf_writer_add_build_id(
            packer->writer, &(struct pf_listed_build_id){binary->path, binary->build_id, -1,
                                                         in_kernel ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER});
    }
    interner_free(&listed);
}

bool pf_packer_finish(struct pf_packer *packer, struct pf_error *error)
{
    if (!pf_writer_flush(packer->writer, error))
        return false;
    AUTO_BUFFER struct buffer feature = {};
    pack_tables_encode(packer->tables, packer->jobs, &feature);
    pf_writer_set_feature(packer->writer, PF_FEATURE_PACKED, (struct pf_bytes){(uint8_t *)feature.data, feature.size});

    carry_events(packer);
    for (size_t i = 0; i < packer->sample_types.count; i++)
        list_omitted_fields(packer, pf_recording_event(packer->recording, i));
    list_omitted_records(packer);
    carry_features(packer);
    carry_build_ids(packer);
    struct pf_tally tally = pf_profile_tally(packer->profile);
    pf_writer_set_sample_times(packer->writer, tally.first_time, tally.last_time);
    return pf_writer_finish(packer->writer, error);
}

const char *pf_packer_omission(const struct pf_packer *packer, size_t index)
{
    return index < packer->omissions.count ? packer->omissions.items[index] : nullptr;
}
