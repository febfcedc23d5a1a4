/* What libfastexec's contenders share. */
#ifndef BENCH_SCENARIOS_SETUP_H
#define BENCH_SCENARIOS_SETUP_H

#include "bench/driver/driver.h"

#include <fastexec/fiber.h>

/* Fatal unless the call returns 0. */
#define BENCH_OK(call) BENCH_REQUIRE((call) == 0)

/* The value of --pinning, or without that flag `usual`. */
const char *bench_pinning(const char *usual);

/* Fatal, with the library's explanation, unless `error` is 0. */
void bench_check_creation(int error);

/* A thread pool, pinned as the scenario says. Fatal on failure. */
fx_executor *bench_executor(fx_executor_config config);

/* The same, with the scenario's number of workers. */
fx_executor *bench_fixed_executor(int64_t queue_capacity);

/* A fiber executor, pinned as the scenario says. Fatal on failure. */
fx_executor *bench_fibers(fx_fiber_config config);

/* A thread or else a fiber for every task, as the parameter `threads` says. */
fx_executor *bench_waiters(long tasks);

/* Waits for a future whose result is a number, and releases it. Fatal unless it succeeds. */
static inline long bench_collect(fx_future *future) {
    void *result;
    BENCH_OK(fx_future_get(future, FX_FOREVER, &result));
    fx_future_release(future);
    return (long)result;
}

/* A continuation whose result is one more than its input. */
int bench_add_one(void *unused, void *input, void **result);

#endif
