/** @file
 * A counting semaphore that threads and fibers may share. Every call but the destroy returns
 * -EINVAL for NULL. */
#ifndef FASTEXEC_SEMAPHORE_H
#define FASTEXEC_SEMAPHORE_H

#include <fastexec/version.h>

#include <stdint.h>

FX_BEGIN_DECLS

/** A number of permits. Waiters get them in order of arrival, and no newcomer overtakes one. */
typedef struct fx_semaphore fx_semaphore;

/** Makes a semaphore. Returns 0, -EINVAL if `permits` is negative, or -ENOMEM. */
FX_API int fx_semaphore_create(fx_semaphore **semaphore, int permits);

/**
 * Frees a semaphore that nobody is waiting on. NULL is ignored. It may be called the moment an
 * acquire returns, even if the release that allowed it has not.
 */
FX_API void fx_semaphore_destroy(fx_semaphore *semaphore);

/**
 * Takes a permit, waiting up to `timeout` nanoseconds; 0 or less only tries. The caller then sees
 * the writes made before that permit was released. On a fiber the wait frees the carrier.
 *
 * @retval 0           Taken.
 * @retval -ETIMEDOUT  None came in time.
 * @retval -EINTR      There is none, and the calling task is interrupted.
 */
FX_API int fx_semaphore_acquire(fx_semaphore *semaphore, int64_t timeout);

/** Adds a permit, which the caller need not have taken. Returns 0, or -EOVERFLOW past INT_MAX. */
FX_API int fx_semaphore_release(fx_semaphore *semaphore);

/** The number of permits that are free now. */
FX_API int fx_semaphore_available(fx_semaphore *semaphore);

FX_END_DECLS

#endif
