/* Queues: making them, handing tasks over, taking turns and setting timers. */
#include "tests/faults/scenarios.h"
#include "tests/support/queue_kit.h"

enum {
    TASKS = 4
};

static fx_executor *new_queue(fx_executor *parent, int concurrency, fx_priority priority) {
    fx_queue_config config = queue_at(priority);
    config.concurrency = concurrency;
    config.sampling = concurrency > 1;
    fx_executor *queue = NULL;
    MUST(fx_executor_create_queue(&queue, parent, &config));
    return queue;
}

/* Each task runs once, unless the pool had no thread or stack for its turn. */
static void use_queue(fx_executor *queue) {
    task_counts counts = {0};
    fx_task counted = counted_task(&counts);
    fx_future *futures[TASKS];
    for (int i = 0; i < TASKS - 1; i++)
        MUST(fx_executor_submit_task(queue, &counted, &futures[i]));
    MUST(fx_executor_schedule_task(queue, &counted, FX_US(10), &futures[TASKS - 1]));
    int failures = 0;
    for (int i = 0; i < TASKS; i++) {
        int error = outcome_of(futures[i]);
        failures += error != 0;
        if (error)
            recover_from(error);
    }
    CHECK(fx_executor_await_idle(queue, KIT_PATIENCE) == 0 && stats_of(queue).queued == 0);
    CHECK(fx_executor_destroy(queue) == 0);
    CHECK(counts.runs == TASKS - failures);
    EVENTUALLY(counts.cleanups == TASKS);
}

static void use_family(fx_executor *pool) {
    fx_executor *bulkhead = new_queue(pool, 2, FX_PRIORITY_NORMAL);
    use_queue(new_queue(bulkhead, 1, FX_PRIORITY_HIGH));
    use_queue(bulkhead);
    use_queue(new_queue(pool, 1, FX_PRIORITY_LOW));
    CHECK(fx_executor_destroy(pool) == 0);
}

static void queues_on_threads(void) {
    use_family(new_pool(fx_preset_fixed(2, 4)));
}

static void queues_on_a_hand_off_pool(void) {
    use_family(new_pool(fx_preset_cached(2)));
}

static void queues_on_fibers(void) {
    use_family(new_fibers());
}

const scenario queue_scenarios[] = {
    {"queues on threads", queues_on_threads},
    {"queues on a hand-off pool", queues_on_a_hand_off_pool},
    {"queues on fibers", queues_on_fibers},
    {NULL, NULL},
};
