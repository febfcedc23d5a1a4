#include "tests/support/service_kit.h"

#include "tests/support/waiting_kit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool on_fibers;

int run_on_both_kinds(const struct CMUnitTest *tests, size_t count) {
    int failures = _cmocka_run_group_tests("threads", tests, count, NULL, NULL);
    print_message("On fibers:\n");
    on_fibers = true;
    return failures + _cmocka_run_group_tests("fibers", tests, count, NULL, NULL);
}

fx_executor *make_either_from(fx_executor_config config) {
    if (!on_fibers)
        return make(config);
    fx_fiber_config fibers = on_carriers(config.max_threads);
    fibers.delayed_after_shutdown = config.delayed_after_shutdown;
    fibers.periodic_after_shutdown = config.periodic_after_shutdown;
    fibers.on_failure = config.on_failure;
    fibers.on_thread_start = config.on_thread_start;
    fibers.before_task = config.before_task;
    fibers.after_task = config.after_task;
    fibers.context = config.context;
    return make_fibers(fibers);
}

fx_executor *make_either(int threads, failure_log *log) {
    fx_executor_config config = fx_preset_fixed(threads, 4096);
    config.on_failure = log ? log_failure : NULL;
    config.context = log;
    return make_either_from(config);
}

fx_future *schedule_run(fx_executor *executor, fx_run_fn fn, void *arg, int64_t delay) {
    fx_future *future = NULL;
    fx_task task = {.run = fn, .arg = arg};
    CHECK(fx_executor_schedule_task(executor, &task, delay, &future) == 0);
    return future;
}

void count_cleanup(void *atomic_int_counter) {
    count_up(atomic_int_counter);
}

int sleep_for_ever(void *unused) {
    (void)unused;
    return fx_sleep(FX_FOREVER);
}

int thread_count(void) {
    FILE *status = fopen("/proc/self/status", "r");
    CHECK(status);
    int count = 0;
    for (char line[256]; fgets(line, sizeof line, status);)
        if (strncmp(line, "Threads:", strlen("Threads:")) == 0)
            count = (int)strtol(line + strlen("Threads:"), NULL, 10);
    fclose(status);
    return count;
}

pledge make_pledge(void) {
    pledge made;
    CHECK(fx_promise_create(&made.promise, &made.future) == 0);
    return made;
}

void drop_pledge(pledge p) {
    fx_promise_release(p.promise);
    fx_future_release(p.future);
}

int error_of(fx_future *future) {
    CHECK(fx_future_get(future, KIT_PATIENCE, NULL) == FX_FAILED);
    int error = fx_future_error(future);
    fx_future_release(future);
    return error;
}

void *result_of(fx_future *future) {
    void *result = NULL;
    CHECK(fx_future_get(future, KIT_PATIENCE, &result) == 0);
    fx_future_release(future);
    return result;
}
