/* A user's program, valid as C and as C++, that touches each face of the library. */
#include <fastexec/fastexec.h>

#include <stdio.h>
#include <string.h>

#if defined(EXPECT_NO_INTERNALS) && __has_include("topology/placement.h")
#error "the library's internal headers are on a user's include path"
#endif

FX_TASK(long, fib, int, n) {
    if (n < 2)
        return n;
    FX_FORK(left, fib, n - 1);
    long right = FX_CALL(fib, n - 2);
    return FX_JOIN(left) + right;
}

static int echo(void *arg, void **result) {
    *result = arg;
    return 0;
}

static bool executor_works(void) {
    fx_executor_config config = FX_EXECUTOR_CONFIG_INIT;
    config.pinning = FX_PIN_COMPACT;
    fx_executor *executor;
    fx_future *future;
    void *result = NULL;
    if (fx_executor_create(&executor, &config) != 0 ||
        fx_executor_submit(executor, echo, &config, &future) != 0)
        return false;
    int error = fx_future_get(future, FX_SEC(30), &result);
    fx_future_release(future);
    return fx_executor_destroy(executor) == 0 && !error && result == &config;
}

static bool forkjoin_works(void) {
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = 2;
    fx_forkjoin *pool;
    if (fx_forkjoin_create(&pool, &config) != 0)
        return false;
    long result = FX_RUN(pool, fib, 20);
    return fx_forkjoin_destroy(pool) == 0 && result == 6765;
}

int main(void) {
    if (strcmp(fx_version(), FX_VERSION) == 0 && executor_works() && forkjoin_works())
        return 0;
    fputs("the library gave a wrong result\n", stderr);
    return 1;
}
