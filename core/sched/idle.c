/* Model: only the bit and the counts of a sleeper, and the number of seats, need seq_cst. The rest
 * has it by default, on paths that end in a system call. */
#include "core/sched/idle.h"

#include <errno.h>
#include <stdlib.h>

int fx__idle_init(fx_idle *idle, unsigned capacity, fx_idle_ops ops, void *pool) {
    idle->ops = ops;
    idle->pool = pool;
    idle->asleep =
        (_Atomic(uint64_t) *)calloc(capacity / FX_IDLE_WORD_BITS + 1, sizeof *idle->asleep);
    return idle->asleep ? 0 : -ENOMEM;
}

void fx__idle_destroy(fx_idle *idle) {
    free(idle->asleep);
}

static fx_parker *parker_of(fx_idle *idle, unsigned index) {
    return idle->ops.parker_of(idle->pool, index);
}

/* Makes a sleeper a searcher. Of the sleeper itself and any wakers, one succeeds. */
static bool rouse(fx_idle *idle, unsigned index) {
    uint64_t bit = fx__idle_bit(index);
    if (!fx__idle_is_asleep(idle, index) ||
        !(atomic_fetch_and(fx__idle_word(idle, index), ~bit) & bit))
        return false;
    atomic_fetch_add(&idle->counts, FX_SEARCHER - FX_SLEEPER);
    return true;
}

bool fx__idle_wake_one(fx_idle *idle) {
    unsigned seats = atomic_load(&idle->seats);
    for (unsigned base = 0; base < seats; base += FX_IDLE_WORD_BITS) {
        for (uint64_t bits; (bits = atomic_load(fx__idle_word(idle, base))) != 0;) {
            unsigned index = base + (unsigned)__builtin_ctzll(bits);
            if (!rouse(idle, index))
                continue;
            atomic_fetch_add(&idle->wakes, 1);
            fx__unpark(parker_of(idle, index));
            return true;
        }
    }
    return false;
}

void fx__idle_wake_all(fx_idle *idle) {
    unsigned seats = atomic_load(&idle->seats);
    for (unsigned index = 0; index < seats; index++)
        fx__unpark(parker_of(idle, index));
}

void fx__idle_insist(fx_idle *idle) {
    if (fx__idle_wake_one(idle))
        return;
    /* Every sleeper has been chosen already, so finish whichever wakes are half done. */
    unsigned seats = atomic_load(&idle->seats);
    for (unsigned index = 0; index < seats; index++) {
        fx_parker *parker = parker_of(idle, index);
        if (atomic_load(&parker->state) != FX_AWAKE) {
            fx_resume again = {parker, parker->ops};
            fx__notify(parker);
            fx__resume(again);
        }
    }
}

bool fx__idle_sleep(fx_idle *idle, unsigned index, int64_t deadline) {
    atomic_fetch_add(&idle->counts, FX_SLEEPER - FX_SEARCHER);
    atomic_fetch_or(fx__idle_word(idle, index), fx__idle_bit(index));
    /* Pairs with fx__idle_notify(): either the producer sees our bit, or we see its work. */
    bool parks = !idle->ops.has_work(idle->pool);
    if (parks)
        fx__park(parker_of(idle, index), deadline);
    rouse(idle, index);
    return parks;
}
