/** @file
 * What an executor is doing. */
#ifndef FASTEXEC_STATS_H
#define FASTEXEC_STATS_H

#include <fastexec/executor.h>

FX_BEGIN_DECLS

/** The number of buckets in an fx_histogram. */
#define FX_HISTOGRAM_BUCKETS 32

/** The longest time that bucket `i` holds, in nanoseconds; but the last bucket has no bound. */
#define FX_HISTOGRAM_BOUND(i) (INT64_C(128) << (i))

/**
 * Times of a sample of the tasks. Each sample is weighted by the number of tasks it stands for, so
 * the counts estimate all tasks.
 */
typedef struct fx_histogram {
    uint64_t count;                         /**< The sum of the buckets. */
    double sum;                             /**< The total time, in nanoseconds. */
    uint64_t buckets[FX_HISTOGRAM_BUCKETS]; /**< Not cumulative. */
} fx_histogram;

/** What serves the calls of io.h on an executor's fibers. */
typedef enum fx_io_driver {
    FX_IO_NONE,  /**< Nothing has been needed yet, or the executor is a thread pool. */
    FX_IO_URING, /**< io_uring, on every carrier that has needed it. */
    FX_IO_EPOLL  /**< epoll, and threads for files, on at least one carrier. */
} fx_io_driver;

/** A snapshot: approximate while work is moving, and exact at rest. Totals never fall. */
typedef struct fx_executor_stats {
    const char *name;       /**< The executor's; valid until it is destroyed. */
    int pool_size;          /**< Live threads. */
    int largest;            /**< The most threads there have been. */
    int core_threads;       /**< As now set. */
    int max_threads;        /**< As now set. */
    int64_t queue_capacity; /**< As configured. */
    int64_t active;         /**< Threads, or fibers, in a task or its hooks. */
    int64_t queued;         /**< Tasks waiting to start, apart from timers. */
    int64_t timers;         /**< Timers not yet due. */
    int64_t timers_due;     /**< Timers that are due, and wait to start. */

    uint64_t completed;   /**< Bodies that a worker has run to their end, with any outcome. */
    uint64_t failed;      /**< Of those, the ones that failed. */
    uint64_t cancelled;   /**< Tasks cancelled, whether waiting or running, or by shutdown. */
    uint64_t rejected;    /**< Tasks refused with an error, other than for a bad argument. */
    uint64_t discarded;   /**< Tasks dropped by the rejection policy. */
    uint64_t caller_runs; /**< Tasks that the rejection policy ran on their submitter. */

    uint64_t steals;         /**< Tasks taken from another worker's deque. */
    uint64_t steal_attempts; /**< Tries at that. */
    uint64_t parks;          /**< Times that a worker went to sleep. */
    uint64_t wakes;          /**< Times that one was woken for work. */
    uint64_t stalls;         /**< Calls of `on_stall`. */

    fx_histogram queue_time; /**< From acceptance to start. */
    fx_histogram wall_time;  /**< From start to end. */
    fx_histogram cpu_time;   /**< CPU used in between. Empty on a fiber executor. */

    fx_io_driver io_driver; /**< Of a fiber executor. */
} fx_executor_stats;

/** Fills `stats`, without holding up the executor. Returns 0, -EINVAL for NULL, or -ECHILD. */
FX_API int fx_executor_get_stats(fx_executor *executor, fx_executor_stats *stats);

/** What a worker is doing. */
typedef enum fx_worker_state {
    FX_WORKER_BUSY = 1,  /**< In a task, a fork or a hook, even if that is blocked. */
    FX_WORKER_SEARCHING, /**< Looking or spinning for work, in a fork-join join too. */
    FX_WORKER_SLEEPING,  /**< Waiting for work, or for a join, and using no CPU. */
    FX_WORKER_ABSENT     /**< It has no thread. One that starts later carries on its figures. */
} fx_worker_state;

/**
 * A snapshot of one worker or carrier, in nanoseconds. The three totals include the present moment,
 * never fall, and add up to the time for which it has had a thread.
 */
typedef struct fx_worker_stats {
    int worker;             /**< Its fx_worker_index(). */
    fx_worker_state state;  /**< At this moment. */
    int64_t busy_time;      /**< In all, as FX_WORKER_BUSY. */
    int64_t searching_time; /**< In all, as FX_WORKER_SEARCHING. */
    int64_t sleeping_time;  /**< In all, as FX_WORKER_SLEEPING. */
    /** How long the current task has run without a switch; 0 unless the worker is busy. It may
     * include a few tasks just before, if those were expected to be short. */
    int64_t running_time;
    int64_t fibers; /**< That have started on this carrier, and not ended. 0 in other pools. */
} fx_worker_stats;

/**
 * Fills `workers` with up to `capacity` of the executor's workers, without holding them up. Each
 * keeps its place from call to call. For a fork-join pool, pass fx_forkjoin_executor().
 *
 * @return The number of workers, which may be above `capacity`, and is 0 for a queue. Or -EINVAL
 *         for NULL (`workers` may be, if `capacity` is 0), or -ECHILD.
 */
FX_API int fx_executor_get_worker_stats(fx_executor *executor, fx_worker_stats *workers,
                                        size_t capacity);

FX_END_DECLS

#endif
