/* How a timer enters and leaves its shard. */
#include "core/timer/timers.h"

static void add(fx_counter *counter, int change) {
    /* Relaxed: pairs with fx__counted(), and writers hold the shard's lock. */
    atomic_store_explicit(counter, fx__counted(counter) + (uint64_t)change, memory_order_relaxed);
}

int64_t fx__timer_arm(fx_timer *timer, int64_t deadline) {
    fx_shard *shard = timer->alarm.shard;
    if (!shard->keeps_open)
        shard->keeps_open = fx__executor_keep_open(fx__timer_executor(timer));
    add(&shard->tasks, 1);
    return fx__deadline_insert(&shard->queue, &timer->alarm.node, deadline);
}

bool fx__shard_stops_keeping_open(fx_shard *shard, fx_executor *executor) {
    if (fx__counted(&shard->tasks) > 0 || !shard->keeps_open ||
        atomic_load(&executor->state) == FX_EXECUTOR_RUNNING)
        return false;
    shard->keeps_open = false;
    return true;
}

void fx__timer_cancelled(fx_future *future, bool had_entry) {
    if (had_entry)
        return; /* it had left the shard, and the executor may be gone */
    fx_timer *timer = (fx_timer *)future;
    fx_executor *executor = fx__timer_executor(timer);
    fx_shard *shard = timer->alarm.shard;
    fx__shard_lock(shard);
    fx__deadline_remove(&shard->queue, &timer->alarm.node);
    add(&shard->tasks, -1);
    fx__count(&shard->cancelled);
    bool last = fx__shard_stops_keeping_open(shard, executor);
    fx__shard_unlock(shard);
    if (last)
        fx__executor_let_close(executor);
}

bool fx__timer_leave_shard(fx_timer *timer) {
    fx_shard *shard = timer->alarm.shard;
    fx__deadline_remove(&shard->queue, &timer->alarm.node);
    if (!fx__future_enter(&timer->future, 0))
        return false;
    add(&shard->tasks, -1);
    return true;
}

/* ---- Falling due. Between `take` and the queue, the timer keeps the executor open by itself. */

static bool take(fx_alarm *alarm) {
    fx_timer *timer = fx__timer_of(alarm);
    fx_executor *executor = fx__timer_executor(timer);
    if (!fx__timer_leave_shard(timer))
        return false;
    if (!fx__shard_stops_keeping_open(alarm->shard, executor))
        fx__executor_keep_open(executor);
    return true;
}

static bool admit(fx_alarm *alarm) {
    fx_timer *timer = fx__timer_of(alarm);
    fx_executor *executor = fx__timer_executor(timer);
    int error = executor->ops->admit_due(executor, (fx_job){FX_JOB_DUE, timer});
    if (error)
        timer->future.error = error;
    else
        fx__executor_let_close(executor);
    return error != 0;
}

/* No thread or no memory could be had. That counts as a run which failed. */
static void fail_unadmitted(fx_alarm *alarm) {
    fx_timer *timer = fx__timer_of(alarm);
    fx_executor *executor = fx__timer_executor(timer);
    if (fx__future_claim(&timer->future, FX_ENTRY))
        fx__future_ran(&timer->future, timer->future.error);
    fx__executor_let_close(executor);
}

const fx_alarm_ops fx__timer_alarm = {take, admit, fail_unadmitted};
