// Taskflow's executor, through its asynchronous tasks. Its queue has no bound.
#include "bench/workloads/lambdas.hpp"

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
    bench_padded([arg] { task(arg); }, [](auto fn) { executor->silent_async(fn); });
}

void destroy() {
    executor.reset();
}

void submit(size_t slot, void *arg) {
    bench_padded([arg] { return arg; }, [=](auto fn) { futures[slot] = executor->async(fn); });
}

void *get(size_t slot) {
    return futures[slot].get();
}

const bench_pool taskflow = {create, execute, destroy, submit, get, nullptr};

} // namespace

BENCH_POOL("taskflow", taskflow)
BENCH_LAMBDA_POOL("taskflow", taskflow)
