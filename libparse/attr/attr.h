/* perf_event_attr: its bytes, its description and its spelling. */
#pragma once

#include "libparse/fields.h"
#include "support/buffer.h"
#include "support/cursor.h"

/* What the kernel headers of Debian 12 lack. */
constexpr int BRANCH_COUNTERS = 1 << 19;

constexpr uint64_t KNOWN_SAMPLE_FIELDS = ((uint64_t)PERF_SAMPLE_WEIGHT_STRUCT << 1) - 1;

/* Reads one perf_event_attr of at most `room` bytes, and leaves `in` after the size that it states. */
bool attr_decode(struct cursor *in, size_t room, struct pf_attr *attr);

void attr_describe(const struct pf_attr *attr, struct pf_visitor *out);

/* The PMU that counts the event. A hybrid machine's generic events name theirs in the upper half of `config`. */
uint32_t attr_pmu_type(const struct pf_attr *attr);

/* As pf_attr_spell(), given the PMU's name if it is known. */
void attr_put_name(struct buffer *out, const struct pf_attr *attr, const char *pmu);
/* The other options of `perf record` that lead to this attribute, each after a space. */
void attr_put_options(struct buffer *out, const struct pf_attr *attr);

/* The bits of branch_sample_type, as a branch filter spells them. */
struct names attr_branch_filters(void);
struct names attr_clocks(void);

/* Compilers lay out bit fields by the byte order of the machine that wrote them. */
static inline bool is_big_endian(bool swapped)
{
    return swapped != (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__);
}
