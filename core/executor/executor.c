/* An executor's memory, and what it does for its futures. */
#include "core/executor/executor.h"

#include "core/base/error.h"
#include "core/base/process.h"
#include "core/executor/shift.h"
#include "core/task/closure.h"

#include <stdlib.h>

static void free_executor(fx_future_owner *owner) {
    fx_executor *executor = (fx_executor *)owner;
    fx_attachment *timers = atomic_load(&executor->timers);
    if (timers)
        timers->ops->free(timers);
    if (executor->express)
        fx__owner_release(&executor->express->owner);
    executor->ops->free(executor);
    free(executor);
}

static void hear_cancel(fx_future_owner *owner, bool had_credit) {
    fx_executor *executor = (fx_executor *)owner;
    atomic_fetch_add(&executor->cancelled, 1);
    executor->ops->cancelled(executor, had_credit);
}

static void try_run(fx_future_owner *owner, fx_future *future) {
    fx_executor *executor = (fx_executor *)owner;
    if (executor->ops->lend)
        executor->ops->lend(executor, future);
}

static const fx_owner_ops owner_ops = {hear_cancel, try_run, fx__help_in_family, free_executor};

fx_executor *fx__executor_of(fx_future_owner *owner) {
    return owner && owner->ops == &owner_ops ? (fx_executor *)owner : NULL;
}

void fx__executor_drop(fx_executor *executor, fx_job job, int error, fx_unstarted_fn each,
                       void *context) {
    if (job.code == FX_JOB_TURN)
        ((fx_executor *)job.data)->ops->drop_turn(job.data, error, each, context);
    if (fx__job_is_turn(job))
        return;
    fx_values *values = fx__job_values(job);
    fx_task task = fx__job_task(fx__job_unbound(job));
    fx_future *future = fx__job_future(job);
    fx_run_fn run = task.run;
    if (run == fx__run_closure)
        task = fx__closure_task(task.arg);
    if (each)
        each(&task, context);
    if (future)
        fx__future_drop(future, error);
    else if (error)
        fx__report_under(values, &executor->owner, &task, error);
    fx__drop_call(run, task.arg);
    fx__values_release(values);
}

int fx__executor_init(fx_executor *executor, const fx_executor_ops *ops, const char *name,
                      fx_failure_fn on_failure, fx_settings settings) {
    executor->ops = ops;
    executor->settings = settings;
    executor->generation = fx__generation;
    atomic_init(&executor->rejection, FX_REJECT_ABORT);
    atomic_init(&executor->sources, 1);
    atomic_init(&executor->users, 1);
    int error = fx__owner_init(&executor->owner, &owner_ops, name ? name : "fastexec", on_failure,
                               settings.context);
    return error ? error : fx__process_init();
}

int fx__executor_check(const fx_executor *executor) {
    if (!executor)
        return fx__fail(-EINVAL, "the executor is NULL");
    return executor->generation == fx__generation ? 0 : -ECHILD;
}

int fx_executor_get_stats(fx_executor *executor, fx_executor_stats *stats) {
    int error = fx__executor_check(executor);
    if (error)
        return error;
    if (!stats)
        return fx__fail(-EINVAL, "stats is NULL");
    fx_attachment *timers = atomic_load(&executor->timers);
    *stats = (fx_executor_stats){
        .name = executor->owner.name,
        .timers_due = atomic_load(&executor->due),
        .cancelled = atomic_load(&executor->cancelled),
        .rejected = atomic_load(&executor->rejected),
        .discarded = atomic_load(&executor->discarded),
        .caller_runs = atomic_load(&executor->caller_runs),
    };
    if (timers)
        timers->ops->stats(timers, stats);
    executor->ops->stats(executor, stats);
    return 0;
}
