// The workloads lambda/..., written once for every library that takes C++ lambdas.
#ifndef BENCH_WORKLOADS_LAMBDAS_HPP
#define BENCH_WORKLOADS_LAMBDAS_HPP

#include "bench/workloads/pool.h"
#include "bench/workloads/trees.h"

#include <array>

// The parameter `large`: whether a task's captures are six words rather than one.
inline bool bench_large;

// Calls use(fn), with five more words of captures if the scenario asks for them.
template <class F, class Use> void bench_padded(F fn, Use use) {
    if (!bench_large)
        return use(fn);
    use([fn, padding = std::array<long, 5>{1, 2, 3, 4, 5}] {
        __asm__ volatile("" : : "r"(padding[4]));
        return fn();
    });
}

template <const bench_pool *pool> void bench_run_lambda_pool() {
    bench_large = bench_param("large");
    bench_run_pool(pool);
}

// Enters a bench_pool whose tasks go through bench_padded().
#define BENCH_LAMBDA_POOL(name, pool)                                                              \
    BENCH_CONTENDER("lambda/execute", name, bench_run_lambda_pool<&pool>)                          \
    BENCH_CONTENDER("lambda/nested", name, bench_run_lambda_pool<&pool>)                           \
    BENCH_CONTENDER("lambda/submit", name, bench_run_lambda_pool<&pool>)

// A tree with four children to a node, each level forked into a group.
struct bench_subtree {
    int depth;
    uint64_t nodes;
};

using bench_children = std::array<bench_subtree, 4>;

template <class ForkAll> void bench_count_nodes(bench_subtree *tree, ForkAll fork_all) {
    tree->nodes = 1;
    if (tree->depth == 0)
        return;
    bench_children children;
    children.fill({tree->depth - 1, 0});
    fork_all(children);
    for (const bench_subtree &child : children)
        tree->nodes += child.nodes;
}

// Times `run(root)`, which fills in its nodes.
template <void (*run)(bench_subtree *)> void bench_run_lambda_tree() {
    bench_large = bench_param("large");
    bench_run_search([](int depth) {
        bench_subtree root = {depth, 0};
        run(&root);
        return root.nodes;
    });
}

// Times `increment(items, count)`, which adds 1 to each of the parameter `length` items.
template <void (*increment)(unsigned *, size_t)> void bench_run_lambda_loop() {
    size_t length = static_cast<size_t>(bench_param("length"));
    long repeats = bench_param("n");
    auto *items = static_cast<unsigned *>(bench_alloc(length, sizeof(unsigned)));
    while (bench_next()) {
        unsigned before = items[length - 1];
        bench_start();
        for (long i = 0; i < repeats; i++)
            increment(items, length);
        bench_stop(repeats);
        bench_result(items[length - 1] - before);
    }
}

#endif
