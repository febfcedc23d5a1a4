/* Serial code and the mutex baseline in the fork-join workloads. */
#include "bench/baseline/mutex_forkjoin.h"
#include "bench/workloads/loops.h"
#include "bench/workloads/poisson.h"
#include "bench/workloads/trees.h"

/* The empty asm keeps the compiler from turning a call into a loop. */
__attribute__((noinline)) static uint64_t fib_by_calls(int n) {
    if (n < 2)
        return (uint64_t)n;
    uint64_t left = fib_by_calls(n - 1), right = fib_by_calls(n - 2);
    __asm__ volatile("" : "+r"(left), "+r"(right));
    return left + right;
}
BENCH_CONTENDER_VIA("fib", "serial-calls", bench_run_search, fib_by_calls)

static uint64_t fib(int n) {
    return n < 2 ? (uint64_t)n : fib(n - 1) + fib(n - 2);
}
BENCH_CONTENDER_VIA("fib", "serial", bench_run_search, fib)

__attribute__((noinline)) static uint64_t odd_leaves(int depth, uint64_t node) {
    if (depth == 0)
        return node & 1;
    uint64_t odd = 0;
    for (int i = 0, count = bench_forks; i < count; i++) {
        uint64_t below = odd_leaves(depth - 1, node * count + i);
        __asm__ volatile("" : "+r"(below));
        odd += below;
    }
    return odd;
}

static uint64_t count_odd_leaves(int depth) {
    return odd_leaves(depth, 0);
}
BENCH_CONTENDER_VIA("wide-tree", "serial-calls", bench_run_wide_tree, count_odd_leaves)

static mutex_forkjoin *mutex_pool;

typedef struct {
    int n;
    uint64_t result;
} fib_job;

static void fib_job_run(void *arg) {
    fib_job *job = arg, left = {job->n - 1, 0}, right = {job->n - 2, 0};
    job->result = (uint64_t)job->n;
    if (job->n < 2)
        return;
    mutex_job forked;
    mutex_fork(mutex_pool, &forked, fib_job_run, &left);
    fib_job_run(&right);
    mutex_join(mutex_pool, &forked);
    job->result = left.result + right.result;
}

static uint64_t fib_by_mutex(int n) {
    fib_job job = {n, 0};
    fib_job_run(&job);
    return job.result;
}

static void run_with_mutex_pool(uint64_t (*count)(int)) {
    mutex_pool = mutex_forkjoin_create((size_t)bench_param("workers"));
    bench_run_search(count);
    mutex_forkjoin_destroy(mutex_pool);
}
BENCH_CONTENDER_VIA("fib", "mutex", run_with_mutex_pool, fib_by_mutex)

static uint64_t solutions(bench_board board) {
    uint64_t count = !board.open;
    for (unsigned safe = bench_safe_columns(board); safe; safe &= safe - 1)
        count += solutions(bench_place_queen(board, safe));
    return count;
}

static uint64_t queens(int size) {
    return solutions(bench_empty_board(size));
}
BENCH_CONTENDER_VIA("queens", "serial", bench_run_search, queens)

static uint64_t nodes_under(uint64_t parent, int children) {
    uint64_t count = 0;
    for (int child = 0; child < children; child++) {
        uint64_t hash = bench_child_hash(parent, child);
        count += 1 + (bench_has_children(hash) ? nodes_under(hash, BENCH_BROOD) : 0);
    }
    return count;
}

static uint64_t search(int children) {
    return nodes_under(0, children);
}
BENCH_CONTENDER_VIA("unbalanced", "serial", bench_run_search, search)

static uint64_t sum(const bench_node *node) {
    return node->left ? node->value + sum(node->left) + sum(node->right) : node->value;
}
BENCH_CONTENDER_VIA("tree-sum", "serial", bench_run_tree_sum, sum)

static void call_once(size_t count, bench_range_fn body, void *arg) {
    body(0, count, arg);
}

static const bench_loops serial = {NULL, call_once, call_once};
BENCH_LOOPS("serial", serial)

static double sweep(const bench_poisson *system, bench_pass_fn pass, double scale) {
    return pass(system, 0, system->size, scale);
}

static void solve(const bench_poisson *system) {
    bench_poisson_iterate(system, sweep);
}
BENCH_CONTENDER_VIA("poisson", "serial", bench_run_poisson, solve)
