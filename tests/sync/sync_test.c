/* The semaphore, the latch and the mutex. */
#include "core/sync/mutex.h"
#include "tests/sync/kit.h"

#include <limits.h>
#include <string.h>

static fx_semaphore *semaphore;
static fx_latch *latch;
static fx_mutex *mutex;

static int acquire(void *unused) {
    return fx_semaphore_acquire(semaphore, FX_FOREVER);
}

static int release(void *which) {
    return fx_semaphore_release(which);
}

static int await_latch(void *unused) {
    return fx_latch_wait(latch, FX_FOREVER);
}

static int count_down(void *which) {
    return fx_latch_count_down(which);
}

static int lock(void *unused) {
    return fx_mutex_lock(mutex, FX_FOREVER);
}

static int unlock(void *unused) {
    return fx_mutex_unlock(mutex);
}

TEST(bad_arguments_are_refused) {
    assert_int_equal(fx_semaphore_create(&semaphore, -1), -EINVAL);
    assert_non_null(strstr(fx_error_detail(), "permits (-1)"));
    assert_int_equal(fx_latch_create(&latch, -1), -EINVAL);
    int results[] = {
        fx_semaphore_create(NULL, 1), fx_semaphore_acquire(NULL, 0), fx_semaphore_release(NULL),
        fx_semaphore_available(NULL), fx_latch_create(NULL, 1),      fx_latch_count_down(NULL),
        fx_latch_wait(NULL, 0),       (int)fx_latch_count(NULL),     fx_mutex_create(NULL),
        fx_mutex_lock(NULL, 0),       fx_mutex_unlock(NULL)};
    for (size_t i = 0; i < sizeof results / sizeof *results; i++)
        assert_int_equal(results[i], -EINVAL);
    fx_semaphore_destroy(NULL);
    fx_latch_destroy(NULL);
    fx_mutex_destroy(NULL);
}

TEST(permits_are_counted_and_do_not_overflow) {
    assert_int_equal(fx_semaphore_create(&semaphore, INT_MAX), 0);
    assert_int_equal(fx_semaphore_release(semaphore), -EOVERFLOW);
    assert_int_equal(fx_semaphore_acquire(semaphore, 0), 0);
    assert_int_equal(fx_semaphore_available(semaphore), INT_MAX - 1);
    assert_int_equal(fx_semaphore_release(semaphore), 0);
    fx_semaphore_destroy(semaphore);
}

static void make_all_closed(void) {
    assert_int_equal(fx_semaphore_create(&semaphore, 0), 0);
    assert_int_equal(fx_latch_create(&latch, 1), 0);
    assert_int_equal(fx_mutex_create(&mutex), 0);
    assert_int_equal(lock(NULL), 0);
}

static void destroy_all(void) {
    fx_semaphore_destroy(semaphore);
    fx_latch_destroy(latch);
    fx_mutex_destroy(mutex);
}

static int time_out_on_each(void *timeout) {
    int64_t each = *(int64_t *)timeout;
    int64_t start = fx_now();
    CHECK(fx_semaphore_acquire(semaphore, each) == -ETIMEDOUT);
    CHECK(fx_latch_wait(latch, each) == -ETIMEDOUT);
    CHECK(fx_mutex_lock(mutex, each) == -ETIMEDOUT);
    CHECK((fx_now() - start) / 3 >= each);
    return 0;
}

TEST(waits_time_out_no_earlier_than_asked) {
    make_all_closed();
    int64_t timeouts[] = {INT64_MIN, 0, 1, FX_MS(2)};
    for (size_t i = 0; i < sizeof timeouts / sizeof *timeouts; i++)
        run_together(time_out_on_each, &timeouts[i]);
    assert_int_equal(fx_semaphore_release(semaphore), 0);
    assert_int_equal(fx_semaphore_available(semaphore), 1);
    destroy_all();
}

TEST(waits_are_interruptible) {
    make_all_closed();
    for (int round = 0; round < 50; round++) {
        assert_int_equal(result_when_interrupted(acquire, NULL), -EINTR);
        assert_int_equal(result_when_interrupted(await_latch, NULL), -EINTR);
        assert_int_equal(result_when_interrupted(lock, NULL), -EINTR);
    }
    destroy_all();
}

TEST(permits_go_to_waiters_in_order_and_not_to_a_newcomer) {
    assert_int_equal(fx_semaphore_create(&semaphore, 0), 0);
    fx_future *futures[TASKS];
    for (int i = 0; i < TASKS; i++)
        futures[i] = start_waiting(acquire, NULL);
    for (int i = 0; i < TASKS; i++) {
        assert_int_equal(fx_semaphore_release(semaphore), 0);
        assert_int_equal(fx_semaphore_acquire(semaphore, 0), -ETIMEDOUT);
        assert_int_equal(finish(futures[i]), 0);
    }
    fx_semaphore_destroy(semaphore);
}

