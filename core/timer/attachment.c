/* An executor's timers as a whole: their start, what shutdown does to them, and their end. */
#include "core/base/memory.h"
#include "core/executor/crew.h"
#include "core/timer/timers.h"

#include <errno.h>
#include <stdlib.h>

/* ---- Shutdown */

typedef struct {
    fx_timers *timers;
    int64_t after;
    bool periodic_too;
} sweeper;

static void sweep_one(fx_deadline_node *node, void *context) {
    sweeper *s = context;
    fx_alarm *alarm = (fx_alarm *)node;
    if (alarm->ops != &fx__timer_alarm || node->deadline <= s->after)
        return;
    fx_timer *timer = fx__timer_of(alarm);
    bool wanted = s->periodic_too || !timer->future.kind->ran;
    if (wanted && fx__timer_executor(timer) == s->timers->executor && fx__timer_leave_shard(timer))
        fx__deadline_insert(&s->timers->clock->due, node, node->deadline);
}

static void sweep_book(fx_book *book, sweeper *s) {
    fx__shard_lock(book->shard);
    if (!s->timers->executor->parent)
        fx__deadline_each(&book->shard->queue, sweep_one, s);
    for (fx_timer *timer = TAILQ_FIRST(&book->armed), *next; timer; timer = next) {
        next = TAILQ_NEXT(timer, link);
        /* One that was cancelled as it fell due stays listed, until its canceller comes. */
        if (fx__deadline_is_queued(&timer->alarm.node))
            sweep_one(&timer->alarm.node, s);
    }
    fx__shard_unlock(book->shard);
}

/* Takes the timers due after a time, as a list in order. Each has an entry. */
static fx_deadline_node *sweep(fx_timers *timers, int64_t after, bool periodic_too) {
    fx_alarm_clock *clock = timers->clock;
    fx__lock(&clock->ringing);
    for (unsigned i = 0; i < timers->book_count; i++)
        sweep_book(&timers->books[i], &(sweeper){timers, after, periodic_too});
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
static void cancel_series(fx_book *book) {
    fx_shard *shard = book->shard;
    fx__shard_lock(shard);
    for (fx_series *series; (series = LIST_FIRST(&book->series));) {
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

static void close_books(fx_timers *timers, bool end_series) {
    for (fx_book *book = timers->books; book < timers->books + timers->book_count; book++) {
        if (end_series)
            cancel_series(book);
        fx__shard_lock(book->shard);
        bool last = fx__book_stops_keeping_open(book, timers->executor);
        fx__shard_unlock(book->shard);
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
    close_books(timers, !now && !executor->settings.periodic_after_shutdown);
}

static void show_unstarted(fx_future *future, void *context) {
    fx_viewer *v = context;
    v->each(&future->task, v->context);
}

static void drain(fx_attachment *attachment, fx_unstarted_fn each, void *context) {
    fx_timers *timers = (fx_timers *)attachment;
    cancel_swept(timers->executor, atomic_exchange(&timers->unstarted, NULL),
                 each ? show_unstarted : NULL, &(fx_viewer){each, context});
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
    close_books(timers, true);
}

/* ---- The attachment */

static void join(fx_attachment *attachment) {
    fx_timers *timers = (fx_timers *)attachment;
    if (!timers->executor->parent)
        fx__clock_stop(timers->clock);
}

static void free_timers(fx_attachment *attachment) {
    fx_timers *timers = (fx_timers *)attachment;
    if (timers->executor->parent) {
        fx__owner_release(timers->clock->owner);
    } else {
        free(timers->clock->shards);
        free(timers->clock);
    }
    free(timers);
}

static void add_stats(fx_attachment *attachment, fx_executor_stats *stats) {
    fx_timers *timers = (fx_timers *)attachment;
    for (unsigned i = 0; i < timers->book_count; i++) {
        stats->timers += (int64_t)fx__counted(&timers->books[i].tasks);
        stats->cancelled += fx__counted(&timers->books[i].cancelled);
    }
}

static void publish(fx_timers *timers, fx_executor *executor, fx_shard *shards, unsigned count) {
    static const fx_attachment_ops ops = {shut_down, drain, abandon, join, free_timers, add_stats};
    timers->attachment.ops = &ops;
    timers->executor = executor;
    timers->clock = shards->clock;
    timers->book_count = count;
    for (unsigned i = 0; i < count; i++) {
        timers->books[i].shard = &shards[i];
        TAILQ_INIT(&timers->books[i].armed);
    }
    atomic_store(&executor->timers, &timers->attachment);
}

static int attach_to_pool(fx_executor *pool) {
    fx_timers *timers = fx__alloc_lines(sizeof *timers + FX_MOST_SHARDS * sizeof(fx_book));
    fx_alarm_clock *clock = timers ? fx__alloc_lines(sizeof *clock) : NULL;
    const fx_launcher *launcher = ((fx_crew *)pool)->launcher;
    int error = clock ? fx__clock_start(clock, &pool->owner, launcher, FX_TIMER_THREAD) : -ENOMEM;
    if (error) {
        free(clock);
        free(timers);
        return error;
    }
    publish(timers, pool, clock->shards, clock->shard_count);
    return 0;
}

static int attach_to_queue(fx_executor *queue) {
    fx_timers *pools;
    int error = fx__timers_of(fx__executor_root(queue), &pools);
    if (error)
        return error;
    fx_timers *timers = fx__alloc_lines(sizeof *timers + sizeof(fx_book));
    if (!timers)
        return -ENOMEM;
    fx_alarm_clock *clock = pools->clock;
    fx__owner_retain(clock->owner); /* the queue may outlast its pool */
    publish(timers, queue, &clock->shards[queue->owner.serial & (clock->shard_count - 1)], 1);
    return 0;
}

int fx__timers_of(fx_executor *executor, fx_timers **timers) {
    int error = 0;
    if (fx__unlikely(!atomic_load(&executor->timers))) {
        /* This makes sure that destroy finds the thread to join. */
        if (!fx__executor_keep_alive(executor))
            return -ESHUTDOWN;
        fx__lock(&executor->lock);
        if (!atomic_load(&executor->timers))
            error = executor->parent ? attach_to_queue(executor) : attach_to_pool(executor);
        fx__unlock(&executor->lock);
        fx__executor_let_end(executor);
    }
    *timers = (fx_timers *)atomic_load(&executor->timers);
    return error;
}
