#include "tests/support/check.h"
#include "topology/cpus.h"

#include <errno.h>
#include <string.h>

static fx_cpu_mask allowed;
static uint16_t cpus[FX_MAX_CPUS];
static char why[200];

static int allow_all_but_cpu_100(void **state) {
    for (unsigned cpu = 0; cpu < FX_MAX_CPUS; cpu++)
        if (cpu != 100)
            fx__mask_add(&allowed, cpu);
    return 0;
}

static int parse(const char *text) {
    return fx__cpu_list_parse(text, &allowed, cpus, why, sizeof why);
}

#define assert_list(text, ...)                                                                     \
    do {                                                                                           \
        const uint16_t expected[] = {__VA_ARGS__};                                                 \
        assert_int_equal(parse(text), sizeof expected / sizeof *expected);                         \
        assert_memory_equal(cpus, expected, sizeof expected);                                      \
    } while (0)

static void assert_refused(const char *text, const char *cause) {
    assert_int_equal(parse(text), -EINVAL);
    if (!strstr(why, cause))
        fail_msg("\"%s\" gave \"%s\"", text, why);
}

static void ordinary_spellings_are_accepted(void **state) {
    assert_list("5", 5);
    assert_list("0-3,8", 0, 1, 2, 3, 8);
    assert_list("0-2\n", 0, 1, 2);
    assert_list(" 0 - 2 ,\t8\r\n", 0, 1, 2, 8);
    assert_list("1 3 5-6", 1, 3, 5, 6);
    assert_list("0-7:3,010", 0, 3, 6, 10);
    assert_list("98-102:3", 98, 101);
    assert_list("8191", 8191);
}

static void order_and_repeats_are_kept(void **state) {
    assert_list("8,0-1,8", 8, 0, 1, 8);
}

static void malformed_lists_are_refused_with_the_cause_and_place(void **state) {
    assert_refused("", "expected a CPU number at character 1");
    assert_refused("compcat", "none, auto, compact, spread");
    assert_refused("-1", "expected a CPU number at character 1");
    assert_refused("0,,1", "expected a CPU number at character 3");
    assert_refused("0,", "expected a CPU number at character 3");
    assert_refused("0-", "last CPU at character 3");
    assert_refused("0-3:", "expected a stride");
    assert_refused("0-3:0", "stride must be");
    assert_refused("1-3:18446744073709551615", "stride must be");
    assert_refused("0,3-1", "backwards at character 3");
}

static void masks_are_refused_by_name(void **state) {
    const char *masks[] = {
        "00000001", "00000000,00000003\n", "1,00000000", "10000000", " 03", "ff", "1F", "0x3",
        "0X10"};
    for (size_t i = 0; i < sizeof masks / sizeof *masks; i++)
        assert_refused(masks[i], "hexadecimal mask");
    assert_list("0", 0);
    assert_list("10\n", 10);
    assert_list("00-02", 0, 1, 2);
    assert_list("00,01", 0, 1);
}

static void a_forbidden_cpu_is_named(void **state) {
    assert_refused("99-101", "CPU 100 ");
}

static void lists_past_the_limits_are_refused(void **state) {
    assert_refused("8192", "end at 8191");
    assert_refused("4294967296", "end at 8191");
    assert_refused("0-99999999999999999999999", "end at 8191");
    assert_int_equal(parse("0-99,101-8191,0"), FX_MAX_CPUS);
    assert_refused("0-99,101-8191,0,0", "more than 8192");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_spellings_are_accepted),
        cmocka_unit_test(order_and_repeats_are_kept),
        cmocka_unit_test(malformed_lists_are_refused_with_the_cause_and_place),
        cmocka_unit_test(masks_are_refused_by_name),
        cmocka_unit_test(a_forbidden_cpu_is_named),
        cmocka_unit_test(lists_past_the_limits_are_refused),
    };
    return cmocka_run_group_tests(tests, allow_all_but_cpu_100, NULL);
}
