/* The ways of handing a task to any executor. */
#include "core/base/error.h"
#include "core/base/probe.h"
#include "core/base/process.h"
#include "core/base/unwind.h"
#include "core/executor/executor.h"

int fx__executor_push(fx_executor *executor, fx_job job, uint64_t ignore) {
    if (executor->settings.sampling)
        job = fx__sample_next(&executor->sampler, &executor->queue.inbox, job);
    int result = fx__runq_push(&executor->queue, job, ignore);
    if (result != 0)
        fx__sample_refused(&executor->sampler, job);
    return result;
}

int fx__executor_push_due(fx_executor *executor, fx_job job, uint64_t ignore) {
    int result = fx__executor_push(executor, job, ignore | FX_INBOX_CLOSED | FX_INBOX_FULL);
    /* Timers are counted apart. Where places last it does use up a worker or a fiber. */
    if (result == 0 && !executor->settings.places_last)
        fx__runq_release(&executor->queue);
    return result;
}

__attribute__((noinline)) static int admit(fx_executor *executor, fx_job job, int64_t timeout) {
    FX_NO_UNWIND();
    int error = executor->ops->admit(executor, job, timeout);
    if (error) {
        atomic_fetch_add(&executor->rejected, 1);
        FX_PROBE(reject, executor->owner.name, error);
    }
    return error;
}

FX_HOT int offer(fx_executor *executor, fx_job job, void *arg, int64_t timeout) {
    FX_PROBE(submit, executor->owner.name, arg);
    if (fx__likely(fx__runq_try_push(&executor->queue, job)))
        return 0;
    return admit(executor, job, timeout);
}

static bool is_usable(const fx_executor *executor) {
    return fx__likely(executor && executor->generation == fx__generation);
}

int fx__executor_offer(fx_executor *executor, fx_future *future, int64_t timeout) {
    return offer(executor, (fx_job){FX_JOB_FUTURE, future}, future->task.arg, timeout);
}

int fx_executor_execute(fx_executor *executor, fx_run_fn fn, void *arg) {
    if (!is_usable(executor))
        return fx__executor_check(executor);
    if (fx__unlikely(!fn))
        return fx__check_task(NULL);
    return offer(executor, (fx_job){(uintptr_t)fn, arg}, arg, FX_BY_POLICY);
}

FX_HOT int submit(fx_executor *executor, const fx_task *task, int64_t timeout, fx_future **handle) {
    if (!is_usable(executor))
        return fx__executor_check(executor);
    int error = fx__check_task(task);
    if (error)
        return error;
    if (!handle && task->run && !task->cleanup && !task->name)
        return offer(executor, (fx_job){(uintptr_t)task->run, task->arg}, task->arg, timeout);

    uint64_t word = FX_ENTRY | FX_PLACED | (handle ? FX_HOLD : 0);
    fx_future *future = fx__future_new(task, &executor->owner, word);
    if (!future)
        return -ENOMEM;
    error = fx__executor_offer(executor, future, timeout);
    if (error)
        future->kind->free(future);
    else if (handle)
        *handle = future;
    return error;
}

int fx_executor_submit(fx_executor *executor, fx_call_fn fn, void *arg, fx_future **future) {
    return submit(executor, &(fx_task){.call = fn, .arg = arg}, FX_BY_POLICY, future);
}

int fx_executor_execute_task(fx_executor *executor, const fx_task *task) {
    return submit(executor, task, FX_BY_POLICY, NULL);
}

int fx_executor_submit_task(fx_executor *executor, const fx_task *task, fx_future **future) {
    return submit(executor, task, FX_BY_POLICY, future);
}

int fx_executor_submit_timed(fx_executor *executor, const fx_task *task, int64_t timeout,
                             fx_future **future) {
    return submit(executor, task, timeout > 0 ? timeout : 0, future);
}
