/* Scopes, and invoke-any. */
#include "bench/scenarios/calls/call.h"

static long fork_and_join_within(long count, int64_t timeout) {
    fx_scope *scope;
    BENCH_OK(fx_scope_open(&scope, call_pool, FX_SCOPE_ALL_SUCCEED, timeout));
    for (long i = 0; i < count; i++)
        BENCH_OK(fx_scope_fork(scope, bench_echo, CALL_ONE, &call_futures[i]));
    BENCH_OK(fx_scope_join(scope, NULL));
    fx_scope_close(scope);
    return call_collect_all(count);
}

static long fork_and_join(long count) {
    return fork_and_join_within(count, FX_FOREVER);
}

static long fork_and_join_timed(long count) {
    return fork_and_join_within(count, CALL_NEVER);
}

static long fork_and_cancel(long count) {
    long cleaned = 0;
    fx_task task = {.run = call_nothing, .arg = &cleaned, .cleanup = call_count_cleanup};
    fx_scope *scope;
    BENCH_OK(fx_scope_open(&scope, call_stalled_pool(count), FX_SCOPE_ALL_SUCCEED, FX_FOREVER));
    for (long i = 0; i < count; i++)
        BENCH_OK(fx_scope_fork_task(scope, &task, NULL));
    fx_scope_cancel(scope);
    BENCH_REQUIRE(fx_scope_join(scope, NULL) == -ECANCELED);
    fx_scope_close(scope);
    return cleaned;
}

static int fail(void *unused) {
    (void)unused;
    return -EIO;
}

static void ignore_failure(const fx_failure *failure, void *unused) {
    (void)failure;
    (void)unused;
}

/* Only the last task succeeds, or most would never be handed over. */
static long invoke_any(long count) {
    static fx_executor *pool;
    static fx_task *last;
    if (!pool) {
        fx_executor_config config = fx_preset_fixed((int)bench_param("workers"), count);
        config.on_failure = ignore_failure;
        pool = bench_executor(config);
        last = bench_alloc((size_t)count, sizeof *last);
        for (long i = 1; i < count; i++)
            *last++ = (fx_task){.run = fail};
        *last = (fx_task){.call = bench_echo, .arg = CALL_ONE};
    }
    fx_future *winner;
    BENCH_OK(fx_executor_invoke_any(pool, last + 1 - count, (size_t)count, FX_FOREVER, &winner));
    return bench_collect(winner) * count;
}

/* clang-format off */
CALL_ROWS(
    {"call/scope", "Open a scope, fork subtasks, join, close, get each result",
     fork_and_join, CALL_BATCHES},
    {"call/scope-timeout", "The same in a scope with a timeout", fork_and_join_timed, CALL_BATCHES},
    {"call/scope-cancel", "Fork subtasks behind a blocked worker, then cancel the scope",
     fork_and_cancel, CALL_BATCHES},
    {"call/invoke-any", "Invoke-any of tasks that fail, and a last that succeeds",
     invoke_any, CALL_BATCHES})
/* clang-format on */
