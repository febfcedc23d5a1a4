/* What the library's threads get from their pool's creator, and pass on to children. */
#include "core/base/thread.h"
#include "tests/host/kit.h"

#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static traits main_thread;

static void block(int signal) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, signal);
    CHECK(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);
}

static void on_side_thread(fx_run_fn fn, void *arg) {
    side_thread side;
    side_start(&side, fn, arg);
    CHECK(side_join(&side) == 0);
}

/* Any thread may come back from SCHED_BATCH, but only a privileged one from a nice value. */
static int become_unlike_main(void *unused) {
    confine_to_one_cpu();
    block(SIGUSR1);
    CHECK(sched_setscheduler(0, SCHED_BATCH, &(struct sched_param){0}) == 0);
    CHECK(setpriority(PRIO_PROCESS, 0, 19) == 0);
    if (setpriority(PRIO_PROCESS, 0, main_thread.nice) != 0)
        main_thread.nice = 19;
    return setpriority(PRIO_PROCESS, 0, 19);
}

static void check_cpus_and_priority(const traits *seen, const traits *expected) {
    CHECK(CPU_EQUAL(&seen->cpus, &expected->cpus));
    CHECK(seen->nice == expected->nice && seen->policy == expected->policy);
}

static void check_alike(const traits *seen, const traits *expected) {
    check_cpus_and_priority(seen, expected);
    for (int signal = 1; signal <= SIGSYS; signal++)
        CHECK(sigismember(&seen->blocked, signal) ==
              (signal == SIGPIPE || sigismember(&expected->blocked, signal)));
}

static int start_threads_as_a_stranger(void *pool) {
    traits seen;
    CHECK(become_unlike_main(NULL) == 0);
    CHECK(run_in(*(any_pool *)pool, read_traits, &seen) == 0);
    check_alike(&seen, &main_thread);
    run_on_timer(((any_pool *)pool)->executor, read_traits, &seen);
    check_alike(&seen, &main_thread);
    return 0;
}

TEST(threads_are_like_the_creator_whoever_starts_them) {
    any_pool pool;
    assert_int_equal(open_pool(&pool, THREADS, (pool_settings){0}), 0);
    on_side_thread(start_threads_as_a_stranger, &pool);
    close_pool(pool);
}

typedef struct {
    any_pool pools[KINDS];
    traits creator;
} strangers_pools;

static int create_as_a_stranger(void *arg) {
    strangers_pools *made = arg;
    CHECK(become_unlike_main(NULL) == 0);
    FOR_EACH_KIND(kind) {
        CHECK(open_pool(&made->pools[kind], kind, (pool_settings){0}) == 0);
    }
    return read_traits(&made->creator);
}

TEST(a_background_threads_pools_stay_in_the_background) {
    strangers_pools made;
    on_side_thread(create_as_a_stranger, &made);
    FOR_EACH_KIND(kind) {
        traits seen;
        assert_int_equal(run_in(made.pools[kind], read_traits, &seen), 0);
        check_alike(&seen, &made.creator);
        close_pool(made.pools[kind]);
    }
}

TEST(block_signals_leaves_open_only_faults_and_profiling) {
    FOR_EACH_KIND(kind) {
        traits seen;
        pool_settings settings = {.block_signals = true};
        assert_int_equal(run_in_new(kind, settings, read_traits, &seen), 0);
        assert_true(sigismember(&seen.blocked, SIGTERM) && sigismember(&seen.blocked, SIGPIPE));
        assert_false(sigismember(&seen.blocked, SIGSEGV) || sigismember(&seen.blocked, SIGPROF));
    }
}

static int start_process(void *pid) {
    return posix_spawnp(pid, "sleep", NULL, NULL, (char *[]){"sleep", "30", NULL}, environ);
}

