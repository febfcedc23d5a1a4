/* Timers, fibers, waits, composition and scopes. */
#include "tests/faults/scenarios.h"
#include "tests/support/service_kit.h"

#include <poll.h>
#include <stdio.h>

int outcome_of(fx_future *future) {
    int result = fx_future_get(future, KIT_PATIENCE, NULL);
    result = result == FX_FAILED ? fx_future_error(future) : result;
    fx_future_release(future);
    return result;
}

static int run_after(fx_executor *executor, int64_t delay, fx_run_fn fn, void *arg) {
    fx_task task = {.run = fn, .arg = arg};
    fx_future *future;
    int error = delay ? fx_executor_schedule_task(executor, &task, delay, &future)
                      : fx_executor_submit_task(executor, &task, &future);
    return error ? error : outcome_of(future);
}

fx_executor *new_fibers(void) {
    fx_fiber_config config = FX_FIBER_CONFIG_INIT;
    config.carriers = 2;
    fx_executor *executor;
    MUST(fx_executor_create_fibers(&executor, &config));
    return executor;
}

/* ---- Timers */

static int fail_third_time(void *runs) {
    return ++*(int *)runs == 3;
}

static int run_series(fx_executor *executor, int *runs) {
    fx_task task = {.run = fail_third_time, .arg = runs};
    fx_periodic timetable = {.period = FX_US(10), .stop_on_failure = true};
    fx_future *future;
    int error = fx_executor_schedule_periodic(executor, &task, &timetable, &future);
    return error ? error : outcome_of(future);
}

static void use_timers(fx_executor *executor) {
    atomic_int runs = 0;
    MUST(run_after(executor, FX_US(10), count_up, &runs));
    CHECK(runs == 1);

    int series_runs = 0;
    MUST(run_series(executor, &series_runs));
    CHECK(series_runs == 3);

    fx_future *never;
    MUST(fx_executor_schedule(executor, echo, NULL, FX_FOREVER, &never));
    MUST(fx_future_cancel_after(never, FX_US(10)));
    CHECK(finish(never) == -ECANCELED);
    CHECK(fx_executor_destroy(executor) == 0);
}

static void timers_on_threads(void) {
    use_timers(new_pool(fx_preset_fixed(2, 4)));
}

static void timers_on_fibers(void) {
    use_timers(new_fibers());
}

/* ---- Waits */

static int wait_for_nothing(void *unused) {
    fx_completion_queue *queue;
    MUST(fx_completion_queue_create(&queue));
    int result = fx_completion_queue_fd(queue);
    if (result >= 0)
        result = fx_wait_fd(result, POLLIN, FX_US(100));
    fx_completion_queue_destroy(queue);
    return result == -ETIMEDOUT ? fx_sleep(FX_US(10)) : result;
}

static int call_blocking(void *threads) {
    return fx_call_blocking(threads, echo, NULL, NULL);
}

static void waits(void) {
    fx_executor *threads = new_pool(fx_preset_fixed(1, 4)), *fibers = new_fibers();
    MUST(run_after(fibers, 0, call_blocking, threads));
    MUST(run_after(fibers, 0, wait_for_nothing, NULL));
    MUST(run_after(threads, 0, wait_for_nothing, NULL));
    CHECK(fx_executor_destroy(fibers) == 0);
    CHECK(fx_executor_destroy(threads) == 0);
}

static int wait_for_latch(void *latch) {
    return fx_latch_wait(latch, KIT_PATIENCE);
}

static int select_among_many(fx_channel *channel) {
    fx_case cases[20];
    for (int i = 0; i < 20; i++)
        cases[i] = (fx_case)FX_RECEIVES(channel, NULL);
    int error = fx_select(cases, 20, FX_US(1), &(size_t){0});
    return error == -ETIMEDOUT ? 0 : error;
}

static void locks_and_channels(void) {
    fx_condition *condition;
    fx_rwlock *rwlock;
    fx_channel *channel;
    MUST(fx_condition_create(&condition));
    MUST(fx_rwlock_create(&rwlock));
    MUST(fx_channel_create(&channel, 0, 1));
    MUST(select_among_many(channel));
    fx_channel_destroy(channel);
    fx_rwlock_destroy(rwlock);
    fx_condition_destroy(condition);
}

static void fibers_at_once(void) {
    enum {
        FIBERS = 6
    };
    fx_semaphore *semaphore;
    fx_mutex *mutex;
    fx_latch *latch;
    MUST(fx_semaphore_create(&semaphore, 1));
    MUST(fx_mutex_create(&mutex));
    MUST(fx_latch_create(&latch, 1));
    fx_executor *fibers = new_fibers();
    fx_future *futures[FIBERS];
    fx_task task = {.run = wait_for_latch, .arg = latch};
    for (int i = 0; i < FIBERS; i++)
        MUST(fx_executor_submit_task(fibers, &task, &futures[i]));
    EVENTUALLY(stats_of(fibers).queued == 0);
    CHECK(fx_latch_count_down(latch) == 0);
    for (int i = 0; i < FIBERS; i++) {
        int error = outcome_of(futures[i]);
        if (error)
            recover_from(error);
    }
    CHECK(fx_executor_destroy(fibers) == 0);
    fx_latch_destroy(latch);
    fx_mutex_destroy(mutex);
    fx_semaphore_destroy(semaphore);
    locks_and_channels();
}

