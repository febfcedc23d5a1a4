/* The dot product and the prefix sum of n doubles, repeated. The values are small whole numbers, so
 * that every order of adding gives the same result. */
#ifndef BENCH_WORKLOADS_SUMS_H
#define BENCH_WORKLOADS_SUMS_H

#include "bench/driver/driver.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    size_t count;
    double *x, *y;
} bench_vectors;

/* What every contender does to its ranges. The first two keep several sums, as `omp simd` would. */
double bench_dot(const bench_vectors *vectors, size_t begin, size_t end);
double bench_sum(const bench_vectors *vectors, size_t begin, size_t end);
/* Writes the running sum of x to y, and returns its last value. */
double bench_running_sum(const bench_vectors *vectors, size_t begin, size_t end, double before);

/* Times `total`, which returns the dot product or the last prefix sum. */
void bench_run_sums(double (*total)(bench_vectors *vectors));

#ifdef __cplusplus
}
#endif

#endif
