/* Entering a fork-join pool in each way, and running the pool itself. */
#include "bench/scenarios/calls/call.h"
#include "bench/scenarios/forkjoin_pool.h"

#include <string.h>

enum {
    COLUMNS = 100
};

static fx_forkjoin *pool(void) {
    static fx_forkjoin *made;
    if (!made)
        made = bench_forkjoin(bench_param("workers"));
    return made;
}

static long start_workers(long count) {
    fx_forkjoin *made = bench_forkjoin(count + 1);
    long workers = fx_forkjoin_parallelism(made) - 1;
    BENCH_OK(fx_forkjoin_destroy(made));
    return workers;
}

/* One task of each form that the forkjoin/ scenarios leave out. */
FX_VOID_TASK(store_one, long *, out) {
    *out = 1;
}

FX_DECLARE_VOID_TASK(call_store_one, long *, out);
FX_DEFINE_VOID_TASK(call_store_one, long *, out) {
    FX_CALL(store_one, out);
}

FX_DECLARE_TASK(long, call_fork_once);
FX_DEFINE_TASK(long, call_fork_once) {
    long stored = 0;
    FX_FORK(child, call_store_one, &stored);
    FX_JOIN(child);
    return stored;
}

static long run_tasks(long count) {
    long sum = 0;
    for (long i = 0; i < count; i++)
        sum += FX_RUN(pool(), call_fork_once);
    return sum;
}

static int run_task(void *sum) {
    *(long *)sum += run_tasks(1);
    return 0;
}

static long run_limited(long count) {
    long sum = 0;
    for (long i = 0; i < count; i++)
        BENCH_OK(fx_forkjoin_limit(pool(), 2, run_task, &sum));
    return sum;
}

static long submit(long count) {
    fx_task task = {.call = bench_echo, .arg = CALL_ONE};
    for (long i = 0; i < count; i++)
        BENCH_OK(i % 2 ? fx_forkjoin_submit(pool(), task.call, task.arg, &call_futures[i])
                       : fx_forkjoin_submit_task(pool(), &task, &call_futures[i]));
    return call_collect_all(count);
}

/* Zeroed counters, which tasks on several threads can write to. */
static long *clear_cells(long count) {
    static long *cells;
    if (!cells)
        cells = bench_alloc((size_t)count, sizeof *cells);
    return memset(cells, 0, (size_t)count * sizeof *cells);
}

static long count_ones(const long *cells, long count) {
    long ones = 0;
    for (long i = 0; i < count; i++)
        ones += cells[i] == 1;
    return ones;
}

static void fork_children(fx_group *group, long *cells, long count) {
    BENCH_OK(fx_group_init(group, pool()));
    for (long i = 0; i < count; i++)
        BENCH_OK(fx_group_fork(group, call_increment, &cells[i]));
}

static long join_group(long count) {
    fx_group group;
    long *cells = clear_cells(count);
    fork_children(&group, cells, count);
    BENCH_OK(fx_group_join(&group));
    return count_ones(cells, count);
}

static long cancel_group(long count) {
    fx_group group;
    fork_children(&group, clear_cells(count), count);
    fx_group_cancel(&group);
    return fx_group_join(&group) == -ECANCELED ? count : 0;
}

/* Not inlined, so that the serial loop runs the same code. */
__attribute__((noinline)) static void increment_tile(fx_tile tile, void *cells) {
    for (size_t row = tile.row_begin; row < tile.row_end; row++)
        for (size_t column = tile.column_begin; column < tile.column_end; column++)
            ((long *)cells)[row * COLUMNS + column]++;
}

static long loop_2d_by(long count, void (*loop)(fx_tile area, void *cells)) {
    size_t rows = (size_t)(count + COLUMNS - 1) / COLUMNS;
    bench_stop(0);
    long *cells = clear_cells((long)rows * COLUMNS);
    bench_start();
    loop((fx_tile){0, rows, 0, COLUMNS}, cells);
    bench_stop(0);
    long ones = count_ones(cells, count);
    bench_start();
    return ones;
}

static void increment_in_tiles(fx_tile area, void *cells) {
    BENCH_OK(fx_parallel_for_2d(pool(), area, 0, 0, increment_tile, cells));
}

static long loop_2d(long count) {
    return loop_2d_by(count, increment_in_tiles);
}

static long loop_2d_serial(long count) {
    return loop_2d_by(count, increment_tile);
}

static long execute(long count) {
    fx_executor *executor = fx_forkjoin_executor(pool());
    for (long i = 0; i < count; i++)
        BENCH_OK(fx_executor_execute(executor, call_nothing, NULL));
    BENCH_OK(fx_executor_await_idle(executor, FX_FOREVER));
    return count;
}

static long read_stats(long count) {
    long read = 0;
    for (long i = 0; i < count; i++)
        read += fx_forkjoin_get_stats(pool(), &(fx_forkjoin_stats){0}) == 0;
    return read;
}

/* clang-format off */
CALL_ROWS(
    {"call/forkjoin-create", "Create and destroy a fork-join pool, for each worker",
     start_workers, .n = 128, .size = 128, .small = 1, "pthread", call_start_threads},
    {"call/forkjoin-run", "Enter a fork-join pool for one fork", run_tasks, .n = 100000},
    {"call/forkjoin-limit", "The same, limited to 2 threads", run_limited, .n = 10000},
    {"call/forkjoin-submit", "Submit tasks to a fork-join pool, then get each result",
     submit, .n = 50000, .size = 50000, .small = 10},
    {"call/forkjoin-execute", "Execute tasks on a fork-join pool, then wait for them",
     execute, .n = 50000, .size = 50000, .small = 100},
    {"call/forkjoin-stats", "Read a fork-join pool's counters", read_stats, .n = 500000},
    {"call/group", "Fork children in a group, then join it", join_group, CALL_BATCHES},
    {"call/group-cancel", "Fork children in a group, then cancel and join it",
     cancel_group, CALL_BATCHES},
    {"call/for-2d", "Add 1 to each cell of a grid, in tiles",
     loop_2d, .n = 4000000, .size = 1000000, .small = 10000, "serial", loop_2d_serial})
/* clang-format on */
