/* Parking for the workers of any pool. A worker is busy, searching for work, or asleep.
 *
 *     producer                       worker
 *     publish work (seq_cst write)   fx__idle_search(); look for work, perhaps spinning
 *     fx__idle_notify()              none: fx__idle_sleep(), and look again
 *                                    some, or leaving: fx__idle_found()
 *
 * A producer wakes nobody while a worker searches. In return, a searcher looks once more after it
 * stops being counted, whether to sleep or to work. docs/internals.md has the argument. */
#ifndef FX_SCHED_IDLE_H
#define FX_SCHED_IDLE_H

#include "core/base/cpu.h"
#include "core/base/parker.h"
#include "core/sched/worker_set.h"

/* Work is meant for the workers below some index. Most is meant for all. */
#define FX_ANY_WORKER FX_MAX_THREADS

typedef struct {
    /* That index for the work that waits, or 0 if none does. It makes seq_cst reads of all that
     * producers publish. */
    unsigned (*wanted)(void *pool);
    /* A parker lasts as long as the pool, and does not mind a needless resume. */
    fx_parker *(*parker_of)(void *pool, unsigned index);
} fx_idle_ops;

typedef struct {
    /* Sleepers in the low half, searchers in the high half. A waker moves the sleeper it chose
     * afterwards, so searchers may read low (even negative) and sleepers high: both cause only
     * needless wakes. */
    alignas(FX_CACHE_LINE) _Atomic(int64_t) counts;
    _Atomic(uint64_t) wakes; /* statistic */

    /* The workers below this have parkers. It is raised before a new one first sleeps. */
    alignas(FX_CACHE_LINE) _Atomic(unsigned) workers;
    fx_worker_set *asleep; /* whoever takes a worker out of it also moves `counts` */
    fx_idle_ops ops;
    void *pool;
} fx_idle;

#define FX_SLEEPER INT64_C(1)
#define FX_SEARCHER (INT64_C(1) << 32)

/* For workers 0 to `capacity` - 1. `idle` starts zeroed. Returns 0 or -ENOMEM. */
int fx__idle_init(fx_idle *idle, unsigned capacity, fx_idle_ops ops, void *pool);
void fx__idle_destroy(fx_idle *idle);

/* Wakes a sleeper below `end`, as a searcher. It picks the lowest, so the highest can time out. */
bool fx__idle_wake_one(fx_idle *idle, unsigned end);

/* Makes every worker look again, for a change that is not work: shutdown, new settings. */
void fx__idle_wake_all(fx_idle *idle);

/* For work that piles up although someone is counted as searching: that searcher, or the thread
 * that was waking it, may be frozen. */
void fx__idle_insist(fx_idle *idle);

static inline int fx__idle_searchers(fx_idle *idle) {
    return (int)(atomic_load(&idle->counts) >> 32);
}

static inline bool fx__idle_has_sleepers(fx_idle *idle) {
    return (uint32_t)atomic_load(&idle->counts) != 0;
}

/* Whether someone sleeps and nobody searches. */
static inline bool fx__idle_needs_wake(fx_idle *idle) {
    int64_t counts = atomic_load(&idle->counts);
    return counts < FX_SEARCHER && (uint32_t)counts != 0;
}

static inline void fx__idle_notify(fx_idle *idle) {
    if (fx__unlikely(fx__idle_needs_wake(idle)))
        fx__idle_wake_one(idle, FX_ANY_WORKER);
}

static inline void fx__idle_search(fx_idle *idle) {
    atomic_fetch_add(&idle->counts, FX_SEARCHER);
}

/* Ends a search. Producers may have relied on us, so the last searcher hands over to a sleeper if
 * work remains. */
static inline void fx__idle_found(fx_idle *idle) {
    atomic_fetch_sub(&idle->counts, FX_SEARCHER);
    if (fx__idle_needs_wake(idle))
        fx__idle_wake_one(idle, idle->ops.wanted(idle->pool));
}

/* A searcher sleeps, unless there is work for it, and returns as a searcher. It may return early.
 * Returns whether it parked. */
bool fx__idle_sleep(fx_idle *idle, unsigned index, int64_t deadline);

#endif
