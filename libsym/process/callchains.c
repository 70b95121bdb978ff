#include "libsym/process/callchains.h"

#include "libsym/unwind/unwind.h"
#include "support/match.h"

#include <sys/param.h>

constexpr int DEFAULT_DEPTH_LIMIT = 127; /* of the kernel's walk */

/* One frame, located but not yet found. */
struct step {
    struct frame_key key;
    uint64_t address;
    const struct space *space;
};

enum kernel_role {
    ROLE_UNKNOWN,
    ROLE_PLAIN,
    ROLE_RESUMING,
};

struct callchains {
    const struct pf_facts *facts;
    struct tasks *tasks;
    struct frames *frames;
    struct unwinder *unwinder;
    ARRAY(struct step) steps;    /* of the batch */
    size_t first;                /* of the sample that is being traced */
    ARRAY(uint32_t) frame_ids;   /* like `steps` */
    ARRAY(uint8_t) kernel_roles; /* by frame */
    address_list addresses;
    bool merges_strays;
    address_list strays; /* of the batch */
    uint32_t stray_id;
    uint64_t below_function_alignment; /* the bits that are 0 where a kernel function starts */
};

struct callchains *callchains_new(const struct pf_recording *recording, struct tasks *tasks, struct frames *frames)
{
    struct callchains *callchains = allocate(1, sizeof *callchains);
    callchains->facts = pf_recording_facts(recording);
    callchains->below_function_alignment = starts_with(callchains->facts->arch ?: "", "x86") ? 15 : 3;
    callchains->tasks = tasks;
    callchains->frames = frames;
    callchains->unwinder = unwinder_new(recording, frames);
    return callchains;
}

void callchains_free(struct callchains *callchains)
{
    if (!callchains)
        return;
    array_free(&callchains->steps);
    array_free(&callchains->frame_ids);
    array_free(&callchains->kernel_roles);
    array_free(&callchains->addresses);
    array_free(&callchains->strays);
    unwinder_free(callchains->unwinder);
    free(callchains);
}

void callchains_merge_strays(struct callchains *callchains)
{
    callchains->merges_strays = true;
}

static const uint64_t markers[PERF_RECORD_MISC_CPUMODE_MASK + 1] = {
    [PERF_RECORD_MISC_KERNEL] = PERF_CONTEXT_KERNEL,
    [PERF_RECORD_MISC_USER] = PERF_CONTEXT_USER,
    [PERF_RECORD_MISC_HYPERVISOR] = PERF_CONTEXT_HV,
    [PERF_RECORD_MISC_GUEST_KERNEL] = PERF_CONTEXT_GUEST_KERNEL,
    [PERF_RECORD_MISC_GUEST_USER] = PERF_CONTEXT_GUEST_USER,
};

static unsigned cpumode_after(uint64_t marker, unsigned cpumode)
{
    for (unsigned mode = PERF_RECORD_MISC_KERNEL; mode <= PERF_RECORD_MISC_GUEST_USER; mode++)
        if (markers[mode] == marker)
            return mode;
    return cpumode;
}

/* On HongMeng, each part of a callchain may be in another process, and some processes are part of the kernel. */
static bool has_servers(const struct callchains *callchains, const struct pf_record *record)
{
    return record->sample.server_pids.count || callchains->facts->kernel_server_pids[0];
}

[[gnu::noinline]] static const struct space *server_space(struct callchains *callchains, int32_t pid, unsigned cpumode,
                                                          uint64_t address)
{
    const int32_t *services = callchains->facts->kernel_server_pids;
    const struct space *own = tasks_space(callchains->tasks, PERF_RECORD_MISC_USER, pid);
    if (pid && (pid == services[0] || pid == services[1]) && space_find(own, address))
        return own;
    return tasks_space(callchains->tasks, cpumode, pid);
}

