/* The set of a recording's binaries, and which of them each mapping names. */
#include "libsym/binary/mapped.h"

#include "libsym/binary/listed_ids.h"
#include "libsym/java/java.h"
#include "libsym/jit/jit.h"
#include "support/buffer.h"
#include "support/match.h"
#include "support/table.h"
#include "support/worker.h"

#include <sys/param.h>

struct binaries {
    struct pf_recording *recording;
    struct search search;
    struct proguard *proguard;
    unsigned jobs;
    bool is_packed, is_linux;
    ARRAY(struct binary *) all;
    struct function_count functions;
    struct interner by_key; /* binaries, by a struct key and a path */
    struct listed_ids listed_ids;
    struct table jit_maps; /* by pid */
    struct binary *unmapped, *kernel;
    struct table guest_kernels; /* by pid */
    struct worker *kernel_reader;
    struct buffer scratch;
    struct arena arena;
};

/* What tells two binaries of one path apart. It has no padding, so its bytes can be compared. */
struct key {
    uint64_t inode, generation;
    uint64_t position; /* how offsets relate to the addresses in the kernel's or the recording's symbols */
    const struct pf_embedded_table *table;
    uint32_t device_major, device_minor;
    int32_t guest;
    struct pf_build_id build_id;
    uint8_t kind, is_guest, is_inferred, is_compat_vdso, unused[3];
};
static_assert(offsetof(struct key, unused) + sizeof(((struct key *)0)->unused) == sizeof(struct key), "padding");

struct binaries *binaries_new(struct pf_recording *recording, const struct pf_symbol_options *options, unsigned jobs,
                              struct pf_error *error)
{
    struct binaries *set = allocate(1, sizeof *set);
    set->recording = recording;
    set->listed_ids.recording = recording;
    set->jobs = jobs;
    set->is_packed = pf_recording_feature_with_id(recording, PF_FEATURE_PACKED) != nullptr;
    set->is_linux = strcmp(pf_recording_header(recording)->dialect, "linux") == 0;
    if (!search_init(&set->search, recording, options, error) ||
        (options->proguard_mapping && !(set->proguard = proguard_open(options->proguard_mapping, error)))) {
        binaries_free(set);
        return nullptr;
    }
    return set;
}

void binaries_stop_thread(struct binaries *set)
{
    worker_finish(set->kernel_reader);
    set->kernel_reader = nullptr;
}

void binaries_free(struct binaries *set)
{
    if (!set)
        return;
    binaries_stop_thread(set);
    array_each (binary, &set->all)
        binary_free(*binary);
    array_free(&set->all);
    if (set->proguard)
        proguard_free(set->proguard);
    search_free(&set->search);
    interner_free(&set->by_key);
    listed_ids_free(&set->listed_ids);
    table_free(&set->jit_maps);
    table_free(&set->guest_kernels);
    buffer_free(&set->scratch);
    arena_free(&set->arena);
    free(set);
}

struct binary *binaries_at(const struct binaries *set, size_t id)
{
    return id < set->all.count ? set->all.items[id] : nullptr;
}

struct binary *binaries_add(struct binaries *set, struct pf_binary identity, const struct symbol_source *source,
                            void *state)
{
    struct binary *binary = arena_new(&set->arena, struct binary);
    identity.id = (uint32_t)set->all.count;
    identity.path = identity.path ? arena_string(&set->arena, identity.path) : nullptr;
    *binary =
        (struct binary){.public = identity, .set = set, .source = source, .state = state, .proguard = set->proguard};
    binary_init(binary, &set->search.options, &set->functions);
    return *array_push(&set->all, binary);
}

