/* Invoke-all and invoke-any. */
#include "bench/baseline/mutex_pool.h"
#include "bench/scenario.h"
#include "bench/scenarios/setup.h"
#include "bench/workloads/pool.h"

#include <fastexec/fastexec.h>
#include <stdlib.h>

/* ---- Invoke-all. Task i gives i, and the caller adds the results up. */

static struct {
    size_t size;
    fx_executor *executor;
    fx_task *tasks;
    fx_future **futures;
    mutex_pool *pool;
    mutex_future *slots;
    void **args, **results;
} batch;

static void run_batches(uint64_t (*invoke)(void)) {
    long batches = (bench_param("n") + (long)batch.size - 1) / (long)batch.size;
    while (bench_next()) {
        uint64_t sum = 0;
        bench_start();
        for (long i = 0; i < batches; i++)
            sum += invoke();
        bench_stop(batches * (long)batch.size);
        bench_result(sum);
    }
}

static uint64_t invoke_fastexec(void) {
    BENCH_OK(
        fx_executor_invoke_all(batch.executor, batch.tasks, batch.size, FX_FOREVER, batch.futures));
    uint64_t sum = 0;
    for (size_t i = 0; i < batch.size; i++)
        sum += (uint64_t)bench_collect(batch.futures[i]);
    return sum;
}

static void batches_fastexec(void) {
    batch.size = (size_t)bench_param("size");
    batch.executor = bench_fixed_executor((int64_t)batch.size);
    batch.tasks = bench_alloc(batch.size, sizeof(fx_task));
    batch.futures = bench_alloc(batch.size, sizeof(fx_future *));
    for (size_t i = 0; i < batch.size; i++)
        batch.tasks[i] = (fx_task){.call = bench_echo, .arg = bench_pointer((long)i)};
    run_batches(invoke_fastexec);
    fx_executor_destroy(batch.executor);
}
BENCH_CONTENDER("invoke-all", "fastexec", batches_fastexec)

static uint64_t invoke_with_futures(void) {
    for (size_t i = 0; i < batch.size; i++)
        mutex_pool_submit(batch.pool, bench_echo, batch.args[i], &batch.slots[i]);
    uint64_t sum = 0;
    /* Waiting for the last one first saves waking for each. */
    for (size_t i = batch.size; i-- > 0;) {
        void *result;
        BENCH_OK(mutex_future_get(&batch.slots[i], &result));
        sum += (uintptr_t)result;
    }
    return sum;
}

/* One function and one error for the whole batch, with no futures. */
static uint64_t invoke_in_bulk(void) {
    BENCH_OK(mutex_pool_invoke_all(batch.pool, bench_echo, batch.args, batch.results, batch.size));
    uint64_t sum = 0;
    for (size_t i = 0; i < batch.size; i++)
        sum += (uintptr_t)batch.results[i];
    return sum;
}

static void batches_on_mutex(uint64_t (*invoke)(void)) {
    batch.size = (size_t)bench_param("size");
    batch.pool = mutex_pool_create((size_t)bench_param("workers"), batch.size);
    batch.slots = bench_alloc(batch.size, sizeof(mutex_future));
    batch.args = bench_alloc(batch.size, sizeof(void *));
    batch.results = bench_alloc(batch.size, sizeof(void *));
    for (size_t i = 0; i < batch.size; i++)
        batch.args[i] = bench_pointer((long)i);
    run_batches(invoke);
    mutex_pool_destroy(batch.pool);
}

BENCH_CONTENDER_VIA("invoke-all", "mutex", batches_on_mutex, invoke_in_bulk)
BENCH_CONTENDER_VIA("invoke-all", "mutex-futures", batches_on_mutex, invoke_with_futures)

#define INVOKE_ALL(NAME, COUNT, PARAMS)                                                            \
    BENCH_SCENARIO(.name = (NAME), .summary = "Invoke-all of " COUNT " empty tasks",               \
                   .workload = "invoke-all", .params = (PARAMS), .targets = {BENCH_TWICE_PEERS})

INVOKE_ALL("invoke/10", "10", "size=10 n=20000")
INVOKE_ALL("invoke/100k", "100,000", "size=100000 n=200000")

/* ---- A hedged request */

/* Like a blocking client library, it does not notice an interrupt. */
static int ask_replica(void *milliseconds, void **result) {
    bench_sleep_until(bench_now() + FX_MS(*(int *)milliseconds));
    *result = milliseconds;
    return 0;
}

static void hedge_fastexec(void) {
    static const int milliseconds[] = {2000, 80, 5};
    fx_executor *executor = bench_executor(fx_preset_cached(1024));
    while (bench_next()) {
        fx_task tasks[3];
        for (int i = 0; i < 3; i++) {
            tasks[i] =
                (fx_task){.call = ask_replica, .arg = bench_alloc(1, sizeof(int)), .cleanup = free};
            *(int *)tasks[i].arg = milliseconds[i];
        }
        fx_future *winner;
        void *result;
        bench_start();
        BENCH_OK(fx_executor_invoke_any(executor, tasks, 3, FX_FOREVER, &winner));
        bench_stop(1);
        BENCH_OK(fx_future_get(winner, 0, &result));
        bench_result((uint64_t) * (int *)result);
        fx_future_release(winner);
    }
    fx_executor_shutdown(executor); /* a destroy would wait for the slowest replica */
}
BENCH_CONTENDER("hedge", "fastexec", hedge_fastexec)

BENCH_SCENARIO(.name = "invoke/hedged", .workload = "hedge", .params = "",
               .summary = "Invoke-any of replicas that take 2,000, 80 and 5 ms",
               .targets = {{.absolute = true, .limit = 5.5e6}})
