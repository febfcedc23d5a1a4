/** @file
 * A read-write lock that a fiber may hold across a wait, and share with threads. Every call but the
 * destroy returns -EINVAL for NULL. */
#ifndef FASTEXEC_RWLOCK_H
#define FASTEXEC_RWLOCK_H

#include <fastexec/version.h>

#include <stdint.h>

FX_BEGIN_DECLS

/**
 * A lock held by any number of readers, or by one writer. Neither side starves: a waiting writer
 * bars new readers, and those go in before the next writer. Writers queue as for an fx_mutex.
 *
 * It is not recursive. A reader that locks again, either way, may wait for itself.
 */
typedef struct fx_rwlock fx_rwlock;

/** Makes an unlocked read-write lock. Returns 0 or -ENOMEM. */
FX_API int fx_rwlock_create(fx_rwlock **lock);

/**
 * Frees a lock that nobody holds or is waiting for. NULL is ignored. The last holder may call it
 * even if the previous holder's unlock has not returned.
 */
FX_API void fx_rwlock_destroy(fx_rwlock *lock);

/**
 * Locks for reading, waiting up to `timeout` nanoseconds; 0 or less only tries. On a fiber the wait
 * frees the carrier.
 *
 * @retval 0           Locked.
 * @retval -ETIMEDOUT  A writer still holds it, or is waiting for it.
 * @retval -EINTR      The same, and the calling task is interrupted.
 * @retval -EDEADLK    The caller holds it for writing.
 */
FX_API __attribute__((warn_unused_result)) int fx_rwlock_read_lock(fx_rwlock *lock,
                                                                   int64_t timeout);

/** Ends a read. Returns 0, or -EPERM if nobody is reading. It does not know who the readers are. */
FX_API int fx_rwlock_read_unlock(fx_rwlock *lock);

/**
 * Locks for writing, waiting up to `timeout` nanoseconds; 0 or less only tries. On a fiber the wait
 * frees the carrier. A task must unlock before it returns.
 *
 * @retval 0           Locked.
 * @retval -ETIMEDOUT  It is still held. Any readers that this call barred go in.
 * @retval -EINTR      The same, and the calling task is interrupted.
 * @retval -EDEADLK    The caller holds it for writing.
 */
FX_API __attribute__((warn_unused_result)) int fx_rwlock_write_lock(fx_rwlock *lock,
                                                                    int64_t timeout);

/** Ends a write. Returns 0, or -EPERM if the caller is not the writer. */
FX_API int fx_rwlock_write_unlock(fx_rwlock *lock);

FX_END_DECLS

#endif
