/* fx_report_stack_overflows(). Each case is a process that dies. */
#include "tests/support/waiting_kit.h"

#include "core/base/sanitizers.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    STACK_SIZE = 64 << 10,
    BY_EARLIER_HANDLER = 42
};

static const char report[] = "fastexec: task \"deep\\x0a\\\"one\" in pool \"web\" overflowed its "
                             "fiber's stack: stack_size is 65536\n";

/* ---- In the child */

static fx_executor *executor;
static gate busy;
static void (*at_each_level)(void);

static void open_fibers(void) {
    fx_fiber_config config = on_carriers(1);
    config.name = "web";
    config.stack_size = STACK_SIZE;
    executor = make_fibers(config);
}

static fx_future *start(fx_run_fn fn) {
    fx_future *future;
    CHECK(fx_executor_submit_task(executor, &(fx_task){.run = fn, .name = "deep\n\"one"},
                                  &future) == 0);
    return future;
}

__attribute__((noinline)) static int recurse(int depth) {
    volatile int kept = depth;
    if (at_each_level)
        at_each_level();
    return depth > STACK_SIZE ? 0 : recurse(depth + 1) + kept;
}

static int overflow(void *unused) {
    return recurse(0);
}

static void overflow_reported(void) {
    CHECK(fx_report_stack_overflows() == 0 && fx_report_stack_overflows() == 0);
    open_fibers();
    finish(start(overflow));
}

static void handle_with(void (*handler)(int), int flags) {
    CHECK(sigaction(SIGSEGV, &(struct sigaction){.sa_handler = handler, .sa_flags = flags}, NULL) ==
          0);
}

static void say_earlier(int number) {
    CHECK(write(STDERR_FILENO, "earlier\n", 8) == 8);
}

/* ---- In the parent */

