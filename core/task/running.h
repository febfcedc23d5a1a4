/* Giving a body a record of its own. docs/internals/record.md has the design. */
#ifndef FX_TASK_RUNNING_H
#define FX_TASK_RUNNING_H

#include "core/base/cpu.h"
#include "core/base/waiter.h"
#include "core/task/owner.h"

/* What a body sets aside while it runs. */
typedef struct {
    fx_record record;
    void *place;
} fx_beneath;

/* Starts a record for work that another task has forked. */
FX_HOT void fx__record_adopt(fx_waiter *self, fx_beneath *beneath, const fx_identity *identity) {
    beneath->record = self->record;
    beneath->place = self->forkjoin;
    self->record = (fx_record){.identity = *identity};
}

/* Starts a record that takes nothing from the task beneath. `values` must outlast it. */
FX_HOT void fx__record_enter(fx_waiter *self, fx_beneath *beneath, fx_signal *cancel,
                             fx_values *values, const char *name) {
    fx_identity identity = {cancel, self->stop, self->record.identity.pool, values, name};
    fx__record_adopt(self, beneath, &identity);
    self->forkjoin = self->home;
}

/* Whether the body has set a context, opened a scope or kept a lock. */
FX_HOT bool fx__record_is_dirty(const fx_record *record) {
    return fx__unlikely((uintptr_t)record->own_values | (uintptr_t)record->held |
                        (uintptr_t)record->relays);
}

int fx__record_unlock_all(fx_record *record, int error);

/* As the body returns `error`. Gives its real outcome: to have kept a lock is to fail. */
FX_HOT int fx__record_outcome(fx_waiter *self, int error) {
    return fx__unlikely(self->record.held) ? fx__record_unlock_all(&self->record, error) : error;
}

/* Gives up whatever made the record dirty. A lock that is still held is reported. */
void fx__record_clean(fx_record *record);

FX_HOT void fx__record_leave(fx_waiter *self, const fx_beneath *beneath) {
    if (fx__record_is_dirty(&self->record))
        fx__record_clean(&self->record);
    self->record = beneath->record;
    self->forkjoin = beneath->place;
}

/* fx__report(), under the task's context. */
void fx__report_under(fx_values *values, fx_future_owner *owner, const fx_task *task, int error);

/* The context that a task handed over now is to have. It is borrowed, and may be NULL. */
FX_HOT fx_values *fx__current_values(void) {
    return fx__current ? fx__current->record.identity.values : NULL;
}

#endif
