/* A pool worker's loop, and when it retires. */
#include "core/base/clock.h"
#include "core/base/unwind.h"
#include "core/executor/pool/pool.h"

/* ---- Retiring */

/* In a hand-off each idle worker has added a credit. It takes that back as a producer would, so
 * that it cannot leave once a task has been accepted on the strength of it. */
static bool take_back_credit(fx_sched *sched) {
    if (fx__inbox_push(&sched->inbox, FX_NO_JOB, FX_INBOX_CLOSED | FX_INBOX_SHORT) != 0)
        return false;
    fx__sched_settle(sched, 1);
    return true;
}

/* Every producer either left a job that we see, or will see that the pool is short and start a
 * worker. */
static bool no_job_is_left(fx_pool *pool) {
    fx_sched *sched = &pool->crew.sched;
    bool is_short = fx__is_short(pool, atomic_load(&pool->size));
    if (is_short)
        fx__sched_allow_local(sched, false);
    bool empty = is_short ? fx__inbox_set_short_if_empty(&sched->inbox)
                          : fx__inbox_depth(&sched->inbox) == 0;
    return empty && !fx__sched_has_stock(sched);
}

/* Under the lock, with the size already lowered. */
static bool can_spare_worker(fx_pool *pool) {
    if (atomic_load(&pool->crew.sched.finished))
        return true;
    if (atomic_load(&pool->size) < atomic_load(&pool->max) && !no_job_is_left(pool))
        return false;
    return !fx__is_hand_off(pool) || take_back_credit(&pool->crew.sched);
}

static bool may_time_out(fx_pool *pool) {
    return atomic_load(&pool->core_timeout) || atomic_load(&pool->size) > atomic_load(&pool->core);
}

static bool is_over_max(fx_pool *pool) {
    return atomic_load(&pool->size) > atomic_load(&pool->max);
}

/* When an idle worker should try to retire. */
static int64_t retirement_time(fx_worker *worker) {
    fx_pool *pool = fx__pool_of(worker);
    fx_pool_worker *self = (fx_pool_worker *)worker;
    if (atomic_load(&worker->sched->finished) || is_over_max(pool))
        return 0;
    if (!may_time_out(pool)) {
        self->idle_since = 0;
        return FX_FOREVER;
    }
    if (!self->idle_since || self->idle_after != fx__counted(&worker->begun))
        self->idle_since = fx_now();
    self->idle_after = fx__counted(&worker->begun);
    return fx__later(self->idle_since, atomic_load(&pool->keep_alive));
}

static bool try_retire(fx_worker *worker) {
    fx_pool *pool = fx__pool_of(worker);
    fx__lock(&pool->crew.executor.lock);
    bool retires = fx__expired(retirement_time(worker));
    if (retires) {
        /* First, so that a producer who finds no idle worker knows that it may start one. */
        atomic_fetch_sub(&pool->size, 1);
        retires = can_spare_worker(pool);
        if (retires)
            fx__set_add(pool->vacant, worker->index);
        else
            atomic_fetch_add(&pool->size, 1);
        fx__pool_publish_size(pool);
    }
    fx__unlock(&pool->crew.executor.lock);
    /* A blocked submitter may now start a worker, or find that nobody is left to make room. */
    if (retires && fx__has_waiters(&worker->sched->room))
        fx__wake_all(&worker->sched->room);
    return retires;
}

/* ---- The loop */

int64_t fx__pool_deadline(fx_worker *worker) {
    return atomic_load(&worker->alerted) ? 0 : retirement_time(worker);
}

static fx_next heed_alert(fx_worker *worker) {
    fx_pool *pool = fx__pool_of(worker);
    atomic_store(&worker->alerted, false);
    fx__worker_stop_timing(worker);
    /* Shutdown-now has first call on the waiting tasks. */
    fx__executor_await_drain(&pool->crew.executor);
    if (!is_over_max(pool))
        return FX_NEXT_TAKE;
    if (try_retire(worker))
        return FX_NEXT_LEAVE;
    /* In a hand-off we may owe a task first. */
    atomic_store(&worker->alerted, true);
    return fx__is_hand_off(pool) ? FX_NEXT_SEARCH : FX_NEXT_TAKE;
}

fx_next fx__pool_attend(fx_worker *worker) {
    if (atomic_load(&worker->alerted))
        return heed_alert(worker);
    bool retires = fx__expired(retirement_time(worker)) && try_retire(worker);
    return retires ? FX_NEXT_LEAVE : FX_NEXT_SEARCH;
}

void fx__pool_run_first(fx_worker *worker, fx_job first) {
    ((fx_pool_worker *)worker)->idle_since = 0;
    worker->working = true;
    fx__worker_start_timing(worker);
    fx__run_in_full(worker, first,
                    fx__is_hand_off(fx__pool_of(worker)) ? FX_FREE_AT_END : FX_FREE_NEVER);
}

FX_HOT void run_queued(fx_worker *worker, fx_job job) {
    fx__run(worker, job, FX_FREE_AT_START);
}

FX_HOT void run_handed_off(fx_worker *worker, fx_job job) {
    fx__run(worker, job, FX_FREE_AT_END);
}

static void work(fx_worker *worker, fx_job first) {
    FX_NO_UNWIND();
    fx__pool_run_first(worker, first);
    if (fx__is_hand_off(fx__pool_of(worker)))
        fx__worker_loop(worker, (fx_loop_ops){fx__pool_take, fx__pool_attend, run_handed_off});
    else
        fx__worker_loop(worker, (fx_loop_ops){fx__pool_take, fx__pool_attend, run_queued});
}

static const fx_sched_ops sched_ops = {
    .is_dead = fx__crew_is_dead, .bury = fx__crew_bury, .deadline = fx__pool_deadline};

const fx_pool_kind fx__plain_pool = {.sched_ops = &sched_ops, .work = work};