static struct binary *add_mapped(struct binaries *set, const char *path, const struct mapped *described)
{
    static const struct symbol_source *const sources[] = {
        [PF_CODE_NATIVE] = &native_source,        [PF_CODE_KERNEL] = &kernel_source,
        [PF_CODE_MODULE] = &module_source,        [PF_CODE_GENERATED] = &generated_source,
        [PF_CODE_ANONYMOUS] = &embedded_source,   [PF_CODE_JIT] = &embedded_source,
        [PF_CODE_INTERPRETED] = &embedded_source,
    };
    struct mapped *mapped = arena_copy(&set->arena, described, sizeof *described);
    enum pf_code_kind kind = mapped->placement.kind;
    bool has_no_file = kind == PF_CODE_NATIVE && mapped->placement.is_absolute;
    struct binary *binary =
        binaries_add(set, (struct pf_binary){.kind = kind, .path = path, .build_id = mapped->identity.build_id},
                     has_no_file ? &embedded_source : sources[kind], mapped);
    binary->is_sealed = set->is_packed;

    const char *suffix = " (deleted)";
    mapped->identity.is_deleted = ends_with(path, suffix);
    mapped->identity.path = mapped->identity.is_deleted ? arena_copy(&set->arena, path, strlen(path) - strlen(suffix))
                                                        : binary->public.path;
    mapped->identity.is_foreign = mapped->is_guest || set->search.provenance.is_from_other_system;
    mapped->search = &set->search;
    return binary;
}

static union table_value *binary_slot(struct binaries *set, const struct key *key, const char *path)
{
    set->scratch.size = 0;
    put_bytes(&set->scratch, key, sizeof *key);
    put_string(&set->scratch, path);
    return &intern(&set->by_key, set->scratch.data, set->scratch.size)->value;
}

static struct binary *kernel_of(const struct binaries *set, bool is_guest, int32_t pid)
{
    return is_guest ? table_get(&set->guest_kernels, (uint32_t)pid).pointer : set->kernel;
}

static void open_binary(void *, void *binary)
{
    pf_binary_origin(binary);
}

static bool may_sample_kernel(const struct pf_recording *recording)
{
    const struct pf_event *event;
    for (size_t i = 0; (event = pf_recording_event(recording, i)); i++)
        if (!pf_attr_has(&event->attr, PF_ATTR_EXCLUDE_KERNEL))
            return true;
    return false;
}

static void adopt_kernel(struct binaries *set, struct binary *kernel, bool is_guest, int32_t pid)
{
    if (is_guest) {
        table_slot(&set->guest_kernels, (uint32_t)pid)->pointer = kernel;
        return;
    }
    set->kernel = kernel;
    /* Its symbols are the largest table of most recordings, and nearly always wanted. */
    if (set->jobs > 1 && set->is_linux && !set->is_packed && !set->kernel_reader && may_sample_kernel(set->recording)) {
        set->kernel_reader = worker_start(set->jobs, 1, open_binary, nullptr);
        worker_submit(set->kernel_reader, &kernel->public);
    }
}

/* The kernel's mapping is named "[kernel.kallsyms]" and a symbol, whose run-time address is in the file offset. */
static const char *split_kernel_name(struct binaries *set, const struct pf_mmap *mmap, struct mapped *mapped)
{
    const char *bracket = strchr(mmap->path, ']');
    if (!bracket)
        return mmap->path;
    mapped->anchor_address = set->is_linux || mmap->file_offset ? mmap->file_offset : mmap->start;
    if (bracket[1] && mapped->anchor_address)
        mapped->anchor = arena_string(&set->arena, bracket + 1);
    return arena_copy(&set->arena, mmap->path, (size_t)(bracket + 1 - mmap->path));
}

static bool is_compat_vdso(const struct binaries *set, const struct pf_mmap *mmap)
{
    const char *arch = set->search.provenance.arch;
    return set->is_linux && mmap->start <= UINT32_MAX && strcmp(mmap->path, "[vdso]") == 0 &&
           (!arch || strstr(arch, "64") || strcmp(arch, "s390x") == 0);
}

