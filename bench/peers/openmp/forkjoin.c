/* OpenMP in the loop workloads. */
#include "bench/workloads/loops.h"
#include "bench/workloads/poisson.h"

#include <omp.h>

enum {
    UNEVEN_CHUNK = 16
};

static void start(void) {
    omp_set_num_threads((int)bench_param("workers"));
}

/* Where schedule(static) starts a thread, so that it can call the shared kernels once. */
static size_t share_start(size_t count, int thread) {
    return count * (size_t)thread / (size_t)omp_get_num_threads();
}

static void even(size_t count, bench_range_fn body, void *arg) {
#pragma omp parallel
    body(share_start(count, omp_get_thread_num()), share_start(count, omp_get_thread_num() + 1),
         arg);
}

static void uneven(size_t count, bench_range_fn body, void *arg) {
#pragma omp parallel for schedule(dynamic)
    for (size_t begin = 0; begin < count; begin += UNEVEN_CHUNK)
        body(begin, begin + UNEVEN_CHUNK < count ? begin + UNEVEN_CHUNK : count, arg);
}

static const bench_loops openmp = {start, even, uneven};
BENCH_LOOPS("libgomp", openmp)

static double sweep(const bench_poisson *system, bench_pass_fn pass, double scale) {
    double total = 0;
#pragma omp parallel reduction(+ : total)
    total += pass(system, share_start(system->size, omp_get_thread_num()),
                  share_start(system->size, omp_get_thread_num() + 1), scale);
    return total;
}

static void solve(const bench_poisson *system) {
    bench_poisson_iterate(system, sweep);
}

static void conjugate_gradient(void) {
    start();
    bench_run_poisson(solve);
}
BENCH_CONTENDER("poisson", "libgomp", conjugate_gradient)
