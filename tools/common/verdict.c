/* What a tool says about a recording after reading it: damage, and the short summary of what to be wary of. */
#include "support/buffer.h"
#include "tools/common/progress.h"
#include "tools/common/tool.h"

enum {
    PROBLEMS_TOLD = 3,
    BINARIES_TOLD = 3,
};

static const char *name_of(const struct pf_recording *recording)
{
    const char *path = pf_recording_header(recording)->path;
    return strcmp(path, "-") ? path : "standard input";
}

int tool_check_recording(const struct pf_recording *recording)
{
    progress_clear();
    const struct pf_error *failure = pf_recording_failure(recording);
    if (failure)
        die("%s", failure->message);

    AUTO_BUFFER struct buffer message = {};
    size_t count = 0;
    for (const struct pf_problem *problem; (problem = pf_recording_problem(recording, count)); count++)
        if (count < PROBLEMS_TOLD)
            put_format(&message, "%s%s", count ? "; " : "", problem->message);
    if (!count)
        return EXIT_SUCCESS;
    if (count > PROBLEMS_TOLD)
        put_format(&message, "; and %zu more, which pfdump --check lists", count - PROBLEMS_TOLD);
    complain("%s: %s", name_of(recording), buffer_string(&message));
    return EXIT_DAMAGED;
}

static bool is_about_absent_binary(const struct pf_finding *finding)
{
    return finding->kind == PF_FINDING_MISMATCHED_BINARY || finding->kind == PF_FINDING_MISSING_BINARY;
}

/* Advice that was just given is not repeated. */
static void tell(const struct pf_finding *finding, const char **last_advice)
{
    bool advise = finding->advice && (!*last_advice || strcmp(finding->advice, *last_advice) != 0);
    note("%s.%s%s", finding->message, advise ? " " : "", advise ? finding->advice : "");
    *last_advice = finding->advice;
}

static void summarize_binaries(const struct pf_trust *trust)
{
    const char *last_advice = nullptr;
    size_t count = 0;
    uint64_t untold_samples = 0;
    for (size_t i = 0; i < trust->finding_count; i++) {
        const struct pf_finding *finding = &trust->findings[i];
        if (!is_about_absent_binary(finding))
            continue;
        if (count++ < BINARIES_TOLD)
            tell(finding, &last_advice);
        else
            untold_samples += finding->samples;
    }
    if (count > BINARIES_TOLD)
        note("%zu more missing or refused, with %s of samples; pfreport doctor lists them.", count - BINARIES_TOLD,
             pf_share_of(untold_samples, trust->tally.samples).text);
}

int tool_check_trust(const struct pf_recording *recording, const struct pf_trust *trust)
{
    int status = tool_check_recording(recording);
    if (!trust->tally.samples && tool_has_filter())
        note("%s: no sample passes the filters", name_of(recording));
    if (pf_recording_facts(recording)->original_damage)
        note("%s was packed from a damaged recording; pfreport doctor says what was lost", name_of(recording));
    summarize_binaries(trust);
    const char *last_advice = nullptr;
    for (size_t i = 0; i < trust->finding_count; i++) {
        enum pf_finding_kind kind = trust->findings[i].kind;
        if (kind == PF_FINDING_CORRUPT_FILE || kind == PF_FINDING_LOST_SAMPLES || kind == PF_FINDING_HARDWARE_TRACE)
            tell(&trust->findings[i], &last_advice);
    }
    return status;
}

int tool_check_profile(struct pf_profile *profile)
{
    const struct pf_recording *recording = pf_profile_recording(profile);
    if (shared.quiet || pf_recording_failure(recording))
        return tool_check_recording(recording);
    /* With inline frames on, the debug information has been read already. */
    PF_AUTO(pf_trust) *trust = pf_trust_assess(profile, shared.profile.symbols.inlines ? PF_TRUST_LINES : 0);
    return tool_check_trust(recording, trust);
}
