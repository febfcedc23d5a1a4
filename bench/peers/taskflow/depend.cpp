// Taskflow building a graph and running it. It is given the edges, and so looks up no address.
#include "bench/workloads/graphs.h"

#include <taskflow/taskflow.hpp>

namespace {

void build_and_run(bench_step *steps, size_t count) {
    static tf::Executor executor(bench_param("workers"));
    tf::Taskflow graph;
    std::vector<tf::Task> tasks(count);
    for (size_t i = 1; i < count; i++) {
        bench_step *step = &steps[i];
        tasks[i] = graph.emplace([step] { bench_take_step(step); });
        for (const bench_step *earlier : {step->left, step->right})
            if (earlier != steps)
                tasks[i].succeed(tasks[earlier - steps]);
    }
    executor.run(graph).wait();
}

} // namespace

BENCH_CONTENDER_VIA("steps", "taskflow", bench_run_steps, build_and_run)
