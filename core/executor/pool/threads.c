/* A pool worker's life: start, work, retire.
 *
 * Model: the executor's lock, or the wake that follows a change, orders these. They are seq_cst by
 * default. */
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/base/thread.h"
#include "core/executor/pool/pool.h"

#include <stdlib.h>

/* What a new thread is told. It is not in the seat, which its predecessor may still be reading. */
typedef struct {
    fx_seat *seat;
    fx_job first;
    bool has_predecessor;
    pthread_t predecessor;
} orders;

static fx_pool *pool_of(fx_seat *seat) {
    return (fx_pool *)seat->worker.executor;
}

void fx__pool_set_gate(fx_pool *pool) {
    _Atomic(uint64_t) *tail = &pool->executor.queue.inbox.tail;
    if (fx__is_short(pool, atomic_load(&pool->size)))
        atomic_fetch_or(tail, FX_INBOX_GATED);
    else
        atomic_fetch_and(tail, ~FX_INBOX_GATED);
}

/* ---- Retiring */

/* In a hand-off each idle worker has added a place. It takes that back as a producer would, so that
 * it cannot leave once a task has been accepted on the strength of it. */
static bool take_back_place(fx_runq *queue) {
    if (fx__inbox_push(&queue->inbox, FX_NO_JOB, FX_INBOX_CLOSED | FX_INBOX_GATED) != 0)
        return false;
    fx__runq_settle(queue);
    return true;
}

/* Gating only an empty inbox means that every producer either left a job that we see, or will see
 * the gate and start a worker. */
static bool no_job_is_left(fx_pool *pool) {
    fx_runq *queue = &pool->executor.queue;
    bool empty = fx__is_short(pool, atomic_load(&pool->size))
                     ? fx__inbox_gate_if_empty(&queue->inbox)
                     : fx__inbox_depth(&queue->inbox) == 0;
    return empty && !fx__runq_has_batches(queue);
}

/* Under the lock, with the size already lowered. */
static bool can_spare_worker(fx_pool *pool) {
    if (atomic_load(&pool->size) < atomic_load(&pool->max) && !no_job_is_left(pool))
        return false;
    return !fx__is_hand_off(pool) || atomic_load(&pool->executor.winding_down) ||
           take_back_place(&pool->executor.queue);
}

static bool may_time_out(fx_pool *pool) {
    return atomic_load(&pool->core_timeout) || atomic_load(&pool->size) > atomic_load(&pool->core);
}

static bool is_over_max(fx_pool *pool) {
    return atomic_load(&pool->size) > atomic_load(&pool->max);
}

static bool try_retire(fx_seat *seat, bool timed_out) {
    fx_pool *pool = pool_of(seat);
    fx_executor *executor = &pool->executor;
    fx__lock(&executor->lock);
    bool retires = is_over_max(pool) ||
                   (timed_out && (may_time_out(pool) || atomic_load(&executor->winding_down)));
    if (retires) {
        /* First, so that a producer who finds no idle worker knows that it may start one. */
        atomic_fetch_sub(&pool->size, 1);
        retires = can_spare_worker(pool);
        if (!retires)
            atomic_fetch_add(&pool->size, 1);
        seat->occupied = !retires;
        fx__pool_set_gate(pool);
    }
    fx__unlock(&executor->lock);
    /* A blocked submitter may now start a worker, or find that nobody is left to make room. */
    if (retires && fx__has_waiters(&executor->queue.room))
        fx__wake_all(&executor->queue.room);
    return retires;
}

/* ---- Working */

static fx_release usual_release(fx_pool *pool) {
    return fx__is_hand_off(pool) ? FX_RELEASE_AT_END : FX_RELEASE_AT_START;
}

static int64_t idle_deadline(fx_pool *pool, int64_t *idle_since) {
    if (atomic_load(&pool->executor.winding_down) || is_over_max(pool))
        return 0;
    if (!may_time_out(pool)) {
        *idle_since = 0;
        return FX_FOREVER;
    }
    if (!*idle_since)
        *idle_since = fx_now();
    return fx__later(*idle_since, atomic_load(&pool->keep_alive));
}

/* Returns false if the worker has retired. */
static bool wait_for_job(fx_seat *seat) {
    fx_pool *pool = pool_of(seat);
    fx_worker *worker = &seat->worker;
    int64_t idle_since = 0;
    while (!atomic_load(&worker->alerted)) {
        int64_t deadline = idle_deadline(pool, &idle_since);
        if (fx__expired(deadline) && try_retire(seat, true))
            return false;
        fx_job job;
        if (fx__runq_wait(&pool->executor.queue, &worker->runner, &job, deadline)) {
            fx__worker_run(worker, job, usual_release(pool));
            break;
        }
    }
    return true;
}

