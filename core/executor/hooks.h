/* Calling a task's body between its executor's hooks. */
#ifndef FX_EXECUTOR_HOOKS_H
#define FX_EXECUTOR_HOOKS_H

#include "core/base/clock.h"
#include "core/base/probe.h"
#include "core/executor/executor.h"
#include "core/executor/sampler.h"

#include <errno.h>

static inline int fx__call_body(void *arg) {
    fx_job job = *(fx_job *)arg;
    fx_future *future = fx__job_future(job);
    if (future)
        return fx__body_call(fx__current, future);
    return fx__record_outcome(fx__current, fx__job_function(job)(job.data));
}

static inline int fx__call_job(fx_job job) {
    fx_turn *turn = &fx__current->worker->turn;
    if (!turn->shows_names)
        return fx__call_body(&job);
    return fx__turn_call_named(turn, fx__job_task(job).name, fx__call_body, &job);
}

static inline int fx__call_timed(fx_executor *executor, fx_job job, fx_sampler *sampler,
                                 uint64_t weight) {
    /* Fibers share their thread's CPU clock. */
    bool has_cpu = !executor->ops->runs_fibers;
    int64_t cpu = has_cpu ? fx__thread_cpu_time() : 0;
    int64_t start = fx_now();
    fx__turn_stamp(&fx__current->worker->turn, start);
    int error = fx__call_job(job);
    int64_t wall = fx_now() - start;
    fx__sample_run(sampler, weight, wall, has_cpu ? fx__thread_cpu_time() - cpu : -1);
    return error;
}

/* For a claimed job, under its record. It is timed unless `weight` is 0. */
FX_HOT int fx__call_hooked(fx_executor *executor, fx_job job, fx_sampler *sampler,
                           uint64_t weight) {
    const fx_settings *settings = &executor->settings;
    fx_task task = fx__job_task(job);
    if (settings->before_task)
        settings->before_task(&task, settings->context);
    FX_PROBE(start, executor->owner.name, task.arg);
    int error = weight ? fx__call_timed(executor, job, sampler, weight) : fx__call_job(job);
    FX_PROBE(finish, executor->owner.name, error);
    if (settings->after_task)
        settings->after_task(&task, error, settings->context);
    return error;
}

static inline bool fx__was_cancelled(fx_future *future) {
    return fx__future_word(future) & (FX_CANCELLED_BIT | FX_INTERRUPT);
}

static inline bool fx__is_failure(int error, bool cancelled) {
    return error && !(cancelled && error == -EINTR);
}

#endif
