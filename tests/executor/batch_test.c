/* fx_executor_execute_batch() is the usual admission, for each task in turn. */
#include "tests/support/service_kit.h"
#include "tests/support/waiting_kit.h"

#include <string.h>

enum {
    COUNT = 1000,
    ROOM = 300 /* not a multiple of what one push takes */
};

static fx_executor *pool;
static atomic_int runs[COUNT];
static void *args[COUNT];
static gate held;

static int reset(void **state) {
    for (size_t i = 0; i < COUNT; i++) {
        runs[i] = 0;
        args[i] = &runs[i];
    }
    return 0;
}

static void expect_batch(int result, size_t accepted) {
    size_t count = SIZE_MAX;
    CHECK(fx_executor_execute_batch(pool, count_up, args, COUNT, &count) == result);
    CHECK(count == accepted);
}

/* Ends the pool. The tasks from `begin` to `end` must have run once, and no others. */
static void expect_runs(size_t begin, size_t end) {
    assert_int_equal(fx_executor_destroy(pool), 0);
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(runs[i], begin <= i && i < end);
}

static int refuse_as_busy(fx_executor *executor, const fx_task *task, void *context) {
    CHECK(task->run == count_up && task->arg == args[ROOM]);
    return -EBUSY;
}

static void make_held_pool(fx_rejection policy) {
    fx_executor_config config = sized(1, 1, ROOM);
    config.rejection = policy;
    config.on_reject = policy == FX_REJECT_CUSTOM ? refuse_as_busy : NULL;
    pool = make(config);
    occupy(pool, &held, 1);
}

TEST(abort_stops_at_the_first_refusal) {
    make_held_pool(FX_REJECT_ABORT);
    expect_batch(-EAGAIN, ROOM);
    assert_int_equal(stats_of(pool).rejected, 1);
    gate_open(&held, 1);
    expect_runs(0, ROOM);
}

TEST(so_does_a_custom_policy_with_its_own_error) {
    make_held_pool(FX_REJECT_CUSTOM);
    expect_batch(-EBUSY, ROOM);
    gate_open(&held, 1);
    expect_runs(0, ROOM);
}

TEST(caller_runs_what_does_not_fit) {
    make_held_pool(FX_REJECT_CALLER_RUNS);
    expect_batch(0, COUNT);
    for (size_t i = 0; i < COUNT; i++)
        assert_int_equal(runs[i], i >= ROOM);
    gate_open(&held, 1);
    expect_runs(0, COUNT);
}

TEST(discard_drops_the_last_tasks) {
    make_held_pool(FX_REJECT_DISCARD);
    expect_batch(0, COUNT);
    assert_int_equal(stats_of(pool).discarded, COUNT - ROOM);
    gate_open(&held, 1);
    expect_runs(0, ROOM);
}

TEST(discard_oldest_drops_the_first_tasks) {
    make_held_pool(FX_REJECT_DISCARD_OLDEST);
    expect_batch(0, COUNT);
    gate_open(&held, 1);
    expect_runs(COUNT - ROOM, COUNT);
}

static int open_when_full(void *shuts_down) {
    EVENTUALLY(stats_of(pool).queued == ROOM);
    if (shuts_down)
        fx_executor_shutdown(pool);
    gate_open(&held, 1);
    return 0;
}

TEST(block_waits_for_room) {
    make_held_pool(FX_REJECT_BLOCK);
    side_thread opener;
    side_start(&opener, open_when_full, NULL);
    expect_batch(0, COUNT);
    side_join(&opener);
    expect_runs(0, COUNT);
}

TEST(a_shutdown_ends_that_wait_and_keeps_what_was_accepted) {
    make_held_pool(FX_REJECT_BLOCK);
    side_thread opener;
    side_start(&opener, open_when_full, pool);
    expect_batch(-ESHUTDOWN, ROOM);
    side_join(&opener);
    expect_runs(0, ROOM);
}

static int overfill(void *error) {
    expect_batch(*(int *)error, ROOM);
    return 0;
}

TEST(the_only_worker_cannot_wait_for_room) {
    make_held_pool(FX_REJECT_BLOCK);
    gate_open(&held, 1);
    assert_int_equal(finish(submit_run(pool, overfill, &(int){-EDEADLK})), 0);
    expect_runs(0, ROOM);
}

TEST(a_worker_meets_the_same_bound) {
    pool = make(sized(2, 2, ROOM));
    occupy(pool, &held, 1);
    for (int i = 0; i < ROOM; i++) /* short tasks, so that the batch stays on its worker */
        assert_int_equal(fx_executor_execute(pool, do_nothing, NULL), 0);
    EVENTUALLY(stats_of(pool).queued == 0);
    assert_int_equal(finish(submit_run(pool, overfill, &(int){-EAGAIN})), 0);
    gate_open(&held, 1);
    expect_runs(0, ROOM);
}

