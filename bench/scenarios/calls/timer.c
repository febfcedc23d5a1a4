/* Timers that fire, periodic tasks, and timeouts on futures. */
#include "bench/scenarios/calls/call.h"

static long schedule_soon(long count) {
    for (long i = 0; i < count; i++)
        BENCH_OK(fx_executor_schedule(call_pool, bench_echo, CALL_ONE, 1, &call_futures[i]));
    return call_collect_all(count);
}

static long cancel_periodic(long count) {
    for (long i = 0; i < count; i++)
        BENCH_OK(
            (i % 2 ? fx_executor_schedule_at_fixed_rate : fx_executor_schedule_with_fixed_delay)(
                call_pool, call_nothing, NULL, CALL_NEVER, CALL_NEVER, &call_futures[i]));
    long cancelled = 0;
    for (long i = 0; i < count; i++)
        cancelled += fx_future_remaining_delay(call_futures[i]) > 0 && call_cancel(call_futures[i]);
    return cancelled;
}

static int count_down(void *runs_left) {
    return --*(long *)runs_left == 0;
}

static long repeat(long count) {
    long left = count;
    fx_future *series;
    BENCH_OK(fx_executor_schedule_periodic(call_pool, &(fx_task){.run = count_down, .arg = &left},
                                           &(fx_periodic){.period = 1, .stop_on_failure = true},
                                           &series));
    BENCH_REQUIRE(fx_future_get(series, FX_FOREVER, NULL) == FX_FAILED);
    fx_future_release(series);
    return count - left;
}

static long finish_in_time(long count) {
    call_make_promises(count);
    for (long i = 0; i < count; i++)
        BENCH_OK(fx_future_cancel_after(call_futures[i], CALL_NEVER));
    call_fulfil_all(count);
    return call_collect_all(count);
}

/* clang-format off */
CALL_ROWS(
    {"call/schedule", "Schedule tasks that are due at once, then get each result",
     schedule_soon, .n = 10000, .size = 10000, .small = 100},
    {"call/periodic", "Schedule periodic tasks, then read the delay of each and cancel it",
     cancel_periodic, CALL_BATCHES},
    {"call/periodic-run", "One run of a fixed-rate task that is catching up", repeat, .n = 2000},
    {"call/cancel-after", "As call/promise, each with a timeout", finish_in_time, CALL_BATCHES})
/* clang-format on */
