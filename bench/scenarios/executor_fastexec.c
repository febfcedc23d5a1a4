/* libfastexec as a contender in the executor workloads. */
#include "bench/scenarios/setup.h"
#include "bench/workloads/pool.h"

#include <fastexec/fastexec.h>
#include <stdalign.h>

static struct {
    alignas(128) fx_executor *executor;
    bench_task_fn task;
} current;
static fx_future *futures[BENCH_MAX_FUTURES];

static void check(int error) {
    if (error)
        bench_fail("libfastexec: %s", fx_strerror(error));
}

static void create_with(fx_executor_config config, size_t workers, size_t capacity,
                        bench_task_fn task) {
    config.core_threads = (int)workers;
    config.queue_capacity = (int64_t)capacity;
    config.rejection = FX_REJECT_BLOCK;
    current.executor = bench_executor(config);
    current.task = task;
}

static void create(size_t workers, size_t capacity, bench_task_fn task) {
    fx_executor_config config = FX_EXECUTOR_CONFIG_INIT;
    create_with(config, workers, capacity, task);
}

static void create_unsampled(size_t workers, size_t capacity, bench_task_fn task) {
    fx_executor_config config = FX_EXECUTOR_CONFIG_INIT;
    config.sampling = false;
    create_with(config, workers, capacity, task);
}

static void create_spinning(size_t workers, size_t capacity, bench_task_fn task) {
    fx_executor_config config = FX_EXECUTOR_CONFIG_INIT;
    config.spin = FX_US(500);
    create_with(config, workers, capacity, task);
}

static void execute(void *arg) {
    check(fx_executor_execute(current.executor, current.task, arg));
}

static void destroy(void) {
    check(fx_executor_destroy(current.executor));
}

static void submit(size_t slot, void *arg) {
    check(fx_executor_submit(current.executor, bench_echo, arg, &futures[slot]));
}

static void *get(size_t slot) {
    void *result;
    check(fx_future_get(futures[slot], FX_FOREVER, &result));
    fx_future_release(futures[slot]);
    return result;
}

static const bench_pool usual = {
    .create = create, .execute = execute, .destroy = destroy, .submit = submit, .get = get};
BENCH_POOL("fastexec", usual)

static const bench_pool unsampled = {
    .create = create_unsampled, .execute = execute, .destroy = destroy};
BENCH_POOL("fastexec-unsampled", unsampled)

static void run_spinning(void) {
    static const bench_pool spinning = {
        .create = create_spinning, .execute = execute, .destroy = destroy};
    bench_run_pool(&spinning);
}
BENCH_CONTENDER("paced", "fastexec-spinning", run_spinning)
