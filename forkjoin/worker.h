/* A worker that steals frames, as well as running its executor's jobs. */
#ifndef FX_FORKJOIN_WORKER_H
#define FX_FORKJOIN_WORKER_H

#include "core/executor/pool/pool.h"

extern const fx_pool_kind fx__forkjoin_kind;

/* The context of a scheduler with these is its fx_forkjoin. */
extern const fx_sched_ops fx__forkjoin_ops;

/* Steals frames, and takes no jobs, until fx__forkjoin_stop(). */
void fx__forkjoin_serve(fx_worker *worker);

#endif
