/* What fx_executor_dump() shows of waits, queues, workers and crowds. */
#include "tests/support/dump_kit.h"

#include <poll.h>
#include <stdio.h>
#include <unistd.h>

/* The name of a task that is not in a wait is read by a system call that qemu-user lacks. */
static const char *while_running(const char *name) {
#ifdef UNDER_QEMU
    return "unnamed";
#else
    return name;
#endif
}

/* ---- Each wait */

static int await_latch(void *latch) {
    return quietly(fx_latch_wait(latch, FX_FOREVER));
}

static int await_permit(void *semaphore) {
    return quietly(fx_semaphore_acquire(semaphore, FX_FOREVER));
}

static int hold_mutex(void *mutex) {
    CHECK(fx_mutex_lock(mutex, FX_FOREVER) == 0);
    nap(NULL);
    return fx_mutex_unlock(mutex);
}

static int await_signal(void *condition) {
    fx_mutex *mutex;
    CHECK(fx_mutex_create(&mutex) == 0 && fx_mutex_lock(mutex, 0) == 0);
    int error = fx_condition_wait(condition, mutex, FX_FOREVER);
    fx_mutex_unlock(mutex);
    fx_mutex_destroy(mutex);
    return quietly(error);
}

static int await_writing(void *lock) {
    return quietly(fx_rwlock_write_lock(lock, FX_FOREVER));
}

static int await_reading(void *lock) {
    int error = fx_rwlock_read_lock(lock, FX_FOREVER);
    return quietly(error ? error : fx_rwlock_read_unlock(lock));
}

static int await_item(void *channel) {
    return quietly(fx_channel_receive(channel, NULL, FX_FOREVER));
}

static int await_room(void *channel) {
    return quietly(fx_channel_send(channel, NULL, FX_FOREVER));
}

static int await_either(void *channel) {
    fx_case cases[] = {{FX_CASE_RECEIVE, channel, NULL, NULL},
                       {FX_CASE_RECEIVE, channel, NULL, NULL}};
    size_t chosen;
    return quietly(fx_select(cases, 2, FX_FOREVER, &chosen));
}

static int await_input(void *fd) {
    return quietly(fx_wait_fd(*(int *)fd, POLLIN, FX_FOREVER));
}

static int await_bytes(void *fd) {
    return quietly((int)fx_read(*(int *)fd, &(char){0}, 1, FX_FOREVER));
}

static int await_end(void *executor) {
    return quietly(fx_executor_await_termination(executor, FX_FOREVER));
}

static void check_wait(fx_run_fn fn, void *arg, const char *function, const char *words) {
    fx_future *future = start_named(waiters, "it", fn, arg);
    expect_line(waiters, "\"it\" (*): %s", words);
    if (!has_line(last_dump, function))
        fail_msg("%s is not in: %s", function, last_dump);
    stop_task(future);
    assert_int_equal(fx_executor_await_idle(waiters, KIT_PATIENCE), 0);
}

