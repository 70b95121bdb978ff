#include "libsym/process/tasks.h"

#include "support/match.h"

void tasks_free(struct tasks *tasks)
{
    array_each (space, &tasks->spaces)
        space_free(*space);
    array_free(&tasks->spaces);
    array_free(&tasks->threads);
    table_free(&tasks->by_tid);
    table_free(&tasks->by_pid);
    table_free(&tasks->other_spaces);
    arena_free(&tasks->arena);
}

static struct space *start_space(struct tasks *tasks, struct space *space, unsigned cpumode, int32_t pid)
{
    *space = space_new(&tasks->last_version, cpumode, pid);
    return *array_push(&tasks->spaces, space);
}

static struct process *process_new(struct tasks *tasks, int32_t pid)
{
    struct process *process = arena_new(&tasks->arena, struct process);
    process->id = tasks->process_count++;
    start_space(tasks, &process->space, PERF_RECORD_MISC_USER, pid);
    return table_slot(&tasks->by_pid, (uint32_t)pid)->pointer = process;
}

static struct process *process_get(struct tasks *tasks, int32_t pid)
{
    return table_get(&tasks->by_pid, (uint32_t)pid).pointer ?: process_new(tasks, pid);
}

static void publish(struct tasks *tasks, struct task *task, struct pf_thread thread)
{
    thread.id = tasks->threads.count;
    thread.process = task->process->id;
    thread.pid = task->process->space.pid;
    task->thread = *array_push(&tasks->threads, arena_copy(&tasks->arena, &thread, sizeof thread));
}

/* Tasks that are being reaped all have tid -1, so only the pid tells them apart. */
static uint64_t task_key(int32_t pid, int32_t tid)
{
    return key_of_pair(tid == -1 ? pid : 0, tid);
}

static struct recent_task *recent_task(struct tasks *tasks, int32_t tid)
{
    return &tasks->recent[(uint32_t)tid % COUNT_OF(tasks->recent)];
}

/* Takes the place of any task that had this tid. `name` may be NULL. */
static struct task *task_new(struct tasks *tasks, struct process *process, int32_t tid, const char *name)
{
    struct task *task = arena_new(&tasks->arena, struct task);
    *task = (struct task){.process = process, .is_named = name};
    if (!name)
        name = tid ? arena_format(&tasks->arena, ":%d", tid) : "swapper";
    publish(tasks, task, (struct pf_thread){.task = tasks->task_count++, .tid = tid, .name = name});
    *recent_task(tasks, tid) = (struct recent_task){};
    return table_slot(&tasks->by_tid, task_key(process->space.pid, tid))->pointer = task;
}

struct task *tasks_find(const struct tasks *tasks, int32_t tid)
{
    return table_get(&tasks->by_tid, task_key(-1, tid)).pointer;
}

static struct task *task_for_new_ids(struct tasks *tasks, struct task *namesake, int32_t pid, int32_t tid,
                                     const char *name)
{
    if (!namesake || namesake->thread->pid != -1)
        return task_new(tasks, process_get(tasks, pid), tid, name);
    namesake->process = process_get(tasks, pid);
    publish(tasks, namesake, *namesake->thread);
    return namesake;
}

/* `name` is for a task that is new. */
[[gnu::noinline]] static struct task *task_get_named(struct tasks *tasks, int32_t pid, int32_t tid, const char *name)
{
    struct task *task = table_get(&tasks->by_tid, task_key(pid, tid)).pointer;
    if (likely(task && (task->thread->pid == pid || pid == -1)))
        return task;
    return task_for_new_ids(tasks, task, pid, tid, name);
}

struct task *tasks_get(struct tasks *tasks, int32_t pid, int32_t tid)
{
    struct recent_task *recent = recent_task(tasks, tid);
    if (unlikely(recent->ids != key_of_pair(tid, pid) || !recent->task))
        *recent = (struct recent_task){key_of_pair(tid, pid), task_get_named(tasks, pid, tid, nullptr)};
    return recent->task;
}

/* Phones' recorders write an app's full name. The kernel's own record, which may follow, has only its end. */
static bool is_shortening(const char *name, const struct pf_comm *comm)
{
    const size_t most_in_kernel = 15;
    return strlen(name) > most_in_kernel && !comm->is_exec && ends_with(name, comm->name);
}

struct task *tasks_rename(struct tasks *tasks, const struct pf_comm *comm)
{
    const char *name = arena_string(&tasks->arena, comm->name);
    struct task *task = task_get_named(tasks, comm->pid, comm->tid, name);
    if (strcmp(task->thread->name, name) != 0 && !is_shortening(task->thread->name, comm)) {
        struct pf_thread renamed = *task->thread;
        renamed.name = name;
        publish(tasks, task, renamed);
    }
    task->is_named = true;
    if (comm->is_exec)
        space_exec(&task->process->space);
    return task;
}

struct task *tasks_fork(struct tasks *tasks, const struct pf_record *record)
{
    const struct pf_task *fork = &record->task;
    /* A record without a time is not in order, so it may come after others about the same task. */
    struct task *known = tasks_find(tasks, fork->tid);
    if (!record->time && known && !known->has_exited && known->thread->pid == fork->pid)
        return known;

    const struct task *parent = tasks_find(tasks, fork->parent_tid);
    const char *name =
        parent && parent->is_named && parent->thread->pid == fork->parent_pid ? parent->thread->name : nullptr;
    if (fork->pid == fork->parent_pid || fork->pid != fork->tid)
        return task_new(tasks, process_get(tasks, fork->pid), fork->tid, name);

    const struct process *origin = table_get(&tasks->by_pid, (uint32_t)fork->parent_pid).pointer;
    struct process *process = process_new(tasks, fork->pid);
    if (origin && !fork->is_synthesized)
        space_inherit(&process->space, &origin->space);
    return task_new(tasks, process, fork->tid, name);
}

/* The task is kept, since samples follow its EXIT record. */
struct task *tasks_exit(struct tasks *tasks, const struct pf_task *exit)
{
    struct task *task = tasks_get(tasks, exit->pid, exit->tid);
    task->has_exited = true;
    return task;
}

static bool is_user(unsigned cpumode)
{
    return cpumode == PERF_RECORD_MISC_USER || cpumode == PERF_RECORD_MISC_CPUMODE_UNKNOWN;
}

struct space *tasks_space(struct tasks *tasks, unsigned cpumode, int32_t pid)
{
    if (is_user(cpumode))
        return &process_get(tasks, pid)->space;
    if (cpumode != PERF_RECORD_MISC_GUEST_KERNEL && cpumode != PERF_RECORD_MISC_GUEST_USER)
        pid = -1;
    union table_value *slot = table_slot(&tasks->other_spaces, key_of_pair(cpumode, pid));
    return slot->pointer ?: (slot->pointer = start_space(tasks, arena_new(&tasks->arena, struct space), cpumode, pid));
}

[[gnu::noinline]] struct space *tasks_other_space(struct tasks *tasks, unsigned cpumode, const struct task *task)
{
    if (is_user(cpumode))
        return &task->process->space;
    if (cpumode == PERF_RECORD_MISC_KERNEL)
        return tasks->kernel = tasks_space(tasks, cpumode, -1);
    /* A virtual machine that has no maps of its own is the default guest, whose pid is 0. */
    return table_get(&tasks->other_spaces, key_of_pair(cpumode, task->thread->pid)).pointer
               ?: tasks_space(tasks, cpumode, 0);
}
