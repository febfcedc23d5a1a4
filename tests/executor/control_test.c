/* Live settings, hooks and statistics. */
#include "tests/support/executor_kit.h"

#include "core/base/clock.h"

#include <string.h>

static struct {
    fx_executor *executor;
    char events[64];
    size_t length;
} story;

static void tell(char event) {
    story.events[story.length++] = event;
}

static void on_start(int worker, void *context) {
    CHECK(worker == fx_worker_index() && context == &story);
    tell('[');
}

static void on_exit_(int worker, void *context) {
    CHECK(worker == fx_worker_index() && context == &story);
    tell(']');
}

static void before(const fx_task *task, void *context) {
    (void)context;
    CHECK(stats_of(story.executor).active == 1);
    tell(task->name ? task->name[0] : '<');
}

static void after(const fx_task *task, int error, void *context) {
    (void)task;
    (void)context;
    tell(error ? '!' : '>');
}

static void on_terminate(void *context) {
    (void)context;
    CHECK(fx_executor_state(story.executor) == FX_EXECUTOR_SHUTDOWN);
    CHECK(stats_of(story.executor).pool_size == 0);
    CHECK(fx_executor_await_termination(story.executor, FX_FOREVER) == -EDEADLK);
    tell('.');
}

static void on_failure(const fx_failure *failure, void *context) {
    (void)context;
    CHECK(strcmp(failure->pool, "story") == 0 && failure->task->run == fail_with);
    tell('F');
}

TEST(hooks_surround_each_thread_and_task_and_a_failure_ends_no_worker) {
    fx_executor_config config = sized(1, 1, 10);
    config.name = "story";
    config.on_thread_start = on_start;
    config.on_thread_exit = on_exit_;
    config.before_task = before;
    config.after_task = after;
    config.on_terminate = on_terminate;
    config.on_failure = on_failure;
    config.context = &story;
    story.executor = make(config);
    gate g;
    occupy(story.executor, &g, 1);
    int code = 3;
    assert_int_equal(fx_executor_execute(story.executor, fail_with, &code), 0);
    fx_future *cancelled = submit_run(story.executor, do_nothing, NULL);
    assert_true(fx_future_cancel(cancelled, false));
    fx_future_release(cancelled);
    fx_task named = {.run = do_nothing, .name = "n"};
    assert_int_equal(fx_executor_execute_task(story.executor, &named), 0);
    gate_open(&g, 1);
    fx_executor_shutdown(story.executor);
    assert_int_equal(fx_executor_await_termination(story.executor, KIT_PATIENCE), 0);
    assert_string_equal(story.events, "[<><!Fn>].");
    fx_executor_destroy(story.executor);
}

TEST(counts_are_exact_at_rest_and_after_termination) {
    failure_log failures = {0};
    fx_executor_config config = sized(2, 3, 4);
    config.on_failure = log_failure;
    config.context = &failures;
    fx_executor *executor = make(config);
    gate g;
    occupy(executor, &g, 2);
    int code = 1;
    for (int i = 0; i < 3; i++)
        assert_int_equal(fx_executor_execute(executor, fail_with, &code), 0);
    fx_future *future = submit_run(executor, do_nothing, NULL);
    assert_int_equal(fx_executor_execute(executor, gate_task, &g), 0);
    gate_await(&g, 1);
    assert_int_equal(fx_executor_execute(executor, do_nothing, NULL), -EAGAIN);
    assert_true(fx_future_cancel(future, false));
    fx_future_release(future);

    fx_executor_stats stats = stats_of(executor);
    assert_true(stats.pool_size == 3 && stats.active == 3 && stats.queued == 3);
    assert_true(stats.completed == 0 && stats.cancelled == 1 && stats.rejected == 1);
    assert_int_equal(fx_executor_await_idle(executor, FX_MS(1)), -ETIMEDOUT);
    gate_open(&g, 3);
    fx_executor_shutdown(executor);
    assert_int_equal(fx_executor_await_termination(executor, KIT_PATIENCE), 0);
    stats = stats_of(executor);
    assert_true(stats.pool_size == 0 && stats.active == 0 && stats.queued == 0);
    assert_true(stats.completed == 6 && stats.failed == 3 && stats.largest == 3);
    assert_int_equal(failures.count, 3);
    fx_executor_destroy(executor);
}

