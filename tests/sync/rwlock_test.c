/* The read-write lock. */
#include "tests/sync/kit.h"

static fx_rwlock *lock;
static fx_latch *all_inside;
static trail order;

static int read_once(void *name) {
    int error = fx_rwlock_read_lock(lock, FX_FOREVER);
    if (error)
        return error;
    trail_add(&order, name);
    return fx_rwlock_read_unlock(lock);
}

static int write_once(void *name) {
    int error = fx_rwlock_write_lock(lock, FX_FOREVER);
    if (error)
        return error;
    trail_add(&order, name);
    return fx_rwlock_write_unlock(lock);
}

static void make_lock(void) {
    atomic_store(&order.length, 0);
    assert_int_equal(fx_rwlock_create(&lock), 0);
}

static int write_unlock(void *unused) {
    return fx_rwlock_write_unlock(lock);
}

TEST(misuse_is_refused) {
    int results[] = {fx_rwlock_create(NULL), fx_rwlock_read_lock(NULL, 0),
                     fx_rwlock_read_unlock(NULL), fx_rwlock_write_lock(NULL, 0),
                     fx_rwlock_write_unlock(NULL)};
    for (size_t i = 0; i < sizeof results / sizeof *results; i++)
        assert_int_equal(results[i], -EINVAL);
    fx_rwlock_destroy(NULL);
    make_lock();
    assert_int_equal(write_unlock(NULL), -EPERM);
    assert_int_equal(fx_rwlock_write_lock(lock, 0), 0);
    assert_int_equal(fx_rwlock_read_unlock(lock), -EPERM);
    assert_int_equal(read_once(NULL), -EDEADLK);
    assert_int_equal(write_once(NULL), -EDEADLK);
    assert_int_equal(result_when_interrupted(write_unlock, NULL), -EPERM);
    assert_int_equal(write_unlock(NULL), 0);
    fx_rwlock_destroy(lock);
}

static int read_with_the_others(void *unused) {
    CHECK(fx_rwlock_read_lock(lock, FX_FOREVER) == 0);
    fx_latch_count_down(all_inside);
    CHECK(fx_latch_wait(all_inside, FX_FOREVER) == 0);
    return fx_rwlock_read_unlock(lock);
}

TEST(readers_share_it) {
    make_lock();
    assert_int_equal(fx_latch_create(&all_inside, TASKS), 0);
    run_together(read_with_the_others, NULL);
    fx_latch_destroy(all_inside);
    fx_rwlock_destroy(lock);
}

static int time_out(void *reading) {
    static const int64_t timeouts[] = {INT64_MIN, 0, 1, FX_MS(2)};
    for (size_t i = 0; i < sizeof timeouts / sizeof *timeouts; i++) {
        int64_t start = fx_now();
        CHECK((reading ? fx_rwlock_read_lock : fx_rwlock_write_lock)(lock, timeouts[i]) ==
              -ETIMEDOUT);
        CHECK(fx_now() - start >= timeouts[i]);
    }
    return 0;
}

TEST(waits_time_out_and_are_interruptible) {
    make_lock();
    assert_int_equal(fx_rwlock_read_lock(lock, 0), 0);
    run_together(time_out, NULL);
    assert_int_equal(result_when_interrupted(write_once, NULL), -EINTR);
    assert_int_equal(fx_rwlock_read_unlock(lock), 0);
    assert_int_equal(fx_rwlock_write_lock(lock, 0), 0);
    run_together(time_out, lock);
    assert_int_equal(result_when_interrupted(read_once, NULL), -EINTR);
    assert_int_equal(result_when_interrupted(write_once, NULL), -EINTR);
    assert_int_equal(write_unlock(NULL), 0);
    assert_int_equal(fx_rwlock_write_lock(lock, 0), 0);
    fx_rwlock_destroy(lock);
}

TEST(readers_and_writers_take_turns) {
    make_lock();
    assert_int_equal(fx_rwlock_read_lock(lock, 0), 0);
    fx_future *futures[4];
    futures[0] = start_waiting(write_once, "W");
    futures[1] = start_waiting(write_once, "W");
    futures[2] = start_waiting(read_once, "r");
    futures[3] = start_waiting(read_once, "r");
    assert_int_equal(fx_rwlock_read_unlock(lock), 0);
    finish_all(futures, 4, 0);
    for (int i = 0; i < 4; i++)
        assert_int_equal(*(char *)order.steps[i], "WrrW"[i]);
    fx_rwlock_destroy(lock);
}

TEST(a_writer_that_gives_up_lets_in_the_readers_that_it_barred) {
    make_lock();
    assert_int_equal(fx_rwlock_read_lock(lock, 0), 0);
    fx_future *writer = start_waiting(write_once, NULL);
    fx_future *reader = start_waiting(read_once, NULL);
    fx_future_cancel(writer, true);
    fx_future_release(writer);
    finish_all(&reader, 1, 0);
    assert_int_equal(fx_executor_await_idle(waiters, KIT_PATIENCE), 0);
    assert_int_equal(fx_rwlock_read_unlock(lock), 0);
    assert_int_equal(write_once(NULL), 0);
    fx_rwlock_destroy(lock);
}

static int use_impatiently(void *arg) {
    long *pair = arg;
    for (long i = kit_rounds(3000); i > 0; i--) {
        bool writes = i % 5 == 0;
        int64_t timeout = i % 3 ? FX_US(i % 60) : FX_FOREVER;
        if ((writes ? fx_rwlock_write_lock : fx_rwlock_read_lock)(lock, timeout) != 0)
            continue;
        long seen = writes ? ++pair[0] : pair[0];
        if (i % 32 == 0)
            fx_sleep(FX_US(10));
        CHECK(seen == (writes ? ++pair[1] : pair[1]));
        CHECK((writes ? fx_rwlock_write_unlock : fx_rwlock_read_unlock)(lock) == 0);
    }
    return 0;
}

TEST(a_writer_is_alone_through_waits_and_timeouts) {
    long pair[2] = {0};
    side_thread side;
    make_lock();
    side_start(&side, use_impatiently, pair);
    run_together(use_impatiently, pair);
    side_join(&side);
    assert_int_equal(fx_rwlock_write_lock(lock, 0), 0);
    fx_rwlock_destroy(lock);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(misuse_is_refused),
        cmocka_unit_test(readers_share_it),
        cmocka_unit_test(waits_time_out_and_are_interruptible),
        cmocka_unit_test(readers_and_writers_take_turns),
        cmocka_unit_test(a_writer_that_gives_up_lets_in_the_readers_that_it_barred),
        cmocka_unit_test(a_writer_is_alone_through_waits_and_timeouts),
    };
    return RUN_ON_EACH_KIND(tests);
}
