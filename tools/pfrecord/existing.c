#include "tools/pfrecord/existing.h"

#include "support/match.h"
#include "tools/common/tool.h"
#include "tools/pfrecord/identity.h"
#include "tools/pfrecord/system.h"

#include <inttypes.h>
#include <sys/mman.h>
#include <sys/utsname.h>
#include <unistd.h>

struct description {
    struct pf_writer *writer;
    const struct pf_event *tracker;
};

static void add(const struct description *out, struct pf_record record)
{
    record.event = out->tracker;
    record.id = out->tracker->ids[0];
    pf_writer_add_record(out->writer, &record);
}

static void add_mapping(const struct description *out, unsigned cpumode, struct pf_mmap mmap)
{
    unsigned misc = cpumode | (mmap.build_id.size ? PERF_RECORD_MISC_MMAP_BUILD_ID : 0) |
                    (mmap.protection & PROT_EXEC ? 0 : PERF_RECORD_MISC_MMAP_DATA);
    add(out,
        (struct pf_record){.type = PERF_RECORD_MMAP2, .misc = misc, .pid = mmap.pid, .tid = mmap.tid, .mmap = mmap});
}

static void add_kernel_code(const struct description *out, struct pf_mmap mmap, const char *notes)
{
    mmap.pid = -1;
    mmap.protection = PROT_READ | PROT_EXEC;
    mmap.build_id = build_id_in_notes_file(notes);
    add_mapping(out, PERF_RECORD_MISC_KERNEL, mmap);
}

static void describe_kernel(const struct description *out)
{
    FILE *symbols = fopen("/proc/kallsyms", "re");
    const char *anchor = nullptr;
    uint64_t start = 0, end = 0;
    for (char line[1024], *rest; symbols && !end && fgets(line, sizeof line, symbols);) {
        uint64_t address = strtoull(line, &rest, 16);
        const char *name = strrchr(rest, ' ') ?: "";
        if (!anchor && (!strcmp(name, " _text\n") || !strcmp(name, " _stext\n"))) {
            anchor = name[2] == 't' ? "[kernel.kallsyms]_text" : "[kernel.kallsyms]_stext";
            start = address;
        }
        end = strcmp(name, " _etext\n") ? 0 : address;
    }
    if (symbols)
        fclose(symbols);
    if (start && start < end)
        add_kernel_code(out,
                        (struct pf_mmap){.path = anchor, .start = start, .size = end - start, .file_offset = start},
                        "/sys/kernel/notes");
    else
        note("kernel code will have no names, since /proc/kallsyms hides its addresses; see kernel.kptr_restrict");
}

/* A line is: name, size, use count, users, state, address. */
static void describe_modules(const struct description *out)
{
    AUTO_BUFFER struct buffer content = {};
    char *rest = read_file(&content, "/proc/modules");
    for (char *line; (line = strsep(&rest, "\n"));) {
        char name[64];
        struct pf_mmap mmap = {};
        /* NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel's numbers fit. */
        if (sscanf(line, "%63s %" SCNu64 " %*s %*s %*s %" SCNx64, name, &mmap.size, &mmap.start) != 3 || !mmap.start)
            continue;
        AUTO_FREE char *path = allocate_format("[%s]", name);
        AUTO_FREE char *notes = allocate_format("/sys/module/%s/notes/.note.gnu.build-id", name);
        mmap.path = path;
        add_kernel_code(out, mmap, notes);
    }
}

static const char *cpu_model(struct buffer *content)
{
    char *line = strstr(read_file(content, "/proc/cpuinfo") ?: "", "model name\t: ");
    return line ? strsep(&line, "\n") + strlen("model name\t: ") : nullptr;
}

