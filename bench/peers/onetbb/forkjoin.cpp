// oneTBB in the fork-join workloads.
#include "bench/workloads/lambdas.hpp"
#include "bench/workloads/loops.h"
#include "bench/workloads/poisson.h"
#include "bench/workloads/trees.h"

#include <oneapi/tbb/global_control.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/parallel_invoke.h>
#include <oneapi/tbb/parallel_reduce.h>
#include <oneapi/tbb/task_group.h>

#include <numeric>

namespace {

using range = tbb::blocked_range<size_t>;

void start() {
    static tbb::global_control limit(tbb::global_control::max_allowed_parallelism,
                                     bench_param("workers"));
}

template <auto run, auto function> void contender() {
    start();
    run(function);
}

template <class Left, class Right> uint64_t add_in_parallel(Left left, Right right) {
    uint64_t first = 0, second = 0;
    tbb::parallel_invoke([&] { first = left(); }, [&] { second = right(); });
    return first + second;
}

uint64_t fib(int n) {
    return n < 2 ? n : add_in_parallel([=] { return fib(n - 1); }, [=] { return fib(n - 2); });
}

uint64_t solutions(bench_board board) {
    unsigned safe = bench_safe_columns(board);
    if (!safe)
        return !board.open;
    uint64_t counts[BENCH_MOST_QUEENS], *next = counts;
    tbb::task_group group;
    for (; safe; safe &= safe - 1, next++)
        group.run([=] { *next = solutions(bench_place_queen(board, safe)); });
    group.wait();
    return std::accumulate(counts, next, uint64_t{0});
}

uint64_t queens(int size) {
    return solutions(bench_empty_board(size));
}

uint64_t nodes_under(uint64_t parent, int first, int end) {
    if (end - first == 1) {
        uint64_t hash = bench_child_hash(parent, first);
        return 1 + (bench_has_children(hash) ? nodes_under(hash, 0, BENCH_BROOD) : 0);
    }
    int middle = (first + end) / 2;
    return add_in_parallel([=] { return nodes_under(parent, first, middle); },
                           [=] { return nodes_under(parent, middle, end); });
}

uint64_t search(int children) {
    return nodes_under(0, 0, children);
}

uint64_t sum(const bench_node *node) {
    if (!node->left)
        return node->value;
    return node->value +
           add_in_parallel([=] { return sum(node->right); }, [=] { return sum(node->left); });
}

template <class Partitioner> void loop(size_t count, bench_range_fn body, void *arg) {
    tbb::parallel_for(
        range(0, count), [=](range part) { body(part.begin(), part.end(), arg); }, Partitioner());
}

const bench_loops loops = {start, loop<tbb::static_partitioner>, loop<tbb::auto_partitioner>};

double sweep(const bench_poisson *system, bench_pass_fn pass, double scale) {
    auto add = [=](range part, double total) {
        return total + pass(system, part.begin(), part.end(), scale);
    };
    return tbb::parallel_reduce(range(0, system->size), 0.0, add, std::plus<>(),
                                tbb::static_partitioner());
}

void solve(const bench_poisson *system) {
    bench_poisson_iterate(system, sweep);
}

void count_nodes(bench_subtree *tree) {
    bench_count_nodes(tree, [](bench_children &children) {
        tbb::task_group group;
        for (bench_subtree &child : children)
            bench_padded([&child] { count_nodes(&child); }, [&](auto fn) { group.run(fn); });
        group.wait();
    });
}

void increment(unsigned *items, size_t length) {
    auto body = [=](range part) {
        for (size_t i = part.begin(); i < part.end(); i++)
            items[i]++;
    };
    tbb::parallel_for(range(0, length), body, tbb::static_partitioner());
}

template <auto run> void started() {
    start();
    run();
}

} // namespace

BENCH_LOOPS("onetbb", loops)
BENCH_CONTENDER("fib", "onetbb", (contender<bench_run_search, fib>))
BENCH_CONTENDER("queens", "onetbb", (contender<bench_run_search, queens>))
BENCH_CONTENDER("unbalanced", "onetbb", (contender<bench_run_search, search>))
BENCH_CONTENDER("tree-sum", "onetbb", (contender<bench_run_tree_sum, sum>))
BENCH_CONTENDER("poisson", "onetbb", (contender<bench_run_poisson, solve>))
BENCH_CONTENDER("lambda/invoke", "onetbb", (contender<bench_run_search, fib>))
BENCH_CONTENDER("lambda/group", "onetbb", started<bench_run_lambda_tree<count_nodes>>)
BENCH_CONTENDER("lambda/loop", "onetbb", started<bench_run_lambda_loop<increment>>)
