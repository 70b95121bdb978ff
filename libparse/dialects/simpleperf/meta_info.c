/* Feature 129: keys and values, all text. */
#include "libparse/dialects/simpleperf/simpleperf.h"
#include "libparse/features/types.h"
#include "support/lines.h"
#include "support/match.h"

#include <ctype.h>

FEATURE_DESCRIBER(describe)
{
    struct interner seen = {};
    show_object(out, "values");
    while (cursor_left(in)) {
        const char *key = cursor_string(in), *value = cursor_string(in);
        if (out && !intern_string(&seen, key)->value.number++)
            show(out, (struct pf_field){key, PF_FIELD_TEXT, .name_is_recorded = true, .bytes = pf_bytes_of(value)});
    }
    show_end(out);
    interner_free(&seen);
}

static uint64_t statistic(const char *statistics, const char *key)
{
    const char *found = strstr(statistics, key);
    return found ? strtoull(found + strlen(key), nullptr, 10) : 0;
}

static void learn_value(struct pf_recording *recording, const char *key, const char *value)
{
    struct simpleperf *simpleperf = simpleperf_of(recording);
    struct pf_facts *facts = &recording->facts;
    if (strcmp(key, "event_type_info") == 0)
        simpleperf->event_types = value;
    else if (strcmp(key, "simpleperf_version") == 0)
        facts->recorder_version = value;
    else if (strcmp(key, "kernel_version") == 0 && !facts->os_release)
        facts->os_release = value;
    else if (strcmp(key, "trace_offcpu") == 0)
        facts->is_off_cpu = strcmp(value, "true") == 0;
    else if (strcmp(key, "arm64_pac_mask") == 0)
        facts->pointer_authentication_mask = strtoull(value, nullptr, 16);
    else if (strcmp(key, "record_stat") == 0)
        facts->samples_lost_in_recorder = statistic(value, "userspace_lost_samples=");
    else if (strcmp(key, "timestamp") == 0)
        simpleperf->is_dated = true;
    else if (starts_with_any(key, "android_", "product_props", "app_"))
        simpleperf->is_android = true;
}

static void learn(struct pf_recording *recording, struct cursor *in)
{
    while (cursor_left(in)) {
        const char *key = cursor_string(in);
        learn_value(recording, key, cursor_string(in));
    }
}

const struct feature_type simpleperf_meta_info_feature = {"meta_info", describe, learn};

/* Takes `,NUMBER` from the end, since a name may have commas of its own. */
static bool take_last_number(struct pf_bytes *line, uint64_t *number)
{
    const uint8_t *comma = memrchr(line->data, ',', line->size);
    if (!comma || !isdigit(comma[1]))
        return false;
    *number = strtoull((const char *)comma + 1, nullptr, 10);
    line->size = (size_t)(comma - line->data);
    return true;
}

struct pf_bytes simpleperf_listed_event_name(const struct simpleperf *simpleperf, const struct pf_attr *attr)
{
    struct pf_bytes rest = pf_bytes_of(simpleperf->event_types ?: ""), line;
    for (uint64_t type, config; take_line(&rest, &line);) {
        if (!take_last_number(&line, &config) || !take_last_number(&line, &type) || type != attr->type)
            continue;
        /* ETM's config holds the options of the trace. */
        if (config == attr->config || (line.size == 6 && memcmp(line.data, "cs-etm", 6) == 0))
            return line;
    }
    return (struct pf_bytes){};
}
