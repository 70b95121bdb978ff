#include "libsym/filter.h"
#include "libsym/java/java.h"
#include "libsym/jit/jit.h"
#include "libsym/packed/unpack.h"
#include "libsym/process/callchains.h"
#include "libsym/process/counters.h"
#include "libsym/process/naming.h"

#include <sys/param.h>

constexpr int MISC_DROPPED_BY_FILTER = 0x8000; /* in LOST_SAMPLES */

/* One record of the batch that is being handed out. */
struct slot {
    struct pf_entry entry;
    struct pf_sample sample;
    struct task *task;
    bool is_traced; /* its stack comes from `trail`, not from a packed recording's table */
    struct trail trail;
    uint64_t stack_key;
    counter_list counters;
};

struct pf_profile {
    struct pf_profile_options options;
    bool is_filtered, skips_stacks;
    struct pf_recording *recording;
    struct binaries *binaries;
    struct frames *frames;
    struct stacks stacks;
    struct tasks tasks;
    struct callchains *callchains;
    struct interner counter_totals;
    struct namer namer;
    struct unpacker *unpacker; /* NULL unless the recording is packed */
    struct java_stacks *java;  /* NULL unless interpreter frames are hidden */

    struct slot slots[PF_BATCH_SIZE];
    struct slot *current, *last;
    struct pf_mapping mapping;
    ARRAY(uint32_t) listed_ids; /* of a stack that has no trail */

    ARRAY(uint64_t) samples_by_frame;
    struct pf_tally tally; /* see pf_profile_tally() for what it lacks */
    uint64_t lost_in_buffers, lost_by_final_count;
};

struct pf_profile *pf_profile_open(const char *path, const struct pf_profile_options *options, struct pf_error *error)
{
    struct pf_profile *profile = allocate(1, sizeof *profile);
    profile->options = *options;
    profile->is_filtered = !pf_filter_is_empty(&options->filter);
    profile->current = profile->last = profile->slots;
    profile->tally.first_time = UINT64_MAX;

    profile->recording = pf_recording_open(path, &(struct pf_recording_options){.jobs = options->jobs}, error);
    if (profile->recording && pf_filter_check(&options->filter, profile->recording, error))
        profile->binaries = binaries_new(profile->recording, &profile->options.symbols, options->jobs, error);
    if (!profile->binaries) {
        pf_profile_free(profile);
        return nullptr;
    }
    profile->frames = frames_new(profile->binaries);
    profile->stacks.frames = profile->frames;
    profile->namer.frames = profile->frames;
    profile->unpacker = unpacker_open(profile->recording, profile->binaries, &profile->stacks);
    profile->callchains = callchains_new(profile->recording, &profile->tasks, profile->frames);
    if (options->hide_interpreter)
        profile->java = java_stacks_new(&profile->stacks, profile->binaries, profile->recording);
    return profile;
}

void pf_profile_stop_threads(struct pf_profile *profile)
{
    namer_stop(&profile->namer);
    binaries_stop_thread(profile->binaries);
}

void pf_profile_free(struct pf_profile *profile)
{
    if (!profile)
        return;
    namer_stop(&profile->namer);
    for (struct slot *slot = profile->slots; slot < profile->slots + PF_BATCH_SIZE; slot++)
        array_free(&slot->counters);
    array_free(&profile->listed_ids);
    array_free(&profile->samples_by_frame);
    java_stacks_free(profile->java);
    callchains_free(profile->callchains);
    interner_free(&profile->counter_totals);
    tasks_free(&profile->tasks);
    stacks_free(&profile->stacks);
    frames_free(profile->frames);
    if (profile->binaries)
        binaries_free(profile->binaries);
    if (profile->unpacker)
        unpacker_free(profile->unpacker);
    pf_recording_free(profile->recording);
    free(profile);
}

/* Brings the process's address space up to the time of a sample. */
static void update_space(struct space *space, const struct pf_sample *sample)
{
    if (unlikely(space->former) && sample->cpumode == PERF_RECORD_MISC_USER)
        space_forget_former(space);
    struct pf_mapping compiled;
    while (unlikely(space->jitdump) && jitdump_next_mapping(space->jitdump, sample->time, &compiled))
        space_map_compiled(space, &compiled);
}

