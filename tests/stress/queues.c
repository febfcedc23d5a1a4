/* Rounds in which the executor under test is a queue, at any depth on any kind of pool. */
#include "tests/stress/round.h"
#include "tests/support/queue_kit.h"

enum {
    MOST_ANCESTORS = 4
};

static fx_executor *ancestors[MOST_ANCESTORS]; /* the first is the pool */
static int depth;
static fx_forkjoin *forkjoin;

static fx_executor *make_pool(dice *d, int threads) {
    int kind = below(d, 4);
    if (kind == 0) {
        fx_fiber_config config = on_carriers(threads);
        config.max_fibers = ONE_OF(d, 1, 100);
        return make_fibers(config);
    }
    plan.can_reach_cap &= threads >= plan.most_threads;
    if (kind == 1) {
        fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
        config.parallelism = threads;
        CHECK(fx_forkjoin_create(&forkjoin, &config) == 0);
        return fx_forkjoin_executor(forkjoin);
    }
    fx_executor_config config = sized(threads, threads, ONE_OF(d, 0, 1, 4096));
    config.keep_alive = choose_keep_alive(d);
    config.core_timeout = one_in(d, 3);
    return make(config);
}

fx_queue_config choose_queue(dice *d, int64_t capacity) {
    fx_queue_config config = queue_of((int)ONE_OF(d, 1, 1, 2, 3, 8), capacity);
    config.priority = (fx_priority)below(d, 3);
    return config;
}

fx_executor *make_ancestors(dice *d) {
    plan.can_reach_cap = true;
    ancestors[depth++] = make_pool(d, 1 + below(d, 8));
    for (; depth < MOST_ANCESTORS && one_in(d, 3); depth++) {
        fx_queue_config config = choose_queue(d, below(d, 2));
        plan.is_serial |= config.concurrency == 1;
        plan.can_reach_cap &= config.concurrency >= plan.most_threads;
        ancestors[depth] = make_queue(ancestors[depth - 1], config);
    }
    return ancestors[depth - 1];
}

fx_executor *choose_in_family(dice *d) {
    return depth && one_in(d, 2) ? ancestors[below(d, depth)] : plan.executor;
}

void destroy_ancestors(void) {
    for (int i = 0; i < depth; i++) {
        CHECK((forkjoin ? fx_forkjoin_destroy(forkjoin) : fx_executor_destroy(ancestors[i])) == 0);
        forkjoin = NULL;
        ancestors[i] = NULL; /* so that a leak is seen as one */
    }
}
