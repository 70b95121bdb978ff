/* Threads and processes over time, with their names and address spaces. A zeroed struct knows of none. */
#pragma once

#include "libsym/process/space.h"
#include "support/array.h"
#include "support/table.h"

struct process {
    struct space space;
    uint32_t id;
};

struct task {
    const struct pf_thread *thread; /* under its present name */
    struct process *process;
    bool is_named, has_exited;
};

struct recent_task {
    uint64_t ids; /* pid and tid */
    struct task *task;
};

struct tasks {
    struct arena arena;
    struct table by_tid, by_pid;
    struct recent_task recent[64]; /* a shortcut, by tid */
    struct table other_spaces;     /* by cpumode and, for a guest, the pid of its virtual machine */
    struct space *kernel;
    ARRAY(struct pf_thread *) threads;
    ARRAY(struct space *) spaces;
    uint32_t task_count, process_count, last_version;
};

void tasks_free(struct tasks *tasks);

/* Makes the task on first sight. */
struct task *tasks_get(struct tasks *tasks, int32_t pid, int32_t tid);
/* NULL if it has not been seen. */
struct task *tasks_find(const struct tasks *tasks, int32_t tid);

/* Each applies a record of its kind, and gives the task that the record is about. */
struct task *tasks_rename(struct tasks *tasks, const struct pf_comm *comm);
struct task *tasks_fork(struct tasks *tasks, const struct pf_record *record);
struct task *tasks_exit(struct tasks *tasks, const struct pf_task *exit);

/* The space that a mapping of this cpumode and pid goes into. */
struct space *tasks_space(struct tasks *tasks, unsigned cpumode, int32_t pid);
struct space *tasks_other_space(struct tasks *tasks, unsigned cpumode, const struct task *task);

/* The space in which an address of this cpumode has its meaning, while `task` runs. */
static inline struct space *tasks_space_of(struct tasks *tasks, unsigned cpumode, const struct task *task)
{
    if (cpumode == PERF_RECORD_MISC_USER)
        return &task->process->space;
    return cpumode == PERF_RECORD_MISC_KERNEL && tasks->kernel ? tasks->kernel
                                                               : tasks_other_space(tasks, cpumode, task);
}
