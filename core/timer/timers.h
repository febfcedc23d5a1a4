/* An executor's scheduled tasks. docs/internals/timers.md has the protocol. */
#ifndef FX_TIMER_TIMERS_H
#define FX_TIMER_TIMERS_H

#include "core/base/container.h"
#include "core/base/counter.h"
#include "core/executor/executor.h"
#include "core/timer/alarm.h"

#include <sys/queue.h>

/* While its future is unclaimed and has no entry, it is counted in its book's `tasks`. */
typedef struct fx_timer {
    fx_future future;
    fx_alarm alarm;
    _Atomic(int64_t) due;
    TAILQ_ENTRY(fx_timer) link; /* in its book's `armed` */
} fx_timer;

/* A periodic task. It keeps the executor open until its future ends. */
typedef struct fx_series {
    fx_timer timer;
    LIST_ENTRY(fx_series) link; /* under the shard's lock, as is `listed` */
    int64_t period;
    int repeat;
    bool stop_on_failure;
    bool listed;
} fx_series;

/* What one executor has in one shard. It is written under that shard's lock. */
typedef struct {
    alignas(FX_CACHE_LINE) fx_shard *shard;
    bool keeps_open; /* the executor: from the first task until it is shut down and none is left */
    fx_counter tasks, cancelled;
    LIST_HEAD(, fx_series) series; /* periodic tasks, whether waiting, queued or running */
    /* A queue's timers, so that it can find them among everyone else's. A pool searches instead. */
    TAILQ_HEAD(, fx_timer) armed;
} fx_book;

/* A pool has a clock, and a book in each of its shards. A queue has one book in its pool's. */
typedef struct {
    fx_attachment attachment;
    fx_executor *executor;
    atomic_bool abandoned;                 /* destroy has begun */
    _Atomic(fx_deadline_node *) unstarted; /* swept by shutdown-now, for its drain */
    fx_alarm_clock *clock;
    unsigned book_count; /* a power of two */
    fx_book books[];
} fx_timers;

/* The executor's timers, started on first use. -ESHUTDOWN if it ended without any. */
int fx__timers_of(fx_executor *executor, fx_timers **timers);

/* The book for timers set from that shard's threads. */
static inline fx_book *fx__book_for(fx_timers *timers, const fx_shard *shard) {
    return &timers->books[shard->index & (timers->book_count - 1)];
}

static inline fx_timer *fx__timer_of(fx_alarm *alarm) {
    return FX_CONTAINER_OF(alarm, fx_timer, alarm);
}

static inline fx_executor *fx__timer_executor(fx_timer *timer) {
    return (fx_executor *)timer->future.owner;
}

static inline fx_book *fx__timer_book(fx_timer *timer) {
    fx_attachment *timers = atomic_load(&fx__timer_executor(timer)->timers);
    return fx__book_for((fx_timers *)timers, timer->alarm.shard);
}

/* The ops of a timer's alarm. */
extern const fx_alarm_ops fx__timer_alarm;

/* Under the shard's lock. The executor is running, or the caller keeps it open. Returns the time
 * to give to fx__clock_wake_by(). */
int64_t fx__timer_arm(fx_timer *timer, int64_t deadline);

/* Under the shard's lock. Gives the future an entry, unless it is cancelled: then its canceller is
 * on the way to this lock, and the count of tasks must stay up to keep the book alive. */
bool fx__timer_leave_shard(fx_timer *timer);

/* Under the shard's lock. If true, the caller owes a fx__executor_let_close(). */
bool fx__book_stops_keeping_open(fx_book *book, fx_executor *executor);

/* The `cancelled` of a timer's future. */
void fx__timer_cancelled(fx_future *future, bool had_entry);

/* Whether a series may have another run. Under a shard's lock, it agrees with the sweeps. */
bool fx__series_may_go_on(fx_executor *executor);

/* Under the shard's lock. */
static inline void fx__series_unlist(fx_series *series) {
    if (series->listed)
        LIST_REMOVE(series, link);
    series->listed = false;
}

#endif
