#include "tests/support/service_kit.h"

#include <sys/wait.h>
#include <unistd.h>

#include <stdlib.h>

static fx_scope *open_scope(fx_executor *executor, fx_scope_policy policy, int64_t timeout) {
    fx_scope *scope = NULL;
    CHECK(fx_scope_open(&scope, executor, policy, timeout) == 0);
    return scope;
}

static fx_future *fork_run(fx_scope *scope, fx_run_fn fn, void *arg) {
    fx_future *future = NULL;
    CHECK(fx_scope_fork_task(scope, &(fx_task){.run = fn, .arg = arg}, &future) == 0);
    return future;
}

static void spawn(fx_scope *scope, fx_run_fn fn, void *arg) {
    CHECK(fx_scope_fork_task(scope, &(fx_task){.run = fn, .arg = arg}, NULL) == 0);
}

static int square(void *number) {
    *(int *)number *= *(int *)number;
    return 0;
}

TEST(join_succeeds_when_all_have_and_may_be_repeated) {
    fx_executor *executor = make_either(2, NULL);
    fx_scope *scope = open_scope(executor, FX_SCOPE_ALL_SUCCEED, FX_FOREVER);
    assert_int_equal(fx_scope_join(scope, NULL), 0);
    for (int round = 0; round < 3; round++) {
        int numbers[100];
        for (int i = 0; i < 100; i++) {
            numbers[i] = i;
            spawn(scope, square, &numbers[i]);
        }
        void *result = scope;
        assert_int_equal(fx_scope_join(scope, &result), 0);
        assert_null(result);
        for (int i = 0; i < 100; i++)
            assert_int_equal(numbers[i], i * i);
    }
    fx_scope_close(scope);
    fx_executor_destroy(executor);
}

TEST(the_first_failure_cancels_the_rest_before_any_join) {
    failure_log log = {0};
    fx_executor *executor = make_either(2, &log);
    fx_scope *scope = open_scope(executor, FX_SCOPE_ALL_SUCCEED, FX_FOREVER);
    fx_future *sibling = fork_run(scope, sleep_for_ever, NULL);
    spawn(scope, fail_with, &(int){9});
    assert_int_equal(finish(sibling), -ECANCELED);
    assert_int_equal(fx_scope_join(scope, NULL), FX_FAILED);
    assert_int_equal(fx_scope_error(scope), 9);
    fx_scope_close(scope);
    fx_executor_destroy(executor);
    assert_int_equal(log.count, 0);
}

TEST(a_cancelled_or_discarded_subtask_breaks_all_succeed) {
    fx_executor_config config = fx_preset_single(1);
    config.rejection = FX_REJECT_DISCARD;
    fx_executor *executor = make(config);
    for (int discard = 0; discard < 2; discard++) {
        fx_scope *scope = open_scope(executor, FX_SCOPE_ALL_SUCCEED, FX_FOREVER);
        sem_t started;
        sem_init(&started, 0, 0);
        spawn(scope, post_then_sleep, &started);
        sem_await(&started);
        fx_future *queued = fork_run(scope, do_nothing, NULL);
        if (discard)
            spawn(scope, do_nothing, NULL);
        else
            fx_future_cancel(queued, false);
        assert_int_equal(fx_scope_join(scope, NULL), -ECANCELED);
        fx_scope_close(scope);
        assert_int_equal(finish(queued), -ECANCELED);
    }
    fx_executor_destroy(executor);
}

TEST(the_first_success_is_the_result) {
    failure_log log = {0};
    fx_executor *executor = make_either(2, &log);
    fx_scope *scope = open_scope(executor, FX_SCOPE_FIRST_SUCCESS, FX_FOREVER);
    int code = 3;
    fx_future *failed = fork_run(scope, fail_with, &code);
    EVENTUALLY(fx_future_state(failed) == FX_FUTURE_FAILED);
    fx_future_release(failed);
    fx_future *slow = fork_run(scope, sleep_for_ever, NULL);
    assert_int_equal(fx_scope_fork(scope, echo, &log, NULL), 0);
    void *result = NULL;
    assert_int_equal(fx_scope_join(scope, &result), 0);
    assert_ptr_equal(result, &log);
    fx_scope_close(scope);
    assert_int_equal(log.count, 1); /* nobody read the failure */
    assert_int_equal(finish(slow), -ECANCELED);
    fx_executor_destroy(executor);
}

