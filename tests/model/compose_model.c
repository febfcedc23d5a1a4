/* Promises, continuations, combinations and completion queues. */
#include "tests/model/kit.h"

static model_tally steps, cleanups;
static int values[2];

static void complete(void *promise) {
    dawdle();
    int *value = &values[model_count(&steps) > 1];
    *value = 1;
    fx_promise_complete(promise, value);
    fx_promise_release(promise);
}

static fx_future *promised(void) {
    fx_promise *promise;
    fx_future *future;
    REQUIRE(fx_promise_create(&promise, &future) == 0);
    model_spawn(complete, promise);
    return future;
}

static int step(void *arg, void *input, void **result) {
    REQUIRE(++*(int *)input == 2 && !model_tallied(&cleanups));
    *result = input;
    return 0;
}

static void clean_up(void *arg) {
    REQUIRE(model_count(&cleanups) == 1);
}

static void hear_refusal(const fx_failure *failure, void *context) {
    REQUIRE(failure->error == -ESHUTDOWN);
}

MODEL(compose_step_against_cancel_and_destroy, 10000) {
    fx_executor_config config = pool_config(1, 1, 2);
    config.on_failure = hear_refusal;
    fx_executor *pool = pool_create(&config);
    fx_future *source = promised(), *next;
    fx_step how = {.then = step, .cleanup = clean_up, .executor = model_choose(4) ? pool : NULL};
    REQUIRE(fx_future_then_step(source, &how, &next) == 0);
    fx_future_release(source);
    dawdle();
    if (model_choose(2))
        fx_future_cancel(next, true);
    dawdle();
    REQUIRE(fx_executor_destroy(pool) == 0);
    void *result;
    if (fx_future_get(next, FX_FOREVER, &result) == 0)
        REQUIRE(*(int *)result == 2);
    fx_future_release(next);
    model_await(&cleanups, 1);
}

static int count_run(void *runs, void *input, void **result) {
    REQUIRE(*(int *)input == 1 && model_count(runs) == 1);
    *result = input;
    return 0;
}

/* Takes over a handle to the source. */
static void follow_and_maybe_cancel(void *source) {
    static model_tally runs[3], followers;
    model_tally *own = &runs[model_count(&followers)];
    fx_future *next;
    REQUIRE(fx_future_then(source, count_run, own, &next) == 0);
    fx_future_release(source);
    dawdle();
    bool cancelled = model_choose(2) && fx_future_cancel(next, false);
    REQUIRE(fx_future_get(next, FX_FOREVER, NULL) == (cancelled ? -ECANCELED : 0));
    REQUIRE(cancelled || model_tallied(own) == 1);
    fx_future_release(next);
}

/* The middle of the chain may have no handle left when it ends, or when a step leaves it. */
MODEL(compose_steps_come_and_go_as_a_chain_ends, 40000) {
    static model_tally runs;
    choose_spinning();
    fx_future *source = promised(), *middle;
    REQUIRE(fx_future_then(source, count_run, &runs, &middle) == 0);
    fx_future_release(source);
    int other = model_spawn(follow_and_maybe_cancel, fx_future_retain(middle));
    follow_and_maybe_cancel(middle);
    model_join(other);
    model_await(&runs, 1);
}

MODEL(compose_combination_ends_once, 10000) {
    choose_spinning();
    fx_future *inputs[] = {promised(), promised()}, *both;
    bool all = model_choose(2);
    REQUIRE((all ? fx_future_all_of : fx_future_first_success)(inputs, 2, &both) == 0);
    bool cancelled = model_choose(2) && fx_future_cancel(inputs[0], false);
    fx_future_release(inputs[0]);
    fx_future_release(inputs[1]);
    void *result;
    REQUIRE(fx_future_get(both, FX_FOREVER, &result) == (all && cancelled ? FX_FAILED : 0));
    if (!all)
        REQUIRE(*(int *)result == 1);
    else if (!cancelled)
        REQUIRE(values[0] && values[1]);
    fx_future_release(both);
}

MODEL(compose_any_of_takes_one_outcome, 10000) {
    fx_future *inputs[] = {promised(), promised()}, *any;
    REQUIRE(fx_future_any_of(inputs, 2, &any) == 0);
    bool cancelled = fx_future_cancel(inputs[0], false);
    fx_future_release(inputs[0]);
    fx_future_release(inputs[1]);
    void *result;
    if (fx_future_get(any, FX_FOREVER, &result) == 0)
        REQUIRE(*(int *)result == 1);
    else
        REQUIRE(cancelled && fx_future_error(any) == -ECANCELED);
    fx_future_release(any);
}

static model_tally rounds;

static void finish_round(void *promise) {
    dawdle();
    fx_promise_complete(promise, NULL);
    fx_promise_release(promise);
}

static void hear_end(fx_future *future, void *promise) {
    fx_promise_release(promise);
}

/* The last round returns a future that only a cancel can end, if `endless` is not NULL. */
static int go_round(void *endless, void *input, fx_future **rest) {
    fx_promise *promise;
    fx_future *source;
    REQUIRE(fx_promise_create(&promise, &source) == 0);
    if (model_count(&rounds) == 4) {
        *rest = source;
        if (endless)
            return fx_future_on_done(source, hear_end, promise);
        fx_promise_complete(promise, values);
        fx_promise_release(promise);
        return 0;
    }
    model_spawn(finish_round, promise);
    fx_compose_step how = {.then = go_round, .arg = endless};
    how.cleanup = model_tallied(&rounds) == 1 ? clean_up : NULL;
    REQUIRE(fx_future_compose_step(source, &how, rest) == 0);
    fx_future_release(source);
    dawdle();
    return 0;
}

/* A cancel that was lost in a hand-over would leave the cleanup waiting. */
MODEL(compose_loop_ends_or_is_cancelled_in_any_round, 20000) {
    bool endless = model_choose(2);
    fx_future *loop;
    REQUIRE(go_round(endless ? values : NULL, NULL, &loop) == 0);
    model_await(&rounds, (int)model_choose(4) + 1);
    dawdle();
    void *result;
    if (endless)
        REQUIRE(fx_future_cancel(loop, true));
    else
        REQUIRE(fx_future_get(loop, FX_FOREVER, &result) == 0 && result == values);
    fx_future_release(loop);
    model_await(&cleanups, 1);
}

MODEL(compose_completion_queue_is_destroyed_under_arrivals, 10000) {
    fx_completion_queue *queue;
    choose_spinning();
    REQUIRE(fx_completion_queue_create(&queue) == 0);
    for (int i = 0; i < 2; i++) {
        fx_future *future = promised();
        REQUIRE(fx_completion_queue_add(queue, future, NULL) == 0);
        fx_future_release(future);
    }
    for (unsigned takes = model_choose(3); takes > 0; takes--) {
        fx_future *future;
        void *result;
        REQUIRE(fx_completion_queue_take(queue, FX_FOREVER, &future, NULL) == 0);
        REQUIRE(fx_future_get(future, 0, &result) == 0 && *(int *)result == 1);
        fx_future_release(future);
    }
    fx_completion_queue_destroy(queue);
}
