#include <pftools/trust.h>

#include "support/arena.h"
#include "support/array.h"
#include "support/match.h"

#include <inttypes.h>
#include <stdio.h>

struct binary_facts {
    struct pf_binary_share share;
    uint64_t invented_samples, ambiguous_samples;
};

struct assessment {
    struct pf_trust trust;
    struct pf_profile *profile;
    const struct pf_recording *recording;
    const struct pf_facts *facts;
    unsigned checks;
    ARRAY(struct pf_finding) findings;
    struct arena arena;
};

const char *pf_finding_kind_name(enum pf_finding_kind kind)
{
    static const char *const names[PF_FINDING_KIND_COUNT] = {
        [PF_FINDING_DAMAGED] = "damaged recording",
        [PF_FINDING_NO_SAMPLES] = "no samples",
        [PF_FINDING_CORRUPT_FILE] = "corrupt file",
        [PF_FINDING_MISMATCHED_BINARY] = "mismatched binary",
        [PF_FINDING_MISSING_BINARY] = "missing binary",
        [PF_FINDING_LOST_SAMPLES] = "lost samples",
        [PF_FINDING_HARDWARE_TRACE] = "hardware trace",
        [PF_FINDING_UNMAPPED_CODE] = "unmapped code",
        [PF_FINDING_STRIPPED_BINARY] = "stripped binary",
        [PF_FINDING_UNVERIFIED_BINARY] = "unverified binary",
        [PF_FINDING_NO_LINES] = "no lines",
        [PF_FINDING_AMBIGUOUS_NAMES] = "ambiguous names",
        [PF_FINDING_THROTTLED] = "throttled",
        [PF_FINDING_NO_STACKS] = "no stacks",
        [PF_FINDING_CUT_STACKS] = "cut stacks",
        [PF_FINDING_LONE_FRAMES] = "one-frame stacks",
        [PF_FINDING_HIDDEN_CALLERS] = "hidden callers",
        [PF_FINDING_MERGED_STACKS] = "merged stacks",
    };
    return names[kind];
}

struct pf_share pf_share_of(uint64_t part, uint64_t whole)
{
    struct pf_share share;
    double percent = whole ? 100.0 * (double)part / (double)whole : 0;
    if (part && percent < 0.1)
        return (struct pf_share){"under 0.1%"};
    if (part < whole && percent > 99.9)
        return (struct pf_share){"over 99.9%"};
    bool needs_decimal = part && part < whole && (percent < 10 || percent > 99);
    snprintf(share.text, sizeof share.text, "%.*f%%", needs_decimal, percent);
    return share;
}

static const char *share(struct assessment *state, uint64_t samples)
{
    return arena_string(&state->arena, pf_share_of(samples, state->trust.tally.samples).text);
}

static bool reaches_percent(const struct assessment *state, uint64_t samples, double percent)
{
    return samples && (double)samples * 100 >= (double)state->trust.tally.samples * percent;
}

/* A finding that affects a hundredth of the samples is serious, unless its kind is only ever for the record. */
[[gnu::format(printf, 3, 4)]] static void add(struct assessment *state, struct pf_finding finding, const char *format,
                                              ...)
{
    const unsigned mild = 1 << PF_FINDING_UNVERIFIED_BINARY | 1 << PF_FINDING_NO_LINES | 1 << PF_FINDING_NO_STACKS;
    finding.is_serious |= !(mild >> finding.kind & 1) && reaches_percent(state, finding.samples, 1);
    va_list arguments;
    va_start(arguments, format);
    finding.message = arena_vformat(&state->arena, format, arguments);
    va_end(arguments);
    /* An insertion sort, which unlike qsort() is stable. */
    struct pf_finding *place = array_push(&state->findings, finding);
    for (; place > state->findings.items; place--) {
        if (place[-1].kind < finding.kind || (place[-1].kind == finding.kind && place[-1].samples >= finding.samples))
            break;
        place[0] = place[-1];
    }
    *place = finding;
}

static struct pf_finding finding_of(enum pf_finding_kind kind, uint64_t samples, const char *advice)
{
    return (struct pf_finding){.kind = kind, .samples = samples, .advice = advice};
}

