/* A shift is a spell in which a pool's worker or fiber works for another executor of the same
 * family: a queue's turn, or a task that it helps with. */
#ifndef FX_EXECUTOR_SHIFT_H
#define FX_EXECUTOR_SHIFT_H

#include "core/executor/executor.h"

/* What the caller sets aside meanwhile. */
typedef struct fx_shift {
    fx_future_owner *owner;
    fx_signal *stop;
    struct fx_shift *outer;
    fx_beneath beneath;
} fx_shift;

FX_HOT void fx__shift_begin(fx_shift *shift, fx_executor *executor, fx_signal *stop) {
    fx_waiter *self = fx__current;
    shift->owner = self->owner;
    shift->stop = self->stop;
    shift->outer = self->shift;
    self->owner = &executor->owner;
    self->stop = stop;
    self->shift = shift;
    fx__record_enter(self, &shift->beneath, NULL, NULL, NULL);
    self->record.identity.pool = self->owner;
}

FX_HOT void fx__shift_end(const fx_shift *shift) {
    fx_waiter *self = fx__current;
    fx__record_leave(self, &shift->beneath);
    self->owner = shift->owner;
    self->stop = shift->stop;
    self->shift = shift->outer;
}

/* Whether `owner`, which may be NULL, is the executor or a queue on it. */
bool fx__is_within(fx_future_owner *owner, const fx_executor *executor);

/* Whether the caller's thread or fiber is at work for the executor, or a queue on it. */
bool fx__works_for(const fx_executor *executor);

/* Whether the executor cannot finish before the caller does. That is also true of what its tasks
 * have forked, on any thread. */
bool fx__is_inside(const fx_executor *executor);

/* For fx_owner_ops. */
int fx__help_in_family(fx_future *task);

/* fx__wait() for something that needs the executor's jobs to run. If that is a queue whose turns
 * need the caller's own thread, it takes them; or it returns -EDEADLK. */
int fx__executor_wait(fx_executor *executor, const fx_wait *wait);

#endif
