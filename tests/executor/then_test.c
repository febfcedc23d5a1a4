#include "tests/support/service_kit.h"

enum {
    LONG_CHAIN = 100000
};

static char track[LONG_CHAIN + 1];

static int advance(void *arg, void *input, void **result) {
    *result = (char *)input + 1;
    return 0;
}

static int pass(void *arg, void *input, void **result) {
    *result = input;
    return 0;
}

static int run_task(void *task, void *input, void **result) {
    return ((fx_task *)task)->run(((fx_task *)task)->arg);
}

static int note_worker(void *index, void *input, void **result) {
    *(int *)index = fx_worker_index();
    return 0;
}

static int note_error(void *seen, int error, void **result) {
    *(int *)seen = error;
    *result = seen;
    return 0;
}

/* Adds a step and lets go of the source. */
static fx_future *chain(fx_future *source, fx_step step) {
    fx_future *next = NULL;
    CHECK(fx_future_then_step(source, &step, &next) == 0);
    fx_future_release(source);
    return next;
}

TEST(a_step_runs_where_the_source_ends_or_on_its_executor) {
    fx_executor *executor = make_either(1, NULL);
    gate g;
    gate_init(&g);
    int workers[3] = {9, 9, 9};
    fx_future *source = submit_run(executor, gate_task, &g);
    fx_future *next;
    assert_int_equal(fx_future_then(source, note_worker, &workers[0], &next), 0);
    gate_open(&g, 1);
    assert_int_equal(finish(next), 0);
    assert_int_equal(fx_future_then(source, note_worker, &workers[1], NULL), 0);
    assert_int_equal(fx_future_then_on(source, executor, note_worker, &workers[2], &next), 0);
    assert_int_equal(finish(next), 0);
    assert_memory_equal(workers, ((int[]){0, -1, 0}), sizeof workers);
    fx_future_release(source);
    fx_executor_destroy(executor);
}

TEST(a_step_added_after_its_source_has_ended_reports_to_the_same_handler) {
    failure_log log = {0};
    fx_executor *executor = make_either(1, &log);
    fx_executor *newer = make_either(1, NULL);
    fx_future *source = submit_run(executor, do_nothing, NULL);
    assert_int_equal(fx_future_get(source, KIT_PATIENCE, NULL), 0);
    fx_task failing = {.run = fail_with, .arg = &(int){8}};
    fx_future_release(chain(source, (fx_step){.then = run_task, .arg = &failing}));
    assert_int_equal(log.count, 1);
    fx_executor_destroy(newer);
    fx_executor_destroy(executor);
}

TEST(a_failure_skips_steps_until_one_recovers) {
    failure_log log = {0};
    fx_executor *executor = make_either(1, &log);
    fx_task failing = {.run = fail_with, .arg = &(int){8}};
    int seen = 0;
    int skipped = 9;
    fx_future *future = submit_run(executor, do_nothing, NULL);
    future = chain(future, (fx_step){.recover = note_error, .arg = &skipped});
    future = chain(future, (fx_step){.then = run_task, .arg = &failing, .executor = executor});
    future = chain(future, (fx_step){.then = note_worker, .arg = &skipped});
    fx_future *recovered;
    assert_int_equal(fx_future_recover(future, note_error, &seen, &recovered), 0);
    fx_future_release(future);
    assert_ptr_equal(result_of(recovered), &seen);
    assert_int_equal(seen, 8);
    assert_int_equal(skipped, 9);
    assert_int_equal(stats_of(executor).failed, 1);
    fx_executor_destroy(executor);
    assert_int_equal(log.count, 0);
}

TEST(a_failure_unread_at_the_end_of_a_chain_is_reported_once) {
    failure_log log = {0};
    fx_executor *executor = make_either(1, &log);
    fx_future *future = submit_run(executor, fail_with, &(int){8});
    for (int i = 0; i < 3; i++)
        future = chain(future, (fx_step){.then = pass});
    fx_executor_destroy(executor);
    fx_future_release(future);
    assert_int_equal(log.count, 1);
    assert_int_equal(log.last_error, 8);
}

TEST(a_cancel_travels_downstream_as_a_failure_and_never_upstream) {
    pledge p = make_pledge();
    int seen = 0;
    int skipped = 9;
    fx_future *middle =
        chain(fx_future_retain(p.future), (fx_step){.then = note_worker, .arg = &skipped});
    fx_future *after = chain(fx_future_retain(middle), (fx_step){.then = pass});
    fx_future *saved =
        chain(fx_future_retain(middle), (fx_step){.recover = note_error, .arg = &seen});
    assert_true(fx_future_cancel(middle, true));
    assert_int_equal(error_of(after), -ECANCELED);
    assert_int_equal(finish(saved), 0);
    assert_int_equal(seen, -ECANCELED);
    assert_true(fx_promise_complete(p.promise, NULL));
    assert_int_equal(skipped, 9);
    fx_future_release(middle);
    drop_pledge(p);
}

