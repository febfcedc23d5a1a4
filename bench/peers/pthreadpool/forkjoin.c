/* pthreadpool in the loop workloads. */
#include "bench/workloads/loops.h"

#include <pthreadpool.h>

enum {
    UNEVEN_TILE = 16
};

static pthreadpool_t pool;
static size_t threads;

typedef struct {
    bench_range_fn body;
    void *arg;
} loop;

static void start(void) {
    threads = (size_t)bench_param("workers");
    pool = pthreadpool_create(threads);
    BENCH_REQUIRE(pool);
}

static void run_tile(void *arg, size_t begin, size_t length) {
    const loop *job = arg;
    job->body(begin, begin + length, job->arg);
}

static void even(size_t count, bench_range_fn body, void *arg) {
    size_t tile = (count + threads - 1) / threads;
    pthreadpool_parallelize_1d_tile_1d(pool, run_tile, &(loop){body, arg}, count, tile, 0);
}

static void uneven(size_t count, bench_range_fn body, void *arg) {
    pthreadpool_parallelize_1d_tile_1d(pool, run_tile, &(loop){body, arg}, count, UNEVEN_TILE, 0);
}

static const bench_loops tiled = {start, even, uneven};
BENCH_LOOPS("pthreadpool", tiled)