static void trace_sample(struct pf_profile *profile, struct slot *slot, const struct pf_record *record)
{
    struct pf_sample *sample = &slot->sample;
    slot->task = tasks_get(&profile->tasks, record->pid, record->tid);
    const struct pf_thread *thread = slot->task->thread;
    /* One by one, since gcc would clear the struct first with an instruction that takes as long as all the rest. */
    sample->event = record->event;
    sample->thread = thread;
    sample->stack = nullptr;
    sample->time = record->time;
    sample->period = record->sample.period;
    sample->ip = record->sample.ip;
    sample->cpu = record->cpu;
    sample->cpumode = pf_record_cpumode(record);
    sample->counter_count = 0;
    sample->counters = nullptr;
    sample->record = record;
    update_space(&slot->task->process->space, sample);
    if (unlikely(record->sample.reading.count))
        counters_advance(&profile->counter_totals, profile->recording, sample, &slot->counters);

    bool is_selected = likely(!profile->is_filtered) || filter_takes(&profile->options.filter, record, thread, sample);
    slot->entry = (struct pf_entry){record, thread, is_selected ? sample : nullptr, nullptr, is_selected};
    slot->is_traced = is_selected && !(profile->unpacker && unpacker_resolve(profile->unpacker, sample));
    if (slot->is_traced)
        slot->trail = callchains_trace(profile->callchains, slot->task, sample);
}

static bool has_lone_user_frame(const struct pf_profile *profile, const struct slot *slot)
{
    const struct pf_sample *sample = &slot->sample;
    if (sample->stack_end != PF_STACK_AS_RECORDED || sample->cpumode != PERF_RECORD_MISC_USER)
        return false;
    if (slot->is_traced)
        return callchains_is_lone(profile->callchains, slot->trail);
    return !sample->stack->caller || sample->stack->caller->frame->binary->kind == PF_CODE_UNMAPPED;
}

/* Sets the sample's frame too, since that needs the same id. */
static void count_samples(struct pf_profile *profile, struct slot *slots, size_t count)
{
    struct pf_tally *tally = &profile->tally;
    const struct frames *frames = profile->frames;
    uint64_t first_time = tally->first_time, last_time = tally->last_time;
    array_at(&profile->samples_by_frame, frames_count(frames));
    for (struct slot *slot = slots; slot < slots + count; slot++) {
        struct pf_sample *sample = &slot->sample;
        uint32_t leaf;
        if (likely(slot->is_traced)) {
            leaf = callchains_frame_ids(profile->callchains, slot->trail).items[0];
            sample->frame = &frames_at(frames, leaf)->public;
        } else if (slot->entry.is_selected) {
            leaf = sample->stack->frame->id;
        } else {
            continue;
        }
        profile->samples_by_frame.items[leaf]++;
        tally->stack_ends[sample->stack_end]++;
        if (has_lone_user_frame(profile, slot))
            tally->lone_user_frames++;
        first_time = MIN(first_time, sample->time);
        last_time = MAX(last_time, sample->time);
    }
    tally->first_time = first_time;
    tally->last_time = last_time;
}

static void expect_stacks(struct pf_profile *profile, struct slot *slots, size_t count)
{
    for (struct slot *slot = slots; slot < slots + count; slot++)
        if (slot->is_traced)
            slot->stack_key = stacks_key(&profile->stacks, callchains_frame_ids(profile->callchains, slot->trail));
}

static void find_stacks(struct pf_profile *profile, struct slot *slots, size_t count)
{
    for (struct slot *slot = slots; slot < slots + count; slot++) {
        struct pf_sample *sample = &slot->sample;
        if (slot->is_traced) {
            struct pf_frame_ids ids = callchains_frame_ids(profile->callchains, slot->trail);
            sample->stack = stacks_intern(&profile->stacks, ids, slot->stack_key);
            __builtin_prefetch(&sample->stack->id);
        }
        if (unlikely(profile->java) && slot->entry.is_selected)
            sample->stack = java_stacks_tidy(profile->java, sample->stack);
    }
}

static void take_samples(struct pf_profile *profile, const struct pf_record *records, size_t count)
{
    struct slot *slots = profile->slots;
    callchains_begin(profile->callchains, records, count);
    for (size_t i = 0; i < count; i++)
        trace_sample(profile, &slots[i], &records[i]);
    callchains_find_frames(profile->callchains);
    if (!profile->skips_stacks)
        expect_stacks(profile, slots, count);
    count_samples(profile, slots, count);
    if (!profile->skips_stacks)
        find_stacks(profile, slots, count);
    namer_follow(&profile->namer);
}

