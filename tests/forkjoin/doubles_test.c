/* The sum, minimum and maximum of an array of doubles. */
#include "tests/support/forkjoin_kit.h"

#include <fenv.h>
#include <math.h>
#include <stdlib.h>

enum {
    LONGEST = 100003
};

static double items[LONGEST + 1];

static void fill(size_t count, double value) {
    for (size_t i = 0; i < count; i++)
        items[i] = value;
}

static void expect_extremes(fx_forkjoin *pool, size_t count, size_t least, size_t greatest) {
    double value;
    size_t index;
    assert_int_equal(fx_parallel_min(pool, items, count, &value, &index), 0);
    assert_int_equal(index, least);
    assert_memory_equal(&value, &items[least], sizeof value);
    assert_int_equal(fx_parallel_max(pool, items, count, &value, &index), 0);
    assert_int_equal(index, greatest);
    assert_memory_equal(&value, &items[greatest], sizeof value);
}

TEST(results_match_a_serial_loop) {
    unsigned seed = 1;
    FOR_EACH_POOL (pool)
        for (size_t count = 1; count <= LONGEST; count += count / 3 + 1) {
            size_t least = 0, greatest = 0;
            double expected = 0, sum;
            for (size_t i = 0; i < count; i++) {
                expected += items[i] = rand_r(&seed) % 5000 - 2500;
                least = items[i] < items[least] ? i : least;
                greatest = items[i] > items[greatest] ? i : greatest;
            }
            feclearexcept(FE_ALL_EXCEPT);
            expect_extremes(pool, count, least, greatest);
            assert_int_equal(fx_parallel_sum(pool, items, count, &sum), 0);
            assert_true(sum == expected);
            assert_int_equal(fetestexcept(FE_ALL_EXCEPT), 0);
        }
}

TEST(a_sum_has_the_same_bits_on_any_pool_and_at_any_address) {
    double expected, sum;
    for (size_t i = 0; i < LONGEST; i++)
        items[i] = ldexp(sin((double)i), (int)(i * 7 % 40));
    assert_int_equal(fx_parallel_sum(NULL, items, LONGEST, &expected), 0);
    for (size_t i = LONGEST; i > 0; i--)
        items[i] = items[i - 1];
    FOR_EACH_POOL (pool) {
        assert_int_equal(fx_parallel_sum(pool, items + 1, LONGEST, &sum), 0);
        assert_memory_equal(&sum, &expected, sizeof sum);
    }
}

TEST(the_first_nan_wins_wherever_it_is) {
    FOR_EACH_POOL (pool)
        for (size_t back = 1; back <= LONGEST; back += back / 2 + 1) {
            size_t first = back % 2 ? LONGEST - back : back;
            fill(LONGEST, 1);
            items[0] = -INFINITY;
            items[1] = INFINITY;
            items[LONGEST - 1] = NAN;
            items[first] = -NAN;
            expect_extremes(pool, LONGEST, first, first);
        }
    double sum;
    assert_int_equal(fx_parallel_sum(NULL, items + 2, LONGEST - 2, &sum), 0);
    assert_true(isnan(sum));
}

TEST(the_first_of_equal_items_wins) {
    const double values[] = {INFINITY, -INFINITY, 0.0, -0.0};
    FOR_EACH_POOL (pool)
        for (size_t i = 0; i < sizeof values / sizeof *values; i++) {
            fill(LONGEST, isinf(values[i]) ? values[i] : -values[i]);
            items[0] = values[i];
            expect_extremes(pool, LONGEST, 0, 0);
        }
}

TEST(an_empty_array_gives_the_identity) {
    double value = 1;
    size_t index = 1;
    assert_int_equal(fx_parallel_sum(NULL, NULL, 0, &value), 0);
    assert_true(value == 0);
    assert_int_equal(fx_parallel_min(NULL, NULL, 0, &value, NULL), 0);
    assert_true(value == INFINITY);
    assert_int_equal(fx_parallel_max(NULL, NULL, 0, &value, &index), 0);
    assert_true(value == -INFINITY && index == 0);
}

static int cancel_then_reduce(void *group) {
    double value = 5;
    size_t index = 5;
    fx_group_cancel(group);
    CHECK(fx_parallel_sum(NULL, items, 3, &value) == -ECANCELED);
    CHECK(fx_parallel_max(NULL, items, LONGEST, &value, &index) == -ECANCELED);
    CHECK(value == 5 && index == 5);
    return 0;
}

TEST(a_failed_call_writes_nothing) {
    fx_group group;
    assert_int_equal(fx_group_init(&group, NULL), 0);
    assert_int_equal(fx_group_fork(&group, cancel_then_reduce, &group), 0);
    assert_int_equal(fx_group_join(&group), -ECANCELED);
    double value = 5;
    assert_int_equal(fx_parallel_sum(NULL, items, 1, NULL), -EINVAL);
    assert_int_equal(fx_parallel_sum(NULL, NULL, 1, &value), -EINVAL);
    assert_int_equal(fx_parallel_min(NULL, NULL, 1, &value, NULL), -EINVAL);
    assert_string_equal(fx_error_detail(), "items is NULL");
    assert_true(value == 5);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(results_match_a_serial_loop),
        cmocka_unit_test(a_sum_has_the_same_bits_on_any_pool_and_at_any_address),
        cmocka_unit_test(the_first_nan_wins_wherever_it_is),
        cmocka_unit_test(the_first_of_equal_items_wins),
        cmocka_unit_test(an_empty_array_gives_the_identity),
        cmocka_unit_test(a_failed_call_writes_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