TEST(fibers_stop_at_max_fibers) {
    fx_fiber_config config = on_carriers(1);
    config.max_fibers = ROOM + 1;
    pool = make_fibers(config);
    occupy(pool, &held, 1);
    expect_batch(-EAGAIN, ROOM);
    gate_open(&held, 1);
    expect_runs(0, ROOM);
}

TEST(a_batch_fills_core_then_queue_then_max) {
    pool = make(sized(2, 5, ROOM));
    gate_init(&held);
    for (size_t i = 0; i < COUNT; i++)
        args[i] = &held;
    size_t accepted = 0;
    assert_int_equal(fx_executor_execute_batch(pool, gate_task, args, COUNT, &accepted), -EAGAIN);
    assert_int_equal(accepted, 5 + ROOM);
    gate_open(&held, 5 + ROOM);
    fx_executor_destroy(pool);
    assert_int_equal(held.passed, 5 + ROOM);
}

/* ---- On threads and on fibers */

static int execute_all(void *unused) {
    return fx_executor_execute_batch(pool, count_up, args, COUNT, NULL);
}

TEST(a_task_may_execute_a_batch) {
    pool = make_either(3, NULL);
    assert_int_equal(finish(submit_run(pool, execute_all, NULL)), 0);
    expect_runs(0, COUNT);
}

static int follow_predecessor(void *run) {
    CHECK(run == runs || ((atomic_int *)run)[-1] == 1);
    return count_up(run);
}

TEST(one_worker_runs_a_batch_in_order) {
    pool = make_either(1, NULL);
    assert_int_equal(fx_executor_execute_batch(pool, follow_predecessor, args, COUNT, NULL), 0);
    expect_runs(0, COUNT);
}

TEST(after_shutdown_none_is_accepted) {
    pool = make_either(2, NULL);
    fx_executor_shutdown(pool);
    expect_batch(-ESHUTDOWN, 0);
    expect_runs(0, 0);
}

static void expect_invalid(fx_executor *executor, fx_run_fn fn, void **array, const char *cause) {
    size_t accepted = SIZE_MAX;
    assert_int_equal(fx_executor_execute_batch(executor, fn, array, COUNT, &accepted), -EINVAL);
    assert_int_equal(accepted, 0);
    assert_non_null(strstr(fx_error_detail(), cause));
}

TEST(bad_input_is_refused_with_its_cause_and_an_empty_batch_is_not) {
    pool = make_either(2, NULL);
    expect_invalid(NULL, count_up, args, "executor");
    expect_invalid(pool, NULL, args, "function");
    expect_invalid(pool, count_up, NULL, "args");
    size_t accepted = SIZE_MAX;
    assert_int_equal(fx_executor_execute_batch(pool, count_up, NULL, 0, &accepted), 0);
    assert_int_equal(accepted, 0);
    expect_runs(0, 0);
}

int main(void) {
    const struct CMUnitTest admission[] = {
        cmocka_unit_test_setup(abort_stops_at_the_first_refusal, reset),
        cmocka_unit_test_setup(so_does_a_custom_policy_with_its_own_error, reset),
        cmocka_unit_test_setup(caller_runs_what_does_not_fit, reset),
        cmocka_unit_test_setup(discard_drops_the_last_tasks, reset),
        cmocka_unit_test_setup(discard_oldest_drops_the_first_tasks, reset),
        cmocka_unit_test_setup(block_waits_for_room, reset),
        cmocka_unit_test_setup(a_shutdown_ends_that_wait_and_keeps_what_was_accepted, reset),
        cmocka_unit_test_setup(the_only_worker_cannot_wait_for_room, reset),
        cmocka_unit_test_setup(a_worker_meets_the_same_bound, reset),
        cmocka_unit_test_setup(fibers_stop_at_max_fibers, reset),
        cmocka_unit_test_setup(a_batch_fills_core_then_queue_then_max, reset),
    };
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_task_may_execute_a_batch, reset),
        cmocka_unit_test_setup(one_worker_runs_a_batch_in_order, reset),
        cmocka_unit_test_setup(after_shutdown_none_is_accepted, reset),
        cmocka_unit_test_setup(bad_input_is_refused_with_its_cause_and_an_empty_batch_is_not,
                               reset),
    };
    return cmocka_run_group_tests(admission, NULL, NULL) + RUN_ON_BOTH_KINDS(tests);
}