TEST(with_no_success_the_first_failure_is_given) {
    failure_log log = {0};
    fx_executor *executor = make_either(1, &log);
    fx_scope *scope = open_scope(executor, FX_SCOPE_FIRST_SUCCESS, FX_FOREVER);
    assert_int_equal(fx_scope_join(scope, NULL), -EINVAL);
    spawn(scope, fail_with, &(int){1});
    spawn(scope, fail_with, &(int){2});
    assert_int_equal(fx_scope_join(scope, NULL), FX_FAILED);
    assert_int_equal(fx_scope_error(scope), 1);
    fx_scope_close(scope);
    assert_int_equal(log.count, 1);
    assert_int_equal(log.last_error, 2);
    fx_executor_destroy(executor);
}

TEST(await_all_passes_over_failures) {
    fx_executor *executor = make_either(1, NULL);
    fx_scope *scope = open_scope(executor, FX_SCOPE_AWAIT_ALL, FX_FOREVER);
    fx_future *failed = fork_run(scope, fail_with, &(int){1});
    fx_future *fine = fork_run(scope, do_nothing, NULL);
    assert_int_equal(fx_scope_join(scope, NULL), 0);
    fx_scope_close(scope);
    fx_executor_destroy(executor);
    assert_int_equal(finish(failed), FX_FAILED);
    assert_int_equal(finish(fine), 0);
}

static int open_later(void *g) {
    fx_sleep(FX_MS(10));
    gate_open(g, 1);
    return 0;
}

TEST(join_leaves_a_cancelled_body_running_and_close_waits_for_it) {
    fx_executor *executor = make_either(1, NULL);
    fx_scope *scope = open_scope(executor, FX_SCOPE_AWAIT_ALL, FX_FOREVER);
    gate g;
    gate_init(&g);
    fx_future *deaf = fork_run(scope, gate_task, &g);
    gate_await(&g, 1);
    fx_scope_cancel(scope);
    assert_int_equal(fx_scope_join(scope, NULL), -ECANCELED);

    atomic_int calls = 0;
    fx_task late = {.run = count_up, .arg = &calls, .cleanup = count_cleanup};
    fx_future *never;
    assert_int_equal(fx_scope_fork_task(scope, &late, &never), 0);
    assert_int_equal(finish(never), -ECANCELED);
    assert_int_equal(calls, 1); /* the cleanup alone */

    side_thread side;
    side_start(&side, open_later, &g);
    fx_scope_close(scope);
    assert_int_equal(g.passed, 1);
    assert_int_equal(finish(deaf), -ECANCELED);
    side_join(&side);
    fx_executor_destroy(executor);
}

TEST(the_timeout_runs_from_the_open) {
    fx_executor *executor = make_either(1, NULL);
    int64_t start = fx_now();
    fx_scope *scope = open_scope(executor, FX_SCOPE_ALL_SUCCEED, FX_MS(10));
    assert_int_equal(finish(fork_run(scope, sleep_for_ever, NULL)), -ECANCELED);
    assert_true(fx_now() - start >= FX_MS(10));
    assert_int_equal(fx_scope_join(scope, NULL), -ETIMEDOUT);
    fx_scope_close(scope);

    scope = open_scope(executor, FX_SCOPE_ALL_SUCCEED, FX_MS(5));
    spawn(scope, do_nothing, NULL);
    fx_sleep(FX_MS(5));
    assert_int_equal(fx_scope_join(scope, NULL), -ETIMEDOUT);
    fx_scope_close(scope);
    fx_executor_destroy(executor);
}

TEST(the_timeout_ends_a_wait_for_room) {
    fx_executor_config config = fx_preset_single(1);
    config.rejection = FX_REJECT_BLOCK;
    fx_executor *executor = make(config);
    gate g;
    occupy(executor, &g, 1);
    assert_int_equal(fx_executor_execute(executor, do_nothing, NULL), 0);
    fx_scope *scope = open_scope(executor, FX_SCOPE_ALL_SUCCEED, FX_MS(5));
    assert_int_equal(finish(fork_run(scope, do_nothing, NULL)), -ECANCELED);
    assert_int_equal(fx_scope_join(scope, NULL), -ETIMEDOUT);
    fx_scope_close(scope);
    gate_open(&g, 1);
    fx_executor_destroy(executor);
}

