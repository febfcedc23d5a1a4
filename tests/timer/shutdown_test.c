#include "tests/support/service_kit.h"

static fx_future *repeat(fx_executor *executor, fx_run_fn fn, void *arg, int64_t period) {
    fx_future *future = NULL;
    CHECK(fx_executor_schedule_at_fixed_rate(executor, fn, arg, 0, period, &future) == 0);
    return future;
}

TEST(a_delayed_task_still_runs_and_termination_waits) {
    fx_executor *executor = make_either(1, NULL);
    fx_future *future = schedule_run(executor, do_nothing, NULL, FX_MS(20));
    fx_executor_shutdown(executor);
    assert_int_equal(fx_executor_schedule(executor, echo, NULL, 0, NULL), -ESHUTDOWN);
    assert_int_equal(fx_executor_await_termination(executor, KIT_PATIENCE), 0);
    assert_int_equal(fx_future_state(future), FX_FUTURE_SUCCEEDED);
    assert_int_equal(stats_of(executor).rejected, 1);
    fx_executor_destroy(executor);
    fx_future_release(future);
}

TEST(cancelling_the_last_timer_lets_it_terminate) {
    fx_executor *executor = make_either(1, NULL);
    fx_future *future = schedule_run(executor, do_nothing, NULL, AN_HOUR);
    fx_executor_shutdown(executor);
    assert_int_equal(fx_executor_await_termination(executor, FX_MS(5)), -ETIMEDOUT);
    assert_int_equal(fx_future_cancel_after(future, FX_MS(1)), 0);
    assert_int_equal(fx_executor_await_termination(executor, KIT_PATIENCE), 0);
    fx_executor_destroy(executor);
    assert_int_equal(finish(future), -ECANCELED);
}

TEST(with_the_policy_off_only_due_tasks_run) {
    fx_executor_config config = fx_preset_single(16);
    config.delayed_after_shutdown = false;
    fx_executor *executor = make_either_from(config);
    gate g;
    occupy(executor, &g, 1);
    fx_future *due = schedule_run(executor, do_nothing, NULL, 0);
    fx_future *later = schedule_run(executor, do_nothing, NULL, AN_HOUR);
    fx_executor_shutdown(executor);
    assert_int_equal(fx_future_state(later), FX_FUTURE_CANCELLED);
    gate_open(&g, 1);
    assert_int_equal(finish(due), 0);
    assert_int_equal(fx_executor_await_termination(executor, KIT_PATIENCE), 0);
    fx_executor_destroy(executor);
    fx_future_release(later);
}

TEST(shutdown_ends_a_waiting_series_at_once_and_a_running_one_after_its_run) {
    fx_executor *executor = make_either(1, NULL);
    gate g;
    gate_init(&g);
    atomic_int runs = 0;
    fx_future *waiting = repeat(executor, do_nothing, NULL, AN_HOUR);
    fx_future *running = repeat(executor, gate_task, &g, 1);
    gate_await(&g, 1);
    fx_future *queued = repeat(executor, count_up, &runs, 1);
    EVENTUALLY(stats_of(executor).timers == 1);
    fx_executor_shutdown(executor);
    assert_int_equal(fx_future_state(waiting), FX_FUTURE_CANCELLED);
    assert_int_equal(fx_future_state(queued), FX_FUTURE_CANCELLED);
    assert_int_equal(fx_future_state(running), FX_FUTURE_PENDING);
    gate_open(&g, 1);
    assert_int_equal(finish(running), -ECANCELED);
    fx_executor_destroy(executor);
    assert_int_equal(runs, 0);
    fx_future_release(waiting);
    fx_future_release(queued);
}

TEST(a_series_can_outlast_shutdown_but_not_shutdown_now_or_destroy) {
    for (int now = 0; now < 2; now++) {
        fx_executor_config config = fx_preset_single(16);
        config.periodic_after_shutdown = true;
        fx_executor *executor = make_either_from(config);
        atomic_int runs = 0;
        fx_future *future = repeat(executor, count_up, &runs, FX_US(100));
        fx_executor_shutdown(executor);
        int before = runs;
        EVENTUALLY(atomic_load(&runs) > before + 3);
        if (now) {
            fx_executor_shutdown_now(executor, NULL, NULL);
            assert_int_equal(fx_executor_await_termination(executor, KIT_PATIENCE), 0);
        }
        fx_executor_destroy(executor);
        assert_int_equal(finish(future), -ECANCELED);
    }
}

