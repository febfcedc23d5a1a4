/* A place that a round lost, or gave back twice, shows when the queue is filled with nothing
 * leaving it. */
#include "tests/stress/round.h"

enum {
    RACERS = 3
};

static atomic_int begun, accepted, refused;
static fx_latch *latch;

static int wait_for_latch(void *unused) {
    return fx_latch_wait(latch, FX_FOREVER);
}

/* A call still in progress may hold a place that it later loses, by stalling and being left behind.
 * So a refusal does not mean that no later call is accepted. */
static int race_until_refused(void *unused) {
    for (;;) {
        int refused_before = refused;
        begun++;
        if (fx_executor_execute(plan.executor, wait_for_latch, NULL) != 0) {
            int waiting_or_being_admitted = begun - refused_before - 1;
            CHECK(waiting_or_being_admitted >= plan.capacity);
            refused++;
            return 0;
        }
        CHECK(++accepted <= plan.capacity);
    }
}

static int occupy_every_worker(gate *g) {
    fx_executor *executor = plan.executor;
    int max = stats_of(executor).max_threads;
    CHECK(fx_executor_set_rejection(executor, FX_REJECT_ABORT) == 0);
    EVENTUALLY(stats_of(executor).pool_size <= max);
    CHECK(fx_executor_set_core_timeout(executor, false) == 0);
    CHECK(fx_executor_set_core_threads(executor, max) == 0);
    for (int i = 0; i < max; i++) {
        fx_task task = {.run = gate_task, .arg = g};
        CHECK(fx_executor_submit_timed(executor, &task, FX_FOREVER, NULL) == 0);
        gate_await(g, 1);
    }
    return max;
}

static int occupy_every_place(void) {
    fx_task task = {.run = wait_for_latch};
    CHECK(fx_executor_set_rejection(plan.executor, FX_REJECT_ABORT) == 0);
    for (int i = 0; i < plan.most_threads; i++)
        CHECK(fx_executor_submit_timed(plan.executor, &task, FX_FOREVER, NULL) == 0);
    EVENTUALLY(stats_of(plan.executor).queued == 0);
    return plan.most_threads;
}

int fill_to_the_bound(void) {
    EVENTUALLY(stats_of(plan.executor).queued == 0);
    if (plan.capacity == FX_UNBOUNDED || (plan.is_queue && !plan.can_reach_cap))
        return 0;
    gate g;
    gate_init(&g);
    CHECK(fx_latch_create(&latch, 1) == 0);
    int workers = plan.is_queue ? occupy_every_place() : plan.fibers ? 0 : occupy_every_worker(&g);

    side_thread racers[RACERS];
    for (int i = 0; i < RACERS; i++)
        side_start(&racers[i], race_until_refused, NULL);
    for (int i = 0; i < RACERS; i++)
        side_join(&racers[i]);
    CHECK(accepted == plan.capacity);

    CHECK(fx_latch_count_down(latch) == 0);
    gate_open(&g, workers);
    CHECK(fx_executor_await_idle(plan.executor, FX_FOREVER) == 0);
    fx_latch_destroy(latch);
    return workers + accepted;
}
