/** @file
 * Configs for the usual kinds of pool. Each takes its bounds, and may be adjusted before use. */
#ifndef FASTEXEC_PRESETS_H
#define FASTEXEC_PRESETS_H

#include <fastexec/executor.h>

FX_BEGIN_DECLS

/** `threads` threads, and room for `queue_capacity` tasks to wait. */
static inline fx_executor_config fx_preset_fixed(int threads, int64_t queue_capacity) {
    fx_executor_config config = FX_EXECUTOR_CONFIG_INIT;
    config.core_threads = config.max_threads = threads;
    config.queue_capacity = queue_capacity;
    return config;
}

/** One thread that runs tasks in order, and cannot be resized. */
static inline fx_executor_config fx_preset_single(int64_t queue_capacity) {
    fx_executor_config config = fx_preset_fixed(1, queue_capacity);
    config.resizable = false;
    return config;
}

/** No queue: a task takes an idle thread or starts one, up to `max_threads`. Idle ones leave. */
static inline fx_executor_config fx_preset_cached(int max_threads) {
    fx_executor_config config = fx_preset_fixed(max_threads, 0);
    config.core_threads = 0;
    return config;
}

/** For tasks that never block: a thread for each CPU, pinned if FX_PIN_AUTO finds that safe. */
static inline fx_executor_config fx_preset_cpu_bound(int64_t queue_capacity) {
    fx_executor_config config = fx_preset_fixed(FX_AUTO, queue_capacity);
    config.pinning = FX_PIN_AUTO;
    return config;
}

FX_END_DECLS

#endif