/* Returns false if the worker has retired. */
static bool heed_alert(fx_seat *seat) {
    fx_pool *pool = pool_of(seat);
    atomic_store(&seat->worker.alerted, false);
    /* Shutdown-now has first call on the waiting tasks. */
    fx__executor_await_drain(&pool->executor);
    if (!is_over_max(pool))
        return true;
    if (try_retire(seat, false))
        return false;
    /* In a hand-off we may owe a task first. */
    fx_job job;
    if (fx__runq_take(&pool->executor.queue, &seat->worker.runner, &job))
        fx__worker_run(&seat->worker, job, usual_release(pool));
    atomic_store(&seat->worker.alerted, true);
    return true;
}

static void work(fx_seat *seat) {
    fx_worker *worker = &seat->worker;
    fx_runq *queue = &worker->executor->queue;
    fx_release release = usual_release(pool_of(seat));
    for (bool stays = true; stays;) {
        fx_job job;
        if (fx__unlikely(atomic_load(&worker->alerted)))
            stays = heed_alert(seat);
        else if (fx__likely(fx__runq_take(queue, &worker->runner, &job)))
            fx__worker_run(worker, job, release);
        else
            stays = wait_for_job(seat);
    }
}

/* Each thread that exits joins the one before it, so a shrunken pool keeps one dead stack at most.
 * A seat that has been taken over is left to its new thread, and the last threads to destroy. */
static void vacate(fx_seat *seat) {
    fx_pool *pool = pool_of(seat);
    if (atomic_load(&pool->executor.winding_down))
        return;
    fx__lock(&pool->executor.lock);
    fx_seat *before = pool->last_vacated;
    pthread_t dead = pthread_self();
    if (pthread_equal(seat->thread, dead)) {
        pool->last_vacated = seat;
        if (before) {
            before->joinable = false;
            dead = before->thread;
        }
    }
    fx__unlock(&pool->executor.lock);
    if (!pthread_equal(dead, pthread_self()))
        pthread_join(dead, NULL);
}

static void *worker_main(void *arg) {
    orders told = *(orders *)arg;
    free(arg);
    if (told.has_predecessor)
        pthread_join(told.predecessor, NULL);
    fx_worker *worker = &told.seat->worker;
    fx_pool *pool = pool_of(told.seat);
    if (told.first.code == FX_JOB_NONE)
        fx__spin_forgo_next(&worker->runner.spin);
    fx__worker_begin(worker);
    fx__worker_run(worker, told.first,
                   fx__is_hand_off(pool) ? FX_RELEASE_AT_END : FX_RELEASE_NEVER);
    work(told.seat);
    fx__worker_end(worker);
    vacate(told.seat);
    fx__executor_let_end(&pool->executor);
    return NULL;
}

/* ---- Starting */

static fx_seat *free_seat(fx_pool *pool) {
    fx_executor *executor = &pool->executor;
    unsigned count = fx__worker_count(executor);
    for (unsigned i = 0; (unsigned)atomic_load(&pool->size) < count; i++) {
        fx_seat *seat = (fx_seat *)fx__worker_at(executor, i);
        if (!seat->occupied)
            return seat;
    }
    return (fx_seat *)fx__worker_new(executor, sizeof(fx_seat));
}

static int start_thread(fx_pool *pool, fx_seat *seat, fx_job first) {
    orders *told = malloc(sizeof *told);
    if (!told)
        return -ENOMEM;
    *told = (orders){seat, first, seat->joinable, seat->thread};
    pthread_t thread;
    int error = fx__thread_start(pool->executor.launcher, seat->worker.runner.index, &thread,
                                 worker_main, told);
    if (error) {
        free(told);
        return error;
    }
    seat->thread = thread;
    seat->occupied = seat->joinable = true;
    if (pool->last_vacated == seat)
        pool->last_vacated = NULL;
    return 0;
}

int fx__pool_start_worker(fx_pool *pool, fx_job first) {
    fx_executor *executor = &pool->executor;
    fx_seat *seat = free_seat(pool);
    if (!seat)
        return -ENOMEM;
    /* The new thread needs the lock to leave, but reads the size without it. */
    int size = atomic_fetch_add(&pool->size, 1) + 1;
    int error = start_thread(pool, seat, first);
    if (error) {
        atomic_fetch_sub(&pool->size, 1);
        return error;
    }
    atomic_fetch_add(&executor->holds, 1);
    if (size > atomic_load(&pool->largest))
        atomic_store(&pool->largest, size);
    if (first.code == FX_JOB_NONE && fx__is_hand_off(pool))
        fx__runq_release(&executor->queue);
    fx__pool_set_gate(pool);
    return 0;
}

void fx__pool_join(fx_executor *executor) {
    for (unsigned i = 0, count = fx__worker_count(executor); i < count; i++) {
        fx_seat *seat = (fx_seat *)fx__worker_at(executor, i);
        if (seat->joinable)
            pthread_join(seat->thread, NULL);
    }
}
