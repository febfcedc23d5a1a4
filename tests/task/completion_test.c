#include "tests/support/service_kit.h"

#include <poll.h>
#include <stdio.h>
#include <string.h>

static fx_completion_queue *make_queue(void) {
    fx_completion_queue *queue = NULL;
    CHECK(fx_completion_queue_create(&queue) == 0);
    return queue;
}

static void add(fx_completion_queue *queue, fx_future *future, void *tag) {
    CHECK(fx_completion_queue_add(queue, future, tag) == 0);
    fx_future_release(future);
}

static int take(fx_completion_queue *queue, int64_t timeout, void **tag) {
    fx_future *future = NULL;
    int error = fx_completion_queue_take(queue, timeout, &future, tag);
    CHECK(error || fx_future_state(future) != FX_FUTURE_PENDING);
    return error ? error : finish(future);
}

TEST(each_future_comes_once_in_the_order_of_ending) {
    fx_completion_queue *queue = make_queue();
    pledge p[3];
    for (int i = 0; i < 3; i++) {
        p[i] = make_pledge();
        add(queue, fx_future_retain(p[i].future), &p[i]);
    }
    fx_future_cancel(p[2].future, false);
    fx_promise_complete(p[0].promise, NULL);
    fx_promise_fail(p[1].promise, 1);
    static const int outcomes[] = {-ECANCELED, 0, FX_FAILED};
    for (int i = 0; i < 3; i++) {
        void *tag = NULL;
        assert_int_equal(take(queue, 0, &tag), outcomes[i]);
        assert_ptr_equal(tag, &p[(i + 2) % 3]);
        drop_pledge(*(pledge *)tag);
    }
    assert_int_equal(take(queue, 0, NULL), -ETIMEDOUT);
    fx_completion_queue_destroy(queue);
}

static int take_for_ever(void *queue) {
    return take(queue, FX_FOREVER, NULL);
}

TEST(a_take_times_out_no_earlier_than_asked_and_can_be_interrupted) {
    fx_completion_queue *queue = make_queue();
    int64_t start = fx_now();
    assert_int_equal(take(queue, FX_MS(3), NULL), -ETIMEDOUT);
    assert_true(fx_now() - start >= FX_MS(3));
    fx_executor *executor = make_either(1, NULL);
    fx_future *taker = submit_run(executor, take_for_ever, queue);
    EVENTUALLY(stats_of(executor).active == 1);
    fx_executor_shutdown_now(executor, NULL, NULL);
    assert_int_equal(error_of(taker), -EINTR);
    fx_executor_destroy(executor);
    fx_completion_queue_destroy(queue);
}

TEST(many_takers_share_many_completions) {
    fx_completion_queue *queue = make_queue();
    fx_executor *takers = make_either(3, NULL);
    fx_executor *executor = make_either(2, NULL);
    for (long round = 0; round < kit_rounds(2000); round++) {
        fx_future *taken[3];
        for (int i = 0; i < 3; i++)
            taken[i] = submit_run(takers, take_for_ever, queue);
        for (int i = 0; i < 3; i++)
            add(queue, submit_run(executor, do_nothing, NULL), NULL);
        for (int i = 0; i < 3; i++)
            assert_int_equal(finish(taken[i]), 0);
    }
    fx_completion_queue_destroy(queue);
    fx_executor_destroy(takers);
    fx_executor_destroy(executor);
}

static bool is_readable(int fd, int milliseconds) {
    return poll(&(struct pollfd){.fd = fd, .events = POLLIN}, 1, milliseconds) == 1;
}

static bool has_one_write(int fd) {
    char text[1024] = "";
    snprintf(text, sizeof text, "/proc/self/fdinfo/%d", fd);
    FILE *info = fopen(text, "r");
    CHECK(info);
    text[fread(text, 1, sizeof text - 1, info)] = '\0';
    fclose(info);
    const char *count = strstr(text, "eventfd-count:");
    CHECK(count);
    count += strlen("eventfd-count:");
    return strncmp(count + strspn(count, " \t"), "1\n", 2) == 0;
}

