/*
 * mutate EXERCISE SEED COUNT FILE...
 *
 * Takes COUNT damaged copies of the files through an exercise; with a COUNT of 0, each file as it is. The damage
 * follows from SEED alone. A copy that crashes, hangs or leaks is saved in the current folder, and the run goes on.
 */
#include "support/array.h"
#include "support/file.h"
#include "support/table.h"
#include "tests/fuzz/exercises.h"

#include <err.h>
#include <inttypes.h>
#include <pftools/recording.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    CASES_PER_PROCESS = 500,
    CPU_SECONDS_PER_CASE = 20,
    MOST_FAILURES = 20
};

struct original {
    const char *path;
    struct pf_bytes bytes;
    ARRAY(uint64_t) landmarks; /* where records of each type, and features, start */
};

struct campaign {
    void (*exercise)(struct pf_bytes bytes);
    uint64_t seed, count;
    ARRAY(struct original) originals;
};

struct mutant {
    const struct original *original;
    uint8_t *data;
    size_t size;
    uint64_t state;
};

static uint64_t pick(struct mutant *mutant, uint64_t limit)
{
    return hash_number(hash_number(++mutant->state)) % limit;
}

static void find_landmarks(struct original *original)
{
    struct pf_error error;
    PF_AUTO(pf_recording) *recording =
        pf_recording_open_bytes(original->bytes, &(struct pf_recording_options){.order = PF_STORED_ORDER}, &error);
    struct table counts = {};
    array_push(&original->landmarks, 0);
    for (const struct pf_record *record; recording && (record = pf_recording_next(recording));) {
        uint64_t count = ++table_slot(&counts, record->type)->number;
        if (powerof2(count))
            array_push(&original->landmarks, record->offset);
    }
    for (size_t i = 0; recording && pf_recording_feature(recording, i); i++)
        array_push(&original->landmarks, pf_recording_feature(recording, i)->offset);
    if (recording) {
        const struct pf_header *header = pf_recording_header(recording);
        array_push(&original->landmarks, header->attrs.offset);
        array_push(&original->landmarks, header->data.offset + header->data.size);
    }
    table_free(&counts);
}

static size_t pick_place(struct mutant *mutant)
{
    const struct original *original = mutant->original;
    if (pick(mutant, 4) == 0)
        return pick(mutant, mutant->size);
    uint64_t landmark = original->landmarks.items[pick(mutant, original->landmarks.count)];
    uint64_t distance = pick(mutant, 8ULL << pick(mutant, original->landmarks.count > 1 ? 8 : 14));
    return (landmark + (pick(mutant, 4) ? distance & ~3ULL : distance)) % mutant->size;
}

static uint64_t pick_number(struct mutant *mutant, uint64_t old)
{
    uint64_t power = 1ULL << pick(mutant, 64), small = pick(mutant, 90);
    uint64_t numbers[] = {0,           small,   -small,  power,   power - 1,
                          old ^ power, old + 8, old - 8, old + 1, mutant->size - small};
    return numbers[pick(mutant, COUNT_OF(numbers))];
}

static void damage(struct mutant *mutant)
{
    size_t place = pick_place(mutant), left = mutant->size - place;
    size_t wanted = 1 + pick(mutant, 1ULL << pick(mutant, 12)), length = MIN(left, wanted);
    uint8_t *bytes = mutant->data + place;
    switch (pick(mutant, 16)) {
    case 0:
        mutant->size = place;
        break;
    case 1:
        memset(bytes, 0, pick(mutant, 2) ? left : length);
        break;
    case 2:
        for (size_t i = 0; i < length; i++)
            bytes[i] = (uint8_t)pick(mutant, 256);
        break;
    case 3:
        memmove(bytes, bytes + length, left - length);
        mutant->size -= length;
        break;
    case 4: {
        size_t from = pick_place(mutant);
        memmove(bytes, mutant->data + from, MIN(length, mutant->size - from));
        break;
    }
    default: {
        size_t width = 1ULL << pick(mutant, 4);
        uint64_t number = 0;
        memcpy(&number, bytes, MIN(width, left));
        number = pick_number(mutant, number);
        memcpy(bytes, &number, MIN(width, left));
    }
    }
}

