/* Futures and waits under pthread_cancel(), fork(), refused system calls and misuse. */
#include "tests/support/service_kit.h"
#include "tests/support/waiting_kit.h"

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

static int pass(void *unused, void *input, void **result) {
    *result = input;
    return 0;
}

/* ---- A pending pthread_cancel() */

static void *call_then_die(void *arg) {
    side_thread *side = arg;
    pthread_cancel(pthread_self());
    side->result = side->fn(side->arg);
    pthread_testcancel();
    return NULL;
}

/* The call must return 0, and leave the cancel pending. */
static void survives_cancel(fx_run_fn fn, void *arg) {
    side_thread side = {.fn = fn, .arg = arg, .result = -1};
    void *ending;
    assert_int_equal(pthread_create(&side.thread, NULL, call_then_die, &side), 0);
    assert_int_equal(pthread_join(side.thread, &ending), 0);
    assert_int_equal(side.result, 0);
    assert_ptr_equal(ending, PTHREAD_CANCELED);
}

static int use_completion_queue(void *unused) {
    fx_completion_queue *queue;
    fx_future *taken;
    pledge p = make_pledge();
    CHECK(fx_completion_queue_create(&queue) == 0);
    int fd = fx_completion_queue_fd(queue);
    CHECK(fx_completion_queue_add(queue, p.future, NULL) == 0);
    CHECK(fx_wait_fd(fd, POLLIN, 1) == -ETIMEDOUT);
    CHECK(fx_promise_complete(p.promise, NULL));
    CHECK(fx_wait_fd(fd, POLLIN, FX_FOREVER) == 0);
    CHECK(fx_completion_queue_take(queue, 0, &taken, NULL) == 0);
    fx_future_release(taken);
    fx_completion_queue_destroy(queue);
    drop_pledge(p);
    return 0;
}

static int print(void *executor) {
    fx_print_failure(&(fx_failure){.error = 1, .pool = "only a test"}, NULL);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    FILE *sink = fopen("/dev/null", "we");
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
    int error = fx_write_prometheus(sink, (fx_executor *[]){executor}, 1);
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, NULL);
    fclose(sink);
    pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, NULL);
    return error;
}

static int wait_to_read(void *fd) {
    return fx_wait_fd(*(int *)fd, POLLIN, FX_FOREVER) == -EINTR ? 0 : 1;
}

static int wake_again_and_again(void *executor) {
    for (int i = 0; i < 100; i++) {
        CHECK(finish(submit_run(executor, do_nothing, NULL)) == 0);
        fx_sleep(FX_US(200)); /* only makes it likelier that the carrier is asleep in epoll */
    }
    return 0;
}

TEST(a_pending_cancel_outlasts_every_call) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    fx_executor *fibers = make_fibers(on_carriers(1));
    fx_future *reader = submit_run(fibers, wait_to_read, &ends[0]);
    survives_cancel(use_completion_queue, NULL);
    survives_cancel(print, fibers);
    survives_cancel(wake_again_and_again, fibers);
    assert_true(fx_future_cancel(reader, true));
    fx_future_release(reader);
    assert_int_equal(fx_executor_destroy(fibers), 0);
    close(ends[0]);
    close(ends[1]);
}

/* ---- fork() */

static char said[4096];

/* Gives the child's status, and leaves what it printed in `said`. */
static int in_child(void (*fn)(fx_future **), fx_future **futures) {
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        dup2(ends[1], STDERR_FILENO);
        alarm(30);
        fn(futures);
        _exit(0);
    }
    close(ends[1]);
    FILE *output = fdopen(ends[0], "r");
    said[fread(said, 1, sizeof said - 1, output)] = '\0';
    fclose(output);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    return status;
}

enum {
    ENDED,
    RUNNING,
    QUEUED,
    TIMER,
    STEP,
    ALL,
    FUTURES
};

static void hear_nothing(fx_future *future, void *unused) {
}

static fx_completion_queue *inherited;

static void use_inherited(fx_future **futures) {
    fx_future *made;
    CHECK(fx_completion_queue_take(inherited, FX_FOREVER, &made, NULL) == -ECHILD);
    for (int i = RUNNING; i < FUTURES; i++) {
        CHECK(fx_future_get(futures[i], FX_FOREVER, NULL) == -ECHILD);
        CHECK(fx_future_get(futures[i], AN_HOUR, NULL) == -ECHILD);
        CHECK(fx_future_then(futures[i], pass, NULL, &made) == -ECHILD);
        CHECK(fx_future_all_of(&futures[i], 1, &made) == -ECHILD);
        CHECK(fx_future_on_done(futures[i], hear_nothing, NULL) == -ECHILD);
        CHECK(fx_completion_queue_add(inherited, futures[i], NULL) == -ECHILD);
        fx_case cases[] = {FX_AWAITS(NULL), FX_AWAITS(futures[i])};
        size_t chosen = 0;
        CHECK(fx_select(cases, 2, FX_FOREVER, &chosen) == -ECHILD && chosen == 1);
        CHECK(fx_select(cases, 2, 0, &chosen) == -ECHILD);
    }
    CHECK(fx_select(&(fx_case)FX_AWAITS(futures[ENDED]), 1, 0, &(size_t){0}) == 0);
    /* One that had ended is as good as any, and does not taint what is made from it. */
    pledge p = make_pledge();
    CHECK(fx_future_all_of((fx_future *[]){futures[ENDED], p.future}, 2, &made) == 0);
    CHECK(fx_future_get(made, 0, NULL) == -ETIMEDOUT);
    CHECK(fx_promise_complete(p.promise, NULL));
    CHECK(fx_future_get(made, 0, NULL) == 0);
}

