/* What happens to a whole process, with every kind of pool in it at once. */
#include "tests/support/waiting_kit.h"

#include <dirent.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static pid_t start_child(void (*child_main)(void)) {
    fflush(NULL);
    pid_t child = fork();
    if (child == 0) {
        alarm(KIT_PATIENCE / FX_SEC(1));
        child_main();
        exit(0);
    }
    CHECK(child > 0);
    return child;
}

static void expect_success(pid_t child) {
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

/* ---- A thread pool, fibers, fork-join and both kinds of timer thread, each of them occupied */

static struct {
    fx_executor *executors[2];
    fx_forkjoin *forkjoin;
    fx_promise *promise;
    fx_future *future;
    gate gate;
} all;

static void start_one_of_each(void) {
    fx_task blocked = {.run = gate_task, .arg = &all.gate};
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = 2;
    gate_init(&all.gate);
    CHECK(fx_forkjoin_create(&all.forkjoin, &config) == 0);
    CHECK(fx_forkjoin_submit_task(all.forkjoin, &blocked, NULL) == 0);
    all.executors[0] = make(fx_preset_single(1));
    all.executors[1] = make_fibers(on_carriers(1));
    for (int i = 0; i < 2; i++)
        CHECK(fx_executor_schedule_task(all.executors[i], &blocked, 1, NULL) == 0);
    CHECK(fx_promise_create(&all.promise, &all.future) == 0);
    CHECK(fx_future_cancel_after(all.future, FX_SEC(3600)) == 0);
    gate_await(&all.gate, 3);
}

TEST(exit_waits_for_no_pool_of_any_kind) {
    expect_success(start_child(start_one_of_each));
}

static void outgrow_first_ring(void) {
    all.executors[0] = make(fx_preset_fixed(1, 4096));
    for (int i = 0; i < 1000; i++)
        CHECK(fx_executor_execute(all.executors[0], do_nothing, NULL) == 0);
    CHECK(fx_executor_await_idle(all.executors[0], KIT_PATIENCE) == 0);
}

TEST(a_leak_checker_finds_nothing_in_a_pool_that_is_alive_at_exit) {
    expect_success(start_child(outgrow_first_ring));
}

static bool has_a_name_of_ours(int thread) {
    char path[64], name[32] = "";
    snprintf(path, sizeof path, "/proc/self/task/%d/comm", thread);
    FILE *file = fopen(path, "r");
    CHECK(file && fgets(name, sizeof name, file) && fclose(file) == 0);
    return strncmp(name, "fastexec-", 9) == 0 || strncmp(name, "forkjoin-", 9) == 0;
}

static int count_our_threads(void) {
    DIR *threads = opendir("/proc/self/task");
    CHECK(threads);
    int count = 0;
    for (struct dirent *entry; (entry = readdir(threads));)
        count += entry->d_name[0] != '.' && has_a_name_of_ours(atoi(entry->d_name));
    closedir(threads);
    return count;
}

/* A thread that did not block it would be given it, and end the process. */
static void wait_for_sigterm(void) {
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, SIGTERM);
    int taken;
    CHECK(pthread_sigmask(SIG_BLOCK, &set, NULL) == 0);
    start_one_of_each();
    EVENTUALLY(count_our_threads() == 7);
    CHECK(kill(getpid(), SIGTERM) == 0);
    CHECK(sigwait(&set, &taken) == 0 && taken == SIGTERM);
}

TEST(no_thread_of_any_kind_takes_sigterm) {
    expect_success(start_child(wait_for_sigterm));
}

static void use_inherited(void) {
    for (int i = 0; i < 2; i++) {
        fx_scope *scope;
        CHECK(fx_executor_execute(all.executors[i], do_nothing, NULL) == -ECHILD);
        CHECK(fx_executor_schedule(all.executors[i], echo, NULL, 1, NULL) == -ECHILD);
        CHECK(fx_scope_open(&scope, all.executors[i], FX_SCOPE_AWAIT_ALL, 1) == -ECHILD);
        CHECK(fx_executor_destroy(all.executors[i]) == -ECHILD);
    }
    atomic_int runs = 0;
    CHECK(fx_parallel_join(all.forkjoin, count_up, &runs, count_up, &runs) == 0 && runs == 2);
    _exit(0); /* what the vanished threads held is no leak of ours */
}

static void fork_beside_one_of_each(void) {
    start_one_of_each();
    expect_success(start_child(use_inherited));
}

TEST(no_inherited_pool_of_any_kind_hangs_the_child_of_a_fork) {
    expect_success(start_child(fork_beside_one_of_each));
}

/* ---- A stopped process */

enum {
    PERIOD = 1000000,
    MISSED_RUNS = 200
};

static fx_repeat repeat;
static fx_future *_Atomic series;
static atomic_bool running;
static atomic_int long_past_runs, timely_runs;

static int tick(void *unused) {
    CHECK(!atomic_exchange(&running, true));
    if (series) {
        bool long_past = fx_future_remaining_delay(series) < -MISSED_RUNS / 2 * (int64_t)PERIOD;
        count_up(long_past ? &long_past_runs : &timely_runs);
    }
    running = false;
    return 0;
}

static void tick_through_a_stop(void) {
    fx_executor *executor = make(fx_preset_fixed(4, 4));
    fx_future *future;
    fx_periodic timetable = {.period = PERIOD, .repeat = repeat};
    CHECK(fx_executor_schedule_periodic(executor, &(fx_task){.run = tick}, &timetable, &future) ==
          0);
    series = future;
    CHECK(raise(SIGSTOP) == 0);
    timely_runs = 0;
    EVENTUALLY(timely_runs >= 3);
    fx_future_cancel(future, false);
    CHECK(fx_executor_destroy(executor) == 0);
    fx_future_release(future);
    /* The run that was due when the process stopped is late either way. */
    CHECK(repeat == FX_FIXED_RATE ? long_past_runs >= MISSED_RUNS / 2 - 2 : long_past_runs <= 2);
}

TEST(after_a_stop_a_fixed_rate_catches_up_or_skips_as_chosen) {
    for (repeat = FX_FIXED_RATE; repeat <= FX_FIXED_RATE_SKIP; repeat++) {
        pid_t child = start_child(tick_through_a_stop);
        int status;
        assert_int_equal(waitpid(child, &status, WUNTRACED), child);
        assert_true(WIFSTOPPED(status));
        fx_sleep(MISSED_RUNS * (int64_t)PERIOD);
        kill(child, SIGCONT);
        expect_success(child);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exit_waits_for_no_pool_of_any_kind),
        cmocka_unit_test(a_leak_checker_finds_nothing_in_a_pool_that_is_alive_at_exit),
        cmocka_unit_test(no_thread_of_any_kind_takes_sigterm),
        cmocka_unit_test(no_inherited_pool_of_any_kind_hangs_the_child_of_a_fork),
        cmocka_unit_test(after_a_stop_a_fixed_rate_catches_up_or_skips_as_chosen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
