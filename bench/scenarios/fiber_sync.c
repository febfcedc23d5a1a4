/* Locks, conditions and latches, shared by fibers or by threads, beside what pthreads has. */
#include "bench/scenario.h"
#include "bench/scenarios/setup.h"

#include <fastexec/fastexec.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

static long tasks, steps;
static _Atomic(uint64_t) total;

static fx_executor *create(void) {
    tasks = bench_param("tasks");
    steps = bench_param("n");
    return bench_waiters(tasks);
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
static long work_inside, work_between;
static bool yields;

static void work(long amount) {
    if (amount)
        bench_compute(amount);
}

static int lock_often(void *unused) {
    (void)unused;
    for (long step = 1; step <= steps; step++) {
        BENCH_OK(fx_mutex_lock(mutex, FX_FOREVER));
        guarded += (uint64_t)step;
        work(work_inside);
        if (yields)
            fx_yield();
        fx_mutex_unlock(mutex);
        work(work_between);
    }
    return 0;
}

static int lock_plainly(void *unused) {
    (void)unused;
    for (long step = 1; step <= steps; step++) {
        pthread_mutex_lock(&plain_mutex);
        guarded += (uint64_t)step;
        work(work_inside);
        pthread_mutex_unlock(&plain_mutex);
        work(work_between);
    }
    return 0;
}

static long steps_for(const char *duration) {
    return bench_param(duration) * bench_param("steps_per_us") / 1000;
}

static void read_mutex_params(void) {
    yields = bench_param("yields");
    work_inside = steps_for("inside_ns");
    work_between = steps_for("between_ns");
}

static void time_locks(fx_run_fn task) {
    fx_executor *executor = create();
    while (bench_next()) {
        guarded = 0;
        time_tasks(executor, task);
        bench_result(guarded);
    }
}

static void share_mutex(void) {
    BENCH_OK(fx_mutex_create(&mutex));
    read_mutex_params();
    time_locks(lock_often);
    fx_mutex_destroy(mutex);
}
BENCH_CONTENDER("sync-mutex", "fastexec", share_mutex)

static void share_plain_mutex(void) {
    if (!bench_param("threads") || bench_param("yields"))
        bench_skip();
    read_mutex_params();
    time_locks(lock_plainly);
}
BENCH_CONTENDER("sync-mutex", "pthread", share_plain_mutex)

/* ---- A read-write lock. One step in `write_every` writes, for itself and the reads before it. */

static fx_rwlock *rwlock;
static pthread_rwlock_t plain_rwlock = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
static long write_every;

static void read_once(void) {
    BENCH_OK(fx_rwlock_read_lock(rwlock, FX_FOREVER));
    work(work_inside);
    fx_rwlock_read_unlock(rwlock);
}

static void write_once(uint64_t amount) {
    BENCH_OK(fx_rwlock_write_lock(rwlock, FX_FOREVER));
    guarded += amount;
    fx_rwlock_write_unlock(rwlock);
}

static void read_plainly(void) {
    pthread_rwlock_rdlock(&plain_rwlock);
    work(work_inside);
    pthread_rwlock_unlock(&plain_rwlock);
}

static void write_plainly(uint64_t amount) {
    pthread_rwlock_wrlock(&plain_rwlock);
    guarded += amount;
    pthread_rwlock_unlock(&plain_rwlock);
}

static inline int read_mostly(void (*read)(void), void (*write)(uint64_t)) {
    for (long step = 1; step <= steps; step++) {
        uint64_t amount = (uint64_t)step;
        for (long i = 1; i < write_every && step < steps; i++) {
            read();
            amount += (uint64_t)++step;
        }
        write(amount);
    }
    return 0;
}

static int use_rwlock(void *unused) {
    (void)unused;
    return read_mostly(read_once, write_once);
}

static int use_plain_rwlock(void *unused) {
    (void)unused;
    return read_mostly(read_plainly, write_plainly);
}

static void share_rwlock(void) {
    write_every = bench_param("write_every");
    work_inside = steps_for("inside_ns");
    BENCH_OK(fx_rwlock_create(&rwlock));
    time_locks(use_rwlock);
    fx_rwlock_destroy(rwlock);
}
BENCH_CONTENDER("sync-rwlock", "fastexec", share_rwlock)

static void share_plain_rwlock(void) {
    if (!bench_param("threads"))
        bench_skip();
    write_every = bench_param("write_every");
    work_inside = steps_for("inside_ns");
    time_locks(use_plain_rwlock);
}
BENCH_CONTENDER("sync-rwlock", "pthread", share_plain_rwlock)

/* ---- A condition. At each step, every task waits for the last to arrive. */

static fx_condition *condition;
static pthread_cond_t plain_condition = PTHREAD_COND_INITIALIZER;
static long arrivals;

static int meet_at_condition(void *unused) {
    (void)unused;
    for (long step = 1; step <= steps; step++) {
        BENCH_OK(fx_mutex_lock(mutex, FX_FOREVER));
        guarded += (uint64_t)step;
        long everyone = (arrivals / tasks + 1) * tasks;
        if (++arrivals == everyone)
            tasks == 2 ? fx_condition_signal(condition) : fx_condition_broadcast(condition);
        while (arrivals < everyone)
            BENCH_OK(fx_condition_wait(condition, mutex, FX_FOREVER));
        fx_mutex_unlock(mutex);
    }
    return 0;
}

static int meet_plainly(void *unused) {
    (void)unused;
    for (long step = 1; step <= steps; step++) {
        pthread_mutex_lock(&plain_mutex);
        guarded += (uint64_t)step;
        long everyone = (arrivals / tasks + 1) * tasks;
        if (++arrivals == everyone)
            pthread_cond_broadcast(&plain_condition);
        while (arrivals < everyone)
            pthread_cond_wait(&plain_condition, &plain_mutex);
        pthread_mutex_unlock(&plain_mutex);
    }
    return 0;
}

static void share_condition(void) {
    BENCH_OK(fx_mutex_create(&mutex));
    BENCH_OK(fx_condition_create(&condition));
    time_locks(meet_at_condition);
    fx_condition_destroy(condition);
    fx_mutex_destroy(mutex);
}
BENCH_CONTENDER("sync-condition", "fastexec", share_condition)

static void share_plain_condition(void) {
    if (!bench_param("threads"))
        bench_skip();
    time_locks(meet_plainly);
}
BENCH_CONTENDER("sync-condition", "pthread", share_plain_condition)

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

ON_THREADS("sync/mutex-alone", "sync-mutex", "tasks=1 n=1000000 yields=0 inside_ns=0 between_ns=0",
           "Lock and unlock a mutex that nobody else wants")
ON_FIBERS("sync/mutex-fibers", "sync-mutex", "tasks=100 n=1000 yields=0 inside_ns=0 between_ns=200",
          "100 fibers that take a mutex after each 200 ns of work")
ON_FIBERS("sync/mutex-held", "sync-mutex", "tasks=100 n=1000 yields=1 inside_ns=0 between_ns=0",
          "100 fibers that yield while holding a mutex")
ON_THREADS("sync/mutex-threads", "sync-mutex", "tasks=2 n=50000 yields=0 inside_ns=0 between_ns=200",
           "2 threads that take a mutex after each 200 ns of work")
ON_THREADS("sync/mutex-crowd", "sync-mutex", "tasks=8 n=5000 yields=0 inside_ns=0 between_ns=200",
           "8 threads that take a mutex after each 200 ns of work")
ON_FIBERS("sync/mutex-fibers-empty", "sync-mutex",
          "tasks=100 n=10000 yields=0 inside_ns=0 between_ns=0",
          "100 fibers that do nothing but take a mutex")
ON_FIBERS("sync/rwlock-fibers", "sync-rwlock", "tasks=100 n=5000 write_every=10 inside_ns=20",
          "100 fibers that read under a lock, and write one time in 10")
ON_THREADS("sync/rwlock-threads", "sync-rwlock", "tasks=8 n=20000 write_every=10 inside_ns=20",
           "8 threads that read under a lock, and write one time in 10")
ON_FIBERS("sync/condition-fibers", "sync-condition", "tasks=100 n=1000",
          "100 fibers that meet at a condition again and again")
ON_THREADS("sync/condition-threads", "sync-condition", "tasks=2 n=2000",
           "2 threads that meet at a condition again and again")
ON_THREADS("sync/latch-alone", "sync-latch", "tasks=1 n=200000",
           "Count a latch down to 0, and pass it")
ON_FIBERS("sync/latch-fibers", "sync-latch", "tasks=100 n=1000",
          "100 fibers that meet at one latch after another")
ON_THREADS("sync/latch-threads", "sync-latch", "tasks=2 n=10000",
           "2 threads that meet at one latch after another")
ON_THREADS("sync/latch-crowd", "sync-latch", "tasks=8 n=500",
           "8 threads that meet at one latch after another")
/* clang-format on */

static void add_crowd(int threads, const char *section, int inside_ns, int locks) {
    bench_add_scenario(&(bench_scenario){
        .name = BENCH_TEXT("sync/mutex-%s-%d", section, threads),
        .summary = BENCH_TEXT("%d threads that take a mutex for %d ns", threads, inside_ns),
        .workload = "sync-mutex",
        .params = BENCH_TEXT("threads=1 tasks=%d n=%d yields=0 inside_ns=%d between_ns=0", threads,
                             locks / threads, inside_ns),
        .expect = each_step_once,
        .targets = {{.against = "pthread", .ratio = BENCH_WITHIN(10)}}});
}

BENCH_AT_START {
    static const int crowds[] = {2, 4, 64};
    for (size_t i = 0; i < sizeof crowds / sizeof *crowds; i++) {
        add_crowd(crowds[i], "empty", 0, 1280000);
        add_crowd(crowds[i], "long", 10000, 2560);
    }
}
