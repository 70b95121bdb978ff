#include "libsym/binary/listed_ids.h"

#include "libsym/binary/build_id.h"
#include "libsym/binary/search.h"
#include "support/match.h"

void listed_ids_free(struct listed_ids *ids)
{
    interner_free(&ids->by_path);
    arena_free(&ids->arena);
}

static union table_value *entry_of(struct listed_ids *ids, const char *path, bool is_guest, int32_t pid)
{
    AUTO_FREE char *key = is_guest ? allocate_format("%d %s", pid, path) : allocate_format("host %s", path);
    return &intern_string(&ids->by_path, key)->value;
}

static void add(struct listed_ids *ids, const struct pf_listed_build_id *listed)
{
    /* Where perf has found a vmlinux, it lists the kernel under that file's name. */
    bool is_vmlinux = listed->cpumode == PERF_RECORD_MISC_KERNEL && starts_with(last_name(listed->path), "vmlinux");
    union table_value *known =
        entry_of(ids, is_vmlinux ? KERNEL_NAME : listed->path, is_guest_mode(listed->cpumode), listed->pid);
    if (!known->pointer)
        known->pointer = arena_copy(&ids->arena, &listed->id, sizeof listed->id);
    else if (!build_ids_equal(known->pointer, &listed->id))
        ((struct pf_build_id *)known->pointer)->size = 0;
}

struct pf_build_id listed_ids_find(struct listed_ids *ids, const char *path, bool is_guest, int32_t pid)
{
    const struct pf_facts *facts = pf_recording_facts(ids->recording);
    for (; ids->count < facts->build_id_count; ids->count++)
        if (build_id_trimmed(facts->build_ids[ids->count].id).size)
            add(ids, &facts->build_ids[ids->count]);
    const struct pf_build_id *id = entry_of(ids, path, is_guest, pid)->pointer;
    return id ? *id : (struct pf_build_id){};
}
