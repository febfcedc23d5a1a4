/* Conjugate gradient on the five-point Poisson matrix of a square grid, in compressed rows. */
#ifndef BENCH_WORKLOADS_POISSON_H
#define BENCH_WORKLOADS_POISSON_H

#include "bench/driver/driver.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
    size_t size;
    long iterations;
    int *row_start, *column;
    double *value;
    double *x, *r, *p, *q;
} bench_poisson;

/* One of an iteration's three passes over rows [begin, end). */
typedef double (*bench_pass_fn)(const bench_poisson *system, size_t begin, size_t end,
                                double scale);

/* q = A p. Returns its part of p.q, and ignores `scale`. */
double bench_poisson_multiply(const bench_poisson *system, size_t begin, size_t end, double scale);

/* x += scale p, r -= scale q. Returns its part of r.r. */
double bench_poisson_advance(const bench_poisson *system, size_t begin, size_t end, double scale);

/* p = r + scale p. Returns 0. */
double bench_poisson_turn(const bench_poisson *system, size_t begin, size_t end, double scale);

/* Runs a pass over all rows and adds up what it returns. */
typedef double (*bench_sweep_fn)(const bench_poisson *system, bench_pass_fn pass, double scale);

/* The iterations, from x = 0 and r = p = 1. */
void bench_poisson_iterate(const bench_poisson *system, bench_sweep_fn sweep);

/* The workload: `solve` makes the iterations on a grid of the parameter `side`. */
void bench_run_poisson(void (*solve)(const bench_poisson *system));

#ifdef __cplusplus
}
#endif

#endif
