/* pfconvert: a recording in another tool's format. */
#include "tools/common/output.h"
#include "tools/common/tool.h"
#include "tools/pfconvert/conversion.h"

#include <libdeflate.h>

extern const struct format folded_format, pprof_format, firefox_format, perf_format;
static const struct format *const formats[] = {&folded_format, &pprof_format, &firefox_format, &perf_format};

static const char *const weight_names[] = {
    [WEIGHT_PERIOD] = "period", [WEIGHT_SAMPLES] = "samples", [WEIGHT_OFFCPU] = "offcpu"};

struct request {
    const char *input, *output, *weight_name;
    const struct format *format;
    enum weight weight;
    bool is_gzipped;
};

enum {
    OPTION_TO = 0x100,
    OPTION_WEIGHT,
};

static const struct argp_option options[] = {
    {"to", OPTION_TO, "FORMAT", 0, "folded, pprof, firefox or perf (default: what OUT's ending says)", 1},
    {"output", 'o', "OUT", 0, "Write to this file, not to standard output. It is gzipped if it ends in .gz", 1},
    {"weight", OPTION_WEIGHT, "WEIGHT", 0, "period, samples, or offcpu for nanoseconds off the CPU", 1},
    {},
};

static bool has_ending(const char *text, size_t length, const char *ending)
{
    return length >= strlen(ending) && strncasecmp(text + length - strlen(ending), ending, strlen(ending)) == 0;
}

static const struct format *format_named(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        if (strcmp(name, formats[i]->name) == 0)
            return formats[i];
    return nullptr;
}

static const struct format *format_of_file(const char *path, size_t length)
{
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        for (const char *const *ending = formats[i]->endings; *ending; ending++)
            if (has_ending(path, length, *ending))
                return formats[i];
    return nullptr;
}

static error_t settle_weight(struct request *request, const struct argp_state *state)
{
    request->weight = request->format->default_weight;
    if (!request->weight_name)
        return 0;
    for (enum weight weight = 0; weight < COUNT_OF(weight_names); weight++)
        if (strcmp(request->weight_name, weight_names[weight]) == 0) {
            if (!(request->format->weights >> weight & 1))
                argp_error(state, "--weight=%s does not apply to --to=%s", weight_names[weight], request->format->name);
            request->weight = weight;
            return 0;
        }
    argp_error(state, "--weight must be period, samples or offcpu, not '%s'", request->weight_name);
    return EINVAL;
}

static error_t settle(struct request *request, const struct argp_state *state)
{
    const char *output = request->output ?: "";
    bool ends_in_gz = has_ending(output, strlen(output), ".gz");
    request->format = request->format ?: format_of_file(output, strlen(output) - (ends_in_gz ? strlen(".gz") : 0));
    if (!request->format) {
        argp_error(state, "give --to, or an OUT that ends in .folded, .pb.gz, .json or .data");
        return EINVAL;
    }
    if (ends_in_gz && request->format->output_flags & OUTPUT_SEEKABLE)
        argp_error(state, "a packed recording is compressed already, so its name should not end in .gz");
    request->is_gzipped = ends_in_gz || request->format->is_always_gzipped;
    return settle_weight(request, state);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case OPTION_TO:
        request->format = format_named(argument);
        if (!request->format)
            argp_error(state, "--to must be folded, pprof, firefox or perf, not '%s'", argument);
        return 0;
    case OPTION_WEIGHT:
        request->weight_name = argument;
        return 0;
    case 'o':
        request->output = argument;
        return 0;
    case ARGP_KEY_ARG:
        if (request->input)
            argp_error(state, "one recording is converted at a time; name the output with -o");
        request->input = argument;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "no recording was named");
        return EINVAL;
    case ARGP_KEY_END:
        return settle(request, state);
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static const struct argp argp = {
    .options = options,
    .parser = parse_option,
    .args_doc = "FILE",
    .doc = "Converts a recording for other viewers, or packs it into a small perf.data that needs no binaries."
           "\vFILE is a perf.data, a directory from perf record --threads, or - for standard input.\n\n"
           "Examples:\n"
           "  pfconvert perf.data -o small.data        to attach to a bug report\n"
           "  pfconvert perf.data -o profile.json.gz   for profiler.firefox.com\n"
           "  pfconvert perf.data -o profile.pb.gz     for go tool pprof\n"
           "  pfconvert --to=folded perf.data | flamegraph.pl > flame.svg",
    .children = shared_option_groups,
};

/* As one member, since browsers stop after the first. */
static void put_gzipped(struct buffer *out, const struct buffer *plain)
{
    struct libdeflate_compressor *compressor = libdeflate_alloc_compressor(1);
    if (!compressor)
        pf_out_of_memory();
    size_t room = libdeflate_gzip_compress_bound(compressor, plain->size);
    char *start = buffer_reserve(out, room);
    buffer_commit(out, start + libdeflate_gzip_compress(compressor, plain->data ?: "", plain->size, start, room));
    libdeflate_free_compressor(compressor);
}

int main(int argc, char **argv)
{
    struct request request = {};
    tool_start(&argp, argc, argv, &request);
    struct output *output = output_open_as(request.output, (const char *[]){request.input, nullptr},
                                           request.format->output_flags | (request.is_gzipped ? OUTPUT_BINARY : 0));
    struct pf_profile *profile = tool_open(request.input);

    AUTO_BUFFER struct buffer plain = {};
    struct conversion conversion = {.profile = profile,
                                    .recording = pf_profile_recording(profile),
                                    .weight = request.weight,
                                    .out = request.is_gzipped ? &plain : &output->buffer,
                                    .descriptor = output->descriptor,
                                    .output_name = output->name};
    request.format->write(&conversion);
    if (request.is_gzipped)
        put_gzipped(&output->buffer, &plain);

    buffer_flush(&output->buffer); /* or the summary could land in the middle of a line */
    int status = tool_check_trust(conversion.recording, conversion_trust(&conversion));
    output_commit(output);
    pf_trust_free(conversion.trust);
    arena_free(&conversion.arena);
    tool_abandon(profile);
    return status;
}
