/* Joining a real GiB of pieces takes too long for a test, so untouched address space stands for those already joined.
 */
#include "libparse/container/limits.h"
#include "libparse/container/scanner.h"
#include "libparse/dialects/simpleperf/simpleperf.h"

#include <setjmp.h>
#include <stdarg.h>
#include <sys/mman.h>

/* cmocka.h needs the headers above. */
#include <cmocka.h>

static void a_split_record_is_joined_up_to_1_gib_and_no_further(void **)
{
    uint8_t *room = mmap(nullptr, GIB, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    assert_ptr_not_equal(room, MAP_FAILED);
    static const uint8_t piece[RECORD_HEADER_SIZE + 1];
    struct chunk chunk = {.data = room, .size = GIB};
    struct pf_recording recording = {.dialect = &simpleperf_dialect};
    struct input input = {};
    struct scanner scanner = {.recording = &recording,
                              .input = &input,
                              .record = {.type = SIMPLEPERF_SPLIT, .bytes = {piece, sizeof piece}},
                              .split.joined = {&chunk, room, room + GIB - 1}};

    split_note_record(&scanner);
    assert_false(scanner.has_failed);
    assert_int_equal(feed_bytes(&scanner.split.joined).size, GIB);
    split_note_record(&scanner);
    assert_true(scanner.has_failed);
    assert_non_null(strstr(scanner.failure.message, "limit of 1 GiB"));
    munmap(room, GIB);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_split_record_is_joined_up_to_1_gib_and_no_further)};
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
