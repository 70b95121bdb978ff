/* The html view: the page of web/, followed by the blocks that its script reads. */
#include "extract.h"
#include "support/text.h"

#include <unistd.h>

static const char page_html[] = {
#embed "page.html" suffix(, 0)
};

static void put_identity(struct extract *extract)
{
    const struct pf_facts *facts = pf_recording_facts(pf_profile_recording(extract->reading->profile));
    put_string(&extract->json, "\"name\":");
    put_json_string(&extract->json, base_name(extract->reading->path));
    put_string(&extract->json, ",\"command\":");
    put_json_string(&extract->json, facts->command_line);
}

static void put_series(struct extract *extract)
{
    struct buffer *json = &extract->json;
    put_string(json, ",\"series\":[");
    array_each (item, &extract->reading->series) {
        const struct series *series = *item;
        put_separator(json);
        put_format(json, "{\"index\":%u,\"name\":", series->index);
        put_json_string(json, series->name);
        put_string(json, ",\"unit\":");
        put_json_string(json, pf_event_unit(series->event));
        put_string(json, ",\"skid\":");
        put_json_string(json, skid_remark(extract->report->sheet, series));
        put_char(json, '}');
    }
    put_char(json, ']');
}

/* The doctor's part is that view's own JSON, and so takes in the notes that the other steps make. */
static void extract_all(struct extract *extract)
{
    struct report *report = extract->report;
    AUTO_BUFFER struct buffer doctor = {};
    report->sheet = sheet_new(&doctor, &report->terminal, true);

    read_samples(extract);
    put_char(&extract->json, '{');
    put_identity(extract);
    put_series(extract);
    extract_listings(extract);
    extract_stacks(extract);
    extract_samples(extract);
    extract_functions(extract);
    describe_trust(report, extract->reading);

    sheet_finish(report->sheet);
    put_string(&extract->json, ",\"doctor\":");
    put_bytes(&extract->json, doctor.data, doctor.size);
    put_char(&extract->json, '}');
}

static void extract_free(struct extract *extract)
{
    buffer_free(&extract->json);
    buffer_free(&extract->columns);
    array_free(&extract->samples);
    array_free(&extract->tracks);
    array_free(&extract->functions);
    table_free(&extract->function_numbers);
    table_free(&extract->listed);
    free(extract->node_by_stack);
}

void show_html(struct report *report)
{
    if (isatty(report->output->descriptor))
        die("a page is not for the terminal. Give -o report.html");
    struct sheet *unused_sheet = report->sheet;
    report->is_json = true;
    struct extract extracts[2] = {};
    size_t count = report->files[1] ? 2 : 1;
    for (size_t i = 0; i < count; i++) {
        extracts[i] = (struct extract){.report = report, .reading = reading_open(report, report->files[i])};
        extract_all(&extracts[i]);
    }
    report->sheet = unused_sheet;
    AUTO_BUFFER struct buffer comparisons = {};
    if (count == 2)
        put_comparisons(&comparisons, extracts);

    struct buffer *out = &report->output->buffer;
    put_string(out, page_html);
    for (size_t i = 0; i < count; i++) {
        put_block(out, i ? "facts-1" : "facts-0", &extracts[i].json);
        put_block(out, i ? "columns-1" : "columns-0", &extracts[i].columns);
        extract_free(&extracts[i]);
    }
    if (count == 2)
        put_block(out, "comparisons", &comparisons);
}