/* Gives the task that mapped it, or NULL. */
static struct task *take_mapping(struct pf_profile *profile, const struct pf_record *record)
{
    struct tasks *tasks = &profile->tasks;
    unsigned cpumode = pf_record_cpumode(record);
    bool is_mmap = record->type != PERF_RECORD_KSYMBOL;
    int32_t pid = is_mmap ? record->mmap.pid : -1;

    const struct pf_mapping *covered = nullptr;
    if (is_mmap && cpumode == PERF_RECORD_MISC_USER)
        covered = space_find(tasks_space(tasks, cpumode, pid), record->mmap.start);
    bool in_kernel_space;
    bool is_stored = profile->unpacker && unpacker_map(profile->unpacker, record, &profile->mapping, &in_kernel_space);
    if (!is_stored && !binaries_map(profile->binaries, record, covered, &profile->mapping, &in_kernel_space))
        return nullptr;
    if (cpumode != PERF_RECORD_MISC_GUEST_KERNEL && cpumode != PERF_RECORD_MISC_GUEST_USER)
        cpumode = in_kernel_space ? PERF_RECORD_MISC_KERNEL : PERF_RECORD_MISC_USER;

    struct space *space = tasks_space(tasks, cpumode, pid);
    space_map(space, &profile->mapping);
    if (!profile->mapping.binary)
        return nullptr;
    profile->slots->entry.mapping = &profile->mapping;
    struct binary *binary = binary_of(profile->mapping.binary);
    if (binary->is_jitdump)
        space->jitdump = binary;
    if (binary->public.kind == PF_CODE_MODULE && !binary->public.load_address && profile->mapping.bias)
        binary->public.load_address = -profile->mapping.bias;
    return is_mmap && cpumode == PERF_RECORD_MISC_USER ? tasks_get(tasks, pid, record->mmap.tid) : nullptr;
}

static void count_loss(struct pf_profile *profile, const struct pf_record *record)
{
    if (record->type == PERF_RECORD_LOST)
        profile->lost_in_buffers += record->lost.count;
    else if (record->misc & MISC_DROPPED_BY_FILTER)
        return;
    else if (record->time)
        profile->tally.lost_samples += record->lost.count;
    else
        profile->lost_by_final_count += record->lost.count;
}

/* Gives the task that the record is about, or NULL. */
static struct task *take_other(struct pf_profile *profile, const struct pf_record *record)
{
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
    case PERF_RECORD_KSYMBOL:
        return take_mapping(profile, record);
    case PERF_RECORD_COMM:
        return tasks_rename(&profile->tasks, &record->comm);
    case PERF_RECORD_FORK:
        return tasks_fork(&profile->tasks, record);
    case PERF_RECORD_EXIT:
        return tasks_exit(&profile->tasks, &record->task);
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        count_loss(profile, record);
        break;
    case PERF_RECORD_THROTTLE:
        profile->tally.throttles++;
        break;
    default:
        break;
    }
    /* The trailer of a record that the recorder made up is all zeros. */
    bool names_task = record->tid != -1 && (record->tid || record->time);
    return names_task ? tasks_get(&profile->tasks, record->pid, record->tid) : nullptr;
}

[[gnu::noinline]] static const struct pf_entry *take_batch(struct pf_profile *profile)
{
    const struct pf_record *records;
    size_t count = pf_recording_next_batch(profile->recording, &records);
    if (!count) {
        frames_seal(profile->frames);
        stacks_seal(&profile->stacks);
        return nullptr;
    }
    profile->current = profile->slots;
    profile->last = profile->slots + count - 1;

    struct pf_entry *entry = &profile->slots->entry;
    if (records->type == PERF_RECORD_SAMPLE) {
        take_samples(profile, records, count);
        return entry;
    }
    *entry = (struct pf_entry){.record = records};
    const struct task *task = take_other(profile, records);
    entry->thread = task ? task->thread : nullptr;
    entry->is_selected =
        !profile->is_filtered || filter_takes(&profile->options.filter, records, entry->thread, nullptr);
    return entry;
}

const struct pf_entry *pf_profile_next(struct pf_profile *profile)
{
    return likely(profile->current < profile->last) ? &(++profile->current)->entry : take_batch(profile);
}

const struct pf_sample *pf_profile_next_sample(struct pf_profile *profile)
{
    for (const struct pf_entry *entry; (entry = pf_profile_next(profile));)
        if (entry->sample)
            return entry->sample;
    return nullptr;
}

