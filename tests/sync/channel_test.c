/* Sends, receives and closing. */
#include "tests/sync/kit.h"

#include <stdlib.h>
#include <string.h>

static const size_t capacities[] = {0, 1, 3, 64};

#define FOR_EACH_CAPACITY(capacity)                                                                \
    for (const size_t *capacity = capacities; capacity < (&capacities)[1]; capacity++)

static fx_channel *channel;

static int send_from(void *item) {
    return fx_channel_send(channel, item, FX_FOREVER);
}

static int receive_into(void *item) {
    return fx_channel_receive(channel, item, FX_FOREVER);
}

static void make_empty(size_t capacity) {
    assert_int_equal(fx_channel_create(&channel, sizeof(long), capacity), 0);
}

/* With the numbers from 0. */
static void make_full(size_t capacity) {
    make_empty(capacity);
    for (long i = 0; i < (long)capacity; i++)
        assert_int_equal(fx_channel_send(channel, &i, 0), 0);
}

static void expect_items(long count) {
    for (long i = 0, item; i < count; i++) {
        assert_int_equal(fx_channel_receive(channel, &item, 0), 0);
        assert_int_equal(item, i);
    }
}

TEST(bad_arguments_are_refused) {
    long item = 0;
    assert_int_equal(fx_channel_create(NULL, 1, 1), -EINVAL);
    assert_int_equal(fx_channel_create(&channel, SIZE_MAX, 0), -EINVAL);
    assert_int_equal(fx_channel_create(&channel, 16, SIZE_MAX / 16 + 2), -EINVAL);
    assert_non_null(strstr(fx_error_detail(), "item_size (16)"));
    assert_int_equal(fx_channel_send(NULL, &item, 0), -EINVAL);
    assert_int_equal(fx_channel_receive(NULL, &item, 0), -EINVAL);
    make_empty(1);
    assert_int_equal(fx_channel_send(channel, NULL, 0), -EINVAL);
    assert_int_equal(fx_channel_receive(channel, NULL, 0), -EINVAL);
    assert_string_equal(fx_error_detail(), "the item is NULL");
    fx_channel_destroy(channel);
    fx_channel_close(NULL);
    fx_channel_destroy(NULL);
}

TEST(items_of_any_size_go_round_the_ring_whole) {
    static const size_t sizes[] = {1, 3, 8, 12, 1000};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++) {
        char sent[1001], received[1001] = {0};
        assert_int_equal(fx_channel_create(&channel, sizes[i], 3), 0);
        for (int round = 1; round < 10; round++) {
            memset(sent, round, sizeof sent);
            assert_int_equal(send_from(sent), 0);
            assert_int_equal(receive_into(received), 0);
            assert_memory_equal(sent, received, sizes[i]);
            assert_int_equal(received[sizes[i]], 0);
        }
        fx_channel_destroy(channel);
    }
}

TEST(items_of_no_size_are_counted) {
    static const size_t most[] = {2, SIZE_MAX};
    for (int i = 0; i < 2; i++) {
        assert_int_equal(fx_channel_create(&channel, 0, most[i]), 0);
        for (int round = 0; round < 3; round++) {
            assert_true(send_from(NULL) == 0 && send_from(NULL) == 0);
            assert_true(i || fx_channel_send(channel, NULL, 0) == -ETIMEDOUT);
            assert_true(receive_into(NULL) == 0 && receive_into(NULL) == 0);
            assert_int_equal(fx_channel_receive(channel, NULL, 0), -ETIMEDOUT);
        }
        fx_channel_destroy(channel);
    }
}

static int time_out(void *sending) {
    static const int64_t timeouts[] = {INT64_MIN, 0, 1, FX_MS(1)};
    for (size_t i = 0; i < sizeof timeouts / sizeof *timeouts; i++) {
        long item = -1;
        int64_t start = fx_now();
        CHECK((sending ? fx_channel_send(channel, &item, timeouts[i])
                       : fx_channel_receive(channel, &item, timeouts[i])) == -ETIMEDOUT);
        CHECK(fx_now() - start >= timeouts[i] && item == -1);
    }
    return 0;
}

