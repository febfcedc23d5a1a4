/* Who runs what: rescue, waiting joins, sleep. Each runs with and without spinning and membarrier.
 */
#include "core/base/fence.h"
#include "core/base/spin.h"
#include "tests/support/forkjoin_kit.h"

#include <stdlib.h>

FX_VOID_TASK(tick, atomic_int *, counter) {
    atomic_fetch_add(counter, 1);
}

FX_VOID_TASK(wait_for_count, atomic_int *, counter, int, count) {
    EVENTUALLY(atomic_load(counter) >= count);
}

/* The first fork holds the only worker until the rest have been forked, and so are private. */
FX_VOID_TASK(fork_then_stall, int, count) {
    atomic_int forked = 0, ran = 0;
    FX_HANDLE(tick) children[100];
    FX_FORK(holder, wait_for_count, &forked, 1);
    for (int i = 0; i < count; i++)
        FX_FORK_AT(children[i], tick, &ran);
    FX_JOIN_AT(children[count / 2], tick);
    atomic_store(&forked, 1);
    FX_CALL(wait_for_count, &ran, count);
    for (int i = 0; i < count; i++)
        if (i != count / 2)
            FX_JOIN_AT(children[i], tick);
    FX_JOIN(holder);
    CHECK(atomic_load(&ran) == count);
}

TEST(forks_behind_a_long_leaf_are_rescued) {
    fx_forkjoin *pool = make_forkjoin(2);
    for (int round = 0; round < 20; round++) {
        if (round % 2)
            await_sleep(pool);
        FX_RUN(pool, fork_then_stall, 60 + round);
    }
    fx_forkjoin_stats stats = forkjoin_stats(pool);
    assert_true(fx__has_membarrier() ? stats.rescues > 0 : stats.rescues == 0);
    assert_true(stats.steals >= stats.rescues && stats.steal_attempts >= stats.shared / 100);
    end_forkjoin(pool);
}

FX_VOID_TASK(gather, meeting *, place, int, count) {
    if (count == 1) {
        meet(place);
        return;
    }
    FX_FORK(one, gather, place, 1);
    FX_CALL(gather, place, count - 1);
    FX_JOIN(one);
}

TEST(every_sleeping_worker_wakes_for_private_forks) {
    fx_forkjoin *pool = make_forkjoin(12);
    for (int round = 0; round < 10; round++) {
        await_sleep(pool);
        FX_RUN(pool, gather, &(meeting){.expected = 12}, 12);
    }
    end_forkjoin(pool);
}

FX_VOID_TASK(gather_late, atomic_int *, started, fx_forkjoin *, pool, uint64_t, parks, int, count) {
    atomic_store(started, 1);
    EVENTUALLY(forkjoin_stats(pool).parks > parks);
    FX_CALL(gather, &(meeting){.expected = count}, count);
}

/* Each level is stolen by another thread, and then waits in its join. */
FX_VOID_TASK(hand_down, fx_forkjoin *, pool, atomic_int *, started, int, levels, int, threads) {
    if (levels == 0) {
        FX_CALL(gather_late, started, pool, 0, threads);
        return;
    }
    atomic_store(started, 1);
    atomic_int next_started = 0;
    FX_FORK(next, hand_down, pool, &next_started, levels - 1, threads);
    FX_CALL(wait_for_count, &next_started, 1);
    FX_JOIN(next);
}

TEST(sleeping_joins_wake_to_help_their_descendants) {
    for (int round = 0; round < 12; round++) {
        int threads = 2 + round % 3;
        fx_forkjoin *pool = make_forkjoin(threads);
        atomic_int started = 0;
        FX_RUN(pool, hand_down, pool, &started, threads - 1, threads);
        end_forkjoin(pool);
    }
}

FX_VOID_TASK(join_oldest_first) {
    atomic_int started = 0, younger_ran = 0;
    FX_FORK(announce, tick, &started);
    FX_FORK(older, wait_for_count, &younger_ran, 1);
    FX_CALL(wait_for_count, &started, 1);
    burn(FX_US(300));
    FX_FORK(younger, tick, &younger_ran);
    FX_JOIN(announce);
    FX_JOIN(older);
    FX_JOIN(younger);
}

TEST(a_join_does_not_strand_the_tasks_own_younger_forks) {
    fx_forkjoin *pool = make_forkjoin(3);
    for (int round = 0; round < 20; round++)
        FX_RUN(pool, join_oldest_first);
    end_forkjoin(pool);
}

static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;

static void slow_indices(size_t begin, size_t end, void *sum) {
    burn(FX_US(5));
    add_indices(begin, end, sum);
}

static void lock_then_loop(size_t begin, size_t end, void *sum) {
    CHECK(pthread_mutex_lock(&mutex) == 0);
    CHECK(fx_parallel_for(NULL, 0, 16, 1, slow_indices, sum) == 0);
    CHECK(pthread_mutex_unlock(&mutex) == 0);
}

TEST(a_waiting_join_never_reenters_a_lock) {
    FOR_EACH_POOL (pool) {
        atomic_size_t sum = 0;
        assert_int_equal(fx_parallel_for(pool, 0, 200, 1, lock_then_loop, &sum), 0);
        assert_int_equal(sum, 200 * 120);
    }
}