#define CHECK_WAIT(fn, arg, ...)                                                                   \
    do {                                                                                           \
        char words[100];                                                                           \
        snprintf(words, sizeof words, __VA_ARGS__);                                                \
        check_wait(fn, arg, "#* " #fn " (*observe_dump_test+0x*)", words);                         \
    } while (0)

TEST(each_wait_is_named_with_its_object_and_its_callers) {
    fx_latch *latch;
    fx_semaphore *semaphore;
    fx_condition *condition;
    fx_channel *channel;
    fx_promise *promise;
    fx_future *future;
    int ends[2];
    CHECK(fx_latch_create(&latch, 1) == 0 && fx_semaphore_create(&semaphore, 0) == 0);
    CHECK(fx_condition_create(&condition) == 0 && fx_channel_create(&channel, 0, 0) == 0);
    CHECK(fx_promise_create(&promise, &future) == 0 && pipe(ends) == 0);
    fx_executor *other = make(sized(1, 1, 1));

    CHECK_WAIT(nap, NULL, "sleeping, 9????? ms left");
    CHECK_WAIT(await_future, future, "waiting for future %p", (void *)future);
    CHECK_WAIT(await_latch, latch, "waiting for latch %p", (void *)latch);
    CHECK_WAIT(await_permit, semaphore, "waiting for semaphore %p", (void *)semaphore);
    CHECK_WAIT(await_signal, condition, "waiting for condition %p", (void *)condition);
    CHECK_WAIT(await_item, channel, "waiting to receive from channel %p", (void *)channel);
    CHECK_WAIT(await_room, channel, "waiting to send to channel %p", (void *)channel);
    CHECK_WAIT(await_either, channel, "waiting in a select");
    CHECK_WAIT(await_input, ends, "waiting for descriptor %d", ends[0]);
    CHECK_WAIT(await_bytes, ends, "waiting for descriptor %d", ends[0]);
    CHECK_WAIT(await_end, other, "waiting for the shutdown of executor %p", (void *)other);

    stop_executor(other);
    close(ends[0]);
    close(ends[1]);
    stop_task(future);
    fx_promise_release(promise);
    fx_channel_destroy(channel);
    fx_condition_destroy(condition);
    fx_semaphore_destroy(semaphore);
    fx_latch_destroy(latch);
}

TEST(a_holder_is_named_whether_it_is_a_task_or_a_plain_thread) {
    fx_mutex *mutex;
    CHECK(fx_mutex_create(&mutex) == 0 && fx_mutex_lock(mutex, 0) == 0);
    fx_future *first = start_named(waiters, "first", hold_mutex, mutex);
    expect_line(waiters, "\"first\" (*): waiting for mutex %p, held by thread \"*\"",
                (void *)mutex);
    fx_mutex_unlock(mutex);
    expect_line(waiters, "\"first\" (*): sleeping");
    fx_future *second = start_named(waiters, "second", await_mutex, mutex);
    expect_line(waiters, "\"second\" (*): waiting for mutex %p, held by \"first\" (",
                (void *)mutex);
    fx_future *third = start_named(waiters, "third", await_future, first);
    expect_line(waiters, "\"third\" (*): waiting for future %p*, run by \"first\" (",
                (void *)first);
    assert_int_equal(count_of("cycle"), 0);
    fx_future_cancel(first, true);
    assert_int_equal(fx_executor_await_idle(waiters, KIT_PATIENCE), 0);
    stop_task(first);
    stop_task(second);
    stop_task(third);
    fx_mutex_destroy(mutex);
}

TEST(a_reader_is_shown_the_writer_that_bars_it) {
    fx_rwlock *lock;
    CHECK(fx_rwlock_create(&lock) == 0 && fx_rwlock_read_lock(lock, 0) == 0);
    fx_future *writer = start_named(waiters, "writer", await_writing, lock);
    expect_line(waiters, "\"writer\" (*): waiting for the readers of lock %p", (void *)lock);
    fx_future *reader = start_named(waiters, "reader", await_reading, lock);
    expect_line(waiters, "waiting to read under lock %p, held by \"writer\"", (void *)lock);
    stop_task(writer);
    stop_task(reader);
    assert_int_equal(fx_executor_await_idle(waiters, KIT_PATIENCE), 0);
    fx_rwlock_read_unlock(lock);
    fx_rwlock_destroy(lock);
}

TEST(names_stay_text) {
    fx_future *future = start_named(waiters, "a\"\n\ncycle of waits:\x1b[2J%s", nap, NULL);
    expect_line(waiters, "sleeping");
    assert_int_equal(count_of("\"a\\\"\\x0a\\x0acycle of waits:\\x1b[2J%s\" ("), 1);
    stop_task(future);
}

/* ---- Queues */

TEST(a_queue_shows_its_own_tasks_and_its_pool_shows_all) {
    fx_executor *outer = make_serial(waiters, "outer"), *inner = make_serial(outer, "in\nner");
    fx_future *beside = start_named(waiters, "beside", nap, NULL);
    fx_future_release(start_named(inner, "first", nap, NULL));
    fx_future_release(start_named(inner, "second", nap, NULL));
    expect_line(waiters, "\"beside\" (*): sleeping");
    expect_line(waiters, "\"first\" (*, queue \"in\\x0aner\"): sleeping");
    assert_true(has_line(last_dump, "  queue \"in\\x0aner\": active 1 of 1, queued 1"));
    expect_line(outer, "\"first\" (*): sleeping");
    assert_true(has_line(last_dump, "#* nap ("));
    assert_int_equal(count_of("beside") + count_of("idle"), 0);
    stop_task(beside);
    stop_executor(inner);
    stop_executor(outer);
}

/* ---- Workers */

TEST(a_blocked_carrier_is_shown_with_the_fibers_that_it_holds_up) {
    fx_executor *fibers = make_fibers(on_carriers(1));
    fx_latch *latch;
    CHECK(fx_latch_create(&latch, 1) == 0);
    for (int i = 0; i < 3; i++)
        fx_future_release(start_named(fibers, "woken", await_latch, latch));
    fx_future_release(start_named(fibers, "asleep", nap, NULL));
    gate blocked;
    gate_init(&blocked);
    fx_future_release(start_named(fibers, "blocker", gate_task, &blocked));
    gate_await(&blocked, 1);
    fx_latch_count_down(latch);
    fx_future_release(start_named(fibers, "queued", do_nothing, NULL));

    dump_of(fibers);
    assert_true(has_line(last_dump, "accepting tasks; threads 1, active 5, queued 1, timers 0"));
    assert_true(has_line(last_dump, "#* nap ("));
    expect_line(fibers, "%s* (fiber 0x*, carrier 0): running", while_running("blocker"));
    expect_line(fibers, "%s* (fiber 0x*, carrier 0) and 2 more: ready to run",
                while_running("woken"));
    gate_open(&blocked, 1);
    stop_executor(fibers);
    fx_latch_destroy(latch);
}

TEST(workers_are_running_or_idle_and_other_pools_are_left_out) {
    fx_executor *pool = make(sized(2, 2, 4)), *other = make(sized(1, 1, 4));
    fx_executor_prestart_all(pool);
    gate blocked;
    gate_init(&blocked);
    fx_future_release(start_named(pool, "blocker", gate_task, &blocked));
    fx_future_release(start_named(other, "elsewhere", nap, NULL));
    gate_await(&blocked, 1);
    expect_line(other, "elsewhere");
    expect_line(pool, "%s* (worker ?): running", while_running("blocker"));
    expect_line(pool, "  worker ?: idle");
    assert_int_equal(count_of("elsewhere"), 0);

    fx_future *queued = start_named(other, "queued", do_nothing, NULL);
    fx_future_release(start_named(pool, "patient", await_future, queued));
    expect_line(pool, "waiting for future %p*, which is still queued", (void *)queued);
    gate_open(&blocked, 1);
    stop_executor(pool);
    fx_future_release(queued);
    fx_executor_shutdown_now(other, NULL, NULL);
    expect_line(other, "terminated; threads 0");
    stop_executor(other);
}

TEST(a_forkjoin_pool_shows_its_tasks) {
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = 3;
    fx_forkjoin *pool;
    assert_int_equal(fx_forkjoin_create(&pool, &config), 0);
    fx_executor *executor = fx_forkjoin_executor(pool);
    fx_future *future = start_named(executor, "solve", nap, NULL);
    expect_line(executor, "\"solve\" (worker ?): sleeping");
    assert_true(has_line(last_dump, "#* nap ("));
    expect_line(executor, "worker ?*: idle");
    stop_task(future);
    fx_forkjoin_destroy(pool);
}

/* ---- Crowds */

TEST(a_crowd_gives_a_page) {
    enum {
        NAMED = 100
    };
    static char names[NAMED][8];
    int crowd = kit_rounds(20) > 1 ? 20000 : 100;
    fx_fiber_config config = on_carriers(2);
    config.stack_size = 32 << 10;
    fx_executor *fibers = make_fibers(config);
    fx_latch *latch;
    CHECK(fx_latch_create(&latch, 1) == 0);
    for (int i = 0; i < crowd; i++)
        CHECK(fx_executor_execute(fibers, await_latch, latch) == 0);
    for (int i = 0; i < NAMED; i++) {
        sprintf(names[i], "r%d", i);
        fx_future_release(start_named(fibers, names[i], nap, NULL));
    }
    EVENTUALLY(stats_of(fibers).active == crowd + NAMED);
    expect_line(fibers, "  and * others");
    assert_in_range(count_of("\n"), 30, 200);
    stop_executor(fibers);
    fx_latch_destroy(latch);
}

__attribute__((noinline)) static int descend(int levels) {
    /* An array of varying length makes the unwinder depend on the frame pointer. */
    volatile char room[levels % 7 + 1];
    room[0] = 0;
    return (levels ? descend(levels - 1) : nap(NULL)) + room[0];
}

static int descend_by(void *levels) {
    return descend((int)(intptr_t)levels);
}

TEST(deep_stacks_are_unwound_and_then_cut) {
    fx_future *shallow = start_named(waiters, "shallow", descend_by, (void *)10);
    expect_line(waiters, "\"shallow\" (*): sleeping");
    assert_int_equal(count_of(" descend ("), 11);
    fx_future *deep = start_named(waiters, "deep", descend_by, (void *)100);
    expect_line(waiters, "\"deep\" (*): sleeping");
    assert_int_equal(count_of("    ...\n"), 1);
    stop_task(shallow);
    stop_task(deep);
}

int main(void) {
    const struct CMUnitTest on_each_kind[] = {
        cmocka_unit_test(each_wait_is_named_with_its_object_and_its_callers),
        cmocka_unit_test(a_holder_is_named_whether_it_is_a_task_or_a_plain_thread),
        cmocka_unit_test(a_reader_is_shown_the_writer_that_bars_it),
        cmocka_unit_test(a_queue_shows_its_own_tasks_and_its_pool_shows_all),
        cmocka_unit_test(names_stay_text),
        cmocka_unit_test(deep_stacks_are_unwound_and_then_cut),
    };
    const struct CMUnitTest others[] = {
        cmocka_unit_test(a_blocked_carrier_is_shown_with_the_fibers_that_it_holds_up),
        cmocka_unit_test(workers_are_running_or_idle_and_other_pools_are_left_out),
        cmocka_unit_test(a_forkjoin_pool_shows_its_tasks),
        cmocka_unit_test(a_crowd_gives_a_page),
    };
    int failed = cmocka_run_group_tests(others, NULL, NULL);
    return failed + RUN_ON_EACH_KIND(on_each_kind);
}
