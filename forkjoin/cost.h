/* What each loop has lately cost, so that one too short to share never pays for trying. Entries are
 * hints: a wrong or lost one costs time, and is corrected by the next measurement. Times are
 * whole nanoseconds, since the caller may trap on inexact results. */
#ifndef FX_FORKJOIN_COST_H
#define FX_FORKJOIN_COST_H

#include "core/base/cpu.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    FX_COST_BUCKET_BITS = 8,
    FX_COST_WAYS = 4,
    FX_COST_LENGTH_BITS = 8,
    FX_COST_LEAST_LENGTH = 1 << (FX_COST_LENGTH_BITS - 1)
};

/* Loops are told apart by their body and by the magnitude of their length. Within a magnitude, cost
 * is taken to follow the leading bits of the length. */
typedef struct {
    uint32_t key;    /* never 0 */
    uint32_t length; /* from FX_COST_LEAST_LENGTH to just under twice that */
} fx_loop_id;

typedef union {
    uint64_t word;
    struct {
        uint32_t key;
        uint32_t time; /* at FX_COST_LEAST_LENGTH */
    };
} fx_cost;

/* Zero to start. Every access is relaxed and pairs with nothing, since nothing else is read on the
 * strength of it. */
typedef struct {
    alignas(FX_CACHE_LINE) _Atomic(uint64_t) buckets[1 << FX_COST_BUCKET_BITS][FX_COST_WAYS];
    alignas(FX_CACHE_LINE) _Atomic(uint64_t) streak;
    _Atomic(int64_t) streak_expiry;
} fx_costs;

/* Mixes into `body` the magnitude of `count`, which is not 0. */
static inline uint64_t fx__with_magnitude(uint64_t body, size_t count) {
    return body * 64 + (unsigned)__builtin_clzll(count);
}

static inline fx_loop_id fx__loop_id(uint64_t body, size_t count) {
    uint64_t hash = fx__with_magnitude(body, count) * UINT64_C(0x9e3779b97f4a7c15);
    return (fx_loop_id){(uint32_t)(hash >> 32) | 1,
                        (uint32_t)(count << __builtin_clzll(count) >> (64 - FX_COST_LENGTH_BITS))};
}

static inline _Atomic(uint64_t) *fx__cost_bucket(fx_costs *costs, uint32_t key) {
    return costs->buckets[key >> (32 - FX_COST_BUCKET_BITS)];
}

/* The time that the whole loop should take, or 0 if it is unknown. */
static inline uint64_t fx__cost_of(fx_costs *costs, fx_loop_id loop) {
    _Atomic(uint64_t) *bucket = fx__cost_bucket(costs, loop.key);
    for (int way = 0; way < FX_COST_WAYS; way++) {
        fx_cost entry = {atomic_load_explicit(&bucket[way], memory_order_relaxed)};
        if (fx__likely(entry.key == loop.key))
            return (uint64_t)entry.time * loop.length / FX_COST_LEAST_LENGTH;
    }
    return 0;
}

void fx__cost_record(fx_costs *costs, fx_loop_id loop, uint64_t time);
void fx__cost_forget(fx_costs *costs, fx_loop_id loop);

/* The streak is the time spent in loops, close together, that ran serially only because the workers
 * were asleep. */
uint64_t fx__streak(fx_costs *costs);

/* Adds a loop that has just taken `time`. A gap longer than the workers' `spin` ends the streak,
 * since they would sleep again in it. */
void fx__streak_extend(fx_costs *costs, uint64_t time, int64_t spin);

#endif
