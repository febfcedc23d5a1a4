#include "tests/support/service_kit.h"

#include <errno.h>

static const char key, other_key;

/* The values are counters of their own releases. */
static void set(const void *which, atomic_int *value) {
    CHECK(fx_context_set(which, value, count_cleanup) == 0);
}

static int expect(void *value) {
    CHECK(fx_context_get(&key) == value);
    CHECK(!value || *(atomic_int *)value == 0);
    return 0;
}

static int expect_after(void *value, void *input, void **result) {
    return expect(value);
}

static void expect_when_done(fx_future *future, void *value) {
    expect(value);
}

static void expect_in_loop(size_t begin, size_t end, void *value) {
    expect(value);
    fx_sleep(FX_US(20)); /* so that others take a share */
}

TEST(keys_are_independent_and_each_value_is_released_once) {
    atomic_int first = 0, second = 0, other = 0;
    assert_null(fx_context_get(&key));
    assert_null(fx_context_get(NULL));
    assert_int_equal(fx_context_set(NULL, &first, count_cleanup), -EINVAL);
    set(&key, &first);
    set(&other_key, &other);
    set(&key, &second);
    assert_true(first == 1 && second == 0 && other == 0);
    assert_ptr_equal(fx_context_get(&key), &second);
    set(&key, NULL);
    assert_null(fx_context_get(&key));
    assert_ptr_equal(fx_context_get(&other_key), &other);
    set(&other_key, NULL);
    assert_true(first == 1 && second == 1 && other == 1);
}

TEST(all_that_is_handed_over_sees_the_value_that_it_was_given) {
    fx_executor *executor = make_either(2, NULL);
    gate g;
    occupy(executor, &g, 1);
    atomic_int before = 0, after = 0;
    pledge p = make_pledge();
    fx_scope *scope;
    fx_future *step;
    assert_int_equal(fx_scope_open(&scope, executor, FX_SCOPE_ALL_SUCCEED, FX_FOREVER), 0);
    set(&key, &before);
    fx_task task = {.run = expect, .arg = &before};
    assert_int_equal(fx_executor_execute(executor, expect, &before), 0);
    assert_int_equal(fx_executor_execute_task(executor, &task), 0);
    void *args[] = {&before, &before, &before};
    assert_int_equal(fx_executor_execute_batch(executor, expect, args, 3, NULL), 0);
    fx_future *submitted = submit_run(executor, expect, &before);
    fx_future *timer = schedule_run(executor, expect, &before, FX_MS(1));
    assert_int_equal(fx_scope_fork_task(scope, &task, NULL), 0);
    assert_int_equal(fx_future_then(p.future, expect_after, &before, NULL), 0);
    assert_int_equal(fx_future_then_on(p.future, executor, expect_after, &before, &step), 0);
    assert_int_equal(fx_future_on_done(p.future, expect_when_done, &before), 0);
    assert_int_equal(fx_parallel_for(NULL, 0, 64, 1, expect_in_loop, &before), 0);

    set(&key, &after);
    assert_int_equal(before, 0);
    assert_true(fx_promise_complete(p.promise, NULL));
    expect(&after);
    gate_open(&g, 1);
    assert_int_equal(fx_scope_join(scope, NULL), 0);
    assert_int_equal(finish(timer) | finish(step), 0);
    /* Neither the handle nor the open scope can see it. */
    EVENTUALLY(before == 1);
    assert_int_equal(finish(submitted), 0);
    fx_scope_close(scope);
    drop_pledge(p);
    set(&key, NULL);
    fx_executor_destroy(executor);
    assert_true(before == 1 && after == 1);
}

static int set_and_return(void *value) {
    expect(NULL);
    set(&key, value);
    return 0;
}

static void set_at_start(int worker, void *value) {
    set(&key, value);
}

TEST(the_next_task_on_the_thread_sees_nothing) {
    atomic_int by_hook = 0, values[3] = {0};
    fx_executor_config config = sized(1, 1, 100);
    config.on_thread_start = set_at_start;
    config.context = &by_hook;
    fx_executor *executor = make_either_from(config);
    assert_int_equal(fx_executor_execute(executor, set_and_return, &values[0]), 0);
    assert_int_equal(fx_executor_execute(executor, set_and_return, &values[1]), 0);
    assert_int_equal(finish(submit_run(executor, set_and_return, &values[2])), 0);
    assert_int_equal(finish(submit_run(executor, expect, NULL)), 0);
    assert_true(by_hook == 1 && values[0] == 1 && values[1] == 1 && values[2] == 1);
    fx_executor_destroy(executor);
}

TEST(a_thread_releases_its_context_when_it_exits) {
    atomic_int value = 0;
    side_thread side;
    side_start(&side, set_and_return, &value);
    assert_int_equal(side_join(&side), 0);
    assert_int_equal(value, 1);
}

typedef struct {
    atomic_int given, set_by_task;
    atomic_int calls;
} watcher;

static int set_and_fail(void *arg) {
    watcher *w = arg;
    expect(&w->given);
    set(&key, &w->set_by_task);
    return -EIO;
}

static void before(const fx_task *task, void *w) {
    expect(&((watcher *)w)->given);
}

