/* A fiber's C++ exceptions are its own. */
#include "tests/exceptions/requests.h"
#include "tests/support/waiting_kit.h"

enum {
    REQUESTS = 60
};

static void assert_each_sees_its_own(fx_run_fn first, fx_run_fn second) {
    fx_executor *executor = make_fibers(on_carriers(1));
    fx_future *futures[REQUESTS];
    gate start;
    gate_init(&start);
    occupy(executor, &start, 1);
    for (int i = 0; i < REQUESTS; i++)
        futures[i] = submit_run(executor, i % 2 ? second : first, &futures[i]);
    gate_open(&start, 1);
    for (int i = 0; i < REQUESTS; i++)
        assert_int_equal(finish(futures[i]), 0);
    assert_int_equal(fx_executor_destroy(executor), 0);
}

TEST(an_unwinding_fiber_is_not_seen_by_a_healthy_one) {
    assert_each_sees_its_own(wait_while_unwinding, wait_with_none);
}

TEST(a_handler_that_waits_is_not_seen_by_a_healthy_fiber) {
    assert_each_sees_its_own(wait_in_handlers, wait_with_none);
}

TEST(a_handler_rethrows_its_own_exception_after_a_wait) {
    assert_each_sees_its_own(wait_in_handlers, wait_while_unwinding);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(an_unwinding_fiber_is_not_seen_by_a_healthy_one),
        cmocka_unit_test(a_handler_that_waits_is_not_seen_by_a_healthy_fiber),
        cmocka_unit_test(a_handler_rethrows_its_own_exception_after_a_wait),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
