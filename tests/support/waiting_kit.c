#include "tests/support/waiting_kit.h"

fx_executor *waiters;

fx_fiber_config on_carriers(int carriers) {
    fx_fiber_config config = FX_FIBER_CONFIG_INIT;
    config.carriers = carriers;
    return config;
}

fx_executor *make_fibers(fx_fiber_config config) {
    fx_executor *executor;
    CHECK(fx_executor_create_fibers(&executor, &config) == 0);
    return executor;
}

static int run_on(const char *kind, fx_executor *executor, const struct CMUnitTest *tests,
                  size_t count) {
    waiters = executor;
    int failed = _cmocka_run_group_tests(kind, tests, count, NULL, NULL);
    if (!failed)
        fx_executor_destroy(executor);
    return failed;
}

int run_on_each_kind(const struct CMUnitTest *tests, size_t count) {
    int failed = run_on("threads", make(sized(8, 8, 64)), tests, count);
    failed += run_on("fibers on one carrier", make_fibers(on_carriers(1)), tests, count);
    return failed + run_on("fibers on three carriers", make_fibers(on_carriers(3)), tests, count);
}

typedef struct {
    fx_run_fn fn;
    void *arg;
    int result;
    sem_t step;
} victim;

static int run_victim(void *arg) {
    victim *v = arg;
    sem_post(&v->step);
    v->result = v->fn(v->arg);
    return 0;
}

int result_when_interrupted(fx_run_fn fn, void *arg) {
    victim v = {.fn = fn, .arg = arg};
    sem_init(&v.step, 0, 0);
    fx_future *future = submit_run(waiters, run_victim, &v);
    sem_await(&v.step);
    fx_future_cancel(future, true);
    fx_future_release(future);
    CHECK(fx_executor_await_idle(waiters, KIT_PATIENCE) == 0);
    return v.result;
}
