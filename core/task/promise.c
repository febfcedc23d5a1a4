/* A promise is a handle to a future with no body. Whoever claims the future ends it. */
#include "core/base/error.h"
#include "core/task/future.h"

#include <fastexec/promise.h>

int fx_promise_create_owning(fx_promise **promise, fx_future **future, void (*cleanup)(void *),
                             void *arg) {
    if (!promise || !future)
        return fx__fail(-EINVAL, "there is nowhere to put the %s", promise ? "future" : "promise");
    fx_task task = {.arg = arg, .cleanup = cleanup, .name = "promise"};
    fx_future *made = fx__future_new(&task, NULL, UINT64_C(2) * FX_HOLD);
    if (!made)
        return -ENOMEM;
    *promise = (fx_promise *)made;
    *future = made;
    return 0;
}

int fx_promise_create(fx_promise **promise, fx_future **future) {
    return fx_promise_create_owning(promise, future, NULL, NULL);
}

bool fx_promise_complete(fx_promise *promise, void *result) {
    fx_future *future = (fx_future *)promise;
    if (!future || !fx__future_claim(future, 0))
        return false;
    future->result = result;
    return fx__future_end(future, FX_SUCCEEDED_BIT, 0);
}

bool fx_promise_is_cancelled(fx_promise *promise) {
    return fx_future_state((fx_future *)promise) == FX_FUTURE_CANCELLED;
}

bool fx_promise_fail(fx_promise *promise, int error) {
    fx_future *future = (fx_future *)promise;
    if (!future)
        return false;
    error = error ? error : -EINVAL;
    if (fx__future_claim(future, 0))
        return fx__future_end(future, FX_FAILED_BIT, error);
    if (fx_promise_is_cancelled(promise) && error != -EINTR)
        fx__report(NULL, &future->task, error);
    return false;
}

void fx_promise_release(fx_promise *promise) {
    fx_future *future = (fx_future *)promise;
    if (future && fx__future_claim(future, 0))
        fx__future_end(future, FX_FAILED_BIT, -EPIPE);
    fx_future_release(future);
}
