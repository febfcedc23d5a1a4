#include "bench/workloads/sums.h"

#include <stdlib.h>

enum {
    LANES = 8,
    ITEMS_IN_A_TRIAL = 40000000,
    MOST_REPEATS = 20000
};

static inline double add_in_lanes(const double *x, const double *y, size_t count, bool multiply) {
    double lanes[LANES] = {0}, sum = 0;
    size_t i = 0;
    for (; count - i >= LANES; i += LANES) {
#pragma GCC unroll 8
        for (size_t lane = 0; lane < LANES; lane++)
            lanes[lane] += multiply ? x[i + lane] * y[i + lane] : x[i + lane];
    }
#pragma GCC unroll 8
    for (size_t lane = 0; lane < LANES; lane++)
        sum += lanes[lane];
    for (; i < count; i++)
        sum += multiply ? x[i] * y[i] : x[i];
    return sum;
}

BENCH_KERNEL double bench_dot(const bench_vectors *vectors, size_t begin, size_t end) {
    return add_in_lanes(vectors->x + begin, vectors->y + begin, end - begin, true);
}

BENCH_KERNEL double bench_sum(const bench_vectors *vectors, size_t begin, size_t end) {
    return add_in_lanes(vectors->x + begin, NULL, end - begin, false);
}

BENCH_KERNEL double bench_running_sum(const bench_vectors *vectors, size_t begin, size_t end,
                                      double before) {
    for (size_t i = begin; i < end; i++)
        vectors->y[i] = before += vectors->x[i];
    return before;
}

static inline bench_extreme find_extreme(const double *items, size_t begin, size_t end,
                                         bool least) {
    bench_extreme best = {items[begin], begin};
    for (size_t i = begin + 1; i < end; i++)
        if (__builtin_expect_with_probability(least ? items[i] < best.value : items[i] > best.value,
                                              0, 1.0))
            best = (bench_extreme){items[i], i};
    return best;
}

BENCH_KERNEL bench_extreme bench_least(const bench_vectors *vectors, size_t begin, size_t end) {
    return find_extreme(vectors->x, begin, end, true);
}

BENCH_KERNEL bench_extreme bench_greatest(const bench_vectors *vectors, size_t begin, size_t end) {
    return find_extreme(vectors->y, begin, end, false);
}

void bench_run_sums(double (*total)(bench_vectors *vectors)) {
    size_t count = (size_t)bench_param("n");
    long repeats = (long)(ITEMS_IN_A_TRIAL / (count + ITEMS_IN_A_TRIAL / MOST_REPEATS)) + 1;
    bench_vectors vectors = {count, bench_alloc(count, sizeof(double)),
                             bench_alloc(count, sizeof(double))};
    for (size_t i = 0; i < count; i++) {
        vectors.x[i] = (double)(i % 7);
        vectors.y[i] = (double)(i % 5);
    }
    while (bench_next()) {
        double check = 0;
        bench_start();
        for (long repeat = 0; repeat < repeats; repeat++)
            check += total(&vectors);
        bench_stop(repeats);
        bench_result((uint64_t)(check + vectors.y[count / 2]));
    }
    free(vectors.x);
    free(vectors.y);
}
