#include "libsym/unwind/unwind.h"

#include "libsym/unwind/sources.h"
#include "libsym/unwind/tables.h"
#include "libsym/unwind/walk.h"
#include "support/table.h"

enum {
    RULE_CACHE_SIZE = 1 << 12,
    CACHE_LINE_SIZE = 64,
    PREFETCH_SIZE = 1024,
    FUEL_PER_FRAME = 1000,
    MAX_SIGNAL_FRAME_SIZE = 256 << 10,
    MAX_FRAME_SIZE = 64 << 20, /* an address further above the stack copy is taken to be no stack address at all */
};

/* Each step of a walk waits for the one before, so its rule is kept one load away. */
struct cached_rule {
    uint64_t address;
    uint32_t version; /* of the address space; never 0 */
    const struct unwind_rule *rule;
};

struct unwinder {
    const struct pf_recording *recording;
    struct frames *frames;
    const struct architecture *kernel; /* NULL until it is known */
    uint64_t signature_bits;           /* of a signed return address, if the recording says */
    ARRAY(struct step) steps;
    ARRAY(const struct unwind_rule *) by_frame;
    struct interner rules; /* few are distinct, so they stay in the processor's cache */
    struct cached_rule cache[RULE_CACHE_SIZE];
};

struct unwinder *unwinder_new(const struct pf_recording *recording, struct frames *frames)
{
    struct unwinder *unwinder = allocate(1, sizeof *unwinder);
    unwinder->recording = recording;
    unwinder->frames = frames;
    return unwinder;
}

void unwinder_free(struct unwinder *unwinder)
{
    if (!unwinder)
        return;
    array_free(&unwinder->steps);
    array_free(&unwinder->by_frame);
    interner_free(&unwinder->rules);
    free(unwinder);
}

/* A recorder that was killed has not named the architecture, but the registers that it chose give it away. */
static const struct architecture *infer_architecture(const struct pf_record *record, struct walk *walk)
{
    if (!walk->register_mask)
        return nullptr;
    unsigned last = 63 - __builtin_clzll(walk->register_mask);
    bool is_in_user_code = pf_record_cpumode(record) == PERF_RECORD_MISC_USER;
    const struct architecture *found = nullptr;
    for (size_t i = 0; (walk->architecture = architecture_at(i)); i++) {
        uint64_t pc;
        if (last < walk->architecture->perf_last[0] || last > walk->architecture->perf_last[1] ||
            !walk_sampled_register(walk, walk->architecture->perf_pc, &pc) ||
            (is_in_user_code && pc != record->sample.ip))
            continue;
        if (found)
            return nullptr;
        found = walk->architecture;
    }
    return found;
}

/* Sets up the walk and its first step, but for the rule. False if the architecture or the pc is not known. */
static bool begin_walk(struct unwinder *unwinder, const struct pf_record *record, struct walk *walk)
{
    const struct pf_sample_record *sample = &record->sample;
    *walk = (struct walk){
        .registers = sample->user_registers.values,
        .register_mask = record->event->attr.sample_regs_user,
        .stack = sample->user_stack,
        .fuel = FUEL_PER_FRAME,
    };
    if (unlikely(!unwinder->kernel)) {
        const struct pf_facts *facts = pf_recording_facts(unwinder->recording);
        unwinder->kernel = facts->arch ? architecture_named(facts->arch) : infer_architecture(record, walk);
        unwinder->signature_bits = facts->pointer_authentication_mask;
    }
    const struct architecture *kernel = unwinder->kernel;
    if (!kernel)
        return false;
    bool is_narrow = sample->user_registers.abi & PERF_SAMPLE_REGS_ABI_32 && kernel->word_size == 8;
    if (!(walk->architecture = is_narrow ? kernel->narrow : kernel))
        return false;

    struct step *first = walk->steps = array_at(&unwinder->steps, 0);
    *first = (struct step){.pc = sample->ip};
    if (walk_sampled_register(walk, walk->architecture->perf_numbers[walk->architecture->sp], &first->sp))
        walk->stack_address = first->sp;
    else
        walk->stack.size = 0;
    return walk_sampled_register(walk, kernel->perf_pc, &first->pc) ||
           walk_sampled_register(walk, walk->architecture->perf_pc, &first->pc) ||
           pf_record_cpumode(record) == PERF_RECORD_MISC_USER;
}

static const struct unwind_rule *make_rule(struct unwinder *unwinder, const struct architecture *architecture,
                                           const struct pf_frame *frame, bool is_mapped)
{
    struct unwind_rule rule;
    if (frame->binary->kind == PF_CODE_NATIVE)
        unwind_tables_find(binary_of(frame->binary), architecture, frame->offset, &rule);
    else
        rule_from_frame_pointer(&rule, architecture);
    rule.is_unmapped = !is_mapped;
    size_t size = offsetof(struct unwind_rule, saved) + rule.saved_count * sizeof *rule.saved;
    return (const struct unwind_rule *)intern(&unwinder->rules, &rule, size)->bytes;
}

