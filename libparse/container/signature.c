/* Telling what a file is from its first bytes. */
#include "libparse/container/framing.h"
#include "libparse/container/input.h"
#include "support/error.h"

#include <ctype.h>
#include <sys/param.h>

#define HAS_AT(bytes, offset, text) \
    ((bytes).size >= (offset) + sizeof(text) - 1 && memcmp((bytes).data + (offset), text, sizeof(text) - 1) == 0)

static struct pf_bytes first_bytes(struct pf_bytes bytes)
{
    return (struct pf_bytes){bytes.data, MIN(bytes.size, SIGNATURE_SIZE)};
}

enum signature signature_of(struct pf_bytes start)
{
    if (HAS_AT(start, 0, "PERFILE2") || HAS_AT(start, 0, "2ELIFREP") || HAS_AT(start, 0, "PERFFILE"))
        return SIGNATURE_PERF;
    if (HAS_AT(start, 0, "\x1f\x8b"))
        return SIGNATURE_GZIP;
    if (HAS_AT(start, 0, "OHOSPROF"))
        return SIGNATURE_HTRACE;
    size_t zeros = count_leading_zeros(first_bytes(start));
    return zeros >= FILE_HEADER_SIZE && zeros < first_bytes(start).size ? SIGNATURE_HEADERLESS : SIGNATURE_NONE;
}

uint64_t signature_header_size(struct pf_bytes start, bool *swapped)
{
    struct cursor in = cursor_over(start, false);
    uint64_t magic = cursor_u64(&in), size = cursor_u64(&in);
    /* The old magic number is the same text in either byte order. */
    *swapped = HAS_AT(start, 0, "PERFFILE") ? size > UINT32_MAX : magic != 0x32454c4946524550;
    return *swapped ? __builtin_bswap64(size) : size;
}

static bool is_text(struct pf_bytes bytes)
{
    for (size_t i = 0; i < bytes.size; i++)
        if (bytes.data[i] < ' ' && !isspace(bytes.data[i]) && bytes.data[i] != '\033')
            return false;
    return true;
}

static const char *look_alike(struct pf_bytes start)
{
    if (HAS_AT(start, 0, "SIMPLEPERF"))
        return "the output of simpleperf report-sample. Pass the perf.data that it was made from";
    if (HAS_AT(start, 0, "simpleperf:EtmBranchList") || HAS_AT(start, 2, "simpleperf:EtmBranchList"))
        return "the output of simpleperf inject. Pass the perf.data that it was made from";
    if (HAS_AT(start, 0, "HIPERF_PB_"))
        return "the output of hiperf report --proto. Pass the perf.data that it was made from";
    if (HAS_AT(start, 0, "SQLite format 3"))
        return "a SQLite database";
    if (HAS_AT(start, 0, "\177ELF"))
        return "an ELF file, such as a program or a core dump";
    if (HAS_AT(start, 0, "DTiJ") || HAS_AT(start, 0, "JiTD"))
        return "a jitdump file. Keep it beside the recording, and pass the recording";
    if (HAS_AT(start, 0, "\x17\x08\x44tracing"))
        return "a trace-cmd file";
    if (HAS_AT(start, 0, "\x28\xb5\x2f\xfd"))
        return "compressed with zstd. Pipe it in through zstdcat";
    if (HAS_AT(start, 0, "\3757zXZ"))
        return "compressed with xz. Pipe it in through xzcat";
    if (HAS_AT(start, 0, "BZh"))
        return "compressed with bzip2. Pipe it in through bzcat";
    if (HAS_AT(start, 0, "PK\3\4") || HAS_AT(start, 257, "ustar"))
        return "an archive. Unpack it first";
    if (HAS_AT(start, 0, "version https://git-lfs"))
        return "a Git LFS pointer. Run git lfs pull";
    if (count_leading_zeros(start) == start.size)
        return "blank: it starts with nothing but zeros";
    if (is_text(start))
        return "text. Pass the file that the recorder wrote, not a report or a dump of it";
    return nullptr;
}

bool refuse_look_alike(struct pf_bytes start, struct pf_error *error)
{
    if (!start.size)
        return fail(error, "it is empty. The recorder may have failed to start");
    if (start.size < 8 && memcmp(start.data, "PERFILE2", start.size) == 0)
        return fail(error, "the file ends at %#zx, inside its header", start.size);
    const char *kind = look_alike(first_bytes(start));
    if (kind)
        return fail(error, "not a perf.data recording (no PERFILE2 at offset 0): it is %s", kind);
    return fail(error, "not a perf.data recording: there is no magic number PERFILE2 at offset 0");
}
