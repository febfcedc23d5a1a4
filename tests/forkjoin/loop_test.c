/* Parallel loops and the two-way join. */
#include "forkjoin/algorithms/stopwatch.h"
#include "forkjoin/seat.h"
#include "tests/support/forkjoin_kit.h"

#include <fenv.h>
#include <float.h>
#include <stdlib.h>
#include <string.h>

static void mark(size_t begin, size_t end, void *cells) {
    CHECK(begin < end);
    for (size_t i = begin; i < end; i++)
        ((char *)cells)[i]++;
}

TEST(every_index_is_covered_once) {
    static char cells[100010];
    size_t counts[] = {1, 2, 3, 7, 64, 65, 1000, 4097, 100000},
           grains[] = {0, 0, 0, 1, 7, SIZE_MAX};
    FOR_EACH_POOL (pool)
        for (size_t c = 0; c < sizeof counts / sizeof *counts; c++)
            for (size_t g = 0; g < sizeof grains / sizeof *grains; g++) {
                size_t end = 5 + counts[c];
                memset(cells, 0, end + 5);
                assert_int_equal(fx_parallel_for(pool, 5, end, grains[g], mark, cells), 0);
                for (size_t i = 0; i < end + 5; i++)
                    CHECK(cells[i] == (i >= 5 && i < end));
            }
}

static void never(size_t begin, size_t end, void *arg) {
    CHECK(false);
}

TEST(an_empty_or_reversed_range_does_nothing) {
    assert_int_equal(fx_parallel_for(NULL, 3, 3, 0, never, NULL), 0);
    assert_int_equal(fx_parallel_for(NULL, SIZE_MAX, 0, 1, never, NULL), 0);
}

/* The sum of end^2 - begin^2 over chunks that tile a range depends only on the range. */
static void add_squares(size_t begin, size_t end, void *sums) {
    CHECK(begin < end);
    atomic_fetch_add(&((atomic_size_t *)sums)[0], end - begin);
    atomic_fetch_add(&((atomic_size_t *)sums)[1], end * end - begin * begin);
}

static void expect_tiled(fx_forkjoin *pool, size_t begin, size_t end, size_t grain) {
    atomic_size_t sums[2] = {0};
    assert_int_equal(fx_parallel_for(pool, begin, end, grain, add_squares, sums), 0);
    assert_int_equal(sums[0], end - begin);
    assert_int_equal(sums[1], end * end - begin * begin);
}

TEST(a_range_may_be_huge_or_end_at_size_max) {
    FOR_EACH_POOL (pool)
        for (int repeat = 0; repeat < 20; repeat++) {
            expect_tiled(pool, 0, SIZE_MAX, 0);
            expect_tiled(pool, 1, SIZE_MAX, SIZE_MAX / 100);
            expect_tiled(pool, 0, SIZE_MAX / 1000, 0);
            expect_tiled(pool, SIZE_MAX - 1000, SIZE_MAX, 0);
            expect_tiled(pool, SIZE_MAX - 1000, SIZE_MAX, 7);
        }
}

static void expect_tens(size_t begin, size_t end, void *chunks) {
    CHECK(begin % 10 == 3 && (end - begin == 10 || (begin == 993 && end == 1000)));
    count_up(chunks);
}

TEST(a_given_grain_fixes_the_sub_ranges) {
    FOR_EACH_POOL (pool) {
        atomic_int chunks = 0;
        assert_int_equal(fx_parallel_for(pool, 3, 1000, 10, expect_tens, &chunks), 0);
        assert_int_equal(chunks, 100);
    }
}

TEST(a_few_long_items_get_a_thread_each) {
    FOR_EACH_POOL (pool) {
        int threads = fx_forkjoin_parallelism(pool);
        for (size_t grain = 0; grain < 2; grain++) {
            meeting place = {.expected = threads};
            await_sleep(pool);
            assert_int_equal(fx_parallel_for(pool, 0, (size_t)threads, grain, meet_range, &place),
                             0);
        }
    }
}

static void light_or_heavy(size_t begin, size_t end, void *place) {
    if (place && begin == 0)
        burn(FX_US(300));
    /* Under a sanitizer the loop may never have seemed short, and then starts with a longer chunk.
     */
    if (place && end > 1)
        meet(place);
}

