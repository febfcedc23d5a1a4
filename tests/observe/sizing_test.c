#include "tests/support/service_kit.h"

#include <math.h>
#include <string.h>

static fx_workload database_calls(void) {
    fx_workload workload = FX_WORKLOAD_INIT;
    workload.cores = 8;
    workload.utilisation = 0.8;
    workload.compute = FX_MS(8);
    workload.wait = FX_MS(72);
    workload.allowed_delay = FX_MS(200);
    return workload;
}

static fx_sizing advice(fx_workload workload) {
    fx_sizing sizing;
    CHECK(fx_advise_sizing(&workload, &sizing) == 0);
    return sizing;
}

TEST(waiting_calls_for_more_threads_up_to_the_downstream_limit) {
    fx_workload workload = database_calls();
    assert_int_equal(advice(workload).threads, 64);
    assert_false(advice(workload).limited);
    workload.downstream_limit = 50;
    fx_sizing sizing = advice(workload);
    assert_int_equal(sizing.threads, 50);
    assert_true(sizing.limited);
    assert_true(sizing.throughput == 625);
    assert_int_equal(sizing.queue_capacity, 125);
}

TEST(pure_computation_gets_a_thread_for_each_cpu) {
    fx_workload workload = FX_WORKLOAD_INIT;
    workload.compute = FX_MS(1);
    assert_int_equal(advice(workload).threads, fx_cpu_count());
}

TEST(extreme_figures_still_give_a_valid_config) {
    fx_workload workload = database_calls();
    workload.compute = 1;
    workload.wait = FX_FOREVER;
    assert_int_equal(advice(workload).threads, FX_MAX_THREADS);
    workload.wait = 0;
    workload.allowed_delay = FX_FOREVER;
    workload.utilisation = 1e-9;
    assert_int_equal(advice(workload).threads, 1);
    assert_int_equal(advice(workload).queue_capacity, FX_MAX_QUEUE_CAPACITY);
}

TEST(a_wrong_figure_is_named) {
    static const char *const names[] = {"cores",         "downstream",      "utilisation",
                                        "utilisation",   "compute",         "wait",
                                        "allowed_delay", "FX_WORKLOAD_INIT"};
    fx_workload wrong[8];
    for (int i = 0; i < 8; i++)
        wrong[i] = database_calls();
    wrong[0].cores = 0;
    wrong[1].downstream_limit = 0;
    wrong[2].utilisation = 80;
    wrong[3].utilisation = NAN;
    wrong[4].compute = 0;
    wrong[5].wait = -1;
    wrong[6].allowed_delay = -1;
    wrong[7].size = 0;
    for (int i = 0; i < 8; i++) {
        assert_int_equal(fx_advise_sizing(&wrong[i], &(fx_sizing){0}), -EINVAL);
        assert_non_null(strstr(fx_error_detail(), names[i]));
    }
    assert_int_equal(fx_advise_sizing(NULL, &(fx_sizing){0}), -EINVAL);
}

static int64_t cpu_used(void) {
    struct timespec time;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
    return FX_SEC(time.tv_sec) + time.tv_nsec;
}

static int compute_then_wait(void *unused) {
    for (int64_t until = cpu_used() + FX_MS(1); cpu_used() < until;)
        continue;
    return fx_sleep(FX_MS(9));
}

TEST(the_figures_can_be_measured) {
    fx_executor *executor = make(fx_preset_single(16));
    fx_workload workload = FX_WORKLOAD_INIT;
    assert_int_equal(fx_executor_measure_workload(executor, &workload), -ENODATA);
    for (int i = 0; i < 5; i++)
        assert_int_equal(finish(submit_run(executor, compute_then_wait, NULL)), 0);
    assert_int_equal(fx_executor_measure_workload(executor, &workload), 0);
    assert_true(workload.compute >= FX_MS(1));
    assert_true(workload.compute + workload.wait >= FX_MS(10));
    assert_true(workload.wait > workload.compute);
    assert_int_equal(fx_executor_measure_workload(executor, NULL), -EINVAL);
    fx_executor_destroy(executor);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(waiting_calls_for_more_threads_up_to_the_downstream_limit),
        cmocka_unit_test(pure_computation_gets_a_thread_for_each_cpu),
        cmocka_unit_test(extreme_figures_still_give_a_valid_config),
        cmocka_unit_test(a_wrong_figure_is_named),
        cmocka_unit_test(the_figures_can_be_measured),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
