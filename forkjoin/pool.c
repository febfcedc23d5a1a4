/* Making and ending pools. */
#include "forkjoin/pool.h"

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/executor/children.h"
#include "core/executor/pool/pool.h"
#include "forkjoin/place.h"
#include "forkjoin/worker.h"

#include <fastexec/control.h>
#include <fastexec/presets.h>

#include <stdlib.h>

/* Callers beyond these run serially, which bounds both memory and a thief's search. */
enum {
    CALLER_SEATS = 256,
    CALLER_SEATS_PER_THREAD = 4
};

static bool add_seats(fx_forkjoin *pool) {
    for (unsigned index = 0; index < pool->parallelism; index++) {
        fx_seat *seat = fx__seat_create(pool, index);
        if (!seat)
            return false;
        atomic_init(&pool->seats[index], seat);
        atomic_store(&pool->seat_count, index + 1);
    }
    pool->submitted.gate = (const uint64_t *)fx__forkjoin_seat(pool, 0);
    return true;
}

fx_forkjoin *fx__forkjoin_alloc(unsigned parallelism) {
    fx_forkjoin *pool = fx__alloc_lines(sizeof *pool);
    if (!pool)
        return NULL;
    pool->parallelism = parallelism;
    pool->generation = fx__generation;
    pool->most_seats = parallelism - 1 + CALLER_SEATS + CALLER_SEATS_PER_THREAD * parallelism;
    pool->seats = fx__alloc_lines(pool->most_seats * sizeof *pool->seats);
    if (pool->seats && add_seats(pool))
        return pool;
    fx__forkjoin_free(pool);
    return NULL;
}

void fx__forkjoin_free(fx_forkjoin *pool) {
    while (pool) {
        fx_forkjoin *team = atomic_load(&pool->spare_team);
        for (unsigned index = 0; index < atomic_load(&pool->seat_count); index++)
            fx__seat_destroy(fx__forkjoin_seat(pool, index));
        if (pool->executor) {
            fx__owner_release(&pool->executor->owner);
        } else if (pool->sched) {
            fx__sched_destroy(pool->sched);
            free(pool->sched);
        }
        free(pool->seats);
        free(pool);
        pool = team;
    }
}

void fx__forkjoin_stop(fx_forkjoin *pool) {
    atomic_store(&pool->stopping, true);
    fx__idle_wake_all(&pool->sched->idle);
}

static int start_workers(fx_forkjoin *pool, const fx_forkjoin_config *config, bool whole_process) {
    fx_executor_config threads = fx_preset_fixed(config->parallelism, FX_FORKJOIN_QUEUE);
    threads.name = config->name ? config->name : "forkjoin";
    threads.resizable = false;
    threads.pinning = config->pinning;
    threads.stack_size = config->stack_size;
    threads.block_signals = config->block_signals;
    threads.spin = config->spin;
    threads.on_failure = config->on_failure;
    threads.on_stall = config->on_stall;
    threads.stall_threshold = config->stall_threshold;
    threads.context = config->context;
    int error = fx__pool_create(&pool->executor, &threads, &fx__forkjoin_kind, pool, whole_process);
    if (error)
        return error;
    pool->executor->is_borrowed = true;
    pool->sched = pool->executor->sched;
    /* The first task that is submitted starts the spare. */
    for (unsigned started = 1; error >= 0 && started < pool->parallelism; started++)
        error = fx_executor_prestart(pool->executor);
    return MIN(error, 0);
}

static void end_pool(fx_forkjoin *pool) {
    if (pool->executor && !fx__forkjoin_is_serial(pool)) {
        /* Before the shutdown, since submitted tasks may submit more. */
        fx__crew_await_idle(pool->executor, FX_FOREVER, false);
        fx__forkjoin_stop(pool);
        fx__executor_end(pool->executor);
    }
    fx__forkjoin_free(pool);
}

static int read_config(fx_forkjoin_config *settings, const fx_forkjoin_config *config) {
    int error = fx__config_read(settings, config, "FX_FORKJOIN_CONFIG_INIT");
    if (error)
        return error;
    if (settings->parallelism == FX_AUTO)
        settings->parallelism = fx_cpu_count();
    if (settings->parallelism < 1 || settings->parallelism > FX_MAX_THREADS)
        return fx__fail(-EINVAL, "parallelism (%d) is not FX_AUTO or from 1 to %d",
                        settings->parallelism, FX_MAX_THREADS);
    return 0;
}

int fx__forkjoin_create(fx_forkjoin **pool, const fx_forkjoin_config *config, bool whole_process) {
    fx_forkjoin_config settings = FX_FORKJOIN_CONFIG_INIT;
    int error = read_config(&settings, config);
    if (!error)
        error = fx__process_init();
    if (error)
        return error;

    fx_forkjoin *made = fx__forkjoin_alloc((unsigned)settings.parallelism);
    if (!made)
        return -ENOMEM;
    error = start_workers(made, &settings, whole_process);
    if (error) {
        end_pool(made);
        return error;
    }
    *pool = made;
    return 0;
}

int fx_forkjoin_create(fx_forkjoin **pool, const fx_forkjoin_config *config) {
    return pool ? fx__forkjoin_create(pool, config, false) : fx__fail(-EINVAL, "pool is NULL");
}

int fx_forkjoin_destroy(fx_forkjoin *pool) {
    if (!pool)
        return 0;
    for (const fx_place *place = fx__innermost_place(); place; place = place->outer)
        if (fx__thread_owner(place->pool) == pool)
            return -EDEADLK;
    if (fx__holds_up(pool->executor))
        return -EDEADLK;
    end_pool(pool);
    return 0;
}
