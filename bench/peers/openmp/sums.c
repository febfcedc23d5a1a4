/* OpenMP in sums, products and extremes. Each thread calls the shared kernels once. */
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

static double add_up(bench_vectors *vectors) {
    double sum = 0;
#pragma omp parallel reduction(+ : sum)
    {
        share own = own_share(vectors->count);
        sum += bench_sum(vectors, own.begin, own.end);
    }
    return sum;
}

static double extremes(bench_vectors *vectors) {
    int threads = omp_get_max_threads(), low = 0, high = 0;
    bench_extreme least[threads], greatest[threads];
#pragma omp parallel
    {
        share own = own_share(vectors->count);
        least[omp_get_thread_num()] = bench_least(vectors, own.begin, own.end);
        greatest[omp_get_thread_num()] = bench_greatest(vectors, own.begin, own.end);
    }
    for (int part = 1; part < threads; part++) {
        low = least[part].value < least[low].value ? part : low;
        high = greatest[part].value > greatest[high].value ? part : high;
    }
    return (double)(least[low].index + greatest[high].index);
}

static void run(double (*total)(bench_vectors *vectors)) {
    size_team();
    bench_run_sums(total);
}
BENCH_CONTENDER_VIA("dot", "libgomp", run, dot)
BENCH_CONTENDER_VIA("sum", "libgomp", run, add_up)
BENCH_CONTENDER_VIA("extremes", "libgomp", run, extremes)
BENCH_CONTENDER_VIA("prefix-sum", "libgomp", run, scan)
