/* What the record of the running task carries: an interrupt down a tree, and a context. */
#include "bench/scenario.h"
#include "bench/scenarios/setup.h"

#include <errno.h>
#include <fastexec/fastexec.h>
#include <semaphore.h>
#include <stdalign.h>
#include <stdatomic.h>

static fx_executor *executor;

/* ---- Cancelling a tree. It is timed until the last leaf has heard, not until all have ended. */

static long fanout, leaves;
static alignas(128) atomic_long unheard;
static alignas(128) sem_t all_waiting, all_heard;

static int leaf(void) {
    if (atomic_fetch_add(&unheard, 1) == leaves - 1)
        sem_post(&all_waiting);
    BENCH_REQUIRE(fx_sleep(FX_FOREVER) == -EINTR);
    if (atomic_fetch_sub(&unheard, 1) == 1)
        sem_post(&all_heard);
    return -EINTR;
}

static int branch(void *size, void **result) {
    (void)result;
    if ((long)size == 1)
        return leaf();
    fx_scope *scope;
    BENCH_OK(fx_scope_open(&scope, executor, FX_SCOPE_ALL_SUCCEED, FX_FOREVER));
    for (long i = 0; i < fanout; i++)
        BENCH_OK(fx_scope_fork(scope, branch, bench_pointer((long)size / fanout), NULL));
    int error = fx_scope_join(scope, NULL);
    fx_scope_close(scope);
    return error;
}

static void cancel_tree(void) {
    fanout = bench_param("fanout");
    leaves = 1;
    for (long level = 0; level < bench_param("levels"); level++)
        leaves *= fanout;
    fx_fiber_config config = FX_FIBER_CONFIG_INIT;
    config.carriers = (int)bench_param("workers");
    executor = bench_fibers(config);
    sem_init(&all_waiting, 0, 0);
    sem_init(&all_heard, 0, 0);
    while (bench_next()) {
        fx_future *root;
        BENCH_OK(fx_executor_submit(executor, branch, bench_pointer(leaves), &root));
        BENCH_OK(sem_wait(&all_waiting));
        bench_sleep_until(bench_now() + FX_MS(2)); /* for all to fall asleep */
        bench_start();
        BENCH_REQUIRE(fx_future_cancel(root, true));
        BENCH_OK(sem_wait(&all_heard));
        bench_stop(leaves);
        fx_future_release(root);
        BENCH_OK(fx_executor_await_idle(executor, FX_FOREVER));
        bench_result((uint64_t)leaves);
    }
    BENCH_OK(fx_executor_destroy(executor));
}
BENCH_CONTENDER("cancel-tree", "fastexec", cancel_tree)

BENCH_SCENARIO(.name = "cancel/tree", .workload = "cancel-tree", .params = "fanout=10 levels=4",
               .summary = "From a cancel to the last of 10,000 waiting fibers, four scopes down",
               .rounds = 21, .targets = {BENCH_TWICE_PEERS})
BENCH_SCENARIO(.name = "cancel/flat", .workload = "cancel-tree", .params = "fanout=10000 levels=1",
               .summary = "The same, with all of them in one scope", .rounds = 21,
               .targets = {BENCH_TWICE_PEERS})

/* ---- Executing with a context */

static const char key;

static int check_context(void *expected) {
    return fx_context_get(&key) == expected ? 0 : -EINVAL;
}

static void execute_under(void *value) {
    long count = bench_param("n");
    fx_executor_config config = fx_preset_fixed((int)bench_param("workers"), 1024);
    config.rejection = FX_REJECT_BLOCK;
    executor = bench_executor(config);
    BENCH_OK(fx_context_set(&key, value, NULL));
    while (bench_next()) {
        bench_start();
        for (long i = 0; i < count; i++)
            BENCH_OK(fx_executor_execute(executor, check_context, value));
        BENCH_OK(fx_executor_await_idle(executor, FX_FOREVER));
        bench_stop(count);
        fx_executor_stats stats;
        BENCH_OK(fx_executor_get_stats(executor, &stats));
        BENCH_REQUIRE(stats.failed == 0);
        bench_result((uint64_t)count);
    }
    BENCH_OK(fx_executor_destroy(executor));
}

static void execute_with_context(void) {
    execute_under(&executor);
}
BENCH_CONTENDER("context", "fastexec", execute_with_context)

static void execute_without(void) {
    execute_under(NULL);
}
BENCH_CONTENDER("context", "fastexec-without", execute_without)

BENCH_SCENARIO(.name = "execute/context", .workload = "context", .params = "n=300000",
               .summary = "Execute empty tasks that read a context",
               .targets = {{.against = "fastexec-without", .ratio = 0.5}})
