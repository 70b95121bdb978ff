#include "tools/pfdump/selection.h"

#include "tools/common/progress.h"

#include <pftools/describe.h>
#include <stdio.h>
#include <strings.h>
#include <unistd.h>

static void add_types_named(struct type_set *set, const char *name, const struct pf_recording *recording)
{
    size_t before = set->types.count;
    char *end;
    unsigned long number = strtoul(name, &end, 10);
    if (!*end && number <= UINT32_MAX) {
        array_push(&set->types, number);
        return;
    }
    const char prefix[] = "PERF_RECORD_";
    const char *bare = strncasecmp(name, prefix, strlen(prefix)) ? name : name + strlen(prefix);
    for (uint32_t type = 0; type <= UINT16_MAX; type++)
        if (strcasecmp(bare, pf_record_type_name(recording, type)) == 0)
            array_push(&set->types, type);
    if (set->types.count > before)
        return;
    complain("no record type is named %s; --stats lists those in the file", name);
    exit(EXIT_USAGE);
}

struct type_set type_set_of(const struct request *request, const struct pf_recording *recording)
{
    struct type_set set = {};
    array_each (name, &request->types)
        if (**name)
            add_types_named(&set, *name, recording);
    return set;
}

bool type_set_has(const struct type_set *set, uint32_t type)
{
    array_each (member, &set->types)
        if (*member == type)
            return true;
    return !set->types.count;
}

/* Replaces a pipe with a copy that can be read twice. */
static const char *make_rereadable(const char *path)
{
    struct stat status;
    bool is_standard = strcmp(path, "-") == 0;
    if (!is_standard && (stat(path, &status) != 0 || !S_ISFIFO(status.st_mode)))
        return path;
    FILE *in = is_standard ? stdin : freopen(path, "r", stdin), *copy = tmpfile();
    char block[1 << 16];
    while (in && copy && !feof(in) && !ferror(in) && !ferror(copy))
        fwrite(block, 1, fread(block, 1, sizeof block, in), copy);
    if (!in || !copy || ferror(in) || ferror(copy) || fflush(copy) || dup2(fileno(copy), STDIN_FILENO) < 0)
        die("cannot keep a copy of %s: %m", is_standard ? "standard input" : path);
    fclose(copy);
    return "-";
}

static const char *rewound(const char *path)
{
    if (strcmp(path, "-") == 0)
        lseek(STDIN_FILENO, 0, SEEK_SET);
    return path;
}

/* A thread's name depends on the time, so the filters are applied in a pass of their own, in time order. */
static void apply_filters(struct stored_records *records, const char *path)
{
    PF_AUTO(pf_profile) *profile = tool_open(path);
    for (const struct pf_entry *entry; (entry = pf_profile_next(profile));)
        *array_at(&records->passes, entry->record->index) = entry->is_selected;
}

struct stored_records stored_records_open(const struct request *request)
{
    const char *path = request->path;
    struct stored_records records = {.is_filtered = !pf_filter_is_empty(&shared.profile.filter)};
    if (records.is_filtered) {
        path = make_rereadable(path);
        apply_filters(&records, rewound(path));
        rewound(path);
    }

    struct pf_error error;
    struct pf_recording_options options = {.order = PF_STORED_ORDER, .jobs = shared.profile.jobs};
    records.recording = pf_recording_open(path, &options, &error);
    if (!records.recording)
        die("%s", error.message);
    records.types = type_set_of(request, records.recording);
    return records;
}

const struct pf_record *stored_records_next(struct stored_records *records)
{
    for (const struct pf_record *record; (record = pf_recording_next(records->recording));) {
        progress_update(records->recording);
        if (type_set_has(&records->types, record->type) &&
            (!records->is_filtered || *array_at(&records->passes, record->index)))
            return record;
    }
    return nullptr;
}

int stored_records_close(struct stored_records *records)
{
    int status = tool_check_recording(records->recording);
    pf_recording_free(records->recording);
    array_free(&records->types.types);
    array_free(&records->passes);
    return status;
}
