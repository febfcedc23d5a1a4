/* The pool that libfastexec's fork-join contenders run in. */
#ifndef BENCH_SCENARIOS_FORKJOIN_POOL_H
#define BENCH_SCENARIOS_FORKJOIN_POOL_H

#include "bench/scenarios/setup.h"

#include <fastexec/forkjoin.h>

/* Pinned as the scenario says, or else as `usual` does. Fatal on failure. */
static inline fx_forkjoin *bench_pinned_forkjoin(long parallelism, const char *usual) {
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = (int)parallelism;
    config.pinning = bench_pinning(usual);
    fx_forkjoin *pool;
    bench_check_creation(fx_forkjoin_create(&pool, &config));
    return pool;
}

/* The same, with the library's default. */
static inline fx_forkjoin *bench_forkjoin(long parallelism) {
    fx_forkjoin_config defaults = FX_FORKJOIN_CONFIG_INIT;
    return bench_pinned_forkjoin(parallelism, defaults.pinning);
}

#endif
