/* Waits from inside a family of executors. Each pool has one thread, so none may rely on another.
 */
#include "core/executor/executor.h"
#include "tests/support/queue_kit.h"

static fx_executor *parent, *first, *second;

static void open_family(fx_queue_config config) {
    parent = open_parent(1);
    first = make_queue(parent, config);
    second = make_queue(parent, config);
}

static void close_family(void) {
    assert_int_equal(fx_executor_destroy(first), 0);
    assert_int_equal(fx_executor_destroy(second), 0);
    close_parent();
}

/* Gives what fn(arg) returned as a task of the executor. */
static int result_in(fx_executor *executor, fx_run_fn fn, void *arg) {
    fx_future *future = submit_run(executor, fn, arg);
    int error = fx_future_get(future, KIT_PATIENCE, NULL);
    error = error == FX_FAILED ? fx_future_error(future) : error;
    fx_future_release(future);
    return error;
}

static int get(fx_future *future) {
    int error = fx_future_get(future, FX_FOREVER, NULL);
    error = error == FX_FAILED ? fx_future_error(future) : error;
    fx_future_release(future);
    return error;
}

static int call_on(void *executor) {
    return get(submit_run(executor, do_nothing, NULL));
}

static int pass_value(void *arg, void *value, void **result) {
    *result = value;
    return 0;
}

static int call_through_step(void *executor) {
    fx_future *source = submit_run(executor, do_nothing, NULL), *step;
    CHECK(fx_future_then(source, pass_value, NULL, &step) == 0);
    fx_future_release(source);
    return get(step);
}

static int call_through_timer(void *executor) {
    fx_future *future;
    CHECK(fx_executor_schedule(executor, echo, NULL, FX_US(300), &future) == 0);
    return get(future);
}

static int call_through_scope(void *executor) {
    fx_scope *scope;
    CHECK(fx_scope_open(&scope, executor, FX_SCOPE_ALL_SUCCEED, FX_FOREVER) == 0);
    for (int i = 0; i < 3; i++)
        CHECK(fx_scope_fork(scope, echo, NULL, NULL) == 0);
    int error = fx_scope_join(scope, NULL);
    fx_scope_close(scope);
    return error;
}

static const fx_run_fn ways[] = {call_on, call_through_step, call_through_timer,
                                 call_through_scope};

#define FOR_EACH_WAY(way)                                                                          \
    for (const fx_run_fn *way = ways; way < ways + sizeof ways / sizeof *ways; way++)

TEST(a_wait_for_a_later_task_of_the_same_serial_queue_is_refused) {
    open_family(queue_of(1, 16));
    fx_executor *below = make_queue(first, queue_of(4, 16));
    FOR_EACH_WAY(way) {
        assert_int_equal(result_in(first, *way, first), -EDEADLK);
        assert_int_equal(result_in(first, *way, below), -EDEADLK);
        assert_int_equal(result_in(below, *way, below), -EDEADLK);
        assert_int_equal(result_in(below, *way, first), -EDEADLK);
    }
    fx_executor_destroy(below);
    close_family();
}

static int race_own_task(void *unused) {
    fx_future *both[] = {submit_run(first, do_nothing, NULL), submit_run(second, do_nothing, NULL)};
    fx_future *any;
    CHECK(fx_future_first_success(both, 2, &any) == 0);
    fx_future_release(both[0]);
    fx_future_release(both[1]);
    return get(any);
}

TEST(a_race_that_another_task_can_win_is_no_deadlock) {
    open_family(queue_of(1, 16));
    assert_int_equal(result_in(first, race_own_task, NULL), 0);
    close_family();
}

TEST(waits_across_the_family_end) {
    for (fx_priority priority = FX_PRIORITY_NORMAL; priority <= FX_PRIORITY_LOW; priority++) {
        open_family(queue_at(priority));
        FOR_EACH_WAY(way) {
            assert_int_equal(result_in(first, *way, second), 0);
            assert_int_equal(result_in(first, *way, parent), 0);
            assert_int_equal(result_in(parent, *way, first), 0);
        }
        close_family();
    }
}

static int divide(void *depth) {
    if (!depth)
        return 0;
    void *less = (char *)depth - 1;
    fx_future *left = submit_run(first, divide, less), *right = submit_run(first, divide, less);
    int error = get(left);
    return get(right) | error;
}

TEST(a_bulkheads_tasks_may_wait_for_their_children) {
    open_family(queue_of(2, 4096));
    assert_int_equal(result_in(first, divide, (void *)4), 0);
    assert_int_equal(fx_executor_await_idle(first, KIT_PATIENCE), 0);
    assert_int_equal(stats_of(first).completed, 31);
    assert_int_equal(stats_of(first).queued, 0);
    close_family();
}