static int compute_then_sleep(void *arg) {
    (void)arg;
    for (int64_t end = fx__thread_cpu_time() + FX_US(200); fx__thread_cpu_time() < end;)
        continue;
    return fx_sleep(FX_MS(1));
}

static double mean(fx_histogram histogram) {
    return histogram.sum / (double)histogram.count;
}

TEST(samples_tell_queueing_from_waiting_from_computing) {
    enum {
        TASKS = 100
    };
    for (int sampling = 0; sampling <= 1; sampling++) {
        fx_executor_config config = sized(1, 1, TASKS);
        config.sampling = sampling;
        fx_executor *executor = make(config);
        for (int i = 0; i < TASKS; i++)
            assert_int_equal(fx_executor_execute(executor, compute_then_sleep, NULL), 0);
        assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
        fx_executor_stats stats = stats_of(executor);
        fx_executor_destroy(executor);
        assert_in_range(stats.wall_time.count, sampling * TASKS / 2, sampling * TASKS);
        if (!sampling)
            continue;
        assert_true(mean(stats.cpu_time) >= FX_US(200));
        assert_true(mean(stats.wall_time) - mean(stats.cpu_time) >= FX_US(500));
        assert_true(mean(stats.queue_time) > 0);
        for (int i = 0; FX_HISTOGRAM_BOUND(i) < FX_MS(1); i++)
            assert_int_equal(stats.wall_time.buckets[i], 0);
    }
}

TEST(a_setter_that_would_break_the_config_changes_nothing) {
    fx_executor *executor = make(sized(2, 4, 1));
    assert_int_equal(fx_executor_set_core_threads(executor, 5), -EINVAL);
    assert_int_equal(fx_executor_set_core_threads(executor, -1), -EINVAL);
    assert_int_equal(fx_executor_set_max_threads(executor, 1), -EINVAL);
    assert_int_equal(fx_executor_set_keep_alive(executor, -1), -EINVAL);
    assert_int_equal(fx_executor_set_rejection(executor, FX_REJECT_CUSTOM), -EINVAL);
    assert_int_equal(fx_executor_set_keep_alive(executor, 0), 0);
    assert_int_equal(fx_executor_set_core_timeout(executor, true), -EINVAL);
    assert_int_equal(fx_executor_set_core_threads(NULL, 1), -EINVAL);
    assert_true(stats_of(executor).core_threads == 2 && stats_of(executor).max_threads == 4);
    fx_executor_destroy(executor);

    executor = make(fx_preset_single(1));
    assert_int_equal(fx_executor_set_max_threads(executor, 2), -EINVAL);
    assert_int_equal(fx_executor_set_rejection(executor, FX_REJECT_BLOCK), 0);
    fx_executor_destroy(executor);
}

TEST(raising_core_starts_workers_for_the_queued_tasks_only) {
    fx_executor *executor = make(sized(1, 8, 10));
    gate g;
    occupy(executor, &g, 1);
    for (int i = 0; i < 2; i++)
        assert_int_equal(fx_executor_execute(executor, gate_task, &g), 0);
    assert_int_equal(fx_executor_set_core_threads(executor, 6), 0);
    assert_int_equal(stats_of(executor).pool_size, 3);
    gate_await(&g, 2);
    assert_int_equal(fx_executor_execute(executor, gate_task, &g), 0);
    assert_int_equal(stats_of(executor).pool_size, 4);
    gate_open(&g, 4);
    fx_executor_destroy(executor);
}

