/*
 * The kernel and its modules. A kernel lies at another address after each boot, so its symbols are moved until one of
 * them, the anchor, lies where the recording says it did.
 */
#include "libsym/binary/mapped.h"

#include "libsym/binary/elf_symbols.h"
#include "libsym/binary/image.h"
#include "libsym/binary/kallsyms.h"

/* What speaks for a list of symbols, which has no build id of its own. */
enum evidence {
    SAVED_WITH_RECORDING,
    SAME_BUILD_ID,
    NAMED_BY_USER,
    RUNNING_HERE,
};

struct kernel_search {
    struct binary *binary;
    struct mapped *mapped;
    struct pf_origin origin;
};

static bool refuse(struct kernel_search *kernel, const char *path, const char *fault, bool is_corrupt)
{
    if (!kernel->origin.reason)
        kernel->origin = (struct pf_origin){.status = is_corrupt ? PF_BINARY_MISSING : PF_BINARY_MISMATCHED,
                                            .reason = arena_format(&kernel->binary->arena, "%s %s", path, fault),
                                            .is_corrupt = is_corrupt};
    return false;
}

/* perf ends the kernel's mapping at one of two symbols, depending on its version. */
static bool has_recorded_size(const struct mapped *mapped, struct kallsyms *kallsyms, uint64_t anchor)
{
    uint64_t end = mapped->start + mapped->size - mapped->anchor_address + anchor;
    return kallsyms_address_of(kallsyms, "_etext") == end || kallsyms_address_of(kallsyms, "_edata") == end;
}

/* Without a build id, it takes two things in common to show that the running kernel is the recorded one. */
static bool resembles_recorded_kernel(const struct mapped *mapped, struct kallsyms *kallsyms, uint64_t anchor)
{
    const struct provenance *provenance = &mapped->search->provenance;
    bool has_same_place = anchor == mapped->anchor_address;
    if (provenance->has_this_release && provenance->has_this_hostname && has_same_place)
        return true;
    return (provenance->has_this_release || has_same_place) && has_recorded_size(mapped, kallsyms, anchor);
}

static const char *why_not_this_list(const struct mapped *mapped, struct kallsyms *kallsyms, enum evidence evidence,
                                     uint64_t anchor)
{
    if (mapped->anchor && !anchor)
        return "lacks the symbol by which the recording places the kernel";
    if (evidence == RUNNING_HERE && !resembles_recorded_kernel(mapped, kallsyms, anchor))
        return "is of the running kernel, which is not shown to be the recorded one";
    return nullptr;
}

static bool try_kallsyms(struct kernel_search *kernel, const char *path, enum evidence evidence)
{
    struct mapped *mapped = kernel->mapped;
    const char *fault;
    struct kallsyms *kallsyms = kallsyms_read(path, evidence != NAMED_BY_USER, &fault);
    if (!kallsyms) {
        bool is_first = !kernel->origin.reason;
        if (fault)
            refuse(kernel, path, fault, true);
        /* That /proc hides addresses from most users is no damage. */
        if (is_first && strcmp(path, "/proc/kallsyms") == 0)
            kernel->origin.is_corrupt = false;
        return false;
    }
    uint64_t anchor = mapped->anchor ? kallsyms_address_of(kallsyms, mapped->anchor) : 0;
    if ((fault = why_not_this_list(mapped, kallsyms, evidence, anchor))) {
        kallsyms_free(kallsyms);
        return refuse(kernel, path, fault, false);
    }
    static const char *const doubts[] = {
        [NAMED_BY_USER] = "a list of symbols has no build id to compare",
        [RUNNING_HERE] = "the recording has no build id for it, but the running kernel matches its mapping",
    };
    mapped->kallsyms = kallsyms;
    mapped->relocation = mapped->anchor ? anchor - mapped->anchor_address : 0;
    kernel->origin = (struct pf_origin){.status = doubts[evidence] ? PF_BINARY_UNVERIFIED : PF_BINARY_VERIFIED,
                                        .file = arena_string(&kernel->binary->arena, path),
                                        .reason = doubts[evidence]};
    return true;
}