TEST(a_loop_that_used_to_be_short_is_shared_when_it_turns_long) {
    fx_forkjoin *pool = make_forkjoin(2);
    for (int i = 0; i < 1000; i++)
        assert_int_equal(fx_parallel_for(pool, 0, 8, 0, light_or_heavy, NULL), 0);
    meeting place = {.expected = 2};
    assert_int_equal(fx_parallel_for(pool, 0, 8, 0, light_or_heavy, &place), 0);
    end_forkjoin(pool);
}

enum {
    CHEAP_ITEMS = 100000,
    FIRST_COSTLY = 33333,
    COSTLY_ITEMS = 64
};

static void burn_on_neighbours(size_t begin, size_t end, void *arg) {
    size_t first = MAX(begin, FIRST_COSTLY), last = MIN(end, FIRST_COSTLY + COSTLY_ITEMS);
    if (first < last) {
        CHECK(last - first <= COSTLY_ITEMS / 4);
        burn(FX_US(600));
    }
}

TEST(costly_neighbours_are_kept_apart_on_every_call) {
    fx_forkjoin *pool = make_forkjoin(2);
    for (int call = 0; call < 3; call++)
        assert_int_equal(fx_parallel_for(pool, 0, CHEAP_ITEMS, 0, burn_on_neighbours, NULL), 0);
    end_forkjoin(pool);
}

/* Each interval lies inside the next, so a preemption cannot upset the comparisons. */
TEST(loops_are_timed_in_true_nanoseconds) {
    fx_stopwatch around = fx__stopwatch();
    int64_t began = fx_now();
    fx_stopwatch within = fx__stopwatch();
    burn(FX_MS(2));
    uint64_t inner = fx__lap(&within), elapsed = (uint64_t)(fx_now() - began);
    uint64_t outer = fx__lap(&around);
    assert_in_range(elapsed, inner - inner / 10, outer + outer / 10);
}

typedef struct {
    char cells[70][300];
    size_t rows, columns;
} sheet;

static void mark_tile(fx_tile tile, void *arg) {
    sheet *s = arg;
    CHECK(tile.row_begin < tile.row_end);
    CHECK(!s->rows || tile.row_end - tile.row_begin == s->rows || tile.row_end == 69);
    CHECK(!s->columns || (tile.column_begin - 2) % s->columns == 0);
    for (size_t row = tile.row_begin; row < tile.row_end; row++)
        mark(tile.column_begin, tile.column_end, s->cells[row]);
}

TEST(tiles_cover_an_area_once) {
    size_t sizes[] = {0, 1, 7, SIZE_MAX};
    FOR_EACH_POOL (pool)
        for (int i = 0; i < 16; i++) {
            sheet s = {.rows = sizes[i / 4], .columns = sizes[i % 4]};
            fx_tile area = {1, 69, 2, 299};
            assert_int_equal(fx_parallel_for_2d(pool, area, s.rows, s.columns, mark_tile, &s), 0);
            for (int row = 0; row < 70; row++)
                for (int column = 0; column < 300; column++)
                    CHECK(s.cells[row][column] ==
                          (row >= 1 && row < 69 && column >= 2 && column < 299));
        }
}

static void meet_tile(fx_tile tile, void *place) {
    meet(place);
}

TEST(a_small_area_at_the_edge_of_size_t_is_still_shared) {
    fx_forkjoin *pool = make_forkjoin(4);
    meeting place = {.expected = 4};
    fx_tile area = {SIZE_MAX - 2, SIZE_MAX, SIZE_MAX - 2, SIZE_MAX};
    assert_int_equal(fx_parallel_for_2d(pool, area, 0, 0, meet_tile, &place), 0);
    assert_int_equal(place.arrived, 4);
    end_forkjoin(pool);
}

