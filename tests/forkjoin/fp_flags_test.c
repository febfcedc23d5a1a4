/* Floating-point exception flags reach whoever joins the work that raised them, and nobody else. */
#include "tests/support/forkjoin_kit.h"

#include <fenv.h>

#define WATCHED (FE_DIVBYZERO | FE_INVALID | FE_OVERFLOW)

static volatile double zero, double_sink;
static volatile long double long_sink;

/* The meeting puts one of its two callers on a worker, and only that one raises a flag. */
static int divide_on_a_worker(void *place) {
    meet(place);
    if (fx_forkjoin_index() != 0)
        double_sink = 1 / zero;
    return 0;
}

static int divide_long_on_a_worker(void *place) {
    meet(place);
    if (fx_forkjoin_index() != 0)
        long_sink = 1 / (long double)zero;
    return 0;
}

static fx_run_fn work;

FX_VOID_TASK(typed_work, meeting *, place) {
    work(place);
}

FX_VOID_TASK(fork_typed, meeting *, place) {
    FX_FORK(other, typed_work, place);
    work(place);
    FX_JOIN(other);
}

static void loop_body(size_t begin, size_t end, void *place) {
    work(place);
}

static fx_group group;

static int add_two(void *place) {
    fx_group_fork(&group, work, place);
    return fx_group_fork(&group, work, place);
}

static int join_two(void *place) {
    return fx_parallel_join(NULL, work, place, work, place);
}

enum {
    TYPED,
    JOIN,
    LOOP,
    GROUP,
    WORK_LIST,
    DEPENDENCIES,
    WAYS
};

static void run_twice_at_once(fx_forkjoin *pool, int way) {
    meeting place = {.expected = 2};
    fx_group_init(&group, pool);
    if (way == TYPED)
        FX_RUN(pool, fork_typed, &place);
    if (way == JOIN)
        fx_forkjoin_limit(pool, 2, join_two, &place);
    if (way == LOOP)
        fx_parallel_for(pool, 0, 2, 1, loop_body, &place);
    if (way == GROUP)
        add_two(&place);
    if (way == WORK_LIST)
        fx_group_fork(&group, add_two, &place);
    for (int i = 0; way == DEPENDENCIES && i < 2; i++)
        fx_group_fork_after(&group, work, &place, &(fx_access)FX_READS(&place), 1);
    CHECK(fx_group_join(&group) == 0);
}

static int check_every_way(void *pool) {
    for (int round = 0; round < 4 * WAYS; round++) {
        feclearexcept(FE_ALL_EXCEPT);
        feraiseexcept(FE_INVALID);
        work = round / WAYS % 2 ? divide_on_a_worker : divide_long_on_a_worker;
        run_twice_at_once(pool, round % WAYS);
        CHECK(fetestexcept(WATCHED) == (FE_INVALID | FE_DIVBYZERO));

        feclearexcept(FE_ALL_EXCEPT);
        work = meet;
        run_twice_at_once(pool, round % WAYS);
        CHECK(fetestexcept(FE_ALL_EXCEPT) == 0);
    }
    return 0;
}

TEST(the_joiner_gets_the_flags_and_the_next_call_does_not) {
    fx_forkjoin *pool = make_forkjoin(2);
    check_every_way(pool);
    end_forkjoin(pool);
}

static int raise_overflow(void *unused) {
    return feraiseexcept(FE_OVERFLOW);
}

TEST(nor_does_a_call_get_those_of_a_submitted_task) {
    fx_forkjoin *pool = make_forkjoin(2);
    fx_future *future;
    assert_int_equal(fx_forkjoin_submit_task(pool, &(fx_task){.run = raise_overflow}, &future), 0);
    assert_int_equal(finish(future), 0);
    check_every_way(pool);
    end_forkjoin(pool);
}

static meeting stolen, helped;

static int overflow_when_helped(void *unused) {
    meet(&helped);
    return raise_overflow(NULL);
}

/* On the worker. Its right side is run by the caller, whose own flag must not come with it. */
static int join_with_help(void *unused) {
    meet(&stolen);
    CHECK(fx_parallel_join(NULL, meet, &helped, overflow_when_helped, NULL) == 0);
    CHECK(fetestexcept(WATCHED) == FE_OVERFLOW);
    return 0;
}

TEST(a_join_that_helps_keeps_its_own_flags_to_itself) {
    fx_forkjoin *pool = make_forkjoin(2);
    stolen.expected = helped.expected = 2;
    feclearexcept(FE_ALL_EXCEPT);
    feraiseexcept(FE_INVALID);
    assert_int_equal(fx_parallel_join(pool, meet, &stolen, join_with_help, NULL), 0);
    assert_int_equal(fetestexcept(WATCHED), FE_INVALID | FE_OVERFLOW);
    end_forkjoin(pool);
}

static int divide_once_the_carrier_is_free(void *fibers) {
    meet(&stolen);
    CHECK(finish(submit_run(fibers, raise_overflow, NULL)) == 0);
    double_sink = 1 / zero;
    return 0;
}

static int join_on_a_fiber(void *fibers) {
    fx_forkjoin *pool = make_forkjoin(2);
    stolen = (meeting){.expected = 2};
    feclearexcept(FE_ALL_EXCEPT);
    feraiseexcept(FE_INVALID);
    CHECK(fx_parallel_join(pool, meet, &stolen, divide_once_the_carrier_is_free, fibers) == 0);
    CHECK(fetestexcept(WATCHED) == (FE_INVALID | FE_DIVBYZERO));
    end_forkjoin(pool);
    return 0;
}

TEST(a_fiber_that_waits_in_a_join_gets_no_other_fibers_flags) {
    fx_fiber_config config = FX_FIBER_CONFIG_INIT;
    config.carriers = 1;
    fx_executor *fibers;
    assert_int_equal(fx_executor_create_fibers(&fibers, &config), 0);
    assert_int_equal(finish(submit_run(fibers, join_on_a_fiber, fibers)), 0);
    assert_int_equal(fx_executor_destroy(fibers), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_joiner_gets_the_flags_and_the_next_call_does_not),
        cmocka_unit_test(nor_does_a_call_get_those_of_a_submitted_task),
        cmocka_unit_test(a_join_that_helps_keeps_its_own_flags_to_itself),
        cmocka_unit_test(a_fiber_that_waits_in_a_join_gets_no_other_fibers_flags),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
