#include "tests/support/service_kit.h"

#include <malloc.h>
#include <sys/resource.h>

static int note_time(void *time) {
    *(int64_t *)time = fx_now();
    return 0;
}

TEST(a_task_never_starts_early) {
    fx_executor *executor = make_either(2, NULL);
    for (int64_t delay = 1; delay < FX_MS(20); delay *= 3) {
        int64_t started = 0;
        int64_t due = fx_now() + delay;
        assert_int_equal(finish(schedule_run(executor, note_time, &started, delay)), 0);
        assert_true(started >= due);
    }
    fx_executor_destroy(executor);
}

TEST(a_negative_delay_is_none_and_the_result_arrives) {
    fx_executor *executor = make_either(1, NULL);
    fx_future *future;
    void *result = NULL;
    assert_int_equal(fx_executor_schedule(executor, echo, executor, INT64_MIN, &future), 0);
    assert_int_equal(fx_future_get(future, KIT_PATIENCE, &result), 0);
    assert_ptr_equal(result, executor);
    fx_executor_destroy(executor);
    fx_future_release(future);
}

static trail order;

static int join_trail(void *step) {
    trail_add(&order, step);
    return 0;
}

TEST(equal_delays_run_in_the_order_of_scheduling) {
    static char steps[1000];
    fx_executor *executor = make_either(1, NULL);
    atomic_store(&order.length, 0);
    for (size_t i = 0; i < sizeof steps; i++)
        fx_future_release(schedule_run(executor, join_trail, &steps[i], FX_MS(2)));
    fx_executor_shutdown(executor);
    assert_int_equal(fx_executor_await_termination(executor, KIT_PATIENCE), 0);
    assert_int_equal(order.length, sizeof steps);
    for (size_t i = 0; i < sizeof steps; i++)
        assert_ptr_equal(order.steps[i], &steps[i]);
    fx_executor_destroy(executor);
}

TEST(the_largest_delay_holds_up_nothing) {
    fx_executor *executor = make_either(1, NULL);
    fx_future *never = schedule_run(executor, do_nothing, NULL, FX_FOREVER);
    fx_future *late = schedule_run(executor, do_nothing, NULL, FX_FOREVER / 2);
    fx_future *series;
    assert_int_equal(
        fx_executor_schedule_at_fixed_rate(executor, do_nothing, NULL, 0, FX_FOREVER, &series), 0);
    assert_int_equal(fx_future_cancel_after(never, FX_FOREVER - 1), 0);
    assert_int_equal(finish(schedule_run(executor, do_nothing, NULL, FX_MS(10))), 0);
    assert_int_equal(stats_of(executor).completed, 2);
    assert_true(fx_future_remaining_delay(never) > AN_HOUR);
    assert_true(fx_future_remaining_delay(series) > AN_HOUR);
    fx_executor_destroy(executor);
    assert_int_equal(finish(never), -ECANCELED);
    assert_int_equal(finish(late), -ECANCELED);
    assert_int_equal(finish(series), -ECANCELED);
}

TEST(a_long_task_does_not_delay_the_next_timer) {
    fx_executor *executor = make_either(2, NULL);
    gate g;
    gate_init(&g);
    fx_future *slow = schedule_run(executor, gate_task, &g, 0);
    fx_future *next = schedule_run(executor, do_nothing, NULL, FX_MS(5));
    assert_int_equal(finish(next), 0);
    gate_open(&g, 1);
    assert_int_equal(finish(slow), 0);
    fx_executor_destroy(executor);
}

TEST(timers_pass_a_full_queue) {
    for (int capacity = 0; capacity < 2; capacity++) {
        fx_executor *executor = make(sized(0, 1, capacity));
        gate g;
        occupy(executor, &g, 1);
        while (fx_executor_execute(executor, do_nothing, NULL) == 0)
            continue;
        atomic_int runs = 0;
        for (int i = 0; i < 100; i++)
            fx_future_release(schedule_run(executor, count_up, &runs, 0));
        EVENTUALLY(stats_of(executor).timers == 0);
        gate_open(&g, 1);
        fx_executor_destroy(executor);
        assert_int_equal(runs, 100);
    }
}

