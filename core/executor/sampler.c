#include "core/executor/sampler.h"

#include <sys/param.h>

enum {
    WORK_PER_SAMPLE = 2000000, /* nanoseconds; a sample costs about a thousand */
    LONGEST_GAP = 65536,       /* tickets */
    LONGEST_SILENCE = 100000000,
    TICKETS_PER_LOOK = 1024,
    YOUTH = 16, /* a young pool samples more often: the gap is at most its tickets over this */
};

static uint64_t clamp(uint64_t value, uint64_t low, uint64_t high) {
    return MAX(MIN(value, high), low);
}

static fx_sample *find_free(fx_sampler *sampler, uint64_t start) {
    enum {
        TRIES = 4
    };
    for (uint64_t i = 0; i < TRIES; i++) {
        fx_sample *sample = &sampler->samples[(start + i) % FX_SAMPLES];
        if (!atomic_load(&sample->in_use) && !atomic_exchange(&sample->in_use, true))
            return sample;
    }
    return NULL;
}

static fx_job wrap(fx_sample *sample, fx_job job, int64_t now, uint64_t weight) {
    sample->job = job;
    sample->queued_at = now;
    sample->weight = weight;
    return (fx_job){FX_JOB_SAMPLE, sample};
}

/* The clock's low digits serve as random numbers. */
static uint64_t noise(int64_t now) {
    return (uint64_t)now * UINT64_C(0x9e3779b97f4a7c15) >> 32;
}

static void plan_next(fx_sampler *sampler, fx_inbox *inbox, uint64_t ticket, int64_t now) {
    /* A deep queue must not hold all the samples at its front. */
    uint64_t spread = fx__inbox_depth(inbox) / (FX_SAMPLES / 4) + 1;
    uint64_t affordable = atomic_load(&sampler->gap);
    uint64_t gap = clamp(affordable ? affordable : LONGEST_GAP, spread, ticket / YOUTH + 1);
    gap += noise(now) % (gap / 2 + 1); /* out of step with any pattern in the tasks */
    atomic_store(&sampler->next, ticket + gap);
    atomic_store(&sampler->taken_at, now);
    atomic_store(&inbox->stride, clamp(gap, 1, FX_INBOX_STRIDE));
}

/* Tasks may have become rare and long since the gap was chosen. Not every checkpoint asks, as the
 * clock would show in the cost of an empty task. */
static bool is_overdue(fx_sampler *sampler, uint64_t ticket) {
    if (ticket < atomic_load(&sampler->next_look))
        return false;
    atomic_store(&sampler->next_look, ticket + TICKETS_PER_LOOK);
    return fx_now() - atomic_load(&sampler->taken_at) > LONGEST_SILENCE;
}

fx_job fx__sample_next(fx_sampler *sampler, fx_inbox *inbox, fx_job job) {
    uint64_t covered = atomic_load(&sampler->covered);
    uint64_t ticket = fx__inbox_tail(inbox);
    if (ticket < covered || (ticket < atomic_load(&sampler->next) && !is_overdue(sampler, ticket)))
        return job;
    int64_t now = fx_now();
    plan_next(sampler, inbox, ticket, now);
    fx_sample *sample = find_free(sampler, noise(now));
    if (!sample)
        return job;
    if (atomic_compare_exchange_strong(&sampler->covered, &covered, ticket + 1))
        return wrap(sample, job, now, ticket + 1 - covered);
    atomic_store(&sample->in_use, false);
    return job;
}

void fx__sample_refused(fx_sampler *sampler, fx_job job) {
    if (job.code != FX_JOB_SAMPLE)
        return;
    /* The next sample carries its weight. */
    atomic_fetch_sub(&sampler->covered, ((fx_sample *)job.data)->weight);
    fx__unwrap(job);
}

fx_job fx__sample_alone(fx_sampler *sampler, fx_job job) {
    int64_t now = fx_now();
    fx_sample *sample = find_free(sampler, noise(now));
    return sample ? wrap(sample, job, now, 1) : job;
}

fx_job fx__unwrap(fx_job job) {
    if (job.code != FX_JOB_SAMPLE)
        return job;
    fx_sample *sample = job.data;
    job = sample->job;
    atomic_store(&sample->in_use, false);
    return job;
}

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

void fx__sampler_record(fx_sampler *sampler, uint64_t weight, int64_t queued, int64_t wall,
                        int64_t cpu) {
    record(&sampler->queue_time, weight, queued);
    record(&sampler->wall_time, weight, wall);
    if (cpu >= 0)
        record(&sampler->cpu_time, weight, cpu < wall ? cpu : wall);
    atomic_store(&sampler->gap, clamp((uint64_t)(WORK_PER_SAMPLE / (wall + 1)), 1, LONGEST_GAP));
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
