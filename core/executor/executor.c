/* An executor's memory, and what it does for the queue and the futures below it. */
#include "core/executor/executor.h"

#include "core/base/container.h"
#include "core/base/error.h"
#include "core/base/process.h"
#include "core/base/thread.h"
#include "core/executor/worker.h"

#include <stdlib.h>

static void free_executor(fx_future_owner *owner) {
    fx_executor *executor = (fx_executor *)owner;
    fx_attachment *timers = atomic_load(&executor->timers);
    if (timers)
        timers->ops->free(timers);
    if (executor->ops->free)
        executor->ops->free(executor);
    fx__runq_destroy(&executor->queue);
    fx__launcher_destroy(executor->launcher);
    free(executor);
}

static void hear_cancel(fx_future_owner *owner, bool had_place) {
    fx_executor *executor = (fx_executor *)owner;
    atomic_fetch_add(&executor->cancelled, 1);
    if (had_place)
        fx__runq_release(&executor->queue);
}

static void try_run(fx_future_owner *owner, fx_future *future) {
    fx_worker *worker = (fx_worker *)fx__waiter()->runner;
    if (worker && ((fx_executor *)owner)->ops->lends_tasks)
        fx__worker_borrow(worker, future);
}

static const fx_owner_ops owner_ops = {hear_cancel, try_run, free_executor};

fx_executor *fx__executor_of(fx_future_owner *owner) {
    return owner && owner->ops == &owner_ops ? (fx_executor *)owner : NULL;
}

static bool is_dead(fx_job job) {
    if (job.code == FX_JOB_SAMPLE)
        job = ((fx_sample *)job.data)->job;
    fx_future *future = fx__job_future(job);
    return future && fx__future_is_spent(future);
}

/* A cancel gives back a place that the future knows of, but not the one that a due timer takes
 * where places last. */
static bool dead_job_has_place(const fx_executor *executor, fx_job job) {
    return job.code == FX_JOB_UNPLACED && executor->settings.places_last;
}

static void bury(fx_runq *queue, fx_job job) {
    job = fx__unwrap(job);
    fx__job_claim(job);
    if (dead_job_has_place(FX_CONTAINER_OF(queue, fx_executor, queue), job))
        fx__runq_release(queue);
}

static void end_unstarted(fx_executor *executor, fx_job job, int error, fx_unstarted_fn each,
                          void *context) {
    fx_task task = fx__job_task(job);
    fx_future *future = fx__job_future(job);
    if (each)
        each(&task, context);
    if (future)
        fx__future_drop(future, error);
    else if (error)
        fx__report(&executor->owner, &task, error);
}

bool fx__executor_drop(fx_executor *executor, fx_job job, int error, fx_unstarted_fn each,
                       void *context) {
    job = fx__unwrap(job);
    if (job.code == FX_JOB_NONE)
        return false;
    bool live = fx__job_claim(job);
    if (dead_job_has_place(executor, job) || (live && job.code != FX_JOB_UNPLACED))
        fx__runq_release(&executor->queue);
    if (live)
        end_unstarted(executor, job, error, each, context);
    fx__runq_settle(&executor->queue);
    return live;
}

int fx__executor_init(fx_executor *executor, const fx_executor_ops *ops,
                      const fx_settings *settings) {
    static const fx_job_ops job_ops = {is_dead, bury};
    executor->ops = ops;
    executor->settings = *settings;
    executor->generation = fx__generation;
    atomic_init(&executor->sources, 1);
    atomic_init(&executor->holds, 1);
    const char *name = settings->name ? settings->name : "fastexec";
    int error =
        fx__owner_init(&executor->owner, &owner_ops, name, settings->on_failure, settings->context);
    if (error || (error = fx__process_init()))
        return error;
    executor->queue.name = executor->settings.name = executor->owner.name;
    executor->settings.pinning = NULL; /* the caller's text may not last */

    error = fx__launcher_create(
        &executor->launcher, &(fx_thread_settings){settings->pinning, settings->threads,
                                                   settings->stack_size, settings->block_signals});
    if (error)
        return error;
    return fx__runq_init(&executor->queue, settings->capacity, settings->most_seats,
                         fx__launcher_placement(executor->launcher), &job_ops);
}

int fx__executor_check(const fx_executor *executor) {
    if (!executor)
        return fx__fail(-EINVAL, "the executor is NULL");
    return executor->generation == fx__generation ? 0 : -ECHILD;
}
