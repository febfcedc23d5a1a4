/* OpenMP's tasks with dependencies. */
#include "bench/peers/openmp/team.h"
#include "bench/workloads/cholesky.h"
#include "bench/workloads/graphs.h"

static void spawn_steps(bench_step *steps, size_t count) {
    size_team();
#pragma omp parallel
#pragma omp single
    for (bench_step *step = steps + 1; step < steps + count; step++) {
#pragma omp task depend(in : step->left[0], step->right[0]) depend(out : step[0])
        bench_take_step(step);
    }
}
BENCH_CONTENDER_VIA("steps", "libgomp", bench_run_steps, spawn_steps)

static void spawn_calls(bench_tile_call *calls, size_t count) {
    size_team();
#pragma omp parallel
#pragma omp single
    for (bench_tile_call *call = calls; call < calls + count; call++) {
#pragma omp task depend(inout : call->out[0]) depend(in : call->in[0][0], call->in[1][0])
        call->run(call);
    }
}
BENCH_CONTENDER_VIA("cholesky", "libgomp", bench_run_cholesky, spawn_calls)
