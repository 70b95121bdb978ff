/* What the sources of mapped binaries share, and the two that need no file. */
#include "libsym/binary/mapped.h"

#include "libsym/binary/image.h"
#include "libsym/binary/kallsyms.h"

const struct pf_origin embedded_origin = {.status = PF_BINARY_VERIFIED};

bool mapped_find_embedded(const struct mapped *mapped, uint64_t run_time_address, uint64_t address,
                          struct symbol *symbol)
{
    if (!mapped->placement.table)
        return false;
    const struct pf_embedded_symbol *found = pf_placement_find(&mapped->placement, run_time_address);
    if (!found)
        return false;
    uint64_t into = run_time_address + mapped->placement.bias - found->address;
    *symbol =
        (struct symbol){.address = address - into, .size = found->size, .name = found->name, .library = found->library};
    return true;
}

void mapped_free(struct binary *binary)
{
    struct mapped *mapped = binary->state;
    image_free(mapped->image);
    kallsyms_free(mapped->kallsyms);
    elf_file_free(mapped->kcore);
}

uint64_t mapped_find_lines(struct binary *binary, uint64_t address, line_receiver *receive, void *context)
{
    struct mapped *mapped = binary->state;
    return image_is_found(mapped->image) ? image_find_lines(mapped->image, address, receive, context) : 0;
}

struct pf_origin mapped_debug_origin(struct binary *binary)
{
    struct mapped *mapped = binary->state;
    if (image_is_found(mapped->image))
        return image_debug_origin(mapped->image);
    if (binary->public.kind == PF_CODE_KERNEL)
        return (struct pf_origin){.status = PF_BINARY_MISSING,
                                  .reason = "the kernel's list of symbols has no lines",
                                  .advice = "Pass --vmlinux with the kernel's debug file."};
    return mapped->image ? image_origin(mapped->image) : (struct pf_origin){.status = PF_BINARY_MISSING};
}

bool mapped_find_code(struct binary *binary, const struct pf_function *function, struct pf_code *code)
{
    struct mapped *mapped = binary->state;
    if (mapped->kcore)
        return find_code_in(mapped->kcore, function, code);
    return image_is_found(mapped->image) && image_find_code(mapped->image, function, code);
}

static struct pf_origin open_embedded(struct binary *binary)
{
    const struct mapped *mapped = binary->state;
    if (mapped->placement.table)
        return embedded_origin;
    return (struct pf_origin){.status = PF_BINARY_MISSING,
                              .reason = binary->public.kind == PF_CODE_ANONYMOUS
                                            ? "it is memory with no file behind it"
                                            : "the recording has no symbols for it"};
}

static bool embedded_address_of(struct binary *binary, uint64_t offset, uint64_t *address)
{
    const struct mapped *mapped = binary->state;
    *address = offset - mapped->bias + mapped->placement.bias;
    return mapped->placement.table != nullptr;
}

static bool find_embedded(struct binary *binary, uint64_t address, struct symbol *symbol)
{
    const struct mapped *mapped = binary->state;
    return mapped_find_embedded(mapped, address - mapped->placement.bias, address, symbol);
}

const struct symbol_source embedded_source = {
    .open = open_embedded,
    .address_of = embedded_address_of,
    .find_symbol = find_embedded,
};

static struct pf_origin open_generated(struct binary *)
{
    return embedded_origin;
}

static bool find_generated(struct binary *binary, uint64_t address, struct symbol *symbol)
{
    const struct mapped *mapped = binary->state;
    *symbol = (struct symbol){.size = mapped->size, .name = binary->public.path};
    return address < mapped->size;
}

const struct symbol_source generated_source = {.open = open_generated, .find_symbol = find_generated};
