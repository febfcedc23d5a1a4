/* Reduce and sort when there is no memory. */
#include "tests/faults/inject.h"
#include "tests/support/forkjoin_kit.h"

enum {
    COUNT = 5001,
    LARGE = 200 /* words: too many to be moved about, or for three to be kept on the stack */
};

static uint64_t words[COUNT * LARGE];

static int compare_keys(const void *a, const void *b, void *arg) {
    return (*(const uint64_t *)a > *(const uint64_t *)b) -
           (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* Even keys going up, then odd ones going down: two runs that a sort would like to merge. */
static uint64_t two_runs(size_t i) {
    return 2 * i < COUNT ? 2 * i : 2 * (COUNT - i) - 1;
}

/* Every hundredth key is 500 places from home. */
static uint64_t nearly_sorted(size_t i) {
    return i % 100 ? i : (i + 500) % (COUNT + 99);
}

/* Returns whether the sort got as far as its nth allocation. */
static bool sort_refusing(long nth, bool stable, size_t width, uint64_t (*key_at)(size_t)) {
    fx_forkjoin *pool = make_forkjoin(1);
    for (size_t i = 0; i < COUNT * width; i++)
        words[i] = key_at(i / width);
    inject_fault(HEAP, nth, FROM_THEN_ON);
    int error = (stable ? fx_parallel_stable_sort : fx_parallel_sort)(
        pool, words, COUNT, width * sizeof *words, compare_keys, NULL);
    bool was_refused = faults_injected() > 0;
    inject_nothing();
    /* A stable sort needs its spare array, and before that the indices of large elements. */
    assert_int_equal(error, stable && nth <= (width == LARGE ? 2 : 1) ? -ENOMEM : 0);
    for (size_t i = 0; i < COUNT * width; i++)
        CHECK(words[i] == (error ? key_at(i / width) : i / width));
    end_forkjoin(pool);
    return was_refused;
}

static void refuse_each_allocation(bool stable) {
    for (size_t width = 1; width <= LARGE; width *= LARGE)
        for (long nth = 1; nth <= (width == LARGE ? 3 : 1); nth++) {
            assert_true(sort_refusing(nth, stable, width, two_runs));
            assert_true(sort_refusing(nth, stable, width, nearly_sorted));
        }
}

TEST(a_sort_carries_on_in_place) {
    refuse_each_allocation(false);
}

TEST(a_stable_sort_fails_and_changes_nothing) {
    refuse_each_allocation(true);
}

static void add(void *left, const void *right, void *arg) {
    *(double *)left += *(const double *)right;
}

static void add_reciprocals(size_t begin, size_t end, void *sum, void *arg) {
    for (size_t i = begin; i < end; i++)
        *(double *)sum += 1 / (double)i;
}

static int sum_series(fx_forkjoin *pool, double *sums, size_t size) {
    int error = fx_parallel_reduce(pool, 1, COUNT, 3, sums, size, add_reciprocals, add, NULL);
    return error ? error
                 : fx_parallel_scan(pool, 1, COUNT, 3, sums + 1, size, add_reciprocals, add,
                                    add_reciprocals, NULL);
}

TEST(a_reduction_gives_the_same_bits_or_refuses_a_large_value) {
    fx_forkjoin *pool = make_forkjoin(2);
    double expected[LARGE] = {0}, actual[LARGE] = {0};
    assert_int_equal(sum_series(pool, expected, 1024), 0);
    inject_fault(HEAP, 1, FROM_THEN_ON);
    assert_int_equal(sum_series(pool, actual, 1024), 0);
    assert_int_equal(sum_series(pool, actual, 1032), -ENOMEM);
    inject_nothing();
    assert_memory_equal(actual, expected, sizeof actual);
    end_forkjoin(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_sort_carries_on_in_place),
        cmocka_unit_test(a_stable_sort_fails_and_changes_nothing),
        cmocka_unit_test(a_reduction_gives_the_same_bits_or_refuses_a_large_value),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
