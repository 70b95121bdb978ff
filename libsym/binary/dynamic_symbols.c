#include "libsym/binary/dynamic_symbols.h"

#include "libsym/debug/encoding.h"

#include <sys/param.h>

static size_t word_size(const struct elf_file *file)
{
    return elf_file_is_64_bit(file) ? 8 : 4;
}

/* 0 if there is no such entry. */
static uint64_t dynamic_value(const struct elf_file *file, uint64_t wanted)
{
    struct cursor in = elf_file_memory_at(file, file->dynamic.p_vaddr);
    for (uint64_t tag; file->dynamic.p_filesz && (tag = read_address(&in, word_size(file))) != DT_NULL;) {
        uint64_t value = read_address(&in, word_size(file));
        if (tag == wanted)
            return value;
    }
    return 0;
}

/* The last symbol ends the chain that starts last. */
static uint64_t count_in_gnu_hash(struct cursor in, size_t word)
{
    uint32_t bucket_count = cursor_u32(&in), first_hashed = cursor_u32(&in), filter_size = cursor_u32(&in);
    cursor_skip(&in, 4 + (uint64_t)filter_size * word);
    uint64_t last = 0;
    for (size_t left = cursor_count(&in, bucket_count, 4); left; left--) {
        uint32_t start = cursor_u32(&in);
        last = MAX(last, start);
    }
    if (last < first_hashed)
        return 0;
    cursor_skip(&in, (last - first_hashed) * 4);
    while (cursor_ok(&in) && !(cursor_u32(&in) & 1))
        last++;
    return cursor_ok(&in) ? last + 1 : 0;
}

/* Only the hash tables tell. */
static uint64_t symbol_count(const struct elf_file *file)
{
    uint64_t gnu_hash = dynamic_value(file, DT_GNU_HASH), hash = dynamic_value(file, DT_HASH);
    if (gnu_hash)
        return count_in_gnu_hash(elf_file_memory_at(file, gnu_hash), word_size(file));
    struct cursor in = elf_file_memory_at(file, hash);
    cursor_skip(&in, 4);
    return hash ? cursor_u32(&in) : 0;
}

Elf_Data *dynamic_symbols_of(const struct elf_file *file, struct pf_bytes *names)
{
    struct cursor in = elf_file_memory_at(file, dynamic_value(file, DT_STRTAB));
    *names = cursor_bytes(&in, dynamic_value(file, DT_STRSZ));
    in = elf_file_memory_at(file, dynamic_value(file, DT_SYMTAB));
    struct pf_bytes table = cursor_bytes(&in, symbol_count(file) * gelf_fsize(file->elf, ELF_T_SYM, 1, EV_CURRENT));
    return table.size ? elf_getdata_rawchunk(file->elf, table.data - file->bytes.data, table.size, ELF_T_SYM) : nullptr;
}
