/* Sums, products and extremes of n doubles, repeated. The values are small whole numbers, so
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

typedef struct {
    double value;
    size_t index;
} bench_extreme;

/* The first of the least items of x, and of the greatest of y. The range is not empty. */
bench_extreme bench_least(const bench_vectors *vectors, size_t begin, size_t end);
bench_extreme bench_greatest(const bench_vectors *vectors, size_t begin, size_t end);

/* Times `total`, which returns a number that every contender must agree on. */
void bench_run_sums(double (*total)(bench_vectors *vectors));

#ifdef __cplusplus
}
#endif

#endif