/* Each recorder has its own options. */
static const char *by_dialect(const struct assessment *state, const char *perf, const char *simpleperf,
                              const char *hiperf)
{
    const char *dialect = pf_recording_recorder(state->recording);
    return !strcmp(dialect, "simpleperf") ? simpleperf : !strcmp(dialect, "hiperf") ? hiperf : perf;
}

static const char *dwarf_command(const struct assessment *state)
{
    return by_dialect(state, "perf record --call-graph dwarf", "simpleperf record --call-graph dwarf",
                      "hiperf record -s dwarf");
}

static struct pf_finding about(const struct pf_binary *binary, enum pf_finding_kind kind, uint64_t samples,
                               const char *advice)
{
    return (struct pf_finding){.kind = kind, .binary = binary, .samples = samples, .advice = advice};
}

/* "PATH is STATE (REASON)". */
static const char *state_of(struct assessment *state, const struct pf_binary *binary, const char *what,
                            const char *reason)
{
    return reason ? arena_format(&state->arena, "%s %s (%s)", binary->path, what, reason)
                  : arena_format(&state->arena, "%s %s", binary->path, what);
}

static void add_unnamed(struct assessment *state, const struct pf_binary_share *binary, enum pf_finding_kind kind,
                        const char *what)
{
    const char *subject = state_of(state, binary->binary, what, binary->origin.reason);
    struct pf_finding finding = about(binary->binary, kind, binary->unnamed_samples, binary->origin.advice);
    if (binary->unnamed_samples)
        add(state, finding, "%s; %s of samples are unnamed", subject, share(state, binary->unnamed_samples));
    else if (!binary->samples && binary->binary->kind != PF_CODE_JIT)
        add(state, finding, "%s; callers in it may be unnamed", subject);
    else
        add(state, finding, "%s", subject);
}

static void check_lines(struct assessment *state, const struct pf_binary_share *binary)
{
    struct pf_origin lines = pf_binary_debug_origin(binary->binary);
    if (lines.is_corrupt)
        add(state, about(binary->binary, PF_FINDING_CORRUPT_FILE, 0, lines.advice), "%s",
            state_of(state, binary->binary, "has debug information that cannot be read", lines.reason));
    else if (binary->binary->kind == PF_CODE_NATIVE && reaches_percent(state, binary->samples, 1) &&
             (lines.status == PF_BINARY_MISSING || lines.status == PF_BINARY_MISMATCHED || lines.advice))
        add(state, about(binary->binary, PF_FINDING_NO_LINES, binary->samples, lines.advice),
            "%s; it has %s of samples", state_of(state, binary->binary, "lacks source lines", lines.reason),
            share(state, binary->samples));
}

static void check_found_binary(struct assessment *state, const struct binary_facts *facts)
{
    const struct pf_binary_share *binary = &facts->share;
    const struct pf_origin *origin = &binary->origin;
    const char *path = binary->binary->path;
    uint64_t nameless = binary->unnamed_samples + facts->invented_samples;
    if (reaches_percent(state, nameless, 0.1))
        add(state,
            about(binary->binary, PF_FINDING_STRIPPED_BINARY, nameless,
                  binary->binary->kind == PF_CODE_NATIVE
                      ? "Install its debug package, or pass --symbol-dir with an unstripped copy, or --debuginfod."
                      : origin->advice),
            "%s has no symbols for %s of samples", path, share(state, nameless));
    if (origin->status == PF_BINARY_UNVERIFIED && binary->samples)
        add(state, about(binary->binary, PF_FINDING_UNVERIFIED_BINARY, binary->samples, origin->advice),
            "%s; it has %s of samples", state_of(state, binary->binary, "is unverified", origin->reason),
            share(state, binary->samples));
    if (facts->ambiguous_samples)
        add(state,
            about(binary->binary, PF_FINDING_AMBIGUOUS_NAMES, facts->ambiguous_samples,
                  "Record with perf record -k mono and have the runtime write a jitdump, as node --perf-prof does."),
            "%s gives several names to one address and does not say when each held; %s of samples may be misnamed",
            path, share(state, facts->ambiguous_samples));
    if (state->checks & PF_TRUST_LINES)
        check_lines(state, binary);
}