static struct binary *describe_and_add(struct binaries *set, const struct pf_record *record, const struct key *key,
                                       const struct pf_placement *placement, uint64_t bias)
{
    const struct pf_mmap *mmap = &record->mmap;
    struct mapped mapped = {
        .identity = {.build_id = key->build_id,
                     .inode = key->inode,
                     .generation = key->generation,
                     .time = record->time},
        .placement = *placement,
        .start = mmap->start,
        .size = mmap->size,
        .bias = bias,
        .generation = key->generation,
        .is_guest = key->is_guest,
        .is_compat_vdso = key->is_compat_vdso,
        .kernel = kernel_of(set, key->is_guest, mmap->pid),
    };
    const char *path = placement->kind == PF_CODE_KERNEL ? split_kernel_name(set, mmap, &mapped) : mmap->path;
    if (!mapped.identity.build_id.size) {
        mapped.identity.build_id =
            listed_ids_find(&set->listed_ids, key->is_compat_vdso ? "[vdso32]" : path, key->is_guest, mmap->pid);
        mapped.identity.id_is_by_path = set->is_linux;
    }
    struct binary *binary = add_mapped(set, path, &mapped);
    if (placement->kind == PF_CODE_KERNEL)
        adopt_kernel(set, binary, key->is_guest, mmap->pid);
    return binary;
}

static void note_code_mapping(const struct binaries *set, struct binary *binary, const struct pf_record *record,
                              uint64_t bias)
{
    struct identity *identity = &((struct mapped *)binary->state)->identity;
    if (identity->code_size)
        return;
    HOLD_LOCK(&binary->lock);
    identity->code_offset = record->mmap.start + bias;
    identity->code_size = record->mmap.size;
    if (set->is_linux && record->mmap.inode)
        identity->code_extent = record->time ? EXTENT_WHOLE : EXTENT_PART;
}

/* A generation tells a reused inode number apart. Mappings read from /proc have none, which matches any. */
static union table_value *file_slot(struct binaries *set, struct key key, const char *path)
{
    uint64_t generation = key.generation;
    key.generation = 0;
    union table_value *slot = binary_slot(set, &key, path);
    if (!slot->pointer || !generation)
        return slot;
    struct mapped *first = ((struct binary *)slot->pointer)->state;
    if (!first->generation)
        first->generation = generation;
    key.generation = generation;
    return first->generation == generation ? slot : binary_slot(set, &key, path);
}

static struct binary *placed_binary(struct binaries *set, const struct pf_record *record,
                                    const struct pf_placement *placement, uint64_t bias)
{
    const struct pf_mmap *mmap = &record->mmap;
    bool is_file = placement->kind != PF_CODE_ANONYMOUS, is_guest = is_guest_mode(pf_record_cpumode(record));
    const struct pf_build_id *id = build_id_trimmed(mmap->build_id).size ? &mmap->build_id : &placement->build_id;
    struct key key = {
        .table = placement->table,
        .guest = is_guest && placement->in_kernel_space ? mmap->pid : 0,
        .build_id = build_id_of((struct pf_bytes){id->bytes, build_id_trimmed(*id).size ? id->size : 0}),
        .kind = (uint8_t)placement->kind,
        .is_guest = is_guest,
        .is_compat_vdso = is_compat_vdso(set, mmap),
    };
    if (is_file && !key.build_id.size) {
        key.inode = mmap->inode;
        key.generation = mmap->inode_generation;
        key.device_major = mmap->device_major;
        key.device_minor = mmap->device_minor;
    }
    if (placement->kind == PF_CODE_MODULE)
        key.position = mmap->start;
    else if (placement->table)
        key.position = placement->bias - bias;
    else if (placement->kind == PF_CODE_KERNEL)
        key.position = mmap->file_offset;

    union table_value *slot = file_slot(set, key, mmap->path);
    if (!slot->pointer)
        slot->pointer = describe_and_add(set, record, &key, placement, bias);
    if (placement->kind == PF_CODE_NATIVE && mmap->is_executable)
        note_code_mapping(set, slot->pointer, record, bias);
    return slot->pointer;
}

