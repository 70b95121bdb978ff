#include "libparse/dialects/hiperf/hiperf.h"
#include "libparse/dialects/scan.h"
#include "libparse/features/types.h"

/* A node is an address's low bits, its caller's index, and a flag that stands for all the address's high bits. */
enum {
    ADDRESS_BITS = 40,
    INDEX_BITS = 23,
    NARROW_INDEX_BITS = 20, /* in one development build */
    ENTRY_SIZE = 12,
};

struct stack_table {
    struct table nodes; /* by index; a node of 0 is an empty slot */
    size_t count;
};

struct stored_table {
    int32_t pid;
    uint32_t size, count;
    struct cursor entries;
};

static uint64_t low_bits(uint64_t value, unsigned count)
{
    return value & ((1ULL << count) - 1);
}

static uint64_t address_of(uint64_t node, unsigned index_bits)
{
    bool is_high = node >> (ADDRESS_BITS + index_bits) & 1;
    return low_bits(node, ADDRESS_BITS) | (is_high ? UINT64_MAX << ADDRESS_BITS : 0);
}

static uint64_t caller_of(uint64_t node, unsigned index_bits)
{
    return low_bits(node >> ADDRESS_BITS, index_bits);
}

static size_t read_table_count(struct cursor *in)
{
    return cursor_count(in, cursor_u32(in), 12);
}

static struct stored_table read_table(struct cursor *in)
{
    struct stored_table table = {.pid = cursor_i32(in)};
    table.size = cursor_u32(in);
    table.count = (uint32_t)cursor_count(in, cursor_u32(in), ENTRY_SIZE);
    table.entries = cursor_part(in, (uint64_t)table.count * ENTRY_SIZE);
    return table;
}

/* Every chain holds a context marker, which sets the flag, so the highest bit in use tells the layouts apart. The
 * narrow one was only ever written under the feature's earliest number. */
static unsigned index_bits_of(const struct pf_recording *recording, struct cursor in)
{
    const struct pf_feature *earliest = listed_feature(recording, HIPERF_DEVHOST, HIPERF_DEVHOST);
    if (!earliest || earliest->bytes.data != in.next)
        return INDEX_BITS;
    uint64_t used = 0;
    for (size_t left = read_table_count(&in); left; left--)
        for (struct cursor entries = read_table(&in).entries; cursor_left(&entries);) {
            cursor_skip(&entries, 4);
            used |= cursor_u64(&entries);
        }
    return !(used >> 63) && used >> (ADDRESS_BITS + NARROW_INDEX_BITS) & 1 ? NARROW_INDEX_BITS : INDEX_BITS;
}

static void describe_nodes(struct cursor entries, unsigned index_bits, struct pf_visitor *out)
{
    show_list(out, "nodes");
    while (out && cursor_left(&entries)) {
        show_object(out, nullptr);
        show_hex(out, "index", cursor_u32(&entries));
        uint64_t node = show_hex(out, "node", cursor_u64(&entries));
        show_hex(out, "address", address_of(node, index_bits));
        show_hex(out, "caller", caller_of(node, index_bits));
        show_end(out);
    }
    show_end(out);
}

FEATURE_DESCRIBER(describe)
{
    unsigned index_bits = out ? index_bits_of(recording, *in) : INDEX_BITS;
    show_string(out, "layout", index_bits == INDEX_BITS ? "standard" : "narrow");
    show_list(out, "tables");
    for (size_t left = read_table_count(in); left; left--) {
        struct stored_table table = read_table(in);
        show_object(out, nullptr);
        show_signed(out, "pid", table.pid);
        show_unsigned(out, "size", table.size);
        show_unsigned(out, "node_count", table.count);
        describe_nodes(table.entries, index_bits, out);
        show_end(out);
    }
    show_end(out);
}

static void learn(struct pf_recording *recording, struct cursor *in)
{
    struct stack_tables *tables = &hiperf_of(recording)->stacks;
    tables->index_bits = index_bits_of(recording, *in);
    for (size_t left = read_table_count(in); left; left--) {
        struct stored_table stored = read_table(in);
        union table_value *slot = table_slot(&tables->by_pid, (uint32_t)stored.pid);
        struct stack_table *table = slot->pointer = slot->pointer ?: arena_new(&recording->arena, struct stack_table);
        while (cursor_left(&stored.entries)) {
            uint32_t index = cursor_u32(&stored.entries);
            uint64_t node = cursor_u64(&stored.entries);
            if (index && node)
                table_slot(&table->nodes, index)->number = node;
        }
        table->count += stored.count;
    }
}

const struct feature_type hiperf_stack_table_feature = {"hiperf_stack_table", describe, learn};

struct pf_words stack_tables_expand(struct stack_tables *tables, int32_t pid, uint64_t stack_id)
{
    const struct stack_table *table = table_get(&tables->by_pid, (uint32_t)pid).pointer;
    if (!table)
        return (struct pf_words){};

    /* The stated length is only a bound. A table may loop, and no callchain that fitted in a record was longer. */
    uint64_t limit = stack_id >> tables->index_bits;
    limit = limit < table->count ? limit : table->count;
    limit = limit < UINT16_MAX / 8 ? limit : UINT16_MAX / 8;

    tables->chain.count = 0;
    uint64_t node = table_get(&table->nodes, low_bits(stack_id, tables->index_bits)).number;
    while (node && tables->chain.count < limit) {
        array_push(&tables->chain, address_of(node, tables->index_bits));
        node = table_get(&table->nodes, caller_of(node, tables->index_bits)).number;
    }
    return (struct pf_words){(const uint8_t *)tables->chain.items, (uint32_t)tables->chain.count, false};
}

void stack_tables_free(struct stack_tables *tables)
{
    table_each (entry, &tables->by_pid)
        table_free(&((struct stack_table *)entry->value.pointer)->nodes);
    table_free(&tables->by_pid);
    array_free(&tables->chain);
}
