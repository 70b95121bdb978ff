#include "tests/fuzz/exercises.h"

#include "libparse/container/chunk.h"
#include "libsym/binary/archive.h"
#include "libsym/java/java.h"
#include "libsym/jit/dump_file.h"
#include "support/lines.h"
#include "support/table.h"
#include "tests/fuzz/scene.h"

#include <pftools/describe.h>
#include <pftools/instructions.h>
#include <pftools/offcpu.h>
#include <pftools/trust.h>
#include <stdio.h>
#include <unistd.h>

#define require(condition) \
    ((condition) ? (void)0 : (fprintf(stderr, "%s: not so: %s\n", __func__, #condition), abort()))

constexpr int MOST_DISASSEMBLED = 8;

static volatile uint64_t sink;

/* A view that reaches too far does so at one of its ends. */
static void touch(const uint8_t *bytes, size_t size)
{
    if (size)
        sink += bytes[0] + bytes[size - 1];
}

static void touch_string(const char *text)
{
    sink += text ? strlen(text) : 0;
}

struct reading_visitor {
    struct pf_visitor visitor;
    long depth;
};

static void visit(struct pf_visitor *visitor, const struct pf_field *field)
{
    long *depth = &((struct reading_visitor *)visitor)->depth;
    *depth += (field->kind == PF_FIELD_OBJECT || field->kind == PF_FIELD_LIST) - (field->kind == PF_FIELD_END);
    require(*depth >= 0);
    touch_string(field->name);
    if (field->kind == PF_FIELD_TEXT || field->kind == PF_FIELD_BYTES || field->kind == PF_FIELD_BULK)
        touch(field->bytes.data, field->bytes.size);
    else if (field->kind == PF_FIELD_ADDRESSES)
        touch(field->words.data, field->words.count * sizeof(uint64_t));
}

static void describe_all_but_records(const struct pf_recording *recording, struct pf_visitor *visitor)
{
    pf_header_describe(recording, visitor);
    for (size_t i = 0; pf_recording_event(recording, i); i++)
        pf_event_describe(recording, pf_recording_event(recording, i), visitor);
    for (size_t i = 0; pf_recording_feature(recording, i); i++)
        pf_feature_describe(recording, pf_recording_feature(recording, i), visitor);
    for (size_t i = 0; pf_recording_problem(recording, i); i++)
        touch_string(pf_recording_problem(recording, i)->message);
}

/* A sum over the samples that does not depend on their order; 0 if the reading fails. */
static uint64_t read_recording(struct pf_bytes bytes, struct pf_recording_options options)
{
    struct pf_error error;
    PF_AUTO(pf_recording) *recording = pf_recording_open_bytes(bytes, &options, &error);
    if (!recording)
        return 0;
    struct reading_visitor reader = {{visit}, 0};
    uint64_t sum = 1;
    for (const struct pf_record *record; (record = pf_recording_next(recording));) {
        touch(record->bytes.data, record->bytes.size);
        touch(record->payload.data, record->payload.size);
        if (record->type == PERF_RECORD_SAMPLE)
            sum += hash_number(record->offset ^ record->time ^ record->sample.ip ^ record->event->index);
        if (options.order == PF_STORED_ORDER)
            pf_record_describe(recording, record, &reader.visitor);
    }
    if (options.order == PF_STORED_ORDER)
        describe_all_but_records(recording, &reader.visitor);
    require(reader.depth == 0);
    /* Time order also reads simpleperf's initial records, which may have been made into samples. */
    return pf_recording_failure(recording) || pf_recording_feature_with_id(recording, 134) ? 0 : sum;
}

void exercise_recording(struct pf_bytes bytes)
{
    uint64_t stored = read_recording(bytes, (struct pf_recording_options){PF_STORED_ORDER, 1});
    uint64_t ordered = read_recording(bytes, (struct pf_recording_options){PF_TIME_ORDER, 2});
    require(stored == ordered || !stored || !ordered);
}

/* A folder of this process's own, which holds the files of one exercise. */
static char folder[256];
static const char *const file_names[] = {"perf.data", "binary", "perf-1.map", "jit-1.dump"};

static void remove_folder(void)
{
    for (size_t i = 0; i < COUNT_OF(file_names); i++) {
        AUTO_FREE char *path = allocate_format("%s/%s", folder, file_names[i]);
        unlink(path);
    }
    rmdir(folder);
}

/* The caller frees the path. */
static char *write_file(const char *name, struct pf_bytes bytes)
{
    if (!folder[0]) {
        snprintf(folder, sizeof folder, "%s/pftools-fuzz-XXXXXX", temporary_folder());
        require(mkdtemp(folder) && setenv("HOME", folder, 1) == 0 && atexit(remove_folder) == 0);
    }
    char *path = allocate_format("%s/%s", folder, name);
    unlink(path); /* ext4 flushes a file that is truncated and rewritten */
    FILE *file = fopen(path, "w");
    require(file && (!bytes.size || fwrite(bytes.data, bytes.size, 1, file) == 1) && fclose(file) == 0);
    return path;
}

static void ignore_wait(void *, const struct pf_offcpu_interval *)
{
}

static void name_frames(struct pf_profile *profile)
{
    const struct pf_frame *frame;
    for (size_t i = 0; (frame = pf_profile_frame(profile, i)); i++) {
        const struct pf_function *function = pf_frame_function(frame);
        touch_string(function->name);
        touch_string(pf_function_signature(function));
        for (const struct pf_source *source = pf_frame_source(frame); source; source = source->caller) {
            touch_string(source->file);
            touch_string(source->function->name);
        }
        sink += pf_frame_address(frame) + pf_frame_hides_caller(frame);
        struct pf_error error;
        if (i < MOST_DISASSEMBLED)
            pf_listing_free(pf_disassemble(function, &error));
    }
}

static void read_profile(struct pf_bytes bytes, struct pf_profile_options options)
{
    AUTO_FREE char *path = write_file("perf.data", bytes);
    struct pf_error error;
    options.symbols.inlines = true;
    PF_AUTO(pf_profile) *profile = pf_profile_open(path, &options, &error);
    if (!profile)
        return;
    PF_AUTO(pf_offcpu) *offcpu = pf_offcpu_new(profile, ignore_wait, nullptr);
    for (const struct pf_entry *entry; (entry = pf_profile_next(profile));) {
        pf_offcpu_add(offcpu, entry);
        if (entry->sample && entry->record->sample.branches.count)
            pf_profile_frame_at(profile, pf_branch_at(&entry->record->sample.branches, 0).from);
    }
    pf_offcpu_finish(offcpu);
    name_frames(profile);
    pf_trust_free(pf_trust_assess(profile, UINT32_MAX));
}

void exercise_profile(struct pf_bytes bytes)
{
    /* With a root of their own, the recorded paths lead to no file of this machine. */
    static const char *const dirs[] = {SYMBOL_DIR, nullptr};
    read_profile(bytes, (struct pf_profile_options){.symbols = {.symbol_dirs = dirs, .symfs = folder},
                                                    .hide_interpreter = bytes.size % 2});
}

static void read_jitdump(struct pf_bytes bytes)
{
    struct dump_file dump = {};
    dump_file_parse(&dump, bytes);
    array_each (code, &dump.code) {
        struct dumped_line line;
        touch_string(code->name);
        if (dump_file_code_at(&dump, code->offset) &&
            dump_file_line_at(&dump, code, code->offset + code->size / 2, &line))
            touch(line.file.data, line.file.size);
    }
    dump_file_free(&dump);
}

static void read_proguard(const char *path)
{
    struct pf_error error;
    struct proguard *proguard = proguard_open(path, &error);
    struct arena arena = {};
    if (proguard)
        touch_string(proguard_rename(proguard, &(struct pf_binary){.kind = PF_CODE_INTERPRETED, .path = "app.dex"},
                                     "a.b.c", &arena));
    arena_free(&arena);
    proguard_free(proguard);
}

static struct pf_bytes bytes_of_buffer(const struct buffer *buffer)
{
    return (struct pf_bytes){(const uint8_t *)buffer->data, buffer->size};
}

void exercise_names(struct pf_bytes bytes)
{
    AUTO_FREE char *path = write_file("perf-1.map", bytes);
    free(write_file("jit-1.dump", bytes));
    read_jitdump(bytes);
    read_proguard(path);
    for (int in_kernel = 0; in_kernel < 2; in_kernel++) {
        AUTO_BUFFER struct buffer scene = {};
        scene_for_names(&scene, bytes, in_kernel);
        struct pf_symbol_options symbols = {.symfs = folder, .kallsyms = in_kernel ? path : nullptr};
        read_profile(bytes_of_buffer(&scene), (struct pf_profile_options){.symbols = symbols});
    }
}

static void read_package(struct pf_bytes bytes)
{
    AUTO_BUFFER struct buffer member_room = {};
    AUTO_BUFFER struct buffer stream_room = {};
    struct pf_bytes member = archive_member(bytes, "lib.so", &member_room), stream = decompress(bytes, &stream_room);
    touch(member.data, member.size);
    touch(stream.data, stream.size);
}

void exercise_elf(struct pf_bytes bytes)
{
    read_package(bytes);
    AUTO_FREE char *path = write_file("binary", bytes);
    AUTO_BUFFER struct buffer scene = {};
    scene_for_elf(&scene, path);
    read_profile(bytes_of_buffer(&scene), (struct pf_profile_options){});
}
