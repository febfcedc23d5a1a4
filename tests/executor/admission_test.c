#include "tests/support/executor_kit.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/resource.h>

static void refused(fx_executor_config config, const char *cause) {
    fx_executor *executor = NULL;
    assert_int_equal(fx_executor_create(&executor, &config), -EINVAL);
    assert_null(executor);
    assert_non_null(strstr(fx_error_detail(), cause));
}

TEST(a_bad_config_is_refused_with_its_cause) {
    refused(sized(-1, 1, 1), "core_threads");
    refused(sized(0, 0, 1), "max_threads");
    refused(sized(4, 2, 1), "max_threads (2) is below core_threads (4)");
    refused(sized(1, FX_MAX_THREADS + 1, 1), "max_threads");
    refused(sized(INT_MAX, FX_AUTO, 1), "core_threads");
    refused(sized(1, 1, -1), "queue_capacity");
    refused(sized(1, 1, FX_MAX_QUEUE_CAPACITY + 1), "queue_capacity");
    refused((fx_executor_config){.core_threads = 1, .max_threads = 1}, "FX_EXECUTOR_CONFIG_INIT");

    fx_executor_config good = sized(1, 1, 1);
    fx_executor_config config = good;
    config.keep_alive = -1;
    refused(config, "keep_alive");
    config.keep_alive = 0;
    config.core_timeout = true;
    refused(config, "core_timeout");
    config = good;
    config.rejection = FX_REJECT_CUSTOM;
    refused(config, "on_reject");
    config.rejection = (fx_rejection)99;
    refused(config, "rejection");
    config = good;
    config.stack_size = 100;
    refused(config, "stack_size");
    config = good;
    config.pinning = "4000";
    refused(config, "4000");
}

TEST(null_arguments_are_errors_and_bypass_the_policy) {
    fx_executor_config config = sized(1, 1, 0);
    config.rejection = FX_REJECT_DISCARD;
    fx_executor *executor = make(config);
    fx_future *future = NULL;
    assert_int_equal(fx_executor_create(NULL, NULL), -EINVAL);
    assert_int_equal(fx_executor_execute(NULL, do_nothing, NULL), -EINVAL);
    assert_int_equal(fx_executor_execute(executor, NULL, NULL), -EINVAL);
    assert_int_equal(fx_executor_submit(executor, NULL, NULL, &future), -EINVAL);
    assert_int_equal(fx_executor_execute_task(executor, NULL), -EINVAL);
    fx_task both = {.run = do_nothing, .call = echo};
    assert_int_equal(fx_executor_submit_task(executor, &both, &future), -EINVAL);
    assert_int_equal(fx_executor_shutdown(NULL), -EINVAL);
    assert_int_equal(fx_executor_shutdown_now(NULL, NULL, NULL), -EINVAL);
    assert_int_equal(fx_executor_await_termination(NULL, 0), -EINVAL);
    assert_int_equal(fx_executor_get_stats(executor, NULL), -EINVAL);
    assert_int_equal(fx_executor_destroy(NULL), 0);
    assert_null(future);
    assert_int_equal(stats_of(executor).discarded, 0);
    fx_executor_destroy(executor);
}

TEST(the_defaults_follow_the_cpus) {
    fx_executor *executor;
    assert_int_equal(fx_executor_create(&executor, NULL), 0);
    fx_executor_stats stats = stats_of(executor);
    assert_int_equal(stats.core_threads, fx_cpu_count());
    assert_int_equal(stats.max_threads, fx_cpu_count());
    assert_int_equal(stats.queue_capacity, 4096);
    fx_executor_destroy(executor);

    executor = make(sized(FX_AUTO, 1, 1));
    assert_int_equal(stats_of(executor).core_threads, 1);
    fx_executor_destroy(executor);
    executor = make(sized(0, FX_AUTO, 1));
    assert_int_equal(stats_of(executor).max_threads, 1);
    fx_executor_destroy(executor);
}

TEST(below_core_each_task_starts_a_worker_even_if_others_are_idle) {
    fx_executor *executor = make(sized(3, 5, 10));
    assert_int_equal(stats_of(executor).pool_size, 0);
    for (int i = 1; i <= 5; i++) {
        assert_int_equal(finish(submit_run(executor, do_nothing, NULL)), 0);
        assert_int_equal(stats_of(executor).pool_size, i < 3 ? i : 3);
    }
    fx_executor_destroy(executor);
}

