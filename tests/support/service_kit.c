#include "tests/support/service_kit.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int run_on_both_kinds(const struct CMUnitTest *tests, size_t count) {
    return _cmocka_run_group_tests("threads", tests, count, NULL, NULL);
}

fx_executor *make_either_from(fx_executor_config config) {
    return make(config);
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
