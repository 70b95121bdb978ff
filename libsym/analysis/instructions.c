#include "support/arena.h"
#include "support/array.h"
#include "support/bisect.h"
#include "support/error.h"

#include <capstone.h>
#include <elf.h>
#include <fnmatch.h>
#include <pftools/instructions.h>

#if CS_API_MAJOR >= 6
#define CS_ARCH_ARM64 CS_ARCH_AARCH64
#define CS_ARCH_SYSZ CS_ARCH_SYSTEMZ
#endif

/* Capstone's instruction groups have gaps, which differ between versions, so patterns of mnemonics come first. */
struct architecture {
    unsigned machine;
    cs_arch arch;
    unsigned mode_32, mode_64;
    unsigned alignment;
    bool has_relative_targets; /* capstone prints a branch's distance, not its destination */
    const char *returns, *calls, *jumps;
};

static const struct architecture architectures[] = {
    {EM_X86_64, CS_ARCH_X86, CS_MODE_64, CS_MODE_64, 1, false, "", "", "loop*"},
    {EM_386, CS_ARCH_X86, CS_MODE_32, CS_MODE_32, 1, false, "", "", "loop*"},
    {EM_ARM, CS_ARCH_ARM, CS_MODE_ARM, CS_MODE_ARM, 4, false, "", "@(bl|blx)", "cb?(n)z"},
    {EM_AARCH64, CS_ARCH_ARM64, 0, 0, 4, false, "ret*", "@(bl|blr*)", ""},
    {EM_PPC, CS_ARCH_PPC, CS_MODE_32, CS_MODE_32, 4, false, "b*lr?([+-])", "@(bl|bctrl|blrl)", "b!(cd*|perm*|r[dhw])"},
    {EM_PPC64, CS_ARCH_PPC, CS_MODE_64, CS_MODE_64, 4, false, "b*lr?([+-])", "@(bl|bctrl|blrl)",
     "b!(cd*|perm*|r[dhw])"},
    {EM_S390, CS_ARCH_SYSZ, 0, 0, 2, false, "", "@(bras|brasl|basr)", "@(j*|br*|c*[ri]j*)"},
    {EM_MIPS, CS_ARCH_MIPS, CS_MODE_MIPS32, CS_MODE_MIPS64, 4, false, "", "@(jal*|bal)", ""},
    {EM_SPARC, CS_ARCH_SPARC, 0, 0, 4, false, "ret?(l)", "call", ""},
    {EM_SPARCV9, CS_ARCH_SPARC, CS_MODE_V9, CS_MODE_V9, 4, false, "ret?(l)", "call", ""},
    {EM_68K, CS_ARCH_M68K, CS_MODE_M68K_040, CS_MODE_M68K_040, 2, false, "rts", "@(jsr|bsr*)", ""},
#if CS_API_MAJOR == 5
    {EM_RISCV, CS_ARCH_RISCV, CS_MODE_RISCV32 | CS_MODE_RISCVC, CS_MODE_RISCV64 | CS_MODE_RISCVC, 2, true, "ret",
     "?(c.)jal?(r)", "?(c.)@(j|jr|b@(eq|ne|lt|ge|gt|le)*)"},
#endif
#if CS_API_MAJOR >= 6
    {EM_RISCV, CS_ARCH_RISCV, CS_MODE_RISCV32 | CS_MODE_RISCV_C, CS_MODE_RISCV64 | CS_MODE_RISCV_C, 2, false, "ret",
     "?(c.)jal?(r)", "?(c.)@(j|jr|b@(eq|ne|lt|ge|gt|le)*)"},
    {258 /* EM_LOONGARCH */, CS_ARCH_LOONGARCH, CS_MODE_LOONGARCH32, CS_MODE_LOONGARCH64, 4, false, "ret", "bl", ""},
#endif
};

struct listing {
    struct pf_listing public;
    struct arena texts;
};

struct decoder {
    const struct architecture *architecture;
    csh handle;
    cs_insn *decoded;
    unsigned alignment;
    struct arena *texts;
};

