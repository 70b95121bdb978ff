/* Events as one types them, in both directions and from the same tables. */
#include "libparse/attr/attr.h"
#include "support/error.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>

#define FLAG(name) ((uint64_t)1 << PF_ATTR_##name)
constexpr uint64_t PRIVILEGE_FLAGS = FLAG(EXCLUDE_USER) | FLAG(EXCLUDE_KERNEL) | FLAG(EXCLUDE_HV);
constexpr uint64_t MACHINE_FLAGS = FLAG(EXCLUDE_HOST) | FLAG(EXCLUDE_GUEST);

static const struct named_event {
    uint32_t type, config;
    const char *name, *alias;
} named_events[] = {
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES, "cycles", "cpu-cycles"},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS, "instructions", nullptr},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES, "cache-references", nullptr},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES, "cache-misses", nullptr},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS, "branches", "branch-instructions"},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES, "branch-misses", nullptr},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES, "bus-cycles", nullptr},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND, "stalled-cycles-frontend", "idle-cycles-frontend"},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND, "stalled-cycles-backend", "idle-cycles-backend"},
    {PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES, "ref-cycles", nullptr},
    {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK, "cpu-clock", nullptr},
    {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK, "task-clock", nullptr},
    {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS, "page-faults", "faults"},
    {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES, "context-switches", "cs"},
    {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS, "cpu-migrations", "migrations"},
    {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN, "minor-faults", nullptr},
    {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ, "major-faults", nullptr},
    {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS, "alignment-faults", nullptr},
    {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS, "emulation-faults", nullptr},
    {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY, "dummy", nullptr},
    {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_BPF_OUTPUT, "bpf-output", nullptr},
    {PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CGROUP_SWITCHES, "cgroup-switches", nullptr},
};

