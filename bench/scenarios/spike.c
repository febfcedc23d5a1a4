/* A cached pool that once had thousands of threads, beside one that never did. */
#include "bench/scenario.h"
#include "bench/scenarios/setup.h"
#include "bench/workloads/pool.h"

#include <fastexec/fastexec.h>

static int hold_thread(void *gate) {
    return fx_latch_wait(gate, FX_FOREVER);
}

static void await_retirement(fx_executor *executor) {
    fx_executor_stats stats;
    do {
        bench_sleep_until(bench_now() + FX_MS(10));
        fx_executor_get_stats(executor, &stats);
    } while (stats.pool_size > 0);
}

static void spike(fx_executor *executor, long threads) {
    fx_latch *gate;
    BENCH_OK(fx_latch_create(&gate, 1));
    for (long i = 0; i < threads; i++)
        BENCH_OK(fx_executor_execute(executor, hold_thread, gate));
    fx_latch_count_down(gate);
    await_retirement(executor);
    fx_latch_destroy(gate);
}

static void round_trips_after(long threads) {
    long count = bench_param("n");
    /* The spare threads are for a submission that comes before the last one's worker is idle. */
    fx_executor_config config = fx_preset_cached((int)bench_param("spike") + 64);
    config.keep_alive = FX_MS(100);
    config.stack_size = 65536;
    fx_executor *executor = bench_executor(config);
    spike(executor, threads);
    while (bench_next()) {
        long sum = 0;
        bench_start();
        for (long number = 1; number <= count; number++) {
            fx_future *future;
            BENCH_OK(fx_executor_submit(executor, bench_echo, bench_pointer(number), &future));
            sum += bench_collect(future);
        }
        bench_stop(count);
        bench_result((uint64_t)sum);
    }
    BENCH_OK(fx_executor_destroy(executor));
}

static void after_spike(void) {
    round_trips_after(bench_param("spike"));
}
BENCH_CONTENDER("spike", "fastexec", after_spike)

static void without_spike(void) {
    round_trips_after(0);
}
BENCH_CONTENDER("spike", "fastexec-fresh", without_spike)

BENCH_SCENARIO(.name = "pool/after-spike", .workload = "spike", .params = "n=20000 spike=4000",
               .summary = "Submit and get on a cached pool, after a spike of 4,000 threads",
               .tier = BENCH_LARGE,
               .targets = {{.against = "fastexec-fresh", .ratio = BENCH_WITHIN(10)}})
