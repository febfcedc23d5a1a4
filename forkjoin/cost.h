/* What each loop has lately cost, so that one too short to share never pays for trying. Entries are
 * hints: a wrong or lost one costs time, and is corrected by the next measurement. */
#ifndef FX_FORKJOIN_COST_H
#define FX_FORKJOIN_COST_H

#include "core/base/cpu.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    FX_COST_BUCKET_BITS = 8,
    FX_COST_WAYS = 4
};

typedef union {
    uint64_t word;
    struct {
        uint32_t key; /* never 0 */
        float ticks_per_item;
    };
} fx_cost;

/* Zero to start. Every access is relaxed and pairs with nothing, since nothing else is read on the
 * strength of it. */
typedef struct {
    alignas(FX_CACHE_LINE) _Atomic(uint64_t) buckets[1 << FX_COST_BUCKET_BITS][FX_COST_WAYS];
    alignas(FX_CACHE_LINE) _Atomic(uint64_t) streak, streak_end; /* in ticks */
} fx_costs;

/* Loops are told apart by their body and by the magnitude of their length, which is not 0. */
static inline uint32_t fx__cost_key(uintptr_t body, size_t count) {
    uint64_t both = (uint64_t)body * 64 + (unsigned)__builtin_clzll(count);
    return (uint32_t)(both * UINT64_C(0x9e3779b97f4a7c15) >> 32) | 1;
}

static inline _Atomic(uint64_t) *fx__cost_bucket(fx_costs *costs, uint32_t key) {
    return costs->buckets[key >> (32 - FX_COST_BUCKET_BITS)];
}

/* Ticks for each item, or 0 if the loop is unknown. */
static inline float fx__cost_of(fx_costs *costs, uint32_t key) {
    _Atomic(uint64_t) *bucket = fx__cost_bucket(costs, key);
    for (int way = 0; way < FX_COST_WAYS; way++) {
        fx_cost entry = {atomic_load_explicit(&bucket[way], memory_order_relaxed)};
        if (fx__likely(entry.key == key))
            return entry.ticks_per_item;
    }
    return 0;
}

void fx__cost_record(fx_costs *costs, uint32_t key, uint64_t ticks, size_t count);

/* The streak is the time spent in loops, close together, that ran serially only because the workers
 * were asleep. Returns its length at `now`. */
uint64_t fx__streak(fx_costs *costs, uint64_t now);
void fx__streak_extend(fx_costs *costs, uint64_t began, uint64_t ended);

#endif
