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
 * fx_executor_shutdown_now(), or by an interrupt of the task whose subtask it is. The flag belongs
 * to the task and stays set. Forked work sees its caller's. False outside a task, and under a
 * shield.
 */
FX_API bool fx_interrupted(void);

/**
 * Waits for `duration` nanoseconds. Signals do not end the wait. On a fiber it frees the carrier.
 *
 * @retval 0       The time has passed.
 * @retval -EINTR  The running task is, or became, interrupted.
 */
FX_API int fx_sleep(int64_t duration);

/**
 * Calls `fn(arg)` so that it sees no interrupt, and returns what it does. A task that has been
 * interrupted can then still wait while it cleans up. Timeouts still work.
 *
 * What `fn` forks, and the scopes that it opens, are shielded too. Scopes that were already open
 * are not. The interrupt is there again afterwards. Returns -EINVAL if fn is NULL.
 */
FX_API int fx_shield(int (*fn)(void *arg), void *arg);

FX_END_DECLS

#endif
