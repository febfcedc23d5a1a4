#include "tests/support/service_kit.h"

static char a, b;

TEST(the_first_outcome_of_a_promise_wins) {
    pledge p = make_pledge();
    assert_int_equal(fx_future_get(p.future, 0, NULL), -ETIMEDOUT);
    assert_true(fx_promise_complete(p.promise, &a));
    assert_false(fx_promise_complete(p.promise, &b));
    assert_false(fx_promise_fail(p.promise, 1));
    assert_false(fx_future_cancel(p.future, false));
    fx_promise_release(p.promise);
    assert_ptr_equal(result_of(p.future), &a);

    p = make_pledge();
    assert_true(fx_future_cancel(p.future, false));
    assert_true(fx_promise_is_cancelled(p.promise));
    assert_false(fx_promise_complete(p.promise, &a));
    fx_promise_release(p.promise);
    assert_int_equal(finish(p.future), -ECANCELED);

    p = make_pledge();
    assert_true(fx_promise_fail(p.promise, 0));
    fx_promise_release(p.promise);
    assert_int_equal(error_of(p.future), -EINVAL);
}

static int complete_it(void *promise) {
    return fx_promise_complete(promise, &a);
}

TEST(of_racing_outcomes_exactly_one_wins) {
    fx_executor *executor = make_either(2, &(failure_log){0});
    for (long round = 0; round < kit_rounds(20000); round++) {
        pledge p = make_pledge();
        fx_future *rivals[] = {submit_run(executor, complete_it, p.promise),
                               submit_run(executor, complete_it, p.promise)};
        for (volatile long spin = round % 64 * 8; spin > 0; spin--)
            continue;
        int wins = fx_future_cancel(p.future, false);
        wins += (finish(rivals[0]) == FX_FAILED) + (finish(rivals[1]) == FX_FAILED);
        assert_int_equal(wins, 1);
        drop_pledge(p);
    }
    fx_executor_destroy(executor);
}

TEST(a_dropped_promise_fails_its_future_and_cleanup_waits_for_both) {
    atomic_int cleanups = 0;
    pledge p;
    assert_int_equal(fx_promise_create_owning(&p.promise, &p.future, count_cleanup, &cleanups), 0);
    fx_promise_release(p.promise);
    assert_int_equal(cleanups, 0);
    assert_int_equal(error_of(p.future), -EPIPE);
    assert_int_equal(cleanups, 1);
}

static void note_state(fx_future *future, void *state) {
    *(int *)state += fx_future_state(future);
}

TEST(on_done_hears_any_outcome_once_now_or_later) {
    pledge p = make_pledge();
    int early = 0;
    int late = 0;
    assert_int_equal(fx_future_on_done(p.future, note_state, &early), 0);
    fx_future_cancel(p.future, false);
    assert_int_equal(fx_future_on_done(p.future, note_state, &late), 0);
    drop_pledge(p);
    assert_int_equal(early, FX_FUTURE_CANCELLED);
    assert_int_equal(late, FX_FUTURE_CANCELLED);
}

TEST(on_done_does_not_hide_a_failure) {
    failure_log log = {0};
    fx_executor *executor = make_either(1, &log);
    int seen = 0;
    fx_future *future = submit_run(executor, fail_with, &(int){3});
    assert_int_equal(fx_future_on_done(future, note_state, &seen), 0);
    fx_future_release(future);
    fx_executor_destroy(executor);
    assert_int_equal(seen, FX_FUTURE_FAILED);
    assert_int_equal(log.count, 1);
}

TEST(all_of_waits_for_every_input_and_gives_the_leftmost_failure) {
    failure_log log = {0};
    fx_executor *executor = make_either(1, &log);
    pledge slow = make_pledge();
    pledge left = make_pledge();
    fx_future *inputs[] = {slow.future, left.future, submit_run(executor, fail_with, &(int){2})};
    fx_future *all;
    assert_int_equal(fx_future_all_of(inputs, 3, &all), 0);
    fx_future_release(inputs[2]);
    fx_executor_destroy(executor);
    fx_promise_fail(left.promise, 1);
    assert_int_equal(fx_future_state(all), FX_FUTURE_PENDING);
    fx_promise_complete(slow.promise, &a);
    assert_int_equal(error_of(all), 1);
    assert_int_equal(log.count, 1); /* the failure that was not passed on */
    drop_pledge(slow);
    drop_pledge(left);
}

TEST(all_of_succeeds_when_all_do_and_for_nothing) {
    fx_executor *executor = make_either(2, NULL);
    atomic_int runs = 0;
    fx_future *inputs[200];
    fx_future *all;
    for (int i = 0; i < 200; i++)
        inputs[i] = submit_run(executor, count_up, &runs);
    assert_int_equal(fx_future_all_of(inputs, 200, &all), 0);
    for (int i = 0; i < 200; i++)
        fx_future_release(inputs[i]);
    assert_null(result_of(all));
    assert_int_equal(runs, 200);
    assert_int_equal(fx_future_all_of(NULL, 0, &all), 0);
    assert_int_equal(fx_future_state(all), FX_FUTURE_SUCCEEDED);
    fx_future_release(all);
    fx_executor_destroy(executor);
}

