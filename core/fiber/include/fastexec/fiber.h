/** @file
 * An executor that runs each task on its own fiber, for work that mostly waits. */
#ifndef FASTEXEC_FIBER_H
#define FASTEXEC_FIBER_H

#include <fastexec/executor.h>

FX_BEGIN_DECLS

/** Settings for fx_executor_create_fibers(). Start from FX_FIBER_CONFIG_INIT. */
typedef struct fx_fiber_config {
    size_t size;      /**< Set by the initialiser. */
    const char *name; /**< Copied. Carriers are `name-0`, `name-1`, ... Default "fastexec". */
    int carriers;     /**< Threads that run the fibers. Default FX_AUTO: fx_cpu_count(). */
    bool sampling;    /**< Time a sample of the tasks, for the statistics. Default true. */
    bool delayed_after_shutdown;  /**< Delayed tasks still run after shutdown. Default true. */
    bool periodic_after_shutdown; /**< Periodic tasks go on after shutdown. Default false. */
    /**
     * A task is refused while this many are unfinished: 1 to 2^32, default 2^20. A timer that falls
     * due is counted, but is never refused.
     */
    int64_t max_fibers;
    /** Of each fiber, in bytes: 16 KiB to 1 GiB, default 256 KiB. Only touched pages use memory. */
    size_t stack_size;
    const char *pinning; /**< Of the carriers: `FX_PIN_*` or a CPU list. Default FX_PIN_NONE. */

    fx_failure_fn on_failure;       /**< Default NULL: fx_print_failure(). */
    fx_thread_hook on_thread_start; /**< Optional. Runs on each carrier, outside any fiber. */
    fx_thread_hook on_thread_exit;  /**< Optional. Likewise. */
    fx_before_hook before_task;     /**< Optional. Runs on the task's fiber. */
    fx_after_hook after_task;       /**< Optional. Likewise. */
    fx_terminate_hook on_terminate; /**< Optional. */
    void *context;                  /**< Passed to every hook. */

    /** Its threads take no asynchronous signal, and pass that on to the processes that tasks start.
     * Default false: they have the creator's signal mask, and SIGPIPE blocked. */
    bool block_signals;
    /** How long an idle carrier spins before it sleeps; 0 never spins. Default FX_AUTO: about what
     * a sleep and a wake cost, and only while that pays. */
    int64_t spin;
    /** The I/O calls never use io_uring. Default false: they do wherever the kernel allows. */
    bool force_epoll;
    fx_stall_hook on_stall;  /**< Optional. Hears of each task that holds a carrier for too long. */
    int64_t stall_threshold; /**< How long that is: 1 ms or more. Default 100 ms. */
} fx_fiber_config;

/** The default settings. */
#define FX_FIBER_CONFIG_INIT                                                                       \
    {                                                                                              \
        sizeof(fx_fiber_config), "fastexec", FX_AUTO, true, true, false, INT64_C(1) << 20,         \
            (size_t)256 << 10, FX_PIN_NONE, NULL, NULL, NULL, NULL, NULL, NULL, NULL, false,       \
            FX_AUTO, false, NULL, INT64_C(100000000)                                               \
    }

/**
 * Makes an executor whose tasks each run on a fiber, and starts its carriers. The library's waits
 * suspend a fiber and free its carrier; anything else that blocks holds up the carrier's other
 * fibers. A started fiber stays on its carrier, and keeps its own `errno`, floating-point mode
 * and C++ exceptions.
 *
 * It takes the same calls as a thread pool, with these differences:
 * - At `max_fibers` a task is refused with -EAGAIN; fx_executor_submit_timed() waits instead.
 * - A task for which no guarded stack can be had fails with -ENOMEM, without running.
 * - fx_executor_shutdown_now() takes no task back. All are interrupted, and all run.
 *
 * @param[out] executor  Receives it; unchanged on failure.
 * @param config         NULL for the defaults.
 * @retval 0        Made.
 * @retval -EINVAL  A setting is wrong, and fx_error_detail() says which.
 * @retval -EAGAIN  The system would not start a carrier.
 * @retval -ENOMEM  Out of memory.
 */
FX_API int fx_executor_create_fibers(fx_executor **executor, const fx_fiber_config *config);

/**
 * Lets the carrier run its other ready fibers, and start a waiting task, before this one goes on.
 * Outside a fiber it is `sched_yield()`.
 */
FX_API void fx_yield(void);

/**
 * Runs `fn(arg, result)` on the thread pool `threads` while the caller waits, so that a function
 * which blocks does not hold up a carrier. If the pool is full this waits for room.
 *
 * An interrupt of the caller is passed on to `fn`. This never returns while `fn` is running, so
 * `arg` may point into the caller's stack. `result` may be NULL, and is set only on success.
 *
 * @return What `fn` returned, if it ran. Otherwise -EINTR if the caller was interrupted,
 *         -ECANCELED if the pool dropped the task, -EINVAL if `threads` runs fibers, or an error of
 *         fx_executor_submit_timed().
 */
FX_API int fx_call_blocking(fx_executor *threads, fx_call_fn fn, void *arg, void **result);

/**
 * fx_call_blocking() for a task that owns its `arg`. At an interrupt this returns at once, and
 * leaves the function to finish by itself. That suits one which cannot be cut short, such as
 * `getaddrinfo()`.
 *
 * The task's `cleanup` runs once whatever this returns, after the function has and `*done` is
 * released. A failure that comes after the interrupt goes to the pool's `on_failure`.
 *
 * @param threads    The thread pool.
 * @param task       Its `arg` must not point into the caller's stack.
 * @param[out] done  On success receives a handle to the task's future, which has its result and
 *                   keeps its `arg` until fx_future_release(). May be NULL.
 * @return -EINTR if the caller was interrupted first; otherwise as fx_call_blocking().
 */
FX_API int fx_call_blocking_task(fx_executor *threads, const fx_task *task, fx_future **done);

/** @cond */
/* A C program may load its first C++ code long after this library, whose fibers must then begin to
 * keep their exceptions apart. Both names are weak, so that including this header needs neither. */
FX_API void fx_fiber_adopt_runtime(void *(*get_globals)(void));
#ifdef __cplusplus
__attribute__((weakref("fx_fiber_adopt_runtime"))) static void fx_adopt_runtime_(void *(*)());
__attribute__((weakref("__cxa_get_globals"))) static void *fx_get_globals_();

__attribute__((constructor)) static void fx_announce_runtime_() {
    if (fx_adopt_runtime_)
        fx_adopt_runtime_(fx_get_globals_);
}
#endif
/** @endcond */

FX_END_DECLS

#endif
