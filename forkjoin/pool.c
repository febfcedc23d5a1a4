/* Making and ending pools. */
#include "forkjoin/pool.h"

#include "core/base/error.h"
#include "core/base/memory.h"
#include "core/base/thread.h"
#include "forkjoin/hunt.h"
#include "forkjoin/place.h"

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
        pool->workers[index].seat = seat;
    }
    fx__idle_seat(&pool->idle, pool->parallelism);
    return true;
}

static fx_parker *parker_of(void *pool, unsigned index) {
    return &((fx_forkjoin *)pool)->workers[index].parker;
}

fx_forkjoin *fx__forkjoin_alloc(unsigned parallelism) {
    fx_forkjoin *pool = fx__alloc_lines(sizeof *pool);
    if (!pool)
        return NULL;
    pool->parallelism = parallelism;
    pool->generation = fx__generation;
    pool->most_seats = parallelism - 1 + CALLER_SEATS + CALLER_SEATS_PER_THREAD * parallelism;
    pool->seats = fx__alloc_lines(pool->most_seats * sizeof *pool->seats);
    pool->workers = fx__alloc_lines(parallelism * sizeof *pool->workers);
    fx_idle_ops ops = {fx__forkjoin_has_work, parker_of};
    if (pool->seats && pool->workers && fx__idle_init(&pool->idle, parallelism, ops, pool) == 0 &&
        add_seats(pool))
        return pool;
    fx__forkjoin_free(pool);
    return NULL;
}

void fx__forkjoin_free(fx_forkjoin *pool) {
    while (pool) {
        fx_forkjoin *team = atomic_load(&pool->spare_team);
        for (unsigned index = 0; index < atomic_load(&pool->seat_count); index++)
            fx__seat_destroy(fx__forkjoin_seat(pool, index));
        fx__idle_destroy(&pool->idle);
        fx__launcher_destroy(pool->launcher);
        free(pool->seats);
        free(pool->workers);
        if (pool->submissions)
            fx__owner_release(&pool->submissions->owner);
        free(pool);
        pool = team;
    }
}

void fx__forkjoin_stop(fx_forkjoin *pool) {
    atomic_store(&pool->stopping, true);
    fx__idle_wake_all(&pool->idle);
}

static void *worker_main(void *arg) {
    fx_seat *seat = arg;
    fx__worker_enter(seat->pool->launcher, seat->pool->name, seat->index);
    fx__waiter()->owner = &seat->pool->submissions->owner;
    fx__forkjoin_work(seat->pool, seat->index);
    return NULL;
}

static int start_workers(fx_forkjoin *pool, const fx_forkjoin_config *config) {
    int error = fx__launcher_create(
        &pool->launcher, &(fx_thread_settings){config->pinning, pool->parallelism,
                                               config->stack_size, config->block_signals});
    if (error)
        return error;
    pool->placement = fx__launcher_placement(pool->launcher);
    for (unsigned index = 1; index < pool->parallelism; index++) {
        fx_forkjoin_worker *worker = &pool->workers[index];
        error = fx__thread_start(pool->launcher, index, &worker->thread, worker_main, worker->seat);
        if (error)
            return error;
        pool->threads_started++;
    }
    return 0;
}

static void end_pool(fx_forkjoin *pool) {
    if (!fx__forkjoin_is_serial(pool)) {
        fx__submissions_drain(pool->submissions);
        fx__forkjoin_stop(pool);
        for (unsigned index = 1; index <= pool->threads_started; index++)
            pthread_join(pool->workers[index].thread, NULL);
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

int fx_forkjoin_create(fx_forkjoin **pool, const fx_forkjoin_config *config) {
    if (!pool)
        return fx__fail(-EINVAL, "pool is NULL");
    fx_forkjoin_config settings = FX_FORKJOIN_CONFIG_INIT;
    int error = read_config(&settings, config);
    if (!error)
        error = fx__process_init();
    if (error)
        return error;

    fx_forkjoin *made = fx__forkjoin_alloc((unsigned)settings.parallelism);
    if (!made)
        return -ENOMEM;
    made->submissions = fx__submissions_create(made, &settings);
    made->name = made->submissions ? made->submissions->owner.name : NULL;
    error = made->name ? start_workers(made, &settings) : -ENOMEM;
    if (error) {
        end_pool(made);
        return error;
    }
    *pool = made;
    return 0;
}

int fx_forkjoin_destroy(fx_forkjoin *pool) {
    if (!pool)
        return 0;
    for (const fx_place *place = fx__innermost_place(); place; place = place->outer)
        if (fx__thread_owner(place->pool) == pool)
            return -EDEADLK;
    end_pool(pool);
    return 0;
}

fx_forkjoin *fx__shared_pool(void) {
    static fx_forkjoin stand_in = {.parallelism = 1};
    static _Atomic(fx_forkjoin *) shared;
    fx_forkjoin *pool = atomic_load(&shared), *made;
    if (fx__likely(pool && !fx__forkjoin_is_serial(pool)))
        return pool;
    /* Racing callers each make one, since a lock held across fork() would hang the child. */
    if (fx_forkjoin_create(&made, NULL) != 0)
        return &stand_in;
    if (!atomic_compare_exchange_strong(&shared, &pool, made)) {
        end_pool(made);
        return pool;
    }
    return made;
}