static int flood(void *executor) {
    int error = 0;
    for (int i = 0; i < 20 && !error; i++)
        error = fx_executor_execute(executor, do_nothing, NULL);
    return error;
}

TEST(a_wait_for_room_ends_or_is_refused) {
    fx_queue_config config = queue_of(1, 2);
    config.rejection = FX_REJECT_BLOCK;
    open_family(config);
    assert_int_equal(result_in(parent, flood, first), 0);
    assert_int_equal(result_in(second, flood, first), 0);
    assert_int_equal(result_in(first, flood, first), -EDEADLK);
    close_family();
}

TEST(a_bulkhead_wider_than_its_parent_does_not_wait_for_room_for_ever) {
    fx_queue_config config = queue_of(64, 2);
    config.rejection = FX_REJECT_BLOCK;
    open_family(config);
    assert_int_equal(result_in(first, flood, first), 0);

    fx_executor *narrow = make_queue(parent, queue_of(2, 2)), *wide = make_queue(narrow, config);
    fx_future *floods[] = {submit_run(wide, flood, wide), submit_run(wide, flood, wide)};
    assert_true(finish(floods[0]) == 0 && finish(floods[1]) == 0);
    assert_int_equal(fx_executor_destroy(wide), 0);
    assert_int_equal(fx_executor_destroy(narrow), 0);
    close_family();
}

static int use_own_queue(void *unused) {
    fx_executor *queue = make_queue(parent, queue_of(1, 64));
    atomic_int runs = 0;
    for (int phase = 1; phase <= 2; phase++) {
        for (int i = 0; i < 10; i++)
            CHECK(fx_executor_execute(queue, count_up, &runs) == 0);
        CHECK((phase == 1 ? fx_executor_await_idle(queue, FX_FOREVER)
                          : fx_executor_destroy(queue)) == 0);
        CHECK(runs == 10 * phase);
    }
    return 0;
}

static int await_end_of(void *executor) {
    CHECK(fx_executor_await_idle(executor, FX_FOREVER) == -EDEADLK);
    return fx_executor_destroy(executor);
}

TEST(a_task_may_end_any_queue_but_those_it_is_in) {
    open_family(queue_of(1, 16));
    assert_int_equal(result_in(parent, use_own_queue, NULL), 0);
    assert_int_equal(result_in(first, use_own_queue, NULL), 0);
    assert_int_equal(result_in(first, await_end_of, first), -EDEADLK);
    assert_int_equal(result_in(first, await_end_of, parent), -EDEADLK);
    close_family();
}

static int fork_after_shutdown(void *unused) {
    CHECK(fx_executor_shutdown(parent) == 0);
    CHECK(fx_executor_execute(first, do_nothing, NULL) == -ESHUTDOWN);
    return call_through_scope(first) | call_through_scope(parent);
}

TEST(accepted_work_may_still_fork) {
    open_family(queue_of(2, 16));
    assert_int_equal(result_in(first, fork_after_shutdown, NULL), 0);
    close_family();
}

static int fork_into_queues_after_shutdown(void *below) {
    CHECK(fx_executor_shutdown(parent) == 0);
    CHECK(fx_executor_execute(first, do_nothing, NULL) == -ESHUTDOWN);
    int error = call_through_scope(first) | call_through_scope(below);
    CHECK(fx_executor_await_termination(second, FX_FOREVER) == 0);
    CHECK(call_through_scope(below) == 0);
    return error;
}

TEST(a_request_in_flight_may_still_fork_into_a_bulkhead) {
    open_family(queue_of(2, 16));
    fx_executor *below = make_queue(first, queue_at(FX_PRIORITY_HIGH));
    assert_int_equal(result_in(parent, fork_into_queues_after_shutdown, below), 0);
    EVENTUALLY(fx_executor_state(parent) == FX_EXECUTOR_TERMINATED);
    assert_int_equal(fx_executor_state(below), FX_EXECUTOR_TERMINATED);
    assert_int_equal(fx_executor_destroy(below), 0);
    close_family();
}

static int await_termination_of(void *executor) {
    return fx_executor_await_termination(executor, KIT_PATIENCE);
}

TEST(a_queue_is_not_kept_open_for_a_task_that_already_awaits_its_end) {
    open_family(queue_of(1, 16));
    fx_future *waiter = submit_run(parent, await_termination_of, first);
    EVENTUALLY(fx__has_waiters(&first->changed));
    assert_int_equal(fx_executor_shutdown(parent), 0);
    assert_int_equal(get(waiter), 0);
    close_family();
}

