/* Under FX_PIN_AUTO every CPU but one has a worker, and the last is left for the caller. Callers
 * are not pinned, so when one turns up on a worker's CPU, that worker moves to the vacant one. The
 * kernel would move the caller in the end, but only after many milliseconds at half speed. */
#ifndef FX_FORKJOIN_VACANCY_H
#define FX_FORKJOIN_VACANCY_H

#include "forkjoin/pool.h"

#include <sched.h>

/* For a pool whose workers have started. Nothing ever moves unless FX_PIN_AUTO pinned them. */
void fx__vacancy_init(fx_forkjoin *pool);

/* Takes the sole right to move a worker, unless another thread has it. */
static inline bool fx__hold_worker(fx_forkjoin_worker *worker) {
    return !atomic_exchange(&worker->is_held, true);
}

static inline void fx__release_worker(fx_forkjoin_worker *worker) {
    atomic_store(&worker->is_held, false);
}

/* Pins a worker that is held to `cpu`. False if the kernel refused. */
bool fx__move_worker(fx_forkjoin_worker *worker, int cpu);

/* Moves the worker on `cpu`, if there is one, to the vacant CPU. */
void fx__vacate(fx_forkjoin *pool, int cpu);

/* Called by the holder of seat 0, whose lease guards all of this. */
static inline void fx__make_room_for_caller(fx_forkjoin *pool) {
    if (!pool->moves_workers)
        return;
    int cpu = sched_getcpu();
    if (fx__unlikely(cpu != pool->workers[0].cpu))
        fx__vacate(pool, cpu);
}

#endif
