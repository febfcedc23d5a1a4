#include "bench/workloads/poisson.h"

#include <math.h>
#include <stdlib.h>

BENCH_KERNEL double bench_poisson_multiply(const bench_poisson *system, size_t begin, size_t end,
                                           double scale) {
    (void)scale;
    double dot = 0;
    for (size_t row = begin; row < end; row++) {
        double sum = 0;
        for (int k = system->row_start[row]; k < system->row_start[row + 1]; k++)
            sum += system->value[k] * system->p[system->column[k]];
        system->q[row] = sum;
        dot += sum * system->p[row];
    }
    return dot;
}

BENCH_KERNEL double bench_poisson_advance(const bench_poisson *system, size_t begin, size_t end,
                                          double scale) {
    double dot = 0;
    for (size_t i = begin; i < end; i++) {
        system->x[i] += scale * system->p[i];
        system->r[i] -= scale * system->q[i];
        dot += system->r[i] * system->r[i];
    }
    return dot;
}

BENCH_KERNEL double bench_poisson_turn(const bench_poisson *system, size_t begin, size_t end,
                                       double scale) {
    for (size_t i = begin; i < end; i++)
        system->p[i] = system->r[i] + scale * system->p[i];
    return 0;
}

void bench_poisson_iterate(const bench_poisson *system, bench_sweep_fn sweep) {
    double residual = (double)system->size;
    for (long i = 0; i < system->iterations; i++) {
        double step = residual / sweep(system, bench_poisson_multiply, 0);
        double next = sweep(system, bench_poisson_advance, step);
        sweep(system, bench_poisson_turn, next / residual);
        residual = next;
    }
}

static void fill_matrix(bench_poisson *system, int side) {
    int entries = 0;
    for (int row = 0; row < side * side; row++) {
        int x = row % side, y = row / side;
        int columns[] = {row - side, row - 1, row, row + 1, row + side};
        bool present[] = {y > 0, x > 0, true, x < side - 1, y < side - 1};
        for (int k = 0; k < 5; k++) {
            system->column[entries] = columns[k];
            system->value[entries] = columns[k] == row ? 4 : -1;
            entries += present[k];
        }
        system->row_start[row + 1] = entries;
    }
}

/* Six digits of the solution's sum, since contenders add in different orders. */
static uint64_t digest(const bench_poisson *system) {
    double sum = 0;
    for (size_t i = 0; i < system->size; i++)
        sum += system->x[i];
    return (uint64_t)llround(log(sum) * 1e6);
}

void bench_run_poisson(void (*solve)(const bench_poisson *system)) {
    int side = (int)bench_param("side");
    size_t size = (size_t)side * (size_t)side;
    bench_poisson system = {.size = size,
                            .iterations = bench_param("iterations"),
                            .row_start = bench_alloc(size + 1, sizeof(int)),
                            .column = bench_alloc(5 * size, sizeof(int)),
                            .value = bench_alloc(5 * size, sizeof(double)),
                            .x = bench_alloc(4 * size, sizeof(double))};
    system.r = system.x + size;
    system.p = system.r + size;
    system.q = system.p + size;
    fill_matrix(&system, side);
    for (long solves = bench_param("solves"); bench_next();) {
        for (long solved = 0; solved < solves; solved++) {
            for (size_t i = 0; i < size; i++) {
                system.x[i] = 0;
                system.r[i] = system.p[i] = 1;
            }
            bench_start();
            solve(&system);
            bench_stop(system.iterations);
        }
        bench_result(digest(&system));
    }
    free(system.row_start);
    free(system.column);
    free(system.value);
    free(system.x);
}
