/** @file
 * Running a batch of tasks and waiting for it. Each call is a scope, opened and closed.
 *
 * So neither returns while a body that borrows its `arg` is running, and a worker may call them on
 * its own pool. Tasks are handed over in order, under the executor's rejection policy. If one is
 * refused, or the caller is interrupted, the rest are cancelled and that error is returned; earlier
 * tasks may have run.
 *
 * After -EINVAL or -ECHILD nothing has run. After any other return each task's `cleanup` runs
 * exactly once, also for the tasks that were never handed over. */
#ifndef FASTEXEC_INVOKE_H
#define FASTEXEC_INVOKE_H

#include <fastexec/executor.h>

FX_BEGIN_DECLS

/**
 * Runs `count` tasks and waits for them all, whatever their outcomes.
 *
 * @param executor      Runs them.
 * @param tasks         The tasks.
 * @param count         May be 0.
 * @param timeout       Nanoseconds for the whole batch, or FX_FOREVER. Tasks that have not ended
 *                      by then are cancelled, which is no error. With 0 or less none runs.
 * @param[out] futures  On success receives `count` futures, all ended, in the order of the tasks;
 *                      give each to fx_future_release(). On failure it holds no handle.
 * @return 0, -EINTR, or an error of fx_executor_submit().
 */
FX_API int fx_executor_invoke_all(fx_executor *executor, const fx_task *tasks, size_t count,
                                  int64_t timeout, fx_future **futures);

/**
 * Runs `count` tasks until one succeeds, and cancels the rest.
 *
 * @param executor      Runs them.
 * @param tasks         The tasks.
 * @param count         At least 1.
 * @param timeout       Nanoseconds for the whole batch, or FX_FOREVER.
 * @param[out] winner   Receives an ended future, for fx_future_release(), if the call returns 0 or
 *                      FX_FAILED. Its task's `cleanup` waits for that, so the result stays valid.
 * @retval 0            `winner` is the first task that succeeded.
 * @retval FX_FAILED    None succeeded, and `winner` is the last that failed.
 * @retval -ECANCELED   Every task was discarded, or cancelled by fx_executor_shutdown_now().
 * @retval -ETIMEDOUT   None succeeded in time.
 * @return Or -EINTR, or an error of fx_executor_submit().
 */
FX_API int fx_executor_invoke_any(fx_executor *executor, const fx_task *tasks, size_t count,
                                  int64_t timeout, fx_future **winner);

FX_END_DECLS

#endif