static void check_binary(struct assessment *state, const struct binary_facts *facts)
{
    const struct pf_binary_share *binary = &facts->share;
    if (binary->binary->kind == PF_CODE_UNMAPPED) {
        add(state,
            finding_of(PF_FINDING_UNMAPPED_CODE, binary->samples,
                       "Record as root, or start the program under the recorder, so that all mappings are listed."),
            "%s of samples are at addresses that no recorded mapping holds", share(state, binary->samples));
    } else if (binary->origin.is_corrupt) {
        add_unnamed(state, binary, PF_FINDING_CORRUPT_FILE, "has a file that cannot be read");
    } else if (binary->origin.status == PF_BINARY_MISMATCHED) {
        add_unnamed(state, binary, PF_FINDING_MISMATCHED_BINARY, "was refused");
    } else if (binary->origin.status == PF_BINARY_MISSING) {
        add_unnamed(state, binary, PF_FINDING_MISSING_BINARY, "is missing");
    } else {
        check_found_binary(state, facts);
    }
}

static void count_frame(struct binary_facts *facts, const struct pf_frame *frame, uint64_t samples)
{
    const struct pf_function *function = pf_frame_function(frame);
    facts->share.binary = frame->binary;
    facts->share.samples += samples;
    facts->share.unnamed_samples += function->name ? 0 : samples;
    facts->invented_samples += function->is_invented ? samples : 0;
    facts->ambiguous_samples += function->is_ambiguous ? samples : 0;
}

static int by_samples(const void *left, const void *right)
{
    const struct pf_binary_share *a = left, *b = right;
    if (!a->binary || !b->binary)
        return COMPARE(!a->binary, !b->binary);
    return a->samples != b->samples ? COMPARE(b->samples, a->samples) : COMPARE(a->binary->id, b->binary->id);
}

/* Such a file is on no stack, since it alone could have said which code is its own. */
static bool is_unusable_jitdump(const struct pf_binary *binary)
{
    if (binary->kind != PF_CODE_JIT || !ends_with(binary->path, ".dump"))
        return false;
    struct pf_origin origin = pf_binary_origin(binary);
    return origin.is_corrupt || origin.status == PF_BINARY_MISSING || origin.status == PF_BINARY_MISMATCHED;
}

/* A frame-pointer walk that has gone astray finds callers in the heap, in the stack and nowhere. */
static bool is_stray(const struct pf_binary_share *share)
{
    enum pf_code_kind kind = share->binary->kind;
    return !share->samples && share->origin.status == PF_BINARY_MISSING &&
           (kind == PF_CODE_UNMAPPED || kind == PF_CODE_ANONYMOUS);
}

static void check_binaries(struct assessment *state)
{
    AUTO_ARRAY ARRAY(struct binary_facts) all = {};
    const struct pf_frame *frame;
    for (size_t id = 0; (frame = pf_profile_frame(state->profile, id)); id++) {
        uint64_t samples = pf_profile_frame_samples(state->profile, frame);
        if (samples)
            count_frame(array_at(&all, frame->binary->id), frame, samples);
    }
    /* Not every frame: those of data addresses lie in files that were never meant to have symbols. */
    const struct pf_stack *stack;
    for (size_t id = 0; (stack = pf_profile_stack(state->profile, id)); id++)
        array_at(&all, stack->frame->binary->id)->share.binary = stack->frame->binary;
    bool has_tree = pf_profile_stack(state->profile, 0);
    for (size_t id = 0; !has_tree && (frame = pf_profile_frame(state->profile, id)); id++)
        array_at(&all, frame->binary->id)->share.binary = frame->binary;
    const struct pf_binary *binary;
    for (size_t id = 0; state->trust.tally.samples && (binary = pf_profile_binary(state->profile, id)); id++)
        if (is_unusable_jitdump(binary))
            array_at(&all, id)->share.binary = binary;
    array_sort(&all, by_samples);

    struct pf_binary_share *shares = arena_array(&state->arena, struct pf_binary_share, all.count);
    state->trust.binaries = shares;
    array_each (facts, &all) {
        if (!facts->share.binary)
            break;
        facts->share.origin = pf_binary_origin(facts->share.binary);
        if (is_stray(&facts->share))
            continue;
        shares[state->trust.binary_count++] = facts->share;
        state->trust.named_samples += facts->share.samples - facts->share.unnamed_samples;
        check_binary(state, facts);
    }
}

