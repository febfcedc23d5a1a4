// The C++ header in the lambda workloads; and as fastexec-c, the C calls with a bare pointer.
#include "bench/workloads/lambdas.hpp"

#include <fastexec/fastexec.hpp>

extern "C" {
#include "bench/scenarios/forkjoin_pool.h"
}

namespace {

alignas(128) fx_executor *executor;
bench_task_fn task;
alignas(128) fx::future<void *> futures[BENCH_MAX_FUTURES];
fx_future *c_futures[BENCH_MAX_FUTURES];

void create(size_t workers, size_t capacity, bench_task_fn function) {
    fx_executor_config config = fx_preset_fixed(int(workers), int64_t(capacity));
    config.rejection = FX_REJECT_BLOCK;
    executor = bench_executor(config);
    task = function;
}

void destroy() {
    BENCH_OK(fx_executor_destroy(executor));
}

fx_forkjoin *pool() {
    static fx_forkjoin *made = bench_forkjoin(bench_param("workers"));
    return made;
}

// Calls fn() in the pool, so that the calls inside need not name it.
template <class F> void in_pool(F fn) {
    fx::parallel_invoke(pool(), fn, [] {});
}

template <void (*count)(bench_subtree *)> void tree_in_pool(bench_subtree *root) {
    in_pool([=] { count(root); });
}

template <uint64_t (*search)(int)> void search_in_pool() {
    bench_run_search([](int depth) {
        uint64_t result = 0;
        in_pool([&] { result = search(depth); });
        return result;
    });
}

namespace cpp {

void execute(void *arg) {
    bench_padded([arg] { task(arg); }, [](auto fn) { fx::executor_ref(executor).execute(fn); });
}

void submit(size_t slot, void *arg) {
    bench_padded([arg] { return arg; },
                 [=](auto fn) { futures[slot] = fx::executor_ref(executor).submit(fn); });
}

void *get(size_t slot) {
    return futures[slot].get();
}

const bench_pool tasks = {create, execute, destroy, submit, get, nullptr};

void count(bench_subtree *tree) {
    bench_count_nodes(tree, [](bench_children &children) {
        fx::group group;
        for (bench_subtree &child : children)
            bench_padded([&child] { count(&child); }, [&](auto fn) { group.fork(fn); });
        group.join();
    });
}

uint64_t fib(int n) {
    if (n < 2)
        return n;
    auto [a, b] = fx::parallel_invoke([=] { return fib(n - 1); }, [=] { return fib(n - 2); });
    return a + b;
}

void increment(unsigned *items, size_t length) {
    fx::parallel_for(pool(), 0, length, [=](size_t i) { items[i]++; });
}

void throw_and_catch() {
    fx::executor_ref workers = bench_fixed_executor(1024);
    long count = bench_param("n");
    while (bench_next()) {
        uint64_t caught = 0;
        bench_start();
        for (long i = 0; i < count; i++) {
            try {
                workers.submit([] { throw std::runtime_error("expected"); }).get();
            } catch (const std::runtime_error &) {
                caught++;
            }
        }
        bench_stop(count);
        bench_result(caught);
    }
}

} // namespace cpp

namespace c {

void execute(void *arg) {
    BENCH_OK(fx_executor_execute(executor, task, arg));
}

void submit(size_t slot, void *arg) {
    BENCH_OK(fx_executor_submit(executor, bench_echo, arg, &c_futures[slot]));
}

void *get(size_t slot) {
    return bench_pointer(bench_collect(c_futures[slot]));
}

const bench_pool tasks = {create, execute, destroy, submit, get, nullptr};

void count(bench_subtree *tree) {
    bench_count_nodes(tree, [](bench_children &children) {
        auto run = [](void *child) { return count(static_cast<bench_subtree *>(child)), 0; };
        fx_group group;
        fx_group_init(&group, nullptr);
        for (bench_subtree &child : children)
            BENCH_OK(fx_group_fork(&group, run, &child));
        BENCH_OK(fx_group_join(&group));
    });
}

// Replaces a number by its Fibonacci number.
int fib_in_place(void *arg) {
    uint64_t *n = static_cast<uint64_t *>(arg);
    if (*n < 2)
        return 0;
    uint64_t a = *n - 1, b = *n - 2;
    int error = fx_parallel_join(nullptr, fib_in_place, &a, fib_in_place, &b);
    *n = a + b;
    return error;
}

uint64_t fib(int depth) {
    uint64_t n = depth;
    BENCH_OK(fib_in_place(&n));
    return n;
}

void increment(unsigned *items, size_t length) {
    auto body = [](size_t begin, size_t end, void *arg) {
        for (size_t i = begin; i < end; i++)
            static_cast<unsigned *>(arg)[i]++;
    };
    BENCH_OK(fx_parallel_for(pool(), 0, length, 0, body, items));
}

} // namespace c

} // namespace

#define CONTENDERS(name, way)                                                                      \
    BENCH_LAMBDA_POOL(name, way::tasks)                                                            \
    BENCH_CONTENDER("lambda/group", name, bench_run_lambda_tree<tree_in_pool<way::count>>)         \
    BENCH_CONTENDER("lambda/invoke", name, search_in_pool<way::fib>)                               \
    BENCH_CONTENDER("lambda/loop", name, bench_run_lambda_loop<way::increment>)

CONTENDERS("fastexec", cpp)
CONTENDERS("fastexec-c", c)
BENCH_CONTENDER("lambda/throw", "fastexec", cpp::throw_and_catch)
