#include "libsym/packed/feature.h"

#include "support/cursor.h"

#include <endian.h>
#include <zstd.h>

#define MAGIC "pfpacked"

enum {
    VERSION = 1,
    COMPRESSION_LEVEL = 3,
    /* Far beyond real files, which expand 3 to 5 times and then take 10 times that in memory. */
    FREE_BYTES = 4 << 20,
    MOST_EXPANSION = 100,
    MOST_MEMORY_PER_BYTE = 32,
    MOST_INLINE_DEPTH = 4096,
};

void packed_encode(const Packed *packed, struct buffer *out)
{
    AUTO_FREE uint8_t *plain = reallocate(nullptr, packed__get_packed_size(packed), 1);
    size_t size = packed__pack(packed, plain), room = ZSTD_compressBound(size);
    put_string(out, MAGIC);
    put_bytes(out, &(uint32_t){htole32(VERSION)}, 4);

    ZSTD_CCtx *compressor = ZSTD_createCCtx();
    if (!compressor)
        pf_out_of_memory();
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_compressionLevel, COMPRESSION_LEVEL);
    ZSTD_CCtx_setParameter(compressor, ZSTD_c_checksumFlag, 1);
    size = ZSTD_compress2(compressor, buffer_reserve(out, room), room, plain, size);
    ZSTD_freeCCtx(compressor);
    if (ZSTD_isError(size))
        pf_out_of_memory();
    out->size += size;
}

static bool all_within(const uint32_t *column, size_t count, size_t first, size_t last)
{
    for (size_t i = 0; i < count; i++)
        if (column[i] < first || column[i] > last)
            return false;
    return true;
}

static bool all_steps_within(const int32_t *steps, size_t count, size_t first, size_t last)
{
    int64_t row = 0;
    for (size_t i = 0; i < count; i++) {
        row += steps[i];
        if (row < (int64_t)first || row > (int64_t)last)
            return false;
    }
    return true;
}

static bool all_point_back(const uint32_t *distances, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (distances[i] > i)
            return false;
    return true;
}

static bool are_valid_sources(const PackedBinary *binary, const PackedSources *sources)
{
    size_t count = sources->n_line;
    if (sources->n_inlined_name != count || sources->n_file != count || sources->n_caller_distance != count ||
        !all_within(sources->inlined_name, count, 0, binary->n_texts) ||
        !all_within(sources->file, count, 0, binary->n_texts) || !all_point_back(sources->caller_distance, count))
        return false;
    AUTO_FREE uint16_t *depths = allocate(count, sizeof *depths);
    for (size_t i = 0; i < count; i++) {
        depths[i] = depths[i - sources->caller_distance[i]] + 1;
        if (depths[i] > MOST_INLINE_DEPTH || !sources->inlined_name[i] != !sources->caller_distance[i])
            return false;
    }
    return true;
}

static bool is_valid_origin(const PackedOrigin *origin)
{
    return !origin || origin->status <= PF_BINARY_MISSING;
}

static bool is_valid_binary(const Packed *packed, const PackedBinary *binary)
{
    for (size_t i = 0; i < binary->n_functions; i++)
        if (binary->functions[i]->bytecode_binary > packed->n_binaries)
            return false;
    const PackedSpans *spans = binary->spans;
    const PackedPlaces *places = binary->places;
    const PackedLines *lines = binary->lines;
    return binary->kind <= PF_CODE_INTERPRETED && (binary->path || binary->kind == PF_CODE_UNMAPPED) &&
           binary->build_id.len <= sizeof(struct pf_build_id){}.bytes && is_valid_origin(binary->origin) &&
           is_valid_origin(binary->debug_origin) && spans->n_bias == spans->n_offset &&
           spans->n_has_address == spans->n_offset && are_valid_sources(binary, binary->sources) &&
           places->n_function == places->n_address_step && lines->n_source_step == lines->n_address_step &&
           all_within(places->function, places->n_function, 0, binary->n_functions) &&
           all_steps_within(lines->source_step, lines->n_source_step, 0, binary->sources->n_line);
}

