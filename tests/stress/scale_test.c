/* Prints what a task costs with 2 to 128 workers, in operations rather than time, and bounds how
 * that grows. Spinning is off, since how far a spin gets depends on the machine. */
#include "core/base/spin.h"
#include "core/executor/crew.h"
#include "tests/stress/census.h"
#include "tests/stress/forks.h"
#include "tests/stress/steps.h"
#include "tests/support/executor_kit.h"

#include <stdio.h>

/* For each task. */
typedef struct {
    double wakes, membarriers, shared_writes, handovers, steal_attempts, reads, hottest;
} cost;

typedef struct {
    cost fixed, for_each_worker;
} allowance;

/* These leave room for the worst schedule, in which each task finds everyone asleep. A wake-up or a
 * shared write for each worker would still exceed them. Only reading may grow with the pool: a
 * thief that finds nothing has looked at every peer that is awake. */
static const allowance queued_task = {{2, 0.2, 25, 20, 2, 150, 10}, {.reads = 1}};
static const allowance nested_task = {{1, 0.01, 8, 2, 0.1, 60, 1.0 / 16}, {.reads = 0.1}};
static const allowance private_fork = {{0.01, 0.001, 2.1, 0.05, 0.01, 4, 1},
                                       {.steal_attempts = 0.002, .reads = 0.04}};
static const allowance stolen_fork = {{5, 2.5, 70, 50, 0, 100, 20},
                                      {.steal_attempts = 12, .reads = 120}};
static const allowance lone_fork = {{5, 2.5, 70, 50, 100, 600, 20}, {.reads = 2}};

typedef struct {
    const char *name;
    /* One of these runs the workload, and returns how many tasks that was. */
    long (*on_executor)(fx_executor *, int workers);
    long (*on_forkjoin)(fx_forkjoin *, int workers);
    const allowance *allowance;
} workload;

static void await_sleepers(int count) {
    EVENTUALLY(steps_sleepers() == count);
}

/* ---- Workloads. A task that naps keeps its worker busy without needing a CPU. */

static void nap(void *unused) {
    nanosleep(&(struct timespec){0, FX_MS(2)}, NULL);
}

static int nap_task(void *unused) {
    nap(NULL);
    return 0;
}

static long execute_many(fx_executor *executor, fx_run_fn fn, long count) {
    for (long i = 0; i < count; i++)
        CHECK(fx_executor_execute(executor, fn, NULL) == 0);
    CHECK(fx_executor_await_idle(executor, KIT_PATIENCE) == 0);
    return count;
}

static long flood(fx_executor *executor, int workers) {
    return execute_many(executor, do_nothing, kit_rounds(200000));
}

static long saturate(fx_executor *executor, int workers) {
    return execute_many(executor, nap_task, 20L * workers);
}

static long trickle(fx_executor *executor, int workers) {
    enum {
        TASKS = 100
    };
    for (int i = 0; i < TASKS; i++) {
        atomic_int runs = 0;
        CHECK(fx_executor_execute(executor, count_up, &runs) == 0);
        EVENTUALLY(atomic_load(&runs) == 1);
        await_sleepers(workers);
    }
    return TASKS;
}

/* Each task of a generation submits `fan` of the next. */
static struct {
    fx_executor *executor;
    int fan;
} family;

static int breed(void *generations) {
    /* With a CPU for each worker, no preemption would make these tasks look long. */
    family.executor->sched->job_time = FX_TINY_JOB / 2;
    for (int i = 0; generations && i < family.fan; i++)
        CHECK(fx_executor_execute(family.executor, breed, (char *)generations - 1) == 0);
    return 0;
}

static long raise_families(fx_executor *executor, int count, int fan, uintptr_t generations) {
    family.executor = executor;
    family.fan = fan;
    for (int i = 0; i < count; i++)
        CHECK(fx_executor_execute(executor, breed, (void *)generations) == 0);
    CHECK(fx_executor_await_idle(executor, KIT_PATIENCE) == 0);
    return (long)stats_of(executor).completed;
}

static long chains(fx_executor *executor, int workers) {
    return raise_families(executor, 64, 1, 4000);
}

