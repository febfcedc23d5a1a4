/* A waiter frees what it waited for at once, while pauses keep the thread that woke it inside the
 * library. The sanitizers catch what that thread then touches. */
#include "tests/stress/jitter.h"
#include "tests/support/waiting_kit.h"

#include <stdlib.h>

static void repeat_with_pauses(void (*wait_and_free)(void)) {
    for (uint64_t seed = 0; seed < 150; seed++) {
        jitter_start(&(dice){seed});
        wait_and_free();
    }
}

static void get_release_destroy(fx_executor *executor) {
    assert_int_equal(finish(submit_run(executor, do_nothing, NULL)), 0);
    assert_int_equal(fx_executor_destroy(executor), 0);
}

static void free_a_pool(void) {
    get_release_destroy(make(fx_preset_fixed(2, 4)));
    get_release_destroy(make_fibers(on_carriers(2)));
}

static int count_slowly(void *runs) {
    fx_sleep(FX_US(30));
    return count_up(runs);
}

static void free_a_group(void) {
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = 3;
    fx_forkjoin *pool;
    assert_int_equal(fx_forkjoin_create(&pool, &config), 0);
    fx_group *group = malloc(sizeof *group);
    atomic_int runs = 0;
    assert_int_equal(fx_group_init(group, pool), 0);
    for (int i = 0; i < 4; i++)
        assert_int_equal(fx_group_fork(group, count_slowly, &runs), 0);
    assert_int_equal(fx_group_join(group), 0);
    free(group);
    assert_int_equal(runs, 4);
    assert_int_equal(fx_forkjoin_destroy(pool), 0);
}

static int complete(void *promise) {
    CHECK(fx_promise_complete(promise, NULL));
    fx_promise_release(promise);
    return 0;
}

static void free_a_completion_queue(void) {
    fx_completion_queue *queue;
    fx_promise *promise;
    fx_future *future;
    assert_int_equal(fx_completion_queue_create(&queue), 0);
    assert_true(fx_completion_queue_fd(queue) >= 0);
    assert_int_equal(fx_promise_create(&promise, &future), 0);
    assert_int_equal(fx_completion_queue_add(queue, future, NULL), 0);
    fx_future_release(future);
    side_thread completer;
    side_start(&completer, complete, promise);
    assert_int_equal(fx_completion_queue_take(queue, KIT_PATIENCE, &future, NULL), 0);
    fx_future_release(future);
    fx_completion_queue_destroy(queue);
    side_join(&completer);
}

TEST(a_future_and_its_pool_may_be_freed_as_the_get_returns) {
    repeat_with_pauses(free_a_pool);
}

TEST(a_group_and_its_pool_may_be_freed_as_the_join_returns) {
    repeat_with_pauses(free_a_group);
}

TEST(a_completion_queue_may_be_freed_as_the_take_returns) {
    repeat_with_pauses(free_a_completion_queue);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_future_and_its_pool_may_be_freed_as_the_get_returns),
        cmocka_unit_test(a_group_and_its_pool_may_be_freed_as_the_join_returns),
        cmocka_unit_test(a_completion_queue_may_be_freed_as_the_take_returns),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
