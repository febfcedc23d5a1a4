/* Counts that threads share. */
#ifndef FX_BASE_COUNTER_H
#define FX_BASE_COUNTER_H

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A statistic that one thread writes and any may read. */
typedef _Atomic(uint64_t) fx_counter;

static inline uint64_t fx__counted(fx_counter *counter) {
    /* Relaxed: pairs with fx__count_many(), and nothing else is read on the strength of it. */
    return atomic_load_explicit(counter, memory_order_relaxed);
}

static inline void fx__count_many(fx_counter *counter, uint64_t count) {
    /* Relaxed: pairs with fx__counted(); the only writer needs no locked instruction. */
    atomic_store_explicit(counter, fx__counted(counter) + count, memory_order_relaxed);
}

static inline void fx__count(fx_counter *counter) {
    fx__count_many(counter, 1);
}

static inline void fx__uncount(fx_counter *counter) {
    fx__count_many(counter, UINT64_MAX);
}

/* Takes a reference, unless the last has gone. */
static inline bool fx__add_unless_zero(_Atomic(size_t) *count) {
    size_t seen = atomic_load(count);
    while (seen > 0)
        if (atomic_compare_exchange_weak(count, &seen, seen + 1))
            return true;
    return false;
}

#endif