const struct pf_frame *pf_profile_frame_at(struct pf_profile *profile, uint64_t address)
{
    const struct pf_frame *stored =
        profile->unpacker ? unpacker_frame_at(profile->unpacker, profile->current->sample.record, address) : nullptr;
    if (stored)
        return stored;

    bool in_guest = profile->current->sample.cpumode >= PERF_RECORD_MISC_GUEST_KERNEL;
    struct tasks *tasks = &profile->tasks;
    const struct space *user =
        tasks_space_of(tasks, in_guest ? PERF_RECORD_MISC_GUEST_USER : PERF_RECORD_MISC_USER, profile->current->task);
    const struct space *kernel = tasks_space_of(
        tasks, in_guest ? PERF_RECORD_MISC_GUEST_KERNEL : PERF_RECORD_MISC_KERNEL, profile->current->task);
    const struct space *space = !space_find(user, address) && space_find(kernel, address) ? kernel : user;
    return frames_intern(profile->frames, frames_locate(profile->frames, space, address));
}

struct pf_words pf_profile_callchain(struct pf_profile *profile)
{
    const struct slot *slot = profile->current;
    return slot->is_traced ? callchains_addresses(profile->callchains, slot->trail)
                           : slot->entry.record->sample.callchain;
}

struct pf_frame_ids pf_profile_frame_ids(struct pf_profile *profile)
{
    const struct slot *slot = profile->current;
    if (likely(slot->is_traced && !profile->java))
        return callchains_frame_ids(profile->callchains, slot->trail);
    profile->listed_ids.count = 0;
    for (const struct pf_stack *stack = slot->sample.stack; stack; stack = stack->caller)
        array_push(&profile->listed_ids, stack->frame->id);
    return (struct pf_frame_ids){profile->listed_ids.items, profile->listed_ids.count};
}

void pf_profile_merge_strays(struct pf_profile *profile)
{
    if (!profile->java && !profile->unpacker)
        callchains_merge_strays(profile->callchains);
}

struct pf_strays pf_profile_strays(struct pf_profile *profile)
{
    return callchains_strays(profile->callchains, profile->current->trail);
}

void pf_profile_skip_stacks(struct pf_profile *profile)
{
    profile->skips_stacks = !profile->java && !profile->unpacker;
}

struct pf_recording *pf_profile_recording(const struct pf_profile *profile)
{
    return profile->recording;
}

const struct pf_thread *pf_profile_thread_with_tid(const struct pf_profile *profile, int32_t tid)
{
    const struct task *task = tasks_find(&profile->tasks, tid);
    return task ? task->thread : nullptr;
}

const struct pf_thread *pf_profile_thread(const struct pf_profile *profile, size_t id)
{
    return id < profile->tasks.threads.count ? profile->tasks.threads.items[id] : nullptr;
}

const struct pf_binary *pf_profile_binary(const struct pf_profile *profile, size_t id)
{
    return (const struct pf_binary *)binaries_at(profile->binaries, id);
}

const struct pf_frame *pf_profile_frame(const struct pf_profile *profile, size_t id)
{
    return id < frames_count(profile->frames) ? &frames_at(profile->frames, id)->public : nullptr;
}

struct frames *frames_of(const struct pf_profile *profile)
{
    return profile->frames;
}

const struct pf_stack *pf_profile_stack(const struct pf_profile *profile, size_t id)
{
    return stacks_at(&profile->stacks, id);
}

void pf_profile_prefetch(struct pf_profile *profile, bool sources)
{
    namer_catch_up(&profile->namer, sources, profile->options.jobs);
}

void pf_profile_anticipate(struct pf_profile *profile, bool sources)
{
    namer_start(&profile->namer, sources, profile->options.jobs);
}

struct pf_tally pf_profile_tally(const struct pf_profile *profile)
{
    struct pf_tally tally = profile->tally;
    for (size_t end = 0; end < PF_STACK_END_COUNT; end++)
        tally.samples += tally.stack_ends[end];
    /* The counts that perf appends at the end repeat what LOST records reported. */
    tally.lost_samples += MAX(profile->lost_in_buffers, profile->lost_by_final_count) +
                          pf_recording_facts(profile->recording)->samples_lost_in_recorder;
    tally.first_time = MIN(tally.first_time, tally.last_time);
    return tally;
}

uint64_t pf_profile_frame_samples(const struct pf_profile *profile, const struct pf_frame *frame)
{
    return frame->id < profile->samples_by_frame.count ? profile->samples_by_frame.items[frame->id] : 0;
}
