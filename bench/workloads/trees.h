/* The recursive workloads. Each contender writes the recursion its own way, with no cut-off. */
#ifndef BENCH_WORKLOADS_TREES_H
#define BENCH_WORKLOADS_TREES_H

#include "bench/driver/driver.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Times count(depth), with the parameter `depth`, in each trial. */
void bench_run_search(uint64_t (*count)(int depth));

/* The same for a tree in which each node has bench_forks children: the parameter `forks`. */
enum {
    BENCH_MOST_FORKS = 16
};
extern int bench_forks;
void bench_run_wide_tree(uint64_t (*count)(int depth));

/* N queens, row by row. Each mask has a bit for each column. */
enum {
    BENCH_MOST_QUEENS = 16
};
typedef struct {
    unsigned open;        /* columns with no queen */
    unsigned left, right; /* attacked along a diagonal in this row */
} bench_board;

static inline bench_board bench_empty_board(int size) {
    bench_board board = {(1U << size) - 1, 0, 0};
    return board;
}

static inline unsigned bench_safe_columns(bench_board board) {
    return board.open & ~(board.left | board.right);
}

/* Puts a queen in the lowest of `columns`. */
static inline bench_board bench_place_queen(bench_board board, unsigned columns) {
    unsigned queen = columns & -columns;
    bench_board next = {board.open ^ queen, (board.left | queen) << 1, (board.right | queen) >> 1};
    return next;
}

/* An unbalanced tree, grown from hashes. The root has `depth` children. Any other node has
 * BENCH_BROOD or none, and on average just under one, so subtree sizes vary without limit. */
enum {
    BENCH_BROOD = 4
};
uint64_t bench_child_hash(uint64_t parent, int child);

static inline bool bench_has_children(uint64_t hash) {
    return hash % 4096 < 1019;
}

/* A full binary tree in memory. */
typedef struct bench_node {
    struct bench_node *left, *right;
    uint64_t value;
} bench_node;

/* Times sum(root), on a tree with `depth` levels, in each trial. */
void bench_run_tree_sum(uint64_t (*sum)(const bench_node *root));

#ifdef __cplusplus
}
#endif

#endif
