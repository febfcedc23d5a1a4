/* Selects over sends, receives and futures. */
#include "tests/sync/kit.h"

#include <string.h>

enum {
    CHANNELS = 20 /* more than a select keeps on its stack */
};

static fx_channel *channels[CHANNELS];

static void make_channels(size_t capacity) {
    for (int i = 0; i < CHANNELS; i++)
        assert_int_equal(fx_channel_create(&channels[i], sizeof(long), capacity), 0);
}

static void destroy_channels(void) {
    for (int i = 0; i < CHANNELS; i++)
        fx_channel_destroy(channels[i]);
}

typedef struct {
    fx_case cases[CHANNELS];
    size_t count, chosen;
} request;

static int select_for_ever(void *arg) {
    request *r = arg;
    return fx_select(r->cases, r->count, FX_FOREVER, &r->chosen);
}

TEST(bad_arguments_are_refused_before_any_case_happens) {
    long item = 0;
    size_t chosen;
    make_channels(1);
    fx_case cases[] = {FX_SENDS(channels[0], &item), FX_RECEIVES(channels[1], NULL)};
    assert_int_equal(fx_select(NULL, 1, 0, &chosen), -EINVAL);
    assert_int_equal(fx_select(cases, 1, 0, NULL), -EINVAL);
    assert_int_equal(fx_select(cases, 0, 0, &chosen), -EINVAL);
    assert_int_equal(fx_select(cases, 2, 0, &chosen), -EINVAL);
    assert_string_equal(fx_error_detail(), "the item of case 1 is NULL");
    cases[1].kind = 7;
    assert_int_equal(fx_select(cases, 2, 0, &chosen), -EINVAL);
    assert_non_null(strstr(fx_error_detail(), "unknown kind (7)"));
    fx_case off[] = {FX_SENDS(NULL, &item), FX_AWAITS(NULL)};
    assert_int_equal(fx_select(off, 2, FX_FOREVER, &chosen), -EINVAL);
    assert_int_equal(fx_channel_receive(channels[0], &item, 0), -ETIMEDOUT);
    destroy_channels();
}

TEST(every_ready_case_gets_its_share_and_only_one_happens) {
    long item = 0;
    int times[4] = {0};
    make_channels(1000);
    fx_case cases[] = {FX_SENDS(channels[0], &item), FX_SENDS(NULL, &item),
                       FX_SENDS(channels[2], &item), FX_SENDS(channels[3], &item)};
    for (size_t i = 0, chosen; i < 1000; i++) {
        assert_int_equal(fx_select(cases, 4, 0, &chosen), 0);
        times[chosen]++;
    }
    for (int i = 0; i < 4; i++) {
        assert_true(i == 1 ? times[i] == 0 : times[i] > 150);
        while (fx_channel_receive(channels[i], &item, 0) == 0)
            times[i]--;
        assert_int_equal(times[i], 0);
    }
    destroy_channels();
}

TEST(a_waiting_select_takes_one_item_from_any_of_its_channels) {
    for (size_t capacity = 0; capacity < 2; capacity++) {
        long item = -1;
        request r = {.count = CHANNELS};
        make_channels(capacity);
        for (int i = 0; i < CHANNELS; i++)
            r.cases[i] = (fx_case)FX_RECEIVES(channels[i], &item);
        for (long i = 0; i < CHANNELS; i += 3) {
            fx_future *selector = start_waiting(select_for_ever, &r);
            assert_int_equal(fx_channel_send(channels[i], &i, 0), 0);
            assert_true(capacity || fx_channel_send(channels[1], &i, 0) == -ETIMEDOUT);
            finish_all(&selector, 1, 0);
            assert_true(item == i && r.chosen == (size_t)i);
        }
        fx_future *selector = start_waiting(select_for_ever, &r);
        fx_channel_close(channels[5]);
        finish_all(&selector, 1, -EPIPE);
        assert_int_equal(r.chosen, 5);
        destroy_channels();
    }
}

TEST(a_future_is_chosen_however_it_ends) {
    make_channels(0);
    for (int ending = 0; ending < 3; ending++) {
        long item;
        fx_promise *promise;
        fx_future *future;
        assert_int_equal(fx_promise_create(&promise, &future), 0);
        request r = {{FX_RECEIVES(channels[0], &item), FX_AWAITS(future)}, .count = 2};
        fx_future *selector = start_waiting(select_for_ever, &r);
        if (ending == 0)
            fx_promise_complete(promise, NULL);
        else if (ending == 1)
            fx_promise_fail(promise, -EIO);
        else
            fx_future_cancel(future, false);
        finish_all(&selector, 1, 0);
        assert_int_equal(r.chosen, 1);
        assert_int_equal(fx_select(r.cases, 2, 0, &r.chosen), 0);
        assert_int_equal(fx_future_error(future), ending == 1 ? -EIO : 0);
        fx_promise_release(promise);
        fx_future_release(future);
    }
    destroy_channels();
}