static void after(const fx_task *task, int error, void *w) {
    expect(&((watcher *)w)->set_by_task);
}

static void hear_failure(const fx_failure *failure, void *w) {
    expect(&((watcher *)w)->set_by_task);
    ((watcher *)w)->calls++;
}

TEST(hooks_and_the_failure_handler_see_the_context_of_the_task) {
    for (int with_handle = 0; with_handle < 2; with_handle++) {
        watcher w = {0};
        fx_executor_config config = sized(1, 1, 100);
        config.before_task = before;
        config.after_task = after;
        config.on_failure = hear_failure;
        config.context = &w;
        fx_executor *executor = make_either_from(config);
        set(&key, &w.given);
        fx_future *future = with_handle ? submit_run(executor, set_and_fail, &w) : NULL;
        if (!with_handle)
            assert_int_equal(fx_executor_execute(executor, set_and_fail, &w), 0);
        set(&key, NULL);
        fx_executor_destroy(executor);
        fx_future_release(future);
        assert_true(w.calls == 1 && w.given == 1 && w.set_by_task == 1);
    }
}

static int tick(void *arg) {
    watcher *w = arg;
    expect(&w->given);
    set(&key, &w->calls);
    return 0;
}

TEST(each_run_of_a_series_starts_from_the_same_context) {
    fx_executor *executor = make_either(1, NULL);
    watcher w = {0};
    fx_future *series;
    set(&key, &w.given);
    assert_int_equal(fx_executor_schedule_at_fixed_rate(executor, tick, &w, 0, 1000, &series), 0);
    set(&key, NULL);
    EVENTUALLY(w.calls >= 3);
    assert_true(fx_future_cancel(series, false));
    EVENTUALLY(w.given == 1);
    fx_future_release(series);
    fx_executor_destroy(executor);
}

TEST(a_task_that_never_runs_keeps_no_value) {
    fx_executor *executor = make(sized(1, 1, 3));
    gate g;
    occupy(executor, &g, 1);
    atomic_int value = 0;
    set(&key, &value);
    fx_future *cancelled = submit_run(executor, do_nothing, NULL), *futures[4];
    assert_true(fx_future_cancel(cancelled, false));
    for (int i = 0; i < 3; i++)
        assert_int_equal(fx_executor_execute(executor, do_nothing, NULL), 0);
    assert_int_equal(fx_executor_execute(executor, do_nothing, NULL), -EAGAIN);
    fx_task task = {.run = do_nothing}, batch[] = {task, task, task, task};
    assert_int_equal(fx_executor_invoke_all(executor, batch, 4, FX_FOREVER, futures), -EAGAIN);
    assert_int_equal(fx_executor_set_rejection(executor, FX_REJECT_DISCARD), 0);
    assert_int_equal(fx_executor_execute(executor, do_nothing, NULL), 0);
    assert_int_equal(fx_executor_set_rejection(executor, FX_REJECT_DISCARD_OLDEST), 0);
    assert_int_equal(fx_executor_execute(executor, do_nothing, NULL), 0);
    assert_int_equal(fx_executor_set_rejection(executor, FX_REJECT_CALLER_RUNS), 0);
    assert_int_equal(fx_executor_execute(executor, expect, &value), 0);
    fx_executor_shutdown_now(executor, NULL, NULL);
    assert_int_equal(fx_executor_schedule_task(executor, &task, 0, NULL), -ESHUTDOWN);
    set(&key, NULL);
    assert_int_equal(value, 1);
    fx_future_release(cancelled);
    gate_open(&g, 1);
    fx_executor_destroy(executor);
}

static int try_to_set(void *unused) {
    CHECK(fx_context_set(&key, &(int){0}, NULL) == -EBUSY);
    return 0;
}

TEST(forked_work_cannot_change_the_context_that_it_shares) {
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = 2;
    fx_forkjoin *pool;
    assert_int_equal(fx_forkjoin_create(&pool, &config), 0);
    assert_int_equal(fx_parallel_join(pool, try_to_set, NULL, try_to_set, NULL), 0);
    fx_group group;
    assert_int_equal(fx_group_init(&group, pool), 0);
    assert_int_equal(fx_group_fork(&group, try_to_set, NULL), 0);
    try_to_set(NULL);
    assert_int_equal(fx_group_join(&group), 0);
    atomic_int value = 0;
    assert_int_equal(finish(submit_run(fx_forkjoin_executor(pool), set_and_return, &value)), 0);
    set(&key, NULL);
    fx_forkjoin_destroy(pool);
    assert_int_equal(value, 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(keys_are_independent_and_each_value_is_released_once),
        cmocka_unit_test(all_that_is_handed_over_sees_the_value_that_it_was_given),
        cmocka_unit_test(the_next_task_on_the_thread_sees_nothing),
        cmocka_unit_test(a_thread_releases_its_context_when_it_exits),
        cmocka_unit_test(hooks_and_the_failure_handler_see_the_context_of_the_task),
        cmocka_unit_test(each_run_of_a_series_starts_from_the_same_context),
        cmocka_unit_test(a_task_that_never_runs_keeps_no_value),
        cmocka_unit_test(forked_work_cannot_change_the_context_that_it_shares),
    };
    return RUN_ON_BOTH_KINDS(tests);
}
