/* Making a thread pool. */
#include "core/executor/pool/pool.h"

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/thread.h"

#include <inttypes.h>
#include <sys/param.h>

static void pool_stats(fx_executor *executor, fx_executor_stats *stats) {
    fx_pool *pool = (fx_pool *)executor;
    stats->pool_size = atomic_load(&pool->size);
    stats->largest = atomic_load(&pool->largest);
    stats->core_threads = atomic_load(&pool->core);
    stats->max_threads = atomic_load(&pool->max);
    stats->queue_capacity = pool->queue_capacity;
    /* A due timer has a place for an instant, and in a hand-off the places are not a queue. */
    if (stats->queued > pool->queue_capacity)
        stats->queued = pool->queue_capacity;
}

const fx_executor_ops fx__pool_ops = {.admit = fx__pool_admit,
                                      .admit_due = fx__pool_admit_due,
                                      .join = fx__pool_join,
                                      .stats = pool_stats,
                                      .lends_tasks = true};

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
    int64_t capacity = config->queue_capacity;
    if (capacity < 0 || (capacity > FX_MAX_QUEUE_CAPACITY && capacity != FX_UNBOUNDED))
        return fx__fail(-EINVAL, "queue_capacity (%" PRId64 ") is outside 0 to %" PRId64, capacity,
                        FX_MAX_QUEUE_CAPACITY);
    if (config->keep_alive < 0)
        return fx__fail(-EINVAL, "keep_alive is negative");
    if (config->keep_alive == 0 && config->core_timeout)
        return fx__fail(-EINVAL, "core_timeout needs a keep_alive above 0");
    if (config->rejection < FX_REJECT_ABORT || config->rejection > FX_REJECT_CUSTOM)
        return fx__fail(-EINVAL, "rejection (%d) is no policy", (int)config->rejection);
    if (config->rejection == FX_REJECT_CUSTOM && !config->on_reject)
        return fx__fail(-EINVAL, "FX_REJECT_CUSTOM needs on_reject");
    return check_threads(config->core_threads, config->max_threads);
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

static int init_pool(fx_pool *pool, const fx_executor_config *config) {
    atomic_init(&pool->core, config->core_threads);
    atomic_init(&pool->max, config->max_threads);
    atomic_init(&pool->keep_alive, config->keep_alive);
    atomic_init(&pool->core_timeout, config->core_timeout);
    atomic_init(&pool->rejection, config->rejection);
    pool->queue_capacity = config->queue_capacity;
    pool->resizable = config->resizable;
    pool->on_reject = config->on_reject;

    bool unbounded = config->queue_capacity == FX_UNBOUNDED;
    fx_settings settings = {
        FX_SETTINGS_OF(*config),
        .stack_size = config->stack_size,
        .threads = (unsigned)config->max_threads,
        .most_seats = FX_MAX_THREADS,
        .capacity = unbounded ? FX_TICKET_MASK : (uint64_t)config->queue_capacity,
        .places_last = fx__is_hand_off(pool),
    };
    return fx__executor_init(&pool->executor, &fx__pool_ops, &settings);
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
    if (error)
        return error;

    fx_pool *pool = fx__alloc_lines(sizeof *pool);
    if (!pool)
        return -ENOMEM;
    error = init_pool(pool, &own);
    if (error) {
        fx__owner_release(&pool->executor.owner);
        return error;
    }
    fx__pool_set_gate(pool);
    *executor = &pool->executor;
    return 0;
}
