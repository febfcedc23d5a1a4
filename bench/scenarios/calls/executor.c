/* Handing tasks to an executor, refusing and cancelling them, and running the pool itself. */
#include "bench/scenarios/calls/call.h"
#include "bench/workloads/tally.h"

static void tally(void *number) {
    tally_add((uint64_t)number);
}

static long execute_tasks(long count) {
    fx_task task = {.run = call_nothing, .arg = CALL_ONE, .cleanup = tally, .name = "task"};
    for (long i = 0; i < count; i++)
        BENCH_OK(fx_executor_execute_task(call_pool, &task));
    BENCH_OK(fx_executor_await_idle(call_pool, FX_FOREVER));
    return (long)tally_await(count, bench_now());
}

static long submit_tasks(long count) {
    fx_task task = {.call = bench_echo, .arg = CALL_ONE};
    for (long i = 0; i < count; i++)
        BENCH_OK(i % 2 ? fx_executor_submit_task(call_pool, &task, &call_futures[i])
                       : fx_executor_submit_timed(call_pool, &task, CALL_NEVER, &call_futures[i]));
    return call_collect_all(count);
}

static long cancel_waiting(long count) {
    fx_executor *pool = call_stalled_pool(count);
    for (long i = 0; i < count; i++)
        BENCH_OK(fx_executor_submit(pool, bench_echo, NULL, &call_futures[i]));
    long cancelled = 0;
    for (long i = 0; i < count; i++)
        cancelled += call_cancel(call_futures[i]);
    return cancelled;
}

static long reject(long count) {
    fx_executor *pool = call_stalled_pool(0);
    long refused = 0;
    for (long i = 0; i < count; i++)
        refused += fx_executor_execute(pool, call_nothing, NULL) == -EAGAIN;
    return refused;
}

static long run_on_caller(long count) {
    fx_executor *pool = call_stalled_pool(0);
    BENCH_OK(fx_executor_set_rejection(pool, FX_REJECT_CALLER_RUNS));
    long ran = 0;
    for (long i = 0; i < count; i++)
        BENCH_OK(fx_executor_execute(pool, call_increment, &ran));
    return ran;
}

static long discard_oldest(long count) {
    fx_executor *pool = call_stalled_pool(count);
    BENCH_OK(fx_executor_set_rejection(pool, FX_REJECT_DISCARD_OLDEST));
    long accepted = 0;
    for (long i = 0; i < count; i++)
        accepted += fx_executor_execute(pool, call_nothing, NULL) == 0;
    return accepted;
}

static void count_unstarted(const fx_task *task, void *counter) {
    (void)task;
    call_increment(counter);
}

static long shut_down_now(long count) {
    bench_stop(0);
    fx_executor *pool = call_new_stalled_pool(count);
    for (long i = 0; i < count; i++)
        BENCH_OK(fx_executor_execute(pool, call_nothing, NULL));
    long shown = 0;
    bench_start();
    BENCH_OK(fx_executor_shutdown_now(pool, count_unstarted, &shown));
    BENCH_OK(fx_executor_await_termination(pool, FX_FOREVER));
    BENCH_OK(fx_executor_destroy(pool));
    return shown;
}

static long create_unused(long count) {
    long destroyed = 0;
    for (long i = 0; i < count; i++)
        destroyed += fx_executor_destroy(bench_executor(fx_preset_fixed(FX_AUTO, 4096))) == 0;
    return destroyed;
}

static long prestart(long count) {
    fx_executor *pool = bench_executor(fx_preset_fixed((int)count, 4096));
    long started = fx_executor_prestart(pool);
    started += fx_executor_prestart_all(pool);
    BENCH_OK(fx_executor_destroy(pool));
    return started;
}

static long reconfigure(long count) {
    int workers = (int)bench_param("workers");
    long changed = 0;
    for (long i = 0; i < count; i++) {
        int odd = i % 2;
        changed += fx_executor_set_core_threads(call_pool, workers - odd) == 0 &&
                   fx_executor_set_max_threads(call_pool, workers + odd) == 0 &&
                   fx_executor_set_keep_alive(call_pool, CALL_NEVER + odd) == 0 &&
                   fx_executor_set_core_timeout(call_pool, odd) == 0;
    }
    return changed;
}

static long read_settings(long count) {
    int core, max;
    int64_t keep_alive;
    bool core_timeout;
    fx_rejection rejection;
    long read = 0;
    for (long i = 0; i < count; i++)
        read += fx_executor_get_core_threads(call_pool, &core) == 0 &&
                fx_executor_get_max_threads(call_pool, &max) == 0 &&
                fx_executor_get_keep_alive(call_pool, &keep_alive) == 0 &&
                fx_executor_get_core_timeout(call_pool, &core_timeout) == 0 &&
                fx_executor_get_rejection(call_pool, &rejection) == 0;
    return read;
}

/* clang-format off */
CALL_ROWS(
    {"call/execute-task", "Execute tasks that have a cleanup, then await idleness",
     execute_tasks, CALL_BATCHES},
    {"call/submit-task", "Submit tasks in full, half with a timeout, then get each result",
     submit_tasks, CALL_BATCHES},
    {"call/cancel", "Submit tasks behind a blocked worker, then cancel them",
     cancel_waiting, CALL_BATCHES},
    {"call/settings", "Read the five settings that can be changed", read_settings, .n = 100000},
    {"call/reject", "Have a full pool refuse a task", reject, .n = 100000},
    {"call/caller-runs", "Have a full pool run a task on its caller", run_on_caller, .n = 100000},
    {"call/discard-oldest", "Have a full pool discard its oldest task",
     discard_oldest, CALL_BATCHES},
    {"call/shutdown-now", "Take back a waiting task by shutdown-now, then destroy the pool",
     shut_down_now, .n = 100000, .size = 100000, .small = 1000},
    {"call/create", "Create and destroy a pool that never starts a thread",
     create_unused, .n = 1000},
    {"call/prestart", "Create a pool, prestart its threads and destroy it, for each thread",
     prestart, .n = 256, .size = 256, .small = 2, "pthread", call_start_threads},
    {"call/reconfigure", "Change core, max, keep-alive and core timeout of an idle pool",
     reconfigure, .n = 2000})
/* clang-format on */
