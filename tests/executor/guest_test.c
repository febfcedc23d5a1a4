/* The library leaves the rest of the process as it found it. */
#include "tests/support/executor_kit.h"

#include <fenv.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

static void in_child(void (*body)(void *), void *arg) {
    fflush(NULL);
    pid_t child = fork();
    assert_true(child >= 0);
    if (child == 0) {
        alarm(60);
        body(arg);
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
}

static void exit_while_blocked(void *arg) {
    (void)arg;
    static fx_executor *executor;
    static sem_t started;
    sem_init(&started, 0, 0);
    executor = make(sized(1, 1, 1));
    CHECK(fx_executor_execute(executor, post_then_sleep, &started) == 0);
    sem_await(&started);
    exit(0);
}

TEST(exit_does_not_wait_for_a_blocked_task) {
    in_child(exit_while_blocked, NULL);
}

static void use_inherited(void *executor) {
    CHECK(fx_executor_execute(executor, do_nothing, NULL) == -ECHILD);
    CHECK(fx_executor_submit(executor, echo, NULL, NULL) == -ECHILD);
    CHECK(fx_executor_shutdown(executor) == -ECHILD);
    CHECK(fx_executor_destroy(executor) == -ECHILD);
}

static void use_new(void *inherited) {
    use_inherited(inherited);
    fx_executor *executor = make(sized(2, 2, 4));
    for (int i = 0; i < 10; i++)
        CHECK(finish(submit_run(executor, do_nothing, NULL)) == 0);
    CHECK(fx_executor_destroy(executor) == 0);
}

TEST(after_fork_an_inherited_executor_refuses_and_a_new_one_works) {
    fx_executor *executor = make(sized(2, 2, 4));
    /* Before it has threads: the sanitizers let no child of a threaded process start one. */
    in_child(use_new, executor);
    for (int i = 0; i < 10; i++)
        assert_int_equal(finish(submit_run(executor, do_nothing, NULL)), 0);
    in_child(use_inherited, executor);
    assert_int_equal(finish(submit_run(executor, do_nothing, NULL)), 0);
    fx_executor_destroy(executor);
}

static void wait_for_sigterm(void *arg) {
    (void)arg;
    fx_executor_config config = sized(3, 3, 1);
    config.block_signals = true;
    fx_executor *executor = make(config);
    CHECK(fx_executor_prestart_all(executor) == 3);
    sigset_t term;
    sigset_t before;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    CHECK(pthread_sigmask(SIG_BLOCK, &term, &before) == 0);
    CHECK(!sigismember(&before, SIGTERM));
    kill(getpid(), SIGTERM); /* a worker that took it would end the process */
    int taken;
    CHECK(sigwait(&term, &taken) == 0);
    fx_executor_destroy(executor);
}

TEST(with_block_signals_workers_take_no_signal_of_the_programs) {
    in_child(wait_for_sigterm, NULL);
}

static atomic_int ticks;

static void tick(int signal) {
    (void)signal;
    count_up(&ticks);
}

static int sleep_through_ticks(void *thread) {
    atomic_store((_Atomic(pthread_t) *)thread, pthread_self());
    int64_t start = fx_now();
    CHECK(fx_sleep(FX_MS(30)) == 0 && fx_now() - start >= FX_MS(30));
    EVENTUALLY(ticks > 0);
    return 0;
}

TEST(profiler_ticks_reach_workers_and_end_no_wait) {
    assert_int_equal(sigaction(SIGPROF, &(struct sigaction){.sa_handler = tick}, NULL), 0);
    fx_executor *executor = make(sized(1, 1, 1));
    _Atomic(pthread_t) worker = 0;
    fx_future *future = submit_run(executor, sleep_through_ticks, &worker);
    EVENTUALLY(atomic_load(&worker) != 0);
    while (fx_future_get(future, FX_US(200), NULL) == -ETIMEDOUT)
        pthread_kill(worker, SIGPROF);
    assert_int_equal(finish(future), 0);
    fx_executor_destroy(executor);
}

static int read_mask(void *mask) {
    return sched_getaffinity(0, sizeof(cpu_set_t), mask) + (fegetround() != FE_TONEAREST);
}

TEST(a_new_worker_inherits_neither_affinity_nor_rounding_from_the_submitter) {
    cpu_set_t all;
    cpu_set_t one;
    cpu_set_t seen;
    assert_int_equal(read_mask(&all), 0);
    fx_executor *executor = make(sized(1, 1, 1));
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    assert_int_equal(sched_setaffinity(0, sizeof one, &one), 0);
    fesetround(FE_UPWARD);
    assert_int_equal(finish(submit_run(executor, read_mask, &seen)), 0);
    assert_true(CPU_EQUAL(&seen, &all));
    assert_int_equal(fegetround(), FE_UPWARD);
    fesetround(FE_TONEAREST);
    assert_int_equal(read_mask(&seen), 0);
    assert_true(CPU_EQUAL(&seen, &one));
    assert_int_equal(sched_setaffinity(0, sizeof all, &all), 0);
    fx_executor_destroy(executor);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(exit_does_not_wait_for_a_blocked_task),
        cmocka_unit_test(after_fork_an_inherited_executor_refuses_and_a_new_one_works),
        cmocka_unit_test(with_block_signals_workers_take_no_signal_of_the_programs),
        cmocka_unit_test(profiler_ticks_reach_workers_and_end_no_wait),
        cmocka_unit_test(a_new_worker_inherits_neither_affinity_nor_rounding_from_the_submitter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