void describe_machine(struct pf_writer *writer, const struct events *events)
{
    struct utsname system = {};
    uname(&system);
    AUTO_BUFFER struct buffer cpus = {};
    struct pf_facts facts = {
        .hostname = system.nodename,
        .os_release = system.release,
        .arch = system.machine,
        .cpu_description = cpu_model(&cpus),
        .cpu_count = (uint32_t)sysconf(_SC_NPROCESSORS_CONF),
        .recorder_version = "pfrecord " PF_VERSION,
        .command_line = request.command_line,
    };
    facts.wall_clock_ns = nanoseconds_on(CLOCK_REALTIME);
    facts.wall_clock_sample_time = nanoseconds_on(CLOCK_MONOTONIC);
    pf_writer_set_facts(writer, &facts);
    struct pf_listed_build_id vdso = {"[vdso]", build_id_of_own_vdso(), -1, PERF_RECORD_MISC_USER};
    if (vdso.id.size)
        pf_writer_add_build_id(writer, &vdso);

    bool samples_kernel = false;
    array_each (event, &events->list)
        samples_kernel |= !pf_attr_has(&event->attr, PF_ATTR_EXCLUDE_KERNEL);
    if (samples_kernel) {
        describe_kernel(&(struct description){writer, events->tracker});
        describe_modules(&(struct description){writer, events->tracker});
    }
}

static bool parse_mapping(const char *line, struct pf_mmap *mmap)
{
    char access[5];
    uint64_t end;
    int path_start = 0;
    /* NOLINTNEXTLINE(bugprone-unchecked-string-to-number-conversion): the kernel's numbers fit. */
    if (sscanf(line, "%" SCNx64 "-%" SCNx64 " %4s %" SCNx64 " %x:%x %" SCNu64 " %n", &mmap->start, &end, access,
               &mmap->file_offset, &mmap->device_major, &mmap->device_minor, &mmap->inode, &path_start) != 7)
        return false;
    mmap->size = end - mmap->start;
    mmap->protection = (strchr(access, 'r') ? PROT_READ : 0) | (strchr(access, 'w') ? PROT_WRITE : 0) |
                       (strchr(access, 'x') ? PROT_EXEC : 0);
    mmap->flags = strchr(access, 's') ? MAP_SHARED : MAP_PRIVATE;
    mmap->path = line[path_start] ? line + path_start : "//anon";
    return true;
}

/* False if the thread shows none, as a main thread does that has ended before the others. */
static bool describe_mappings(const struct description *out, int pid, int tid)
{
    AUTO_BUFFER struct buffer content = {};
    char *rest = read_file(&content, "/proc/%d/task/%d/maps", pid, tid);
    bool has_build_ids = pf_attr_has(&out->tracker->attr, PF_ATTR_BUILD_ID);
    bool wants_data = pf_attr_has(&out->tracker->attr, PF_ATTR_MMAP_DATA);
    for (char *line; (line = strsep(&rest, "\n"));) {
        struct pf_mmap mmap = {.pid = pid, .tid = pid};
        if (parse_mapping(line, &mmap) && (mmap.protection & PROT_EXEC || (wants_data && mmap.inode))) {
            /* As the kernel will, so that readers take old and new mappings of a file for one binary. */
            identify_mapping(&mmap, has_build_ids || ends_with(mmap.path, " (deleted)"));
            add_mapping(out, PERF_RECORD_MISC_USER, mmap);
        }
    }
    return content.size;
}

static void describe_process(const struct description *out, int pid)
{
    AUTO_ARRAY number_list tids = {};
    AUTO_BUFFER struct buffer content = {};
    add_threads_of(&tids, pid);
    array_each (tid, &tids) {
        char *name = read_file(&content, "/proc/%d/task/%d/comm", pid, *tid);
        if (!name || !*name)
            continue;
        name[content.size - 1] = '\0';
        add(out,
            (struct pf_record){.type = PERF_RECORD_COMM, .pid = pid, .tid = *tid, .comm = {pid, *tid, name, false}});
    }
    array_each (tid, &tids)
        if (describe_mappings(out, pid, *tid))
            return;
}

static void add_processes_of(number_list *pids, const number_list *tids)
{
    array_each (tid, tids)
        add_number(pids, process_of_thread(*tid));
}

void describe_tasks(struct pf_writer *writer, const struct events *events)
{
    AUTO_ARRAY number_list pids = {};
    if (request.is_cpu_wide)
        add_numbered_entries(&pids, "/proc");
    add_processes_of(&pids, &request.pids);
    add_processes_of(&pids, &request.tids);
    array_each (pid, &pids)
        describe_process(&(struct description){writer, events->tracker}, *pid);
}
