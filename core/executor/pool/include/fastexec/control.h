/** @file
 * Reading and changing a thread pool's settings while it runs.
 *
 * None of these interrupts a task. Each returns -EINVAL and changes nothing if the result would be
 * an invalid config (so raise max before core, and lower core before max), and -ENOTSUP on a fiber
 * executor. A queue has only the rejection policy. */
#ifndef FASTEXEC_CONTROL_H
#define FASTEXEC_CONTROL_H

#include <fastexec/executor.h>

FX_BEGIN_DECLS

/**
 * Sets `core_threads`. Raising it starts threads for the tasks that wait; after lowering it, the
 * surplus threads leave once they have been idle for the keep-alive.
 */
FX_API int fx_executor_set_core_threads(fx_executor *executor, int core_threads);

/**
 * Sets `max_threads`. After lowering it, surplus threads leave at once if idle, and otherwise when
 * their task ends.
 */
FX_API int fx_executor_set_max_threads(fx_executor *executor, int max_threads);

/** Sets `keep_alive`, also for the threads that are idle now. */
FX_API int fx_executor_set_keep_alive(fx_executor *executor, int64_t keep_alive);

/** Sets `core_timeout`, also for the threads that are idle now. */
FX_API int fx_executor_set_core_timeout(fx_executor *executor, bool core_timeout);

/** Sets `rejection`, from the next task that is rejected. */
FX_API int fx_executor_set_rejection(fx_executor *executor, fx_rejection rejection);

/** Gives the present `core_threads`, with FX_AUTO resolved. Returns -EINVAL for NULL. */
FX_API int fx_executor_get_core_threads(fx_executor *executor, int *core_threads);

/** Gives the present `max_threads`, with FX_AUTO resolved. Returns -EINVAL for NULL. */
FX_API int fx_executor_get_max_threads(fx_executor *executor, int *max_threads);

/** Gives the present `keep_alive`. Returns -EINVAL for NULL. */
FX_API int fx_executor_get_keep_alive(fx_executor *executor, int64_t *keep_alive);

/** Gives the present `core_timeout`. Returns -EINVAL for NULL. */
FX_API int fx_executor_get_core_timeout(fx_executor *executor, bool *core_timeout);

/** Gives the present `rejection`. Returns -EINVAL for NULL. */
FX_API int fx_executor_get_rejection(fx_executor *executor, fx_rejection *rejection);

/** Starts one idle thread if there are fewer than the core. Returns 1, 0, or an error. */
FX_API int fx_executor_prestart(fx_executor *executor);

/**
 * Starts idle threads up to the core, and returns how many. If one cannot be started this returns
 * the error, and those before it stay.
 */
FX_API int fx_executor_prestart_all(fx_executor *executor);

FX_END_DECLS

#endif
