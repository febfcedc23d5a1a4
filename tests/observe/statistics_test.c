/* Figures that must stay true as the load changes. */
#include "tests/support/service_kit.h"

#define SLOW FX_MS(1)

static int be_slow(void *unused) {
    return fx_sleep(SLOW);
}

static uint64_t slow_tasks(fx_executor *executor) {
    fx_histogram times = stats_of(executor).wall_time;
    uint64_t count = 0;
    for (int i = 0; i < FX_HISTOGRAM_BUCKETS; i++)
        count += FX_HISTOGRAM_BOUND(i) >= SLOW ? times.buckets[i] : 0;
    return count;
}

TEST(slow_tasks_after_a_flood_of_empty_ones_are_neither_missed_nor_multiplied) {
    enum {
        COUNT = 300
    };
    fx_executor *executor = make_either(2, NULL);
    for (long i = 0; i < kit_rounds(1000000); i++)
        CHECK(fx_executor_submit_timed(executor, &(fx_task){.run = do_nothing}, FX_FOREVER, NULL) ==
              0);
    assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
    uint64_t before = slow_tasks(executor);
    for (int i = 0; i < COUNT; i++) {
        assert_int_equal(fx_executor_execute(executor, be_slow, NULL), 0);
        assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
    }
    assert_in_range(slow_tasks(executor) - before, COUNT / 2, 2 * COUNT);
    fx_executor_destroy(executor);
}

TEST(a_timer_that_is_due_and_has_not_started_has_a_gauge_of_its_own) {
    fx_executor *executor = make_either(1, NULL);
    gate held;
    occupy(executor, &held, 1);
    fx_future *later = schedule_run(executor, do_nothing, NULL, AN_HOUR);
    fx_future *kept = schedule_run(executor, do_nothing, NULL, FX_US(100));
    fx_future *dropped = schedule_run(executor, do_nothing, NULL, 0);
    EVENTUALLY(stats_of(executor).timers_due == 2 && stats_of(executor).timers == 1 &&
               stats_of(executor).queued == 0);

    assert_true(fx_future_cancel(dropped, false));
    assert_int_equal(finish(dropped), -ECANCELED);
    gate_open(&held, 1);
    assert_int_equal(finish(kept), 0);
    assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
    assert_int_equal(stats_of(executor).timers_due, 0);
    assert_int_equal(stats_of(executor).timers, 1);
    fx_executor_destroy(executor);
    fx_future_release(later);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(slow_tasks_after_a_flood_of_empty_ones_are_neither_missed_nor_multiplied),
        cmocka_unit_test(a_timer_that_is_due_and_has_not_started_has_a_gauge_of_its_own),
    };
    return RUN_ON_BOTH_KINDS(tests);
}
