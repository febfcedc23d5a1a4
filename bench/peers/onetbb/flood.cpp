// oneTBB's task group as a work list.
#include "bench/workloads/graphs.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_group.h>

namespace {

const bench_grid *flooded;
tbb::task_group *work_list;

void add_cell(size_t cell) {
    work_list->run([cell] { bench_spread(flooded, cell, add_cell); });
}

void flood(const bench_grid *grid) {
    static tbb::global_control limit(tbb::global_control::max_allowed_parallelism,
                                     bench_param("workers"));
    tbb::task_group group;
    flooded = grid;
    work_list = &group;
    add_cell(0);
    group.wait();
    work_list = nullptr;
}

} // namespace

BENCH_CONTENDER_VIA("flood", "onetbb", bench_run_flood, flood)