static long tree(fx_executor *executor, int workers) {
    return raise_families(executor, 1, 2, 18);
}

static void nothing(void *unused) {
}

static long fine_tree(fx_forkjoin *pool, int workers) {
    fork_tree(pool, 20, nothing, NULL);
    return 1 << 20;
}

static long coarse_tree(fx_forkjoin *pool, int workers) {
    fork_tree(pool, 4 + __builtin_ctz((unsigned)workers), nap, NULL);
    return 16L * workers;
}

static void nap_for_each(size_t begin, size_t end, void *unused) {
    while (begin++ < end)
        nap(NULL);
}

static long coarse_loop(fx_forkjoin *pool, int workers) {
    CHECK(fx_parallel_for(pool, 0, 16 * (size_t)workers, 1, nap_for_each, NULL) == 0);
    return 16L * workers;
}

static long lone_forks(fx_forkjoin *pool, int workers) {
    enum {
        CALLS = 20
    };
    for (int i = 0; i < CALLS; i++) {
        fork_tree(pool, 1, nap, NULL);
        await_sleepers(workers - 1);
    }
    return CALLS;
}

/* ---- Counting */

static cost per_task(census total, uint64_t steal_attempts, long tasks) {
    double n = (double)tasks;
    return (cost){total.wakes / n,     total.membarriers / n, total.shared_writes / n,
                  total.handovers / n, steal_attempts / n,    total.reads / n,
                  total.hottest / n};
}

static fx_executor *make_asleep(int workers, int capacity, fx_rejection rejection) {
    fx_executor_config config = fx_preset_fixed(workers, capacity);
    config.rejection = rejection;
    config.pinning = FX_PIN_COMPACT;
    fx_executor *executor = make(config);
    CHECK(fx_executor_prestart_all(executor) == workers);
    await_sleepers(workers);
    return executor;
}

static cost count_executor(const workload *w, int workers) {
    /* A tree's leaves all wait at once. */
    int capacity = w->on_executor == tree ? 1 << 20 : 4096;
    fx_executor *executor = make_asleep(workers, capacity, FX_REJECT_BLOCK);
    census_begin();
    long tasks = w->on_executor(executor, workers);
    await_sleepers(workers);
    census total = census_end();
    cost result = per_task(total, stats_of(executor).steal_attempts, tasks);
    CHECK(fx_executor_destroy(executor) == 0);
    return result;
}

static uint64_t steal_attempts(fx_forkjoin *pool) {
    fx_forkjoin_stats stats;
    CHECK(fx_forkjoin_get_stats(pool, &stats) == 0);
    return stats.steal_attempts;
}

static cost count_forkjoin(const workload *w, int workers) {
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = workers;
    config.pinning = FX_PIN_COMPACT;
    fx_forkjoin *pool;
    CHECK(fx_forkjoin_create(&pool, &config) == 0);
    await_sleepers(workers - 1);
    uint64_t before = steal_attempts(pool);
    census_begin();
    long tasks = w->on_forkjoin(pool, workers);
    await_sleepers(workers - 1);
    census total = census_end();
    cost result = per_task(total, steal_attempts(pool) - before, tasks);
    CHECK(fx_forkjoin_destroy(pool) == 0);
    return result;
}

static void check_growth(const workload *w) {
    bool within = true;
    printf("%s, for each task:\n", w->name);
    puts("  workers  wake-ups  membarrier  shared writes  handovers  steal attempts  reads  "
         "hottest line");
    for (int workers = 2; workers <= 128; workers *= 4) {
        cost c = (w->on_executor ? count_executor : count_forkjoin)(w, workers);
        printf("%9d %9.4f %11.4f %14.2f %10.3f %15.3f %6.0f %13.4f\n", workers, c.wakes,
               c.membarriers, c.shared_writes, c.handovers, c.steal_attempts, c.reads, c.hottest);
#define WITHIN(field)                                                                              \
    (c.field <= w->allowance->fixed.field + w->allowance->for_each_worker.field * workers)
        within &= WITHIN(wakes) && WITHIN(membarriers) && WITHIN(shared_writes) &&
                  WITHIN(handovers) && WITHIN(steal_attempts) && WITHIN(reads) && WITHIN(hottest);
    }
    assert_true(within);
}