static int borrow_impatiently(void *inside) {
    for (long i = kit_rounds(4000); i > 0; i--) {
        if (fx_semaphore_acquire(semaphore, FX_US(i % 60)) != 0)
            continue;
        CHECK(atomic_fetch_add((atomic_int *)inside, 1) < 2);
        if (i % 8 == 0)
            fx_sleep(FX_US(10));
        atomic_fetch_sub((atomic_int *)inside, 1);
        fx_semaphore_release(semaphore);
    }
    return 0;
}

TEST(no_permit_is_lost_or_made_when_timeouts_race_with_releases) {
    atomic_int inside = 0;
    assert_int_equal(fx_semaphore_create(&semaphore, 2), 0);
    run_together(borrow_impatiently, &inside);
    assert_int_equal(fx_semaphore_available(semaphore), 2);
    fx_semaphore_destroy(semaphore);
}

static int meet(void *unused) {
    fx_latch_count_down(latch);
    return await_latch(NULL);
}

TEST(a_latch_opens_for_all_and_stays_open) {
    assert_int_equal(fx_latch_create(&latch, TASKS), 0);
    assert_int_equal(fx_latch_count(latch), TASKS);
    run_together(meet, NULL);
    run_together(meet, NULL);
    assert_int_equal(fx_latch_count(latch), 0);
    fx_latch_destroy(latch);
}

TEST(a_waiter_may_destroy_what_it_waited_on_at_once) {
    for (long round = kit_rounds(10000); round > 0; round--) {
        assert_int_equal(fx_semaphore_create(&semaphore, 0), 0);
        assert_int_equal(fx_executor_execute(waiters, release, semaphore), 0);
        assert_int_equal(acquire(NULL), 0);
        fx_semaphore_destroy(semaphore);

        assert_int_equal(fx_latch_create(&latch, 2), 0);
        assert_int_equal(fx_executor_execute(waiters, count_down, latch), 0);
        assert_int_equal(fx_executor_execute(waiters, count_down, latch), 0);
        assert_int_equal(await_latch(NULL), 0);
        fx_latch_destroy(latch);
    }
}

static int add_across_a_wait(void *total) {
    for (int i = 0; i < 200; i++) {
        CHECK(lock(NULL) == 0);
        int seen = *(int *)total;
        fx_sleep(i % 4 ? 0 : FX_US(5));
        *(int *)total = seen + 1;
        CHECK(unlock(NULL) == 0);
    }
    return 0;
}

TEST(a_mutex_excludes_tasks_and_threads_across_waits) {
    int total = 0;
    side_thread side;
    assert_int_equal(fx_mutex_create(&mutex), 0);
    side_start(&side, add_across_a_wait, &total);
    run_together(add_across_a_wait, &total);
    side_join(&side);
    assert_int_equal(total, (TASKS + 1) * 200);
    fx_mutex_destroy(mutex);
}

TEST(a_mutex_knows_its_holder) {
    make_all_closed();
    assert_int_equal(lock(NULL), -EDEADLK);
    assert_int_equal(result_when_interrupted(unlock, NULL), -EPERM);
    assert_int_equal(unlock(NULL), 0);
    assert_int_equal(unlock(NULL), -EPERM);
    destroy_all();
}

static int lock_and_unlock(void *entered) {
    int error = lock(NULL);
    if (error)
        return error;
    count_up(entered);
    return unlock(NULL);
}

/* Never waits or yields, so a fiber on its carrier gets no try of its own. */
static int relock_until_others_enter(void *entered) {
    CHECK(lock(NULL) == 0);
    CHECK(await_latch(NULL) == 0);
    for (int64_t start = fx_now(); atomic_load((atomic_int *)entered) < TASKS;) {
        CHECK(fx_now() - start < KIT_PATIENCE);
        CHECK(unlock(NULL) == 0 && lock(NULL) == 0);
    }
    return unlock(NULL);
}

TEST(a_task_that_locks_again_at_once_starves_nobody) {
    atomic_int entered = 0;
    assert_int_equal(fx_mutex_create(&mutex), 0);
    assert_int_equal(fx_latch_create(&latch, 1), 0);
    fx_future *futures[TASKS + 1] = {start_waiting(relock_until_others_enter, &entered)};
    for (int i = 1; i <= TASKS; i++)
        futures[i] = start_waiting(lock_and_unlock, &entered);
    fx_latch_count_down(latch);
    finish_all(futures, TASKS + 1, 0);
    fx_latch_destroy(latch);
    fx_mutex_destroy(mutex);
}

static int lock_and_hold(void *unused) {
    CHECK(lock(NULL) == 0 && await_latch(NULL) == 0);
    return unlock(NULL);
}

