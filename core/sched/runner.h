/* The steps by which a runner finds its next job, for runner.c to combine. */
#ifndef FX_SCHED_RUNNER_H
#define FX_SCHED_RUNNER_H

#include "core/sched/runq.h"

/* ---- Batches (batch.c) */

/* Claims jobs from the inbox. Gives the first, and puts the rest in the runner's empty deque. */
bool fx__batch_claim(fx_runq *queue, fx_runner *runner, fx_job *job);

/* Measures the batch that has just run out, and may wait a moment for the next to gather. */
void fx__batch_end(fx_runq *queue, fx_runner *runner);

/* Tells thieves that they need not look at the runner's deque, if it is empty. */
void fx__batch_unstock(fx_runq *queue, fx_runner *runner);

/* ---- Stealing (steal.c) */

/* Any thread. Takes the oldest job of the victim's batch. */
bool fx__steal_from(fx_runq *queue, fx_runner *victim, fx_job *job);

/* For a busy runner: takes from a batch that the inbox has left far behind. */
bool fx__steal_overtaken(fx_runq *queue, fx_runner *runner, fx_job *job);

/* For an idle runner: takes from a batch whose holder is not getting through it. */
bool fx__steal_from_stalled(fx_runq *queue, fx_runner *runner, fx_job *job);

#endif
