#include "core/base/spin.h"

#include "core/base/clock.h"
#include "core/base/cpu.h"

#include <sched.h>

enum {
    PAUSES = 48,       /* between yields: a microsecond or two */
    SWITCH_TIME = 900, /* a yield that takes longer than this has run another thread */
    FREE_MISSES = 2,   /* then each miss doubles the number of spins forgone */
    MOST_MISSES = FREE_MISSES + 8,
};

/* About what it costs to sleep and be woken. */
_Atomic(int64_t) fx__spin_limit = 40000;

static bool poll_briefly(bool (*ready)(void *), void *arg) {
    for (int i = 0; i < PAUSES; i++) {
        if (ready(arg))
            return true;
        fx__pause();
    }
    return false;
}

/* Yielding lets the thread we wait for run, if it shares our CPU. */
static bool poll_and_yield(fx_spin *spin, bool (*ready)(void *), void *arg, int64_t limit,
                           int64_t deadline) {
    int64_t end = 0;
    for (;;) {
        if (!spin->crowded && poll_briefly(ready, arg))
            return true;
        int64_t before = fx_now();
        if (!end)
            end = before + limit < deadline ? before + limit : deadline;
        if (before >= end)
            return false;
        sched_yield();
        spin->crowded = fx_now() - before > SWITCH_TIME;
        if (ready(arg))
            return true;
    }
}

bool fx__spin_until(fx_spin *spin, bool (*ready)(void *), void *arg, int64_t deadline) {
    if (spin->skip > 0) {
        spin->skip--;
        return false;
    }
    int64_t limit = atomic_load(&fx__spin_limit);
    if (limit > 0 && poll_and_yield(spin, ready, arg, limit, deadline)) {
        spin->misses = 0;
        return true;
    }
    if (spin->misses < MOST_MISSES)
        spin->misses++;
    if (spin->misses > FREE_MISSES)
        spin->skip = (uint16_t)(1U << (spin->misses - FREE_MISSES));
    return false;
}
