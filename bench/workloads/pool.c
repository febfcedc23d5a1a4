#include "bench/workloads/pool.h"

#include "bench/workloads/tally.h"

#include <errno.h>
#include <math.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdalign.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

static const int64_t SECOND = 1000000000;

/* Set before the pool starts, then only read; alone on its cache lines. */
static struct {
    alignas(128) const bench_pool *pool;
    long size;
    long steps;
    long sleep;
    long producers;
    long chains;
    long fanout;
    long long_every;
    long long_steps;
    int64_t *start_times;
} job;

static long steps_for(const char *duration_param) {
    long duration = bench_param(duration_param);
    return duration ? duration * bench_param("steps_per_us") / 1000 : 0;
}

static void create_pool(bench_task_fn task) {
    job.pool->create((size_t)bench_param("workers"), (size_t)bench_param("capacity"), task);
}

static void destroy_pool(void) {
    if (job.pool->destroy)
        job.pool->destroy();
}

static void await_all(int64_t started) {
    if (job.pool->run_loop)
        job.pool->run_loop();
    uint64_t sum = tally_await(job.size, started);
    bench_stop(job.size);
    bench_result(sum);
}

static int64_t start_trial(void) {
    bench_start();
    return bench_now();
}

static void execute_all(long first, long stride) {
    void (*execute)(void *) = job.pool->execute;
    for (long number = first, last = job.size; number <= last; number += stride)
        execute(bench_pointer(number));
}

/* "execute": producers hand over tasks as fast as the pool takes them. */

static pthread_barrier_t starting_line;

static int plain_task(void *number) {
    if (job.steps)
        bench_compute(job.steps);
    if (job.sleep)
        bench_sleep_until(bench_now() + job.sleep);
    tally_add((uint64_t)number);
    return 0;
}

static void *produce(void *first) {
    pthread_barrier_wait(&starting_line);
    execute_all((long)first, job.producers);
    return NULL;
}

static void run_execute(void) {
    job.steps = steps_for("task_ns");
    job.sleep = bench_param("sleep_ns");
    job.producers = bench_param("producers");
    if (job.producers > 1 && job.pool->run_loop)
        bench_skip();
    BENCH_REQUIRE(pthread_barrier_init(&starting_line, NULL, (unsigned)job.producers) == 0);
    pthread_t *others = bench_alloc((size_t)job.producers, sizeof *others);
    create_pool(plain_task);
    while (bench_next()) {
        for (long i = 1; i < job.producers; i++)
            BENCH_REQUIRE(pthread_create(&others[i], NULL, produce, bench_pointer(i + 1)) == 0);
        int64_t started = start_trial();
        produce(bench_pointer(1));
        for (long i = 1; i < job.producers; i++)
            pthread_join(others[i], NULL);
        await_all(started);
    }
    destroy_pool();
    free(others);
}

/* "nested": each task hands over `fanout` more. One makes chains, and two a binary tree. */

static int nested_task(void *number) {
    long first = ((long)number - 1) * job.fanout + job.chains + 1;
    for (long next = first; next < first + job.fanout && next <= job.size; next++)
        job.pool->execute(bench_pointer(next));
    return plain_task(number);
}

static void run_nested(void) {
    job.steps = steps_for("task_ns");
    job.chains = bench_param("chains");
    job.fanout = bench_param("fanout");
    if (job.pool->run_loop)
        bench_skip();
    if (job.fanout < 1)
        bench_fail("fanout must be at least 1");
    /* Most of a tree may be queued at once. */
    long capacity = job.fanout > 1 ? job.size : bench_param("capacity");
    if (job.chains < 1 || job.chains > capacity)
        bench_fail("chains must be from 1 to the capacity, or the workers would block each other");
    job.pool->create((size_t)bench_param("workers"), (size_t)capacity, nested_task);
    while (bench_next()) {
        int64_t started = start_trial();
        for (long number = 1; number <= job.chains && number <= job.size; number++)
            job.pool->execute(bench_pointer(number));
        await_all(started);
    }
    destroy_pool();
}

/* "submit": submit a window of tasks, then get each result. */

typedef struct {
    alignas(64) sem_t ready;
    void *arg;
    void *result;
} stand_in;

static stand_in stand_ins[BENCH_MAX_FUTURES];

int bench_echo(void *arg, void **result) {
    *result = arg;
    return 0;
}

