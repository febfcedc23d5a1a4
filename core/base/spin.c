#include "core/base/spin.h"

#include "core/base/clock.h"
#include "core/base/cpu.h"
#include "core/base/futex.h"

#include <sched.h>
#include <sys/param.h>

enum {
    POLLS_PER_CLOCK = 8, /* so that reading the clock adds little to the delay of an answer */
    SWITCH_TIME = 1000,  /* a yield that takes longer than this has run another thread */
    LONG_TURN = 500000,  /* and longer than this, one that is not working with us */
    FREE_MISSES = 2,     /* then each miss doubles the number of spins forgone */
    MOST_MISSES = FREE_MISSES + 8,
};

_Atomic(int64_t) fx__spin_limit = FX_FOREVER;

/* How long to spin this time. */
static int64_t allowance(fx_spin *spin, fx_backoff *backoff, int64_t time) {
    if (spin->forbidden)
        return 0;
    if (backoff->skip > 0) {
        backoff->skip--;
        return 0;
    }
    int64_t limit = atomic_load(&fx__spin_limit);
    return MIN(time, limit);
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

static bool poll_for(int64_t time, bool (*ready)(void *), void *arg, int64_t deadline) {
    for (int64_t end = 0;;) {
        for (int i = 0; i < POLLS_PER_CLOCK; i++) {
            if (ready(arg))
                return true;
            fx__pause();
        }
        int64_t now = fx_now();
        if (!end)
            end = fx__later(now, time);
        if (now >= end || now >= deadline)
            return false;
    }
}

bool fx__spin_until(fx_spin *spin, int64_t time, bool (*ready)(void *), void *arg,
                    int64_t deadline) {
    fx_spin fresh = {0};
    spin = spin ? spin : &fresh;
    time = allowance(spin, &spin->pausing, time);
    return time > 0 && learn(&spin->pausing, poll_for(time, ready, arg, deadline));
}

bool fx__yield_until(fx_spin *spin, bool (*ready)(void *), void *arg, int64_t deadline) {
    int64_t left = allowance(spin, &spin->yielding, FX_WAKE_DELAY);
    if (left == 0)
        return false;
    for (int64_t now = fx_now(); left > 0 && now < deadline;) {
        int64_t began = now;
        if (!spin->crowded && poll_for(SWITCH_TIME, ready, arg, deadline))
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

void fx__pause_for(int64_t time) {
    for (int64_t end = fx__deadline(time); !fx__expired(end);)
        fx__pause();
}

void fx__nap(void) {
    static _Atomic(uint32_t) never_woken;
    fx__futex_wait(&never_woken, 0, fx__deadline(FX_WAKE_DELAY));
}
