/* Pools when the system refuses a thread. */
#include "tests/faults/inject.h"
#include "tests/support/executor_kit.h"

#include <string.h>

static void assert_size(fx_executor *executor, int size) {
    fx_executor_stats stats = stats_of(executor);
    assert_int_equal(stats.pool_size, size);
    assert_int_equal(stats.largest, size);
}

static void destroy(fx_executor *executor) {
    inject_nothing();
    assert_int_equal(fx_executor_destroy(executor), 0);
    assert_int_equal(amount_held(THREAD), 0);
}

TEST(prestart_keeps_the_two_threads_before_a_third_that_fails) {
    fx_executor *executor = make(fx_preset_fixed(8, 16));
    inject_fault(THREAD, 3, ONCE);
    assert_int_equal(fx_executor_prestart_all(executor), -EAGAIN);
    assert_size(executor, 2);
    assert_int_equal(fx_executor_prestart_all(executor), 6);
    assert_size(executor, 8);
    destroy(executor);
}

TEST(below_core_a_task_whose_thread_fails_is_queued) {
    fx_executor *executor = make(fx_preset_fixed(8, 16));
    gate g;
    inject_fault(THREAD, 3, ONCE);
    occupy(executor, &g, 2);
    fx_future *third = submit_run(executor, do_nothing, NULL);
    assert_size(executor, 2);
    assert_int_equal(stats_of(executor).queued, 1);
    for (int i = 0; i < 6; i++)
        assert_int_equal(fx_executor_execute(executor, gate_task, &g), 0);
    assert_size(executor, 8);
    gate_open(&g, 8);
    assert_int_equal(finish(third), 0);
    assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
    assert_int_equal(stats_of(executor).completed, 9);
    destroy(executor);
}

TEST(during_growth_a_task_whose_thread_fails_goes_to_the_policy) {
    fx_executor *executor = make(fx_preset_cached(8));
    gate g;
    inject_fault(THREAD, 3, ONCE);
    occupy(executor, &g, 2);
    assert_int_equal(fx_executor_execute(executor, gate_task, &g), -EAGAIN);
    assert_size(executor, 2);
    for (int i = 0; i < 6; i++)
        assert_int_equal(fx_executor_execute(executor, gate_task, &g), 0);
    assert_int_equal(fx_executor_execute(executor, gate_task, &g), -EAGAIN);
    assert_size(executor, 8);
    assert_int_equal(stats_of(executor).rejected, 2);
    gate_open(&g, 8);
    destroy(executor);
    assert_int_equal(g.passed, 8);
}

TEST(a_pool_with_no_thread_refuses_with_the_cause_under_every_policy) {
    for (fx_rejection policy = FX_REJECT_ABORT; policy < FX_REJECT_CUSTOM; policy++) {
        fx_executor_config config = sized(policy % 2, 2, 16);
        config.rejection = policy;
        fx_executor *executor = make(config);
        atomic_int runs = 0;
        inject_fault(THREAD, 1, FROM_THEN_ON);
        assert_int_equal(fx_executor_execute(executor, count_up, &runs), -EAGAIN);
        assert_non_null(strstr(fx_error_detail(), "thread"));
        assert_size(executor, 0);
        assert_int_equal(stats_of(executor).queued, 0);
        assert_int_equal(fx_executor_await_idle(executor, 0), 0);
        destroy(executor);
        assert_int_equal(runs, 0);
    }
}

TEST(one_surviving_worker_runs_everything) {
    for (int capacity = 0; capacity <= 16; capacity += 16) {
        fx_executor_config config = sized(4, 8, capacity);
        config.rejection = FX_REJECT_BLOCK;
        fx_executor *executor = make(config);
        atomic_int runs = 0;
        inject_fault(THREAD, 2, FROM_THEN_ON);
        for (int i = 0; i < 500; i++)
            assert_int_equal(fx_executor_execute(executor, count_up, &runs), 0);
        assert_size(executor, 1);
        destroy(executor);
        assert_int_equal(runs, 500);
    }
}

TEST(pools_that_start_all_their_threads_unwind_if_the_third_fails) {
    fx_fiber_config fibers = FX_FIBER_CONFIG_INIT;
    fx_forkjoin_config forkjoin = FX_FORKJOIN_CONFIG_INIT;
    fibers.carriers = 8;
    forkjoin.parallelism = 9;
    fx_executor *executor = NULL;
    fx_forkjoin *pool = NULL;
    inject_fault(THREAD, 3, ONCE);
    assert_int_equal(fx_executor_create_fibers(&executor, &fibers), -EAGAIN);
    inject_fault(THREAD, 3, ONCE);
    assert_int_equal(fx_forkjoin_create(&pool, &forkjoin), -EAGAIN);
    assert_true(!executor && !pool);
    assert_int_equal(amount_held(THREAD), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(prestart_keeps_the_two_threads_before_a_third_that_fails),
        cmocka_unit_test(below_core_a_task_whose_thread_fails_is_queued),
        cmocka_unit_test(during_growth_a_task_whose_thread_fails_goes_to_the_policy),
        cmocka_unit_test(a_pool_with_no_thread_refuses_with_the_cause_under_every_policy),
        cmocka_unit_test(one_surviving_worker_runs_everything),
        cmocka_unit_test(pools_that_start_all_their_threads_unwind_if_the_third_fails),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
