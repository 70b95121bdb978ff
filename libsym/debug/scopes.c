#include "libsym/debug/scopes.h"

#include <dwarf.h>

/* Says whether to visit the entry's children too. */
typedef bool entry_visitor(void *context, Dwarf_Die *entry, uint32_t depth);

/*
 * Visits the entries under `root` in order; false if they are corrupt. Asking libdw for the sibling of an entry whose
 * children were visited would read them again, once for each level. So the walk goes on from the zero byte that ends
 * them, where dwarf_siblingof() stops.
 */
static bool visit_entries(Dwarf_Die *root, entry_visitor *visit, void *context)
{
    Dwarf_Die entry, next;
    int status = dwarf_child(root, &entry);
    for (uint32_t depth = 1; status == 0; entry = next) {
        if (visit(context, &entry, depth) && dwarf_child(&entry, &next) == 0) {
            depth++;
            continue;
        }
        status = dwarf_siblingof(&entry, &next);
        while (status == 1 && next.addr && --depth) {
            uint8_t *following = (uint8_t *)next.addr + 1;
            if (!dwarf_die_addr_die(dwarf_cu_getdwarf(root->cu), following, &next) || next.cu != root->cu)
                return true;
            status = *following == 0;
        }
    }
    return status >= 0;
}

static bool has_code(Dwarf_Die *entry)
{
    return dwarf_hasattr(entry, DW_AT_low_pc) || dwarf_hasattr(entry, DW_AT_ranges);
}

static bool collect_function(void *context, Dwarf_Die *entry, uint32_t)
{
    struct scopes *scopes = context;
    int tag = dwarf_tag(entry);
    if (tag == DW_TAG_subprogram && has_code(entry)) {
        scopes->is_corrupt |= !spans_add_entry(&scopes->spans, scopes->file, entry, scopes->functions.count);
        array_push(&scopes->functions, (struct function_scope){.entry = *entry});
    }
    return tag == DW_TAG_namespace || tag == DW_TAG_module || scopes->searched == SEARCHED_EVERYTHING;
}

struct call_collector {
    struct scopes *scopes;
    struct function_scope *function;
    uint32_t open_call; /* whose entries are being visited, counted as in `caller` */
};

static bool collect_call(void *context, Dwarf_Die *entry, uint32_t depth)
{
    struct call_collector *collector = context;
    struct function_scope *function = collector->function;
    while (collector->open_call && function->calls.items[collector->open_call - 1].depth >= depth)
        collector->open_call = function->calls.items[collector->open_call - 1].caller;
    int tag = dwarf_tag(entry);
    if (tag != DW_TAG_inlined_subroutine)
        return tag == DW_TAG_lexical_block || tag == DW_TAG_try_block || tag == DW_TAG_catch_block;

    uint32_t index = function->calls.count, caller = collector->open_call;
    collector->open_call = index + 1;
    collector->scopes->is_corrupt |= !spans_add_entry(&function->spans, collector->scopes->file, entry, index);
    array_push(&function->calls, (struct inlined_call){.entry = *entry, .depth = depth, .caller = caller});
    return true;
}

static void forget_functions(struct scopes *scopes)
{
    array_each (function, &scopes->functions) {
        array_free(&function->calls);
        array_free(&function->spans);
    }
    scopes->functions.count = scopes->spans.count = 0;
}

void scopes_free(struct scopes *scopes)
{
    forget_functions(scopes);
    array_free(&scopes->functions);
    array_free(&scopes->spans);
}

struct function_scope *scopes_find_function(struct scopes *scopes, struct lookup *lookup)
{
    /* Few functions lie inside types or other functions, which make up most of a unit, so those are searched last. */
    const struct span *span;
    while (!(span = spans_find(&scopes->spans, lookup))) {
        if (scopes->searched == SEARCHED_EVERYTHING)
            return nullptr;
        scopes->searched++;
        forget_functions(scopes);
        if (!visit_entries(&scopes->unit, collect_function, scopes))
            scopes->is_corrupt = true;
        spans_sort(&scopes->spans);
    }
    struct function_scope *function = &scopes->functions.items[span->value];
    if (!function->is_read) {
        function->is_read = true;
        struct call_collector collector = {.scopes = scopes, .function = function};
        if (!visit_entries(&function->entry, collect_call, &collector))
            scopes->is_corrupt = true;
        spans_sort(&function->spans);
    }
    return function;
}

static uint32_t number_attribute(Dwarf_Die *entry, unsigned name, uint32_t otherwise)
{
    Dwarf_Attribute attribute;
    Dwarf_Word value;
    return dwarf_formudata(dwarf_attr(entry, name, &attribute), &value) ? otherwise : value;
}

static const struct inlined_call *describe(struct inlined_call *call)
{
    static const unsigned names[] = {DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name};
    if (call->is_described)
        return call;
    call->is_described = true;
    Dwarf_Attribute attribute;
    for (size_t i = 0; i < COUNT_OF(names) && !call->name; i++)
        call->name = dwarf_formstring(dwarf_attr_integrate(&call->entry, names[i], &attribute));
    call->file = number_attribute(&call->entry, DW_AT_call_file, UINT32_MAX);
    call->line = number_attribute(&call->entry, DW_AT_call_line, 0);
    return call;
}

const struct inlined_call *function_scope_find_call(struct function_scope *function, struct lookup *lookup)
{
    const struct span *span = spans_find(&function->spans, lookup);
    return span ? describe(&function->calls.items[span->value]) : nullptr;
}

const struct inlined_call *function_scope_outer_call(struct function_scope *function, const struct inlined_call *call)
{
    return call->caller ? describe(&function->calls.items[call->caller - 1]) : nullptr;
}
