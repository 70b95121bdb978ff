/* perf record --threads writes the records of each of its threads to a file data.N, beside the file named data. */
#include "libparse/container/input.h"
#include "libparse/container/limits.h"
#include "support/error.h"
#include "support/file.h"

#include <dirent.h>
#include <libgen.h>

constexpr int FEATURE_DIR_FORMAT = 24;

/* -1 if the name is not that of a part. */
static long part_number(const char *name)
{
    if (strncmp(name, "data.", 5) != 0)
        return -1;
    const char *digits = name + 5;
    bool is_number = *digits && !digits[strspn(digits, "0123456789")] && (*digits != '0' || !digits[1]);
    return is_number ? strtol(digits, nullptr, 10) : -1;
}

static int is_part(const struct dirent *entry)
{
    return part_number(entry->d_name) >= 0;
}

static void add_part(struct input *input, struct pf_recording *recording, const char *folder, long number)
{
    AUTO_FREE char *path = allocate_format("%s/data.%ld", folder, number);
    struct pf_bytes bytes;
    struct stat status;
    if (!map_file(path, &bytes, &status)) {
        pf_recording_add_problem(recording, 0, "data.%ld cannot be read as a regular file (%m): its records are lost",
                                 number);
        return;
    }
    array_push(&input->mappings, bytes);
    struct chunk chunk = {.data = (uint8_t *)bytes.data, .size = bytes.size, .part = (uint16_t)(number + 1)};
    if (bytes.size)
        array_push(&input->sources, (struct source){.chunk = chunk, .is_mapped = true, .may_be_cut = true});
}

static bool add_parts_in(struct input *input, struct pf_recording *recording, const char *folder,
                         struct pf_error *error)
{
    AUTO_FREE struct dirent **entries = nullptr;
    int count = scandir(folder, &entries, is_part, versionsort);
    if (count < 0)
        return fail(error, "cannot list the directory: %m");
    long expected = 0;
    bool is_past_limit = false;
    for (int i = 0; i < count; i++) {
        long number = part_number(entries[i]->d_name);
        free(entries[i]);
        is_past_limit |= number >= MOST_PARTS;
        if (is_past_limit)
            continue;
        if (number > expected)
            pf_recording_add_problem(recording, 0, "data.%ld is missing%s: its records are lost", expected,
                                     number > expected + 1 ? ", with others after it" : "");
        add_part(input, recording, folder, number);
        expected = number + 1;
    }
    return !is_past_limit || fail(error, "its files are numbered past the limit of data.%d", MOST_PARTS - 1);
}

bool directory_add_parts(struct input *input, struct pf_recording *recording, struct pf_error *error)
{
    struct pf_header *header = &recording->header;
    const struct pf_feature *format = pf_recording_feature_with_id(recording, FEATURE_DIR_FORMAT);
    AUTO_FREE char *folder = allocate_format("%s", header->path);
    const char *slash = strrchr(folder, '/');
    size_t mappings = input->mappings.count;
    bool is_listed = true;
    if (strcmp(header->container, "directory") == 0) {
        is_listed = add_parts_in(input, recording, folder, error);
    } else if (format && strcmp(slash ? slash + 1 : folder, "data") == 0) {
        header->container = "directory";
        is_listed = add_parts_in(input, recording, dirname(folder), error);
    }
    if (is_listed && format && input->mappings.count == mappings)
        pf_recording_add_problem(recording, format->offset,
                                 "this is only the head of a perf record --threads directory: the files data.0, "
                                 "data.1... with its samples are missing");
    return is_listed;
}
