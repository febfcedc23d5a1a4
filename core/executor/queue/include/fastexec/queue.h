/** @file
 * Queues: executors that have no threads, and run their tasks on their parent's.
 *
 * One gives tasks an order, a cap on how many are in progress, or a priority. It takes every
 * executor call, but for those that resize a pool, and is freed with fx_executor_destroy(). */
#ifndef FASTEXEC_QUEUE_H
#define FASTEXEC_QUEUE_H

#include <fastexec/executor.h>

FX_BEGIN_DECLS

/** The most queues that may lie between a task and its pool. */
#define FX_MAX_QUEUE_DEPTH 16

/** A queue's standing among its siblings and its parent's own tasks. */
typedef enum fx_priority {
    FX_PRIORITY_NORMAL, /**< It waits for its turn as one of the parent's tasks does. */
    FX_PRIORITY_HIGH,   /**< It goes first; but after seven such turns, something else does. */
    FX_PRIORITY_LOW     /**< It lets seven of every eight turns pass. */
} fx_priority;

/** Settings for fx_executor_create_queue(). Start from FX_QUEUE_CONFIG_INIT. */
typedef struct fx_queue_config {
    size_t size;      /**< Set by the initialiser. */
    const char *name; /**< Copied. Default "queue". */
    /** The most tasks in progress, waits included. Default 1: one at a time, in order. */
    int concurrency;
    fx_priority priority; /**< Default FX_PRIORITY_NORMAL. */
    /** The most tasks that wait. Default 4096. With 0, a task is accepted only while fewer than
     * `concurrency` are unfinished. */
    int64_t queue_capacity;
    /** Default FX_REJECT_ABORT. A task that its caller runs is outside the order and the cap. */
    fx_rejection rejection;
    bool sampling;                /**< Fill the histograms, which takes 4 KiB. Default false. */
    bool delayed_after_shutdown;  /**< Delayed tasks still run after shutdown. Default true. */
    bool periodic_after_shutdown; /**< Periodic tasks go on after shutdown. Default false. */

    fx_failure_fn on_failure;       /**< Default NULL: the parent's, with the parent's context. */
    fx_reject_fn on_reject;         /**< Needed by FX_REJECT_CUSTOM. */
    fx_before_hook before_task;     /**< Optional. The parent's does not see a queue's tasks. */
    fx_after_hook after_task;       /**< Optional. Likewise. */
    fx_terminate_hook on_terminate; /**< Optional. */
    void *context;                  /**< Passed to every hook. */
} fx_queue_config;

/** The default settings. */
#define FX_QUEUE_CONFIG_INIT                                                                       \
    {                                                                                              \
        sizeof(fx_queue_config), "queue", 1, FX_PRIORITY_NORMAL, 4096, FX_REJECT_ABORT, false,     \
            true, false, NULL, NULL, NULL, NULL, NULL, NULL                                        \
    }

/**
 * Makes a queue on `parent`, which may be any executor.
 *
 * The parent's bound never refuses what the queue has accepted. Either kind of shutdown of the
 * parent does the same to its queues, and the parent terminates after them. Each must still be
 * destroyed, before or after the parent.
 *
 * @param[out] queue   Receives it; unchanged on failure.
 * @param config       NULL for the defaults.
 * @retval 0           Made.
 * @retval -EINVAL     A setting is wrong, or it would be too deep; fx_error_detail() says which.
 * @retval -ESHUTDOWN  The parent's shutdown has begun.
 * @retval -ENOMEM     Out of memory.
 */
FX_API int fx_executor_create_queue(fx_executor **queue, fx_executor *parent,
                                    const fx_queue_config *config);

FX_END_DECLS

#endif
