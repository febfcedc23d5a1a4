/* Timers: falling due against cancel, shutdown and destroy. */
#include "tests/model/kit.h"

static fx_executor *pool;
static errand errands[2];

static void hear_abandoned(const fx_failure *failure, void *context) {
    REQUIRE(failure->error == -ECANCELED);
}

static void create_pool(void) {
    fx_executor_config config = pool_config((int)model_choose(2), 1, 2 * model_choose(2));
    config.delayed_after_shutdown = model_choose(2);
    config.periodic_after_shutdown = model_choose(2);
    config.on_failure = hear_abandoned;
    pool = pool_create(&config);
}

static void ignore_unstarted(const fx_task *task, void *context) {
}

static void end_pool(void) {
    dawdle();
    if (model_choose(2))
        REQUIRE(fx_executor_shutdown(pool) == 0);
    if (model_choose(3) == 0)
        REQUIRE(fx_executor_shutdown_now(pool, ignore_unstarted, NULL) == 0);
    REQUIRE(fx_executor_destroy(pool) == 0);
}

static void cancel_or_get(void *future) {
    dawdle();
    if (model_choose(2))
        fx_future_cancel(future, model_choose(2));
    int error = fx_future_get(future, FX_FOREVER, NULL);
    REQUIRE(error == 0 || error == -ECANCELED);
}

static fx_future *schedule(errand *job, int64_t delay) {
    fx_future *future;
    fx_task task = errand_task(job);
    REQUIRE(fx_executor_schedule_task(pool, &task, delay, &future) == 0);
    return future;
}

MODEL(timer_has_one_fate_against_cancel_and_shutdown, 5000) {
    create_pool();
    fx_future *futures[] = {schedule(&errands[0], FX_US(20)), schedule(&errands[1], FX_US(5))};
    int threads[] = {model_spawn(cancel_or_get, futures[0]),
                     model_spawn(cancel_or_get, futures[1])};
    end_pool();
    for (int i = 0; i < 2; i++) {
        model_join(threads[i]);
        fx_future_release(futures[i]);
        REQUIRE(model_tallied(&errands[i].cleaned) == 1);
    }
}

static void schedule_and_get(void *job) {
    fx_future *future = schedule(job, FX_US(1 + model_choose(20)));
    REQUIRE(fx_future_get(future, FX_FOREVER, NULL) == 0);
    fx_future_release(future);
}

MODEL(timer_thread_misses_no_earlier_deadline, 3000) {
    static errand distant;
    create_pool();
    int other = model_spawn(schedule_and_get, &errands[0]);
    fx_future *future = schedule(&distant, MODEL_NEVER);
    schedule_and_get(&errands[1]);
    model_join(other);
    REQUIRE(fx_future_cancel(future, false));
    fx_future_release(future);
    end_pool();
}

static model_tally runs;

static int tick(void *count) {
    REQUIRE(++*(int *)count == model_count(&runs));
    return 0;
}

MODEL(timer_series_ends_once, 5000) {
    static int count;
    fx_future *future;
    create_pool();
    REQUIRE(fx_executor_schedule_with_fixed_delay(pool, tick, &count, 0, FX_US(20), &future) == 0);
    model_await(&runs, (int)model_choose(3));
    int other = model_spawn(cancel_or_get, future);
    end_pool();
    model_join(other);
    fx_future_release(future);
}

static int sleep_briefly(void *unused) {
    int error = fx_sleep(FX_US(10));
    return error == -EINTR ? 0 : error;
}

MODEL(timer_cancel_after_races_completion_and_destroy, 5000) {
    fx_future *future;
    create_pool();
    REQUIRE(fx_executor_submit_task(pool, &(fx_task){.run = sleep_briefly}, &future) == 0);
    REQUIRE(fx_future_cancel_after(future, model_choose(2) ? FX_US(10) : MODEL_NEVER) == 0);
    if (model_choose(2))
        cancel_or_get(future);
    fx_future_release(future);
    end_pool();
}