TEST(a_cancellation_that_nobody_reads_is_no_failure) {
    failure_log log = {0};
    fx_executor *executor = make_either(1, &log);
    fx_future *source = submit_run(executor, sleep_for_ever, NULL);
    fx_future *next = chain(fx_future_retain(source), (fx_step){.then = pass});
    fx_future_release(chain(next, (fx_step){.then = pass}));
    fx_future_cancel(source, true);
    fx_future_release(source);
    fx_executor_destroy(executor);
    assert_int_equal(log.count, 0);
}

static fx_future *ended(void) {
    pledge p = make_pledge();
    fx_promise_complete(p.promise, track);
    fx_promise_release(p.promise);
    return p.future;
}

TEST(a_refused_step_fails_and_a_cancelled_one_gives_up_its_place) {
    fx_executor *executor = make(fx_preset_single(1));
    gate g;
    occupy(executor, &g, 1);
    atomic_int cleanups = 0;
    fx_step step = {.then = pass, .arg = &cleanups, .cleanup = count_cleanup, .executor = executor};
    fx_future *queued = chain(ended(), step);
    assert_int_equal(error_of(chain(ended(), step)), -EAGAIN);
    assert_true(fx_future_cancel(queued, false));
    fx_future_release(queued);
    assert_int_equal(cleanups, 2);

    queued = chain(ended(), step);
    fx_executor_shutdown_now(executor, NULL, NULL);
    assert_int_equal(finish(queued), -ECANCELED);
    gate_open(&g, 1);
    fx_executor_destroy(executor);
    assert_int_equal(cleanups, 3);
}

TEST(a_step_may_outlive_its_executor) {
    fx_executor *executor = make_either(1, NULL);
    pledge p = make_pledge();
    fx_future *steps[3];
    for (int i = 0; i < 3; i++)
        assert_int_equal(fx_future_then_on(p.future, executor, pass, NULL, &steps[i]), 0);
    assert_int_equal(fx_future_cancel_after(steps[0], FX_MS(20)), 0);
    assert_int_equal(fx_future_cancel_after(steps[2], AN_HOUR), 0);
    fx_executor_destroy(executor);
    assert_int_equal(fx_future_cancel_after(steps[1], FX_MS(1)), 0);
    assert_int_equal(finish(steps[0]), -ECANCELED);
    assert_int_equal(finish(steps[1]), -ECANCELED);
    fx_promise_complete(p.promise, NULL);
    assert_int_equal(error_of(steps[2]), -ESHUTDOWN);
    drop_pledge(p);
}

TEST(a_running_step_can_be_interrupted) {
    fx_executor *executor = make_either(1, NULL);
    sem_t started;
    sem_init(&started, 0, 0);
    fx_task task = {.run = post_then_sleep, .arg = &started};
    fx_future *step =
        chain(ended(), (fx_step){.then = run_task, .arg = &task, .executor = executor});
    sem_await(&started);
    assert_true(fx_future_cancel(step, true));
    fx_executor_destroy(executor);
    assert_int_equal(finish(step), -ECANCELED);
}

static int run_long_chains(void *executor) {
    atomic_int cleanups = 0;
    fx_step steps[] = {{.then = advance, .arg = &cleanups, .cleanup = count_cleanup},
                       {.then = pass, .arg = &cleanups, .cleanup = count_cleanup},
                       {.then = advance, .executor = executor}};
    for (int kind = 0; kind < 3; kind++) {
        pledge p = make_pledge();
        fx_future *end = p.future;
        long length = kind == 2 ? kit_rounds(LONG_CHAIN) : LONG_CHAIN;
        for (long i = 0; i < length; i++)
            end = chain(end, steps[kind]);
        fx_promise_complete(p.promise, track);
        fx_promise_release(p.promise);
        CHECK(result_of(end) == (kind == 1 ? track : track + length));
    }
    CHECK(cleanups == 2 * LONG_CHAIN);
    return 0;
}

TEST(a_chain_of_100000_steps_does_not_exhaust_a_small_stack) {
    fx_executor_config config = fx_preset_single(1);
    config.stack_size = (size_t)256 * 1024;
    fx_executor *caller = make_either_from(config);
    config.queue_capacity = 0;
    config.rejection = FX_REJECT_CALLER_RUNS;
    fx_executor *executor = make(config);
    assert_int_equal(finish(submit_run(caller, run_long_chains, executor)), 0);
    fx_executor_destroy(caller);
    fx_executor_destroy(executor);
}

TEST(a_result_that_is_passed_on_keeps_its_owner) {
    atomic_int cleanups = 0;
    pledge p;
    assert_int_equal(fx_promise_create_owning(&p.promise, &p.future, count_cleanup, &cleanups), 0);
    fx_future *end =
        chain(chain(p.future, (fx_step){.then = pass}), (fx_step){.recover = note_error});
    fx_promise_complete(p.promise, &cleanups);
    fx_promise_release(p.promise);
    assert_int_equal(cleanups, 0);
    assert_ptr_equal(result_of(end), &cleanups);
    assert_int_equal(cleanups, 1);
}

