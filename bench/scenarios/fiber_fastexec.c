/* libfastexec in the fiber scenarios. */
#include "bench/scenarios/setup.h"
#include "bench/workloads/tally.h"

#include <fastexec/fastexec.h>

#include <stdio.h>
#include <sys/param.h>

static fx_executor *fibers;
static fx_semaphore *permits;
static fx_latch *latch;
static int64_t nap;
static uintptr_t steps;

static void create(void) {
    fx_fiber_config config = FX_FIBER_CONFIG_INIT;
    config.carriers = (int)bench_param("workers");
    fibers = bench_fibers(config);
}

static void start_numbered(fx_run_fn task, long count) {
    for (long number = 1; number <= count; number++)
        BENCH_OK(fx_executor_execute(fibers, task, bench_pointer((uintptr_t)number)));
}

/* Starts tasks that each call tally_add() once, and waits for them. Returns the time taken. */
static int64_t time_tasks(fx_run_fn task, long count, long operations) {
    int64_t started = bench_now();
    bench_start();
    if (!fibers)
        create();
    start_numbered(task, count);
    BENCH_OK(fx_executor_await_idle(fibers, FX_FOREVER));
    bench_stop(operations);
    int64_t elapsed = bench_now() - started;
    bench_result(tally_await(count, started));
    return elapsed;
}

static int finish(void *number) {
    tally_add((uintptr_t)number);
    return 0;
}

static void start_tasks(void) {
    while (bench_next())
        time_tasks(finish, bench_param("n"), bench_param("n"));
}
BENCH_CONTENDER("fiber-start", "fastexec", start_tasks)

static fx_latch **groups;
static uintptr_t group_size;

static int meet_and_finish(void *number) {
    fx_latch *group = groups[((uintptr_t)number - 1) / group_size];
    fx_latch_count_down(group);
    fx_latch_wait(group, FX_FOREVER);
    return finish(number);
}

static void start_waiting_tasks(void) {
    long count = bench_param("n"), size = bench_param("group");
    group_size = (uintptr_t)size;
    groups = bench_alloc((size_t)(count / size + 1), sizeof(fx_latch *));
    while (bench_next()) {
        for (long first = 0; first < count; first += size)
            BENCH_OK(fx_latch_create(&groups[first / size], MIN(size, count - first)));
        time_tasks(meet_and_finish, count, count);
        for (long first = 0; first < count; first += size)
            fx_latch_destroy(groups[first / size]);
    }
}
BENCH_CONTENDER("fiber-start-wait", "fastexec", start_waiting_tasks)

static int sleep_and_finish(void *number) {
    fx_sleep(nap);
    return finish(number);
}

static void sleep_in_tasks(void) {
    nap = bench_param("sleep_ns");
    while (bench_next())
        bench_report("beyond", (double)(time_tasks(sleep_and_finish, bench_param("n"), 1) - nap));
}
BENCH_CONTENDER("fiber-sleep", "fastexec", sleep_in_tasks)

/* ---- A few fibers that each take n steps */

static void time_steps(fx_run_fn task) {
    steps = (uintptr_t)bench_param("n");
    while (bench_next())
        time_tasks(task, bench_param("fibers"), bench_param("fibers") * (long)steps);
}

static int yield_often(void *unused) {
    (void)unused;
    uintptr_t sum = 0;
    for (uintptr_t step = 1, last = steps; step <= last; sum += step++)
        fx_yield();
    return finish(bench_pointer(sum));
}

static void yield_in_tasks(void) {
    time_steps(yield_often);
}
BENCH_CONTENDER("fiber-yield", "fastexec", yield_in_tasks)

static int give_back(void *arg, void **result) {
    *result = arg;
    return 0;
}

static int await_children(void *unused) {
    (void)unused;
    uintptr_t sum = 0;
    for (uintptr_t step = 1; step <= steps; step++) {
        fx_future *child;
        void *result;
        BENCH_OK(fx_executor_submit(fibers, give_back, bench_pointer(step), &child));
        BENCH_OK(fx_future_get(child, FX_FOREVER, &result));
        fx_future_release(child);
        sum += (uintptr_t)result;
    }
    return finish(bench_pointer(sum));
}

static void start_children(void) {
    time_steps(await_children);
}
BENCH_CONTENDER("fiber-child", "fastexec", start_children)

static int borrow_often(void *unused) {
    (void)unused;
    uintptr_t sum = 0;
    for (uintptr_t step = 1; step <= steps; sum += step++) {
        BENCH_OK(fx_semaphore_acquire(permits, FX_FOREVER));
        fx_yield();
        fx_semaphore_release(permits);
    }
    return finish(bench_pointer(sum));
}

static void share_permits(void) {
    BENCH_OK(fx_semaphore_create(&permits, (int)bench_param("permits")));
    time_steps(borrow_often);
}
BENCH_CONTENDER("fiber-semaphore", "fastexec", share_permits)

/* ---- Memory */

static double status_bytes(const char *format) {
    FILE *status = fopen("/proc/self/status", "r");
    BENCH_REQUIRE(status);
    double kibibytes = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        sscanf(line, format, &kibibytes);
    fclose(status);
    return kibibytes * 1024;
}

static int park_and_finish(void *number) {
    fx_latch_wait(latch, FX_FOREVER);
    return finish(number);
}

static void await_parked(long count) {
    for (fx_executor_stats stats = {0}; stats.active < count; fx_sleep(FX_MS(1))) {
        BENCH_OK(fx_executor_get_stats(fibers, &stats));
        if (stats.rejected)
            bench_fail("only %ld stacks could be guarded", (long)stats.active);
    }
}

static void park_tasks(void) {
    long count = bench_param("n");
    create();
    while (bench_next()) {
        double resident = status_bytes("VmRSS: %lf");
        double tables = status_bytes("VmPTE: %lf");
        BENCH_OK(fx_latch_create(&latch, 1));
        bench_start();
        start_numbered(park_and_finish, count);
        await_parked(count);
        bench_stop(count);
        bench_report("fiber_bytes", (status_bytes("VmRSS: %lf") - resident) / (double)count);
        bench_report("page_table_bytes", (status_bytes("VmPTE: %lf") - tables) / (double)count);
        fx_latch_count_down(latch);
        bench_result(tally_await(count, bench_now()));
        fx_latch_destroy(latch);
    }
}
BENCH_CONTENDER("fiber-park", "fastexec", park_tasks)
