/** @file
 * The outcome of a task. Any number of threads may use one future at once. */
#ifndef FASTEXEC_FUTURE_H
#define FASTEXEC_FUTURE_H

#include <fastexec/version.h>

#include <stdbool.h>
#include <stdint.h>

FX_BEGIN_DECLS

/** A handle to an outcome. It may outlive its executor; give it to fx_future_release(). */
typedef struct fx_future fx_future;

/** What fx_future_state() returns. A future leaves FX_FUTURE_PENDING once, for good. */
enum {
    FX_FUTURE_PENDING,   /**< Waiting or running. */
    FX_FUTURE_SUCCEEDED, /**< The task returned 0. */
    FX_FUTURE_FAILED,    /**< The task returned something else. */
    FX_FUTURE_CANCELLED  /**< Cancelled or discarded. A body that had started may still run. */
};

/**
 * Waits for the outcome. The caller then sees the task's writes, unless it was cancelled.
 *
 * A worker that waits with FX_FOREVER runs the tasks that the future needs and that are still
 * queued in its own pool, if no other worker is free to. It may also run the future's own task
 * where that can delay no interrupt or timeout.
 *
 * @param future       The future.
 * @param timeout      Nanoseconds; 0 or less only polls.
 * @param[out] result  Receives the result on success. May be NULL.
 * @retval 0           The task succeeded.
 * @retval FX_FAILED   The task failed; see fx_future_error(). The failure now counts as read.
 * @retval -ECANCELED  The task was cancelled.
 * @retval -ETIMEDOUT  It is still pending, and is left alone.
 * @retval -EINTR      It is still pending, and the calling task is interrupted.
 * @retval -EDEADLK    Only the caller could run such a task, and its stack has no room for that.
 * @retval -ECHILD     It is pending on a pool that was inherited through `fork()`.
 * @retval -EINVAL     future is NULL.
 */
FX_API int fx_future_get(fx_future *future, int64_t timeout, void **result);

/** What a failed task returned, which then counts as read; otherwise 0. -EINVAL for NULL. */
FX_API int fx_future_error(fx_future *future);

/** One of the `FX_FUTURE_` states, without waiting. -EINVAL for NULL. */
FX_API int fx_future_state(fx_future *future);

/**
 * Cancels a pending future and releases its waiters at once.
 *
 * A task that has not started never will, and gives up its place in the queue. One that has
 * carries on; with `interrupt`, fx_interrupted() becomes true for it and its waits return -EINTR.
 * If it then fails with anything but -EINTR, that goes to `on_failure`.
 *
 * @return Whether this call cancelled it. False for NULL.
 */
FX_API bool fx_future_cancel(fx_future *future, bool interrupt);

/** Makes another handle, to be released separately. Returns `future`, which may be NULL. */
FX_API fx_future *fx_future_retain(fx_future *future);

/**
 * Gives up a handle, without cancelling or waiting. NULL is ignored. If the task fails and no
 * handle reads that, the failure goes to `on_failure`.
 *
 * Releasing a handle twice aborts with a message, unless another handle or a newer future hides it.
 */
FX_API void fx_future_release(fx_future *future);

FX_END_DECLS

#endif
