/* The end of a family of queues, against timers, steps, hooks and cleanups that still use it. */
#include "core/sched/ring.h"
#include "tests/model/queue_kit.h"

static int hand_over(void *job, void *input, void **result) {
    return errand_run(job);
}

static void complete(void *promise) {
    REQUIRE(fx_promise_complete(promise, NULL));
    fx_promise_release(promise);
}

/* Returns once the task has run, with the thread that completes the source still to be joined. */
static int run_by_timer_or_step(fx_executor *executor) {
    fx_task task = errand_task(errands);
    fx_promise *promise;
    fx_future *source;
    REQUIRE(fx_promise_create(&promise, &source) == 0);
    if (model_choose(2))
        REQUIRE(fx_executor_schedule_task(executor, &task, FX_US(5), NULL) == 0);
    else
        REQUIRE(fx_future_then_on(source, executor, hand_over, errands, NULL) == 0);
    fx_future_release(source);
    int other = model_spawn(complete, promise);
    model_await(&errands[0].ran, 1);
    return other;
}

/* Neither a timer thread nor one that completes a step's source has a handle to the queue. */
MODEL(family_is_destroyed_once_a_timer_or_step_has_run, 400) {
    open_family(1, queue_config(1, 4));
    int other = run_by_timer_or_step(queue);
    close_family();
    model_join(other);
}

static fx_executor *sibling;

static void open_siblings(fx_executor_config sizes, fx_terminate_hook hook) {
    fx_queue_config config = FX_QUEUE_CONFIG_INIT;
    pool = pool_create(&sizes);
    REQUIRE(fx_executor_create_queue(&sibling, pool, &config) == 0);
    config.on_terminate = hook;
    REQUIRE(fx_executor_create_queue(&queue, pool, &config) == 0);
}

static void shut_down_and_await_the_pool(void) {
    REQUIRE(fx_executor_shutdown(pool) == 0);
    REQUIRE(fx_executor_await_termination(pool, FX_FOREVER) == 0);
}

static void destroy_sibling(void *unused) {
    REQUIRE(fx_executor_destroy(sibling) == 0);
}

/* The thread that handed the task over may be the one to find the pool idle. */
MODEL(family_hook_destroys_a_sibling_whose_timer_or_step_has_run, 3000) {
    open_siblings(pool_config(1, 1, 2), destroy_sibling);
    int other = run_by_timer_or_step(sibling);
    shut_down_and_await_the_pool();
    model_join(other);
    close_family();
}

static void await_sibling(void *unused) {
    REQUIRE(fx_executor_await_termination(sibling, FX_FOREVER) == 0);
}

MODEL(family_hook_that_waits_on_one_worker_leaves_work_to_the_other, 800) {
    open_siblings(pool_config(2, 2, 2), await_sibling);
    fx_task task = errand_task(errands);
    REQUIRE(fx_executor_prestart_all(pool) == 2);
    REQUIRE(fx_executor_schedule_task(sibling, &task, FX_MS(50), NULL) == 0);
    dawdle();
    shut_down_and_await_the_pool();
    destroy_sibling(NULL);
    close_family();
}

static int swallow(fx_executor *executor, const fx_task *task, void *unused) {
    return 0;
}

static void offer_one(void *unused) {
    REQUIRE(fx_executor_execute(pool, do_nothing, NULL) == 0);
}

/* The last submitter rebuilds the inbox, which hides that the pool is idle. */
MODEL(family_ends_although_on_reject_swallows_the_last_task, 800) {
    fx_executor_config sizes = pool_config(1, 1, 4 * FX_RING_SMALL);
    sizes.rejection = FX_REJECT_CUSTOM;
    sizes.on_reject = swallow;
    open_siblings(sizes, NULL);
    REQUIRE(fx_executor_prestart(pool) == 1);
    for (int i = 0; i < FX_RING_SMALL; i++)
        offer_one(NULL);
    REQUIRE(fx_executor_await_idle(pool, FX_FOREVER) == 0);
    fx_sleep(FX_MS(1));
    int other = model_spawn(offer_one, NULL);
    dawdle();
    shut_down_and_await_the_pool();
    model_join(other);
    destroy_sibling(NULL);
    close_family();
}

/* The step may reach the sibling after its drain, while the worker waits for the pool's. */
MODEL(family_cleanup_destroys_a_sibling_that_a_step_is_entering, 3000) {
    fx_executor_config sizes = pool_config(1, 1, 2);
    sizes.on_failure = ignore_failure;
    open_siblings(sizes, NULL);
    REQUIRE(fx_executor_prestart(pool) == 1);
    fx_task task = {.run = do_nothing, .cleanup = destroy_sibling};
    REQUIRE(fx_executor_schedule_task(queue, &task, MODEL_NEVER, NULL) == 0);
    fx_promise *promise;
    fx_future *source;
    REQUIRE(fx_promise_create(&promise, &source) == 0);
    errands[0].data = 1;
    REQUIRE(fx_future_then_on(source, sibling, hand_over, errands, NULL) == 0);
    fx_future_release(source);
    int other = model_spawn(complete, promise);
    for (unsigned i = model_choose(128); i > 0; i--)
        model_yield();
    REQUIRE(fx_executor_shutdown_now(pool, NULL, NULL) == 0);
    model_join(other);
    close_family();
}