TEST(a_flood_of_empty_tasks_costs_the_same_with_any_number_of_workers) {
    check_growth(&(workload){"executor, empty tasks", flood, NULL, &queued_task});
}

TEST(so_do_tasks_that_keep_every_worker_busy) {
    check_growth(&(workload){"executor, 2 ms tasks", saturate, NULL, &queued_task});
}

TEST(a_lone_task_wakes_one_worker) {
    check_growth(&(workload){"executor, one task at a time", trickle, NULL, &queued_task});
}

TEST(nested_tasks_have_no_hot_line) {
    if (kit_rounds(100) < 100)
        skip(); /* a shorter run would count mostly its start */
    check_growth(&(workload){"executor, a binary tree", tree, NULL, &nested_task});
    check_growth(&(workload){"executor, 64 chains", chains, NULL, &nested_task});
}

static int execute_one(fx_executor *executor) {
    return fx_executor_execute(executor, do_nothing, NULL);
}

static int submit_without_waiting(fx_executor *executor) {
    return fx_executor_submit_timed(executor, &(fx_task){.run = do_nothing}, 0, NULL);
}

/* For each refusal after the first, which asks every worker for its credits. */
static long reads_for_a_refusal(int (*offer)(fx_executor *), int workers) {
    enum {
        REFUSALS = 100
    };
    fx_executor *executor = make_asleep(workers, 4096, FX_REJECT_ABORT);
    gate busy;
    gate_init(&busy);
    occupy(executor, &busy, workers);
    while (offer(executor) == 0)
        continue;
    census_begin();
    for (int i = 0; i < REFUSALS; i++)
        CHECK(offer(executor) < 0);
    long reads = census_end().reads / REFUSALS;
    printf("%ld reads for a refusal with %d workers\n", reads, workers);
    gate_open(&busy, workers);
    CHECK(fx_executor_destroy(executor) == 0);
    return reads;
}

TEST(a_refusal_costs_the_same_with_any_number_of_workers) {
    assert_true(reads_for_a_refusal(execute_one, 128) <= reads_for_a_refusal(execute_one, 2));
    assert_true(reads_for_a_refusal(submit_without_waiting, 128) <=
                reads_for_a_refusal(submit_without_waiting, 2));
}

TEST(fine_forks_stay_private) {
    check_growth(&(workload){"fork-join, empty forks", NULL, fine_tree, &private_fork});
}

TEST(coarse_forks_cost_a_few_sweeps_each) {
    check_growth(&(workload){"fork-join, 2 ms forks", NULL, coarse_tree, &stolen_fork});
}

TEST(so_do_the_items_of_a_coarse_loop) {
    check_growth(&(workload){"fork-join, 2 ms loop items", NULL, coarse_loop, &stolen_fork});
}

TEST(a_lone_fork_wakes_few_workers) {
    check_growth(&(workload){"fork-join, one fork a call", NULL, lone_forks, &lone_fork});
}

int main(int argc, char **argv) {
    pretend_machine();
    fx__spin_limit = 0;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_flood_of_empty_tasks_costs_the_same_with_any_number_of_workers),
        cmocka_unit_test(so_do_tasks_that_keep_every_worker_busy),
        cmocka_unit_test(a_lone_task_wakes_one_worker),
        cmocka_unit_test(nested_tasks_have_no_hot_line),
        cmocka_unit_test(a_refusal_costs_the_same_with_any_number_of_workers),
        cmocka_unit_test(fine_forks_stay_private),
        cmocka_unit_test(coarse_forks_cost_a_few_sweeps_each),
        cmocka_unit_test(so_do_the_items_of_a_coarse_loop),
        cmocka_unit_test(a_lone_fork_wakes_few_workers),
    };
    if (argc > 1)
        cmocka_set_test_filter(argv[1]);
    return cmocka_run_group_tests(tests, NULL, NULL);
}
