/* Workers that wait for their own pool, and work that a full or shut-down pool must still take. */
#include "core/executor/executor.h"
#include "core/sched/sched.h"
#include "tests/support/service_kit.h"

#include <errno.h>

/* As finish(), but with no timeout, since only such a wait helps. */
static int outcome(fx_future *future) {
    int result = fx_future_get(future, FX_FOREVER, NULL);
    fx_future_release(future);
    return result;
}

/* ---- Helping costs no deadline */

typedef enum {
    GET,
    GET_WITH_TIMEOUT_ON_CHILD,
    GET_A_STEP,
    JOIN,
    JOIN_WITH_TIMEOUT,
    CALL_OWNING,
    WAYS
} way;

typedef struct {
    fx_executor *executor;
    way way;
    gate deaf;
    sem_t returned;
} waiting;

static int pass_on(void *unused, void *input, void **result) {
    return 0;
}

static void get_deaf_child(waiting *w) {
    fx_future *child = submit_run(w->executor, gate_task, &w->deaf), *step;
    if (w->way == GET_A_STEP) {
        CHECK(fx_future_then(child, pass_on, NULL, &step) == 0);
        fx_future_release(child);
        child = step;
    }
    if (w->way == GET_WITH_TIMEOUT_ON_CHILD)
        CHECK(fx_future_cancel_after(child, FX_MS(2)) == 0);
    CHECK(outcome(child) == (w->way == GET_WITH_TIMEOUT_ON_CHILD ? -ECANCELED : -EINTR));
}

static int wait_for_deaf_child(void *arg) {
    waiting *w = arg;
    fx_task deaf = {.run = gate_task, .arg = &w->deaf};
    fx_scope *scope = NULL;
    if (w->way == CALL_OWNING) {
        CHECK(fx_call_blocking_task(w->executor, &deaf, NULL) == -EINTR);
    } else if (w->way == JOIN || w->way == JOIN_WITH_TIMEOUT) {
        int64_t timeout = w->way == JOIN ? FX_FOREVER : FX_MS(2);
        CHECK(fx_scope_open(&scope, w->executor, FX_SCOPE_ALL_SUCCEED, timeout) == 0);
        CHECK(fx_scope_fork_task(scope, &deaf, NULL) == 0);
        CHECK(fx_scope_join(scope, NULL) == (w->way == JOIN ? -EINTR : -ETIMEDOUT));
    } else {
        get_deaf_child(w);
    }
    sem_post(&w->returned);
    fx_scope_close(scope);
    return 0;
}

static void await_sleep_of(fx_executor *executor, int workers) {
    EVENTUALLY(atomic_load(&executor->sched->idle.counts) == workers * FX_SLEEPER);
}

TEST(beside_a_free_worker_a_wait_ends_at_the_interrupt_or_timeout) {
    for (int round = 0; round < WAYS * 10; round++) {
        int workers = round / WAYS % 2 ? 2 : 8;
        waiting w = {.executor = make(sized(workers, workers, 100)), .way = (way)(round % WAYS)};
        gate_init(&w.deaf);
        sem_init(&w.returned, 0, 0);
        fx_executor_prestart_all(w.executor);
        await_sleep_of(w.executor, workers);
        if (w.way == GET_WITH_TIMEOUT_ON_CHILD || w.way == JOIN_WITH_TIMEOUT) {
            assert_int_equal(fx_executor_execute(w.executor, wait_for_deaf_child, &w), 0);
        } else {
            fx_future *parent = submit_run(w.executor, wait_for_deaf_child, &w);
            gate_await(&w.deaf, 1);
            assert_true(fx_future_cancel(parent, true));
            fx_future_release(parent);
        }
        sem_await(&w.returned);
        gate_open(&w.deaf, 1);
        fx_executor_destroy(w.executor);
    }
}

/* ---- A pool never deadlocks on its own queue */

static int count_after(void *counter, void *input, void **result) {
    return count_up(counter);
}

static int submit_after(void *executor, void *input, fx_future **next) {
    return fx_executor_submit(executor, echo, NULL, next);
}

static int wait_for_long_chain(void *executor) {
    atomic_int ran = 0;
    int length = (int)kit_rounds(30000);
    fx_future *last = submit_run(executor, do_nothing, NULL), *next;
    for (int i = 0; i < length; i++) {
        fx_step step = {.then = count_after, .arg = &ran, .executor = i % 3 ? NULL : executor};
        CHECK(fx_future_then_step(last, &step, &next) == 0);
        fx_future_release(last);
        CHECK(fx_future_compose(next, submit_after, executor, &last) == 0);
        fx_future_release(next);
    }
    CHECK(outcome(last) == 0 && ran == length);
    return 0;
}

/* There are 2^60 ways down to the timer, and it cannot be run until it is due. */
static int wait_for_diamonds(void *executor) {
    fx_future *last = schedule_run(executor, do_nothing, NULL, FX_MS(2));
    for (int i = 0; i < 60; i++) {
        fx_future *both[] = {last, last};
        CHECK(fx_future_all_of(both, 2, &last) == 0);
        fx_future_release(both[0]);
    }
    return outcome(last);
}

static int wait_for_either(void *executor) {
    pledge never = make_pledge();
    fx_future *inputs[] = {never.future, submit_run(executor, do_nothing, NULL)}, *first;
    CHECK(fx_future_first_success(inputs, 2, &first) == 0 && outcome(first) == 0);
    fx_promise_complete(never.promise, NULL);
    drop_pledge(never);
    return outcome(inputs[1]);
}

