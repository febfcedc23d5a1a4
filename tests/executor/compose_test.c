#include "tests/support/service_kit.h"

#include <malloc.h>

static char a;

/* Hands over the handle that it is given. */
static int give(void *handle, void *input, fx_future **inner) {
    *inner = handle;
    return 0;
}

static int give_and_fail(void *handle, void *input, fx_future **inner) {
    *inner = handle;
    return 5;
}

static int give_after_failure(void *handle, int error, fx_future **inner) {
    CHECK(error == 6);
    return give(handle, NULL, inner);
}

static int give_own(void *own, void *input, fx_future **inner) {
    return give(fx_future_retain(*(fx_future **)own), input, inner);
}

static fx_future *after_success(fx_compose_step step) {
    pledge source = make_pledge();
    fx_future *next = NULL;
    CHECK(fx_future_compose_step(source.future, &step, &next) == 0);
    fx_promise_complete(source.promise, &a);
    drop_pledge(source);
    return next;
}

static fx_future *following(fx_future *inner) {
    return after_success((fx_compose_step){.then = give, .arg = inner});
}

TEST(the_step_ends_as_the_returned_future_does_and_keeps_its_data) {
    atomic_int cleanups = 0;
    pledge p;
    assert_int_equal(fx_promise_create_owning(&p.promise, &p.future, count_cleanup, &cleanups), 0);
    fx_future *next = following(following(fx_future_retain(p.future)));
    assert_int_equal(fx_future_state(next), FX_FUTURE_PENDING);
    fx_promise_complete(p.promise, &a);
    drop_pledge(p);
    assert_int_equal(cleanups, 0);
    assert_ptr_equal(result_of(next), &a);
    assert_int_equal(cleanups, 1);

    for (int cancel = 0; cancel < 2; cancel++) {
        p = make_pledge();
        next = following(fx_future_retain(p.future));
        assert_true(cancel ? fx_future_cancel(p.future, false) : fx_promise_fail(p.promise, 6));
        assert_int_equal(error_of(next), cancel ? -ECANCELED : 6);
        drop_pledge(p);
    }
    assert_null(result_of(following(NULL)));
}

TEST(a_function_that_does_not_apply_is_skipped) {
    assert_ptr_equal(result_of(after_success((fx_compose_step){.recover = give_after_failure})),
                     &a);
    pledge p = make_pledge(), retry = make_pledge();
    fx_future *skipped, *recovered;
    assert_int_equal(fx_future_compose(p.future, give, NULL, &skipped), 0);
    fx_compose_step step = {.recover = give_after_failure, .arg = fx_future_retain(retry.future)};
    assert_int_equal(fx_future_compose_step(skipped, &step, &recovered), 0);
    fx_promise_fail(p.promise, 6);
    assert_int_equal(error_of(skipped), 6);
    fx_promise_complete(retry.promise, &a);
    assert_ptr_equal(result_of(recovered), &a);
    drop_pledge(p);
    drop_pledge(retry);
}

TEST(a_cancel_reaches_the_returned_future_but_not_the_source_or_a_shared_one) {
    pledge p = make_pledge();
    fx_future *next, *guard;
    assert_int_equal(fx_future_compose(p.future, give, NULL, &next), 0);
    assert_true(fx_future_cancel(next, true));
    assert_int_equal(finish(next), -ECANCELED);
    assert_int_equal(fx_future_any_of(&p.future, 1, &guard), 0);
    next = following(guard);
    assert_true(fx_future_cancel(next, true));
    assert_int_equal(finish(next), -ECANCELED);
    assert_true(fx_promise_complete(p.promise, NULL));
    drop_pledge(p);

    fx_executor *executor = make_either(1, NULL);
    sem_t started;
    sem_init(&started, 0, 0);
    next = following(following(submit_run(executor, post_then_sleep, &started)));
    sem_await(&started);
    assert_true(fx_future_cancel(next, true));
    assert_int_equal(finish(next), -ECANCELED);
    fx_executor_destroy(executor); /* only an interrupt ends the sleep */
}

static gate running;

static int give_late(void *handle, void *input, fx_future **inner) {
    gate_task(&running);
    return give(handle, input, inner);
}

