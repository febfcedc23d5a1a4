#include "tests/support/service_kit.h"

#include <stdlib.h>

TEST(invoke_all_gives_every_outcome_in_order) {
    fx_executor *executor = make_either(2, NULL);
    fx_task tasks[50];
    fx_future *futures[50];
    int code = 4;
    for (int i = 0; i < 50; i++)
        tasks[i] = i % 7 ? (fx_task){.call = echo, .arg = &tasks[i]}
                         : (fx_task){.run = fail_with, .arg = &code};
    assert_int_equal(fx_executor_invoke_all(executor, tasks, 50, FX_FOREVER, futures), 0);
    fx_executor_shutdown(executor);
    assert_int_equal(fx_executor_invoke_all(executor, NULL, 0, FX_FOREVER, NULL), 0);
    fx_executor_destroy(executor);
    for (int i = 0; i < 50; i++) {
        void *result = NULL;
        assert_int_equal(fx_future_get(futures[i], 0, &result), i % 7 ? 0 : FX_FAILED);
        assert_ptr_equal(result, i % 7 ? &tasks[i] : NULL);
        fx_future_release(futures[i]);
    }
}

TEST(a_timed_invoke_all_cancels_what_is_unfinished) {
    fx_executor *executor = make_either(1, NULL);
    fx_task tasks[] = {{.run = sleep_for_ever}, {.run = sleep_for_ever}};
    fx_future *futures[2];
    int64_t start = fx_now();
    assert_int_equal(fx_executor_invoke_all(executor, tasks, 2, FX_MS(5), futures), 0);
    assert_true(fx_now() - start >= FX_MS(5));
    for (int i = 0; i < 2; i++)
        assert_int_equal(finish(futures[i]), -ECANCELED);
    fx_executor_destroy(executor);
}

TEST(with_no_time_nothing_runs) {
    fx_executor *executor = make_either(1, NULL);
    fx_task task = {.run = do_nothing};
    fx_future *future;
    assert_int_equal(fx_executor_invoke_all(executor, &task, 1, 0, &future), 0);
    assert_int_equal(finish(future), -ECANCELED);
    assert_int_equal(fx_executor_invoke_any(executor, &task, 1, INT64_MIN, &future), -ETIMEDOUT);
    assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
    assert_int_equal(stats_of(executor).completed, 0);
    fx_executor_destroy(executor);
}

TEST(a_rejection_part_way_cancels_the_batch_and_cleans_up_every_task) {
    fx_executor *executor = make(fx_preset_single(1));
    atomic_int cleanups = 0;
    fx_task tasks[5];
    fx_future *futures[5];
    for (int i = 0; i < 5; i++)
        tasks[i] = (fx_task){.run = sleep_for_ever, .arg = &cleanups, .cleanup = count_cleanup};
    assert_int_equal(fx_executor_invoke_all(executor, tasks, 5, FX_FOREVER, futures), -EAGAIN);
    for (int i = 0; i < 5; i++)
        assert_null(futures[i]);
    assert_int_equal(fx_executor_invoke_any(executor, tasks, 5, FX_FOREVER, futures), -EAGAIN);
    fx_executor_destroy(executor);
    assert_int_equal(cleanups, 10);
}

TEST(a_bad_batch_runs_nothing) {
    fx_executor *executor = make_either(1, NULL);
    atomic_int calls = 0;
    fx_task tasks[] = {{.run = count_up, .arg = &calls, .cleanup = count_cleanup}, {.arg = &calls}};
    fx_future *futures[2];
    assert_int_equal(fx_executor_invoke_all(executor, tasks, 2, FX_FOREVER, futures), -EINVAL);
    assert_int_equal(fx_executor_invoke_any(executor, tasks, 2, FX_FOREVER, futures), -EINVAL);
    assert_int_equal(fx_executor_invoke_any(executor, tasks, 0, FX_FOREVER, futures), -EINVAL);
    assert_int_equal(fx_executor_invoke_all(executor, tasks, 1, FX_FOREVER, NULL), -EINVAL);
    assert_int_equal(fx_executor_invoke_all(executor, NULL, 1, FX_FOREVER, futures), -EINVAL);
    assert_int_equal(fx_executor_invoke_all(NULL, tasks, 1, FX_FOREVER, futures), -EINVAL);
    fx_executor_destroy(executor);
    assert_int_equal(calls, 0);
}

typedef struct {
    fx_executor *executor;
    sem_t started;
} outing;

static int invoke_until_interrupted(void *arg) {
    outing *o = arg;
    fx_future *future;
    fx_task task = {.run = post_then_sleep, .arg = &o->started};
    CHECK(fx_executor_invoke_all(o->executor, &task, 1, FX_FOREVER, &future) == -EINTR);
    CHECK(fx_executor_invoke_any(o->executor, &task, 1, FX_FOREVER, &future) == -EINTR);
    return 0;
}

TEST(an_interrupt_cancels_the_batch) {
    fx_executor *callers = make_either(1, NULL);
    outing o = {.executor = make_either(1, NULL)};
    sem_init(&o.started, 0, 0);
    assert_int_equal(fx_executor_execute(callers, invoke_until_interrupted, &o), 0);
    sem_await(&o.started);
    fx_executor_shutdown_now(callers, NULL, NULL);
    fx_executor_destroy(callers);
    assert_int_equal(stats_of(o.executor).cancelled, 1); /* the second was never handed over */
    fx_executor_destroy(o.executor);
}