TEST(a_wait_ends_through_any_steps_and_combinations) {
    fx_run_fn waits[] = {wait_for_long_chain, wait_for_diamonds, wait_for_either};
    for (int workers = 1; workers <= 2; workers++) {
        fx_executor *executor = make(sized(workers, workers, 100));
        for (int i = 0; i < 3; i++) {
            fx_future *one = submit_run(executor, waits[i], executor);
            assert_int_equal(outcome(submit_run(executor, waits[i], executor)), 0);
            assert_int_equal(outcome(one), 0);
        }
        fx_executor_destroy(executor);
    }
}

typedef struct {
    fx_executor *executor;
    bool by_scope;
    atomic_int left;
} descent;

static int descend(void *arg) {
    descent *d = arg;
    if (--d->left <= 0)
        return 0;
    int error;
    if (d->by_scope) {
        fx_scope *scope;
        CHECK(fx_scope_open(&scope, d->executor, FX_SCOPE_ALL_SUCCEED, FX_FOREVER) == 0);
        CHECK(fx_scope_fork_task(scope, &(fx_task){.run = descend, .arg = d}, NULL) == 0);
        error = fx_scope_join(scope, NULL);
        error = error == FX_FAILED ? fx_scope_error(scope) : error;
        fx_scope_close(scope);
    } else {
        fx_future *child = submit_run(d->executor, descend, d);
        error = fx_future_get(child, FX_FOREVER, NULL);
        error = error == FX_FAILED ? fx_future_error(child) : error;
        fx_future_cancel(child, true);
        fx_future_release(child);
    }
    return error;
}

TEST(recursion_goes_as_deep_as_the_stack_allows_and_then_fails) {
    for (int by_scope = 0; by_scope < 2; by_scope++) {
        fx_executor_config config = sized(1, 1, 100);
        config.stack_size = 1 << 20;
        descent d = {make(config), by_scope, 300};
        assert_int_equal(outcome(submit_run(d.executor, descend, &d)), 0);
        d.left = 1000000;
        assert_int_equal(error_of(submit_run(d.executor, descend, &d)), -EDEADLK);
        fx_executor_destroy(d.executor);
    }
}

typedef struct {
    fx_scope *scope;
    atomic_bool done;
} joining;

static int keep_joining(void *arg) {
    joining *j = arg;
    while (!j->done)
        CHECK(fx_scope_join(j->scope, NULL) == 0);
    return fx_scope_join(j->scope, NULL);
}

TEST(the_only_worker_joins_while_another_thread_forks) {
    fx_executor *executor = make(sized(1, 1, 1000));
    for (long round = 0; round < kit_rounds(50); round++) {
        joining j = {0};
        atomic_int ran = 0;
        assert_int_equal(fx_scope_open(&j.scope, executor, FX_SCOPE_ALL_SUCCEED, FX_FOREVER), 0);
        fx_future *joiner = submit_run(executor, keep_joining, &j);
        fx_task task = {.run = count_up, .arg = &ran};
        for (int i = 0; i < 200; i++) {
            assert_int_equal(fx_scope_fork_task(j.scope, &task, NULL), 0);
            fx__pause_for(i * 10);
        }
        j.done = true;
        assert_int_equal(outcome(joiner), 0);
        assert_int_equal(ran, 200);
        fx_scope_close(j.scope);
    }
    fx_executor_destroy(executor);
}

/* ---- Accepted work may finish */

static int serve_after_shutdown(void *executor) {
    CHECK(fx_executor_shutdown(executor) == 0);
    CHECK(fx_executor_execute(executor, do_nothing, NULL) == -ESHUTDOWN);
    CHECK(fx_executor_submit(executor, echo, NULL, NULL) == -ESHUTDOWN);
    CHECK(fx_executor_schedule(executor, echo, NULL, 0, NULL) == -ESHUTDOWN);
    atomic_int ran = 0;
    fx_task task = {.run = count_up, .arg = &ran};
    fx_scope *scope;
    fx_future *subtask, *step;
    CHECK(fx_scope_open(&scope, executor, FX_SCOPE_ALL_SUCCEED, AN_HOUR) == 0);
    for (int i = 0; i < 9; i++)
        CHECK(fx_scope_fork_task(scope, &task, i ? NULL : &subtask) == 0);
    CHECK(fx_future_then_on(subtask, executor, count_after, &ran, &step) == 0);
    CHECK(fx_scope_join(scope, NULL) == 0 && outcome(step) == 0 && ran == 10);
    fx_future_release(subtask);

    CHECK(fx_executor_shutdown_now(executor, NULL, NULL) == 0);
    CHECK(fx_scope_fork_task(scope, &task, NULL) == -ESHUTDOWN);
    fx_scope_close(scope);
    return 0;
}

TEST(after_shutdown_a_task_may_fork_and_set_off_steps_but_not_submit) {
    fx_executor_config cramped = sized(2, 2, 1);
    cramped.rejection = FX_REJECT_CALLER_RUNS;
    fx_executor *executors[] = {make(sized(1, 1, 100)), make(sized(4, 4, 100)), make(cramped),
                                make(fx_preset_cached(20)), NULL};
    assert_int_equal(fx_executor_create_fibers(&executors[4], NULL), 0);
    for (int i = 0; i < 5; i++) {
        assert_int_equal(outcome(submit_run(executors[i], serve_after_shutdown, executors[i])), 0);
        fx_executor_destroy(executors[i]);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(beside_a_free_worker_a_wait_ends_at_the_interrupt_or_timeout),
        cmocka_unit_test(a_wait_ends_through_any_steps_and_combinations),
        cmocka_unit_test(recursion_goes_as_deep_as_the_stack_allows_and_then_fails),
        cmocka_unit_test(the_only_worker_joins_while_another_thread_forks),
        cmocka_unit_test(after_shutdown_a_task_may_fork_and_set_off_steps_but_not_submit),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