TEST(a_tasks_child_process_has_every_cpu_and_ends_on_sigterm) {
    FOR_EACH_KIND(kind) {
        pid_t child;
        cpu_set_t cpus;
        int status;
        assert_int_equal(run_in_new(kind, (pool_settings){0}, start_process, &child), 0);
        assert_int_equal(sched_getaffinity(child, sizeof cpus, &cpus), 0);
        assert_int_equal(kill(child, SIGTERM), 0);
        assert_int_equal(waitpid(child, &status, 0), child);
        assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGTERM);
        assert_true(CPU_EQUAL(&cpus, &main_thread.cpus));
    }
}

static int read_childs_traits(void *seen) {
    on_side_thread(read_traits, seen);
    return 0;
}

TEST(a_thread_started_in_a_loop_of_the_shared_pool_has_every_cpu) {
    if (fx_forkjoin_parallelism(NULL) < 2)
        skip();
    traits seen;
    assert_int_equal(run_in((any_pool){0}, read_childs_traits, &seen), 0);
    assert_true(CPU_EQUAL(&seen.cpus, &main_thread.cpus));
}

TEST(every_kind_of_pool_pins_when_asked) {
    const char *pinnings[] = {FX_PIN_COMPACT, FX_PIN_SPREAD, FX_PIN_AUTO};
    bool auto_pins = fx_cpu_count() == CPU_COUNT(&main_thread.cpus);
    FOR_EACH_KIND(kind) {
        for (int i = 0; i < 2 + auto_pins; i++) {
            traits seen;
            pool_settings settings = {.pinning = pinnings[i]};
            assert_int_equal(run_in_new(kind, settings, read_traits, &seen), 0);
            assert_int_equal(CPU_COUNT(&seen.cpus), 1);
        }
    }
}

static int need_the_shared_timer_as_a_stranger(void *seen) {
    CHECK(become_unlike_main(NULL) == 0);
    run_on_timer(NULL, read_traits, seen);
    return 0;
}

TEST(the_shared_timer_thread_is_not_like_its_first_user) {
    traits seen;
    on_side_thread(need_the_shared_timer_as_a_stranger, &seen);
    check_cpus_and_priority(&seen, &main_thread);
    assert_true(sigismember(&seen.blocked, SIGTERM));
}

static fx_launcher *launcher;

static void *report(void *seen) {
    fx__worker_enter(launcher, "test", 0);
    read_traits(seen);
    return NULL;
}

static int launch_for_the_process(void *seen) {
    pthread_t thread;
    CHECK(become_unlike_main(NULL) == 0);
    fx_thread_settings settings = {.threads = 1, .whole_process = true};
    CHECK(fx__launcher_create(&launcher, &settings) == 0);
    CHECK(fx__thread_start(launcher, 0, &thread, report, seen) == 0);
    CHECK(pthread_join(thread, NULL) == 0);
    fx__launcher_destroy(launcher);
    return 0;
}

TEST(threads_for_the_whole_process_keep_nothing_of_the_worker_that_made_them) {
    traits seen;
    pool_settings settings = {.pinning = FX_PIN_COMPACT, .block_signals = true};
    assert_int_equal(run_in_new(THREADS, settings, launch_for_the_process, &seen), 0);
    check_alike(&seen, &main_thread);
}

static int note_main_thread(void **state) {
    return read_traits(&main_thread);
}

#define NOTED(test) cmocka_unit_test_setup(test, note_main_thread)

int main(void) {
    block(SIGUSR2);
    const struct CMUnitTest tests[] = {
        NOTED(threads_are_like_the_creator_whoever_starts_them),
        NOTED(a_background_threads_pools_stay_in_the_background),
        NOTED(block_signals_leaves_open_only_faults_and_profiling),
        NOTED(a_tasks_child_process_has_every_cpu_and_ends_on_sigterm),
        NOTED(a_thread_started_in_a_loop_of_the_shared_pool_has_every_cpu),
        NOTED(every_kind_of_pool_pins_when_asked),
        NOTED(the_shared_timer_thread_is_not_like_its_first_user),
        NOTED(threads_for_the_whole_process_keep_nothing_of_the_worker_that_made_them),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
