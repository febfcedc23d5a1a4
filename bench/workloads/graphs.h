/* Work whose shape is a graph: tasks with dependencies, and a flood fill. */
#ifndef BENCH_WORKLOADS_GRAPHS_H
#define BENCH_WORKLOADS_GRAPHS_H

#include "bench/driver/driver.h"

#ifdef __cplusplus
extern "C" {
#endif

/* A task that does next to nothing: it sets its value from those of two earlier steps. */
typedef struct bench_step {
    const struct bench_step *left, *right;
    uint64_t value;
} bench_step;

static inline void bench_take_step(bench_step *step) {
    step->value = 3 * step->left->value + step->right->value;
}

/* Times run(steps, count), which takes each step from 1 up. Step 0 stands for no dependency. */
void bench_run_steps(void (*run)(bench_step *steps, size_t count));

/* A square grid, and which of its cells the flood has reached. */
typedef struct {
    size_t side;
    char *reached;
} bench_grid;

/* Calls add(cell) for each neighbour of `cell` that nobody had reached. */
static inline void bench_spread(const bench_grid *grid, size_t cell, void (*add)(size_t cell)) {
    size_t side = grid->side, column = cell % side;
    size_t around[] = {cell >= side ? cell - side : cell, column > 0 ? cell - 1 : cell,
                       cell + side < side * side ? cell + side : cell,
                       column + 1 < side ? cell + 1 : cell};
    for (int i = 0; i < 4; i++) {
        char *reached = &grid->reached[around[i]];
        /* Relaxed: the flag guards no other data. */
        if (!__atomic_load_n(reached, __ATOMIC_RELAXED) &&
            !__atomic_exchange_n(reached, 1, __ATOMIC_RELAXED))
            add(around[i]);
    }
}

/* Times fill(grid), which spreads from cell 0. */
void bench_run_flood(void (*fill)(const bench_grid *grid));

#ifdef __cplusplus
}
#endif

#endif
