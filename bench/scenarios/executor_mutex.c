/* The mutex baseline as a contender in the executor workloads. */
#include "bench/baseline/mutex_pool.h"
#include "bench/workloads/pool.h"

#include <stdalign.h>

static struct {
    alignas(128) mutex_pool *pool;
    bench_task_fn task;
} current;
static mutex_future futures[BENCH_MAX_FUTURES];

static void create(size_t workers, size_t capacity, bench_task_fn task) {
    current.pool = mutex_pool_create(workers, capacity);
    current.task = task;
}

static void execute(void *arg) {
    mutex_pool_execute(current.pool, current.task, arg);
}

static void destroy(void) {
    mutex_pool_destroy(current.pool);
}

static void submit(size_t slot, void *arg) {
    mutex_pool_submit(current.pool, bench_echo, arg, &futures[slot]);
}

static void *get(size_t slot) {
    void *result;
    BENCH_REQUIRE(mutex_future_get(&futures[slot], &result) == 0);
    return result;
}

static const bench_pool baseline = {
    .create = create, .execute = execute, .destroy = destroy, .submit = submit, .get = get};
BENCH_POOL("mutex", baseline)
