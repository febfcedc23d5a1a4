#include "core/executor/worker.h"
#include "core/base/unwind.h"

#include "core/base/clock.h"
#include "core/base/memory.h"
#include "core/base/thread.h"

#include <errno.h>
#include <stdlib.h>

fx_worker *fx__worker_new(fx_executor *executor, size_t size) {
    fx_worker *worker = fx__alloc_lines(size);
    if (!worker)
        return NULL;
    worker->executor = executor;
    worker->hooked = executor->settings.before_task || executor->settings.after_task;
    worker->waiter.stop = &worker->stop;
    worker->waiter.owner = &executor->owner;
    worker->waiter.runner = &worker->runner;
    if (atomic_load(&executor->state) >= FX_EXECUTOR_STOPPING)
        fx__raise(&worker->stop);
    if (fx__runq_add(&executor->queue, &worker->runner, &worker->waiter.parker) == 0)
        return worker;
    free(worker);
    return NULL;
}

void fx__worker_begin(fx_worker *worker) {
    fx_executor *executor = worker->executor;
    fx__worker_enter(executor->launcher, executor->owner.name, worker->runner.index);
    fx__current = &worker->waiter;
    if (executor->settings.on_thread_start)
        executor->settings.on_thread_start((int)worker->runner.index, executor->settings.context);
}

void fx__worker_end(fx_worker *worker) {
    fx_executor *executor = worker->executor;
    fx__runq_leave(&executor->queue, &worker->runner);
    if (executor->settings.on_thread_exit)
        executor->settings.on_thread_exit((int)worker->runner.index, executor->settings.context);
    fx__current = NULL;
}

int fx_worker_index(void) {
    fx_runner *runner = fx__current ? fx__current->runner : NULL;
    return runner ? (int)runner->index : -1;
}

void fx__worker_report(fx_worker *worker, fx_job job, int error) {
    fx_task task = fx__job_task(job);
    fx__count(&worker->failed);
    fx__report(&worker->executor->owner, &task, error);
}

/* What is kept of a sample once it has left the queue. A weight of 0 is no sample. */
typedef struct {
    uint64_t weight;
    int64_t queued_at;
} timing;

static int call(fx_job job) {
    fx_future *future = fx__job_future(job);
    return future ? fx__future_call(future) : fx__job_function(job)(job.data);
}

static int call_timed(fx_worker *worker, fx_job job, timing sample) {
    /* Fibers share their thread's CPU clock. */
    bool has_cpu = !fx__waiter()->parker.ops;
    int64_t cpu = has_cpu ? fx__thread_cpu_time() : 0;
    int64_t start = fx_now();
    int error = call(job);
    int64_t wall = fx_now() - start;
    cpu = has_cpu ? fx__thread_cpu_time() - cpu : -1;
    fx__sampler_record(&worker->executor->sampler, sample.weight, start - sample.queued_at, wall,
                       cpu);
    return error;
}

static int call_hooked(fx_worker *worker, fx_job job, timing sample) {
    FX_NO_UNWIND();
    const fx_settings *settings = &worker->executor->settings;
    fx_task task = fx__job_task(job);
    if (settings->before_task)
        settings->before_task(&task, settings->context);
    FX_PROBE(start, settings->name, task.arg);
    int error = sample.weight ? call_timed(worker, job, sample) : call(job);
    FX_PROBE(finish, settings->name, error);
    if (settings->after_task)
        settings->after_task(&task, error, settings->context);
    return error;
}

/* Counts come before the future ends, so whoever gets its outcome finds them up to date. */
static void run_claimed(fx_worker *worker, fx_job job, timing sample) {
    fx__count(&worker->begun);
    int error = call_hooked(worker, job, sample);
    fx__count(&worker->completed);
    fx_future *future = fx__job_future(job);
    if (!future) {
        if (error)
            fx__worker_report(worker, job, error);
        return;
    }
    bool cancelled = fx__future_word(future) & FX_CANCELLED_BIT;
    if (cancelled)
        fx__count(&worker->cancelled);
    if (error && !(cancelled && error == -EINTR))
        fx__count(&worker->failed);
    fx__future_ran(future, error);
}

void fx__worker_run_rich(fx_worker *worker, fx_job job, fx_release release) {
    timing sample = {0, 0};
    if (job.code == FX_JOB_NONE)
        return;
    if (job.code == FX_JOB_SAMPLE) {
        fx_sample *wrapper = job.data;
        sample = (timing){wrapper->weight, wrapper->queued_at};
        job = fx__unwrap(job);
    }
    fx_future *upcoming = fx__job_future(fx__runner_upcoming(&worker->runner));
    if (upcoming)
        fx__future_prefetch(upcoming);
    fx_runq *queue = &worker->executor->queue;
    bool placed = job.code != FX_JOB_UNPLACED;
    bool live = fx__job_claim(job);
    if (live && placed && release == FX_RELEASE_AT_START)
        fx__runner_release(queue, &worker->runner);
    if (live)
        run_claimed(worker, job, sample);
    else
        fx__runner_discount(&worker->runner);
    /* A cancel has already released the place of a dead job that had one. */
    if (release == FX_RELEASE_AT_END && (live || !placed))
        fx__runner_release(queue, &worker->runner);
    fx__runner_settle(&worker->runner);
}

void fx__worker_borrow(fx_worker *worker, fx_future *future) {
    if (!(fx__future_word(future) & FX_PLACED) || !fx__future_claim(future, 0))
        return;
    /* Its entry stays in the queue, dead, and is settled by whoever meets it. */
    fx__runner_release(&worker->executor->queue, &worker->runner);
    run_claimed(worker, (fx_job){FX_JOB_FUTURE, future}, (timing){0, 0});
}
