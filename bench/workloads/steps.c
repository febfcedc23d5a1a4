/* The loop workloads that are a solver's time steps. */
#include "bench/workloads/loops.h"

#include <stdlib.h>

enum {
    CELLS_IN_A_TRIAL = 30000000,
    GAPPED_STEPS = 100,
    LANES = 4, /* at a time, because gcc's -O2 leaves a loop of unknown length scalar */
    HALO = 2,
};

typedef struct {
    size_t side; /* a multiple of LANES */
    double *level, *flow;
} grid;

static inline void add_slopes(double *restrict flow, const double *restrict level, long side) {
    for (long k = 0; k < LANES; k++)
        flow[k] +=
            0.25 * (level[k + 1] - level[k - 1] + level[k + side] - level[k - side]) +
            0.125 * (level[k + 2] - level[k - 2] + level[k + 2 * side] - level[k - 2 * side]);
}

/* Over the rows inside the halo. */
BENCH_KERNEL static void apply_stencil(size_t begin, size_t end, void *arg) {
    grid own = *(grid *)arg;
    for (size_t row = begin + HALO; row < end + HALO; row++)
        for (size_t k = row * own.side + HALO; k < (row + 1) * own.side - HALO; k += LANES)
            add_slopes(own.flow + k, own.level + k, (long)own.side);
}

BENCH_KERNEL static void raise_level(size_t begin, size_t end, void *arg) {
    grid own = *(grid *)arg;
    for (double *next = own.level + begin * own.side; next < own.level + end * own.side;
         next += LANES)
        for (int lane = 0; lane < LANES; lane++)
            next[lane] += 1;
}

void bench_two_loops(const bench_loops *loops) {
    size_t side = (size_t)bench_param("side"), cells = side * side;
    BENCH_REQUIRE(side % LANES == 0 && side > LANES);
    grid own = {side, bench_alloc(cells, sizeof(double)), bench_alloc(cells, sizeof(double))};
    long steps = CELLS_IN_A_TRIAL / (long)cells + 1;
    if (loops->start)
        loops->start();
    for (long total = steps; bench_next(); total += steps) {
        bench_start();
        for (long step = 0; step < steps; step++) {
            loops->even(side - HALO - HALO, apply_stencil, &own);
            loops->even(side, raise_level, &own);
        }
        bench_stop(steps);
        uint64_t right = 0;
        for (size_t k = 0; k < cells; k++)
            right += own.level[k] == (double)total && own.flow[k] == 0;
        bench_result(right);
    }
    free(own.level);
    free(own.flow);
}

/* An item is a tenth of a microsecond of arithmetic. */
typedef struct {
    long steps;
    long *visits;
} computation;

static void compute_items(size_t begin, size_t end, void *arg) {
    computation own = *(computation *)arg;
    bench_compute(own.steps * (long)(end - begin));
    for (size_t i = begin; i < end; i++)
        own.visits[i]++;
}

void bench_gapped_loop(const bench_loops *loops) {
    size_t count = (size_t)bench_param("n");
    int64_t gap = bench_param("gap_us") * 1000;
    computation own = {bench_param("steps_per_us") / 10, bench_alloc(count, sizeof(long))};
    if (loops->start)
        loops->start();
    for (long total = GAPPED_STEPS; bench_next(); total += GAPPED_STEPS) {
        int64_t in_loops = 0;
        bench_start();
        for (int step = 0; step < GAPPED_STEPS; step++) {
            int64_t began = bench_now();
            loops->even(count, compute_items, &own);
            in_loops += bench_now() - began;
            bench_spin(gap);
        }
        bench_stop(GAPPED_STEPS);
        bench_report("loop", (double)in_loops / GAPPED_STEPS);
        uint64_t right = 0;
        for (size_t i = 0; i < count; i++)
            right += own.visits[i] == total;
        bench_result(right);
    }
    free(own.visits);
}
