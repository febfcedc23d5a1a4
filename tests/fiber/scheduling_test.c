/* Who runs when and where, and what a fiber keeps across a wait. */
#include "tests/support/waiting_kit.h"

#include <fcntl.h>
#include <fenv.h>
#include <unistd.h>

static fx_executor *executor;
static fx_latch *latch;

static void open_with(int carriers, int64_t latch_count) {
    executor = make_fibers(on_carriers(carriers));
    assert_int_equal(fx_latch_create(&latch, latch_count), 0);
}

static int close_all(void **state) {
    int error = fx_executor_destroy(executor);
    fx_latch_destroy(latch);
    return error;
}

static void run_all(fx_run_fn fn, void *arg, long count) {
    for (long i = 0; i < count; i++)
        assert_int_equal(fx_executor_execute(executor, fn, arg), 0);
    assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
    assert_int_equal(stats_of(executor).failed, 0);
}

static int meet(void *unused) {
    fx_latch_count_down(latch);
    return fx_latch_wait(latch, FX_FOREVER);
}

static int descend(void *depth) {
    return --*(long *)depth > 0 ? finish(submit_run(executor, descend, depth)) : 0;
}

TEST(a_get_frees_the_only_carrier_to_any_depth) {
    long depth = kit_rounds(4000);
    open_with(1, 0);
    run_all(descend, &depth, 1);
    assert_int_equal(depth, 0);
}

static int sleep_a_while(void *seed) {
    int64_t span = FX_US(atomic_fetch_add((atomic_int *)seed, 7919) % 5000);
    int64_t start = fx_now();
    return fx_sleep(span) || fx_now() - start < span;
}

static int sleep_for_ages(void *unused) {
    return fx_sleep(FX_FOREVER - 1);
}

TEST(sleeps_end_and_never_early_beside_an_endless_one) {
    atomic_int seed = 0;
    open_with(1, 0);
    fx_future *endless = submit_run(executor, sleep_for_ages, NULL);
    fx_future *futures[200];
    for (int i = 0; i < 200; i++)
        futures[i] = submit_run(executor, sleep_a_while, &seed);
    for (int i = 0; i < 200; i++)
        assert_int_equal(finish(futures[i]), 0);
    assert_true(fx_future_cancel(endless, true));
    fx_future_release(endless);
}

static int take_turns(void *turn) {
    meet(NULL);
    for (int i = 0; i < 100; i++) {
        int before = ++*(int *)turn;
        fx_yield();
        CHECK(i == 0 || i == 99 || *(int *)turn == before + 4);
    }
    return 0;
}

TEST(a_yield_gives_every_other_ready_fiber_one_turn) {
    int turn = 0;
    open_with(1, 5);
    run_all(take_turns, &turn, 5);
    assert_int_equal(turn, 500);
    fx_yield();
}

static atomic_bool done;

static int yield_until_done(void *unused) {
    while (!atomic_load(&done))
        fx_yield();
    return 0;
}

static int respawn_until_done(void *unused) {
    return atomic_load(&done) ? 0 : fx_executor_execute(executor, respawn_until_done, NULL);
}

static int wait_in_every_way(void *fd) {
    return fx_sleep(FX_MS(1)) || meet(NULL) || fx_wait_fd(*(int *)fd, POLLIN, FX_FOREVER);
}

static void assert_nothing_starves_beside(fx_run_fn hog) {
    int ends[2];
    assert_int_equal(pipe2(ends, O_NONBLOCK), 0);
    done = false;
    open_with(1, 2);
    assert_int_equal(fx_executor_execute(executor, hog, NULL), 0);
    fx_future *future = submit_run(executor, wait_in_every_way, &ends[0]);
    EVENTUALLY(fx_latch_count(latch) == 1);
    fx_latch_count_down(latch);
    assert_int_equal(fx_future_get(future, FX_MS(5), NULL), -ETIMEDOUT);
    close(ends[1]);
    assert_int_equal(finish(future), 0);
    done = true;
    assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
    close(ends[0]);
}

TEST(endless_yielding_starves_nothing) {
    assert_nothing_starves_beside(yield_until_done);
}

