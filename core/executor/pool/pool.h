/* The thread pool: an executor that starts and retires its workers as the load changes.
 *
 * The inbox is gated whenever there are fewer workers than the core, or none. Producers then come
 * to the lock to start one, so the common path tests nothing but the queue, and no job is ever
 * queued with nobody to run it. */
#ifndef FX_EXECUTOR_POOL_H
#define FX_EXECUTOR_POOL_H

#include "core/executor/worker.h"

/* A worker's place in the pool. A thread that retires leaves it to the next one started. */
typedef struct {
    fx_worker worker;
    /* Under the executor's lock. */
    bool occupied;
    bool joinable; /* `thread` has not been joined, and nobody has taken on joining it */
    pthread_t thread;
} fx_seat;

typedef struct {
    fx_executor executor;

    /* Written under the executor's lock. */
    alignas(FX_CACHE_LINE) _Atomic(int) size;
    _Atomic(int) largest, core, max;
    _Atomic(int64_t) keep_alive;
    atomic_bool core_timeout;
    _Atomic(fx_rejection) rejection;
    fx_seat *last_vacated; /* the next thread to exit joins its thread */

    int64_t queue_capacity;
    bool resizable;
    fx_reject_fn on_reject;

    fx_lock stall_lock;
    int stalled; /* workers waiting, with no timeout, for room in their own pool */
} fx_pool;

extern const fx_executor_ops fx__pool_ops;

static inline bool fx__is_hand_off(const fx_pool *pool) {
    return pool->queue_capacity == 0;
}

/* Whether a pool of `size` workers starts another for the next task. */
static inline bool fx__is_short(fx_pool *pool, int size) {
    return size == 0 || size < atomic_load(&pool->core);
}

/* Refuses settings that do not go together. */
int fx__pool_check(const fx_executor_config *config);

/* ---- Threads (pool_threads.c) */

/* Under the lock. Starts a worker on `first`, which may be FX_NO_JOB. */
int fx__pool_start_worker(fx_pool *pool, fx_job first);

/* Under the lock. Sets or clears the gate to match the size. */
void fx__pool_set_gate(fx_pool *pool);

void fx__pool_join(fx_executor *executor);

/* ---- Admission (pool_admit.c) and rejection (pool_reject.c) */

/* Core, then queue, then max. Returns 0, FX_PUSH_FULL or an error. */
int fx__pool_try_admit(fx_pool *pool, fx_job job);

int fx__pool_admit_due(fx_executor *executor, fx_job job);
int fx__pool_admit(fx_executor *executor, fx_job job, int64_t timeout);

#endif
