/* What kind of code a mapping holds: first by Linux's conventions, then by the dialect's. */
#include "libparse/dialects/dialect.h"
#include "support/match.h"

static bool is_kernel_image(const char *path)
{
    return starts_with_any(path, "[kernel.kallsyms", "[guest.kernel.kallsyms", "__entry_SYSCALL_64_trampoline");
}

static bool is_module(const char *path)
{
    return path[0] == '[' || path[0] == '/' || ends_with_any(path, ".ko", ".ko.gz", ".ko.xz", ".ko.zst");
}

/* MAP_HUGETLB is no sign: its value depends on the architecture, and anonymous huge pages have a name of their own. */
static bool is_anonymous(const char *path)
{
    if (starts_with(path, "[vdso"))
        return false;
    return !path[0] || starts_with_any(path, "[", "//", "/dev/zero", "/anon_hugepage", "/SYSV", "anon_inode:");
}

static struct pf_placement place_as_linux(const struct pf_record *record)
{
    unsigned cpumode = pf_record_cpumode(record);
    const char *path = record->mmap.path;
    if (cpumode == PERF_RECORD_MISC_KERNEL || cpumode == PERF_RECORD_MISC_GUEST_KERNEL) {
        if (is_kernel_image(path) || !is_module(path) || ends_with(path, "/vmlinux"))
            return (struct pf_placement){.kind = PF_CODE_KERNEL, .in_kernel_space = true, .is_absolute = true};
        return (struct pf_placement){.kind = PF_CODE_MODULE, .in_kernel_space = true};
    }
    if (is_anonymous(path))
        return (struct pf_placement){.kind = PF_CODE_ANONYMOUS, .is_absolute = true};
    return (struct pf_placement){.kind = PF_CODE_NATIVE};
}

struct pf_placement pf_recording_place(struct pf_recording *recording, const struct pf_record *record)
{
    struct pf_placement placement = place_as_linux(record);
    if (recording->dialect->place)
        recording->dialect->place(recording, record, &placement);
    return placement;
}

const struct pf_embedded_table *pf_recording_unmapped_symbols(struct pf_recording *recording, int32_t pid,
                                                              const char **path)
{
    return recording->dialect->unmapped_symbols ? recording->dialect->unmapped_symbols(recording, pid, path) : nullptr;
}

const struct pf_embedded_symbol *pf_recording_dex_method(struct pf_recording *recording, struct pf_bytes name,
                                                         const char **path)
{
    return recording->dialect->dex_method ? recording->dialect->dex_method(recording, name, path) : nullptr;
}
