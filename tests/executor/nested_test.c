/* Tasks that submit tasks, which go to their worker's own deque while they are short. */
#include "core/executor/crew.h"
#include "tests/support/service_kit.h"
#include "tests/support/waiting_kit.h"

static fx_executor *pool;

/* The test's own waits would otherwise make the pool take its tasks for long ones. */
static fx_worker *assume_short_tasks(void) {
    atomic_store(&pool->sched->job_time, FX_TINY_JOB / 2);
    return fx__own_worker(pool->sched);
}

typedef struct {
    int64_t accepted;
    uint64_t local;
    atomic_int runs;
} filling;

static int fill(void *arg) {
    filling *self = arg;
    fx_worker *worker = assume_short_tasks();
    uint64_t before = worker->pushes;
    int error;
    while ((error = fx_executor_execute(pool, count_up, &self->runs)) == 0)
        self->accepted++;
    self->local = worker->pushes - before;
    return error == -EAGAIN ? 0 : error;
}

/* The other workers are held, and with them the credits that they kept in the round before. */
static void expect_room_for(int64_t room, int workers) {
    for (int round = 0; round < 4; round++) {
        gate others;
        filling result = {0};
        occupy(pool, &others, workers - 1);
        assert_int_equal(finish(submit_run(pool, fill, &result)), 0);
        gate_open(&others, workers - 1);
        assert_int_equal(fx_executor_await_idle(pool, KIT_PATIENCE), 0);
        assert_int_equal(result.accepted, room);
        assert_int_equal(result.runs, room);
        assert_true(result.local > 0 || room < 64 || round > 0);
    }
    fx_executor_destroy(pool);
}

TEST(a_worker_is_refused_at_exactly_the_capacity) {
    static const int64_t capacities[] = {5, 63, 64, 65, 1000, 20000};
    for (int workers = 2; workers <= 5; workers += 3)
        for (size_t i = 0; i < sizeof capacities / sizeof *capacities; i++) {
            pool = make(sized(workers, workers, capacities[i]));
            expect_room_for(capacities[i], workers);
        }
}

TEST(a_fiber_is_refused_at_exactly_max_fibers) {
    fx_fiber_config config = on_carriers(2);
    config.max_fibers = 1000;
    pool = make_fibers(config);
    expect_room_for(config.max_fibers - 2, 2);
}

static trail order;

/* Numbered level by level, so first in, first out runs the nodes in the order of their numbers. */
static int visit(void *node) {
    uintptr_t left = 2 * (uintptr_t)node + 1;
    assume_short_tasks();
    trail_add(&order, node);
    for (uintptr_t child = left; child <= left + 1 && child < TRAIL_LENGTH; child++)
        CHECK(fx_executor_execute(pool, visit, (void *)child) == 0);
    return 0;
}

TEST(one_worker_runs_nested_tasks_in_order_of_arrival) {
    pool = make_either(1, NULL);
    order.length = 0;
    assert_int_equal(fx_executor_execute(pool, visit, NULL), 0);
    assert_int_equal(fx_executor_await_idle(pool, KIT_PATIENCE), 0);
    assert_int_equal(order.length, TRAIL_LENGTH);
    for (uintptr_t i = 0; i < TRAIL_LENGTH; i++)
        assert_ptr_equal(order.steps[i], (void *)i);
    fx_executor_destroy(pool);
}

static int submit_and_cancel(void *survivors) {
    fx_worker *worker = assume_short_tasks();
    CHECK(fx_executor_execute(pool, count_up, survivors) == 0);
    for (long i = 0; i < kit_rounds(500000); i++) {
        fx_future *future = submit_run(pool, do_nothing, NULL);
        CHECK(fx_future_cancel(future, false));
        fx_future_release(future);
        CHECK(fx__deque_size(&worker->deque) <= FX_BATCH_LIMIT);
        CHECK(fx__inbox_depth(&pool->sched->inbox) <= pool->sched->inbox.least_size);
    }
    CHECK(worker->pushes > FX_BATCH_LIMIT);
    return 0;
}

TEST(a_task_that_submits_and_cancels_for_ever_keeps_memory_flat) {
    pool = make(sized(2, 2, 4096));
    gate other;
    atomic_int survivors = 0;
    occupy(pool, &other, 1);
    assert_int_equal(finish(submit_run(pool, submit_and_cancel, &survivors)), 0);
    gate_open(&other, 1);
    assert_int_equal(fx_executor_await_idle(pool, KIT_PATIENCE), 0);
    assert_int_equal(survivors, 1);
    assert_int_equal(stats_of(pool).cancelled, kit_rounds(500000));
    assert_int_equal(stats_of(pool).queued, 0);
    fx_executor_destroy(pool);
}

/* A plain semaphore, so that the library cannot know that the worker is blocked. */
static int block_on_child(void *done) {
    assume_short_tasks();
    CHECK(fx_executor_execute(pool, post, done) == 0);
    sem_await(done);
    return 0;
}

TEST(a_child_is_stolen_from_behind_its_blocked_parent) {
    pool = make_either(3, NULL);
    fx_executor_prestart_all(pool);
    sem_t done;
    sem_init(&done, 0, 0);
    for (long i = 0; i < kit_rounds(1000); i++)
        assert_int_equal(finish(submit_run(pool, block_on_child, &done)), 0);
    assert_int_equal(fx_executor_await_idle(pool, KIT_PATIENCE), 0);
    assert_true(stats_of(pool).steals > 0);
    fx_executor_destroy(pool);
}

static int resubmit_until(void *stop) {
    return atomic_load((atomic_bool *)stop) ? 0 : fx_executor_execute(pool, resubmit_until, stop);
}

TEST(so_it_is_while_no_worker_is_idle) {
    pool = make_either(2, NULL);
    fx_executor_prestart_all(pool);
    sem_t done;
    sem_init(&done, 0, 0);
    atomic_bool stop = false;
    for (int chain = 0; chain < 4; chain++)
        assert_int_equal(fx_executor_execute(pool, resubmit_until, &stop), 0);
    for (int i = 0; i < 20; i++)
        assert_int_equal(finish(submit_run(pool, block_on_child, &done)), 0);
    stop = true;
    assert_int_equal(fx_executor_await_idle(pool, KIT_PATIENCE), 0);
    fx_executor_destroy(pool);
}

int main(void) {
    const struct CMUnitTest for_one_kind[] = {
        cmocka_unit_test(a_worker_is_refused_at_exactly_the_capacity),
        cmocka_unit_test(a_fiber_is_refused_at_exactly_max_fibers),
        cmocka_unit_test(a_task_that_submits_and_cancels_for_ever_keeps_memory_flat),
    };
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_worker_runs_nested_tasks_in_order_of_arrival),
        cmocka_unit_test(a_child_is_stolen_from_behind_its_blocked_parent),
        cmocka_unit_test(so_it_is_while_no_worker_is_idle),
    };
    return cmocka_run_group_tests(for_one_kind, NULL, NULL) + RUN_ON_BOTH_KINDS(tests);
}
