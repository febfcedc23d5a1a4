/* What a saturated or shut-down executor does with a task. */
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/executor/room.h"
#include "core/sched/credits.h"

#include <inttypes.h>

/* How long discard-oldest looks for waiting tasks that are in another thread's hands. */
enum {
    DISCARD_PATIENCE = 100000000
};

int fx__check_capacity(int64_t capacity) {
    if (capacity < 0 || (capacity > FX_MAX_QUEUE_CAPACITY && capacity != FX_UNBOUNDED))
        return fx__fail(-EINVAL, "queue_capacity (%" PRId64 ") is outside 0 to %" PRId64, capacity,
                        FX_MAX_QUEUE_CAPACITY);
    return 0;
}

int fx__check_rejection(fx_rejection rejection, fx_reject_fn on_reject) {
    if (rejection < FX_REJECT_ABORT || rejection > FX_REJECT_CUSTOM)
        return fx__fail(-EINVAL, "rejection (%d) is no policy", (int)rejection);
    if (rejection == FX_REJECT_CUSTOM && !on_reject)
        return fx__fail(-EINVAL, "FX_REJECT_CUSTOM needs on_reject");
    return 0;
}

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
    // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): an empty job is never submitted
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

static int discard_oldest(fx_executor *executor, const fx_room *room, fx_job job) {
    if (!room->drop_oldest)
        return -EAGAIN;
    if (!fx__executor_keep_open(executor))
        return -ESHUTDOWN;
    int result = FX_PUSH_FULL;
    for (int64_t deadline = FX_FOREVER; result == FX_PUSH_FULL && !fx__expired(deadline);) {
        if (room->drop_oldest(executor))
            deadline = FX_FOREVER;
        else if (deadline == FX_FOREVER)
            deadline = fx__deadline(DISCARD_PATIENCE);
        result = room->try_admit(executor, job);
    }
    fx__executor_let_close(executor);
    return result == FX_PUSH_FULL ? -EAGAIN : result;
}

static int apply(fx_executor *executor, const fx_room *room, fx_job job, int policy) {
    if (executor->sched && policy != FX_REJECT_BLOCK)
        fx__credits_recall(executor->sched);
    switch (policy) {
    case FX_REJECT_ABORT:
        return -EAGAIN;
    case FX_REJECT_CALLER_RUNS:
        run_on_caller(executor, job);
        return 0;
    case FX_REJECT_BLOCK:
        return fx__room_await(executor, room, job, FX_FOREVER);
    case FX_REJECT_DISCARD:
        discard(executor, job);
        return 0;
    case FX_REJECT_DISCARD_OLDEST:
        return discard_oldest(executor, room, job);
    default:
        return fx__fail(-EINVAL, "on_reject returned %d, which is no built-in policy", policy);
    }
}

/* Returns a policy to apply, 0 if it has dealt with the job, or an error. */
static int ask_handler(fx_executor *executor, fx_job job) {
    fx_task task = fx__job_task(job);
    int answer = executor->on_reject(executor, &task, executor->settings.context);
    if (answer == 0) {
        fx__executor_review_queues(executor); /* the attempt may have made it look busy */
        discard(executor, job);
    }
    return answer;
}

int fx__reject(fx_executor *executor, const fx_room *room, fx_job job, int64_t timeout,
               int result) {
    if (result != FX_PUSH_FULL && result != -ESHUTDOWN)
        return result;
    if (timeout != FX_BY_POLICY)
        return result == FX_PUSH_FULL ? fx__room_await(executor, room, job, timeout) : result;
    int policy = (int)atomic_load(&executor->rejection);
    if (policy == FX_REJECT_CUSTOM && (policy = ask_handler(executor, job)) <= 0)
        return policy;
    bool closed = atomic_load(&executor->state) != FX_EXECUTOR_RUNNING &&
                  !fx__executor_lets_follow(executor, job);
    return closed || result == -ESHUTDOWN ? -ESHUTDOWN : apply(executor, room, job, policy);
}