[[gnu::noinline]] static const struct unwind_rule *find_rule(struct unwinder *unwinder, const struct walk *walk,
                                                             const struct space *space, uint64_t address)
{
    uint32_t id = frames_id(unwinder->frames, frames_locate(unwinder->frames, space, address));
    const struct unwind_rule **rule = array_at(&unwinder->by_frame, id);
    if (!*rule)
        *rule = make_rule(unwinder, walk->architecture, &frames_at(unwinder->frames, id)->public,
                          space_find(space, address));
    return *rule;
}

static inline const struct unwind_rule *rule_at(struct unwinder *unwinder, const struct walk *walk,
                                                const struct space *space, uint64_t address)
{
    struct cached_rule *cached = &unwinder->cache[hash_number(address + space->version) % RULE_CACHE_SIZE];
    if (unlikely(cached->address != address || cached->version != space->version))
        *cached = (struct cached_rule){address, space->version, find_rule(unwinder, walk, space, address)};
    return cached->rule;
}

/* A signature fills the bits above the address, and only some recorders say how many those are. */
static uint64_t strip_signature(const struct unwinder *unwinder, const struct walk *walk, const struct space *space,
                                uint64_t address)
{
    static const unsigned smaller_address_sizes[] = {47, 42, 39, 36};
    if (unwinder->signature_bits)
        return address & ~unwinder->signature_bits;
    address &= (1ULL << 48) - 1;
    for (size_t i = 0; i < COUNT_OF(smaller_address_sizes); i++) {
        uint64_t limit = 1ULL << smaller_address_sizes[i];
        if (walk->stack_address >= limit || (address >= limit && space_find(space, address)))
            break;
        address &= limit - 1;
    }
    return address;
}

static inline uint64_t code_address(const struct unwinder *unwinder, const struct walk *walk, const struct space *space,
                                    uint64_t return_address)
{
    if (walk->architecture->signs_return_addresses)
        return strip_signature(unwinder, walk, space, return_address);
    return return_address & ~(uint64_t)walk->architecture->mode_bits;
}

/* Whether the step's pc is where the processor was, rather than a return address. */
static inline bool is_interrupted(const struct walk *walk, const struct step *step)
{
    return step == walk->steps || step[-1].rule->kind == RULE_SIGNAL;
}

/* After a frame record that floats, the stack pointer is not known. But a function that keeps such a record has its
 * frame pointer at it, and its rule says how far that is from the CFA. */
static bool find_cfa_without_sp(struct walk *walk, struct step *step)
{
    const struct location *record = rule_saved(step->rule, walk->architecture->fp);
    uint64_t fp;
    if (!record || record->base != BASE_CFA || !walk_register(walk, step, walk->architecture->fp, &fp) ||
        step->rule->return_address.offset != (int64_t)record->offset + walk->architecture->word_size)
        return false;
    step->cfa = fp - (uint64_t)record->offset;
    return true;
}

static inline bool find_cfa(struct walk *walk, struct step *step)
{
    const struct architecture *architecture = walk->architecture;
    const struct unwind_rule *rule = step->rule;
    if (unlikely(architecture->frame.floats) && step != walk->steps && step[-1].rule->kind == RULE_FRAME_POINTER &&
        rule->kind == RULE_CALL && rule->cfa.base == architecture->sp)
        return find_cfa_without_sp(walk, step);
    if (!walk_value(walk, step, &rule->cfa, &step->cfa))
        return false;
    return likely(rule->kind != RULE_FRAME_POINTER) ||
           (step->cfa % architecture->word_size == 0 && step->cfa + architecture->frame.frame_pointer >= step->sp);
}

/* Applies a step's rule, to give the pc and sp of the next. */
static inline bool find_caller(struct walk *walk, struct step *step, struct step *caller)
{
    const struct unwind_rule *rule = step->rule;
    walk->fuel = FUEL_PER_FRAME;
    if (!find_cfa(walk, step) || !walk_value(walk, step, &rule->return_address, &caller->pc))
        return false;
    caller->sp = step->cfa - (uint64_t)rule->cfa_above_sp;
    const struct location *saved_sp = rule_saved(rule, walk->architecture->sp);
    return likely(!saved_sp) || walk_value(walk, step, saved_sp, &caller->sp);
}

/* Every call takes some stack and overwrites the link register. So only a function that was interrupted can do without
 * the one and rely on the other, and every walk ends. */
static inline bool is_plausible_call(const struct walk *walk, const struct step *step, const struct step *caller)
{
    const struct location *return_address = &step->rule->return_address;
    if (likely(caller->sp > step->sp && return_address->is_stored))
        return true;
    if (is_interrupted(walk, step))
        return caller->sp >= step->sp;
    return caller->sp > step->sp && return_address->base != walk->architecture->link && caller->pc != step->pc;
}

