#include "libparse/container/limits.h"
#include "libparse/container/reader.h"
#include "libparse/events.h"
#include "support/error.h"

#include <inttypes.h>
#include <stdio.h>

static struct pf_recording *recording_new(const char *path, const struct pf_recording_options *options)
{
    struct pf_recording *recording = allocate(1, sizeof *recording);
    recording->header.path = arena_string(&recording->arena, path);
    recording->reader = allocate(1, sizeof *recording->reader);
    recording->reader->input.descriptor = -1;
    if (options)
        recording->reader->options = *options;
    return recording;
}

static struct pf_recording *refuse(struct pf_recording *recording, const struct pf_error *cause, struct pf_error *error)
{
    fail(error, "%s: %s", recording_name(recording), cause->message);
    pf_recording_free(recording);
    return nullptr;
}

struct pf_recording *pf_recording_open(const char *path, const struct pf_recording_options *options,
                                       struct pf_error *error)
{
    struct pf_recording *recording = recording_new(path, options);
    struct pf_error cause;
    if (!input_open(&recording->reader->input, recording, path, &cause) || !reader_start(recording, &cause))
        return refuse(recording, &cause, error);
    return recording;
}

struct pf_recording *pf_recording_open_bytes(struct pf_bytes bytes, const struct pf_recording_options *options,
                                             struct pf_error *error)
{
    struct pf_recording *recording = recording_new("(memory)", options);
    struct pf_error cause;
    recording->reader->input.bytes = bytes;
    if (!input_unwrap(&recording->reader->input, recording, &cause) || !reader_start(recording, &cause))
        return refuse(recording, &cause, error);
    return recording;
}

void pf_recording_free(struct pf_recording *recording)
{
    if (!recording)
        return;
    reader_free(recording->reader); /* first, because it may have a thread */
    if (recording->dialect && recording->dialect->free)
        recording->dialect->free(recording);
    features_free(recording);
    events_free(recording);
    array_free(&recording->events);
    array_free(&recording->features);
    array_free(&recording->problems);
    arena_free(&recording->arena);
    free(recording);
}

const struct pf_header *pf_recording_header(const struct pf_recording *recording)
{
    return &recording->header;
}

const char *pf_recording_recorder(const struct pf_recording *recording)
{
    return recording->facts.packed_from ?: recording->header.dialect;
}

const struct pf_facts *pf_recording_facts(const struct pf_recording *recording)
{
    return &recording->facts;
}

const struct pf_event *pf_recording_event(const struct pf_recording *recording, size_t index)
{
    return index < recording->events.count ? recording->events.items[index] : nullptr;
}

const struct pf_feature *pf_recording_feature(const struct pf_recording *recording, size_t index)
{
    return index < recording->features.count ? recording->features.items[index] : nullptr;
}

const struct pf_problem *pf_recording_problem(const struct pf_recording *recording, size_t index)
{
    return index < recording->problems.count ? recording->problems.items[index] : nullptr;
}

const struct pf_feature *pf_recording_feature_with_id(const struct pf_recording *recording, uint32_t id)
{
    array_each (feature, &recording->features)
        if ((*feature)->id == id && !(*feature)->is_damaged)
            return *feature;
    return nullptr;
}

static void list_problem(struct pf_recording *recording, uint64_t offset, const char *message)
{
    struct pf_problem *problem = arena_new(&recording->arena, struct pf_problem);
    *problem = (struct pf_problem){offset, message};
    array_push(&recording->problems, problem);
}

static void count_unlisted_problem(struct pf_recording *recording, uint64_t offset)
{
    struct reader *reader = recording->reader;
    if (!reader->unlisted_problems++)
        list_problem(recording, offset, reader->unlisted_summary);
    snprintf(reader->unlisted_summary, sizeof reader->unlisted_summary,
             "%" PRIu64 " further problems, the last at %#" PRIx64 ", are not listed", reader->unlisted_problems,
             offset);
}

void pf_recording_add_problem(struct pf_recording *recording, uint64_t offset, const char *format, ...)
{
    if (recording->problems.count >= MOST_PROBLEMS) {
        count_unlisted_problem(recording, offset);
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    list_problem(recording, offset, arena_vformat(&recording->arena, format, arguments));
    va_end(arguments);
}