static inline const struct space *space_of_part(struct callchains *callchains, const struct task *task,
                                                const struct pf_record *record, size_t part, unsigned cpumode,
                                                uint64_t address)
{
    struct pf_words servers = record->sample.server_pids;
    if (unlikely(has_servers(callchains, record)))
        return server_space(callchains, part < servers.count ? (int32_t)pf_word(servers, part) : task->thread->pid,
                            cpumode, address);
    return tasks_space_of(callchains->tasks, cpumode, task);
}

static inline struct step step_at(struct frames *frames, const struct space *space, uint64_t address)
{
    return (struct step){frames_locate(frames, space, address), address, space};
}

/* `stretch` is that of the call. */
static inline struct step return_step(struct callchains *callchains, const struct space *space,
                                      const struct known_stretch *stretch, uint64_t address)
{
    uint64_t offset = address + stretch->bias;
    if (stretch->code == callchains->frames->unmapped_code && callchains->merges_strays) {
        array_push(&callchains->strays, address);
        offset = 0;
    }
    return (struct step){frames_key(callchains->frames, stretch->code + 1, offset), address, space};
}

static inline const struct known_stretch *stretch_of_call(struct frames *frames, const struct space *space,
                                                          uint64_t return_address)
{
    return frames_stretch(frames, space, return_address - !!return_address);
}

static inline void add_step(struct callchains *callchains, const struct space *space, uint64_t address)
{
    array_push(&callchains->steps, step_at(callchains->frames, space, address));
}

[[gnu::noinline]] static void insert_step(struct callchains *callchains, size_t index, struct step step)
{
    array_push(&callchains->steps, step);
    struct step *place = callchains->steps.items + index;
    memmove(place + 1, place, (callchains->steps.count - 1 - index) * sizeof step);
    *place = step;
}

/*
 * What follows an interrupt's entry code or a retpoline in the kernel's walk is no return address: it is the next
 * instruction to run. If it starts a function, the instruction before it is another function's.
 */
[[gnu::noinline]] static bool resumes_exactly(struct callchains *callchains, const struct step *callee)
{
    uint32_t id = frames_id(callchains->frames, callee->key);
    uint8_t *role = array_at(&callchains->kernel_roles, id);
    if (*role == ROLE_UNKNOWN) {
        const char *name = pf_frame_function(&frames_at(callchains->frames, id)->public)->name ?: "";
        bool resumes =
            starts_with(name, "asm_") || starts_with(name, "el1h_64_") || starts_with(name, "__x86_indirect_");
        *role = resumes ? ROLE_RESUMING : ROLE_PLAIN;
    }
    return *role == ROLE_RESUMING;
}

/* The hottest loop: adds the return addresses from `index` up to `end` or a marker, and gives where it stopped. */
static inline size_t add_return_steps(struct callchains *callchains, const struct space *space, struct pf_words chain,
                                      size_t index, size_t end, bool may_resume)
{
    struct step *next = callchains->steps.items + callchains->steps.count;
    uint64_t alignment = callchains->below_function_alignment;
    struct known_stretch stretch = {};
    for (uint64_t entry; index < end && !pf_is_context_marker(entry = pf_word(chain, index)); index++, next++) {
        if (may_resume && unlikely(!(entry & alignment)) && resumes_exactly(callchains, next - 1)) {
            *next = step_at(callchains->frames, space, entry);
            continue;
        }
        if (!stretch_holds(&stretch, entry - 1))
            stretch = *stretch_of_call(callchains->frames, space, entry);
        *next = return_step(callchains, space, &stretch, entry);
    }
    callchains->steps.count = next - callchains->steps.items;
    return index;
}

