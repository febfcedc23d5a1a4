/* Pools, and living with other threads, pools and processes. */
#include "forkjoin/pool.h"
#include "tests/support/forkjoin_kit.h"
#include "tests/support/waiting_kit.h"

#include <sched.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* ThreadSanitizer allows no new threads in the child of a threaded process. */
#ifdef __SANITIZE_THREAD__
#define UNDER_TSAN
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define UNDER_TSAN
#endif
#endif

static void expect_refusal(fx_forkjoin_config config, const char *cause) {
    fx_forkjoin *pool = NULL;
    assert_int_equal(fx_forkjoin_create(&pool, &config), -EINVAL);
    assert_null(pool);
    assert_non_null(strstr(fx_error_detail(), cause));
}

#define EXPECT_REFUSAL(field, value, cause)                                                        \
    do {                                                                                           \
        fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;                                       \
        config.field = value;                                                                      \
        expect_refusal(config, cause);                                                             \
    } while (0)

TEST(bad_settings_are_refused_with_their_cause) {
    expect_refusal((fx_forkjoin_config){.parallelism = 2}, "FX_FORKJOIN_CONFIG_INIT");
    EXPECT_REFUSAL(parallelism, 0, "parallelism");
    EXPECT_REFUSAL(parallelism, -1, "parallelism");
    EXPECT_REFUSAL(parallelism, FX_MAX_THREADS + 1, "parallelism");
    EXPECT_REFUSAL(pinning, "1000", "1000");
    EXPECT_REFUSAL(stack_size, 1, "stack");
    assert_int_equal(fx_forkjoin_create(NULL, NULL), -EINVAL);
    assert_int_equal(fx_forkjoin_get_stats(NULL, NULL), -EINVAL);
    assert_int_equal(fx_forkjoin_destroy(NULL), 0);
}

static int expect_name(void *name, void **result) {
    char own[16];
    pthread_getname_np(pthread_self(), own, sizeof own);
    return strcmp(own, name);
}

TEST(workers_are_named_after_the_pool) {
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.name = "solver";
    config.parallelism = 2;
    fx_forkjoin *pool;
    fx_future *future;
    assert_int_equal(fx_forkjoin_create(&pool, &config), 0);
    assert_int_equal(fx_forkjoin_submit(pool, expect_name, "solver-0", &future), 0);
    assert_int_equal(finish(future), 0);
    end_forkjoin(pool);
}

typedef struct {
    cpu_set_t allowed;
    meeting place;
} confinement;

static void expect_inside(size_t begin, size_t end, void *arg) {
    confinement *rank = arg;
    cpu_set_t own, both;
    sched_getaffinity(0, sizeof own, &own);
    CPU_AND(&both, &own, &rank->allowed);
    CHECK(CPU_EQUAL(&both, &own));
    meet(&rank->place);
}

static int run_confined(void *unused) {
    confinement rank = {.place.expected = 3};
    CPU_SET((unsigned)sched_getcpu(), &rank.allowed);
    CHECK(sched_setaffinity(0, sizeof rank.allowed, &rank.allowed) == 0);
    fx_forkjoin *automatic = make_forkjoin(FX_AUTO), *crowded = make_forkjoin(3);
    CHECK(fx_forkjoin_parallelism(automatic) == 1);
    int error = fx_parallel_for(crowded, 0, 3, 1, expect_inside, &rank);
    end_forkjoin(automatic);
    end_forkjoin(crowded);
    return error;
}

TEST(a_pool_stays_inside_its_creators_cpus) {
    side_thread rank;
    side_start(&rank, run_confined, NULL);
    assert_int_equal(side_join(&rank), 0);
}

TEST(pools_are_independent) {
    fx_forkjoin *a = make_forkjoin(2), *b = make_forkjoin(3);
    assert_int_equal(FX_RUN(a, fib, 18), plain_fib(18));
    end_forkjoin(a);
    assert_int_equal(FX_RUN(b, fib, 18), plain_fib(18));
    fx_forkjoin *c = make_forkjoin(2);
    assert_int_equal(FX_RUN(c, fib, 18), plain_fib(18));
    end_forkjoin(b);
    end_forkjoin(c);
}

