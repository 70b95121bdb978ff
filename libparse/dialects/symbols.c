#include "libparse/dialects/symbols.h"

#include "libparse/fields.h"
#include "support/bisect.h"
#include "support/worker.h"

void symbol_tables_init(struct symbol_tables *set)
{
    pthread_mutex_init(&set->lock, nullptr);
}

void symbol_tables_free(struct symbol_tables *set)
{
    array_each (table, &set->all) {
        array_free(&(*table)->unread);
        array_free(&(*table)->symbols);
    }
    array_free(&set->all);
    arena_free(&set->arena);
    pthread_mutex_destroy(&set->lock);
}

struct pf_embedded_table *symbol_table_new(struct symbol_tables *set)
{
    HOLD_LOCK(&set->lock);
    struct pf_embedded_table *table = arena_new(&set->arena, struct pf_embedded_table);
    table->set = set;
    return *array_push(&set->all, table);
}

void symbol_table_defer(struct pf_embedded_table *table, symbol_reader *read, struct cursor bytes)
{
    HOLD_LOCK(&table->set->lock);
    array_push(&table->unread, (struct unread_symbols){read, bytes});
}

struct ranked_symbol *symbol_table_add(struct pf_embedded_table *table, uint64_t address, uint64_t size,
                                       const char *name)
{
    struct ranked_symbol *symbol = arena_new(&table->set->arena, struct ranked_symbol);
    *symbol = (struct ranked_symbol){{.address = address, .size = size, .name = name}, table->added++, nullptr};
    size_t count = table->symbols.count;
    table->is_sorted = !count || (table->is_sorted && table->symbols.items[count - 1]->public.address < address);
    return *array_push(&table->symbols, symbol);
}

static int compare_symbols(const void *left, const void *right)
{
    const struct ranked_symbol *a = *(struct ranked_symbol *const *)left, *b = *(struct ranked_symbol *const *)right;
    return COMPARE(a->public.address, b->public.address) ?: COMPARE(a->rank, b->rank);
}

void symbol_table_load(struct pf_embedded_table *table)
{
    array_each (unread, &table->unread)
        unread->read(table, &unread->bytes);
    table->unread.count = 0;
    if (table->is_sorted)
        return;

    array_sort(&table->symbols, compare_symbols);
    size_t kept = 0;
    array_each (symbol, &table->symbols)
        if (!kept || table->symbols.items[kept - 1]->public.address != (*symbol)->public.address)
            table->symbols.items[kept++] = *symbol;
    table->symbols.count = kept;
    table->is_sorted = true;
}

struct pf_embedded_table *symbol_table_if_any(struct pf_embedded_table *table)
{
    if (!table)
        return nullptr;
    HOLD_LOCK(&table->set->lock);
    return table->unread.count || table->symbols.count ? table : nullptr;
}

void place_module(struct pf_placement *placement, struct pf_embedded_table *own, uint64_t shift,
                  struct pf_embedded_table *kernel)
{
    placement->kind = PF_CODE_MODULE;
    placement->is_absolute = false;
    placement->table = symbol_table_if_any(kernel);
    if (!symbol_table_if_any(own))
        return;

    struct pf_embedded_table *shifted = symbol_table_new(own->set);
    HOLD_LOCK(&own->set->lock);
    symbol_table_load(own);
    array_each (symbol, &own->symbols)
        symbol_table_add(shifted, (*symbol)->public.address + shift, (*symbol)->public.size, (*symbol)->public.name);
    shifted->unsized_reach = own->unsized_reach;
    shifted->fallback = kernel;
    placement->table = shifted;
}

static struct pf_embedded_symbol *find_in(struct pf_embedded_table *table, uint64_t address, bool is_exact)
{
    symbol_table_load(table);
    size_t above = partition_point(table->symbols.count, i, table->symbols.items[i]->public.address <= address);
    if (!above)
        return nullptr;
    struct ranked_symbol *found = table->symbols.items[above - 1];
    struct pf_embedded_symbol *symbol = &found->public;
    uint64_t reach = is_exact ? 1 : symbol->size ?: table->unsized_reach;
    if (address - symbol->address >= reach)
        return nullptr;
    if (table->amend)
        table->amend(table->context, symbol);
    return found->same ?: symbol;
}

const struct pf_embedded_symbol *pf_placement_find(const struct pf_placement *placement, uint64_t address)
{
    struct pf_embedded_table *table = (struct pf_embedded_table *)placement->table;
    if (!table)
        return nullptr;
    HOLD_LOCK(&table->set->lock);
    const struct pf_embedded_symbol *symbol = nullptr;
    for (; table && !symbol; table = table->fallback)
        symbol = find_in(table, address + placement->bias, placement->is_exact);
    return symbol;
}

void describe_symbol(struct pf_embedded_symbol symbol, struct pf_visitor *out)
{
    if (!out)
        return;
    show_object(out, nullptr);
    show_hex(out, "address", symbol.address);
    show_unsigned(out, "size", symbol.size);
    show_string(out, "name", symbol.name);
    show_end(out);
}
