#include "tests/support/executor_kit.h"

#include "core/base/clock.h"

#include <string.h>

TEST(time_macros_round_saturate_and_evaluate_once) {
    static const int64_t constant = FX_SEC(0.3);
    assert_int_equal(constant, 300000000);
    assert_int_equal(FX_US(-1.5), -1500);
    assert_int_equal(FX_SEC(1e30), FX_FOREVER);
    assert_int_equal(FX_MS(INT64_MIN), INT64_MIN);
    int n = 2;
    assert_int_equal(FX_MS(n++), 2000000);
    assert_int_equal(n, 3);
    assert_int_equal(fx__deadline(INT64_MAX - 1), FX_FOREVER);
}

TEST(sleep_outside_a_task_lasts_as_long_as_asked) {
    int64_t start = fx_now();
    assert_int_equal(fx_sleep(FX_MS(2)), 0);
    assert_true(fx_now() - start >= FX_MS(2));
    assert_int_equal(fx_sleep(INT64_MIN), 0);
    assert_false(fx_interrupted());
}

TEST(every_code_has_an_explanation) {
    const int known[] = {0,       FX_FAILED,  -EAGAIN,  -ESHUTDOWN, -ETIMEDOUT, -EINTR,
                         -ECHILD, -ECANCELED, -EDEADLK, -ENODATA,   -ENOMEM};
    for (size_t i = 0; i < sizeof known / sizeof *known; i++)
        assert_string_not_equal(fx_strerror(known[i]), "Unknown error");
    assert_string_equal(fx_strerror(INT32_MIN), "Unknown error");
    assert_string_equal(fx_strerror(5), "Unknown error");
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(time_macros_round_saturate_and_evaluate_once),
        cmocka_unit_test(sleep_outside_a_task_lasts_as_long_as_asked),
        cmocka_unit_test(every_code_has_an_explanation),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
