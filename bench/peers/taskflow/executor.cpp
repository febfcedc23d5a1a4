// Taskflow's executor, through its asynchronous tasks. Its queue has no bound.
#include "bench/workloads/pool.h"

#include <taskflow/taskflow.hpp>

#include <optional>

namespace {

std::optional<tf::Executor> executor;
bench_task_fn task;
std::future<void *> futures[BENCH_MAX_FUTURES];

void create(size_t workers, size_t, bench_task_fn function) {
    task = function;
    executor.emplace(workers);
}

void execute(void *arg) {
    executor->silent_async([arg] { task(arg); });
}

void destroy() {
    executor.reset();
}

void submit(size_t slot, void *arg) {
    futures[slot] = executor->async([arg] { return arg; });
}

void *get(size_t slot) {
    return futures[slot].get();
}

const bench_pool taskflow = {create, execute, destroy, submit, get, nullptr};

} // namespace

BENCH_POOL("taskflow", taskflow)
