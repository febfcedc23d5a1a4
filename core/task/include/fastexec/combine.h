/** @file
 * Hearing that futures have ended, without waiting for them.
 *
 * The inputs are only borrowed for the call. A combined future does not cancel them, nor does
 * cancelling it. An input's failure counts as read only if it is the one passed on; a cancelled
 * input counts as having failed with -ECANCELED. On an error nothing is made or changed.
 * Each call returns -ECHILD for an input that is pending on a pool inherited through `fork()`. */
#ifndef FASTEXEC_COMBINE_H
#define FASTEXEC_COMBINE_H

#include <fastexec/future.h>

#include <stddef.h>

FX_BEGIN_DECLS

/** Is shown a future that has ended. The handle is borrowed for the call. */
typedef void (*fx_done_fn)(fx_future *future, void *arg);

/**
 * Calls `fn(future, arg)` once, whatever the outcome: on the thread that ends or cancels the
 * future, or on this one if it has ended. So `fn` should be short, and must not block. A failure
 * counts as read only if `fn` reads it. Returns 0, -EINVAL for NULL, or -ENOMEM.
 */
FX_API int fx_future_on_done(fx_future *future, fx_done_fn fn, void *arg);

/**
 * Makes `*all`, which ends when every input has. It succeeds, with a NULL result, if they all do,
 * and at once if `count` is 0. Otherwise it fails as the leftmost failed input did.
 * Returns 0, -EINVAL for NULL, or -ENOMEM.
 */
FX_API int fx_future_all_of(fx_future *const *futures, size_t count, fx_future **all);

/**
 * Makes `*first`, which succeeds with the result of the first input to succeed, and puts off that
 * input's `cleanup` for as long as it lasts. If none does, it fails as the leftmost did.
 * Returns 0, -EINVAL for NULL or no inputs, or -ENOMEM.
 */
FX_API int fx_future_first_success(fx_future *const *futures, size_t count, fx_future **first);

/**
 * Makes `*any`, which ends as the first input to end does, even if that is a failure. Of inputs
 * that have already ended it takes the leftmost. Otherwise it is like fx_future_first_success().
 */
FX_API int fx_future_any_of(fx_future *const *futures, size_t count, fx_future **any);

FX_END_DECLS

#endif
