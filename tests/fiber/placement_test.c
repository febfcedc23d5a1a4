/* Which carrier a long-lived fiber gets. One that the kernel keeps waiting is rightly passed over,
 * so each arrangement is tried a few times. */
#include "tests/support/waiting_kit.h"

#include <string.h>

enum {
    MOST_CARRIERS = 3,
    TRIES = 20,
};

/* Longer than a carrier's load is remembered. */
#define CALM FX_MS(35)

static fx_executor *executor;
static fx_latch *closing;
static fx_semaphore *started;
static atomic_int placed[MOST_CARRIERS];

static void open_with(int carriers) {
    executor = make_fibers(on_carriers(carriers));
    memset(placed, 0, sizeof placed);
    assert_int_equal(fx_latch_create(&closing, 1) | fx_semaphore_create(&started, 0), 0);
    fx_sleep(CALM);
}

static void close_all(void) {
    fx_latch_count_down(closing);
    assert_int_equal(fx_executor_destroy(executor), 0);
    fx_semaphore_destroy(started);
    fx_latch_destroy(closing);
}

static void assert_comes_about(bool (*arrangement)(void)) {
    int tries = 0;
    while (!arrangement())
        assert_true(++tries < TRIES);
}

static int stay(void *counts) {
    if (counts)
        count_up(&((atomic_int *)counts)[fx_worker_index()]);
    fx_semaphore_release(started);
    return fx_latch_wait(closing, FX_FOREVER);
}

static void await_starts(int count) {
    for (int i = 0; i < count; i++)
        assert_int_equal(fx_semaphore_acquire(started, KIT_PATIENCE), 0);
}

static void connect_slowly(int count, bool between_short_tasks) {
    for (int i = 0; i < count; i++) {
        fx_sleep(FX_MS(5));
        assert_int_equal(fx_executor_execute(executor, stay, placed), 0);
        await_starts(1);
        if (between_short_tasks)
            assert_int_equal(finish(submit_run(executor, do_nothing, NULL)), 0);
    }
}

static bool each_of_three_gets_two(bool between_short_tasks) {
    open_with(3);
    connect_slowly(6, between_short_tasks);
    close_all();
    return placed[0] == 2 && placed[1] == 2 && placed[2] == 2;
}

static bool a_few_take_turns(void) {
    return each_of_three_gets_two(false);
}

TEST(a_few_connections_go_to_the_carriers_in_turn) {
    assert_comes_about(a_few_take_turns);
}

static bool short_tasks_take_no_turn(void) {
    return each_of_three_gets_two(true);
}

TEST(short_tasks_between_them_do_not_use_up_a_turn) {
    assert_comes_about(short_tasks_take_no_turn);
}

static int accept_four(void *unused) {
    for (int i = 0; i < 4; i++)
        CHECK(fx_executor_execute(executor, stay, placed) == 0);
    return 0;
}

static bool a_fibers_children_take_turns(void) {
    open_with(2);
    assert_int_equal(fx_executor_execute(executor, accept_four, NULL), 0);
    await_starts(4);
    close_all();
    return placed[0] == 2 && placed[1] == 2;
}

TEST(so_do_a_few_that_a_fiber_accepts_at_once) {
    assert_comes_about(a_fibers_children_take_turns);
}

static bool idle_fibers_do_not_count(void) {
    gate blocker;
    gate_init(&blocker);
    open_with(2);
    occupy(executor, &blocker, 1);
    for (int i = 0; i < 100; i++)
        assert_int_equal(fx_executor_execute(executor, stay, NULL), 0);
    await_starts(100);
    gate_open(&blocker, 1);
    fx_sleep(CALM);
    connect_slowly(6, false);
    close_all();
    return placed[0] == 3 && placed[1] == 3;
}

TEST(they_take_turns_however_many_idle_fibers_one_carrier_has) {
    assert_comes_about(idle_fibers_do_not_count);
}

static atomic_int busy_carrier;

static int keep_busy(void *unused) {
    busy_carrier = fx_worker_index();
    fx_semaphore_release(started);
    while (fx_latch_count(closing) > 0)
        fx_yield();
    return 0;
}

static void open_with_one_busy(void) {
    open_with(2);
    assert_int_equal(fx_executor_execute(executor, keep_busy, NULL), 0);
    await_starts(1);
    fx_sleep(CALM);
}

static bool a_busy_carrier_is_spared(void) {
    open_with_one_busy();
    connect_slowly(8, false);
    close_all();
    return placed[busy_carrier] == 0;
}

TEST(a_busy_carrier_gets_none_while_another_is_idle) {
    assert_comes_about(a_busy_carrier_is_spared);
}

static int serve_then_hand_over(void *unused) {
    fx_semaphore_release(started);
    for (int64_t end = fx_now() + 2 * CALM; fx_now() < end;)
        fx_yield();
    return fx_executor_execute(executor, stay, placed);
}

static bool a_fresh_task_moves(void) {
    gate blocker;
    gate_init(&blocker);
    open_with(2);
    occupy(executor, &blocker, 1);
    assert_int_equal(fx_executor_execute(executor, keep_busy, NULL), 0);
    assert_int_equal(fx_executor_execute(executor, serve_then_hand_over, NULL), 0);
    await_starts(2);
    gate_open(&blocker, 1);
    await_starts(1);
    close_all();
    return placed[busy_carrier] == 0;
}

TEST(a_connection_that_hands_itself_to_a_fresh_task_leaves_a_busy_carrier) {
    assert_comes_about(a_fresh_task_moves);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_few_connections_go_to_the_carriers_in_turn),
        cmocka_unit_test(short_tasks_between_them_do_not_use_up_a_turn),
        cmocka_unit_test(so_do_a_few_that_a_fiber_accepts_at_once),
        cmocka_unit_test(they_take_turns_however_many_idle_fibers_one_carrier_has),
        cmocka_unit_test(a_busy_carrier_gets_none_while_another_is_idle),
        cmocka_unit_test(a_connection_that_hands_itself_to_a_fresh_task_leaves_a_busy_carrier),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