TEST(the_descriptor_is_written_once_a_burst) {
    fx_completion_queue *queue = make_queue();
    fx_executor *executor = make_either(2, NULL);
    for (int burst = 0; burst < 3; burst++) {
        for (int i = 0; i < 100; i++)
            add(queue, submit_run(executor, do_nothing, NULL), NULL);
        assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
        int fd = fx_completion_queue_fd(queue);
        for (int i = 0; i < 100; i++) {
            assert_true(has_one_write(fd));
            assert_int_equal(take(queue, 0, NULL), 0);
        }
        assert_int_equal(take(queue, 0, NULL), -ETIMEDOUT);
        assert_false(is_readable(fd, 0));
    }
    fx_executor_destroy(executor);
    fx_completion_queue_destroy(queue);
}

TEST(an_event_loop_misses_nothing) {
    fx_completion_queue *queue = make_queue();
    fx_executor *executor = make_either(2, NULL);
    int fd = fx_completion_queue_fd(queue);
    for (long round = 0; round < kit_rounds(4000); round++) {
        for (int i = 0; i < 5; i++)
            add(queue, submit_run(executor, do_nothing, NULL), NULL);
        for (int left = 5; left > 0;) {
            assert_true(is_readable(fd, 60000));
            while (take(queue, 0, NULL) == 0)
                left--;
        }
    }
    fx_completion_queue_destroy(queue);
    fx_executor_destroy(executor);
}

TEST(destroy_loses_no_failure) {
    failure_log log = {0};
    fx_completion_queue *queue = make_queue();
    fx_executor *executor = make_either(1, &log);
    int code = 1;
    add(queue, submit_run(executor, fail_with, &code), NULL);
    gate g;
    occupy(executor, &g, 1);
    add(queue, submit_run(executor, fail_with, &code), NULL);
    fx_completion_queue_destroy(queue);
    gate_open(&g, 1);
    fx_executor_destroy(executor);
    assert_int_equal(log.count, 2);
}

TEST(bad_arguments_are_refused) {
    fx_completion_queue *queue = make_queue();
    assert_int_equal(fx_completion_queue_create(NULL), -EINVAL);
    assert_int_equal(fx_completion_queue_add(queue, NULL, NULL), -EINVAL);
    assert_int_equal(fx_completion_queue_add(NULL, NULL, NULL), -EINVAL);
    assert_int_equal(fx_completion_queue_take(queue, 0, NULL, NULL), -EINVAL);
    assert_int_equal(take(NULL, 0, NULL), -EINVAL);
    assert_int_equal(fx_completion_queue_fd(NULL), -EINVAL);
    fx_completion_queue_destroy(queue);
    fx_completion_queue_destroy(NULL);
}

static int take_own_children(void *pool) {
    fx_completion_queue *done;
    CHECK(fx_completion_queue_create(&done) == 0);
    for (int i = 0; i < 100; i++) {
        fx_future *child = submit_run(pool, do_nothing, NULL);
        CHECK(fx_completion_queue_add(done, child, NULL) == 0);
        fx_future_release(child);
    }
    for (int i = 0; i < 100; i++) {
        fx_future *child;
        CHECK(fx_completion_queue_take(done, FX_FOREVER, &child, NULL) == 0);
        CHECK(finish(child) == 0);
    }
    fx_completion_queue_destroy(done);
    return 0;
}

TEST(workers_that_take_their_own_children_do_not_hang) {
    for (int workers = 1; workers <= 3; workers++) {
        fx_executor *pool = make(sized(workers, workers, 1000));
        fx_future *parents[3];
        for (int i = 0; i < workers; i++)
            parents[i] = submit_run(pool, take_own_children, pool);
        for (int i = 0; i < workers; i++)
            assert_int_equal(finish(parents[i]), 0);
        fx_executor_destroy(pool);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_future_comes_once_in_the_order_of_ending),
        cmocka_unit_test(a_take_times_out_no_earlier_than_asked_and_can_be_interrupted),
        cmocka_unit_test(many_takers_share_many_completions),
        cmocka_unit_test(the_descriptor_is_written_once_a_burst),
        cmocka_unit_test(an_event_loop_misses_nothing),
        cmocka_unit_test(destroy_loses_no_failure),
        cmocka_unit_test(workers_that_take_their_own_children_do_not_hang),
        cmocka_unit_test(bad_arguments_are_refused),
    };
    return RUN_ON_BOTH_KINDS(tests);
}
