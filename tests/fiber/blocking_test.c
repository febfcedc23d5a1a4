#include "tests/support/waiting_kit.h"

static fx_executor *threads;
static gate blocker;

static int open_pool(void **state) {
    threads = make(sized(1, 1, 1));
    gate_init(&blocker);
    return 0;
}

static int close_pool(void **state) {
    return fx_executor_destroy(threads);
}

static int refuse(void *arg, void **result) {
    *result = arg;
    return -ENOENT;
}

static int check_outcomes(void *arg) {
    void *result = NULL;
    CHECK(fx_call_blocking(threads, refuse, arg, &result) == -ENOENT && !result);
    CHECK(fx_call_blocking(threads, echo, arg, NULL) == 0);
    CHECK(fx_call_blocking(threads, echo, arg, &result) == 0 && result == arg);
    return 0;
}

TEST(the_caller_gets_the_result_or_the_error) {
    for (long round = kit_rounds(1000); round > 0; round--)
        assert_int_equal(finish(submit_run(waiters, check_outcomes, &round)), 0);
}

TEST(bad_arguments_are_refused) {
    fx_executor *fibers = make_fibers(on_carriers(1));
    assert_int_equal(fx_call_blocking(fibers, echo, NULL, NULL), -EINVAL);
    assert_int_equal(fx_call_blocking(NULL, echo, NULL, NULL), -EINVAL);
    assert_int_equal(fx_call_blocking(threads, NULL, NULL, NULL), -EINVAL);
    fx_executor_destroy(fibers);
    fx_executor_shutdown(threads);
    assert_int_equal(fx_call_blocking(threads, echo, NULL, NULL), -ESHUTDOWN);
}

static int block(void *unused, void **result) {
    gate_task(&blocker);
    return fx_interrupted() ? -EPIPE : 0;
}

static int call_block(void *outcome) {
    *(int *)outcome = fx_call_blocking(threads, block, NULL, NULL);
    return 0;
}

TEST(other_tasks_run_meanwhile_and_a_full_pool_is_waited_for) {
    int outcomes[4];
    fx_future *callers[4];
    for (int i = 0; i < 4; i++)
        callers[i] = submit_run(waiters, call_block, &outcomes[i]);
    gate_await(&blocker, 1);
    assert_int_equal(finish(submit_run(waiters, do_nothing, NULL)), 0);
    gate_open(&blocker, 4);
    for (int i = 0; i < 4; i++)
        assert_true(finish(callers[i]) == 0 && outcomes[i] == 0);
}

static int outlast_interrupt(void *unused, void **result) {
    gate_task(&blocker);
    CHECK(fx_sleep(FX_FOREVER) == -EINTR);
    return block(NULL, result);
}

static int call_and_outlast(void *outcome) {
    *(int *)outcome = fx_call_blocking(threads, outlast_interrupt, NULL, NULL);
    return 0;
}

TEST(an_interrupt_reaches_the_function_which_is_still_waited_for) {
    int outcome = 0;
    fx_future *caller = submit_run(waiters, call_and_outlast, &outcome);
    gate_await(&blocker, 1);
    fx_future_cancel(caller, true);
    fx_future_release(caller);
    gate_open(&blocker, 1);
    gate_await(&blocker, 1);
    assert_int_equal(fx_executor_await_idle(waiters, FX_MS(5)), -ETIMEDOUT);
    gate_open(&blocker, 1);
    assert_int_equal(fx_executor_await_idle(waiters, KIT_PATIENCE), 0);
    assert_int_equal(outcome, -EPIPE);
}

TEST(a_call_that_never_starts_says_why) {
    occupy(threads, &blocker, 1);
    for (int by_shutdown = 0; by_shutdown < 2; by_shutdown++) {
        int outcome = 0;
        fx_future *caller = submit_run(waiters, call_block, &outcome);
        EVENTUALLY(stats_of(threads).queued == 1);
        if (by_shutdown)
            fx_executor_shutdown_now(threads, NULL, NULL);
        else
            fx_future_cancel(caller, true);
        fx_future_release(caller);
        assert_int_equal(fx_executor_await_idle(waiters, KIT_PATIENCE), 0);
        assert_int_equal(outcome, by_shutdown ? -ECANCELED : -EINTR);
    }
    gate_open(&blocker, 1);
}

#define WITH_POOL(test) cmocka_unit_test_setup_teardown(test, open_pool, close_pool)

int main(void) {
    const struct CMUnitTest tests[] = {
        WITH_POOL(the_caller_gets_the_result_or_the_error),
        WITH_POOL(bad_arguments_are_refused),
        WITH_POOL(other_tasks_run_meanwhile_and_a_full_pool_is_waited_for),
        WITH_POOL(an_interrupt_reaches_the_function_which_is_still_waited_for),
        WITH_POOL(a_call_that_never_starts_says_why),
    };
    return RUN_ON_EACH_KIND(tests);
}