TEST(an_endless_stream_of_tasks_starves_nothing) {
    assert_nothing_starves_beside(respawn_until_done);
}

static int await_input(void *fd) {
    return fx_wait_fd(*(int *)fd, POLLIN, FX_FOREVER);
}

TEST(a_wait_on_a_closed_descriptor_is_not_woken_by_its_successor) {
    int old[2];
    int new[2];
    assert_int_equal(pipe(old) | pipe(new), 0);
    open_with(1, 0);
    fx_future *stale = submit_run(executor, await_input, &old[0]);
    assert_int_equal(finish(submit_run(executor, do_nothing, NULL)), 0);
    assert_int_equal(dup2(new[0], old[0]), old[0]);
    close(new[1]);
    assert_int_equal(finish(submit_run(executor, await_input, &old[0])), 0);
    assert_int_equal(fx_future_get(stale, KIT_PATIENCE, NULL), FX_FAILED);
    assert_int_equal(fx_future_error(stale), -EBADF);
    fx_future_release(stale);
    assert_int_equal(close(old[0]) | close(old[1]) | close(new[0]), 0);
}

static int block_on_child(void *unused) {
    sem_t posted;
    sem_init(&posted, 0, 0);
    CHECK(fx_executor_execute(executor, post, &posted) == 0);
    sem_await(&posted);
    return 0;
}

TEST(an_unstarted_task_is_not_stranded_behind_a_blocked_carrier) {
    open_with(2, 0);
    for (long round = kit_rounds(2000); round > 0; round--)
        run_all(block_on_child, NULL, 1);
}

static int settle_down(void *counts) {
    int carrier = fx_worker_index();
    atomic_fetch_add(&((atomic_int *)counts)[carrier], 1);
    meet(NULL);
    fx_sleep(FX_US(50));
    return fx_worker_index() != carrier;
}

/* A carrier that the kernel keeps waiting is rightly passed over, so one good spread will do. */
static bool spreads(bool one_by_one) {
    enum {
        CARRIERS = 3,
        FIBERS = 150
    };
    atomic_int counts[CARRIERS] = {0};
    open_with(CARRIERS, FIBERS + 1);
    for (int i = 0; i < FIBERS; i++) {
        assert_int_equal(fx_executor_execute(executor, settle_down, counts), 0);
        EVENTUALLY(!one_by_one || fx_latch_count(latch) == FIBERS - i);
    }
    run_all(meet, NULL, 1);
    close_all(NULL);
    return counts[0] >= FIBERS / 5 && counts[1] >= FIBERS / 5 && counts[2] >= FIBERS / 5;
}

TEST(a_burst_spreads_over_all_carriers_and_stays_there) {
    EVENTUALLY(spreads(false));
}

TEST(fibers_that_arrive_one_by_one_spread_too) {
    EVENTUALLY(spreads(true));
}

TEST(a_blocked_carrier_does_not_hold_up_starts_on_a_fuller_one) {
    gate blocker;
    gate_init(&blocker);
    open_with(2, 50);
    occupy(executor, &blocker, 1);
    for (int i = 0; i < 50; i++) {
        assert_int_equal(fx_executor_execute(executor, meet, NULL), 0);
        EVENTUALLY(fx_latch_count(latch) == 49 - i);
    }
    gate_open(&blocker, 1);
    assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
}

static double third(void) {
    volatile double one = 1;
    volatile double result = one / 3;
    return result;
}

static int keep_own_state(void *counter) {
    static const int modes[] = {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO, FE_TONEAREST};
    int number = atomic_fetch_add((atomic_int *)counter, 1);
    CHECK(fegetround() == FE_TONEAREST);
    fesetround(modes[number % 4]);
    double rounded = third();
    double kept = number * 0.5;
    errno = number;
    for (int step = 0; step < 6 && number % 5; step++) {
        step % 2 ? fx_yield() : (void)fx_sleep(FX_US(100));
        CHECK(errno == number && fegetround() == modes[number % 4] && third() == rounded);
        kept += rounded > 0;
    }
    return number % 5 && kept != number * 0.5 + 6;
}

TEST(errno_and_the_rounding_mode_belong_to_the_task) {
    atomic_int counter = 0;
    open_with(1, 0);
    run_all(keep_own_state, &counter, 100);
}