static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB", "iTLB", "branch", "node"};
/* By operation, then by result. */
static const char *const cache_counts[3][2] = {
    {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};

/* A letter of a family clears its own exclusion, and the others of that family are then excluded. */
static const struct modifier {
    char letter;
    uint64_t flag, family;
} modifiers[] = {
    {'u', FLAG(EXCLUDE_USER), PRIVILEGE_FLAGS},
    {'k', FLAG(EXCLUDE_KERNEL), PRIVILEGE_FLAGS},
    {'h', FLAG(EXCLUDE_HV), PRIVILEGE_FLAGS},
    {'G', FLAG(EXCLUDE_GUEST), MACHINE_FLAGS},
    {'H', FLAG(EXCLUDE_HOST), MACHINE_FLAGS},
    {'I', FLAG(EXCLUDE_IDLE), 0},
    {'D', FLAG(PINNED), 0},
    {'e', FLAG(EXCLUSIVE), 0},
};

static const char *const branch_filters[] = {
    "u",    "k",     "hv",      "any",  "any_call", "any_ret",   "ind_call",  "abort_tx", "in_tx", "no_tx",
    "cond", "stack", "ind_jmp", "call", "no_flags", "no_cycles", "save_type", "hw_index", "priv",  "counter",
};

struct names attr_branch_filters(void)
{
    return NAMES(branch_filters);
}

static bool is_generic(const struct pf_attr *attr)
{
    return attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
}

uint32_t attr_pmu_type(const struct pf_attr *attr)
{
    return is_generic(attr) && attr->config >> 32 ? (uint32_t)(attr->config >> 32) : attr->type;
}

bool pf_attr_builtin(size_t index, struct pf_attr *attr)
{
    if (index < COUNT_OF(named_events)) {
        *attr = (struct pf_attr){.type = named_events[index].type, .config = named_events[index].config};
        return true;
    }
    index -= COUNT_OF(named_events);
    size_t cache = index / 6, operation = index % 6 / 2, result = index % 2;
    *attr = (struct pf_attr){.type = PERF_TYPE_HW_CACHE, .config = cache | operation << 8 | result << 16};
    return cache < COUNT_OF(caches);
}

static bool put_builtin_name(struct buffer *out, const struct pf_attr *attr)
{
    uint64_t config = is_generic(attr) ? (uint32_t)attr->config : attr->config;
    for (size_t i = 0; i < COUNT_OF(named_events); i++) {
        if (named_events[i].type == attr->type && named_events[i].config == config) {
            put_string(out, named_events[i].name);
            return true;
        }
    }
    uint64_t cache = config & 0xff, operation = config >> 8 & 0xff, result = config >> 16;
    if (attr->type != PERF_TYPE_HW_CACHE || cache >= COUNT_OF(caches) || operation > 2 || result > 1)
        return false;
    put_format(out, "%s-%s", caches[cache], cache_counts[operation][result]);
    return true;
}

static void put_breakpoint(struct buffer *out, const struct pf_attr *attr)
{
    put_format(out, "mem:0x%" PRIx64 "/%" PRIu64 ":", attr->config1, attr->config2);
    for (int i = 0; i < 3; i++)
        if (attr->bp_type >> i & 1)
            put_char(out, "rwx"[i]);
}

static void put_terms(struct buffer *out, const struct pf_attr *attr)
{
    put_format(out, "config=0x%" PRIx64, attr->config);
    const uint64_t further[] = {attr->config1, attr->config2, attr->config3, attr->config4};
    for (size_t i = 0; i < COUNT_OF(further); i++)
        if (further[i])
            put_format(out, ",config%zu=0x%" PRIx64, i + 1, further[i]);
}

static void put_modifiers(struct buffer *out, const struct pf_attr *attr, const char *separator)
{
    /* Recorders exclude guests unless they are told otherwise, so nobody types the H. */
    uint64_t flags = attr->flags & FLAG(EXCLUDE_HOST) ? attr->flags : attr->flags & ~FLAG(EXCLUDE_GUEST);
    char letters[COUNT_OF(modifiers) + 1] = "", *next = letters;
    for (const struct modifier *it = modifiers; it < modifiers + COUNT_OF(modifiers); it++)
        if (it->family ? flags & it->family && !(flags & it->flag) : flags & it->flag)
            *next++ = it->letter;
    if (*letters || pf_attr_precision(attr))
        put_format(out, "%s%s%.*s", separator, letters, (int)pf_attr_precision(attr), "ppp");
}

/* False if the event can only be spelled as `pmu/terms/`. */
static bool put_plain_name(struct buffer *out, const struct pf_attr *attr)
{
    if (attr->type == PERF_TYPE_BREAKPOINT)
        put_breakpoint(out, attr);
    else if (attr->type == PERF_TYPE_RAW && !(attr->config1 | attr->config2 | attr->config3 | attr->config4))
        put_format(out, "r%" PRIx64, attr->config);
    else
        return attr_pmu_type(attr) == attr->type && put_builtin_name(out, attr);
    return true;
}

void attr_put_name(struct buffer *out, const struct pf_attr *attr, const char *pmu)
{
    static const char *const fixed_pmus[] = {"hardware", "software", "tracepoint", "hw_cache", "cpu"};
    if (put_plain_name(out, attr)) {
        put_modifiers(out, attr, ":");
        return;
    }
    pmu = pmu ?: name_of(NAMES(fixed_pmus), attr_pmu_type(attr));
    if (pmu)
        put_format(out, "%s/", pmu);
    else
        put_format(out, "pmu%" PRIu32 "/", attr_pmu_type(attr));
    if (!put_builtin_name(out, attr))
        put_terms(out, attr);
    put_char(out, '/');
    put_modifiers(out, attr, "");
}

void pf_attr_spell(const struct pf_attr *attr, char *text, size_t size)
{
    AUTO_BUFFER struct buffer name = {};
    attr_put_name(&name, attr, nullptr);
    snprintf(text, size, "%s", buffer_string(&name));
}

static void put_stack_options(struct buffer *out, const struct pf_attr *attr)
{
    bool has_branches = attr->sample_type & PERF_SAMPLE_BRANCH_STACK;
    bool is_lbr = has_branches && attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK;
    if (attr->sample_type & PERF_SAMPLE_STACK_USER)
        put_format(out, " --call-graph dwarf,%" PRIu32, attr->sample_stack_user);
    else if (is_lbr)
        put_string(out, " --call-graph lbr");
    else if (attr->sample_type & PERF_SAMPLE_CALLCHAIN)
        put_string(out, pf_attr_has(attr, PF_ATTR_DEFER_CALLCHAIN) ? " --call-graph fp,defer" : " --call-graph fp");

    const char *separator = " -j ";
    for (size_t i = 0; has_branches && !is_lbr && i < COUNT_OF(branch_filters); i++) {
        if (attr->branch_sample_type >> i & 1) {
            put_format(out, "%s%s", separator, branch_filters[i]);
            separator = ",";
        }
    }
}

void attr_put_options(struct buffer *out, const struct pf_attr *attr)
{
    static const struct {
        uint64_t field;
        const char *option;
    } options[] = {
        {PERF_SAMPLE_ADDR, " -d"},
        {PERF_SAMPLE_PHYS_ADDR, " --phys-data"},
        {PERF_SAMPLE_DATA_PAGE_SIZE, " --data-page-size"},
        {PERF_SAMPLE_CODE_PAGE_SIZE, " --code-page-size"},
        {PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT, " -W"},
        {PERF_SAMPLE_TRANSACTION, " --transaction"},
        {PERF_SAMPLE_REGS_INTR, " -I"},
        {PERF_SAMPLE_CGROUP, " --all-cgroups"},
    };
    if (attr->period)
        put_format(out, " -%c %" PRIu64, pf_attr_has(attr, PF_ATTR_FREQ) ? 'F' : 'c', attr->period);
    put_stack_options(out, attr);
    for (size_t i = 0; i < COUNT_OF(options); i++)
        if (attr->sample_type & options[i].field)
            put_string(out, options[i].option);
    if (pf_attr_has(attr, PF_ATTR_CONTEXT_SWITCH))
        put_string(out, " --switch-events");
    const char *clock = name_of(attr_clocks(), (uint32_t)attr->clockid);
    if (clock && pf_attr_has(attr, PF_ATTR_USE_CLOCKID))
        put_format(out, " -k %s", clock);
}

static bool is_word(const char *text, size_t length, const char *word)
{
    return word && strlen(word) == length && strncasecmp(text, word, length) == 0;
}

static bool find_event(const char *text, size_t length, struct pf_attr *found)
{
    AUTO_BUFFER struct buffer name = {};
    for (size_t i = 0; pf_attr_builtin(i, found); i++) {
        name.size = 0;
        put_builtin_name(&name, found);
        if (is_word(text, length, buffer_string(&name)) ||
            (i < COUNT_OF(named_events) && is_word(text, length, named_events[i].alias)))
            return true;
    }
    if (length < 2 || text[0] != 'r' || !strchr("0123456789abcdefABCDEF", text[1]))
        return false;
    char *end;
    errno = 0;
    *found = (struct pf_attr){.type = PERF_TYPE_RAW, .config = strtoull(text + 1, &end, 16)};
    return !errno && end == text + length;
}

bool pf_attr_parse(const char *text, struct pf_attr *attr, struct pf_error *error)
{
    size_t length = strcspn(text, ":");
    struct pf_attr found;
    if (!find_event(text, length, &found))
        return fail(error, "no event is called '%.*s'", (int)length, text);
    attr->type = found.type;
    attr->config = found.config;
    return !text[length] || pf_attr_parse_modifiers(text + length + 1, attr, error);
}

bool pf_attr_parse_modifiers(const char *letters, struct pf_attr *attr, struct pf_error *error)
{
    uint64_t set = 0, cleared = 0, precision = 0;
    for (const char *letter = letters; *letter; letter++) {
        const struct modifier *it = modifiers;
        while (it < modifiers + COUNT_OF(modifiers) && it->letter != *letter)
            it++;
        if (*letter == 'p' || *letter == 'P') {
            precision += *letter == 'p' ? 1 : 3;
        } else if (it == modifiers + COUNT_OF(modifiers)) {
            return fail(error, "'%s' has a modifier that is not one of u, k, h, G, H, I, D, e, p and P", letters);
        } else {
            set |= it->family ?: it->flag;
            cleared |= it->family ? it->flag : 0;
        }
    }
    if (precision > 3)
        return fail(error, "'%s' asks for more precision than ppp, the most there is", letters);
    if (precision)
        attr->flags &= ~((uint64_t)3 << PF_ATTR_PRECISE_IP);
    attr->flags = ((attr->flags | set) & ~cleared) | precision << PF_ATTR_PRECISE_IP;
    return true;
}

bool pf_attr_parse_branch_filter(const char *filter, struct pf_attr *attr, struct pf_error *error)
{
    uint64_t mask = 0;
    const char *next = filter;
    do {
        size_t length = strcspn(next, ","), bit = 0;
        while (bit < COUNT_OF(branch_filters) && !is_word(next, length, branch_filters[bit]))
            bit++;
        if (bit == COUNT_OF(branch_filters))
            return fail(error, "no branch filter is called '%.*s'; try any, any_call, any_ret, ind_call, cond, u or k",
                        (int)length, next);
        mask |= (uint64_t)1 << bit;
        next += length;
    } while (*next++);

    /* The kernel refuses a filter that names privilege levels alone. */
    attr->branch_sample_type = mask & ~(uint64_t)PERF_SAMPLE_BRANCH_PLM_ALL ? mask : mask | PERF_SAMPLE_BRANCH_ANY;
    attr->sample_type |= PERF_SAMPLE_BRANCH_STACK;
    return true;
}
