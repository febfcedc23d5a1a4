/* Pools under a system call filter, each in a process of its own. */
#include "core/base/fence.h"
#include "tests/host/kit.h"

#include <errno.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static void run_every_kind(const char *pinning) {
    FOR_EACH_KIND(kind) {
        atomic_int runs = 0;
        CHECK(run_in_new(kind, (pool_settings){.pinning = pinning}, count_up, &runs) == 0);
        CHECK(runs == 1);
    }
}

static void pin_in_vain(void) {
    refuse(SYS_sched_setaffinity);
    run_every_kind(FX_PIN_NONE);
    run_every_kind(FX_PIN_AUTO);
    FOR_EACH_KIND(kind) {
        pool_settings settings = {.pinning = FX_PIN_COMPACT};
        CHECK(run_in_new(kind, settings, do_nothing, NULL) < 0);
        CHECK(strstr(fx_error_detail(), "pinning") && strstr(fx_error_detail(), "not permitted"));
    }
}

static void start_a_worker_that_cannot_be_put_right(void) {
    any_pool pool;
    CHECK(open_pool(&pool, THREADS, (pool_settings){0}) == 0);
    confine_to_one_cpu();
    CHECK(setpriority(PRIO_PROCESS, 0, 19) == 0);
    CHECK(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) == 0);
    refuse(SYS_sched_setaffinity);
    refuse(SYS_setpriority);
    refuse(SYS_sched_setscheduler);
    traits seen;
    CHECK(run_in(pool, read_traits, &seen) == 0);
    CHECK(seen.nice == 19 && CPU_COUNT(&seen.cpus) == 1);
    close_pool(pool);
}

static void run_where_setting_anything_kills(void) {
    filter(SYS_sched_setaffinity, SECCOMP_RET_KILL_PROCESS);
    filter(SYS_setpriority, SECCOMP_RET_KILL_PROCESS);
    filter(SYS_sched_setscheduler, SECCOMP_RET_KILL_PROCESS);
    run_every_kind(NULL);
    run_on_timer(NULL, do_nothing, NULL);
}

static void run_without_the_optional_calls(void) {
    const unsigned calls[] = {
        SYS_getpriority,
        SYS_sched_getscheduler,
        SYS_sched_getparam,
        SYS_membarrier,
        SYS_sched_yield,
        SYS_madvise,
#if !defined(__SANITIZE_ADDRESS__) && !defined(__SANITIZE_THREAD__) && !defined(__clang__)
        SYS_sched_getaffinity, /* the sanitizers need it for each thread */
#endif
        SYS_openat,
        SYS_prctl
    };
    for (size_t i = 0; i < sizeof calls / sizeof *calls; i++)
        refuse(calls[i]);
    run_every_kind(FX_PIN_NONE);
    run_every_kind(FX_PIN_AUTO);
    run_on_timer(NULL, do_nothing, NULL);
}

/* ---- A sandbox that starts when the pools are already at work */

enum {
    CAPACITY = 64, /* the least at which workers keep credits */
    SUBMITTERS = 2,
    PARENTS = 2000, /* from each */
    ITEMS = 64
};

static fx_executor *busy_pool;
static atomic_int parent_runs[SUBMITTERS][PARENTS], children_accepted, child_runs, item_runs[ITEMS];

static int parent(void *runs) {
    fx_task child = {.run = count_up, .arg = &child_runs};
    children_accepted += fx_executor_submit_timed(busy_pool, &child, 0, NULL) == 0;
    return count_up(runs);
}

static int submit_parents(void *runs) {
    for (int i = 0; i < PARENTS; i++) {
        fx_task task = {.run = parent, .arg = (atomic_int *)runs + i};
        CHECK(fx_executor_submit_timed(busy_pool, &task, FX_FOREVER, NULL) == 0);
    }
    return 0;
}

static void count_items(size_t begin, size_t end, void *unused) {
    for (; begin < end; begin++) {
        fx_sleep(1); /* so that thieves have to rescue what we have not shared */
        item_runs[begin]++;
    }
}

