/** @file
 * Delayed and periodic tasks on any executor, and timeouts for any future.
 *
 * An executor starts one timer thread on first use, which hands each task to the workers when it
 * falls due. Timers do not count against `queue_capacity`, and the rejection policy does not see
 * them. Any thread may make these calls. */
#ifndef FASTEXEC_TIMER_H
#define FASTEXEC_TIMER_H

#include <fastexec/executor.h>

FX_BEGIN_DECLS

/**
 * Runs `fn(arg)` once, no sooner than `delay` nanoseconds from now. A negative delay counts as 0.
 * Tasks are queued in order of due time, ties in the order of scheduling.
 *
 * After shutdown it still runs when due, unless `delayed_after_shutdown` is off. Destroy cancels it
 * if it is not yet due, and reports -ECANCELED to `on_failure` if nobody holds its future.
 *
 * `future` receives a handle to give to fx_future_release(), and is unchanged on failure. It may be
 * NULL. Cancelling takes the timer out at once.
 *
 * @retval 0           Scheduled.
 * @retval -ESHUTDOWN  Shutdown has begun.
 * @retval -EAGAIN     The system would not start the timer thread.
 * @retval -ENOMEM     Out of memory.
 * @retval -EINVAL     executor or fn is NULL.
 * @retval -ECHILD     The executor was inherited through `fork()`.
 */
FX_API int fx_executor_schedule(fx_executor *executor, fx_call_fn fn, void *arg, int64_t delay,
                                fx_future **future);

/** fx_executor_schedule() for a task in full. */
FX_API int fx_executor_schedule_task(fx_executor *executor, const fx_task *task, int64_t delay,
                                     fx_future **future);

/** When the next run of a periodic task is due. */
typedef enum fx_repeat {
    FX_FIXED_RATE,      /**< A period after the last was due. Missed runs follow back to back. */
    FX_FIXED_RATE_SKIP, /**< The same times, leaving out those that passed before a run ended. */
    FX_FIXED_DELAY      /**< A period after the last ended. */
} fx_repeat;

/** A periodic task's timetable. Only `period` has to be set. */
typedef struct fx_periodic {
    int64_t delay;        /**< Nanoseconds until the first run. */
    int64_t period;       /**< Nanoseconds; above 0. */
    fx_repeat repeat;     /**< Default FX_FIXED_RATE. */
    bool stop_on_failure; /**< A failed run fails the future and ends the series. */
} fx_periodic;

/**
 * Runs a task again and again. Runs never overlap, and each sees the writes of the one before.
 *
 * A run that fails goes to `on_failure` and the series goes on, unless `stop_on_failure` is set.
 * The future never succeeds. Cancelling it, also from inside a run, ends the series; so does
 * shutdown, unless `periodic_after_shutdown` is set. `cleanup` runs once, for the whole series.
 *
 * Returns as fx_executor_schedule() does, and -EINVAL for a wrong timetable.
 */
FX_API int fx_executor_schedule_periodic(fx_executor *executor, const fx_task *task,
                                         const fx_periodic *periodic, fx_future **future);

/** fx_executor_schedule_periodic() of `fn(arg)`, with FX_FIXED_RATE. */
FX_API int fx_executor_schedule_at_fixed_rate(fx_executor *executor, fx_run_fn fn, void *arg,
                                              int64_t delay, int64_t period, fx_future **future);

/** fx_executor_schedule_periodic() of `fn(arg)`, with FX_FIXED_DELAY. */
FX_API int fx_executor_schedule_with_fixed_delay(fx_executor *executor, fx_run_fn fn, void *arg,
                                                 int64_t delay, int64_t gap, fx_future **future);

/**
 * Nanoseconds until a scheduled task's next run is due; 0 or less once it is. It is 0 for NULL and
 * for a future that was not scheduled.
 */
FX_API int64_t fx_future_remaining_delay(fx_future *future);

/**
 * Cancels `future`, with an interrupt, if it is still pending in `delay` nanoseconds. With 0 or
 * less it does so now.
 *
 * It works on any future, even when every worker is busy or shutdown has begun. The timer goes as
 * soon as the future ends, and the caller may release its handle at any time. When the timer does
 * fire, inline continuations and perhaps `cleanup` run on a timer thread, and must not block.
 *
 * @retval 0        Set, or the future has already ended.
 * @retval -EAGAIN  The system would not start the timer thread.
 * @retval -ENOMEM  Out of memory.
 * @retval -EINVAL  future is NULL.
 * @retval -ECHILD  The executor that would run its task was inherited through `fork()`.
 */
FX_API int fx_future_cancel_after(fx_future *future, int64_t delay);

FX_END_DECLS

#endif
