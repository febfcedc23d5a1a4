/** @file
 * The executor: a bounded pool of threads.
 *
 * Any thread, including the executor's own, may make any of these calls at any time, except that
 * fx_executor_destroy() must not overlap a call made from outside the executor's tasks. Every call
 * returns -EINVAL for a NULL executor or function, and -ECHILD in the child of a `fork()`. */
#ifndef FASTEXEC_EXECUTOR_H
#define FASTEXEC_EXECUTOR_H

#include <fastexec/future.h>
#include <fastexec/limits.h>
#include <fastexec/pinning.h>
#include <fastexec/task.h>
#include <fastexec/time.h>

#include <stdbool.h>
#include <stddef.h>

FX_BEGIN_DECLS

/** An executor. */
typedef struct fx_executor fx_executor;

/** A `queue_capacity` limited only by memory. The pool then never grows past its core. */
#define FX_UNBOUNDED INT64_MAX

/** The largest other `queue_capacity`. A queue costs memory only as it is used. */
#define FX_MAX_QUEUE_CAPACITY (INT64_C(1) << 32)

/** What becomes of a task when the queue is full and `max_threads` are running. */
typedef enum fx_rejection {
    FX_REJECT_ABORT = 1,      /**< The call returns -EAGAIN. */
    FX_REJECT_CALLER_RUNS,    /**< The caller runs it, without the task hooks. */
    FX_REJECT_BLOCK,          /**< The caller waits for room. */
    FX_REJECT_DISCARD,        /**< It is cancelled and counted, and the call succeeds. */
    FX_REJECT_DISCARD_OLDEST, /**< The oldest waiting task is; -EAGAIN if there is none. */
    FX_REJECT_CUSTOM          /**< `on_reject` decides. */
} fx_rejection;

/**
 * Decides about one rejected task, on the submitting thread and with no lock held. It is also
 * called after shutdown. The task is borrowed for the call.
 *
 * @return A negative error for the submitter; or a built-in fx_rejection to apply; or 0 if it has
 *         dealt with the task, which is then treated as discarded.
 */
typedef int (*fx_reject_fn)(fx_executor *executor, const fx_task *task, void *context);

/** Runs on a worker as it starts or ends. `worker` is its fx_worker_index(). */
typedef void (*fx_thread_hook)(int worker, void *context);

/** Runs on the worker just before a task's body. */
typedef void (*fx_before_hook)(const fx_task *task, void *context);

/** Runs on the worker just after a task's body, with what that returned. */
typedef void (*fx_after_hook)(const fx_task *task, int error, void *context);

/** Runs once, after the last worker's hooks and before anyone sees the executor terminated. */
typedef void (*fx_terminate_hook)(void *context);

/** A task that has had its thread for `stall_threshold`. Valid during the hook's call. */
typedef struct fx_stall {
    const char *pool; /**< The pool's name. */
    const char *task; /**< A copy of the task's name, cut to 255 bytes; NULL if it has none. */
    int worker;       /**< The thread's fx_worker_index(). */
    int64_t duration; /**< It has neither ended nor switched for at least this long. */
} fx_stall;

/**
 * Runs once for each stall, as soon as that is found, on a thread that the pool starts for the
 * purpose. The task goes on meanwhile, and may end. Other reports, and termination, wait for it.
 */
typedef void (*fx_stall_hook)(const fx_stall *stall, void *context);

/** Is shown a task that will never start. The task is borrowed, and its `cleanup` comes later. */
typedef void (*fx_unstarted_fn)(const fx_task *task, void *context);

