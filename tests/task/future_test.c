#include "tests/support/service_kit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static failure_log failures;

static fx_executor *make_logged(int threads) {
    fx_executor_config config = sized(threads, threads, 16);
    config.on_failure = log_failure;
    config.context = &failures;
    failures.count = 0;
    return make(config);
}

TEST(get_tells_a_result_from_a_failure_from_a_cancel) {
    fx_executor *executor = make_logged(1);
    gate g;
    occupy(executor, &g, 1);
    int code = -ETIMEDOUT; /* not to be mistaken for the wait's own */
    fx_future *good;
    assert_int_equal(fx_executor_submit(executor, echo, &code, &good), 0);
    fx_future *bad = submit_run(executor, fail_with, &code);
    fx_future *cancelled = submit_run(executor, fail_with, &code);
    assert_int_equal(fx_future_state(good), FX_FUTURE_PENDING);
    assert_true(fx_future_cancel(cancelled, true));
    gate_open(&g, 1);
    fx_executor_destroy(executor); /* the futures outlive it */

    void *result = NULL;
    assert_int_equal(fx_future_get(bad, 0, &result), FX_FAILED);
    assert_int_equal(fx_future_get(cancelled, 0, &result), -ECANCELED);
    assert_null(result);
    assert_int_equal(fx_future_get(good, 0, &result), 0);
    assert_ptr_equal(result, &code);

    fx_future *all[] = {good, bad, cancelled};
    for (int i = 0; i < 3; i++) {
        assert_false(fx_future_cancel(all[i], true));
        assert_int_equal(fx_future_state(all[i]), FX_FUTURE_SUCCEEDED + i);
        assert_int_equal(fx_future_error(all[i]), all[i] == bad ? code : 0);
        fx_future_release(all[i]);
    }
    assert_int_equal(failures.count, 0);
}

TEST(a_null_future_is_an_error_or_ignored) {
    assert_int_equal(fx_future_get(NULL, 0, NULL), -EINVAL);
    assert_int_equal(fx_future_error(NULL), -EINVAL);
    assert_int_equal(fx_future_state(NULL), -EINVAL);
    assert_false(fx_future_cancel(NULL, true));
    assert_null(fx_future_retain(NULL));
    fx_future_release(NULL);
}

static int finish_on_side(void *future) {
    return finish(future);
}

TEST(completion_wakes_every_getter) {
    fx_executor *executor = make_logged(1);
    gate g;
    gate_init(&g);
    fx_future *future = submit_run(executor, gate_task, &g);
    side_thread sides[6];
    for (int i = 0; i < 6; i++)
        side_start(&sides[i], finish_on_side, fx_future_retain(future));
    assert_int_equal(fx_future_get(future, FX_MS(5), NULL), -ETIMEDOUT);
    gate_open(&g, 1);
    for (int i = 0; i < 6; i++)
        assert_int_equal(side_join(&sides[i]), 0);
    assert_int_equal(finish(future), 0);
    fx_executor_destroy(executor);
}

TEST(a_timed_get_is_never_early_and_extreme_timeouts_do_not_wrap) {
    fx_executor *executor = make_logged(1);
    gate g;
    gate_init(&g);
    fx_future *future = submit_run(executor, gate_task, &g);
    assert_int_equal(fx_future_get(future, INT64_MIN, NULL), -ETIMEDOUT);
    int64_t start = fx_now();
    assert_int_equal(fx_future_get(future, FX_MS(3), NULL), -ETIMEDOUT);
    assert_true(fx_now() - start >= FX_MS(3));
    gate_open(&g, 1);
    assert_int_equal(fx_future_get(future, INT64_MAX - 1, NULL), 0);
    fx_future_release(future);
    fx_executor_destroy(executor);
}

static struct {
    sem_t started;
    fx_future *pending, *done;
} scene;

