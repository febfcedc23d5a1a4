/* The stall thread through the public calls: its sleep, the names that it reads, and its end. */
#include "tests/model/kit.h"

#include <string.h>

static fx_executor *pool;
static errand errands[2];
static model_tally submitted, reported[2], terminated;
static const char *const names[] = {"first", "second"};

/* A worker may be frozen for the threshold just before it shows a name, so a report may lack one.
 */
static void hear_stall(const fx_stall *stall, void *unused) {
    REQUIRE(stall->duration >= FX_MS(1));
    REQUIRE(!stall->task || !strcmp(stall->task, names[0]) || !strcmp(stall->task, names[1]));
    if (model_tallied(&submitted))
        model_count(&reported[model_tallied(&submitted) - 1]);
    dawdle();
    REQUIRE(!model_tallied(&terminated));
}

static void hear_termination(void *unused) {
    model_count(&terminated);
}

static void create_pool(void) {
    fx_executor_config config = pool_config(1, 1, 2);
    config.on_stall = hear_stall;
    config.stall_threshold = FX_MS(1);
    config.on_terminate = hear_termination;
    pool = pool_create(&config);
    if (model_choose(2))
        REQUIRE(fx_executor_prestart(pool) >= 0);
}

static fx_future *start(int index) {
    fx_task task = errand_task(&errands[index]);
    task.name = names[index];
    fx_future *future;
    dawdle();
    model_count(&submitted);
    REQUIRE(fx_executor_submit_task(pool, &task, &future) == 0);
    return future;
}

/* Each task blocks until there is a report, so a lost wake is a deadlock. */
MODEL(stall_thread_misses_no_worker_that_becomes_busy, 1000) {
    create_pool();
    for (int i = 0; i < 2; i++) {
        errands[i].gate = &reported[i];
        fx_future *future = start(i);
        REQUIRE(fx_future_get(future, FX_FOREVER, NULL) == 0);
        fx_future_release(future);
    }
    REQUIRE(fx_executor_destroy(pool) == 0);
}

MODEL(stall_report_against_the_end_of_its_task_and_pool, 1000) {
    static model_tally gate;
    create_pool();
    errands[0].gate = &gate;
    fx_future_release(start(0));
    fx_future_release(start(1));
    model_await(&errands[0].started, 1);
    fx_sleep(FX_US(1000 + model_choose(500)));
    model_count(&gate);
    REQUIRE(fx_executor_destroy(pool) == 0 && model_tallied(&terminated) == 1);
}