/** Settings for fx_executor_create(). Start from FX_EXECUTOR_CONFIG_INIT. */
typedef struct fx_executor_config {
    size_t size;      /**< Set by the initialiser. */
    const char *name; /**< Copied. Threads are `name-0`, `name-1`, ... Default "fastexec". */
    /** Threads started before anything is queued. Default FX_AUTO: fx_cpu_count(), up to max. */
    int core_threads;
    /** Reached only when the queue is full. Default FX_AUTO: `core_threads`, at least 1. */
    int max_threads;
    /** The most tasks that wait. Default 4096. With 0, only an idle worker accepts a task. */
    int64_t queue_capacity;
    int64_t keep_alive;     /**< How long a thread beyond the core stays idle. Default 60 s. */
    fx_rejection rejection; /**< Default FX_REJECT_ABORT. */
    bool core_timeout;      /**< Core threads time out too. Default false. */
    bool resizable;         /**< Whether core and max may be changed. Default true. */
    bool sampling;          /**< Time a sample of the tasks, for the statistics. Default true. */
    const char *pinning;    /**< `FX_PIN_*` or a CPU list. Default FX_PIN_NONE. */
    size_t stack_size;      /**< Usable bytes for each thread. Default 0: the system's. */
    bool delayed_after_shutdown;  /**< Delayed tasks still run after shutdown. Default true. */
    bool periodic_after_shutdown; /**< Periodic tasks go on after shutdown. Default false. */

    fx_failure_fn on_failure;       /**< Default NULL: fx_print_failure(). */
    fx_reject_fn on_reject;         /**< Needed by FX_REJECT_CUSTOM. */
    fx_thread_hook on_thread_start; /**< Optional. */
    fx_thread_hook on_thread_exit;  /**< Optional. */
    fx_before_hook before_task;     /**< Optional. */
    fx_after_hook after_task;       /**< Optional. */
    fx_terminate_hook on_terminate; /**< Optional. */
    void *context;                  /**< Passed to every hook. */

    /** Its threads take no asynchronous signal, and pass that on to the processes that tasks start.
     * Default false: they have the creator's signal mask, and SIGPIPE blocked. */
    bool block_signals;
    /** How long an idle worker spins before it sleeps; 0 never spins. Default FX_AUTO: about what a
     * sleep and a wake cost, and only while that pays. */
    int64_t spin;
    fx_stall_hook on_stall;  /**< Optional. Hears of each task that holds a worker for too long. */
    int64_t stall_threshold; /**< How long that is: 1 ms or more. Default 100 ms. */
} fx_executor_config;

/** The default settings. */
#define FX_EXECUTOR_CONFIG_INIT                                                                    \
    {                                                                                              \
        sizeof(fx_executor_config), "fastexec", FX_AUTO, FX_AUTO, 4096, INT64_C(60000000000),      \
            FX_REJECT_ABORT, false, true, true, FX_PIN_NONE, 0, true, false, NULL, NULL, NULL,     \
            NULL, NULL, NULL, NULL, NULL, false, FX_AUTO, NULL, INT64_C(100000000)                 \
    }

/**
 * Makes an executor. It has no workers until tasks arrive.
 *
 * @param[out] executor  Receives it; unchanged on failure.
 * @param config         NULL for the defaults.
 * @retval 0        Made.
 * @retval -EINVAL  A setting is wrong, and fx_error_detail() says which.
 * @retval -ENOMEM  Out of memory.
 */
FX_API int fx_executor_create(fx_executor **executor, const fx_executor_config *config);

/**
 * Hands over `fn(arg)`. Below `core_threads` it starts a thread; otherwise it is queued; if the
 * queue is full it starts a thread up to `max_threads`; otherwise the rejection policy applies.
 *
 * The task sees the caller's earlier writes. Its failure goes to `on_failure`. If this returns an
 * error then nothing ran.
 *
 * @retval 0           Accepted; it may already have run.
 * @retval -EAGAIN     Rejected; or there is no thread and the system would not start one.
 * @retval -ESHUTDOWN  Shutdown has begun.
 * @retval -ENOMEM     Out of memory.
 * @retval -EINTR      The caller, itself a task, was interrupted while it waited for room.
 * @retval -EDEADLK    The caller is a worker, and all the others are waiting for room too.
 */
FX_API int fx_executor_execute(fx_executor *executor, fx_run_fn fn, void *arg);

