/* A worker that steals frames, as well as running its executor's jobs. */
#ifndef FX_FORKJOIN_WORKER_H
#define FX_FORKJOIN_WORKER_H

#include "core/executor/pool/pool.h"

#include <fastexec/forkjoin.h>

/* The default spin after forked work. It bridges a serial section of 200 us between two parallel
 * ones, and the wait for the slowest thread of the first. */
#define FX_SERIAL_SECTION FX_US(250)

/* How long the pool's workers stay awake after forked work. */
int64_t fx__forkjoin_spin(const fx_forkjoin *pool);

extern const fx_pool_kind fx__forkjoin_kind;

/* The context of a scheduler with these is its fx_forkjoin. */
extern const fx_sched_ops fx__forkjoin_ops;

/* Steals frames, and takes no jobs, until fx__forkjoin_stop(). */
void fx__forkjoin_serve(fx_worker *worker);

#endif
