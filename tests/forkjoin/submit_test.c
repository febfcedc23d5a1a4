/* Submitting to a fork-join pool for a future. */
#include "tests/support/forkjoin_kit.h"

static int fib_call(void *n, void **result) {
    *result = (void *)FX_RUN(NULL, fib, (int)(intptr_t)n);
    return 0;
}

TEST(a_submitted_task_may_fork_and_its_future_outlives_the_pool) {
    fx_future *futures[4][20] = {0};
    int pools = 0;
    FOR_EACH_POOL (pool) {
        for (intptr_t n = 0; n < 20; n++)
            assert_int_equal(fx_forkjoin_submit(pool, fib_call, (void *)n, &futures[pools][n]), 0);
        pools++;
    }
    for (int i = 0; i < 4 * 20; i++) {
        void *result;
        assert_int_equal(fx_future_get(futures[i / 20][i % 20], 0, &result), 0);
        assert_int_equal((long)result, plain_fib(i % 20));
        fx_future_release(futures[i / 20][i % 20]);
    }
}

static int submit_and_get(void *times, void **result) {
    for (intptr_t i = 0; i < (intptr_t)times; i++) {
        fx_future *child;
        CHECK(fx_forkjoin_submit(NULL, echo, NULL, &child) == 0);
        CHECK(fx_future_get(child, FX_FOREVER, NULL) == 0);
        fx_future_release(child);
    }
    return 0;
}

static int submit_and_get_once(void *unused) {
    return submit_and_get((void *)1, NULL);
}

TEST(the_only_worker_may_wait_for_tasks_that_it_submits) {
    fx_forkjoin *pool = make_forkjoin(2);
    fx_future *parent;
    void *times = (void *)(FX_FORKJOIN_QUEUE + 10);
    assert_int_equal(fx_forkjoin_submit(pool, submit_and_get, times, &parent), 0);
    assert_int_equal(finish(parent), 0);
    assert_int_equal(fx_forkjoin_limit(pool, 1, submit_and_get_once, NULL), 0);
    end_forkjoin(pool);
}

TEST(the_queue_is_bounded_and_a_cancel_frees_a_place) {
    fx_forkjoin *pool = make_forkjoin(2);
    gate g;
    occupy(fx_forkjoin_executor(pool), &g, 2);

    task_counts counts = {0};
    fx_task task = counted_task(&counts);
    fx_future *first, *refused = NULL;
    for (int i = 0; i < FX_FORKJOIN_QUEUE; i++)
        CHECK(fx_forkjoin_submit_task(pool, &task, i ? NULL : &first) == 0);
    assert_int_equal(fx_forkjoin_submit_task(pool, &task, &refused), -EAGAIN);
    assert_null(refused);
    assert_true(fx_future_cancel(first, false));
    assert_int_equal(finish(first), -ECANCELED);
    assert_int_equal(fx_forkjoin_submit_task(pool, &task, NULL), 0);

    gate_open(&g, 2);
    end_forkjoin(pool);
    assert_int_equal(counts.runs, FX_FORKJOIN_QUEUE);
    assert_int_equal(counts.cleanups, FX_FORKJOIN_QUEUE + 1);
}

TEST(an_unread_failure_is_reported) {
    for (int parallelism = 1; parallelism <= 2; parallelism++) {
        failure_log log = {0};
        fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
        config.parallelism = parallelism;
        config.on_failure = log_failure;
        config.context = &log;
        fx_forkjoin *pool;
        assert_int_equal(fx_forkjoin_create(&pool, &config), 0);
        fx_task task = {.run = fail_with, .arg = &(int){7}};
        fx_future *unread;
        assert_int_equal(fx_forkjoin_submit_task(pool, &task, NULL), 0);
        assert_int_equal(fx_forkjoin_submit_task(pool, &task, &unread), 0);
        end_forkjoin(pool);
        assert_int_equal(log.count, 1);
        fx_future_release(unread);
        assert_int_equal(log.count, 2);
        assert_int_equal(log.last_error, 7);
    }
}

TEST(a_cancel_interrupts_a_running_task) {
    fx_forkjoin *pool = make_forkjoin(2);
    sem_t started;
    sem_init(&started, 0, 0);
    fx_future *future;
    fx_task task = {.run = post_then_sleep, .arg = &started};
    assert_int_equal(fx_forkjoin_submit_task(pool, &task, &future), 0);
    sem_await(&started);
    assert_true(fx_future_cancel(future, true));
    assert_int_equal(finish(future), -ECANCELED);
    end_forkjoin(pool);
}

TEST(a_task_without_a_function_is_refused) {
    assert_int_equal(fx_forkjoin_submit(NULL, NULL, NULL, NULL), -EINVAL);
    assert_int_equal(fx_forkjoin_submit_task(NULL, NULL, NULL), -EINVAL);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_submitted_task_may_fork_and_its_future_outlives_the_pool),
        cmocka_unit_test(the_only_worker_may_wait_for_tasks_that_it_submits),
        cmocka_unit_test(the_queue_is_bounded_and_a_cancel_frees_a_place),
        cmocka_unit_test(an_unread_failure_is_reported),
        cmocka_unit_test(a_cancel_interrupts_a_running_task),
        cmocka_unit_test(a_task_without_a_function_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