TEST(invoke_any_passes_over_failures_and_cancels_the_rest) {
    failure_log log = {0};
    fx_executor *executor = make_either(2, &log);
    fx_task tasks[] = {
        {.run = sleep_for_ever}, {.run = fail_with, .arg = &(int){2}}, {.call = echo, .arg = &log}};
    for (long round = 0; round < kit_rounds(2000); round++) {
        fx_future *winner;
        void *result = NULL;
        assert_int_equal(fx_executor_invoke_any(executor, tasks, 3, FX_FOREVER, &winner), 0);
        assert_int_equal(fx_future_get(winner, 0, &result), 0);
        assert_ptr_equal(result, &log);
        fx_future_release(winner);
    }
    assert_int_equal(log.count, stats_of(executor).failed);
    fx_executor_destroy(executor);
}

TEST(invoke_any_stops_handing_over_once_it_has_a_winner) {
    fx_executor_config config = fx_preset_cached(1);
    config.rejection = FX_REJECT_CALLER_RUNS;
    fx_executor *executor = make(config);
    atomic_int runs = 0;
    fx_task tasks[] = {
        {.run = sleep_for_ever}, {.run = count_up, .arg = &runs}, {.run = count_up, .arg = &runs}};
    fx_future *winner;
    assert_int_equal(fx_executor_invoke_any(executor, tasks, 3, FX_FOREVER, &winner), 0);
    assert_int_equal(finish(winner), 0);
    fx_executor_destroy(executor);
    assert_int_equal(runs, 1);
}

TEST(invoke_any_gives_the_last_failure_or_times_out) {
    failure_log log = {0};
    fx_executor *executor = make_either(1, &log);
    fx_task tasks[] = {{.run = fail_with, .arg = &(int){1}}, {.run = fail_with, .arg = &(int){2}}};
    fx_future *winner;
    assert_int_equal(fx_executor_invoke_any(executor, tasks, 2, FX_FOREVER, &winner), FX_FAILED);
    assert_int_equal(fx_future_error(winner), 2);
    fx_future_release(winner);
    assert_int_equal(log.count, 1);
    fx_task endless = {.run = sleep_for_ever};
    assert_int_equal(fx_executor_invoke_any(executor, &endless, 1, FX_MS(2), &winner), -ETIMEDOUT);
    fx_executor_destroy(executor);
}

typedef struct {
    gate *slow;
    bool is_slow;
} replica;

static int ask_replica(void *arg, void **result) {
    replica *r = arg;
    *result = r;
    if (r->is_slow)
        return gate_task(r->slow);
    gate_await(r->slow, 2);
    return 0;
}

TEST(a_hedged_request_leaves_slow_replicas_behind) {
    fx_executor *executor = make(fx_preset_fixed(3, 8));
    gate slow;
    gate_init(&slow);
    fx_task tasks[3];
    for (int i = 0; i < 3; i++) {
        replica *r = malloc(sizeof *r);
        *r = (replica){&slow, i != 1};
        tasks[i] = (fx_task){.call = ask_replica, .arg = r, .cleanup = free};
    }
    fx_future *winner;
    void *result;
    assert_int_equal(fx_executor_invoke_any(executor, tasks, 3, FX_FOREVER, &winner), 0);
    assert_int_equal(slow.passed, 0);
    assert_int_equal(fx_future_get(winner, 0, &result), 0);
    assert_false(((replica *)result)->is_slow);
    fx_future_release(winner);
    gate_open(&slow, 2);
    fx_executor_destroy(executor);
}

static int invoke_on_own_executor(void *executor) {
    atomic_int calls = 0;
    fx_task tasks[] = {{.run = count_up, .arg = &calls}, {.run = do_nothing, .cleanup = free}};
    fx_future *futures[2];
    CHECK(fx_executor_invoke_all(executor, tasks, 2, AN_HOUR, futures) == 0);
    CHECK(finish(futures[0]) == 0 && finish(futures[1]) == 0 && calls == 1);
    CHECK(fx_executor_invoke_any(executor, &tasks[1], 1, FX_FOREVER, futures) == 0);
    return finish(futures[0]);
}

TEST(the_only_worker_may_invoke_on_its_own_executor) {
    fx_executor *executor = make_either(1, NULL);
    assert_int_equal(finish(submit_run(executor, invoke_on_own_executor, executor)), 0);
    fx_executor_destroy(executor);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(invoke_all_gives_every_outcome_in_order),
        cmocka_unit_test(a_timed_invoke_all_cancels_what_is_unfinished),
        cmocka_unit_test(with_no_time_nothing_runs),
        cmocka_unit_test(a_rejection_part_way_cancels_the_batch_and_cleans_up_every_task),
        cmocka_unit_test(a_bad_batch_runs_nothing),
        cmocka_unit_test(an_interrupt_cancels_the_batch),
        cmocka_unit_test(invoke_any_passes_over_failures_and_cancels_the_rest),
        cmocka_unit_test(invoke_any_stops_handing_over_once_it_has_a_winner),
        cmocka_unit_test(invoke_any_gives_the_last_failure_or_times_out),
        cmocka_unit_test(a_hedged_request_leaves_slow_replicas_behind),
        cmocka_unit_test(the_only_worker_may_invoke_on_its_own_executor),
    };
    return RUN_ON_BOTH_KINDS(tests);
}
