/* Pauses that are spread evenly seldom open two narrow windows at once. So each round also picks a
 * few lines of the library, and pauses there often. */
#include "tests/stress/jitter.h"

#include "tests/stress/steps.h"

#include <fastexec/time.h>

#include <sched.h>
#include <stdatomic.h>
#include <string.h>
#include <time.h>

enum {
    /* Pauses for each thread, so that a round cannot crawl for ever. */
    BUDGET = 1000
};

static uint64_t salt;
static int step_odds, line_odds;
static _Atomic(uint64_t) threads;

static void pause_somehow(dice *d) {
    if (one_in(d, 4)) {
        nanosleep(&(struct timespec){0, below(d, (int)FX_US(100))}, NULL);
    } else if (one_in(d, 3)) {
        sched_yield();
    } else {
        for (int64_t until = fx_now() + below(d, (int)FX_US(5)); fx_now() < until;)
            continue;
    }
}

static void watch(const step *s) {
    static _Thread_local dice own;
    static _Thread_local int pauses;
    if (!own.state)
        own.state =
            roll(&(dice){salt + atomic_fetch_add_explicit(&threads, 1, memory_order_relaxed)});
    bool chosen = one_in(&(dice){salt + (uint64_t)s->line * 256 + strlen(s->function)}, line_odds);
    if (pauses < BUDGET && one_in(&own, chosen ? 3 : step_odds)) {
        pauses++;
        pause_somehow(&own);
    }
}

void jitter_start(dice *d) {
    salt = roll(d);
    step_odds = (int)ONE_OF(d, 30, 300, 3000, 30000);
    line_odds = (int)ONE_OF(d, 10, 30, 100, 1000000);
    if (!one_in(d, 6))
        steps_watch(watch);
}
