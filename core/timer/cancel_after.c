/* Timeouts for futures. An executor's futures use its timer thread; all others share one. */
#include "core/base/clock.h"
#include "core/base/container.h"
#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/process.h"
#include "core/timer/timers.h"

#include <fastexec/timer.h>

#include <stdlib.h>

/* ---- The shared clock, which lasts as long as the process. A fork() leaves it with no thread. */

typedef struct shared_clock {
    fx_alarm_clock clock;
    fx_launcher *launcher;
    unsigned generation;
    struct shared_clock *inherited; /* the parent's, which its futures may still point to */
} shared_clock;

static void free_shared(shared_clock *shared) {
    fx__launcher_destroy(shared->launcher);
    free(shared);
}

static int start_shared(shared_clock *inherited, shared_clock **started) {
    shared_clock *shared = fx__process_init() ? NULL : fx__alloc_lines(sizeof *shared);
    if (!shared)
        return -ENOMEM;
    shared->generation = fx__generation;
    shared->inherited = inherited;
    /* No thread's signal mask is right for everyone, so this one takes no signal. */
    fx_thread_settings settings = {.threads = 1, .block_signals = true, .whole_process = true};
    int error = fx__launcher_create(&shared->launcher, &settings);
    if (error || (error = fx__clock_start(&shared->clock, NULL, shared->launcher, FX_TIMER_THREAD)))
        free_shared(shared);
    else
        *started = shared;
    return error;
}

static int get_shared(fx_alarm_clock **clock) {
    static _Atomic(shared_clock *) current;
    shared_clock *seen = atomic_load(&current);
    if (!seen || seen->generation != fx__generation) {
        shared_clock *ours;
        int error = start_shared(seen, &ours);
        if (error)
            return error;
        if (atomic_compare_exchange_strong(&current, &seen, ours)) {
            seen = ours;
            pthread_detach(ours->clock.thread);
        } else {
            fx__clock_stop(&ours->clock);
            free(ours->clock.shards);
            free_shared(ours);
        }
    }
    *clock = &seen->clock;
    return 0;
}

/* ---- One timeout */

typedef struct {
    fx_alarm alarm;
    fx_listener listener;
    fx_future *future;      /* held until the alarm has gone off or is taken out */
    fx_future_owner *owner; /* a reference, which keeps the shard; may be NULL */
    bool taken;             /* by the timer thread; under the shard's lock */
    atomic_bool half_done;  /* once taken: of that thread and the listener, the second frees */
} timeout;

static void free_timeout(timeout *t) {
    fx__owner_release(t->owner);
    free(t);
}

static bool take(fx_alarm *alarm) {
    ((timeout *)alarm)->taken = true;
    return true;
}

static void expire(fx_alarm *alarm) {
    timeout *t = (timeout *)alarm;
    fx_future_cancel(t->future, true);
    fx_future_release(t->future);
    if (atomic_exchange(&t->half_done, true))
        free_timeout(t);
}

static void hear_end(fx_listener *listener, fx_future *future) {
    timeout *t = FX_CONTAINER_OF(listener, timeout, listener);
    fx_shard *shard = t->alarm.shard;
    fx__shard_lock(shard);
    bool removed = !t->taken && fx__deadline_remove(&shard->queue, &t->alarm.node);
    fx__shard_unlock(shard);
    if (atomic_load(&shard->clock->stopping))
        fx__unpark(&shard->clock->parker);
    if (removed)
        fx_future_release(future);
    if (removed || atomic_exchange(&t->half_done, true))
        free_timeout(t);
}

static int arm(timeout *t, fx_alarm_clock *clock, int64_t deadline) {
    static const fx_alarm_ops ops = {.take = take, .finish = expire};
    fx_shard *shard = fx__clock_shard(clock);
    t->alarm = (fx_alarm){.ops = &ops, .shard = shard};
    fx__shard_lock(shard);
    bool stopping = atomic_load(&clock->stopping);
    if (!stopping)
        deadline = fx__deadline_insert(&shard->queue, &t->alarm.node, deadline);
    fx__shard_unlock(shard);
    if (stopping)
        return -ESHUTDOWN;
    fx__clock_wake_by(clock, deadline);
    return 0;
}

static int arm_on_executor(timeout *t, fx_executor *executor, int64_t deadline) {
    fx_timers *timers;
    int error = fx__executor_check(executor);
    if (error || (error = fx__timers_of(executor, &timers)))
        return error;
    return arm(t, timers->clock, deadline);
}

static int arm_anywhere(timeout *t, int64_t deadline) {
    fx_executor *executor = t->owner ? fx__executor_of(t->owner) : NULL;
    /* A continuation may still be pending when its executor has gone. */
    int error = executor ? arm_on_executor(t, executor, deadline) : -ESHUTDOWN;
    if (error != -ESHUTDOWN)
        return error;
    fx_alarm_clock *clock;
    error = get_shared(&clock);
    return error ? error : arm(t, clock, deadline);
}

int fx_future_cancel_after(fx_future *future, int64_t delay) {
    if (!future)
        return fx__fail(-EINVAL, "the future is NULL");
    if (delay <= 0)
        fx_future_cancel(future, true);
    int64_t deadline = fx__deadline(delay);
    if (deadline == FX_FOREVER || (fx__future_word(future) & FX_DONE))
        return 0;
    timeout *t = malloc(sizeof *t);
    if (!t)
        return -ENOMEM;
    *t = (timeout){.listener.hear = hear_end, .owner = fx__future_live_owner(future)};
    if (fx__future_word(future) & FX_DONE) { /* just now, so it may not have told us its owner */
        free_timeout(t);
        return 0;
    }
    t->future = fx_future_retain(future);
    int error = arm_anywhere(t, deadline);
    if (error) {
        fx_future_release(future);
        free_timeout(t);
    } else {
        fx__future_listen(future, &t->listener);
    }
    return error;
}
