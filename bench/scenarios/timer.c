/* Timers: what one costs, and how late it runs. */
#include "bench/baseline/mutex_timers.h"
#include "bench/scenario.h"
#include "bench/scenarios/setup.h"

#include <fastexec/fastexec.h>
#include <malloc.h>
#include <semaphore.h>
#include <stdlib.h>

typedef struct {
    void (*create)(size_t capacity);
    void *(*schedule)(fx_run_fn run, void *arg, int64_t delay);
    bool (*cancel)(void *timer); /* and let go of it */
    void (*destroy)(void);
} timer_ops;

static fx_executor *executor;
static mutex_timers *heap;

static void create_fastexec(size_t capacity) {
    (void)capacity;
    fx_executor_config config = FX_EXECUTOR_CONFIG_INIT;
    config.core_threads = (int)bench_param("workers");
    executor = bench_executor(config);
}

static void *schedule_fastexec(fx_run_fn run, void *arg, int64_t delay) {
    fx_future *future;
    fx_task task = {.run = run, .arg = arg};
    BENCH_OK(fx_executor_schedule_task(executor, &task, delay, &future));
    return future;
}

static bool cancel_fastexec(void *future) {
    bool cancelled = fx_future_cancel(future, false);
    fx_future_release(future);
    return cancelled;
}

static void destroy_fastexec(void) {
    fx_executor_destroy(executor);
}

static void create_mutex(size_t capacity) {
    heap = mutex_timers_create(capacity);
}

static void *schedule_mutex(fx_run_fn run, void *arg, int64_t delay) {
    return mutex_timers_schedule(heap, run, arg, delay);
}

static bool cancel_mutex(void *timer) {
    return mutex_timers_cancel(heap, timer);
}

static void destroy_mutex(void) {
    mutex_timers_destroy(heap);
}

static const timer_ops fastexec = {create_fastexec, schedule_fastexec, cancel_fastexec,
                                   destroy_fastexec};
static const timer_ops mutex = {create_mutex, schedule_mutex, cancel_mutex, destroy_mutex};

#define CONTENDER(workload, ops)                                                                   \
    static void workload##_##ops(void) {                                                           \
        workload(&(ops));                                                                          \
    }                                                                                              \
    BENCH_CONTENDER(#workload, #ops, workload##_##ops)

/* ---- Schedule, then cancel */

static int never_runs(void *unused) {
    (void)unused;
    bench_fail("a timer ran an hour early");
}

/* An hour, and with `scattered` up to 73 minutes more. */
static void *schedule_distant(const timer_ops *ops, bool scattered) {
    static uint64_t seed;
    seed = seed * UINT64_C(6364136223846793005) + 1;
    return ops->schedule(never_runs, NULL, FX_SEC(3600) + (scattered ? (int64_t)(seed >> 22) : 0));
}

static double heap_bytes(void) {
    struct mallinfo2 info = mallinfo2();
    return (double)(info.uordblks + info.hblkhd);
}

static void churn(const timer_ops *ops) {
    long n = bench_param("n");
    size_t pending = (size_t)bench_param("pending");
    bool scattered = bench_param("scattered");
    bool at_once = bench_param("at_once");
    void **timers = bench_alloc(pending, sizeof *timers);
    double before = heap_bytes();
    ops->create(pending + 1);
    for (size_t i = 0; i < pending; i++)
        timers[i] = schedule_distant(ops, scattered);
    for (size_t oldest = 0; bench_next();) {
        uint64_t cancelled = 0;
        bench_start();
        for (long i = 0; i < n; i++) {
            void *victim = schedule_distant(ops, scattered);
            if (!at_once) {
                void *newest = victim;
                victim = timers[oldest];
                timers[oldest] = newest;
                oldest = oldest + 1 == pending ? 0 : oldest + 1;
            }
            cancelled += ops->cancel(victim);
        }
        bench_stop(n);
        bench_result(cancelled);
        bench_report("timer_bytes", (heap_bytes() - before) / (double)pending);
    }
    for (size_t i = 0; i < pending; i++)
        ops->cancel(timers[i]);
    ops->destroy();
    free((void *)timers);
}
CONTENDER(churn, fastexec)
CONTENDER(churn, mutex)

static uint64_t every_one(void) {
    return (uint64_t)bench_param("n");
}

#define CHURN(NAME, PARAMS, ...)                                                                   \
    BENCH_SCENARIO(.name = (NAME), .workload = "churn", .params = "n=200000 " PARAMS,              \
                   .expect = every_one, __VA_ARGS__)

CHURN("timer/timeouts-10k", "pending=10000 scattered=0 at_once=0",
      .summary = "Schedule a timeout and cancel the oldest, with 10,000 pending")
CHURN("timer/timeouts", "pending=1000000 scattered=0 at_once=0", .metrics = "time timer_bytes",
      .summary = "Schedule a timeout and cancel the oldest, with a million pending",
      .targets = {{.against = "jdk-*", .ratio = 4},
                  {.metric = "timer_bytes", .absolute = true, .limit = 192}})
CHURN("timer/timeouts-10m", "pending=10000000 scattered=0 at_once=0", .tier = BENCH_LARGE,
      .summary = "Schedule a timeout and cancel the oldest, with 10 million pending",
      .without = "jdk-*")
CHURN("timer/scattered", "pending=1000000 scattered=1 at_once=0",
      .summary = "The same with a million pending at random times")
CHURN("timer/at-once", "pending=1000000 scattered=1 at_once=1",
      .summary = "Schedule a timer and cancel that one, with a million pending")

/* ---- Lateness */

static struct {
    sem_t ran;
    int64_t at;
} last;

static int note_time(void *unused) {
    (void)unused;
    last.at = bench_now();
    return sem_post(&last.ran);
}

/* Without `ops`, the caller only sleeps. */
static void lateness(const timer_ops *ops) {
    long n = bench_param("n");
    int64_t delay = FX_US(bench_param("delay_us"));
    int64_t *late = bench_alloc((size_t)n, sizeof *late);
    sem_init(&last.ran, 0, 0);
    if (ops)
        ops->create(1);
    while (bench_next()) {
        uint64_t not_early = 0;
        bench_start();
        for (long i = 0; i < n; i++) {
            int64_t due = bench_now() + delay;
            void *timer = ops ? ops->schedule(note_time, NULL, delay) : NULL;
            if (!ops) {
                bench_sleep_until(due);
                note_time(NULL);
            }
            while (sem_wait(&last.ran) != 0)
                continue;
            if (ops)
                ops->cancel(timer);
            late[i] = last.at - due;
            not_early += late[i] >= 0;
        }
        bench_stop(n);
        bench_result(not_early);
        bench_report_percentiles(late, (size_t)n);
    }
    if (ops)
        ops->destroy();
    free(late);
}
CONTENDER(lateness, fastexec)
CONTENDER(lateness, mutex)

static void lateness_of_sleep(void) {
    lateness(NULL);
}
BENCH_CONTENDER("lateness", "nanosleep", lateness_of_sleep)

BENCH_SCENARIO(.name = "timer/lateness", .summary = "How late a 1 ms timer runs on an idle pool",
               .workload = "lateness", .params = "n=50 delay_us=1000", .metrics = "p50",
               .expect = every_one, .targets = {{.against = "nanosleep", .ratio = 1, .slack = 1e5}})