TEST(a_call_that_times_out_or_is_interrupted_moves_nothing) {
    FOR_EACH_CAPACITY(capacity) {
        long item = -1;
        make_full(*capacity);
        run_together(time_out, &item);
        assert_int_equal(result_when_interrupted(send_from, &item), -EINTR);
        expect_items((long)*capacity);
        run_together(time_out, NULL);
        assert_int_equal(result_when_interrupted(receive_into, &item), -EINTR);
        assert_int_equal(item, -1);
        fx_channel_destroy(channel);
    }
}

TEST(waiters_are_served_in_order_of_arrival) {
    FOR_EACH_CAPACITY(capacity) {
        long items[TASKS];
        fx_future *futures[TASKS];
        make_full(*capacity);
        for (int i = 0; i < TASKS; i++) {
            items[i] = (long)*capacity + i;
            futures[i] = start_waiting(send_from, &items[i]);
        }
        expect_items((long)*capacity + TASKS);
        finish_all(futures, TASKS, 0);

        for (int i = 0; i < TASKS; i++)
            futures[i] = start_waiting(receive_into, &items[i]);
        for (long i = 0; i < TASKS; i++)
            assert_int_equal(fx_channel_send(channel, &i, 0), 0);
        finish_all(futures, TASKS, 0);
        for (long i = 0; i < TASKS; i++)
            assert_int_equal(items[i], i);
        fx_channel_destroy(channel);
    }
}

TEST(closing_refuses_waiters_and_keeps_what_was_sent) {
    FOR_EACH_CAPACITY(capacity) {
        for (int sending = 0; sending < 2; sending++) {
            long item = -1;
            fx_future *futures[TASKS];
            (sending ? make_full : make_empty)(*capacity);
            for (int i = 0; i < TASKS; i++)
                futures[i] = start_waiting(sending ? send_from : receive_into, &item);
            fx_channel_close(channel);
            fx_channel_close(channel);
            finish_all(futures, TASKS, -EPIPE);
            expect_items(sending ? (long)*capacity : 0);
            assert_int_equal(send_from(&item), -EPIPE);
            assert_int_equal(receive_into(&item), -EPIPE);
            assert_int_equal(item, -1);
            fx_channel_destroy(channel);
        }
    }
}

/* An item is its index here. Its sender adds 1 if the send succeeds, and a receiver takes 1 off. */
static atomic_int *balances;
static atomic_long next_item;
static long item_count;

static int64_t patience(long number) {
    return number % 4 ? FX_US(number % 23) : FX_FOREVER;
}

static int send_until_refused(void *unused) {
    for (long item; (item = atomic_fetch_add(&next_item, 1)) < item_count;) {
        int error = fx_channel_send(channel, &item, patience(item));
        atomic_fetch_add(&balances[item], !error);
        if (error && error != -ETIMEDOUT)
            break;
    }
    return 0;
}

static int receive_until_refused(void *unused) {
    int error = 0;
    for (long i = 0, item; !error || error == -ETIMEDOUT; i++)
        if ((error = fx_channel_receive(channel, &item, patience(i))) == 0)
            atomic_fetch_sub(&balances[item], 1);
    return 0;
}

