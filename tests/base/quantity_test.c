/* Numbers with units. */
#include "core/base/quantity.h"
#include "tests/support/executor_kit.h"

#include <fenv.h>

static const fx_unit units[] = {{{"", "ns"}, 1}, {{"ms", "msec"}, 1000000}, {.size = 0}};

TEST(ordinary_spellings_give_the_value) {
    static const struct {
        const char *text;
        int64_t value;
    } cases[] = {
        {"0", 0},          {"010", 10},         {"+4", 4},
        {"4.0", 4},        {"4.", 4},           {" \t7 ns\r\n", 7},
        {"2ms", 2000000},  {"2 MSec", 2000000}, {"1.5ms", 1500000},
        {".25ms", 250000}, {"0.0000019ms", 1},  {"999999999999999999", 999999999999999999}};
    feclearexcept(FE_ALL_EXCEPT);
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_int_equal(fx__quantity(cases[i].text, units), cases[i].value);
    assert_int_equal(fetestexcept(FE_ALL_EXCEPT), 0);
}

TEST(nothing_else_is_guessed_at) {
    static const char *const cases[] = {"",
                                        ".",
                                        "ms",
                                        "-1",
                                        "1.5",
                                        "1,5ms",
                                        "1 000",
                                        "1e3",
                                        "0x10",
                                        "2m",
                                        "2mss",
                                        "2ms 3ms",
                                        "1.2.3ms",
                                        "\"4\"",
                                        "9999999999999ms",
                                        "18446744073709551620"};
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++)
        assert_int_equal(fx__quantity(cases[i], units), -1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(ordinary_spellings_give_the_value),
        cmocka_unit_test(nothing_else_is_guessed_at),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
