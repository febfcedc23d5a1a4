/* A pool's worker that only waited for a task queued behind it could wait for ever. So it runs that
 * task itself, where that delays nothing or nobody else can. */
#ifndef FX_TASK_HELP_H
#define FX_TASK_HELP_H

#include "core/task/future.h"

enum {
    FX_LOOK_AGAIN = 1, /* after a pause */
    FX_HELPED          /* so look again at once */
};

/* Whether the caller is at work for a queue, or has stolen a fork from a task that may be. */
static inline bool fx__may_hold_up_queue(const fx_waiter *self) {
    fx_future_owner *pool = self->record.identity.pool;
    return self->shift || (pool && pool != self->owner && atomic_load(&pool->in_family));
}

/* A fiber that waits holds no thread, but it may hold up a queue. */
static inline bool fx__may_help(const fx_waiter *self) {
    return self->worker && (!self->parker.ops || self->shift);
}

/* These two are for a caller that may. */
bool fx__another_can_take(void);
bool fx__has_stack_to_help(void);

/* How long to pause before looking again. `*began` starts as 0. */
int64_t fx__help_pause(int64_t *began);

/* Runs the queued work of the caller's pool that `future` needs, or sees it taken by other workers.
 * A caller that `may_leave` before the future ends runs none that a free worker could.
 *
 * Returns 0 once the future needs no more help, and otherwise -EINTR, -ETIMEDOUT or -EDEADLK. */
int fx__future_help(fx_future *future, int64_t deadline, bool may_leave);

/* One look of that, for a caller that may help. Returns 0, FX_LOOK_AGAIN or -EDEADLK. */
int fx__future_help_once(fx_future *future, bool may_leave);

#endif