FX_TASK(long, ping_pong, fx_forkjoin *, here, fx_forkjoin *, there, int, n) {
    CHECK(fx_forkjoin_parallelism(NULL) == fx_forkjoin_parallelism(here));
    CHECK(fx_forkjoin_destroy(here) == -EDEADLK);
    if (n < 2)
        return n;
    FX_FORK(left, ping_pong, here, there, n - 1);
    long right = FX_RUN(there, ping_pong, there, here, n - 2);
    return FX_JOIN(left) + right;
}

TEST(calls_may_alternate_between_pools_and_cannot_destroy_them) {
    fx_forkjoin *a = make_forkjoin(2), *b = make_forkjoin(3);
    assert_int_equal(FX_RUN(a, ping_pong, a, b, 20), plain_fib(20));
    end_forkjoin(a);
    end_forkjoin(b);
}

static int compute(void *pool) {
    for (int round = 0; round < 30; round++) {
        atomic_size_t sum = 0;
        CHECK(fx_parallel_for(pool, 0, 20000, 0, add_indices, &sum) == 0);
        CHECK(sum == 19999 * 10000 && FX_RUN(pool, fib, 14) == 377);
    }
    return 0;
}

TEST(many_executor_tasks_may_call_into_one_pool_at_once) {
    fx_executor *executor = make(sized(12, 12, 100));
    FOR_EACH_POOL (pool) {
        fx_future *futures[24];
        for (int i = 0; i < 24; i++)
            futures[i] = submit_run(executor, compute, i % 4 ? pool : NULL);
        for (int i = 0; i < 24; i++)
            assert_int_equal(finish(futures[i]), 0);
    }
    assert_int_equal(fx_executor_destroy(executor), 0);
}

static void nap_then_add(size_t begin, size_t end, void *sum) {
    CHECK(fx_forkjoin_parallelism(NULL) == 3);
    fx_sleep(FX_US(50));
    CHECK(FX_RUN(NULL, fib, 8) == 21);
    add_indices(begin, end, sum);
}

static int nap_in_a_loop(void *pool) {
    atomic_size_t sum = 0;
    fx_group group;
    fx_group_init(&group, pool);
    CHECK(fx_group_fork(&group, compute, pool) == 0);
    CHECK(fx_parallel_for(pool, 0, 20, 1, nap_then_add, &sum) == 0 && sum == 190);
    return fx_group_join(&group);
}

TEST(fibers_on_one_thread_may_wait_in_the_middle_of_their_calls) {
    fx_executor *fibers = make_fibers(on_carriers(1));
    fx_forkjoin *pool = make_forkjoin(3);
    fx_future *futures[20];
    for (int i = 0; i < 20; i++)
        futures[i] = submit_run(fibers, nap_in_a_loop, pool);
    for (int i = 0; i < 20; i++)
        assert_int_equal(finish(futures[i]), 0);
    end_forkjoin(pool);
    assert_int_equal(fx_executor_destroy(fibers), 0);
}

/* Entering by way of another pool takes a new seat each time. */
FX_TASK(long, use_up_seats, fx_forkjoin *, here, fx_forkjoin *, there, unsigned, depth) {
    FX_FORK(own, fib, 5);
    long rest = depth ? FX_RUN(there, use_up_seats, there, here, depth - 1) : compute(here);
    return FX_JOIN(own) + rest;
}

TEST(callers_beyond_the_seats_still_get_right_results) {
    fx_forkjoin *a = make_forkjoin(2), *b = make_forkjoin(2);
    unsigned depth = 2 * a->most_seats + 10;
    assert_int_equal(FX_RUN(a, use_up_seats, a, b, depth), 5 * (depth + 1));
    assert_int_equal(a->seat_count, a->most_seats);
    end_forkjoin(a);
    end_forkjoin(b);
}

static void use_inherited(fx_forkjoin *pool) {
    fx_group group;
    fx_future *future;
    compute(pool);
    fx_group_init(&group, pool);
    CHECK(fx_group_fork(&group, compute, NULL) == 0 && fx_group_join(&group) == 0);
    CHECK(fx_forkjoin_limit(pool, 2, compute, pool) == 0);
    CHECK(fx_forkjoin_submit(pool, echo, NULL, &future) == 0 && finish(future) == 0);
    end_forkjoin(pool);
}

TEST(a_child_process_gets_right_results_from_old_pools_and_new) {
    fx_forkjoin *pool = make_forkjoin(3);
    compute(pool);
    compute(NULL);
    pid_t child = fork();
    if (child == 0) {
        use_inherited(pool);
#if !defined(UNDER_TSAN) && !defined(UNDER_QEMU)
        compute(NULL);
        meeting place = {.expected = 2};
        CHECK(fx_parallel_join(make_forkjoin(2), meet, &place, meet, &place) == 0);
#endif
        _exit(0);
    }
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    end_forkjoin(pool);
}

