/* The mutex and the latch, shared by fibers or by threads, beside what pthreads has for each. */
#include "bench/scenario.h"
#include "bench/scenarios/setup.h"

#include <fastexec/fastexec.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static long tasks, steps;
static _Atomic(uint64_t) total;

/* Either has a thread or a fiber for every task. */
static fx_executor *create(void) {
    tasks = bench_param("tasks");
    steps = bench_param("n");
    if (bench_param("threads")) {
        fx_executor_config config = FX_EXECUTOR_CONFIG_INIT;
        config.core_threads = (int)tasks;
        return bench_executor(config);
    }
    fx_fiber_config config = FX_FIBER_CONFIG_INIT;
    config.carriers = (int)bench_param("workers");
    return bench_fibers(config);
}

static void time_tasks(fx_executor *executor, fx_run_fn task) {
    bench_start();
    for (long i = 0; i < tasks; i++)
        BENCH_OK(fx_executor_execute(executor, task, NULL));
    BENCH_OK(fx_executor_await_idle(executor, FX_FOREVER));
    bench_stop(tasks * steps);
}

static uint64_t each_step_once(void) {
    uint64_t last = (uint64_t)bench_param("n");
    return (uint64_t)bench_param("tasks") * last * (last + 1) / 2;
}

/* ---- A mutex */

static fx_mutex *mutex;
static pthread_mutex_t plain_mutex = PTHREAD_MUTEX_INITIALIZER;
static uint64_t guarded;
static long work_between;
static bool yields;

static int lock_often(void *unused) {
    (void)unused;
    for (long step = 1; step <= steps; step++) {
        BENCH_OK(fx_mutex_lock(mutex, FX_FOREVER));
        guarded += (uint64_t)step;
        if (yields)
            fx_yield();
        fx_mutex_unlock(mutex);
        if (work_between)
            bench_compute(work_between);
    }
    return 0;
}

static int lock_plainly(void *unused) {
    (void)unused;
    for (long step = 1; step <= steps; step++) {
        pthread_mutex_lock(&plain_mutex);
        guarded += (uint64_t)step;
        pthread_mutex_unlock(&plain_mutex);
        if (work_between)
            bench_compute(work_between);
    }
    return 0;
}

static void time_locks(fx_run_fn task) {
    fx_executor *executor = create();
    yields = bench_param("yields");
    work_between = bench_param("between_ns") * bench_param("steps_per_us") / 1000;
    while (bench_next()) {
        guarded = 0;
        time_tasks(executor, task);
        bench_result(guarded);
    }
}

static void share_mutex(void) {
    BENCH_OK(fx_mutex_create(&mutex));
    time_locks(lock_often);
    fx_mutex_destroy(mutex);
}
BENCH_CONTENDER("sync-mutex", "fastexec", share_mutex)

static void share_plain_mutex(void) {
    if (!bench_param("threads") || bench_param("yields"))
        bench_skip();
    time_locks(lock_plainly);
}
BENCH_CONTENDER("sync-mutex", "pthread", share_plain_mutex)

/* ---- Latches. At each step, every task counts one down and waits for it. */

static fx_latch **latches;
static pthread_barrier_t barrier;

static int meet_at_latches(void *unused) {
    (void)unused;
    uint64_t sum = 0;
    for (long step = 1; step <= steps; sum += (uint64_t)step++) {
        fx_latch_count_down(latches[step - 1]);
        BENCH_OK(fx_latch_wait(latches[step - 1], FX_FOREVER));
    }
    atomic_fetch_add(&total, sum);
    return 0;
}

static void share_latches(void) {
    fx_executor *executor = create();
    latches = (fx_latch **)bench_alloc((size_t)steps, sizeof(fx_latch *));
    while (bench_next()) {
        for (long i = 0; i < steps; i++)
            BENCH_OK(fx_latch_create(&latches[i], tasks));
        time_tasks(executor, meet_at_latches);
        bench_result(atomic_exchange(&total, 0));
        for (long i = 0; i < steps; i++)
            fx_latch_destroy(latches[i]);
    }
    free((void *)latches);
}
BENCH_CONTENDER("sync-latch", "fastexec", share_latches)

static int meet_at_barrier(void *unused) {
    (void)unused;
    uint64_t sum = 0;
    for (long step = 1; step <= steps; sum += (uint64_t)step++)
        pthread_barrier_wait(&barrier);
    atomic_fetch_add(&total, sum);
    return 0;
}

static void share_barrier(void) {
    if (!bench_param("threads"))
        bench_skip();
    fx_executor *executor = create();
    BENCH_REQUIRE(pthread_barrier_init(&barrier, NULL, (unsigned)tasks) == 0);
    while (bench_next()) {
        time_tasks(executor, meet_at_barrier);
        bench_result(atomic_exchange(&total, 0));
    }
}
BENCH_CONTENDER("sync-latch", "pthread", share_barrier)

/* clang-format off */
#define SYNC(scenario, job, own_params, rival, factor, text) \
    BENCH_SCENARIO(.name = (scenario), .workload = (job), .params = (own_params), \
                   .summary = (text), .expect = each_step_once, \
                   .targets = {{.against = (rival), .ratio = (factor)}})
#define ON_FIBERS(scenario, job, params, text) \
    SYNC(scenario, job, "threads=0 " params, "go", 2, text)
#define ON_THREADS(scenario, job, params, text) \
    SYNC(scenario, job, "threads=1 " params, "pthread", BENCH_WITHIN(5), text)

ON_THREADS("sync/mutex-alone", "sync-mutex", "tasks=1 n=1000000 yields=0 between_ns=0",
           "Lock and unlock a mutex that nobody else wants")
ON_FIBERS("sync/mutex-fibers", "sync-mutex", "tasks=100 n=1000 yields=0 between_ns=200",
          "100 fibers that take a mutex after each 200 ns of work")
ON_FIBERS("sync/mutex-held", "sync-mutex", "tasks=100 n=1000 yields=1 between_ns=0",
          "100 fibers that yield while holding a mutex")
ON_THREADS("sync/mutex-threads", "sync-mutex", "tasks=2 n=50000 yields=0 between_ns=200",
           "2 threads that take a mutex after each 200 ns of work")
ON_THREADS("sync/mutex-crowd", "sync-mutex", "tasks=8 n=5000 yields=0 between_ns=200",
           "8 threads that take a mutex after each 200 ns of work")
ON_THREADS("sync/latch-alone", "sync-latch", "tasks=1 n=200000",
           "Count a latch down to 0, and pass it")
ON_FIBERS("sync/latch-fibers", "sync-latch", "tasks=100 n=1000",
          "100 fibers that meet at one latch after another")
ON_THREADS("sync/latch-threads", "sync-latch", "tasks=2 n=10000",
           "2 threads that meet at one latch after another")
ON_THREADS("sync/latch-crowd", "sync-latch", "tasks=8 n=500",
           "8 threads that meet at one latch after another")
/* clang-format on */
