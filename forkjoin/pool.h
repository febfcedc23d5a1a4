/* The fork-join pool. Seat 0 and the seats from `parallelism` up are leased by callers; those
 * between are the workers'. */
#ifndef FX_FORKJOIN_POOL_H
#define FX_FORKJOIN_POOL_H

#include "core/base/process.h"
#include "core/base/thread.h"
#include "core/sched/idle.h"
#include "forkjoin/cost.h"
#include "forkjoin/seat.h"
#include "forkjoin/submit.h"

typedef struct {
    fx_seat *seat;
    fx_parker parker;
    pthread_t thread;
} fx_forkjoin_worker;

struct fx_forkjoin {
    unsigned parallelism;
    unsigned generation;
    unsigned most_seats; /* 0 in a stand-in for a pool or team that could not be made */
    _Atomic(unsigned) seat_count;
    _Atomic(fx_seat *) *seats;
    fx_forkjoin_worker *workers; /* by seat; the first stands for the caller */
    const char *name;
    fx_launcher *launcher; /* NULL in a team */
    const fx_placement *placement;
    fx_forkjoin *lender;         /* in a team, the pool whose workers it borrows */
    fx_submissions *submissions; /* NULL in a team */
    unsigned threads_started;
    _Atomic(bool) stopping;

    fx_idle idle;

    alignas(FX_CACHE_LINE) _Atomic(unsigned) sleeping_joins;

    alignas(FX_CACHE_LINE) _Atomic(uint64_t) rescue_tickets;
    _Atomic(uint64_t) last_rescue; /* in ticks */
    _Atomic(uint64_t) membarriers;
    _Atomic(fx_forkjoin *) spare_team;
    fx_lock retired_lock;
    fx_forkjoin_stats retired; /* what finished teams did */

    fx_costs costs;
};

/* A pool with seats but no threads or placement. NULL if there is no memory. */
fx_forkjoin *fx__forkjoin_alloc(unsigned parallelism);
void fx__forkjoin_free(fx_forkjoin *pool);

/* Makes every fx__forkjoin_work() on the pool return. */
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
    return fx__idle_needs_wake(&pool->idle);
}

static inline fx_forkjoin *fx__thread_owner(fx_forkjoin *pool) {
    while (pool->lender)
        pool = pool->lender;
    return pool;
}

static inline fx_seat *fx__forkjoin_seat(fx_forkjoin *pool, unsigned index) {
    return atomic_load(&pool->seats[index]);
}

/* NULL for the seat of a sleeping worker, which has no frames and an empty gate. One word says that
 * of 64 workers, where their seats would cost a cache miss or two each. */
static inline fx_seat *fx__seat_in_use(fx_forkjoin *pool, unsigned index) {
    bool asleep = index < pool->parallelism && fx__idle_is_asleep(&pool->idle, index);
    return asleep ? NULL : fx__forkjoin_seat(pool, index);
}

#endif
