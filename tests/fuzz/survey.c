/*
 * survey [--stored] [--jobs] FILE...
 *
 * Prints what libparse makes of each file, as a line of JSON. One process reads them all, so that a test can afford to
 * try thousands. A record is [type, time, offset, ip, hash of its bytes and payload, callchain].
 */
#include "support/buffer.h"
#include "support/text.h"

#include <pftools/recording.h>
#include <stdio.h>
#include <zlib.h>

static void put_record(struct buffer *out, const struct pf_record *record)
{
    bool is_sample = record->type == PERF_RECORD_SAMPLE;
    uint64_t checksum = crc32_z(0, record->bytes.data, record->bytes.size);
    if (record->payload.size)
        checksum = crc32_z(checksum, record->payload.data, record->payload.size);
    uint64_t numbers[] = {record->type, record->time, record->offset, is_sample ? record->sample.ip : 0, checksum};
    for (size_t i = 0; i < COUNT_OF(numbers); i++) {
        put_char(out, i ? ',' : '[');
        put_unsigned(out, numbers[i]);
    }
    put_string(out, ",[");
    for (size_t i = 0; is_sample && i < record->sample.callchain.count; i++) {
        put_string(out, i ? "," : "");
        put_unsigned(out, pf_word(record->sample.callchain, i));
    }
    put_string(out, "]]");
}

static void survey(struct buffer *out, const char *path, const struct pf_recording_options *options)
{
    struct pf_error error = {};
    PF_AUTO(pf_recording) *recording = pf_recording_open(path, options, &error);
    put_string(out, "{\"records\":[");
    const struct pf_record *records;
    const char *separator = "";
    for (size_t count; recording && (count = pf_recording_next_batch(recording, &records));)
        for (size_t i = 0; i < count; i++, separator = ",") {
            put_string(out, separator);
            put_record(out, &records[i]);
        }
    put_string(out, "],\"problems\":[");
    const struct pf_problem *problem;
    for (size_t i = 0; recording && (problem = pf_recording_problem(recording, i)); i++) {
        put_string(out, i ? ",[" : "[");
        put_unsigned(out, problem->offset);
        put_char(out, ',');
        put_json_string(out, problem->message);
        put_char(out, ']');
    }
    if (recording && pf_recording_failure(recording))
        error = *pf_recording_failure(recording);
    put_string(out, "],\"error\":");
    put_json_string(out, error.message);
    put_char(out, '}');
}

int main(int count, char **arguments)
{
    struct pf_recording_options options = {};
    AUTO_BUFFER struct buffer out = {};
    for (int i = 1; i < count; i++) {
        if (strcmp(arguments[i], "--stored") == 0) {
            options.order = PF_STORED_ORDER;
        } else if (strcmp(arguments[i], "--jobs") == 0) {
            options.jobs = 2;
        } else {
            out.size = 0;
            survey(&out, arguments[i], &options);
            puts(buffer_string(&out));
        }
    }
    return 0;
}
