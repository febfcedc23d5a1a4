/* The thread that looks for stalled workers, in a crew that has an `on_stall` hook. */
#ifndef FX_EXECUTOR_STALLS_H
#define FX_EXECUTOR_STALLS_H

#include <fastexec/executor.h>

/* Before the first worker is added. Does nothing without a hook. Returns 0, -EINVAL or -ENOMEM. */
int fx__stalls_init(fx_executor *crew, fx_stall_hook hook, int64_t threshold);

/* The last step in making a crew, before any worker runs. Without a hook it starts nothing. Returns
 * 0 or -errno, with the cause in fx_error_detail(). */
int fx__stalls_start(fx_executor *crew);

/* After termination. Joins the thread, if there is one. */
void fx__stalls_stop(fx_executor *crew);

void fx__stalls_free(fx_executor *crew);

uint64_t fx__stalls_reported(fx_executor *crew);

#endif
