/* Groups as work lists and as graphs of dependencies. */
#include "bench/scenario.h"
#include "bench/scenarios/forkjoin_pool.h"
#include "bench/workloads/cholesky.h"
#include "bench/workloads/graphs.h"

#include <fastexec/group.h>

static uint64_t every_cell(void) {
    return (uint64_t)(bench_param("side") * bench_param("side"));
}

BENCH_SCENARIO(.name = "group/flood", .summary = "Flood a grid of 4,000 by 4,000, a child a cell",
               .workload = "flood", .params = "side=4000", .expect = every_cell, .rounds = 3,
               .targets = {{.against = "onetbb", .ratio = 2}})

#define GRAPH_TARGETS                                                                              \
    { {.against = "libgomp", .ratio = 10}, {.against = "taskflow", .ratio = 1}, }

BENCH_SCENARIO(.name = "depend/wavefront", .summary = "Empty tasks in a wavefront of 400 by 400",
               .workload = "steps", .params = "n=160000 width=400 shape=wavefront", .rounds = 5,
               .targets = GRAPH_TARGETS)

BENCH_SCENARIO(.name = "depend/random",
               .summary = "Empty tasks that each follow two of the last 1,000", .workload = "steps",
               .params = "n=160000 width=1000 shape=random", .rounds = 5, .targets = GRAPH_TARGETS)

BENCH_AT_START {
    for (int tile = 16; tile <= 256; tile *= 4) {
        int order = tile == 16 ? 1024 : 2048;
        bench_add_scenario(&(bench_scenario){
            .name = BENCH_TEXT("depend/cholesky-%d", tile),
            .summary = BENCH_TEXT("Factor a matrix of order %d, in tiles of %d", order, tile),
            .workload = "cholesky",
            .params = BENCH_TEXT("order=%d tile=%d", order, tile),
            .rounds = 5,
            .targets = {{.against = "libgomp", .ratio = tile == 16 ? 2 : 1}}});
    }
}

static fx_group group;

static void open_group(void) {
    static fx_forkjoin *pool;
    if (!pool)
        pool = bench_forkjoin(bench_param("workers"));
    fx_group_init(&group, pool);
}

static const bench_grid *flooded;

static int visit(void *cell);

static void add_cell(size_t cell) {
    fx_group_fork(&group, visit, bench_pointer((long)cell));
}

static int visit(void *cell) {
    bench_spread(flooded, (size_t)cell, add_cell);
    return 0;
}

static void flood(const bench_grid *grid) {
    flooded = grid;
    open_group();
    add_cell(0);
    BENCH_REQUIRE(fx_group_join(&group) == 0);
}
BENCH_CONTENDER_VIA("flood", "fastexec", bench_run_flood, flood)

static int take_step(void *step) {
    bench_take_step(step);
    return 0;
}

static void fork_steps(bench_step *steps, size_t count) {
    open_group();
    for (bench_step *step = steps + 1; step < steps + count; step++) {
        fx_access uses[] = {FX_READS(step->left), FX_READS(step->right), FX_WRITES(step)};
        fx_group_fork_after(&group, take_step, step, uses, 3);
    }
    BENCH_REQUIRE(fx_group_join(&group) == 0);
}
BENCH_CONTENDER_VIA("steps", "fastexec", bench_run_steps, fork_steps)

static void steps_in_order(bench_step *steps, size_t count) {
    for (size_t i = 1; i < count; i++)
        bench_take_step(&steps[i]);
}
BENCH_CONTENDER_VIA("steps", "serial", bench_run_steps, steps_in_order)

static int make_call(void *arg) {
    const bench_tile_call *call = arg;
    call->run(call);
    return 0;
}

static void fork_calls(bench_tile_call *calls, size_t count) {
    open_group();
    for (bench_tile_call *call = calls; call < calls + count; call++) {
        fx_access uses[] = {FX_WRITES(call->out), FX_READS(call->in[0]), FX_READS(call->in[1])};
        fx_group_fork_after(&group, make_call, call, uses, 3);
    }
    BENCH_REQUIRE(fx_group_join(&group) == 0);
}
BENCH_CONTENDER_VIA("cholesky", "fastexec", bench_run_cholesky, fork_calls)

static void calls_in_order(bench_tile_call *calls, size_t count) {
    for (size_t i = 0; i < count; i++)
        make_call(&calls[i]);
}
BENCH_CONTENDER_VIA("cholesky", "serial", bench_run_cholesky, calls_in_order)

/* ---- Shapes that should cost little more for each child than their easy twins */

static int do_nothing(void *unused) {
    (void)unused;
    return 0;
}

/* Times `fork_all`, which adds `n` children. */
static void time_children(void (*fork_all)(long count)) {
    long count = bench_param("n");
    while (bench_next()) {
        open_group();
        bench_start();
        fork_all(count);
        BENCH_OK(fx_group_join(&group));
        bench_stop(count);
        bench_result((uint64_t)count);
    }
}

static int add_children(void *count) {
    for (long i = 0; i < (long)count; i++)
        BENCH_OK(fx_group_fork(&group, do_nothing, NULL));
    return 0;
}

static void fan_out(long count) {
    long fan = bench_param("fan");
    for (long i = 0; i < count / fan; i++)
        BENCH_OK(fx_group_fork(&group, add_children, bench_pointer(fan)));
}
BENCH_CONTENDER_VIA("fan", "fastexec", time_children, fan_out)

BENCH_SCENARIO(.name = "group/fan-1000", .summary = "Children that each add 1,000 empty ones",
               .workload = "fan", .params = "n=500000 fan=1000")
BENCH_SCENARIO(.name = "group/fan-500000", .summary = "One child that adds 500,000 empty ones",
               .workload = "fan", .params = "n=500000 fan=500000")

static void write_by_stride(long count) {
    long stride = bench_param("stride");
    for (long i = 0; i < count; i++) {
        fx_access use = FX_WRITES(bench_pointer(i * stride));
        BENCH_OK(fx_group_fork_after(&group, do_nothing, NULL, &use, 1));
    }
}
BENCH_CONTENDER_VIA("stride", "fastexec", time_children, write_by_stride)

BENCH_SCENARIO(.name = "depend/stride-8", .summary = "Empty tasks that write adjacent words",
               .workload = "stride", .params = "n=100000 stride=8")
BENCH_SCENARIO(.name = "depend/stride-46368",
               .summary = "The same, at a stride whose addresses hash alike", .workload = "stride",
               .params = "n=100000 stride=46368")
