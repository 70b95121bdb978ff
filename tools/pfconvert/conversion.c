#include "tools/pfconvert/conversion.h"

#include "tools/common/base_name.h"
#include "tools/common/progress.h"
#include "tools/common/tool.h"

const struct pf_entry *conversion_next(struct conversion *conversion)
{
    progress_update(conversion->recording);
    const struct pf_entry *entry = pf_profile_next(conversion->profile);
    if (!entry && pf_recording_failure(conversion->recording))
        die("%s", pf_recording_failure(conversion->recording)->message);
    return entry;
}

const struct pf_trust *conversion_trust(struct conversion *conversion)
{
    if (!conversion->trust)
        conversion->trust = pf_trust_assess(conversion->profile, 0);
    return conversion->trust;
}

const char *binary_label(const struct pf_binary *binary)
{
    return base_name(binary->path) ?: "[unknown]";
}

const char *function_label(struct conversion *conversion, const struct pf_function *function)
{
    if (function->name)
        return function->name;
    const char *binary = binary_label(function->binary);
    return *binary == '[' ? binary : arena_format(&conversion->arena, "[%s]", binary);
}

const char *build_id_text(struct conversion *conversion, const struct pf_binary *binary)
{
    AUTO_BUFFER struct buffer text = {};
    put_hex_bytes(&text, binary->build_id.bytes, binary->build_id.size);
    return arena_string(&conversion->arena, buffer_string(&text));
}

const char *event_label(struct conversion *conversion, const struct pf_event *event)
{
    unsigned namesakes = 0;
    for (size_t i = 0; i < event->index; i++)
        namesakes += strcmp(pf_recording_event(conversion->recording, i)->name, event->name) == 0;
    return namesakes ? arena_format(&conversion->arena, "%s#%u", event->name, namesakes + 1) : event->name;
}

const struct pf_event *main_event(const struct conversion *conversion, const uint64_t *samples, size_t count)
{
    const struct pf_event *best = nullptr;
    for (size_t i = 0; i < count; i++) {
        const struct pf_event *event = pf_recording_event(conversion->recording, i);
        if (!samples[i])
            continue;
        /* A tracepoint often fires more than the clock ticks, but says less about where time went. */
        int rank = best ? (best->attr.type == PERF_TYPE_TRACEPOINT) - (event->attr.type == PERF_TYPE_TRACEPOINT) : 1;
        if (rank > 0 || (rank == 0 && samples[i] > samples[best->index]))
            best = event;
    }
    return best;
}

uint64_t wall_clock_at(const struct conversion *conversion, uint64_t sample_time)
{
    const struct pf_facts *facts = pf_recording_facts(conversion->recording);
    return facts->wall_clock_ns ? facts->wall_clock_ns + (sample_time - facts->wall_clock_sample_time) : 0;
}
