/* Sums that SQL would need a walk over every stack for: per function, line, call and instruction. */
#include "tools/common/tool.h"
#include "tools/pf2sqlite/import.h"

#include <pftools/instructions.h>

#define WEIGHT(weight) integer((weight).samples), integer((weight).period)

static void add_function_totals(struct import *import, struct cell event, struct pf_totals *totals)
{
    PF_AUTO(pf_sums) *sums = pf_totals_sum(totals, PF_BY_FUNCTION, shared.profile.symbols.inlines);
    array_each (sum, sums)
        INSERT(import->database,
               "function_totals (event_id, symbol_id, self_samples, self_period, total_samples, total_period)", event,
               symbol_id(import, sum->function), WEIGHT(sum->self), WEIGHT(sum->total));
}

static void add_line_totals(struct import *import, struct cell event, struct pf_totals *totals)
{
    PF_AUTO(pf_sums) *sums = pf_totals_sum(totals, PF_BY_LINE, shared.profile.symbols.inlines);
    array_each (sum, sums)
        INSERT(import->database,
               "line_totals (event_id, symbol_id, file_id, line, self_samples, self_period, total_samples,"
               "total_period)",
               event, symbol_id(import, sum->function), file_id(import, sum->file), unless_zero(sum->line),
               WEIGHT(sum->self), WEIGHT(sum->total));
}

static void add_call_totals(struct import *import, struct cell event, struct pf_totals *totals)
{
    PF_AUTO(pf_sums) *sums = pf_totals_sum(totals, PF_BY_CALL, shared.profile.symbols.inlines);
    array_each (sum, sums)
        if (sum->caller)
            INSERT(import->database, "call_totals (event_id, caller_id, callee_id, samples, period)", event,
                   symbol_id(import, sum->caller), symbol_id(import, sum->function), WEIGHT(sum->total));
}

static struct cell event_id_at(const struct import *import, size_t index)
{
    return event_id(import, pf_recording_event(import->recording, index));
}

void add_totals(struct import *import)
{
    for (size_t i = 0; i < import->events.count; i++) {
        struct pf_totals *totals = import->events.items[i].totals;
        if (!totals)
            continue;
        add_line_totals(import, event_id_at(import, i), totals);
        add_call_totals(import, event_id_at(import, i), totals);
        add_function_totals(import, event_id_at(import, i), totals);
    }
}

static void add_listing(struct import *import, const struct pf_listing *listing)
{
    static const char *const flows[] = {[PF_FLOW_JUMP] = "jump", [PF_FLOW_CALL] = "call", [PF_FLOW_RETURN] = "return"};
    array_each (instruction, listing) {
        const struct pf_source *source = instruction->source;
        struct cell inlined = symbol_id(import, source->caller ? source->function : nullptr);
        INSERT(import->database,
               "instructions (id, symbol_id, address, bytes, mnemonic, operands, inlined_id, file_id, line, flow,"
               "target, callee_id)",
               integer(++import->destination->last.instruction), symbol_id(import, listing->function),
               integer(instruction->address), blob(instruction->bytes), text(instruction->mnemonic),
               text(instruction->operands), inlined, file_id(import, source->file), unless_zero(source->line),
               text(flows[instruction->flow]), integer_if(instruction->has_target, instruction->target),
               symbol_id(import, instruction->callee));
    }
}

/* For the listing that was added last. */
static void add_listing_totals(struct import *import, struct cell event, const struct pf_listing *listing)
{
    uint64_t id = import->destination->last.instruction - listing->count;
    array_each (instruction, listing) {
        id++;
        if (instruction->self.samples || instruction->in_calls.samples)
            INSERT(import->database,
                   "instruction_totals (instruction_id, event_id, self_samples, self_period, call_samples,"
                   "call_period)",
                   integer(id), event, WEIGHT(instruction->self), WEIGHT(instruction->in_calls));
    }
}

struct disassembly {
    struct pf_sums **frames; /* by event; NULL for one without samples */
    struct table met;
    size_t failures;
    struct pf_error first_error;
};

static void add_function_code(struct import *import, struct disassembly *state, const struct pf_function *function)
{
    if (!function->name || table_slot(&state->met, (uintptr_t)function)->number++)
        return;
    struct pf_error error;
    PF_AUTO(pf_listing) *listing = pf_disassemble(function, &error);
    if (!listing) {
        if (!state->failures++)
            state->first_error = error;
        return;
    }
    add_listing(import, listing);
    for (size_t i = 0; i < import->events.count; i++) {
        if (!state->frames[i])
            continue;
        pf_listing_weigh(listing, state->frames[i]);
        add_listing_totals(import, event_id_at(import, i), listing);
    }
}

void add_instructions(struct import *import)
{
    size_t event_count = import->events.count;
    struct disassembly state = {.frames = arena_array(&import->arena, struct pf_sums *, event_count)};
    for (size_t i = 0; i < event_count; i++)
        if (import->events.items[i].totals)
            state.frames[i] = pf_totals_sum(import->events.items[i].totals, PF_BY_FRAME, false);
    for (size_t i = 0; i < event_count; i++)
        for (size_t j = 0; state.frames[i] && j < state.frames[i]->count; j++)
            add_function_code(import, &state, state.frames[i]->items[j].function);
    if (state.failures)
        note("%zu function%s not disassembled; the first: %s", state.failures, state.failures == 1 ? " was" : "s were",
             state.first_error.message);
    for (size_t i = 0; i < event_count; i++)
        pf_sums_free(state.frames[i]);
    table_free(&state.met);
}
