/* A call that runs on a thread pool while its caller waits. */
#include "core/base/container.h"
#include "core/base/error.h"
#include "core/executor/executor.h"
#include "core/sync/latch.h"
#include "core/task/relay.h"

#include <fastexec/fiber.h>

/* ---- Waiting for the call */

typedef struct {
    fx_relay relay;
    fx_future *call;
    fx_latch released;
} canceller;

static void cancel_call(fx_relay *relay) {
    fx_future_cancel(FX_CONTAINER_OF(relay, canceller, relay)->call, true);
}

static void release_canceller(fx_relay *relay) {
    fx_latch_count_down(&FX_CONTAINER_OF(relay, canceller, relay)->released);
}

/* One of the pool's own workers may run the call itself, and cannot then pass an interrupt on. */
static int await_on_own_pool(fx_future *call) {
    static const fx_relay_ops ops = {cancel_call, release_canceller};
    canceller c = {.call = call, .released.count = 1};
    fx__relay_open(&c.relay, &ops, call->owner);
    int error = fx__future_await(call, FX_FOREVER);
    fx__relay_close(&c.relay);
    fx__latch_outwait(&c.released);
    return error;
}

/* Leaves the call ended, though its function may be running on. Returns 0, or why it was cancelled.
 */
static int await(fx_future *call) {
    bool may_run = fx__waiter()->worker != NULL && !fx__waiter()->parker.ops;
    int error = may_run ? await_on_own_pool(call) : fx__future_await(call, FX_FOREVER);
    if (error && fx_future_cancel(call, true))
        return error;
    if (fx_future_state(call) != FX_FUTURE_CANCELLED)
        return 0;
    return fx_interrupted() ? -EINTR : -ECANCELED;
}

static int start(fx_executor *threads, const fx_task *task, fx_future **call) {
    int error = fx__executor_check(threads);
    if (error)
        return error;
    if (threads->ops->runs_fibers)
        return fx__fail(-EINVAL, "a blocking call needs a thread pool, not a fiber executor");
    return fx_interrupted() ? -EINTR : fx__executor_follow(threads, task, FX_FOREVER, call);
}

/* ---- With an argument that the task owns */

int fx_call_blocking_task(fx_executor *threads, const fx_task *task, fx_future **done) {
    fx_future *call;
    int error = fx__check_task(task);
    if (error || (error = start(threads, task, &call))) {
        if (task && task->cleanup)
            task->cleanup(task->arg);
        return error;
    }
    if (!(error = await(call)))
        error = fx_future_error(call);
    if (!error && done)
        *done = call;
    else
        fx_future_release(call);
    return error;
}

/* ---- With one that it borrows */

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
    e->error = fx__record_outcome(fx__current, e->fn(e->arg, &e->result));
    return 0;
}

static void end_errand(void *arg) {
    fx_latch_count_down(&((errand *)arg)->over);
}

int fx_call_blocking(fx_executor *threads, fx_call_fn fn, void *arg, void **result) {
    if (!fn)
        return fx__check_task(NULL);
    errand e = {.fn = fn, .arg = arg, .over.count = 1};
    fx_task task = {.run = run_errand, .arg = &e, .cleanup = end_errand};
    int error = fx_call_blocking_task(threads, &task, NULL);
    fx__latch_outwait(&e.over);
    if (e.ran && !e.error && result)
        *result = e.result;
    return e.ran ? e.error : error;
}