TEST(the_remaining_delay_counts_down) {
    fx_executor *executor = make_either(1, NULL);
    fx_future *later = schedule_run(executor, do_nothing, NULL, AN_HOUR);
    fx_future *soon = schedule_run(executor, do_nothing, NULL, FX_MS(1));
    fx_future *plain = submit_run(executor, do_nothing, NULL);
    assert_int_equal(fx_future_get(soon, KIT_PATIENCE, NULL), 0);
    assert_true(fx_future_remaining_delay(soon) <= 0);
    assert_in_range(fx_future_remaining_delay(later), AN_HOUR / 2, AN_HOUR - FX_MS(1));
    assert_int_equal(fx_future_remaining_delay(plain), 0);
    assert_int_equal(fx_future_remaining_delay(NULL), 0);
    fx_executor_destroy(executor);
    fx_future_release(later);
    fx_future_release(soon);
    fx_future_release(plain);
}

TEST(memory_follows_live_timers_only) {
    fx_executor *executor = make_either(1, NULL);
    atomic_int cleanups = 0;
    fx_task task = {.run = do_nothing, .arg = &cleanups, .cleanup = count_cleanup};
    size_t before = mallinfo2().uordblks;
    for (int i = 0; i < 100000; i++) {
        fx_future *future;
        assert_int_equal(fx_executor_schedule_task(executor, &task, AN_HOUR, &future), 0);
        assert_int_equal(fx_future_cancel_after(future, AN_HOUR), 0);
        assert_true(fx_future_cancel(future, false));
        fx_future_release(future);
        assert_int_equal(cleanups, i + 1);
    }
    assert_true(mallinfo2().uordblks < before + 1000000);
    assert_int_equal(stats_of(executor).timers, 0);
    assert_int_equal(stats_of(executor).cancelled, 100000);
    fx_executor_destroy(executor);
}

static long switches(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_nvcsw;
}

static bool sleeps_undisturbed(void) {
    long before = switches();
    fx_sleep(FX_MS(50));
    return switches() - before <= 2; /* our own sleep, and a sanitizer's thread */
}

TEST(a_distant_timer_makes_no_wake_ups) {
    fx_executor *executor = make_either(2, NULL);
    fx_future *later = schedule_run(executor, do_nothing, NULL, AN_HOUR);
    EVENTUALLY(sleeps_undisturbed());
    fx_executor_destroy(executor);
    assert_int_equal(finish(later), -ECANCELED);
}

TEST(an_unread_failure_is_reported) {
    failure_log log = {0};
    fx_executor *executor = make_either(1, &log);
    fx_future_release(schedule_run(executor, fail_with, &(int){7}, 0));
    fx_executor_destroy(executor);
    assert_int_equal(log.count, 1);
    assert_int_equal(log.last_error, 7);
}

TEST(bad_arguments_are_refused) {
    fx_executor *executor = make_either(1, NULL);
    fx_task task = {.run = do_nothing};
    assert_int_equal(fx_executor_schedule(NULL, echo, NULL, 0, NULL), -EINVAL);
    assert_int_equal(fx_executor_schedule(executor, NULL, NULL, 0, NULL), -EINVAL);
    assert_int_equal(fx_executor_schedule_task(executor, NULL, 0, NULL), -EINVAL);
    assert_int_equal(fx_executor_schedule_periodic(executor, &task, NULL, NULL), -EINVAL);
    fx_periodic wrong[] = {{.period = 0}, {.period = -1}, {.period = 1, .repeat = 3}};
    for (size_t i = 0; i < sizeof wrong / sizeof *wrong; i++)
        assert_int_equal(fx_executor_schedule_periodic(executor, &task, &wrong[i], NULL), -EINVAL);
    assert_int_equal(fx_future_cancel_after(NULL, 1), -EINVAL);
    fx_executor_destroy(executor);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_task_never_starts_early),
        cmocka_unit_test(a_negative_delay_is_none_and_the_result_arrives),
        cmocka_unit_test(equal_delays_run_in_the_order_of_scheduling),
        cmocka_unit_test(the_largest_delay_holds_up_nothing),
        cmocka_unit_test(a_long_task_does_not_delay_the_next_timer),
        cmocka_unit_test(timers_pass_a_full_queue),
        cmocka_unit_test(the_remaining_delay_counts_down),
        cmocka_unit_test(memory_follows_live_timers_only),
        cmocka_unit_test(a_distant_timer_makes_no_wake_ups),
        cmocka_unit_test(an_unread_failure_is_reported),
        cmocka_unit_test(bad_arguments_are_refused),
    };
    return RUN_ON_BOTH_KINDS(tests);
}
