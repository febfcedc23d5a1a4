/* Tasks submitted to a pool's workers, each with a future. The inbox and the future's states are
 * the executor's. Its run queue is not: a worker here takes one entry at a time, so two counters do
 * for the batches, runners and limits that it has. */
#ifndef FX_FORKJOIN_SUBMIT_H
#define FX_FORKJOIN_SUBMIT_H

#include "core/sched/inbox.h"
#include "core/task/future.h"

#include <fastexec/forkjoin.h>

/* Outlives its pool while a future refers to `owner`. */
typedef struct {
    fx_future_owner owner;
    fx_forkjoin *pool;
    fx_inbox inbox;
    alignas(FX_CACHE_LINE) _Atomic(uint64_t) released; /* places in the inbox given back */
    _Atomic(size_t) entries;                           /* in the inbox, or taken and running */
    fx_wait_queue drained;
} fx_submissions;

/* NULL if there is no memory. Freed by releasing its owner. */
fx_submissions *fx__submissions_create(fx_forkjoin *pool, const fx_forkjoin_config *settings);

/* The rest accept NULL, which is what a team has. */
bool fx__submissions_pending(fx_submissions *queue);

/* The oldest entry, for fx__submission_run(), or NULL. */
fx_future *fx__submissions_take(fx_submissions *queue);
void fx__submission_run(fx_submissions *queue, fx_future *future);

/* For a worker about to sleep: passes over a stalled submitter and gives back memory. */
void fx__submissions_tidy(fx_submissions *queue);

/* Waits until every submitted task has ended. */
void fx__submissions_drain(fx_submissions *queue);

#endif
