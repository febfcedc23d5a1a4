/* A task that hands work to its own pool and waits for it, again and again. */
#include "bench/scenario.h"
#include "bench/scenarios/setup.h"
#include "bench/workloads/pool.h"

#include <fastexec/fastexec.h>

static fx_executor *executor;

static int submit_and_get(void *rounds, void **total) {
    long sum = 0;
    for (long number = 1; number <= (long)rounds; number++) {
        fx_future *future;
        BENCH_OK(fx_executor_submit(executor, bench_echo, bench_pointer(number), &future));
        sum += bench_collect(future);
    }
    *total = bench_pointer(sum);
    return 0;
}

static int add_one(void *number, void **unused) {
    (void)unused;
    ++*(long *)number;
    return 0;
}

static int fork_two_and_join(void *rounds, void **total) {
    long sum = 0;
    for (long number = 1; number <= (long)rounds; number++) {
        long left = number;
        long right = number;
        fx_scope *scope;
        BENCH_OK(fx_scope_open(&scope, executor, FX_SCOPE_ALL_SUCCEED, FX_FOREVER));
        BENCH_OK(fx_scope_fork(scope, add_one, &left, NULL));
        BENCH_OK(fx_scope_fork(scope, add_one, &right, NULL));
        BENCH_OK(fx_scope_join(scope, NULL));
        fx_scope_close(scope);
        sum += left + right;
    }
    *total = bench_pointer(sum);
    return 0;
}

static fx_call_fn outer_task;
static void *outer_total;

static int run_outer_task(void *rounds) {
    return outer_task(rounds, &outer_total);
}

/* A task whose future is held could be cancelled, so it leaves its children to a free worker. */
static long run_to_end(long rounds) {
    if (bench_param("held")) {
        fx_future *future;
        BENCH_OK(fx_executor_submit(executor, outer_task, bench_pointer(rounds), &future));
        return bench_collect(future);
    }
    BENCH_OK(fx_executor_execute(executor, run_outer_task, bench_pointer(rounds)));
    BENCH_OK(fx_executor_await_idle(executor, FX_FOREVER));
    return (long)outer_total;
}

static void run_on_worker(fx_call_fn task) {
    long rounds = bench_param("n");
    outer_task = task;
    executor = bench_fixed_executor(1024);
    while (bench_next()) {
        bench_start();
        long sum = run_to_end(rounds);
        bench_stop(rounds);
        bench_result((uint64_t)sum);
    }
    BENCH_OK(fx_executor_destroy(executor));
}
BENCH_CONTENDER_VIA("worker-submit", "fastexec", run_on_worker, submit_and_get)
BENCH_CONTENDER_VIA("worker-scope", "fastexec", run_on_worker, fork_two_and_join)

static uint64_t sum_of_numbers(void) {
    uint64_t rounds = (uint64_t)bench_param("n");
    return rounds * (rounds + 1) / 2;
}

static uint64_t sum_of_both_forks(void) {
    return 2 * (sum_of_numbers() + (uint64_t)bench_param("n"));
}

#define TWICE_GO_AND_JDK                                                                           \
    {                                                                                              \
        {.against = "go", .ratio = 2}, {                                                           \
            .against = "jdk-*", .ratio = 2                                                         \
        }                                                                                          \
    }

BENCH_SCENARIO(.name = "worker/submit", .summary = "A worker submits a task, then gets its result",
               .workload = "worker-submit", .params = "n=100000 held=0", .expect = sum_of_numbers,
               .targets = TWICE_GO_AND_JDK)

BENCH_SCENARIO(.name = "worker/scope", .summary = "A worker opens a scope, forks twice and joins",
               .workload = "worker-scope", .params = "n=50000 held=0", .expect = sum_of_both_forks,
               .targets = TWICE_GO_AND_JDK)

BENCH_SCENARIO(.name = "worker/submit-held",
               .summary = "Submit and get, in a task that can be cancelled",
               .workload = "worker-submit", .params = "n=20000 held=1", .expect = sum_of_numbers)

BENCH_SCENARIO(.name = "worker/scope-held",
               .summary = "A scope of two forks, in a task that can be cancelled",
               .workload = "worker-scope", .params = "n=20000 held=1", .expect = sum_of_both_forks)