TEST(idle_workers_follow_a_lower_core_and_a_shorter_keep_alive) {
    fx_executor *executor = make(sized(4, 4, 1));
    assert_int_equal(fx_executor_prestart_all(executor), 4);
    assert_int_equal(fx_executor_set_core_threads(executor, 2), 0);
    assert_int_equal(finish(submit_run(executor, do_nothing, NULL)), 0);
    assert_int_equal(stats_of(executor).pool_size, 4);
    assert_int_equal(fx_executor_set_keep_alive(executor, FX_MS(1)), 0);
    EVENTUALLY(stats_of(executor).pool_size == 2);
    assert_int_equal(fx_executor_set_core_timeout(executor, true), 0);
    EVENTUALLY(stats_of(executor).pool_size == 0);
    fx_executor_destroy(executor);
}

static int pass_gate_uninterrupted(void *g) {
    gate_task(g);
    return fx_interrupted();
}

TEST(lowering_max_retires_idle_workers_now_and_busy_ones_after_their_task) {
    for (int capacity = 0; capacity <= 5; capacity += 5) {
        fx_executor *executor = make(sized(5, 5, capacity));
        assert_int_equal(fx_executor_prestart_all(executor), 5);
        gate g;
        gate_init(&g);
        fx_future *busy[3];
        for (int i = 0; i < 3; i++)
            busy[i] = submit_run(executor, pass_gate_uninterrupted, &g);
        gate_await(&g, 3);
        assert_int_equal(fx_executor_set_core_threads(executor, 1), 0);
        assert_int_equal(fx_executor_set_max_threads(executor, 1), 0);
        EVENTUALLY(stats_of(executor).pool_size == 3);
        for (int i = 0; i < capacity; i++)
            assert_int_equal(fx_executor_execute(executor, gate_task, &g), 0);
        gate_open(&g, 3 + capacity);
        for (int i = 0; i < 3; i++)
            assert_int_equal(finish(busy[i]), 0);
        EVENTUALLY(stats_of(executor).pool_size == 1);
        fx_executor_destroy(executor);
        assert_int_equal(g.passed, 3 + capacity);
    }
}

TEST(a_higher_max_and_a_new_policy_apply_from_the_next_refusal) {
    fx_executor *executor = make(sized(1, 1, 1));
    gate g;
    occupy(executor, &g, 1);
    assert_int_equal(fx_executor_execute(executor, gate_task, &g), 0);
    assert_int_equal(fx_executor_set_max_threads(executor, 2), 0);
    assert_int_equal(stats_of(executor).pool_size, 1);
    assert_int_equal(fx_executor_execute(executor, gate_task, &g), 0);
    assert_int_equal(fx_executor_execute(executor, gate_task, &g), -EAGAIN);
    assert_int_equal(fx_executor_set_rejection(executor, FX_REJECT_DISCARD), 0);
    assert_int_equal(fx_executor_execute(executor, gate_task, &g), 0);
    gate_open(&g, 3);
    fx_executor_destroy(executor);
    assert_int_equal(g.passed, 3);
}

static int use_own_scratch(void *scratch) {
    int index = fx_worker_index();
    CHECK(index >= 0 && index < 3);
    ((long *)scratch)[index]++;
    return 0;
}

TEST(worker_indices_are_private_and_stay_below_max_as_threads_come_and_go) {
    fx_executor_config config = fx_preset_cached(3);
    config.keep_alive = 0;
    config.rejection = FX_REJECT_BLOCK;
    fx_executor *executor = make(config);
    long scratch[3] = {0};
    for (int i = 0; i < 1000; i++)
        assert_int_equal(fx_executor_execute(executor, use_own_scratch, scratch), 0);
    assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
    assert_int_equal(scratch[0] + scratch[1] + scratch[2], 1000);
    assert_int_equal(fx_worker_index(), -1);
    fx_executor_destroy(executor);
}