TEST(bad_arguments_run_nothing) {
    fx_tile vast = {0, SIZE_MAX, 0, SIZE_MAX};
    assert_int_equal(fx_parallel_for(NULL, 0, 1, 0, NULL, NULL), -EINVAL);
    assert_int_equal(fx_parallel_for_2d(NULL, vast, 1, 1, NULL, NULL), -EINVAL);
    assert_int_equal(fx_parallel_for_2d(NULL, vast, 0, 0, mark_tile, NULL), -EINVAL);
    assert_non_null(strstr(fx_error_detail(), "tiles"));
    assert_int_equal(fx_parallel_for_2d(NULL, (fx_tile){0, 5, 9, 2}, 0, 0, mark_tile, NULL), 0);
    atomic_int runs = 0;
    assert_int_equal(fx_parallel_join(NULL, count_up, &runs, NULL, NULL), -EINVAL);
    assert_int_equal(fx_parallel_join(NULL, NULL, NULL, count_up, &runs), -EINVAL);
    assert_int_equal(runs, 0);
}

TEST(a_join_runs_both_sides_and_prefers_the_left_error) {
    FOR_EACH_POOL (pool) {
        atomic_int runs = 0;
        int one = 1, two = 2;
        assert_int_equal(fx_parallel_join(pool, fail_with, &one, count_up, &runs), 1);
        assert_int_equal(fx_parallel_join(pool, count_up, &runs, fail_with, &two), 2);
        assert_int_equal(fx_parallel_join(pool, fail_with, &one, fail_with, &two), 1);
        assert_int_equal(runs, 2);
    }
}

typedef struct {
    int depth;
    atomic_int *runs;
} descent;

static int descend(void *arg) {
    descent *here = arg, below = {here->depth - 1, here->runs};
    if (here->depth == 0)
        return FX_RUN(NULL, fib, 10) != plain_fib(10);
    return fx_parallel_join(NULL, descend, &below, count_up, here->runs);
}

TEST(joins_may_nest_deeper_than_the_frames) {
    FOR_EACH_POOL (pool) {
        atomic_int runs = 0;
        descent top = {FX_FRAMES + 10, &runs};
        assert_int_equal(fx_parallel_join(pool, descend, &top, descend, &top), 0);
        assert_int_equal(runs, 2 * top.depth);
    }
}

static int add_one_and_fib(void *sum) {
    atomic_fetch_add((atomic_size_t *)sum, (size_t)FX_RUN(NULL, fib, 5));
    return 0;
}

static void join_each(size_t begin, size_t end, void *sum) {
    for (size_t i = begin; i < end; i++)
        CHECK(fx_parallel_join(NULL, add_one_and_fib, sum, add_one_and_fib, sum) == 0);
}

FX_VOID_TASK(loop_between_forks, int, depth, atomic_size_t *, sum) {
    if (depth == 0)
        return;
    FX_FORK(older, loop_between_forks, depth - 1, sum);
    FX_FORK(younger, loop_between_forks, depth - 1, sum);
    FX_JOIN(older);
    CHECK(fx_parallel_for(NULL, 0, 10, 0, join_each, sum) == 0);
    FX_JOIN(younger);
}

TEST(tasks_loops_and_joins_nest_in_each_other) {
    FOR_EACH_POOL (pool) {
        atomic_size_t sum = 0;
        FX_RUN(pool, loop_between_forks, 9, &sum);
        assert_int_equal(sum, 511 * 100);
    }
}

static void add_to_scratch(size_t begin, size_t end, void *scratch) {
    CHECK(fx_forkjoin_index() < fx_forkjoin_parallelism(NULL));
    size_t *own = (size_t *)scratch + fx_forkjoin_index(), before = *own;
    CHECK(FX_RUN(NULL, fib, 10) == 55);
    *own = before + end - begin;
}

TEST(the_index_gives_each_thread_its_own_scratch) {
    assert_int_equal(fx_forkjoin_index(), 0);
    FOR_EACH_POOL (pool) {
        size_t scratch[8] = {0}, total = 0;
        assert_int_equal(fx_parallel_for(pool, 0, 5000, 1, add_to_scratch, scratch), 0);
        for (int i = 0; i < 8; i++)
            total += scratch[i];
        assert_int_equal(total, 5000);
    }
}

static bool flushes_to_zero(void) {
    volatile double tiny = DBL_MIN;
    volatile double half = tiny / 2;
    return half == 0;
}

static void set_flush_to_zero(void) {
    femode_t mode;
    fegetmode(&mode);
#ifdef __x86_64__
    mode.__mxcsr |= 0x8000;
#else
    mode |= 1 << 24;
#endif
    fesetmode(&mode);
}

typedef struct {
    meeting place;
    int rounding;
    bool flushes;
} mode_check;

