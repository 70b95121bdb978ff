/* Reduces the unwind instructions of Arm's exception-handling ABI to a rule. They describe a function's body only. */
#include "libsym/debug/encoding.h"
#include "libsym/unwind/sources.h"
#include "support/bisect.h"

#include <stdckdint.h>

enum {
    SP = 13,
    LINK = 14,
    PC = 15,
    ENTRY_SIZE = 8,
    CANNOT_UNWIND = 1,
    FINISH = 0xb0,
};

static const uint32_t compact_bit = 1U << 31;

struct instructions {
    uint8_t bytes[3 + 255 * 4];
    size_t size;
};

/* A 31-bit offset from the place where it is stored. */
static uint32_t relative_address(uint64_t place, uint32_t word)
{
    return place + (word & ~compact_bit) + (word << 1 & compact_bit);
}

static uint32_t function_of_entry(const struct loaded_section *index, size_t entry)
{
    uint64_t place = index->address + entry * ENTRY_SIZE;
    struct cursor in = section_from(index, place);
    return relative_address(place, cursor_u32(&in));
}

static void append_low_bytes(struct instructions *instructions, uint32_t word, unsigned count)
{
    while (count--)
        instructions->bytes[instructions->size++] = word >> 8 * count;
}

static bool gather_instructions(struct instructions *instructions, struct cursor in)
{
    uint32_t word = cursor_u32(&in);
    unsigned more_words = 0;
    if (!(word & compact_bit)) { /* a personality routine; those of gcc and clang are followed by this */
        word = cursor_u32(&in);
        more_words = word >> 24;
        append_low_bytes(instructions, word, 3);
    } else if (word >> 24 == 0x80) {
        append_low_bytes(instructions, word, 3);
    } else if (word >> 24 <= 0x82) {
        more_words = word >> 16 & 0xff;
        append_low_bytes(instructions, word, 2);
    } else {
        return false;
    }
    while (more_words--)
        append_low_bytes(instructions, cursor_u32(&in), 4);
    return cursor_ok(&in);
}

/* While instructions run, the rule's CFA is their virtual stack pointer. */
static bool advance(struct unwind_rule *rule, int64_t size)
{
    return !ckd_add(&rule->cfa.offset, rule->cfa.offset, size);
}

static bool pop(struct unwind_rule *rule, unsigned mask)
{
    for (unsigned number = 0; number <= PC; number++) {
        if (!(mask >> number & 1))
            continue;
        rule_save(rule, number, stored_at(rule->cfa.base, rule->cfa.offset));
        if (!advance(rule, 4))
            return false;
    }
    return mask != 0;
}

/* False for an instruction that refuses to unwind, or is not defined. */
static bool run_instruction(struct unwind_rule *rule, unsigned opcode, struct cursor *in)
{
    switch (opcode) {
    case 0x00 ... 0x3f:
        return advance(rule, opcode * 4 + 4);
    case 0x40 ... 0x7f:
        return advance(rule, -(int64_t)((opcode & 0x3f) * 4 + 4));
    case 0x80 ... 0x8f:
        return pop(rule, (opcode & 15) << 12 | cursor_u8(in) << 4);
    case 0x90 ... 0x9f:
        rule->cfa = value_of(opcode & 15, 0);
        return !rule_saved(rule, opcode & 15);
    case 0xa0 ... 0xaf:
        return pop(rule, ((2U << (opcode & 7)) - 1) << 4 | (opcode & 8 ? 1U << LINK : 0));
    case 0xb1:
        return pop(rule, cursor_u8(in) & 15);
    case 0xb2:
        return advance(rule, 0x204 + (int64_t)(uint32_t)read_leb128(in, false) * 4);
    /* The rest pop floating-point and vector registers, of which only the size matters. */
    case 0xb3:
        return advance(rule, (cursor_u8(in) & 15) * 8 + 12);
    case 0xb8 ... 0xbf:
        return advance(rule, (opcode & 7) * 8 + 12);
    case 0xc8 ... 0xc9:
        return advance(rule, (cursor_u8(in) & 15) * 8 + 8);
    case 0xd0 ... 0xd7:
        return advance(rule, (opcode & 7) * 8 + 8);
    default:
        return false;
    }
}

static bool run_instructions(struct unwind_rule *rule, const struct instructions *instructions)
{
    *rule = (struct unwind_rule){.kind = RULE_CALL, .cfa = value_of(SP, 0)};
    struct cursor in = cursor_over((struct pf_bytes){instructions->bytes, instructions->size}, false);
    for (unsigned opcode; cursor_left(&in) && (opcode = cursor_u8(&in)) != FINISH;)
        if (!run_instruction(rule, opcode, &in))
            return false;
    const struct location *saved = rule_saved(rule, PC) ?: rule_saved(rule, LINK);
    rule->return_address = saved ? *saved : value_of(LINK, 0);
    if (rule_saved(rule, PC) && rule_saved(rule, SP))
        rule->kind = RULE_SIGNAL;
    return cursor_ok(&in);
}

bool rule_from_exidx(struct unwind_rule *rule, const struct loaded_section *index, const struct loaded_section *table,
                     uint64_t address)
{
    size_t entry = partition_point(cursor_left(&index->bytes) / ENTRY_SIZE, i, function_of_entry(index, i) <= address);
    if (!entry--)
        return false;

    uint64_t place = index->address + entry * ENTRY_SIZE + 4;
    struct cursor in = section_from(index, place);
    struct cursor content = cursor_at(in, 0, 4);
    uint32_t word = cursor_u32(&in);
    if (word == CANNOT_UNWIND)
        return false;
    if (!(word & compact_bit))
        content = section_from(table, relative_address(place, word));
    struct instructions instructions = {};
    if (!gather_instructions(&instructions, content) || !run_instructions(rule, &instructions))
        return false;
    if (rule->kind == RULE_CALL && address == function_of_entry(index, entry)) /* nothing is pushed yet */
        *rule = (struct unwind_rule){.kind = RULE_CALL, .cfa = value_of(SP, 0), .return_address = value_of(LINK, 0)};
    return true;
}
