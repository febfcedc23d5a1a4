/* The statistics of each of a crew's workers. */
#include "core/base/error.h"
#include "core/executor/crew.h"

/* A worker reads the clock a moment before it publishes a change, and a reader in between credits
 * that moment to the old activity. Prometheus would take the correction for a restart. */
static int64_t never_falling(fx_readings *last, const fx_times *times, fx_activity activity) {
    last->spent[activity] = MAX(last->spent[activity], times->spent[activity]);
    return last->spent[activity];
}

/* A new stamp is at most a few short turns older than the current one. If turns go by and bring no
 * stamp, they are no longer short, and the readers have to do the timing. */
static int64_t turn_began(fx_readings *last, fx_worker *worker, const fx_times *times) {
    uint64_t progress = fx__worker_progress(worker);
    int64_t stamp = atomic_load(&worker->turn.stamp);
    stamp = MAX(stamp, times->since);
    if (stamp != last->stamp)
        last->turn_began = stamp;
    else if (progress != last->progress)
        last->turn_began = times->now;
    last->stamp = stamp;
    last->progress = progress;
    return MIN(last->turn_began, times->now);
}

static fx_worker_stats read_worker(fx_member *member, bool runs_fibers) {
    static const fx_worker_state states[] = {[FX_ABSENT] = FX_WORKER_ABSENT,
                                             [FX_BUSY] = FX_WORKER_BUSY,
                                             [FX_SEARCHING] = FX_WORKER_SEARCHING,
                                             [FX_SLEEPING] = FX_WORKER_SLEEPING};
    fx_worker *worker = &member->worker;
    fx_readings *last = &worker->readings;
    fx__lock(&last->lock);
    fx_times times = fx__read_times(&worker->timesheet);
    int64_t began = turn_began(last, worker, &times);
    fx_worker_stats stats = {.worker = (int)member->number,
                             .state = states[times.activity],
                             .busy_time = never_falling(last, &times, FX_BUSY),
                             .searching_time = never_falling(last, &times, FX_SEARCHING),
                             .sleeping_time = never_falling(last, &times, FX_SLEEPING),
                             .running_time = times.activity == FX_BUSY ? times.now - began : 0,
                             .fibers = runs_fibers ? fx__worker_unfinished(worker) : 0};
    fx__unlock(&last->lock);
    return stats;
}

int fx_executor_get_worker_stats(fx_executor *executor, fx_worker_stats *workers, size_t capacity) {
    int error = fx__executor_check(executor);
    if (error)
        return error;
    if (capacity && !workers)
        return fx__fail(-EINVAL, "workers is NULL");
    fx_sched *sched = executor->sched;
    if (!sched)
        return 0;
    fx__lock(&executor->lock); /* a worker gets its number just after it is counted */
    unsigned count = fx__worker_count(sched);
    fx__unlock(&executor->lock);
    for (unsigned i = 0; i < count && i < capacity; i++)
        workers[i] = read_worker((fx_member *)fx__worker_at(sched, i), executor->ops->runs_fibers);
    return (int)count;
}
