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

typedef struct {
    bool (*has_work)(void *pool); /* seq_cst reads of all that producers publish */
    /* A parker lasts as long as the pool, and does not mind a needless resume. */
    fx_parker *(*parker_of)(void *pool, unsigned index);
} fx_idle_ops;

typedef struct {
    /* Sleepers in the low half, searchers in the high half. A waker moves the sleeper it chose
     * afterwards, so searchers may read low (even negative) and sleepers high: both cause only
     * needless wakes. */
    alignas(FX_CACHE_LINE) _Atomic(int64_t) counts;
    _Atomic(uint64_t) wakes; /* statistic */

    alignas(FX_CACHE_LINE) _Atomic(unsigned) seats;
    _Atomic(uint64_t) *asleep; /* a bit a worker; its clearer moves counts */
    fx_idle_ops ops;
    void *pool;
} fx_idle;

enum {
    FX_IDLE_WORD_BITS = 64
};

#define FX_SLEEPER INT64_C(1)
#define FX_SEARCHER (INT64_C(1) << 32)

/* For workers 0 to `capacity` - 1. `idle` starts zeroed. Returns 0 or -ENOMEM. */
int fx__idle_init(fx_idle *idle, unsigned capacity, fx_idle_ops ops, void *pool);
void fx__idle_destroy(fx_idle *idle);

/* Says that the workers below `count` have parkers. Comes before any of them sleeps. */
static inline void fx__idle_seat(fx_idle *idle, unsigned count) {
    /* Model: a waker looks for a seat only after it has seen its worker counted as asleep. */
    atomic_store(&idle->seats, count);
}

/* Wakes the lowest-numbered sleeper, as a searcher, so that the highest ones can time out. */
bool fx__idle_wake_one(fx_idle *idle);

/* Makes every worker look again, for a change that is not work: shutdown, new settings. */
void fx__idle_wake_all(fx_idle *idle);

/* For work that piles up although someone is counted as searching: that searcher, or the thread
 * that was waking it, may be frozen. */
void fx__idle_insist(fx_idle *idle);

static inline int fx__idle_searchers(fx_idle *idle) {
    /* Model: callers have just written the counts, or use them as a hint. */
    return (int)(atomic_load(&idle->counts) >> 32);
}

static inline bool fx__idle_has_sleepers(fx_idle *idle) {
    /* Model: only a hint. */
    return (uint32_t)atomic_load(&idle->counts) != 0;
}

static inline _Atomic(uint64_t) *fx__idle_word(fx_idle *idle, unsigned index) {
    return &idle->asleep[index / FX_IDLE_WORD_BITS];
}

static inline uint64_t fx__idle_bit(unsigned index) {
    return UINT64_C(1) << (index % FX_IDLE_WORD_BITS);
}

/* True only between fx__idle_sleep()'s start and its return. */
static inline bool fx__idle_is_asleep(fx_idle *idle, unsigned index) {
    /* Model: passes with acquire. Its pools fit one word, which a worker has written just before it
     * sleeps; a join that is about to sleep has not, in a window that few schedules reach. */
    return atomic_load(fx__idle_word(idle, index)) & fx__idle_bit(index);
}

/* Whether someone sleeps and nobody searches. */
static inline bool fx__idle_needs_wake(fx_idle *idle) {
    int64_t counts = atomic_load(&idle->counts);
    return counts < FX_SEARCHER && (uint32_t)counts != 0;
}

static inline void fx__idle_notify(fx_idle *idle) {
    if (fx__unlikely(fx__idle_needs_wake(idle)))
        fx__idle_wake_one(idle);
}

static inline void fx__idle_search(fx_idle *idle) {
    /* Model: a producer that misses this only wakes a sleeper needlessly. */
    atomic_fetch_add(&idle->counts, FX_SEARCHER);
}

/* Ends a search. Producers may have relied on us, so the last searcher hands over to a sleeper if
 * work remains. */
static inline void fx__idle_found(fx_idle *idle) {
    atomic_fetch_sub(&idle->counts, FX_SEARCHER);
    if (fx__idle_needs_wake(idle) && idle->ops.has_work(idle->pool))
        fx__idle_wake_one(idle);
}

/* A searcher sleeps, unless there is work, and returns as a searcher. It may return early.
 * Returns whether it parked. */
bool fx__idle_sleep(fx_idle *idle, unsigned index, int64_t deadline);

#endif
