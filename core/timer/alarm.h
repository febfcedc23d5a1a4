/* Alarms, and the thread that rings them. They are spread over shards, each with its own lock, so
 * that threads which set and cancel their own alarms share no cache line. */
#ifndef FX_TIMER_ALARM_H
#define FX_TIMER_ALARM_H

#include "core/base/cpu.h"
#include "core/base/deadline_queue.h"
#include "core/base/lock.h"
#include "core/base/parker.h"
#include "core/base/thread.h"
#include "core/task/owner.h"

enum {
    FX_MOST_SHARDS = 32
};

typedef struct fx_alarm fx_alarm;
typedef struct fx_alarm_clock fx_alarm_clock;

typedef struct {
    alignas(FX_CACHE_LINE)
        atomic_bool locked; /* for the queue, and whatever goes with its alarms */
    fx_alarm_clock *clock;
    unsigned index;
    fx_deadline_queue queue;
} fx_shard;

void fx__shard_await_lock(fx_shard *shard);

/* It is rarely contended, so waiters poll, and unlocking needs no locked instruction. That
 * instruction is why an fx_lock here makes a schedule and cancel over a tenth slower. */
static inline void fx__shard_lock(fx_shard *shard) {
    if (fx__unlikely(atomic_exchange(&shard->locked, true)))
        fx__shard_await_lock(shard);
}

static inline void fx__shard_unlock(fx_shard *shard) {
    /* Release: hands the shard to the exchange in fx__shard_lock(). */
    atomic_store_explicit(&shard->locked, false, memory_order_release);
}

/* The steps of going off, in this order. */
typedef struct {
    /* Under the shard's lock, having left its queue. False ends here. */
    bool (*take)(fx_alarm *);
    /* Optional. Under the clock's `ringing` lock, in order of deadline. False ends here. */
    bool (*ring)(fx_alarm *);
    /* With no lock held, so it may run the user's code. */
    void (*finish)(fx_alarm *);
} fx_alarm_ops;

struct fx_alarm {
    fx_deadline_node node;
    const fx_alarm_ops *ops;
    fx_shard *shard; /* never changes */
};

struct fx_alarm_clock {
    fx_shard *shards;
    unsigned shard_count; /* a power of two */
    atomic_bool stopping;
    fx_future_owner *owner; /* may be NULL; the thread holds a reference */
    const fx_launcher *launcher;
    pthread_t thread;

    /* The thread looks at the shards again by this time. Only the thread raises it, and only once
     * it has passed, so setting and cancelling alarms that are further off wakes nobody. */
    alignas(FX_CACHE_LINE) _Atomic(int64_t) wake_at;
    alignas(FX_CACHE_LINE) fx_parker parker;
    fx_lock ringing;       /* whoever holds it finds no alarm between `take` and `ring` */
    fx_deadline_queue due; /* under `ringing`: merges what is taken from the shards */
};

/* Starts a zeroed clock. Returns 0 or -errno, with nothing to free. Else free() its `shards`. */
int fx__clock_start(fx_alarm_clock *clock, fx_future_owner *owner, const fx_launcher *launcher,
                    unsigned index);

/* Sets `stopping`, and joins the thread; or, if alarms are left, has it leave after the last. */
void fx__clock_stop(fx_alarm_clock *clock);

/* The calling thread's shard. */
fx_shard *fx__clock_shard(fx_alarm_clock *clock);

/* Call after queueing an alarm, with the time that fx__deadline_insert() returned. */
void fx__clock_wake_by(fx_alarm_clock *clock, int64_t deadline);

#endif
