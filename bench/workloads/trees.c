#include "bench/workloads/trees.h"

#include <stdlib.h>

void bench_run_search(uint64_t (*count)(int depth)) {
    int depth = (int)bench_param("depth");
    while (bench_next()) {
        bench_start();
        uint64_t result = count(depth);
        bench_stop(1);
        bench_result(result);
    }
}

int bench_forks;

void bench_run_wide_tree(uint64_t (*count)(int depth)) {
    bench_forks = (int)bench_param("forks");
    if (bench_forks > BENCH_MOST_FORKS)
        bench_fail("forks is more than %d", BENCH_MOST_FORKS);
    bench_run_search(count);
}

uint64_t bench_child_hash(uint64_t parent, int child) {
    uint64_t hash = parent + (uint64_t)child + 1;
    for (int round = 0; round < 8; round++)
        hash = (hash ^ hash >> 29) * UINT64_C(0x9e3779b97f4a7c15);
    return hash ^ hash >> 32;
}

/* Lays the nodes out in the order that a recursion visits them. */
static bench_node *grow(bench_node *root, int levels) {
    if (levels == 0)
        return NULL;
    root->value = (uint64_t)levels;
    root->left = grow(root + 1, levels - 1);
    root->right = grow(root + ((size_t)1 << (levels - 1)), levels - 1);
    return root;
}

void bench_run_tree_sum(uint64_t (*sum)(const bench_node *root)) {
    int levels = (int)bench_param("depth");
    bench_node *root = grow(bench_alloc((size_t)1 << levels, sizeof *root), levels);
    while (bench_next()) {
        bench_start();
        uint64_t result = sum(root);
        bench_stop(1);
        bench_result(result);
    }
    free(root);
}
