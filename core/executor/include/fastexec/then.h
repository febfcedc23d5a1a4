/** @file
 * Continuations: steps that run when a future ends, each with a future of its own.
 *
 * An inline step runs on the thread that ends or cancels its source, or on the caller if the source
 * has ended, so it should be short and must not block. A chain may be of any length.
 *
 * A step that does not apply to the source's outcome is skipped, and its future ends as the source
 * did, except that a cancellation becomes a failure with -ECANCELED. Cancelling a step's future
 * leaves the source alone. A failure that nobody reads goes to the `on_failure` of the step's
 * executor, or else of the source's; or to fx_print_failure() if the source has no executor. If the
 * step fails after the source's executor has been destroyed, it may go to either.
 *
 * Each call borrows `source`, which may be released straight after. `next` receives a handle to
 * give to fx_future_release(), and may be NULL. Each returns 0, -EINVAL for a NULL source or
 * function, or -ENOMEM; or -ECHILD in the child of a `fork()`, if `source` is pending on an
 * inherited pool or the step names an inherited executor. After an error nothing runs. */
#ifndef FASTEXEC_THEN_H
#define FASTEXEC_THEN_H

#include <fastexec/executor.h>

FX_BEGIN_DECLS

/**
 * Follows a success. `input` is the source's result. The source's `cleanup` waits until this
 * returns and, if the result is `input` itself, until the step's future is released. Returning
 * anything but 0 means that the step failed.
 */
typedef int (*fx_then_fn)(void *arg, void *input, void **result);

/** Follows a failure, which then counts as read, or a cancellation, as the error -ECANCELED. */
typedef int (*fx_recover_fn)(void *arg, int error, void **result);

/** A step in full. Set `then`, `recover`, or both. Calls that take one copy it. */
typedef struct fx_step {
    fx_then_fn then;       /**< Runs if the source succeeds. */
    fx_recover_fn recover; /**< Runs if it does not. */
    void *arg;             /**< Passed to those and to `cleanup`. */
    /** Optional. As a task's: it runs once, whether the step ran or not. */
    void (*cleanup)(void *arg);
    const char *name; /**< Optional, for failure reports and hooks. Borrowed until `cleanup`. */
    /**
     * Where it runs; NULL for inline. If the executor refuses it, or has been destroyed, the step
     * fails with that error; if the executor discards it, it is cancelled. The task that the
     * executor's hooks see has the step's name, but an `arg` of the library's.
     */
    fx_executor *executor;
} fx_step;

/** Runs `fn` inline if `source` succeeds. */
FX_API int fx_future_then(fx_future *source, fx_then_fn fn, void *arg, fx_future **next);

/** Submits `fn` to `executor` if `source` succeeds. */
FX_API int fx_future_then_on(fx_future *source, fx_executor *executor, fx_then_fn fn, void *arg,
                             fx_future **next);

/** Runs `fn` inline if `source` fails or is cancelled. */
FX_API int fx_future_recover(fx_future *source, fx_recover_fn fn, void *arg, fx_future **next);

/** Adds a step in full. */
FX_API int fx_future_then_step(fx_future *source, const fx_step *step, fx_future **next);

/**
 * Follows a success by starting more work, and puts a handle to that work's future in `*inner`. The
 * step takes the handle over, and ends as that future does; if `*inner` is left NULL it succeeds
 * with NULL. `input` lasts only until this returns. Returning anything but 0 means that the step
 * failed, and cancels `*inner`.
 */
typedef int (*fx_compose_fn)(void *arg, void *input, fx_future **inner);

/** The same after a failure, or a cancellation as the error -ECANCELED. */
typedef int (*fx_compose_recover_fn)(void *arg, int error, fx_future **inner);

/** As fx_step, for functions that return a future. */
typedef struct fx_compose_step {
    fx_compose_fn then;            /**< Runs if the source succeeds. */
    fx_compose_recover_fn recover; /**< Runs if it does not. */
    void *arg;                     /**< Passed to those and to `cleanup`. */
    /** Optional. Runs once the step has ended and is released. Cancelled work may outlast it. */
    void (*cleanup)(void *arg);
    const char *name; /**< Optional, for failure reports and hooks. Borrowed until `cleanup`. */
    fx_executor *executor; /**< Where the function runs; NULL for inline. */
} fx_compose_step;

/**
 * Runs `fn` inline if `source` succeeds; `*next` then ends as the future that `fn` returns.
 * Cancelling `*next` cancels that future too, with the same `interrupt`, but never `source`.
 *
 * `fn` may return the future of another such step, and so on. That loop takes constant stack and
 * memory, if the inner steps have no `cleanup` and no other handle or step.
 */
FX_API int fx_future_compose(fx_future *source, fx_compose_fn fn, void *arg, fx_future **next);

/** Adds such a step in full. */
FX_API int fx_future_compose_step(fx_future *source, const fx_compose_step *step, fx_future **next);

FX_END_DECLS

#endif
