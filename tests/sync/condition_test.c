/* The condition variable. */
#include "tests/sync/kit.h"

static fx_mutex *mutex;
static fx_condition *condition;

static void make_both(void) {
    assert_int_equal(fx_mutex_create(&mutex), 0);
    assert_int_equal(fx_condition_create(&condition), 0);
}

static void destroy_both(void) {
    fx_condition_destroy(condition);
    fx_mutex_destroy(mutex);
}

static void lock(void) {
    CHECK(fx_mutex_lock(mutex, FX_FOREVER) == 0);
}

static void unlock(void) {
    CHECK(fx_mutex_unlock(mutex) == 0);
}

/* Gives its result to `seen` too, since a cancelled future keeps none. */
static int wait_once(void *seen) {
    lock();
    int error = fx_condition_wait(condition, mutex, FX_FOREVER);
    if (seen)
        *(int *)seen = error;
    unlock();
    return error;
}

TEST(bad_arguments_are_refused) {
    make_both();
    assert_int_equal(fx_condition_create(NULL), -EINVAL);
    assert_int_equal(fx_condition_wait(NULL, mutex, 0), -EINVAL);
    assert_int_equal(fx_condition_wait(condition, NULL, 0), -EINVAL);
    assert_int_equal(fx_condition_signal(NULL), -EINVAL);
    assert_int_equal(fx_condition_broadcast(NULL), -EINVAL);
    assert_int_equal(fx_condition_wait(condition, mutex, FX_FOREVER), -EPERM);
    fx_condition_destroy(NULL);
    destroy_both();
}

static int time_out(void *unused) {
    lock();
    int64_t start = fx_now();
    CHECK(fx_condition_wait(condition, mutex, 0) == -ETIMEDOUT);
    CHECK(fx_condition_wait(condition, mutex, FX_MS(2)) == -ETIMEDOUT);
    CHECK(fx_now() - start >= FX_MS(2));
    unlock();
    return 0;
}

TEST(a_signal_with_no_waiter_is_forgotten) {
    make_both();
    assert_int_equal(fx_condition_signal(condition), 0);
    assert_int_equal(fx_condition_broadcast(condition), 0);
    run_together(time_out, NULL);
    destroy_both();
}

TEST(a_signal_wakes_the_oldest_and_a_broadcast_the_rest) {
    fx_future *futures[TASKS];
    make_both();
    for (int i = 0; i < TASKS; i++)
        futures[i] = start_waiting(wait_once, NULL);
    fx_condition_signal(condition);
    finish_all(futures, 1, 0);
    assert_int_equal(fx_future_get(futures[1], FX_MS(2), NULL), -ETIMEDOUT);
    fx_condition_broadcast(condition);
    finish_all(futures + 1, TASKS - 1, 0);
    destroy_both();
}

TEST(an_interrupted_wait_still_takes_the_mutex_back) {
    int seen = 0;
    make_both();
    fx_future *waiter = start_waiting(wait_once, &seen);
    lock();
    fx_future_cancel(waiter, true);
    fx_future_release(waiter);
    assert_int_equal(fx_executor_await_idle(waiters, FX_MS(2)), -ETIMEDOUT);
    assert_int_equal(seen, 0);
    unlock();
    assert_int_equal(fx_executor_await_idle(waiters, KIT_PATIENCE), 0);
    assert_int_equal(seen, -EINTR);
    destroy_both();
}

TEST(a_signal_is_not_lost_to_a_waiter_that_is_leaving) {
    make_both();
    for (long round = kit_rounds(60); round > 0; round--) {
        int first = 1;
        fx_future *leaver = start_waiting(wait_once, &first);
        fx_future *stayer = start_waiting(wait_once, NULL);
        fx_future_cancel(leaver, true);
        fx_future_release(leaver);
        fx_condition_signal(condition);
        for (bool left = false; !left; fx_yield()) {
            lock();
            left = first != 1;
            unlock();
        }
        if (first == 0)
            fx_condition_signal(condition);
        finish_all(&stayer, 1, 0);
    }
    assert_int_equal(fx_executor_await_idle(waiters, KIT_PATIENCE), 0);
    destroy_both();
}

static int meet_often(void *arg) {
    long *arrivals = arg;
    for (long round = 1; round <= kit_rounds(1000); round++) {
        lock();
        if (++*arrivals == round * (TASKS + 1))
            fx_condition_broadcast(condition);
        while (*arrivals < round * (TASKS + 1))
            fx_condition_wait(condition, mutex, round % 2 ? FX_FOREVER : FX_US(round % 30 + 1));
        unlock();
    }
    return 0;
}

TEST(tasks_and_a_thread_meet_again_and_again) {
    long arrivals = 0;
    side_thread side;
    make_both();
    side_start(&side, meet_often, &arrivals);
    run_together(meet_often, &arrivals);
    side_join(&side);
    assert_int_equal(arrivals, kit_rounds(1000) * (TASKS + 1));
    destroy_both();
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(a_signal_with_no_waiter_is_forgotten),
        cmocka_unit_test(a_signal_wakes_the_oldest_and_a_broadcast_the_rest),
        cmocka_unit_test(an_interrupted_wait_still_takes_the_mutex_back),
        cmocka_unit_test(a_signal_is_not_lost_to_a_waiter_that_is_leaving),
        cmocka_unit_test(tasks_and_a_thread_meet_again_and_again),
    };
    return RUN_ON_EACH_KIND(tests);
}