TEST(a_source_that_stays_pending_collects_nothing) {
    pledge for_ever = make_pledge();
    atomic_int cleanups = 0;
    fx_step step = {.then = pass, .arg = &cleanups, .cleanup = count_cleanup};
    fx_future *steps[3];
    for (int i = 0; i < 3; i++)
        steps[i] = chain(fx_future_retain(for_ever.future), step);
    for (int i = 0; i < 3; i++) {
        assert_true(fx_future_cancel(steps[(i + 1) % 3], false));
        fx_future_release(steps[(i + 1) % 3]);
        assert_int_equal(cleanups, i + 1);
    }
    for (int early = 0; early < 2; early++) {
        pledge p = make_pledge();
        fx_future *inputs[] = {chain(p.future, step), for_ever.future};
        if (early)
            fx_promise_complete(p.promise, track);
        fx_future *first;
        assert_int_equal(fx_future_first_success(inputs, 2, &first), 0);
        fx_promise_complete(p.promise, track);
        fx_promise_release(p.promise);
        fx_future_release(inputs[0]);
        assert_ptr_equal(result_of(first), track);
        assert_int_equal(cleanups, 4 + early);
    }
    assert_true(fx_promise_complete(for_ever.promise, NULL));
    drop_pledge(for_ever);
}

TEST(combinations_may_be_decided_or_cancelled_as_their_inputs_end) {
    fx_executor *executor = make_either(2, NULL);
    atomic_int cleanups = 0;
    fx_task task = {.run = do_nothing, .arg = &cleanups, .cleanup = count_cleanup};
    long rounds = kit_rounds(20000);
    for (long round = 0; round < rounds; round++) {
        fx_future *inputs[4];
        fx_future *combined;
        for (int i = 0; i < 4; i++)
            assert_int_equal(fx_executor_submit_task(executor, &task, &inputs[i]), 0);
        assert_int_equal(
            (round % 2 ? fx_future_all_of : fx_future_first_success)(inputs, 4, &combined), 0);
        for (int i = 0; i < 4; i++)
            fx_future_release(inputs[i]);
        int expected = round % 3 && fx_future_cancel(combined, false) ? -ECANCELED : 0;
        assert_int_equal(finish(combined), expected);
        if (round % 500 == 0)
            fx_executor_await_idle(executor, KIT_PATIENCE);
    }
    fx_executor_destroy(executor);
    assert_int_equal(cleanups, 4 * rounds);
}

TEST(adding_ending_and_cancelling_may_race) {
    fx_executor *executor = make_either(2, NULL);
    atomic_int cleanups = 0;
    long rounds = kit_rounds(40000);
    for (long round = 0; round < rounds; round++) {
        fx_step step = {.then = pass, .arg = &cleanups, .cleanup = count_cleanup};
        step.executor = round % 2 ? executor : NULL;
        fx_future *next = chain(submit_run(executor, do_nothing, NULL), step);
        for (volatile long spin = round % 64 * 16; spin > 0; spin--)
            continue;
        bool cancelled = round % 3 && fx_future_cancel(next, true);
        assert_int_equal(finish(next), cancelled ? -ECANCELED : 0);
        if (round % 1000 == 0)
            fx_executor_await_idle(executor, KIT_PATIENCE);
    }
    fx_executor_destroy(executor);
    assert_int_equal(cleanups, rounds);
}

TEST(bad_arguments_are_refused) {
    fx_future *source = ended();
    assert_int_equal(fx_future_then(NULL, pass, NULL, NULL), -EINVAL);
    assert_int_equal(fx_future_then(source, NULL, NULL, NULL), -EINVAL);
    assert_int_equal(fx_future_then_on(source, NULL, pass, NULL, NULL), -EINVAL);
    assert_int_equal(fx_future_recover(source, NULL, NULL, NULL), -EINVAL);
    assert_int_equal(fx_future_then_step(source, NULL, NULL), -EINVAL);
    fx_future_release(source);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_step_runs_where_the_source_ends_or_on_its_executor),
        cmocka_unit_test(a_step_added_after_its_source_has_ended_reports_to_the_same_handler),
        cmocka_unit_test(a_failure_skips_steps_until_one_recovers),
        cmocka_unit_test(a_failure_unread_at_the_end_of_a_chain_is_reported_once),
        cmocka_unit_test(a_cancel_travels_downstream_as_a_failure_and_never_upstream),
        cmocka_unit_test(a_cancellation_that_nobody_reads_is_no_failure),
        cmocka_unit_test(a_refused_step_fails_and_a_cancelled_one_gives_up_its_place),
        cmocka_unit_test(a_step_may_outlive_its_executor),
        cmocka_unit_test(a_running_step_can_be_interrupted),
        cmocka_unit_test(a_chain_of_100000_steps_does_not_exhaust_a_small_stack),
        cmocka_unit_test(a_result_that_is_passed_on_keeps_its_owner),
        cmocka_unit_test(a_source_that_stays_pending_collects_nothing),
        cmocka_unit_test(combinations_may_be_decided_or_cancelled_as_their_inputs_end),
        cmocka_unit_test(adding_ending_and_cancelling_may_race),
        cmocka_unit_test(bad_arguments_are_refused),
    };
    return RUN_ON_BOTH_KINDS(tests);
}
