/* Delayed and periodic tasks. */
#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/timer/timers.h"

#include <fastexec/timer.h>

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

static void free_timer(fx_future *future) {
    free(future);
}

static const fx_future_kind one_shot = {.free = free_timer, .cancelled = fx__timer_cancelled};

/* ---- A series */

static void unlist(fx_series *series) {
    fx_shard *shard = series->timer.alarm.shard;
    fx__shard_lock(shard);
    fx__series_unlist(series);
    fx__shard_unlock(shard);
}

static void series_cancelled(fx_future *future, bool had_entry) {
    fx_series *series = (fx_series *)future;
    unlist(series);
    fx__timer_cancelled(future, had_entry);
    fx__executor_let_close(fx__timer_executor(&series->timer));
}

static void end_series(fx_future *future, uint64_t outcome, int error) {
    fx_series *series = (fx_series *)future;
    fx_executor *executor = fx__timer_executor(&series->timer);
    unlist(series);
    fx__future_end(future, outcome, error);
    fx__executor_let_close(executor);
}

static int64_t next_due(fx_series *series, int64_t now) {
    int64_t last = atomic_load(&series->timer.due);
    if (series->repeat == FX_FIXED_DELAY)
        last = now;
    else if (series->repeat == FX_FIXED_RATE_SKIP)
        last = now - (now - last) % series->period;
    return fx__later(last, series->period);
}

static bool rearm(fx_series *series) {
    fx_timer *timer = &series->timer;
    fx_executor *executor = fx__timer_executor(timer);
    fx_shard *shard = timer->alarm.shard;
    int64_t now = fx_now();
    int64_t due = next_due(series, now);
    /* A run that is catching up takes its turn behind the timers that are due already. */
    int64_t deadline = MAX(due, now);
    fx__shard_lock(shard);
    bool again = fx__series_may_go_on(executor) && fx__future_unclaim(&timer->future);
    if (again) {
        atomic_store(&timer->due, due);
        deadline = fx__timer_arm(timer, deadline);
    }
    fx__shard_unlock(shard);
    if (again)
        fx__clock_wake_by(shard->clock, deadline);
    return again;
}

static void series_ran(fx_future *future, int error) {
    fx_series *series = (fx_series *)future;
    fx_executor *executor = fx__timer_executor(&series->timer);
    bool cancelled = fx__future_word(future) & FX_CANCELLED_BIT;
    if (error == -EINTR && (cancelled || !fx__series_may_go_on(executor)))
        error = 0;
    if (error && series->stop_on_failure) {
        end_series(future, FX_FAILED_BIT, error);
        return;
    }
    if (error)
        fx__future_report(future, future->owner, error);
    if (rearm(series))
        return;
    if (!cancelled) /* else the worker has counted it */
        atomic_fetch_add(&executor->cancelled, 1);
    end_series(future, FX_CANCELLED_BIT, 0);
}

static const fx_future_kind periodic_kind = {.free = free_timer,
                                             .cancelled = series_cancelled,
                                             .ran = series_ran,
                                             .dropped = end_series,
                                             .repeats = true};

/* ---- Scheduling */

static bool is_running(fx_executor *executor) {
    return atomic_load(&executor->state) == FX_EXECUTOR_RUNNING;
}

/* Shutdown changes the state and then takes each shard's lock, so it finds what this accepts. */
static int accept_timer(fx_timer *timer, int64_t due) {
    fx_executor *executor = fx__timer_executor(timer);
    fx_timers *timers;
    int error = is_running(executor) ? fx__timers_of(executor, &timers) : -ESHUTDOWN;
    if (error)
        return error;
    fx_book *book = fx__book_for(timers, fx__clock_shard(timers->clock));
    fx_shard *shard = book->shard;
    timer->alarm = (fx_alarm){.ops = &fx__timer_alarm, .shard = shard};
    atomic_init(&timer->due, due);

    fx__shard_lock(shard);
    bool accepted = is_running(executor);
    if (accepted)
        due = fx__timer_arm(timer, due);
    if (accepted && timer->future.kind == &periodic_kind) {
        fx__executor_keep_open(executor);
        LIST_INSERT_HEAD(&book->series, (fx_series *)timer, link);
    }
    fx__shard_unlock(shard);
    if (!accepted)
        return -ESHUTDOWN;
    fx__clock_wake_by(timers->clock, due);
    return 0;
}

static fx_timer *new_series(const fx_periodic *periodic) {
    fx_series *series = malloc(sizeof *series);
    if (series)
        *series = (fx_series){.period = periodic->period,
                              .repeat = (int)periodic->repeat,
                              .stop_on_failure = periodic->stop_on_failure,
                              .listed = true};
    return (fx_timer *)series;
}

static int schedule(fx_executor *executor, const fx_task *task, int64_t delay,
                    const fx_periodic *periodic, fx_future **handle) {
    int error = fx__executor_check(executor);
    if (error || (error = fx__check_task(task)))
        return error;
    int64_t due = fx__later(fx_now(), delay);
    fx_timer *timer = periodic ? new_series(periodic) : malloc(sizeof *timer);
    if (!timer)
        return -ENOMEM;
    fx__future_init(&timer->future, periodic ? &periodic_kind : &one_shot, task, &executor->owner,
                    handle ? FX_HOLD : 0);
    fx__future_take_context(&timer->future);
    error = accept_timer(timer, due);
    if (error) {
        atomic_fetch_add(&executor->rejected, 1);
        fx__future_discard(&timer->future);
    } else if (handle) {
        *handle = &timer->future;
    }
    return error;
}

int fx_executor_schedule(fx_executor *executor, fx_call_fn fn, void *arg, int64_t delay,
                         fx_future **future) {
    return schedule(executor, &(fx_task){.call = fn, .arg = arg}, delay, NULL, future);
}

int fx_executor_schedule_task(fx_executor *executor, const fx_task *task, int64_t delay,
                              fx_future **future) {
    return schedule(executor, task, delay, NULL, future);
}

int fx_executor_schedule_periodic(fx_executor *executor, const fx_task *task,
                                  const fx_periodic *periodic, fx_future **future) {
    if (!periodic)
        return fx__fail(-EINVAL, "the timetable is NULL");
    if (periodic->period <= 0)
        return fx__fail(-EINVAL, "the period (%" PRId64 ") is not above 0", periodic->period);
    if ((unsigned)periodic->repeat > FX_FIXED_DELAY)
        return fx__fail(-EINVAL, "repeat (%d) is no fx_repeat", (int)periodic->repeat);
    return schedule(executor, task, periodic->delay, periodic, future);
}

int fx_executor_schedule_at_fixed_rate(fx_executor *executor, fx_run_fn fn, void *arg,
                                       int64_t delay, int64_t period, fx_future **future) {
    return fx_executor_schedule_periodic(executor, &(fx_task){.run = fn, .arg = arg},
                                         &(fx_periodic){delay, period, FX_FIXED_RATE, false},
                                         future);
}

int fx_executor_schedule_with_fixed_delay(fx_executor *executor, fx_run_fn fn, void *arg,
                                          int64_t delay, int64_t gap, fx_future **future) {
    return fx_executor_schedule_periodic(executor, &(fx_task){.run = fn, .arg = arg},
                                         &(fx_periodic){delay, gap, FX_FIXED_DELAY, false}, future);
}

int64_t fx_future_remaining_delay(fx_future *future) {
    if (!future || future->kind->free != free_timer)
        return 0;
    return atomic_load(&((fx_timer *)future)->due) - fx_now();
}
