#include "tests/faults/scenarios.h"

/* As each refused call is made again, one that ran anything shows as a second run or cleanup. */
static task_counts counts;

static void expect(int run, int cleaned) {
    CHECK(atomic_exchange(&counts.runs, 0) == run);
    CHECK(atomic_exchange(&counts.cleanups, 0) == cleaned);
}

fx_executor *new_pool(fx_executor_config config) {
    fx_executor *executor = NULL;
    config.stack_size = 256 << 10;
    MUST(fx_executor_create(&executor, &config));
    return executor;
}

static void hand_over_every_way(fx_executor *executor) {
    fx_task counted = counted_task(&counts);
    fx_future *futures[3] = {NULL};
    MUST(fx_executor_submit_task(executor, &counted, &futures[0]));
    MUST(fx_executor_execute(executor, count_up, &counts.runs));
    MUST(fx_executor_submit(executor, echo, NULL, &futures[1]));
    MUST(fx_executor_execute_task(executor, &counted));
    MUST(fx_executor_submit_timed(executor, &counted, KIT_PATIENCE, &futures[2]));
    for (int i = 0; i < 3; i++)
        CHECK(finish(futures[i]) == 0);
    CHECK(fx_executor_await_idle(executor, KIT_PATIENCE) == 0);
    CHECK(stats_of(executor).completed == 5 && stats_of(executor).queued == 0);
    CHECK(fx_executor_destroy(executor) == 0);
    expect(4, 3);
}

static void default_pool(void) {
    fx_executor *executor = NULL;
    MUST(fx_executor_create(&executor, NULL));
    hand_over_every_way(executor);
}

static void pinned_pool(void) {
    fx_executor_config config = fx_preset_fixed(4, 16);
    config.pinning = FX_PIN_SPREAD;
    hand_over_every_way(new_pool(config));
}

static void hand_off_pool(void) {
    fx_executor_config config = fx_preset_cached(3);
    config.rejection = FX_REJECT_BLOCK;
    hand_over_every_way(new_pool(config));
}

static void ignore_stall(const fx_stall *stall, void *context) {
}

static void watched_pool(void) {
    fx_executor_config config = fx_preset_fixed(2, 16);
    config.on_stall = ignore_stall;
    fx_executor *executor = new_pool(config);
    hand_over_every_way(executor);
}

static void resizing(void) {
    fx_executor *executor = new_pool(sized(1, 8, 16));
    gate g;
    gate_init(&g);
    for (int i = 0; i < 4; i++)
        MUST(fx_executor_execute(executor, gate_task, &g));
    CHECK(fx_executor_set_core_threads(executor, 6) == 0);
    MUST(fx_executor_prestart(executor));
    MUST(fx_executor_prestart_all(executor));
    CHECK(stats_of(executor).pool_size == 6);
    gate_await(&g, 4);
    gate_open(&g, 4);
    CHECK(fx_executor_destroy(executor) == 0);
    CHECK(g.passed == 4);
}

/* The queue grows several times, and shrinks again when the worker next rests. */
static void long_queue(void) {
    int tasks = kit_rounds(100) == 100 ? 70000 : 10000;
    fx_executor *executor = new_pool(fx_preset_single(FX_UNBOUNDED));
    gate g;
    gate_init(&g);
    MUST(fx_executor_execute(executor, gate_task, &g));
    for (int i = 0; i < tasks; i++)
        MUST(fx_executor_execute(executor, count_up, &counts.runs));
    CHECK(stats_of(executor).queued == tasks);
    gate_open(&g, 1);
    CHECK(fx_executor_await_idle(executor, KIT_PATIENCE) == 0);
    CHECK(fx_executor_destroy(executor) == 0);
    expect(tasks, 0);
}

/* Cancelled entries fill the ring, which is compacted. */
static void cancelled_queue(void) {
    fx_task counted = counted_task(&counts);
    enum {
        TASKS = 300
    };
    fx_executor *executor = new_pool(fx_preset_single(4));
    gate g;
    gate_init(&g);
    MUST(fx_executor_execute(executor, gate_task, &g));
    MUST(fx_executor_execute_task(executor, &counted));
    for (int i = 0; i < TASKS; i++) {
        fx_future *future = NULL;
        MUST(fx_executor_submit_task(executor, &counted, &future));
        CHECK(fx_future_cancel(future, false));
        fx_future_release(future);
    }
    gate_open(&g, 1);
    CHECK(fx_executor_destroy(executor) == 0);
    expect(1, TASKS + 1);
}

const scenario pool_scenarios[] = {
    {"default pool", default_pool},
    {"pinned pool", pinned_pool},
    {"hand-off pool", hand_off_pool},
    {"watched pool", watched_pool},
    {"resizing", resizing},
    {"long queue", long_queue},
    {"cancelled queue", cancelled_queue},
    {NULL, NULL},
};