static void add_recorded_steps(struct callchains *callchains, const struct task *task, const struct pf_record *record)
{
    struct pf_words chain = record->sample.callchain;
    bool has_return_addresses = !callchains->facts->callers_are_call_sites;
    size_t longest_run = has_servers(callchains, record) ? 1 : chain.count;
    unsigned cpumode = pf_record_cpumode(record);
    const struct space *callee_space = nullptr;

    array_reserve(&callchains->steps, callchains->steps.count + chain.count + 1);
    for (size_t i = 0, part = 0; i < chain.count;) {
        uint64_t entry = pf_word(chain, i);
        if (pf_is_context_marker(entry)) {
            if (entry == PF_CONTEXT_USER_DEFERRED)
                break; /* the user part never came */
            cpumode = cpumode_after(entry, cpumode);
            part += i++ > 0;
            continue;
        }
        /* A run of addresses in one space. The first in each space is where that code was interrupted. */
        const struct space *space = space_of_part(callchains, task, record, part, cpumode, entry);
        size_t end = MIN(chain.count, i + longest_run);
        bool is_exact = !callee_space || space != callee_space || !has_return_addresses;
        if (is_exact)
            callchains->steps.items[callchains->steps.count++] = step_at(callchains->frames, space, entry);
        i += is_exact;
        if (has_return_addresses)
            i = add_return_steps(callchains, space, chain, i, end,
                                 cpumode == PERF_RECORD_MISC_KERNEL && longest_run > 1);
        callee_space = space;
    }
}

static size_t first_user_step(const struct callchains *callchains)
{
    size_t index = callchains->first;
    while (index < callchains->steps.count && callchains->steps.items[index].space->cpumode != PERF_RECORD_MISC_USER)
        index++;
    return index;
}

static bool is_unmapped(const struct callchains *callchains, const struct step *step)
{
    return (step->key.code & ~1U) == callchains->frames->unmapped_code;
}

static bool is_stray(const struct callchains *callchains, const struct step *step)
{
    return callchains->merges_strays && step->key.code & 1 && is_unmapped(callchains, step);
}

/* The processor's own record of calls takes the place of the user callers. */
[[gnu::noinline]] static void add_branch_steps(struct callchains *callchains, const struct space *user,
                                               const struct pf_record *record)
{
    const struct pf_branches *calls = &record->sample.branches;
    size_t first = first_user_step(callchains);
    while (callchains->steps.count > first + 1)
        callchains->strays.count -= is_stray(callchains, &callchains->steps.items[--callchains->steps.count]);
    if (first == callchains->steps.count)
        add_step(callchains, user,
                 pf_record_cpumode(record) == PERF_RECORD_MISC_USER ? record->sample.ip : pf_branch_at(calls, 0).to);
    for (size_t i = 0; i < calls->count; i++)
        add_step(callchains, user, pf_branch_at(calls, i).from);
}

[[gnu::noinline]] static enum pf_stack_end add_unwound_steps(struct callchains *callchains, struct space *user,
                                                             const struct pf_record *record)
{
    callchains->addresses.count = 0;
    enum pf_stack_end end = unwind(callchains->unwinder, record, user, &callchains->addresses);
    array_each (address, &callchains->addresses)
        add_step(callchains, user, *address);
    return end;
}

static enum pf_stack_end add_steps(struct callchains *callchains, const struct task *task,
                                   const struct pf_record *record)
{
    const struct pf_attr *attr = &record->event->attr;
    struct space *user = &task->process->space;

    add_recorded_steps(callchains, task, record);
    bool is_at_limit =
        callchains->steps.count - callchains->first == (size_t)(attr->sample_max_stack ?: DEFAULT_DEPTH_LIMIT);
    if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK && record->sample.branches.count) {
        add_branch_steps(callchains, user, record);
        return PF_STACK_AS_RECORDED;
    }
    if (record->sample.user_registers.abi) {
        size_t first = first_user_step(callchains);
        bool has_user_steps = first < callchains->steps.count;
        if (!has_user_steps && attr->sample_type & PERF_SAMPLE_STACK_USER)
            return add_unwound_steps(callchains, user, record);
        uint64_t hidden = has_user_steps ? unwind_hidden_caller(callchains->unwinder, record, user) : 0;
        if (hidden)
            insert_step(callchains, first + 1,
                        return_step(callchains, user, stretch_of_call(callchains->frames, user, hidden), hidden));
    }
    if (!(record->event->sample_fields & PERF_SAMPLE_CALLCHAIN))
        return PF_STACK_NOT_RECORDED;
    return is_at_limit ? PF_STACK_DEPTH_LIMIT : PF_STACK_AS_RECORDED;
}

