/* A crew: an executor with workers of its own, on the scheduler. Thread pools and fiber executors
 * are crews, and differ in how they admit a job and how their threads come and go. */
#ifndef FX_EXECUTOR_CREW_H
#define FX_EXECUTOR_CREW_H

#include "core/base/container.h"
#include "core/base/probe.h"
#include "core/base/thread.h"
#include "core/executor/executor.h"
#include "core/executor/sampler.h"
#include "core/sched/worker.h"

/* The start of a block from fx__alloc_lines(). */
typedef struct {
    fx_executor executor;
    /* A job keeps its credit until it ends, not just until it starts. The bound is then on the
     * tasks alive (fibers), or follows the idle workers, who each add a credit (a hand-off). */
    bool credits_last;
    size_t stack_size;     /* that each of its threads has at least */
    fx_launcher *launcher; /* starts the timer thread, too */
    fx_thread_hook on_thread_start, on_thread_exit;
    fx_sched sched;
    fx_sampler sampler;
} fx_crew;

/* The start of a block that lasts as long as the crew. */
typedef struct {
    fx_worker worker;
    unsigned number; /* fx_worker_index() */
    fx_sample_plan runs, pushes;
    fx_start_rate starts; /* of a carrier */
} fx_member;

static inline fx_crew *fx__crew_of(fx_worker *worker) {
    return FX_CONTAINER_OF(worker->sched, fx_crew, sched);
}

/* The record that a worker's or a fiber's plain jobs share. One that dirties it cleans it. */
static inline fx_record fx__base_record(fx_worker *worker) {
    return (fx_record){
        .identity = {.stop = &worker->stop, .pool = &fx__crew_of(worker)->executor.owner}};
}

/* The caller's worker, if that is one of this scheduler's. */
FX_HOT fx_worker *fx__own_worker(fx_sched *sched) {
    fx_worker *worker = fx__current ? fx__current->worker : NULL;
    return worker && worker->sched == sched ? worker : NULL;
}

/* ---- Making one, and its part of the interface (crew.c) */

/* After fx__executor_init(). The name and placement in `sched` are filled in. */
int fx__crew_init(fx_crew *crew, const fx_thread_settings *threads, fx_sched_settings sched);

/* Under the executor's lock. As fx__sched_add(), for a member of `size` bytes. */
fx_worker *fx__crew_add(fx_crew *crew, size_t size);

/* For fx_sched_ops. */
bool fx__crew_is_dead(fx_job job);
void fx__crew_bury(fx_sched *sched, fx_job job);

/* For fx_executor_ops. */
void fx__crew_cancelled(fx_executor *executor, bool had_credit);
int fx__crew_await_idle(fx_executor *executor, int64_t deadline, bool interruptible);
void fx__crew_stats(fx_executor *executor, fx_executor_stats *stats);
void fx__crew_close(fx_executor *executor);
void fx__crew_interrupt(fx_executor *executor);
void fx__crew_wind_down(fx_executor *executor);
void fx__crew_free(fx_executor *executor);

/* Queues a job, on the caller's own deque if it can, taking a sample now and then. Returns as
 * fx__inbox_push() does. */
int fx__crew_push(fx_crew *crew, fx_job job, uint64_t ignore);

/* For ops->admit_due. Returns 0, -ENOMEM, or FX_PUSH_SHORT unless that is in `ignore`. */
int fx__crew_push_due(fx_crew *crew, fx_job job, uint64_t ignore);

/* fx__executor_drop() for a job that was taken from the scheduler. False if it was already dead,
 * or is not a task. */
bool fx__crew_drop(fx_crew *crew, fx_job job, int error, fx_unstarted_fn each, void *context);

/* ---- Running jobs (run.c) */

/* A thread's first and last calls as this worker. They run the thread hooks. */
void fx__member_begin(fx_worker *worker);
void fx__member_end(fx_worker *worker);

/* When a job's credit is freed. */
typedef enum {
    FX_FREE_NEVER,
    FX_FREE_AT_START,
    FX_FREE_AT_END
} fx_free_at;

void fx__run_in_full(fx_worker *worker, fx_job job, fx_free_at free_at);

/* After a plain job that has failed, or has dirtied the record. */
void fx__run_tidy(fx_worker *worker, fx_job job, int error);

FX_HOT void fx__run_unbound(fx_worker *worker, fx_job job, fx_free_at free_at) {
    if (fx__unlikely(job.code < FX_JOB_PLAIN || fx__counted(&worker->begun) >= worker->review_at)) {
        fx__run_in_full(worker, job, free_at);
        return;
    }
    if (free_at == FX_FREE_AT_START)
        fx__credit_keep(worker);
    fx__count(&worker->begun);
    FX_PROBE(start, worker->sched->settings.name, job.data);
    int error = fx__job_function(job)(job.data);
    FX_PROBE(finish, worker->sched->settings.name, error);
    fx__count(&worker->completed);
    if (fx__unlikely(error) || fx__record_is_dirty(&fx__current->record))
        fx__run_tidy(worker, job, error);
    if (free_at == FX_FREE_AT_END)
        fx__credit_keep(worker);
    fx__worker_settle(worker);
}

void fx__run_bound(fx_worker *worker, fx_job job, fx_free_at free_at);

/* Runs a job, on the worker's thread or one of its fibers, and settles it. */
FX_HOT void fx__run(fx_worker *worker, fx_job job, fx_free_at free_at) {
    if (fx__unlikely(job.code & FX_JOB_BOUND))
        fx__run_bound(worker, job, free_at);
    else
        fx__run_unbound(worker, job, free_at);
}

/* Runs a future out of turn, if it is still waiting in the queue. */
void fx__run_early(fx_worker *worker, fx_future *future);

#endif
