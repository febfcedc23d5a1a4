#include "tests/model/queue_kit.h"

fx_executor *pool, *middle, *queue;
errand errands[ERRANDS];
model_tally in_progress;
static int concurrency;
int guarded;

static void enter(const fx_task *task, void *unused) {
    REQUIRE(model_count(&in_progress) <= concurrency);
    if (concurrency == 1)
        guarded++;
}

static void leave(const fx_task *task, int error, void *unused) {
    model_add(&in_progress, -1);
}

fx_queue_config queue_config(int cap, int64_t capacity) {
    fx_queue_config config = FX_QUEUE_CONFIG_INIT;
    config.concurrency = concurrency = cap;
    config.queue_capacity = capacity;
    config.priority = model_choose(2) ? FX_PRIORITY_NORMAL : (fx_priority)model_choose(3);
    config.before_task = enter;
    config.after_task = leave;
    return config;
}

void open_family(int threads, fx_queue_config config) {
    bool hands_off = threads > 2 && model_choose(2);
    fx_executor_config sizes = pool_config(hands_off ? 0 : threads, threads, hands_off ? 0 : 2);
    fx_queue_config wide = FX_QUEUE_CONFIG_INIT;
    wide.concurrency = 2;
    pool = pool_create(&sizes);
    if (model_choose(4) == 0)
        REQUIRE(fx_executor_create_queue(&middle, pool, &wide) == 0);
    REQUIRE(fx_executor_create_queue(&queue, middle ? middle : pool, &config) == 0);
}

int one_or_two(void) {
    return 1 + (int)model_choose(2);
}

void close_family(void) {
    fx_executor *family[] = {queue, middle, pool};
    for (unsigned i = 0, first = model_choose(3); i < 3; i++)
        REQUIRE(fx_executor_destroy(family[(first + i) % 3]) == 0);
}

void close_and_check_fates(void) {
    close_family();
    for (errand *job = errands; job < errands + ERRANDS; job++)
        REQUIRE(model_tallied(&job->ran) + model_tallied(&job->unstarted) == job->accepted);
}
