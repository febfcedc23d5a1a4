/* Serial queues and priorities. */
#include "bench/scenario.h"
#include "bench/scenarios/setup.h"
#include "bench/workloads/serial.h"

#include <fastexec/fastexec.h>
#include <malloc.h>
#include <stdlib.h>

static fx_executor *pool;

static void start(size_t workers) {
    pool = bench_executor(fx_preset_fixed((int)workers, 4096));
}

static int run_serial_task(void *arg) {
    bench_serial_task(arg);
    return 0;
}

static void *new_queue(void) {
    fx_queue_config config = FX_QUEUE_CONFIG_INIT;
    config.rejection = FX_REJECT_BLOCK;
    fx_executor *queue;
    BENCH_OK(fx_executor_create_queue(&queue, pool, &config));
    return queue;
}

static void post(void *queue, void *arg) {
    BENCH_OK(fx_executor_execute(queue, run_serial_task, arg));
}

static void through_queues(void) {
    bench_run_serial(&(bench_serial){start, new_queue, post});
}
BENCH_CONTENDER("serial", "fastexec", through_queues)

static uint64_t sum_of_tasks(void) {
    uint64_t n = (uint64_t)bench_param("n");
    return n * (n + 1) / 2;
}

static void add_serial(const char *name, long queues, long tasks, bench_tier tier) {
    bench_add_scenario(&(bench_scenario){
        .name = name,
        .summary = BENCH_TEXT("Empty tasks from one thread, through %ld serial %s", queues,
                              queues > 1 ? "queues in turn" : "queue"),
        .workload = "serial",
        .params = BENCH_TEXT("n=%ld queues=%ld", tasks, queues),
        .expect = sum_of_tasks,
        .tier = tier,
        .targets = {{.against = BENCH_BEST_PEER, .ratio = 4}}});
}

BENCH_AT_START {
    add_serial("queue/1", 1, 200000, BENCH_USUAL);
    add_serial("queue/1k", 1000, 100000, BENCH_USUAL);
    add_serial("queue/1m", 1000000, 1000000, BENCH_LARGE);
}

/* ---- An idle queue */

static void make_and_destroy(void) {
    long count = bench_param("n");
    start((size_t)bench_param("workers"));
    while (bench_next()) {
        bench_start();
        for (long i = 0; i < count; i++)
            BENCH_OK(fx_executor_destroy(new_queue()));
        bench_stop(count);
        fx_executor *kept[100];
        size_t before = mallinfo2().uordblks;
        for (size_t i = 0; i < 100; i++)
            kept[i] = new_queue();
        bench_report("heap_bytes", (double)(mallinfo2().uordblks - before) / 100);
        for (size_t i = 0; i < 100; i++)
            BENCH_OK(fx_executor_destroy(kept[i]));
        bench_result((uint64_t)count);
    }
    BENCH_OK(fx_executor_destroy(pool));
}
BENCH_CONTENDER("idle-queue", "fastexec", make_and_destroy)

BENCH_SCENARIO(.name = "queue/idle", .summary = "Make a queue, and destroy it",
               .workload = "idle-queue", .params = "n=100000", .metrics = "time heap_bytes",
               .targets = {{.absolute = true, .limit = 200},
                           {.metric = "heap_bytes", .absolute = true, .limit = 512}})

/* ---- A health check behind batch work */

static int run_batch_task(void *unused) {
    (void)unused;
    bench_spin(FX_MS(1));
    return 0;
}

static int read_clock(void *unused, void **result) {
    (void)unused;
    *result = bench_pointer(bench_now());
    return 0;
}

static void check_behind_backlog(void) {
    enum {
        CHECKS = 20
    };
    while (bench_next()) {
        start((size_t)bench_param("workers"));
        fx_queue_config config = FX_QUEUE_CONFIG_INIT;
        config.priority = FX_PRIORITY_HIGH;
        fx_executor *high;
        BENCH_OK(fx_executor_create_queue(&high, pool, &config));
        for (long i = bench_param("backlog"); i > 0; i--)
            BENCH_OK(fx_executor_execute(pool, run_batch_task, NULL));
        int64_t waits[CHECKS];
        bench_start();
        for (int i = 0; i < CHECKS; i++) {
            bench_sleep_until(bench_now() + FX_US(1370));
            fx_future *check;
            int64_t asked = bench_now();
            BENCH_OK(fx_executor_submit(high, read_clock, NULL, &check));
            waits[i] = bench_collect(check) - asked;
        }
        bench_stop(CHECKS);
        bench_report_percentiles(waits, CHECKS);
        BENCH_OK(fx_executor_shutdown_now(pool, NULL, NULL));
        BENCH_OK(fx_executor_destroy(high));
        BENCH_OK(fx_executor_destroy(pool));
        bench_result(CHECKS);
    }
}
BENCH_CONTENDER("priority", "fastexec", check_behind_backlog)

BENCH_SCENARIO(.name = "queue/high", .summary = "A high queue's wait, behind tasks of 1 ms",
               .workload = "priority", .params = "backlog=4000", .metrics = "p50 p99",
               .targets = {{.metric = "p99", .absolute = true, .limit = 1e6}})
