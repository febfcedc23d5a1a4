/* The running task: relays against cancels and returns, helpers against stages, and contexts. */
#include "tests/model/kit.h"

#include <stdlib.h>

static fx_executor *parents, *children;
static fx_scope *left_open;

static fx_executor *create_pool(int workers) {
    fx_executor_config config = pool_config(workers, workers, 4);
    return pool_create(&config);
}

static int sleep_until_interrupted(void *unused, void **result) {
    REQUIRE(fx_sleep(FX_FOREVER) == -EINTR);
    return 0;
}

/* Under a shield, only the relay can end the subtask. */
static int join_deaf(void *scope) {
    fx_scope_join(scope, NULL);
    return 0;
}

static int fork_a_sleeper(void *unused, void **result) {
    fx_scope *scope;
    REQUIRE(fx_scope_open(&scope, children, FX_SCOPE_AWAIT_ALL, FX_FOREVER) == 0);
    fx_scope_fork(scope, sleep_until_interrupted, NULL, NULL);
    fx_shield(join_deaf, scope);
    fx_scope_close(scope);
    return 0;
}

static void destroy_pools(void) {
    REQUIRE(fx_executor_destroy(parents) == 0);
    if (children != parents)
        REQUIRE(fx_executor_destroy(children) == 0);
}

static void interrupt_somehow(fx_future *task) {
    dawdle();
    if (model_choose(2))
        fx_future_cancel(task, true);
    else
        fx_executor_shutdown_now(parents, NULL, NULL);
    fx_future_release(task);
}

MODEL(record_an_interrupt_reaches_a_subtask, 2000) {
    parents = create_pool(1);
    children = model_choose(2) ? parents : create_pool(1);
    fx_future *task;
    REQUIRE(fx_executor_submit(parents, fork_a_sleeper, NULL, &task) == 0);
    interrupt_somehow(task);
    destroy_pools();
}

static int leave_a_scope_open(void *unused, void **result) {
    REQUIRE(fx_scope_open(&left_open, children, FX_SCOPE_AWAIT_ALL, FX_FOREVER) == 0);
    dawdle();
    return 0;
}

MODEL(record_a_return_races_with_the_interrupt, 2000) {
    parents = create_pool(1);
    children = create_pool(1);
    fx_future *task;
    REQUIRE(fx_executor_submit(parents, leave_a_scope_open, NULL, &task) == 0);
    interrupt_somehow(task);
    REQUIRE(fx_executor_await_idle(parents, FX_FOREVER) == 0);
    fx_scope_close(left_open);
    destroy_pools();
}

static int pass_on(void *unused, void *input, void **result) {
    return 0;
}

static int get(void *future, void **result) {
    int error = fx_future_get(future, FX_FOREVER, NULL);
    REQUIRE(error == 0 || error == FX_FAILED);
    return 0;
}

MODEL(record_a_helper_walks_stages_as_they_end, 2000) {
    parents = children = create_pool(1);
    fx_promise *promise;
    fx_future *source, *first, *second, *last, *getter;
    REQUIRE(fx_promise_create(&promise, &source) == 0);
    REQUIRE(fx_future_then(source, pass_on, NULL, &first) == 0);
    REQUIRE(fx_future_then_on(first, parents, pass_on, NULL, &second) == 0);
    REQUIRE(fx_future_all_of(&second, 1, &last) == 0);
    fx_future_release(source);
    fx_future_release(second);
    REQUIRE(fx_executor_submit(parents, get, last, &getter) == 0);
    dawdle();
    if (model_choose(3) == 0)
        fx_future_cancel(first, true);
    fx_future_release(first);
    fx_promise_complete(promise, NULL);
    fx_promise_release(promise);
    REQUIRE(fx_future_get(getter, FX_FOREVER, NULL) == 0);
    fx_future_release(getter);
    fx_future_release(last);
    destroy_pools();
}

static const char key;

static int read_context(void *unused) {
    REQUIRE(*(int *)fx_context_get(&key) == 7);
    return 0;
}

static int hand_context_on(void *unused) {
    fx_executor_execute(parents, read_context, NULL);
    return read_context(NULL);
}

static void release(void *value) {
    free(value);
}

static int set_and_execute(void *unused, void **result) {
    int *value = malloc(sizeof *value);
    *value = 7;
    REQUIRE(fx_context_set(&key, value, release) == 0);
    fx_executor_execute(parents, hand_context_on, NULL);
    fx_executor_execute(parents, read_context, NULL);
    return 0;
}

MODEL(record_a_value_outlasts_all_that_see_it, 2000) {
    parents = children = create_pool(2);
    fx_executor_prestart_all(parents);
    REQUIRE(fx_executor_submit(parents, set_and_execute, NULL, NULL) == 0);
    if (model_choose(2)) {
        dawdle();
        fx_executor_shutdown_now(parents, NULL, NULL);
    }
    REQUIRE(fx_executor_await_idle(parents, FX_FOREVER) == 0);
    destroy_pools();
}
