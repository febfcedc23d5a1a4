/** @file
 * A mutex that a fiber may hold across a wait, and share with threads. Every call but the destroy
 * returns -EINVAL for NULL. */
#ifndef FASTEXEC_MUTEX_H
#define FASTEXEC_MUTEX_H

#include <fastexec/version.h>

#include <stdint.h>

FX_BEGIN_DECLS

/**
 * A lock held by one thread or fiber. It is not recursive. A running task may take it ahead of
 * those that wait, until the oldest has waited about a millisecond and is handed it.
 */
typedef struct fx_mutex fx_mutex;

/** Makes an unlocked mutex. Returns 0 or -ENOMEM. */
FX_API int fx_mutex_create(fx_mutex **mutex);

/**
 * Frees a mutex that nobody is waiting for. NULL is ignored. The last holder may call it even if
 * the previous holder's unlock has not returned.
 */
FX_API void fx_mutex_destroy(fx_mutex *mutex);

/**
 * Locks, waiting up to `timeout` nanoseconds; 0 or less only tries. On a fiber the wait frees the
 * carrier. A task that returns without unlocking fails with -EOWNERDEAD, and is made to unlock.
 *
 * @retval 0           Locked.
 * @retval -ETIMEDOUT  It is still held.
 * @retval -EINTR      It is held, and the calling task is interrupted.
 * @retval -EDEADLK    The caller holds it, or a task that the caller is running inside does.
 */
FX_API __attribute__((warn_unused_result)) int fx_mutex_lock(fx_mutex *mutex, int64_t timeout);

/** Unlocks. Returns 0, or -EPERM if the caller is not the holder. */
FX_API int fx_mutex_unlock(fx_mutex *mutex);

FX_END_DECLS

#endif
