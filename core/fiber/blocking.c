/* A call that runs on a thread pool while its caller waits. */
#include "core/base/error.h"
#include "core/executor/executor.h"
#include "core/sync/latch.h"

#include <fastexec/fiber.h>

/* On the caller's stack. */
typedef struct {
    fx_call_fn fn;
    void *arg, *result;
    bool ran;
    int error;
    fx_latch over;
} errand;

/* The caller gets the error even after an interrupt, so the pool has no failure to report. */
static int run_errand(void *arg) {
    errand *e = arg;
    e->ran = true;
    e->error = e->fn(e->arg, &e->result);
    return 0;
}

static void end_errand(void *arg) {
    fx_latch_count_down(&((errand *)arg)->over);
}

int fx_call_blocking(fx_executor *threads, fx_call_fn fn, void *arg, void **result) {
    int error = fx__executor_check(threads);
    if (error || (error = fx__check_task(&(fx_task){.call = fn})))
        return error;
    if (threads->ops->runs_fibers)
        return fx__fail(-EINVAL, "a blocking call needs a thread pool, not a fiber executor");
    if (fx_interrupted())
        return -EINTR;

    errand e = {.fn = fn, .arg = arg, .over.count = 1};
    fx_task task = {.run = run_errand, .arg = &e, .cleanup = end_errand};
    fx_future *future;
    error = fx_executor_submit_timed(threads, &task, FX_FOREVER, &future);
    if (error)
        return error;
    error = fx_future_get(future, FX_FOREVER, NULL);
    if (error == -EINTR)
        fx_future_cancel(future, true);
    fx_future_release(future);
    fx__latch_outwait(&e.over);
    if (e.ran && !e.error && result)
        *result = e.result;
    return e.ran ? e.error : error;
}