static bool try_kallsyms_among(struct kernel_search *kernel, const struct candidates *found, enum evidence evidence)
{
    array_each (path, &found->paths)
        if (try_kallsyms(kernel, *path, evidence))
            return true;
    return false;
}

static bool try_kcore_dir(struct kernel_search *kernel)
{
    struct mapped *mapped = kernel->mapped;
    const char *directory = mapped->search->kcore_dir, *fault;
    if (!directory || mapped->is_guest)
        return false;
    struct arena *arena = &kernel->binary->arena;
    if (!try_kallsyms(kernel, arena_format(arena, "%s/kallsyms", directory), SAVED_WITH_RECORDING))
        return false;
    mapped->kcore = elf_file_open(arena_format(arena, "%s/kcore", directory), &fault);
    return true;
}

static bool try_cached_kallsyms(struct kernel_search *kernel, const struct pf_build_id *id, enum evidence evidence)
{
    AUTO_CANDIDATES struct candidates found = {};
    search_caches(kernel->mapped->search, id, "kallsyms", &found);
    return try_kallsyms_among(kernel, &found, evidence);
}

static bool try_running_kernel(struct kernel_search *kernel)
{
    const struct mapped *mapped = kernel->mapped;
    const struct provenance *provenance = &mapped->search->provenance;
    if (!mapped->anchor)
        return false;
    struct pf_build_id running = build_id_of_running_kernel();
    if (mapped->identity.build_id.size)
        return build_ids_equal(&mapped->identity.build_id, &running) &&
               try_kallsyms(kernel, "/proc/kallsyms", SAME_BUILD_ID);
    if (mapped->identity.is_foreign || (provenance->os_release && !provenance->has_this_release))
        return false;
    /* The copy is ten times as quick to read. */
    return try_cached_kallsyms(kernel, &running, RUNNING_HERE) || try_kallsyms(kernel, "/proc/kallsyms", RUNNING_HERE);
}

static bool try_supplied_kallsyms(struct kernel_search *kernel)
{
    AUTO_CANDIDATES struct candidates found = {};
    struct search *search = kernel->mapped->search;
    if (kernel->mapped->is_guest)
        return false;
    search_dirs_by_name(search, "kallsyms", &found);
    /* Those of a build-id cache are known to be other kernels'. */
    array_each (path, &found.paths)
        if (!strstr(*path, "kallsyms]/") && !strstr(*path, "/.build-id/") && try_kallsyms(kernel, *path, NAMED_BY_USER))
            return true;
    return false;
}

static struct elf_files *find_vmlinux(const struct mapped *mapped)
{
    const char *release = mapped->search->provenance.os_release, *symfs = mapped->search->options.symfs;
    AUTO_CANDIDATES struct candidates named = {}, usual = {};
    if (mapped->search->options.vmlinux)
        candidates_add(mapped->is_guest ? &usual : &named, "%s", mapped->search->options.vmlinux);
    if (!mapped->is_guest)
        search_dirs_by_name(mapped->search, "vmlinux", &named);
    const char *roots[] = {symfs, ""};
    for (size_t i = 0; i < COUNT_OF(roots) && release; i++) {
        if (!roots[i])
            continue;
        candidates_add(&usual, "%s/usr/lib/debug/boot/vmlinux-%s", roots[i], release);
        candidates_add(&usual, "%s/usr/lib/debug/lib/modules/%s/vmlinux", roots[i], release);
        candidates_add(&usual, "%s/lib/modules/%s/build/vmlinux", roots[i], release);
        candidates_add(&usual, "%s/boot/vmlinux-%s", roots[i], release);
    }
    return elf_files_find(mapped->search, &mapped->identity, &named, &usual);
}

