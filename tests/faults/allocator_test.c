/* Once warm, the common paths call no allocator, on any thread. */
#include "tests/faults/inject.h"
#include "tests/support/executor_kit.h"
#include "tests/support/forkjoin_kit.h"

enum {
    CAPACITY = 256,
    WORKERS = 2,
    /* More than the queue and every thread's own cache can hold. */
    WARM_FUTURES = 2048,
    /* For the queue to leave a preempted producer behind in. */
    SPARE_RINGS = 1
};

static void warm_up(fx_executor *executor) {
    static fx_future *futures[WARM_FUTURES];
    for (int i = 0; i < WARM_FUTURES; i++)
        futures[i] = submit_run(executor, do_nothing, NULL);
    for (int i = 0; i < WARM_FUTURES; i++)
        assert_int_equal(finish(futures[i]), 0);
    assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
}

static void assert_no_allocation(fx_executor *executor, void (*hand_over)(fx_executor *)) {
    long cold = requests_for(HEAP);
    warm_up(executor);
    long heap = requests_for(HEAP);
    long mappings = requests_for(MAPPING);
    assert_true(heap > cold); /* or the wrappers are not in place */
    for (long i = kit_rounds(100000); i > 0; i--)
        hand_over(executor);
    assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
    assert_int_equal(requests_for(HEAP), heap);
    assert_in_range(requests_for(MAPPING), mappings, mappings + SPARE_RINGS);
    assert_int_equal(fx_executor_destroy(executor), 0);
}

static fx_executor *blocking_pool(void) {
    fx_executor_config config = fx_preset_fixed(WORKERS, CAPACITY);
    config.rejection = FX_REJECT_BLOCK;
    return make(config);
}

static void execute(fx_executor *executor) {
    CHECK(fx_executor_execute(executor, do_nothing, NULL) == 0);
}

static void submit_and_get(fx_executor *executor) {
    static unsigned calls;
    fx_future *future = submit_run(executor, do_nothing, NULL);
    if (calls++ % 64 == 0)
        CHECK(fx_future_get(future, FX_FOREVER, NULL) == 0);
    fx_future_release(future);
}

static void clean_nothing(void *unused) {
}

static void execute_with_cleanup(fx_executor *executor) {
    fx_task task = {.run = do_nothing, .cleanup = clean_nothing, .name = "named"};
    CHECK(fx_executor_execute_task(executor, &task) == 0);
}

TEST(warm_execute_calls_no_allocator) {
    assert_no_allocation(blocking_pool(), execute);
}

TEST(nor_does_one_with_a_context) {
    static const char key;
    assert_int_equal(fx_context_set(&key, state, NULL), 0);
    assert_non_null(fx_context_get(&key));
    assert_no_allocation(blocking_pool(), execute);
    assert_int_equal(fx_context_set(&key, NULL, NULL), 0);
}

TEST(warm_submit_calls_no_allocator) {
    assert_no_allocation(blocking_pool(), submit_and_get);
}

TEST(nor_does_a_task_that_is_freed_by_another_thread_than_made_it) {
    assert_no_allocation(blocking_pool(), execute_with_cleanup);
}

TEST(a_pool_that_can_map_no_larger_ring_goes_on_with_its_first) {
    fx_executor *executor = blocking_pool();
    inject_fault(MAPPING, 1, FROM_THEN_ON);
    for (int i = 0; i < 1000; i++)
        assert_int_equal(finish(submit_run(executor, do_nothing, NULL)), 0);
    assert_true(faults_injected() > 0);
    inject_nothing();
    assert_int_equal(fx_executor_destroy(executor), 0);
}

TEST(the_cache_of_futures_shrinks_to_its_cap_after_a_burst) {
    enum {
        BURST = 50000,
        /* The depot's futures, and room for each thread's own and for the pool itself. */
        CAP = 16384 + 512,
        /* The slabs that are kept, and those that a thread's own blocks are in. */
        MAPPED_CAP = 2 << 20
    };
    static fx_future *futures[BURST];
    long before = amount_held(HEAP);
    fx_executor *executor = blocking_pool();
    for (int i = 0; i < BURST; i++)
        futures[i] = submit_run(executor, do_nothing, NULL);
    long peak = amount_held(MAPPING);
    for (int i = 0; i < BURST; i++)
        assert_int_equal(finish(futures[i]), 0);
    assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
    assert_true(amount_held(HEAP) - before <= CAP);
    assert_true(peak - amount_held(MAPPING) >= (BURST - CAP) * 128L - MAPPED_CAP);
    assert_int_equal(fx_executor_destroy(executor), 0);
}

static void visit(size_t begin, size_t end, void *unused) {
}

static void fork_every_way(fx_forkjoin *pool) {
    fx_group group;
    assert_int_equal(FX_RUN(pool, fib, 20), 6765);
    assert_int_equal(fx_parallel_join(pool, do_nothing, NULL, do_nothing, NULL), 0);
    assert_int_equal(fx_parallel_for(pool, 0, 1000, 1, visit, NULL), 0);
    assert_int_equal(fx_group_init(&group, pool), 0);
    for (int i = 0; i < 16; i++)
        assert_int_equal(fx_group_fork(&group, do_nothing, NULL), 0);
    assert_int_equal(fx_group_join(&group), 0);
}

TEST(warm_forks_loops_and_groups_call_no_allocator_even_when_stolen) {
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = 3;
    fx_forkjoin *pool;
    assert_int_equal(fx_forkjoin_create(&pool, &config), 0);
    await_sleep(pool);
    long requests = requests_for(HEAP) + requests_for(MAPPING);
    fx_forkjoin_stats stats = {0};
    for (long i = kit_rounds(500); i > 0 || stats.steals < 20; i--) {
        fork_every_way(pool);
        assert_int_equal(fx_forkjoin_get_stats(pool, &stats), 0);
    }
    assert_int_equal(requests_for(HEAP) + requests_for(MAPPING), requests);
    assert_int_equal(fx_forkjoin_destroy(pool), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(warm_execute_calls_no_allocator),
        cmocka_unit_test(nor_does_one_with_a_context),
        cmocka_unit_test(warm_submit_calls_no_allocator),
        cmocka_unit_test(nor_does_a_task_that_is_freed_by_another_thread_than_made_it),
        cmocka_unit_test(a_pool_that_can_map_no_larger_ring_goes_on_with_its_first),
        cmocka_unit_test(the_cache_of_futures_shrinks_to_its_cap_after_a_burst),
        cmocka_unit_test(warm_forks_loops_and_groups_call_no_allocator_even_when_stolen),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
