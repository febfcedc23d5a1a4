/* Times a sample of the tasks. Reading the clock for each would cost more than a short task.
 *
 * Workers choose the runs to time, since they learn first that tasks have become longer. Producers
 * choose the waits, by queueing a stamp in place of the job. */
#ifndef FX_EXECUTOR_SAMPLER_H
#define FX_EXECUTOR_SAMPLER_H

#include "core/executor/job.h"
#include "core/sched/sched.h"

#include <fastexec/stats.h>

/* Which of a sequence of tasks to sample. Zero to start. */
typedef struct {
    uint64_t covered; /* the tasks before this one have had their sample */
    uint64_t next;    /* the one to sample */
    int64_t job_time; /* that `next` was chosen for */
} fx_sample_plan;

/* How fast a carrier has been starting tasks, since the end of its last sleep but one. A fiber that
 * waits takes none of its carrier's time, so this is all that shows a change from a flood of tasks
 * to a few long ones. Zero to start. */
typedef struct {
    struct {
        int64_t time;
        uint64_t begun;
    } since, last_wake;
    uint64_t parks;
    int64_t job_time;
} fx_start_rate;

typedef struct {
    fx_job job;
    int64_t queued_at;
    uint64_t weight; /* the tasks it stands for */
    atomic_bool in_use;
} fx_stamp;

typedef struct {
    _Atomic(uint64_t) buckets[FX_HISTOGRAM_BUCKETS];
    _Atomic(double) sum;
} fx_live_histogram;

enum {
    FX_STAMPS = 64
};

typedef struct {
    alignas(FX_CACHE_LINE) fx_lock planning; /* only ever tried; for `tickets` */
    fx_sample_plan tickets;
    alignas(FX_CACHE_LINE) fx_stamp stamps[FX_STAMPS];
    fx_live_histogram queue_time, wall_time, cpu_time;
} fx_sampler;

/* If task `number` is to be sampled, returns its weight and plans the next, at least `least_gap`
 * later. Otherwise 0. */
uint64_t fx__sample_due(fx_sample_plan *plan, fx_sched *sched, uint64_t number, uint64_t least_gap);

/* The same for the worker's next task. `rate` is NULL unless the worker is a carrier. */
uint64_t fx__run_is_due(fx_sample_plan *plan, fx_worker *worker, fx_start_rate *rate);

/* `cpu` is negative if it is not known. */
void fx__sample_run(fx_sampler *sampler, uint64_t weight, int64_t wall, int64_t cpu);

void fx__sample_waited(fx_sampler *sampler, uint64_t weight, int64_t queued_at);

/* Before a push to the inbox, or to the worker's deque. Each gives the job, or a stamp holding it.
 */
fx_job fx__stamp_next(fx_sampler *sampler, fx_sched *sched, fx_job job);
fx_job fx__stamp_local(fx_sampler *sampler, fx_worker *worker, fx_sample_plan *plan, fx_job job);

/* Undoes fx__stamp_next(), after the push has failed. */
void fx__stamp_refused(fx_sampler *sampler, fx_job job);

/* The job in a stamp, which is freed; any other job as it is. */
fx_job fx__unstamp(fx_job job);

/* The same for a stamp whose job is starting, which records how long it waited. */
fx_job fx__sample_wait(fx_sampler *sampler, fx_job job);

void fx__sampler_read(fx_sampler *sampler, fx_executor_stats *stats);

#endif
