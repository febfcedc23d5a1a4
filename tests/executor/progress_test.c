/* No stranded work, fairness and quiet. */
#include "tests/support/executor_kit.h"

#include "core/executor/pool/pool.h"

static fx_executor *pool;

static int nest(void *depth) {
    int below = *(int *)depth - 1;
    if (below < 0)
        return 0;
    fx_future *child = submit_run(pool, nest, &below);
    int result = fx_future_get(child, FX_FOREVER, NULL);
    fx_future_release(child);
    return result;
}

TEST(the_only_worker_runs_the_child_that_it_waits_for) {
    pool = make(sized(1, 1, 1));
    int depth = 128;
    assert_int_equal(finish(submit_run(pool, nest, &depth)), 0);
    assert_int_equal(fx_executor_await_idle(pool, KIT_PATIENCE), 0);
    assert_int_equal(stats_of(pool).completed, depth + 1);
    assert_int_equal(stats_of(pool).queued, 0);
    fx_executor_destroy(pool);
}

static int wait_with_timeout(void *runs) {
    fx_future *child = submit_run(pool, count_up, runs);
    CHECK(fx_future_get(child, FX_MS(1), NULL) == -ETIMEDOUT);
    fx_future_release(child);
    return atomic_load((atomic_int *)runs);
}

TEST(a_timed_get_runs_nothing) {
    pool = make(sized(1, 1, 1));
    atomic_int runs = 0;
    assert_int_equal(finish(submit_run(pool, wait_with_timeout, &runs)), 0);
    fx_executor_destroy(pool);
    assert_int_equal(runs, 1);
}

static int block_on_child(void *semaphore) {
    CHECK(fx_executor_execute(pool, post, semaphore) == 0);
    sem_await(semaphore);
    return 0;
}

TEST(a_child_runs_while_its_parent_blocks_and_the_others_sleep) {
    pool = make(sized(3, 3, 10));
    assert_int_equal(fx_executor_prestart_all(pool), 3);
    sem_t done;
    sem_init(&done, 0, 0);
    for (long i = 0; i < kit_rounds(10000); i++)
        assert_int_equal(finish(submit_run(pool, block_on_child, &done)), 0);
    fx_executor_destroy(pool);
}

static int await_post(void *semaphore) {
    sem_await(semaphore);
    return 0;
}

TEST(a_task_is_not_stranded_in_the_batch_of_a_blocked_worker) {
    for (int round = 0; round < 200; round++) {
        pool = make(sized(2, 2, 4096));
        sem_t done;
        sem_init(&done, 0, 0);
        for (int i = 0; i < 1000 + round; i++)
            assert_int_equal(fx_executor_execute(pool, do_nothing, NULL), 0);
        assert_int_equal(fx_executor_execute(pool, await_post, &done), 0);
        assert_int_equal(fx_executor_execute(pool, post, &done), 0);
        /* Shutdown must not send away the worker that the blocked one needs. */
        if (round % 2)
            assert_int_equal(fx_executor_await_idle(pool, KIT_PATIENCE), 0);
        fx_executor_destroy(pool);
    }
}

/* Awake, if it can be, when the task ends. */
static void await_hot(sem_t *semaphore) {
    for (int i = 0; i < 500; i++) {
        if (sem_trywait(semaphore) == 0)
            return;
        fx__pause();
    }
    sem_await(semaphore);
}

static void submit_one_at_a_time(fx_executor_config config, long rounds) {
    int64_t usual = atomic_exchange(&fx__spin_limit, 0);
    config.rejection = FX_REJECT_BLOCK;
    pool = make(config);
    sem_t ran;
    sem_init(&ran, 0, 0);
    for (long i = 0; i < rounds; i++) {
        assert_int_equal(fx_executor_execute(pool, post, &ran), 0);
        await_hot(&ran);
        /* Sweeps the next submit across the worker's way to sleep. */
        for (long pause = i % 8; pause > 0; pause--)
            fx__pause();
    }
    fx_executor_destroy(pool);
    atomic_store(&fx__spin_limit, usual);
}

TEST(a_submit_just_as_the_last_worker_parks_is_run) {
    submit_one_at_a_time(sized(1, 1, 4), kit_rounds(1000000));
    submit_one_at_a_time(sized(3, 3, 4), kit_rounds(100000));
}

TEST(a_submit_just_as_the_last_worker_retires_is_run) {
    for (int capacity = 0; capacity <= 1; capacity++) {
        fx_executor_config config = sized(0, 1, capacity);
        config.keep_alive = capacity ? 0 : FX_US(1);
        submit_one_at_a_time(config, kit_rounds(10000));
    }
}

static int resubmit(void *arg) {
    int error = fx_executor_execute(pool, resubmit, arg);
    return error == -ESHUTDOWN ? 0 : error;
}

TEST(an_outside_task_starts_among_tasks_that_resubmit_for_ever) {
    pool = make(sized(2, 2, 1000));
    for (int i = 0; i < 100; i++)
        assert_int_equal(fx_executor_execute(pool, resubmit, NULL), 0);
    for (int i = 0; i < 50; i++)
        assert_int_equal(finish(submit_run(pool, do_nothing, NULL)), 0);
    fx_executor_destroy(pool);
}