static fx_semaphore *signals;

static int race_timeouts(void *received) {
    for (int i = 0; !atomic_load(&done); i++) {
        if (fx_semaphore_acquire(signals, FX_US(i % 40)) == 0)
            count_up(received);
        int64_t start = fx_now();
        CHECK(fx_sleep(FX_US(i % 3)) == 0 && fx_now() - start >= FX_US(i % 3));
    }
    return 0;
}

TEST(a_wait_that_is_signalled_as_it_expires_resumes_once) {
    atomic_int received = 0;
    long sent = kit_rounds(20000);
    done = false;
    open_with(1, 0);
    assert_int_equal(fx_semaphore_create(&signals, 0), 0);
    for (int i = 0; i < 3; i++)
        assert_int_equal(fx_executor_execute(executor, race_timeouts, &received), 0);
    for (long i = 0; i < sent; i++) {
        for (int64_t until = fx_now() + FX_US(i % 30); fx_now() < until;)
            continue;
        fx_semaphore_release(signals);
    }
    done = true;
    run_all(do_nothing, NULL, 0);
    assert_int_equal(received + fx_semaphore_available(signals), sent);
    fx_semaphore_destroy(signals);
}

TEST(an_executor_may_be_destroyed_while_its_last_waker_is_still_at_work) {
    for (long round = kit_rounds(1000); round > 0; round--) {
        side_thread waker;
        executor = make_fibers(on_carriers(1));
        assert_int_equal(fx_latch_create(&latch, 2), 0);
        assert_int_equal(fx_executor_execute(executor, meet, NULL), 0);
        side_start(&waker, meet, NULL);
        assert_int_equal(fx_executor_destroy(executor), 0);
        side_join(&waker);
        fx_latch_destroy(latch);
    }
}

static void count_slowly(size_t begin, size_t end, void *total) {
    fx_sleep(FX_US(20));
    atomic_fetch_add((atomic_int *)total, (int)(end - begin));
}

static int run_loop(void *unused) {
    atomic_int total = 0;
    return fx_parallel_for(NULL, 0, 64, 2, count_slowly, &total) || total != 64;
}

TEST(fibers_on_one_carrier_run_parallel_loops_at_once) {
    open_with(1, 0);
    run_all(run_loop, NULL, 20);
}

static bool stays_asleep(void) {
    uint64_t parks = stats_of(executor).parks;
    fx_sleep(FX_MS(100));
    return stats_of(executor).parks == parks;
}

TEST(carriers_whose_fibers_all_wait_make_no_wake_ups) {
    open_with(2, 11);
    for (int i = 0; i < 10; i++)
        assert_int_equal(fx_executor_execute(executor, meet, NULL), 0);
    EVENTUALLY(stays_asleep());
    meet(NULL);
}

#define OPENED(test) cmocka_unit_test_teardown(test, close_all)

int main(void) {
    const struct CMUnitTest tests[] = {
        OPENED(a_get_frees_the_only_carrier_to_any_depth),
        OPENED(sleeps_end_and_never_early_beside_an_endless_one),
        OPENED(a_yield_gives_every_other_ready_fiber_one_turn),
        OPENED(endless_yielding_starves_nothing),
        OPENED(an_endless_stream_of_tasks_starves_nothing),
        OPENED(a_wait_on_a_closed_descriptor_is_not_woken_by_its_successor),
        OPENED(an_unstarted_task_is_not_stranded_behind_a_blocked_carrier),
        cmocka_unit_test(a_burst_spreads_over_all_carriers_and_stays_there),
        cmocka_unit_test(fibers_that_arrive_one_by_one_spread_too),
        OPENED(a_blocked_carrier_does_not_hold_up_starts_on_a_fuller_one),
        OPENED(errno_and_the_rounding_mode_belong_to_the_task),
        OPENED(a_wait_that_is_signalled_as_it_expires_resumes_once),
        cmocka_unit_test(an_executor_may_be_destroyed_while_its_last_waker_is_still_at_work),
        OPENED(fibers_on_one_carrier_run_parallel_loops_at_once),
        OPENED(carriers_whose_fibers_all_wait_make_no_wake_ups),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
