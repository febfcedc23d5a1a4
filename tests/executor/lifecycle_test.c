#include "tests/support/executor_kit.h"

#include <stdlib.h>

static void ignore_failure(const fx_failure *failure, void *context) {
    (void)context;
    CHECK(failure->error == -EINTR);
}

static fx_executor *make_quiet(int threads, int64_t capacity) {
    fx_executor_config config = sized(threads, threads, capacity);
    config.on_failure = ignore_failure;
    return make(config);
}

TEST(states_only_advance) {
    fx_executor *executor = make(sized(1, 1, 1));
    gate g;
    occupy(executor, &g, 1);
    assert_int_equal(fx_executor_state(executor), FX_EXECUTOR_RUNNING);
    fx_executor_shutdown(executor);
    assert_int_equal(fx_executor_state(executor), FX_EXECUTOR_SHUTDOWN);
    fx_executor_shutdown_now(executor, NULL, NULL);
    fx_executor_shutdown(executor);
    assert_int_equal(fx_executor_state(executor), FX_EXECUTOR_STOPPING);
    /* A task that ignores its interrupt delays termination. */
    assert_int_equal(fx_executor_await_termination(executor, FX_MS(2)), -ETIMEDOUT);
    gate_open(&g, 1);
    assert_int_equal(fx_executor_await_termination(executor, KIT_PATIENCE), 0);
    assert_int_equal(fx_executor_shutdown_now(executor, NULL, NULL), 0);
    assert_int_equal(fx_executor_shutdown(executor), 0);
    assert_int_equal(fx_executor_state(executor), FX_EXECUTOR_TERMINATED);
    assert_int_equal(fx_executor_destroy(executor), 0);
}

static int count_unless_interrupted(void *counter) {
    return fx_interrupted() ? -EINTR : count_up(counter);
}

TEST(shutdown_finishes_queued_tasks_and_interrupts_none) {
    fx_executor *executor = make(sized(2, 2, 100));
    gate g;
    occupy(executor, &g, 2);
    atomic_int runs = 0;
    for (int i = 0; i < 100; i++)
        assert_int_equal(fx_executor_execute(executor, count_unless_interrupted, &runs), 0);
    fx_executor_shutdown(executor);
    gate_open(&g, 2);
    assert_int_equal(fx_executor_await_termination(executor, FX_SEC(30)), 0);
    assert_int_equal(runs, 100);
    fx_executor_destroy(executor);
}

static int shut_down_and_submit(void *executor) {
    fx_executor_shutdown(executor);
    return fx_executor_execute(executor, do_nothing, NULL) == -ESHUTDOWN ? 0 : 1;
}

TEST(after_shutdown_the_pools_own_tasks_are_refused_too) {
    fx_executor *executor = make(sized(2, 2, 10));
    assert_int_equal(finish(submit_run(executor, shut_down_and_submit, executor)), 0);
    fx_executor_destroy(executor);
}

TEST(shutdown_now_interrupts_and_shows_the_queue_in_order_once) {
    enum {
        QUEUED = 50
    };
    static trail shown;
    fx_executor *executor = make_quiet(2, QUEUED);
    sem_t started;
    sem_init(&started, 0, 0);
    fx_future *sleepers[2];
    for (int i = 0; i < 2; i++) {
        sleepers[i] = submit_run(executor, post_then_sleep, &started);
        sem_await(&started);
    }
    atomic_int runs[QUEUED] = {0};
    fx_future *first = submit_run(executor, count_up, &runs[0]);
    fx_future *cancelled = submit_run(executor, count_up, NULL);
    assert_true(fx_future_cancel(cancelled, false));
    for (int i = 1; i < QUEUED; i++)
        assert_int_equal(fx_executor_execute(executor, count_up, &runs[i]), 0);

    fx_executor_shutdown(executor);
    assert_int_equal(fx_executor_shutdown_now(executor, trail_unstarted, &shown), 0);
    assert_int_equal(fx_executor_shutdown_now(executor, trail_unstarted, &shown), 0);
    assert_int_equal(fx_future_state(first), FX_FUTURE_CANCELLED);
    fx_executor_destroy(executor);
    assert_int_equal(shown.length, QUEUED);
    for (int i = 0; i < QUEUED; i++) {
        assert_ptr_equal(shown.steps[i], &runs[i]);
        assert_int_equal(runs[i], 0);
    }
    for (int i = 0; i < 2; i++) {
        assert_int_equal(fx_future_error(sleepers[i]), -EINTR);
        fx_future_release(sleepers[i]);
    }
    fx_future_release(first);
    fx_future_release(cancelled);
}

