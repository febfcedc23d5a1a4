/* Under FX_PIN_AUTO every CPU but one has a worker, and the last is left for the caller. Callers
 * are not pinned, so when one turns up on a worker's CPU, that worker moves to the vacant one. The
 * kernel would move the caller in the end, but only after many milliseconds at half speed. */
#ifndef FX_FORKJOIN_VACANCY_H
#define FX_FORKJOIN_VACANCY_H

#include "forkjoin/pool.h"

#include <sched.h>

/* For a pool whose workers have started. Nothing ever moves unless FX_PIN_AUTO pinned them. */
void fx__vacancy_init(fx_forkjoin *pool);

/* Moves the worker on `cpu`, if there is one, to the vacant CPU. */
void fx__vacate(fx_forkjoin *pool, int cpu);

/* Called by the holder of seat 0, whose lease guards all of this. */
static inline void fx__make_room_for_caller(fx_forkjoin *pool) {
    if (!pool->follows_caller)
        return;
    int cpu = sched_getcpu();
    if (fx__unlikely(cpu != pool->workers[0].cpu))
        fx__vacate(pool, cpu);
}

#endif
