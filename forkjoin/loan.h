/* A pinned worker that another program has preempted holds up its joiner for a whole time slice,
 * and the kernel may not move it to the CPU that the joiner leaves idle. So under FX_PIN_AUTO a
 * join lends that worker its CPU for as long as it sleeps. */
#ifndef FX_FORKJOIN_LOAN_H
#define FX_FORKJOIN_LOAN_H

#include "forkjoin/pool.h"

/* Moves the worker that is running `frame` to the caller's CPU, if it is waiting for its own.
 * Returns that worker, or NULL if nobody moved. */
fx_forkjoin_worker *fx__lend_cpu(fx_forkjoin *pool, const fx_frame *frame);

/* Sends it back. NULL is ignored. */
void fx__end_loan(fx_forkjoin_worker *borrower);

#endif
