#include "tests/support/queue_kit.h"

typedef enum {
    ON_THREADS,
    ON_FIBERS,
    ON_FORKJOIN,
    ON_QUEUE,
    PARENT_KINDS
} parent_kind;

static parent_kind kind;
static fx_executor *pool, *parent;
static fx_forkjoin *forkjoin;

int run_on_each_parent(const struct CMUnitTest *tests, size_t count) {
    static const char *const names[] = {"on threads", "on fibers", "on fork-join", "on a queue"};
    int failed = 0;
    for (kind = ON_THREADS; kind < PARENT_KINDS; kind++)
        failed += _cmocka_run_group_tests(names[kind], tests, count, NULL, NULL);
    return failed;
}

fx_executor *open_parent(int threads) {
    if (kind == ON_FORKJOIN) {
        fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
        config.parallelism = threads;
        CHECK(fx_forkjoin_create(&forkjoin, &config) == 0);
        return fx_forkjoin_executor(forkjoin);
    }
    pool =
        kind == ON_FIBERS ? make_fibers(on_carriers(threads)) : make(sized(threads, threads, 4096));
    parent = kind == ON_QUEUE ? make_queue(pool, queue_of(64, 4096)) : NULL;
    return parent ? parent : pool;
}

void close_parent(void) {
    if (kind == ON_FORKJOIN) {
        CHECK(fx_forkjoin_destroy(forkjoin) == 0);
        return;
    }
    CHECK(fx_executor_destroy(parent) == 0);
    CHECK(fx_executor_destroy(pool) == 0);
}

bool parent_runs_fibers(void) {
    return kind == ON_FIBERS;
}

fx_queue_config queue_of(int concurrency, int64_t capacity) {
    fx_queue_config config = FX_QUEUE_CONFIG_INIT;
    config.concurrency = concurrency;
    config.queue_capacity = capacity;
    return config;
}

fx_queue_config queue_at(fx_priority priority) {
    fx_queue_config config = FX_QUEUE_CONFIG_INIT;
    config.priority = priority;
    return config;
}

fx_executor *make_queue(fx_executor *on, fx_queue_config config) {
    fx_executor *queue;
    CHECK(fx_executor_create_queue(&queue, on, &config) == 0);
    return queue;
}

void barrier_init(barrier *b) {
    sem_init(&b->arrived, 0, 0);
    CHECK(fx_latch_create(&b->open, 1) == 0);
}

int barrier_task(void *arg) {
    barrier *b = arg;
    sem_post(&b->arrived);
    int error = fx_latch_wait(b->open, KIT_PATIENCE);
    return error == -EINTR ? 0 : error;
}

void hold(fx_executor *executor, barrier *b, int count) {
    for (int i = 0; i < count; i++) {
        CHECK(fx_executor_execute(executor, barrier_task, b) == 0);
        sem_await(&b->arrived);
    }
}

void barrier_open(barrier *b) {
    fx_latch_count_down(b->open);
}

void barrier_destroy(barrier *b) {
    fx_latch_destroy(b->open);
}
