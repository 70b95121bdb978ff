#include "tools/pfrecord/kernel.h"

#include "tools/common/tool.h"
#include "tools/pfrecord/system.h"

#include <sys/syscall.h>
#include <unistd.h>

constexpr uint64_t PRIVILEGE_FLAGS = FLAG(EXCLUDE_USER) | FLAG(EXCLUDE_KERNEL) | FLAG(EXCLUDE_HV);

int kernel_open(const struct pf_attr *attr, int tid, int cpu)
{
    uint8_t bytes[PF_ATTR_ENCODED_SIZE];
    pf_attr_encode(attr, bytes);
    return (int)syscall(SYS_perf_event_open, bytes, (long)tid, (long)cpu, -1L, PERF_FLAG_FD_CLOEXEC);
}

static bool is_forbidden(void)
{
    return errno == EACCES || errno == EPERM;
}

bool kernel_lacks_event(void)
{
    return errno == ENOENT || errno == ENODEV || errno == ENXIO || errno == EOPNOTSUPP;
}

static bool ask_for_less(struct pf_attr *attr, bool wants_best_precision)
{
    /* Tracepoints fire in the kernel, so without it they would record nothing. */
    if (is_forbidden() && !(attr->flags & PRIVILEGE_FLAGS) && attr->type != PERF_TYPE_TRACEPOINT)
        attr->flags |= FLAG(EXCLUDE_KERNEL) | FLAG(EXCLUDE_HV);
    else if (is_forbidden() && attr->flags & FLAG(EXCLUDE_KERNEL) && !(attr->flags & FLAG(EXCLUDE_CALLCHAIN_KERNEL)))
        attr->flags |= FLAG(EXCLUDE_CALLCHAIN_KERNEL); /* recent kernels want this said as well */
    else if (errno == EOPNOTSUPP && wants_best_precision && pf_attr_precision(attr))
        attr->flags -= FLAG(PRECISE_IP);
    else if (errno == EINVAL && attr->read_format & PERF_FORMAT_LOST)
        attr->read_format &= ~(uint64_t)PERF_FORMAT_LOST; /* Linux 6.0 */
    else if (errno == EINVAL && attr->flags & FLAG(BUILD_ID))
        attr->flags &= ~FLAG(BUILD_ID); /* 5.12 */
    else if (errno == EINVAL && attr->flags & FLAG(KSYMBOL))
        attr->flags &= ~FLAG(KSYMBOL); /* 5.1 */
    else
        return false;
    return true;
}

bool kernel_negotiate(struct pf_attr *attr, int cpu, bool wants_best_precision)
{
    int descriptor;
    while ((descriptor = kernel_open(attr, THIS_THREAD, cpu)) < 0)
        if (!ask_for_less(attr, wants_best_precision))
            return false;
    close(descriptor);
    return true;
}

[[noreturn]] static void explain_ban(const struct pf_event *event, int tid)
{
    const struct pf_attr *attr = &event->attr;
    bool is_raw_trace = attr->type == PERF_TYPE_TRACEPOINT && attr->sample_type & PERF_SAMPLE_RAW;
    bool has_kernel = !pf_attr_has(attr, PF_ATTR_EXCLUDE_KERNEL);
    long needed = is_raw_trace ? -1 : request.is_cpu_wide ? 0 : has_kernel ? 1 : 2;
    long level = perf_setting("paranoid", needed);
    if (level > needed && geteuid())
        die("not allowed to open %s%s: kernel.perf_event_paranoid is %ld. Run as root or with CAP_PERFMON, or have it "
            "lowered with `sysctl kernel.perf_event_paranoid=%ld`",
            event->name, request.is_cpu_wide ? " for whole CPUs" : "", level, needed);
    if (tid > 0 && request_attaches())
        die("not allowed to watch thread %d: it is another user's, or forbids tracing. Run as root or with CAP_PERFMON",
            tid);
    die("not allowed to open %s. A container needs CAP_PERFMON, and a seccomp profile that permits perf_event_open",
        event->name);
}

void kernel_explain_refusal(const struct pf_event *event, int tid, int cpu)
{
    int cause = errno;
    const char *name = event->name;
    bool is_unsupported = cause == EOPNOTSUPP || cause == EINVAL;
    if (is_forbidden())
        explain_ban(event, tid);
    if (cause == ENOSYS)
        die("this system has no perf_event_open; the kernel needs CONFIG_PERF_EVENTS");
    if (cause == EMFILE)
        die("too many open files: each event takes one for each thread on each CPU. Raise `ulimit -Hn`, or use -a");
    if (cause == EOVERFLOW)
        die("the call graph's depth is above kernel.perf_event_max_stack, which is %ld; ask for less",
            perf_setting("max_stack", PERF_MAX_STACK_DEPTH));
    if (is_unsupported && event->attr.sample_type & PERF_SAMPLE_BRANCH_STACK)
        die("cannot sample these branches with %s: that takes a hardware event, and a CPU that records branches, as "
            "few virtual ones do. Leave out -b and -j",
            name);
    if (is_unsupported && pf_attr_precision(&event->attr))
        die("this machine cannot make %s so precise; use fewer p, or P for the best it can do", name);
    if (kernel_lacks_event() && cpu != ANY)
        die("CPU %d has no event %s; cpu-clock works on every CPU", cpu, name);
    if (kernel_lacks_event())
        die("this machine has no event %s; `pfrecord --list` shows those that it has", name);
    die("the kernel refuses %s: %m; `pfrecord --list` shows the events that it takes", name);
}