static void check_recording(struct assessment *state)
{
    const struct pf_tally *tally = &state->trust.tally;
    const struct pf_problem *problem = pf_recording_problem(state->recording, 0);
    if (problem)
        add(state,
            (struct pf_finding){
                .kind = PF_FINDING_DAMAGED, .is_serious = true, .advice = "pfdump --check lists every problem."},
            "the recording is damaged: %s", problem->message);
    if (state->facts->original_damage)
        add(state, (struct pf_finding){.kind = PF_FINDING_DAMAGED, .is_serious = true},
            "the recording was packed from a damaged one: %s", state->facts->original_damage);
    if (state->facts->hardware_trace)
        add(state,
            (struct pf_finding){.kind = PF_FINDING_HARDWARE_TRACE,
                                .is_serious = !tally->samples,
                                .advice = "pfdump --extract-aux DIR writes them out for a decoder."},
            "the recording holds a hardware trace (%s), whose packets are not decoded", state->facts->hardware_trace);
    else if (!tally->samples)
        add(state,
            (struct pf_finding){.kind = PF_FINDING_NO_SAMPLES,
                                .is_serious = true,
                                .advice = "Loosen any filter, or record for longer or at a higher frequency."},
            "there are no samples");
    if (tally->lost_samples)
        add(state,
            finding_of(PF_FINDING_LOST_SAMPLES, tally->lost_samples,
                       by_dialect(state, "Record with a larger buffer (perf record -m 4096) or a lower -F.",
                                  "Record with larger buffers (simpleperf record -m 4096 --user-buffer-size 256M) or "
                                  "a lower -f.",
                                  "Record with a larger buffer (hiperf record -m 1024) or a lower -f.")),
            "%" PRIu64 " samples were lost while recording, beside the %" PRIu64 " read (%s)", tally->lost_samples,
            tally->samples, pf_share_of(tally->lost_samples, tally->lost_samples + tally->samples).text);
    if (tally->throttles)
        add(state,
            finding_of(PF_FINDING_THROTTLED, 0,
                       "Record at a lower frequency, or raise it with sysctl kernel.perf_event_max_sample_rate."),
            "the kernel throttled sampling %" PRIu64 " time%s, so busy periods are under-counted", tally->throttles,
            tally->throttles == 1 ? "" : "s");
}

/* Whether some event's user stacks are walked by frame pointers. */
static bool walks_frame_pointers(const struct assessment *state)
{
    const struct pf_event *event;
    for (size_t i = 0; (event = pf_recording_event(state->recording, i)); i++)
        if (event->attr.sample_type & PERF_SAMPLE_CALLCHAIN &&
            !pf_attr_has(&event->attr, PF_ATTR_EXCLUDE_CALLCHAIN_USER) && !event->attr.sample_regs_user)
            return true;
    return false;
}

static const char *larger_stack_advice(struct assessment *state)
{
    enum {
        FIRST_ADVICE = 32768,
        LARGEST_COPY = 65528
    };
    uint32_t copied = 0;
    const struct pf_event *event;
    for (size_t i = 0; (event = pf_recording_event(state->recording, i)); i++)
        if (event->attr.sample_stack_user > copied)
            copied = event->attr.sample_stack_user;
    if (copied >= LARGEST_COPY)
        return "The kernel copies no more than this. Build with -fno-omit-frame-pointer and record frame pointers.";
    return arena_format(&state->arena, "Record with %s,%d.", dwarf_command(state),
                        copied < FIRST_ADVICE ? FIRST_ADVICE : LARGEST_COPY);
}

static void add_cut_stacks(struct assessment *state, enum pf_stack_end end, const char *cause, const char *advice)
{
    uint64_t samples = state->trust.tally.stack_ends[end];
    if (samples)
        add(state, finding_of(PF_FINDING_CUT_STACKS, samples, advice), "%s of stacks lack their outer frames: %s",
            share(state, samples), cause);
}

