/* Spelling out union perf_mem_data_src. */
#include "libparse/fields.h"

/* In each mask, bit 0 means "not available". */
static const char *const operations[] = {nullptr, "load", "store", "prefetch", "execute"};
static const char *const old_levels[] = {
    nullptr,
    nullptr,
    nullptr,
    "L1",
    "LFB",
    "L2",
    "L3",
    "local RAM",
    "remote RAM (1 hop)",
    "remote RAM (2 hops)",
    "remote cache (1 hop)",
    "remote cache (2 hops)",
    "I/O",
    "uncached",
};
static const char *const snoops[] = {nullptr, "none", "hit", "miss", "hit modified", "forward", "peer"};
static const char *const tlbs[] = {nullptr, nullptr, nullptr, "L1", "L2", "walker", "fault"};
static const char *const outcomes[] = {nullptr, "hit", "miss"};
static const char *const locks[] = {nullptr, "locked"};
static const char *const blocks[] = {nullptr, "data", "address"};

static const char *const levels[] = {
    nullptr, "L1",  "L2",        "L3",  "L4",  "L2 miss buffer", "memory-side cache", "L0", "uncached",
    "CXL",   "I/O", "any cache", "LFB", "RAM", "PMEM",
};
static const char *const hops[] = {
    nullptr, "(other core, same node)", "(other node, same socket)", "(other socket, same board)", "(other board)",
};

struct phrase {
    char *text;
    size_t size;
};

#define PHRASE(array) ((struct phrase){array, sizeof(array)})

static void add(struct phrase phrase, const char *separator, const char *word)
{
    size_t length = strlen(phrase.text);
    const char *parts[] = {length ? separator : "", word};
    for (size_t i = 0; word && i < 2; i++)
        for (const char *next = parts[i]; *next && length + 1 < phrase.size; next++)
            phrase.text[length++] = *next;
    phrase.text[length] = '\0';
}

static void add_mask(struct phrase phrase, const char *first_separator, uint64_t mask, struct names names)
{
    const char *separator = first_separator;
    for (size_t bit = 0; bit < names.count; bit++) {
        if (mask >> bit & 1 && names.items[bit]) {
            add(phrase, separator, names.items[bit]);
            separator = " or ";
        }
    }
}

/* Newer kernels give a level's number, and keep the old mask only as an approximation of it. */
static void spell_level(struct phrase phrase, uint64_t data_src)
{
    uint64_t mask = data_src >> PERF_MEM_LVL_SHIFT;
    const char *level = name_of(NAMES(levels), data_src >> PERF_MEM_LVLNUM_SHIFT & 15);
    if (level) {
        add(phrase, " ", data_src >> PERF_MEM_REMOTE_SHIFT & 1 ? "remote" : nullptr);
        add(phrase, " ", level);
        add(phrase, " ", name_of(NAMES(hops), data_src >> PERF_MEM_HOPS_SHIFT & 7));
    } else {
        add_mask(phrase, " ", mask, NAMES(old_levels));
    }
    add_mask(phrase, " ", mask, NAMES(outcomes));
}

void pf_data_source_spell(uint64_t data_src, struct pf_data_source *source)
{
    *source = (struct pf_data_source){};
    add_mask(PHRASE(source->operation), "", data_src >> PERF_MEM_OP_SHIFT, NAMES(operations));
    spell_level(PHRASE(source->level), data_src);
    uint64_t snoop = (data_src >> PERF_MEM_SNOOP_SHIFT & 31) | (data_src >> PERF_MEM_SNOOPX_SHIFT & 3) << 5;
    add_mask(PHRASE(source->snoop), "", snoop, NAMES(snoops));
    add_mask(PHRASE(source->tlb), "", data_src >> PERF_MEM_TLB_SHIFT, NAMES(tlbs));
    add_mask(PHRASE(source->tlb), " ", data_src >> PERF_MEM_TLB_SHIFT, NAMES(outcomes));
    add_mask(PHRASE(source->lock), "", data_src >> PERF_MEM_LOCK_SHIFT, NAMES(locks));
    add_mask(PHRASE(source->blocked), "", data_src >> PERF_MEM_BLK_SHIFT, NAMES(blocks));
}
