/* A kernel module. Its offsets count from where it was loaded, which is the start of its .text. */
#include "libsym/binary/mapped.h"

#include "libsym/binary/image.h"
#include "libsym/binary/kallsyms.h"
#include "support/match.h"

/* What the kernel calls "/lib/modules/.../snd-pcm.ko.xz" or "[snd_pcm]". */
static const char *module_name(const char *path, struct arena *arena)
{
    const char *start = last_name(path) + (path[0] == '[');
    char *name = arena_copy(arena, start, strcspn(start, ".]"));
    for (char *dash = name; (dash = strchr(dash, '-'));)
        *dash = '_';
    return name;
}

/* The kernel's state is not written again once it is open, so it is read without its lock. */
static const struct kallsyms *kernel_symbols(const struct mapped *mapped)
{
    return mapped->kernel ? ((const struct mapped *)mapped->kernel->state)->kallsyms : nullptr;
}

static struct elf_files *find_module_file(const struct mapped *mapped)
{
    const struct provenance *provenance = &mapped->search->provenance;
    struct identity identity = mapped->identity;
    /* A module's mapping has no inode, so its path counts only on the machine of the recording. */
    identity.is_foreign |= !identity.build_id.size && !(provenance->has_this_release && provenance->has_this_hostname);
    return elf_files_find(mapped->search, &identity, nullptr, nullptr);
}

/* The kernel lays out a module's code in the order of its sections, apart from that which it frees after loading. */
static bool starts_with_text(const struct elf_file *file)
{
    for (struct elf_section section = {}; elf_file_next_section(file, &section);)
        if ((section.header.sh_flags & SHF_EXECINSTR) && section.header.sh_size && !starts_with(section.name, ".init"))
            return strcmp(section.name, ".text") == 0;
    return false;
}

static struct pf_origin open_module_file(struct mapped *mapped)
{
    mapped->image = image_open(image_new(find_module_file(mapped)));
    if (!image_is_found(mapped->image) || starts_with_text(mapped->image->files->main))
        return image_origin(mapped->image);
    image_free(mapped->image);
    mapped->image = nullptr;
    return (struct pf_origin){.status = PF_BINARY_MISSING, .reason = "its file does not show where its code was put"};
}

static struct pf_origin open_module(struct binary *binary)
{
    struct mapped *mapped = binary->state;
    struct pf_origin origin = open_module_file(mapped);
    if (origin.status == PF_BINARY_VERIFIED)
        return origin;
    if (mapped->placement.table)
        return embedded_origin;
    const char *list = mapped->kernel ? pf_binary_origin(&mapped->kernel->public).file : nullptr;
    const char *name = module_name(mapped->identity.path, &binary->arena);
    if (kernel_symbols(mapped) && kallsyms_has_module_at(kernel_symbols(mapped), name, mapped->start)) {
        mapped->listed_as = name;
        return (struct pf_origin){.status = PF_BINARY_UNVERIFIED,
                                  .file = list,
                                  .reason =
                                      "the kernel's list of symbols has it in the recorded place, without a build id"};
    }
    if (origin.status == PF_BINARY_MISSING && !origin.is_corrupt)
        origin.advice = "Pass --symbol-dir with its .ko file, or --kallsyms with /proc/kallsyms of the recorded boot.";
    return origin;
}

static bool find_module_symbol(struct binary *binary, uint64_t address, struct symbol *symbol)
{
    const struct mapped *mapped = binary->state;
    uint64_t run_time_address = address - mapped->bias;
    if (mapped_find_embedded(mapped, run_time_address, address, symbol))
        return true;
    /* The list comes before an unverified file, and it also knows where sections other than .text were put. */
    if (mapped->listed_as &&
        kallsyms_find_in_module(kernel_symbols(mapped), run_time_address, mapped->listed_as, symbol, &binary->arena)) {
        symbol->address += mapped->bias;
        return true;
    }
    return image_is_found(mapped->image) && image_find_symbol(mapped->image, address, symbol);
}

/* Where the list or the recording gives the names, an unverified file's lines might contradict them. */
static uint64_t find_module_lines(struct binary *binary, uint64_t address, line_receiver *receive, void *context)
{
    const struct mapped *mapped = binary->state;
    bool is_verified = image_is_found(mapped->image) && mapped->image->files->origin.status == PF_BINARY_VERIFIED;
    if (!is_verified && (mapped->listed_as || mapped->placement.table))
        return 0;
    return mapped_find_lines(binary, address, receive, context);
}

const struct symbol_source module_source = {
    .open = open_module,
    .free = mapped_free,
    .find_symbol = find_module_symbol,
    .find_lines = find_module_lines,
    .debug_origin = mapped_debug_origin,
    .find_code = mapped_find_code,
};