/* Runs `fn` in a child, which must print `expected`. Returns its status. */
static int status_of(void (*fn)(void), const char *expected) {
    if (fx__is_sanitized())
        skip(); /* they stand between the kernel and a handler */
    FILE *errors = tmpfile();
    pid_t child = fork();
    if (child == 0) {
        alarm(60);
        signal(SIGSEGV, SIG_DFL);
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        dup2(fileno(errors), STDERR_FILENO);
        fn();
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    char printed[1000] = "";
    assert_true(pread(fileno(errors), printed, sizeof printed - 1, 0) >= 0);
    fclose(errors);
    char *emulators = strstr(printed, "qemu:");
    if (emulators)
        *emulators = '\0';
    assert_string_equal(printed, expected);
    return status;
}

static void assert_dies(void (*fn)(void), const char *expected) {
    int status = status_of(fn, expected);
    assert_true(WIFSIGNALED(status));
    assert_int_equal(WTERMSIG(status), SIGSEGV);
}

/* ---- Overflows */

TEST(an_overflow_is_named_once_and_kills_the_process) {
    assert_dies(overflow_reported, report);
}

static void overflow_unreported(void) {
    open_fibers();
    finish(submit_run(executor, do_nothing, NULL));
    struct sigaction now;
    CHECK(sigaction(SIGSEGV, NULL, &now) == 0 && now.sa_handler == SIG_DFL);
    finish(start(overflow));
}

TEST(without_the_call_there_is_no_handler) {
    assert_dies(overflow_unreported, "");
}

static int block_then_overflow(void *unused) {
    gate_task(&busy);
    return recurse(0);
}

static void report_while_blocked(void) {
    gate_init(&busy);
    open_fibers();
    fx_future *future = start(block_then_overflow);
    gate_await(&busy, 1);
    CHECK(fx_report_stack_overflows() == 0);
    gate_open(&busy, 1);
    finish(future);
}

TEST(a_task_that_was_already_running_is_covered) {
    assert_dies(report_while_blocked, report);
}

static int keep_yielding(void *unused) {
    while (!fx_interrupted())
        fx_yield();
    return 0;
}

static void overflow_while_switching(void) {
    CHECK(fx_report_stack_overflows() == 0);
    open_fibers();
    for (int i = 0; i < 5; i++)
        CHECK(fx_executor_execute(executor, keep_yielding, NULL) == 0);
    at_each_level = fx_yield;
    finish(start(overflow));
}

TEST(an_overflow_in_a_switch_names_the_fiber_that_is_leaving) {
    assert_dies(overflow_while_switching, report);
}

static void ignore(int number) {
}

static void take_signal(void) {
    raise(SIGUSR1);
}

static void overflow_by_signal_frame(void) {
    signal(SIGUSR1, ignore);
    at_each_level = take_signal;
    overflow_reported();
}

TEST(a_signal_that_finds_no_room_on_the_stack_is_an_overflow) {
#ifdef UNDER_QEMU
    skip(); /* its signal frames are not the kernel's */
#endif
    assert_dies(overflow_by_signal_frame, report);
}

static void overflow_with_crash_reporter(void) {
    handle_with(say_earlier, SA_ONSTACK);
    overflow_reported();
}

static void overflow_with_plain_handler(void) {
    handle_with(say_earlier, 0);
    overflow_reported();
}

TEST(an_earlier_handler_sees_an_overflow_only_if_it_would_have) {
    char both[sizeof report + 8];
    stpcpy(stpcpy(both, report), "earlier\n");
    assert_dies(overflow_with_crash_reporter, both);
    assert_dies(overflow_with_plain_handler, report);
}

/* ---- Other faults */

static volatile char *forbidden;

static int touch_forbidden(void *unused) {
    *forbidden = 1;
    return 0;
}

static void fault_on_fiber(void) {
    forbidden = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    CHECK(fx_report_stack_overflows() == 0);
    open_fibers();
    finish(start(touch_forbidden));
}

static void fault_while_ignored(void) {
    handle_with(SIG_IGN, 0);
    fault_on_fiber();
}

static int give_away_guard(void *unused) {
    forbidden = (char *)__builtin_frame_address(0) - STACK_SIZE - 20000;
    return fx_sleep(FX_FOREVER);
}

static void stray_into_guard(void) {
    CHECK(fx_report_stack_overflows() == 0);
    open_fibers();
    start(give_away_guard);
    finish(start(touch_forbidden));
}

static void send_signal(void) {
    CHECK(fx_report_stack_overflows() == 0);
    raise(SIGSEGV);
}

TEST(other_faults_kill_the_process_without_a_report) {
    assert_dies(fault_on_fiber, "");
    assert_dies(fault_while_ignored, "");
    assert_dies(stray_into_guard, "");
    assert_dies(send_signal, "");
}

static void mend(int number, siginfo_t *info, void *context) {
    sigset_t blocked;
    pthread_sigmask(SIG_BLOCK, NULL, &blocked);
    CHECK(info->si_addr == forbidden && sigismember(&blocked, SIGUSR2));
    CHECK(mprotect(info->si_addr, 1, PROT_WRITE) == 0);
}

static void mend_then_overflow(void) {
    struct sigaction action = {.sa_sigaction = mend, .sa_flags = SA_SIGINFO};
    sigaddset(&action.sa_mask, SIGUSR2);
    CHECK(sigaction(SIGSEGV, &action, NULL) == 0);
    fault_on_fiber();
    finish(start(overflow));
}

static void fault_with_one_shot_handler(void) {
    handle_with(say_earlier, (int)SA_RESETHAND);
    fault_on_fiber();
}

static void leave(int number) {
    _exit(BY_EARLIER_HANDLER);
}

static void fault_outside_any_pool(void) {
    handle_with(leave, 0);
    send_signal();
}

TEST(other_faults_go_to_the_earlier_handler_as_it_asked) {
    assert_dies(mend_then_overflow, report);
    assert_dies(fault_with_one_shot_handler, "earlier\n");
    int status = status_of(fault_outside_any_pool, "");
    assert_int_equal(WEXITSTATUS(status), BY_EARLIER_HANDLER);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_overflow_is_named_once_and_kills_the_process),
        cmocka_unit_test(without_the_call_there_is_no_handler),
        cmocka_unit_test(a_task_that_was_already_running_is_covered),
        cmocka_unit_test(an_overflow_in_a_switch_names_the_fiber_that_is_leaving),
        cmocka_unit_test(a_signal_that_finds_no_room_on_the_stack_is_an_overflow),
        cmocka_unit_test(an_earlier_handler_sees_an_overflow_only_if_it_would_have),
        cmocka_unit_test(other_faults_kill_the_process_without_a_report),
        cmocka_unit_test(other_faults_go_to_the_earlier_handler_as_it_asked),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
