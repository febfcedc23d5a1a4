/* What a saturated or shut-down pool does with a task. */
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/executor/pool/pool.h"
#include "core/executor/room.h"

/* How long discard-oldest looks for waiting tasks that are in another thread's hands. */
enum {
    DISCARD_PATIENCE = 100000000
};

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

static int block(fx_pool *pool, fx_job job, int64_t timeout) {
    fx_room room = {try_admit, count_workers, &pool->stall_lock, &pool->stalled, has_left};
    return fx__room_await(&pool->crew.executor, &room, job, timeout);
}

/* ---- The other policies */

static void run_on_caller(fx_executor *executor, fx_job job) {
    fx_future *future = fx__job_future(job);
    atomic_fetch_add(&executor->caller_runs, 1);
    if (future) {
        fx__job_claim(job);
        fx__future_ran(future, fx__future_call(future));
        return;
    }
    fx_task task = fx__job_task(job);
    fx_waiter *self = fx__waiter();
    fx_beneath beneath;
    fx__record_enter(self, &beneath, NULL, fx__current_values(), NULL);
    int error = fx__record_outcome(self, task.run(task.arg));
    if (error)
        fx__report(&executor->owner, &task, error);
    fx__record_leave(self, &beneath);
}

static void discard(fx_executor *executor, fx_job job) {
    atomic_fetch_add(&executor->discarded, 1);
    fx__job_claim(job);
    fx__executor_drop(executor, job, 0, NULL, NULL);
}

/* Dropping a due timer would free no credit, so it goes to the back instead. */
static void requeue(fx_executor *executor, fx_job timer) {
    int error = fx__pool_admit_due(executor, timer);
    if (error) {
        fx__crew_drop((fx_crew *)executor, timer, error, NULL, NULL);
    } else {
        atomic_fetch_sub(&executor->due, 1);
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
    if (job.code == FX_JOB_DUE) {
        requeue(executor, job);
        return false;
    }
    if (fx__crew_drop((fx_crew *)executor, job, 0, NULL, NULL))
        atomic_fetch_add(&executor->discarded, 1);
    return true;
}

static int discard_oldest(fx_pool *pool, fx_job job) {
    fx_executor *executor = &pool->crew.executor;
    if (fx__is_hand_off(pool))
        return -EAGAIN;
    if (!fx__executor_keep_open(executor))
        return -ESHUTDOWN;
    int result = FX_PUSH_FULL;
    for (int64_t deadline = FX_FOREVER; result == FX_PUSH_FULL && !fx__expired(deadline);) {
        if (drop_oldest(executor))
            deadline = FX_FOREVER;
        else if (deadline == FX_FOREVER)
            deadline = fx__deadline(DISCARD_PATIENCE);
        result = fx__pool_try_admit(pool, job);
    }
    fx__executor_let_close(executor);
    return result == FX_PUSH_FULL ? -EAGAIN : result;
}

static int apply(fx_pool *pool, fx_job job, int policy) {
    if ((atomic_load(&pool->crew.sched.inbox.tail) & FX_INBOX_CLOSED) &&
        !fx__executor_lets_follow(&pool->crew.executor, job))
        return -ESHUTDOWN;
    if (policy != FX_REJECT_BLOCK)
        fx__credits_recall(&pool->crew.sched);
    switch (policy) {
    case FX_REJECT_ABORT:
        return -EAGAIN;
    case FX_REJECT_CALLER_RUNS:
        run_on_caller(&pool->crew.executor, job);
        return 0;
    case FX_REJECT_BLOCK:
        return block(pool, job, FX_FOREVER);
    case FX_REJECT_DISCARD:
        discard(&pool->crew.executor, job);
        return 0;
    case FX_REJECT_DISCARD_OLDEST:
        return discard_oldest(pool, job);
    default:
        return fx__fail(-EINVAL, "on_reject returned %d, which is no built-in policy", policy);
    }
}

static int ask_handler(fx_pool *pool, fx_job job) {
    fx_executor *executor = &pool->crew.executor;
    fx_task task = fx__job_task(job);
    int answer = pool->on_reject(executor, &task, executor->settings.context);
    if (answer == 0)
        discard(executor, job);
    return answer > 0 ? apply(pool, job, answer) : answer;
}

int fx__pool_admit(fx_executor *executor, fx_job job, int64_t timeout) {
    fx_pool *pool = (fx_pool *)executor;
    int result = fx__pool_try_admit(pool, job);
    if (result != FX_PUSH_FULL && result != -ESHUTDOWN)
        return result;
    if (timeout != FX_BY_POLICY)
        return result == FX_PUSH_FULL ? block(pool, job, timeout) : result;
    fx_rejection policy = atomic_load(&executor->rejection);
    return policy == FX_REJECT_CUSTOM ? ask_handler(pool, job) : apply(pool, job, (int)policy);
}
