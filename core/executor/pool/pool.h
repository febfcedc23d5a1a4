/* The thread pool: an executor that starts and retires its workers as the load changes.
 *
 * While it has fewer workers than the core, or none, the pool is short, and its inbox says so.
 * Producers then come to the lock to start one, so the common path tests nothing but the queue, and
 * no job is ever queued with nobody to run it. */
#ifndef FX_POOL_POOL_H
#define FX_POOL_POOL_H

#include "core/executor/crew.h"

/* A thread that retires leaves its worker to the next one started. */
typedef struct {
    fx_member member;
    int64_t idle_since;  /* 0 unless it is idle and may time out */
    uint64_t idle_after; /* this many tasks */
    /* Under the executor's lock. */
    bool joinable; /* `thread` has not been joined, and nobody has taken on joining it */
    pthread_t thread;
} fx_pool_worker;

/* What a fork-join pool changes. */
typedef struct {
    const fx_sched_ops *sched_ops;
    /* Runs `first` with fx__pool_run_first(), and then a loop on fx__pool_take() and the rest. */
    void (*work)(fx_worker *, fx_job first);
    void (*outlive)(fx_worker *); /* optional: what the thread does once it has left the executor */
    unsigned first_number;        /* of the workers; the last one then has the number 0 */
} fx_pool_kind;

typedef struct {
    fx_crew crew;

    /* Written under the executor's lock. */
    alignas(FX_CACHE_LINE) _Atomic(int) size;
    _Atomic(int) largest, core, max;
    _Atomic(int64_t) keep_alive;
    atomic_bool core_timeout;
    fx_worker_set *vacant;        /* the workers that have no thread, or one that is leaving */
    fx_pool_worker *last_vacated; /* the next thread to exit joins its thread */

    const fx_pool_kind *kind;
    int64_t queue_capacity;
    bool resizable;

    fx_lock blocked_lock;
    int blocked; /* workers waiting, with no timeout, for room in their own pool */
} fx_pool;

extern const fx_executor_ops fx__pool_ops;
extern const fx_pool_kind fx__plain_pool;

/* fx_executor_create(), from a config with no FX_AUTO. `context` is the scheduler's. */
int fx__pool_create(fx_executor **executor, const fx_executor_config *config,
                    const fx_pool_kind *kind, void *context, bool whole_process);

static inline fx_pool *fx__pool_of(fx_worker *worker) {
    return (fx_pool *)fx__crew_of(worker);
}

static inline bool fx__is_hand_off(const fx_pool *pool) {
    return pool->queue_capacity == 0;
}

/* Whether a pool of `size` workers starts another for the next task. */
static inline bool fx__is_short(fx_pool *pool, int size) {
    return size == 0 || size < atomic_load(&pool->core);
}

/* Refuses settings that do not go together. */
int fx__pool_check(const fx_executor_config *config);

/* ---- Threads (threads.c) */

/* Under the lock. Starts a worker on `first`, which may be FX_NO_JOB. */
int fx__pool_start_worker(fx_pool *pool, fx_job first);

/* Under the lock. Tells producers what follows from the size. */
void fx__pool_publish_size(fx_pool *pool);

void fx__pool_join(fx_executor *executor);

/* ---- A worker's loop (work.c) */

FX_HOT bool fx__pool_take(fx_worker *worker, fx_job *job) {
    return fx__likely(!atomic_load(&worker->alerted)) && fx__worker_take(worker, job);
}

fx_next fx__pool_attend(fx_worker *worker);
int64_t fx__pool_deadline(fx_worker *worker);
void fx__pool_run_first(fx_worker *worker, fx_job first);

/* ---- Admission (admit.c) and what follows when it is full (full.c) */

/* Core, then queue, then max. Returns 0, FX_PUSH_FULL or an error. */
int fx__pool_try_admit(fx_pool *pool, fx_job job);

int fx__pool_admit_due(fx_executor *executor, fx_job job);
int fx__pool_admit(fx_executor *executor, fx_job job, int64_t timeout);

#endif
