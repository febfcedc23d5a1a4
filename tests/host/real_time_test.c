/* A real-time thread that waits for an ordinary one on its CPU must sleep, since a yield would not
 * let that one run. Each test has a process of its own, which the kernel kills if a real-time
 * thread runs for long without sleeping. */
#include "core/sched/worker.h"
#include "tests/host/kit.h"

#include <sys/resource.h>

enum {
    LONGEST_RUN = 200000, /* microseconds */
};

static bool set_real_time(bool real_time) {
    struct sched_param priority = {.sched_priority = real_time};
    return sched_setscheduler(0, real_time ? SCHED_FIFO : SCHED_OTHER, &priority) == 0;
}

static void share_one_cpu(void) {
    confine_to_one_cpu();
    CHECK(setrlimit(RLIMIT_RTTIME, &(struct rlimit){LONGEST_RUN, LONGEST_RUN}) == 0);
}

static void run_if_allowed(void (*scenario)(void)) {
    if (!set_real_time(true))
        skip();
    assert_true(set_real_time(false));
    in_own_process(scenario);
}

/* ---- A real-time caller of shutdown-now */

/* Stands for a worker that is preempted while it moves jobs to its deque. */
static int linger_while_receiving(void *receiving) {
    fx_worker *worker = fx__current->worker;
    fx__worker_stock_up(worker, 0);
    fx__worker_expect_jobs(worker);
    post(receiving);
    while (!fx_interrupted())
        continue;
    fx__worker_receive_jobs(worker, NULL, 0);
    return 0;
}

static void stop_a_preempted_worker(void) {
    sem_t receiving;
    sem_init(&receiving, 0, 0);
    share_one_cpu();
    fx_executor *executor = make(sized(2, 2, 4096));
    CHECK(fx_executor_prestart_all(executor) >= 0);
    CHECK(fx_executor_execute(executor, linger_while_receiving, &receiving) == 0);
    CHECK(set_real_time(true));
    sem_await(&receiving);
    CHECK(fx_executor_shutdown_now(executor, NULL, NULL) == 0);
    CHECK(fx_executor_destroy(executor) == 0);
}

TEST(shutdown_now_lets_a_preempted_worker_finish_its_step) {
    run_if_allowed(stop_a_preempted_worker);
}

/* ---- Real-time carriers */

static fx_executor *make_real_time_fibers(void) {
    fx_executor *executor;
    fx_fiber_config config = FX_FIBER_CONFIG_INIT;
    config.carriers = 2;
    CHECK(set_real_time(true) && fx_executor_create_fibers(&executor, &config) == 0);
    CHECK(set_real_time(false));
    return executor;
}

static int meet(void *latch) {
    CHECK(sched_getscheduler(0) == SCHED_FIFO);
    fx_latch_count_down(latch);
    return fx_latch_wait(latch, FX_FOREVER);
}

/* The wake lets the carrier preempt its waker, finish, and find that it may not leave yet. */
static void wake_the_last_fiber(void) {
    share_one_cpu();
    for (int fibers = 1; fibers <= 20; fibers++) {
        fx_latch *latch;
        fx_executor *executor = make_real_time_fibers();
        CHECK(fx_latch_create(&latch, fibers + 1) == 0);
        for (int i = 0; i < fibers; i++)
            CHECK(fx_executor_execute(executor, meet, latch) == 0);
        CHECK(fx_executor_shutdown(executor) == 0);
        EVENTUALLY(fx_latch_count(latch) == 1);
        fx_latch_count_down(latch);
        CHECK(fx_executor_destroy(executor) == 0);
        fx_latch_destroy(latch);
    }
}

TEST(a_carrier_lets_the_thread_that_woke_it_finish) {
    run_if_allowed(wake_the_last_fiber);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(shutdown_now_lets_a_preempted_worker_finish_its_step),
        cmocka_unit_test(a_carrier_lets_the_thread_that_woke_it_finish),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
