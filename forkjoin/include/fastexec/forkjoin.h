/** @file
 * The fork-join pool, and a two-way join on plain functions.
 *
 * Any thread, executor task or fiber may make fork-join calls, many at once and nested to any
 * depth. The caller takes part in its own call. Wherever a pool is expected, NULL means the pool
 * that the caller is running in or, outside any, a shared one made on first use.
 *
 * A call that cannot get help (no memory, or a pool inherited through `fork()`) runs serially, so
 * forked work must never wait for its forker or its siblings except by a join. Forked work sees
 * what was written before the fork and runs in the caller's floating-point mode; the joiner sees
 * what it wrote. */
#ifndef FASTEXEC_FORKJOIN_H
#define FASTEXEC_FORKJOIN_H

#include <fastexec/error.h>
#include <fastexec/executor.h>
#include <fastexec/future.h>
#include <fastexec/limits.h>
#include <fastexec/pinning.h>
#include <fastexec/task.h>
#include <fastexec/version.h>

#include <stddef.h>
#include <stdint.h>

FX_BEGIN_DECLS

/** A pool of threads for computations that split themselves. */
typedef struct fx_forkjoin fx_forkjoin;

/** A pool's settings. Start from FX_FORKJOIN_CONFIG_INIT. */
typedef struct {
    size_t size;      /**< Set by the initialiser. */
    const char *name; /**< Workers are name-1, name-2, ... Copied. Default "forkjoin". */
    /** Threads that work on a call: its caller and `parallelism` - 1 workers. From 1 to
     * FX_MAX_THREADS. Default FX_AUTO: the CPUs this process may use. */
    int parallelism;
    /** Where workers run: FX_PIN_NONE (the default), another FX_PIN_ value, or a CPU list, whose
     * first entry is left for the caller. Callers are never pinned. */
    const char *pinning;
    size_t stack_size; /**< Usable bytes of stack for each worker. Default 0: the system's size. */
    /** Hears of submitted tasks whose failure nobody reads. Default NULL: fx_print_failure(). */
    fx_failure_fn on_failure;
    void *context; /**< Passed to `on_failure` and `on_stall`. */
    /** Its threads take no asynchronous signal, and pass that on to the processes that tasks start.
     * Default false: they have the creator's signal mask, and SIGPIPE blocked. */
    bool block_signals;
    /** How long an idle worker, or a join, spins before it sleeps; 0 never spins. Default FX_AUTO:
     * long enough to bridge a serial section of 200 us, and only while that pays. */
    int64_t spin;
    fx_stall_hook on_stall;  /**< Optional. Hears of each task that holds a worker for too long. */
    int64_t stall_threshold; /**< How long that is: 1 ms or more. Default 100 ms. */
} fx_forkjoin_config;

/** The default settings. */
#define FX_FORKJOIN_CONFIG_INIT                                                                    \
    {                                                                                              \
        sizeof(fx_forkjoin_config), "forkjoin", FX_AUTO, FX_PIN_NONE, 0, NULL, NULL, false,        \
            FX_AUTO, NULL, INT64_C(100000000)                                                      \
    }

/**
 * Makes a pool and starts its workers. `config` may be NULL for the defaults.
 *
 * @retval 0        `*pool` is ready; give it to fx_forkjoin_destroy().
 * @retval -EINVAL  A bad argument or setting, which fx_error_detail() names.
 * @retval -ENOMEM  Out of memory.
 * @retval -EAGAIN  The system refused a thread.
 * @note On failure nothing is left running and `*pool` is unchanged.
 */
FX_API int fx_forkjoin_create(fx_forkjoin **pool, const fx_forkjoin_config *config);

/**
 * Waits for submitted tasks, ends the workers and frees the pool. Other threads must have finished
 * their calls on it. Futures stay valid. NULL is ignored.
 *
 * @retval 0         The pool is gone.
 * @retval -EDEADLK  Called from work running in this pool, which is left as it was.
 */
FX_API int fx_forkjoin_destroy(fx_forkjoin *pool);

/**
 * Starts the shared pool now, with these settings, instead of at its first use. `config` may be
 * NULL. The child of a `fork()` gets a shared pool with the same settings.
 *
 * However the shared pool starts, settings left at their defaults come from the environment:
 * `FX_NUM_THREADS` or else `OMP_NUM_THREADS`, `FX_PINNING`, `FX_STACK_SIZE` and `FX_SPIN`. A value
 * that cannot be used gets one line on stderr, and is ignored.
 *
 * @retval 0       The shared pool is running, and lasts as long as the process.
 * @retval -EBUSY  It had already started, and is left as it was.
 * @return Otherwise an error of fx_forkjoin_create(). Then the call has had no effect.
 */
