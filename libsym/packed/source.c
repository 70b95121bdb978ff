#include "libsym/packed/source.h"

#include "libsym/packed/unpack.h"

struct packed_binary {
    const PackedBinary *stored;
    struct binary *const *all;
    /* Summed from their steps on opening. */
    uint64_t *place_addresses, *line_addresses;
    uint32_t *line_sources;
    uint64_t *function_addresses;
};

/* The last row whose value is at most `wanted`; 0 if there is none. */
static size_t last_row_up_to(const uint64_t *column, size_t count, uint64_t wanted)
{
    size_t low = 0;
    while (low < count) {
        size_t middle = (low + count) / 2;
        if (column[middle] <= wanted)
            low = middle + 1;
        else
            count = middle;
    }
    return low;
}

static size_t row_with(const uint64_t *column, size_t count, uint64_t wanted)
{
    size_t row = last_row_up_to(column, count, wanted);
    return row && column[row - 1] == wanted ? row : 0;
}

/* NULL unless the address lies in code that was carried. */
static const PackedFunction *carried_function_at(const struct packed_binary *state, uint64_t address)
{
    size_t row = last_row_up_to(state->function_addresses, state->stored->n_functions, address);
    const PackedFunction *function = row ? state->stored->functions[row - 1] : nullptr;
    return function && function->code && address - function->address < function->size ? function : nullptr;
}

static const PackedFunction *function_at(const struct packed_binary *state, uint64_t address)
{
    const PackedPlaces *places = state->stored->places;
    size_t place = row_with(state->place_addresses, places->n_address_step, address);
    if (!place)
        return carried_function_at(state, address);
    return places->function[place - 1] ? state->stored->functions[places->function[place - 1] - 1] : nullptr;
}

static struct pf_origin origin_from(const PackedOrigin *origin)
{
    if (!origin)
        return (struct pf_origin){.status = PF_BINARY_MISSING, .reason = "it was not sampled, so it was not packed"};
    return (struct pf_origin){.status = origin->status,
                              .file = origin->file,
                              .reason = origin->reason,
                              .advice = origin->advice,
                              .is_corrupt = origin->is_corrupt,
                              .modified = origin->modified};
}

static uint64_t *sum_steps(struct arena *arena, const uint64_t *steps, size_t count)
{
    uint64_t *sums = arena_array(arena, uint64_t, count), sum = 0;
    for (size_t i = 0; i < count; i++)
        sums[i] = sum += steps[i];
    return sums;
}

static struct pf_origin open_packed(struct binary *binary)
{
    struct packed_binary *state = binary->state;
    const PackedBinary *stored = state->stored;
    struct arena *arena = &binary->arena;
    state->place_addresses = sum_steps(arena, stored->places->address_step, stored->places->n_address_step);
    state->line_addresses = sum_steps(arena, stored->lines->address_step, stored->lines->n_address_step);
    state->line_sources = arena_array(arena, uint32_t, stored->lines->n_source_step);
    uint32_t source = 0;
    for (size_t i = 0; i < stored->lines->n_source_step; i++)
        state->line_sources[i] = source += (uint32_t)stored->lines->source_step[i];
    state->function_addresses = arena_array(arena, uint64_t, stored->n_functions);
    for (size_t i = 0; i < stored->n_functions; i++)
        state->function_addresses[i] = stored->functions[i]->address;
    return origin_from(stored->origin);
}

static bool address_of(struct binary *binary, uint64_t offset, uint64_t *address)
{
    const PackedSpans *spans = ((struct packed_binary *)binary->state)->stored->spans;
    size_t row = last_row_up_to(spans->offset, spans->n_offset, offset);
    if (!row || !spans->has_address[row - 1])
        return false;
    *address = offset + spans->bias[row - 1];
    return true;
}