TEST(first_success_passes_over_failures_and_keeps_the_winners_data) {
    atomic_int cleanups = 0;
    pledge lost = make_pledge();
    pledge slow = make_pledge();
    pledge won;
    assert_int_equal(fx_promise_create_owning(&won.promise, &won.future, count_cleanup, &cleanups),
                     0);
    fx_future *first;
    assert_int_equal(
        fx_future_first_success((fx_future *[]){lost.future, slow.future, won.future}, 3, &first),
        0);
    fx_future_cancel(lost.future, false);
    fx_promise_complete(won.promise, &a);
    assert_int_equal(fx_future_state(first), FX_FUTURE_SUCCEEDED);
    assert_true(fx_promise_complete(slow.promise, &b));
    drop_pledge(lost);
    drop_pledge(slow);
    drop_pledge(won);
    assert_int_equal(cleanups, 0);
    assert_ptr_equal(result_of(first), &a);
    assert_int_equal(cleanups, 1);
}

TEST(with_no_success_the_leftmost_failure_is_given) {
    pledge left = make_pledge();
    pledge right = make_pledge();
    fx_future *first;
    assert_int_equal(fx_future_first_success((fx_future *[]){left.future, right.future}, 2, &first),
                     0);
    fx_future_cancel(right.future, false);
    fx_promise_fail(left.promise, 6);
    assert_int_equal(error_of(first), 6);
    drop_pledge(left);
    drop_pledge(right);
}

TEST(any_of_takes_the_first_outcome_of_any_kind) {
    for (int outcome = 0; outcome < 3; outcome++) {
        pledge slow = make_pledge();
        pledge quick = make_pledge();
        fx_future *any;
        assert_int_equal(fx_future_any_of((fx_future *[]){slow.future, quick.future}, 2, &any), 0);
        assert_int_equal(fx_future_state(any), FX_FUTURE_PENDING);
        if (outcome == 0) {
            fx_promise_complete(quick.promise, &a);
            assert_ptr_equal(result_of(any), &a);
        } else if (outcome == 1) {
            fx_promise_fail(quick.promise, 6);
            assert_int_equal(error_of(any), 6);
        } else {
            fx_future_cancel(quick.future, false);
            assert_int_equal(error_of(any), -ECANCELED);
        }
        assert_true(fx_promise_complete(slow.promise, &b));
        assert_int_equal(fx_future_any_of((fx_future *[]){slow.future, quick.future}, 2, &any), 0);
        assert_ptr_equal(result_of(any), &b);
        drop_pledge(slow);
        drop_pledge(quick);
    }
}

TEST(bad_arguments_are_refused) {
    pledge p = make_pledge();
    fx_future *made = NULL;
    assert_int_equal(fx_promise_create(NULL, &made), -EINVAL);
    assert_false(fx_promise_complete(NULL, NULL));
    assert_false(fx_promise_fail(NULL, 1));
    assert_false(fx_promise_is_cancelled(NULL));
    fx_promise_release(NULL);
    assert_int_equal(fx_future_on_done(NULL, note_state, NULL), -EINVAL);
    assert_int_equal(fx_future_on_done(p.future, NULL, NULL), -EINVAL);
    assert_int_equal(fx_future_all_of((fx_future *[]){p.future, NULL}, 2, &made), -EINVAL);
    assert_int_equal(fx_future_all_of(&p.future, SIZE_MAX, &made), -EINVAL);
    assert_int_equal(fx_future_all_of(&p.future, 1, NULL), -EINVAL);
    assert_int_equal(fx_future_first_success(&p.future, 0, &made), -EINVAL);
    assert_int_equal(fx_future_any_of(&p.future, 0, &made), -EINVAL);
    assert_null(made);
    assert_true(fx_future_cancel(p.future, false));
    drop_pledge(p);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_first_outcome_of_a_promise_wins),
        cmocka_unit_test(of_racing_outcomes_exactly_one_wins),
        cmocka_unit_test(a_dropped_promise_fails_its_future_and_cleanup_waits_for_both),
        cmocka_unit_test(on_done_hears_any_outcome_once_now_or_later),
        cmocka_unit_test(on_done_does_not_hide_a_failure),
        cmocka_unit_test(all_of_waits_for_every_input_and_gives_the_leftmost_failure),
        cmocka_unit_test(all_of_succeeds_when_all_do_and_for_nothing),
        cmocka_unit_test(first_success_passes_over_failures_and_keeps_the_winners_data),
        cmocka_unit_test(with_no_success_the_leftmost_failure_is_given),
        cmocka_unit_test(any_of_takes_the_first_outcome_of_any_kind),
        cmocka_unit_test(bad_arguments_are_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
