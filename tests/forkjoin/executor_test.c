/* A fork-join pool as an executor. */
#include "tests/support/forkjoin_kit.h"
#include "tests/support/service_kit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    THREADS = 4
};

typedef struct {
    meeting place;
    atomic_uint numbers; /* a bit for each */
} roll_call;

static int answer_roll_call(void *arg) {
    roll_call *call = arg;
    CHECK(fx_forkjoin_parallelism(NULL) == call->place.expected);
    CHECK(fx_forkjoin_index() == fx_worker_index());
    atomic_fetch_or(&call->numbers, 1U << fx_worker_index());
    return meet(&call->place);
}

/* The spare worker has the number that a fork-join call leaves to its caller. */
TEST(as_many_tasks_as_the_parallelism_run_at_once_each_with_its_own_number) {
    for (int threads = 1; threads <= 8; threads *= 2) {
        fx_forkjoin *pool = make_forkjoin(threads);
        fx_executor *executor = fx_forkjoin_executor(pool);
        assert_int_equal(stats_of(executor).pool_size, threads - 1);
        roll_call call = {.place.expected = threads};
        for (int i = 0; i < threads; i++)
            assert_int_equal(fx_executor_execute(executor, answer_roll_call, &call), 0);
        assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
        assert_int_equal(call.numbers, (1U << threads) - 1);
        assert_int_equal(stats_of(executor).largest, threads);
        end_forkjoin(pool);
    }
}

static void answer_range(size_t begin, size_t end, void *arg) {
    roll_call *call = arg;
    atomic_fetch_or(&call->numbers, 1U << fx_forkjoin_index());
    meet(&call->place);
}

static int loop_on_every_thread(void *pool) {
    roll_call call = {.place.expected = THREADS};
    CHECK(fx_parallel_for(pool, 0, THREADS, 1, answer_range, &call) == 0);
    CHECK(call.numbers == (1U << THREADS) - 1);
    return 0;
}

TEST(a_loop_gets_every_number_once_from_a_task_and_from_outside) {
    fx_forkjoin *pool = make_forkjoin(THREADS);
    for (int round = 0; round < 10; round++) {
        fx_future *task = submit_run(fx_forkjoin_executor(pool), loop_on_every_thread, NULL);
        assert_int_equal(finish(task), 0);
        loop_on_every_thread(pool);
    }
    end_forkjoin(pool);
}

TEST(a_shutdown_refuses_tasks_and_keeps_the_workers_for_joins) {
    for (int now = 0; now <= 1; now++) {
        fx_forkjoin *pool = make_forkjoin(THREADS);
        fx_executor *executor = fx_forkjoin_executor(pool);
        assert_int_equal(finish(submit_run(executor, do_nothing, NULL)), 0);
        if (now)
            fx_executor_shutdown_now(executor, NULL, NULL);
        else
            fx_executor_shutdown(executor);
        assert_int_equal(fx_executor_await_termination(executor, KIT_PATIENCE), 0);
        assert_int_equal(fx_executor_execute(executor, do_nothing, NULL), -ESHUTDOWN);
        assert_int_equal(fx_forkjoin_submit(pool, echo, NULL, NULL), -ESHUTDOWN);
        loop_on_every_thread(pool);
        end_forkjoin(pool);
    }
}

TEST(the_executor_cannot_be_destroyed_or_resized_and_works_on) {
    fx_forkjoin *pool = make_forkjoin(THREADS);
    fx_executor *executor = fx_forkjoin_executor(pool);
    assert_int_equal(fx_executor_destroy(executor), -EINVAL);
    assert_non_null(strstr(fx_error_detail(), "fork-join"));
    assert_true(fx_executor_set_max_threads(executor, 2 * THREADS) < 0);
    assert_int_equal(finish(submit_run(executor, do_nothing, NULL)), 0);
    end_forkjoin(pool);
}

TEST(tasks_are_counted_and_exported_and_forks_are_not) {
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.name = "solver";
    config.parallelism = THREADS;
    fx_forkjoin *pool;
    assert_int_equal(fx_forkjoin_create(&pool, &config), 0);
    fx_executor *executor = fx_forkjoin_executor(pool);
    assert_int_equal(finish(submit_run(executor, loop_on_every_thread, NULL)), 0);
    assert_int_equal(error_of(submit_run(executor, fail_with, &(int){-EIO})), -EIO);
    assert_int_equal(fx_forkjoin_submit(pool, echo, NULL, NULL), 0);
    assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);

    fx_executor_stats stats = stats_of(executor);
    assert_int_equal(stats.completed, 3);
    assert_int_equal(stats.failed, 1);
    assert_int_equal(stats.queued + stats.active, 0);
    assert_int_equal(stats.queue_capacity, FX_FORKJOIN_QUEUE);
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    assert_int_equal(fx_write_prometheus(out, &executor, 1), 0);
    fclose(out);
    assert_non_null(strstr(text, "completed_total{pool=\"solver\"} 3\n"));
    free(text);
    end_forkjoin(pool);
}

static int compute(void *unused) {
    CHECK(fx_worker_index() >= 0);
    CHECK(FX_RUN(NULL, fib, 15) == plain_fib(15));
    return 0;
}

static int compute_in_scope(void *executor) {
    fx_scope *scope;
    CHECK(fx_scope_open(&scope, executor, FX_SCOPE_ALL_SUCCEED, FX_FOREVER) == 0);
    for (int i = 0; i < 20; i++)
        CHECK(fx_scope_fork_task(scope, &(fx_task){.run = compute}, NULL) == 0);
    int error = fx_scope_join(scope, NULL);
    fx_scope_close(scope);
    return error;
}

TEST(subtasks_may_fork) {
    FOR_EACH_POOL (pool) {
        fx_executor *executor = fx_forkjoin_executor(pool);
        assert_int_equal(compute_in_scope(executor), 0);
        assert_int_equal(finish(submit_run(executor, compute_in_scope, executor)), 0);
    }
}

static int compute_step(void *arg, void *input, void **result) {
    *result = arg;
    return compute(NULL);
}

TEST(so_may_timers_and_steps) {
    FOR_EACH_POOL (pool) {
        fx_executor *executor = fx_forkjoin_executor(pool);
        fx_future *timer = schedule_run(executor, compute, NULL, FX_MS(1)), *step;
        assert_int_equal(fx_future_then_on(timer, executor, compute_step, pool, &step), 0);
        assert_ptr_equal(result_of(step), pool);
        assert_int_equal(finish(timer), 0);
    }
}

TEST(destroying_the_pool_cancels_timers_that_are_not_due) {
    fx_forkjoin *pool = make_forkjoin(THREADS);
    fx_future *timer = schedule_run(fx_forkjoin_executor(pool), do_nothing, NULL, AN_HOUR);
    end_forkjoin(pool);
    assert_int_equal(finish(timer), -ECANCELED);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(as_many_tasks_as_the_parallelism_run_at_once_each_with_its_own_number),
        cmocka_unit_test(a_loop_gets_every_number_once_from_a_task_and_from_outside),
        cmocka_unit_test(a_shutdown_refuses_tasks_and_keeps_the_workers_for_joins),
        cmocka_unit_test(the_executor_cannot_be_destroyed_or_resized_and_works_on),
        cmocka_unit_test(tasks_are_counted_and_exported_and_forks_are_not),
        cmocka_unit_test(subtasks_may_fork),
        cmocka_unit_test(so_may_timers_and_steps),
        cmocka_unit_test(destroying_the_pool_cancels_timers_that_are_not_due),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
