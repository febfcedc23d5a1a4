/* libfastexec in the fork-join workloads. */
#include "bench/scenarios/forkjoin_pool.h"
#include "bench/workloads/loops.h"
#include "bench/workloads/poisson.h"
#include "bench/workloads/trees.h"

#include <fastexec/fastexec.h>

static fx_forkjoin *pool;

static void start(void) {
    pool = bench_forkjoin(bench_param("workers"));
}

static void start_pinned(void) {
    pool = bench_pinned_forkjoin(bench_param("workers"), "spread");
}

/* Enters run(function) as fastexec, and with one thread as fastexec-1. */
#define ON_ALL_AND_ON_ONE(workload, run, function)                                                 \
    static void function##_on_all(void) {                                                          \
        start();                                                                                   \
        run(function);                                                                             \
    }                                                                                              \
    static void function##_on_one(void) {                                                          \
        pool = bench_forkjoin(1);                                                                  \
        run(function);                                                                             \
    }                                                                                              \
    BENCH_CONTENDER(workload, "fastexec", function##_on_all)                                       \
    BENCH_CONTENDER(workload, "fastexec-1", function##_on_one)

FX_TASK(uint64_t, fib, int, n) {
    if (n < 2)
        return (uint64_t)n;
    FX_FORK(left, fib, n - 1);
    uint64_t right = FX_CALL(fib, n - 2);
    return FX_JOIN(left) + right;
}

static uint64_t run_fib(int n) {
    return FX_RUN(pool, fib, n);
}
ON_ALL_AND_ON_ONE("fib", bench_run_search, run_fib)

static void pinned_fib(void) {
    start_pinned();
    bench_run_search(run_fib);
}
BENCH_CONTENDER("fib", "fastexec-pinned", pinned_fib)

typedef struct {
    int n;
    uint64_t result;
} fib_job;

static int fib_by_join(void *arg) {
    fib_job *job = arg, left = {job->n - 1, 0}, right = {job->n - 2, 0};
    int error = job->n < 2 ? 0 : fx_parallel_join(pool, fib_by_join, &left, fib_by_join, &right);
    job->result = job->n < 2 ? (uint64_t)job->n : left.result + right.result;
    return error;
}

static int fib_by_group(void *arg) {
    fib_job *job = arg, left = {job->n - 1, 0}, right = {job->n - 2, 0};
    job->result = (uint64_t)job->n;
    if (job->n < 2)
        return 0;
    fx_group group;
    fx_group_init(&group, pool);
    fx_group_fork(&group, fib_by_group, &left);
    fib_by_group(&right);
    int error = fx_group_join(&group);
    job->result = left.result + right.result;
    return error;
}

static fx_run_fn plain_fib;

static uint64_t run_plain_fib(int n) {
    fib_job job = {n, 0};
    BENCH_REQUIRE(plain_fib(&job) == 0);
    return job.result;
}

static void fib_without_macros(fx_run_fn how) {
    plain_fib = how;
    start();
    bench_run_search(run_plain_fib);
}
BENCH_CONTENDER_VIA("fib", "fastexec-join", fib_without_macros, fib_by_join)
BENCH_CONTENDER_VIA("fib", "fastexec-group", fib_without_macros, fib_by_group)

static void fib_with_joins(void) {
    fib_without_macros(fib_by_join);
}
BENCH_CONTENDER("fib-by-join", "fastexec", fib_with_joins)

static void fib_with_groups(void) {
    fib_without_macros(fib_by_group);
}
BENCH_CONTENDER("fib-by-group", "fastexec", fib_with_groups)

FX_TASK(uint64_t, odd_leaves, int, depth, uint64_t, node) {
    if (depth == 0)
        return node & 1;
    FX_HANDLE(odd_leaves) children[BENCH_MOST_FORKS];
    int count = bench_forks;
    for (int i = 0; i < count; i++)
        FX_FORK_AT(children[i], odd_leaves, depth - 1, node * count + i);
    uint64_t odd = 0;
    for (int i = count; i-- > 0;)
        odd += FX_JOIN_AT(children[i], odd_leaves);
    return odd;
}

static uint64_t run_odd_leaves(int depth) {
    return FX_RUN(pool, odd_leaves, depth, 0);
}

static void wide_tree(void) {
    start();
    bench_run_wide_tree(run_odd_leaves);
}
BENCH_CONTENDER("wide-tree", "fastexec", wide_tree)

FX_TASK(uint64_t, spin, int, milliseconds) {
    bench_spin(FX_MS(milliseconds));
    return 1;
}

FX_TASK(uint64_t, forks_then_leaf, int, forks) {
    if (forks == 0)
        return FX_CALL(spin, (int)bench_param("leaf_ms"));
    FX_FORK(child, spin, (int)bench_param("fork_ms"));
    uint64_t rest = FX_CALL(forks_then_leaf, forks - 1);
    return FX_JOIN(child) + rest;
}

static uint64_t run_forks_then_leaf(int forks) {
    return FX_RUN(pool, forks_then_leaf, forks);
}

static void long_leaf(void) {
    start();
    bench_run_search(run_forks_then_leaf);
}
BENCH_CONTENDER("long-leaf", "fastexec", long_leaf)

FX_TASK(uint64_t, queens, bench_board, board) {
    if (!board.open)
        return 1;
    FX_HANDLE(queens) children[BENCH_MOST_QUEENS];
    int count = 0;
    for (unsigned safe = bench_safe_columns(board); safe; safe &= safe - 1)
        FX_FORK_AT(children[count++], queens, bench_place_queen(board, safe));
    uint64_t solutions = 0;
    while (count > 0)
        solutions += FX_JOIN_AT(children[--count], queens);
    return solutions;
}

static uint64_t run_queens(int size) {
    return FX_RUN(pool, queens, bench_empty_board(size));
}
ON_ALL_AND_ON_ONE("queens", bench_run_search, run_queens)

/* The nodes under children [first, end) of a node. */
FX_TASK(uint64_t, search, uint64_t, parent, int, first, int, end) {
    if (end - first == 1) {
        uint64_t hash = bench_child_hash(parent, first);
        return 1 + (bench_has_children(hash) ? FX_CALL(search, hash, 0, BENCH_BROOD) : 0);
    }
    FX_FORK(high, search, parent, (first + end) / 2, end);
    uint64_t low = FX_CALL(search, parent, first, (first + end) / 2);
    return FX_JOIN(high) + low;
}

static uint64_t run_search(int children) {
    return FX_RUN(pool, search, 0, 0, children);
}
ON_ALL_AND_ON_ONE("unbalanced", bench_run_search, run_search)

FX_TASK(uint64_t, sum, const bench_node *, node) {
    if (!node->left)
        return node->value;
    FX_FORK(right, sum, node->right);
    uint64_t left = node->value + FX_CALL(sum, node->left);
    return FX_JOIN(right) + left;
}

static uint64_t run_sum(const bench_node *root) {
    return FX_RUN(pool, sum, root);
}
ON_ALL_AND_ON_ONE("tree-sum", bench_run_tree_sum, run_sum)

static void parallel_for(size_t count, bench_range_fn body, void *arg) {
    fx_parallel_for(pool, 0, count, 0, body, arg);
}

static const bench_loops fastexec = {start, parallel_for, parallel_for};
BENCH_LOOPS("fastexec", fastexec)

static const bench_loops pinned = {start_pinned, parallel_for, parallel_for};
BENCH_LOOPS("fastexec-pinned", pinned)

typedef struct {
    const bench_poisson *system;
    double scale;
} sweep_job;

static void multiply(size_t begin, size_t end, void *dot, void *arg) {
    const sweep_job *job = arg;
    *(double *)dot += bench_poisson_multiply(job->system, begin, end, job->scale);
}

static void advance(size_t begin, size_t end, void *dot, void *arg) {
    const sweep_job *job = arg;
    *(double *)dot += bench_poisson_advance(job->system, begin, end, job->scale);
}

static void turn(size_t begin, size_t end, void *arg) {
    const sweep_job *job = arg;
    bench_poisson_turn(job->system, begin, end, job->scale);
}

static void add(void *left, const void *right, void *unused) {
    (void)unused;
    *(double *)left += *(const double *)right;
}

static double sweep(const bench_poisson *system, bench_pass_fn pass, double scale) {
    sweep_job job = {system, scale};
    double dot = 0;
    if (pass == bench_poisson_turn)
        fx_parallel_for(pool, 0, system->size, 0, turn, &job);
    else
        fx_parallel_reduce(pool, 0, system->size, 0, &dot, sizeof dot,
                           pass == bench_poisson_multiply ? multiply : advance, add, &job);
    return dot;
}

static void solve(const bench_poisson *system) {
    bench_poisson_iterate(system, sweep);
}

static void conjugate_gradient(void) {
    start();
    bench_run_poisson(solve);
}
BENCH_CONTENDER("poisson", "fastexec", conjugate_gradient)