TEST(shutdown_now_takes_back_a_batch_that_a_worker_had_claimed) {
    enum {
        SHORT = 2000,
        BEHIND = 1000
    };
    static trail shown;
    static atomic_int runs[BEHIND];
    fx_executor *executor = make_quiet(1, 4096);
    gate g;
    occupy(executor, &g, 1);
    sem_t started;
    sem_init(&started, 0, 0);
    for (int i = 0; i < SHORT; i++)
        assert_int_equal(fx_executor_execute(executor, do_nothing, NULL), 0);
    assert_int_equal(fx_executor_execute(executor, post_then_sleep, &started), 0);
    for (int i = 0; i < BEHIND; i++)
        assert_int_equal(fx_executor_execute(executor, count_up, &runs[i]), 0);
    gate_open(&g, 1);
    sem_await(&started);
    assert_int_equal(stats_of(executor).queued, BEHIND);
    fx_executor_shutdown_now(executor, trail_unstarted, &shown);
    fx_executor_destroy(executor);
    assert_int_equal(shown.length, BEHIND);
    for (int i = 0; i < BEHIND; i++)
        assert_ptr_equal(shown.steps[i], &runs[i]);
}

static int stop_own_pool(void *executor) {
    fx_executor_shutdown_now(executor, NULL, NULL);
    return fx_interrupted() ? 0 : 1;
}

TEST(shutdown_now_interrupts_the_worker_that_calls_it) {
    fx_executor *executor = make(sized(1, 1, 1));
    assert_int_equal(finish(submit_run(executor, stop_own_pool, executor)), 0);
    fx_executor_destroy(executor);
}

TEST(a_pool_with_no_workers_terminates_inside_shutdown) {
    fx_executor *executor = make(sized(2, 2, 2));
    fx_executor_shutdown(executor);
    assert_int_equal(fx_executor_state(executor), FX_EXECUTOR_TERMINATED);
    assert_int_equal(fx_executor_prestart(executor), 0);
    fx_executor_destroy(executor);
}

TEST(await_termination_times_out_and_starts_no_shutdown) {
    fx_executor *executor = make(sized(1, 1, 1));
    assert_int_equal(fx_executor_await_termination(executor, INT64_MIN), -ETIMEDOUT);
    int64_t start = fx_now();
    assert_int_equal(fx_executor_await_termination(executor, FX_MS(3)), -ETIMEDOUT);
    assert_true(fx_now() - start >= FX_MS(3));
    assert_int_equal(fx_executor_state(executor), FX_EXECUTOR_RUNNING);
    fx_executor_destroy(executor);
}

static int wait_for_own_pool(void *executor) {
    CHECK(fx_executor_destroy(executor) == -EDEADLK);
    CHECK(fx_executor_await_termination(executor, FX_FOREVER) == -EDEADLK);
    CHECK(fx_executor_await_idle(executor, FX_FOREVER) == -EDEADLK);
    return fx_executor_state(executor);
}

TEST(a_task_cannot_wait_for_its_own_pool) {
    fx_executor *executor = make(sized(1, 1, 1));
    assert_int_equal(finish(submit_run(executor, wait_for_own_pool, executor)), 0);
    fx_executor_destroy(executor);
}

static int destroy_inner_pool(void *started) {
    fx_executor *inner = make_quiet(1, 1);
    CHECK(fx_executor_execute(inner, post_then_sleep, started) == 0);
    CHECK(fx_executor_await_termination(inner, FX_FOREVER) == -EINTR);
    CHECK(fx_executor_await_termination(inner, 0) == -ETIMEDOUT);
    CHECK(fx_executor_destroy(inner) == 0);
    return fx_interrupted() ? 0 : 1;
}

