#include "core/base/spin.h"

#include "core/base/clock.h"
#include "core/base/cpu.h"

#include <sched.h>

enum {
    PAUSES = 48, /* between looks at the clock: a microsecond or two */
    PATIENCE = 3,
    SWITCH_TIME = 900,  /* a yield that takes longer than this has run another thread */
    LONG_TURN = 500000, /* and longer than this, one that is not working with us */
    FREE_MISSES = 2,    /* then each miss doubles the number of spins forgone */
    MOST_MISSES = FREE_MISSES + 8,
};

/* About what it costs to sleep and be woken. */
_Atomic(int64_t) fx__spin_limit = 40000;

/* How long to spin this time. */
static int64_t allowance(fx_backoff *backoff) {
    if (backoff->skip == 0)
        return atomic_load(&fx__spin_limit);
    backoff->skip--;
    return 0;
}

static bool learn(fx_backoff *backoff, bool paid) {
    if (paid)
        backoff->misses = 0;
    else if (backoff->misses < MOST_MISSES)
        backoff->misses++;
    if (backoff->misses > FREE_MISSES)
        backoff->skip = (uint16_t)(1U << (backoff->misses - FREE_MISSES));
    return paid;
}

static bool poll_briefly(bool (*ready)(void *), void *arg) {
    for (int i = 0; i < PAUSES; i++) {
        if (ready(arg))
            return true;
        fx__pause();
    }
    return false;
}

bool fx__spin_until(fx_spin *spin, bool (*ready)(void *), void *arg, int64_t deadline) {
    bool patient = spin->patient && spin->pausing.misses < MOST_MISSES;
    int64_t limit = allowance(&spin->pausing) * (patient ? PATIENCE : 1);
    if (limit == 0)
        return false;
    for (int64_t end = 0; !poll_briefly(ready, arg);) {
        int64_t now = fx_now();
        if (!end)
            end = now + limit;
        if (now >= end || now >= deadline)
            return learn(&spin->pausing, false);
    }
    return learn(&spin->pausing, true);
}

bool fx__yield_until(fx_spin *spin, bool (*ready)(void *), void *arg, int64_t deadline) {
    int64_t left = allowance(&spin->yielding);
    if (left == 0)
        return false;
    for (int64_t now = fx_now(); left > 0 && now < deadline;) {
        int64_t began = now;
        if (!spin->crowded && poll_briefly(ready, arg))
            return learn(&spin->yielding, true);
        int64_t yielded = fx_now();
        sched_yield();
        now = fx_now();
        spin->crowded = now - yielded > SWITCH_TIME;
        if (now - yielded > LONG_TURN)
            break;
        if (ready(arg))
            return learn(&spin->yielding, true);
        /* Another thread's turn costs us only the switch. */
        left -= spin->crowded ? yielded - began + 2 * SWITCH_TIME : now - began;
    }
    return learn(&spin->yielding, false);
}
