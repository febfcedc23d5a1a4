/** @file
 * Advice on `max_threads` and `queue_capacity`, from given figures or from measurements.
 *
 *     threads    = cores * utilisation * (1 + wait / compute), capped by the downstream limit
 *     throughput = threads / (compute + wait)
 *     queue      = throughput * allowed delay
 */
#ifndef FASTEXEC_SIZING_H
#define FASTEXEC_SIZING_H

#include <fastexec/executor.h>

FX_BEGIN_DECLS

/** What a pool has to do. Start from FX_WORKLOAD_INIT. Times are in nanoseconds. */
typedef struct fx_workload {
    size_t size;           /**< Set by the initialiser. */
    int cores;             /**< Default FX_AUTO: fx_cpu_count(). */
    int downstream_limit;  /**< The most tasks that may run at once. Default FX_MAX_THREADS. */
    double utilisation;    /**< The share of those cores to use: above 0, up to 1. Default 1. */
    int64_t compute;       /**< A task's mean CPU time. Has to be set, above 0. */
    int64_t wait;          /**< The mean time that it is blocked. Default 0. */
    int64_t allowed_delay; /**< The longest that a task should be queued. Default 100 ms. */
} fx_workload;

/** The default figures. */
#define FX_WORKLOAD_INIT                                                                           \
    { sizeof(fx_workload), FX_AUTO, FX_MAX_THREADS, 1.0, 0, 0, INT64_C(100000000) }

/** The advice. */
typedef struct fx_sizing {
    int threads;            /**< Rounded to the nearest, from 1 to FX_MAX_THREADS. */
    bool limited;           /**< The downstream limit, not the CPU, decided that. */
    double throughput;      /**< Tasks a second that they can run, on those cores. */
    int64_t queue_capacity; /**< Rounded down, and at most FX_MAX_QUEUE_CAPACITY. */
} fx_sizing;

/** Fills `sizing`. Returns 0, or -EINVAL, and then fx_error_detail() names the figure. */
FX_API int fx_advise_sizing(const fx_workload *workload, fx_sizing *sizing);

/**
 * Sets `compute` and `wait` from the tasks that the executor has sampled so far. Time spent ready
 * but without a CPU looks like waiting, so measure while the machine is not overloaded.
 *
 * @retval 0         Set.
 * @retval -ENODATA  There is no sample of CPU time: no task has ended, `sampling` is off, or the
 *                   executor runs fibers. fx_error_detail() says which.
 * @return Or -EINVAL for NULL, or -ECHILD.
 */
FX_API int fx_executor_measure_workload(fx_executor *executor, fx_workload *workload);

FX_END_DECLS

#endif
