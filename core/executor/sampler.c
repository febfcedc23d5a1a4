#include "core/executor/sampler.h"

enum {
    WORK_PER_SAMPLE = 2000000, /* nanoseconds; a sample costs about a thousand */
    LONGEST_GAP = 16384,       /* tasks, so that a trickle of empty ones is sampled too */
    YOUTH = 16,                /* a young pool samples at least one in this many of its tasks */
    /* When tasks become this many times longer, the plan is dropped, and a sample stands for none
     * of the earlier ones. A smaller factor would bias the samples of a steady mixture. */
    NEW_KIND = 32,
};

/* The clock's low digits serve as random numbers. */
static uint64_t noise(void) {
    return (uint64_t)fx_now() * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static uint64_t sample_due(fx_sample_plan *plan, int64_t job_time, uint64_t number,
                           uint64_t least_gap) {
    if (number < plan->covered || (number < plan->next && job_time / NEW_KIND <= plan->job_time))
        return 0;
    uint64_t gap = MIN((uint64_t)(WORK_PER_SAMPLE / job_time), LONGEST_GAP);
    gap = MAX(gap, least_gap) + 1;
    uint64_t most = number < plan->next ? 1 : NEW_KIND * gap + FX_INBOX_STRIDE;
    uint64_t weight = MIN(number + 1 - plan->covered, most);
    gap = MIN(gap, number / YOUTH + 1);
    /* At random, to keep out of step with any pattern in the tasks. */
    *plan = (fx_sample_plan){number + 1, number + gap + noise() % (gap / 2 + 1), job_time};
    return weight;
}

uint64_t fx__sample_due(fx_sample_plan *plan, fx_sched *sched, uint64_t number,
                        uint64_t least_gap) {
    return sample_due(plan, atomic_load(&sched->job_time), number, least_gap);
}

static void update_rate(fx_start_rate *rate, uint64_t begun, uint64_t parks) {
    int64_t now = fx_now();
    if (parks != rate->parks) {
        rate->parks = parks;
        rate->since = rate->last_wake;
        rate->last_wake.time = now;
        rate->last_wake.begun = begun;
    }
    /* After a long sleep, the carrier samples as a young pool does. */
    int64_t elapsed = MIN(now - rate->since.time, (int64_t)YOUTH * WORK_PER_SAMPLE);
    rate->job_time = elapsed / (int64_t)(begun - rate->since.begun + 1);
}

uint64_t fx__run_is_due(fx_sample_plan *plan, fx_worker *worker, fx_start_rate *rate) {
    uint64_t begun = fx__counted(&worker->begun), parks = fx__counted(&worker->parks);
    if (rate && (begun >= plan->next || parks != rate->parks))
        update_rate(rate, begun, parks);
    int64_t job_time = atomic_load(&worker->sched->job_time);
    return sample_due(plan, rate ? MAX(job_time, rate->job_time) : job_time, begun, 0);
}

/* ---- Stamps */

/* A deep queue must not hold all the stamps at its front. */
static uint64_t spread_over(uint64_t depth) {
    return depth / (FX_STAMPS / 4);
}

static fx_job stamp(fx_sampler *sampler, fx_job job, uint64_t weight) {
    enum {
        TRIES = 8 /* about a quarter of the stamps are in use */
    };
    for (uint64_t i = 0, start = weight ? noise() : 0; weight && i < TRIES; i++) {
        fx_stamp *spare = &sampler->stamps[(start + i) % FX_STAMPS];
        if (atomic_load(&spare->in_use) || atomic_exchange(&spare->in_use, true))
            continue;
        spare->job = job;
        spare->queued_at = fx_now();
        spare->weight = weight;
        return (fx_job){FX_JOB_STAMP, spare};
    }
    return job;
}

fx_job fx__stamp_next(fx_sampler *sampler, fx_sched *sched, fx_job job) {
    if (!fx__try_lock(&sampler->planning))
        return job;
    fx_sample_plan *plan = &sampler->tickets;
    uint64_t ticket = fx__inbox_tail(&sched->inbox);
    uint64_t spread = ticket >= plan->next ? spread_over(fx__inbox_depth(&sched->inbox)) : 0;
    uint64_t weight = fx__sample_due(plan, sched, ticket, spread);
    if (weight)
        atomic_store(&sched->inbox.stride, MIN(plan->next - ticket, FX_INBOX_STRIDE));
    fx__unlock(&sampler->planning);
    return stamp(sampler, job, weight);
}

fx_job fx__stamp_local(fx_sampler *sampler, fx_worker *worker, fx_sample_plan *plan, fx_job job) {
    uint64_t spread = spread_over((uint64_t)fx__deque_size(&worker->deque));
    return stamp(sampler, job, fx__sample_due(plan, worker->sched, worker->pushes, spread));
}

void fx__stamp_refused(fx_sampler *sampler, fx_job job) {
    if (job.code == FX_JOB_STAMP && fx__try_lock(&sampler->planning)) {
        sampler->tickets.covered -= ((fx_stamp *)job.data)->weight; /* for the next to carry */
        fx__unlock(&sampler->planning);
    }
    fx__unstamp(job);
}

fx_job fx__unstamp(fx_job job) {
    if (job.code != FX_JOB_STAMP)
        return job;
    fx_stamp *used = job.data;
    job = used->job;
    atomic_store(&used->in_use, false);
    return job;
}

/* ---- Histograms */

static void record(fx_live_histogram *histogram, uint64_t weight, int64_t time) {
    int bucket = 0;
    while (bucket < FX_HISTOGRAM_BUCKETS - 1 && time > FX_HISTOGRAM_BOUND(bucket))
        bucket++;
    atomic_fetch_add(&histogram->buckets[bucket], weight);
    double sum = atomic_load(&histogram->sum);
    while (
        !atomic_compare_exchange_weak(&histogram->sum, &sum, sum + (double)weight * (double)time))
        continue;
}

void fx__sample_run(fx_sampler *sampler, uint64_t weight, int64_t wall, int64_t cpu) {
    record(&sampler->wall_time, weight, wall);
    if (cpu >= 0)
        record(&sampler->cpu_time, weight, MIN(cpu, wall));
}

void fx__sample_waited(fx_sampler *sampler, uint64_t weight, int64_t queued_at) {
    record(&sampler->queue_time, weight, fx_now() - queued_at);
}

fx_job fx__sample_wait(fx_sampler *sampler, fx_job job) {
    const fx_stamp *used = job.data;
    fx__sample_waited(sampler, used->weight, used->queued_at);
    return fx__unstamp(job);
}

static void read_histogram(fx_live_histogram *live, fx_histogram *histogram) {
    histogram->count = 0;
    for (int i = 0; i < FX_HISTOGRAM_BUCKETS; i++) {
        histogram->buckets[i] = atomic_load(&live->buckets[i]);
        histogram->count += histogram->buckets[i];
    }
    histogram->sum = atomic_load(&live->sum);
}

void fx__sampler_read(fx_sampler *sampler, fx_executor_stats *stats) {
    read_histogram(&sampler->queue_time, &stats->queue_time);
    read_histogram(&sampler->wall_time, &stats->wall_time);
    read_histogram(&sampler->cpu_time, &stats->cpu_time);
}
