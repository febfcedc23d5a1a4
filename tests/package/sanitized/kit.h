#ifndef FX_TESTS_SANITIZED_KIT_H
#define FX_TESTS_SANITIZED_KIT_H

#include <fastexec/fastexec.h>

#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), abort()))
#define OK(call) CHECK((call) == 0)

/* Returns once two callers have arrived, so they are on two threads. Relaxed: it must give
 * ThreadSanitizer no ordering that the library did not. */
static inline void meet(atomic_int *arrivals) {
    atomic_fetch_add_explicit(arrivals, 1, memory_order_relaxed);
    while (atomic_load_explicit(arrivals, memory_order_relaxed) < 2)
        sched_yield();
}

static inline fx_executor *new_threads(void) {
    fx_executor *executor;
    fx_executor_config config = fx_preset_fixed(2, FX_UNBOUNDED);
    OK(fx_executor_create(&executor, &config));
    CHECK(fx_executor_prestart_all(executor) == 2);
    return executor;
}

static inline fx_executor *new_fibers(int carriers) {
    fx_executor *executor;
    fx_fiber_config config = FX_FIBER_CONFIG_INIT;
    config.carriers = carriers;
    OK(fx_executor_create_fibers(&executor, &config));
    return executor;
}

static inline fx_forkjoin *new_forkjoin(void) {
    fx_forkjoin *pool;
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = 3;
    OK(fx_forkjoin_create(&pool, &config));
    return pool;
}

#endif