TEST(an_overdue_waiter_is_handed_the_mutex) {
    make_all_closed();
    fx_future *waiter = start_waiting(lock_and_hold, NULL);
    fx_sleep(FX_MS(2));
    assert_int_equal(unlock(NULL), 0);
    assert_int_equal(fx_mutex_lock(mutex, 0), -ETIMEDOUT);
    fx_latch_count_down(latch);
    assert_int_equal(finish(waiter), 0);
    destroy_all();
}

/* On one carrier, so the waiter cannot run between the unlock and the try. */
static int overtake_a_new_waiter(void *fibers) {
    atomic_int entered = 0;
    for (bool overtook = false; !overtook;) {
        CHECK(lock(NULL) == 0);
        int64_t start = fx_now();
        fx_future *waiter = submit_run(fibers, lock_and_unlock, &entered);
        fx_sleep(FX_US(50));
        CHECK(unlock(NULL) == 0);
        overtook = fx_mutex_lock(mutex, 0) == 0 && unlock(NULL) == 0;
        CHECK(overtook || fx_now() - start >= FX_MS(1));
        CHECK(finish(waiter) == 0);
    }
    return 0;
}

TEST(a_running_task_takes_a_free_mutex_ahead_of_a_new_waiter) {
    fx_executor *fibers = make_fibers(on_carriers(1));
    assert_int_equal(fx_mutex_create(&mutex), 0);
    assert_int_equal(finish(submit_run(fibers, overtake_a_new_waiter, fibers)), 0);
    fx_executor_destroy(fibers);
    fx_mutex_destroy(mutex);
}

static int lock_briefly(void *unused) {
    int error = fx_mutex_lock(mutex, FX_MS(20));
    return error ? error : unlock(NULL);
}

/* Unlocks while its carrier has a fiber at the head of the queue, and keeps that from running. */
static int unlock_and_block_the_carrier(void *fibers) {
    atomic_int entered = 0;
    side_thread timed;
    CHECK(lock(NULL) == 0);
    int64_t start = fx_now();
    fx_future *oldest = submit_run(fibers, lock_and_unlock, &entered);
    while (!fx__has_waiters(&mutex->queue))
        fx_yield();
    side_start(&timed, lock_briefly, NULL);
    while (fx_now() - start < FX_US(500))
        sched_yield();
    CHECK(unlock(NULL) == 0);
    bool maybe_handed_over = fx_now() - start >= FX_MS(1);
    CHECK(side_join(&timed) == 0 || maybe_handed_over);
    return finish(oldest);
}

TEST(a_wait_does_not_time_out_on_a_free_mutex) {
    fx_executor *fibers = make_fibers(on_carriers(1));
    assert_int_equal(fx_mutex_create(&mutex), 0);
    assert_int_equal(finish(submit_run(fibers, unlock_and_block_the_carrier, fibers)), 0);
    fx_executor_destroy(fibers);
    fx_mutex_destroy(mutex);
}

typedef struct {
    int guarded;
    atomic_int entered;
} tallies;

static int lock_impatiently(void *arg) {
    tallies *t = arg;
    for (long i = kit_rounds(3000); i > 0; i--) {
        if (fx_mutex_lock(mutex, i % 3 ? FX_US(i % 60) : FX_FOREVER) != 0)
            continue;
        int seen = t->guarded;
        if (i % 32 == 0)
            fx_sleep(FX_US(10));
        t->guarded = seen + 1;
        count_up(&t->entered);
        CHECK(unlock(NULL) == 0);
    }
    return 0;
}

TEST(a_waiter_that_gives_up_strands_no_other) {
    tallies t = {0};
    assert_int_equal(fx_mutex_create(&mutex), 0);
    run_together(lock_impatiently, &t);
    assert_int_equal(t.guarded, atomic_load(&t.entered));
    assert_int_equal(fx_mutex_lock(mutex, 0), 0);
    fx_mutex_destroy(mutex);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(permits_are_counted_and_do_not_overflow),
        cmocka_unit_test(waits_time_out_no_earlier_than_asked),
        cmocka_unit_test(waits_are_interruptible),
        cmocka_unit_test(permits_go_to_waiters_in_order_and_not_to_a_newcomer),
        cmocka_unit_test(no_permit_is_lost_or_made_when_timeouts_race_with_releases),
        cmocka_unit_test(a_latch_opens_for_all_and_stays_open),
        cmocka_unit_test(a_waiter_may_destroy_what_it_waited_on_at_once),
        cmocka_unit_test(a_mutex_excludes_tasks_and_threads_across_waits),
        cmocka_unit_test(a_mutex_knows_its_holder),
        cmocka_unit_test(a_task_that_locks_again_at_once_starves_nobody),
        cmocka_unit_test(an_overdue_waiter_is_handed_the_mutex),
        cmocka_unit_test(a_running_task_takes_a_free_mutex_ahead_of_a_new_waiter),
        cmocka_unit_test(a_wait_does_not_time_out_on_a_free_mutex),
        cmocka_unit_test(a_waiter_that_gives_up_strands_no_other),
    };
    return RUN_ON_EACH_KIND(tests);
}