FX_API int fx_forkjoin_start_shared(const fx_forkjoin_config *config);

/** The most threads that work on one call in `pool`. At least 1. */
FX_API int fx_forkjoin_parallelism(fx_forkjoin *pool);

/**
 * The calling thread's number in the pool it is running in, below fx_forkjoin_parallelism(NULL):
 * 0 for the thread that entered the pool, and outside any pool.
 *
 * No two threads working on one outermost call share a number, so it can index scratch space that
 * belongs to the call. Calls made by different outside threads each have their own thread 0.
 */
FX_API int fx_forkjoin_index(void);

/**
 * Runs `left(left_arg)` and `right(right_arg)`, in parallel if a thread is free, and waits for
 * both. Both run whatever the other returns, even in a cancelled group.
 *
 * @return What `left` returned if that is not 0, else what `right` returned; or -EINVAL, having
 *         run neither, if either is NULL.
 */
FX_API int fx_parallel_join(fx_forkjoin *pool, fx_run_fn left, void *left_arg, fx_run_fn right,
                            void *right_arg);

/**
 * Runs `fn(arg)` on the caller, with at most `threads` threads, the caller included, working on the
 * fork-join calls that it makes on `pool`. The workers that join it serve nobody else until it
 * returns. Inside, fx_forkjoin_parallelism() and fx_forkjoin_index() count only those threads.
 *
 * @return What `fn` returned; or -EINVAL, without running it, if it is NULL or `threads` is
 *         below 1.
 */
FX_API int fx_forkjoin_limit(fx_forkjoin *pool, int threads, fx_run_fn fn, void *arg);

/**
 * The pool's own workers as an executor, so that one set of threads serves both uses. It has
 * `parallelism` threads, the last of which starts with its first task, and a `queue_capacity` of
 * FX_FORKJOIN_QUEUE. Its tasks may make fork-join calls, and its threads cannot be resized.
 *
 * The pool owns it: fx_executor_destroy() refuses it, and it lasts until fx_forkjoin_destroy().
 * Shutting it down ends only its tasks; fork-join calls keep their workers.
 *
 * @return The executor; NULL only if the shared pool is meant, and could not be made.
 */
FX_API fx_executor *fx_forkjoin_executor(fx_forkjoin *pool);

/** The most submitted tasks that can wait in one pool. */
#define FX_FORKJOIN_QUEUE 65536

/**
 * fx_executor_submit() to fx_forkjoin_executor(). But with a parallelism of 1, inside
 * fx_forkjoin_limit(), or in a pool inherited through `fork()`, the caller runs the task before
 * returning.
 *
 * @param[out] future  Receives a handle to give to fx_future_release(). May be NULL.
 * @retval 0        Accepted. `arg` is borrowed until `fn` returns.
 * @retval -EAGAIN  FX_FORKJOIN_QUEUE tasks are waiting.
 * @retval -ESHUTDOWN  The pool's executor has been shut down.
 * @retval -EINVAL  `fn` is NULL.
 * @retval -ENOMEM  Out of memory.
 * @note On failure nothing runs and `*future` is unchanged.
 */
FX_API int fx_forkjoin_submit(fx_forkjoin *pool, fx_call_fn fn, void *arg, fx_future **future);

/** fx_forkjoin_submit() for a task described in full, which is copied. */
FX_API int fx_forkjoin_submit_task(fx_forkjoin *pool, const fx_task *task, fx_future **future);

/** What a pool has done since it was made. Forks that stay with their thread are not counted,
 * since counting would cost as much as they do. */
typedef struct {
    uint64_t shared;         /**< Forks that their thread offered to others. */
    uint64_t steal_attempts; /**< Times that a thread looked at another for work. */
    uint64_t steals;         /**< Forks run by another thread. */
    uint64_t rescues;        /**< Of those, the ones taken from a thread too busy to offer them. */
    uint64_t membarriers;    /**< Process-wide barriers paid for rescues and before sleeping. */
    uint64_t parks;          /**< Times that a worker, or a waiting join, went to sleep. */
    uint64_t wakeups;        /**< Times that new work woke one. */
} fx_forkjoin_stats;

/**
 * Reads the pool's counters, from any thread. They are not one instant's snapshot.
 *
 * @retval 0        `*stats` is filled.
 * @retval -EINVAL  `stats` is NULL.
 */
FX_API int fx_forkjoin_get_stats(fx_forkjoin *pool, fx_forkjoin_stats *stats);

FX_END_DECLS

#endif