static void check_mode(size_t begin, size_t end, void *arg) {
    mode_check *check = arg;
    meet(&check->place);
    CHECK(fegetround() == check->rounding && flushes_to_zero() == check->flushes);
}

static int expect_default_mode(void *arg, void **result) {
    return fegetround() != FE_TONEAREST || flushes_to_zero();
}

FX_VOID_TASK(change_mode_then_loop, mode_check *, check) {
    fesetround(FE_DOWNWARD);
    CHECK(fx_parallel_for(NULL, 0, 2, 1, check_mode, check) == 0);
    fesetround(FE_TONEAREST);
}

TEST(every_chunk_has_the_callers_floating_point_mode) {
    fx_forkjoin *pool = make_forkjoin(2);
    fesetround(FE_UPWARD);
    set_flush_to_zero();
    mode_check changed = {{.expected = 2}, FE_UPWARD, true};
    assert_int_equal(fx_parallel_for(pool, 0, 2, 1, check_mode, &changed), 0);
    assert_int_equal(fegetround(), FE_UPWARD);
    fesetmode(FE_DFL_MODE);

    fx_future *future;
    assert_int_equal(fx_forkjoin_submit(pool, expect_default_mode, NULL, &future), 0);
    assert_int_equal(finish(future), 0);
    FX_RUN(pool, change_mode_then_loop, (&(mode_check){{.expected = 2}, FE_DOWNWARD, false}));
    end_forkjoin(pool);
}

static int check_side(void *check) {
    check_mode(0, 1, check);
    return 0;
}

static int change_mode_then_join(void *check) {
    fesetround(FE_DOWNWARD);
    int error = fx_parallel_join(NULL, check_side, check, check_side, check);
    fesetround(FE_TONEAREST);
    return error;
}

TEST(so_has_each_side_of_a_join_inside_another) {
    fx_forkjoin *pool = make_forkjoin(2);
    mode_check changed = {{.expected = 2}, FE_DOWNWARD, false};
    assert_int_equal(fx_parallel_join(pool, change_mode_then_join, &changed, do_nothing, NULL), 0);
    fx_future *future;
    assert_int_equal(fx_forkjoin_submit(pool, expect_default_mode, NULL, &future), 0);
    assert_int_equal(finish(future), 0);
    end_forkjoin(pool);
}

TEST(a_loop_does_no_floating_point_arithmetic_of_its_own) {
    fx_forkjoin *pool = make_forkjoin(2);
    atomic_size_t sum = 0;
    feclearexcept(FE_ALL_EXCEPT);
    for (size_t count = 1; count < 1000; count++)
        CHECK(fx_parallel_for(pool, 0, count, 0, add_indices, &sum) == 0);
    assert_int_equal(fetestexcept(FE_ALL_EXCEPT), 0);
    end_forkjoin(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(every_index_is_covered_once),
        cmocka_unit_test(an_empty_or_reversed_range_does_nothing),
        cmocka_unit_test(a_range_may_be_huge_or_end_at_size_max),
        cmocka_unit_test(a_given_grain_fixes_the_sub_ranges),
        cmocka_unit_test(a_few_long_items_get_a_thread_each),
        cmocka_unit_test(a_loop_that_used_to_be_short_is_shared_when_it_turns_long),
        cmocka_unit_test(costly_neighbours_are_kept_apart_on_every_call),
        cmocka_unit_test(loops_are_timed_in_true_nanoseconds),
        cmocka_unit_test(tiles_cover_an_area_once),
        cmocka_unit_test(a_small_area_at_the_edge_of_size_t_is_still_shared),
        cmocka_unit_test(bad_arguments_run_nothing),
        cmocka_unit_test(a_join_runs_both_sides_and_prefers_the_left_error),
        cmocka_unit_test(joins_may_nest_deeper_than_the_frames),
        cmocka_unit_test(tasks_loops_and_joins_nest_in_each_other),
        cmocka_unit_test(the_index_gives_each_thread_its_own_scratch),
        cmocka_unit_test(every_chunk_has_the_callers_floating_point_mode),
        cmocka_unit_test(so_has_each_side_of_a_join_inside_another),
        cmocka_unit_test(a_loop_does_no_floating_point_arithmetic_of_its_own),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
