/* Context, shields, and a blocking call that owns its argument. */
#include "bench/scenarios/calls/call.h"

static const char key;

static long set_and_get(long count) {
    long right = 0;
    for (long i = 1; i <= count; i++) {
        BENCH_OK(fx_context_set(&key, bench_pointer(i), NULL));
        right += fx_context_get(&key) == bench_pointer(i);
    }
    BENCH_OK(fx_context_set(&key, NULL, NULL));
    return right;
}

static long shield(long count) {
    long calls = 0;
    for (long i = 0; i < count; i++)
        BENCH_OK(fx_shield(call_increment, &calls));
    return calls;
}

static long call_owning(long count) {
    long sum = 0;
    fx_task task = {.call = bench_echo, .arg = CALL_ONE};
    for (long i = 0; i < count; i++) {
        fx_future *done;
        BENCH_OK(fx_call_blocking_task(call_pool, &task, &done));
        sum += bench_collect(done);
    }
    return sum;
}

/* clang-format off */
CALL_ROWS(
    {"call/context", "Set a key of the context, and get it", set_and_get, .n = 1000000},
    {"call/shield", "Call an empty function under a shield", shield, .n = 1000000},
    {"call/blocking-task", "From a thread, call an empty task on a thread pool",
     call_owning, .n = 2000})
/* clang-format on */