static bool open_decoder(struct decoder *decoder, const struct pf_code *code)
{
    for (size_t i = 0; i < COUNT_OF(architectures); i++)
        if (architectures[i].machine == code->machine)
            decoder->architecture = &architectures[i];
    const struct architecture *architecture = decoder->architecture;
    if (!architecture)
        return false;

    unsigned mode = code->is_thumb ? CS_MODE_THUMB : code->is_64_bit ? architecture->mode_64 : architecture->mode_32;
    /* Arm's instructions are little-endian even where its data are not. */
    if (code->is_big_endian && code->machine != EM_ARM && code->machine != EM_AARCH64)
        mode |= (unsigned)CS_MODE_BIG_ENDIAN;
    if (cs_open(architecture->arch, (cs_mode)mode, &decoder->handle) != CS_ERR_OK)
        return false;
    cs_option(decoder->handle, CS_OPT_DETAIL, CS_OPT_ON);
    if (architecture->arch == CS_ARCH_X86)
        cs_option(decoder->handle, CS_OPT_SYNTAX, CS_OPT_SYNTAX_ATT);
    decoder->alignment = code->is_thumb ? 2 : architecture->alignment;
    decoder->decoded = cs_malloc(decoder->handle);
    if (!decoder->decoded)
        pf_out_of_memory();
    return true;
}

static bool is_kind(const struct decoder *decoder, const char *mnemonics, cs_group_type group)
{
    return cs_insn_group(decoder->handle, decoder->decoded, group) ||
           (*mnemonics && fnmatch(mnemonics, decoder->decoded->mnemonic, FNM_EXTMATCH) == 0);
}

static enum pf_flow flow_of(const struct decoder *decoder)
{
    if (is_kind(decoder, decoder->architecture->returns, CS_GRP_RET))
        return PF_FLOW_RETURN;
    if (is_kind(decoder, decoder->architecture->calls, CS_GRP_CALL))
        return PF_FLOW_CALL;
    return is_kind(decoder, decoder->architecture->jumps, CS_GRP_JUMP) ? PF_FLOW_JUMP : PF_FLOW_NONE;
}

static const char *last_operand(const char *operands)
{
    const char *comma = strrchr(operands, ',');
    const char *last = comma ? comma + 1 : operands;
    return last + strspn(last, " #");
}

/* Every architecture prints a direct target as the last operand, whereas their operand structures all differ. */
static bool parse_target(const char *operands, uint64_t *target)
{
    const char *last = last_operand(operands);
    char *end;
    *target = strtoull(last, &end, 0);
    return end != last && !*end;
}

static void find_target(const struct decoder *decoder, struct pf_instruction *instruction)
{
    uint64_t target;
    if (instruction->flow != PF_FLOW_JUMP && instruction->flow != PF_FLOW_CALL)
        return;
    if (!parse_target(instruction->operands, &target))
        return;
    instruction->has_target = true;
    instruction->target = target + (decoder->architecture->has_relative_targets ? instruction->address : 0);
}

static struct pf_instruction decode(struct decoder *decoder, struct pf_bytes rest, uint64_t address)
{
    struct pf_instruction instruction = {.address = address, .bytes = rest};
    if (cs_disasm_iter(decoder->handle, &rest.data, &rest.size, &address, decoder->decoded)) {
        instruction.bytes.size = decoder->decoded->size;
        instruction.mnemonic = arena_string(decoder->texts, decoder->decoded->mnemonic);
        instruction.operands = arena_string(decoder->texts, decoder->decoded->op_str);
        instruction.flow = flow_of(decoder);
        find_target(decoder, &instruction);
        return instruction;
    }
    if (instruction.bytes.size > decoder->alignment)
        instruction.bytes.size = decoder->alignment;
    instruction.mnemonic = ".byte";
    instruction.operands = "";
    for (size_t i = 0; i < instruction.bytes.size; i++)
        instruction.operands =
            arena_format(decoder->texts, "%s%s0x%02x", instruction.operands, i ? ", " : "", instruction.bytes.data[i]);
    return instruction;
}

static int compare_with_instruction(const void *key, const void *item)
{
    uint64_t address = *(const uint64_t *)key;
    const struct pf_instruction *instruction = item;
    return address < instruction->address ? -1 : address - instruction->address >= instruction->bytes.size;
}

static struct pf_instruction *instruction_at(const struct pf_listing *listing, uint64_t address)
{
    return bsearch(&address, listing->items, listing->count, sizeof *listing->items, compare_with_instruction);
}

