/** @file
 * Tasks, and how their failures are reported.
 *
 * No C++ exception or `longjmp` may leave a function that the library calls. An exception that
 * tries to calls `std::terminate`. <fastexec/fastexec.hpp> catches them first. */
#ifndef FASTEXEC_TASK_H
#define FASTEXEC_TASK_H

#include <fastexec/version.h>

FX_BEGIN_DECLS

/** A task without a result. Returning anything but 0 means that it failed. */
typedef int (*fx_run_fn)(void *arg);

/** A task with a result, which starts as NULL. The library never frees it. */
typedef int (*fx_call_fn)(void *arg, void **result);

/** A task in full. Set exactly one of `run` and `call`. Calls that take one copy it. */
typedef struct fx_task {
    fx_run_fn run;   /**< The body, if it has no result. */
    fx_call_fn call; /**< The body, if it has one. */
    void *arg;       /**< Passed to the body and to `cleanup`. */
    /**
     * Optional. Runs exactly once for an accepted task, whatever its fate, and never for a refused
     * one. It runs on whichever thread lets go last, once the body can no longer run and no handle
     * to the future is left; so it must not be what releases that handle.
     */
    void (*cleanup)(void *arg);
    const char *name; /**< Optional, for failure reports and hooks. Borrowed until `cleanup`. */
} fx_task;

/** A failure that nobody can read, or that nobody did. Valid during the handler's call. */
typedef struct fx_failure {
    int error;           /**< What the task returned. */
    const fx_task *task; /**< The task, before its `cleanup`. */
    const char *pool;    /**< The pool's name; NULL for a future that belongs to none. */
    const char *message; /**< Of the error's fx_reason, such as an exception's `what()`; or NULL. */
} fx_failure;

/**
 * Receives failures. It may run on any thread, and on several at once. A failed future that is
 * released unread is reported by that release, even if its pool has been destroyed since.
 */
typedef void (*fx_failure_fn)(const fx_failure *failure, void *context);

/** The default handler: prints one line to stderr, with the texts quoted and escaped. */
FX_API void fx_print_failure(const fx_failure *failure, void *context);

FX_END_DECLS

#endif
