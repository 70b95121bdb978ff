#include "libsym/packed/names.h"

#include "libsym/packed/columns.h"
#include "libsym/packed/lines.h"
#include "support/cursor.h"
#include "support/table.h"
#include "support/worker.h"

#include <elf.h>
#include <endian.h>
#include <pftools/instructions.h>

struct place {
    uint64_t address;
    PackedFunction *function; /* or NULL */
};

struct gatherer {
    struct binary *binary;
    struct arena *arena;
    PackedBinary *packed;
    ARRAY(struct place) places;
    address_ranges ranges;  /* whose lines are needed */
    struct table targets;   /* that are among the places */
    struct table functions; /* by their own address */
};

static PackedOrigin *pack_origin(struct arena *arena, struct pf_origin origin)
{
    PackedOrigin *packed = message_new(arena, packed_origin);
    packed->status = origin.status;
    packed->file = (char *)origin.file;
    packed->reason = (char *)origin.reason;
    packed->advice = (char *)origin.advice;
    set_optional(packed, is_corrupt, origin.is_corrupt);
    set_optional(packed, modified, origin.modified);
    return packed;
}

/* Offsets must ascend. */
static bool add_offset(struct gatherer *gatherer, uint64_t offset, uint64_t *address)
{
    PackedSpans *spans = gatherer->packed->spans;
    bool has_address = binary_address_of(gatherer->binary, offset, address);
    uint64_t bias = has_address ? *address - offset : 0;
    size_t count = spans->n_offset;
    if (!count || spans->has_address[count - 1] != has_address || spans->bias[count - 1] != bias) {
        column_push(gatherer->arena, spans, offset, offset);
        column_push(gatherer->arena, spans, bias, bias);
        column_push(gatherer->arena, spans, has_address, has_address);
    }
    return has_address;
}

static PackedFunction *pack_function(struct arena *arena, const struct symbol *symbol)
{
    PackedFunction *packed = message_new(arena, packed_function);
    packed->address = symbol->address;
    packed->size = symbol->size;
    packed->name = (char *)symbol->name;
    packed->library = (char *)symbol->library;
    for (size_t i = 0; symbol->aliases && symbol->aliases[i]; i++)
        column_push(arena, packed, aliases, (char *)symbol->aliases[i]);
    set_optional(packed, is_ambiguous, symbol->is_ambiguous);
    return packed;
}

/* Straight from the source, so that a reader gets the same answer, and nothing is demangled in vain. */
static PackedFunction *function_at(struct gatherer *gatherer, uint64_t address)
{
    struct binary *binary = gatherer->binary;
    HOLD_LOCK(&binary->lock);
    struct symbol symbol = {};
    if (!binary->source->find_symbol || !binary->source->find_symbol(binary, address, &symbol))
        return nullptr;
    union table_value *known = table_slot(&gatherer->functions, symbol.address);
    if (!known->pointer) {
        known->pointer = pack_function(gatherer->arena, &symbol);
        column_push(gatherer->arena, gatherer->packed, functions, known->pointer);
    }
    return known->pointer;
}

static void add_target(struct gatherer *gatherer, const PackedFunction *caller, uint64_t target)
{
    if (target - caller->address < caller->size || table_get(&gatherer->targets, target).number)
        return;
    PackedFunction *callee = function_at(gatherer, target);
    if (!callee)
        return;
    table_slot(&gatherer->targets, target)->number = true;
    array_push(&gatherer->places, (struct place){target, callee});
}

/* Takes each byte that could start a direct call or jump for one. That adds a few names which no listing shows, and
 * takes a fraction of capstone's time. */
static void add_x86_64_targets(struct gatherer *gatherer, const PackedFunction *function)
{
    const uint8_t *code = function->code->bytes.data;
    size_t size = function->code->bytes.len;
    for (size_t next = 1; next < size; next++) {
        uint8_t opcode = code[next - 1];
        bool is_near = (opcode & 0xfe) == 0xe8 || ((opcode & 0xf0) == 0x80 && next > 1 && code[next - 2] == 0x0f);
        bool is_short = opcode == 0xeb || (opcode & 0xf0) == 0x70 || (opcode & 0xfc) == 0xe0;
        struct cursor distance = cursor_over((struct pf_bytes){code + next, size - next}, BYTE_ORDER == BIG_ENDIAN);
        if (is_near)
            add_target(gatherer, function, function->address + next + 4 + cursor_i32(&distance));
        else if (is_short)
            add_target(gatherer, function, function->address + next + 1 + (int8_t)cursor_u8(&distance));
    }
}

static void add_listed_targets(struct gatherer *gatherer, const PackedFunction *packed,
                               const struct pf_function *function)
{
    struct pf_error error;
    PF_AUTO(pf_listing) *listing = pf_disassemble(function, &error);
    for (size_t i = 0; listing && i < listing->count; i++)
        if (listing->items[i].callee)
            add_target(gatherer, packed, listing->items[i].target);
}