/* JIT code is placed by its offset in the dump, so of a target outside the function only the distance is true. */
static void keep_only_distance(struct arena *texts, struct pf_instruction *branch)
{
    bool is_backward = (int64_t)(branch->target - branch->address) < 0;
    unsigned long long distance = is_backward ? branch->address - branch->target : branch->target - branch->address;
    branch->operands = arena_format(texts, "%.*s.%c0x%llx", (int)(last_operand(branch->operands) - branch->operands),
                                    branch->operands, is_backward ? '-' : '+', distance);
    branch->has_target = false;
    branch->target = 0;
}

/* In a kernel module's file, a call that awaits relocation leads to itself or to the next instruction. */
static bool is_unrelocated(const struct pf_instruction *call)
{
    return call->target == call->address || call->target == call->address + call->bytes.size;
}

static void follow_target(struct pf_listing *listing, struct arena *texts, struct pf_instruction *branch)
{
    struct pf_instruction *inside = instruction_at(listing, branch->target);
    if (inside && branch->flow == PF_FLOW_JUMP) {
        inside->is_target = true;
    } else if (!inside && listing->function->binary->kind == PF_CODE_JIT) {
        keep_only_distance(texts, branch);
    } else if (!is_unrelocated(branch)) {
        const struct pf_function *callee = pf_binary_function_at(listing->function->binary, branch->target);
        branch->callee = callee->name ? callee : nullptr;
    }
}

struct pf_listing *pf_disassemble(const struct pf_function *function, struct pf_error *error)
{
    const char *name = function->name ?: "code without a name";
    struct pf_code code;
    if (!function->size || !pf_function_code(function, &code) || !code.bytes.size) {
        fail(error, "the machine code of %s is not at hand", name);
        return nullptr;
    }
    struct arena texts = {};
    struct decoder decoder = {.texts = &texts};
    if (!open_decoder(&decoder, &code)) {
        fail(error, "cannot disassemble %s: capstone %d.%d lacks its architecture (ELF machine %u)", name, CS_API_MAJOR,
             CS_API_MINOR, code.machine);
        return nullptr;
    }

    ARRAY(struct pf_instruction) instructions = {};
    size_t size = code.bytes.size < function->size ? code.bytes.size : function->size;
    for (size_t done = 0; done < size;) {
        struct pf_instruction instruction =
            decode(&decoder, (struct pf_bytes){code.bytes.data + done, size - done}, function->address + done);
        instruction.source = pf_binary_source_at(function->binary, instruction.address);
        array_push(&instructions, instruction);
        done += instruction.bytes.size;
    }
    cs_free(decoder.decoded, 1);
    cs_close(&decoder.handle);

    struct listing *listing = allocate(1, sizeof *listing);
    *listing = (struct listing){{function, instructions.items, instructions.count}, texts};
    array_each (instruction, &instructions)
        if (instruction->has_target)
            follow_target(&listing->public, &listing->texts, instruction);
    return &listing->public;
}

void pf_listing_free(struct pf_listing *listing)
{
    if (!listing)
        return;
    arena_free(&((struct listing *)listing)->texts);
    free(listing->items);
    free(listing);
}

static size_t first_frame_of(const struct pf_sums *frames, const struct pf_function *function)
{
    uint32_t id = pf_function_id(function);
    return partition_point(frames->count, i, pf_function_id(frames->items[i].function) < id);
}

void pf_listing_weigh(struct pf_listing *listing, const struct pf_sums *frames)
{
    array_each (instruction, listing)
        instruction->self = instruction->in_calls = (struct pf_weight){};
    for (size_t i = first_frame_of(frames, listing->function);
         i < frames->count && frames->items[i].function == listing->function; i++) {
        const struct pf_sum *sum = &frames->items[i];
        struct pf_instruction *instruction =
            instruction_at(listing, pf_frame_address(sum->frame) - sum->frame->is_return_address);
        if (!instruction)
            continue;
        pf_weight_add(&instruction->self, sum->self);
        pf_weight_add(&instruction->in_calls,
                      (struct pf_weight){sum->total.samples - sum->self.samples, sum->total.period - sum->self.period});
    }
}