TEST(a_blocked_pool_fills_core_then_queue_then_max) {
    enum {
        CORE = 2,
        MAX = 5,
        CAPACITY = 300
    };
    fx_executor *executor = make(sized(CORE, MAX, CAPACITY));
    gate g;
    gate_init(&g);
    for (int i = 1; i <= MAX + CAPACITY; i++) {
        assert_int_equal(fx_executor_execute(executor, gate_task, &g), 0);
        int threads = i <= CORE ? i : i <= CORE + CAPACITY ? CORE : i - CAPACITY;
        assert_int_equal(stats_of(executor).pool_size, threads);
        assert_int_equal(stats_of(executor).queued, i - threads);
    }
    assert_int_equal(fx_executor_execute(executor, gate_task, &g), -EAGAIN);
    gate_open(&g, MAX + CAPACITY);
    fx_executor_destroy(executor);
    assert_int_equal(g.passed, MAX + CAPACITY);
}

static trail order;

static int note(void *step) {
    trail_add(&order, step);
    return 0;
}

TEST(a_new_worker_runs_its_own_task_ahead_of_the_queue) {
    char steps[3];
    order.length = 0;
    fx_executor *executor = make(sized(1, 2, 2));
    gate g;
    occupy(executor, &g, 1);
    for (int i = 0; i < 3; i++)
        assert_int_equal(fx_executor_execute(executor, note, &steps[i]), 0);
    EVENTUALLY(stats_of(executor).completed == 3);
    gate_open(&g, 1);
    fx_executor_destroy(executor);
    assert_ptr_equal(order.steps[0], &steps[2]);
    assert_ptr_equal(order.steps[1], &steps[0]);
    assert_ptr_equal(order.steps[2], &steps[1]);
}

static int expect_next(void *position) {
    static char *expected;
    CHECK(!expected || position == expected);
    expected = (char *)position + 1;
    return 0;
}

TEST(one_worker_runs_tasks_in_arrival_order_as_the_queue_grows) {
    static char positions[300000];
    fx_executor *executor = make(fx_preset_single(FX_UNBOUNDED));
    gate g;
    occupy(executor, &g, 1);
    for (size_t i = 0; i < sizeof positions; i++) {
        assert_int_equal(fx_executor_execute(executor, expect_next, &positions[i]), 0);
        if (i == sizeof positions / 2)
            gate_open(&g, 1);
    }
    assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
    assert_int_equal(stats_of(executor).completed, sizeof positions + 1);
    fx_executor_destroy(executor);
}

TEST(an_unbounded_queue_never_grows_the_pool_past_core) {
    for (int core = 0; core <= 2; core += 2) {
        int threads = core ? core : 1;
        fx_executor *executor = make(sized(core, 8, FX_UNBOUNDED));
        gate g;
        occupy(executor, &g, threads);
        for (int i = 0; i < 20000; i++)
            assert_int_equal(fx_executor_execute(executor, do_nothing, NULL), 0);
        assert_int_equal(stats_of(executor).largest, threads);
        gate_open(&g, threads);
        fx_executor_destroy(executor);
    }
}

TEST(with_no_core_a_second_worker_starts_only_when_the_queue_is_full) {
    fx_executor *executor = make(sized(0, 2, 2));
    gate g;
    occupy(executor, &g, 1);
    for (int i = 1; i <= 3; i++) {
        assert_int_equal(fx_executor_execute(executor, gate_task, &g), 0);
        assert_int_equal(stats_of(executor).pool_size, i < 3 ? 1 : 2);
    }
    gate_open(&g, 4);
    fx_executor_destroy(executor);
}

TEST(a_hand_off_takes_an_idle_worker_or_starts_one_or_refuses) {
    fx_executor *executor = make(fx_preset_cached(2));
    gate g;
    for (int round = 0; round < 3; round++) {
        occupy(executor, &g, 2);
        assert_int_equal(fx_executor_execute(executor, do_nothing, NULL), -EAGAIN);
        assert_int_equal(stats_of(executor).queued, 0);
        gate_open(&g, 2);
        assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
    }
    assert_int_equal(stats_of(executor).largest, 2);
    fx_executor_destroy(executor);
}

TEST(idle_workers_time_out_down_to_the_core_and_no_further) {
    for (int64_t keep_alive = 0; keep_alive <= FX_MS(1); keep_alive += FX_MS(1)) {
        fx_executor_config config = sized(2, 8, 0);
        config.keep_alive = keep_alive;
        fx_executor *executor = make(config);
        gate g;
        occupy(executor, &g, 8);
        gate_open(&g, 8);
        EVENTUALLY(stats_of(executor).pool_size == 2);
        assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
        assert_int_equal(fx_executor_prestart_all(executor), 0);
        occupy(executor, &g, 8);
        assert_int_equal(fx_executor_execute(executor, do_nothing, NULL), -EAGAIN);
        gate_open(&g, 8);
        fx_executor_destroy(executor);
    }
}

TEST(core_timeout_empties_the_pool_and_tasks_regrow_it) {
    fx_executor_config config = sized(2, 2, 4);
    config.keep_alive = FX_MS(1);
    config.core_timeout = true;
    fx_executor *executor = make(config);
    for (int round = 0; round < 2; round++) {
        gate g;
        occupy(executor, &g, 2);
        assert_int_equal(stats_of(executor).pool_size, 2);
        gate_open(&g, 2);
        EVENTUALLY(stats_of(executor).pool_size == 0);
        assert_int_equal(g.passed, 2);
    }
    fx_executor_destroy(executor);
}