/**
 * fx_executor_execute() of `fn` for each of the `count` pointers in `args`, in turn, at a fraction
 * of the cost. It stops at the first refusal, and returns its error.
 *
 * `accepted`, which may be NULL, receives how many were accepted before that. The array is read
 * only during the call.
 */
FX_API int fx_executor_execute_batch(fx_executor *executor, fx_run_fn fn, void *const *args,
                                     size_t count, size_t *accepted);

/**
 * fx_executor_execute() with a future, which receives the result or the failure.
 *
 * `future` receives a handle to give to fx_future_release(), and is unchanged on failure. It may
 * be NULL if the outcome is not wanted.
 */
FX_API int fx_executor_submit(fx_executor *executor, fx_call_fn fn, void *arg, fx_future **future);

/** fx_executor_execute() for a task in full. */
FX_API int fx_executor_execute_task(fx_executor *executor, const fx_task *task);

/** fx_executor_submit() for a task in full. */
FX_API int fx_executor_submit_task(fx_executor *executor, const fx_task *task, fx_future **future);

/**
 * fx_executor_submit_task(), but in place of the rejection policy it waits for room, for up to
 * `timeout` nanoseconds, and then returns -ETIMEDOUT.
 */
FX_API int fx_executor_submit_timed(fx_executor *executor, const fx_task *task, int64_t timeout,
                                    fx_future **future);

/** Refuses new tasks, and lets the accepted ones finish. Does not wait, and may be repeated. */
FX_API int fx_executor_shutdown(fx_executor *executor);

/**
 * Refuses new tasks, interrupts the running ones, and cancels those still waiting. Does not wait,
 * and may be repeated.
 *
 * `each`, which may be NULL, is shown the waiting tasks in order. A task that a worker had just
 * claimed is not shown: it runs, already interrupted. `each`, and the cleanups of these tasks, must
 * not wait for the future of one that has yet to be cancelled.
 */
FX_API int fx_executor_shutdown_now(fx_executor *executor, fx_unstarted_fn each, void *context);

/**
 * Waits up to `timeout` nanoseconds for the executor to be shut down and have finished.
 *
 * @retval 0           It has terminated.
 * @retval -ETIMEDOUT  Not yet.
 * @retval -EINTR      Not yet, and the caller is an interrupted task.
 * @retval -EDEADLK    The caller is one of its own tasks or hooks.
 */
FX_API int fx_executor_await_termination(fx_executor *executor, int64_t timeout);

/**
 * Shuts down, waits for every task and thread, and frees the executor. NULL is ignored.
 *
 * Timers that are not yet due are cancelled. If the caller is a task that is interrupted, this
 * becomes fx_executor_shutdown_now() and still waits.
 *
 * @retval 0         Freed.
 * @retval -EDEADLK  The caller is one of its own tasks or hooks; nothing was done.
 * @retval -EINVAL   It belongs to a fork-join pool; nothing was done.
 */
FX_API int fx_executor_destroy(fx_executor *executor);

/** What fx_executor_state() returns. States only advance. */
enum {
    FX_EXECUTOR_RUNNING,   /**< Accepting tasks. */
    FX_EXECUTOR_SHUTDOWN,  /**< Finishing the accepted tasks. */
    FX_EXECUTOR_STOPPING,  /**< Finishing the running tasks, after fx_executor_shutdown_now(). */
    FX_EXECUTOR_TERMINATED /**< Finished. */
};

/** One of the `FX_EXECUTOR_` states, or an error. */
FX_API int fx_executor_state(fx_executor *executor);

/**
 * Waits up to `timeout` nanoseconds for an instant when no task is waiting or running, without
 * shutting down. Timers that are not yet due do not count. The caller then sees the tasks' writes.
 * Returns as fx_executor_await_termination() does.
 */
FX_API int fx_executor_await_idle(fx_executor *executor, int64_t timeout);

/**
 * The calling worker's number in its executor, or -1 on any other thread. No two live workers share
 * a number, and it is below the largest `max_threads` that the executor has had.
 */
FX_API int fx_worker_index(void);

FX_END_DECLS

#endif