static int complete_stand_in(void *arg) {
    stand_in *future = arg;
    bench_echo(future->arg, &future->result);
    return sem_post(&future->ready);
}

static void submit_stand_in(size_t slot, void *arg) {
    stand_ins[slot].arg = arg;
    job.pool->execute(&stand_ins[slot]);
}

static void *get_stand_in(size_t slot) {
    if (job.pool->run_loop)
        job.pool->run_loop();
    BENCH_REQUIRE(TEMP_FAILURE_RETRY(sem_wait(&stand_ins[slot].ready)) == 0);
    return stand_ins[slot].result;
}

static void run_submit(void) {
    size_t window = (size_t)bench_param("window");
    BENCH_REQUIRE(window >= 1 && window <= BENCH_MAX_FUTURES);
    for (size_t slot = 0; slot < window; slot++)
        sem_init(&stand_ins[slot].ready, 0, 0);
    void (*submit)(size_t, void *) = job.pool->submit ? job.pool->submit : submit_stand_in;
    void *(*get)(size_t) = job.pool->get ? job.pool->get : get_stand_in;
    create_pool(complete_stand_in);
    while (bench_next()) {
        uint64_t sum = 0;
        bench_start();
        for (long number = 1; number <= job.size;) {
            size_t used = 0;
            while (used < window && number <= job.size)
                submit(used++, bench_pointer(number++));
            for (size_t slot = 0; slot < used; slot++)
                sum += (uint64_t)get(slot);
        }
        bench_stop(job.size);
        bench_result(sum);
    }
    destroy_pool();
}

/* "paced": an open loop. Each task is due at a set time, however far behind the pool is. */

static int timed_task(void *arg) {
    long number = (long)arg;
    job.start_times[number - 1] = bench_now();
    bench_compute(job.long_every && number % job.long_every == 0 ? job.long_steps : job.steps);
    tally_add((uint64_t)number);
    return 0;
}

/* With a load, Poisson arrivals that keep the workers that busy; else evenly spaced bursts. */
static int64_t *plan_arrivals(void) {
    double work = (double)bench_param("task_ns");
    if (job.long_every)
        work += ((double)bench_param("long_ns") - work) / (double)job.long_every;
    long load = bench_param("load");
    long burst = bench_param("burst");
    long gap = bench_param("gap_ns");
    BENCH_REQUIRE(burst >= 1);
    double mean_gap = load ? work * 100 / (double)(load * bench_param("workers")) : 0;

    int64_t *due = bench_alloc((size_t)job.size, sizeof *due);
    int64_t time = 0;
    uint64_t random = 1;
    for (long i = 0; i < job.size; i++) {
        random = random * 6364136223846793005U + 1442695040888963407U;
        if (load)
            time -= (int64_t)(mean_gap * log((double)((random >> 11) + 1) * 0x1p-53));
        else if (i % burst == 0)
            time += gap;
        due[i] = time;
    }
    return due;
}

static void run_paced(void) {
    job.steps = steps_for("task_ns");
    job.long_every = bench_param("long_every");
    job.long_steps = steps_for("long_ns");
    job.start_times = bench_alloc((size_t)job.size, sizeof *job.start_times);
    int64_t *due = plan_arrivals();
    create_pool(timed_task);
    while (bench_next()) {
        int64_t started = start_trial();
        for (long i = 0; i < job.size; i++) {
            if (bench_now() < started + due[i])
                bench_sleep_until(started + due[i]);
            job.pool->execute(bench_pointer(i + 1));
        }
        await_all(started);
        for (long i = 0; i < job.size; i++)
            job.start_times[i] -= started + due[i];
        bench_report_percentiles(job.start_times, (size_t)job.size);
    }
    destroy_pool();
    free(due);
    free(job.start_times);
}

/*
 * "steady": evenly spaced empty tasks, and the CPU time that the pool spends on them. A sleep is
 * too coarse for these gaps and costs as much as a task, so the producer spins. Of its CPU time,
 * only what it spends handing tasks over is counted.
 */

static int64_t cpu_time(clockid_t clock) {
    struct timespec used;
    BENCH_REQUIRE(clock_gettime(clock, &used) == 0);
    return used.tv_sec * SECOND + used.tv_nsec;
}

static int64_t cpu_time_of_other_threads(void) {
    int64_t own = cpu_time(CLOCK_THREAD_CPUTIME_ID);
    return cpu_time(CLOCK_PROCESS_CPUTIME_ID) - own;
}

