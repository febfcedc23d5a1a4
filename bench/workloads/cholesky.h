/* A tiled Cholesky factorisation, as a list of OpenBLAS calls in their serial order. */
#ifndef BENCH_WORKLOADS_CHOLESKY_H
#define BENCH_WORKLOADS_CHOLESKY_H

#include "bench/driver/driver.h"

/* Changes the tile `out`, and reads up to two others. */
typedef struct bench_tile_call {
    void (*run)(const struct bench_tile_call *call);
    double *out;
    const double *in[2]; /* `out` stands for any that it does not need */
} bench_tile_call;

/* Times factor(calls, count) on a matrix of order `order`, in tiles of order `tile`. */
void bench_run_cholesky(void (*factor)(bench_tile_call *calls, size_t count));

#endif
