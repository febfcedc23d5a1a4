/* Beside a fiber that computes in slices and yields between them. Delays are counted in its slices,
 * so that a slow machine changes nothing. */
#include "tests/support/waiting_kit.h"

#include "core/sched/sched.h"

#include <fcntl.h>
#include <unistd.h>

/* A round alone would take on 1 task, 33 descriptors or 64 timeouts for each slice. */
#define SLICE FX_MS(20)

static fx_executor *executor;
static fx_latch *latch;
static atomic_bool done;
static atomic_int slices;

static int compute(void *slice) {
    while (!atomic_load(&done)) {
        count_up(&slices);
        for (int64_t end = fx_now() + *(int64_t *)slice; fx_now() < end && !atomic_load(&done);)
            continue;
        fx_yield();
    }
    return 0;
}

static void start_computing(int64_t slice) {
    static int64_t own_slice;
    own_slice = slice;
    assert_int_equal(fx_executor_execute(executor, compute, &own_slice), 0);
    EVENTUALLY(slices > 0);
}

static void open_with(int carriers, int64_t latch_count) {
    done = false;
    slices = 0;
    executor = make_fibers(on_carriers(carriers));
    assert_int_equal(fx_latch_create(&latch, latch_count), 0);
}

static int close_all(void **state) {
    done = true;
    int error = fx_executor_destroy(executor);
    fx_latch_destroy(latch);
    return error;
}

static void start_many(fx_run_fn fn, void *arg, int count) {
    for (int i = 0; i < count; i++)
        assert_int_equal(fx_executor_execute(executor, fn, arg), 0);
}

static atomic_int first_slice, last_slice;

static int arrive(void *unused) {
    int unset = -1;
    atomic_compare_exchange_strong(&first_slice, &unset, slices);
    last_slice = slices;
    return fx_latch_count_down(latch);
}

/* Whether all arrived within that many slices. The kernel may take the carrier's time to catch up
 * away from it, so callers try again. */
static bool arrived_within(int most) {
    assert_int_equal(fx_latch_wait(latch, KIT_PATIENCE), 0);
    close_all(NULL);
    return last_slice - atomic_exchange(&first_slice, -1) <= most;
}

static bool tasks_keep_up(void) {
    open_with(1, 100);
    start_computing(SLICE);
    start_many(arrive, NULL, 100);
    return arrived_within(3);
}

TEST(new_tasks_do_not_wait_a_slice_each) {
    EVENTUALLY(tasks_keep_up());
}

static int sleep_until(void *due) {
    return fx_sleep(*(int64_t *)due - fx_now()) || arrive(NULL);
}

static bool sleepers_keep_up(void) {
    enum {
        SLEEPERS = 6 * 64
    };
    static int64_t margin = FX_MS(25);
    margin = margin < FX_SEC(2) ? 2 * margin : margin;
    int64_t due = fx_now() + margin;
    open_with(1, SLEEPERS);
    start_many(sleep_until, &due, SLEEPERS);
    start_computing(SLICE);
    bool began_in_time = fx_now() < due;
    return arrived_within(3) && began_in_time;
}

TEST(sleepers_that_are_due_together_wake_together) {
    EVENTUALLY(sleepers_keep_up());
}

static int await_input(void *fd) {
    return fx_wait_fd(*(int *)fd, POLLIN, FX_FOREVER) || arrive(NULL);
}

static bool descriptors_keep_up(void) {
    enum {
        READERS = 8 * 33
    };
    int ends[2];
    int copies[READERS];
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    open_with(1, READERS);
    for (int i = 0; i < READERS; i++) {
        copies[i] = dup(ends[0]);
        start_many(await_input, &copies[i], 1);
    }
    start_computing(SLICE);
    close(ends[1]);
    bool kept_up = arrived_within(3);
    for (int i = 0; i < READERS; i++)
        close(copies[i]);
    close(ends[0]);
    return kept_up;
}

TEST(descriptors_that_are_ready_together_are_served_together) {
    EVENTUALLY(descriptors_keep_up());
}

static int respawn(void *unused) {
    return atomic_load(&done) ? 0 : fx_executor_execute(executor, respawn, NULL);
}

TEST(endless_new_tasks_do_not_starve_the_fiber_in_turn) {
    open_with(1, 0);
    start_computing(FX_MS(1));
    start_many(respawn, NULL, 10);
    int before = slices;
    EVENTUALLY(slices > before + 20);
    done = true;
    assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
}

static atomic_int computing_on;

static int compute_on_one_carrier(void *unused) {
    computing_on = fx_worker_index();
    return compute(&(int64_t){FX_US(100)});
}

/* While tasks are known to be short, a child goes to the deque of its parent's carrier. */
static int block_on_child(void *blocked) {
    if (fx_worker_index() == computing_on)
        return 0;
    fx_worker *worker = fx__current->worker;
    sem_t posted;
    sem_init(&posted, 0, 0);
    atomic_store(&worker->sched->job_time, 1);
    CHECK(fx_executor_execute(executor, post, &posted) == 0);
    sem_await(&posted);
    return count_up(blocked);
}

TEST(its_carrier_takes_a_task_from_behind_a_blocked_peer) {
    atomic_int blocked = 0;
    open_with(2, 0);
    start_many(compute_on_one_carrier, NULL, 1);
    EVENTUALLY(slices > 0);
    while (blocked < 20)
        assert_int_equal(finish(submit_run(executor, block_on_child, &blocked)), 0);
}

int main(void) {
    first_slice = -1;
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(new_tasks_do_not_wait_a_slice_each),
        cmocka_unit_test(sleepers_that_are_due_together_wake_together),
        cmocka_unit_test(descriptors_that_are_ready_together_are_served_together),
        cmocka_unit_test_teardown(endless_new_tasks_do_not_starve_the_fiber_in_turn, close_all),
        cmocka_unit_test_teardown(its_carrier_takes_a_task_from_behind_a_blocked_peer, close_all),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
