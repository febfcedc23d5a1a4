/* Reductions and prefix scans. */
#include "tests/support/forkjoin_kit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum {
    LONGEST = 300000
};

static const size_t counts[] = {1, 2, 3, 16, 17, 1000, 4097, 32768, LONGEST};
static const size_t grains[] = {0, 1, 7, 5000, SIZE_MAX};

#define FOR_EACH_SIZE(item, array)                                                                 \
    for (const size_t *item = array; item < array + sizeof array / sizeof *array; item++)

/* Joining intervals does not commute, and shows any gap, overlap or disorder. */
typedef struct {
    size_t begin, end;
} interval;

static void join_intervals(void *left, const void *right, void *arg) {
    interval *first = left, second = *(const interval *)right;
    CHECK(second.begin < second.end);
    if (first->begin == first->end)
        first->begin = first->end = second.begin;
    CHECK(first->end == second.begin);
    first->end = second.end;
}

static void fold_interval(size_t begin, size_t end, void *value, void *arg) {
    join_intervals(value, &(interval){begin, end}, arg);
}

static void emit_interval(size_t begin, size_t end, void *value, void *whole) {
    const interval *before = value;
    CHECK(before->end - before->begin == begin - ((interval *)whole)->begin);
    fold_interval(begin, end, value, NULL);
}

static void expect_covered(fx_forkjoin *pool, interval whole, size_t grain, size_t size) {
    interval *value = calloc(1, size);
    assert_int_equal(fx_parallel_reduce(pool, whole.begin, whole.end, grain, value, size,
                                        fold_interval, join_intervals, NULL),
                     0);
    assert_memory_equal(value, &whole, sizeof whole);
    *value = (interval){0};
    if (grain || whole.end - whole.begin <= LONGEST) {
        assert_int_equal(fx_parallel_scan(pool, whole.begin, whole.end, grain, value, size,
                                          fold_interval, join_intervals, emit_interval, &whole),
                         0);
        assert_memory_equal(value, &whole, sizeof whole);
    }
    free(value);
}

TEST(items_are_combined_once_each_and_in_order) {
    FOR_EACH_POOL (pool)
        FOR_EACH_SIZE (count, counts)
            FOR_EACH_SIZE (grain, grains)
                expect_covered(pool, (interval){5, 5 + *count}, *grain, sizeof(interval));
}

TEST(a_value_may_have_any_size) {
    static const size_t sizes[] = {24, 256, 264, 1024, 1032, 100000, 3 << 20};
    FOR_EACH_POOL (pool)
        FOR_EACH_SIZE (size, sizes)
            expect_covered(pool, (interval){0, 40000}, *size < 2000 ? 0 : 9000, *size);
}

TEST(a_range_may_be_huge_or_end_at_size_max) {
    FOR_EACH_POOL (pool) {
        expect_covered(pool, (interval){0, SIZE_MAX}, 0, sizeof(interval));
        expect_covered(pool, (interval){0, SIZE_MAX}, SIZE_MAX / 9000, sizeof(interval));
        expect_covered(pool, (interval){SIZE_MAX - 50000, SIZE_MAX}, 0, sizeof(interval));
    }
}

static void add(void *left, const void *right, void *arg) {
    *(double *)left += *(const double *)right;
}

static void sum_up(size_t begin, size_t end, void *sum, void *terms) {
    for (size_t i = begin; i < end; i++)
        *(double *)sum += ((double *)terms)[i];
}

static void sum_in_place(size_t begin, size_t end, void *sum, void *terms) {
    for (size_t i = begin; i < end; i++)
        ((double *)terms)[i] = *(double *)sum += ((double *)terms)[i];
}

static void sum_both_ways(fx_forkjoin *pool, size_t count, double *out) {
    for (size_t i = 0; i < count; i++)
        out[i] = ldexp(sin((double)i), (int)(i * 7 % 40));
    double *sums = memset(out + count, 0, 2 * sizeof *out);
    CHECK(!fx_parallel_reduce(pool, 0, count, 0, &sums[0], sizeof *out, sum_up, add, out));
    CHECK(!fx_parallel_scan(pool, 0, count, 0, &sums[1], sizeof *out, sum_up, add, sum_in_place,
                            out));
    CHECK(sums[1] == out[count - 1] && fabs(sums[0] - sums[1]) < 10);
}

TEST(doubles_give_the_same_bits_on_any_number_of_threads) {
    static double expected[LONGEST + 2], actual[LONGEST + 2];
    FOR_EACH_SIZE (count, counts) {
        sum_both_ways(NULL, *count, expected);
        FOR_EACH_POOL (pool) {
            sum_both_ways(pool, *count, actual);
            assert_memory_equal(actual, expected, (*count + 2) * sizeof *actual);
        }
    }
}

