/* OpenMP in the dot product and the prefix sum. Each thread calls the shared kernels once. */
#include "bench/workloads/sums.h"
#include "bench/peers/openmp/team.h"

static double dot(bench_vectors *vectors) {
    double sum = 0;
#pragma omp parallel reduction(+ : sum)
    {
        share own = own_share(vectors->count);
        sum += bench_dot(vectors, own.begin, own.end);
    }
    return sum;
}

/* By hand, since the scan directive allocates a copy of the input on every call. */
static double scan(bench_vectors *vectors) {
    double sums[omp_get_max_threads()];
#pragma omp parallel
    {
        int part = omp_get_thread_num();
        share own = own_share(vectors->count);
        sums[part] = bench_sum(vectors, own.begin, own.end);
#pragma omp barrier
        double before = 0;
        for (int earlier = 0; earlier < part; earlier++)
            before += sums[earlier];
        bench_running_sum(vectors, own.begin, own.end, before);
    }
    return vectors->y[vectors->count - 1];
}

static void run(double (*total)(bench_vectors *vectors)) {
    size_team();
    bench_run_sums(total);
}
BENCH_CONTENDER_VIA("dot", "libgomp", run, dot)
BENCH_CONTENDER_VIA("prefix-sum", "libgomp", run, scan)
