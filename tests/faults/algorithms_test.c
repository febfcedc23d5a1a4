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
static uint64_t key_at(size_t i) {
    return 2 * i < COUNT ? 2 * i : 2 * (COUNT - i) - 1;
}

static void fill(size_t width) {
    for (size_t i = 0; i < COUNT * width; i++)
        words[i] = key_at(i / width);
}

static void sort_without_memory(bool stable, size_t width, long first_refused) {
    fx_forkjoin *pool = make_forkjoin(1);
    fill(width);
    inject_fault(HEAP, first_refused, FROM_THEN_ON);
    int error = (stable ? fx_parallel_stable_sort : fx_parallel_sort)(
        pool, words, COUNT, width * sizeof *words, compare_keys, NULL);
    assert_true(faults_injected() > 0);
    inject_nothing();
    assert_int_equal(error, stable ? -ENOMEM : 0);
    for (size_t i = 0; i < COUNT * width; i++)
        CHECK(words[i] == (stable ? key_at(i / width) : i / width));
    end_forkjoin(pool);
}

TEST(a_sort_carries_on_in_place) {
    sort_without_memory(false, 1, 1);
    sort_without_memory(false, LARGE, 1);
    sort_without_memory(false, LARGE, 2);
}

TEST(a_stable_sort_fails_and_changes_nothing) {
    sort_without_memory(true, 1, 1);
    sort_without_memory(true, LARGE, 1);
    sort_without_memory(true, LARGE, 2);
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