void callchains_begin(struct callchains *callchains, const struct pf_record *records, size_t count)
{
    callchains->steps.count = callchains->strays.count = 0;
    if (!records->sample.user_stack.size)
        return;
    for (const struct pf_record *record = records; record < records + count; record++)
        for (size_t offset = 0; offset < MIN(record->sample.user_stack.size, 1024); offset += 64)
            __builtin_prefetch(record->sample.user_stack.data + offset);
}

[[gnu::noinline]] static struct trail trace_callers(struct callchains *callchains, const struct task *task,
                                                    struct pf_sample *sample, const struct space *leaf_space)
{
    size_t first = callchains->first = callchains->steps.count, first_stray = callchains->strays.count;
    sample->stack_end = add_steps(callchains, task, sample->record);
    const struct step *leaf = first < callchains->steps.count ? &callchains->steps.items[first] : nullptr;
    sample->leaf_is_added = !leaf || (sample->event->sample_fields & PERF_SAMPLE_IP &&
                                      (leaf->address != sample->ip || leaf->space != leaf_space));
    if (sample->leaf_is_added)
        insert_step(callchains, first, step_at(callchains->frames, leaf_space, sample->ip));
    return (struct trail){first, callchains->steps.count - first, first_stray, callchains->strays.count - first_stray};
}

struct trail callchains_trace(struct callchains *callchains, const struct task *task, struct pf_sample *sample)
{
    const struct space *space = space_of_part(callchains, task, sample->record, 0, sample->cpumode, sample->ip);
    if (sample->event->sample_fields & (PERF_SAMPLE_CALLCHAIN | PERF_SAMPLE_BRANCH_STACK | PERF_SAMPLE_STACK_USER))
        return trace_callers(callchains, task, sample, space);
    sample->stack_end = PF_STACK_NOT_RECORDED;
    sample->leaf_is_added = true;
    add_step(callchains, space, sample->ip);
    return (struct trail){.first = callchains->steps.count - 1, .count = 1};
}

void callchains_find_frames(struct callchains *callchains)
{
    size_t count = callchains->steps.count;
    array_reserve(&callchains->frame_ids, count);
    struct frames *frames = callchains->frames;
    const struct step *steps = callchains->steps.items;
    uint32_t *ids = callchains->frame_ids.items;
    for (size_t i = 0; i < count; i++)
        ids[i] = frames_id(frames, steps[i].key);
    if (callchains->strays.count)
        callchains->stray_id = frames_id(frames, frames_key(frames, frames->unmapped_code + 1, 0));
}

struct pf_frame_ids callchains_frame_ids(const struct callchains *callchains, struct trail trail)
{
    return (struct pf_frame_ids){callchains->frame_ids.items + trail.first, trail.count};
}

bool callchains_is_lone(const struct callchains *callchains, struct trail trail)
{
    return trail.count == 1 || is_unmapped(callchains, &callchains->steps.items[trail.first + 1]);
}

struct pf_words callchains_addresses(struct callchains *callchains, struct trail trail)
{
    address_list *chain = &callchains->addresses;
    const struct step *first = callchains->steps.items + trail.first;
    chain->count = 0;
    for (const struct step *step = first; step < first + trail.count; step++) {
        if (step == first || step->space != step[-1].space)
            array_push(chain, markers[step->space->cpumode] ?: PERF_CONTEXT_USER);
        array_push(chain, step->address);
    }
    return (struct pf_words){(const uint8_t *)chain->items, chain->count, false};
}

struct pf_strays callchains_strays(const struct callchains *callchains, struct trail trail)
{
    if (!trail.stray_count)
        return (struct pf_strays){};
    return (struct pf_strays){callchains->strays.items + trail.first_stray, trail.stray_count, callchains->stray_id};
}
