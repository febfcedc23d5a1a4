/* How a timer enters and leaves its shard. */
#include "core/timer/timers.h"

int64_t fx__timer_arm(fx_timer *timer, int64_t deadline) {
    fx_executor *executor = fx__timer_executor(timer);
    fx_book *book = fx__timer_book(timer);
    if (!book->keeps_open)
        book->keeps_open = fx__executor_keep_open(executor);
    fx__count(&book->tasks);
    if (executor->parent)
        TAILQ_INSERT_TAIL(&book->armed, timer, link);
    return fx__deadline_insert(&book->shard->queue, &timer->alarm.node, deadline);
}

static void uncount(fx_book *book, fx_timer *timer) {
    fx__uncount(&book->tasks);
    if (fx__timer_executor(timer)->parent)
        TAILQ_REMOVE(&book->armed, timer, link);
}

bool fx__book_stops_keeping_open(fx_book *book, fx_executor *executor) {
    if (fx__counted(&book->tasks) > 0 || !book->keeps_open ||
        atomic_load(&executor->state) == FX_EXECUTOR_RUNNING)
        return false;
    book->keeps_open = false;
    return true;
}

void fx__timer_cancelled(fx_future *future, bool had_entry) {
    if (had_entry)
        return; /* it had left the shard, and the executor may be gone */
    fx_timer *timer = (fx_timer *)future;
    fx_executor *executor = fx__timer_executor(timer);
    fx_book *book = fx__timer_book(timer);
    fx_shard *shard = timer->alarm.shard;
    fx__shard_lock(shard);
    fx__deadline_remove(&shard->queue, &timer->alarm.node);
    uncount(book, timer);
    fx__count(&book->cancelled);
    bool last = fx__book_stops_keeping_open(book, executor);
    fx__shard_unlock(shard);
    if (last)
        fx__executor_let_close(executor);
}

bool fx__timer_leave_shard(fx_timer *timer) {
    fx__deadline_remove(&timer->alarm.shard->queue, &timer->alarm.node);
    if (!fx__future_enter(&timer->future, 0))
        return false;
    uncount(fx__timer_book(timer), timer);
    return true;
}

/* ---- Falling due. Between `take` and the queue, the timer keeps the executor open by itself. */

static bool take(fx_alarm *alarm) {
    fx_timer *timer = fx__timer_of(alarm);
    fx_executor *executor = fx__timer_executor(timer);
    if (!fx__timer_leave_shard(timer))
        return false;
    if (!fx__book_stops_keeping_open(fx__timer_book(timer), executor))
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
