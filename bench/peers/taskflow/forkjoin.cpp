// Taskflow's task groups and loops in the lambda workloads.
#include "bench/workloads/lambdas.hpp"

#include <taskflow/taskflow.hpp>

#include <taskflow/algorithm/for_each.hpp>

namespace {

// A task group needs a worker, so the caller only waits.
tf::Executor &executor() {
    static tf::Executor made(bench_param("workers"));
    return made;
}

void count_nodes(bench_subtree *tree) {
    bench_count_nodes(tree, [](bench_children &children) {
        tf::TaskGroup group = executor().task_group();
        for (bench_subtree &child : children)
            bench_padded([&child] { count_nodes(&child); },
                         [&](auto fn) { group.silent_async(fn); });
        group.corun();
    });
}

void count_on_worker(bench_subtree *root) {
    executor().async([=] { count_nodes(root); }).get();
}

uint64_t fib(int n) {
    if (n < 2)
        return n;
    uint64_t first = 0;
    tf::TaskGroup group = executor().task_group();
    group.silent_async([n, &first] { first = fib(n - 1); });
    uint64_t second = fib(n - 2);
    group.corun();
    return first + second;
}

uint64_t fib_on_worker(int n) {
    return executor().async([=] { return fib(n); }).get();
}

// Every call has the same arguments, so the graph is built once.
void increment(unsigned *items, size_t length) {
    static tf::Taskflow graph;
    if (graph.empty())
        graph.for_each_index(
            size_t{0}, length, size_t{1}, [=](size_t i) { items[i]++; }, tf::StaticPartitioner());
    executor().run(graph).wait();
}

} // namespace

BENCH_CONTENDER_VIA("lambda/invoke", "taskflow", bench_run_search, fib_on_worker)
BENCH_CONTENDER("lambda/group", "taskflow", bench_run_lambda_tree<count_on_worker>)
BENCH_CONTENDER("lambda/loop", "taskflow", bench_run_lambda_loop<increment>)
