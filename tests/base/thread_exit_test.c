/* Ending the thread from code that the library called must stop the program with a message. */
#include "tests/support/forkjoin_kit.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    LIMIT = 20 /* seconds */
};

/* The scenario runs in a child, which then waits for its end. */
static void expect_stop(void (*scenario)(void)) {
    int ends[2], status;
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (child == 0) {
        setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
        dup2(ends[1], STDERR_FILENO);
        alarm(LIMIT);
        scenario();
        for (;;)
            pause();
    }
    close(ends[1]);
    assert_int_equal(waitpid(child, &status, 0), child);
    char text[500] = "";
    assert_true(read(ends[0], text, sizeof text - 1) > 0);
    close(ends[0]);
    assert_true(WIFSIGNALED(status) && WTERMSIG(status) == SIGABRT);
    assert_non_null(strstr(text, "pthread_exit()"));
}

#define STOPS(name)                                                                                \
    static void name##_scenario(void);                                                             \
    TEST(name) {                                                                                   \
        expect_stop(name##_scenario);                                                              \
    }                                                                                              \
    static void name##_scenario(void)

static int quit(void *unused) {
    pthread_exit(NULL);
}

static int quit_call(void *unused, void **result) {
    pthread_exit(NULL);
}

STOPS(in_a_task) {
    fx_executor_execute(make(sized(1, 1, 8)), quit, NULL);
}

STOPS(in_a_task_with_a_future) {
    fx_future *future;
    fx_executor_submit(make(sized(1, 1, 8)), quit_call, NULL, &future);
}

STOPS(in_a_scheduled_task) {
    fx_executor_schedule(make(sized(1, 1, 8)), quit_call, NULL, FX_US(1), NULL);
}

static int cancel_self(void *unused) {
    pthread_cancel(pthread_self());
    pthread_testcancel();
    return 0;
}

STOPS(by_cancellation) {
    fx_executor_execute(make(sized(1, 1, 8)), cancel_self, NULL);
}

/* Cancelled, because ThreadSanitizer's own pthread_exit() refuses to run on a fiber. */
STOPS(in_a_fiber) {
    fx_executor *executor;
    CHECK(fx_executor_create_fibers(&executor, NULL) == 0);
    fx_executor_execute(executor, cancel_self, NULL);
}

static void quit_before(const fx_task *task, void *unused) {
    pthread_exit(NULL);
}

static void quit_worker(int worker, void *unused) {
    pthread_exit(NULL);
}

static void quit_at_end(void *unused) {
    pthread_exit(NULL);
}

static void run_one_task(fx_executor_config config) {
    fx_executor *executor = make(config);
    fx_executor_execute(executor, do_nothing, NULL);
    fx_executor_destroy(executor);
}

STOPS(in_a_task_hook) {
    fx_executor_config config = sized(1, 1, 8);
    config.before_task = quit_before;
    run_one_task(config);
}

STOPS(in_a_start_hook) {
    fx_executor_config config = sized(1, 1, 8);
    config.on_thread_start = quit_worker;
    run_one_task(config);
}

STOPS(in_an_exit_hook) {
    fx_executor_config config = sized(1, 1, 8);
    config.on_thread_exit = quit_worker;
    run_one_task(config);
}

STOPS(in_a_terminate_hook) {
    fx_executor_config config = sized(1, 1, 8);
    config.on_terminate = quit_at_end;
    run_one_task(config);
}

STOPS(in_forked_work_on_the_caller) {
    fx_parallel_join(make_forkjoin(1), do_nothing, NULL, quit, NULL);
}

static int keep_the_caller(void *unused) {
    sleep(LIMIT);
    return 0;
}

STOPS(in_forked_work_on_a_worker) {
    fx_parallel_join(make_forkjoin(2), keep_the_caller, NULL, quit, NULL);
}

static void *use_the_library_and_quit(void *pool) {
    CHECK(fx_parallel_join(pool, do_nothing, NULL, do_nothing, NULL) == 0);
    pthread_exit(pool);
}

TEST(outside_the_library_a_thread_may_exit) {
    fx_forkjoin *pool = make_forkjoin(1);
    pthread_t thread;
    void *result;
    assert_int_equal(pthread_create(&thread, NULL, use_the_library_and_quit, pool), 0);
    assert_int_equal(pthread_join(thread, &result), 0);
    assert_ptr_equal(result, pool);
    end_forkjoin(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(in_a_task),
        cmocka_unit_test(in_a_task_with_a_future),
        cmocka_unit_test(in_a_scheduled_task),
        cmocka_unit_test(in_a_fiber),
        cmocka_unit_test(by_cancellation),
        cmocka_unit_test(in_a_task_hook),
        cmocka_unit_test(in_a_start_hook),
        cmocka_unit_test(in_an_exit_hook),
        cmocka_unit_test(in_a_terminate_hook),
        cmocka_unit_test(in_forked_work_on_the_caller),
        cmocka_unit_test(in_forked_work_on_a_worker),
        cmocka_unit_test(outside_the_library_a_thread_may_exit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