static int fail_to_read(void *unused, void **result) {
    return -EIO;
}

static int submit_failure(void *pool) {
    CHECK(fx_forkjoin_parallelism(NULL) <= 2 && fx_forkjoin_destroy(pool) == -EDEADLK);
    return fx_forkjoin_submit(pool, fail_to_read, NULL, NULL);
}

TEST(a_limit_in_a_child_process_keeps_the_pools_failure_handler) {
    failure_log log = {0};
    fx_forkjoin_config config = FX_FORKJOIN_CONFIG_INIT;
    config.parallelism = 3;
    config.on_failure = log_failure;
    config.context = &log;
    fx_forkjoin *pool;
    assert_int_equal(fx_forkjoin_create(&pool, &config), 0);
    pid_t child = fork();
    if (child == 0)
        _exit(fx_forkjoin_limit(pool, 2, submit_failure, pool) != 0 || log.count != 1);
    int status;
    assert_int_equal(waitpid(child, &status, 0), child);
    assert_int_equal(status, 0);
    end_forkjoin(pool);
}

typedef struct {
    fx_forkjoin *pool;
    int threads;
    meeting place;
    _Atomic(pthread_t) seen[8];
} census;

static void note_thread(size_t begin, size_t end, void *arg) {
    census *count = arg;
    CHECK(fx_forkjoin_index() < count->threads);
    pthread_t before = atomic_exchange(&count->seen[fx_forkjoin_index()], pthread_self());
    CHECK(!before || before == pthread_self());
    meet(&count->place);
}

static int take_census(void *arg) {
    census *count = arg;
    CHECK(fx_forkjoin_parallelism(count->pool) == count->threads);
    CHECK(fx_parallel_for(count->pool, 0, 500, 1, note_thread, count) == 0);
    return compute(NULL) + 42;
}

static int limit_further(void *pool) {
    return fx_forkjoin_limit(pool, 2, take_census, &(census){pool, 2, {.expected = 2}, {0}});
}

TEST(a_limit_gives_a_call_that_many_threads_and_no_more) {
    fx_forkjoin *pool = make_forkjoin(6);
    for (int round = 0; round < 16; round++) {
        int asked = 1 + round / 2, threads = asked < 6 ? asked : 6;
        census count = {pool, threads, {.expected = threads}, {0}};
        assert_int_equal(fx_forkjoin_limit(pool, asked, take_census, &count), 42);
    }
    assert_int_equal(fx_forkjoin_limit(pool, 4, limit_further, pool), 42);
    assert_int_equal(fx_forkjoin_limit(pool, 0, do_nothing, NULL), -EINVAL);
    assert_int_equal(fx_forkjoin_limit(pool, 1, NULL, NULL), -EINVAL);
    end_forkjoin(pool);
}

static void limit_each(size_t begin, size_t end, void *unused) {
    CHECK(fx_forkjoin_limit(NULL, 2 + (int)(begin % 2), compute, NULL) == 0);
}

TEST(limited_calls_may_run_side_by_side) {
    FOR_EACH_POOL (pool)
        assert_int_equal(fx_parallel_for(pool, 0, 20, 1, limit_each, NULL), 0);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(bad_settings_are_refused_with_their_cause),
        cmocka_unit_test(workers_are_named_after_the_pool),
        cmocka_unit_test(a_pool_stays_inside_its_creators_cpus),
        cmocka_unit_test(pools_are_independent),
        cmocka_unit_test(calls_may_alternate_between_pools_and_cannot_destroy_them),
        cmocka_unit_test(many_executor_tasks_may_call_into_one_pool_at_once),
        cmocka_unit_test(fibers_on_one_thread_may_wait_in_the_middle_of_their_calls),
        cmocka_unit_test(callers_beyond_the_seats_still_get_right_results),
        cmocka_unit_test(a_child_process_gets_right_results_from_old_pools_and_new),
        cmocka_unit_test(a_limit_in_a_child_process_keeps_the_pools_failure_handler),
        cmocka_unit_test(a_limit_gives_a_call_that_many_threads_and_no_more),
        cmocka_unit_test(limited_calls_may_run_side_by_side),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
