/* The fork-join pool. Seat 0 and the seats from `parallelism` up are leased by callers; those
 * between are the workers'. */
#ifndef FX_FORKJOIN_POOL_H
#define FX_FORKJOIN_POOL_H

#include "core/base/process.h"
#include "core/sched/sched.h"
#include "forkjoin/cost.h"
#include "forkjoin/seat.h"

#include <fastexec/executor.h>

struct fx_forkjoin {
    unsigned parallelism;
    unsigned generation;
    unsigned most_seats; /* 0 in a stand-in for a pool or team that could not be made */
    _Atomic(unsigned) seat_count;
    _Atomic(fx_seat *) *seats;
    fx_executor *executor; /* whose threads are the workers; NULL in a team */
    fx_sched *sched;       /* the executor's, or a team's own. Its worker n has seat n + 1 */
    fx_forkjoin *lender;   /* in a team, the pool whose workers it borrows */
    _Atomic(bool) stopping;

    /* The parent of the forks of submitted tasks. An outside call has its caller and the workers,
     * but these have no caller, so the executor starts a spare worker that helps only with them. */
    fx_frame submitted;

    alignas(FX_CACHE_LINE) _Atomic(unsigned) sleeping_joins;

    alignas(FX_CACHE_LINE) _Atomic(uint64_t) rescue_tickets;
    _Atomic(int64_t) last_rescue;
    _Atomic(uint64_t) membarriers;
    _Atomic(fx_forkjoin *) spare_team;
    fx_lock retired_lock;
    fx_forkjoin_stats retired; /* what finished teams did */

    fx_costs costs;
};

/* A pool with seats but no scheduler. NULL if there is no memory. */
fx_forkjoin *fx__forkjoin_alloc(unsigned parallelism);
void fx__forkjoin_free(fx_forkjoin *pool);

/* fx_forkjoin_create(). The threads of a pool for the `whole_process` take after the main thread.
 */
int fx__forkjoin_create(fx_forkjoin **pool, const fx_forkjoin_config *config, bool whole_process);

/* Makes every fx__forkjoin_serve() on the pool return. */
void fx__forkjoin_stop(fx_forkjoin *pool);

/* The pool for calls that name none. Never NULL. */
__attribute__((returns_nonnull)) fx_forkjoin *fx__shared_pool(void);

/* Adds the team's counters to its lender's, and zeroes them. */
void fx__stats_retire(fx_forkjoin *team);

/* Whether the pool has neither threads nor usable seats in this process. */
static inline bool fx__forkjoin_is_serial(const fx_forkjoin *pool) {
    return pool->most_seats == 0 || pool->generation != fx__generation;
}

/* Whether a fork that is shared now would have to wait for a worker to wake. */
static inline bool fx__forkjoin_needs_wake(fx_forkjoin *pool) {
    return pool->sched && fx__idle_needs_wake(&pool->sched->idle);
}

static inline fx_forkjoin *fx__thread_owner(fx_forkjoin *pool) {
    while (pool->lender)
        pool = pool->lender;
    return pool;
}

static inline fx_seat *fx__forkjoin_seat(fx_forkjoin *pool, unsigned index) {
    return atomic_load(&pool->seats[index]);
}

static inline void fx__find_sleepers(fx_forkjoin *pool, fx_set_copy *sleepers) {
    fx__set_copy(pool->sched->idle.asleep, pool->parallelism - 1, sleepers);
}

/* NULL for the seat of a sleeping worker, which has no frames and an empty gate. */
static inline fx_seat *fx__seat_in_use(fx_forkjoin *pool, const fx_set_copy *sleepers,
                                       unsigned index) {
    bool asleep = index > 0 && index < pool->parallelism && fx__copy_has(sleepers, index - 1);
    return asleep ? NULL : fx__forkjoin_seat(pool, index);
}

#endif
