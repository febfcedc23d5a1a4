/* The pool that libfastexec's fork-join contenders run in. */
#ifndef BENCH_SCENARIOS_FORKJOIN_POOL_H
#define BENCH_SCENARIOS_FORKJOIN_POOL_H

#include "bench/driver/driver.h"

#include <fastexec/forkjoin.h>

#include <string.h>

/* Pinned as the scenario says. Fatal on failure. */
static inline fx_forkjoin *bench_forkjoin(long parallelism) {
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = (int)parallelism;
    if (strcmp(bench_text_param("pinning"), "default") != 0)
        config.pinning = bench_text_param("pinning");
    fx_forkjoin *pool;
    if (fx_forkjoin_create(&pool, &config) != 0)
        bench_fail("libfastexec: %s", fx_error_detail());
    return pool;
}

#endif
