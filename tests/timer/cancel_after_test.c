#include "tests/support/service_kit.h"

#include <sys/wait.h>
#include <unistd.h>

TEST(it_fires_when_every_worker_is_busy) {
    fx_executor *executor = make_either(1, NULL);
    gate g;
    occupy(executor, &g, 1);
    atomic_int runs = 0;
    fx_future *queued = submit_run(executor, count_up, &runs);
    int64_t start = fx_now();
    assert_int_equal(fx_future_cancel_after(queued, FX_MS(5)), 0);
    assert_int_equal(finish(queued), -ECANCELED);
    assert_true(fx_now() - start >= FX_MS(5));
    gate_open(&g, 1);
    fx_executor_destroy(executor);
    assert_int_equal(runs, 0);
}

TEST(it_interrupts_after_shutdown_and_with_no_handle_left) {
    fx_executor *executor = make_either(1, NULL);
    sem_t started;
    sem_init(&started, 0, 0);
    fx_future *running = submit_run(executor, post_then_sleep, &started);
    sem_await(&started);
    fx_executor_shutdown(executor);
    assert_int_equal(fx_future_cancel_after(running, AN_HOUR), 0);
    assert_int_equal(fx_future_cancel_after(running, FX_MS(5)), 0);
    fx_future_release(running);
    assert_int_equal(fx_executor_destroy(executor), 0);
}

TEST(ending_first_takes_the_timer_out) {
    atomic_int cleanups = 0;
    pledge p;
    assert_int_equal(fx_promise_create_owning(&p.promise, &p.future, count_cleanup, &cleanups), 0);
    assert_int_equal(fx_future_cancel_after(p.future, AN_HOUR), 0);
    assert_int_equal(fx_future_cancel_after(p.future, FX_FOREVER), 0);
    assert_true(fx_promise_complete(p.promise, NULL));
    assert_int_equal(fx_future_cancel_after(p.future, 0), 0);
    assert_int_equal(fx_future_state(p.future), FX_FUTURE_SUCCEEDED);
    drop_pledge(p);
    assert_int_equal(cleanups, 1);
}

static int time_out_a_promise(int64_t delay) {
    pledge p = make_pledge();
    CHECK(fx_future_cancel_after(p.future, delay) == 0);
    int outcome = fx_future_get(p.future, delay > 0 ? KIT_PATIENCE : 0, NULL);
    drop_pledge(p);
    return outcome;
}

TEST(it_works_on_a_promise) {
    assert_int_equal(time_out_a_promise(FX_MS(1)), -ECANCELED);
    assert_int_equal(time_out_a_promise(-1), -ECANCELED);
}

TEST(it_works_on_a_fork_join_pool) {
    fx_forkjoin *pool;
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = 2;
    assert_int_equal(fx_forkjoin_create(&pool, &config), 0);
    fx_future *future;
    assert_int_equal(fx_forkjoin_submit_task(pool, &(fx_task){.run = sleep_for_ever}, &future), 0);
    assert_int_equal(fx_future_cancel_after(future, FX_MS(5)), 0);
    assert_int_equal(fx_forkjoin_destroy(pool), 0);
    assert_int_equal(finish(future), -ECANCELED);
}

TEST(it_works_in_the_child_of_a_fork) {
#ifdef UNDER_QEMU
    skip();
#endif
    assert_int_equal(time_out_a_promise(FX_MS(1)), -ECANCELED);
    pid_t child = fork();
    if (child == 0)
        _exit(time_out_a_promise(FX_MS(1)) != -ECANCELED);
    int status = -1;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

TEST(it_may_race_with_the_task_and_with_destroy) {
    atomic_int cleanups = 0;
    fx_task task = {.run = do_nothing, .arg = &cleanups, .cleanup = count_cleanup};
    long rounds = kit_rounds(200);
    for (long round = 0; round < rounds; round++) {
        fx_executor *executor = make_either(2, NULL);
        for (int i = 0; i < 200; i++) {
            fx_future *future;
            assert_int_equal(fx_executor_schedule_task(executor, &task, i * INT64_C(50), &future),
                             0);
            assert_int_equal(fx_future_cancel_after(future, round % 20 * FX_US(3) + 1), 0);
            fx_future_release(future);
        }
        fx_executor_shutdown(executor);
        assert_int_equal(fx_executor_await_termination(executor, KIT_PATIENCE), 0);
        fx_executor_destroy(executor);
    }
    EVENTUALLY(atomic_load(&cleanups) == rounds * 200);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(it_fires_when_every_worker_is_busy),
        cmocka_unit_test(it_interrupts_after_shutdown_and_with_no_handle_left),
        cmocka_unit_test(ending_first_takes_the_timer_out),
        cmocka_unit_test(it_works_on_a_promise),
        cmocka_unit_test(it_works_on_a_fork_join_pool),
        cmocka_unit_test(it_works_in_the_child_of_a_fork),
        cmocka_unit_test(it_may_race_with_the_task_and_with_destroy),
    };
    return RUN_ON_BOTH_KINDS(tests);
}
