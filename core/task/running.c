/* What a body leaves behind in its record. */
#include "core/task/running.h"

#include "core/task/context.h"
#include "core/task/owner.h"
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
        fx__relays_end(record);
        fx_values *values = record->own_values;
        record->identity.values = record->own_values = NULL;
        fx__values_release(values);
    }
}