static void check_stack_ends(struct assessment *state)
{
    const struct pf_tally *tally = &state->trust.tally;
    uint64_t flat = tally->stack_ends[PF_STACK_NOT_RECORDED];
    if (flat)
        add(state,
            finding_of(PF_FINDING_NO_STACKS, flat,
                       arena_format(&state->arena, "For callers and totals, record with %s.", dwarf_command(state))),
            "%s of samples were recorded without a call graph", share(state, flat));
    add_cut_stacks(state, PF_STACK_COPY_EXHAUSTED, "the recorded copy of the stack ran out",
                   larger_stack_advice(state));
    add_cut_stacks(state, PF_STACK_BINARY_MISSING, "a binary that unwinding needs is missing or was refused",
                   "Pass --symbol-dir or --symfs with the recorded binaries.");
    add_cut_stacks(state, PF_STACK_NO_RULE, "the code has neither unwind rules nor a frame pointer",
                   "Build it with -fasynchronous-unwind-tables or -fno-omit-frame-pointer.");
    add_cut_stacks(state, PF_STACK_SWITCHED, "a signal handler ran on a stack of its own",
                   "Only one stack is copied. Build with -fno-omit-frame-pointer and record frame pointers.");
    add_cut_stacks(state, PF_STACK_DEPTH_LIMIT, "the kernel's walk reached its depth limit",
                   "Run sysctl kernel.perf_event_max_stack=1024, and record again.");
    if (state->facts->stacks_may_be_merged && flat < tally->samples)
        add(state,
            finding_of(PF_FINDING_MERGED_STACKS, 0,
                       by_dialect(state, nullptr, "To avoid that, record with simpleperf record --no-callchain-joiner.",
                                  "To avoid that, record with hiperf record --disable-callstack-expand.")),
            "the recorder may have guessed the outer frames of some stacks from other samples");
}

static uint64_t count_hidden_callers(const struct assessment *state)
{
    uint64_t hidden = 0;
    const struct pf_frame *frame;
    for (size_t id = 0; (frame = pf_profile_frame(state->profile, id)); id++) {
        uint64_t samples = pf_profile_frame_samples(state->profile, frame);
        if (samples && frame->binary->kind == PF_CODE_NATIVE && pf_frame_hides_caller(frame))
            hidden += samples;
    }
    return hidden;
}

static void check_frame_pointers(struct assessment *state)
{
    if (!walks_frame_pointers(state))
        return;
    /* A few are usual even with frame pointers, from the loader and from libraries built without them. */
    uint64_t lone = state->trust.tally.lone_user_frames;
    if (reaches_percent(state, lone, 10))
        add(state,
            finding_of(PF_FINDING_LONE_FRAMES, lone,
                       arena_format(&state->arena, "Build with -fno-omit-frame-pointer, or record with %s.",
                                    dwarf_command(state))),
            "%s of stacks have no caller, which suggests code without frame pointers", share(state, lone));
    uint64_t hidden = state->checks & PF_TRUST_CALLERS ? count_hidden_callers(state) : 0;
    if (hidden)
        add(state,
            finding_of(PF_FINDING_HIDDEN_CALLERS, hidden,
                       arena_format(&state->arena, "Record with %s, which needs no frame.", dwarf_command(state))),
            "%s of samples are in a function that had set up no frame, so their stacks skip its direct caller",
            share(state, hidden));
}

struct pf_trust *pf_trust_assess(struct pf_profile *profile, unsigned checks)
{
    struct assessment *state = allocate(1, sizeof *state);
    state->profile = profile;
    state->recording = pf_profile_recording(profile);
    state->facts = pf_recording_facts(state->recording);
    state->checks = checks;
    state->trust.tally = pf_profile_tally(profile);
    check_recording(state);
    check_binaries(state);
    check_stack_ends(state);
    check_frame_pointers(state);
    state->trust.findings = state->findings.items;
    state->trust.finding_count = state->findings.count;
    return &state->trust;
}

void pf_trust_free(struct pf_trust *trust)
{
    struct assessment *state = (struct assessment *)trust;
    if (!state)
        return;
    array_free(&state->findings);
    arena_free(&state->arena);
    free(state);
}