static int get_while_interrupted(void *arg) {
    (void)arg;
    sem_post(&scene.started);
    CHECK(fx_future_get(scene.pending, FX_FOREVER, NULL) == -EINTR);
    CHECK(fx_future_get(scene.pending, 0, NULL) == -EINTR);
    CHECK(fx_future_get(scene.done, FX_FOREVER, NULL) == 0);
    CHECK(fx_sleep(0) == -EINTR && fx_interrupted());
    return post(&scene.started);
}

TEST(an_interrupt_ends_a_get_on_a_pending_future_and_stays_set) {
    fx_executor *executor = make_logged(2);
    fx_executor *other = make(sized(1, 1, 1));
    gate g;
    gate_init(&g);
    sem_init(&scene.started, 0, 0);
    scene.done = submit_run(other, do_nothing, NULL);
    scene.pending = submit_run(other, gate_task, &g);
    gate_await(&g, 1);
    fx_future *getter = submit_run(executor, get_while_interrupted, NULL);
    sem_await(&scene.started);
    assert_true(fx_future_cancel(getter, true));
    sem_await(&scene.started);
    gate_open(&g, 1);
    assert_int_equal(finish(getter), -ECANCELED);
    assert_int_equal(finish(scene.pending), 0);
    assert_int_equal(finish(scene.done), 0);
    fx_executor_destroy(executor);
    fx_executor_destroy(other);
}

static int fail_after_gate(void *g) {
    gate_task(g);
    return fx_interrupted() ? -EINTR : -EIO;
}

TEST(cancel_while_running_releases_waiters_and_interrupts_only_if_asked) {
    for (int interrupt = 0; interrupt <= 1; interrupt++) {
        fx_executor *executor = make_logged(1);
        gate g;
        gate_init(&g);
        fx_future *future = submit_run(executor, fail_after_gate, &g);
        gate_await(&g, 1);
        assert_true(fx_future_cancel(future, interrupt));
        assert_int_equal(finish(future), -ECANCELED);
        assert_int_equal(g.passed, 0);
        gate_open(&g, 1);
        fx_executor_destroy(executor);
        /* -EINTR is how a cancelled task should end; any other failure is news. */
        assert_int_equal(failures.count, !interrupt);
    }
}

static int report_flag(void *arg) {
    (void)arg;
    return fx_interrupted();
}

static int cancel_on_side(void *future) {
    return fx_future_cancel(future, true);
}

TEST(one_outcome_wins_a_race_and_no_interrupt_reaches_the_next_task) {
    fx_executor *executor = make_logged(1);
    for (long i = 0; i < kit_rounds(40000); i++) {
        atomic_int *runs = calloc(1, sizeof *runs);
        fx_task task = {.run = count_up, .arg = runs, .cleanup = free};
        fx_future *future;
        assert_int_equal(fx_executor_submit_task(executor, &task, &future), 0);
        fx_future *next = submit_run(executor, report_flag, NULL);
        side_thread rival;
        bool contested = i % 64 == 0;
        if (contested)
            side_start(&rival, cancel_on_side, future);
        int cancels = fx_future_cancel(future, true) + (contested ? side_join(&rival) : 0);
        assert_int_equal(finish(next), 0);
        assert_in_range(cancels, 0, 1);
        assert_in_range(*runs, !cancels, 1);
        assert_int_equal(finish(future), cancels ? -ECANCELED : 0);
    }
    fx_executor_destroy(executor);
}

TEST(a_failure_that_nobody_reads_is_reported_once) {
    fx_executor *executor = make_logged(1);
    int code = 42;
    fx_future *kept = submit_run(executor, fail_with, &code);
    fx_future_release(submit_run(executor, fail_with, &code));
    assert_int_equal(fx_executor_execute(executor, fail_with, &code), 0);
    fx_task task = {.run = fail_with, .arg = &code, .name = "named"};
    assert_int_equal(fx_executor_submit_task(executor, &task, NULL), 0);
    fx_executor_destroy(executor);
    assert_int_equal(failures.count, 3);
    fx_future_release(fx_future_retain(kept));
    assert_int_equal(failures.count, 3);
    fx_future_release(kept);
    assert_int_equal(failures.count, 4);
    assert_int_equal(failures.last_error, 42);
}

