#include "forkjoin/worker.h"

#include "core/base/clock.h"
#include "forkjoin/hunt.h"
#include "forkjoin/place.h"
#include "forkjoin/share.h"

#include <sched.h>

/* A worker's context, on its stack. */
typedef struct {
    fx_place place;
    fx_thief thief;
    int64_t yield_after; /* this long in vain */
    bool takes_jobs;
} hunter;

static fx_forkjoin *pool_of(fx_sched *sched) {
    return sched->settings.context;
}

int64_t fx__forkjoin_spin(const fx_forkjoin *pool) {
    int64_t spin = pool->sched->settings.spin;
    return spin == FX_AUTO ? FX_SERIAL_SECTION : spin;
}

static bool is_spare(fx_worker *worker) {
    return worker->index + 1 == pool_of(worker->sched)->parallelism;
}

static void begin_hunt(fx_worker *worker, bool may_ask) {
    hunter *self = worker->context;
    fx_frame *ancestor = is_spare(worker) ? &self->place.pool->submitted : NULL;
    self->thief = (fx_thief){.seat = self->place.seat, .ancestor = ancestor, .may_ask = may_ask};
    self->yield_after = FX_WAKE_COST;
}

/* ---- For the scheduler */

static bool look(fx_worker *worker) {
    hunter *self = worker->context;
    if (!self->thief.seat)
        return false;
    if (fx__steal(&self->thief))
        return true;
    /* On a busy machine we may be keeping the CPU from the very thread whose forks we await. */
    if (worker->patience && fx__last_now - self->thief.began >= self->yield_after) {
        self->yield_after *= 2;
        sched_yield();
    }
    return false;
}

/* Hidden frames are the business of the last searcher alone. */
static bool is_worth_a_worker(fx_forkjoin *pool, const fx_frame *ancestor) {
    fx_prospect prospect = fx__prospect(pool, ancestor);
    return prospect == FX_STEALABLE ||
           (prospect == FX_MAYBE_HIDDEN && fx__idle_searchers(&pool->sched->idle) <= 0);
}

static unsigned wanted(fx_sched *sched) {
    fx_forkjoin *pool = pool_of(sched);
    bool has_spare = fx__worker_count(sched) == pool->parallelism;
    if (has_spare && is_worth_a_worker(pool, &pool->submitted))
        return pool->parallelism;
    return is_worth_a_worker(pool, NULL) ? pool->parallelism - 1 : 0;
}

static void before_sleep(fx_worker *worker) {
    fx_forkjoin *pool = pool_of(worker->sched);
    if (fx__idle_searchers(&pool->sched->idle) <= 1 && fx__prospect(pool, NULL) == FX_MAYBE_HIDDEN)
        fx__rescue(pool);
    begin_hunt(worker, true);
}

static int64_t deadline(fx_worker *worker) {
    if (((hunter *)worker->context)->takes_jobs)
        return fx__pool_deadline(worker);
    return atomic_load(&pool_of(worker->sched)->stopping) ? 0 : FX_FOREVER;
}

const fx_sched_ops fx__forkjoin_ops = {.is_dead = fx__crew_is_dead,
                                       .bury = fx__crew_bury,
                                       .deadline = deadline,
                                       .look = look,
                                       .wanted = wanted,
                                       .before_sleep = before_sleep};

/* ---- The loop */

static fx_next attend(fx_worker *worker) {
    hunter *self = worker->context;
    /* A job may have left the gate open, and nobody may sleep on the strength of that. */
    if (self->place.seat)
        fx__declare_empty(self->place.seat);
    begin_hunt(worker, false);
    if (self->takes_jobs)
        return fx__pool_attend(worker);
    return deadline(worker) == 0 ? FX_NEXT_LEAVE : FX_NEXT_SEARCH;
}

FX_HOT void run(fx_worker *worker, fx_job job) {
    hunter *self = worker->context;
    if (job.code != FX_JOB_NONE) {
        worker->patience = 0;
        fx__run(worker, job, FX_FREE_AT_START);
    } else {
        worker->patience = FX_SERIAL_SECTION;
        fx__run_stolen(&self->thief, self->place.seat->frames);
    }
}

FX_HOT void hunt(fx_worker *worker, fx_job first, bool takes_jobs) {
    fx_forkjoin *pool = pool_of(worker->sched);
    hunter self = {.takes_jobs = takes_jobs};
    fx__place_enter_at(&self.place, pool);
    self.place.index = (worker->index + 1) % pool->parallelism;
    fx_seat *seat = self.place.seat =
        is_spare(worker) ? fx__seat_lease(pool) : fx__forkjoin_seat(pool, worker->index + 1);
    if (seat && takes_jobs)
        fx__seat_begin(seat, &pool->submitted, NULL);
    worker->context = &self;
    if (takes_jobs) {
        worker->waiter.home = &self.place;
        fx__pool_run_first(worker, first);
    }
    fx__worker_loop(worker, (fx_loop_ops){fx__pool_take, attend, run});
    worker->context = worker->waiter.home = NULL;
    if (seat && is_spare(worker))
        fx__seat_release(seat);
    fx__place_leave(&self.place);
}

static void work(fx_worker *worker, fx_job first) {
    hunt(worker, first, true);
}

void fx__forkjoin_serve(fx_worker *worker) {
    hunt(worker, FX_NO_JOB, false);
}

/* Fork-join calls keep their workers after the executor has been shut down. */
static void outlive(fx_worker *worker) {
    if (is_spare(worker))
        return;
    fx__worker_clock_in(worker);
    fx__forkjoin_serve(worker);
    fx__worker_clock_out(worker);
}

const fx_pool_kind fx__forkjoin_kind = {
    .sched_ops = &fx__forkjoin_ops, .work = work, .outlive = outlive, .first_number = 1};
