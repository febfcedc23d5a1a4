/* Making a thread pool, and its part of the executor's interface. */
#include "core/executor/pool/pool.h"

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/executor/room.h"
#include "core/executor/stalls.h"

#include <inttypes.h>
#include <sys/param.h>

static void pool_stats(fx_executor *executor, fx_executor_stats *stats) {
    fx_pool *pool = (fx_pool *)executor;
    fx__crew_stats(executor, stats);
    stats->pool_size = atomic_load(&pool->size);
    stats->largest = atomic_load(&pool->largest);
    stats->core_threads = atomic_load(&pool->core);
    stats->max_threads = atomic_load(&pool->max);
    stats->queue_capacity = pool->queue_capacity;
    /* A due timer has a credit for an instant, and in a hand-off the credits are not a queue. */
    stats->queued = MIN(stats->queued, pool->queue_capacity);
}

static void lend(fx_executor *executor, fx_future *future) {
    fx_worker *worker = fx__own_worker(executor->sched);
    if (worker)
        fx__run_early(worker, future);
}

static void drain(fx_executor *executor, fx_unstarted_fn each, void *context) {
    for (;;) {
        for (fx_job job; fx__sched_take_oldest(executor->sched, &job);)
            if (fx__crew_drop((fx_crew *)executor, job, 0, each, context))
                atomic_fetch_add(&executor->cancelled, 1);
        if (!fx__sched_has_stock(executor->sched))
            return;
        fx__nap(); /* jobs are on their way to a deque */
    }
}

static void free_pool(fx_executor *executor) {
    free(((fx_pool *)executor)->vacant);
    fx__crew_free(executor);
}

const fx_executor_ops fx__pool_ops = {.admit = fx__pool_admit,
                                      .admit_due = fx__pool_admit_due,
                                      .cancelled = fx__crew_cancelled,
                                      .lend = lend,
                                      .await_idle = fx__crew_await_idle,
                                      .stats = pool_stats,
                                      .close = fx__crew_close,
                                      .interrupt = fx__crew_interrupt,
                                      .drain = drain,
                                      .wind_down = fx__crew_wind_down,
                                      .join = fx__pool_join,
                                      .free = free_pool};

static int check_threads(int core, int max) {
    if (core < 0 || core > FX_MAX_THREADS)
        return fx__fail(-EINVAL, "core_threads (%d) is outside 0 to %d", core, FX_MAX_THREADS);
    if (max < 1 || max > FX_MAX_THREADS)
        return fx__fail(-EINVAL, "max_threads (%d) is outside 1 to %d", max, FX_MAX_THREADS);
    if (max < core)
        return fx__fail(-EINVAL, "max_threads (%d) is below core_threads (%d)", max, core);
    return 0;
}

int fx__pool_check(const fx_executor_config *config) {
    int error = fx__check_capacity(config->queue_capacity);
    if (error)
        return error;
    if (config->keep_alive < 0)
        return fx__fail(-EINVAL, "keep_alive is negative");
    if (config->keep_alive == 0 && config->core_timeout)
        return fx__fail(-EINVAL, "core_timeout needs a keep_alive above 0");
    error = fx__check_rejection(config->rejection, config->on_reject);
    return error ? error : check_threads(config->core_threads, config->max_threads);
}

static void resolve_auto(fx_executor_config *config) {
    if (config->core_threads == FX_AUTO) {
        int cpus = fx_cpu_count();
        int most = config->max_threads > 0 ? config->max_threads : FX_MAX_THREADS;
        config->core_threads = MIN(cpus, most);
    }
    if (config->max_threads == FX_AUTO)
        config->max_threads = MAX(config->core_threads, 1);
}

static int init_pool(fx_pool *pool, const fx_executor_config *config, void *context,
                     bool whole_process) {
    fx_executor *executor = &pool->crew.executor;
    int error = fx__executor_init(executor, &fx__pool_ops, config->name, config->on_failure,
                                  FX_SETTINGS_OF(*config));
    atomic_init(&executor->rejection, config->rejection);
    atomic_init(&pool->core, config->core_threads);
    atomic_init(&pool->max, config->max_threads);
    atomic_init(&pool->keep_alive, config->keep_alive);
    atomic_init(&pool->core_timeout, config->core_timeout);
    pool->queue_capacity = config->queue_capacity;
    pool->resizable = config->resizable;
    executor->on_reject = config->on_reject;
    pool->crew.on_thread_start = config->on_thread_start;
    pool->crew.on_thread_exit = config->on_thread_exit;
    pool->crew.credits_last = fx__is_hand_off(pool);

    unsigned most = config->resizable ? FX_MAX_THREADS : (unsigned)config->max_threads;
    if (error || !(pool->vacant = fx__set_new(most)))
        return error ? error : -ENOMEM;
    fx_thread_settings threads = {.pinning = config->pinning,
                                  .threads = (unsigned)config->max_threads,
                                  .stack_size = config->stack_size,
                                  .block_signals = config->block_signals,
                                  .whole_process = whole_process};
    return fx__crew_init(
        &pool->crew, &threads,
        (fx_sched_settings){.ops = pool->kind->sched_ops,
                            .capacity = MIN(config->queue_capacity, (int64_t)FX_TICKET_MASK),
                            .spin = config->spin,
                            .most_workers = most,
                            .context = context});
}

int fx__pool_create(fx_executor **executor, const fx_executor_config *config,
                    const fx_pool_kind *kind, void *context, bool whole_process) {
    fx_pool *pool = fx__alloc_lines(sizeof *pool);
    if (!pool)
        return -ENOMEM;
    pool->kind = kind;
    int error = init_pool(pool, config, context, whole_process);
    if (!error)
        error = fx__stalls_init(&pool->crew.executor, config->on_stall, config->stall_threshold);
    if (!error)
        error = fx__stalls_start(&pool->crew.executor);
    if (error) {
        fx__owner_release(&pool->crew.executor.owner);
        return error;
    }
    fx__pool_publish_size(pool);
    *executor = &pool->crew.executor;
    return 0;
}

int fx_executor_create(fx_executor **executor, const fx_executor_config *config) {
    if (!executor)
        return fx__fail(-EINVAL, "there is nowhere to put the executor");
    fx_executor_config own = FX_EXECUTOR_CONFIG_INIT;
    int error = fx__config_read(&own, config, "FX_EXECUTOR_CONFIG_INIT");
    if (error)
        return error;
    resolve_auto(&own);
    error = fx__pool_check(&own);
    return error ? error : fx__pool_create(executor, &own, &fx__plain_pool, NULL, false);
}
