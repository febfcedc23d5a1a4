/* Waiting for a queue's work, from inside the pool that has to run it. */
#include "core/executor/shift.h"

#include "core/base/clock.h"
#include "core/sched/sched.h"
#include "core/task/help.h"

#include <errno.h>

bool fx__is_within(fx_future_owner *owner, const fx_executor *executor) {
    fx_executor *inner = fx__executor_of(owner);
    while (inner && inner != executor)
        inner = inner->parent;
    return inner != NULL;
}

bool fx__works_for(const fx_executor *executor) {
    fx_waiter *self = fx__waiter();
    for (const fx_shift *shift = self->shift; shift; shift = shift->outer)
        if (fx__is_within(shift->owner, executor))
            return true;
    return fx__is_within(self->owner, executor);
}

bool fx__is_inside(const fx_executor *executor) {
    fx_waiter *self = fx__waiter();
    for (const fx_shift *shift = self->shift; shift; shift = shift->outer)
        if (fx__is_within(shift->beneath.record.identity.pool, executor))
            return true;
    return fx__is_within(self->record.identity.pool, executor) || fx__works_for(executor);
}

/* Whether something other than the caller can start a job that has to pass through `host`. */
static bool another_can_start(fx_executor *host) {
    for (; host->parent; host = host->parent)
        if (host->ops->is_at_limit(host))
            return false;
    return host->ops->runs_fibers || fx__another_can_take();
}

static void lend(fx_executor *executor, fx_future *task) {
    fx_shift shift;
    fx__shift_begin(&shift, executor, &fx__current->worker->stop);
    executor->ops->lend(executor, task);
    fx__shift_end(&shift);
}

/* Moves `target` on, or `task` if that is one of its own and the caller is inside it. */
static int help_alive(fx_executor *target, fx_future *task) {
    fx_executor *host = target;
    while (host && !fx__is_inside(host))
        host = host->parent;
    /* A fiber that waits holds no thread. */
    if (!host || (!host->parent && host->ops->runs_fibers))
        return 0;
    for (fx_executor *above = host; above; above = above->parent)
        if (above->is_serial)
            return -EDEADLK;
    if (fx__current->worker->sched != fx__executor_root(host)->sched)
        return 0; /* it is forked work, on another pool's thread */
    if (task && !(fx__future_word(task) & (FX_CREDITED | FX_DUE)))
        return FX_LOOK_AGAIN;
    if (another_can_start(host) || (!task && target->ops->is_at_limit(target)))
        return FX_LOOK_AGAIN;
    if (!fx__has_stack_to_help())
        return -EDEADLK;
    if (host == target && task) {
        lend(target, task);
        return FX_HELPED;
    }
    /* Its own bulkhead may be wider than what is above it, so only the caller can make room. */
    if (host == target)
        host = target->parent;
    return target->ops->help(target, host, task) ? FX_HELPED : FX_LOOK_AGAIN;
}

/* Returns as fx_owner_ops.help_in_family does. */
static int help(fx_executor *target, fx_future *task) {
    if (!fx__executor_keep_alive(target)) /* which keeps all above it too */
        return 0;
    int result = help_alive(target, task);
    fx__executor_let_end(target);
    return result;
}

int fx__help_in_family(fx_future *task) {
    fx_future_owner *owner = fx__future_live_owner(task);
    fx_executor *target = fx__executor_of(owner);
    int result = target ? help(target, task) : 0;
    fx__owner_release(owner);
    return result;
}

int fx__executor_wait(fx_executor *executor, const fx_wait *wait) {
    if (wait->deadline != FX_FOREVER || !fx__waiter()->worker || !executor->parent)
        return fx__wait(wait);
    fx_wait brief = *wait;
    brief.deadline = 0;
    for (int64_t began = 0;;) {
        int error = fx__wait(&brief);
        if (error != -ETIMEDOUT)
            return error;
        int result = help(executor, NULL);
        if (result <= 0)
            return result ? result : fx__wait(wait);
        brief.deadline = result == FX_HELPED ? 0 : fx__deadline(fx__help_pause(&began));
    }
}
