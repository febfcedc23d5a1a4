/* Scopes: a verdict against forks, timeouts and the close. */
#include "tests/model/kit.h"

#include <stdlib.h>

static fx_executor *pool;
static fx_scope *scope;

static void create_pool(void) {
    fx_executor_config config = pool_config(2, 2, 1 + 3 * model_choose(2));
    config.rejection = model_choose(2) ? FX_REJECT_ABORT : FX_REJECT_CALLER_RUNS;
    config.on_failure = ignore_failure;
    pool = pool_create(&config);
}

static int touch(void *borrowed, void **result) {
    dawdle();
    ++*(int *)borrowed;
    return model_choose(3) == 0 ? 7 : 0;
}

static int fork_another(void *borrowed, void **result) {
    int error = fx_scope_fork(scope, touch, (int *)borrowed + 1, NULL);
    REQUIRE(error == 0 || error == -EAGAIN);
    return touch(borrowed, result);
}

static int use_scope(void *unused) {
    int *borrowed = calloc(3, sizeof *borrowed);
    int64_t timeout = model_choose(3) ? FX_FOREVER : FX_US(20);
    REQUIRE(fx_scope_open(&scope, pool, (fx_scope_policy)model_choose(3), timeout) == 0);
    fx_future *handle = NULL;
    fx_scope_fork(scope, touch, borrowed, &handle);
    fx_scope_fork(scope, fork_another, borrowed + 1, NULL);
    if (model_choose(4) == 0)
        fx_future_cancel(handle, true);
    if (model_choose(4))
        REQUIRE(fx_scope_join(scope, NULL) != -EINTR);
    fx_scope_close(scope);
    free(borrowed);
    fx_future_release(handle);
    return 0;
}

MODEL(scope_close_outlasts_every_borrower, 8000) {
    create_pool();
    fx_future *future = NULL;
    if (model_choose(2)) {
        use_scope(NULL);
    } else {
        REQUIRE(fx_executor_submit_task(pool, &(fx_task){.run = use_scope}, &future) == 0);
        REQUIRE(fx_future_get(future, FX_FOREVER, NULL) == 0);
    }
    fx_future_release(future);
    REQUIRE(fx_executor_destroy(pool) == 0);
}

MODEL(scope_hedging_leaves_losers_their_own_args, 4000) {
    static errand errands[2];
    fx_executor_config config = pool_config(2, 2, 4);
    pool = pool_create(&config);
    errands[0].error = model_choose(2) ? 7 : 0;
    fx_task tasks[] = {errand_task(&errands[0]), errand_task(&errands[1])};
    fx_future *winner;
    void *result;
    REQUIRE(fx_executor_invoke_any(pool, tasks, 2, FX_FOREVER, &winner) == 0);
    REQUIRE(fx_future_get(winner, 0, &result) == 0 && ((errand *)result)->data == 2);
    fx_future_release(winner);
    REQUIRE(fx_executor_destroy(pool) == 0);
    REQUIRE(model_tallied(&errands[0].cleaned) && model_tallied(&errands[1].cleaned));
}