static void add_code(struct gatherer *gatherer, PackedFunction *packed, const struct pf_function *function)
{
    struct pf_code code;
    if (!function->size || !pf_function_code(function, &code))
        return;
    size_t size = code.bytes.size < function->size ? code.bytes.size : function->size;
    packed->code = message_new(gatherer->arena, packed_code);
    packed->code->bytes = (ProtobufCBinaryData){size, (uint8_t *)code.bytes.data};
    packed->code->machine = code.machine;
    packed->code->is_64_bit = code.is_64_bit;
    packed->code->is_big_endian = code.is_big_endian;
    packed->code->is_thumb = code.is_thumb;
    array_push(&gatherer->ranges, (struct address_range){function->address, function->address + size});
    if (code.machine == EM_X86_64)
        add_x86_64_targets(gatherer, packed);
    else
        add_listed_targets(gatherer, packed, function);
}

static void add_frame(struct gatherer *gatherer, struct used_frame used)
{
    const struct pf_frame *frame = used.frame;
    uint64_t address;
    if (frame->offset < frame->is_return_address ||
        !add_offset(gatherer, frame->offset - frame->is_return_address, &address))
        return;
    PackedFunction *function = function_at(gatherer, address);
    array_push(&gatherer->places, (struct place){address, function});
    array_push(&gatherer->ranges, (struct address_range){address, address + 1});
    if (!used.is_on_stack)
        return;
    if (!frame->is_return_address && pf_frame_hides_caller(frame))
        column_push(gatherer->arena, gatherer->packed, frameless_offsets, frame->offset);
    if (function && used.bytecode) {
        set_optional(function, bytecode_binary, used.bytecode->binary->id + 1);
        set_optional(function, bytecode_offset, used.bytecode->offset);
    }
    if (function && !function->code)
        add_code(gatherer, function, pf_frame_function(frame));
}

static int compare_functions(const void *left, const void *right)
{
    return COMPARE((*(PackedFunction *const *)left)->address, (*(PackedFunction *const *)right)->address);
}

static int compare_places(const void *left, const void *right)
{
    return COMPARE(((const struct place *)left)->address, ((const struct place *)right)->address);
}

static void pack_places(struct gatherer *gatherer)
{
    PackedBinary *packed = gatherer->packed;
    if (packed->n_functions)
        qsort(packed->functions, packed->n_functions, sizeof *packed->functions, compare_functions);
    struct table rows = {};
    for (size_t i = 0; i < packed->n_functions; i++)
        table_slot(&rows, packed->functions[i]->address)->number = i + 1;

    uint64_t last_address = 0;
    array_sort(&gatherer->places, compare_places);
    array_each (place, &gatherer->places) {
        if (packed->places->n_function && place->address == last_address)
            continue;
        column_push(gatherer->arena, packed->places, address_step, place->address - last_address);
        column_push(gatherer->arena, packed->places, function,
                    place->function ? (uint32_t)table_get(&rows, place->function->address).number : 0);
        last_address = place->address;
    }
    table_free(&rows);
}

static int compare_frames(const void *left, const void *right)
{
    const struct pf_frame *a = ((const struct used_frame *)left)->frame, *b = ((const struct used_frame *)right)->frame;
    return COMPARE(a->offset - a->is_return_address, b->offset - b->is_return_address);
}

PackedBinary *pack_binary(const struct pf_binary *binary, used_frames *frames, struct arena *arena)
{
    PackedBinary *packed = message_new(arena, packed_binary);
    packed->kind = binary->kind;
    packed->path = (char *)binary->path;
    packed->has_build_id = binary->build_id.size > 0;
    packed->build_id = (ProtobufCBinaryData){binary->build_id.size, (uint8_t *)binary->build_id.bytes};
    packed->spans = message_new(arena, packed_spans);
    packed->places = message_new(arena, packed_places);
    packed->sources = message_new(arena, packed_sources);
    packed->lines = message_new(arena, packed_lines);
    if (!frames->count)
        return packed;

    struct gatherer gatherer = {.binary = binary_of(binary), .arena = arena, .packed = packed};
    array_sort(frames, compare_frames);
    array_each (used, frames)
        add_frame(&gatherer, *used);
    pack_places(&gatherer);
    if (gatherer.ranges.count)
        pack_lines(gatherer.binary, &gatherer.ranges, packed, arena);
    packed->origin = pack_origin(arena, pf_binary_origin(binary));
    packed->debug_origin = pack_origin(arena, pf_binary_debug_origin(binary));

    array_free(&gatherer.places);
    array_free(&gatherer.ranges);
    table_free(&gatherer.targets);
    table_free(&gatherer.functions);
    return packed;
}
