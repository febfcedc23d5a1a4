// oneTBB as an executor: an arena whose slots are all for workers. Its queue has no bound.
#include "bench/workloads/lambdas.hpp"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/task_arena.h>

#include <optional>

namespace {

std::optional<tbb::global_control> thread_limit;
std::optional<tbb::task_arena> arena;
bench_task_fn task;

void create(size_t workers, size_t, bench_task_fn function) {
    task = function;
    // The limit counts the calling thread, which takes no part here.
    thread_limit.emplace(tbb::global_control::max_allowed_parallelism, workers + 1);
    arena.emplace(static_cast<int>(workers), 0);
    arena->initialize();
}

void execute(void *arg) {
    bench_padded([arg] { task(arg); }, [](auto fn) { arena->enqueue(fn); });
}

const bench_pool onetbb = {create, execute, nullptr, nullptr, nullptr, nullptr};

} // namespace

BENCH_POOL("onetbb", onetbb)
BENCH_LAMBDA_POOL("onetbb", onetbb)