static int select_briefly(void *arg) {
    const request *r = arg;
    size_t chosen = 99;
    int64_t start = fx_now();
    CHECK(fx_select(r->cases, r->count, FX_MS(2), &chosen) == -ETIMEDOUT);
    CHECK(fx_now() - start >= FX_MS(2) && chosen == 99);
    return 0;
}

TEST(a_select_is_not_its_own_partner_and_leaves_no_offer_behind) {
    long item = 0;
    fx_promise *promise;
    fx_future *future;
    assert_int_equal(fx_promise_create(&promise, &future), 0);
    make_channels(0);
    request r = {{FX_SENDS(channels[0], &item), FX_RECEIVES(channels[0], &item),
                  FX_RECEIVES(channels[0], &item), FX_AWAITS(future), FX_AWAITS(future)},
                 .count = 5};
    assert_int_equal(finish(submit_run(waiters, select_briefly, &r)), 0);
    assert_int_equal(result_when_interrupted(select_for_ever, &r), -EINTR);
    assert_int_equal(fx_channel_send(channels[0], &item, 0), -ETIMEDOUT);
    assert_int_equal(fx_channel_receive(channels[0], &item, 0), -ETIMEDOUT);
    fx_promise_complete(promise, NULL);
    fx_promise_release(promise);
    fx_future_release(future);
    destroy_channels();
}

static atomic_long balance, trades, traders;

/* Offers both ways on two channels, in an order that differs between neighbours. */
static int trade(void *unused) {
    long me = atomic_fetch_add(&traders, 1), out, in;
    fx_channel *first = channels[me % 2], *second = channels[1 - me % 2];
    fx_case cases[] = {FX_SENDS(first, &out), FX_SENDS(second, &out), FX_RECEIVES(first, &in),
                       FX_RECEIVES(second, &in)};
    for (long round = 1;; round++) {
        size_t chosen;
        out = round * 1000 + me;
        int error = fx_select(cases, 4, round % 3 ? FX_FOREVER : FX_US(round % 20), &chosen);
        if (error == -EPIPE)
            return 0;
        if (error)
            continue;
        CHECK(chosen < 2 || in % 1000 != me);
        atomic_fetch_add(&balance, chosen < 2 ? out : -in);
        if (atomic_fetch_add(&trades, 1) == kit_rounds(20000))
            fx_channel_close(first);
    }
}

TEST(selects_that_meet_each_other_agree_on_what_happened) {
    atomic_store(&trades, 0);
    make_channels(0);
    side_thread side;
    side_start(&side, trade, NULL);
    run_together(trade, NULL);
    side_join(&side);
    assert_int_equal(atomic_load(&balance), 0);
    destroy_channels();
}

static int select_own_child(void *executor) {
    fx_future *child = submit_run(executor, do_nothing, NULL);
    fx_case awaits = FX_AWAITS(child);
    size_t chosen;
    int error = fx_select(&awaits, 1, FX_FOREVER, &chosen);
    fx_future_release(child);
    return error;
}

TEST(a_select_never_hangs_on_work_queued_behind_it) {
    fx_executor *pool = make(sized(1, 1, 4)), *serial;
    assert_int_equal(finish(submit_run(pool, select_own_child, pool)), 0);
    assert_int_equal(fx_executor_create_queue(&serial, waiters, NULL), 0);
    fx_future *stuck = submit_run(serial, select_own_child, serial);
    assert_int_equal(fx_future_get(stuck, KIT_PATIENCE, NULL), FX_FAILED);
    assert_int_equal(fx_future_error(stuck), -EDEADLK);
    fx_future_release(stuck);
    fx_executor_destroy(serial);
    fx_executor_destroy(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_arguments_are_refused_before_any_case_happens),
        cmocka_unit_test(every_ready_case_gets_its_share_and_only_one_happens),
        cmocka_unit_test(a_waiting_select_takes_one_item_from_any_of_its_channels),
        cmocka_unit_test(a_future_is_chosen_however_it_ends),
        cmocka_unit_test(a_select_never_hangs_on_work_queued_behind_it),
        cmocka_unit_test(a_select_is_not_its_own_partner_and_leaves_no_offer_behind),
        cmocka_unit_test(selects_that_meet_each_other_agree_on_what_happened),
    };
    return RUN_ON_EACH_KIND(tests);
}
