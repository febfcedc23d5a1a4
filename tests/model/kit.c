#include "tests/model/kit.h"

#include "core/base/spin.h"

int errand_run(void *arg) {
    errand *job = arg;
    REQUIRE(model_count(&job->started) == 1 && !model_tallied(&job->cleaned));
    REQUIRE(job->data++ == 1);
    int error = job->error;
    if (job->gate)
        model_await(job->gate, 1);
    model_count(&job->ran);
    return error;
}

int errand_call(void *arg, void **result) {
    *result = arg;
    return errand_run(arg);
}

void errand_cleanup(void *arg) {
    errand *job = arg;
    REQUIRE(model_count(&job->cleaned) == 1);
    REQUIRE(model_tallied(&job->started) == model_tallied(&job->ran));
    job->data = 0;
}

void errand_unstarted(const fx_task *task, void *context) {
    errand *job = task->arg;
    REQUIRE(job->data == 1);
    model_count(&job->unstarted);
}

void errand_reported(const fx_failure *failure, void *context) {
    errand *job = failure->task->arg;
    REQUIRE(failure->error == job->error);
    model_count(&job->reported);
}

fx_task errand_task(errand *job) {
    job->data = 1;
    return (fx_task){.call = errand_call, .arg = job, .cleanup = errand_cleanup};
}

int errand_execute(fx_executor *executor, errand *job) {
    job->data = 1;
    int error = fx_executor_execute(executor, errand_run, job);
    job->accepted = !error;
    return error;
}

int errand_submit(fx_executor *executor, errand *job, fx_future **future) {
    fx_task task = errand_task(job);
    int error = fx_executor_submit_task(executor, &task, future);
    job->accepted = !error;
    return error;
}

int do_nothing(void *unused) {
    return 0;
}

void ignore_failure(const fx_failure *failure, void *unused) {
}

void choose_spinning(void) {
    atomic_store(&fx__spin_limit, model_choose(8) ? 0 : 1);
}

fx_executor_config pool_config(int core, int max, int64_t capacity) {
    fx_executor_config config = FX_EXECUTOR_CONFIG_INIT;
    config.core_threads = core;
    config.max_threads = max;
    config.queue_capacity = capacity;
    config.keep_alive = MODEL_NEVER;
    config.sampling = model_choose(4) == 0;
    config.on_failure = errand_reported;
    return config;
}

fx_executor *pool_create(const fx_executor_config *config) {
    fx_executor *executor;
    choose_spinning();
    REQUIRE(fx_executor_create(&executor, config) == 0);
    return executor;
}

void dawdle(void) {
    for (unsigned i = model_choose(2U << model_choose(5)); i > 0; i--)
        model_yield();
}
