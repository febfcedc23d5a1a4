/* OpenMP in the loop workloads. */
#include "bench/peers/openmp/team.h"
#include "bench/workloads/loops.h"
#include "bench/workloads/poisson.h"

enum {
    UNEVEN_CHUNK = 16
};

static void even(size_t count, bench_range_fn body, void *arg) {
#pragma omp parallel
    {
        share own = own_share(count);
        body(own.begin, own.end, arg);
    }
}

static void uneven(size_t count, bench_range_fn body, void *arg) {
#pragma omp parallel for schedule(dynamic)
    for (size_t begin = 0; begin < count; begin += UNEVEN_CHUNK)
        body(begin, begin + UNEVEN_CHUNK < count ? begin + UNEVEN_CHUNK : count, arg);
}

static const bench_loops openmp = {size_team, even, uneven};
BENCH_LOOPS("libgomp", openmp)

static double sweep(const bench_poisson *system, bench_pass_fn pass, double scale) {
    double total = 0;
#pragma omp parallel reduction(+ : total)
    {
        share own = own_share(system->size);
        total += pass(system, own.begin, own.end, scale);
    }
    return total;
}

static void solve(const bench_poisson *system) {
    bench_poisson_iterate(system, sweep);
}

static void conjugate_gradient(void) {
    size_team();
    bench_run_poisson(solve);
}
BENCH_CONTENDER("poisson", "libgomp", conjugate_gradient)
