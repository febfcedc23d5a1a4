/* A stack of listeners that several threads add to and cut while its future ends in any way. */
#include "tests/model/kit.h"

enum {
    FOLLOWERS = 3,
    STEP_FAILED = 7,
    DEEP = 17 /* steps: enough for listeners to be put off */
};

static model_tally made, cleanups, followers, gate;

static void clean_up(void *unused) {
    model_count(&cleanups);
}

static int pass(void *unused, void *input, void **result) {
    REQUIRE(((errand *)input)->data == 2);
    *result = input;
    return 0;
}

static void read_outcome(fx_future *future, void *unused) {
    REQUIRE(fx_future_state(future) != FX_FUTURE_PENDING);
    fx_future_error(future);
    model_count(&cleanups);
}

/* Exchanges a handle to `source` for one to a step after it. */
static fx_future *extend(fx_future *source) {
    fx_future *next;
    model_count(&made);
    REQUIRE(fx_future_then_step(source, &(fx_step){.then = pass, .cleanup = clean_up}, &next) == 0);
    fx_future_release(source);
    return next;
}

static fx_future *combine_with_itself(fx_future *source) {
    fx_future *twice[] = {source, source}, *next;
    REQUIRE((model_choose(2) ? fx_future_all_of : fx_future_first_success)(twice, 2, &next) == 0);
    fx_future_release(source);
    return next;
}

/* Takes over a handle to the source, and lets go of it before any cut. */
static void follow(void *source) {
    fx_future *next = model_choose(2) ? extend(source) : combine_with_itself(source);
    model_count(&made);
    REQUIRE(fx_future_on_done(next, read_outcome, NULL) == 0);
    dawdle();
    if (model_choose(2))
        fx_future_cancel(next, model_choose(2));
    fx_future_release(next);
    model_count(&followers);
}

static int fail(void *unused, void *input, void **result) {
    *result = input; /* shares its place with the reporter */
    return STEP_FAILED;
}

/* From a step that was cancelled while it was passing a failure on; never a cancellation. */
static void hear_failure(const fx_failure *failure, void *unused) {
    REQUIRE(failure->error == STEP_FAILED);
}

static void race_followers(int steps) {
    static errand root = {.data = 1, .gate = &gate};
    fx_executor_config config = pool_config(1, 1, 2);
    config.on_failure = hear_failure;
    fx_executor *pool = pool_create(&config);
    fx_future *first, *source;
    REQUIRE(fx_executor_submit(pool, errand_call, &root, &first) == 0);
    REQUIRE(fx_future_then(first, model_choose(4) ? pass : fail, NULL, &source) == 0);
    fx_future_release(first);
    for (int i = 0; i < steps; i++)
        source = extend(source);
    model_count(&made);
    REQUIRE(fx_future_on_done(source, read_outcome, NULL) == 0);
    for (int i = 0; i < FOLLOWERS; i++)
        model_spawn(follow, fx_future_retain(source));
    dawdle();
    if (model_choose(4) == 0)
        fx_future_cancel(source, false);
    fx_future_release(source);
    if (model_choose(2))
        model_await(&followers, 1 + (int)model_choose(FOLLOWERS));
    model_count(&gate);
    model_await(&followers, FOLLOWERS);
    model_await(&cleanups, model_tallied(&made));
    REQUIRE(fx_executor_destroy(pool) == 0);
}

MODEL(listener_is_told_or_cut_however_its_source_ends, 5000) {
    race_followers(1);
}

MODEL(listener_that_is_put_off_keeps_its_source, 2000) {
    race_followers(DEEP - (int)model_choose(4));
}
