/* Parallel loops: whether to share one at all. */
#include "forkjoin/loop.h"

#include "core/base/error.h"
#include "forkjoin/split.h"
#include "forkjoin/ticks.h"

/* The shortest loops that gain from a worker that is spinning, and from one that must be woken. */
#define WORTH_SHARING FX_TICKS(1100)
#define WORTH_WAKING FX_TICKS(60000)

enum {
    SAMPLE_FRACTION = 8, /* of a short loop, timed to see that it still is short */
    AUDIT_PERIOD = 16,   /* one short loop in so many is timed whole */
};

static int status(fx_range_outcome outcome) {
    return outcome.cancelled ? -ECANCELED : 0;
}

static __attribute__((noinline)) int run_shared(fx_place *place, fx_range range, uint32_t key,
                                                float cost) {
    fx_range_outcome outcome = fx__split_adaptively(place, &range, cost);
    if (!outcome.cancelled)
        fx__cost_record(&place->pool->costs, key, outcome.ticks, range.end - range.begin);
    return status(outcome);
}

/* Runs on the caller a loop expected to take less than `limit`, unless its first part shows that
 * it will not. */
static inline int run_short(fx_place *place, fx_range range, uint32_t key, uint64_t limit) {
    size_t count = range.end - range.begin;
    size_t middle = range.begin + fx__round_chunk((count - 1) / SAMPLE_FRACTION + 1);
    uint64_t began = fx__ticks();
    range.body(range.begin, middle, range.arg);
    if (fx__unlikely(fx__ticks() - began > limit)) {
        range.begin = middle;
        return run_shared(place, range, key, 0);
    }
    range.body(middle, range.end, range.arg);
    /* The clock's lowest bits may be constant. */
    if (limit == WORTH_WAKING || (began >> 6) % AUDIT_PERIOD == 0) {
        uint64_t ended = fx__ticks();
        fx__cost_record(&place->pool->costs, key, ended - began, count);
        if (limit == WORTH_WAKING)
            fx__streak_extend(&place->pool->costs, began, ended);
    }
    return 0;
}

static inline int run_adaptively(fx_place *place, fx_range range, uintptr_t identity) {
    fx_forkjoin *pool = place->pool;
    size_t count = range.end - range.begin;
    if (fx__unlikely(fx__group_stopped(place->group)))
        return -ECANCELED;
    if (count == 1 || (pool->parallelism == 1 && !place->group)) {
        range.body(range.begin, range.end, range.arg);
        return 0;
    }
    uint32_t key = fx__cost_key(identity, count);
    float cost = fx__cost_of(&pool->costs, key), ticks = cost * (float)count;
    if (fx__likely(cost > 0 && ticks < WORTH_SHARING))
        return run_short(place, range, key, 4 * WORTH_SHARING);
    if (cost > 0 && ticks < WORTH_WAKING && fx__idle_needs_wake(&pool->idle) &&
        (uint64_t)ticks + fx__streak(&pool->costs, fx__ticks()) < WORTH_WAKING)
        return run_short(place, range, key, WORTH_WAKING);
    return run_shared(place, range, key, cost);
}

static int run_loop(fx_forkjoin *pool, fx_range range, size_t grain, uintptr_t identity) {
    if (range.begin >= range.end)
        return 0;
    fx_waiter *self = fx__waiter();
    fx_place place;
    fx__place_enter(&place, self, fx__forkjoin_for(pool, self->forkjoin));
    int error = grain ? status(fx__split_evenly(&place, &range, grain))
                      : run_adaptively(&place, range, identity);
    fx__place_leave(&place, self);
    return error;
}

int fx__adaptive_for(fx_forkjoin *pool, size_t begin, size_t end, fx_range_fn body, void *arg,
                     uintptr_t identity) {
    return run_loop(pool, (fx_range){body, arg, begin, end}, 0, identity);
}

__attribute__((flatten)) int fx_parallel_for(fx_forkjoin *pool, size_t begin, size_t end,
                                             size_t grain, fx_range_fn body, void *arg) {
    if (!body)
        return fx__fail(-EINVAL, "body is NULL");
    return run_loop(pool, (fx_range){body, arg, begin, end}, grain, (uintptr_t)body);
}
