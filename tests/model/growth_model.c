/* The push that replaces a pool's first ring, against those who wait for the pool to be idle. */
#include "tests/model/kit.h"

#include "core/executor/crew.h"

static fx_executor *pool;
static errand errands[2];
static model_tally gate;

/* A worker is at the gate, and the first ring's one lap is used up. */
static void set_up(void) {
    fx_executor_config config = pool_config(1, 1, FX_RING_SMALL);
    pool = pool_create(&config);
    fx_inbox *inbox = &pool->sched->inbox;
    atomic_store(&inbox->head, FX_RING_SMALL);
    atomic_store(&inbox->voided, FX_RING_SMALL);
    atomic_fetch_add(&inbox->tail, FX_RING_SMALL);
    errands[0].gate = &gate;
    REQUIRE(errand_execute(pool, &errands[0]) == 0);
}

static void offer(void *unused) {
    int error = errand_execute(pool, &errands[1]);
    REQUIRE(error == 0 || error == -ESHUTDOWN || error == -ENOMEM);
}

static void await_idle_beside(int producer) {
    model_count(&gate);
    REQUIRE(fx_executor_await_idle(pool, FX_FOREVER) == 0);
    model_join(producer);
    REQUIRE(fx_executor_destroy(pool) == 0);
}

MODEL(growth_that_meets_shutdown_hides_no_quiet, 5000) {
    set_up();
    int producer = model_spawn(offer, NULL);
    dawdle();
    REQUIRE(fx_executor_shutdown(pool) == 0);
    await_idle_beside(producer);
}

MODEL(growth_that_gets_no_memory_hides_no_quiet, 5000) {
    set_up();
    model_fail_some_maps();
    await_idle_beside(model_spawn(offer, NULL));
}
