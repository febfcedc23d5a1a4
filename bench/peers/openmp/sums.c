/* OpenMP in the dot product and the prefix sum. Each thread calls the shared kernels once. */
#include "bench/workloads/sums.h"

#include <omp.h>

static int threads;

static size_t cut(const bench_vectors *vectors, int part) {
    return vectors->count * (size_t)part / (size_t)threads;
}

static double dot(bench_vectors *vectors) {
    double sum = 0;
#pragma omp parallel for num_threads(threads) schedule(static) reduction(+ : sum)
    for (int part = 0; part < threads; part++)
        sum += bench_dot(vectors, cut(vectors, part), cut(vectors, part + 1));
    return sum;
}

/* By hand, since the scan directive allocates a copy of the input on every call. */
static double scan(bench_vectors *vectors) {
    double sums[threads];
#pragma omp parallel num_threads(threads)
    {
        int part = omp_get_thread_num();
        size_t begin = cut(vectors, part), end = cut(vectors, part + 1);
        sums[part] = bench_sum(vectors, begin, end);
#pragma omp barrier
        double before = 0;
        for (int earlier = 0; earlier < part; earlier++)
            before += sums[earlier];
        bench_running_sum(vectors, begin, end, before);
    }
    return vectors->y[vectors->count - 1];
}

static void run_dot(void) {
    threads = (int)bench_param("workers");
    bench_run_sums(dot);
}
BENCH_CONTENDER("dot", "libgomp", run_dot)

static void run_scan(void) {
    threads = (int)bench_param("workers");
    bench_run_sums(scan);
}
BENCH_CONTENDER("prefix-sum", "libgomp", run_scan)