static int read_stack_size(void *size) {
    pthread_attr_t attr;
    CHECK(pthread_getattr_np(pthread_self(), &attr) == 0);
    CHECK(pthread_attr_getstacksize(&attr, size) == 0);
    return pthread_attr_destroy(&attr);
}

TEST(threads_get_the_stack_size_asked_for) {
    fx_executor_config config = fx_preset_cpu_bound(1);
    config.stack_size = 40 << 20;
    fx_executor *executor = make(config);
    size_t size = 0;
    assert_int_equal(finish(submit_run(executor, read_stack_size, &size)), 0);
    assert_in_range(size, config.stack_size, 2 * config.stack_size);
    fx_executor_destroy(executor);
}

static void expect_settings(fx_executor *executor, fx_executor_config expected) {
    fx_executor_config seen;
    assert_int_equal(fx_executor_get_core_threads(executor, &seen.core_threads), 0);
    assert_int_equal(seen.core_threads, expected.core_threads);
    assert_int_equal(fx_executor_get_max_threads(executor, &seen.max_threads), 0);
    assert_int_equal(seen.max_threads, expected.max_threads);
    assert_int_equal(fx_executor_get_keep_alive(executor, &seen.keep_alive), 0);
    assert_int_equal(seen.keep_alive, expected.keep_alive);
    assert_int_equal(fx_executor_get_core_timeout(executor, &seen.core_timeout), 0);
    assert_int_equal(seen.core_timeout, expected.core_timeout);
    assert_int_equal(fx_executor_get_rejection(executor, &seen.rejection), 0);
    assert_int_equal(seen.rejection, expected.rejection);
}

TEST(getters_give_the_config_and_then_each_change) {
    fx_executor_config config = sized(1, 3, 4);
    fx_executor *executor = make(config);
    expect_settings(executor, config);
    config.core_threads = config.max_threads = 2;
    config.keep_alive = FX_SEC(7);
    config.core_timeout = true;
    config.rejection = FX_REJECT_CALLER_RUNS;
    assert_int_equal(fx_executor_set_core_threads(executor, config.core_threads), 0);
    assert_int_equal(fx_executor_set_max_threads(executor, config.max_threads), 0);
    assert_int_equal(fx_executor_set_keep_alive(executor, config.keep_alive), 0);
    assert_int_equal(fx_executor_set_core_timeout(executor, config.core_timeout), 0);
    assert_int_equal(fx_executor_set_rejection(executor, config.rejection), 0);
    expect_settings(executor, config);
    assert_int_equal(fx_executor_get_core_threads(executor, NULL), -EINVAL);
    assert_int_equal(fx_executor_get_core_threads(NULL, &config.core_threads), -EINVAL);
    assert_int_equal(config.core_threads, 2);
    fx_executor_destroy(executor);

    executor = make((fx_executor_config)FX_EXECUTOR_CONFIG_INIT);
    assert_int_equal(fx_executor_get_max_threads(executor, &config.max_threads), 0);
    assert_true(config.max_threads >= 1);
    fx_executor_destroy(executor);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(hooks_surround_each_thread_and_task_and_a_failure_ends_no_worker),
        cmocka_unit_test(counts_are_exact_at_rest_and_after_termination),
        cmocka_unit_test(samples_tell_queueing_from_waiting_from_computing),
        cmocka_unit_test(a_setter_that_would_break_the_config_changes_nothing),
        cmocka_unit_test(getters_give_the_config_and_then_each_change),
        cmocka_unit_test(raising_core_starts_workers_for_the_queued_tasks_only),
        cmocka_unit_test(idle_workers_follow_a_lower_core_and_a_shorter_keep_alive),
        cmocka_unit_test(lowering_max_retires_idle_workers_now_and_busy_ones_after_their_task),
        cmocka_unit_test(a_higher_max_and_a_new_policy_apply_from_the_next_refusal),
        cmocka_unit_test(worker_indices_are_private_and_stay_below_max_as_threads_come_and_go),
        cmocka_unit_test(threads_get_the_stack_size_asked_for),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
