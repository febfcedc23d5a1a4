/* Pools under a system call filter, each in a process of its own. */
#include "tests/host/kit.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

static void filter(unsigned call, unsigned action) {
    struct sock_filter steps[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, action),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog program = {sizeof steps / sizeof *steps, steps};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program) == 0);
}

static void refuse(unsigned call) {
    filter(call, SECCOMP_RET_ERRNO | EPERM);
}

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
        cmocka_unit_test(a_layout_that_hwloc_cannot_read_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
