/* A pool's counters. */
#include "core/base/error.h"
#include "forkjoin/place.h"

static uint64_t peek(fx_counter *counter) {
    return fx__counted(counter);
}

static uint64_t take(fx_counter *counter) {
    return atomic_exchange(counter, 0);
}

static void add_counters(fx_forkjoin_stats *sum, fx_forkjoin *pool,
                         uint64_t (*read)(fx_counter *)) {
    sum->membarriers += read(&pool->membarriers);
    if (pool->sched)
        sum->wakeups += read(&pool->sched->idle.wakes);
    for (unsigned index = 0; pool->sched && index < fx__worker_count(pool->sched); index++)
        sum->parks += read(&fx__worker_at(pool->sched, index)->parks);
    for (unsigned index = 0; index < atomic_load(&pool->seat_count); index++) {
        fx_seat *seat = fx__forkjoin_seat(pool, index);
        sum->shared += read(&seat->shared);
        sum->steal_attempts += read(&seat->steal_attempts);
        sum->steals += read(&seat->steals);
        sum->rescues += read(&seat->rescues);
        sum->parks += read(&seat->parks);
        sum->wakeups += read(&seat->wakeups);
    }
}

void fx__stats_retire(fx_forkjoin *team) {
    fx_forkjoin *pool = fx__thread_owner(team);
    fx__lock(&pool->retired_lock);
    add_counters(&pool->retired, team, take);
    fx__unlock(&pool->retired_lock);
}

int fx_forkjoin_get_stats(fx_forkjoin *pool, fx_forkjoin_stats *stats) {
    if (!stats)
        return fx__fail(-EINVAL, "stats is NULL");
    pool = fx__thread_owner(fx__forkjoin_for(pool));
    /* After fork() the lock may belong to a thread that is not here, and nobody else writes. */
    bool locks = !fx__forkjoin_is_serial(pool);
    if (locks)
        fx__lock(&pool->retired_lock);
    *stats = pool->retired;
    if (locks)
        fx__unlock(&pool->retired_lock);
    add_counters(stats, pool, peek);
    return 0;
}
