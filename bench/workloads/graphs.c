#include "bench/workloads/graphs.h"

#include "bench/workloads/trees.h"

#include <stdlib.h>
#include <string.h>

/* In a wavefront, a step follows the one before it in its row and the one above. In a random graph
 * it follows any two of the last `width`. */
static void connect_steps(bench_step *steps, size_t count) {
    size_t width = (size_t)bench_param("width");
    bool is_random = strcmp(bench_text_param("shape"), "random") == 0;
    for (size_t i = 1; i < count; i++) {
        size_t left = (i - 1) % width ? 1 : i, right = width;
        if (is_random) {
            left = 1 + bench_child_hash(i, 0) % width;
            right = 1 + bench_child_hash(~i, 0) % width;
        }
        steps[i].left = &steps[left < i ? i - left : 0];
        steps[i].right = &steps[right < i ? i - right : 0];
    }
}

void bench_run_steps(void (*run)(bench_step *steps, size_t count)) {
    size_t count = (size_t)bench_param("n") + 1;
    bench_step *steps = bench_alloc(count, sizeof *steps);
    connect_steps(steps, count);
    steps[0].value = 1;
    while (bench_next()) {
        bench_start();
        run(steps, count);
        bench_stop((long)count - 1);
        uint64_t sum = 0;
        for (size_t i = 1; i < count; i++) {
            sum += steps[i].value;
            steps[i].value = 0;
        }
        bench_result(sum);
    }
    free(steps);
}

void bench_run_flood(void (*fill)(const bench_grid *grid)) {
    size_t side = (size_t)bench_param("side"), cells = side * side;
    bench_grid grid = {side, bench_alloc(cells, 1)};
    while (bench_next()) {
        memset(grid.reached, 0, cells);
        grid.reached[0] = 1;
        bench_start();
        fill(&grid);
        bench_stop((long)cells);
        uint64_t reached = 0;
        for (size_t i = 0; i < cells; i++)
            reached += (uint64_t)grid.reached[i];
        bench_result(reached);
    }
    free(grid.reached);
}
