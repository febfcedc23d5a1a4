#include "core/base/error.h"
#include "core/executor/worker.h"

static void add_worker(fx_worker *worker, bool one_task_each, fx_executor_stats *stats) {
    uint64_t completed = fx__counted(&worker->completed);
    int64_t running = (int64_t)(fx__counted(&worker->begun) - completed);
    if (running > 0)
        stats->active += one_task_each ? 1 : running;
    stats->completed += completed;
    stats->failed += fx__counted(&worker->failed);
    stats->cancelled += fx__counted(&worker->cancelled);
    stats->steals += fx__counted(&worker->runner.steals);
    stats->steal_attempts += fx__counted(&worker->runner.steal_attempts);
    stats->parks += fx__counted(&worker->runner.parks);
}

int fx_executor_get_stats(fx_executor *executor, fx_executor_stats *stats) {
    int error = fx__executor_check(executor);
    if (error)
        return error;
    if (!stats)
        return fx__fail(-EINVAL, "stats is NULL");
    fx_attachment *timers = atomic_load(&executor->timers);
    int64_t places = fx__runq_places(&executor->queue);
    *stats = (fx_executor_stats){
        .name = executor->owner.name,
        .queued = places > 0 ? places : 0,
        .cancelled = atomic_load(&executor->cancelled),
        .rejected = atomic_load(&executor->rejected),
        .discarded = atomic_load(&executor->discarded),
        .caller_runs = atomic_load(&executor->caller_runs),
        .wakes = atomic_load(&executor->queue.idle.wakes),
    };
    for (unsigned i = 0, count = fx__worker_count(executor); i < count; i++)
        add_worker(fx__worker_at(executor, i), executor->ops->lends_tasks, stats);
    fx__sampler_read(&executor->sampler, stats);
    if (timers)
        timers->ops->stats(timers, stats);
    executor->ops->stats(executor, stats);
    return 0;
}