static enum pf_stack_end failure_at(const struct walk *walk, const struct step *step)
{
    if (step->rule->excuse)
        return step->rule->excuse == EXCUSE_ENTRY_POINT ? PF_STACK_COMPLETE : PF_STACK_BINARY_MISSING;
    bool is_beyond_copy = walk->missed && walk->missed - walk->stack_address < MAX_FRAME_SIZE;
    return is_beyond_copy ? PF_STACK_COPY_EXHAUSTED : PF_STACK_NO_RULE;
}

/* The stack copy is seldom in the processor's cache, and fetching its lines one after another would take longest. */
static inline void prefetch_stack(struct walk *walk, const struct step *step)
{
    size_t start = step->sp - walk->stack_address, end = start + PREFETCH_SIZE;
    size_t offset = start > walk->prefetched ? start : walk->prefetched;
    for (; offset < end && offset < walk->stack.size; offset += CACHE_LINE_SIZE)
        __builtin_prefetch(walk->stack.data + offset);
    walk->prefetched = offset;
}

enum pf_stack_end unwind(struct unwinder *unwinder, const struct pf_record *record, struct space *space,
                         address_list *addresses)
{
    struct walk walk;
    if (!record->sample.user_registers.abi)
        return PF_STACK_AS_RECORDED;
    if (!begin_walk(unwinder, record, &walk))
        return PF_STACK_NO_RULE;
    walk.steps->rule = rule_at(unwinder, &walk, space, walk.steps->pc);
    array_push(addresses, walk.steps->pc);

    for (size_t depth = 0;; depth++) {
        array_reserve(&unwinder->steps, depth + 2);
        walk.steps = unwinder->steps.items;
        struct step *step = &walk.steps[depth], *caller = step + 1;
        enum rule_kind kind = step->rule->kind;
        if (unlikely(kind >= RULE_OUTERMOST))
            return kind == RULE_OUTERMOST        ? PF_STACK_COMPLETE
                   : kind == RULE_BINARY_MISSING ? PF_STACK_BINARY_MISSING
                                                 : PF_STACK_NO_RULE;
        if (unlikely(step->sp - walk.stack_address > walk.stack.size))
            return PF_STACK_COPY_EXHAUSTED;
        prefetch_stack(&walk, step);
        if (!find_caller(&walk, step, caller))
            return failure_at(&walk, step);
        if (unlikely(!caller->pc) && kind == RULE_CALL)
            return PF_STACK_COMPLETE;
        bool is_signal = kind == RULE_SIGNAL;
        if (!is_signal && !is_plausible_call(&walk, step, caller))
            return failure_at(&walk, step);

        /* A return address may belong to the next function, when the call was the last instruction. */
        caller->pc = code_address(unwinder, &walk, space, caller->pc);
        uint64_t address = caller->pc - !is_signal;
        caller->rule = rule_at(unwinder, &walk, space, address);
        if (unlikely(caller->rule->is_unmapped))
            return failure_at(&walk, step);
        array_push(addresses, caller->rule->kind == RULE_SIGNAL ? caller->pc : address);
        if (unlikely(is_signal) && (caller->sp <= step->sp || caller->sp - step->sp > MAX_SIGNAL_FRAME_SIZE))
            return PF_STACK_SWITCHED;
    }
}

/* Whether the frame pointer leads to the very slot that holds the step's return address. */
static bool has_frame_record(struct walk *walk, const struct step *step)
{
    const struct frame_layout *frame = &walk->architecture->frame;
    uint64_t slot, cfa;
    return !walk_place(walk, step, &step->rule->return_address, &slot) || !walk_place(walk, step, &frame->cfa, &cfa) ||
           slot == cfa + (uint64_t)frame->return_address;
}

uint64_t unwind_hidden_caller(struct unwinder *unwinder, const struct pf_record *record, struct space *space)
{
    struct walk walk;
    /* Where there is a back chain, the kernel adds the link register itself. */
    if (!record->sample.user_registers.abi || !begin_walk(unwinder, record, &walk) ||
        walk.architecture->frame.is_back_chain)
        return 0;
    struct step *step = walk.steps;
    const struct unwind_rule *rule = step->rule = rule_at(unwinder, &walk, space, step->pc);
    if (rule->kind != RULE_CALL)
        return 0;
    if (rule->return_address.is_stored &&
        (rule->cfa.base != walk.architecture->sp || !find_cfa(&walk, step) || has_frame_record(&walk, step)))
        return 0;
    uint64_t address;
    if (!walk_value(&walk, step, &rule->return_address, &address))
        return 0;
    address = code_address(unwinder, &walk, space, address);
    return rule_at(unwinder, &walk, space, address - 1)->is_unmapped ? 0 : address;
}