TEST(an_interrupted_destroy_stops_the_pool_and_still_waits) {
    fx_executor *outer = make(sized(1, 1, 1));
    sem_t started;
    sem_init(&started, 0, 0);
    fx_future *future = submit_run(outer, destroy_inner_pool, &started);
    sem_await(&started);
    fx_executor_shutdown_now(outer, NULL, NULL);
    assert_int_equal(finish(future), 0);
    fx_executor_destroy(outer);
}

/* ---- Submitters racing with shutdown */

static struct {
    fx_executor *executor;
    atomic_int accepted, shown;
    task_counts counts;
} race;

static void count_shown(const fx_task *task, void *context) {
    (void)task;
    count_up(context);
}

static int racer(void *arg) {
    for (;;) {
        fx_task task = counted_task(&race.counts);
        int error = fx_executor_submit_timed(race.executor, &task, arg ? FX_FOREVER : 0, NULL);
        if (error == -ESHUTDOWN)
            return 0;
        CHECK(error == 0 || error == -ETIMEDOUT);
        if (error)
            sched_yield();
        else
            count_up(&race.accepted);
    }
}

static int stop_race(void *arg) {
    (void)arg;
    return fx_executor_shutdown_now(race.executor, count_shown, &race.shown);
}

TEST(a_submit_that_races_with_shutdown_has_one_fate) {
    static const int64_t capacities[] = {0, 1, 100, 5000};
    for (int round = 0; round < 120; round++) {
        race.accepted = race.counts.runs = race.shown = race.counts.cleanups = 0;
        race.executor = make(sized(round % 3, 4, capacities[round % 4]));
        side_thread sides[3];
        side_start(&sides[0], racer, NULL);
        side_start(&sides[1], racer, &race);
        EVENTUALLY(race.accepted >= round * 3);
        bool now = round % 5 < 3;
        if (now)
            side_start(&sides[2], stop_race, NULL);
        assert_int_equal(now ? stop_race(NULL) : fx_executor_shutdown(race.executor), 0);
        for (int i = 0; i < (now ? 3 : 2); i++)
            assert_int_equal(side_join(&sides[i]), 0);
        fx_executor_destroy(race.executor);
        assert_int_equal(race.counts.runs + race.shown, race.accepted);
        assert_int_equal(race.counts.cleanups, race.accepted);
    }
}

TEST(pools_are_independent) {
    fx_executor *a = make(sized(2, 2, 4));
    fx_executor *b = make(sized(2, 2, 4));
    assert_int_equal(finish(submit_run(a, do_nothing, NULL)), 0);
    assert_int_equal(finish(submit_run(b, do_nothing, NULL)), 0);
    fx_executor_destroy(a);
    fx_executor *c = make(sized(2, 2, 4));
    assert_int_equal(finish(submit_run(b, do_nothing, NULL)), 0);
    assert_int_equal(finish(submit_run(c, do_nothing, NULL)), 0);
    fx_executor_destroy(b);
    fx_executor_destroy(c);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(states_only_advance),
        cmocka_unit_test(shutdown_finishes_queued_tasks_and_interrupts_none),
        cmocka_unit_test(after_shutdown_the_pools_own_tasks_are_refused_too),
        cmocka_unit_test(shutdown_now_interrupts_and_shows_the_queue_in_order_once),
        cmocka_unit_test(shutdown_now_takes_back_a_batch_that_a_worker_had_claimed),
        cmocka_unit_test(shutdown_now_interrupts_the_worker_that_calls_it),
        cmocka_unit_test(a_pool_with_no_workers_terminates_inside_shutdown),
        cmocka_unit_test(await_termination_times_out_and_starts_no_shutdown),
        cmocka_unit_test(a_task_cannot_wait_for_its_own_pool),
        cmocka_unit_test(an_interrupted_destroy_stops_the_pool_and_still_waits),
        cmocka_unit_test(a_submit_that_races_with_shutdown_has_one_fate),
        cmocka_unit_test(pools_are_independent),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