static void outer_item(size_t begin, size_t end, void *inner_pool) {
    static _Thread_local int depth;
    CHECK(++depth == 1);
    for (size_t i = begin; i < end; i++)
        CHECK(FX_RUN(inner_pool, fib, 3) == 2);
    depth--;
}

TEST(stack_depth_follows_nesting_and_not_the_item_count) {
    fx_forkjoin *pool = make_forkjoin(4), *other = make_forkjoin(3);
    size_t items = (size_t)kit_rounds(1000000);
    assert_int_equal(fx_parallel_for(pool, 0, items, 1, outer_item, pool), 0);
    assert_int_equal(fx_parallel_for(pool, 0, items, 1, outer_item, other), 0);
    end_forkjoin(pool);
    end_forkjoin(other);
}

/* Leaves of random length make thieves ask, rescue and sleep at every stage of a fork or join. */
FX_TASK(long, ragged, unsigned, seed, long, size, char *, cells) {
    if (size == 1) {
        if (rand_r(&seed) % 16 == 0)
            burn(rand_r(&seed) % 60000);
        return ++*cells;
    }
    long part = 1 + rand_r(&seed) % (size - 1);
    FX_FORK(left, ragged, (unsigned)rand_r(&seed), part, cells);
    long right = FX_CALL(ragged, (unsigned)rand_r(&seed), size - part, cells + part);
    return FX_JOIN(left) + right;
}

TEST(each_fork_runs_once_whenever_thieves_strike) {
    FOR_EACH_POOL (pool)
        for (unsigned seed = 0; seed < (unsigned)kit_rounds(300); seed++) {
            char cells[100] = {0};
            assert_int_equal(FX_RUN(pool, ragged, seed, sizeof cells, cells), sizeof cells);
        }
}

FX_TASK(long, oldest_first, int, n) {
    if (n < 2)
        return n;
    FX_FORK(left, oldest_first, n - 1);
    FX_FORK(right, oldest_first, n - 2);
    long first = FX_JOIN(left);
    return first + FX_JOIN(right);
}

FX_VOID_TASK(stall_above_a_hole, atomic_int *, ran) {
    FX_FORK(older, tick, ran);
    FX_FORK(middle, tick, ran);
    FX_FORK(younger, tick, ran);
    FX_JOIN(middle);
    FX_CALL(wait_for_count, ran, 3);
    FX_JOIN(older);
    FX_JOIN(younger);
}

TEST(rescues_step_over_frames_joined_out_of_order) {
    fx_forkjoin *pool = make_forkjoin(8);
    for (int round = 0; round < kit_rounds(400); round++) {
        atomic_int ran = 0;
        FX_RUN(pool, stall_above_a_hole, &ran);
        assert_int_equal(ran, 3);
        assert_int_equal(FX_RUN(pool, oldest_first, 18), plain_fib(18));
    }
    end_forkjoin(pool);
}

TEST(an_idle_pool_does_nothing) {
    fx_forkjoin *pool = make_forkjoin(4);
    assert_int_equal(FX_RUN(pool, fib, 22), plain_fib(22));
    await_sleep(pool);
    fx_forkjoin_stats before = forkjoin_stats(pool);
    fx_sleep(FX_MS(20));
    fx_forkjoin_stats after = forkjoin_stats(pool);
    assert_memory_equal(&before, &after, sizeof before);
    end_forkjoin(pool);
}

static int open_gate_when_reached(void *g) {
    gate_await(g, 1);
    gate_open(g, 1);
    return 0;
}

TEST(one_fork_wakes_few_of_many_workers) {
    enum {
        ROUNDS = 20
    };
    fx_forkjoin *pool = make_forkjoin(128);
    await_sleep(pool);
    for (int round = 0; round < ROUNDS; round++) {
        gate g;
        gate_init(&g);
        assert_int_equal(fx_parallel_join(pool, open_gate_when_reached, &g, gate_task, &g), 0);
        await_sleep(pool);
    }
    fx_forkjoin_stats stats = forkjoin_stats(pool);
    assert_int_equal(stats.steals, ROUNDS);
    assert_in_range(stats.wakeups, ROUNDS, 4 * ROUNDS);
    assert_in_range(stats.membarriers, 0, 4 * ROUNDS);
    end_forkjoin(pool);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(forks_behind_a_long_leaf_are_rescued),
        cmocka_unit_test(every_sleeping_worker_wakes_for_private_forks),
        cmocka_unit_test(sleeping_joins_wake_to_help_their_descendants),
        cmocka_unit_test(a_join_does_not_strand_the_tasks_own_younger_forks),
        cmocka_unit_test(a_waiting_join_never_reenters_a_lock),
        cmocka_unit_test(stack_depth_follows_nesting_and_not_the_item_count),
        cmocka_unit_test(each_fork_runs_once_whenever_thieves_strike),
        cmocka_unit_test(rescues_step_over_frames_joined_out_of_order),
        cmocka_unit_test(an_idle_pool_does_nothing),
        cmocka_unit_test(one_fork_wakes_few_of_many_workers),
    };
    int failed = cmocka_run_group_tests_name("defaults", tests, NULL, NULL);
    atomic_store(&fx__spin_limit, 0);
    failed += cmocka_run_group_tests_name("no spinning", tests, NULL, NULL);
    fx__membarrier_works = false;
    return failed + cmocka_run_group_tests_name("no membarrier", tests, NULL, NULL);
}