TEST(nothing_waits_for_a_future_of_the_parents_pool) {
    fx_executor *executor = make(sized(1, 1, 4));
    fx_future *futures[FUTURES];
    gate g;
    gate_init(&g);
    futures[ENDED] = submit_run(executor, do_nothing, NULL);
    futures[RUNNING] = submit_run(executor, gate_task, &g);
    gate_await(&g, 1);
    futures[QUEUED] = submit_run(executor, do_nothing, NULL);
    futures[TIMER] = schedule_run(executor, do_nothing, NULL, 1);
    assert_int_equal(fx_future_then(futures[QUEUED], pass, NULL, &futures[STEP]), 0);
    assert_int_equal(fx_future_all_of(futures, ALL, &futures[ALL]), 0);
    assert_int_equal(fx_completion_queue_create(&inherited), 0);
    assert_int_equal(fx_completion_queue_add(inherited, futures[QUEUED], NULL), 0);
    assert_int_equal(in_child(use_inherited, futures), 0);
    fx_completion_queue_destroy(inherited);
    gate_open(&g, 1);
    for (int i = 0; i < FUTURES; i++)
        assert_int_equal(finish(futures[i]), 0);
    fx_executor_destroy(executor);
}

/* ---- Refused system calls */

static void refuse(unsigned call) {
    struct sock_filter rules[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, call, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {sizeof rules / sizeof *rules, rules};
    CHECK(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0);
    CHECK(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

static int time_out(void *fd) {
    return fx_wait_fd(*(int *)fd, POLLIN, FX_MS(5)) != -ETIMEDOUT;
}

static void time_out_without_an_alarm(fx_future **unused) {
    int ends[2];
    CHECK(pipe(ends) == 0);
    refuse(SYS_timerfd_settime);
    CHECK(finish(submit_run(make_fibers(on_carriers(1)), time_out, &ends[0])) == 0);
}

static void signal_without_write(fx_future **unused) {
    fx_completion_queue *queue;
    fx_future *ended;
    CHECK(fx_completion_queue_create(&queue) == 0 && fx_future_all_of(NULL, 0, &ended) == 0);
    CHECK(fx_completion_queue_add(queue, ended, NULL) == 0);
    refuse(SYS_write);
    CHECK(fx_completion_queue_fd(queue) == -EPERM);
}

TEST(a_refused_system_call_is_not_taken_for_done) {
#ifdef UNDER_QEMU
    skip(); /* it has no seccomp */
#endif
    assert_int_equal(in_child(time_out_without_an_alarm, NULL), 0);
    assert_int_equal(in_child(signal_without_write, NULL), 0);
}

/* ---- A release too many */

static void release_ended(fx_future **unused) {
    pledge p = make_pledge();
    fx_promise_complete(p.promise, NULL);
    drop_pledge(p);
    fx_future_release(p.future);
}

static void release_combination(fx_future **unused) {
    fx_future *all;
    CHECK(fx_future_all_of(NULL, 0, &all) == 0);
    fx_future_release(all);
    fx_future_release(all);
}

static void release_pending(fx_future **unused) {
    pledge p = make_pledge();
    fx_future *step;
    CHECK(fx_future_then(p.future, pass, NULL, &step) == 0);
    fx_future_release(step);
    fx_future_release(step);
}

TEST(a_second_release_stops_with_a_message) {
    void (*misuses[])(fx_future **) = {release_ended, release_combination, release_pending};
    for (size_t i = 0; i < sizeof misuses / sizeof *misuses; i++) {
        assert_int_not_equal(in_child(misuses[i], NULL), 0);
        assert_true(strstr(said, "released twice") || strstr(said, "Sanitizer"));
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_refused_system_call_is_not_taken_for_done),
        cmocka_unit_test(a_second_release_stops_with_a_message),
        cmocka_unit_test(nothing_waits_for_a_future_of_the_parents_pool),
        cmocka_unit_test(a_pending_cancel_outlasts_every_call),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
