/* Typing events, and the stored form of an attribute, checked against the kernel's own header. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>

#include <cmocka.h>
#include <pftools/event.h>

static struct perf_event_attr as_the_kernel_reads(const struct pf_attr *attr)
{
    uint8_t bytes[sizeof(struct perf_event_attr) + PF_ATTR_ENCODED_SIZE] = {};
    pf_attr_encode(attr, bytes);
    struct perf_event_attr result;
    memcpy(&result, bytes, sizeof result);
    return result;
}

static struct perf_event_attr typed(const char *text)
{
    struct pf_attr attr = {};
    struct pf_error error;
    assert_true(pf_attr_parse(text, &attr, &error));
    return as_the_kernel_reads(&attr);
}

static void every_builtin_event_is_parsed_as_it_is_spelled(void **)
{
    size_t count = 0;
    for (struct pf_attr attr; pf_attr_builtin(count, &attr); count++) {
        char text[64];
        pf_attr_spell(&attr, text, sizeof text);
        assert_int_equal(typed(text).type, attr.type);
        assert_int_equal(typed(text).config, attr.config);
    }
    assert_int_equal(count, 10 + 12 + 7 * 6);
}

static void names_give_the_kernels_numbers(void **)
{
    assert_int_equal(typed("cs").config, PERF_COUNT_SW_CONTEXT_SWITCHES);
    assert_int_equal(typed("dTLB-store-misses").config, PERF_COUNT_HW_CACHE_DTLB | PERF_COUNT_HW_CACHE_OP_WRITE << 8 |
                                                            PERF_COUNT_HW_CACHE_RESULT_MISS << 16);
    assert_int_equal(typed("r1a8:u").type, PERF_TYPE_RAW);
    assert_int_equal(typed("r1a8:u").config, 0x1a8);
}

static void modifiers_set_the_kernels_flags(void **)
{
    struct perf_event_attr user = typed("cycles:upp"), both = typed("cycles:kuHD");
    assert_true(!user.exclude_user && user.exclude_kernel && user.exclude_hv && !user.exclude_guest);
    assert_int_equal(user.precise_ip, 2);
    assert_true(!both.exclude_user && !both.exclude_kernel && both.exclude_hv);
    assert_true(both.exclude_guest && !both.exclude_host && both.pinned);
}

static void bad_spellings_are_refused(void **)
{
    const char *texts[] = {"", "cycle", "r", "r-1", "r12x", "r11112222333344445", "cycles:x", "cycles:pppp"};
    struct pf_attr attr = {};
    struct pf_error error;
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        assert_false(pf_attr_parse(texts[i], &attr, &error));
    assert_false(pf_attr_parse_branch_filter("any,", &attr, &error));
    assert_false(pf_attr_parse_branch_filter("calls", &attr, &error));
    assert_non_null(strstr(error.message, "'calls'"));
}

static void a_branch_filter_always_names_a_kind_of_branch(void **)
{
    struct pf_attr attr = {};
    struct pf_error error;
    assert_true(pf_attr_parse_branch_filter("any_call,k", &attr, &error));
    assert_int_equal(attr.branch_sample_type, PERF_SAMPLE_BRANCH_ANY_CALL | PERF_SAMPLE_BRANCH_KERNEL);
    assert_true(pf_attr_parse_branch_filter("u", &attr, &error));
    assert_int_equal(attr.branch_sample_type, PERF_SAMPLE_BRANCH_ANY | PERF_SAMPLE_BRANCH_USER);
    assert_int_equal(attr.sample_type, PERF_SAMPLE_BRANCH_STACK);
}

static void encoded_fields_are_where_the_kernel_has_them(void **)
{
    struct perf_event_attr stored = as_the_kernel_reads(&(struct pf_attr){.period = 1,
                                                                          .wakeup = 2,
                                                                          .config2 = 3,
                                                                          .clockid = 4,
                                                                          .sample_max_stack = 5,
                                                                          .aux_sample_size = 6,
                                                                          .sig_data = 7});
    uint64_t found[] = {stored.sample_period,    stored.wakeup_events,   stored.config2, stored.clockid,
                        stored.sample_max_stack, stored.aux_sample_size, stored.sig_data};
    for (size_t i = 0; i < sizeof found / sizeof *found; i++)
        assert_int_equal(found[i], i + 1);
    assert_int_equal(stored.size, PF_ATTR_ENCODED_SIZE);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_builtin_event_is_parsed_as_it_is_spelled),
        cmocka_unit_test(names_give_the_kernels_numbers),
        cmocka_unit_test(modifiers_set_the_kernels_flags),
        cmocka_unit_test(bad_spellings_are_refused),
        cmocka_unit_test(a_branch_filter_always_names_a_kind_of_branch),
        cmocka_unit_test(encoded_fields_are_where_the_kernel_has_them),
    };
    return cmocka_run_group_tests(tests, nullptr, nullptr);
}
