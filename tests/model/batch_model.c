/* A worker's batch against thieves, shutdown-now, discard-oldest and the
 * worker's own retirement. */
#include "tests/model/kit.h"

#include "core/executor/executor.h"
#include "core/sched/credits.h"

enum {
    ERRANDS = 7,
    QUEUED = 4
};

static fx_executor *pool;
static errand errands[ERRANDS];
static errand *const batch = errands + 2;
static model_tally gates[2];

/* Simulated time seldom shows tasks to be short, so this tells the worker that they are. */
static int pose_as_short(void *job) {
    fx_worker *worker = fx__waiter()->worker;
    worker->batch_size = QUEUED;
    worker->round_began = 0;
    atomic_store(&worker->sched->job_time, FX_TINY_JOB / 2);
    return errand_run(job);
}

/* Holds each worker at a gate, with a batch in the inbox that it will claim at once. */
static void set_up(int workers, int capacity, fx_rejection rejection) {
    fx_executor_config config = pool_config(workers, workers, capacity);
    config.rejection = rejection;
    pool = pool_create(&config);
    for (int i = 0; i < workers; i++) {
        errands[i] = (errand){.data = 1, .gate = &gates[i], .accepted = true};
        REQUIRE(fx_executor_execute(pool, pose_as_short, &errands[i]) == 0);
    }
    for (int i = 0; i < QUEUED; i++)
        REQUIRE(errand_submit(pool, &batch[i], NULL) == 0);
}

static void open_gates(void) {
    for (int i = 0; i < 2; i++) {
        model_count(&gates[i]);
        dawdle();
    }
}

static void check_all_ran(void) {
    REQUIRE(fx_executor_await_idle(pool, FX_FOREVER) == 0);
    for (int i = 0; i < QUEUED; i++)
        REQUIRE(model_tallied(&batch[i].ran) == 1);
    REQUIRE(fx__credits_used(pool->sched) == 0);
    REQUIRE(fx_executor_destroy(pool) == 0);
}

MODEL(batch_strands_nothing_behind_a_blocked_task, 3000) {
    unsigned blocked = model_choose(QUEUED - 1);
    batch[blocked].gate = &batch[QUEUED - 1].ran;
    set_up(2, 16, FX_REJECT_ABORT);
    open_gates();
    check_all_ran();
}

MODEL(batch_is_taken_from_a_worker_that_retires, 3000) {
    set_up(2, 16, FX_REJECT_ABORT);
    model_count(&gates[0]);
    model_await(&batch[0].started, 1);
    REQUIRE(fx_executor_set_core_threads(pool, 1) == 0);
    REQUIRE(fx_executor_set_max_threads(pool, 1) == 0);
    open_gates();
    check_all_ran();
}

MODEL(batch_hides_nothing_from_shutdown_now, 3000) {
    set_up(1, 16, FX_REJECT_ABORT);
    open_gates();
    if (model_choose(2))
        model_await(&batch[model_choose(2)].started, 1);
    REQUIRE(fx_executor_shutdown_now(pool, errand_unstarted, NULL) == 0);
    int left = 0;
    for (int i = 0; i < QUEUED; i++)
        left += !model_tallied(&batch[i].started) && !model_tallied(&batch[i].unstarted);
    REQUIRE(left <= 1); /* the one in the worker's hand */
    REQUIRE(fx_executor_destroy(pool) == 0);
    for (int i = 0; i < QUEUED; i++)
        REQUIRE(model_tallied(&batch[i].ran) + model_tallied(&batch[i].unstarted) == 1);
}

MODEL(batch_against_discard_oldest_keeps_the_counts, 3000) {
    static model_tally full;
    batch[0].gate = &full;
    set_up(1, QUEUED, FX_REJECT_DISCARD_OLDEST);
    open_gates();
    model_await(&batch[0].started, 1);
    REQUIRE(fx_executor_execute(pool, do_nothing, NULL) == 0);
    model_count(&full);
    REQUIRE(errand_submit(pool, &batch[QUEUED], NULL) == 0);
    REQUIRE(fx_executor_await_idle(pool, FX_FOREVER) == 0);
    REQUIRE(fx__credits_used(pool->sched) == 0);
    REQUIRE(fx_executor_destroy(pool) == 0);
    for (int i = 0; i <= QUEUED; i++)
        REQUIRE(model_tallied(&batch[i].cleaned) == 1);
}
