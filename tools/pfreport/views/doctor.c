/* How far a recording can be trusted, and what would improve it. */
#include "tools/pfreport/rows.h"

#include <pftools/trust.h>

static void show_summary(struct sheet *sheet, const struct reading *reading, const struct pf_trust *trust)
{
    const struct pf_recording *recording = pf_profile_recording(reading->profile);
    const struct pf_tally *tally = &trust->tally;
    sheet_list(sheet, "summary");
    sheet_heading(sheet, "%s", reading->path);
    sheet_row(sheet);
    sheet_cell(sheet, "dialect", "Recorder", as_word(pf_recording_recorder(recording)));
    sheet_cell(sheet, "arch", "CPU", as_name(pf_recording_facts(recording)->arch));
    sheet_cell(sheet, "duration", "Duration", as_amount(tally->last_time - tally->first_time, true));
    sheet_cell(sheet, "samples", "Samples", as_count(tally->samples));
    sheet_cell(sheet, "named_samples", nullptr, as_count(trust->named_samples));
    sheet_cell(sheet, "named_percent", "Named",
               only_if(tally->samples, as_percent(trust->named_samples, tally->samples)));
    sheet_cell(sheet, "lost_samples", "Lost", styled(tally->lost_samples ? RED : PLAIN, as_count(tally->lost_samples)));
    sheet_cell(sheet, "throttles", "Throttled", as_count(tally->throttles));
}

static void show_binaries(struct report *report, const struct pf_trust *trust)
{
    static const enum style styles[] = {[PF_BINARY_VERIFIED] = GREEN,
                                        [PF_BINARY_UNVERIFIED] = YELLOW,
                                        [PF_BINARY_MISMATCHED] = RED,
                                        [PF_BINARY_MISSING] = RED};
    struct sheet *sheet = report->sheet;
    sheet_list(sheet, "binaries");
    if (trust->binary_count)
        sheet_heading(sheet, "Binaries");
    for (size_t i = 0; !ends_table(report, i, trust->binary_count, INFINITY); i++) {
        const struct pf_binary_share *share = &trust->binaries[i];
        const struct pf_origin *origin = &share->origin;
        sheet_row(sheet);
        sheet_cell(sheet, nullptr, "Share", as_percent(share->samples, trust->tally.samples));
        sheet_cell(sheet, "samples", "Samples", as_count(share->samples));
        sheet_cell(sheet, "unnamed_samples", "Unnamed", as_count(share->unnamed_samples));
        sheet_cell(sheet, "status", "Status",
                   styled(styles[origin->status], as_word(pf_binary_status_name(origin->status))));
        sheet_cell(sheet, "dso", nullptr, as_name(share->binary->path));
        sheet_cell(sheet, nullptr, "Binary", as_name(binary_label(share->binary)));
        sheet_cell(sheet, "file", "File used", styled(FAINT, as_name(origin->file)));
        sheet_cell(sheet, "reason", nullptr, as_prose(origin->reason));
        sheet_cell(sheet, "advice", nullptr, as_prose(origin->advice));
    }
}

static void show_stack_ends(struct sheet *sheet, const struct pf_tally *tally)
{
    sheet_list(sheet, "stack_ends");
    if (tally->samples)
        sheet_heading(sheet, "Why stacks ended");
    for (enum pf_stack_end end = 0; end < PF_STACK_END_COUNT; end++) {
        if (!tally->stack_ends[end])
            continue;
        sheet_row(sheet);
        sheet_cell(sheet, nullptr, "Share", as_percent(tally->stack_ends[end], tally->samples));
        sheet_cell(sheet, "samples", "Samples", as_count(tally->stack_ends[end]));
        sheet_cell(sheet, "reason", "Reason", as_prose(pf_stack_end_name(end)));
    }
}

static void put_finding(struct report *report, const struct pf_finding *finding)
{
    struct sheet *sheet = report->sheet;
    const char *kind = pf_finding_kind_name(finding->kind);
    if (!report->is_json) {
        sheet_paragraph(sheet, finding->is_serious ? YELLOW : PLAIN, 2,
                        sheet_format(sheet, "%s: %s.", kind, finding->message));
        sheet_paragraph(sheet, CYAN, 6, finding->advice ?: "");
        return;
    }
    sheet_row(sheet);
    sheet_cell(sheet, "kind", nullptr, as_word(kind));
    sheet_cell(sheet, "serious", nullptr, as_flag(finding->is_serious));
    sheet_cell(sheet, "dso", nullptr, as_name(finding->binary ? finding->binary->path : nullptr));
    sheet_cell(sheet, "samples", nullptr, as_count(finding->samples));
    sheet_cell(sheet, "message", nullptr, as_prose(finding->message));
    sheet_cell(sheet, "advice", nullptr, as_prose(finding->advice));
}

static size_t show_findings(struct report *report, const struct pf_trust *trust, bool are_serious)
{
    AUTO_ARRAY ARRAY(const struct pf_finding *) findings = {};
    for (size_t i = 0; i < trust->finding_count; i++)
        if (trust->findings[i].is_serious == are_serious)
            array_push(&findings, &trust->findings[i]);
    if (findings.count)
        sheet_heading(report->sheet, are_serious ? "Problems that may change a conclusion" : "For the record");
    for (size_t i = 0; i < findings.count && !ends_table(report, i, findings.count, INFINITY); i++)
        put_finding(report, findings.items[i]);
    return findings.count;
}

void describe_trust(struct report *report, struct reading *reading)
{
    const struct pf_trust *trust = reading_trust(reading, PF_TRUST_EVERYTHING);
    show_summary(report->sheet, reading, trust);
    show_binaries(report, trust);
    show_stack_ends(report->sheet, &trust->tally);
    sheet_list(report->sheet, "rows");
    size_t serious = show_findings(report, trust, true);
    show_findings(report, trust, false);
    if (!serious)
        sheet_heading(report->sheet, "Nothing was found that should change a conclusion.");
    describe_events(report, reading);
}

void show_doctor(struct report *report)
{
    struct reading *reading = reading_open(report, report->files[0]);
    reading_finish(reading, true);
    describe_trust(report, reading);
    report->has_stated_trust = true;
}