/* It is a binary of its own, so that only the names that rest on the inference are marked. */
static struct binary *inferred_twin(struct binaries *set, const struct pf_binary *original)
{
    const struct mapped *file = binary_of(original)->state;
    if (file->is_inferred)
        return binary_of(original);
    union table_value *slot = binary_slot(set, &(struct key){.position = original->id, .is_inferred = true}, "");
    if (!slot->pointer) {
        struct mapped twin = {
            .identity = file->identity, .placement = file->placement, .bias = file->bias, .is_inferred = true};
        slot->pointer = add_mapped(set, original->path, &twin);
    }
    return slot->pointer;
}

static struct binary *jit_map_of(struct binaries *set, int32_t pid)
{
    union table_value *slot = table_slot(&set->jit_maps, (uint32_t)pid);
    if (!slot->pointer) {
        struct binary *map = jit_map_add(set, set->recording, &set->search.options, pid);
        map->is_sealed = set->is_packed;
        slot->pointer = map;
    }
    return slot->pointer;
}

static struct binary *jitdump_of(struct binaries *set, const struct pf_mmap *mmap)
{
    if (set->is_packed || !mmap->is_executable || !strstr(mmap->path, "jit-"))
        return nullptr;
    struct key key = {.kind = PF_CODE_JIT, .guest = mmap->pid, .inode = mmap->inode};
    union table_value *slot = binary_slot(set, &key, mmap->path);
    if (!slot->pointer)
        slot->pointer = jitdump_add(set, set->recording, &set->search.options, mmap->path);
    return slot->pointer;
}

static uint64_t saturated_end(uint64_t start, uint64_t size)
{
    return start + MIN(size, UINT64_MAX - start);
}

static void map_generated(struct binaries *set, const struct pf_ksymbol *ksymbol, struct pf_mapping *mapping)
{
    *mapping = (struct pf_mapping){ksymbol->address, saturated_end(ksymbol->address, ksymbol->size), -ksymbol->address,
                                   nullptr};
    if (ksymbol->is_removal)
        return;
    union table_value *slot =
        binary_slot(set, &(struct key){.kind = PF_CODE_GENERATED, .position = ksymbol->size}, ksymbol->name);
    if (!slot->pointer)
        slot->pointer = add_mapped(set, ksymbol->name,
                                   &(struct mapped){.placement.kind = PF_CODE_GENERATED, .size = ksymbol->size});
    mapping->binary = slot->pointer;
}

static uint64_t offset_bias(const struct pf_mmap *mmap, const struct pf_placement *placement)
{
    /* These have junk for a file offset. */
    if (placement->kind == PF_CODE_MODULE || strcmp(mmap->path, "[vdso]") == 0)
        return -mmap->start;
    if (placement->is_absolute || placement->kind == PF_CODE_KERNEL || placement->kind == PF_CODE_ANONYMOUS)
        return 0;
    return mmap->file_offset - mmap->start;
}

bool binaries_map(struct binaries *set, const struct pf_record *record, const struct pf_mapping *covered,
                  struct pf_mapping *mapping, bool *in_kernel_space)
{
    if (record->type == PERF_RECORD_KSYMBOL) {
        *in_kernel_space = true;
        map_generated(set, &record->ksymbol, mapping);
        return mapping->start < mapping->end;
    }
    const struct pf_mmap *mmap = &record->mmap;
    struct pf_placement placement = pf_recording_place(set->recording, record);
    *in_kernel_space = placement.in_kernel_space;
    *mapping = (struct pf_mapping){mmap->start, saturated_end(mmap->start, mmap->size), offset_bias(mmap, &placement),
                                   nullptr};
    /* perf writes this where the kernel's addresses are hidden from it. */
    if (placement.kind == PF_CODE_KERNEL && !mmap->start && !mmap->size)
        mapping->end = UINT64_MAX;
    if (placement.kind == PF_CODE_UNMAPPED || mapping->start == mapping->end)
        return false;