static bool are_valid_frames(const Packed *packed, const PackedFrames *frames)
{
    size_t count = frames->n_binary;
    return frames->n_offset == count && frames->n_is_return_address == count &&
           all_within(frames->binary, count, 1, packed->n_binaries);
}

static bool are_valid_stacks(const Packed *packed, const PackedStacks *stacks)
{
    size_t count = stacks->n_frame;
    return stacks->n_caller_distance == count && all_within(stacks->frame, count, 1, packed->frames->n_binary) &&
           all_point_back(stacks->caller_distance, count);
}

static bool are_valid_contexts(const Packed *packed, const PackedContexts *contexts)
{
    size_t count = contexts->n_stack_step;
    return contexts->n_frame == count && contexts->n_end == count && contexts->n_leaf_is_added == count &&
           contexts->n_view == count && all_steps_within(contexts->stack_step, count, 1, packed->stacks->n_frame) &&
           all_within(contexts->frame, count, 0, packed->frames->n_binary) &&
           all_within(contexts->end, count, 0, PF_STACK_END_COUNT - 1);
}

static bool are_valid_lookups(const Packed *packed, const PackedLookups *lookups)
{
    size_t count = lookups->n_view;
    return lookups->n_address == count && lookups->n_frame == count &&
           all_within(lookups->frame, count, 1, packed->frames->n_binary);
}

static bool are_valid_mappings(const Packed *packed, const PackedMappings *mappings)
{
    size_t count = mappings->n_pid;
    if (mappings->n_record_start != count || mappings->n_start_step != count || mappings->n_size != count ||
        mappings->n_offset != count || mappings->n_binary != count)
        return false;
    for (size_t i = 0; i < count; i++)
        if (mappings->size[i] > ~(mappings->record_start[i] + mappings->start_step[i]))
            return false;
    return all_within(mappings->binary, count, 1, packed->n_binaries);
}

static bool is_valid(const Packed *packed)
{
    for (size_t i = 0; i < packed->n_binaries; i++)
        if (!is_valid_binary(packed, packed->binaries[i]))
            return false;
    return are_valid_frames(packed, packed->frames) && are_valid_stacks(packed, packed->stacks) &&
           are_valid_contexts(packed, packed->contexts) && are_valid_lookups(packed, packed->lookups) &&
           are_valid_mappings(packed, packed->mappings);
}

struct budget {
    struct arena *arena;
    size_t left;
};

static void *allocate_within(void *context, size_t size)
{
    struct budget *budget = context;
    if (size > budget->left)
        return nullptr;
    budget->left -= size;
    return arena_allocate(budget->arena, size);
}

static void leave_to_arena(void *, void *)
{
}

static const Packed *refuse(const char **why, const char *clause)
{
    *why = clause;
    return nullptr;
}

const Packed *packed_decode(struct pf_bytes bytes, struct arena *arena, const char **why)
{
    struct cursor in = cursor_over(bytes, BYTE_ORDER == BIG_ENDIAN);
    struct pf_bytes magic = cursor_bytes(&in, strlen(MAGIC));
    uint32_t version = cursor_u32(&in);
    if (!cursor_ok(&in) || memcmp(magic.data, MAGIC, magic.size) != 0)
        return refuse(why, "does not start with \"" MAGIC "\"");
    if (version != VERSION)
        return refuse(why, arena_format(arena, "has version %u, which needs a newer pftools", version));

    struct pf_bytes frame = cursor_rest(&in);
    unsigned long long size = ZSTD_getFrameContentSize(frame.data, frame.size);
    if (size > FREE_BYTES + frame.size * MOST_EXPANSION)
        return refuse(why, "does not state a credible size");
    AUTO_FREE uint8_t *plain = reallocate(nullptr, size + 1, 1);
    if (ZSTD_decompress(plain, size, frame.data, frame.size) != size)
        return refuse(why, "cannot be decompressed");

    struct budget budget = {arena, FREE_BYTES + size * MOST_MEMORY_PER_BYTE};
    const Packed *packed = packed__unpack(&(ProtobufCAllocator){allocate_within, leave_to_arena, &budget}, size, plain);
    return packed && is_valid(packed) ? packed : refuse(why, "has inconsistent tables");
}