static bool find_symbol(struct binary *binary, uint64_t address, struct symbol *symbol)
{
    const PackedFunction *function = function_at(binary->state, address);
    if (!function)
        return false;
    *symbol = (struct symbol){.address = function->address,
                              .size = function->size,
                              .name = function->name,
                              .library = function->library,
                              .is_ambiguous = function->is_ambiguous};
    if (function->n_aliases) {
        const char **aliases = arena_array(&binary->arena, const char *, function->n_aliases + 1);
        symbol->aliases = memcpy(aliases, function->aliases, function->n_aliases * sizeof *aliases);
    }
    return true;
}

static const char *text_at(const PackedBinary *stored, uint32_t row)
{
    return row ? stored->texts[row - 1] : nullptr;
}

static uint64_t find_lines(struct binary *binary, uint64_t address, line_receiver *receive, void *context)
{
    const struct packed_binary *state = binary->state;
    const PackedSources *sources = state->stored->sources;
    size_t line = last_row_up_to(state->line_addresses, state->stored->lines->n_address_step, address);
    for (uint32_t row = line ? state->line_sources[line - 1] : 0; row;) {
        size_t i = row - 1;
        receive(context, &(struct source_line){text_at(state->stored, sources->inlined_name[i]),
                                               text_at(state->stored, sources->file[i]), sources->line[i]});
        row = sources->caller_distance[i] ? row - sources->caller_distance[i] : 0;
    }
    return line < state->stored->lines->n_address_step ? state->line_addresses[line] : UINT64_MAX;
}

static struct pf_origin debug_origin(struct binary *binary)
{
    return origin_from(((struct packed_binary *)binary->state)->stored->debug_origin);
}

static bool find_code(struct binary *binary, const struct pf_function *function, struct pf_code *code)
{
    const PackedFunction *found = carried_function_at(binary->state, function->address);
    if (!found || found->address != function->address)
        return false;
    const PackedCode *carried = found->code;
    *code = (struct pf_code){.bytes = {carried->bytes.data, carried->bytes.len},
                             .machine = (uint16_t)carried->machine,
                             .is_64_bit = carried->is_64_bit,
                             .is_big_endian = carried->is_big_endian,
                             .is_thumb = carried->is_thumb};
    return true;
}

static const struct symbol_source packed_source = {
    .open = open_packed,
    .address_of = address_of,
    .find_symbol = find_symbol,
    .find_lines = find_lines,
    .debug_origin = debug_origin,
    .find_code = find_code,
};

struct binary *packed_binary_add(struct binaries *set, const PackedBinary *stored, struct binary *const *all)
{
    struct pf_binary identity = {.kind = stored->kind, .path = stored->path, .build_id.size = stored->build_id.len};
    if (stored->build_id.len)
        memcpy(identity.build_id.bytes, stored->build_id.data, stored->build_id.len);
    struct binary *binary = binaries_add(set, identity, &packed_source, nullptr);
    struct packed_binary *state = binary->state = arena_new(&binary->arena, struct packed_binary);
    *state = (struct packed_binary){.stored = stored, .all = all};
    return binary;
}

bool packed_frame_hides_caller(const struct pf_frame *frame)
{
    const struct binary *binary = binary_of(frame->binary);
    if (binary->source != &packed_source || frame->is_return_address)
        return false;
    const PackedBinary *stored = ((struct packed_binary *)binary->state)->stored;
    return row_with(stored->frameless_offsets, stored->n_frameless_offsets, frame->offset);
}

bool packed_bytecode_of(const struct pf_function *compiled, struct pf_frame *bytecode)
{
    const struct binary *binary = binary_of(compiled->binary);
    if (binary->source != &packed_source || !compiled->name)
        return false;
    const struct packed_binary *state = binary->state;
    size_t row = row_with(state->function_addresses, state->stored->n_functions, compiled->address);
    const PackedFunction *function = row ? state->stored->functions[row - 1] : nullptr;
    if (!function || !function->bytecode_binary)
        return false;
    *bytecode = (struct pf_frame){&state->all[function->bytecode_binary]->public, function->bytecode_offset, 0, false};
    return true;
}
