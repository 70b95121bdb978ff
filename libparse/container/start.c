/* What happens between opening the input and delivering the first record. */
#include "libparse/container/header.h"
#include "libparse/container/reader.h"
#include "libparse/events.h"
#include "support/error.h"

#include <sys/param.h>

enum {
    LONGEST_PRELUDE = 100000,
    BYTES_FOR_DETECTION = 16 * MIB, /* more would delay the first record, and stay in memory */
};

static void load_features(struct pf_recording *recording)
{
    const struct chunk *chunk = &recording->reader->input.sources.items[0].chunk;
    struct pf_bytes data = {chunk->data, recording->header.size == PIPE_HEADER_SIZE ? 0 : chunk->size};
    recording->dialect = dialect_detect(recording, (struct pf_bytes){data.data, MIN(data.size, BYTES_FOR_DETECTION)});
    recording->header.dialect = recording->dialect->name;
    if (recording->dialect->start)
        recording->dialect->start(recording);
    for (size_t i = 0; i < recording->features.count; i++)
        features_load(recording, recording->features.items[i]);
    if (recording->dialect->prepare)
        recording->dialect->prepare(recording, data);
}

static void put_initial_records_first(struct pf_recording *recording, struct input *input)
{
    uint32_t id = recording->dialect->initial_records_feature;
    const struct pf_feature *feature = id ? pf_recording_feature_with_id(recording, id) : nullptr;
    if (!feature || !feature->bytes.size || input->is_stream)
        return;
    struct source initial = {.chunk = {.data = (uint8_t *)feature->bytes.data, .size = feature->bytes.size},
                             .offset = feature->offset};
    array_push(&input->sources, initial);
    memmove(input->sources.items + 1, input->sources.items, (input->sources.count - 1) * sizeof initial);
    input->sources.items[0] = initial;
}

static bool ends_prelude(uint32_t type)
{
    return type < FIRST_USER_TYPE || type == PF_RECORD_FINISHED_ROUND || type == PF_RECORD_FINISHED_INIT ||
           type == PF_RECORD_AUXTRACE || type == PF_RECORD_STAT || type == PF_RECORD_STAT_ROUND;
}

static bool read_prelude(struct pf_recording *recording, struct reader *reader, struct pf_error *error)
{
    struct scanner *scanner = &reader->scanner;
    while (reader->prelude.count < LONGEST_PRELUDE && scanner_next(scanner)) {
        scanner_learn(scanner, &scanner->record);
        array_push(&reader->prelude, hold_record(&scanner->record, scanner->chunk));
        if (recording->events.count && ends_prelude(scanner->record.type))
            break;
    }
    if (!scanner_settle_events(scanner))
        return fail(error, "%s", scanner->failure.message);
    if (recording->events.count)
        return true;
    const struct pf_problem *problem = pf_recording_problem(recording, 0);
    return fail(error, "no attribute follows the pipe header at 0x10, so no record can be decoded%s%s",
                problem ? ": " : "", problem ? problem->message : "");
}

bool reader_start(struct pf_recording *recording, struct pf_error *error)
{
    struct reader *reader = recording->reader;
    struct input *input = &reader->input;
    if (!header_read(input, recording, error))
        return false;
    load_features(recording);
    if (recording->events.count && !events_settle(recording, error))
        return false;
    if (recording->header.size != PIPE_HEADER_SIZE && !directory_add_parts(input, recording, error))
        return false;
    /* A round says nothing about the other files of a directory. */
    reader->has_rounds = input->sources.count == 1;
    if (reader->options.order == PF_TIME_ORDER)
        put_initial_records_first(recording, input);

    reader->scanner.recording = recording;
    reader->scanner.input = input;
    reader->scanner.jobs = reader->options.jobs;
    if (!read_prelude(recording, reader, error))
        return false;
    /* Without sample_id_all only samples have times, and sorting them would part them from their maps. */
    reader->sorts = reader->options.order == PF_TIME_ORDER && !recording->dialect->is_stored_in_order &&
                    pf_attr_has(&recording->events.items[0]->attr, PF_ATTR_SAMPLE_ID_ALL);
    return true;
}

void reader_free(struct reader *reader)
{
    pager_free(reader->pager);
    deferral_free(&reader->deferral);
    queue_free(&reader->queue);
    array_free(&reader->prelude);
    scanner_free(&reader->scanner);
    input_free(&reader->input);
    free(reader);
}