static int awaited_from_cleanup;

static void await_first(void *unused) {
    awaited_from_cleanup = await_termination_of(first);
}

/* A shutdown reaches the newer queue first. */
TEST(a_queue_is_not_kept_open_for_a_cleanup_that_awaits_its_end) {
    parent = open_parent(1);
    fx_queue_config config = queue_of(1, 16);
    config.delayed_after_shutdown = false;
    second = make_queue(parent, config);
    first = make_queue(parent, config);
    fx_task task = {.run = do_nothing, .cleanup = await_first};
    assert_int_equal(fx_executor_schedule_task(second, &task, FX_SEC(3600), NULL), 0);
    awaited_from_cleanup = 1;
    assert_int_equal(fx_executor_shutdown(parent), 0);
    assert_int_equal(awaited_from_cleanup, 0);
    close_family();
}

static int key;

static int swap_context(void *expected) {
    CHECK(fx_context_get(&key) == expected);
    return fx_context_set(&key, &first, NULL);
}

TEST(a_context_goes_with_its_task_and_not_to_the_next) {
    open_family(queue_of(1, 16));
    barrier b;
    barrier_init(&b);
    hold(first, &b, 1);
    for (int i = 0; i < 6; i++) {
        void *value = i % 3 == 1 ? &b : NULL;
        assert_int_equal(fx_context_set(&key, value, NULL), 0);
        assert_int_equal(fx_executor_execute(first, swap_context, value), 0);
    }
    barrier_open(&b);
    assert_int_equal(fx_executor_await_idle(first, KIT_PATIENCE), 0);
    assert_int_equal(stats_of(first).completed, 7);
    assert_int_equal(stats_of(first).failed, 0);
    close_family();
    barrier_destroy(&b);
}

static int wait_for_latch(void *latch) {
    return fx_latch_wait(latch, KIT_PATIENCE);
}

/* The last task can end only after the get has returned. */
static int get_before_a_blocker(void *queue) {
    fx_latch *latch;
    CHECK(fx_latch_create(&latch, 1) == 0);
    fx_future *wanted = submit_run(queue, do_nothing, NULL);
    fx_future *blocker = submit_run(queue, wait_for_latch, latch);
    CHECK(get(wanted) == 0 && fx_latch_count_down(latch) == 0);
    int error = get(blocker);
    fx_latch_destroy(latch);
    return error;
}

TEST(a_waiter_runs_nothing_that_comes_after_its_task) {
    for (int round = 0; round < 20; round++) {
        open_family(queue_at((fx_priority)(round % 3)));
        fx_executor *inner = make_queue(first, queue_of(1, 16));
        assert_int_equal(result_in(parent, get_before_a_blocker, round % 2 ? first : inner), 0);
        assert_int_equal(fx_executor_destroy(inner), 0);
        close_family();
    }
}

/* The first task can end only after the get has returned. */
static int get_behind_a_blocker(void *queues) {
    fx_latch *latch;
    CHECK(fx_latch_create(&latch, 1) == 0);
    fx_future *blocker = submit_run(((fx_executor **)queues)[0], wait_for_latch, latch);
    CHECK(call_on(((fx_executor **)queues)[1]) == 0 && fx_latch_count_down(latch) == 0);
    int error = get(blocker);
    fx_latch_destroy(latch);
    return error;
}

TEST(a_waiter_runs_no_earlier_task_that_it_does_not_need) {
    open_family(queue_at(FX_PRIORITY_HIGH));
    fx_executor *bulkhead = make_queue(parent, queue_of(4, 16));
    fx_executor *below = make_queue(bulkhead, queue_of(1, 16));
    fx_executor *pairs[][2] = {{first, second}, {bulkhead, bulkhead}, {bulkhead, below}};
    for (int i = 0; i < 3; i++)
        assert_int_equal(result_in(parent, get_behind_a_blocker, pairs[i]), 0);
    assert_int_equal(fx_executor_destroy(below), 0);
    assert_int_equal(fx_executor_destroy(bulkhead), 0);
    close_family();
}

static int note_worker(void *index) {
    *(int *)index = fx_worker_index();
    return 0;
}

static int runs_elsewhere(void *queue) {
    int index = -1;
    CHECK(get(submit_run(queue, note_worker, &index)) == 0);
    return index == fx_worker_index() ? -EPROTO : 0;
}

TEST(a_worker_that_is_still_starting_takes_the_turn_that_it_was_started_for) {
    for (int round = 0; round < 20; round++) {
        fx_executor *pool = make(sized(8, 8, 16)), *queue = make_queue(pool, queue_of(1, 16));
        assert_int_equal(result_in(pool, runs_elsewhere, queue), 0);
        assert_int_equal(fx_executor_destroy(queue), 0);
        assert_int_equal(fx_executor_destroy(pool), 0);
    }
}

