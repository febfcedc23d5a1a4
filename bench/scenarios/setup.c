#include "bench/scenarios/setup.h"

#include <fastexec/fastexec.h>
#include <string.h>

const char *bench_pinning(const char *usual) {
    const char *chosen = bench_text_param("pinning");
    return strcmp(chosen, "default") == 0 ? usual : chosen;
}

void bench_check_creation(int error) {
    if (error)
        bench_fail("libfastexec: %s", error == -EINVAL ? fx_error_detail() : fx_strerror(error));
}

fx_executor *bench_executor(fx_executor_config config) {
    config.pinning = bench_pinning(config.pinning);
    fx_executor *executor;
    bench_check_creation(fx_executor_create(&executor, &config));
    return executor;
}

fx_executor *bench_fixed_executor(int64_t queue_capacity) {
    return bench_executor(fx_preset_fixed((int)bench_param("workers"), queue_capacity));
}

fx_executor *bench_fibers(fx_fiber_config config) {
    config.pinning = bench_pinning(config.pinning);
    fx_executor *executor;
    bench_check_creation(fx_executor_create_fibers(&executor, &config));
    return executor;
}

int bench_add_one(void *unused, void *input, void **result) {
    (void)unused;
    *result = bench_pointer((long)input + 1);
    return 0;
}

fx_executor *bench_waiters(long tasks) {
    if (bench_param("threads")) {
        fx_executor_config config = FX_EXECUTOR_CONFIG_INIT;
        config.core_threads = (int)tasks;
        return bench_executor(config);
    }
    fx_fiber_config config = FX_FIBER_CONFIG_INIT;
    config.carriers = (int)bench_param("workers");
    return bench_fibers(config);
}
