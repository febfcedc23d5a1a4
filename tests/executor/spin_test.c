/* The `spin` setting of every kind of pool. */
#include "core/base/waiter.h"
#include "tests/support/forkjoin_kit.h"
#include "tests/support/service_kit.h"
#include "tests/support/waiting_kit.h"

#include <string.h>

typedef enum {
    THREADS,
    FIBERS,
    FORKJOIN,
    KINDS
} pool_kind;

static fx_executor *executor;
static fx_forkjoin *forkjoin;

static int open_pool(pool_kind kind, int64_t spin) {
    fx_executor_config threads = sized(2, 2, 4096);
    fx_fiber_config fibers = on_carriers(2);
    fx_forkjoin_config forks = FX_FORKJOIN_CONFIG_INIT;
    threads.spin = fibers.spin = forks.spin = spin;
    forks.parallelism = 2;
    if (kind == THREADS)
        return fx_executor_create(&executor, &threads);
    if (kind == FIBERS)
        return fx_executor_create_fibers(&executor, &fibers);
    int error = fx_forkjoin_create(&forkjoin, &forks);
    if (!error)
        executor = fx_forkjoin_executor(forkjoin);
    return error;
}

static void close_pool(pool_kind kind) {
    CHECK((kind == FORKJOIN ? fx_forkjoin_destroy(forkjoin) : fx_executor_destroy(executor)) == 0);
}

TEST(a_negative_spin_is_refused_by_name) {
    static const int64_t bad[] = {FX_AUTO - 1, -FX_US(50), INT64_MIN};
    for (pool_kind kind = THREADS; kind < KINDS; kind++)
        for (size_t i = 0; i < sizeof bad / sizeof *bad; i++) {
            assert_int_equal(open_pool(kind, bad[i]), -EINVAL);
            assert_non_null(strstr(fx_error_detail(), "spin"));
        }
}

static bool count_poll(void *polls) {
    ++*(int *)polls;
    return false;
}

static int wait_without_spinning(void *unused) {
    int polls = 0;
    fx__wait_briefly(count_poll, &polls, FX_FOREVER);
    CHECK(polls == 0);
    fx__give_way(count_poll, &polls, FX_FOREVER);
    CHECK(polls <= 1); /* a fiber looks once, after it has let the others run */
    return 0;
}

TEST(with_a_spin_of_0_tasks_do_not_spin_in_waits_and_workers_sleep_between_them) {
    for (pool_kind kind = THREADS; kind < KINDS; kind++) {
        assert_int_equal(open_pool(kind, 0), 0);
        for (int i = 0; i < 50; i++) {
            uint64_t parks = stats_of(executor).parks;
            assert_int_equal(finish(submit_run(executor, wait_without_spinning, NULL)), 0);
            /* A sleep is counted when it ends. */
            EVENTUALLY(finish(submit_run(executor, do_nothing, NULL)) == 0 &&
                       stats_of(executor).parks > parks);
        }
        close_pool(kind);
    }
}

TEST(an_endless_spin_never_sleeps_and_holds_up_no_timer_or_shutdown) {
    for (pool_kind kind = THREADS; kind < KINDS; kind++) {
        assert_int_equal(open_pool(kind, FX_FOREVER), 0);
        for (int i = 0; i < 3; i++)
            assert_int_equal(finish(schedule_run(executor, do_nothing, NULL, FX_MS(1))), 0);
        assert_int_equal(stats_of(executor).parks, 0);
        close_pool(kind);
    }
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_negative_spin_is_refused_by_name),
        cmocka_unit_test(
            with_a_spin_of_0_tasks_do_not_spin_in_waits_and_workers_sleep_between_them),
        cmocka_unit_test(an_endless_spin_never_sleeps_and_holds_up_no_timer_or_shutdown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
