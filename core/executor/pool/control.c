/* Changing a pool while it runs. */
#include "core/base/error.h"
#include "core/executor/pool/pool.h"
#include "core/executor/room.h"

#include <fastexec/control.h>

/* Locks the pool, and gives its present settings. */
static int begin_change(fx_executor *executor, fx_executor_config *config) {
    int error = fx__executor_check(executor);
    if (error)
        return error;
    if (executor->ops != &fx__pool_ops)
        return -ENOTSUP;
    fx_pool *pool = (fx_pool *)executor;
    fx__lock(&executor->lock);
    *config = (fx_executor_config){.core_threads = atomic_load(&pool->core),
                                   .max_threads = atomic_load(&pool->max),
                                   .keep_alive = atomic_load(&pool->keep_alive),
                                   .core_timeout = atomic_load(&pool->core_timeout),
                                   .rejection = atomic_load(&executor->rejection),
                                   .on_reject = executor->on_reject};
    return 0;
}

/* Under the lock. Starts up to `most` idle workers, while below the core. */
static int start_core_workers(fx_pool *pool, int64_t most) {
    int started = 0;
    int error = 0;
    while (!error && started < most && atomic_load(&pool->size) < atomic_load(&pool->core)) {
        error = fx__pool_start_worker(pool, FX_NO_JOB);
        started++;
    }
    return error ? error : started;
}

static void apply_change(fx_pool *pool, const fx_executor_config *config) {
    fx_executor *executor = &pool->crew.executor;
    int raised = config->core_threads - atomic_load(&pool->core);
    atomic_store(&pool->core, config->core_threads);
    atomic_store(&pool->max, config->max_threads);
    atomic_store(&pool->keep_alive, config->keep_alive);
    atomic_store(&pool->core_timeout, config->core_timeout);
    fx__pool_publish_size(pool);

    /* A live worker keeps the pool from terminating while we add to it. */
    int64_t queued = atomic_load(&pool->size) > 0 ? fx__credits_used(executor->sched) : 0;
    start_core_workers(pool, queued < raised ? queued : raised);
    if (atomic_load(&pool->size) > config->max_threads)
        for (unsigned i = 0, count = fx__worker_count(executor->sched); i < count; i++)
            atomic_store(&fx__worker_at(executor->sched, i)->alerted, true);
    fx__idle_wake_all(&executor->sched->idle);
    fx__wake_all(&executor->sched->room);
}

static int end_change(fx_executor *executor, const fx_executor_config *config) {
    fx_pool *pool = (fx_pool *)executor;
    bool resized = config->core_threads != atomic_load(&pool->core) ||
                   config->max_threads != atomic_load(&pool->max);
    /* A fork-join pool's workers must stay. */
    resized |= executor->is_borrowed && config->core_timeout;
    int error = resized && !pool->resizable ? fx__fail(-EINVAL, "the pool is not resizable")
                                            : fx__pool_check(config);
    if (!error)
        apply_change(pool, config);
    fx__unlock(&executor->lock);
    return error;
}

#define CHANGE(executor, field)                                                                    \
    fx_executor_config config;                                                                     \
    int error = begin_change(executor, &config);                                                   \
    config.field = field;                                                                          \
    return error ? error : end_change(executor, &config)

int fx_executor_set_core_threads(fx_executor *executor, int core_threads) {
    CHANGE(executor, core_threads);
}

int fx_executor_set_max_threads(fx_executor *executor, int max_threads) {
    CHANGE(executor, max_threads);
}

int fx_executor_set_keep_alive(fx_executor *executor, int64_t keep_alive) {
    CHANGE(executor, keep_alive);
}

int fx_executor_set_core_timeout(fx_executor *executor, bool core_timeout) {
    CHANGE(executor, core_timeout);
}

static int check_has_policy(fx_executor *executor) {
    int error = fx__executor_check(executor);
    return error || executor->ops == &fx__pool_ops || executor->parent ? error : -ENOTSUP;
}

int fx_executor_set_rejection(fx_executor *executor, fx_rejection rejection) {
    int error = check_has_policy(executor);
    if (!error && !(error = fx__check_rejection(rejection, executor->on_reject)))
        atomic_store(&executor->rejection, rejection);
    return error;
}

static int read_settings(fx_executor *executor, fx_executor_config *config, const void *out) {
    if (!out)
        return fx__fail(-EINVAL, "there is nowhere to put the setting");
    int error = begin_change(executor, config);
    if (!error)
        fx__unlock(&executor->lock);
    return error;
}

#define GET(executor, field)                                                                       \
    fx_executor_config config;                                                                     \
    int error = read_settings(executor, &config, field);                                           \
    if (!error)                                                                                    \
        *(field) = config.field;                                                                   \
    return error

int fx_executor_get_core_threads(fx_executor *executor, int *core_threads) {
    GET(executor, core_threads);
}

int fx_executor_get_max_threads(fx_executor *executor, int *max_threads) {
    GET(executor, max_threads);
}

int fx_executor_get_keep_alive(fx_executor *executor, int64_t *keep_alive) {
    GET(executor, keep_alive);
}

int fx_executor_get_core_timeout(fx_executor *executor, bool *core_timeout) {
    GET(executor, core_timeout);
}

int fx_executor_get_rejection(fx_executor *executor, fx_rejection *rejection) {
    int error = check_has_policy(executor);
    if (!error && !rejection)
        error = fx__fail(-EINVAL, "there is nowhere to put the setting");
    if (!error)
        *rejection = atomic_load(&executor->rejection);
    return error;
}

static int prestart(fx_executor *executor, int most) {
    fx_executor_config config;
    int result = begin_change(executor, &config);
    if (result)
        return result;
    if (atomic_load(&executor->state) == FX_EXECUTOR_RUNNING)
        result = start_core_workers((fx_pool *)executor, most);
    fx__unlock(&executor->lock);
    return result;
}

int fx_executor_prestart(fx_executor *executor) {
    return prestart(executor, 1);
}

int fx_executor_prestart_all(fx_executor *executor) {
    return prestart(executor, FX_MAX_THREADS);
}
