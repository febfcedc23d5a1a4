/* fx_shield(). It is in this layer because it must also cover what its function forks. */
#include "core/base/error.h"
#include "forkjoin/place.h"

/* A join or a group that carried on at the caller's place would fork as the caller. */
static int call_at_own_place(const fx_place *outer, fx_run_fn fn, void *arg) {
    fx_place place;
    fx__place_enter_at(&place, outer->pool);
    int result = fn(arg);
    fx__place_leave(&place);
    return result;
}

int fx_shield(fx_run_fn fn, void *arg) {
    FX_NO_UNWIND();
    if (!fn)
        return fx__fail(-EINVAL, "fn is NULL");
    fx_identity *task = &fx__waiter()->record.identity;
    fx_signal *cancel = task->cancel, *stop = task->stop;
    task->cancel = task->stop = NULL;
    const fx_place *place = fx__innermost_place();
    bool carries_on = place && (place->is_join || place->child_run);
    int result = carries_on ? call_at_own_place(place, fn, arg) : fn(arg);
    task->cancel = cancel;
    task->stop = stop;
    return result;
}