static void meet_and_count(size_t begin, size_t end, void *sum, void *place) {
    CHECK((uintptr_t)sum % sizeof(double) == 0);
    meet(place);
    *(double *)sum += (double)(end - begin);
}

TEST(a_few_long_items_get_a_thread_each) {
    fx_forkjoin *pool = make_forkjoin(4);
    double sum = 0;
    meeting place = {.expected = 4};
    assert_int_equal(
        fx_parallel_reduce(pool, 0, 4, 0, &sum, sizeof sum, meet_and_count, add, &place), 0);
    assert_true(sum == 4);
    end_forkjoin(pool);
}

static void count_block(size_t begin, size_t end, void *blocks, void *arg) {
    *(double *)blocks += 1;
}

static size_t default_blocks(fx_forkjoin *pool, size_t count, size_t size) {
    double *value = calloc(1, size);
    assert_int_equal(fx_parallel_reduce(pool, 0, count, 0, value, size, count_block, add, NULL), 0);
    size_t blocks = (size_t)*value;
    free(value);
    return blocks;
}

TEST(a_large_value_gets_as_many_blocks_as_its_items_repay) {
    FOR_EACH_POOL (pool) {
        assert_int_equal(default_blocks(pool, 200000, 1 << 18), 2);
        assert_int_equal(default_blocks(pool, 100000, 1 << 18), 1);
        assert_int_equal(default_blocks(pool, 10000000, 1 << 18), 16);
        assert_int_equal(default_blocks(pool, 160, 1 << 18), 16); /* presumably slow ones */
    }
}

static void never(size_t begin, size_t end, void *value, void *arg) {
    CHECK(false);
}

TEST(an_empty_or_reversed_range_leaves_the_identity) {
    double one = 1;
    assert_int_equal(fx_parallel_reduce(NULL, 3, 3, 0, &one, sizeof one, never, add, NULL), 0);
    assert_int_equal(fx_parallel_scan(NULL, 9, 3, 0, &one, sizeof one, never, add, never, NULL), 0);
    assert_true(one == 1);
}

static void cancel_and_count(size_t begin, size_t end, void *sum, void *group) {
    fx_group_cancel(group);
    *(double *)sum += 1;
}

static int reduce_until_cancelled(void *group) {
    double sum = 0;
    int error = fx_parallel_reduce(NULL, 0, 99999, 1, &sum, 8, cancel_and_count, add, group);
    CHECK(error == -ECANCELED);
    CHECK(fx_parallel_scan(NULL, 0, 9, 0, &sum, 8, never, add, never, NULL) == -ECANCELED);
    CHECK(sum == 0);
    return 0;
}

TEST(a_stopped_group_leaves_the_value_unchanged) {
    FOR_EACH_POOL (pool) {
        fx_group group;
        assert_int_equal(fx_group_init(&group, pool), 0);
        assert_int_equal(fx_group_fork(&group, reduce_until_cancelled, &group), 0);
        assert_int_equal(fx_group_join(&group), -ECANCELED);
    }
}

TEST(bad_arguments_run_nothing) {
    double sum = 0;
    assert_int_equal(fx_parallel_reduce(NULL, 0, 9, 0, NULL, 8, never, add, NULL), -EINVAL);
    assert_int_equal(fx_parallel_reduce(NULL, 0, 9, 0, &sum, 0, never, add, NULL), -EINVAL);
    assert_int_equal(fx_parallel_reduce(NULL, 0, 9, 0, &sum, 8, NULL, add, NULL), -EINVAL);
    assert_int_equal(fx_parallel_reduce(NULL, 0, 9, 0, &sum, 8, never, NULL, NULL), -EINVAL);
    assert_string_equal(fx_error_detail(), "combine is NULL");
    assert_int_equal(fx_parallel_scan(NULL, 0, 9, 0, &sum, 8, never, add, NULL, NULL), -EINVAL);
    assert_int_equal(fx_parallel_reduce(NULL, 0, 9, 0, &sum, SIZE_MAX, never, add, NULL), -ENOMEM);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(items_are_combined_once_each_and_in_order),
        cmocka_unit_test(a_value_may_have_any_size),
        cmocka_unit_test(a_range_may_be_huge_or_end_at_size_max),
        cmocka_unit_test(doubles_give_the_same_bits_on_any_number_of_threads),
        cmocka_unit_test(a_few_long_items_get_a_thread_each),
        cmocka_unit_test(a_large_value_gets_as_many_blocks_as_its_items_repay),
        cmocka_unit_test(an_empty_or_reversed_range_leaves_the_identity),
        cmocka_unit_test(a_stopped_group_leaves_the_value_unchanged),
        cmocka_unit_test(bad_arguments_run_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
