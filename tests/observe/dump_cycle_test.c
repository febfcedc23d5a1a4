/* The cycles of waits that fx_executor_dump() finds. */
#include "tests/support/dump_kit.h"

#include <string.h>

typedef struct {
    fx_mutex *held, *wanted;
    fx_future *awaited; /* instead of `wanted` */
    fx_latch *all_hold;
} link_in_cycle;

static int hold_and_wait(void *arg) {
    link_in_cycle *self = arg;
    CHECK(fx_mutex_lock(self->held, 0) == 0);
    fx_latch_count_down(self->all_hold);
    CHECK(fx_latch_wait(self->all_hold, KIT_PATIENCE) == 0);
    int error = self->wanted ? await_mutex(self->wanted) : await_future(self->awaited);
    fx_mutex_unlock(self->held);
    return error;
}

/* Just the first cycle's lines. */
static void keep_cycle(void) {
    char *cycle = strstr(last_dump, "cycle of waits:\n");
    *strstr(cycle, "\n\n") = '\0';
    memmove(last_dump, cycle, strlen(cycle) + 1);
}

TEST(a_cycle_is_named_across_a_pool_fibers_and_a_plain_thread) {
    fx_executor_config config = sized(1, 1, 4);
    config.name = "other";
    fx_executor *other = make(config);
    fx_mutex *mutexes[3];
    fx_latch *all_hold;
    CHECK(fx_latch_create(&all_hold, 3) == 0);
    for (int i = 0; i < 3; i++)
        CHECK(fx_mutex_create(&mutexes[i]) == 0);
    link_in_cycle links[] = {{mutexes[0], mutexes[1], NULL, all_hold},
                             {mutexes[1], mutexes[2], NULL, all_hold},
                             {mutexes[2], NULL, NULL, all_hold}};
    fx_future *a = links[2].awaited = start_named(waiters, "a", hold_and_wait, &links[0]);
    fx_future *b = start_named(other, "b", hold_and_wait, &links[1]);
    side_thread thread;
    side_start(&thread, hold_and_wait, &links[2]);
    expect_line(waiters, "cycle of waits:");
    fx_future *bystander = start_named(waiters, "bystander", await_mutex, mutexes[0]);
    expect_line(waiters, "\"bystander\" (*): waiting for mutex");

    assert_int_equal(count_of("cycle of waits:"), 1);
    keep_cycle();
    assert_int_equal(count_of("\n"), 3);
    assert_true(has_line(last_dump,
                         "\"a\" (*): waiting for mutex *, held by \"b\" (worker 0 of \"other\")"));
    assert_true(has_line(last_dump, "\"b\" (*): waiting for mutex *, held by thread"));
    assert_true(has_line(last_dump, "thread \"*\": waiting for future *, run by \"a\""));
    expect_line(other, "cycle of waits:");

    fx_future_cancel(a, true);
    assert_int_equal(side_join(&thread), 0);
    assert_int_equal(finish(b) | finish(bystander), 0);
    fx_future_release(a);
    assert_int_equal(fx_executor_await_idle(waiters, KIT_PATIENCE), 0);
    stop_executor(other);
    fx_latch_destroy(all_hold);
    for (int i = 0; i < 3; i++)
        fx_mutex_destroy(mutexes[i]);
}

static fx_executor *one_thread;

static int get_child(void *mutex) {
    fx_future *child = start_named(one_thread, "child", await_mutex, mutex);
    int error = await_future(child);
    fx_future_release(child);
    return error;
}

TEST(a_cycle_is_found_through_a_task_that_runs_inside_another) {
    one_thread = make(sized(1, 1, 4));
    link_in_cycle link = {0};
    CHECK(fx_mutex_create(&link.held) == 0 && fx_latch_create(&link.all_hold, 2) == 0);
    fx_future *holder = start_named(waiters, "holder", hold_and_wait, &link);
    EVENTUALLY(fx_latch_count(link.all_hold) == 1);
    link.awaited = start_named(one_thread, "parent", get_child, link.held);
    fx_latch_count_down(link.all_hold);
    expect_line(one_thread, "cycle of waits:");
    keep_cycle();
    assert_true(
        has_line(last_dump, "\"holder\" (*): waiting for future *, run by \"child\" (worker 0)"));
    stop_task(holder);
    assert_int_equal(fx_executor_await_idle(waiters, KIT_PATIENCE), 0);
    assert_int_equal(finish(link.awaited), 0);
    stop_executor(one_thread);
    fx_latch_destroy(link.all_hold);
    fx_mutex_destroy(link.held);
}

TEST(a_cycle_is_followed_through_a_serial_queue) {
    fx_executor *queue = make_serial(waiters, "account");
    fx_mutex *mutex;
    CHECK(fx_mutex_create(&mutex) == 0);
    link_in_cycle link = {.held = mutex};
    CHECK(fx_latch_create(&link.all_hold, 2) == 0);
    side_thread thread;
    side_start(&thread, hold_and_wait, &link);
    EVENTUALLY(fx_latch_count(link.all_hold) == 1);
    fx_future_release(start_named(queue, "ahead", await_mutex, mutex));
    link.awaited = start_named(queue, "behind", do_nothing, NULL);
    fx_latch_count_down(link.all_hold);
    expect_line(queue, "cycle of waits:");
    assert_true(has_line(last_dump, "thread *, which is still queued behind \"ahead\" ("));
    fx_future_cancel(link.awaited, false);
    assert_int_equal(side_join(&thread), 0);
    fx_future_release(link.awaited);
    stop_executor(queue);
    fx_latch_destroy(link.all_hold);
    fx_mutex_destroy(mutex);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_cycle_is_named_across_a_pool_fibers_and_a_plain_thread),
        cmocka_unit_test(a_cycle_is_found_through_a_task_that_runs_inside_another),
        cmocka_unit_test(a_cycle_is_followed_through_a_serial_queue),
    };
    return RUN_ON_EACH_KIND(tests);
}