    struct binary *binary = nullptr;
    bool is_plain_memory = placement.kind == PF_CODE_ANONYMOUS && !placement.table && !placement.in_kernel_space;
    if (placement.kind == PF_CODE_KERNEL && strcmp(mmap->path, "__entry_SYSCALL_64_trampoline") == 0 && set->kernel) {
        binary = set->kernel; /* a second view of the kernel's code, whose own address is the file offset */
        mapping->bias = mmap->file_offset - mmap->start;
    } else if (is_plain_memory && is_moved_text(mmap, covered)) {
        binary = inferred_twin(set, covered->binary);
        mapping->bias = covered->bias;
    } else if (is_plain_memory && mmap->is_executable && set->is_linux && !is_guest_mode(pf_record_cpumode(record))) {
        binary = jit_map_of(set, mmap->pid);
    } else if (placement.kind == PF_CODE_NATIVE) {
        binary = jitdump_of(set, mmap);
    }
    if (binary && binary->public.kind == PF_CODE_JIT)
        jit_note_mapping(binary, record);
    mapping->binary = &(binary ? binary : placed_binary(set, record, &placement, mapping->bias))->public;
    return true;
}

/* `perf inject` lists a build id only when its binary is first sampled, long after the mapping. */
static void find_late_build_id(struct binaries *set, struct binary *binary)
{
    if (binary->public.kind != PF_CODE_NATIVE || binary->public.build_id.size || binary->source != &native_source)
        return;
    struct mapped *mapped = binary->state;
    if (mapped->is_guest || mapped->is_compat_vdso)
        return;
    HOLD_LOCK(&binary->lock);
    binary->public.build_id = listed_ids_find(&set->listed_ids, binary->public.path, false, -1);
    mapped->identity.build_id = binary->public.build_id;
}

struct binary *binaries_use(struct binaries *set, uint32_t id)
{
    struct binary *binary = set->all.items[id];
    if (!binary->has_frames) {
        binary->has_frames = true;
        find_late_build_id(set, binary);
    }
    return binary;
}

static struct binary *unmapped_symbols(struct binaries *set, bool in_kernel, int32_t pid, uint64_t address)
{
    const char *path;
    struct pf_placement placement = {
        .kind = in_kernel ? PF_CODE_KERNEL : PF_CODE_JIT,
        .table = pf_recording_unmapped_symbols(set->recording, in_kernel ? -1 : pid, &path),
        .is_absolute = true,
    };
    if (!placement.table || !pf_placement_find(&placement, address))
        return nullptr;
    if (in_kernel && set->kernel)
        return set->kernel;
    union table_value *slot = binary_slot(set, &(struct key){.kind = placement.kind, .table = placement.table}, path);
    if (!slot->pointer)
        slot->pointer = add_mapped(set, path, &(struct mapped){.placement = placement});
    return slot->pointer;
}

/* For a recording that has kernel samples and no mapping of the kernel. */
static struct binary *implied_kernel(struct binaries *set)
{
    const char *path = KERNEL_NAME;
    union table_value *slot = binary_slot(set, &(struct key){.kind = PF_CODE_KERNEL}, path);
    if (!slot->pointer) {
        struct mapped mapped = {.identity.build_id = listed_ids_find(&set->listed_ids, path, false, -1),
                                .placement.kind = PF_CODE_KERNEL};
        slot->pointer = add_mapped(set, path, &mapped);
    }
    return slot->pointer;
}

struct binary *binaries_unmapped(struct binaries *set, unsigned cpumode, int32_t pid, uint64_t address)
{
    bool in_kernel = cpumode == PERF_RECORD_MISC_KERNEL;
    struct binary *binary = nullptr;
    if (in_kernel || (pid >= 0 && !is_guest_mode(cpumode)))
        binary = unmapped_symbols(set, in_kernel, pid, address);
    if (!binary && in_kernel && !set->kernel && set->is_linux)
        binary = implied_kernel(set);
    if (binary)
        return binary;
    if (!set->unmapped)
        set->unmapped = binaries_add(set, (struct pf_binary){.kind = PF_CODE_UNMAPPED}, nullptr, nullptr);
    return set->unmapped;
}

bool binaries_may_name_gaps(const struct binaries *set)
{
    return !set->is_linux;
}
