/** @file
 * Error codes that carry a reason: a message, and an object such as a C++ exception.
 *
 * Such a code travels as any other does, through futures, steps, scopes and groups. Its reason
 * lasts while a future that failed with it does, or while `on_failure` hears of it. */
#ifndef FASTEXEC_REASON_H
#define FASTEXEC_REASON_H

#include <fastexec/version.h>

FX_BEGIN_DECLS

/** Why a task failed. The pointers are borrowed until `release` is called. */
typedef struct fx_reason {
    const char *message;           /**< For people. May be NULL. */
    const char *type;              /**< Tells a reader what `object` is. May be NULL. */
    void *object;                  /**< May be NULL. */
    void (*release)(void *object); /**< Optional. Runs once, on any thread. */
} fx_reason;

/**
 * Makes an error code for a task or step to return. The reason is copied, and ends when the last of
 * its holders lets go. It starts with none, so whoever is given the code directly, as by a join,
 * must retain and release it.
 *
 * @return The code, which is below FX_FAILED. Or -EINVAL for NULL, or -ENOMEM after `release`.
 */
FX_API int fx_reason_create(const fx_reason *reason);

/** The reason for `error`, which lasts until fx_reason_release(); or NULL if it has none. */
FX_API const fx_reason *fx_reason_retain(int error);

/** Undoes fx_reason_retain(). A code that has no reason is ignored. */
FX_API void fx_reason_release(int error);

FX_END_DECLS

#endif
