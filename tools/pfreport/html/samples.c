/*
 * Time is cut into buckets. A slice is one track's share of a bucket, and has a cell for each distinct stack. Counts
 * and periods stay exact; only the time within a bucket is given up.
 */
#include "extract.h"
#include "support/text.h"

constexpr int MOST_BUCKETS = 1200;

struct entry {
    uint64_t key; /* track and node */
    uint64_t period;
};

struct slicer {
    ARRAY(struct entry) entries, spare;                        /* of one bucket */
    struct buffer buckets, tracks, cell_counts, least_periods; /* by slice */
    struct buffer node_steps, counts, excesses;                /* by cell */
};

void read_samples(struct extract *extract)
{
    pf_profile_anticipate(extract->reading->profile, shared.profile.symbols.inlines);
    struct table track_numbers = {};
    for (const struct pf_sample *sample; (sample = reading_next(extract->reading));) {
        const struct series *series = series_of(extract->reading, sample->event);
        union table_value *track = table_slot(&track_numbers, key_of_pair(series->index, sample->thread->id));
        if (!track->number) {
            array_push(&extract->tracks, (struct track){series, sample->thread});
            track->number = extract->tracks.count;
        }
        array_push(&extract->samples,
                   (struct kept_sample){sample->time, sample->period, sample->stack->id, (uint32_t)track->number - 1});
    }
    table_free(&track_numbers);
    reading_finish(extract->reading, shared.profile.symbols.inlines);
}

/* A radix sort, as qsort would take longer than reading the recording. It skips bytes in which all keys agree. */
static const struct entry *sort_entries(struct slicer *slicer)
{
    size_t count = slicer->entries.count;
    array_reserve(&slicer->spare, count);
    struct entry *from = slicer->entries.items, *to = slicer->spare.items;
    uint64_t differences = 0;
    for (size_t i = 0; i < count; i++)
        differences |= from[i].key ^ from[0].key;
    for (unsigned shift = 0; shift < 64; shift += 8) {
        if (!(uint8_t)(differences >> shift))
            continue;
        size_t starts[257] = {};
        for (size_t i = 0; i < count; i++)
            starts[1 + (uint8_t)(from[i].key >> shift)]++;
        for (size_t digit = 1; digit < 256; digit++)
            starts[digit] += starts[digit - 1];
        for (size_t i = 0; i < count; i++)
            to[starts[(uint8_t)(from[i].key >> shift)]++] = from[i];
        struct entry *sorted = to;
        to = from;
        from = sorted;
    }
    return from;
}

/* A cell's period is stored as its excess over the slice's least, which for most events is always 0. */
static void put_slice(struct slicer *slicer, uint64_t bucket, const struct entry *first, const struct entry *end)
{
    uint64_t least = UINT64_MAX, cell_count = 0;
    for (const struct entry *entry = first; entry < end; entry++)
        least = entry->period < least ? entry->period : least;
    uint32_t previous_node = 0;
    for (const struct entry *entry = first; entry < end; cell_count++) {
        uint64_t key = entry->key, count = 0, excess = 0;
        for (; entry < end && entry->key == key; entry++, count++)
            excess += entry->period - least;
        put_varint(&slicer->node_steps, (uint32_t)key - previous_node);
        put_varint(&slicer->counts, count);
        put_varint(&slicer->excesses, excess);
        previous_node = (uint32_t)key;
    }
    put_varint(&slicer->buckets, bucket);
    put_varint(&slicer->tracks, first->key >> 32);
    put_varint(&slicer->cell_counts, cell_count);
    put_varint(&slicer->least_periods, least);
}

static void put_bucket(struct slicer *slicer, uint64_t bucket)
{
    const struct entry *next = sort_entries(slicer), *end = next + slicer->entries.count;
    while (next < end) {
        const struct entry *first = next;
        while (next < end && next->key >> 32 == first->key >> 32)
            next++;
        put_slice(slicer, bucket, first, next);
    }
    slicer->entries.count = 0;
}

/* Samples without a time go to the start. Those out of order merely make more slices. */
static void put_slices(struct extract *extract, uint64_t start, uint64_t width)
{
    struct slicer slicer = {};
    uint64_t bucket = 0;
    array_each (sample, &extract->samples) {
        uint64_t elapsed = sample->time ? sample->time - start : 0;
        if (elapsed < bucket * width || elapsed - bucket * width >= width) {
            if (slicer.entries.count)
                put_bucket(&slicer, bucket);
            bucket = elapsed / width;
        }
        array_push(&slicer.entries,
                   (struct entry){key_of_pair(sample->track, extract->node_by_stack[sample->stack]), sample->period});
    }
    if (slicer.entries.count)
        put_bucket(&slicer, bucket);

    struct buffer *columns[] = {&slicer.buckets,    &slicer.tracks, &slicer.cell_counts, &slicer.least_periods,
                                &slicer.node_steps, &slicer.counts, &slicer.excesses};
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        move_column(&extract->columns, columns[i]);
    array_free(&slicer.entries);
    array_free(&slicer.spare);
}

/* 1, 2 or 5 times a power of ten, so that the bounds of a range are round. */
static uint64_t bucket_width(uint64_t duration)
{
    uint64_t width = 1;
    for (unsigned step = 0; duration / width >= MOST_BUCKETS; step++)
        width = step % 3 == 1 ? width / 2 * 5 : width * 2;
    return width;
}

static void put_tracks(struct extract *extract)
{
    struct buffer *json = &extract->json;
    put_string(json, ",\"tracks\":[");
    array_each (track, &extract->tracks) {
        const struct pf_thread *thread = track->thread;
        put_separator(json);
        put_format(json, "{\"series\":%u,\"thread\":%u,\"pid\":%d,\"tid\":%d,\"name\":", track->series->index,
                   thread->id, thread->pid, thread->tid);
        put_json_string(json, thread->name);
        put_char(json, '}');
    }
    put_char(json, ']');
}

void extract_samples(struct extract *extract)
{
    uint64_t start = UINT64_MAX, end = 0;
    array_each (sample, &extract->samples) {
        start = sample->time && sample->time < start ? sample->time : start;
        end = sample->time > end ? sample->time : end;
    }
    uint64_t duration = end ? end - start : 0, width = bucket_width(duration);
    put_format(&extract->json, ",\"bucketWidth\":%llu,\"bucketCount\":%u", (unsigned long long)width,
               (unsigned)(duration / width + 1));
    put_tracks(extract);
    put_slices(extract, start, width);
}
