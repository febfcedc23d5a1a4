/* An executor's timers as a whole: their start, what shutdown does to them, and their end. */
#include "core/base/memory.h"
#include "core/timer/timers.h"

#include <errno.h>
#include <stdlib.h>

/* ---- Shutdown */

typedef struct {
    fx_deadline_queue *taken;
    int64_t after;
    bool periodic_too;
} sweeper;

static void sweep_one(fx_deadline_node *node, void *context) {
    sweeper *s = context;
    fx_alarm *alarm = (fx_alarm *)node;
    if (alarm->ops != &fx__timer_alarm || node->deadline <= s->after)
        return;
    fx_timer *timer = fx__timer_of(alarm);
    bool periodic = timer->future.kind->ran;
    if ((s->periodic_too || !periodic) && fx__timer_leave_shard(timer))
        fx__deadline_insert(s->taken, node, node->deadline);
}

/* Takes the timers due after a time, as a list in order. Each has an entry. */
static fx_deadline_node *sweep(fx_timers *timers, int64_t after, bool periodic_too) {
    fx_alarm_clock *clock = &timers->clock;
    fx__lock(&clock->ringing);
    for (fx_shard *shard = clock->shards; shard < clock->shards + clock->shard_count; shard++) {
        fx__shard_lock(shard);
        fx__deadline_each(&shard->queue, sweep_one, &(sweeper){&clock->due, after, periodic_too});
        fx__shard_unlock(shard);
    }
    fx_deadline_node *list = NULL;
    for (fx_deadline_node **end = &list; (*end = fx__deadline_pop(&clock->due, FX_FOREVER));)
        end = &(*end)->next;
    clock->due.base = 0; /* it is empty, and those pops took it past the real time */
    fx__unlock(&clock->ringing);
    return list;
}

static void cancel_swept(fx_executor *executor, fx_deadline_node *list,
                         void (*show)(fx_future *, void *), void *context) {
    while (list) {
        fx_future *future = &fx__timer_of((fx_alarm *)list)->future;
        list = list->next;
        if (!fx__future_claim(future, FX_ENTRY))
            continue;
        if (show)
            show(future, context);
        atomic_fetch_add(&executor->cancelled, 1);
        fx__future_drop(future, 0);
    }
}

bool fx__series_may_go_on(fx_executor *executor) {
    int state = atomic_load(&executor->state);
    if (state == FX_EXECUTOR_RUNNING)
        return true;
    fx_timers *timers = (fx_timers *)atomic_load(&executor->timers);
    return state == FX_EXECUTOR_SHUTDOWN && executor->settings.periodic_after_shutdown &&
           !atomic_load(&timers->abandoned);
}

/* A series that is running ends itself, when it finds that it may not go on. */
static void cancel_series(fx_shard *shard) {
    fx__shard_lock(shard);
    for (fx_series *series; (series = LIST_FIRST(&shard->series));) {
        fx__series_unlist(series);
        fx_future *future = fx_future_retain(&series->timer.future);
        fx__shard_unlock(shard);
        if (!(fx__future_word(future) & FX_CLAIMED))
            fx_future_cancel(future, false);
        fx_future_release(future);
        fx__shard_lock(shard);
    }
    fx__shard_unlock(shard);
}

static void close_shards(fx_timers *timers, bool end_series) {
    fx_alarm_clock *clock = &timers->clock;
    for (fx_shard *shard = clock->shards; shard < clock->shards + clock->shard_count; shard++) {
        if (end_series)
            cancel_series(shard);
        fx__shard_lock(shard);
        bool last = fx__shard_stops_keeping_open(shard, timers->executor);
        fx__shard_unlock(shard);
        if (last)
            fx__executor_let_close(timers->executor);
    }
}

static void shut_down(fx_attachment *attachment, bool now) {
    fx_timers *timers = (fx_timers *)attachment;
    fx_executor *executor = timers->executor;
    if (now) {
        fx_deadline_node *list = sweep(timers, INT64_MIN, true);
        if (list) /* only the first such sweep finds any */
            atomic_store(&timers->unstarted, list);
    } else if (!executor->settings.delayed_after_shutdown) {
        cancel_swept(executor, sweep(timers, fx_now(), false), NULL, NULL);
    }
    close_shards(timers, !now && !executor->settings.periodic_after_shutdown);
}

typedef struct {
    fx_unstarted_fn each;
    void *context;
} viewer;

static void show_unstarted(fx_future *future, void *context) {
    viewer *v = context;
    v->each(&future->task, v->context);
}

static void drain(fx_attachment *attachment, fx_unstarted_fn each, void *context) {
    fx_timers *timers = (fx_timers *)attachment;
    cancel_swept(timers->executor, atomic_exchange(&timers->unstarted, NULL),
                 each ? show_unstarted : NULL, &(viewer){each, context});
}

static void report_if_unheld(fx_future *future, void *context) {
    (void)context;
    if (fx__future_word(future) / FX_HOLD == 1)
        fx__report(future->owner, &future->task, -ECANCELED);
}

static void abandon(fx_attachment *attachment) {
    fx_timers *timers = (fx_timers *)attachment;
    atomic_store(&timers->abandoned, true);
    cancel_swept(timers->executor, sweep(timers, fx_now(), true), report_if_unheld, NULL);
    close_shards(timers, true);
}

/* ---- The attachment */

static void join(fx_attachment *attachment) {
    fx__clock_stop(&((fx_timers *)attachment)->clock);
}

static void free_timers(fx_attachment *attachment) {
    free(((fx_timers *)attachment)->clock.shards);
    free(attachment);
}

static void add_stats(fx_attachment *attachment, fx_executor_stats *stats) {
    fx_alarm_clock *clock = &((fx_timers *)attachment)->clock;
    for (unsigned i = 0; i < clock->shard_count; i++) {
        stats->timers += (int64_t)fx__counted(&clock->shards[i].tasks);
        stats->cancelled += fx__counted(&clock->shards[i].cancelled);
    }
}

static int attach(fx_executor *executor) {
    static const fx_attachment_ops ops = {shut_down, drain, abandon, join, free_timers, add_stats};
    fx_timers *timers = fx__alloc_lines(sizeof *timers);
    if (!timers)
        return -ENOMEM;
    timers->attachment.ops = &ops;
    timers->executor = executor;
    int error =
        fx__clock_start(&timers->clock, &executor->owner, executor->launcher, FX_TIMER_THREAD);
    if (error)
        free(timers);
    else
        atomic_store(&executor->timers, &timers->attachment);
    return error;
}

int fx__timers_of(fx_executor *executor, fx_timers **timers) {
    int error = 0;
    if (fx__unlikely(!atomic_load(&executor->timers))) {
        /* This makes sure that destroy finds the thread to join. */
        if (!fx__executor_keep_alive(executor))
            return -ESHUTDOWN;
        fx__lock(&executor->lock);
        if (!atomic_load(&executor->timers))
            error = attach(executor);
        fx__unlock(&executor->lock);
        fx__executor_let_end(executor);
    }
    *timers = (fx_timers *)atomic_load(&executor->timers);
    return error;
}
