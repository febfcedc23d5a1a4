/* Statistics, reports, and questions about the machine. */
#include "bench/scenarios/calls/call.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* It has run a task, so it has a sample of each time. */
static fx_executor *used_pool(long threads) {
    fx_executor *pool = bench_executor(fx_preset_fixed((int)threads, 4096));
    BENCH_REQUIRE(fx_executor_prestart_all(pool) == threads);
    BENCH_OK(fx_executor_execute(pool, call_nothing, NULL));
    BENCH_OK(fx_executor_await_idle(pool, FX_FOREVER));
    return pool;
}

static long read_stats(long count) {
    static fx_executor *pool;
    if (!pool)
        pool = used_pool(count);
    fx_executor_stats stats;
    BENCH_OK(fx_executor_get_stats(pool, &stats));
    return stats.completed == 1 ? count : 0;
}

static long read_worker_stats(long count) {
    static fx_executor *pool;
    static fx_worker_stats *workers;
    if (!pool) {
        pool = used_pool(count);
        workers = bench_alloc((size_t)count, sizeof *workers);
    }
    return fx_executor_get_worker_stats(pool, workers, (size_t)count) >= count ? count : 0;
}

static long advise(long count) {
    static fx_executor *pool;
    if (!pool)
        pool = used_pool(bench_param("workers"));
    long advised = 0;
    for (long i = 0; i < count; i++) {
        fx_workload workload = FX_WORKLOAD_INIT;
        fx_sizing sizing;
        BENCH_OK(fx_executor_measure_workload(pool, &workload));
        advised += fx_advise_sizing(&workload, &sizing) == 0 && sizing.threads >= 1;
    }
    return advised;
}

static long write_metrics(long count) {
    static fx_executor **pools;
    static FILE *sink;
    if (!pools) {
        BENCH_REQUIRE(sink = fopen("/dev/null", "we"));
        pools = bench_alloc((size_t)count, sizeof *pools);
        for (long i = 0; i < count; i++)
            pools[i] = bench_executor(fx_preset_single(1));
    }
    return fx_write_prometheus(sink, pools, (size_t)count) == 0 ? count : 0;
}

static long print_failures_by(long count, fx_failure_fn print) {
    fx_failure failure = {.error = -EIO, .task = &(fx_task){.name = "quote"}, .pool = "pricing"};
    int original = dup(STDERR_FILENO);
    int sink = open("/dev/null", O_WRONLY | O_CLOEXEC);
    BENCH_REQUIRE(original >= 0 && dup2(sink, STDERR_FILENO) >= 0);
    for (long i = 0; i < count; i++)
        print(&failure, NULL);
    dup2(original, STDERR_FILENO);
    close(original);
    close(sink);
    return ferror(stderr) ? 0 : count;
}

static void print_plainly(const fx_failure *failure, void *unused) {
    (void)unused;
    fprintf(stderr, "fastexec: task \"%s\" in pool \"%s\" failed with %d (%s)\n",
            failure->task->name, failure->pool, failure->error, fx_strerror(failure->error));
}

static long print_failures(long count) {
    return print_failures_by(count, fx_print_failure);
}

static long print_failures_libc(long count) {
    return print_failures_by(count, print_plainly);
}

static long count_cpus(long count) {
    long answered = 0;
    for (long i = 0; i < count; i++)
        answered += fx_cpu_count() >= 1;
    return answered;
}

static long count_cpus_libc(long count) {
    long answered = 0;
    for (long i = 0; i < count; i++)
        answered += sysconf(_SC_NPROCESSORS_ONLN) >= 1;
    return answered;
}

static long read_clock_by(long count, int64_t (*now)(void)) {
    long in_order = 0;
    for (int64_t i = 0, before = 0; i < count; i++) {
        int64_t time = now();
        in_order += time >= before;
        before = time;
    }
    return in_order;
}

static long read_clock(long count) {
    return read_clock_by(count, fx_now);
}

static long read_clock_libc(long count) {
    return read_clock_by(count, bench_now);
}

/* clang-format off */
CALL_ROWS(
    {"call/stats", "Read a pool's statistics, for each of its threads",
     read_stats, .n = 128000, .size = 128, .small = 2},
    {"call/worker-stats", "Read the statistics of each of a pool's workers",
     read_worker_stats, .n = 128000, .size = 128, .small = 2},
    {"call/sizing", "Measure a pool's workload and get advice on its size", advise, .n = 20000},
    {"call/prometheus", "Write the metrics of pools, for each pool",
     write_metrics, .n = 2000, .size = 2000, .small = 1},
    {"call/print-failure", "Print a failure", print_failures, .n = 20000,
     .baseline = "fprintf", print_failures_libc},
    {"call/cpu-count", "Count the CPUs that the process may use", count_cpus, .n = 10000,
     .baseline = "sysconf", count_cpus_libc},
    {"call/now", "Read the clock", read_clock, .n = 500000,
     .baseline = "clock_gettime", read_clock_libc})
/* clang-format on */
