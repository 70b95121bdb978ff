/* Reduces libdw's description of a frame to a rule. */
#include "libsym/unwind/sources.h"

#include <dwarf.h>

static unsigned column_of(const struct architecture *architecture, unsigned number)
{
    return number == REGISTER_FAR_LINK ? architecture->far_link_column : number;
}

static struct location based_on_column(const struct architecture *architecture, uint64_t column, int64_t offset)
{
    if (offset != (int32_t)offset)
        return value_of(BASE_UNDEFINED, 0);
    if (column < architecture->register_count && column < REGISTER_FAR_LINK)
        return value_of(column, offset);
    bool is_far_link = architecture->link == REGISTER_FAR_LINK && column == architecture->far_link_column;
    return value_of(is_far_link ? REGISTER_FAR_LINK : BASE_UNDEFINED, offset);
}

/* libdw spells the simple cases as expressions too, in memory that does not last. Real expressions do last. */
static struct location reduce(const struct architecture *architecture, const Dwarf_Op *operations, size_t count)
{
    const Dwarf_Op *first = operations;
    if (count == 1 && (first->atom == DW_OP_regx || first->atom == DW_OP_bregx))
        return based_on_column(architecture, first->number, first->atom == DW_OP_bregx ? first->number2 : 0);
    if (count == 1 && first->atom == DW_OP_call_frame_cfa)
        return value_of(BASE_CFA, 0);
    if (count == 2 && first->atom == DW_OP_call_frame_cfa && first[1].atom == DW_OP_plus_uconst)
        return value_of(BASE_CFA, (int32_t)first[1].number);
    return (struct location){.base = BASE_EXPRESSION, .offset = (int32_t)count, .operations = operations};
}

enum column_state {
    COLUMN_UNREADABLE,
    COLUMN_UNDEFINED,
    COLUMN_UNCHANGED,
    COLUMN_SAVED,
};

static enum column_state read_column(const struct architecture *architecture, Dwarf_Frame *frame, unsigned column,
                                     struct location *location)
{
    Dwarf_Op room[3], *operations;
    size_t count;
    if (dwarf_frame_register(frame, (int)column, room, &operations, &count))
        return COLUMN_UNREADABLE;
    if (!count)
        return operations ? COLUMN_UNDEFINED : COLUMN_UNCHANGED;
    bool is_value = operations[count - 1].atom == DW_OP_stack_value;
    *location = reduce(architecture, operations, count - is_value);
    location->is_stored = !is_value && operations[0].atom != DW_OP_regx;
    return location->operations == room ? COLUMN_UNREADABLE : COLUMN_SAVED;
}

/* The stack pointer follows from the CFA, except where a whole context is restored, as in longjmp. */
static bool needs_sp_rule(const struct architecture *architecture, const struct unwind_rule *rule,
                          struct location location)
{
    bool is_cfa = location.base == BASE_CFA && !location.is_stored;
    return !is_cfa && (rule->kind == RULE_SIGNAL || !architecture->cfa_above_sp);
}

static bool reduce_frame(struct unwind_rule *rule, const struct architecture *architecture, Dwarf_Frame *frame)
{
    bool is_signal;
    int return_column = dwarf_frame_info(frame, nullptr, nullptr, &is_signal);
    Dwarf_Op *operations;
    size_t count;
    if (return_column < 0 || dwarf_frame_cfa(frame, &operations, &count) || !count)
        return false;
    *rule = (struct unwind_rule){
        .kind = is_signal ? RULE_SIGNAL : RULE_CALL,
        .cfa_above_sp = architecture->cfa_above_sp,
        .cfa = reduce(architecture, operations, count),
        .return_address = based_on_column(architecture, return_column, 0),
    };
    enum column_state state = read_column(architecture, frame, return_column, &rule->return_address);
    if (state == COLUMN_UNDEFINED)
        rule->kind = RULE_OUTERMOST;

    /* libdw calls a register undefined when the table does not mention it, which means that it is unchanged. */
    for (unsigned number = 0; number < architecture->register_count; number++) {
        struct location location;
        if (read_column(architecture, frame, column_of(architecture, number), &location) == COLUMN_SAVED &&
            (number != architecture->sp || needs_sp_rule(architecture, rule, location)))
            rule_save(rule, number, location);
    }
    return state != COLUMN_UNREADABLE;
}

bool rule_from_cfi(struct unwind_rule *rule, const struct architecture *architecture, Dwarf_CFI *cfi, uint64_t address)
{
    Dwarf_Frame *frame;
    if (!cfi || dwarf_cfi_addrframe(cfi, address, &frame))
        return false;
    bool ok = reduce_frame(rule, architecture, frame);
    free(frame);
    return ok;
}
