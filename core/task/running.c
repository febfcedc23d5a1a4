/* What a body leaves behind in its record. */
#include "core/task/running.h"

#include "core/task/context.h"
#include "core/task/relay.h"

int fx__record_unlock_all(fx_record *record, int error) {
    while (record->held)
        record->held->unlock(record->held);
    /* Nobody is told of a cancelled task's -EINTR, so that would hide it. */
    return error && error != -EINTR ? error : -EOWNERDEAD;
}

void fx__record_clean(fx_record *record) {
    /* A failure handler or a context's `release` may dirty it again. */
    while (fx__record_is_dirty(record)) {
        if (record->held)
            fx__report(fx__waiter()->owner, &(fx_task){.name = record->identity.name},
                       fx__record_unlock_all(record, 0));
        if (record->relays)
            fx__relays_end(record);
        fx__record_replace_context(record, NULL);
    }
}

void fx__report_under(fx_values *values, fx_future_owner *owner, const fx_task *task, int error) {
    fx_waiter *self = fx__waiter();
    fx_beneath beneath;
    fx__record_enter(self, &beneath, NULL, values, task->name);
    fx__report(owner, task, error);
    fx__record_leave(self, &beneath);
}
