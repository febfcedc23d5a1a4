/* A pool's worker that only waited for a task queued behind it could wait for ever. So it runs that
 * task itself, where that delays nothing or nobody else can. */
#ifndef FX_TASK_HELP_H
#define FX_TASK_HELP_H

#include "core/task/future.h"

/* Runs the queued work of the caller's pool that `future` needs, or sees it taken by other workers.
 * A caller that `may_leave` before the future ends runs none that a free worker could.
 *
 * Returns 0 once the future needs no more help, and otherwise -EINTR, -ETIMEDOUT or -EDEADLK. */
int fx__future_help(fx_future *future, int64_t deadline, bool may_leave);

#endif