/* The caller frees its data, which has no slack to hide a read past the end. */
static struct mutant make_mutant(const struct campaign *campaign, uint64_t number)
{
    struct mutant mutant = {.state = hash_number(campaign->seed) + (number << 24)};
    const struct original *originals = campaign->originals.items,
                          *one = &originals[pick(&mutant, campaign->originals.count)],
                          *other = &originals[pick(&mutant, campaign->originals.count)];
    /* Small files take less time for the same variety. */
    mutant.original = !campaign->count ? &originals[number] : one->bytes.size < other->bytes.size ? one : other;
    mutant.size = mutant.original->bytes.size;
    mutant.data = allocate(mutant.size, 1);
    if (mutant.size)
        memcpy(mutant.data, mutant.original->bytes.data, mutant.size);
    for (uint64_t left = campaign->count ? 1ULL << pick(&mutant, 4) : 0; left && mutant.size; left--)
        damage(&mutant);
    mutant.data = reallocate(mutant.data, mutant.size, 1);
    return mutant;
}

/* Runs the cases in a child process, which counts them in shared memory. Says whether it survived. */
static bool run_cases(const struct campaign *campaign, volatile uint64_t *next, uint64_t end)
{
    pid_t child = fork();
    if (child < 0)
        err(2, "fork");
    if (child) {
        int status;
        return waitpid(child, &status, 0) == child && status == 0;
    }
    for (; *next < end; ++*next) {
        setitimer(ITIMER_PROF, &(struct itimerval){.it_value.tv_sec = CPU_SECONDS_PER_CASE}, nullptr);
        struct mutant mutant = make_mutant(campaign, *next);
        campaign->exercise((struct pf_bytes){mutant.data, mutant.size});
        free(mutant.data);
    }
    exit(0);
}

static void save_failure(const struct campaign *campaign, uint64_t number)
{
    struct mutant mutant = make_mutant(campaign, number);
    AUTO_FREE char *path = allocate_format("failure-%" PRIu64 "-%" PRIu64, campaign->seed, number);
    FILE *file = fopen(path, "w");
    if (!file || fwrite(mutant.data, 1, mutant.size, file) != mutant.size || fclose(file) != 0)
        err(2, "%s", path);
    warnx("%s, made from %s, fails", path, mutant.original->path);
    free(mutant.data);
}

static unsigned run_campaign(const struct campaign *campaign)
{
    volatile uint64_t *next = mmap(nullptr, sizeof *next, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (next == MAP_FAILED)
        err(2, "mmap");
    uint64_t total = campaign->count ? campaign->count : campaign->originals.count, step = CASES_PER_PROCESS;
    unsigned failures = 0;
    while (*next < total && failures < MOST_FAILURES) {
        uint64_t start = *next, end = MIN(total, start + step);
        if (run_cases(campaign, next, end))
            continue;
        if (*next == end && end - start > 1) {
            /* A leak shows only on exit, so the case has to be found by halves. */
            *next = start;
            step = (end - start + 1) / 2;
            continue;
        }
        uint64_t failed = MIN(*next, end - 1);
        save_failure(campaign, failed);
        failures++;
        *next = failed + 1;
        step = CASES_PER_PROCESS;
    }
    printf("%" PRIu64 " files, %u failures\n", *next, failures);
    return failures;
}

int main(int count, char **arguments)
{
    static const struct {
        const char *name;
        void (*exercise)(struct pf_bytes bytes);
    } exercises[] = {{"recording", exercise_recording},
                     {"profile", exercise_profile},
                     {"names", exercise_names},
                     {"elf", exercise_elf}};
    static struct campaign campaign;
    for (size_t i = 0; count > 4 && i < COUNT_OF(exercises); i++)
        if (strcmp(arguments[1], exercises[i].name) == 0)
            campaign.exercise = exercises[i].exercise;
    if (!campaign.exercise)
        errx(2, "usage: mutate recording|profile|names|elf SEED COUNT FILE...");
    campaign.seed = strtoull(arguments[2], nullptr, 10);
    campaign.count = strtoull(arguments[3], nullptr, 10);
    for (int i = 4; i < count; i++) {
        struct original *original = array_push(&campaign.originals, (struct original){.path = arguments[i]});
        struct stat status;
        if (!map_file(original->path, &original->bytes, &status))
            err(2, "%s", original->path);
        if (campaign.count)
            find_landmarks(original);
    }
    return run_campaign(&campaign) ? 1 : 0;
}
