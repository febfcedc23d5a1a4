/* A C program that loads its first C++ code while a carrier is running. */
#include "tests/support/check.h"

#include <dlfcn.h>
#include <fastexec/fastexec.h>

enum {
    REQUESTS = 60
};

static int do_nothing(void *unused) {
    return 0;
}

static void a_late_runtime_keeps_fibers_exceptions_apart(void **state) {
    fx_fiber_config config = FX_FIBER_CONFIG_INIT;
    config.carriers = 1;
    fx_executor *executor;
    assert_int_equal(fx_executor_create_fibers(&executor, &config), 0);
    assert_int_equal(fx_executor_execute(executor, do_nothing, NULL), 0);
    assert_int_equal(fx_executor_await_idle(executor, FX_FOREVER), 0);

    void *plugin = dlopen(PLUGIN, RTLD_NOW | RTLD_LOCAL);
    assert_non_null(plugin);
    const char *names[] = {"wait_in_handlers", "wait_while_unwinding", "wait_with_none"};
    fx_future *futures[REQUESTS];
    for (int i = 0; i < REQUESTS; i++) {
        fx_task task = {.run = (fx_run_fn)dlsym(plugin, names[i % 3]), .arg = &futures[i]};
        assert_int_equal(fx_executor_submit_task(executor, &task, &futures[i]), 0);
    }
    for (int i = 0; i < REQUESTS; i++) {
        assert_int_equal(fx_future_get(futures[i], FX_FOREVER, NULL), 0);
        fx_future_release(futures[i]);
    }
    assert_int_equal(dlclose(plugin), 0);
    assert_int_equal(fx_executor_destroy(executor), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_late_runtime_keeps_fibers_exceptions_apart),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
