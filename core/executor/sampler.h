/* Times a sample of the tasks. Reading the clock for each would cost more than a short task. */
#ifndef FX_EXECUTOR_SAMPLER_H
#define FX_EXECUTOR_SAMPLER_H

#include "core/executor/job.h"
#include "core/sched/inbox.h"

#include <fastexec/stats.h>

/* Travels through the queue in place of its job. */
typedef struct {
    fx_job job;
    int64_t queued_at;
    uint64_t weight; /* the tasks it stands for */
    atomic_bool in_use;
} fx_sample;

typedef struct {
    _Atomic(uint64_t) buckets[FX_HISTOGRAM_BUCKETS];
    _Atomic(double) sum;
} fx_live_histogram;

enum {
    FX_SAMPLES = 64
};

typedef struct {
    alignas(FX_CACHE_LINE) _Atomic(uint64_t) covered; /* tickets below it have had their sample */
    _Atomic(uint64_t) next;                           /* the ticket to sample */
    _Atomic(int64_t) taken_at;
    _Atomic(uint64_t) next_look; /* the ticket at which to look at the clock */
    _Atomic(uint64_t) gap;       /* tickets between samples that the tasks' length can afford */
    alignas(FX_CACHE_LINE) fx_sample samples[FX_SAMPLES];
    fx_live_histogram queue_time, wall_time, cpu_time;
} fx_sampler;

/* Called before fx__inbox_push(). Returns the job, or a sample that holds it. */
fx_job fx__sample_next(fx_sampler *sampler, fx_inbox *inbox, fx_job job);

/* Undoes that, after the push has failed. */
void fx__sample_refused(fx_sampler *sampler, fx_job job);

/* A sample of weight 1, if one is free, for a job that bypasses the inbox. */
fx_job fx__sample_alone(fx_sampler *sampler, fx_job job);

/* The job in a sample, which is freed; any other job as it is. */
fx_job fx__unwrap(fx_job job);

/* `cpu` is negative if it is not known. */
void fx__sampler_record(fx_sampler *sampler, uint64_t weight, int64_t queued, int64_t wall,
                        int64_t cpu);

void fx__sampler_read(fx_sampler *sampler, fx_executor_stats *stats);

#endif
