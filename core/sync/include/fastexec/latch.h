/** @file
 * A count-down latch that threads and fibers may share. Every call but the destroy returns -EINVAL
 * for NULL. */
#ifndef FASTEXEC_LATCH_H
#define FASTEXEC_LATCH_H

#include <fastexec/version.h>

#include <stdint.h>

FX_BEGIN_DECLS

/** A gate that opens, for good, when its count reaches 0. */
typedef struct fx_latch fx_latch;

/** Makes a latch. Returns 0, -EINVAL if `count` is negative, or -ENOMEM. */
FX_API int fx_latch_create(fx_latch **latch, int64_t count);

/**
 * Frees a latch that nobody is waiting on. NULL is ignored. It may be called the moment a wait
 * returns 0, even if the count-downs that opened it have not returned.
 */
FX_API void fx_latch_destroy(fx_latch *latch);

/** Lowers the count by one, unless it is 0 already. Returns 0. */
FX_API int fx_latch_count_down(fx_latch *latch);

/**
 * Waits up to `timeout` nanoseconds for the count to reach 0; 0 or less only polls. The caller then
 * sees the writes made before each count-down. On a fiber the wait frees the carrier.
 *
 * @retval 0           It is open.
 * @retval -ETIMEDOUT  Not yet.
 * @retval -EINTR      Not yet, and the calling task is interrupted.
 */
FX_API int fx_latch_wait(fx_latch *latch, int64_t timeout);

/** The count now. */
FX_API int64_t fx_latch_count(fx_latch *latch);

FX_END_DECLS

#endif
