/** @file
 * Scopes: subtasks on any executor that succeed, fail and are cancelled together.
 *
 * One thread or fiber at a time joins or closes a scope, and never from a subtask or from a
 * continuation of one. Any may fork or cancel, the subtasks included. */
#ifndef FASTEXEC_SCOPE_H
#define FASTEXEC_SCOPE_H

#include <fastexec/executor.h>

FX_BEGIN_DECLS

/** A scope. */
typedef struct fx_scope fx_scope;

/** What cancels a scope, and with it the subtasks that have not ended. */
typedef enum fx_scope_policy {
    FX_SCOPE_ALL_SUCCEED,   /**< The first subtask that fails or is cancelled. */
    FX_SCOPE_FIRST_SUCCESS, /**< The first that succeeds. */
    FX_SCOPE_AWAIT_ALL      /**< No subtask does. */
} fx_scope_policy;

/**
 * Opens a scope, to be given to fx_scope_close(). The executor must outlive its forks.
 *
 * An interrupt of the calling task, until that returns, cancels the scope.
 *
 * @param[out] scope  Receives it; unchanged on failure.
 * @param executor    Runs the subtasks.
 * @param policy      See fx_scope_policy.
 * @param timeout     Nanoseconds from now until the scope is cancelled, or FX_FOREVER.
 * @return 0, -EINVAL, -ENOMEM, -ECHILD, or -EAGAIN if the timer thread could not be started.
 */
FX_API int fx_scope_open(fx_scope **scope, fx_executor *executor, fx_scope_policy policy,
                         int64_t timeout);

/**
 * fx_executor_submit() as a subtask, with the same returns. A refusal also counts as a subtask that
 * has failed with that error, so no join can overlook it.
 *
 * Once the scope is cancelled this succeeds, but runs nothing and gives a cancelled future. A wait
 * for room under FX_REJECT_BLOCK ends in the same way at the scope's timeout.
 *
 * `future` may be NULL. A handle may outlive the scope, but keeps its memory: 128 bytes a subtask.
 */
FX_API int fx_scope_fork(fx_scope *scope, fx_call_fn fn, void *arg, fx_future **future);

/** fx_scope_fork() for a task in full. One with a `cleanup` owns its `arg`; any other borrows it.
 */
FX_API int fx_scope_fork_task(fx_scope *scope, const fx_task *task, fx_future **future);

/**
 * Waits until every subtask has ended or the scope is cancelled. Cancelled bodies may still be
 * running. A worker of the scope's own pool runs the subtasks that are still queued.
 *
 * It may be called again, and unless the scope is cancelled more subtasks may be forked.
 *
 * @param scope        The scope.
 * @param[out] result  On success receives the winner's result under FX_SCOPE_FIRST_SUCCESS, and
 *                     otherwise NULL. The winner's `cleanup` waits for the close. May be NULL.
 * @retval 0           The policy is met.
 * @retval FX_FAILED   A failure or a refused fork broke it; fx_scope_error() gives the first, which
 * counts as read.
 * @retval -ECANCELED  The scope was cancelled, or so were the subtasks that the policy needed.
 * @retval -ETIMEDOUT  The timeout passed, even if every subtask had succeeded.
 * @retval -EINTR      The calling task is interrupted.
 * @retval -EDEADLK    Only the caller could run a subtask, and its stack has no room for that.
 * @retval -ECHILD     The executor belongs to the parent of this forked process.
 * @retval -EINVAL     scope is NULL, or a first success is wanted and nothing was forked.
 */
FX_API int fx_scope_join(fx_scope *scope, void **result);

/** What the subtask returned for which the last join gave FX_FAILED; else 0. -EINVAL for NULL. */
FX_API int fx_scope_error(fx_scope *scope);

/** Cancels the scope, interrupting its running subtasks. Does not wait. NULL is ignored. */
FX_API void fx_scope_cancel(fx_scope *scope);

/**
 * Cancels what has not ended, waits for the bodies that borrow their `arg`, and frees the scope.
 * The wait cannot be interrupted. Bodies that own their `arg` are left to finish by themselves.
 * Failures that nobody has read go to `on_failure`. NULL is ignored, and so is a scope that was
 * inherited through `fork()`.
 */
FX_API void fx_scope_close(fx_scope *scope);

FX_END_DECLS

#endif