TEST(in_a_forked_child_a_scope_refuses_and_its_close_waits_for_nothing) {
    fx_executor *executor = make_either(1, NULL);
    fx_scope *scope = open_scope(executor, FX_SCOPE_ALL_SUCCEED, AN_HOUR);
    gate g;
    gate_init(&g);
    spawn(scope, gate_task, &g);
    gate_await(&g, 1);
    pid_t child = fork();
    if (child == 0) {
        bool refuses = fx_scope_fork(scope, echo, NULL, NULL) == -ECHILD &&
                       fx_scope_join(scope, NULL) == -ECHILD;
        fx_scope_cancel(scope);
        fx_scope_close(scope);
        _exit(!refuses);
    }
    int status;
    assert_true(waitpid(child, &status, 0) == child && status == 0);
    gate_open(&g, 1);
    assert_int_equal(fx_scope_join(scope, NULL), 0);
    fx_scope_close(scope);
    fx_executor_destroy(executor);
}

TEST(a_refused_fork_is_a_failed_subtask) {
    for (int round = 0; round < 6; round++) {
        fx_scope_policy policy = (fx_scope_policy)(round / 2);
        bool has_winner = round % 2;
        fx_executor *executor = make_either(1, NULL);
        fx_scope *scope = open_scope(executor, policy, FX_FOREVER);
        gate g;
        occupy(executor, &g, 1);
        if (has_winner)
            spawn(scope, do_nothing, NULL);
        fx_executor_shutdown(executor);
        atomic_int calls = 0;
        fx_task task = {.run = count_up, .arg = &calls, .cleanup = count_cleanup};
        fx_future *future = NULL;
        assert_int_equal(fx_scope_fork_task(scope, &task, &future), -ESHUTDOWN);
        assert_int_equal(fx_scope_fork(scope, NULL, NULL, &future), -EINVAL);
        assert_null(future);
        gate_open(&g, 1);
        bool won = has_winner && policy == FX_SCOPE_FIRST_SUCCESS;
        assert_int_equal(fx_scope_join(scope, NULL), won ? 0 : FX_FAILED);
        assert_int_equal(fx_scope_error(scope), won ? 0 : -ESHUTDOWN);
        fx_scope_close(scope);
        assert_int_equal(calls, 0);
        fx_executor_destroy(executor);
    }
}

typedef struct {
    fx_executor *executor;
    sem_t started;
} outing;

static int join_until_interrupted(void *arg) {
    outing *o = arg;
    fx_scope *scope = open_scope(o->executor, FX_SCOPE_ALL_SUCCEED, FX_FOREVER);
    fx_future *subtask = fork_run(scope, post_then_sleep, &o->started);
    CHECK(fx_scope_join(scope, NULL) == -EINTR);
    EVENTUALLY(fx_future_state(subtask) == FX_FUTURE_CANCELLED);
    fx_scope_close(scope);
    CHECK(fx_interrupted());
    CHECK(finish(subtask) == -ECANCELED);
    return 0;
}

TEST(an_interrupt_ends_the_join_and_cancels_the_scope) {
    fx_executor *callers = make_either(1, NULL);
    outing o = {.executor = make_either(1, NULL)};
    sem_init(&o.started, 0, 0);
    fx_future *caller = submit_run(callers, join_until_interrupted, &o);
    sem_await(&o.started);
    assert_true(fx_future_cancel(caller, true));
    fx_future_release(caller);
    fx_executor_destroy(callers);
    fx_executor_destroy(o.executor);
}

typedef struct {
    fx_executor *executor;
    int n, result;
} fibonacci;

static int nest(void *arg) {
    fibonacci *f = arg;
    f->result = f->n;
    if (f->n < 2)
        return 0;
    fibonacci halves[] = {{f->executor, f->n - 1, 0}, {f->executor, f->n - 2, 0}};
    fx_scope *scope =
        open_scope(f->executor, FX_SCOPE_ALL_SUCCEED, f->n % 2 ? AN_HOUR : FX_FOREVER);
    spawn(scope, nest, &halves[0]);
    spawn(scope, nest, &halves[1]);
    int error = fx_scope_join(scope, NULL);
    fx_scope_close(scope);
    f->result = halves[0].result + halves[1].result;
    return error;
}

TEST(workers_may_join_scopes_on_their_own_executor) {
    for (int threads = 1; threads <= 3; threads++) {
        fibonacci f = {make_either(threads, NULL), 10, 0};
        assert_int_equal(finish(submit_run(f.executor, nest, &f)), 0);
        assert_int_equal(f.result, 55);
        fx_executor_destroy(f.executor);
    }
}

typedef struct {
    fx_scope *scope;
    atomic_int left, forks, cleanups;
} crawl;

static void count_crawl_cleanup(void *c) {
    count_up(&((crawl *)c)->cleanups);
}