TEST(prestart_fills_the_core_with_idle_workers) {
    fx_executor *executor = make(sized(3, 3, 0));
    assert_int_equal(fx_executor_prestart(executor), 1);
    assert_int_equal(stats_of(executor).pool_size, 1);
    assert_int_equal(fx_executor_prestart_all(executor), 2);
    assert_int_equal(fx_executor_prestart(executor), 0);
    gate g;
    occupy(executor, &g, 3);
    assert_int_equal(fx_executor_execute(executor, do_nothing, NULL), -EAGAIN);
    gate_open(&g, 3);
    fx_executor_destroy(executor);
}

TEST(each_acceptance_of_one_function_and_argument_is_a_run) {
    fx_executor *executor = make(sized(2, 2, 4));
    atomic_int runs = 0;
    int accepted = 0;
    for (int i = 0; i < 10000; i++)
        accepted += fx_executor_execute(executor, count_up, &runs) == 0;
    assert_int_equal(stats_of(executor).rejected, 10000 - accepted);
    fx_executor_destroy(executor);
    assert_int_equal(runs, accepted);
}

static int double_it(void *value) {
    *(int *)value *= 2;
    return 0;
}

TEST(plain_writes_pass_to_the_task_and_back) {
    fx_executor *executor = make(sized(2, 2, 4));
    for (int i = 0; i < 2000; i++) {
        int value = i;
        assert_int_equal(finish(submit_run(executor, double_it, &value)), 0);
        assert_int_equal(value, 2 * i);
    }
    fx_executor_destroy(executor);
}

static int read_name(void *name) {
    return pthread_getname_np(pthread_self(), name, 16);
}

static void names(const char *pool, const char *first, const char *second) {
    fx_executor_config config = sized(2, 2, 1);
    config.name = pool;
    fx_executor *executor = make(config);
    char name[16];
    assert_int_equal(finish(submit_run(executor, read_name, name)), 0);
    assert_string_equal(name, first);
    assert_int_equal(finish(submit_run(executor, read_name, name)), 0);
    assert_string_equal(name, second);
    fx_executor_destroy(executor);
}

TEST(threads_carry_the_pool_name_and_keep_their_number) {
    names("pricing", "pricing-0", "pricing-1");
    names("%s%n", "%s%n-0", "%s%n-1");
    names("a-very-long-pool-name", "a-very-long-p-0", "a-very-long-p-1");
    names("ééééééé", "éééééé-0", "éééééé-1");
}

static long peak_kib(void) {
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return usage.ru_maxrss;
}

TEST(the_largest_capacity_costs_memory_only_as_it_is_used) {
    long before = peak_kib();
    fx_executor *executor = make(sized(1, 1, FX_MAX_QUEUE_CAPACITY));
    for (long burst = 0; burst < kit_rounds(4000); burst++) {
        for (int i = 0; i < 1000; i++)
            assert_int_equal(fx_executor_execute(executor, do_nothing, NULL), 0);
        assert_int_equal(fx_executor_await_idle(executor, KIT_PATIENCE), 0);
    }
    fx_executor_destroy(executor);
    assert_in_range(peak_kib() - before, 0, 16 * 1024);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_bad_config_is_refused_with_its_cause),
        cmocka_unit_test(null_arguments_are_errors_and_bypass_the_policy),
        cmocka_unit_test(the_defaults_follow_the_cpus),
        cmocka_unit_test(below_core_each_task_starts_a_worker_even_if_others_are_idle),
        cmocka_unit_test(a_blocked_pool_fills_core_then_queue_then_max),
        cmocka_unit_test(a_new_worker_runs_its_own_task_ahead_of_the_queue),
        cmocka_unit_test(one_worker_runs_tasks_in_arrival_order_as_the_queue_grows),
        cmocka_unit_test(an_unbounded_queue_never_grows_the_pool_past_core),
        cmocka_unit_test(with_no_core_a_second_worker_starts_only_when_the_queue_is_full),
        cmocka_unit_test(a_hand_off_takes_an_idle_worker_or_starts_one_or_refuses),
        cmocka_unit_test(idle_workers_time_out_down_to_the_core_and_no_further),
        cmocka_unit_test(core_timeout_empties_the_pool_and_tasks_regrow_it),
        cmocka_unit_test(prestart_fills_the_core_with_idle_workers),
        cmocka_unit_test(each_acceptance_of_one_function_and_argument_is_a_run),
        cmocka_unit_test(plain_writes_pass_to_the_task_and_back),
        cmocka_unit_test(threads_carry_the_pool_name_and_keep_their_number),
        cmocka_unit_test(the_largest_capacity_costs_memory_only_as_it_is_used),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