TEST(each_item_arrives_once_or_stays_through_timeouts_cancels_and_a_close) {
    item_count = kit_rounds(8000);
    FOR_EACH_CAPACITY(capacity) {
        balances = calloc((size_t)item_count, sizeof *balances);
        atomic_store(&next_item, 0);
        make_empty(*capacity);
        side_thread sides[2];
        side_start(&sides[0], send_until_refused, NULL);
        side_start(&sides[1], receive_until_refused, NULL);
        fx_future *futures[TASKS];
        for (int i = 0; i < TASKS; i++)
            futures[i] =
                submit_run(waiters, i % 2 ? send_until_refused : receive_until_refused, NULL);
        for (int i = 0; i < TASKS; i++) {
            EVENTUALLY(atomic_load(&next_item) > item_count * (i + 1) / (TASKS + 2));
            fx_future_cancel(futures[i], i < TASKS - 2);
            fx_future_release(futures[i]);
        }
        fx_channel_close(channel);
        side_join(&sides[0]);
        side_join(&sides[1]);
        assert_int_equal(fx_executor_await_idle(waiters, KIT_PATIENCE), 0);
        for (long i = 0; i < item_count; i++)
            assert_int_equal(atomic_load(&balances[i]), 0);
        fx_channel_destroy(channel);
        free(balances);
    }
}

static int send_in_order(void *count) {
    for (long i = 0; i < *(long *)count; i++)
        CHECK(send_from(&i) == 0);
    fx_channel_close(channel);
    return 0;
}

TEST(a_stream_keeps_its_order) {
    FOR_EACH_CAPACITY(capacity) {
        long count = kit_rounds(2000) * (long)(*capacity + 1), expected = 0;
        make_empty(*capacity);
        fx_future *sender = submit_run(waiters, send_in_order, &count);
        for (long item; receive_into(&item) == 0; expected++)
            assert_int_equal(item, expected);
        assert_int_equal(expected, count);
        fx_channel_destroy(channel);
        assert_int_equal(finish(sender), 0);
    }
}

static int reply(void *to) {
    long answer = 42;
    while (fx_channel_send(to, &answer, FX_US(5)) != 0)
        continue;
    return 0;
}

TEST(a_receiver_may_destroy_the_channel_at_once) {
    for (long round = kit_rounds(4000), item; round > 0; round--) {
        make_empty((size_t)round % 2);
        assert_int_equal(fx_executor_execute(waiters, reply, channel), 0);
        assert_int_equal(receive_into(&item), 0);
        fx_channel_destroy(channel);
        assert_int_equal(item, 42);
    }
}

static int receive_one(void *sum) {
    long item;
    if (receive_into(&item) == 0)
        atomic_fetch_add((atomic_long *)sum, item);
    return 0;
}

TEST(a_crowd_of_fibers_is_served_or_stopped_by_shutdown_now) {
    long crowd = kit_rounds(2000), one = 1;
    atomic_long sum = 0;
    fx_executor *fibers = make_fibers(on_carriers(2));
    make_empty(0);
    for (long i = 0; i < crowd; i++)
        assert_int_equal(fx_executor_execute(fibers, receive_one, &sum), 0);
    for (long i = 0; i < crowd / 2; i++)
        assert_int_equal(send_from(&one), 0);
    assert_int_equal(fx_executor_shutdown_now(fibers, NULL, NULL), 0);
    assert_int_equal(fx_executor_destroy(fibers), 0);
    assert_int_equal(atomic_load(&sum), crowd / 2);
    assert_int_equal(fx_channel_send(channel, &one, 0), -ETIMEDOUT);
    fx_channel_destroy(channel);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_arguments_are_refused),
        cmocka_unit_test(items_of_any_size_go_round_the_ring_whole),
        cmocka_unit_test(items_of_no_size_are_counted),
        cmocka_unit_test(a_call_that_times_out_or_is_interrupted_moves_nothing),
        cmocka_unit_test(waiters_are_served_in_order_of_arrival),
        cmocka_unit_test(closing_refuses_waiters_and_keeps_what_was_sent),
        cmocka_unit_test(each_item_arrives_once_or_stays_through_timeouts_cancels_and_a_close),
        cmocka_unit_test(a_stream_keeps_its_order),
        cmocka_unit_test(a_receiver_may_destroy_the_channel_at_once),
        cmocka_unit_test(a_crowd_of_fibers_is_served_or_stopped_by_shutdown_now),
    };
    return RUN_ON_EACH_KIND(tests);
}
