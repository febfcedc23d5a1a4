/* A plugin that makes no pool, and so links little of the library. */
#include <fastexec/fastexec.h>

int plugin_run(void) {
    fx_promise *promise;
    fx_future *future;
    int error = fx_promise_create(&promise, &future);
    if (error)
        return error;
    bool completed = fx_promise_complete(promise, NULL);
    fx_promise_release(promise);
    fx_future_release(future);
    return !completed;
}