TEST(cleanup_waits_for_both_the_body_and_the_last_handle) {
    fx_executor *executor = make_logged(1);
    gate g;
    occupy(executor, &g, 1);
    atomic_int cleanups = 0;
    fx_task task = {.run = do_nothing, .arg = &cleanups, .cleanup = count_cleanup};
    fx_future *futures[3];
    for (int i = 0; i < 3; i++)
        assert_int_equal(fx_executor_submit_task(executor, &task, &futures[i]), 0);
    assert_true(fx_future_cancel(futures[0], false));
    fx_future_release(futures[1]);
    assert_int_equal(cleanups, 0);
    fx_future_release(futures[0]);
    assert_int_equal(cleanups, 1);
    gate_open(&g, 1);
    fx_executor_destroy(executor);
    assert_int_equal(cleanups, 2);
    fx_future_release(futures[2]);
    assert_int_equal(cleanups, 3);
}

static int count_on_thread(void *seen) {
    static _Thread_local int tasks;
    *(int *)seen = ++tasks;
    return 0;
}

TEST(thread_locals_survive_from_one_task_to_the_next) {
    fx_executor *executor = make_logged(1);
    for (int i = 1, seen; i <= 3; i++) {
        assert_int_equal(finish(submit_run(executor, count_on_thread, &seen)), 0);
        assert_int_equal(seen, i);
    }
    fx_executor_destroy(executor);
}

static const char *printed(const char *task_name, const char *pool, int error) {
    static char text[1024];
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    int saved = dup(STDERR_FILENO);
    dup2(ends[1], STDERR_FILENO);
    fx_print_failure(&(fx_failure){error, &(fx_task){.name = task_name}, pool, NULL}, NULL);
    dup2(saved, STDERR_FILENO);
    ssize_t length = read(ends[0], text, sizeof text - 1);
    assert_true(length > 0);
    text[length] = '\0';
    close(saved);
    close(ends[0]);
    close(ends[1]);
    return text;
}

TEST(the_default_report_is_one_line_whatever_the_names_hold) {
    assert_string_equal(printed(NULL, NULL, 3), "fastexec: task failed with 3\n");
    assert_string_equal(printed("a\"\n%s", "p\\\x1b", -ECHILD),
                        "fastexec: task \"a\\\"\\x0a%s\" in pool \"p\\\\\\x1b\" "
                        "failed with -10: No child processes\n");
    char newlines[2000] = "";
    memset(newlines, '\n', sizeof newlines - 1);
    const char *line = printed(newlines, newlines, 1);
    assert_string_equal(strchr(line, '\n'), "\n");
    assert_non_null(strstr(line, "...\" failed with 1"));
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(get_tells_a_result_from_a_failure_from_a_cancel),
        cmocka_unit_test(a_null_future_is_an_error_or_ignored),
        cmocka_unit_test(completion_wakes_every_getter),
        cmocka_unit_test(a_timed_get_is_never_early_and_extreme_timeouts_do_not_wrap),
        cmocka_unit_test(an_interrupt_ends_a_get_on_a_pending_future_and_stays_set),
        cmocka_unit_test(cancel_while_running_releases_waiters_and_interrupts_only_if_asked),
        cmocka_unit_test(one_outcome_wins_a_race_and_no_interrupt_reaches_the_next_task),
        cmocka_unit_test(a_failure_that_nobody_reads_is_reported_once),
        cmocka_unit_test(cleanup_waits_for_both_the_body_and_the_last_handle),
        cmocka_unit_test(thread_locals_survive_from_one_task_to_the_next),
        cmocka_unit_test(the_default_report_is_one_line_whatever_the_names_hold),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
