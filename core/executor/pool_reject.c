/* What a saturated or shut-down pool does with a task. */
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/executor/pool.h"

#include <sched.h>

/* How long discard-oldest looks for waiting tasks that are in another thread's hands. */
enum {
    DISCARD_PATIENCE = 100000000
};

/* ---- Waiting for room */

typedef struct {
    fx_pool *pool;
    fx_job job;
    int result;
    bool stalled; /* counted in the pool's `stalled` */
} attempt;

static bool try_again(void *arg) {
    attempt *a = arg;
    a->result = fx__pool_try_admit(a->pool, a->job);
    return a->result != FX_PUSH_FULL;
}

static void set_stalled(attempt *a, bool stalled) {
    a->pool->stalled += (int)stalled - (int)a->stalled;
    a->stalled = stalled;
}

/* Under the executor's lock, because a worker that is trying to retire lowers the size. */
static bool all_are_stalled(fx_pool *pool) {
    fx__lock(&pool->executor.lock);
    bool all = pool->stalled >= atomic_load(&pool->size);
    fx__unlock(&pool->executor.lock);
    return all;
}

/* If the queue is full while every worker is here, nobody is left to make room. The lock keeps a
 * worker from being counted once its task is in. */
static bool try_again_as_worker(void *arg) {
    attempt *a = arg;
    fx__lock(&a->pool->stall_lock);
    set_stalled(a, !try_again(a));
    if (a->stalled && all_are_stalled(a->pool)) {
        /* The last other worker may have made room, or retired, since we tried. */
        if (!try_again(a))
            a->result = -EDEADLK;
        set_stalled(a, false);
    }
    fx__unlock(&a->pool->stall_lock);
    return !a->stalled;
}

static int block(fx_pool *pool, fx_job job, int64_t timeout) {
    attempt a = {pool, job, FX_PUSH_FULL, false};
    int64_t deadline = fx__deadline(timeout);
    bool may_deadlock = fx__waiter()->owner == &pool->executor.owner && deadline == FX_FOREVER;
    int error = fx__runq_await_room(&pool->executor.queue,
                                    may_deadlock ? try_again_as_worker : try_again, &a, deadline);
    if (a.stalled) {
        fx__lock(&pool->stall_lock);
        set_stalled(&a, false);
        fx__unlock(&pool->stall_lock);
    }
    return error ? error : a.result;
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
    /* A cancel of the caller's own task is not meant for this one. */
    fx_waiter *self = fx__waiter();
    fx_signal *outer = self->task;
    self->task = NULL;
    int error = task.run(task.arg);
    self->task = outer;
    if (error)
        fx__report(&executor->owner, &task, error);
}

static void discard(fx_executor *executor, fx_job job) {
    fx_future *future = fx__job_future(job);
    atomic_fetch_add(&executor->discarded, 1);
    if (future) {
        fx__job_claim(job);
        fx__future_drop(future, 0);
    }
}

/* Dropping a due timer would free no place, so it goes to the back instead. */
static void requeue(fx_executor *executor, fx_job timer) {
    int error = fx__pool_admit_due(executor, timer);
    if (error)
        fx__executor_drop(executor, timer, error, NULL, NULL);
    else
        fx__runq_settle(&executor->queue);
}

static bool drop_oldest(fx_executor *executor) {
    fx_job job;
    if (!fx__runq_take_oldest(&executor->queue, &job)) {
        sched_yield();
        return false;
    }
    job = fx__unwrap(job);
    if (job.code == FX_JOB_UNPLACED) {
        requeue(executor, job);
        return false;
    }
    if (fx__executor_drop(executor, job, 0, NULL, NULL))
        atomic_fetch_add(&executor->discarded, 1);
    return true;
}

static int discard_oldest(fx_pool *pool, fx_job job) {
    fx_executor *executor = &pool->executor;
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
    if (atomic_load(&pool->executor.queue.inbox.tail) & FX_INBOX_CLOSED)
        return -ESHUTDOWN;
    switch (policy) {
    case FX_REJECT_ABORT:
        return -EAGAIN;
    case FX_REJECT_CALLER_RUNS:
        run_on_caller(&pool->executor, job);
        return 0;
    case FX_REJECT_BLOCK:
        return block(pool, job, FX_FOREVER);
    case FX_REJECT_DISCARD:
        discard(&pool->executor, job);
        return 0;
    case FX_REJECT_DISCARD_OLDEST:
        return discard_oldest(pool, job);
    default:
        return fx__fail(-EINVAL, "on_reject returned %d, which is no built-in policy", policy);
    }
}

static int ask_handler(fx_pool *pool, fx_job job) {
    fx_executor *executor = &pool->executor;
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
    fx_rejection policy = atomic_load(&pool->rejection);
    return policy == FX_REJECT_CUSTOM ? ask_handler(pool, job) : apply(pool, job, (int)policy);
}
