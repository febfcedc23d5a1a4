#include "core/executor/room.h"

#include "core/base/clock.h"
#include "core/base/error.h"
#include "core/executor/shift.h"
#include "core/sched/credits.h"

#include <errno.h>

typedef struct {
    fx_executor *executor;
    const fx_room *room;
    fx_job job;
    int result;
    bool blocked; /* counted in the room's */
} attempt;

static bool try_again(void *arg) {
    attempt *a = arg;
    a->result = a->room->try_admit(a->executor, a->job);
    return a->result != FX_PUSH_FULL;
}

static void set_blocked(attempt *a, bool blocked) {
    *a->room->blocked += (int)blocked - (int)a->blocked;
    a->blocked = blocked;
}

static bool has_left(const attempt *a) {
    return a->room->has_left && a->room->has_left(a->executor);
}

/* The lock keeps a maker from being counted once its task is in. */
static bool try_again_as_maker(void *arg) {
    attempt *a = arg;
    fx__lock(a->room->blocked_lock);
    set_blocked(a, !try_again(a) && !has_left(a));
    if (a->blocked && *a->room->blocked >= a->room->count_makers(a->executor)) {
        /* The last other maker may have made room, or retired, since we tried. */
        if (!try_again(a))
            a->result = -EDEADLK;
        set_blocked(a, false);
    }
    fx__unlock(a->room->blocked_lock);
    return a->result != FX_PUSH_FULL;
}

/* The timer thread and a carrier's hooks work for the executor too, but make no room. */
static bool is_maker(fx_executor *executor, const fx_waiter *waiter) {
    return waiter->worker && fx__works_for(executor) &&
           (!executor->ops->runs_fibers || waiter->parker.ops);
}

/* A submitter that took each place as it came free would be woken for every task. Behind many
 * tasks, a short sleep first delays its own by little. */
static int await_queue(attempt *a, const fx_wait *wait) {
    enum {
        DOZE = 20000 /* nanoseconds */
    };
    if (a->room->is_long && !fx__waiter()->worker && wait->deadline > fx__deadline(DOZE))
        fx_sleep(DOZE);
    return fx__executor_wait(a->executor, wait);
}

int fx__room_await(fx_executor *executor, const fx_room *room, fx_job job, int64_t timeout) {
    if (timeout > 0 && fx__waiter()->keeps_time)
        return fx__fail(-EAGAIN, "the queue is full, and a timer thread cannot wait for room");
    attempt a = {executor, room, job, FX_PUSH_FULL, false};
    int64_t deadline = fx__deadline(timeout);
    bool may_block = deadline == FX_FOREVER && is_maker(executor, fx__waiter());
    fx_wait wait = {.ready = may_block ? try_again_as_maker : try_again,
                    .arg = &a,
                    .queue = room->waiters,
                    .deadline = deadline,
                    .interruptible = true,
                    .reason = FX_FOR_ROOM,
                    .object = executor};
    int error = executor->sched ? fx__sched_await_room(executor->sched, wait.ready, &a, deadline)
                                : await_queue(&a, &wait);
    if (error && timeout <= 0 && executor->sched)
        fx__credits_recall(executor->sched);
    if (a.blocked) {
        fx__lock(room->blocked_lock);
        set_blocked(&a, false);
        fx__unlock(room->blocked_lock);
    }
    return error ? error : a.result;
}