TEST(a_future_that_is_returned_after_a_cancel_or_with_an_error_is_cancelled) {
    fx_executor *executor = make_either(1, NULL);
    gate_init(&running);
    pledge p = make_pledge();
    fx_future *next = after_success((fx_compose_step){
        .then = give_late, .arg = fx_future_retain(p.future), .executor = executor});
    gate_await(&running, 1);
    assert_true(fx_future_cancel(next, false));
    assert_int_equal(finish(next), -ECANCELED);
    gate_open(&running, 1);
    assert_int_equal(fx_future_get(p.future, KIT_PATIENCE, NULL), -ECANCELED);
    drop_pledge(p);
    fx_executor_destroy(executor);

    p = make_pledge();
    next =
        after_success((fx_compose_step){.then = give_and_fail, .arg = fx_future_retain(p.future)});
    assert_int_equal(error_of(next), 5);
    assert_true(fx_promise_is_cancelled(p.promise));
    drop_pledge(p);
}

typedef struct {
    fx_executor *executor; /* runs each round's source; if NULL, the source has ended */
    long rounds, cancel_at;
    fx_future *whole;
    size_t most_memory;
    atomic_int cleanups;
} loop;

static size_t memory_in_use(void) {
    return mallinfo2().uordblks;
}

static int go_round(void *arg, void *input, fx_future **rest) {
    loop *l = arg;
    if (--l->rounds == l->cancel_at)
        CHECK(fx_future_cancel(l->whole, false));
    if (l->rounds % 1000 == 0 && memory_in_use() > l->most_memory)
        l->most_memory = memory_in_use();
    fx_future *source = l->executor ? submit_run(l->executor, do_nothing, NULL) : following(NULL);
    int error = l->rounds ? fx_future_compose(source, go_round, l, rest) : 0;
    fx_future_release(source);
    return error;
}

static void count_loop_cleanup(void *l) {
    ((loop *)l)->cleanups++;
}

static int run_loop(loop *l) {
    pledge start = make_pledge();
    fx_compose_step step = {.then = go_round, .arg = l, .cleanup = count_loop_cleanup};
    CHECK(fx_future_compose_step(start.future, &step, &l->whole) == 0);
    fx_promise_complete(start.promise, NULL);
    drop_pledge(start);
    int outcome = finish(l->whole);
    EVENTUALLY(l->cleanups == 1);
    return outcome;
}

TEST(a_long_loop_takes_flat_memory_and_a_cancel_stops_it) {
    for (int pooled = 0; pooled < 2; pooled++) {
        fx_executor *executor = pooled ? make_either(2, NULL) : NULL;
        long rounds = kit_rounds(pooled ? 100000 : 1000000);
        loop whole = {.executor = executor, .rounds = rounds, .cancel_at = -1};
        size_t before = memory_in_use();
        assert_int_equal(run_loop(&whole), 0);
        assert_int_equal(whole.rounds, 0);
        assert_in_range(whole.most_memory, 0, before + (1 << 20));

        loop cut = {.executor = executor, .rounds = 1000000000, .cancel_at = 1000000000 - 500};
        assert_int_equal(run_loop(&cut), -ECANCELED);
        if (pooled) /* a later round may have begun, and a shutdown would refuse its task */
            assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
        fx_executor_destroy(executor);
        assert_true(pooled ? cut.rounds > 0 : cut.rounds == cut.cancel_at);
    }
}

static int cancel_future(void *future) {
    return !fx_future_cancel(future, false);
}

TEST(deeply_nested_steps_end_and_are_cancelled_on_a_flat_stack) {
    fx_executor *executor = make_either(1, NULL);
    for (int cancel = 0; cancel < 2; cancel++) {
        pledge p = make_pledge();
        fx_future *outer = fx_future_retain(p.future);
        for (long i = kit_rounds(100000); i > 0; i--)
            outer = following(outer);
        if (cancel)
            assert_int_equal(finish(submit_run(executor, cancel_future, outer)), 0);
        assert_int_equal(fx_promise_complete(p.promise, NULL), !cancel);
        assert_int_equal(finish(outer), cancel ? -ECANCELED : 0);
        drop_pledge(p);
    }
    fx_executor_destroy(executor);
}

TEST(an_inner_step_that_someone_else_holds_ends_truly) {
    pledge source = make_pledge(), last = make_pledge();
    fx_future *inner;
    assert_int_equal(fx_future_compose(source.future, give, fx_future_retain(last.future), &inner),
                     0);
    fx_future *outer = following(fx_future_retain(inner));
    fx_promise_complete(source.promise, NULL);
    assert_int_equal(fx_future_state(inner), FX_FUTURE_PENDING);
    fx_promise_complete(last.promise, &a);
    assert_ptr_equal(result_of(inner), &a);
    assert_ptr_equal(result_of(outer), &a);
    drop_pledge(source);
    drop_pledge(last);
}

