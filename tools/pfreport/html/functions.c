/* The page's list of functions. */
#include "extract.h"
#include "support/text.h"
#include "tools/pfreport/templates.h"

uint32_t function_number(struct extract *extract, const struct pf_function *function)
{
    union table_value *slot = table_slot(&extract->function_numbers, (uintptr_t)function);
    if (!slot->number) {
        array_push(&extract->functions, function);
        slot->number = extract->functions.count;
    }
    return (uint32_t)slot->number - 1;
}

void put_function(struct buffer *json, const struct pf_function *function, const char *label)
{
    put_separator(json);
    put_string(json, "{\"label\":");
    put_json_string(json, label);
    if (strchr(label, '<')) {
        AUTO_BUFFER struct buffer brief = {};
        put_without_templates(&brief, pf_bytes_of(label), 0, nullptr);
        put_string(json, ",\"brief\":");
        put_json_string(json, buffer_string(&brief));
    }
    put_string(json, ",\"binary\":");
    put_json_string(json, binary_label(function->binary));
    enum pf_code_kind kind = function->binary->kind;
    put_string(json, kind == PF_CODE_KERNEL || kind == PF_CODE_MODULE || kind == PF_CODE_GENERATED
                         ? ",\"isKernel\":true"
                         : "");
    put_string(json, function->is_inlined ? ",\"isInlined\":true}" : "}");
}

void extract_functions(struct extract *extract)
{
    struct names *names = &extract->reading->names;
    put_string(&extract->json, ",\"functions\":[");
    array_each (item, &extract->functions) {
        const struct pf_function *function = *item;
        put_function(&extract->json, function,
                     function->name ? function_label(names, function) : unnamed_label(names, function->binary));
    }
    put_char(&extract->json, ']');
}