static int fork_more(void *arg) {
    crawl *c = arg;
    for (int i = 0; i < 2 && atomic_fetch_sub(&c->left, 1) > 0; i++) {
        fx_task task = {.run = fork_more, .arg = c, .cleanup = count_crawl_cleanup};
        if (fx_scope_fork_task(c->scope, &task, NULL) == 0)
            count_up(&c->forks);
    }
    return 0;
}

TEST(subtasks_may_fork_even_as_the_scope_closes) {
    fx_executor *executor = make_either(3, NULL);
    for (long round = 0; round < kit_rounds(1000); round++) {
        crawl c = {open_scope(executor, FX_SCOPE_ALL_SUCCEED, FX_FOREVER), 200, 0, 0};
        spawn(c.scope, fork_more, &c);
        if (round % 2) {
            assert_int_equal(fx_scope_join(c.scope, NULL), 0);
            assert_int_equal(c.forks, 200);
        } else {
            fx_sleep(round % 20 * FX_US(2));
        }
        fx_scope_close(c.scope);
        assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
        assert_int_equal(c.cleanups, c.forks);
    }
    fx_executor_destroy(executor);
}

static void read_the_arg(const fx_failure *failure, void *sum) {
    atomic_fetch_add((atomic_int *)sum, *(int *)failure->task->arg);
}

TEST(racing_failures_are_each_seen_once_while_their_args_last) {
    atomic_int reported = 0;
    fx_executor_config config = fx_preset_fixed(3, 64);
    config.on_failure = read_the_arg;
    config.context = &reported;
    fx_executor *executor = make_either_from(config);
    long rounds = kit_rounds(10000);
    for (long round = 0; round < rounds; round++) {
        int *code = malloc(sizeof *code);
        *code = 1;
        fx_scope *scope = open_scope(executor, FX_SCOPE_ALL_SUCCEED, FX_FOREVER);
        for (int i = 0; i < 4; i++)
            spawn(scope, fail_with, code);
        assert_int_equal(fx_scope_join(scope, NULL), FX_FAILED);
        fx_scope_close(scope);
        free(code);
    }
    assert_int_equal(reported + rounds, stats_of(executor).failed);
    fx_executor_destroy(executor);
}

TEST(bad_arguments_are_refused) {
    fx_executor *executor = make_either(1, NULL);
    fx_scope *scope = NULL;
    assert_int_equal(fx_scope_open(NULL, executor, FX_SCOPE_AWAIT_ALL, 1), -EINVAL);
    assert_int_equal(fx_scope_open(&scope, NULL, FX_SCOPE_AWAIT_ALL, 1), -EINVAL);
    assert_int_equal(fx_scope_open(&scope, executor, (fx_scope_policy)3, 1), -EINVAL);
    assert_int_equal(fx_scope_fork(scope, echo, NULL, NULL), -EINVAL);
    assert_int_equal(fx_scope_join(scope, NULL), -EINVAL);
    assert_int_equal(fx_scope_error(scope), -EINVAL);
    fx_scope_cancel(scope);
    fx_scope_close(scope);
    fx_executor_destroy(executor);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(join_succeeds_when_all_have_and_may_be_repeated),
        cmocka_unit_test(the_first_failure_cancels_the_rest_before_any_join),
        cmocka_unit_test(a_cancelled_or_discarded_subtask_breaks_all_succeed),
        cmocka_unit_test(the_first_success_is_the_result),
        cmocka_unit_test(with_no_success_the_first_failure_is_given),
        cmocka_unit_test(await_all_passes_over_failures),
        cmocka_unit_test(join_leaves_a_cancelled_body_running_and_close_waits_for_it),
        cmocka_unit_test(the_timeout_runs_from_the_open),
        cmocka_unit_test(the_timeout_ends_a_wait_for_room),
        cmocka_unit_test(in_a_forked_child_a_scope_refuses_and_its_close_waits_for_nothing),
        cmocka_unit_test(a_refused_fork_is_a_failed_subtask),
        cmocka_unit_test(an_interrupt_ends_the_join_and_cancels_the_scope),
        cmocka_unit_test(workers_may_join_scopes_on_their_own_executor),
        cmocka_unit_test(subtasks_may_fork_even_as_the_scope_closes),
        cmocka_unit_test(racing_failures_are_each_seen_once_while_their_args_last),
        cmocka_unit_test(bad_arguments_are_refused),
    };
    return RUN_ON_BOTH_KINDS(tests);
}
