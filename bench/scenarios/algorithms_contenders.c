/* libfastexec, and what a serial program would do, in the workloads for the algorithms. */
#include "bench/scenarios/forkjoin_pool.h"
#include "bench/workloads/lookups.h"
#include "bench/workloads/sorting.h"
#include "bench/workloads/sums.h"

#include <fastexec/fastexec.h>

#include <stdlib.h>

static fx_forkjoin *pool;

#define POOLED(workload, name, run, function)                                                      \
    static void run_##function(void) {                                                             \
        pool = bench_forkjoin(bench_param("workers"));                                             \
        run(function);                                                                             \
    }                                                                                              \
    BENCH_CONTENDER(workload, name, run_##function)

static void add(void *left, const void *right, void *arg __attribute__((unused))) {
    *(double *)left += *(const double *)right;
}

static void fold_products(size_t begin, size_t end, void *sum, void *vectors) {
    *(double *)sum += bench_dot(vectors, begin, end);
}

static double dot(bench_vectors *vectors) {
    double sum = 0;
    fx_parallel_reduce(pool, 0, vectors->count, 0, &sum, sizeof sum, fold_products, add, vectors);
    return sum;
}
POOLED("dot", "fastexec", bench_run_sums, dot)

static double serial_dot(bench_vectors *vectors) {
    return bench_dot(vectors, 0, vectors->count);
}
BENCH_CONTENDER_VIA("dot", "serial", bench_run_sums, serial_dot)

static void fold_terms(size_t begin, size_t end, void *sum, void *vectors) {
    *(double *)sum += bench_sum(vectors, begin, end);
}

static void emit_sums(size_t begin, size_t end, void *sum, void *vectors) {
    *(double *)sum = bench_running_sum(vectors, begin, end, *(double *)sum);
}

static double scan(bench_vectors *vectors) {
    double sum = 0;
    fx_parallel_scan(pool, 0, vectors->count, 0, &sum, sizeof sum, fold_terms, add, emit_sums,
                     vectors);
    return sum;
}
POOLED("prefix-sum", "fastexec", bench_run_sums, scan)

static double serial_scan(bench_vectors *vectors) {
    return bench_running_sum(vectors, 0, vectors->count, 0);
}
BENCH_CONTENDER_VIA("prefix-sum", "serial", bench_run_sums, serial_scan)

static void count_keys(bench_keys *keys, uint32_t *counts) {
    BENCH_OK(fx_parallel_reduce(pool, 0, keys->count, 0, counts, keys->bins * sizeof *counts,
                                bench_count_keys, bench_add_counts, keys));
}

static void count_serially(bench_keys *keys, uint32_t *counts) {
    bench_count_keys(0, keys->count, counts, keys);
}
POOLED("histogram", "fastexec", bench_run_histogram, count_keys)
BENCH_CONTENDER_VIA("histogram", "serial", bench_run_histogram, count_serially)

static size_t find(size_t count, void *wanted) {
    size_t index;
    BENCH_OK(fx_parallel_find_first(pool, 0, count, bench_find, wanted, &index));
    return index;
}

static size_t find_serially(size_t count, void *wanted) {
    return bench_find(0, count, wanted);
}
POOLED("find", "fastexec", bench_run_find, find)
BENCH_CONTENDER_VIA("find", "serial", bench_run_find, find_serially)

static double add_up(bench_vectors *vectors) {
    double total;
    BENCH_OK(fx_parallel_sum(pool, vectors->x, vectors->count, &total));
    return total;
}

static double sum_serially(bench_vectors *vectors) {
    return bench_sum(vectors, 0, vectors->count);
}
POOLED("sum", "fastexec", bench_run_sums, add_up)
BENCH_CONTENDER_VIA("sum", "serial", bench_run_sums, sum_serially)

static double extremes(bench_vectors *vectors) {
    size_t least, greatest;
    BENCH_OK(fx_parallel_min(pool, vectors->x, vectors->count, NULL, &least));
    BENCH_OK(fx_parallel_max(pool, vectors->y, vectors->count, NULL, &greatest));
    return (double)(least + greatest);
}

static double extremes_serially(bench_vectors *vectors) {
    return (double)(bench_least(vectors, 0, vectors->count).index +
                    bench_greatest(vectors, 0, vectors->count).index);
}
POOLED("extremes", "fastexec", bench_run_sums, extremes)
BENCH_CONTENDER_VIA("extremes", "serial", bench_run_sums, extremes_serially)

static void sum_terms(size_t begin, size_t end, void *vectors) {
    bench_running_sum(vectors, begin, end, 0);
}

/* In the shared pool, as most programs' loops are. */
static void stream_loops(void) {
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = (int)bench_param("workers");
    BENCH_OK(fx_forkjoin_start_shared(&config));
    size_t count = (size_t)bench_param("n");
    long loops = bench_param("loops");
    bench_vectors vectors = {count, bench_alloc(count, sizeof(double)),
                             bench_alloc(count, sizeof(double))};
    while (bench_next()) {
        fx_forkjoin_stats before, after;
        long done = 0;
        BENCH_OK(fx_forkjoin_get_stats(NULL, &before));
        bench_start();
        for (long loop = 0; loop < loops; loop++)
            done += fx_parallel_for(NULL, 0, count, 0, sum_terms, &vectors) == 0;
        bench_stop(loops);
        BENCH_OK(fx_forkjoin_get_stats(NULL, &after));
        bench_report("membarrier_count", (double)(after.membarriers - before.membarriers));
        bench_result(done == loops);
    }
    free(vectors.x);
    free(vectors.y);
}
BENCH_CONTENDER("loop-stream", "fastexec", stream_loops)

FX_SORT(sort_keys, uint64_t, a, b, arg) {
    return *a < *b;
}

static void typed(uint64_t *keys, size_t count) {
    sort_keys(pool, keys, count, NULL);
}
POOLED("typed-sort", "fastexec", bench_typed_sort, typed)

static void typed_stable(uint64_t *keys, size_t count) {
    sort_keys_stable(pool, keys, count, NULL);
}
POOLED("typed-sort", "fastexec-stable", bench_typed_sort, typed_stable)

static void generic(void *base, size_t count, size_t size, bench_compare_fn compare, void *arg) {
    fx_parallel_sort(pool, base, count, size, compare, arg);
}
POOLED("generic-sort", "fastexec", bench_generic_sort, generic)

static void stable(void *base, size_t count, size_t size, bench_compare_fn compare, void *arg) {
    fx_parallel_stable_sort(pool, base, count, size, compare, arg);
}
POOLED("generic-sort", "fastexec-stable", bench_generic_sort, stable)

BENCH_CONTENDER_VIA("generic-sort", "qsort_r", bench_generic_sort, qsort_r)
