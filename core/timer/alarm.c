#include "core/timer/alarm.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/no_cancel.h"
#include "core/base/waiter.h"
#include "core/executor/handover.h"

#include <fastexec/pinning.h>

#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>

enum {
    MOST_TAKEN = 64,  /* under one hold of a shard's lock, so that a backlog keeps nobody out */
    LOCK_SPIN = 3000, /* nanoseconds: about what it takes to take that many */
    LOCK_NAP = 20000, /* nanoseconds: long enough for a holder that shares our CPU to run */
};

void fx__shard_await_lock(fx_shard *shard) {
    int64_t spin_until = fx__deadline(LOCK_SPIN);
    while (atomic_load(&shard->locked) || atomic_exchange(&shard->locked, true)) {
        if (!fx__expired(spin_until)) {
            fx__pause();
        } else {
            /* A yield would not let a holder of lower priority run. */
            static _Atomic(uint32_t) never_woken;
            fx__futex_wait(&never_woken, 0, fx__deadline(LOCK_NAP));
            spin_until = fx__deadline(LOCK_SPIN);
        }
    }
}

fx_shard *fx__clock_shard(fx_alarm_clock *clock) {
    static _Atomic(unsigned) threads;
    static _Thread_local unsigned number;
    if (fx__unlikely(number == 0))
        number = atomic_fetch_add(&threads, 1) + 1;
    return &clock->shards[number & (clock->shard_count - 1)];
}

static bool bring_forward(fx_alarm_clock *clock, int64_t deadline) {
    int64_t planned = atomic_load(&clock->wake_at);
    while (deadline < planned)
        if (atomic_compare_exchange_weak(&clock->wake_at, &planned, deadline))
            return true;
    return false;
}

void fx__clock_wake_by(fx_alarm_clock *clock, int64_t deadline) {
    if (bring_forward(clock, deadline))
        fx__unpark(&clock->parker);
}

/* Takes some of the shard's alarms that are due, and returns when its next is. */
static int64_t collect_some(fx_shard *shard, int64_t now) {
    fx_deadline_node *taken[MOST_TAKEN], *node;
    int count = 0;
    fx__shard_lock(shard);
    for (int i = 0; i < MOST_TAKEN && (node = fx__deadline_pop(&shard->queue, now)); i++) {
        fx_alarm *alarm = (fx_alarm *)node;
        if (alarm->ops->take(alarm))
            taken[count++] = node;
    }
    int64_t next = fx__deadline_next(&shard->queue);
    fx__shard_unlock(shard);
    for (int i = 0; i < count; i++)
        fx__deadline_insert(&shard->clock->due, taken[i], taken[i]->deadline);
    return next;
}

/* Takes the alarms due by `now`, which may be negative, and returns when the next is. */
static int64_t collect(fx_alarm_clock *clock, int64_t now) {
    int64_t next = FX_FOREVER;
    for (fx_shard *shard = clock->shards; shard < clock->shards + clock->shard_count; shard++) {
        int64_t first = collect_some(shard, now);
        while (first <= now)
            first = collect_some(shard, now);
        next = MIN(first, next);
    }
    return next;
}

static int64_t ring_due(fx_alarm_clock *clock, int64_t now) {
    fx_deadline_node *unfinished = NULL;
    fx_deadline_node **end = &unfinished;
    fx_handover handover;
    fx__handover_begin(fx__current, &handover, fx__executor_of(clock->owner));
    fx__lock(&clock->ringing);
    int64_t next = collect(clock, now);
    for (fx_deadline_node *node; (node = fx__deadline_pop(&clock->due, now));) {
        fx_alarm *alarm = (fx_alarm *)node;
        if (!alarm->ops->ring || alarm->ops->ring(alarm)) {
            *end = node;
            end = &node->next;
        }
    }
    fx__unlock(&clock->ringing);
    while (unfinished) {
        fx_alarm *alarm = (fx_alarm *)unfinished;
        unfinished = unfinished->next;
        alarm->node.next = NULL;
        alarm->ops->finish(alarm);
    }
    fx__handover_end(fx__current, &handover);
    return next;
}

static void *keep_time(void *arg) {
    fx_alarm_clock *clock = arg;
    fx_future_owner *owner = clock->owner;
    fx__thread_enter(clock->launcher, owner ? owner->name : "fastexec", "timer");
    /* If this is refused, timers still work, but every wake may be 50 us late. */
    (void)prctl(PR_SET_TIMERSLACK, 1UL);
    fx__waiter()->keeps_time = true;
    fx__waiter()->owner = owner; /* a continuation here must not wait for termination */
    for (;;) {
        bool stopping = atomic_load(&clock->stopping);
        int64_t now = fx_now();
        /* An alarm whose setter saw the old value is already queued, so we find it below. */
        if (atomic_load(&clock->wake_at) <= now)
            atomic_store(&clock->wake_at, FX_FOREVER);
        int64_t next = ring_due(clock, now);
        if (stopping && next == FX_FOREVER)
            break;
        bring_forward(clock, next);
        fx__park(&clock->parker, atomic_load(&clock->wake_at));
    }
    fx__owner_release(owner);
    return NULL;
}

int fx__clock_start(fx_alarm_clock *clock, fx_future_owner *owner, const fx_launcher *launcher,
                    unsigned index) {
    unsigned cpus = (unsigned)fx_cpu_count();
    clock->shard_count = 1;
    while (clock->shard_count < cpus && clock->shard_count < FX_MOST_SHARDS)
        clock->shard_count *= 2;
    clock->shards = fx__alloc_lines(clock->shard_count * sizeof(fx_shard));
    if (!clock->shards)
        return -ENOMEM;
    for (unsigned i = 0; i < clock->shard_count; i++) {
        clock->shards[i].clock = clock;
        clock->shards[i].index = i;
    }
    clock->owner = owner;
    clock->launcher = launcher;
    atomic_init(&clock->wake_at, FX_FOREVER);

    fx__owner_retain(owner);
    int error = fx__thread_start(launcher, index, &clock->thread, keep_time, clock);
    if (error) {
        fx__owner_release(owner);
        free(clock->shards);
    }
    return error;
}

void fx__clock_stop(fx_alarm_clock *clock) {
    atomic_store(&clock->stopping, true);
    fx__unpark(&clock->parker);
    if (collect(clock, -1) == FX_FOREVER)
        fx__join_thread(clock->thread);
    else
        pthread_detach(clock->thread);
}
