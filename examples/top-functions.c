/* Prints the ten functions with the most samples.  usage: top-functions FILE [SYMBOL_DIR] */
#include <inttypes.h>
#include <pftools/profile.h>
#include <pftools/totals.h>
#include <stdio.h>
#include <stdlib.h>

static int hottest_first(const void *left, const void *right)
{
    const struct pf_sum *a = left, *b = right;
    return (a->self.samples < b->self.samples) - (a->self.samples > b->self.samples);
}

int main(int argc, char **argv)
{
    struct pf_error error;
    const char *dirs[] = {argc > 2 ? argv[2] : nullptr, nullptr};
    struct pf_profile_options options = {.symbols.symbol_dirs = dirs};
    PF_AUTO(pf_profile) *profile = pf_profile_open(argc > 1 ? argv[1] : "perf.data", &options, &error);
    PF_AUTO(pf_totals) *totals = pf_totals_new();
    for (const struct pf_sample *sample; profile && (sample = pf_profile_next_sample(profile));)
        pf_totals_add(totals, sample->stack, sample->period);
    const struct pf_error *failure = profile ? pf_recording_failure(pf_profile_recording(profile)) : &error;
    if (failure) {
        fprintf(stderr, "%s\n", failure->message);
        return 1;
    }

    PF_AUTO(pf_sums) *sums = pf_totals_sum(totals, PF_BY_FUNCTION, false);
    if (sums->count)
        qsort(sums->items, sums->count, sizeof *sums->items, hottest_first);
    for (size_t i = 0; i < sums->count && i < 10; i++) {
        const char *name = sums->items[i].function->name;
        printf("%8" PRIu64 "  %s\n", sums->items[i].self.samples, name ? name : "[unknown]");
    }
    return 0;
}
