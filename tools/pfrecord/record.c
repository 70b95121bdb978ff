#include "tools/pfrecord/record.h"

#include "tools/common/staged.h"
#include "tools/common/tool.h"
#include "tools/pfrecord/existing.h"
#include "tools/pfrecord/packing.h"
#include "tools/pfrecord/rings.h"
#include "tools/pfrecord/system.h"

#include <fcntl.h>
#include <unistd.h>

constexpr int FLUSH_INTERVAL = 100; /* milliseconds: the most that a killed run loses */

struct recorder {
    struct run *run;
    const struct events *events;
    counter_list *counters;
    struct rings rings;
    struct pf_writer *writer;
    struct staged_file *staged;
    int descriptor;
};

void record_check_output(void)
{
    const char *path = request.output;
    struct stat status;
    if (!strcmp(path, "-") || (stat(path, &status) == 0 && !S_ISREG(status.st_mode)))
        die("cannot record to %s: the output must be a regular file", path);
    bool exists = lstat(path, &status) == 0;
    if (!exists && (errno != ENOENT || !*path || path[strlen(path) - 1] == '/'))
        die("cannot create %s: %m", path);
    if (exists && !shared.force)
        die("%s exists; pass --force to replace it", path);
}

/* Does all that can fail before the command runs. The file has no name yet, so an old one is safe. */
static void begin_file(struct recorder *recorder)
{
    recorder->staged = staged_create(request.output, shared.force);
    recorder->descriptor = fcntl(recorder->staged->descriptor, F_DUPFD_CLOEXEC, 0);
    if (recorder->descriptor < 0)
        die("cannot create %s: %m", request.output);
    struct pf_writer *writer = recorder->writer = pf_writer_new(recorder->descriptor, &(struct pf_writer_options){});
    array_each (event, &recorder->events->list)
        pf_writer_set_event(writer, event);
    describe_machine(writer, recorder->events);
    if (request_attaches()) {
        /* In this order, no mapping falls between the description and the kernel's reports. */
        counters_start(recorder->counters, recorder->events->tracker);
        describe_tasks(writer, recorder->events);
    }
    struct pf_error error;
    if (!pf_writer_flush(writer, &error))
        die("%s: %s", request.output, error.message);
}

static bool stream(struct recorder *recorder, struct pf_error *error)
{
    struct run *run = recorder->run;
    for (bool has_targets = true; has_targets && !run_is_over(run);) {
        /* A command's counters hang up just before its exit status is there. */
        has_targets = rings_wait(&recorder->rings, run->signals, run_milliseconds_left(run, FLUSH_INTERVAL)) ||
                      !request_attaches();
        if (rings_drain(&recorder->rings, recorder->writer))
            pf_writer_finish_round(recorder->writer);
        if (!pf_writer_flush(recorder->writer, error))
            return false;
    }
    return true;
}

/* A LOST record comes only with the next one that fits, and only for a full buffer. These totals have all losses. */
static void add_loss_totals(struct recorder *recorder)
{
    uint64_t total = 0;
    array_each (event, &recorder->events->list) {
        struct pf_record loss = {.type = PERF_RECORD_LOST_SAMPLES, .event = event, .id = event->ids[0]};
        total += loss.lost.count = counters_lost(recorder->counters, event);
        if (loss.lost.count)
            pf_writer_add_record(recorder->writer, &loss);
    }
    if (total > recorder->rings.lost)
        recorder->rings.lost = total;
}

static bool finish_file(struct recorder *recorder, struct pf_error *error)
{
    rings_drain(&recorder->rings, recorder->writer);
    add_loss_totals(recorder);
    pf_writer_set_sample_times(recorder->writer, recorder->rings.first_time, recorder->rings.last_time);
    return pf_writer_finish(recorder->writer, error);
}

static bool record_until_over(struct recorder *recorder)
{
    /* Deleting a large old file takes long enough for the buffers to overflow, so that is put off. */
    int replaced = open(request.output, O_PATH | O_CLOEXEC);
    staged_commit(recorder->staged);
    struct pf_error error;
    bool is_written = stream(recorder, &error);
    counters_stop(recorder->counters);
    if (replaced >= 0)
        close(replaced);
    is_written = is_written && finish_file(recorder, &error);
    if (!is_written)
        complain("%s: %s; what was recorded until then is kept, and pfconvert makes a clean file of it", request.output,
                 error.message);
    return is_written;
}

static void conclude(const struct recorder *recorder)
{
    const struct rings *rings = &recorder->rings;
    if (rings->lost)
        complain("the kernel lost %ju records; sample less often, or raise -m (now %zuK) in case buffers were full",
                 (uintmax_t)rings->lost, rings->size >> 10);
    struct stat file = {};
    fstat(recorder->descriptor, &file);
    bool is_packed = !request.stays_raw && pack_in_place(request.output, &file);
    if (is_packed)
        stat(request.output, &file);
    note("%s: %ju samples, %s, %jd KiB", request.output, (uintmax_t)rings->samples, is_packed ? "packed" : "raw",
         (intmax_t)(file.st_size + 1023) >> 10);
}

int record(struct run *run, const struct events *events, counter_list *counters)
{
    struct recorder recorder = {.run = run, .events = events, .counters = counters};
    rings_map(&recorder.rings, counters);
    begin_file(&recorder);
    if (request_attaches())
        counters_start(counters, nullptr);
    run_start(run);
    bool is_written = record_until_over(&recorder);
    pf_writer_free(recorder.writer);
    rings_unmap(&recorder.rings);
    counters_close(counters);

    int status = run_finish(run);
    if (is_written)
        conclude(&recorder);
    close(recorder.descriptor);
    return is_written ? status : EXIT_FAILED;
}
