/** @file
 * Futures that are ended by hand, such as by a callback from another library. */
#ifndef FASTEXEC_PROMISE_H
#define FASTEXEC_PROMISE_H

#include <fastexec/future.h>

FX_BEGIN_DECLS

/** The side of a future that ends it. Any number of threads may try at once; the first wins. */
typedef struct fx_promise fx_promise;

/**
 * Makes a pending future and its promise. Give them to fx_future_release() and
 * fx_promise_release(), in either order. Returns 0, -EINVAL for NULL, or -ENOMEM.
 */
FX_API int fx_promise_create(fx_promise **promise, fx_future **future);

/**
 * fx_promise_create() for a future that owns data, such as its result. `cleanup(arg)` runs once
 * the promise and every handle have been released, and not at all if this fails.
 */
FX_API int fx_promise_create_owning(fx_promise **promise, fx_future **future,
                                    void (*cleanup)(void *arg), void *arg);

/**
 * Makes the future succeed, and runs its inline continuations. Whoever gets the result sees the
 * caller's earlier writes.
 *
 * @return Whether this call ended it. False for NULL.
 */
FX_API bool fx_promise_complete(fx_promise *promise, void *result);

/**
 * Makes the future fail with `error`; 0 stands for -EINVAL. If nobody reads the failure, or the
 * future was cancelled and it is not -EINTR, it goes to fx_print_failure().
 *
 * @return Whether this call ended it. False for NULL.
 */
FX_API bool fx_promise_fail(fx_promise *promise, int error);

/** Whether the future has been cancelled, so that its result is no longer wanted. */
FX_API bool fx_promise_is_cancelled(fx_promise *promise);

/** Frees the promise. If the future is still pending, it fails with -EPIPE. NULL is ignored. */
FX_API void fx_promise_release(fx_promise *promise);

FX_END_DECLS

#endif
