/* The pool's admission: core, then queue, then max. */
#include "core/executor/pool/pool.h"

#include <errno.h>

/* Under the lock. Starts a worker whose first task is `job`. */
static int start_on(fx_pool *pool, fx_job job) {
    fx_future *future = fx__job_future(job);
    uint64_t credited = 0;
    if (future) {
        credited = atomic_fetch_and(&future->signal.word, ~(uint64_t)FX_CREDITED) & FX_CREDITED;
        job.code = FX_JOB_FIRST;
    }
    fx__sched_settle(&pool->crew.sched, -1);
    int error = fx__pool_start_worker(pool, job);
    if (error) {
        fx__sched_settle(&pool->crew.sched, 1);
        if (future)
            atomic_fetch_or(&future->signal.word, credited);
    }
    return error;
}

static bool can_grow(fx_pool *pool) {
    return atomic_load(&pool->size) < atomic_load(&pool->max);
}

static int admit_locked(fx_pool *pool, fx_job job) {
    if (atomic_load(&pool->crew.executor.state) != FX_EXECUTOR_RUNNING &&
        !fx__executor_lets_follow(&pool->crew.executor, job))
        return -ESHUTDOWN;
    int size = atomic_load(&pool->size);
    if (fx__is_short(pool, size)) {
        /* One worker can run everything, so a failure matters only when there is none. */
        int error = start_on(pool, job);
        if (!error || size == 0)
            return error;
    }
    int result = fx__crew_push(&pool->crew, job, FX_INBOX_SHORT);
    if (result == FX_PUSH_FULL && can_grow(pool) && start_on(pool, job) == 0)
        return 0;
    return result;
}

int fx__pool_try_admit(fx_pool *pool, fx_job job) {
    int result = fx__crew_push(&pool->crew, job, 0);
    if (result == FX_PUSH_SHORT || (result == FX_PUSH_FULL && can_grow(pool))) {
        fx__lock(&pool->crew.executor.lock);
        result = admit_locked(pool, job);
        fx__unlock(&pool->crew.executor.lock);
    }
    return result;
}

static bool wants_worker_for_timer(fx_pool *pool) {
    if (fx__is_short(pool, atomic_load(&pool->size)))
        return true;
    return can_grow(pool) && fx__credits_used(&pool->crew.sched) >= pool->queue_capacity;
}

/* A worker that is still starting does not count as free, so a waiter would run a job that was
 * queued for it. In a short pool the job is therefore its first. In a full one, that would jump the
 * queue. */
static int admit_due_locked(fx_pool *pool, fx_job job) {
    int error = 0;
    if (fx__is_short(pool, atomic_load(&pool->size))) {
        if ((error = start_on(pool, job)) == 0)
            return 0;
    } else if (wants_worker_for_timer(pool)) {
        error = fx__pool_start_worker(pool, FX_NO_JOB);
    }
    return atomic_load(&pool->size) > 0 ? fx__crew_push_due(&pool->crew, job, FX_INBOX_SHORT)
                                        : error;
}

int fx__pool_admit_due(fx_executor *executor, fx_job job) {
    fx_pool *pool = (fx_pool *)executor;
    int result = FX_PUSH_SHORT;
    if (!wants_worker_for_timer(pool))
        result = fx__crew_push_due(&pool->crew, job, 0);
    if (result != FX_PUSH_SHORT)
        return result;
    fx__lock(&executor->lock);
    result = admit_due_locked(pool, job);
    fx__unlock(&executor->lock);
    if (result)
        fx__executor_review_in_handover(executor); /* the attempt may have made it look busy */
    return result;
}