static const char key;
static void *_Atomic seen_by_report;

static void note_context(const fx_failure *failure, void *unused) {
    seen_by_report = fx_context_get(&key);
}

static int check_context(void *context, void *input, fx_future **inner) {
    CHECK(fx_context_get(&key) == context && fx_context_set(&key, &a, NULL) == 0);
    return 5;
}

typedef struct {
    fx_executor *executor;
    fx_future *source, *next;
    atomic_int releases;
} request;

static int compose_in_context(void *arg) {
    request *r = arg;
    CHECK(fx_context_set(&key, &r->releases, count_cleanup) == 0);
    CHECK(fx_future_compose_step(r->source, NULL, NULL) == -EINVAL);
    CHECK(fx_future_compose(NULL, give, NULL, NULL) == -EINVAL);
    fx_compose_step step = {.then = check_context, .arg = &r->releases, .executor = r->executor};
    return fx_future_compose_step(r->source, &step, &r->next);
}

TEST(the_function_and_the_report_have_the_context_of_whoever_added_the_step) {
    fx_executor_config config = sized(1, 1, 8);
    config.on_failure = note_context;
    fx_executor *executor = make_either_from(config);
    for (int pooled = 0; pooled < 2; pooled++) {
        request r = {.executor = pooled ? executor : NULL,
                     .source = schedule_run(executor, do_nothing, NULL, 0)};
        seen_by_report = NULL;
        assert_int_equal(finish(submit_run(executor, compose_in_context, &r)), 0);
        fx_future_release(r.source);
        fx_future_release(r.next);
        EVENTUALLY(r.releases == 1);
        assert_ptr_equal(seen_by_report, &r.releases);
    }
    fx_executor_destroy(executor);
}

static int wait_for_loop_and_race(void *executor) {
    loop l = {.executor = executor, .rounds = kit_rounds(50000), .cancel_at = -1};
    size_t before = memory_in_use();
    fx_future *first, *any;
    CHECK(go_round(&l, NULL, &first) == 0 && fx_future_any_of(&first, 1, &any) == 0);
    int outcome = fx_future_get(any, FX_FOREVER, NULL);
    fx_future_release(any);
    fx_future_release(first);
    /* The queue keeps a bounded number of entries for tasks that the waiter ran. */
    CHECK(l.rounds == 0 && l.most_memory <= before + (3 << 20));
    return outcome;
}

TEST(the_only_worker_may_wait_for_a_loop_on_its_own_pool) {
    fx_executor *executor = make_either(1, NULL);
    assert_int_equal(finish(submit_run(executor, wait_for_loop_and_race, executor)), 0);
    fx_executor_destroy(executor);
}

TEST(misuse_is_refused) {
    pledge p = make_pledge();
    fx_future *next = NULL;
    assert_int_equal(fx_future_compose(NULL, give, NULL, &next), -EINVAL);
    assert_int_equal(fx_future_compose(p.future, NULL, NULL, &next), -EINVAL);
    assert_int_equal(fx_future_compose_step(p.future, NULL, &next), -EINVAL);
    assert_null(next);
    assert_int_equal(fx_future_compose(p.future, give_own, &next, &next), 0);
    fx_promise_complete(p.promise, NULL);
    assert_int_equal(error_of(next), -EDEADLK);
    drop_pledge(p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_step_ends_as_the_returned_future_does_and_keeps_its_data),
        cmocka_unit_test(a_function_that_does_not_apply_is_skipped),
        cmocka_unit_test(a_cancel_reaches_the_returned_future_but_not_the_source_or_a_shared_one),
        cmocka_unit_test(a_future_that_is_returned_after_a_cancel_or_with_an_error_is_cancelled),
        cmocka_unit_test(a_long_loop_takes_flat_memory_and_a_cancel_stops_it),
        cmocka_unit_test(deeply_nested_steps_end_and_are_cancelled_on_a_flat_stack),
        cmocka_unit_test(an_inner_step_that_someone_else_holds_ends_truly),
        cmocka_unit_test(the_function_and_the_report_have_the_context_of_whoever_added_the_step),
        cmocka_unit_test(the_only_worker_may_wait_for_a_loop_on_its_own_pool),
        cmocka_unit_test(misuse_is_refused),
    };
    return RUN_ON_BOTH_KINDS(tests);
}
