/** @file
 * Cooperative interruption of the running task. */
#ifndef FASTEXEC_INTERRUPT_H
#define FASTEXEC_INTERRUPT_H

#include <fastexec/version.h>

#include <stdbool.h>
#include <stdint.h>

FX_BEGIN_DECLS

/**
 * Whether the running task has been asked to stop, by fx_future_cancel() or
 * fx_executor_shutdown_now(). The flag belongs to the task and stays set. False outside a task.
 */
FX_API bool fx_interrupted(void);

/**
 * Waits for `duration` nanoseconds. Signals do not end the wait. On a fiber it frees the carrier.
 *
 * @retval 0       The time has passed.
 * @retval -EINTR  The running task is, or became, interrupted.
 */
FX_API int fx_sleep(int64_t duration);

FX_END_DECLS

#endif
