/** @file
 * Context: values that follow a task, and all that it hands over, from thread to thread. */
#ifndef FASTEXEC_CONTEXT_H
#define FASTEXEC_CONTEXT_H

#include <fastexec/version.h>

FX_BEGIN_DECLS

/**
 * Gives `key` a value for the running task, or outside a task for the calling thread.
 *
 * All that the caller hands over from now on sees it too: tasks, timers, steps, callbacks, subtasks
 * and forks. What it has already handed over does not, nor does the next task on its thread.
 *
 * @param key      Any address; it is compared, never followed.
 * @param value    NULL unsets the key.
 * @param release  May be NULL. Called once, on any thread, when nothing can see `value` any more.
 *                 It is not called for a NULL value, or if this fails.
 * @retval 0        Set.
 * @retval -EINVAL  key is NULL.
 * @retval -EBUSY   The caller is inside a fork-join call, or has forked into a group that it has
 *                  not joined. Forked work shares its caller's context.
 * @retval -ENOMEM  Out of memory.
 */
FX_API int fx_context_set(const void *key, void *value, void (*release)(void *value));

/** The value of `key`, or NULL if unset. It lasts until the caller sets that key, or returns. */
FX_API void *fx_context_get(const void *key);

FX_END_DECLS

#endif