static void check_bound(void) {
    gate held;
    gate_init(&held);
    occupy(busy_pool, &held, 2);
    for (int i = 0; i < CAPACITY; i++)
        CHECK(fx_executor_execute(busy_pool, do_nothing, NULL) == 0);
    CHECK(fx_executor_execute(busy_pool, do_nothing, NULL) == -EAGAIN);
    gate_open(&held, 2);
    CHECK(fx_executor_await_idle(busy_pool, KIT_PATIENCE) == 0);
}

static void lose_membarrier_at_work(void) {
    any_pool loops;
    side_thread submitters[SUBMITTERS];
    CHECK(open_pool(&loops, FORKJOIN, (pool_settings){0}) == 0);
    busy_pool = make(sized(2, 2, CAPACITY));
    bool had_membarrier = fx__has_membarrier();
    for (int i = 0; i < SUBMITTERS; i++)
        side_start(&submitters[i], submit_parents, parent_runs[i]);
    EVENTUALLY(child_runs > 0);
    refuse(SYS_membarrier);
    CHECK(fx_parallel_for(loops.forkjoin, 0, ITEMS, 1, count_items, NULL) == 0);
    for (int i = 0; i < SUBMITTERS; i++)
        side_join(&submitters[i]);
    CHECK(fx_executor_await_idle(busy_pool, KIT_PATIENCE) == 0);
    check_bound();

    for (int i = 0; i < SUBMITTERS * PARENTS; i++)
        CHECK(parent_runs[i / PARENTS][i % PARENTS] == 1 && item_runs[i % ITEMS] == 1);
    CHECK(child_runs == children_accepted && fx__fence_is_lost() == had_membarrier);
    CHECK(fx_executor_destroy(busy_pool) == 0);
    close_pool(loops);
}

static void pin_with_a_bad_layout_file(void) {
    setenv("HWLOC_XMLFILE", "/proc/self/exe", 1);
    setenv("HWLOC_LIBXML", "0", 1); /* libxml2 would refuse it early, and hwloc then ignores it */
    any_pool pool;
    CHECK(open_pool(&pool, THREADS, (pool_settings){.pinning = FX_PIN_SPREAD}) == -EINVAL);
    CHECK(strstr(fx_error_detail(), "HWLOC_XMLFILE"));
}

static void under_filters(void (*fn)(void)) {
#ifdef UNDER_QEMU
    skip(); /* it has no seccomp */
#endif
    in_own_process(fn);
}

TEST(only_pinning_that_was_asked_for_fails_and_it_says_why) {
    under_filters(pin_in_vain);
}

TEST(a_worker_runs_even_if_it_cannot_be_made_like_its_creator) {
    under_filters(start_a_worker_that_cannot_be_put_right);
}

TEST(default_pools_do_not_even_try_to_set_cpus_or_priority) {
    under_filters(run_where_setting_anything_kills);
}

TEST(pools_run_without_the_calls_that_the_manual_calls_optional) {
    under_filters(run_without_the_optional_calls);
}

TEST(each_task_runs_once_if_membarrier_is_refused_late) {
    for (int round = 0; round < kit_rounds(20) + 1; round++)
        under_filters(lose_membarrier_at_work);
}

TEST(a_layout_that_hwloc_cannot_read_is_named) {
    cpu_set_t cpus = own_cpus();
    if (CPU_COUNT(&cpus) < 2)
        skip();
    in_own_process(pin_with_a_bad_layout_file);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(only_pinning_that_was_asked_for_fails_and_it_says_why),
        cmocka_unit_test(a_worker_runs_even_if_it_cannot_be_made_like_its_creator),
        cmocka_unit_test(default_pools_do_not_even_try_to_set_cpus_or_priority),
        cmocka_unit_test(pools_run_without_the_calls_that_the_manual_calls_optional),
        cmocka_unit_test(each_task_runs_once_if_membarrier_is_refused_late),
        cmocka_unit_test(a_layout_that_hwloc_cannot_read_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
