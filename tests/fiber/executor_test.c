/* The fiber executor as an executor: settings, the bound, shutdown, hooks and statistics. */
#include "tests/support/waiting_kit.h"

#include <dlfcn.h>
#include <signal.h>
#include <string.h>

static fx_executor *executor;
static fx_latch *latch;
static failure_log failures;

static void open_with(int carriers, int64_t max_fibers) {
    fx_fiber_config config = on_carriers(carriers);
    config.max_fibers = max_fibers;
    config.on_failure = log_failure;
    config.context = memset(&failures, 0, sizeof failures);
    executor = make_fibers(config);
    assert_int_equal(fx_latch_create(&latch, 1), 0);
}

static int close_all(void **state) {
    fx_latch_count_down(latch);
    int error = fx_executor_destroy(executor);
    fx_latch_destroy(latch);
    return error;
}

static int await_latch(void *unused) {
    return fx_latch_wait(latch, FX_FOREVER);
}

static void park(int count) {
    for (int i = 0; i < count; i++)
        assert_int_equal(fx_executor_execute(executor, await_latch, NULL), 0);
    EVENTUALLY(stats_of(executor).active == count);
}

#define assert_refused(field, value)                                                               \
    do {                                                                                           \
        fx_fiber_config config = FX_FIBER_CONFIG_INIT;                                             \
        config.field = value;                                                                      \
        assert_int_equal(fx_executor_create_fibers(&executor, &config), -EINVAL);                  \
        assert_non_null(strstr(fx_error_detail(), #field));                                        \
    } while (0)

TEST(bad_settings_are_refused_by_name) {
    assert_refused(carriers, 0);
    assert_refused(carriers, FX_MAX_THREADS + 1);
    assert_refused(max_fibers, 0);
    assert_refused(max_fibers, FX_UNBOUNDED);
    assert_refused(stack_size, 4096);
    assert_refused(stack_size, SIZE_MAX);
    assert_refused(pinning, "sideways");
    assert_int_equal(fx_executor_create_fibers(&executor, &(fx_fiber_config){0}), -EINVAL);
    assert_int_equal(fx_executor_create_fibers(NULL, NULL), -EINVAL);
}

TEST(the_defaults_give_a_carrier_for_each_cpu_and_cannot_be_resized) {
    assert_int_equal(fx_executor_create_fibers(&executor, NULL), 0);
    assert_int_equal(stats_of(executor).pool_size, fx_cpu_count());
    assert_int_equal(fx_executor_set_core_threads(executor, 1), -ENOTSUP);
    assert_int_equal(fx_executor_destroy(executor), 0);
}

TEST(results_and_failures_arrive_as_on_threads) {
    int code = -EIO;
    fx_future *future;
    void *result;
    open_with(2, 10);
    assert_int_equal(fx_executor_submit(executor, echo, &code, &future), 0);
    assert_int_equal(fx_future_get(future, FX_FOREVER, &result), 0);
    assert_ptr_equal(result, &code);
    fx_future_release(future);
    assert_int_equal(finish(submit_run(executor, fail_with, &code)), FX_FAILED);
    assert_int_equal(fx_executor_execute(executor, fail_with, &code), 0);
    assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
    assert_int_equal(failures.count, 1);
    assert_int_equal(stats_of(executor).failed, 2);
}

TEST(exactly_max_fibers_tasks_are_accepted) {
    open_with(2, 100);
    park(100);
    assert_int_equal(fx_executor_execute(executor, do_nothing, NULL), -EAGAIN);
    assert_non_null(strstr(fx_error_detail(), "max_fibers (100)"));
    fx_executor_stats stats = stats_of(executor);
    assert_int_equal(stats.queued, 0);
    assert_int_equal(stats.rejected, 1);
    assert_int_equal(stats.queue_capacity, 100);

    fx_latch_count_down(latch);
    assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
    for (int i = 0; i < 100; i++)
        assert_int_equal(fx_executor_execute(executor, do_nothing, NULL), 0);
}

static int submit_patiently(void *unused) {
    return fx_executor_submit_timed(executor, &(fx_task){.run = do_nothing}, FX_FOREVER, NULL);
}

TEST(a_timed_submit_waits_for_a_fiber_to_end) {
    side_thread side;
    open_with(1, 1);
    park(1);
    fx_task task = {.run = do_nothing};
    assert_int_equal(fx_executor_submit_timed(executor, &task, FX_MS(2), NULL), -ETIMEDOUT);
    side_start(&side, submit_patiently, NULL);
    fx_latch_count_down(latch);
    assert_int_equal(side_join(&side), 0);
}

TEST(shutdown_wakes_a_blocked_submitter) {
    side_thread side;
    open_with(1, 1);
    park(1);
    side_start(&side, submit_patiently, NULL);
    assert_int_equal(fx_executor_shutdown(executor), 0);
    assert_int_equal(side_join(&side), -ESHUTDOWN);
}

static int submit_once_all_have_begun(void *unused) {
    await_latch(NULL);
    return submit_patiently(NULL);
}

TEST(the_last_fiber_to_wait_for_room_is_told_that_none_can_come) {
    open_with(1, 3);
    for (int i = 0; i < 3; i++)
        assert_int_equal(fx_executor_execute(executor, submit_once_all_have_begun, NULL), 0);
    fx_latch_count_down(latch);
    assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
    assert_int_equal(failures.count, 1);
    assert_int_equal(failures.last_error, -EDEADLK);
    assert_int_equal(stats_of(executor).completed, 5);
}

TEST(a_due_timer_runs_even_at_the_bound) {
    fx_future *timer;
    open_with(1, 1);
    park(1);
    assert_int_equal(fx_executor_schedule(executor, echo, NULL, FX_MS(1), &timer), 0);
    assert_int_equal(finish(timer), 0);
    assert_int_equal(fx_executor_execute(executor, do_nothing, NULL), -EAGAIN);
}

TEST(cancel_after_interrupts_a_waiting_fiber) {
    open_with(1, 1);
    fx_future *future = submit_run(executor, await_latch, NULL);
    assert_int_equal(fx_future_cancel_after(future, FX_MS(2)), 0);
    assert_int_equal(finish(future), -ECANCELED);
    assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
    assert_int_equal(failures.count, 0);
}

TEST(termination_waits_for_a_cancelled_body) {
    open_with(2, 10);
    fx_future *future = submit_run(executor, await_latch, NULL);
    EVENTUALLY(stats_of(executor).active == 1);
    assert_true(fx_future_cancel(future, false));
    assert_int_equal(finish(future), -ECANCELED);
    assert_int_equal(fx_executor_shutdown(executor), 0);
    assert_int_equal(fx_executor_execute(executor, do_nothing, NULL), -ESHUTDOWN);
    assert_int_equal(fx_executor_await_termination(executor, FX_MS(5)), -ETIMEDOUT);
    fx_latch_count_down(latch);
    assert_int_equal(fx_executor_await_termination(executor, KIT_PATIENCE), 0);
    assert_int_equal(stats_of(executor).pool_size, 0);
}

static int expect_interrupt(void *unused) {
    return await_latch(NULL) == -EINTR ? 0 : -1;
}

TEST(shutdown_now_interrupts_every_task_and_cancels_none) {
    static trail unstarted;
    gate blocker;
    gate_init(&blocker);
    open_with(1, 10);
    fx_future *started = submit_run(executor, expect_interrupt, NULL);
    occupy(executor, &blocker, 1);
    fx_future *waiting = submit_run(executor, expect_interrupt, NULL);
    assert_int_equal(stats_of(executor).queued, 1);
    assert_int_equal(fx_executor_shutdown_now(executor, trail_unstarted, &unstarted), 0);
    gate_open(&blocker, 1);
    assert_int_equal(finish(started), 0);
    assert_int_equal(finish(waiting), 0);
    assert_int_equal(unstarted.length, 0);
}

static int nap_and_count(void *counter) {
    fx_sleep(FX_US(20));
    return count_up(counter);
}

static int submit_until_refused(void *counter) {
    int accepted = 0;
    for (int error; (error = fx_executor_execute(executor, nap_and_count, counter)) != -ESHUTDOWN;)
        accepted += error == 0;
    return accepted;
}

static int sleep_until_stopped(void *stopped) {
    CHECK(fx_sleep(FX_FOREVER) == -EINTR);
    return count_up(stopped);
}

TEST(shutdown_now_reaches_parked_fibers_among_ended_ones) {
    enum {
        PAIRS = 70 /* more stacks than one mapping has */
    };
    atomic_int stopped = 0, napped = 0;
    open_with(1, 2 * PAIRS);
    for (int i = 0; i < PAIRS; i++) {
        assert_int_equal(fx_executor_execute(executor, sleep_until_stopped, &stopped), 0);
        assert_int_equal(fx_executor_execute(executor, nap_and_count, &napped), 0);
    }
    EVENTUALLY(atomic_load(&napped) == PAIRS);
    assert_int_equal(fx_executor_shutdown_now(executor, NULL, NULL), 0);
    assert_int_equal(fx_executor_await_termination(executor, KIT_PATIENCE), 0);
    assert_int_equal(stopped, PAIRS);
}

TEST(a_task_that_races_with_shutdown_runs_or_is_refused) {
    for (long round = kit_rounds(100); round > 0; round--) {
        atomic_int ran = 0;
        side_thread side;
        open_with(2, 50);
        side_start(&side, submit_until_refused, &ran);
        EVENTUALLY(atomic_load(&ran) > 0);
        (void)(round % 2 ? fx_executor_shutdown(executor)
                         : fx_executor_shutdown_now(executor, NULL, NULL));
        int accepted = side_join(&side);
        close_all(NULL);
        assert_int_equal(ran, accepted);
    }
}

static int wait_for_own_executor(void *unused) {
    CHECK(fx_executor_await_termination(executor, FX_FOREVER) == -EDEADLK);
    CHECK(fx_executor_destroy(executor) == -EDEADLK);
    return 0;
}

TEST(a_fiber_cannot_wait_for_its_own_executor) {
    open_with(1, 1);
    assert_int_equal(finish(submit_run(executor, wait_for_own_executor, NULL)), 0);
}

static struct { atomic_int starts, exits, befores, afters, ends; } hooks;

static void on_start(int worker, void *context) {
    CHECK(fx_worker_index() == worker);
    fx_sleep(FX_US(100));
    hooks.starts++;
}

static void on_leave(int worker, void *context) {
    hooks.exits++;
}

static void before(const fx_task *task, void *context) {
    fx_sleep(FX_US(100));
    hooks.befores++;
}

static void after(const fx_task *task, int error, void *context) {
    hooks.afters++;
}

static void on_end(void *context) {
    hooks.ends++;
}

static fx_fiber_config hooked(int carriers) {
    fx_fiber_config config = on_carriers(carriers);
    config.on_thread_start = on_start;
    config.on_thread_exit = on_leave;
    config.before_task = before;
    config.after_task = after;
    config.on_terminate = on_end;
    memset(&hooks, 0, sizeof hooks);
    return config;
}

TEST(hooks_run_and_may_wait) {
    executor = make_fibers(hooked(3));
    for (int i = 0; i < 20; i++)
        assert_int_equal(fx_executor_execute(executor, do_nothing, NULL), 0);
    assert_int_equal(fx_executor_destroy(executor), 0);
    assert_true(hooks.starts == 3 && hooks.exits == 3 && hooks.ends == 1);
    assert_true(hooks.befores == 20 && hooks.afters == 20);
}

static atomic_int threads_allowed = -1;

/* Stands in for pthread_create(), which the sanitizers need for themselves. */
int pthread_attr_setsigmask_np(pthread_attr_t *attr, const sigset_t *sigmask) {
    int (*real)(pthread_attr_t *, const sigset_t *) = dlsym(RTLD_NEXT, __func__);
    return atomic_fetch_sub(&threads_allowed, 1) == 0 ? EAGAIN : real(attr, sigmask);
}

TEST(creation_unwinds_when_the_third_of_eight_carriers_cannot_start) {
    fx_fiber_config config = hooked(8);
    executor = NULL;
    threads_allowed = 2;
    assert_int_equal(fx_executor_create_fibers(&executor, &config), -EAGAIN);
    assert_null(executor);
    assert_true(hooks.starts == 2 && hooks.exits == 2 && hooks.ends == 0);
}

static void ignore_stall(const fx_stall *stall, void *context) {
}

/* For ThreadSanitizer. The more carriers, the likelier that the stall thread looks meanwhile. */
TEST(the_stall_thread_sees_no_carrier_half_made) {
    fx_fiber_config config = on_carriers(16);
    config.on_stall = ignore_stall;
    for (int round = 0; round < 50; round++)
        assert_int_equal(fx_executor_destroy(make_fibers(config)), 0);
}

#define OPENED(test) cmocka_unit_test_teardown(test, close_all)

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_settings_are_refused_by_name),
        cmocka_unit_test(the_defaults_give_a_carrier_for_each_cpu_and_cannot_be_resized),
        OPENED(results_and_failures_arrive_as_on_threads),
        OPENED(exactly_max_fibers_tasks_are_accepted),
        OPENED(a_timed_submit_waits_for_a_fiber_to_end),
        OPENED(shutdown_wakes_a_blocked_submitter),
        OPENED(the_last_fiber_to_wait_for_room_is_told_that_none_can_come),
        OPENED(a_due_timer_runs_even_at_the_bound),
        OPENED(cancel_after_interrupts_a_waiting_fiber),
        OPENED(termination_waits_for_a_cancelled_body),
        OPENED(shutdown_now_interrupts_every_task_and_cancels_none),
        OPENED(shutdown_now_reaches_parked_fibers_among_ended_ones),
        cmocka_unit_test(a_task_that_races_with_shutdown_runs_or_is_refused),
        OPENED(a_fiber_cannot_wait_for_its_own_executor),
        cmocka_unit_test(hooks_run_and_may_wait),
        cmocka_unit_test(creation_unwinds_when_the_third_of_eight_carriers_cannot_start),
        cmocka_unit_test(the_stall_thread_sees_no_carrier_half_made),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
