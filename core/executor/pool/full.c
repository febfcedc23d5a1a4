/* How room is made in a full pool. */
#include "core/executor/pool/pool.h"
#include "core/executor/room.h"

/* ---- Waiting for room */

static int try_admit(fx_executor *executor, fx_job job) {
    return fx__pool_try_admit((fx_pool *)executor, job);
}

/* Under the executor's lock, because a worker that is trying to retire lowers the size. */
static int64_t count_workers(fx_executor *executor) {
    fx__lock(&executor->lock);
    int size = atomic_load(&((fx_pool *)executor)->size);
    fx__unlock(&executor->lock);
    return size;
}

/* A worker in its exit hook makes no room, but a thread that is given its worker waits for it. None
 * can start while the pool is at its max, and whatever ends that wakes us to ask again. */
static bool has_left(fx_executor *executor) {
    fx_pool *pool = (fx_pool *)executor;
    fx__lock(&executor->lock);
    bool left = fx__set_has(pool->vacant, fx__waiter()->worker->index) &&
                atomic_load(&pool->size) >= atomic_load(&pool->max);
    fx__unlock(&executor->lock);
    return left;
}

/* ---- Discarding */

/* Dropping a due timer or a turn would free no credit, so it goes to the back instead. */
static void requeue(fx_executor *executor, fx_job job) {
    int error = fx__pool_admit_due(executor, job);
    if (error) {
        fx__crew_drop((fx_crew *)executor, job, error, NULL, NULL);
    } else {
        fx__executor_unnote_due(executor, job);
        fx__sched_settle(executor->sched, 1);
    }
}

static bool drop_oldest(fx_executor *executor) {
    fx_job job;
    if (!fx__sched_take_oldest(executor->sched, &job)) {
        fx__nap();
        return false;
    }
    job = fx__unstamp(job);
    if (job.code == FX_JOB_DUE || job.code == FX_JOB_TURN) {
        requeue(executor, job);
        return false;
    }
    if (fx__crew_drop((fx_crew *)executor, job, 0, NULL, NULL))
        atomic_fetch_add(&executor->discarded, 1);
    return true;
}

int fx__pool_admit(fx_executor *executor, fx_job job, int64_t timeout) {
    fx_pool *pool = (fx_pool *)executor;
    fx_room room = {.try_admit = try_admit,
                    .count_makers = count_workers,
                    .blocked_lock = &pool->blocked_lock,
                    .blocked = &pool->blocked,
                    .has_left = has_left,
                    .drop_oldest = fx__is_hand_off(pool) ? NULL : drop_oldest};
    return fx__reject(executor, &room, job, timeout, fx__pool_try_admit(pool, job));
}
