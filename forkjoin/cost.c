#include "forkjoin/cost.h"

#include <fastexec/time.h>

#include <sys/param.h>

/* If the gap after a loop is this many times its length, sharing it saves the program only a few
 * percent, which is no reason to keep workers spinning. */
enum {
    GAP_FACTOR = 16
};

static _Atomic(uint64_t) *slot_for(fx_costs *costs, uint32_t key, uint64_t random) {
    _Atomic(uint64_t) *bucket = fx__cost_bucket(costs, key);
    for (int way = 0; way < FX_COST_WAYS; way++) {
        fx_cost entry = {atomic_load_explicit(&bucket[way], memory_order_relaxed)};
        if (entry.key == key || entry.key == 0)
            return &bucket[way];
    }
    return &bucket[random % FX_COST_WAYS];
}

void fx__cost_record(fx_costs *costs, fx_loop_id loop, uint64_t time) {
    /* Loops of over four seconds are all treated alike. */
    uint64_t known = fx__cost_of(costs, loop), cost = MIN(time, UINT32_MAX - 1);
    /* Leave the line clean for other threads while the estimate holds. */
    if (cost > known - known / 5 && cost < known + known / 4)
        return;
    /* Estimates rise at once and fall by halves: wrongly sharing a loop wastes microseconds, but
     * wrongly keeping one wastes a part of however long it is. */
    cost = MAX(cost, known / 2) * FX_COST_LEAST_LENGTH / loop.length + 1;
    fx_cost entry = {.key = loop.key, .time = (uint32_t)cost};
    atomic_store_explicit(slot_for(costs, loop.key, time >> 4), entry.word, memory_order_relaxed);
}

void fx__cost_forget(fx_costs *costs, fx_loop_id loop) {
    fx_cost unknown = {.key = loop.key};
    if (fx__cost_of(costs, loop))
        atomic_store_explicit(slot_for(costs, loop.key, 0), unknown.word, memory_order_relaxed);
}

static uint64_t streak_at(fx_costs *costs, int64_t time) {
    if (time > atomic_load_explicit(&costs->streak_expiry, memory_order_relaxed))
        return 0;
    return atomic_load_explicit(&costs->streak, memory_order_relaxed);
}

uint64_t fx__streak(fx_costs *costs) {
    return streak_at(costs, fx_now());
}

void fx__streak_extend(fx_costs *costs, uint64_t time, int64_t spin) {
    int64_t now = fx_now(), longest_gap = MIN(spin, (int64_t)time * GAP_FACTOR);
    uint64_t streak = streak_at(costs, now - (int64_t)time) + time;
    atomic_store_explicit(&costs->streak, streak, memory_order_relaxed);
    atomic_store_explicit(&costs->streak_expiry, now + longest_gap, memory_order_relaxed);
}