static bool try_vmlinux(struct kernel_search *kernel)
{
    struct mapped *mapped = kernel->mapped;
    mapped->image = image_open(image_new(find_vmlinux(mapped)));
    struct pf_origin origin = image_origin(mapped->image);
    if (!image_is_found(mapped->image)) {
        if (mapped->search->options.vmlinux && !mapped->is_guest)
            kernel->origin = origin;
        return false;
    }
    uint64_t anchor = 0;
    if (mapped->anchor && !elf_symbols_address_of(mapped->image->symbols, mapped->anchor, &anchor)) {
        refuse(kernel, origin.file, "lacks the symbol by which the recording places the kernel", false);
        image_free(mapped->image);
        mapped->image = nullptr;
        return false;
    }
    mapped->relocation = mapped->anchor ? anchor - mapped->anchor_address : 0;
    kernel->origin = origin;
    if (!mapped->anchor) {
        kernel->origin.status = PF_BINARY_UNVERIFIED;
        kernel->origin.reason =
            "the recording does not say where the kernel lay, so it is taken not to have been moved";
    }
    return true;
}

/* Without an anchor, only symbols of the very boot that was recorded are of use, and only the user can know those. */
static bool find_kernel_symbols(struct kernel_search *kernel)
{
    const struct mapped *mapped = kernel->mapped;
    const struct pf_symbol_options *options = &mapped->search->options;
    bool has_table = mapped->placement.table != nullptr, is_host = !mapped->is_guest;
    if (is_host && options->vmlinux && (mapped->anchor || !has_table) && try_vmlinux(kernel))
        return true;
    if (is_host && options->kallsyms)
        return try_kallsyms(kernel, options->kallsyms, NAMED_BY_USER);
    if (has_table || (is_host && options->vmlinux))
        return false;
    if (try_kcore_dir(kernel))
        return true;
    if (mapped->anchor &&
        (try_vmlinux(kernel) || try_cached_kallsyms(kernel, &mapped->identity.build_id, SAME_BUILD_ID)))
        return true;
    if (mapped->identity.build_id.size)
        return try_running_kernel(kernel) || try_supplied_kallsyms(kernel);
    return try_supplied_kallsyms(kernel) || try_running_kernel(kernel);
}

static struct pf_origin open_kernel(struct binary *binary)
{
    struct kernel_search kernel = {binary, binary->state, {.status = PF_BINARY_MISSING}};
    if (find_kernel_symbols(&kernel))
        return kernel.origin;
    if (kernel.mapped->placement.table) {
        kernel.origin.status = PF_BINARY_VERIFIED;
        return kernel.origin;
    }
    if (!kernel.origin.reason)
        kernel.origin.reason = kernel.mapped->anchor
                                   ? "its symbols were not found, and it is not shown to be the running kernel"
                                   : "the recording does not say where it lay, as when kptr_restrict hides that";
    kernel.origin.advice =
        kernel.mapped->is_guest
            ? "Pass --symbol-dir with the guest's vmlinux."
            : "Pass --kallsyms with the recording machine's /proc/kallsyms, copied as root, or --vmlinux.";
    return kernel.origin;
}

static bool kernel_address_of(struct binary *binary, uint64_t offset, uint64_t *address)
{
    const struct mapped *mapped = binary->state;
    *address = offset + mapped->relocation;
    return true;
}

static bool find_kernel_symbol(struct binary *binary, uint64_t address, struct symbol *symbol)
{
    const struct mapped *mapped = binary->state;
    if (image_is_found(mapped->image) && image_find_symbol(mapped->image, address, symbol))
        return true;
    if (mapped_find_embedded(mapped, address - mapped->relocation, address, symbol))
        return true;
    /* Modules do not move with the kernel, so those of another boot's list are not where it says. */
    return mapped->kallsyms && kallsyms_find(mapped->kallsyms, address, !mapped->relocation, symbol, &binary->arena);
}

const struct symbol_source kernel_source = {
    .open = open_kernel,
    .free = mapped_free,
    .address_of = kernel_address_of,
    .find_symbol = find_kernel_symbol,
    .find_lines = mapped_find_lines,
    .debug_origin = mapped_debug_origin,
    .find_code = mapped_find_code,
};
