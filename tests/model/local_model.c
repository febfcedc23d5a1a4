/* Tasks that submit tasks to their worker's own deque, against sleepers, thieves, shutdown,
 * retirement and a wait for idleness. */
#include "tests/model/kit.h"

#include "core/executor/executor.h"
#include "core/sched/credits.h"

enum {
    CAPACITY = 64, /* the least at which workers use their own deques */
    CHILDREN = 4
};

static fx_executor *pool;
static errand children[CHILDREN];
static model_tally parent_began, parent_ended;
static bool parent_blocks;

static void submit_children(void) {
    void *args[CHILDREN];
    size_t accepted = 0;
    if (model_choose(2)) {
        for (int i = 0; i < CHILDREN; i++)
            errand_execute(pool, &children[i]);
        return;
    }
    for (int i = 0; i < CHILDREN; i++) {
        children[i].data = 1;
        args[i] = &children[i];
    }
    int error = fx_executor_execute_batch(pool, errand_run, args, CHILDREN, &accepted);
    REQUIRE(error == (accepted < CHILDREN ? -ESHUTDOWN : 0));
    while (accepted > 0)
        children[--accepted].accepted = true;
}

/* Simulated time seldom shows tasks to be short. */
static void pose_as_short(void) {
    atomic_store(&pool->sched->job_time, FX_TINY_JOB / 2);
}

static int parent(void *unused) {
    pose_as_short();
    model_count(&parent_began);
    dawdle();
    submit_children();
    errand *awaited = &children[model_choose(CHILDREN)];
    if (parent_blocks && awaited->accepted)
        model_await(&awaited->ran, 1);
    model_count(&parent_ended);
    return 0;
}

static void start(fx_executor_config config) {
    pool = pool_create(&config);
    REQUIRE(fx_executor_prestart_all(pool) >= 0);
    if (model_choose(2))
        pose_as_short();
    dawdle();
    REQUIRE(fx_executor_execute(pool, parent, NULL) == 0);
}

static void check_fates(void) {
    for (errand *child = children; child < children + CHILDREN; child++)
        REQUIRE(model_tallied(&child->ran) + model_tallied(&child->unstarted) == child->accepted);
}

static void check_all_ran(void) {
    REQUIRE(fx_executor_await_idle(pool, FX_FOREVER) == 0);
    for (int i = 0; i < CHILDREN; i++)
        REQUIRE(model_tallied(&children[i].ran) == 1 && children[i].data == 2);
    REQUIRE(fx__credits_used(pool->sched) == 0);
    REQUIRE(fx_executor_destroy(pool) == 0);
}

MODEL(local_children_run_while_their_parent_blocks, 3000) {
    int workers = 2 + (int)model_choose(2);
    parent_blocks = model_choose(4);
    start(pool_config(workers, workers, CAPACITY));
    check_all_ran();
}

MODEL(local_children_outlast_a_worker_that_times_out, 2000) {
    fx_executor_config config = pool_config(2, 2, CAPACITY);
    config.core_timeout = true;
    config.keep_alive = FX_US(1) << model_choose(8);
    parent_blocks = true;
    start(config);
    check_all_ran();
}

MODEL(local_children_outlast_a_pool_that_shrinks, 2000) {
    start(pool_config(2, 2, CAPACITY));
    model_await(&parent_began, 1);
    dawdle();
    REQUIRE(fx_executor_set_core_threads(pool, 1) == 0);
    REQUIRE(fx_executor_set_max_threads(pool, 1) == 0);
    check_all_ran();
}

MODEL(local_children_that_shutdown_let_in_are_run, 2000) {
    parent_blocks = model_choose(2);
    start(pool_config(2, 2, CAPACITY));
    model_await(&parent_began, 1);
    dawdle();
    REQUIRE(fx_executor_shutdown(pool) == 0);
    REQUIRE(fx_executor_await_termination(pool, FX_FOREVER) == 0);
    check_fates();
    REQUIRE(fx_executor_destroy(pool) == 0);
}

MODEL(local_children_are_not_hidden_from_shutdown_now, 3000) {
    start(pool_config(2, 2, CAPACITY));
    model_await(&parent_began, 1);
    dawdle();
    REQUIRE(fx_executor_shutdown_now(pool, errand_unstarted, NULL) == 0);
    int started = 0, in_hand = model_tallied(&parent_ended) ? 2 : 1;
    for (int i = 0; i < CHILDREN; i++)
        started -= model_tallied(&children[i].started);
    REQUIRE(fx_executor_destroy(pool) == 0);
    for (int i = 0; i < CHILDREN; i++)
        started += model_tallied(&children[i].started);
    REQUIRE(started <= in_hand);
    check_fates();
}
