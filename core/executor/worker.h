/* One of an executor's threads: a pool's worker, or a carrier of fibers. */
#ifndef FX_EXECUTOR_WORKER_H
#define FX_EXECUTOR_WORKER_H

#include "core/base/probe.h"
#include "core/executor/executor.h"

/* The start of a block from fx__alloc_lines(), which lasts as long as the executor. */
typedef struct {
    fx_runner runner;

    alignas(FX_CACHE_LINE) fx_executor *executor;
    bool hooked;         /* there is a before or an after hook */
    atomic_bool alerted; /* look at the executor before taking another job */
    fx_counter begun, completed, failed, cancelled;
    fx_signal stop;
    alignas(FX_CACHE_LINE) fx_waiter waiter;
} fx_worker;

/* Under the executor's lock. Makes the worker with the next index, `size` bytes in all, which
 * sleeps on its waiter's parker. NULL if there is no memory. */
fx_worker *fx__worker_new(fx_executor *executor, size_t size);

static inline fx_worker *fx__worker_at(fx_executor *executor, unsigned index) {
    return (fx_worker *)fx__runq_runner(&executor->queue, index);
}

static inline unsigned fx__worker_count(fx_executor *executor) {
    return atomic_load(&executor->queue.count);
}

/* A thread's first and last calls as this worker. They run the thread hooks. */
void fx__worker_begin(fx_worker *worker);
void fx__worker_end(fx_worker *worker);

/* When a job gives back its place in the bound. */
typedef enum {
    FX_RELEASE_NEVER,
    FX_RELEASE_AT_START,
    FX_RELEASE_AT_END
} fx_release;

void fx__worker_run_rich(fx_worker *worker, fx_job job, fx_release release);
void fx__worker_report(fx_worker *worker, fx_job job, int error);

/* Runs a job, on the worker's thread or one of its fibers, and settles it. */
FX_HOT void fx__worker_run(fx_worker *worker, fx_job job, fx_release release) {
    if (fx__unlikely(job.code < FX_JOB_PLAIN || worker->hooked)) {
        fx__worker_run_rich(worker, job, release);
        return;
    }
    fx_executor *executor = worker->executor;
    if (release == FX_RELEASE_AT_START)
        fx__runner_release(&executor->queue, &worker->runner);
    fx__count(&worker->begun);
    FX_PROBE(start, executor->owner.name, job.data);
    int error = fx__job_function(job)(job.data);
    FX_PROBE(finish, executor->owner.name, error);
    fx__count(&worker->completed);
    if (fx__unlikely(error))
        fx__worker_report(worker, job, error);
    if (release == FX_RELEASE_AT_END)
        fx__runner_release(&executor->queue, &worker->runner);
    fx__runner_settle(&worker->runner);
}

/* Runs a future out of turn, if it is still waiting in the queue. */
void fx__worker_borrow(fx_worker *worker, fx_future *future);

#endif
