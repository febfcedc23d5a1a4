/** @file
 * A completion queue: futures in the order in which they end, for a thread or an event loop.
 *
 * Any number of threads may use one at once, except that destroy must not overlap another call. */
#ifndef FASTEXEC_COMPLETION_H
#define FASTEXEC_COMPLETION_H

#include <fastexec/future.h>

FX_BEGIN_DECLS

/** A completion queue. */
typedef struct fx_completion_queue fx_completion_queue;

/** Makes an empty queue. Returns 0, -EINVAL for NULL, or -ENOMEM. */
FX_API int fx_completion_queue_create(fx_completion_queue **queue);

/**
 * Has `future` appear in the queue once, as soon as it has succeeded, failed or been cancelled.
 * The queue takes a handle of its own, and `tag` comes back with it.
 * Returns 0, -EINVAL for a NULL queue or future, -ENOMEM, or -ECHILD as fx_future_get() does.
 */
FX_API int fx_completion_queue_add(fx_completion_queue *queue, fx_future *future, void *tag);

/**
 * Takes the future that ended first, waiting for one if need be.
 *
 * @param queue        The queue.
 * @param timeout      Nanoseconds; 0 or less only polls.
 * @param[out] future  Receives a handle to give to fx_future_release().
 * @param[out] tag     Receives what it was added with. May be NULL.
 * @retval 0           Taken.
 * @retval -ETIMEDOUT  The queue is empty.
 * @retval -EINTR      It is empty, and the calling task is interrupted. Never from a poll.
 * @retval -ECHILD     It is empty, and awaits futures of a pool inherited through `fork()`.
 * @retval -EINVAL     queue or future is NULL.
 */
FX_API int fx_completion_queue_take(fx_completion_queue *queue, int64_t timeout, fx_future **future,
                                    void **tag);

/**
 * A descriptor for epoll, poll, libuv or the like, made on first use. It is readable from when a
 * future arrives until a take finds the queue empty, so on each event take with a timeout of 0
 * until -ETIMEDOUT. It is written once for each such burst. Do not read or close it.
 *
 * @return The descriptor; or -EINVAL for NULL, or an error of `eventfd()` or of writing to it.
 */
FX_API int fx_completion_queue_fd(fx_completion_queue *queue);

/**
 * Closes the descriptor and frees the queue. Futures still in it or on their way are released, not
 * cancelled, so their unread failures are reported. NULL is ignored.
 */
FX_API void fx_completion_queue_destroy(fx_completion_queue *queue);

FX_END_DECLS

#endif