static atomic_int later_runs;

static int count_overtakers(void *seen) {
    atomic_store((atomic_int *)seen, atomic_load(&later_runs));
    return 0;
}

TEST(a_task_behind_a_blocked_one_is_overtaken_a_bounded_number_of_times) {
    enum {
        W = 2,
        LATER = 100000
    };
    pool = make(sized(W, W, FX_UNBOUNDED));
    gate start;
    gate blocker;
    gate_init(&blocker);
    occupy(pool, &start, W);
    atomic_int seen = -1;
    for (int i = 0; i < 3000; i++)
        assert_int_equal(fx_executor_execute(pool, do_nothing, NULL), 0);
    assert_int_equal(fx_executor_execute(pool, gate_task, &blocker), 0);
    assert_int_equal(fx_executor_execute(pool, count_overtakers, &seen), 0);
    for (int i = 0; i < LATER; i++)
        assert_int_equal(fx_executor_execute(pool, count_up, &later_runs), 0);
    /* One worker at a time, so that the kernel cannot stop either between a claim and a start. */
    gate_open(&start, 1);
    gate_await(&blocker, 1);
    gate_open(&start, 1);
    EVENTUALLY(atomic_load(&seen) >= 0);
    assert_in_range(seen, 0, W * (W + 3) * FX_BATCH_LIMIT);
    gate_open(&blocker, 1);
    fx_executor_destroy(pool);
}

static int sleep_briefly(void *arg) {
    (void)arg;
    return fx_sleep(FX_US(100));
}

TEST(the_batch_drops_to_one_once_tasks_are_long) {
    pool = make(sized(1, 1, 4096));
    gate g;
    occupy(pool, &g, 1);
    for (int i = 0; i < 2000; i++)
        assert_int_equal(fx_executor_execute(pool, do_nothing, NULL), 0);
    for (int i = 0; i < 2 * FX_BATCH_LIMIT + 8; i++)
        assert_int_equal(fx_executor_execute(pool, sleep_briefly, NULL), 0);
    for (int i = 0; i < 2; i++)
        assert_int_equal(fx_executor_execute(pool, gate_task, &g), 0);
    gate_open(&g, 1);
    gate_await(&g, 1);
    assert_int_equal(fx__inbox_depth(&pool->sched->inbox), 1);
    gate_open(&g, 2);
    fx_executor_destroy(pool);
}

static int sleepers(void) {
    return (int)(uint32_t)atomic_load(&pool->sched->idle.counts);
}

TEST(an_idle_pool_makes_no_wake_ups) {
    pool = make(sized(4, 4, 100));
    for (int i = 0; i < 100; i++)
        assert_int_equal(fx_executor_execute(pool, do_nothing, NULL), 0);
    assert_int_equal(fx_executor_await_idle(pool, KIT_PATIENCE), 0);
    for (unsigned i = 0; i < 4; i++)
        EVENTUALLY(atomic_load(&fx__worker_at(pool->sched, i)->waiter.parker.state) == FX_PARKED);
    EVENTUALLY(sleepers() == 4);
    uint64_t parks = stats_of(pool).parks;
    fx_sleep(FX_MS(100)); /* the thing tested is that time passes and nothing happens */
    assert_int_equal(stats_of(pool).parks, parks);
    fx_executor_destroy(pool);
}

TEST(the_queue_shrinks_after_a_burst) {
    pool = make(sized(1, 1, FX_UNBOUNDED));
    gate g;
    occupy(pool, &g, 1);
    for (int i = 0; i < 4 * FX_RING_KEPT; i++)
        assert_int_equal(fx_executor_execute(pool, do_nothing, NULL), 0);
    fx_inbox *inbox = &pool->sched->inbox;
    assert_true(atomic_load(&inbox->ring)->size > FX_RING_KEPT);
    gate_open(&g, 1);
    EVENTUALLY(atomic_load(&inbox->ring)->size == inbox->least_size);
    fx_executor_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_only_worker_runs_the_child_that_it_waits_for),
        cmocka_unit_test(a_timed_get_runs_nothing),
        cmocka_unit_test(a_child_runs_while_its_parent_blocks_and_the_others_sleep),
        cmocka_unit_test(a_task_is_not_stranded_in_the_batch_of_a_blocked_worker),
        cmocka_unit_test(a_submit_just_as_the_last_worker_parks_is_run),
        cmocka_unit_test(a_submit_just_as_the_last_worker_retires_is_run),
        cmocka_unit_test(an_outside_task_starts_among_tasks_that_resubmit_for_ever),
        cmocka_unit_test(a_task_behind_a_blocked_one_is_overtaken_a_bounded_number_of_times),
        cmocka_unit_test(the_batch_drops_to_one_once_tasks_are_long),
        cmocka_unit_test(an_idle_pool_makes_no_wake_ups),
        cmocka_unit_test(the_queue_shrinks_after_a_burst),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
