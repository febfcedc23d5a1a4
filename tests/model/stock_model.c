/* fx__sched_has_stock() against jobs that are on the move. */
#include "core/sched/worker.h"
#include "tests/model/kit.h"

enum {
    WORKERS = 2,
    SLOTS = 4
};

static fx_sched sched;
static fx_placement *placement;

static bool is_dead(fx_job job) {
    return false;
}

static bool push(fx_worker *worker) {
    return fx__worker_prepare_push(worker, 1) && fx__worker_try_push(worker, &(fx_job){1, NULL}, 1);
}

/* Returns a worker whose deque is full. */
static fx_worker *set_up(void) {
    static const fx_sched_ops ops = {.is_dead = is_dead};
    char why[1];
    REQUIRE(fx__placement_create(&placement, NULL, WORKERS, false, why, sizeof why) == 0);
    fx_sched_settings settings = {
        .ops = &ops, .placement = placement, .capacity = 64, .most_workers = WORKERS};
    REQUIRE(fx__sched_init(&sched, &settings) == 0);
    sched.batch_limit = SLOTS;
    atomic_store(&sched.job_time, FX_TINY_JOB / 2);
    for (int i = 0; i < WORKERS; i++)
        fx__sched_add(&sched, sizeof(fx_worker))->working = true;
    fx__sched_allow_local(&sched, true);
    fx_worker *owner = fx__worker_at(&sched, model_choose(WORKERS));
    for (int i = 0; i < SLOTS; i++)
        REQUIRE(push(owner));
    return owner;
}

/* Some job stays in a deque throughout. */
static void watch(void (*move)(void *), fx_worker *owner) {
    int mover = model_spawn(move, owner);
    for (int i = 0; i < 3; i++) {
        dawdle();
        REQUIRE(fx__sched_has_stock(&sched));
    }
    model_join(mover);
    fx__sched_destroy(&sched);
    fx__placement_destroy(placement);
}

static void sweep(void *owner) {
    REQUIRE(push(owner));
}

MODEL(stock_is_seen_while_its_owner_sweeps_it, 3000) {
    watch(sweep, set_up());
}

static void steal_and_drain(void *arg) {
    fx_worker *owner = arg, *thief = fx__worker_at(&sched, 1 - owner->index);
    fx_job job;
    while (!fx__worker_steal(thief, true, &job))
        continue;
    REQUIRE(fx__deque_size(&thief->deque) > 0);
    while (fx__deque_take(&owner->deque, &job))
        continue;
}

MODEL(stock_is_seen_while_a_thief_moves_it, 3000) {
    watch(steal_and_drain, set_up());
}
