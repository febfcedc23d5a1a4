/* The pool's admission: core, then queue, then max.
 *
 * Model: the executor's lock orders these, or the caller tests again under it. */
#include "core/executor/pool/pool.h"

#include <errno.h>

/* Under the lock. Starts a worker whose first task is `job`. */
static int start_on(fx_pool *pool, fx_job job) {
    fx_executor *executor = &pool->executor;
    fx_future *future = fx__job_future(job);
    if (future) {
        atomic_fetch_and(&future->signal.word, ~(uint64_t)FX_PLACED);
        job.code = FX_JOB_UNPLACED;
    }
    if (executor->settings.sampling)
        job = fx__sample_alone(&executor->sampler, job);
    atomic_fetch_add(&executor->queue.bypassed, 1);
    int error = fx__pool_start_worker(pool, job);
    if (error) {
        fx__runq_settle(&executor->queue);
        fx__unwrap(job);
        if (future)
            atomic_fetch_or(&future->signal.word, FX_PLACED);
    }
    return error;
}

static bool can_grow(fx_pool *pool) {
    return atomic_load(&pool->size) < atomic_load(&pool->max);
}

static int admit_locked(fx_pool *pool, fx_job job) {
    fx_executor *executor = &pool->executor;
    if (atomic_load(&executor->state) != FX_EXECUTOR_RUNNING)
        return -ESHUTDOWN;
    int size = atomic_load(&pool->size);
    if (fx__is_short(pool, size)) {
        /* One worker can run everything, so a failure matters only when there is none. */
        int error = start_on(pool, job);
        if (!error || size == 0)
            return error;
    }
    int result = fx__executor_push(executor, job, FX_INBOX_GATED);
    if (result == FX_PUSH_FULL && can_grow(pool) && start_on(pool, job) == 0)
        return 0;
    return result;
}

int fx__pool_try_admit(fx_pool *pool, fx_job job) {
    int result = fx__executor_push(&pool->executor, job, 0);
    if (result == FX_PUSH_GATED || (result == FX_PUSH_FULL && can_grow(pool))) {
        fx__lock(&pool->executor.lock);
        result = admit_locked(pool, job);
        fx__unlock(&pool->executor.lock);
    }
    return result;
}

static bool wants_worker_for_timer(fx_pool *pool) {
    if (fx__is_short(pool, atomic_load(&pool->size)))
        return true;
    return can_grow(pool) && fx__runq_places(&pool->executor.queue) >= pool->queue_capacity;
}

int fx__pool_admit_due(fx_executor *executor, fx_job job) {
    fx_pool *pool = (fx_pool *)executor;
    int result = FX_PUSH_GATED;
    if (!wants_worker_for_timer(pool))
        result = fx__executor_push_due(executor, job, 0);
    if (result != FX_PUSH_GATED)
        return result;
    fx__lock(&executor->lock);
    result = wants_worker_for_timer(pool) ? fx__pool_start_worker(pool, FX_NO_JOB) : 0;
    if (atomic_load(&pool->size) > 0)
        result = fx__executor_push_due(executor, job, FX_INBOX_GATED);
    fx__unlock(&executor->lock);
    return result;
}