/* ---- Composition */

static int pass_on(void *runs, void *input, void **result) {
    return count_up(runs);
}

static int forgive(void *unused, int error, void **result) {
    return 0;
}

static void hear(fx_future *future, void *runs) {
    count_up(runs);
}

static int step_on(fx_executor *executor, fx_future *source, atomic_int *runs) {
    fx_future *next;
    int error = fx_future_then_on(source, executor, pass_on, runs, &next);
    return error ? error : outcome_of(next);
}

static int race_alone(void *source, void *input, fx_future **inner) {
    fx_future *only = source;
    return fx_future_any_of(&only, 1, inner);
}

static int compose_on(fx_executor *executor, fx_future *source) {
    fx_future *next;
    fx_compose_step step = {.then = race_alone, .arg = source, .executor = executor};
    int error = fx_future_compose_step(source, &step, &next);
    return error ? error : outcome_of(next);
}

static void composition(void) {
    fx_executor *executor = new_pool(fx_preset_fixed(1, 4));
    atomic_int runs = 0;
    fx_promise *promise;
    fx_completion_queue *queue;
    fx_future *futures[5], *taken;
    MUST(fx_promise_create(&promise, &futures[0]));
    MUST(fx_future_cancel_after(futures[0], FX_SEC(3600)));
    MUST(fx_future_then(futures[0], pass_on, &runs, &futures[1]));
    MUST(fx_future_recover(futures[1], forgive, NULL, &futures[2]));
    MUST(fx_future_all_of(futures, 3, &futures[3]));
    MUST(fx_future_first_success(futures, 4, &futures[4]));
    MUST(fx_future_on_done(futures[4], hear, &runs));
    MUST(fx_completion_queue_create(&queue));
    MUST(fx_completion_queue_add(queue, futures[3], NULL));
    CHECK(runs == 0 && fx_promise_complete(promise, NULL));
    MUST(step_on(executor, futures[0], &runs));
    MUST(compose_on(executor, futures[0]));
    MUST(compose_on(NULL, futures[0]));
    CHECK(fx_completion_queue_take(queue, 0, &taken, NULL) == 0 && finish(taken) == 0);
    for (int i = 0; i < 5; i++)
        CHECK(finish(futures[i]) == 0);
    CHECK(runs == 3);
    fx_completion_queue_destroy(queue);
    fx_promise_release(promise);
    CHECK(fx_executor_destroy(executor) == 0);
}

/* ---- Scopes */

static void scope_with_timeout(void) {
    enum {
        SUBTASKS = 40
    };
    fx_executor *executor = new_pool(fx_preset_fixed(2, SUBTASKS));
    atomic_int runs = 0;
    fx_scope *scope;
    MUST(fx_scope_open(&scope, executor, FX_SCOPE_ALL_SUCCEED, FX_SEC(3600)));
    int error = 0;
    for (int i = 0; i < SUBTASKS && !error; i++)
        error = fx_scope_fork_task(scope, &(fx_task){.run = count_up, .arg = &runs}, NULL);
    if (error)
        recover_from(error);
    CHECK(fx_scope_join(scope, NULL) == (error ? FX_FAILED : 0) && fx_scope_error(scope) == error);
    CHECK(error || runs == SUBTASKS);
    fx_scope_close(scope);
    CHECK(fx_executor_destroy(executor) == 0);
}

/* These calls clean up after every task, even when they fail. */
static void batches(void) {
    fx_executor *executor = new_pool(fx_preset_fixed(2, 8));
    atomic_int cleanups = 0;
    int calls = 0;
    fx_task task = {.run = do_nothing, .arg = &cleanups, .cleanup = count_cleanup};
    fx_task tasks[] = {task, task, task};
    fx_future *futures[3], *winner;
    MUST((calls++, fx_executor_invoke_all(executor, tasks, 3, FX_SEC(3600), futures)));
    for (int i = 0; i < 3; i++)
        CHECK(finish(futures[i]) == 0);
    MUST((calls++, fx_executor_invoke_any(executor, tasks, 3, FX_FOREVER, &winner)));
    CHECK(finish(winner) == 0);

    static char text[1 << 15];
    FILE *out = fmemopen(text, sizeof text, "w");
    if (out) {
        MUST(fx_write_prometheus(out, &executor, 1));
        CHECK(fclose(out) == 0);
    }
    CHECK(fx_executor_destroy(executor) == 0);
    CHECK(cleanups == 3 * calls);
}

const scenario service_scenarios[] = {
    {"timers on threads", timers_on_threads},
    {"timers on fibers", timers_on_fibers},
    {"waits", waits},
    {"fibers at once", fibers_at_once},
    {"composition", composition},
    {"scope with a timeout", scope_with_timeout},
    {"batches and metrics", batches},
    {NULL, NULL},
};