static fx_forkjoin *forkjoin;

static int wait_in_stolen_side(void *latch) {
    int get_error = call_on(first), idle_error = fx_executor_await_idle(first, FX_FOREVER);
    CHECK(fx_latch_count_down(latch) == 0);
    return get_error == -EDEADLK && idle_error == -EDEADLK ? 0 : -EPROTO;
}

static int fork_a_wait(void *unused) {
    fx_latch *latch;
    CHECK(fx_latch_create(&latch, 1) == 0);
    int error = fx_parallel_join(forkjoin, wait_for_latch, latch, wait_in_stolen_side, latch);
    fx_latch_destroy(latch);
    return error;
}

TEST(forked_work_is_inside_its_callers_queue_on_any_thread) {
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = 2;
    assert_int_equal(fx_forkjoin_create(&forkjoin, &config), 0);
    open_family(queue_of(1, 16));
    assert_int_equal(result_in(first, fork_a_wait, NULL), 0);
    close_family();
    assert_int_equal(fx_forkjoin_destroy(forkjoin), 0);
}

static int destroyed_from_hook;

static void destroy_forkjoin(void *unused) {
    destroyed_from_hook = fx_forkjoin_destroy(forkjoin);
}

TEST(a_queues_last_hook_cannot_destroy_its_fork_join_pool) {
    assert_int_equal(fx_forkjoin_create(&forkjoin, NULL), 0);
    fx_queue_config config = FX_QUEUE_CONFIG_INIT;
    config.on_terminate = destroy_forkjoin;
    assert_int_equal(fx_executor_destroy(make_queue(fx_forkjoin_executor(forkjoin), config)), 0);
    assert_int_equal(destroyed_from_hook, -EDEADLK);
    assert_int_equal(fx_forkjoin_destroy(forkjoin), 0);
}

TEST(a_cleanup_under_shutdown_now_cannot_destroy_its_fork_join_pool) {
    assert_int_equal(fx_forkjoin_create(&forkjoin, NULL), 0);
    fx_executor *queue = make_queue(fx_forkjoin_executor(forkjoin), queue_of(1, 16));
    fx_task task = {.run = do_nothing, .cleanup = destroy_forkjoin};
    assert_int_equal(fx_executor_schedule_task(queue, &task, FX_SEC(3600), NULL), 0);
    destroyed_from_hook = 0;
    assert_int_equal(fx_executor_shutdown_now(queue, NULL, NULL), 0);
    assert_int_equal(destroyed_from_hook, -EDEADLK);
    assert_int_equal(fx_executor_destroy(queue), 0);
    assert_int_equal(fx_forkjoin_destroy(forkjoin), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_wait_for_a_later_task_of_the_same_serial_queue_is_refused),
        cmocka_unit_test(a_race_that_another_task_can_win_is_no_deadlock),
        cmocka_unit_test(waits_across_the_family_end),
        cmocka_unit_test(a_waiter_runs_nothing_that_comes_after_its_task),
        cmocka_unit_test(a_waiter_runs_no_earlier_task_that_it_does_not_need),
        cmocka_unit_test(a_worker_that_is_still_starting_takes_the_turn_that_it_was_started_for),
        cmocka_unit_test(forked_work_is_inside_its_callers_queue_on_any_thread),
        cmocka_unit_test(a_bulkheads_tasks_may_wait_for_their_children),
        cmocka_unit_test(a_wait_for_room_ends_or_is_refused),
        cmocka_unit_test(a_bulkhead_wider_than_its_parent_does_not_wait_for_room_for_ever),
        cmocka_unit_test(a_task_may_end_any_queue_but_those_it_is_in),
        cmocka_unit_test(a_queues_last_hook_cannot_destroy_its_fork_join_pool),
        cmocka_unit_test(a_cleanup_under_shutdown_now_cannot_destroy_its_fork_join_pool),
        cmocka_unit_test(accepted_work_may_still_fork),
        cmocka_unit_test(a_request_in_flight_may_still_fork_into_a_bulkhead),
        cmocka_unit_test(a_queue_is_not_kept_open_for_a_task_that_already_awaits_its_end),
        cmocka_unit_test(a_queue_is_not_kept_open_for_a_cleanup_that_awaits_its_end),
        cmocka_unit_test(a_context_goes_with_its_task_and_not_to_the_next),
    };
    return RUN_ON_EACH_PARENT(tests);
}