/* Reading the clock is a system call, whose cost is measured and taken off. */
static int64_t cpu_time_to_execute(long number) {
    int64_t first = cpu_time(CLOCK_THREAD_CPUTIME_ID);
    int64_t before = cpu_time(CLOCK_THREAD_CPUTIME_ID);
    job.pool->execute(bench_pointer(number));
    return cpu_time(CLOCK_THREAD_CPUTIME_ID) - before - (before - first);
}

static void run_steady(void) {
    long rate = bench_param("rate");
    if (rate < 1)
        bench_fail("rate must be at least 1");
    if (job.pool->run_loop)
        bench_skip();
    create_pool(plain_task);
    while (bench_next()) {
        int64_t used = -cpu_time_of_other_threads();
        int64_t started = start_trial();
        for (long number = 1; number <= job.size; number++) {
            used += cpu_time_to_execute(number);
            bench_spin(started + number * SECOND / rate - bench_now());
        }
        await_all(started);
        used += cpu_time_of_other_threads();
        bench_report("pool_cpu", (double)used / (double)job.size);
    }
    destroy_pool();
}

/* "lifecycle": create a pool, give it a task for each worker, destroy it. */

static _Atomic(uint64_t) lifecycle_sum;

static int summing_task(void *number) {
    lifecycle_sum += (uint64_t)number;
    return 0;
}

static void run_lifecycle(void) {
    long workers = bench_param("workers");
    if (!job.pool->destroy)
        bench_skip();
    while (bench_next()) {
        bench_start();
        for (long number = 1; number <= job.size; number++) {
            create_pool(summing_task);
            for (long i = 0; i < workers; i++)
                job.pool->execute(bench_pointer(number));
            destroy_pool();
        }
        bench_stop(job.size);
        bench_result(atomic_exchange(&lifecycle_sum, 0) / (uint64_t)workers);
    }
}

/* "idle": run some tasks, let the pool settle, then count how often its threads wake. */

static long switches_of_other_threads(void) {
    struct rusage all;
    struct rusage own;
    BENCH_REQUIRE(getrusage(RUSAGE_SELF, &all) == 0 && getrusage(RUSAGE_THREAD, &own) == 0);
    return all.ru_nvcsw - own.ru_nvcsw;
}

static void run_idle(void) {
    create_pool(plain_task);
    while (bench_next()) {
        int64_t started = start_trial();
        execute_all(1, 1);
        await_all(started);
        bench_sleep_until(bench_now() + bench_param("settle_ns"));
        long before = switches_of_other_threads();
        bench_sleep_until(bench_now() + bench_param("idle_ns"));
        bench_report("wakeup_count", (double)(switches_of_other_threads() - before));
    }
    destroy_pool();
}

/* "backlog": queue every task behind blocked workers, and see what memory that takes. */

static atomic_bool gate_open;

static int gated_task(void *number) {
    while (!gate_open)
        bench_sleep_until(bench_now() + 200000);
    return plain_task(number);
}

static double resident_bytes(void) {
    return bench_status_bytes(getpid(), "VmRSS");
}

static void run_backlog(void) {
    job.pool->create((size_t)bench_param("workers"), (size_t)job.size, gated_task);
    while (bench_next()) {
        double before = resident_bytes();
        gate_open = false;
        int64_t started = start_trial();
        execute_all(1, 1);
        bench_report("task_bytes", (resident_bytes() - before) / (double)job.size);
        gate_open = true;
        await_all(started);
    }
    destroy_pool();
}

static const struct {
    const char *name;
    void (*run)(void);
} workloads[] = {{"execute", run_execute},     {"nested", run_nested}, {"submit", run_submit},
                 {"paced", run_paced},         {"idle", run_idle},     {"backlog", run_backlog},
                 {"lifecycle", run_lifecycle}, {"steady", run_steady}, {NULL, NULL}};

void bench_add_pool(const char *name, void (*run)(void)) {
    for (size_t i = 0; workloads[i].name; i++)
        bench_add_contender(workloads[i].name, name, run);
}

void bench_run_pool(const bench_pool *pool) {
    job.pool = pool;
    job.size = bench_param("n");
    /* "lambda/execute" is "execute", with other contenders. */
    const char *name = bench_workload(), *slash = strchr(name, '/');
    for (size_t i = 0; workloads[i].name; i++)
        if (strcmp(workloads[i].name, slash ? slash + 1 : name) == 0)
            workloads[i].run();
}
