/* Empty tasks handed over many at a time. */
#include "bench/scenario.h"
#include "bench/scenarios/setup.h"
#include "bench/workloads/tally.h"

#include <fastexec/fastexec.h>
#include <stdlib.h>

static int count_task(void *number) {
    tally_add((uint64_t)number);
    return 0;
}

static long batch_count(void) {
    long size = bench_param("size");
    if (size < 1)
        bench_fail("size must be at least 1");
    return (bench_param("n") + size - 1) / size;
}

static void execute_in_batches(void) {
    long size = bench_param("size");
    long batches = batch_count();
    void **args = bench_alloc((size_t)size, sizeof *args);
    for (long i = 0; i < size; i++)
        args[i] = bench_pointer(i + 1);
    fx_executor_config config =
        fx_preset_fixed((int)bench_param("workers"), bench_param("capacity"));
    config.rejection = FX_REJECT_BLOCK;
    fx_executor *executor = bench_executor(config);
    while (bench_next()) {
        bench_start();
        int64_t started = bench_now();
        for (long i = 0; i < batches; i++) {
            size_t accepted;
            BENCH_OK(
                fx_executor_execute_batch(executor, count_task, args, (size_t)size, &accepted));
        }
        uint64_t sum = tally_await(batches * size, started);
        bench_stop(batches * size);
        bench_result(sum);
    }
    BENCH_OK(fx_executor_destroy(executor));
    free(args);
}
BENCH_CONTENDER("batch", "fastexec", execute_in_batches)

static uint64_t sum_of_all_batches(void) {
    uint64_t size = (uint64_t)bench_param("size");
    return (uint64_t)batch_count() * size * (size + 1) / 2;
}

BENCH_SCENARIO(.name = "batch/empty", .summary = "Execute empty tasks in batches of 256",
               .workload = "batch", .params = "n=2000000 size=256 capacity=4096",
               .expect = sum_of_all_batches, .targets = {{.absolute = true, .limit = 4}})
