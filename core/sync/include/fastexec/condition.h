/** @file
 * A condition variable that threads and fibers may share. Every call but the destroy returns
 * -EINVAL for NULL. */
#ifndef FASTEXEC_CONDITION_H
#define FASTEXEC_CONDITION_H

#include <fastexec/mutex.h>

FX_BEGIN_DECLS

/** A queue of those who wait for a change in what an fx_mutex guards. */
typedef struct fx_condition fx_condition;

/** Makes a condition variable. Returns 0 or -ENOMEM. */
FX_API int fx_condition_create(fx_condition **condition);

/**
 * Frees a condition variable once every wait on it has returned. NULL is ignored. The signal or
 * broadcast that ended the last wait need not have returned.
 */
FX_API void fx_condition_destroy(fx_condition *condition);

/**
 * Unlocks `mutex`, waits up to `timeout` nanoseconds for a signal, and locks it again. No timeout
 * or interrupt cuts that last step short, so the caller holds the mutex whatever the result. On a
 * fiber the wait frees the carrier.
 *
 * Another task may get the mutex first, so test what you wait for in a loop.
 *
 * @retval 0           A signal or broadcast chose the caller. No other result uses up a signal.
 * @retval -ETIMEDOUT  None came in time. With a timeout of 0 or less the mutex is never unlocked.
 * @retval -EINTR      None came, and the calling task is interrupted.
 * @retval -EPERM      The caller did not hold the mutex, and still does not.
 */
FX_API int fx_condition_wait(fx_condition *condition, fx_mutex *mutex, int64_t timeout);

/** Wakes the oldest waiter, if there is one. The caller need not hold the mutex. Returns 0. */
FX_API int fx_condition_signal(fx_condition *condition);

/** Wakes every waiter. The caller need not hold the mutex. Returns 0. */
FX_API int fx_condition_broadcast(fx_condition *condition);

FX_END_DECLS

#endif
