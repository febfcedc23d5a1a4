/* Parallel loops: whether to share one at all. */
#include "forkjoin/algorithms/loop.h"

#include "core/base/error.h"
#include "forkjoin/algorithms/split.h"
#include "forkjoin/algorithms/stopwatch.h"
#include "forkjoin/worker.h"

/* The shortest loop that gains from a spinning worker. Handing half over and hearing back take a
 * few cache misses each. */
#define WORTH_SHARING ((uint64_t)FX_US(1.2))

/* The shortest that gains from a sleeping one, which takes about this long to arrive. */
#define WORTH_WAKING ((uint64_t)FX_US(60))

enum {
    SAMPLE_FRACTION = 8, /* of a short loop, timed to see that it still is short */
    VECTOR = 16,         /* floats in the widest; the sample ends on a whole one */
    AUDIT_PERIOD = 16,   /* one short loop in so many is timed whole */
};

typedef struct {
    fx_range range;
    fx_range_fn alone; /* see fx__adaptive_for() */
    uint64_t identity;
} loop;

static int status(fx_range_outcome outcome) {
    return outcome.cancelled ? -ECANCELED : 0;
}

/* Shares `rest`, which is `expected` to take so long, of a loop that has already `spent` some time.
 */
static __attribute__((noinline)) int run_shared(fx_place *place, const fx_range *rest,
                                                fx_loop_id id, uint64_t expected, uint64_t spent) {
    fx_range_outcome outcome = fx__split_adaptively(place, rest, expected);
    if (outcome.is_lumpy)
        fx__cost_forget(&place->pool->costs, id);
    else if (!outcome.cancelled)
        fx__cost_record(&place->pool->costs, id, spent + outcome.time);
    return status(outcome);
}

/* Runs on the caller a loop expected to take less than `limit`, unless its first part shows that
 * it will not. */
FX_HOT int run_short(fx_place *place, loop job, fx_loop_id id, uint64_t limit) {
    size_t begin = job.range.begin, end = job.range.end;
    size_t sample = (end - begin - 1) / SAMPLE_FRACTION + 1;
    size_t middle = begin + (sample < VECTOR ? sample : sample & -(size_t)VECTOR);
    fx_stopwatch watch = fx__stopwatch();
    job.alone(begin, middle, job.range.arg);
    uint64_t spent = fx__lap(&watch);
    if (fx__unlikely(spent > limit))
        return run_shared(place, &(fx_range){job.range.body, job.range.arg, middle, end}, id, 0,
                          spent);
    job.alone(middle, end, job.range.arg);
    /* The clock serves as dice, but for its lowest bits, which may be constant. */
    if (limit == WORTH_WAKING || fx__unlikely((watch.ticks >> 6) % AUDIT_PERIOD == 0)) {
        spent += fx__lap(&watch);
        fx__cost_record(&place->pool->costs, id, spent);
        if (limit == WORTH_WAKING)
            fx__streak_extend(&place->pool->costs, spent, fx__forkjoin_spin(place->pool));
    }
    return 0;
}

/* Whether a loop that takes `time` would end before a worker woke, as did those just before it. */
static bool help_comes_late(fx_forkjoin *pool, uint64_t time) {
    return time < WORTH_WAKING && fx__forkjoin_needs_wake(pool) &&
           time + fx__streak(&pool->costs) < WORTH_WAKING;
}

uint64_t fx__time_alone(fx_forkjoin *pool, uint64_t expected) {
    if (fx__likely(expected && expected < WORTH_SHARING))
        return 4 * WORTH_SHARING;
    return expected && help_comes_late(pool, expected) ? WORTH_WAKING : 0;
}

FX_HOT int run_adaptively(fx_place *place, loop job) {
    fx_forkjoin *pool = place->pool;
    size_t count = job.range.end - job.range.begin;
    if (fx__unlikely(fx__group_stopped(place->group)))
        return -ECANCELED;
    if (fx__unlikely(count == 1 || (pool->parallelism == 1 && !place->group))) {
        job.alone(job.range.begin, job.range.end, job.range.arg);
        return 0;
    }
    fx_loop_id id = fx__loop_id(job.identity, count);
    uint64_t time = fx__cost_of(&pool->costs, id);
    uint64_t limit = fx__time_alone(pool, time);
    if (fx__likely(limit))
        return run_short(place, job, id, limit);
    fx_range all = job.range;
    return run_shared(place, &all, id, time, 0);
}

static __attribute__((noinline)) int run_evenly(fx_place *place, fx_range_fn body, void *arg,
                                                size_t begin, size_t end, size_t grain) {
    return status(fx__split_evenly(place, &(fx_range){body, arg, begin, end}, grain));
}

int fx__adaptive_for(fx_place *place, size_t count, fx_range_fn body, fx_range_fn alone, void *arg,
                     uint64_t identity) {
    return run_adaptively(place, (loop){{body, arg, 0, count}, alone, identity});
}

int fx_parallel_for(fx_forkjoin *pool, size_t begin, size_t end, size_t grain, fx_range_fn body,
                    void *arg) {
    if (!body)
        return fx__fail(-EINVAL, "body is NULL");
    if (fx__unlikely(begin >= end))
        return 0;
    fx_place place;
    fx__place_enter(&place, pool);
    loop job = {{body, arg, begin, end}, body, (uintptr_t)body};
    int error = fx__likely(!grain) ? run_adaptively(&place, job)
                                   : run_evenly(&place, body, arg, begin, end, grain);
    fx__place_leave(&place);
    return error;
}