TEST(shutdown_now_shows_the_timers_in_order_and_cancels_them) {
    fx_executor *executor = make_either(1, NULL);
    static trail shown;
    atomic_store(&shown.length, 0);
    static const int hours[] = {2, 0, 3, 1};
    fx_future *futures[4];
    for (int i = 0; i < 4; i++)
        futures[hours[i]] =
            schedule_run(executor, do_nothing, &futures[hours[i]], (hours[i] + 1) * AN_HOUR);
    fx_executor_shutdown_now(executor, trail_unstarted, &shown);
    fx_executor_shutdown_now(executor, trail_unstarted, &shown);
    assert_int_equal(shown.length, 4);
    for (int i = 0; i < 4; i++) {
        assert_ptr_equal(shown.steps[i], &futures[i]);
        assert_int_equal(finish(futures[i]), -ECANCELED);
    }
    assert_int_equal(fx_executor_await_termination(executor, KIT_PATIENCE), 0);
    assert_int_equal(stats_of(executor).cancelled, 4);
    fx_executor_destroy(executor);
}

TEST(destroy_reports_the_timers_that_nobody_holds_and_leaves_no_thread) {
    failure_log log = {0};
    int threads = thread_count();
    fx_executor *executor = make_either(1, &log);
    fx_future *held = schedule_run(executor, do_nothing, NULL, AN_HOUR);
    assert_int_equal(fx_executor_schedule(executor, echo, NULL, AN_HOUR, NULL), 0);
    fx_executor_destroy(executor);
    assert_int_equal(finish(held), -ECANCELED);
    assert_int_equal(log.count, 1);
    assert_int_equal(log.last_error, -ECANCELED);
    EVENTUALLY(thread_count() <= threads);
}

typedef struct {
    fx_executor *executor;
    atomic_int accepted, fates, cleanups;
} race;

static int have_fate(void *r) {
    return count_up(&((race *)r)->fates);
}

static void be_shown(const fx_task *task, void *context) {
    have_fate(task->arg);
}

static void clean_up(void *r) {
    count_up(&((race *)r)->cleanups);
}

static int schedule_until_refused(void *arg) {
    race *r = arg;
    fx_task task = {.run = have_fate, .arg = r, .cleanup = clean_up};
    int error = 0;
    for (int i = 0; !error && i < 2000; i++)
        if (!(error = fx_executor_schedule_task(r->executor, &task, i % 50 * FX_US(2), NULL)))
            count_up(&r->accepted);
    return error == -ESHUTDOWN ? 0 : error;
}

TEST(scheduling_that_races_with_shutdown_has_one_fate) {
    for (long round = 0; round < kit_rounds(200); round++) {
        race r = {.executor = make_either(2, NULL)};
        side_thread sides[2];
        for (int i = 0; i < 2; i++)
            side_start(&sides[i], schedule_until_refused, &r);
        fx_sleep(round % 10 * FX_US(40));
        if (round % 2)
            fx_executor_shutdown_now(r.executor, be_shown, NULL);
        else
            fx_executor_shutdown(r.executor);
        for (int i = 0; i < 2; i++)
            assert_int_equal(side_join(&sides[i]), 0);
        assert_int_equal(fx_executor_await_termination(r.executor, KIT_PATIENCE), 0);
        fx_executor_destroy(r.executor);
        assert_int_equal(r.fates, r.accepted);
        assert_int_equal(r.cleanups, r.accepted);
    }
}

static int cancel_it(void *future) {
    fx_future_cancel(future, false);
    return 0;
}

TEST(a_cancel_may_race_with_the_due_time_and_with_destroy) {
    for (long round = 0; round < kit_rounds(400); round++) {
        fx_executor *executor = make_either(1, NULL);
        fx_future *future = round % 2 ? repeat(executor, do_nothing, NULL, FX_US(20))
                                      : schedule_run(executor, do_nothing, NULL, round * 100);
        side_thread side;
        side_start(&side, cancel_it, future);
        fx_sleep(round % 5 * FX_US(10));
        fx_executor_destroy(executor);
        side_join(&side);
        assert_int_not_equal(fx_future_state(future), FX_FUTURE_PENDING);
        fx_future_release(future);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_delayed_task_still_runs_and_termination_waits),
        cmocka_unit_test(cancelling_the_last_timer_lets_it_terminate),
        cmocka_unit_test(with_the_policy_off_only_due_tasks_run),
        cmocka_unit_test(shutdown_ends_a_waiting_series_at_once_and_a_running_one_after_its_run),
        cmocka_unit_test(a_series_can_outlast_shutdown_but_not_shutdown_now_or_destroy),
        cmocka_unit_test(shutdown_now_shows_the_timers_in_order_and_cancels_them),
        cmocka_unit_test(destroy_reports_the_timers_that_nobody_holds_and_leaves_no_thread),
        cmocka_unit_test(scheduling_that_races_with_shutdown_has_one_fate),
        cmocka_unit_test(a_cancel_may_race_with_the_due_time_and_with_destroy),
    };
    return RUN_ON_BOTH_KINDS(tests);
}
